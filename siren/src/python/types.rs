//! The types of the variables that a class in Python declares.

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};
use pyo3::prelude::*;

use super::arrays::Object;
use crate::base::error::{Error, Result};
use crate::data::value::{AgentId, Data, Type, Value, check_length};
use crate::geometry::mesh::MeshField;

/// A type that contains no other, with the function that checks a value and rounds it to that type.
type Plain = (Type, fn(&Value) -> Result<Value>);

const fn plain<T: Data>() -> Plain {
    (T::TYPE, |value| value.to::<T>().map(Value::from))
}

/// A field comes from a connector with its mesh, or from Python as an array, whose shape its target then checks.
const fn field<const D: usize>() -> Plain {
    (MeshField::<D>::TYPE, |value| match value {
        Value::Field(_) | Value::List(_) => Ok(value.clone()),
        _ => Err(Error::usage(format!("`{value}` is not an array"))),
    })
}

const PLAIN: [Plain; 24] = [
    plain::<f64>(),
    plain::<f32>(),
    plain::<bool>(),
    plain::<i8>(),
    plain::<i16>(),
    plain::<i32>(),
    plain::<i64>(),
    plain::<isize>(),
    plain::<u8>(),
    plain::<u16>(),
    plain::<u32>(),
    plain::<u64>(),
    plain::<usize>(),
    plain::<String>(),
    plain::<AgentId>(),
    plain::<Vec2>(),
    plain::<Vec3>(),
    plain::<DVec2>(),
    plain::<DVec3>(),
    plain::<IVec2>(),
    plain::<IVec3>(),
    field::<1>(),
    field::<2>(),
    field::<3>(),
];

/// Reads a `RustType` of `_types.py`: a name, and any type and length inside.
pub(super) fn to_type(description: &Object<'_>) -> PyResult<Type> {
    let (name, item, len): (String, Object<'_>, usize) = description.extract()?;
    let item = || to_type(&item).map(Type::keep);
    Ok(match name.as_str() {
        "Vec" => Type::List(item()?),
        "Option" => Type::Optional(item()?),
        "array" => Type::Array(item()?, len),
        "DenseNumberGrid2D" => Type::Grid(item()?),
        "DenseNumberGrid3D" => Type::Grid3D(item()?),
        _ => {
            let mut types = PLAIN.iter().map(|&(ty, _)| ty);
            types.find(|ty| ty.to_string() == name).ok_or_else(|| Error::usage(format!("there is no type `{name}`")))?
        }
    })
}

/// The value as a variable of this type holds it.
pub(super) fn conform(ty: Type, value: &Value) -> Result<Value> {
    let each = |item: Type, items: &[Value]| match PLAIN.iter().find(|(own, _)| *own == item) {
        Some((_, convert)) => items.iter().map(convert).collect::<Result<_>>().map(Value::List),
        None => items.iter().map(|value| conform(item, value)).collect::<Result<_>>().map(Value::List),
    };
    match (ty, value) {
        (Type::Optional(_), Value::Missing) | (Type::Grid(_) | Type::Grid3D(_), Value::Grid(_) | Value::List(_)) => {
            Ok(value.clone())
        }
        (Type::Optional(&inner), _) => conform(inner, value),
        (Type::List(&item), Value::List(items)) => each(item, items),
        (Type::Array(&item, len), Value::List(items)) => {
            check_length(items.len(), len).and_then(|()| each(item, items))
        }
        (Type::List(_) | Type::Array(..), Value::ById(lane)) => conform(ty, &Value::List(lane.values().to_vec())),
        _ => match PLAIN.iter().find(|(own, _)| *own == ty) {
            Some((_, convert)) => convert(value),
            None => Err(Error::usage(format!("`{value}` is not a valid `{ty}`"))),
        },
    }
}
