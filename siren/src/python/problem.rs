//! A problem with its settings, and the checkpoints that it can start from.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::arrays::{Object, from_value};
use super::host::Host;
use super::package;
use super::values::to_value;
use crate::base::error::{Error, guarded};
use crate::cli::{describe, warn_if_overwritten};
use crate::data::value::Type;
use crate::run::Located;

#[pyclass(frozen)]
#[derive(Clone)]
pub(super) struct Problem {
    #[pyo3(get)]
    pub(super) name: String,
    pub(super) problem: crate::run::Problem,
    /// The full names of the variables that Python has set.
    pub(super) held: Vec<String>,
}

/// The type of what a name selects, down to the part of each agent's value.
pub(super) fn type_of(found: &Located) -> Type {
    found.each().map_or_else(|| found.ty(), |each| Type::ById(each.keep()))
}

#[pymethods]
impl Problem {
    #[new]
    fn new(name: String) -> PyResult<Self> {
        Ok(Self { problem: package().cli.find(&name)?, name, held: Vec::new() })
    }

    fn with_settings(&self, settings: Vec<(String, Object<'_>)>) -> PyResult<Self> {
        let mut new = self.clone();
        for (name, value) in settings {
            let value = new.problem.given(&name, &to_value(&value)?)?;
            guarded(|| new.problem.set(&name, value).map(drop))?;
            new.held.push(new.problem.settable(&name)?.0);
            warn_if_overwritten(&new.problem, &name);
        }
        Ok(new)
    }

    fn value<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let (problem, found) = (self.problem.clone(), self.problem.plan.locate(name, &[])?);
        let ty = type_of(&found);
        from_value(py, &Host::default().run(py, move |_| problem.starting_value(&found))?, ty)
    }

    fn json(&self) -> String {
        describe::json(&self.name, &self.problem).to_string()
    }

    fn text(&self) -> String {
        describe::text(&self.name, &self.problem)
    }

    fn connectors(&self) -> Vec<String> {
        self.problem.connectors()
    }

    fn mermaid(&self) -> String {
        self.problem.to_mermaid()
    }

    fn alone(&self, component: &str) -> PyResult<Self> {
        Ok(Self { name: component.to_owned(), problem: self.problem.alone(component)?, held: Vec::new() })
    }

    fn resume(&self, py: Python<'_>, checkpoint: &Checkpoint) -> PyResult<Self> {
        let (problem, checkpoint) = (self.problem.clone(), checkpoint.0.clone());
        let problem = Host::default().run(py, move |_| problem.resume(&checkpoint))?;
        Ok(Self { name: self.name.clone(), problem, held: Vec::new() })
    }
}

#[pyclass(frozen)]
pub(super) struct Checkpoint(pub(super) crate::run::Checkpoint);

#[pymethods]
impl Checkpoint {
    #[new]
    fn new(bytes: PyBackedBytes) -> PyResult<Self> {
        Ok(Self(crate::run::Checkpoint::read(&*bytes)?))
    }

    fn bytes(&self) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        Ok(self.0.write(&mut bytes).map(|()| bytes).map_err(Error::from)?)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Ok(Self(py.detach(|| crate::run::Checkpoint::load(path))?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Ok(py.detach(|| self.0.save(path))?)
    }

    fn time(&self) -> f64 {
        self.0.time()
    }

    fn steps(&self) -> u64 {
        self.0.steps()
    }
}
