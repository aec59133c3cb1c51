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

    /// The flow in the plane of prey and predators, and where they are in it.
    fn view(&self, scene: &mut Scene) {
        const SCALE: DVec2 = DVec2::new(1.0, 5.0);
        scene.frame([12.0, 8.0]);
        for at in (0..24 * 16).map(|k| DVec2::new(f64::from(k % 24), f64::from(k / 24)) * 0.5 + 0.25) {
            let mut rate = LotkaVolterraState { x: 0.0, y: 0.0 };
            Self { x: at.x / SCALE.x, y: at.y / SCALE.y, ..self.clone() }.rates(0.0, &mut rate);
            scene.arrow(at, 0.35 * (SCALE * DVec2::new(rate.x, rate.y)).normalize_or_zero(), Color::GRAY);
        }
        scene.disc(SCALE * DVec2::new(self.x, self.y), 0.15, Color::ORANGE);
        scene.legend("prey across, predators up", Color::ORANGE);
        scene.legend("flow", Color::GRAY);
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
