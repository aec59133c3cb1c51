//! Particle fluids against closed forms, invariants and Martin and Moyce's measurements.

use std::f64::consts::{PI, TAU};

use proptest::prelude::*;
use siren::Solver;
use siren::prelude::*;
use siren::sph::{DensityBy, Smoothing, SphVector};
use siren::testing::Kit;

use crate::support::{assert_fails, assert_near, by_id, cases, configured, published, with_settings};

/// The fluid at each of some times, in a run with this time step.
fn at_times<V: SphVector>(fluid: impl Into<Problem>, timestep: f64, times: &[f64]) -> Vec<Sph<V>> {
    let problem = with_settings(fluid.into(), &format!("timestep={timestep}"));
    let run = Run::until(times[times.len() - 1]).save(["#semi"]).save_at(times.to_vec());
    run.solve(problem).unwrap().series("#semi").unwrap()
}

fn pond(across: u8) -> Sph<Vec2> {
    Sph::new(1.0 / f64::from(across), 15.0)
        .with_gravity([0.0, -1.0])
        .tank(Region::block([0.0, 0.0], [1.0, 1.5]), Wall::FreeSlip)
        .fill(Region::block([0.0, 0.0], [1.0, 1.0]))
}

/// Every particle's pressure is within 2% of that at the bottom, and stays so.
#[test]
fn still_water_holds_its_hydrostatic_pressure() {
    let still = pond(16).start_at_pressure(|at| 1000.0 * (1.0 - at.y));
    // This one is let go with no pressure, and must find it.
    let settling = pond(16).with_artificial_viscosity(2.0);
    for water in [still.clone(), still.with_smoothing(Smoothing::Cubic), settling] {
        for later in at_times::<Vec2>(water, 1.0, &[6.0, 7.0]) {
            later.particles().for_each(|it| assert_near(it.pressure, 1000.0 * (1.0 - f64::from(it.position.y)), 20.0));
            assert_near(later.probe().pressure([0.5, 0.2]), 800.0, 16.0);
            assert!(later.particles().all(|it| it.velocity.length() < 0.03));
        }
    }
    let column = Region::block([0.0; 3], [0.5, 0.5, 1.0]);
    let deep = Sph::<DVec3>::new(0.0625, 15.0)
        .with_gravity([0.0, 0.0, -1.0])
        .solid(Region::block([0.0, 0.0, -0.2], [0.5, 0.5, 0.0]), Wall::NoSlip)
        .periodic(0, 0.5)
        .periodic(1, 0.5)
        .fill(column)
        .start_at_pressure(|at| 1000.0 * (1.0 - at.z));
    let later = &at_times::<DVec3>(deep, 1.0, &[2.0])[0];
    assert_eq!(later.particles().count(), 8 * 8 * 16);
    later.particles().for_each(|it| assert_near(it.pressure, 1000.0 * (1.0 - it.position.z), 20.0));
}

/// The series for start-up flow between plates 1e-3 apart, with a force of 1e-4 and a viscosity of 1e-6.
fn poiseuille(y: f64, t: f64) -> f64 {
    let (force, viscosity, width) = (1e-4, 1e-6, 1e-3);
    let term = |m: f64| {
        let wave = m * PI / width;
        4.0 * force / (viscosity * width * wave.powi(3)) * (wave * y).sin() * (-wave * wave * viscosity * t).exp()
    };
    force * y * (width - y) / (2.0 * viscosity) - (0..200).map(|k| term(f64::from(2 * k + 1))).sum::<f64>()
}

#[test]
fn start_up_poiseuille_flow_follows_the_series() {
    let times = [0.05, 0.1, 0.2, 1.0];
    for (t, center) in times.into_iter().zip([4.6298e-6, 7.6919e-6, 1.07080e-5, 1.24993e-5]) {
        assert_near(poiseuille(5e-4, t), center, 1e-10);
    }
    let gap = Region::block([0.0, 0.0], [4e-4, 1e-3]);
    let flow = Sph::<Vec2>::new(2.5e-5, 1e-3).with_viscosity(1e-6).with_gravity([1e-4, 0.0]).periodic(0, 4e-4);
    let flow = flow.tank(gap.clone(), Wall::NoSlip).fill(gap);
    let summed = flow.clone().with_density_by(DensityBy::Summation).with_background_pressure(1e-5);
    for flow in [flow.clone(), flow.with_smoothing(Smoothing::Cubic), summed] {
        for (t, later) in times.into_iter().zip(at_times::<Vec2>(flow, 0.05, &times)) {
            for it in later.particles() {
                assert_near(it.velocity.x.into(), poiseuille(it.position.y.into(), t), 0.03 * poiseuille(5e-4, t));
            }
            assert_near(later.probe().velocity([1e-5, 5e-4]).x.into(), poiseuille(5e-4, t), 0.03 * poiseuille(5e-4, t));
        }
    }
}

#[test]
fn a_free_slip_wall_does_not_hold_the_fluid_back() {
    let gap = Region::block([0.0, 0.0], [1.0, 1.0]);
    let flow = Sph::<DVec2>::new(0.1, 20.0).with_viscosity(0.1).with_gravity([1.0, 0.0]).periodic(0, 1.0);
    let later = &at_times::<DVec2>(flow.tank(gap.clone(), Wall::FreeSlip).fill(gap), 1.0, &[1.0])[0];
    later.particles().for_each(|it| assert_near(it.velocity.x, 1.0, 0.01));
}

/// The Taylor-Green vortex keeps its shape, and its speed decays as `exp(-8 π² ν t)`.
fn vortex(across: u8) -> Sph<DVec2> {
    Sph::new(1.0 / f64::from(across), 10.0)
        .with_rest_density(1.0)
        .with_viscosity(0.01)
        .periodic(0, 1.0)
        .periodic(1, 1.0)
        .fill(Region::block([0.0, 0.0], [1.0, 1.0]))
        .start_at_velocity(swirl)
        .start_at_pressure(|at| -0.25 * ((2.0 * TAU * at.x).cos() + (2.0 * TAU * at.y).cos()))
}

fn swirl(at: DVec2) -> DVec2 {
    DVec2::new(-(TAU * at.x).cos() * (TAU * at.y).sin(), (TAU * at.x).sin() * (TAU * at.y).cos())
}

#[test]
fn shifting_lets_a_vortex_decay_as_it_should() {
    let error = |across, shifting| {
        let (later, decay) =
            (&at_times::<DVec2>(vortex(across).with_shifting(shifting), 1.0, &[1.0])[0], (-0.08 * PI * PI).exp());
        let squares = later.particles().map(|it| it.velocity.distance_squared(decay * swirl(it.position)));
        (squares.sum::<f64>() / f64::from(across).powi(2) / 0.5).sqrt() / decay
    };
    let [coarse, fine, unshifted] = [error(20, 1.0), error(40, 1.0), error(40, 0.0)];
    assert!(fine < 0.02 && fine < 0.3 * coarse && fine < 0.1 * unshifted, "{coarse} {fine} {unshifted}");
}

/// With no dissipation, a step has order 2 and can be run backward.
#[test]
fn the_integrator_has_order_two_and_is_reversible() {
    let ideal = vortex(12).with_viscosity(0.0).with_artificial_viscosity(0.0).with_density_diffusion(0.0);
    let with_step = |step: f64| with_settings(ideal.clone().into(), &format!("max_step={step} timestep=0.04"));
    let state =
        |step| Run::steps(1).save(["velocity"]).solve(with_step(step)).unwrap().last::<Vec<DVec2>>("velocity").unwrap();
    let [a, b, c] = [0.002, 0.001, 0.0005].map(state);
    let distance = |a: &[DVec2], b: &[DVec2]| a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f64::max);
    assert_near((distance(&a, &b) / distance(&b, &c)).log2(), 2.0, 0.1);

    let mut run = Run::steps(2).init(with_step(0.002)).unwrap();
    let start: Vec<DVec2> = run.get("velocity").unwrap();
    for _ in 0..2 {
        run.step().unwrap();
        run.set("velocity", run.get::<ById<DVec2>>("velocity").unwrap().map(|velocity| -velocity)).unwrap();
    }
    assert!(distance(&run.get::<Vec<DVec2>>("velocity").unwrap(), &start) < 1e-3 * distance(&a, &start));
}

#[test]
fn the_dam_break_front_agrees_with_the_measurements() {
    let Some(path) = published("sph/dam_break.csv") else { return };
    let mut file = csv::Reader::from_path(path).unwrap();
    let all: Vec<[f64; 3]> = file.deserialize().map(Result::unwrap).collect();
    for aspect in [1.0_f64, 2.0] {
        let rows: Vec<_> = all.iter().filter(|row| row[0] == aspect).collect();
        let problem = configured("dam-break", &format!("aspect={aspect} across=25"));
        let solution = Run::until(2.8).solve(problem).unwrap();
        let (times, fronts) = (solution.times(), solution.series::<f64>("front").unwrap());
        let front = |scaled: f64| {
            let (t, after) = (scaled / aspect.sqrt(), times.partition_point(|&t| t < scaled / aspect.sqrt()));
            fronts[after] - (fronts[after] - fronts[after - 1]) * (times[after] - t) / (times[after] - times[after - 1])
        };
        assert_eq!(rows.len(), 15);
        for &&[_, t, measured] in &rows {
            assert!((0.95..=1.25).contains(&(front(t) / measured)), "{} and {measured} at T = {t}", front(t));
        }
        if aspect == 2.0 {
            let late: Vec<_> = rows.iter().map(|row| row[1]).filter(|&t| t > 1.5).collect();
            let mean = late.iter().sum::<f64>() / late.len() as f64;
            let moment = |of: &dyn Fn(f64) -> f64| late.iter().map(|&t| (t - mean) * of(t)).sum::<f64>();
            assert_near(moment(&front) / moment(&|t| t), 1.34, 0.15 * 1.34);
        }
    }
}

#[test]
fn a_dam_break_keeps_every_particle_inside_through_the_splash() {
    let solution = Run::until(12.0).save(["position"]).save_at(0.5).solve(configured("dam-break", "across=8")).unwrap();
    let rows: Vec<ById<Vec2>> = solution.series("position").unwrap();
    let inside = Region::<Vec2>::block([-0.04, -0.04], [6.04, 3.54]);
    assert!(rows.iter().all(|row| row.ids() == rows[0].ids()
        && row.len() == 128
        && row.values().iter().all(|&at| inside.contains(at))));
}

#[test]
fn a_region_that_crosses_the_end_of_a_period_wraps() {
    let gap = Region::block([-1.0, 0.0], [1.0, 1.0]);
    let ring = Sph::<Vec2>::new(0.1, 10.0).periodic(0, 2.0).tank(gap.clone(), Wall::NoSlip).fill(gap);
    let ring = ring.solid(Region::block([-0.2, 0.3], [0.2, 0.7]), Wall::NoSlip);
    assert_eq!(Run::steps(0).init(ring).unwrap().get::<Vec<AgentId>>("#ids").unwrap().len(), 200 - 16);
}

fn momentum<V: SphVector>(fluid: &Sph<V>, widen: impl Fn(V) -> DVec3) -> DVec3 {
    fluid.particles().map(|it| widen(it.velocity)).sum::<DVec3>() * fluid.particle_mass()
}

proptest! {
    #![proptest_config(cases(8))]

    /// Two drops collide, with every option in some mixture.
    #[test]
    fn with_no_walls_momentum_is_kept_to_rounding(aim in [0.5..1.5, -0.3..0.3, -0.3..0.3], options: [bool; 4]) {
        let [cubic, summed, viscous, shifts] = options.map(|option| if option { 1 } else { 0 });
        let settings = format!(
            "smoothing={} density_by={} viscosity={} shifting={shifts}",
            ["wendland", "cubic"][cubic], ["continuity", "summation"][summed], 0.01 * viscous as f64
        );
        let drops = Sph::<DVec3>::new(0.1, 20.0)
            .fill(Region::ball([-0.4, 0.0, 0.0], 0.3) | Region::ball([0.4, 0.1, 0.0], 0.35))
            .start_at_velocity(move |at| if at.x < 0.0 { aim.into() } else { DVec3::ZERO });
        let [before, after] = &at_times::<DVec3>(with_settings(drops.into(), &settings), 0.25, &[0.0, 0.5])[..] else { unreachable!() };
        let (start, end) = (momentum(before, |v| v), momentum(after, |v| v));
        prop_assert!(start.distance(end) < 1e-13 * start.length(), "{start} {end}");
        prop_assert_eq!(before.particles().count(), after.particles().count());
        prop_assert!(after.particles().any(|it| it.position.x > 0.3 && it.velocity.x > 0.1));
    }
}

/// Holds paddles still, and pushes with each.
#[component(timestep = 0.1)]
struct Paddles {
    #[state(init = by_id([(3, DVec2::new(0.31, 0.5)), (8, DVec2::new(0.99, 0.02))]))]
    places: ById<DVec2>,
    #[state(init = by_id([(3, DVec2::new(0.02, 0.0)), (8, DVec2::new(0.01, -0.04))]))]
    forces: ById<DVec2>,
    #[input]
    flow: ById<DVec2>,
}

impl Model for Paddles {}

#[test]
fn agents_feel_the_flow_and_give_it_their_momentum() {
    let stream = vortex(20).start_at_velocity(|_| DVec2::new(0.5, 0.25)).start_at_pressure(|_| 0.0);
    let problem = connect! {
        #[timestep(0.1)]
        let fluid: Sph<DVec2> = stream;
        let paddles: Paddles;
        (fluid.#semi, paddles.places) -> paddles.flow via maps::velocity;
        (paddles.places, paddles.forces) -> fluid.forces via maps::push;
    };
    let run = Run::until(1.0).set_at(0.5, "paddles.forces", ById::<DVec2>::default());
    let solution = run.save(["#semi", "flow"]).solve(problem).unwrap();
    let felt: Vec<DVec2> = solution.row(1).unwrap().get("flow").unwrap();
    assert!(felt.len() == 2 && felt.iter().all(|flow| flow.distance(DVec2::new(0.5, 0.25)) < 1e-12));
    let end = momentum(&solution.last::<Sph<DVec2>>("#semi").unwrap(), |v| v.extend(0.0));
    assert!(end.distance(DVec3::new(0.5 + 0.5 * 0.03, 0.25 - 0.5 * 0.04, 0.0)) < 1e-12, "{end}");
}

/// A parabola of mean 1 carries 1, and needs a pressure gradient of 12 over the Reynolds number.
#[test]
fn what_flows_into_the_channel_flows_out() {
    let mut run = Run::until(9.0).seed(1).init(configured("channel", "across=12 doubling=1 adhesion=0.2")).unwrap();
    let start = run.get::<Vec<AgentId>>("flow.#ids").unwrap();
    let mut drops = Vec::new();
    while run.step().unwrap() {
        if run.time() > 1.0 {
            assert_near(run.get("flow_rate").unwrap(), 1.0, 0.04);
            let probe = run.get::<Sph<Vec2>>("#semi").unwrap().probe();
            drops.push(probe.pressure([4.25, 0.5]) - probe.pressure([5.25, 0.5]));
        }
    }
    // Sound rings along the channel, so the pressure is averaged over time.
    assert_near(drops.iter().sum::<f64>() / drops.len() as f64, 1.2, 0.1);
    let end = run.get::<Vec<AgentId>>("flow.#ids").unwrap();
    assert_near(end.len() as f64, start.len() as f64, 0.02 * start.len() as f64);
    assert!(end.iter().filter(|id| start.contains(id)).count() < start.len() / 2);
    assert!(run.get::<usize>("trapped").unwrap() > 50 && run.get::<usize>("washed_out").unwrap() > 0);
}

#[test]
fn a_row_inside_a_time_step_is_on_the_path_of_free_fall() {
    let drop = Sph::<DVec2>::new(0.25, 100.0).with_gravity([0.0, -2.0]).fill(Region::block([0.0, 0.0], [0.25, 0.25]));
    for (t, later) in [0.3, 0.7, 1.0].into_iter().zip(at_times::<DVec2>(drop, 1.0, &[0.3, 0.7, 1.0])) {
        // It is as of the solver's last step, which is under 0.002 long.
        assert_near(
            later.particles().next().unwrap().position.y,
            0.125 - t * t,
            if t < 1.0 { 0.004 * t } else { 1e-12 },
        );
    }
}

#[test]
fn the_variables_agree_with_each_other() {
    let mut run = Run::steps(1).init(pond(4)).unwrap();
    run.set("density[5]", 1010.0).unwrap();
    run.set("velocity[5]", Vec2::new(1.0, 2.0)).unwrap();
    assert_near(run.get("pressure[5]").unwrap(), 1000.0 * 225.0 / 7.0 * (1.01_f64.powi(7) - 1.0), 0.01);
    let mut state: Vec<f64> = run.get("#state").unwrap();
    assert_eq!((state.len(), &state[25..29]), (80, &[0.375, 0.375, 1.0, 2.0][..]));
    state[0] = 0.25;
    run.set("#state", state).unwrap();
    assert_eq!(run.get::<Vec2>("position[0]").unwrap(), Vec2::new(0.25, 0.125));
    assert_fails(run.set("#state", vec![0.0; 3]), &["3 values were given for 80"]);
    assert_fails(run.set("#semi", pond(4)), &["read-only"]);
    assert_fails(run.set("velocity", by_id([(9_999, Vec2::ZERO)])), &["no particle with id 9999"]);
    assert_eq!(run.get::<Solver>("#integrator").unwrap().method, Method::Verlet);
}

#[test]
fn overlaps_leaks_and_blow_ups_name_the_time_and_a_setting() {
    let run = || Run::until(3.0);
    let moved = run().set_at(1.0, "position[0]", Vec2::splat(0.5)).set_at(1.0, "position[1]", Vec2::splat(0.5));
    assert_fails(
        moved.solve(pond(10)),
        &["at its own time 1: two particles overlap at (0.5, 0.5)", "a write to `position`"],
    );
    assert_fails(run().solve(pond(10).with_cfl(4.0)), &["at its own time 0.", "blew up", "lower `cfl`"]);
    assert_fails(run().solve(pond(10).with_gravity([0.0, -900.0])), &["at its own time 0.", "raise `sound_speed`"]);
    let bullet = Sph::<Vec2>::new(0.1, 1.0)
        .tank(Region::block([0.0, 0.0], [1.0, 1.0]), Wall::FreeSlip)
        .fill(Region::ball([0.55, 0.55], 0.01))
        .with_density_by(DensityBy::Summation)
        .start_at_velocity(|_| Vec2::new(0.9, 0.0));
    assert_fails(run().solve(bullet), &["at its own time 0.", "leaked into the wall at (1.15, 0.55)", "`sound_speed`"]);
}

#[test]
fn a_fluid_that_makes_no_sense_is_refused_at_once() {
    let refused = |fluid: Sph<Vec2>, words| assert_fails(Run::steps(1).solve(fluid), &[words]);
    let square = |side: f32| Region::block([0.0, 0.0], [side, side]);
    refused(Sph::default(), "there is no fluid");
    refused(Sph::new(1.0, 10.0).fill(square(0.3)), "there is no fluid");
    refused(Sph::new(-1.0, 10.0).fill(square(1.0)), "the parameter `fluid.spacing`");
    refused(Sph::new(1e-6, 10.0).fill(square(1.0)), "raise `spacing`");
    refused(pond(10).fill(Region::block([1e4, 0.0], [1e4 + 1.0, 1.0])), "use `DVec2`");
    refused(pond(10).fill(square(1.0) | square(f32::NAN)), "not finite");
    refused(pond(10).periodic(0, 1.05), "whole number of spacings");
    refused(pond(10).periodic(0, -1.0), "whole number of spacings");
    refused(pond(10).outflow(square(0.2), Vec2::X), "at least 3 spacings long");
    refused(pond(10).outflow(square(0.5), Vec2::ONE), "along one axis");
    refused(pond(10).start_at_pressure(|_| -1e9), "pressure or speed of inflow at (0.05, 0.05)");
    refused(pond(10).inflow(square(0.5), Vec2::X, |_| -1.0), "speed of inflow at (0.05, 0.05)");
    refused(pond(10).inflow(square(0.5), -Vec2::X, |_| 1.0), "the way that the fluid goes");
    refused(pond(10).outflow(square(-0.5), Vec2::X), "must be inside the tank");
    refused(pond(10).outflow(square(0.5), -Vec2::X).with_background_pressure(1e4), "`background_pressure` this high");
    refused(
        pond(10).solid(Region::block([0.4, 0.0], [0.6, 1.0]), Wall::NoSlip),
        "around (0.5, 0.5) must be at least three",
    );
    refused(pond(10).with_smoothing_length(0.1), "`smoothing_length` must be");
    refused(pond(10).with_viscosity(1e9), "check the units");
}

#[test]
fn fluids_pass_the_kit() {
    let block = Region::block([0.0; 3], [0.7, 0.5, 0.6]);
    let box_of_water = Sph::<Vec3>::new(0.1, 10.0).with_gravity([0.3, 0.0, -1.0]).with_shifting(1.0).periodic(0, 0.7);
    let box_of_water = box_of_water.tank(block.clone(), Wall::NoSlip).fill(block - Region::ball([0.0; 3], 0.4));
    let alone = |fluid: Problem| with_settings(fluid, "timestep=0.03");
    let models = [
        ("dam-break", configured("dam-break", "across=9")),
        ("channel", configured("channel", "across=12 doubling=1")),
        ("vortex", alone(vortex(13).with_smoothing(Smoothing::Cubic).with_density_by(DensityBy::Summation).into())),
        ("box", alone(box_of_water.into())),
    ];
    Kit::default().steps(4).check_all(models).unwrap();
}
