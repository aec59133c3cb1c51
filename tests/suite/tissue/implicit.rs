//! Stiff diffusion under default settings, against closed forms and against the explicit method.

use std::f64::consts::PI;

use proptest::prelude::*;
use siren::Solver;
use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_fails, assert_near, cases, with_settings};

const CLOSED: Boundary = Boundary::Flux(0.0);

/// `∂u/∂t = ∇·(D ∇u) - sink u / (1 + u / saturation) + source`, in time and at its steady state.
macro_rules! media {
    ($($name:ident $cell:ident $state:ident $($steady:ident)?;)*) => {$(
        #[component(pde)]
        struct $name {
            diffusion: f64,
            /// If it has a mesh, it takes the place of `diffusion`.
            varying: MeshField<3>,
            sink: MeshField<3>,
            source: MeshField<3>,
            per_saturation: f64,
            walls: Option<[Boundary; 6]>,
            vessel: MeshField<3>,
            #[state(diffusion = self.coefficient(), boundary = self.walls.unwrap_or([CLOSED; 6]), held = (&self.vessel, 2.0) $(, $steady)?)]
            u: MeshField<3>,
        }

        impl $name {
            fn coefficient(&self) -> MeshField<3> {
                if self.varying.is_empty() { self.u.map(|_| self.diffusion) } else { self.varying.clone() }
            }
        }

        impl Pde for $name {
            fn init(&mut self, _: &mut Context) -> Result {
                Ok(())
            }

            fn rates(&self, _: f64, here: &$cell, rate: &mut $state) {
                rate.u = here.source - here.sink * here.u / (1.0 + here.u * self.per_saturation);
            }
        }
    )*};
}

media! {
    Medium MediumCell MediumState;
    Rested RestedCell RestedState steady;
}

/// The same with uniform diffusion and nothing held, which Douglas's method can solve too.
#[component(pde)]
struct Plain {
    diffusion: f64,
    sink: MeshField<3>,
    walls: Option<[Boundary; 6]>,
    #[state(diffusion = self.diffusion, boundary = self.walls.unwrap_or([CLOSED; 6]))]
    u: MeshField<3>,
}

impl Pde for Plain {
    fn init(&mut self, _: &mut Context) -> Result {
        Ok(())
    }

    fn rates(&self, _: f64, here: &PlainCell, rate: &mut PlainState) {
        rate.u = -here.sink * here.u;
    }
}

fn solve<const D: usize>(pde: impl Into<Problem>, settings: &str, end: f64) -> (MeshField<D>, Solver) {
    let run = Run::until(end).save(["u", "#integrator"]).save_at([end]);
    let solution = run.solve(with_settings(pde.into(), settings)).unwrap();
    (solution.last("u").unwrap(), solution.last("#integrator").unwrap())
}

fn gap<const D: usize>(a: &MeshField<D>, b: &MeshField<D>) -> f64 {
    a.values().iter().zip(b.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn line(cells: usize) -> Mesh<3> {
    Mesh::new([cells, 1, 1], [1.0; 3]).unwrap()
}

fn ends(low: Boundary, high: Boundary) -> Option<[Boundary; 6]> {
    Some([low, high, CLOSED, CLOSED, CLOSED, CLOSED])
}

#[test]
fn a_slab_has_its_closed_form_to_second_order_behind_either_kind_of_wall() {
    // With a closed far side, the profile is in proportion to cosh(3 (1 - x)).
    let robin = Boundary::Robin { transfer: 4.0, outside: 1.0 };
    for (wall, scale) in [(Boundary::Value(1.0), 3_f64.cosh()), (robin, 3_f64.cosh() + 0.75 * 3_f64.sinh())] {
        let [coarse, fine] = [20, 40].map(|cells| {
            let (mesh, walls) = (line(cells), ends(wall, CLOSED));
            let (exact, sink, u) =
                (mesh.field(|at| (3.0 * (1.0 - at.x)).cosh() / scale), mesh.fill(9.0), mesh.fill(0.0));
            let rested = Rested { diffusion: 1.0, sink: sink.clone(), walls, u: u.clone(), ..Default::default() };
            let (u, solver) =
                solve(Plain { diffusion: 1.0, sink, walls, u, ..Default::default() }, "timestep=5 rtol=1e-6", 5.0);
            assert!(solver.steps == 1 && gap(&solve(rested, "rtol=1e-6", 1.0).0, &u) < 2e-6, "{solver:?}");
            gap(&u, &exact)
        });
        assert!(fine < 1e-3 && (3.6..4.4).contains(&(coarse / fine)), "{coarse} {fine}");
    }
}

fn ball(cells: usize) -> Plain {
    let mesh = Mesh::new([cells; 3], [1000.0; 3]).unwrap().centered();
    let sink = mesh.field(|at| 0.1 + 10.0 * ((300.0 - at.length()) * cells as f64 / 1000.0 + 0.5).clamp(0.0, 1.0));
    Plain { diffusion: 1e5, sink, walls: Some([Boundary::Value(38.0); 6]), u: mesh.fill(38.0), ..Default::default() }
}

#[test]
fn a_ball_of_tissue_has_the_profile_of_a_hyperbolic_sine_after_one_step() {
    let (oxygen, solver) = solve::<3>(ball(50), "timestep=6", 6.0);
    let (length, center) = ((1e5 / 10.1_f64).sqrt(), oxygen[[25; 3]]);
    let profile = |at: DVec3| (at.length() / length).sinh() / at.length();
    assert_eq!(solver.steps, 1);
    assert_near(center, 5.65, 0.01);
    // The cube's walls disturb the symmetry toward the edge of the ball.
    for (at, value) in oxygen.mesh().centers().zip(oxygen.values()).filter(|(at, _)| at.length() < 150.0) {
        assert_near(value / center, profile(at) / profile(DVec3::splat(10.0)), 0.008);
    }
}

#[test]
fn short_steps_have_no_error_in_the_steady_state() {
    let (short, solver) = solve::<3>(ball(21), "timestep=0.025", 6.0);
    assert!(gap(&short, &solve(ball(21), "timestep=6 rtol=1e-7", 6.0).0) < 1e-4);
    assert!(solver.evaluations < 5 * 240, "{solver:?}");
}

#[test]
fn douglas_has_order_two() {
    let mesh = Mesh::new([48, 40, 36], [1.0; 3]).unwrap();
    let mode = mesh.field(|at| (PI * at.x).sin() * (PI * at.y).sin() * (PI * at.z).cos());
    let rate: f64 =
        2.0 + mesh.cells().iter().map(|&n| 0.1 * (2.0 * n as f64 * (0.5 * PI / n as f64).sin()).powi(2)).sum::<f64>();
    let zero = Boundary::Value(0.0);
    let [coarse, fine] = [40, 80].map(|steps| {
        let walls = Some([zero, zero, zero, zero, CLOSED, CLOSED]);
        let pde = Plain { diffusion: 0.1, sink: mesh.fill(2.0), walls, u: mode.clone(), ..Default::default() };
        let mut run = Run::until(0.4)
            .init(with_settings(pde.into(), &format!("atol=0.1 timestep={}", 0.4 / f64::from(steps))))
            .unwrap();
        let mut solver: Solver = run.get("#integrator").unwrap();
        solver.step_size = 1.0;
        run.set("#integrator", solver).unwrap();
        while run.step().unwrap() {}
        assert_eq!(run.get::<Solver>("#integrator").unwrap().evaluations, 3 * steps as u64);
        gap(&run.get("u").unwrap(), &mode.map(|u| u * (-0.4 * rate).exp()))
    });
    assert!(((coarse / fine).log2() - 2.0).abs() < 0.1, "{coarse} {fine}");
}

#[component(pde)]
struct Forced {
    #[state(diffusion = 0.1)]
    u: MeshField<1>,
}

impl Pde for Forced {
    fn init(&mut self, _: &mut Context) -> Result {
        Mesh::new([800], [1.0]).map(|mesh| self.u = mesh.fill(0.0))
    }

    fn rates(&self, t: f64, here: &ForcedCell, rate: &mut ForcedState) {
        rate.u = t.cos() * (PI * here.position).cos();
    }
}

#[test]
fn the_exponential_method_has_order_two_and_meets_the_tolerance_under_forcing() {
    let k = 0.1 * (1600.0 * (PI / 1600.0).sin()).powi(2);
    let size = (k * 8_f64.cos() + 8_f64.sin() - k * (-8.0 * k).exp()) / (1.0 + k * k);
    let error = |settings: &str| {
        let (u, solver) = solve::<1>(Forced::default(), settings, 8.0);
        (gap(&u, &u.mesh().field(|x| size * (PI * x).cos())), solver)
    };
    let [(coarse, solver), (fine, _)] = [0.2, 0.1].map(|step| error(&format!("atol=0.1 rtol=1e-8 timestep={step}")));
    assert!((3.8..4.2).contains(&(coarse / fine)) && solver.evaluations < 1000, "{coarse} {fine} {solver:?}");
    assert!(error("timestep=8").0 < 1e-3);
}

fn walls() -> impl Strategy<Value = [Boundary; 6]> {
    let robin = (0.0..50.0).prop_map(|transfer| Boundary::Robin { transfer, outside: 1.5 });
    let any = prop_oneof![Just(CLOSED), Just(Boundary::Value(0.5)), Just(Boundary::Flux(0.3)), robin];
    prop_oneof![Just([CLOSED; 6]), [any.clone(), any.clone(), any.clone(), any.clone(), any.clone(), any]]
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn any_medium_has_the_answer_of_the_explicit_method(
        cells in [1..14_usize, 1..8_usize, 1..6_usize],
        size in [0.3..3.0, 0.3..3.0, 0.3..3.0],
        periodic in any::<[bool; 3]>(),
        walls in walls(),
        [is_varying, is_held, has_sinks, saturates] in any::<[bool; 4]>(),
        diffusion in 1.0..30.0,
    ) {
        let mesh = (0..3).filter(|&axis| periodic[axis]).fold(Mesh::new(cells, size)?, Mesh::periodic_along);
        let rough = |seed: f64| mesh.field(move |at| (seed * at.dot(DVec3::new(12.9, 78.2, 37.7))).sin().powi(2));
        let pde = Medium {
            diffusion,
            varying: if is_varying { rough(1.0).map(|x| diffusion * (x - 0.1).max(0.0)) } else { MeshField::default() },
            sink: rough(2.0).map(|x| 20.0 * x * f64::from(has_sinks)),
            per_saturation: f64::from(saturates),
            vessel: rough(3.0).map(|x| f64::from(is_held && x > 0.97)),
            walls: Some(walls),
            u: rough(4.0),
            ..Default::default()
        };
        let (own, exact) = (solve::<3>(pde.clone(), "", 2.0).0, solve::<3>(pde.clone(), "method=rkc rtol=1e-7", 2.0).0);
        prop_assert!(gap(&own, &exact) <= 5e-4 * exact.max(|u| u).unwrap().max(1e-2), "{}", gap(&own, &exact));
        prop_assert!(own.min(|u| u).unwrap() >= 0.0);
        if walls == [CLOSED; 6] && !is_held && !has_sinks {
            prop_assert!((own.total() / pde.u.total() - 1.0).abs() < 1e-11);
        }
    }
}

#[test]
fn a_slow_drift_under_stiff_diffusion_is_not_lost_over_many_steps() {
    let mesh = Mesh::new([30, 20, 1], [1.0; 3]).unwrap();
    let pde = Plain { diffusion: 1e3, sink: mesh.field(|at| 2e-3 * at.x), u: mesh.fill(1.0), ..Default::default() };
    assert_near(solve::<3>(pde, "", 1000.0).0.total(), (-1_f64).exp(), 2e-4);
}

#[test]
fn a_row_inside_a_long_step_follows_the_transient_and_changes_nothing() -> Result {
    let rows = |settings, times: &[f64]| {
        Run::until(6.0).save(["u"]).save_at(times.to_vec()).solve(with_settings(ball(14).into(), settings))
    };
    let (own, exact) = (rows("timestep=6", &[0.05, 1.0, 6.0])?, rows("method=rkc rtol=1e-7", &[0.05, 1.0, 6.0])?);
    for (own, exact) in own.series::<MeshField<3>>("u")?.iter().zip(&exact.series("u")?) {
        assert!(gap(own, exact) < 38.0 * 3e-4, "{}", gap(own, exact));
    }
    assert_eq!(own.last::<MeshField<3>>("u")?, rows("timestep=6", &[6.0])?.last("u")?);
    Ok(())
}

#[test]
fn each_implicit_method_gives_the_same_bits_on_any_threads_and_when_resumed() -> Result {
    Kit::default().steps(3).check(with_settings(ball(27).into(), "timestep=1"))?;
    Kit::default()
        .steps(9)
        .check(with_settings(Plain { u: solve(ball(27), "", 1.0).0, ..ball(27) }.into(), "timestep=0.02"))
}

#[test]
fn a_vessel_keeps_its_value_and_feeds_the_tissue_around_it() {
    let mesh = line(101);
    let (vessel, sink, u) = (mesh.field(|at| f64::from((at.x - 0.5).abs() < 1e-3)), mesh.fill(16.0), mesh.fill(0.0));
    let reach: f64 = 50.0 / 101.0;
    let exact = mesh.field(|at| 2.0 * (4.0 * reach.min(0.5 - (at.x - 0.5).abs())).cosh() / (4.0 * reach).cosh());
    let pde = Medium { diffusion: 1.0, vessel: vessel.clone(), sink: sink.clone(), u: u.clone(), ..Default::default() };
    let rested = Rested { diffusion: 1.0, vessel, sink, u, ..Default::default() };
    for (u, _) in [solve::<3>(pde.clone(), "", 2.0), solve(pde.clone(), "method=rkc", 2.0), solve(rested, "", 1.0)] {
        assert!(u[50] == 2.0 && gap(&u, &exact) < 5e-4, "{}", gap(&u, &exact));
    }
    assert_fails(Run::steps(1).solve(Medium { vessel: line(7).fill(1.0), ..pde }), &["`vessel`", "one mesh"]);
}

#[test]
fn a_round_vessel_two_cells_in_radius_feeds_as_its_own_size_would() {
    let k0 = |x: f64| (0..2000).map(|i| 0.005 * (-x * (0.005 * (f64::from(i) + 0.5)).cosh()).exp()).sum::<f64>();
    let mesh = Mesh::new([60, 60, 1], [600.0, 600.0, 1.0]).unwrap();
    let radius = |at: DVec3| (at.x - 300.0).hypot(at.y - 300.0);
    let (vessel, sink, u) = (mesh.field(|at| f64::from(radius(at) < 20.0)), mesh.fill(1.0), mesh.fill(0.0));
    let (u, _) = solve::<3>(Rested { diffusion: 35.0 * 35.0, vessel, sink, u, ..Default::default() }, "", 1.0);
    for (&found, &r) in u.values().iter().zip(mesh.field(radius).values()).filter(|it| (40.0..110.0).contains(it.1)) {
        assert_near(found / (2.0 * k0(r / 35.0) / k0(20.0 / 35.0)), 1.0, 0.05);
    }
}

#[test]
fn a_steady_state_is_where_the_equations_lead() {
    // An uptake that saturates leaves the far side with almost nothing.
    let (mesh, walls) = (line(60), ends(Boundary::Value(1.0), CLOSED));
    let (sink, u) = (mesh.fill(2000.0), mesh.fill(1.0));
    let pde =
        Medium { diffusion: 1.0, sink: sink.clone(), per_saturation: 100.0, walls, u: u.clone(), ..Default::default() };
    let rested = Rested { diffusion: 1.0, sink, per_saturation: 100.0, walls, u, ..Default::default() };
    let exact = solve::<3>(pde.clone(), "method=rkc rtol=1e-7", 3.0).0;
    assert!(gap(&solve(rested, "", 1.0).0, &exact) < 1e-4 && gap(&solve(pde, "", 3.0).0, &exact) < 2e-4);

    // A closed mesh keeps its total, and has no steady state if it is filled without end.
    let closed = Rested { diffusion: 1.0, u: mesh.field(|at| at.x), ..Default::default() };
    assert!(gap(&solve(closed.clone(), "", 1.0).0, &mesh.fill(0.5)) < 1e-4);
    assert_fails(Run::steps(1).solve(Rested { source: mesh.fill(1.0), ..closed }), &["`u`", "does not come to rest"]);
}

/// `u` and `bound` turn into each other, and `bound` is lost.
#[component(pde)]
struct Binding {
    rates: [f64; 3],
    #[state(diffusion = 1e3)]
    u: MeshField<1>,
    #[state]
    bound: MeshField<1>,
}

impl Pde for Binding {
    fn init(&mut self, _: &mut Context) -> Result {
        Mesh::new([30], [1.0]).map(|mesh| (self.u, self.bound) = (mesh.field(|x| 2.0 * x), mesh.fill(0.0)))
    }

    fn rates(&self, _: f64, here: &BindingCell, rate: &mut BindingState) {
        rate.u = self.rates[1] * here.bound - self.rates[0] * here.u;
        rate.bound = -rate.u - self.rates[2] * here.bound;
    }
}

#[test]
fn states_that_turn_into_each_other_keep_their_total_and_their_slow_decay() -> Result {
    let totals = |rates| {
        let solution = Run::until(2.0).save(["u", "bound"]).solve(Binding { rates, ..Default::default() })?;
        Ok::<_, Error>([solution.last::<MeshField<1>>("u")?.total(), solution.last::<MeshField<1>>("bound")?.total()])
    };
    let [free, bound] = totals([0.3, 0.0, 0.0])?;
    assert_near(free, (-0.6_f64).exp(), 1e-4);
    assert_near(free + bound, 1.0, 1e-10);
    // In a fast equilibrium, half is bound.
    assert_near(totals([1e5, 1e5, 1.0])?.iter().sum(), (-1_f64).exp(), 5e-4);
    Ok(())
}
