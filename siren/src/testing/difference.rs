//! Saying where two runs differ.

use crate::data::value::{Digest, Role, Value};
use crate::run::{Integrator, Problem};

/// Whether two values have the same digest, which compares bits but counts all NaNs as equal. Two floats also count as
/// alike if they differ by less than `tolerance * max(|a|, |b|, 1)`.
fn alike(a: &Value, b: &Value, tolerance: f64) -> bool {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) if (a - b).abs() < tolerance * a.abs().max(b.abs()).max(1.0) => return true,
        (Value::List(a), Value::List(b)) => {
            return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b, tolerance));
        }
        _ => {}
    }
    let [a, b] = [a, b].map(|value| {
        let mut digest = Digest::new();
        digest.value(value);
        digest.finish()
    });
    a == b
}

/// Describes the first stored variable that differs between two runs, and the first agent or cell at which it does.
pub(super) fn find(problem: &Problem, first: &Integrator, second: &Integrator, tolerance: f64) -> Option<String> {
    let identical = |a: &Value, b: &Value| alike(a, b, tolerance);
    for found in
        problem.plan.variables().iter().filter(|found| !matches!(found.declaration.role, Role::Output | Role::Agents))
    {
        let ([a, b], name) = ([first, second].map(|run| run.read(found).unwrap_or(Value::Missing)), &found.name);
        let (what, a, b) = match (&a, &b) {
            (Value::ById(a), Value::ById(b)) => {
                let ids = a.ids().iter().chain(b.ids()).copied();
                let pairs = ids.map(|id| (id, [a, b].map(|lane| lane.get(id).unwrap_or(&Value::Missing))));
                let Some((id, [a, b])) = pairs.filter(|(_, [a, b])| !identical(a, b)).min_by_key(|&(id, _)| id) else {
                    continue;
                };
                (format!("`{name}` of agent {id}"), a.clone(), b.clone())
            }
            (Value::Grid(a), Value::Grid(b)) if a.size() == b.size() => {
                let Some(((cell, a), b)) = a.iter().zip(b.values()).find(|((_, a), b)| !identical(a, b)) else {
                    continue;
                };
                (format!("`{name}` of cell {cell}"), a.clone(), b.clone())
            }
            (Value::Field(a), Value::Field(b)) if a.values.len() == b.values.len() => {
                let mut pairs =
                    a.values.iter().zip(&b.values).map(|(&a, &b)| (Value::Float(a), Value::Float(b))).enumerate();
                let Some((cell, (a, b))) = pairs.find(|(_, (a, b))| !identical(a, b)) else { continue };
                (format!("`{name}[{cell}]`"), a, b)
            }
            _ if identical(&a, &b) => continue,
            _ => (format!("`{name}`"), a, b),
        };
        return Some(format!("{what} is {a} in one run and {b} in the other"));
    }
    None
}
