//! The models of the reference posteriors that are not in the gallery.

use siren::prelude::*;

#[component(ode)]
pub struct Epidemic {
    #[param]
    beta: f64,
    #[param]
    gamma: f64,
    #[state(init = 999_999.0)]
    s: f64,
    #[state(init = 1.0)]
    i: f64,
}

impl Ode for Epidemic {
    fn rates(&self, _t: f64, rate: &mut EpidemicState) {
        rate.s = -self.beta * self.s * self.i / 1e6;
        rate.i = -rate.s - self.gamma * self.i;
    }
}

#[component(ode)]
pub struct Predation {
    #[param]
    alpha: f64,
    #[param]
    beta: f64,
    #[param]
    gamma: f64,
    #[param]
    delta: f64,
    #[state(init = 30.0)]
    x: f64,
    #[state(init = 1.0)]
    y: f64,
}

impl Ode for Predation {
    fn rates(&self, _t: f64, rate: &mut PredationState) {
        rate.x = self.alpha * self.x - self.beta * self.x * self.y;
        rate.y = -self.gamma * self.y + self.delta * self.x * self.y;
    }
}

#[component]
pub struct TwoMoons {
    #[param]
    a: f64,
    #[param]
    b: f64,
    #[state]
    x: f64,
    #[state]
    y: f64,
}

impl Model for TwoMoons {
    fn step(&mut self, ctx: &mut Context) -> Result {
        use std::f64::consts::{FRAC_PI_2, SQRT_2};
        let (angle, radius) = (ctx.rng().uniform(-FRAC_PI_2, FRAC_PI_2), ctx.rng().normal(0.1, 0.01));
        self.x = radius * siren::math::cos(angle) + 0.25 - (self.a + self.b).abs() / SQRT_2;
        self.y = radius * siren::math::sin(angle) + (self.b - self.a) / SQRT_2;
        Ok(())
    }
}
