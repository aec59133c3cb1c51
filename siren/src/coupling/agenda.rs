//! Actions and writes that a run makes at set times.

use super::plan::Plan;
use crate::error::{Error, Result};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(super) enum Intervention {
    Act(String),
    Set(String, Value),
}

/// What is still to come, last first.
pub(super) struct Agenda(Vec<(f64, Intervention)>);

impl Agenda {
    /// Checks every name now, so that a long run does not fail on one near its end.
    pub(super) fn new(mut planned: Vec<(f64, Intervention)>, plan: &Plan) -> Result<Self> {
        for (time, intervention) in &planned {
            let (Intervention::Act(name) | Intervention::Set(name, _)) = intervention;
            match intervention {
                _ if !time.is_finite() => {
                    return Err(Error::usage(format!("`{name}` cannot be planned for t = {time}")));
                }
                Intervention::Act(_) => plan.action(name).map(drop)?,
                Intervention::Set(..) => plan.locate_target(name).map(drop)?,
            }
        }
        planned.sort_by(|a, b| a.0.total_cmp(&b.0));
        planned.reverse();
        Ok(Self(planned))
    }

    #[inline]
    pub(super) fn take_if(&mut self, due: impl FnOnce(f64) -> bool) -> Option<Intervention> {
        self.0.pop_if(|(time, _)| due(*time)).map(|(_, intervention)| intervention)
    }
}
