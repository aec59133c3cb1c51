//! Delay equations against the method of steps, done by hand.

use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_fails, assert_near, with_settings};

/// `x' = gain x(t - lag - drift t)`, with a history of `1 + slope t`, and an optional dose.
#[component(dde)]
struct Lagging {
    #[param(default = -1.0)]
    gain: f64,
    #[param(default = 1.0, live)]
    lag: f64,
    #[param]
    drift: f64,
    #[param]
    slope: f64,
    #[param]
    keep: f64,
    #[param]
    dose_at: Option<f64>,
    #[state(init = 1.0)]
    x: f64,
    #[event(at = self.dose_at, |model, _| { model.x += 1.0; Ok(()) })]
    dose: (),
}

impl Dde for Lagging {
    fn delays(&self, t: f64) -> impl IntoIterator<Item = f64> {
        [self.lag + self.drift * t]
    }

    fn rates(&self, _t: f64, past: &[LaggingState], rate: &mut LaggingState) {
        rate.x = self.gain * past[0].x;
    }

    fn history(&self, t: f64, state: &mut LaggingState) {
        state.x += self.slope * t;
    }

    fn memory(&self) -> f64 {
        self.keep
    }
}

fn solve(settings: &str, end: f64) -> Result<f64> {
    Run::until(end).solve(with_settings(Lagging::default().into(), settings))?.last("x")
}

/// The solution of `x' = -x(t - lag)` that is 0 before the time 0, and 1 then.
fn fundamental(t: f64, lag: f64) -> f64 {
    let term = |k: u32| (1..=k).fold(1.0, |term, i| term * -(t - f64::from(k) * lag) / f64::from(i));
    (0..60).filter(|&k| t >= f64::from(k) * lag).map(term).sum()
}

#[test]
fn a_linear_equation_is_right_at_any_time_step_and_by_any_method() {
    for settings in ["", "timestep=0.1", "timestep=6", "method=rosenbrock", "method=rk4 max_step=0.01"] {
        for lag in [1.0, 0.37, 0.002] {
            let found = solve(&format!("{settings} lag={lag}"), 6.0).unwrap();
            let expected = fundamental(6.0 + lag, lag);
            assert!((found - expected).abs() < 1e-5, "{settings} {lag}: {found} is not {expected}");
        }
    }
    assert_near(solve("lag=0", 2.0).unwrap(), (-2.0_f64).exp(), 1e-6);
}

#[test]
fn a_history_and_a_dose_come_back_after_the_delay() {
    assert_near(solve("slope=2", 1.0).unwrap(), 1.0, 1e-9);
    for at in [0.0, 0.3] {
        let expected = fundamental(5.0, 1.0) + fundamental(4.0 - at, 1.0);
        assert_near(solve(&format!("dose_at={at}"), 4.0).unwrap(), expected, 1e-5);
    }
}

#[test]
fn a_delay_can_grow_from_zero() {
    // The pantograph equation `x' = x(t / 2)` has the series below.
    let term = |n: i32| (1..=n).fold(1.0, |term, i| term * 3.0 / f64::from(i) * 0.5_f64.powi(i - 1));
    assert_near(solve("gain=1 lag=0 drift=0.5", 3.0).unwrap(), (0..20).map(term).sum(), 1e-4);
}

/// A brief pulse in `first` passes to each later stage after a delay. Each stage passes on all that it gets.
#[component(dde, timestep = 10.0)]
struct Relay {
    #[state]
    stages: [f64; 3],
    #[state]
    arrived: f64,
    #[event(at = 1.234, |model, _| { model.stages[0] = 1.0; Ok(()) })]
    pulse: (),
}

impl Dde for Relay {
    fn delays(&self, _t: f64) -> impl IntoIterator<Item = f64> {
        [7.0, 3.3]
    }

    fn rates(&self, _t: f64, past: &[RelayState], rate: &mut RelayState) {
        let inflows = [0.0, past[0].stages[0], past[1].stages[1]];
        rate.stages = std::array::from_fn(|k| 200.0 * (inflows[k] - self.stages[k]));
        rate.arrived = 200.0 * past[0].stages[2];
    }
}

#[test]
fn a_brief_pulse_is_not_stepped_over_when_it_returns() {
    for settings in ["", "method=rosenbrock"] {
        let solution = Run::until(20.0).solve(with_settings(Relay::default().into(), settings)).unwrap();
        assert_near(solution.last("arrived").unwrap(), 1.0, 1e-4);
    }
}

#[component(ode)]
struct Leaping {
    #[state(init = 0.01)]
    lag: f64,
    #[event(at = 20.0, |model, _| { model.lag = 15.0; Ok(()) })]
    leap: (),
}

impl Ode for Leaping {
    fn rates(&self, _t: f64, _rate: &mut LeapingState) {}
}

#[test]
fn a_delay_that_is_wrong_or_reaches_what_was_forgotten_fails() {
    assert_fails(Problem::from(Lagging::default()).set_text("method", "bdf").map(drop), &["bdf", "rosenbrock"]);
    assert_fails(solve("lag=-1", 1.0), &["a delay is -1"]);
    let run = |keep: f64| {
        let problem = connect! {
            let leaping: Leaping;
            let lagging: Lagging;
            leaping.lag -> lagging.lag;
        };
        Run::until(22.0).solve(with_settings(problem, &format!("lagging.keep={keep}")))
    };
    assert_fails(run(0.0).map(drop), &["leapt to 15", "fn memory"]);
    let gone = (-5.0_f64).exp() * (1.0 - (-2.0_f64).exp());
    assert_near(run(15.0).unwrap().last("lagging.x").unwrap(), -gone, 0.06 * gone);
}

#[test]
fn delay_equations_repeat_and_resume() {
    Kit::default().steps(8).check(with_settings(Lagging::default().into(), "lag=0.03 dose_at=2.5")).unwrap();
    Kit::default().steps(4).check(Duplicated::new(Relay::default()).with_instances(3)).unwrap();
}
