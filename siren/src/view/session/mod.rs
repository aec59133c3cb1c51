//! A study with someone watching, whichever viewer they use.
//!
//! A [`SimulationSide`] goes with the simulation and a [`ViewerSide`] with the viewer. They share only a [`Link`]: the
//! viewer says what it needs to show, and the simulation leaves a snapshot there between steps. So drawing never holds
//! the simulation up, and the viewer stays responsive during a long step.

mod catalogue;
mod edits;
mod history;
mod inspect;
mod knob;
mod link;
mod plots;
mod simulation_side;
mod snapshot;
mod viewer_side;

use std::sync::Arc;

pub(super) use self::knob::{ControlKind, ParameterControl};
pub(super) use self::link::{Link, Request};
pub(super) use self::plots::Subject;
#[cfg(web)]
pub(super) use self::simulation_side::Next;
pub(super) use self::simulation_side::SimulationSide;
pub(super) use self::snapshot::Phase;
pub(super) use self::viewer_side::ViewerSide;
use super::Showing;
use crate::study::Study;

/// Makes the two sides of a session. At full speed, snapshots take at most `1 / time_budget_divisor` of the simulation's time.
pub(super) fn open(study: &Study, showing: &Showing, time_budget_divisor: u32) -> (SimulationSide, ViewerSide) {
    let (link, catalogue) = (Arc::new(Link::new(showing.paused)), catalogue::Catalogue::new(&study.problem));
    (
        SimulationSide::new(study, Arc::clone(&link), catalogue.clone(), time_budget_divisor),
        ViewerSide::new(study, showing, link, catalogue),
    )
}

/// Runs a function when dropped, even by a panic.
#[cfg(not(web))]
pub(super) struct Finally<F: FnMut()>(pub(super) F);

#[cfg(not(web))]
impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
