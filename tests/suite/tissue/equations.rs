//! PDEs whose rates use gradients and Laplacians, and whose fluxes follow other fields.

use std::f64::consts::{PI, TAU};

use siren::prelude::*;
use siren::testing::Kit;

use crate::support::assert_near;

/// Keller and Segel's cells, which secrete what attracts them.
#[component(pde, rtol = 1e-6)]
struct Aggregation {
    sensitivity: f64,
    #[state(diffusion = 0.5, velocity = self.signal.uphill(0.25 * self.sensitivity) + self.signal.uphill(self.cells.map(|_| 0.75 * self.sensitivity)))]
    cells: MeshField<2>,
    #[state(diffusion = 1.0)]
    signal: MeshField<2>,
}

impl Pde for Aggregation {
    fn init(&mut self, _: &mut Context) -> Result {
        let mesh = Mesh::new([48, 24], [TAU, PI])?.periodic_along(0);
        (self.cells, self.signal) = (mesh.field(|at| 1.0 + 1e-3 * at.x.sin() * at.y.cos()), mesh.fill(1.0));
        Ok(())
    }

    fn rates(&self, _: f64, here: &AggregationCell, rate: &mut AggregationState) {
        rate.signal = here.cells - here.signal;
    }
}

#[test]
fn a_keller_segel_mode_grows_at_the_rate_of_linear_theory() -> Result {
    for sensitivity in [1.0, 2.5] {
        let solution = Run::until(4.0).save(["cells"]).solve(Aggregation { sensitivity, ..Default::default() })?;
        let cells: Vec<MeshField<2>> = solution.series("cells")?;
        let size = |u: &MeshField<2>| {
            u.mesh().centers().zip(u.values()).map(|(at, u)| u * at.x.sin() * at.y.cos()).sum::<f64>()
        };
        // With k² = 2, the matrix of the mode is [[-1, 2 χ], [1, -3]].
        assert_near((size(&cells[4]) / size(&cells[3])).ln(), -2.0 + (1.0 + 2.0 * sensitivity).sqrt(), 2e-3);
        assert_near(cells[4].total(), cells[0].total(), 1e-11);
    }
    Kit::default().steps(2).check(Aggregation { sensitivity: 2.5, ..Default::default() })
}

/// A string, beside the Kardar-Parisi-Zhang equation and a record of another field's derivatives.
#[component(pde, rtol = 1e-6)]
struct General {
    cells: usize,
    #[state(laplacian, boundary = Boundary::Value(0.0))]
    string: MeshField<1>,
    #[state]
    speed: MeshField<1>,
    #[state(gradient, laplacian)]
    height: MeshField<1>,
    #[param(gradient, laplacian)]
    ground: MeshField<1>,
    #[state]
    felt: MeshField<1>,
}

impl Pde for General {
    fn init(&mut self, _: &mut Context) -> Result {
        let mesh = Mesh::new([self.cells], [PI])?;
        (self.string, self.height) = (mesh.field(f64::sin), mesh.field(|x| (2.0 + x.cos()).ln()));
        (self.speed, self.felt, self.ground) = (mesh.fill(0.0), mesh.fill(0.0), mesh.field(|x| x * x));
        Ok(())
    }

    fn rates(&self, _: f64, here: &GeneralCell, rate: &mut GeneralState) {
        (rate.string, rate.speed) = (here.speed, 4.0 * here.string_laplacian);
        rate.height = here.height_laplacian + here.height_gradient * here.height_gradient;
        rate.felt = here.ground_gradient + here.ground_laplacian;
    }
}

#[test]
fn gradients_and_laplacians_have_order_two_up_to_the_walls() -> Result {
    let errors = |cells| {
        let solution =
            Run::until(1.0).save(["string", "height", "felt"]).solve(General { cells, ..Default::default() })?;
        let error = |name: &str, exact: fn(f64) -> f64| {
            let field: MeshField<1> = solution.last(name).unwrap();
            field.mesh().centers().zip(field.values()).map(|(x, value)| (value - exact(x)).abs()).fold(0.0, f64::max)
        };
        assert!(error("felt", |x| 2.0 * x + 2.0) < 1e-9);
        // The exponential of the height obeys the heat equation (Cole and Hopf).
        Ok::<_, Error>([
            error("string", |x| x.sin() * 2_f64.cos()),
            error("height", |x| (2.0 + x.cos() / 1_f64.exp()).ln()),
        ])
    };
    for (coarse, fine) in errors(16)?.into_iter().zip(errors(32)?) {
        assert!(fine < 1e-3 && (3.5..4.5).contains(&(coarse / fine)), "{coarse} {fine}");
    }
    Ok(())
}
