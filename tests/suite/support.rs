//! Helpers and toy components for several topics.

use std::collections::HashMap;
use std::fmt::{Debug, Display};
use std::process::Command;
use std::sync::{Arc, Mutex};

use proptest::prelude::{Strategy, prop_oneof};
use proptest::test_runner::{Config, RngSeed};
use siren::prelude::*;
use siren::{Backend, SimdLevel};

/// Property tests are seeded, so that a failure repeats.
pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Writes a line directly, since the test harness would swallow `eprintln!`.
pub fn say(note: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("{note}\n").as_bytes()).unwrap();
}

/// A file or folder of published data, which is kept beside the checkout. If `SIREN_SHARED` says where, it must be there.
pub fn published(name: &str) -> Option<std::path::PathBuf> {
    let given = std::env::var_os("SIREN_SHARED");
    let path = std::path::PathBuf::from(given.clone().unwrap_or("../../shared".into())).join("reference").join(name);
    assert!(path.exists() || given.is_none(), "`{}` is missing", path.display());
    if !path.exists() {
        say(&format!("skipping a check against published data, since `{}` is missing", path.display()));
    }
    path.exists().then_some(path)
}

/// A Python with pandas, pyarrow and vtk: the one in `SIREN_PYTHON`, or else `python3` if that has them.
pub fn python() -> Option<Command> {
    let has_them = || {
        Command::new("python3")
            .args(["-c", "import pandas, pyarrow, vtkmodules"])
            .output()
            .is_ok_and(|it| it.status.success())
    };
    let found = std::env::var("SIREN_PYTHON").ok().or_else(|| has_them().then(|| "python3".into()));
    if found.is_none() {
        say("skipping a check in Python, since python3 lacks pandas, pyarrow or vtk");
    }
    found.map(Command::new)
}

pub const ODE_METHODS: [Method; 6] =
    [Method::Rk45, Method::Rk4, Method::Euler, Method::Bdf, Method::Esdirk34, Method::TrBdf2];

/// The SIMD levels that this processor has, the scalar reference first.
pub fn levels() -> Vec<SimdLevel> {
    static SAY: std::sync::Once = std::sync::Once::new();
    SAY.call_once(|| {
        let skipped: Vec<_> =
            SimdLevel::ALL.iter().filter(|level| !level.is_available()).map(|level| level.name()).collect();
        say(&format!("skipping the SIMD levels that this processor lacks: {}", skipped.join(", ")));
    });
    SimdLevel::available().collect()
}

/// A run of so many steps on the GPU. With no adapter there is none, unless `SIREN_REQUIRE_GPU` makes that a failure.
pub fn on_gpu(steps: u64) -> Option<Run> {
    static WORKS: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let run = Run::steps(steps).backend(Backend::Gpu);
    let works = || match run.init(configured("life", "width=1 height=1")) {
        Ok(_) => true,
        Err(error) if std::env::var_os("SIREN_REQUIRE_GPU").is_some() => panic!("{error}"),
        Err(error) => {
            say(&format!("skipping every check on the GPU: {error}"));
            false
        }
    };
    WORKS.get_or_init(works).then_some(run)
}

/// A named run of one step on each SIMD level. Most cases leave out the GPU, where each needs a shader of its own.
pub fn engines(with_gpu: bool) -> Vec<(&'static str, Run)> {
    let gpu = on_gpu(1).filter(|_| with_gpu).map(|run| ("the GPU", run));
    levels().into_iter().map(|level| (level.name(), Run::steps(1).simd(level))).chain(gpu).collect()
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Lends `work` the context of the first step of a run with these settings.
pub fn with_context<T>(run: Run, work: impl FnOnce(&mut Context) -> T) -> T {
    #[component]
    struct Lender {
        lent: Arc<Mutex<Option<Context>>>,
    }
    impl Model for Lender {
        fn step(&mut self, ctx: &mut Context) -> Result {
            *self.lent.lock().unwrap() = Some(ctx.clone());
            Ok(())
        }
    }
    let lender = Lender::default();
    run.init(lender.clone()).unwrap().step().unwrap();
    work(&mut lender.lent.lock().unwrap().take().unwrap())
}

pub fn gallery(name: &str) -> Problem {
    siren_gallery::models().into_iter().find(|model| model.0 == name).unwrap().1
}

/// Each model's name, with settings that make it small, and ragged for packs, words and jobs.
pub fn small_gallery() -> impl Iterator<Item = (&'static str, String)> {
    siren_gallery::models().into_iter().map(|(name, problem)| {
        let has = |setting: &&str| setting.split_once('=').is_some_and(|(name, _)| problem.value(name).is_ok());
        let own = match name {
            "gray-scott" => "size=29",
            "spheroid" => "side=300 medium.timestep=0.5 immune=9",
            "hypoxia" => "side=300 medium.timestep=0.5 pathway.timestep=0.5 immune=9",
            "dam-break" => "across=9",
            "channel" => "across=12 flow.timestep=0.01",
            _ => "",
        };
        let common = ["count=613", "width=131", "height=37", "outbreak=60"].into_iter().filter(has);
        (name, common.chain([own]).collect::<Vec<_>>().join(" "))
    })
}

/// The same settings, for the command line.
pub fn flags(settings: &str) -> String {
    settings.split_whitespace().flat_map(|setting| [" --set ", setting]).collect()
}

pub fn configured(name: &str, settings: &str) -> Problem {
    with_settings(gallery(name), settings)
}

/// Settings are written as `name=value name=value`.
pub fn with_settings(mut problem: Problem, settings: &str) -> Problem {
    for (name, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        problem.set_text(name, value).unwrap();
    }
    problem
}

pub fn reaches() -> impl Strategy<Value = Reach> {
    prop_oneof![(0..4_u32).prop_map(Moore), (0..5_u32).prop_map(VonNeumann), (0.0..4.0).prop_map(Euclidean)]
}

/// The shortest offsets from `cell` to the other cells within `reach`, row by row, found by trying every cell.
pub fn offsets(size: IVec2, wraps: bool, cell: IVec2, reach: Reach) -> Vec<IVec2> {
    let along = |axis: usize| {
        let shortest =
            |direct: i32| [direct, direct - size[axis], direct + size[axis]].into_iter().min_by_key(|&d| (d.abs(), -d));
        let mut all: Vec<_> = (0..size[axis])
            .map(|to| to - cell[axis])
            .filter_map(|d| if wraps { shortest(d) } else { Some(d) })
            .collect();
        all.sort_unstable();
        all
    };
    let (columns, within) = (along(0), |offset: &IVec2| match reach {
        Moore(radius) => offset.abs().max_element() as u32 <= radius,
        VonNeumann(radius) => offset.abs().element_sum() as u32 <= radius,
        Euclidean(radius) => offset.as_dvec2().length() <= radius,
        _ => unreachable!(),
    });
    let all = along(1).into_iter().flat_map(|dy| columns.iter().map(move |&dx| IVec2::new(dx, dy)));
    all.filter(|offset| *offset != IVec2::ZERO && within(offset)).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// The rows of a file in `data/`.
pub fn table(name: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(format!("data/{name}.csv")).unwrap().deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance:e} of {expected}");
}

/// Within 4.5 standard errors, which a right mean misses about once in 150,000.
#[track_caller]
pub fn assert_mean(samples: impl IntoIterator<Item = f64>, expected: f64) {
    let samples = Vec::from_iter(samples);
    let (count, mean) = (samples.len() as f64, samples.iter().sum::<f64>() / samples.len() as f64);
    let variance = samples.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count - 1.0);
    assert_near(mean, expected, 4.5 * (variance / count).sqrt());
}

/// Compares a run with every column and row of a file in `data/`, by `|u - ref| / (floor + |ref|)`.
#[track_caller]
pub fn assert_matches(problem: Problem, file: &str, floor: f64, limit: f64) {
    let rows = table(file);
    let column = |name: &str| rows.iter().map(|row| row[name].parse().unwrap()).collect::<Vec<f64>>();
    let solution = Run::until(*column("t").last().unwrap()).save_at(column("t")).solve(problem).unwrap();
    assert_eq!(solution.times().len(), rows.len());
    for name in rows[0].keys().filter(|name| *name != "t") {
        for (actual, expected) in solution.series::<f64>(name).unwrap().into_iter().zip(column(name)) {
            assert_near(actual, expected, limit * (floor + expected.abs()));
        }
    }
}

#[track_caller]
pub fn assert_fails<T: Debug, E: Display>(outcome: Result<T, E>, words: &[&str]) {
    let message = outcome.map_err(|error| error.to_string()).unwrap_err();
    words.iter().for_each(|word| assert!(message.contains(word), "\"{message}\" does not say \"{word}\""));
}

/// Adds 1 to `n` each step.
#[component]
#[derive(Debug)]
pub struct Counter {
    #[state]
    pub n: f64,
}

impl Model for Counter {
    fn step(&mut self, _: &mut Context) -> Result {
        self.n += 1.0;
        Ok(())
    }
}

/// Adds `u` times its time step to `x`.
#[component]
pub struct Summer {
    #[state]
    pub x: f64,
    #[input(default = 0.0)]
    pub u: f64,
}

impl Model for Summer {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += self.u * ctx.dt();
        Ok(())
    }
}

/// A random walk, with a drift that may change.
#[component]
#[derive(Debug)]
pub struct Walk {
    #[param(range = -10.0..=10.0, live)]
    pub drift: f64,
    #[state]
    pub x: f64,
}

impl Model for Walk {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += ctx.rng().normal(self.drift, 1.0);
        Ok(())
    }
}

/// x' = u - k x
#[component(ode, rtol = 1e-10, atol = 1e-12)]
pub struct Decay {
    #[param(default = 1.0, range = 0.0.., live)]
    pub k: f64,
    #[input(default = 0.0)]
    pub u: f64,
    #[state(init = 1.0)]
    pub x: f64,
}

impl Ode for Decay {
    fn rates(&self, _: f64, rate: &mut DecayState) {
        rate.x = self.u - self.k * self.x;
    }
}

/// y = gain u + offset
#[component(function)]
pub struct Affine {
    #[param(default = 1.0)]
    pub gain: f64,
    #[param]
    pub offset: f64,
    #[input(default = 0.0)]
    pub u: f64,
    #[output]
    y: f64,
}

impl Function for Affine {
    fn compute(&self, out: &mut AffineOutputs) {
        out.y = self.gain * self.u + self.offset;
    }
}

pub fn affine(gain: f64, offset: f64) -> Affine {
    Affine { gain, offset, ..Default::default() }
}

#[derive(Agent, Clone, Default)]
pub struct Cell {
    pub mass: f64,
    pub genes: [f64; 3],
}

/// Starts with ids 1, 2 and 3, of mass 10, 20 and 30. If it turns over, 2 dies and 4 is born in its first step.
#[component]
pub struct Colony {
    #[param]
    pub turnover: bool,
    #[param(default = 10.0)]
    pub unit: f64,
    #[state]
    pub levels: [f64; 4],
    #[state]
    pub list: Vec<f64>,
    #[agents]
    pub cells: Population<Cell>,
}

impl Colony {
    fn add(&mut self, id: u64) -> Result {
        let mass = self.unit * id as f64;
        self.cells.spawn_with_id(AgentId::new(id), Cell { mass, genes: [mass, mass + 1.0, mass + 2.0] })
    }
}

impl Model for Colony {
    fn init(&mut self, _: &mut Context) -> Result {
        // Stored out of id order, and differently when the unit is.
        let order = if self.unit == 10.0 { [3, 1, 2] } else { [2, 3, 1] };
        order.into_iter().try_for_each(|id| self.add(id))
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        if self.turnover && ctx.step() == 1 {
            self.cells.remove(AgentId::new(2));
            self.add(4)?;
        }
        Ok(())
    }
}

pub fn by_id<T>(pairs: impl IntoIterator<Item = (u64, T)>) -> ById<T> {
    pairs.into_iter().map(|(id, value)| (AgentId::new(id), value)).collect()
}

pub fn mean_and_sd(values: &[f64]) -> [f64; 2] {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    [mean, (values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt()]
}
