//! The SBML Test Suite, and some curated models from BioModels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use siren::Sbml;
use siren::prelude::*;

use crate::support::published;

/// The folder of each case in an archive.
fn unpacked(name: &str) -> Vec<PathBuf> {
    let Some(archive) = published(&format!("sbml/{name}.tar.gz")) else { return Vec::new() };
    let target = Path::new(env!("CARGO_TARGET_TMPDIR"));
    assert!(
        std::process::Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(target).status().unwrap().success()
    );
    let cases = entries(&target.join(name), "").into_iter().filter(|path| path.is_dir()).collect::<Vec<_>>();
    assert!(cases.len() > 30);
    cases
}

fn entries(folder: &Path, part: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    crate::support::sorted(all.filter(|path| path.file_name().unwrap().to_str().unwrap().contains(part)))
}

/// Each column of a table, with its header.
fn columns(path: &Path) -> Vec<(String, Vec<f64>)> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path).unwrap();
    let mut all: Vec<_> = reader.headers().unwrap().iter().map(|header| (header.to_owned(), Vec::new())).collect();
    for row in reader.records() {
        all.iter_mut().zip(&row.unwrap()).for_each(|(column, cell)| column.1.push(cell.parse().unwrap()));
    }
    all
}

struct Case {
    settings: HashMap<String, String>,
    expected: Vec<(String, Vec<f64>)>,
}

impl Case {
    fn new(folder: &Path) -> Self {
        let text = std::fs::read_to_string(&entries(folder, "-settings.txt")[0]).unwrap();
        let settings =
            text.lines().filter_map(|line| line.split_once(':')).map(|(key, value)| (key.into(), value.trim().into()));
        Self { settings: settings.collect(), expected: columns(&entries(folder, "-results.csv")[0]) }
    }

    fn number(&self, key: &str) -> f64 {
        self.settings[key].parse().unwrap()
    }

    /// The variables, each as an amount or a concentration if it is a species.
    fn names(&self, problem: &Problem) -> Vec<String> {
        let listed = |key: &str| Vec::from_iter(self.settings[key].split(',').map(str::trim));
        let name = |id: &str| {
            let forms = ["amount", "concentration"].into_iter().filter(|form| listed(form).contains(&id));
            let mut names = forms.map(|form| format!("model.{id}.{form}")).filter(|name| problem.value(name).is_ok());
            names.next().unwrap_or(format!("model.{id}"))
        };
        listed("variables").into_iter().map(name).collect()
    }

    fn run(&self, names: &[String]) -> Run {
        let (start, duration) = (self.number("start"), self.number("duration"));
        let times = (0..=self.number("steps") as u32).map(|k| start + duration * f64::from(k) / self.number("steps"));
        Run::until(start + duration).save(Save::Only(names.to_vec())).save_at(Vec::from_iter(times))
    }

    fn check(&self, file: &Path) -> Result {
        let problem = Problem::from(Sbml::load(file)?);
        let names = self.names(&problem);
        let solution = self.run(&names).solve(problem)?;
        for (name, (_, expected)) in names.iter().zip(&self.expected[1..]) {
            let values = solution.series::<f64>(name)?;
            assert_eq!(values.len(), expected.len(), "{file:?}");
            for ((got, want), time) in values.into_iter().zip(expected).zip(solution.times()) {
                let is_near = (got - want).abs() <= self.number("absolute") + self.number("relative") * want.abs();
                if !(got == *want || is_near && want.is_finite() || got.is_nan() && want.is_nan()) {
                    return Err(Error::new(format!("`{name}` is {got} at t = {time}, and should be {want}")));
                }
            }
        }
        Ok(())
    }
}

#[test]
fn every_time_course_of_the_test_suite_is_right() {
    let failures = |folder: &PathBuf| {
        let case = Case::new(folder);
        let wrong =
            |file: PathBuf| case.check(&file).err().map(|error| format!("{:?}: {error}", file.file_name().unwrap()));
        Vec::from_iter(entries(folder, "-sbml-").into_iter().filter_map(wrong))
    };
    let wrong: Vec<_> = unpacked("semantic").par_iter().flat_map(failures).collect();
    assert!(wrong.is_empty(), "{} files:\n{}", wrong.len(), wrong.join("\n"));
}

/// The limits are those for the suite's own statistics `Z` and `Y`, widened for how many there are.
#[test]
fn every_stochastic_case_has_its_mean_and_its_spread() -> Result {
    for folder in unpacked("stochastic") {
        let (case, file) = (Case::new(&folder), entries(&folder, "-sbml-l3").remove(0));
        let mut problem = Problem::from(Sbml::load(&file)?);
        problem.set("method", "direct")?;
        let names = case.names(&problem);
        // The busiest cases have a hundred thousand jumps in a run.
        let count = if names.iter().any(|name| problem.get::<f64>(name).is_ok_and(|it| it > 5e3)) { 100 } else { 1000 };
        let solutions = Study::new(&problem, case.run(&names).seed(1)).replicates(count).solve()?;
        for (name, id) in names.iter().zip(case.settings["variables"].split(',').map(str::trim)) {
            let column = |ending: &str| &case.expected.iter().find(|it| it.0 == format!("{id}-{ending}")).unwrap().1;
            let runs = solutions.iter().map(|it| it.series::<f64>(name)).collect::<Result<Vec<_>>>()?;
            for (k, (mean, sd)) in column("mean").iter().zip(column("sd")).enumerate() {
                let moment =
                    |power| runs.iter().map(|run| ((run[k] - mean) / sd).powi(power)).sum::<f64>() / count as f64;
                let is_right = match *sd {
                    0.0 => runs.iter().all(|run| (run[k] - mean).abs() <= 1e-9 * mean),
                    // `Y` takes the sampling error of a variance from the fourth moment, since rare counts are far from normal.
                    _ => {
                        moment(1).abs().max((moment(2) - 1.0).abs() / (moment(4) - 1.0).max(2.0).sqrt())
                            < 4.5 / (count as f64).sqrt()
                    }
                };
                assert!(is_right, "{file:?}: `{name}` in row {k}: {} and {}", moment(1), moment(2));
            }
        }
    }
    Ok(())
}

#[test]
fn every_curated_model_matches_with_default_settings() {
    unpacked("biomodels").par_iter().for_each(|folder| {
        let expected = columns(&folder.join("amounts.csv"));
        let names = Vec::from_iter(expected[1..].iter().map(|(id, _)| format!("model.{id}.amount")));
        let run = Run::until(100.0).save(Save::Only(names.clone())).save_at(expected[0].1.clone());
        let mut problem = Problem::from(Sbml::load(folder.join("model.xml")).unwrap());
        // This one gives a dose whenever `time == counter`. The program that made the table steps over those instants.
        if folder.ends_with("BIOMD0000000620") {
            problem.set("Ana_on", 0.0).unwrap();
        }
        let solution = run.solve(problem).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
        for (name, (_, expected)) in names.iter().zip(&expected[1..]) {
            let largest = expected.iter().fold(0.0, |largest, x| x.abs().max(largest));
            for (got, want) in solution.series::<f64>(name).unwrap().into_iter().zip(expected) {
                assert!((got - want).abs() <= 1e-3 * largest, "{folder:?}: `{name}` is {got}, and should be {want}");
            }
        }
    });
}
