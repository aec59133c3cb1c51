//! From a program's source to a page.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{FILES, PICTURES, Result};

const TARGET: &str = "wasm32-unknown-unknown";
const PAGE: &str = include_str!("index.html");

/// Builds the program with cargo, and returns the path of the WebAssembly module.
pub fn compile<'a>(options: impl Iterator<Item = &'a String>, dev: bool) -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--target", TARGET, "--features", "siren/visualization"]);
    cargo.args(["--config", &format!("target.{TARGET}.rustflags = ['-Ctarget-feature=+simd128']")]);
    cargo.args((!dev).then_some("--release")).args(options).arg("--message-format=json-render-diagnostics");
    let output = cargo.stderr(Stdio::inherit()).output().map_err(|error| format!("cannot run cargo: {error}"))?;
    if !output.status.success() {
        let library = Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
        return Err(match Path::new(String::from_utf8(library)?.trim()).exists() {
            true => "the build failed".into(),
            false => format!("the target is missing; run `rustup target add {TARGET}`").into(),
        });
    }
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let programs: Vec<_> =
        messages.flatten().filter_map(|message| Some(PathBuf::from(message["executable"].as_str()?))).collect();
    match &programs[..] {
        [only] => Ok(only.clone()),
        _ => Err(format!("that built {} programs; choose one with --bin or --example", programs.len()).into()),
    }
}

/// Writes the page's files to `out`. An existing `index.html` is kept, since it may have been edited.
pub fn bind(module: &Path, out: &Path) -> Result {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("model").omit_default_module_path(false).remove_name_section(true);
    bindgen.web(true)?.generate(out).map_err(|error| format!("cannot write `{}`: {error:#}", out.display()))?;
    let page = out.join(FILES[0].0);
    if !page.exists() {
        std::fs::write(&page, PAGE).map_err(|error| format!("cannot write `{}`: {error}", page.display()))?;
    }
    Ok(())
}

/// Copies the PNG files in a folder to where the page's menu looks for them.
pub fn copy_pictures(folder: &Path, out: &Path) -> Result {
    let (cannot_read, to) = (|error| format!("cannot read `{}`: {error}", folder.display()), out.join(PICTURES));
    std::fs::create_dir_all(&to)?;
    if folder.canonicalize().map_err(cannot_read)? == to.canonicalize()? {
        return Ok(());
    }
    for entry in folder.read_dir().map_err(cannot_read)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|ending| ending == "png") {
            std::fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
