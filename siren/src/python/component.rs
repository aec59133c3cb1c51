//! A component that is a class in Python.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::arrays::{Object, from_value};
use super::host::call_python;
use super::sibling;
use super::types::{conform, to_type};
use super::values::to_value;
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Writer};
use crate::component::Component;
use crate::data::value::{Role, Value, Variable, unit};

/// The variables' values are held here, so that connectors, saves and digests need no Python.
#[derive(Clone)]
pub(super) struct InPython {
    variables: &'static [Variable],
    values: Vec<Arc<Value>>,
    timestep: f64,
    /// The instance, which has only its other attributes. Clones share it until one of them calls a method.
    instance: Arc<Py<PyAny>>,
}

/// A variable, as `declarations` in `_components.py` gives it.
#[derive(FromPyObject)]
pub(super) struct Declaration<'py> {
    name: String,
    role: String,
    rust_type: Object<'py>,
    value: Object<'py>,
    unit: String,
    doc: String,
}

impl Declaration<'_> {
    fn read(&self) -> PyResult<(Variable, Arc<Value>)> {
        let role = match self.role.as_str() {
            "param" => Role::Param,
            "live" => Role::LiveParam,
            "input" => Role::Input,
            "optional" => Role::OptionalInput,
            "state" => Role::State,
            _ => Role::Output,
        };
        let (ty, blame) = (to_type(&self.rust_type)?, |error: Error| error.within(format!("`{}`", self.name)));
        if let Some(fault) = unit::fault_of(&self.unit) {
            return Err(blame(Error::usage(format!("`{}` is not a unit: {fault}", self.unit))).into());
        }
        let [name, unit, doc] = [&self.name, &self.unit, &self.doc].map(|text| Variable::keep_text(text));
        let value = conform(ty, &to_value(&self.value)?).map_err(|error| blame(error).with_usage(true))?;
        Ok((Variable { unit, doc, ..Variable::of_type(name, role, ty) }, value.into()))
    }
}

fn is_written_by_methods(variable: &Variable) -> bool {
    matches!(variable.role, Role::State | Role::Output)
}

impl InPython {
    pub(super) fn new(instance: Py<PyAny>, declarations: &[Declaration<'_>], timestep: f64) -> PyResult<Self> {
        let (variables, values): (Vec<_>, _) = declarations.iter().map(Declaration::read).collect::<PyResult<_>>()?;
        Ok(Self { variables: Variable::keep(variables), values, timestep, instance: instance.into() })
    }

    /// Calls `init` or `step`, and takes back the states and outputs.
    fn call(&mut self, method: &'static str, ctx: &mut Context) -> Result {
        let is_shared = Arc::strong_count(&self.instance) > 1;
        let Self { variables, values, instance, .. } = self.clone();
        let moment = (ctx.time(), ctx.dt(), ctx.step(), ctx.foreign_seed(method == "init"));
        let (instance, written, has_drawn, is_stopped) = call_python(move |py| {
            let given = variables.iter().zip(&values).map(|(it, value)| Ok((it.name, from_value(py, value, it.ty)?)));
            let wanted: Vec<_> = variables.iter().filter(|it| is_written_by_methods(it)).map(|it| it.name).collect();
            let arguments = (&*instance, is_shared, method, given.collect::<PyResult<Vec<_>>>()?, wanted, moment);
            let (instance, written, has_drawn, is_stopped): (Py<PyAny>, Vec<Object<'_>>, bool, bool) =
                sibling(py, "_components")?.call_method1("call", arguments)?.extract()?;
            Ok((instance, written.iter().map(to_value).collect::<PyResult<Vec<_>>>()?, has_drawn, is_stopped))
        })?;
        self.instance = instance.into();
        for (index, value) in (0..variables.len()).filter(|&k| is_written_by_methods(&variables[k])).zip(written) {
            let blame = |error: Error| error.within(format!("`{method}` set `{}`", variables[index].name));
            self.set(index, &value).map_err(|error| blame(error).with_usage(false))?;
        }
        if has_drawn {
            rand::Rng::next_u32(ctx.rng());
        }
        if is_stopped {
            ctx.stop();
        }
        Ok(())
    }
}

impl Component for InPython {
    const NAME: &'static str = "python";
    const VARIABLES: &'static [Variable] = &[];

    fn variables(&self) -> &'static [Variable] {
        self.variables
    }

    fn timestep(&self) -> f64 {
        self.timestep
    }

    fn get(&self, variable: usize) -> Value {
        Value::clone(&self.values[variable])
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        conform(self.variables[variable].ty, value).map(|value| self.values[variable] = value.into())
    }

    fn init(&mut self, ctx: &mut Context) -> Result {
        self.call("init", ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.call("step", ctx)
    }

    fn layout(&self, layout: &mut Layout) {
        layout.name("a class in Python");
        for variable in self.variables {
            layout.group(variable.name, |layout| layout.name(&variable.ty.to_string()));
        }
    }

    fn store(&self, out: &mut Writer) {
        self.values.iter().for_each(|value| out.put(&**value));
        let instance = Arc::clone(&self.instance);
        let pickled = call_python(move |py| {
            Ok(sibling(py, "_components")?.call_method1("pickled", (&*instance,))?.extract::<PyBackedBytes>()?.to_vec())
        });
        match pickled {
            Ok(bytes) => out.put(&bytes),
            Err(error) => out.fail(error.within("a component in Python cannot be pickled").with_usage(true)),
        }
    }

    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        (0..self.values.len()).try_for_each(|index| self.set(index, &from.take()?))?;
        let (bytes, instance): (Vec<u8>, _) = (from.take()?, Arc::clone(&self.instance));
        let restored = call_python(move |py| {
            Ok(sibling(py, "_components")?.call_method1("unpickled", (&*instance, bytes))?.unbind())
        });
        restored.map(|instance| self.instance = instance.into())
    }
}
