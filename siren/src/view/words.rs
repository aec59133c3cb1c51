//! Formatting users' text and numbers for display.

use crate::base::text::printable;
use crate::data::value::Value;

pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];

/// The first 300 characters of some text, as one line with no control characters.
pub(crate) fn label(text: &str) -> String {
    printable(&text.chars().take(300).collect::<String>()).replace('\n', " ")
}

/// A number in about five significant digits.
pub(crate) fn short(number: f64) -> String {
    match number.abs() {
        size if size == 0.0 || !size.is_finite() => format!("{}", number + 0.0),
        size if !(1e-4..1e9).contains(&size) => format!("{number:.3e}").replace(".000e", "e"),
        size => {
            let text = format!("{number:.*}", (4.0 - size.log10().floor()).max(1.0) as usize);
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
    }
}

pub(crate) fn brief(value: &Value) -> String {
    match value {
        Value::Float(number) => short(*number),
        Value::List(items) => label(&items.iter().take(20).map(brief).collect::<Vec<_>>().join(", ")),
        _ => label(&value.to_string()),
    }
}

/// A name with its unit, for an axis.
pub(crate) fn with_unit(name: &str, unit: &str) -> String {
    if unit.is_empty() { name.to_owned() } else { format!("{name} ({unit})") }
}
