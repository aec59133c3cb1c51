//! A crate's models as a Python package.
//!
//! This is the package's private module `_native`. What users call is written in Python, in `siren/python`, where
//! `_native.pyi` has the types of everything here.

mod arrays;
mod builder;
mod component;
mod errors;
mod host;
mod problem;
mod simulation;
mod studies;
mod types;
mod values;

use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::base::board::{HOST_LOG, LogType};
use crate::base::error::{Result, guarded};
use crate::base::memory_file::MemoryFile;
use crate::cli::Cli;

struct Package {
    name: String,
    cli: Cli,
}

static PACKAGE: OnceLock<Package> = OnceLock::new();

fn package() -> &'static Package {
    PACKAGE.get().expect("nothing here can be called before the package is imported")
}

/// One of the package's modules that are written in Python.
fn sibling<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyModule>> {
    py.import(format!("{}.{name}", package().name))
}

/// Gives an extension module the package's public names. maturin's `__init__.py` takes them from there.
pub fn fill_package(module: &Bound<'_, PyModule>, cli: fn() -> Cli) -> PyResult<()> {
    let (py, full_name) = (module.py(), module.name()?.to_string());
    let name = full_name.rsplit_once('.').map_or(&*full_name, |(package, _)| package).to_owned();
    let cli = guarded(|| Ok(cli())).map_err(|error| pyo3::exceptions::PyImportError::new_err(error.to_string()))?;
    let Package { name, cli } = PACKAGE.get_or_init(|| Package { name, cli });
    HOST_LOG.get_or_init(|| log);

    let native = PyModule::new(py, &format!("{name}._native"))?;
    native.add_function(wrap_pyfunction!(descriptions, &native)?)?;
    native.add_class::<File>()?;
    native.add_class::<builder::Builder>()?;
    native.add_class::<problem::Checkpoint>()?;
    native.add_class::<problem::Problem>()?;
    native.add_class::<simulation::Simulation>()?;
    native.add_class::<studies::Solution>()?;
    native.add_class::<studies::Study>()?;
    py.import("sys")?.getattr("modules")?.set_item(native.name()?, native)?;

    let public = sibling(py, "_public")?;
    for name in public.getattr("__all__")?.extract::<Vec<String>>()? {
        module.add(&name, public.getattr(&name)?)?;
    }
    module.setattr("__doc__", public.getattr("__doc__")?)?;
    module.add("__version__", cli.version)
}

fn log(level: LogType, message: &str) {
    // These are the numbers of `logging.INFO` and the levels above it.
    let level = match level {
        LogType::Info => 20,
        LogType::Warning => 30,
        LogType::Error => 40,
        LogType::Critical => 50,
    };
    let message = message.to_owned();
    // A handler that fails is no reason to fail a run.
    let _: Result = host::call_python(move |py| {
        let logger = py.import("logging")?.call_method1("getLogger", (&package().name,))?;
        logger.call_method1("log", (level, message)).map(drop)
    });
}

/// Each model's name and description.
#[pyfunction]
fn descriptions() -> Vec<(String, String)> {
    package().cli.models.iter().map(|(name, problem)| (name.clone(), problem.description())).collect()
}

/// Bytes that any of Siren's readers can open under `name`, for as long as this exists.
#[pyclass(frozen)]
struct File {
    #[pyo3(get)]
    name: String,
    file: Arc<MemoryFile>,
}

#[pymethods]
impl File {
    #[new]
    fn new(bytes: PyBackedBytes) -> Self {
        let (name, file) = MemoryFile::new(bytes.to_vec());
        Self { name, file }
    }

    fn bytes(&self) -> &[u8] {
        &self.file.bytes
    }
}
