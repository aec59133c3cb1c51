//! What happens to an equation between two syncs: the end of a run, a planned change, and a row of a time series.

use siren::prelude::*;

use super::{Leak, assert_close, last, leak};
use crate::folder::Folder;
use crate::support::{Affine, Counter, Summer, affine};

fn tank() -> Problem {
    connect! {
        let supply: Affine = affine(0.0, 10.0);
        let tank: Leak;
        supply.y -> tank.u;
    }
}

#[test]
fn the_last_stretch_of_a_run_has_its_inputs() {
    let longer = Run::until(3.0).save_at([0.9]).solve(tank()).unwrap();
    assert_close(last(Run::until(0.9), tank(), "tank.x"), 9.0, 1e-12);
    assert_eq!(last(Run::until(0.9), tank(), "tank.x"), longer.last::<f64>("tank.x").unwrap());
    let stepped = connect! {
        let steps: Counter = Counter { n: 1.0 };
        let tank: Leak;
        steps.n -> tank.u;
    };
    assert_close(last(Run::until(2.5), stepped, "tank.x"), 1.0 + 2.0 + 0.5 * 3.0, 1e-12);
}

#[test]
fn a_planned_change_reaches_an_equation_at_its_own_time() {
    for end in [1.0, 0.7, 2.5] {
        let (run, expected) = (Run::until(end).set_at(0.1, "k", 5.0), (-5.0 * (end - 0.1_f64)).exp());
        assert_close(last(run.clone(), leak(0.0, 1.0), "x"), expected, 1e-4);
        assert_close(last(run, Duplicated::new(leak(0.0, 1.0)).with_instances(3), "leak[2].x"), expected, 1e-4);
    }
}

#[test]
fn a_model_takes_a_planned_change_at_its_next_whole_step() {
    assert_eq!(last(Run::until(2.5).set_at(0.1, "u", 5.0), Summer::default(), "x"), 5.0);
}

#[test]
fn each_row_of_a_time_series_takes_effect_at_its_own_time() {
    let rain = |hour: u32| f64::from(hour % 24 * (24 - hour % 24)) / 10.0;
    let rows: String = (0..=72).map(|hour| format!("{},{}\n", f64::from(hour) / 24.0, rain(hour))).collect();
    let folder = Folder::new();
    let series = TimeSeries::new(folder.write("rain.csv", format!("t,rain\n{rows}")), "rain");
    for (series, share) in [(series.clone(), 1e-12), (series.interpolated(), 1e-4)] {
        let problem = connect! {
            let rain: TimeSeries = series;
            let pond: Leak;
            rain.value -> pond.u;
        };
        assert_close(last(Run::until(3.0), problem, "pond.x"), (0..72).map(rain).sum::<f64>() / 24.0, share);
    }
}
