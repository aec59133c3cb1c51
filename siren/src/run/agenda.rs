//! Actions and writes that a run makes at set times, and the conditions on which it stops.

use std::ops::Bound;

use super::access::Located;
use super::plan::Plan;
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::data::value::Value;

#[derive(Clone, Debug, PartialEq, Stored)]
pub(crate) enum Intervention {
    Act(String),
    Set(String, Value),
}

#[derive(Clone, Default, Stored)]
pub(super) struct Agenda {
    /// The interventions still to be made, with their times, latest first.
    pending: Vec<(f64, Intervention)>,
    pub(super) done: Vec<(f64, Intervention)>,
}

impl Agenda {
    /// Adds the `planned` interventions that are neither pending nor done, so that a run that is resumed with the same
    /// plans makes each once.
    ///
    /// It checks every name now, so that a long run does not fail on one near its end.
    pub(super) fn with(mut self, planned: &[(f64, Intervention)], plan: &Plan) -> Result<Self> {
        for (time, intervention) in planned {
            let (Intervention::Act(name) | Intervention::Set(name, _)) = intervention;
            match intervention {
                _ if !time.is_finite() => {
                    return Err(Error::usage(format!("`{name}` cannot be planned for t = {time}")));
                }
                Intervention::Act(_) => plan.action(name).map(drop)?,
                Intervention::Set(..) => plan.locate_target(name).map(drop)?,
            }
        }
        let new: Vec<_> = planned.iter().filter(|plan| !self.holds(plan)).collect();
        self.pending.reverse();
        self.pending.extend(new.into_iter().cloned());
        self.pending.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.pending.reverse();
        Ok(self)
    }

    pub(super) fn holds(&self, plan: &(f64, Intervention)) -> bool {
        self.pending.contains(plan) || self.done.contains(plan)
    }

    /// The interventions still to be made, earliest first.
    pub(super) fn pending(&self) -> impl Iterator<Item = &(f64, Intervention)> {
        self.pending.iter().rev()
    }

    /// The time of the earliest pending intervention, or infinity.
    #[inline]
    pub(super) fn next_time(&self) -> f64 {
        self.pending.last().map_or(f64::INFINITY, |(time, _)| *time)
    }

    /// Takes the earliest pending intervention that is `due` and `chosen`, and records it as done.
    pub(super) fn take_first(
        &mut self,
        due: impl Fn(f64) -> bool,
        chosen: impl Fn(&Intervention) -> bool,
    ) -> Option<Intervention> {
        let earlier = self.pending().take_while(|(time, _)| due(*time)).position(|(_, what)| chosen(what))?;
        let plan = self.pending.remove(self.pending.len() - 1 - earlier);
        self.done.push(plan.clone());
        Some(plan.1)
    }

    #[inline]
    pub(super) fn take_if(&mut self, due: impl FnOnce(f64) -> bool) -> Option<Intervention> {
        let next = self.pending.pop_if(|(time, _)| due(*time))?;
        self.done.push(next.clone());
        Some(next.1)
    }
}

/// A condition that ends a run once a variable is in a range.
#[derive(Clone, Debug, PartialEq, Stored)]
pub(crate) struct Stop {
    pub(crate) name: String,
    pub(crate) range: (Bound<f64>, Bound<f64>),
}

impl Stop {
    pub(super) fn locate(&self, plan: &Plan) -> Result<Located> {
        let found = plan.locate(&self.name, &[])?;
        if found.is_number() {
            Ok(found)
        } else {
            Err(Error::usage(format!("`{}` is not a number, so a run cannot stop on it", self.name)))
        }
    }
}
