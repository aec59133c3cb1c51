//! A dam break: a fluid whose shape follows from parameters.

use siren::prelude::*;

/// A column of water, 1 wide, collapses under a gravity of 1 and runs into the far wall of a tank.
#[component(timestep = 0.02)]
struct DamBreak {
    /// The number of particles across the column.
    #[param(default = 40, range = 4..=2000)]
    across: u16,
    /// Its height.
    #[param(default = 2.0, range = 0.25..=8.0)]
    aspect: f32,
    #[fluid]
    water: Sph<Vec2>,
    /// How far the water reaches from the back wall.
    #[output(self.reach())]
    front: f64,
}

impl DamBreak {
    fn reach(&self) -> f64 {
        let furthest = self.water.particles().map(|particle| particle.position.x).fold(0.0, f32::max);
        f64::from(furthest) + 0.5 * self.water.spacing()
    }
}

impl Model for DamBreak {
    fn init(&mut self, _: &mut Context) -> Result {
        addplot!("Front", "time", "distance from the back wall");
        let height = self.aspect;
        let fastest = (2.0 * height).sqrt();
        self.water = Sph::new(1.0 / f64::from(self.across), 10.0 * fastest)
            .with_gravity([0.0, -1.0])
            .tank(Region::block([0.0, 0.0], [6.0, 1.75 * height]), Wall::FreeSlip)
            .fill(Region::block([0.0, 0.0], [1.0, height]));
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        plot!("Front", "front", ctx.end_time(), self.reach());
        Ok(())
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(DamBreak::default()).with_length(Length::Until(10.0))
}
