//! The Lotka-Volterra equations: an ODE component.

use siren::prelude::*;

/// Predators and their prey, rising and falling in turn.
#[component(ode, timestep = 0.1)]
struct LotkaVolterra {
    /// The prey's growth rate.
    #[param(default = 1.5, range = 0.0..)]
    a: f64,
    /// The rate of predation.
    #[param(default = 4.0, range = 0.0..)]
    b: f64,
    /// The predators' gain from prey.
    #[param(default = 1.0, range = 0.0..)]
    c: f64,
    /// The predators' death rate.
    #[param(default = 3.0, range = 0.0..)]
    d: f64,
    /// Prey.
    #[state(init = 0.5)]
    x: f64,
    /// Predators.
    #[state(init = 0.5)]
    y: f64,
}

impl Ode for LotkaVolterra {
    fn init(&mut self, _: &mut Context) -> Result {
        addplot!("Populations", "time", "density");
        addplot!("Phase", "prey", "predators");
        Ok(())
    }

    fn rates(&self, _t: f64, rate: &mut LotkaVolterraState) {
        rate.x = self.a * self.x - self.b * self.x * self.y;
        rate.y = self.c * self.x * self.y - self.d * self.y;
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let lotka_volterra: LotkaVolterra;

        (lotka_volterra.#time, lotka_volterra.x, lotka_volterra.y) -> () via |t, x, y| {
            plot!("Populations", "prey", t, x);
            plot!("Populations", "predators", t, y);
            plot!("Phase", "orbit", x, y);
        };
    }
    .with_length(Length::Until(20.0))
}
