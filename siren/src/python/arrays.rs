//! Values, columns and tables as Python's objects. Every array owns its memory, so it never changes with a run.

use std::any::Any;

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};
use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::sibling;
use crate::agents::{AgentSet, Storage};
use crate::base::error::Error;
use crate::data::value::{Array, Items, Table, Type, Value};

/// Stands in for the type of a value whose type is not known.
const UNKNOWN: Type = Type::Opaque("");

pub(super) type Object<'py> = Bound<'py, PyAny>;

fn item_of(ty: Type) -> Type {
    match ty {
        Type::Optional(&inner) => item_of(inner),
        Type::Grid(&item) | Type::Grid3D(&item) | Type::Strata(&item) => item,
        _ => ty.item().copied().unwrap_or(UNKNOWN),
    }
}

fn vector<T: Element>(py: Python<'_>, items: Vec<T>) -> Object<'_> {
    items.into_pyarray(py).into_any()
}

/// Gives the first axis of an array the shape `leading`.
fn unfolded<'py>(array: &Object<'py>, leading: &[usize]) -> PyResult<Object<'py>> {
    let shape: Vec<usize> = array.getattr("shape")?.extract()?;
    array.call_method1("reshape", ([leading, &shape[1..]].concat(),))
}

/// A number, a flag or a text as itself, strata as a `dict`, and anything else as an array.
pub(super) fn from_value<'py>(py: Python<'py>, value: &Value, ty: Type) -> PyResult<Object<'py>> {
    let of_items = |items: &[Value]| {
        let mut column = Array::new(item_of(ty));
        items.iter().for_each(|item| column.push(item));
        from_column(py, column, item_of(ty))
    };
    match value {
        Value::Missing => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Int(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Id(id) => id.get().into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::List(items) => of_items(items),
        Value::ById(lane) => of_items(lane.values()),
        Value::Grid(grid) => unfolded(&of_items(grid.values())?, &grid.layout().shape()),
        Value::Field(field) => unfolded(&vector(py, field.values.clone()), &field.layout.shape()),
        Value::Strata(strata) => {
            let all = PyDict::new(py);
            for (label, value) in strata.iter() {
                all.set_item(label.to_string(), from_value(py, value, item_of(ty))?)?;
            }
            Ok(all.into_any())
        }
        Value::Object(_) => Err(Error::usage(format!("a `{ty}` has no form in Python")).into()),
    }
}

/// An array whose first axis is the column's. It is masked where values are missing, and has the names of any choices.
pub(super) fn from_column(py: Python<'_>, column: Array, ty: Type) -> PyResult<Object<'_>> {
    if !column.is_rectangular() {
        let each = column.iter().map(|value| from_value(py, &value, ty)).collect::<PyResult<Vec<_>>>()?;
        return sibling(py, "_arrays")?.call_method1("stacked", (each,));
    }
    let (len, (items, missing)) = (column.len(), column.into_parts());
    let array = match items {
        Items::Bool(all) => vector(py, all),
        Items::I32(all) => vector(py, all),
        Items::I64(all) => vector(py, all),
        Items::U64(all) => vector(py, all),
        Items::F32(all) => vector(py, all),
        Items::F64(all) => vector(py, all),
        Items::Id(all) => vector(py, all.into_iter().map(|id| id.get() as i64).collect()),
        Items::Choice(names, all) => sibling(py, "_arrays")?.call_method1("named", (vector(py, all), names))?,
        Items::Fixed(width, all) => return unfolded(&from_column(py, *all, item_of(ty))?, &[len, width]),
        Items::List(..) | Items::ById(..) | Items::Grid(..) | Items::Values(_) => unreachable!("it is rectangular"),
    };
    match (missing.is_empty(), ty) {
        (false, _) => py.import("numpy.ma")?.call_method1("MaskedArray", (array, vector(py, missing))),
        (true, Type::Optional(_)) => py.import("numpy.ma")?.call_method1("MaskedArray", (array, false)),
        (true, _) => Ok(array),
    }
}

/// Copies a lane in id order, if it is a `Vec<T>`. `convert` gives the `N` numbers of each item.
fn copy_as<'py, T: Copy + 'static, U: Element, const N: usize>(
    py: Python<'py>,
    (lane, order): (&dyn Any, &[u32]),
    convert: impl Fn(T) -> [U; N],
) -> Option<PyResult<Object<'py>>> {
    let lane: &Vec<T> = lane.downcast_ref()?;
    let items: Vec<_> = match order {
        [] => lane.iter().map(|&item| convert(item)).collect(),
        _ => order.iter().map(|&slot| convert(lane[slot as usize])).collect(),
    };
    let array = vector(py, items.into_flattened());
    Some(if N == 1 { Ok(array) } else { unfolded(&array, &[lane.len(), N]) })
}

/// A whole lane, as [`from_value`] would give it, but without a [`Value`] for each agent. Cells have their grid's shape.
pub(super) fn from_lane<'py>(py: Python<'py>, agents: &dyn AgentSet, lane: usize, ty: Type) -> PyResult<Object<'py>> {
    let of_any_type = || {
        let mut column = Array::new(ty);
        agents.visit(lane, &mut |value| column.push(&value));
        from_column(py, column, ty)
    };
    let stored = match agents.storage(lane) {
        Storage::Cells(lattice) => return unfolded(&of_any_type()?, &lattice.layout().shape()),
        Storage::Population(lane, order) => (lane, order),
    };
    (copy_as(py, stored, |it: f32| [it]))
        .or_else(|| copy_as(py, stored, |it: f64| [it]))
        .or_else(|| copy_as(py, stored, |it: bool| [it]))
        .or_else(|| copy_as(py, stored, |it: i32| [it]))
        .or_else(|| copy_as(py, stored, |it: u8| [i32::from(it)]))
        .or_else(|| copy_as(py, stored, |it: u32| [i64::from(it)]))
        .or_else(|| copy_as(py, stored, |it: Vec2| it.to_array()))
        .or_else(|| copy_as(py, stored, |it: Vec3| it.to_array()))
        .or_else(|| copy_as(py, stored, |it: DVec2| it.to_array()))
        .or_else(|| copy_as(py, stored, |it: DVec3| it.to_array()))
        .or_else(|| copy_as(py, stored, |it: IVec2| it.to_array()))
        .or_else(|| copy_as(py, stored, |it: IVec3| it.to_array()))
        .unwrap_or_else(of_any_type)
}

/// A table as a DataFrame, in which choices are categories.
pub(super) fn from_table(py: Python<'_>, table: Table) -> PyResult<Object<'_>> {
    let (columns, arrays) = (PyDict::new(py), sibling(py, "_arrays")?);
    for (name, column) in table.into_columns() {
        let cells = match column.choices() {
            Some((names, codes)) => arrays.call_method1("categorical", (vector(py, codes), names))?,
            None => from_column(py, column, UNKNOWN)?,
        };
        columns.set_item(name, cells)?;
    }
    arrays.call_method1("frame", (columns,))
}
