//! What the default settings of equations cost, beside settings that ask for less.

use siren::prelude::*;

use crate::{Outcome, gallery, paired, time};

#[component(ode)]
struct Seasons {
    #[param(default = 0.3)]
    swing: f64,
    #[state(init = 0.06)]
    s: f64,
    #[state(init = 0.001)]
    i: f64,
}

impl Ode for Seasons {
    fn rates(&self, t: f64, rate: &mut SeasonsState) {
        let infections = 1.3 * (1.0 + self.swing * (t / 58.0).cos()) * self.s * self.i;
        rate.s = 5e-5 * (1.0 - self.s) - infections;
        rate.i = infections - self.i / 13.0;
    }
}

#[component(ode)]
struct Species {
    #[param]
    growth: f64,
    #[param]
    meeting: f64,
    #[input(default = 0.0)]
    other: f64,
    #[state(init = 0.5)]
    x: f64,
}

impl Ode for Species {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut SpeciesState) {
        rate.x = (self.growth + self.meeting * self.other) * self.x;
    }
}

#[component(sde)]
struct Reverting {
    #[state]
    x: f64,
}

impl Sde for Reverting {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut RevertingState) {
        rate.x = -1.5 * self.x;
    }

    #[kernel]
    fn noise(&self, _t: f64, dw: &RevertingState, change: &mut RevertingState) {
        change.x = dw.x;
    }
}

pub fn report() -> Outcome {
    let split = connect! {
        let prey: Species = Species { growth: 1.5, meeting: -4.0, ..Default::default() };
        let predator: Species = Species { growth: -3.0, meeting: 1.0, ..Default::default() };
        prey.x -> predator.other;
        predator.x -> prey.other;
    };
    let growing = Species { growth: 0.5, ..Default::default() };
    let cases: [(&str, Problem, f64, &str); 5] = [
        ("an ODE", gallery("lotka-volterra", "timestep=1")?, 5_000.0, "atol=1e-9"),
        ("20,000 ODEs", Duplicated::new(growing).with_instances(20_000).into(), 10.0, "atol=1e-9"),
        ("an ODE whose rates read the time", Seasons::default().into(), 20_000.0, "method=rk4"),
        ("two coupled ODEs", split, 50.0, "prey.timestep=0.001 predator.timestep=0.001"),
        ("2,000 SDEs", Duplicated::new(Reverting::default()).with_instances(2_000).into(), 50.0, "max_step=0.02"),
    ];
    println!("| Defaults | Against | Its time | Theirs | Cost |\n|---|---|---|---|---|");
    for (name, plain, end, settings) in cases {
        let mut tuned = plain.clone();
        for (name, value) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
            tuned.set_text(name, value)?;
        }
        let seconds = |problem: &Problem| time(problem.clone(), Run::until(end), 1);
        let [tuned, plain] = paired(9, [&|| seconds(&tuned), &|| seconds(&plain)])?;
        println!("| {name} | `{settings}` | {:.1} ms | {:.1} ms | {:.2}× |", 1e3 * tuned, 1e3 * plain, plain / tuned);
    }
    println!();
    Ok(())
}
