//! Python's objects as values.

use numpy::{Element, PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::arrays::Object;
use super::sibling;
use crate::base::error::Error;
use crate::data::value::{AgentId, ById, Strata, Value};

/// The most lists within lists, so that a list that contains itself is an error.
const DEEPEST: usize = 16;

pub(super) fn to_value(object: &Object<'_>) -> PyResult<Value> {
    within(object, DEEPEST)
}

fn within(object: &Object<'_>, depth: usize) -> PyResult<Value> {
    let depth =
        depth.checked_sub(1).ok_or_else(|| Error::usage(format!("a value has over {DEEPEST} levels of lists")))?;
    if object.is_none() {
        Ok(Value::Missing)
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Ok(Value::Bool(flag.is_true()))
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Ok(Value::Float(number.value()))
    } else if object.is_instance_of::<PyInt>() {
        Ok(Value::Int(object.extract().map_err(|_| Error::usage("the number is too large"))?))
    } else if let Ok(text) = object.cast::<PyString>() {
        Ok(Value::Text(text.to_cow()?.into()))
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| within(&item?, depth)).collect::<PyResult<_>>().map(Value::List)
    } else if let Ok(dict) = object.cast::<PyDict>() {
        keyed(dict, depth)
    } else if let Some(value) = object.cast_exact::<PyUntypedArray>().ok().and_then(numbers) {
        value
    } else {
        within(&sibling(object.py(), "_arrays")?.call_method1("plain", (object,))?, depth)
    }
}

/// Strata if the keys are text, and otherwise a value for each of some agents.
fn keyed(dict: &Bound<'_, PyDict>, depth: usize) -> PyResult<Value> {
    let items: Vec<_> = dict.iter().collect();
    if !items.is_empty() && items.iter().all(|(key, _)| key.is_instance_of::<PyString>()) {
        let strata = items.iter().map(|(key, value)| Ok((key.extract::<String>()?, within(value, depth)?)));
        return Ok(Value::Strata(Box::new(strata.collect::<PyResult<Strata<_>>>()?)));
    }
    let lane = items.iter().map(|(key, value)| Ok((within(key, depth)?.to::<AgentId>()?, within(value, depth)?)));
    Ok(Value::ById(Box::new(lane.collect::<PyResult<ById<_>>>()?)))
}

/// An array of floats or signed integers, without a Python object for each.
fn numbers(array: &Bound<'_, PyUntypedArray>) -> Option<PyResult<Value>> {
    fn read<T: Element + Copy + Into<Value>>(array: &Bound<'_, PyUntypedArray>) -> PyResult<Value> {
        let flat = array.call_method1("astype", (numpy::dtype::<T>(array.py()),))?.call_method0("ravel")?;
        Ok(nested(flat.extract::<PyReadonlyArray1<'_, T>>()?.as_slice()?, array.shape()))
    }
    match array.dtype().kind() {
        b'f' => Some(read::<f64>(array)),
        b'i' => Some(read::<i64>(array)),
        _ => None,
    }
}

fn nested<T: Copy + Into<Value>>(items: &[T], shape: &[usize]) -> Value {
    let [len, inner @ ..] = shape else { return items[0].into() };
    let size: usize = inner.iter().product();
    Value::List((0..*len).map(|at| nested(&items[at * size..][..size], inner)).collect())
}
