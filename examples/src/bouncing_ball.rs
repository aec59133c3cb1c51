//! A bouncing ball: an ODE with an event.

use siren::prelude::*;

/// A ball that loses speed at each bounce. The bounces come ever faster, and pile up at t = 12.85.
#[component(ode, timestep = 0.02)]
struct Ball {
    #[param(default = 9.81, range = 0.0.., unit = "m/s^2")]
    gravity: f64,
    /// The share of its speed that it keeps.
    #[param(default = 0.8, range = 0.0..=1.0)]
    restitution: f64,
    /// A bounce slower than this ends the run. At 0, a run past the pile-up ends with an error.
    #[param(default = 0.0, range = 0.0.., unit = "m/s")]
    rest_speed: f64,
    /// Height.
    #[state(init = 10.0, unit = "m")]
    y: f64,
    #[state(unit = "m/s")]
    v: f64,
    #[event(falls = self.y, Self::bounce)]
    bounce: (),
    landings: u64,
    landed: Option<f64>,
    #[output(self.landings)]
    bounces: u64,
    /// The time of the latest bounce.
    #[output(self.landed, unit = "s")]
    last_bounce: Option<f64>,
}

impl Ball {
    fn bounce(&mut self, ctx: &mut Context) -> Result {
        (self.y, self.v) = (0.0, -self.restitution * self.v);
        (self.landings, self.landed) = (self.landings + 1, Some(ctx.time()));
        if self.v <= self.rest_speed {
            ctx.stop();
        }
        Ok(())
    }
}

impl Ode for Ball {
    fn init(&mut self, _: &mut Context) -> Result {
        addplot!("Height", "time", "metres");
        Ok(())
    }

    fn rates(&self, _t: f64, rate: &mut BallState) {
        rate.y = self.v;
        let is_at_rest = self.y <= 0.0 && self.v == 0.0;
        rate.v = if is_at_rest { 0.0 } else { -self.gravity };
    }

    fn view(&self, scene: &mut Scene) {
        scene.frame([12.0, 12.0]);
        scene.line([0.0, 0.6], [12.0, 0.6], Color::GRAY);
        scene.disc([6.0, self.y + 1.0], 0.4, Color::ORANGE);
        scene.legend("ball", Color::ORANGE);
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let ball: Ball;

        (ball.#time, ball.y) -> () via |t, y| plot!("Height", "ball", t, y);
    }
    .with_length(Length::Until(12.0))
}
