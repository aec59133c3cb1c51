//! The gallery's `town`.

use siren::prelude::*;

use crate::folder::Folder;
use crate::support::{assert_near, configured, table};

fn ever_infected(settings: &str, replicates: u64) -> Vec<f64> {
    let study =
        Study::new(configured("town", settings), Run::default().seed(1).save(["ever_infected"])).replicates(replicates);
    study.sweep(&Sweep::default()).unwrap().runs.column("ever_infected").unwrap()
}

fn variance(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

const FILES: &str = "people_file=data/town/people.csv contacts_file=data/town/contacts.csv";

/// `data/town/make` says how the files and NumPy's results were made.
#[test]
fn it_agrees_with_numpy_in_distribution() {
    let study = Study::new(configured("town", FILES), Run::default().seed(1).save(["ever_infected", "infectious"]))
        .replicates(200);
    let runs = study.sweep(&Sweep::default().reduce([Reducer::Final, Reducer::Peak, Reducer::PeakTime])).unwrap().runs;
    let numpy = table("town/numpy");
    // A row of Siren's is at the end of its day.
    for (own, theirs, shift) in [
        ("ever_infected", "ever_infected", 0.0),
        ("infectious.peak", "peak", 0.0),
        ("infectious.peak_time", "peak_day", 1.0),
    ] {
        let theirs = Vec::from_iter(numpy.iter().map(|row| row[theirs].parse::<f64>().unwrap() + shift));
        siren::testing::same_distribution(&runs.column(own).unwrap(), &theirs).unwrap();
    }
}

#[test]
fn its_log_is_a_tree_of_infections_that_adds_up() {
    let solution = Run::until(60.0).solve(configured("town", "count=3000 initial=20")).unwrap();
    let log = solution.records("infections").unwrap();
    let (ids, sources, times) = (
        log.column::<AgentId>("id").unwrap(),
        log.column::<Option<AgentId>>("by").unwrap(),
        log.column::<f64>("t").unwrap(),
    );
    let when: ById<f64> = ids.iter().copied().zip(times.iter().copied()).collect();
    assert_eq!([when.len(), ids.len()], [solution.last::<usize>("ever_infected").unwrap(); 2]);
    assert_eq!(solution.last::<Strata<usize>>("by_district").unwrap().iter().map(|it| it.1).sum::<usize>(), ids.len());
    assert_eq!(sources.iter().filter(|by| by.is_none()).count(), 20);
    assert!(
        ids.len() > 500
            && sources.iter().zip(&times).all(|(by, time)| by.is_none_or(|by| when.get(by).unwrap() < time))
    );
}

#[test]
fn each_intervention_helps_and_a_small_one_is_measured_better_in_pairs() {
    let mean = |settings: &str| ever_infected(&format!("{FILES} {settings}"), 20).iter().sum::<f64>() / 20.0;
    let [usual, tested, traced, vaccinated] = ["", "testing=0.1", "testing=0.1 tracing=0.8", "doses=100"].map(mean);
    assert!(
        traced < 0.95 * tested && tested < 0.95 * usual && vaccinated < 0.95 * usual,
        "{usual} {tested} {traced} {vaccinated}"
    );
    assert_near(mean("doses=100 efficacy=0"), usual, 0.0);

    let [base, small] = ["", "testing=0.001"].map(|settings| ever_infected(&format!("{FILES} {settings}"), 100));
    let differences = Vec::from_iter(small.iter().zip(&base).map(|(small, base)| small - base));
    assert!(variance(&differences) > 0.0 && 4.0 * variance(&differences) < variance(&base) + variance(&small));
}

#[test]
fn the_command_line_compares_scenarios_and_draws_them() {
    let folder = Folder::new();
    let sweep =
        "sweep town --set count=2000 --until 30 --reps 3 --seed 1 --scenario usual --scenario tested:testing=0.2";
    folder
        .succeed(&format!("{sweep} --baseline usual --save ever_infected --save infections --plot f.svg --out r.csv"));
    assert_eq!(folder.rows("r.differences.csv")[0]["scenario"], "tested");
    let total: usize = folder.rows("r.csv").iter().map(|row| row["town.ever_infected"].parse::<usize>().unwrap()).sum();
    assert_eq!(folder.rows("r.infections.csv").len(), total);
    assert!(folder.read("f.svg").contains("tested") && folder.read("r.run.toml").contains("baseline = \"usual\""));
    folder.succeed("run town --set count=2000 --until 30 --reps 2 --save by_district --plot d.svg");
    assert!(folder.read("d.svg").contains("D07"));
}
