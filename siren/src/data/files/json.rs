//! Values as JSON.

use serde_json::json;

use crate::data::value::Value;

/// Converts a value to JSON. A value that JSON cannot represent, such as a NaN, becomes `null`.
pub(crate) fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Missing | Value::Object(_) => serde_json::Value::Null,
        Value::Bool(flag) => json!(flag),
        Value::Int(number) => json!(serde_json::Number::from_i128(*number)),
        Value::Float(number) => json!(number),
        Value::Id(id) => json!(id.get()),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Grid(grid) => grid
            .values()
            .chunks(grid.width().max(1))
            .map(|row| row.iter().map(to_json).collect::<serde_json::Value>())
            .collect(),
        Value::Field(field) => {
            let inner_sides = &field.layout.cells[..field.layout.dimensions - 1];
            let nest = |items: Vec<_>, &side: &usize| items.chunks(side.max(1)).map(Into::into).collect();
            inner_sides.iter().fold(field.values.iter().map(|x| json!(x)).collect(), nest).into()
        }
        Value::Strata(items) => items.iter().map(|(label, item)| (label.to_string(), to_json(item))).collect(),
        Value::ById(items) => items.iter().map(|(id, item)| (id.to_string(), to_json(item))).collect(),
    }
}
