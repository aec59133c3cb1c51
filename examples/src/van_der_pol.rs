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

    /// The flow in the plane of position and velocity, and where the oscillator is in it.
    fn view(&self, scene: &mut Scene) {
        for at in (0..19 * 19).map(|k| DVec2::new(f64::from(k % 19 - 9), f64::from(k / 19 - 9)) / 3.0) {
            let mut rate = VanDerPolState { x: 0.0, v: 0.0 };
            Self { x: at.x, v: at.y, ..self.clone() }.rates(0.0, &mut rate);
            scene.arrow(at, 0.25 * DVec2::new(rate.x, rate.v).normalize_or_zero(), Color::GRAY);
        }
        scene.disc([self.x, self.v], 0.1, Color::ORANGE);
        scene.legend("x across, v up", Color::ORANGE);
        scene.legend("flow", Color::GRAY);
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
