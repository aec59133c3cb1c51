//! Joining components in Rust and in Python.

use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::arrays::from_value;
use super::component::{Declaration, InPython};
use super::host::call_python;
use super::problem::Problem;
use super::values::to_value;
use crate::base::error::{Error, Result};
use crate::data::value::{Type, Value};

/// The types of a connector's inputs, which are known once the wiring has been checked.
type InputTypes = Arc<OnceLock<Vec<Type>>>;

#[pyclass]
pub(super) struct Builder {
    builder: crate::run::Builder,
    held: Vec<String>,
    /// For each connector, including those of the problem that the builder started from.
    input_types: Vec<InputTypes>,
}

/// Calls a connector's function. It returns a value for one output, a tuple for several, and anything for none.
fn convert(via: Arc<Py<PyAny>>, types: InputTypes, inputs: Vec<Value>, outputs: usize) -> Result<Vec<Value>> {
    call_python(move |py| {
        let arguments = inputs.iter().zip(types.get().into_iter().flatten()).map(|(it, &ty)| from_value(py, it, ty));
        let returned = via.bind(py).call1(PyTuple::new(py, arguments.collect::<PyResult<Vec<_>>>()?)?)?;
        match (outputs, returned.cast::<PyTuple>()) {
            (0, _) => Ok(Vec::new()),
            (2.., Ok(tuple)) => tuple.iter().map(|value| to_value(&value)).collect(),
            _ => Ok(vec![to_value(&returned)?]),
        }
    })
}

#[pymethods]
impl Builder {
    #[new]
    fn new(base: Option<&Problem>) -> PyResult<Self> {
        let Some(Problem { problem, held, .. }) = base else {
            return Ok(Self { builder: crate::run::Builder::default(), held: Vec::new(), input_types: Vec::new() });
        };
        let input_types = problem.plan.connections.iter().map(|_| InputTypes::default()).collect();
        Ok(Self { builder: problem.to_builder()?, held: held.clone(), input_types })
    }

    fn add_rust(&mut self, name: String, lone: &Problem) -> PyResult<()> {
        let problem = &lone.problem;
        problem.check_unstarted()?;
        if let names @ [_, _, ..] = &problem.components()[..] {
            let advice = "take one with `component`, or start the builder from that model";
            return Err(Error::usage(format!("`{name}` has the components `{}`; {advice}", names.join("`, `"))).into());
        }
        *self.builder.add(name, problem.clone_part(0)) = problem.timings[0];
        Ok(())
    }

    fn add_python(
        &mut self,
        name: String,
        instance: Py<PyAny>,
        variables: Vec<Declaration<'_>>,
        timestep: f64,
    ) -> PyResult<()> {
        self.builder.component(name, InPython::new(instance, &variables, timestep)?);
        Ok(())
    }

    fn connect(
        &mut self,
        inputs: Vec<String>,
        outputs: Vec<String>,
        via: Option<Py<PyAny>>,
        delayed: bool,
        iterate: Option<(f64, u32)>,
    ) {
        let (types, count) = (InputTypes::default(), outputs.len());
        self.input_types.push(Arc::clone(&types));
        let connector = self.builder.connect(inputs, outputs);
        if let Some(via) = via.map(Arc::new) {
            connector.via(move |inputs| convert(Arc::clone(&via), Arc::clone(&types), inputs.to_vec(), count));
        }
        if let Some((tolerance, limit)) = iterate {
            connector.iterate(tolerance, limit);
        } else if delayed {
            connector.delayed();
        }
    }

    fn build(&self, name: String) -> PyResult<Problem> {
        let problem = self.builder.build()?;
        for (types, connection) in self.input_types.iter().zip(&problem.plan.connections) {
            types.get_or_init(|| connection.inputs.iter().map(super::problem::type_of).collect());
        }
        Ok(Problem { name, problem, held: self.held.clone() })
    }
}
