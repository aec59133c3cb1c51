//! The Van der Pol oscillator.

use siren::prelude::*;

/// An oscillator that settles on one orbit from any start.
#[component(ode, timestep = 0.1)]
struct VanDerPol {
    /// The strength of the damping. Large values make the equations stiff.
    #[param(default = 1.0, range = 0.0..)]
    mu: f64,
    /// Position.
    #[state(init = 2.0)]
    x: f64,
    /// Velocity.
    #[state]
    v: f64,
}

impl Ode for VanDerPol {
    fn init(&mut self, _: &mut Context) -> Result {
        addplot!("Motion", "time", "state");
        addplot!("Phase", "x", "v");
        Ok(())
    }

    fn rates(&self, _t: f64, rate: &mut VanDerPolState) {
        rate.x = self.v;
        rate.v = self.mu * (1.0 - self.x * self.x) * self.v - self.x;
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let van_der_pol: VanDerPol;

        (van_der_pol.#time, van_der_pol.x, van_der_pol.v) -> () via |t, x, v| {
            plot!("Motion", "x", t, x);
            plot!("Motion", "v", t, v);
            plot!("Phase", "orbit", x, v);
        };
    }
    .with_length(Length::Until(30.0))
}
