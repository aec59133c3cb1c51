//! PDEs against closed forms.

use std::f64::consts::PI;

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::Kit;
use siren::{Component, Solver};

use crate::support::{assert_fails, assert_near, cases, with_settings};

const CLOSED: Boundary = Boundary::Flux(0.0);

/// Components whose field, coefficients and walls are given from outside.
macro_rules! media {
    ($($name:ident $cell:ident $state:ident $d:literal $walls:literal $velocity:ty;)*) => {$(
        #[component(pde, rtol = 1e-7, atol = 1e-10)]
        struct $name {
            #[param]
            diffusion: f64,
            #[param]
            decay: f64,
            #[param]
            velocity: $velocity,
            walls: Option<[Boundary; $walls]>,
            #[state(diffusion = self.diffusion, velocity = self.velocity, boundary = self.walls.unwrap_or([CLOSED; $walls]))]
            u: MeshField<$d>,
        }

        impl Pde for $name {
            fn init(&mut self, _: &mut Context) -> Result {
                Ok(())
            }

            fn rates(&self, _: f64, here: &$cell, rate: &mut $state) {
                rate.u = -self.decay * here.u;
            }
        }
    )*};
}

media! {
    Line LineCell LineState 1 2 f64;
    Plane PlaneCell PlaneState 2 4 DVec2;
    Block BlockCell BlockState 3 6 DVec3;
}

fn solve<const D: usize>(pde: impl Into<Problem>, end: f64) -> MeshField<D> {
    Run::until(end).save(["u"]).save_at([end]).solve(pde).unwrap().last("u").unwrap()
}

fn distance<const D: usize>(a: &MeshField<D>, b: &MeshField<D>) -> f64 {
    assert_eq!(a.mesh(), b.mesh());
    a.values().iter().zip(b.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn unit(cells: usize) -> Mesh<1> {
    Mesh::new([cells], [1.0]).unwrap()
}

#[test]
fn a_write_through_a_connector_needs_no_reset() {
    let level = |level: f64| unit(4).field(move |_| level);
    let problem = connect! {
        let line: Line = Line { decay: 1.0, u: level(1.0), ..Default::default() };
        (line.#time, line.u) -> line.u via move |t, u| if t == 1.0 { level(2.0) } else { u };
    };
    assert_near(distance(&solve(problem, 2.0), &level(2.0 / std::f64::consts::E)), 0.0, 1e-4);
}

/// The errors are those of second differences, from a plain solution of each problem.
#[test]
fn heat_and_decay_have_the_errors_of_second_differences() {
    let heat = |t: f64| {
        move |x: f64| {
            (-0.1 * PI * PI * t).exp() * (PI * x).sin() + 0.5 * (-0.9 * PI * PI * t).exp() * (3.0 * PI * x).sin()
        }
    };
    for (cells, error) in [(25, 5.3e-4), (50, 1.3e-4), (100, 3.3e-5)] {
        let rod = Line {
            diffusion: 0.1,
            walls: Some([Boundary::Value(0.0); 2]),
            u: unit(cells).field(heat(0.0)),
            ..Default::default()
        };
        assert_near(
            distance(&solve(with_settings(rod.into(), "rtol=1e-9"), 0.5), &unit(cells).field(heat(0.5))),
            error,
            0.05 * error,
        );
    }
    let exact = |t: f64| {
        move |p: DVec2| {
            (-0.3 * t).exp() * (1.0 + (-0.2125 * PI * PI * t).exp() * (PI * p.x / 2.0).cos() * (2.0 * PI * p.y).cos())
        }
    };
    for (cells, error) in [(16, 2.3e-3), (32, 5.8e-4), (64, 1.4e-4)] {
        let mesh = Mesh::new([2 * cells, cells], [2.0, 1.0]).unwrap();
        let plane = Plane { diffusion: 0.05, decay: 0.3, u: mesh.field(exact(0.0)), ..Default::default() };
        let end = solve(with_settings(plane.into(), "rtol=1e-9"), 1.0);
        assert_near(distance(&end, &mesh.field(exact(1.0))), error, 0.05 * error);
        assert_near(end.total(), 2.0 * (-0.3_f64).exp(), 1e-6);
    }
}

/// The mesh around it is so wide that its edges do not matter.
#[test]
fn the_error_at_a_spike_does_not_grow_with_the_mesh() {
    let peak = |cells: usize, settings| {
        let mut u = Mesh::new([cells; 2], [cells as f64; 2]).unwrap().fill(0.0);
        u[[16, 16]] = 1.0;
        solve::<2>(with_settings(Plane { diffusion: 1.0, u, ..Default::default() }.into(), settings), 1.0)[[16, 16]]
    };
    // Second differences give (exp(-2) I₀(2))².
    let [small, large] =
        [32, 256].map(|cells| (peak(cells, "rtol=1e-4 atol=1e-7") - 0.308_508_322_553_671_f64.powi(2)).abs());
    assert!(large < 1.5 * small && small < 2e-4, "{small} {large}");
}

/// The limiter barely touches a smooth wave, so a Fourier mode decays and moves at known rates.
#[test]
fn a_wave_in_a_periodic_box_moves_and_decays_as_the_differences_say() {
    let (cells, size, velocity) = ([24, 21, 9], DVec3::new(1.0, 2.0, 3.0), DVec3::new(0.4, -0.7, 0.0));
    let (mesh, wave) = (Mesh::new(cells, size.into()).unwrap().periodic(), 2.0 * PI / size);
    let (mut decay, mut phase) = (0.0, 0.0);
    for axis in 0..3 {
        let spacing = size[axis] / cells[axis] as f64;
        let (sin, cos) = (wave[axis] * spacing).sin_cos();
        // The symbol of upwind differences of order 5.
        decay +=
            (2.0 * 0.01 / spacing + velocity[axis].abs() * 2.0 / 15.0 * (1.0 - cos).powi(2)) / spacing * (1.0 - cos);
        phase += velocity[axis] / spacing * sin * (22.0 - 9.0 * cos + 2.0 * cos * cos) / 15.0;
    }
    // The wave stays clear of zero, where the limit on what a cell gives out would lower the order.
    let exact = |t: f64| mesh.field(|p| 2.0 + (-decay * t).exp() * (wave.dot(p) - phase * t).sin());
    let block = Block { diffusion: 0.01, velocity, u: exact(0.0), ..Default::default() };
    assert!(distance(&solve(block.clone(), 0.7), &exact(0.7)) < 2e-5);

    let end = |h: f64| -> MeshField<3> {
        let mut run =
            Run::until(0.5).init(with_settings(block.clone().into(), &format!("atol=1e9 timestep={h}"))).unwrap();
        let mut solver: Solver = run.get("#integrator").unwrap();
        solver.step_size = h;
        run.set("#integrator", solver).unwrap();
        while run.step().unwrap() {}
        run.get("u").unwrap()
    };
    // A step of much more than 0.01 would be split, to keep a front from overshooting.
    let [long, middle, short] = [0.01, 0.005, 0.0025].map(end);
    assert_near((distance(&long, &middle) / distance(&middle, &short)).log2(), 3.0, 0.1);
    Kit::default().steps(2).check(with_settings(block.into(), "rtol=1e-4 timestep=0.2")).unwrap();
}

#[test]
fn advection_has_order_five_in_space() {
    let error = |cells| {
        let wave = |t: f64| unit(cells).periodic().field(|x| (2.0 * PI * (x + t)).sin());
        let line = Line { velocity: -1.0, u: wave(0.0), ..Default::default() };
        distance(&solve(with_settings(line.into(), "max_step=1e-4"), 0.25), &wave(0.25))
    };
    assert_near((error(32) / error(64)).log2(), 5.0, 0.1);
}

#[test]
fn each_wall_does_what_it_says() {
    // In the steady state, the slope carries the flux to the wall that is held.
    let mesh = Mesh::new([3, 20], [3.0, 2.0]).unwrap();
    let walls = Some([CLOSED, CLOSED, Boundary::Flux(0.6), Boundary::Value(1.0)]);
    let plate = Plane { diffusion: 2.0, walls, u: mesh.fill(0.0), ..Default::default() };
    assert!(distance(&solve(plate, 30.0), &mesh.field(|p| 1.0 + 0.3 * (2.0 - p.y))) < 1e-6);

    let pipe = |walls, end| {
        solve::<1>(Line { velocity: 2.0, walls: Some(walls), u: unit(50).fill(1.0), ..Default::default() }, end)
    };
    assert!(distance(&pipe([Boundary::Value(3.0), Boundary::Outflow], 5.0), &unit(50).fill(3.0)) < 1e-6);
    assert_near(pipe([CLOSED, Boundary::Outflow], 0.1).total(), 0.8, 1e-9);
    assert_near(pipe([Boundary::Outflow, CLOSED], 5.0)[49], 50.0, 1e-6);
}

/// Plain explicit steps would number over 8 million.
#[test]
fn stiff_diffusion_takes_few_steps() {
    let rod = Line { diffusion: 1.0, u: unit(2_000).field(|x| (PI * x).cos()), ..Default::default() };
    let solution =
        Run::until(1.0).save(["u", "#integrator"]).solve(with_settings(rod.into(), "rtol=1e-4 atol=1e-7")).unwrap();
    let solver: Solver = solution.last("#integrator").unwrap();
    assert!(solver.steps < 150 && solver.evaluations < 60_000, "{solver:?}");
    assert!(distance(&solution.last("u").unwrap(), &unit(2_000).field(|x| (-PI * PI).exp() * (PI * x).cos())) < 2e-6);
}

/// Two layers in series, a wall that follows the time, and a second state that is tied to a source by a fast reaction.
#[component(pde, timestep = 20.0)]
struct Layers {
    #[input(default = MeshField::default())]
    source: MeshField<1>,
    conductivity: MeshField<1>,
    #[state(diffusion = self.conductivity, boundary = |t| [Boundary::Value(t.min(1.0)), Boundary::Value(0.0)])]
    u: MeshField<1>,
    #[state]
    v: MeshField<1>,
    #[event(rises = self.v.total() - 5.0, Self::halt)]
    halt: (),
}

impl Layers {
    fn halt(&mut self, ctx: &mut Context) -> Result {
        ctx.stop();
        Ok(())
    }
}

impl Pde for Layers {
    fn init(&mut self, _: &mut Context) -> Result {
        self.conductivity = unit(20).field(|x| if x < 0.5 { 3.0 } else { 1.0 });
        (self.u, self.v) = (unit(20).fill(0.0), unit(20).fill(0.0));
        Ok(())
    }

    fn rates(&self, t: f64, here: &LayersCell, rate: &mut LayersState) {
        rate.v = 1e4 * (here.position + here.source * t - here.v);
    }
}

#[test]
fn coefficients_can_be_fields_or_follow_the_time_and_reactions_can_be_stiff() {
    let solution = Run::until(20.0).save(["u", "v"]).solve(Layers::default()).unwrap();
    let steady = unit(20).field(|x| if x < 0.5 { 1.0 - 0.5 * x } else { 1.5 * (1.0 - x) });
    assert!(distance(&solution.last("u").unwrap(), &steady) < 1e-4);
    assert!(distance(&solution.last("v").unwrap(), &unit(20).field(|x| x)) < 1e-4);
    let fed = Run::until(20.0).solve(Layers { source: unit(20).fill(1.0), ..Default::default() }).unwrap();
    assert_near(*fed.times().last().unwrap(), 4.5001, 1e-3);
}

/// The porous medium equation, u_t = (u u_x)_x.
#[component(pde)]
struct Porous {
    #[state(diffusion = self.u.map(|u| u.max(0.0)))]
    u: MeshField<1>,
}

impl Pde for Porous {
    fn init(&mut self, _: &mut Context) -> Result {
        self.u = unit(100).field(|x| 1.0 + 1e-3 * (PI * x).cos());
        Ok(())
    }
}

#[test]
fn diffusion_can_depend_on_the_state() {
    let end = solve(with_settings(Porous::default().into(), "rtol=1e-8"), 0.1);
    assert!(distance(&end, &unit(100).field(|x| 1.0 + 1e-3 * (-0.1 * PI * PI).exp() * (PI * x).cos())) < 1e-6);
}

#[test]
fn mistakes_name_the_field() {
    fn fails(pde: impl Component, words: &[&str]) {
        assert_fails(Run::until(1.0).solve(pde), words);
    }
    let u = unit(4).fill(1.0);
    fails(Line::default(), &["`u` has no mesh"]);
    fails(Line { diffusion: -1.0, u: u.clone(), ..Default::default() }, &["`u`", "`diffusion` must be", "-1"]);
    fails(Line { velocity: f64::INFINITY, u: u.clone(), ..Default::default() }, &["`velocity` is not finite"]);
    fails(Line { velocity: 1e12, u: u.clone(), ..Default::default() }, &["over 10000000 steps"]);
    fails(Line { decay: -1e3, u: u.clone(), ..Default::default() }, &["its own time 0.7"]);
    fails(Layers { source: u, ..Default::default() }, &["`source` is on 4 cells over 1", "`maps::resample`"]);
    assert_fails(Mesh::new([0, 3], [1.0, 1.0]), &["a mesh needs cells"]);
    assert_fails(Mesh::new([1 << 30; 3], [1.0; 3]), &["not enough memory"]);
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn a_closed_or_periodic_mesh_keeps_its_total(
        cells in [1..9_usize, 1..9, 1..9], periodic: [bool; 3], velocity in [-2.0..2.0, -2.0..2.0, -2.0..2.0], diffusion in 0.0..3.0,
    ) {
        let mesh = (0..3).filter(|&axis| periodic[axis]).fold(Mesh::new(cells, [1.0, 2.0, 0.5]).unwrap(), Mesh::periodic_along);
        let u = mesh.field(|p| (p.x * 91.0 + p.y * 37.0 + p.z * 53.0).fract());
        let block = Block { diffusion, velocity: velocity.into(), u: u.clone(), ..Default::default() };
        let end: MeshField<3> = solve(with_settings(block.into(), "rtol=1e-4"), 0.3);
        prop_assert!((end.total() - u.total()).abs() < 1e-12 && end.min(|u| u) > Some(-1e-4));
    }
}
