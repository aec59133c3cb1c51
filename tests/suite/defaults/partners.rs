//! Equations with no time step that are joined to models with short ones.

use siren::prelude::*;

use super::{Leak, assert_close, last, leak};
use crate::support::with_settings;

/// Gives out its own time, and adds up what it is given.
#[component(timestep = self.pace)]
struct Monthly {
    #[param(default = 1.0 / 12.0)]
    pace: f64,
    #[input(default = 0.0)]
    given: f64,
    #[state]
    clock: f64,
    #[state]
    total: f64,
}

impl Model for Monthly {
    fn step(&mut self, ctx: &mut Context) -> Result {
        (self.clock, self.total) = (ctx.end_time(), self.total + self.given * ctx.dt());
        Ok(())
    }
}

fn driven() -> Problem {
    connect! {
        let model: Monthly;
        let first: Leak = leak(0.0, 0.0);
        let second: Leak = leak(0.0, 0.0);
        model.clock -> first.u;
        first.x -> second.u;
    }
}

/// The integral up to 2 of a time that is held for `step` at a time.
fn staircase(step: f64) -> f64 {
    2.0 - step
}

#[test]
fn an_equation_sees_every_step_of_the_model_that_drives_it() {
    for (settings, step) in [("", 1.0 / 12.0), ("pace=0.001", 0.001), ("model.timestep=1/8", 0.125), ("pace=2", 2.0)] {
        let x = last(Run::until(2.0), with_settings(driven(), settings), "first.x");
        crate::support::assert_near(x, staircase(step), 1e-9);
    }
    // An equation in weeks has a seventh as much of its own time.
    assert_close(
        last(Run::until(2.0), with_settings(driven(), "first.timescale=7"), "first.x"),
        staircase(1.0 / 12.0) / 7.0,
        1e-9,
    );
    // A time step that was given is kept.
    assert_close(last(Run::until(2.0), with_settings(driven(), "first.timestep=1"), "first.x"), staircase(1.0), 1e-9);
    // The second equation still follows the first between syncs: h³ Σ k² / 2 for k below 24.
    assert_close(last(Run::until(2.0), driven(), "second.x"), 4324.0 / 2.0 / 12_f64.powi(3), 1e-3);
}

#[test]
fn a_model_sees_the_equation_that_drives_it_at_each_of_its_steps() {
    let problem = connect! {
        let decay: Duplicated<Leak> = Duplicated::new(leak(1.0, 1.0)).with_instances(1);
        let model: Monthly;
        decay.x[0] -> model.given;
    };
    let step = 1.0_f64 / 12.0;
    assert_close(last(Run::until(1.0), problem, "model.total"), step * (-1_f64).exp_m1() / (-step).exp_m1(), 1e-5);
}

#[test]
fn the_equations_step_survives_a_checkpoint_and_follows_an_edit_on_resuming() -> Result {
    let mut run = Run::until(2.0).seed(1).init(driven())?;
    (0..12).try_for_each(|_| run.step().map(drop))?;
    let resumed = driven().resume(&run.checkpoint()?)?;
    while run.step()? {}
    assert_eq!(last(Run::until(2.0), resumed.clone(), "first.x"), run.get::<f64>("first.x")?);
    let finer = last(Run::until(2.0), with_settings(resumed, "model.timestep=0.01"), "first.x");
    assert_close(finer, 2.0 - (1.0 / 12.0 + 0.01) / 2.0, 1e-9);
    Ok(())
}
