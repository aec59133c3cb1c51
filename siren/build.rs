//! Names the combinations of features, targets and profiles that the source asks about, and hands maturin the Python
//! source that goes in a package of models.

use std::path::Path;

fn copy_python_source(out: &Path) -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=python");
    std::fs::remove_dir_all(out)?;
    std::fs::create_dir(out)?;
    for entry in std::fs::read_dir("python")? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            std::fs::copy(entry.path(), out.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn main() {
    if let Some(out) = std::env::var_os("OUT_DIR").filter(|_| cfg!(feature = "python")) {
        copy_python_source(out.as_ref()).expect("the Python source can be copied");
    }
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimized)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimized");
    }
    cfg_aliases::cfg_aliases! {
        web: { all(target_arch = "wasm32", target_os = "unknown") },
        packs: { any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128") },
        gpu: { all(feature = "gpu", not(web)) },
        monitor: { all(feature = "monitor", not(web)) },
        viewer: { any(monitor, feature = "visualization") },
        every_viewer: { all(monitor, feature = "cli", feature = "pictures", feature = "visualization") },
    }
}
