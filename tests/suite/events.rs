//! Crossings and fixed times in equations.

use std::f64::consts::{LN_2, PI};

use siren::prelude::*;

use crate::support::{ODE_METHODS, assert_fails, assert_near, configured, table};

/// x' = -x, set back to 1 on reaching 0.5.
#[component(ode, rtol = 1e-9, atol = 1e-12, max_step = 0.01)]
struct Refill {
    #[state(init = 1.0)]
    x: f64,
    #[event(falls = self.x - 0.5, Self::refill)]
    low: (),
    seen: Vec<[f64; 2]>,
    #[output(self.seen.clone())]
    log: Vec<[f64; 2]>,
}

impl Refill {
    fn refill(&mut self, ctx: &mut Context) -> Result {
        self.seen.push([ctx.time(), std::mem::replace(&mut self.x, 1.0)]);
        Ok(())
    }
}

impl Ode for Refill {
    fn rates(&self, _: f64, rate: &mut RefillState) {
        rate.x = -self.x;
    }
}

#[test]
fn a_crossing_is_found_in_time_and_its_handler_sees_the_state_there() {
    for method in ODE_METHODS {
        let mut problem = Problem::from(Refill::default());
        problem.set("method", method).unwrap();
        let log: Vec<[f64; 2]> = Run::until(2.0).solve(problem).unwrap().last("log").unwrap();
        assert_eq!(log.len(), 2, "{method:?}");
        for (k, [time, x]) in [1.0, 2.0].into_iter().zip(log) {
            assert_near(time, k * LN_2, if method == Method::Euler { 1e-2 } else { 1e-6 });
            assert_near(x, 0.5, 1e-12);
        }
    }
}

#[test]
fn rows_inside_a_step_see_its_events_and_change_nothing() {
    for method in [Method::Rk45, Method::Bdf, Method::Esdirk34] {
        let mut problem = Problem::from(Refill::default());
        problem.set("method", method).unwrap().set("timestep", 3.0).unwrap();
        let watched = Run::until(6.0).save_at(0.1).solve(&problem).unwrap();
        for (t, x) in watched.times().iter().zip(watched.series::<f64>("x").unwrap()) {
            assert_near(x, (-(t % LN_2)).exp(), 1e-5);
        }
        assert_eq!(watched.digest(), Run::until(6.0).save_at(SaveAt::Never).solve(&problem).unwrap().digest());
    }
}

/// x = sin t
#[component(ode, timestep = 10.0, rtol = 1e-10, atol = 1e-12)]
struct Bell {
    #[param]
    doses: Vec<f64>,
    #[param(default = 100.0)]
    period: f64,
    #[param(default = 100.0)]
    ceiling: f64,
    #[state]
    x: f64,
    #[event(every = self.period, |bell, ctx| bell.note("tick", ctx))]
    tick: (),
    #[event(rises = self.x - 0.5, |bell, ctx| bell.note("up", ctx))]
    up: (),
    #[event(falls = self.x - 0.5, |bell, ctx| bell.note("down", ctx))]
    down: (),
    #[event(crosses = self.x, |bell, ctx| bell.note("zero", ctx))]
    zero: (),
    #[event(at = self.doses, |bell, ctx| bell.note("dose", ctx))]
    dose: (),
    #[event(rises = |t| t - self.ceiling, Self::halt)]
    halt: (),
    notes: Vec<(&'static str, f64)>,
}

impl Bell {
    fn note(&mut self, what: &'static str, ctx: &mut Context) -> Result {
        self.notes.push((what, ctx.time()));
        Ok(())
    }

    fn halt(&mut self, ctx: &mut Context) -> Result {
        ctx.stop();
        Ok(())
    }
}

impl Ode for Bell {
    fn rates(&self, t: f64, rate: &mut BellState) {
        rate.x = t.cos();
    }
}

#[track_caller]
fn assert_notes(problem: impl Into<Problem>, what: &str, expected: &[f64]) {
    let mut run = Run::until(10.0).init(problem).unwrap();
    while run.step().unwrap() {}
    let notes = run.component::<Bell>("bell").unwrap().notes.iter().filter(|note| note.0 == what);
    let times: Vec<f64> = notes.map(|note| note.1).collect();
    assert_eq!(times.len(), expected.len(), "{what}: {times:?}");
    times.iter().zip(expected).for_each(|(&time, &expected)| assert_near(time, expected, 1e-7));
}

#[test]
fn a_crossing_has_a_direction_and_a_start_at_zero_is_none() {
    assert_notes(Bell::default(), "up", &[PI / 6.0, 13.0 * PI / 6.0]);
    assert_notes(Bell::default(), "down", &[5.0 * PI / 6.0, 17.0 * PI / 6.0]);
    assert_notes(Bell::default(), "zero", &[PI, 2.0 * PI, 3.0 * PI]);
}

#[test]
fn fixed_times_come_once_each_wherever_the_syncs_are() {
    for timestep in [10.0, 0.1, 0.25] {
        let mut problem =
            Problem::from(Bell { doses: vec![7.3, 0.0, 0.3, 10.0, -1.0, 11.0], period: 0.1, ..Default::default() });
        problem.set("timestep", timestep).unwrap();
        assert_notes(&problem, "dose", &[0.0, 0.3, 7.3, 10.0]);
        assert_notes(&problem, "tick", &(1..=100).map(|k| 0.1 * f64::from(k)).collect::<Vec<_>>());
    }
    let with_period = |period| Run::until(10.0).solve(Bell { period, ..Default::default() });
    assert_fails(with_period(0.0), &["the event `tick`", "`every` must be above 0"]);
}

#[test]
fn a_handler_can_end_the_run_at_its_own_time() {
    let solution = Run::until(50.0).solve(Bell { ceiling: 12.5, ..Default::default() }).unwrap();
    assert_near(*solution.times().last().unwrap(), 12.5, 1e-12);
    assert_near(solution.last("x").unwrap(), 12.5_f64.sin(), 1e-8);
}

#[test]
fn the_ball_bounces_at_the_times_of_the_closed_form() {
    let rows = table("bouncing_ball");
    let times: Vec<f64> = rows.iter().map(|row| row["t"].parse().unwrap()).collect();
    for settings in ["", "timestep=100", "method=rk4", "method=bdf rtol=1e-10 atol=1e-12 timestep=1"] {
        let after: Vec<f64> = times.iter().map(|time| time + 1e-3).collect();
        let solution = Run::until(after[19]).save_at(after).solve(configured("bouncing-ball", settings)).unwrap();
        assert_eq!(solution.series::<u64>("bounces").unwrap(), (1..=20).collect::<Vec<_>>());
        for ((row, &time), expected) in solution.rows().zip(&times).zip(&rows) {
            assert_near(row.get("last_bounce").unwrap(), time, 1e-6);
            assert_near(row.get::<f64>("v").unwrap() + 9.81e-3, expected["v_after"].parse().unwrap(), 1e-5);
        }
    }
}

#[test]
fn endless_chatter_is_an_error_unless_the_handler_stops_first() {
    for settings in ["", "timestep=100", "method=rk4", "restitution=0.1"] {
        let time = if settings == "restitution=0.1" { "1.7451" } else { "12.8505" };
        assert_fails(Run::until(100.0).solve(configured("bouncing-ball", settings)), &["`bounce`", time, "chatters"]);
    }
    let solution = Run::until(100.0).solve(configured("bouncing-ball", "rest_speed=0.17")).unwrap();
    assert_eq!(solution.last::<u64>("bounces").unwrap(), 20);
    assert_near(*solution.times().last().unwrap(), 12.685969002180823, 1e-6);
}
