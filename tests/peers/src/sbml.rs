//! Curated models beside libRoadRunner, and a long stiff chain.
//!
//! `SIREN_BIOMODELS` names a folder that has one for each model, with its `model.xml` and its `amounts.csv`. `python3`, or the
//! program that `SIREN_PYTHON` names, needs libroadrunner.

use std::path::{Path, PathBuf};
use std::time::Instant;

use siren::extending::Kind;
use siren::prelude::*;
use siren::{Component, Sbml, Value, Variable};

use crate::epidemics::{column, python};
use crate::{Outcome, fastest, time};

const CELLS: usize = 10_000;

/// The seconds to load and solve a model, and its largest error as a share of each species' largest amount.
fn solve(folder: &Path, rtol: f64) -> Outcome<[f64; 2]> {
    let mut reader = csv::Reader::from_path(folder.join("amounts.csv"))?;
    let names: Vec<_> = reader.headers()?.iter().skip(1).map(|id| format!("model.{id}.amount")).collect();
    let rows: Vec<Vec<f64>> = reader.deserialize().collect::<Result<_, _>>()?;
    let started = Instant::now();
    let mut problem = Problem::from(Sbml::load(folder.join("model.xml"))?);
    problem.set("rtol", rtol)?;
    let solution = Run::until(100.0).save(Save::Only(names.clone())).save_at(2.0).solve(problem)?;
    let (seconds, mut error) = (started.elapsed().as_secs_f64(), 0.0_f64);
    for (k, name) in names.iter().enumerate() {
        let largest = rows.iter().fold(f64::MIN_POSITIVE, |largest, row| row[k + 1].abs().max(largest));
        error = solution
            .series::<f64>(name)?
            .iter()
            .zip(&rows)
            .fold(error, |most, (x, row)| most.max((x - row[k + 1]).abs() / largest));
    }
    Ok([seconds, error])
}

/// BioModels 9. It is not in the repository for `#[component(sbml = ..)]` to read, so this does what that would write.
#[derive(Clone)]
struct Cascade(Sbml);

static FOLDER: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();

impl Default for Cascade {
    fn default() -> Self {
        static READ: std::sync::LazyLock<Sbml> =
            std::sync::LazyLock::new(|| Sbml::load(FOLDER.wait().join("BIOMD0000000009/model.xml")).unwrap());
        Self(READ.clone())
    }
}

impl AsMut<Sbml> for Cascade {
    fn as_mut(&mut self) -> &mut Sbml {
        &mut self.0
    }
}

impl Cascade {
    fn place(&self, variable: usize) -> usize {
        self.0.variables().iter().position(|it| it.name == Self::VARIABLES[variable].name).unwrap()
    }
}

impl Component for Cascade {
    const NAME: &str = "cascade";
    const KIND: Kind = Kind::Continuous;
    const VARIABLES: &[Variable] = &[
        Variable::new::<f64>("rtol", siren::Role::Setting),
        Variable::new::<f64>("E1", siren::Role::State),
        Variable::new::<f64>("PP_K", siren::Role::State),
    ];

    fn get(&self, variable: usize) -> Value {
        self.0.get(self.place(variable))
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        self.0.set(self.place(variable), value)
    }

    fn init(&mut self, ctx: &mut Context) -> Result {
        self.0.init(ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.0.step(ctx)
    }

    fn step_many(many: &mut [Self], _: &[AgentId], ctx: &Context, step: impl siren::__private::Step<Self>) -> Result {
        siren::__private::sbml::step_many(many, ctx, step)
    }
}

/// The seconds for each of `count` cells, whose stimuli span two powers of ten, and each one's last `PP_K`.
fn cells(count: usize, rtol: f64) -> Outcome<(f64, Vec<f64>)> {
    let mut problem = Problem::from(Duplicated::<Cascade>::default());
    problem.set("instances", count)?.set("rtol", rtol)?;
    let stimuli = Vec::from_iter((0..count).map(|k| 3e-6 * 100_f64.powf(k as f64 / count as f64)));
    let outcome = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let mut run = Run::until(100.0).save_at(SaveAt::Never).init(problem)?;
        run.set("E1", ById::from_iter((0..).map(AgentId::new).zip(stimuli)))?;
        let started = Instant::now();
        while run.step()? {}
        Ok::<_, Error>((
            started.elapsed().as_secs_f64() / count as f64,
            run.get::<ById<f64>>("PP_K")?.values().to_vec(),
        ))
    });
    Ok(outcome?)
}

#[component(ode)]
struct Chain {
    #[state]
    x: Vec<f64>,
}

impl Ode for Chain {
    fn rates(&self, _: f64, rate: &mut ChainState) {
        let (x, last) = (&self.x, self.x.len() - 1);
        (0..=last)
            .for_each(|i| rate.x[i] = 1e5 * (x[i.saturating_sub(1)] - 2.0 * x[i] + x[last.min(i + 1)]) - x[i] * x[i]);
    }
}

pub fn report() -> Outcome {
    let root = FOLDER.get_or_init(|| std::env::var_os("SIREN_BIOMODELS").unwrap_or_default().into());
    let peer = python("roadrunner_peer.py", &[&root.to_string_lossy()])?;
    let (models, mut rows) = (peer.iter().filter_map(|row| Some((row["model"].as_str()?, row))), Vec::new());
    for (name, theirs) in models {
        // Below this the table's own error shows. The peer misses the doses of number 620, so no tolerance matches it.
        let (folder, allowed) = (root.join(name), theirs["error"].as_f64().unwrap_or(0.0).max(1e-7));
        let rtol = [1e-6, 1e-7, 1e-8].into_iter().find(|&rtol| solve(&folder, rtol).is_ok_and(|it| it[1] <= allowed));
        let [seconds] = fastest(3, [&|| Ok(solve(&folder, rtol.unwrap_or(1e-9))?[0])])?;
        rows.push([seconds, theirs["seconds"].as_f64().unwrap_or(f64::NAN)]);
    }
    let median = |of: fn(&[f64; 2]) -> f64| {
        *Vec::from_iter(rows.iter().map(of)).select_nth_unstable_by(rows.len() / 2, f64::total_cmp).1
    };
    println!("| At equal error | Siren | libRoadRunner | Ratio |\n|---|---|---|---|");
    let (own, theirs, ratio) = (median(|it| 1e3 * it[0]), median(|it| 1e3 * it[1]), median(|it| it[1] / it[0]));
    println!(
        "| loading and solving, the median of {} models | {own:.1} ms | {theirs:.0} ms | {ratio:.0}× |",
        rows.len()
    );

    let (theirs, exact) = (column(&peer, "each_cell")[0], cells(100, 1e-11)?.1);
    let error =
        |values: &[f64]| values.iter().zip(&exact).map(|(x, exact)| (x / exact - 1.0).abs()).fold(0.0, f64::max);
    let allowed = error(&column(&peer, "last"));
    let rtol = [1e-4, 1e-5, 1e-6].into_iter().find(|&rtol| cells(100, rtol).is_ok_and(|it| error(&it.1) <= allowed));
    for (label, rtol) in [("", rtol.unwrap_or(1e-7)), (", at the default `rtol`", 1e-7)] {
        let own = cells(CELLS, rtol)?.0;
        println!(
            "| each of {CELLS} cells for 100 time steps{label} | {:.3} ms | {:.1} ms | {:.0}× |",
            1e3 * own,
            1e3 * theirs,
            theirs / own
        );
    }

    println!("\n| States in a stiff chain | For each state | Memory |\n|---|---|---|");
    for len in [1_000, 10_000, 100_000] {
        crate::scale::peak();
        let chain =
            Chain { x: (0..len).map(|i| 1.0 + (f64::from(i) / 100.0).sin().powi(2)).collect(), ..Default::default() };
        let seconds = time(chain.into(), Run::until(10.0), 1)?;
        println!(
            "| {len} | {:.0} µs | {:.0} MiB |",
            1e6 * seconds / f64::from(len),
            crate::scale::peak().unwrap_or(f64::NAN) / f64::from(1 << 20)
        );
    }
    println!();
    Ok(())
}
