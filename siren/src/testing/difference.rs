//! Saying where two runs differ.

use crate::coupling::{Integrator, Problem};
use crate::value::{Digest, Role, Value};

/// Equal as the digest sees them: to the bit, with all NaNs the same.
fn identical(a: &Value, b: &Value) -> bool {
    let [a, b] = [a, b].map(|value| {
        let mut digest = Digest::new();
        digest.value(value);
        digest.finish()
    });
    a == b
}

/// The first stored variable, and on a lane the first agent, that differs.
pub(super) fn describe(problem: &Problem, first: &Integrator, second: &Integrator) -> String {
    for found in
        problem.plan.variables().iter().filter(|found| !matches!(found.declaration.role, Role::Output | Role::Agents))
    {
        let ([a, b], name) = ([first, second].map(|run| run.read(found).unwrap_or(Value::Missing)), &found.name);
        if let (Value::ById(a), Value::ById(b)) = (&a, &b) {
            let ids = a.ids().iter().chain(b.ids()).copied();
            let pairs = ids.map(|id| (id, [a, b].map(|lane| lane.get(id).unwrap_or(&Value::Missing))));
            if let Some((id, [a, b])) = pairs.filter(|(_, [a, b])| !identical(a, b)).min_by_key(|&(id, _)| id) {
                return format!("`{name}` of agent {id} is {a} in one run and {b} in the other");
            }
        } else if let (Value::Grid(a), Value::Grid(b)) = (&a, &b)
            && let Some(((cell, a), b)) = a.iter().zip(b.values()).find(|((_, a), b)| !identical(a, b))
        {
            return format!("`{name}` of cell {cell} is {a} in one run and {b} in the other");
        } else if let (Value::Field(a), Value::Field(b)) = (&a, &b)
            && let Some((cell, (a, b))) =
                a.values.iter().zip(&b.values).enumerate().find(|(_, (a, b))| a.to_bits() != b.to_bits())
        {
            return format!("`{name}[{cell}]` is {a} in one run and {b} in the other");
        } else if !identical(&a, &b) {
            return format!("`{name}` is {a} in one run and {b} in the other");
        }
    }
    "the variables agree, but a private field or the use of `ctx.rng()` does not".to_owned()
}
