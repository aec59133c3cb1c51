//! Joining components into a problem, and running it.

mod access;
mod agenda;
mod assembly;
mod builder;
pub mod check;
mod clock;
mod connected;
mod connectors;
mod diagram;
mod integrator;
mod iterate;
mod lookahead;
mod plan;
mod problem;
mod run;
mod saving;
mod solution;
mod stepper;
mod system;
pub mod typed;
mod verify;

#[cfg(any(feature = "cli", feature = "monitor"))]
pub(crate) use access::Located;
pub use assembly::{Parts, Shown, link};
pub use builder::{Builder, Connector};
pub use clock::{Clock, Timing};
pub use connected::ConnectedVariable;
pub use integrator::Integrator;
pub use problem::{Length, Problem, assemble, unreachable_problem};
pub use run::{Failure, Run};
pub use saving::{Save, SaveAt};
pub use solution::{Row, Solution};
pub use stepper::{MinimumTimeStepper, ParallelStepper, Stepper, StrangStepper};
pub use system::System;
