//! The Gray-Scott reaction: two fields that react and diffuse.

use siren::prelude::*;

/// `v` makes more of itself from `u`, which diffuses faster, and patterns spread from a few drops.
#[component(pde, timestep = 10.0, rtol = 1e-3, atol = 1e-5)]
struct GrayScott {
    /// The number of cells along each side of the torus.
    #[param(default = 256, range = 1..)]
    size: usize,
    /// The rate at which `u` is replenished and everything is washed out.
    #[param(default = 0.037, range = 0.0..=1.0, live)]
    feed: f64,
    /// The rate at which `v` decays.
    #[param(default = 0.06, range = 0.0..=1.0, live)]
    kill: f64,
    #[state(diffusion = 0.2)]
    u: MeshField<2>,
    #[state(diffusion = 0.1)]
    v: MeshField<2>,
    #[output(self.u.mean(|u| u))]
    mean_u: f64,
    #[output(self.v.mean(|v| v))]
    mean_v: f64,
}

impl Pde for GrayScott {
    fn init(&mut self, ctx: &mut Context) -> Result {
        let side = self.size as f64;
        let mesh = Mesh::new([self.size; 2], [side; 2])?.periodic();
        let drops = [(); 8].map(|()| DVec2::new(ctx.rng().uniform(0.0, side), ctx.rng().uniform(0.0, side)));
        self.v = mesh.field(|point| if drops.iter().any(|drop| drop.distance(point) < 5.0) { 0.25 } else { 0.0 });
        self.u = self.v.map(|v| 1.0 - 2.0 * v);
        Ok(())
    }

    fn rates(&self, _t: f64, here: &GrayScottCell, rate: &mut GrayScottState) {
        let converted = here.u * here.v * here.v;
        rate.u = self.feed * (1.0 - here.u) - converted;
        rate.v = converted - (self.feed + self.kill) * here.v;
    }

    fn view(&self, scene: &mut Scene) {
        scene.field(&self.v, Color::YELLOW);
        scene.legend("v", Color::YELLOW);
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(GrayScott::default()).with_length(Length::Steps(600))
}
