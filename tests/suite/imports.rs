//! Each area of the library imports only from those before it.

use std::path::{Path, PathBuf};

const AREAS: [&str; 13] = [
    "base",
    "compute",
    "geometry",
    "data",
    "agents",
    "component",
    "equations",
    "run",
    "study",
    "view",
    "cli",
    "python",
    "testing",
];
/// The macros, which are named through the root wherever they are used.
const MACROS: [&str; 8] = ["__if_python", "log", "simulate", "Choice", "Stored", "Agent", "kernel", "__private"];

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The first name after each `crate::` in some code, or each of those in its braces.
fn named_in(code: &str) -> Vec<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let heads = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    heads.filter_map(|head| head.trim_start().split(|c| !is_name(c)).next()).filter(|name| !name.is_empty()).collect()
}

#[test]
fn imports_run_one_way() {
    let (root, mut wrong) = (Path::new("../siren/src"), Vec::new());
    let mut found: Vec<_> = std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    found.retain(|name| !AREAS.iter().chain(&["lib.rs", "private.rs"]).any(|known| name == known));
    assert!(found.is_empty(), "{found:?} is in no area");
    for (rank, area) in AREAS.iter().enumerate() {
        for file in files(&root.join(area)) {
            let text = std::fs::read_to_string(&file).unwrap();
            let lines = text.lines().take_while(|line| !line.starts_with("mod tests {"));
            let code: String = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            let upward =
                named_in(&code).into_iter().filter(|name| !AREAS[..=rank].contains(name) && !MACROS.contains(name));
            wrong.extend(upward.map(|name| format!("{} names `crate::{name}`", file.display())));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
