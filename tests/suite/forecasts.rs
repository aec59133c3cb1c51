//! Forecasts, and the noise of a sweep's rows.

use siren::Table;
use siren::prelude::*;

use crate::filter::{SEEN, kalman};
use crate::folder::Folder;
use crate::support::{assert_fails, assert_near, mean_and_sd, on_threads};

#[component]
struct Drifter {
    #[param(live)]
    drift: f64,
    #[param]
    fixed: f64,
    #[state]
    x: f64,
    #[output([("ahead", self.x + 1.0)].into_iter().collect())]
    parts: Strata<f64>,
}

impl Model for Drifter {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += ctx.rng().normal(self.drift, 1.0);
        Ok(())
    }
}

/// The mean and the sd in the row of a scenario, a variable and a time.
fn at(table: &Table, scenario: &str, variable: &str, time: f64) -> [f64; 2] {
    let labels = ["scenario", "variable"].map(|name| table.column::<String>(name).unwrap());
    let times = table.column::<f64>("t").unwrap();
    let row =
        (0..table.len()).find(|&k| labels[0][k] == scenario && labels[1][k] == variable && times[k] == time).unwrap();
    ["mean", "sd"].map(|name| table.column::<Option<f64>>(name).unwrap()[row].unwrap())
}

#[track_caller]
fn assert_normal([mean, sd]: [f64; 2], expected: f64, variance: f64) {
    assert_near(mean, expected, 4.0 * (variance / 1000.0).sqrt());
    assert_near(sd, variance.sqrt(), 4.0 * (variance / 2000.0).sqrt());
}

#[test]
fn a_forecast_goes_on_from_the_filtered_state_with_its_scenarios_paired() {
    let (folder, study) = (Folder::new(), Study::new(Drifter::default(), Run::until(15.0).seed(1).save_at(1.0)));
    let draws = folder.write("draws.csv", "drift,x.sd\n".to_owned() + &"0.3,0.7\n".repeat(1000));
    let plain =
        Forecast::from_draws(&draws).given(Inference::from_series([("x", SEEN)]).observe("x", Observe::normal()));
    let forecast = plain
        .clone()
        .scenario(Scenario::new("faster").set("drift", 0.8))
        .scenario(Scenario::new("later").set_at(12.0, "drift", 0.0));
    let [one, seven] = [1, 7].map(|threads| on_threads(threads, || study.forecast(&forecast).unwrap()));
    assert_eq!(one.paths, seven.paths);

    let [_, mean, variance] = kalman(&SEEN, 0.3, 0.49, 0.0);
    assert_normal(at(&one.bands, "baseline", "drifter.x", 9.0), mean, variance);
    assert_normal(at(&one.bands, "baseline", "drifter.x", 15.0), mean + 1.8, variance + 6.0);
    assert_normal(at(&one.bands, "baseline", "drifter.parts", 10.0), mean + 1.3, variance + 1.0);
    assert_normal(at(&one.bands, "baseline", "observed drifter.x", 9.0), mean, variance + 0.49);
    for (scenario, variable, gain) in [("faster", "drifter.x", 3.0), ("later", "observed drifter.x", -0.9)] {
        let [mean, sd] = at(&one.differences, scenario, variable, 15.0);
        assert!((mean - gain).abs() < 1e-9 && sd < 1e-9, "{scenario}: {mean} ± {sd}");
    }

    let earlier = study.forecast(&plain.clone().scenario(Scenario::new("early").set_at(5.5, "drift", 0.3))).unwrap();
    let [_, mean, variance] = kalman(&SEEN[..4], 0.3, 0.49, 0.0);
    assert_normal(at(&earlier.bands, "early", "drifter.x", 9.0), mean + 1.2, variance + 4.0);

    assert_fails(
        study.forecast(&plain.clone().scenario(Scenario::new("odd").set("fixed", 1.0))),
        &["the scenario `odd`", "fixed"],
    );
    assert_fails(Study::new(Drifter::default(), Run::until(9.0)).forecast(&plain), &["starts at t = 9", "--until"]);
}

/// Half of the draws drift by 1 and half not at all, which adds 25 to the variance after 10 steps.
#[test]
fn each_draw_and_each_row_of_a_design_has_noise_of_its_own() {
    let (folder, study) = (Folder::new(), Study::new(Drifter::default(), Run::until(10.0).seed(1).save(["x"])));
    let draws = folder.write("draws.csv", "drift\n".to_owned() + &"0\n1\n".repeat(500));
    assert_normal(
        at(&study.forecast(&Forecast::from_draws(&draws)).unwrap().bands, "baseline", "drifter.x", 10.0),
        5.0,
        35.0,
    );

    let sweep = Sweep::default().design(&draws).scenario(Scenario::new("one")).scenario(Scenario::new("other"));
    let runs = study.sweep(&sweep).unwrap().runs;
    let ends = runs.column::<f64>("x").unwrap();
    assert_normal(mean_and_sd(&ends), 5.0, 35.0);
    assert!(ends.chunks(2).all(|pair| pair[0] == pair[1]));
    let again = Run::until(10.0)
        .seed(1)
        .replicate(runs.column("rep").unwrap()[6])
        .solve(Drifter { drift: 1.0, ..Drifter::default() });
    assert_eq!(again.unwrap().last("x"), Ok(ends[6]));
    assert_near(mean_and_sd(&study.sweep(&sweep.common_noise()).unwrap().runs.column("x").unwrap())[1], 5.0, 0.01);
}

#[test]
fn the_command_takes_its_data_and_settings_from_the_record_of_the_draws() {
    let folder = Folder::new();
    folder.write("counts.csv", std::fs::read("data/flu/data.csv").unwrap());
    let priors = "--prior beta=0.5..5 --prior gamma=0.1..1.5";
    folder.succeed(&format!("infer flu --set population=50 --data counts.csv {priors} --observe i=negative_binomial --draws 240 --seed 1 --out draws.csv"));
    folder.succeed("forecast flu --draws draws.csv --until 30 --scenario closed:beta=0.9@2 --quantiles 0.25,0.75 --plot f.svg --out f.csv");
    let bands = folder.rows("f.csv");
    let at_the_start = bands
        .iter()
        .filter(|row| row["t"] == "2.0" && row["scenario"] == "closed" && row["variable"].starts_with("flu"));
    assert_near(at_the_start.map(|row| row["mean"].parse::<f64>().unwrap()).sum(), 50.0, 1e-9);
    assert!(["closed", "data", "25% to 75%, around the mean"].iter().all(|words| folder.read("f.svg").contains(words)));
    folder.succeed("forecast flu --config f.run.toml --out again.csv");
    assert_eq!(folder.read("f.differences.csv"), folder.read("again.differences.csv"));
    folder.refuse("forecast flu --until 30", "--draws");
    folder.refuse("forecast flu --draws draws.csv --until 30 --out draws.csv --force", "is an input");
}
