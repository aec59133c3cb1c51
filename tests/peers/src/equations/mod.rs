//! Equations beside diffsol and rebop, the cost of a cell in `colony`, fluids and surrogates.

pub mod colony;
pub mod defaults;
pub mod instances;
pub mod jumps;
pub mod sph;
pub mod stiff;
pub mod surrogate;

use std::time::Instant;

use crate::Outcome;

type Matrix = diffsol::NalgebraMat<f64>;

/// The seconds that `work` takes.
fn seconds<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let started = Instant::now();
    std::hint::black_box(work()?);
    Ok(started.elapsed().as_secs_f64())
}
