//! What the user has changed, for a restart to keep and for a command line to repeat.

use super::knob::ParameterControl;
use crate::base::error::Result;
use crate::data::value::Value;
use crate::run::{Intervention, Problem};
use crate::study::Study;
use crate::study::config::syntax::write_intervention;

#[derive(Clone, Default)]
pub(super) struct Edits {
    /// The problem that a restart would run, once the user has changed it.
    next: Option<Problem>,
    /// The full name and value of each parameter that the user has set. `started` has those that the current run began
    /// with.
    wanted: Vec<(String, Value)>,
    started: Vec<(String, Value)>,
    reseeded: bool,
    pub(super) live_edits: Vec<(f64, Intervention)>,
}

impl Edits {
    /// Keeps a parameter's value for the next restart, and returns the value converted to the parameter's type.
    pub(super) fn want(&mut self, study: &Study, knob: &ParameterControl, value: &Value) -> Result<Value> {
        let (name, next) = (knob.found.name.to_string(), self.next.get_or_insert_with(|| study.problem.clone()));
        let value = next.given(&name, value)?;
        next.set(&name, value.clone())?;
        self.wanted.retain(|(other, _)| *other != name);
        self.wanted.push((name, value.clone()));
        Ok(value)
    }

    /// The value that a restart would give a parameter, if the user has set it.
    pub(super) fn wanted(&self, knob: &ParameterControl) -> Option<Value> {
        let name = knob.found.name.to_string();
        self.next
            .as_ref()
            .filter(|_| self.wanted.iter().any(|(other, _)| *other == name))?
            .starting_value(&knob.found)
            .ok()
    }

    pub(super) fn restart(&mut self, study: &mut Study, reseed: bool) {
        study.problem = self.next.take().unwrap_or_else(|| study.problem.clone());
        study.run.seed = reseed.then(crate::study::choose_seed).or(study.run.seed);
        (self.started, self.live_edits, self.reseeded) = (self.wanted.clone(), Vec::new(), self.reseeded || reseed);
    }

    /// Forgets the changes that were waiting for a restart.
    pub(super) fn undo(&mut self) {
        (self.next, self.wanted, self.live_edits) = (None, self.started.clone(), Vec::new());
    }

    /// The options, each with its value, that repeat the latest run. There are none if the user changed nothing.
    pub(super) fn options(&self, study: &Study) -> Vec<(&'static str, String)> {
        // Using one kind of option for all keeps the order of a change and an action at the same time.
        let acts = self.live_edits.iter().any(|(_, what)| matches!(what, Intervention::Act(_)));
        let sets = self.started.iter().map(|(name, value)| ("set", format!("{name}={value}")));
        let plans = self.live_edits.iter().map(|plan| (if acts { "act" } else { "change" }, write_intervention(plan)));
        let changes: Vec<_> = sets.chain(plans).collect();
        let seed = (self.reseeded || !changes.is_empty()).then(|| ("seed", study.seed().to_string()));
        seed.into_iter().chain(changes).collect()
    }
}
