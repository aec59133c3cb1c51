//! Checking a component against what it says of its variables. One written by hand can get this wrong.

use crate::base::error::{Error, Result};
use crate::component::Erased;
use crate::data::value::{Role, Type, Value};
use crate::run::{ConnectedVariable, Problem};

pub(super) fn check(problem: &Problem) -> Result {
    for (i, entry) in problem.plan.entries.iter().enumerate() {
        let mut part = problem.clone_part(i);
        for (index, variable) in entry.variables.iter().enumerate() {
            let name = ConnectedVariable::new(&entry.name, variable.name);
            check_variable(&mut *part, index, &name).map_err(|error| error.within(format!("`{name}`")))?;
        }
    }
    Ok(())
}

fn check_variable(part: &mut dyn Erased, index: usize, name: &ConnectedVariable) -> Result {
    let (variables, variable) = (part.variables(), &part.variables()[index]);
    if name.to_string().parse().as_ref() != Ok(name) {
        return Err(Error::new("this is not a valid name"));
    } else if variable.name == "#time" || variables[..index].iter().any(|earlier| earlier.name == variable.name) {
        return Err(Error::new("this name is used twice"));
    } else if let Some(missing) =
        variable.reads.iter().find(|read| variables.iter().all(|other| Some(other.name) != read.split('.').next()))
    {
        return Err(Error::new(format!("it reads `{missing}`, which is not a variable")));
    } else if matches!(variable.role, Role::Agents | Role::Output) {
        // An output may not make sense before `init`.
        return Ok(());
    }
    let value = part.get(index);
    if !fits(&value, variable.ty) {
        return Err(Error::new(format!("it is declared as `{}`, but its value is `{value}`", variable.ty)));
    }
    part.set(index, &value).map_err(|error| error.within("it cannot be set to its own value"))
}

fn fits(value: &Value, ty: Type) -> bool {
    match (value, ty) {
        (Value::Missing, Type::Optional(_)) => true,
        (_, Type::Optional(inner)) => fits(value, *inner),
        (Value::Text(text), Type::Choice(_, names)) => names.contains(&&**text),
        (Value::ById(items), Type::ById(item)) => items.values().iter().all(|value| fits(value, *item)),
        (Value::Grid(items), Type::Grid(item) | Type::Grid3D(item)) => {
            items.values().iter().all(|value| fits(value, *item))
        }
        (Value::Strata(items), Type::Strata(item)) => items.iter().all(|(_, value)| fits(value, *item)),
        (Value::Field(field), Type::Field(dimensions)) => field.layout.dimensions == dimensions,
        (Value::List(items), Type::Vector(_, item, _) | Type::Array(item, _) | Type::List(item)) => {
            ty.fixed_len().is_none_or(|len| len == items.len()) && items.iter().all(|value| fits(value, *item))
        }
        _ => matches!(
            (value, ty),
            (Value::Bool(_), Type::Bool)
                | (Value::Int(_), Type::Int(_))
                | (Value::Float(_), Type::Float(_))
                | (Value::Id(_), Type::Id)
                | (Value::Text(_), Type::Text)
                | (Value::Object(_), Type::Object(_))
        ),
    }
}
