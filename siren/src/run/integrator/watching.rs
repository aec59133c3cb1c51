//! What a viewer sees of a run, and does to it.
#![cfg_attr(not(viewer), allow(dead_code))]

use std::time::Duration;

use super::Integrator;
use crate::agents::AgentSet;
use crate::base::error::{Error, Result};
use crate::data::scene::{Focus, Scene, Viewpoint};
use crate::run::{Intervention, Length};

impl Integrator {
    /// Draws every component into a new scene.
    ///
    /// See [`Scene`] for an example.
    pub fn scene(&self) -> Scene {
        self.scene_in(Focus::default())
    }

    /// Like [`scene`](Self::scene), for a picture of a model in three dimensions from a chosen viewpoint.
    ///
    /// See [`Viewpoint`] for an example.
    pub fn scene_from(&self, viewpoint: Viewpoint) -> Scene {
        self.scene_in(Focus { viewpoint, ..Focus::default() })
    }

    pub(crate) fn scene_in(&self, focus: Focus) -> Scene {
        let mut scene = Scene::new(focus);
        scene.annotations.time = self.time();
        self.system.components().for_each(|i| self.system.state.assembly.part(i).view(&mut scene));
        scene
    }

    /// The fraction of its length that the run has completed, from 0 to 1.
    pub(crate) fn share(&self) -> f64 {
        let start = self.system.state.tolerance.start;
        let share = match self.length {
            Length::Steps(count) => self.steps as f64 / count as f64,
            Length::Until(end) => (self.time() - start) / (end - start),
        };
        if share.is_finite() { share } else { 1.0 }
    }

    /// How many of an animation's `frames` should have been drawn by now.
    #[cfg(all(feature = "cli", feature = "pictures"))]
    pub(crate) fn frames_due(&self, frames: u32) -> u32 {
        1 + (self.share() * f64::from(frames.saturating_sub(1)) + 1e-9) as u32
    }

    pub(crate) fn agent_set(&self, component: usize, variable: usize) -> Option<&dyn AgentSet> {
        self.system.state.assembly.part(component).agent_set(variable)
    }

    /// A component's own time, time step and timescale.
    pub(crate) fn clock(&self, component: usize) -> [f64; 3] {
        let clock = &self.system.state.clocks[component];
        [clock.local, clock.dt, clock.timing.timescale]
    }

    /// How long each component has taken to step, since the first call of this method.
    pub(crate) fn costs(&mut self) -> &[Duration] {
        let state = &mut self.system.state;
        state.costs.resize(state.clocks.len(), Duration::ZERO);
        &state.costs
    }

    /// Makes an action or a write exactly as if it had been planned for the current time.
    pub(crate) fn edit_live(&mut self, intervention: Intervention) -> Result {
        let _entered = self.enter();
        if !self.is_running() || self.begin_sync().inspect_err(|error| self.fail(error))?.is_break() {
            return Err(Error::usage("the run has ended"));
        }
        let (plan, outcome) = ((self.time(), intervention.clone()), self.apply(intervention));
        match (&plan.1, &outcome) {
            (Intervention::Set(..), Err(_)) => return outcome,
            // An action that failed may have done a part of its work, so the run fails too.
            (Intervention::Act(_), Err(error)) => self.fail(error),
            _ => {}
        }
        self.agenda.done.push(plan.clone());
        self.live_edits.push(plan);
        outcome
    }

    pub(crate) fn live_edits(&self) -> &[(f64, Intervention)] {
        &self.live_edits
    }
}
