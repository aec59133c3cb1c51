//! Any component's states as one list of numbers: `#state` where states have mixed types.
#![allow(missing_docs, reason = "public only for the macros")]

use super::Component;
use crate::base::error::Result;
use crate::data::value::{Role, Value, check_length};

/// The position and value of each `#[state]`.
fn states<C: Component>(component: &C) -> impl Iterator<Item = (usize, Value)> {
    let listed = component.variables().iter().enumerate();
    let states = listed.filter(|(_, variable)| variable.role == Role::State && !variable.is_special());
    states.map(|(index, _)| (index, component.get(index)))
}

/// Visits each number inside a value, and replaces it by what `change` returns.
fn revise(value: &mut Value, change: &mut impl FnMut(f64) -> f64) {
    match value {
        Value::Int(_) | Value::Float(_) => *value = value.as_f64().map_or(Value::Missing, |x| Value::Float(change(x))),
        Value::List(items) => items.iter_mut().for_each(|item| revise(item, change)),
        Value::Field(field) => field.values.iter_mut().for_each(|x| *x = change(*x)),
        _ => {}
    }
}

/// The numbers in the states, in the order declared.
pub fn get<C: Component>(component: &C) -> Vec<f64> {
    let mut numbers = Vec::new();
    for (_, mut value) in states(component) {
        revise(&mut value, &mut |number| {
            numbers.push(number);
            number
        });
    }
    numbers
}

/// Sets the numbers in the states. If one is refused, as a fraction is for a count, none is set.
pub fn set<C: Component>(component: &mut C, numbers: &[f64]) -> Result {
    check_length(numbers.len(), get(component).len())?;
    let (mut changed, mut numbers) = (component.clone(), numbers.iter().copied());
    for (index, mut value) in states(component) {
        revise(&mut value, &mut |old| numbers.next().unwrap_or(old));
        changed.set(index, &value).map_err(|error| error.within(format!("`{}`", component.variables()[index].name)))?;
    }
    *component = changed;
    Ok(())
}
