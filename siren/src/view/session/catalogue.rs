//! What there is to see and to change in a problem.

use std::sync::Arc;

use super::knob::ParameterControl;
use crate::data::value::{Column, Form, Role, Type, Value};
use crate::run::check::Place;
use crate::run::{Integrator, Located, Plan, Problem};

/// The most variables, or columns of variables, that are recorded over time without being asked for.
const MOST_COURSES: usize = 256;

/// Something to chart: one number of a variable, against time, or one number of each agent, as a histogram.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) found: Located,
    pub(crate) is_spread: bool,
    /// The type of one value, and which of its columns this is.
    pub(super) ty: Type,
    column: usize,
}

impl Source {
    /// A source for each of a variable's columns that can be charted.
    pub(super) fn all(found: &Located, name: &str) -> Vec<Self> {
        let (is_spread, ty) = (found.each().is_some(), found.each().unwrap_or(found.ty()));
        let columns = if ty.is_short() { Column::all(name, ty) } else { Vec::new() };
        let can_chart =
            |it: &Column| ty != Type::Id && (it.form != Form::Text || is_spread && !ty.choices().is_empty());
        let source = |(column, Column { name, .. })| Self { name, found: found.clone(), is_spread, ty, column };
        columns.into_iter().enumerate().filter(|(_, it)| can_chart(it)).map(source).collect()
    }

    /// The source's number in a value of its variable. For a `Choice`, it is the index of the variant.
    pub(super) fn number(&self, value: &Value) -> Option<f64> {
        match value {
            Value::List(items) => items.get(self.column)?.as_number(),
            Value::Text(word) => self.ty.choices().iter().position(|name| name == word).map(|place| place as f64),
            _ => value.as_number(),
        }
    }

    /// How many agents or instances there are, and the numbers of a sample of them.
    pub(super) fn sample(&self, run: &Integrator) -> (u64, Vec<f64>) {
        let (count, values) = match (self.found.place, self.found.name.selections()) {
            (Place::Lane(set, lane), (None, None)) => {
                run.agent_set(self.found.component, set).map(|agents| agents.sample(lane)).unwrap_or_default()
            }
            _ => match run.read(&self.found) {
                Ok(Value::ById(each)) => (each.len() as u64, each.into_values()),
                _ => Default::default(),
            },
        };
        let numbers = values.iter().map(|value| self.number(value).unwrap_or(f64::NAN));
        (count, numbers.collect())
    }
}

#[derive(Clone)]
pub(crate) struct Catalogue {
    pub(crate) plan: Arc<Plan>,
    /// The variables whose values are listed.
    pub(crate) results: Vec<(String, Located)>,
    pub(crate) sources: Vec<Source>,
    pub(crate) knobs: Vec<ParameterControl>,
    /// Each action's full name, its name to show, and what it does.
    pub(crate) actions: Vec<(String, String, &'static str)>,
}

impl Catalogue {
    pub(super) fn new(problem: &Problem) -> Self {
        let plan = Arc::clone(&problem.plan);
        let name = |full: String| match (&plan.entries[..], full.split_once('.')) {
            ([_], Some((_, own))) => own.to_owned(),
            _ => full,
        };
        let is_written = |found: &Located| {
            let mut ends = plan.connections.iter().flat_map(|connection| &connection.outputs);
            ends.any(|end| (end.component, end.place) == (found.component, found.place))
        };
        let mut all = plan.variables();
        all.retain(|found| !found.declaration.is_special());
        all.sort_by_key(|found| !matches!(found.declaration.role, Role::State | Role::Output));
        let (mut results, mut sources, mut knobs) = (Vec::new(), Vec::new(), Vec::new());
        for found in all {
            let (name, is_short) = (name(found.name.to_string()), found.ty().is_short());
            let (is_knob, varies) = match found.declaration.role {
                Role::Param | Role::Setting => (found.declaration.role == Role::Param, false),
                Role::LiveParam | Role::OptionalInput => (!is_written(&found), true),
                _ => (false, true),
            };
            if varies {
                sources.extend(Source::all(&found, &name));
            }
            if is_knob && is_short {
                knobs.push(ParameterControl::new(name, found, problem));
            } else if varies && is_short {
                results.push((name, found));
            }
        }
        let (spreads, mut sources): (Vec<_>, Vec<_>) = sources.into_iter().partition(|source| source.is_spread);
        sources.truncate(MOST_COURSES);
        sources.extend(spreads);
        knobs.sort_by_key(|knob| !knob.is_live);
        let actions =
            plan.actions().map(|(it, [i, k])| (it.to_string(), name(it.to_string()), plan.entries[i].actions[k].doc));
        Self { results, sources, knobs, actions: actions.collect(), plan }
    }
}
