//! The cases in this folder, and the manual's catalogue of them.
//!
//! Each case has a `//!` title, and `//~` lines with the words of Siren's that its errors must hold.
//! rustc's own wording drifts, so whole messages are compared only on the recorded version. To
//! record them afresh, and the catalogue with them, run the tests twice with `TRYBUILD=overwrite`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const RECORDED_ON: &str = "rustc 1.95.";
const GROUPS: [(&str, &str); 5] = [
    ("connect", "`connect!`"),
    ("component", "`#[component]`"),
    ("equation", "Equations and `reactions!`"),
    ("agent", "`#[derive(Agent)]`"),
    ("kernel", "`#[kernel]`"),
];

fn cases(root: &Path, group: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(root.join(group)).unwrap().map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect();
    cases.sort();
    cases
}

fn source_and_errors(case: &Path) -> (String, String) {
    let read = |path: &Path| fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    (read(case), read(&case.with_extension("stderr")))
}

fn compile(root: &Path) {
    let build = trybuild::TestCases::new();
    GROUPS.iter().for_each(|(group, _)| build.compile_fail(root.join(group).join("*.rs")));
}

#[test]
fn mistakes_do_not_compile_and_say_why() {
    if let Some(copy) = std::env::var_os("SIREN_UI_COPY") {
        return compile(Path::new(&copy));
    }
    let rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version").output().unwrap();
    let copy = tempfile::tempdir().unwrap();
    let root = if rustc.stdout.starts_with(RECORDED_ON.as_bytes()) {
        compile(Path::new(""));
        Path::new("")
    } else {
        // trybuild takes its mode from the environment, so this test runs again to record copies.
        for (group, _) in GROUPS {
            let folder = copy.path().join(group);
            fs::create_dir(&folder).unwrap();
            for case in cases(Path::new(""), group) {
                fs::copy(&case, folder.join(case.file_name().unwrap())).unwrap();
            }
        }
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("mistakes_do_not_compile_and_say_why").env("TRYBUILD", "overwrite").env("SIREN_UI_COPY", copy.path());
        let output = again.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        copy.path()
    };
    for case in GROUPS.iter().flat_map(|(group, _)| cases(root, group)) {
        let (source, errors) = source_and_errors(&case);
        let wanted: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("//~ ")).collect();
        assert!(!wanted.is_empty(), "{} expects no words", case.display());
        wanted.iter().for_each(|words| {
            assert!(errors.contains(words), "{} does not say \"{words}\":\n{errors}", case.display())
        });
    }
}

#[test]
fn a_mistake_in_connect_brings_no_other_error() {
    for case in cases(Path::new(""), "connect") {
        let (_, errors) = source_and_errors(&case);
        let count = errors.lines().filter(|line| line.starts_with("error")).count();
        assert_eq!(count, if case.ends_with("several_mistakes.rs") { 6 } else { 1 }, "{}", case.display());
    }
}

#[test]
fn a_type_error_in_a_kernel_is_shown_once() {
    for case in ["kernel/type_error.rs", "kernel/type_error_in_result.rs", "equation/type_error_in_rates.rs"] {
        let (_, errors) = source_and_errors(Path::new(case));
        assert_eq!(errors.lines().filter(|line| line.starts_with("error")).count(), 1, "{case}");
    }
}

#[test]
fn the_catalogue_shows_todays_errors() {
    let mut page = String::from(
        "# Compile errors\n\nWhat each mistake looks like. This page is made from the cases in `tests/ui/`, and shows the first error \
         of each.\nThe run-time [builder](../coupling/connections.md#building-at-run-time) reports the `connect!` mistakes in the same words.\n",
    );
    for (group, heading) in GROUPS {
        page += &format!("\n## {heading}\n");
        for case in cases(Path::new(""), group).iter().filter(|case| !case.ends_with("several_mistakes.rs")) {
            let (source, errors) = source_and_errors(case);
            let title = source.lines().next().and_then(|line| line.strip_prefix("//! ")).unwrap();
            let first = errors.lines().skip_while(|line| !line.starts_with("error"));
            let own =
                first.take_while(|line| !line.is_empty() && !line.starts_with("note:") && !line.starts_with("help:"));
            let noise = |line: &&str| {
                line.trim_start().starts_with("-->")
                    || line.trim() == "|"
                    || line.contains("= help:")
                    || line.contains("originates in")
            };
            page += &format!(
                "\n### {title}\n\n```text\n{}\n```\n",
                own.filter(|line| !noise(line)).collect::<Vec<_>>().join("\n")
            );
        }
    }
    let path = "../../docs/reference/errors.md";
    if std::env::var_os("TRYBUILD").is_some_and(|mode| mode == "overwrite") {
        fs::write(path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().replace("\r\n", "\n") == page, "docs/reference/errors.md is out of date");
}
