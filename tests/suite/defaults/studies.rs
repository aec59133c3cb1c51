//! Sweeps, fits and sensitivity analyses: whole paths, lost runs, and parameters that can have no effect.

use siren::prelude::*;

use super::{Leak, assert_close, leak};
use crate::support::assert_fails;

#[component(ode)]
struct Pill {
    #[param(default = 20.0)]
    uptake: f64,
    #[param(default = 4.0)]
    clearance: f64,
    #[state(init = 100.0)]
    gut: f64,
    #[state]
    c: f64,
    #[state]
    cleared: f64,
    #[output(self.gut + self.c + self.cleared)]
    total: f64,
    #[output(self.gut + self.c + self.cleared - 100.0)]
    imbalance: f64,
}

impl Ode for Pill {
    fn rates(&self, _t: f64, rate: &mut PillState) {
        (rate.gut, rate.cleared) = (-self.uptake * self.gut, self.clearance * self.c);
        rate.c = -rate.gut - rate.cleared;
    }
}

#[test]
fn a_peak_and_a_mean_follow_the_whole_path() {
    let split = connect! {
        let gut: Leak = leak(20.0, 100.0);
        let blood: Leak = leak(4.0, 0.0);
        gut.x -> blood.u via |x| 20.0 * x;
    };
    let (level, top) = (|t: f64| 125.0 * ((-4.0 * t).exp() - (-20.0 * t).exp()), 5_f64.ln() / 16.0);
    let area = |t: f64| 125.0 * ((1.0 - (-4.0 * t).exp()) / 4.0 - (1.0 - (-20.0 * t).exp()) / 20.0);
    for (problem, name) in [(Pill::default().into(), "pill.c"), (split, "blood.x")] {
        for end in [2.0, 0.6] {
            let sweep = Sweep::default().reduce([Reducer::Peak, Reducer::PeakTime, Reducer::Mean]);
            let runs = Study::new(&problem, Run::until(end).save([name])).sweep(&sweep).unwrap().runs;
            let reduced = |reducer: &str| runs.column::<f64>(&format!("{name}.{reducer}")).unwrap()[0];
            assert_close(reduced("peak"), level(top), 1e-3);
            assert_close(reduced("peak_time"), top, 1e-2);
            assert_close(reduced("mean"), area(end) / end, 1e-3);
        }
    }
}

#[test]
fn a_total_that_is_conserved_has_no_indices() {
    let analysis = Sensitivity::default().vary("uptake", 1.0..=3.0).vary("clearance", 0.5..=2.0).samples(32);
    let indices =
        Study::new(Pill::default(), Run::until(1.0).save(["c", "total", "imbalance"])).sensitivity(&analysis).unwrap();
    let has_index: Vec<_> = indices.column::<Option<f64>>("total").unwrap().iter().map(Option::is_some).collect();
    assert_eq!(has_index, [true, true, false, false, false, false]);
}

#[component]
struct Root {
    #[param(default = 1.0)]
    start: f64,
    #[param(default = 0.0)]
    drift: f64,
    #[state]
    x: f64,
    #[state]
    root: f64,
}

impl Model for Root {
    fn init(&mut self, _: &mut Context) -> Result {
        self.x = self.start;
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += ctx.rng().normal(self.drift, 1.0);
        self.root = self.x.sqrt();
        Ok(())
    }
}

#[test]
fn a_run_that_ends_with_a_nan_state_has_failed() {
    let study = Study::new(Root::default(), Run::steps(5).seed(1)).replicates(40);
    let is_lost =
        |&k: &u64| Run::steps(5).seed(1).replicate(k).solve(Root::default()).unwrap().last::<f64>("x").unwrap() < 0.0;
    let (tally, lost) = (study.sweep(&Sweep::default()).unwrap().tally, (0..40).filter(is_lost).count() as u64);
    assert!(lost > 0 && (tally.failed, tally.done) == (lost, 40 - lost));
    assert!(tally.first_trouble.unwrap().1.contains("`root.root` has become NaN"));
}

#[test]
fn an_input_that_a_connector_overwrites_cannot_be_varied() {
    let study = Study::new(
        connect! {
            let source: Leak;
            let sink: Leak;
            source.x -> sink.u;
        },
        Run::until(1.0),
    );
    let words = ["`sink.u`", "source.x -> sink.u"];
    assert_fails(study.sweep(&Sweep::default().vary("sink.u", [1.0, 2.0])), &words);
    assert_fails(study.sensitivity(&Sensitivity::default().vary("sink.u", 1.0..=2.0)), &words);
    study.sweep(&Sweep::default().vary("source.u", [1.0, 2.0])).unwrap();
}

#[test]
fn a_parameter_that_only_init_reads_cannot_be_varied_after_a_checkpoint() {
    let mut run = Run::steps(2).init(Root { start: 1e3, ..Root::default() }).unwrap();
    run.step().unwrap();
    let study = Study::new(Problem::from(Root::default()).resume(&run.checkpoint().unwrap()).unwrap(), Run::steps(3));
    let words = ["every value of `root.start`", "`init`"];
    assert_fails(study.sweep(&Sweep::default().vary("start", [1.0, 2.0]).vary("drift", [0.0, 1.0])), &words);
    assert_fails(study.sensitivity(&Sensitivity::default().vary("drift", 0.0..=1.0).vary("start", 1.0..=2.0)), &words);
    assert_fails(study.fit(&Fit::minimizing(|solution| solution.last("x")).vary("start", 1.0..=2.0)), &words);
    assert_eq!(study.sweep(&Sweep::default().vary("drift", [0.0, 1.0])).unwrap().tally.done, 2);
}
