//! A learned map in place of a component's step.

mod backpropagation;
mod domain;
mod map;
mod network;
mod options;
mod radial;
mod regressor;
mod stepping;
mod training;
mod trust;

use std::fmt;
use std::ops::{Deref, DerefMut, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use map::{Accuracy, StepError};
pub use network::FeedForward;
pub use radial::RadialBasis;
pub use regressor::{Lesson, Predictor, Regressor};

use self::domain::{Axis, Domain};
use self::map::{Map, Purpose, Record};
use self::options::Options;
use self::training::{SOLVER_NOISE, Trainer};
use crate::agents::context::{Context, PassSettings};
use crate::base::error::{Error, Result};
use crate::base::scope;
use crate::component::Component;
use crate::component::support::check_parameters;
use crate::compute::SimdLevel;

/// A component whose step is replaced by a learned map. It needs the `surrogate` feature.
///
/// It has the name, time step and variables of `C`, so wrapping changes no connector, and it derefs to `C`.
/// Give [`bounds`](Self::bounds) to every state and input. It trains when a run starts, unless it has already
/// trained for the same parameters; in a [`Duplicated`](crate::Duplicated), all instances share one map.
///
/// | It adds | Which is |
/// |---|---|
/// | `surrogate` | a setting: whether the map is used at all |
/// | `surrogate_strict`, `surrogate_samples`, `surrogate_epochs`, `surrogate_seed` | settings, as the methods below |
/// | `fallbacks` | how many steps were real, since the map does not hold there or is not accurate enough |
/// | `surrogate_error` | the [largest](Accuracy::largest) error on unseen samples and runs |
///
/// ```
/// # use siren::{RadialBasis, prelude::*};
/// # #[component(ode)]
/// # struct Yeast { #[input(default = 1.0)] sugar: f64, #[state(init = 0.5)] mass: f64 }
/// # impl Ode for Yeast {
/// #     fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = self.mass * (self.sugar - self.mass); }
/// # }
/// let mut yeast = Surrogate::new(Yeast::default())
///     .bounds("mass", 0.1..=2.0)
///     .bounds("sugar", 0.0..=2.0)
///     .with_regressor(RadialBasis::new())
///     .with_samples(200);
/// assert!(yeast.train()?.largest() < 0.01);
///
/// let solution = Run::until(10.0).solve(yeast)?;
/// assert!((solution.last::<f64>("mass")? - 1.0).abs() < 0.01);
/// assert_eq!(solution.last::<u64>("fallbacks")?, 0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Surrogate<C> {
    component: C,
    options: Options,
    recipe: Arc<Recipe>,
    map: Option<Arc<Map>>,
    /// Whether `prepare` has chosen the map for this run.
    prepared: bool,
    /// Whether the variables with no bounds are known to be as they were in training.
    checked: bool,
    fallbacks: u64,
    /// How many steps the map has taken, and whether it has failed an audit.
    learned: u64,
    distrusted: bool,
    /// In a lookahead clone: the number of its step and, if the map applies, the scaled states at both ends of that
    /// step.
    ahead: (u64, Option<Box<[Vec<f64>; 2]>>),
}

/// What all clones share.
struct Recipe {
    bounds: Vec<Axis>,
    regressor: Arc<dyn Regressor>,
    loaded: Option<(PathBuf, Record)>,
    /// The last map, so that replicates do not train again.
    latest: Mutex<Option<(Effort, Arc<Map>)>>,
}

/// The samples, epochs and seed of a training.
type Effort = (usize, usize, u64);

impl<C: Component> Surrogate<C> {
    /// Wraps a component in a surrogate, which has no bounds yet.
    ///
    /// See [`bounds`](Self::bounds) for an example.
    pub fn new(component: C) -> Self {
        let regressor = Arc::new(FeedForward::default());
        let recipe = Arc::new(Recipe { bounds: Vec::new(), regressor, loaded: None, latest: Mutex::default() });
        Self {
            component,
            options: Options::default(),
            recipe,
            map: None,
            prepared: false,
            checked: false,
            fallbacks: 0,
            learned: 0,
            distrusted: false,
            ahead: (0, None),
        }
    }

    fn revised(self, change: impl FnOnce(&mut Recipe)) -> Self {
        let Recipe { bounds, regressor, loaded, .. } = &*self.recipe;
        let mut recipe = Recipe {
            bounds: bounds.clone(),
            regressor: Arc::clone(regressor),
            loaded: loaded.clone(),
            latest: Mutex::default(),
        };
        change(&mut recipe);
        Self { recipe: Arc::new(recipe), map: None, ..self }
    }

    fn with_axis(self, name: &str, range: RangeInclusive<f64>, logarithmic: bool) -> Self {
        let (name, (low, high)) = (name.to_owned(), range.into_inner());
        self.revised(|recipe| recipe.bounds.push(Axis { name, low, high, logarithmic }))
    }

    /// Says over what range to learn a state, an input, a parameter or `#time`.
    ///
    /// The name of an array or a vector covers all its numbers, and `"x[2]"` covers one. A parameter or an
    /// input with a default needs no bounds, but then the map holds only while it keeps its value.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// let yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// ```
    pub fn bounds(self, name: &str, range: RangeInclusive<f64>) -> Self {
        self.with_axis(name, range, false)
    }

    /// Like [`bounds`](Self::bounds), for a number that spans powers of ten. Its logarithm is sampled and learned.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// let yeast = Surrogate::new(Yeast::default()).log_bounds("mass", 1e-6..=1.0);
    /// ```
    pub fn log_bounds(self, name: &str, range: RangeInclusive<f64>) -> Self {
        self.with_axis(name, range, true)
    }

    /// Learns with `regressor`, in place of the default [`FeedForward`] network.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # let yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// let yeast = yeast.with_regressor(siren::RadialBasis::new());
    /// ```
    pub fn with_regressor(self, regressor: impl Regressor) -> Self {
        self.revised(|recipe| recipe.regressor = Arc::new(regressor))
    }

    /// Learns from this many real steps: by default 1,000. A quarter as many again are kept to test with.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # let yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// let yeast = yeast.with_samples(5_000).with_epochs(200).with_seed(7);
    /// ```
    pub fn with_samples(mut self, samples: usize) -> Self {
        self.options.surrogate_samples = samples;
        self
    }

    /// Sets how many times a network goes through the samples in training: by default 1,000.
    ///
    /// See [`with_samples`](Self::with_samples) for an example.
    pub fn with_epochs(mut self, epochs: usize) -> Self {
        self.options.surrogate_epochs = epochs;
        self
    }

    /// The seed of sampling and training: by default 0. It is separate from the run's seed, so that all runs can share
    /// a map.
    ///
    /// See [`with_samples`](Self::with_samples) for an example.
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.options.surrogate_seed = seed;
        self
    }

    /// Makes a step outside the bounds an error. By default the real step is taken there, and counted.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # use siren::RadialBasis;
    /// # let mut yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// # yeast = yeast.with_regressor(RadialBasis::new()).with_samples(50);
    /// yeast.train()?;
    /// let mut problem = Problem::from(yeast.strict());
    /// problem.set("mass", 50.0)?;
    /// assert!(Run::steps(1).solve(problem).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn strict(mut self) -> Self {
        self.options.surrogate_strict = true;
        self
    }

    /// Leaves the real step in place, until `--set surrogate=true`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # let yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// let solution = Run::until(1.0).solve(yeast.disabled())?;
    /// assert!((solution.last::<f64>("mass")? - siren::math::exp(-1.0)).abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn disabled(mut self) -> Self {
        self.options.surrogate = false;
        self
    }

    /// Trains now, for the component's own time step, and says how well the map does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # use siren::RadialBasis;
    /// # let mut yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// # yeast = yeast.with_regressor(RadialBasis::new()).with_samples(50);
    /// assert!(yeast.accuracy().is_none());
    /// assert!(yeast.train()?.largest() < 0.01);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the bounds are wrong or incomplete, the real step fails inside them, or it is not a function of them.
    pub fn train(&mut self) -> Result<&Accuracy> {
        self.train_for(self.component.timestep())
    }

    /// Like [`train`](Self::train), for a time step that `#[timestep(..)]` will give it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # use siren::RadialBasis;
    /// # let mut yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// # yeast = yeast.with_regressor(RadialBasis::new()).with_samples(50);
    /// assert!(yeast.train_for(0.1)?.largest() < 0.01);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `train`.
    pub fn train_for(&mut self, timestep: f64) -> Result<&Accuracy> {
        let map =
            self.obtain(C::NAME, |_| timestep, PassSettings { simd: SimdLevel::choose(None)?, tiny_chunks: false })?;
        Ok(&self.map.insert(map).record.accuracy)
    }

    /// How accurate the map is, once one has been trained or loaded.
    ///
    /// See [`train`](Self::train) for an example.
    pub fn accuracy(&self) -> Option<&Accuracy> {
        self.map.as_ref().map(|map| &map.record.accuracy)
    }

    /// Writes the map to a file, replacing any map that is there.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// # use siren::RadialBasis;
    /// # let mut yeast = Surrogate::new(Yeast::default()).bounds("mass", 0.1..=2.0);
    /// # yeast = yeast.with_regressor(RadialBasis::new()).with_samples(50);
    /// # let path = std::env::temp_dir().join(format!("siren-yeast-{}.map", std::process::id()));
    /// let untrained = yeast.clone();
    /// yeast.train()?;
    /// yeast.save(&path)?;
    /// assert!(untrained.with_map_file(&path)?.accuracy().is_some());
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the surrogate has not been trained, the file cannot be written, or a file that is not a map is already there.
    pub fn save(&self, path: impl AsRef<Path>) -> Result {
        let map = self.map.as_ref().ok_or_else(|| Error::usage("it has no map yet; call `train` first"));
        map?.record.save(path.as_ref())
    }

    /// Uses a saved map, and never trains. Give the bounds and any regressor first.
    ///
    /// See [`save`](Self::save) for an example.
    ///
    /// # Errors
    /// If the file is damaged, or was trained for other equations, parameters or bounds. A run checks
    /// those again when it starts, along with the time step.
    pub fn with_map_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let record = Record::read(path.as_ref())?;
        let timestep = record.purpose.timestep;
        let mut loaded = self.revised(|recipe| recipe.loaded = Some((path.as_ref().to_owned(), record)));
        loaded.train_for(timestep)?;
        Ok(loaded)
    }

    /// The map for the component as it is: the last one if that fits, or else the file's, or else a new one.
    fn obtain(&self, name: &str, timestep: impl FnOnce(f64) -> f64, engine: PassSettings) -> Result<Arc<Map>> {
        let (Recipe { bounds, regressor, loaded, latest }, mut options) = (&*self.recipe, self.options);
        check_parameters(&mut options)?;
        let mut started = self.component.clone();
        scope::muted(|| started.init(&mut Context::new(0, 0, name, 0.0, engine)))?;
        let (domain, timestep) = (Domain::new(&started, bounds)?, timestep(started.timestep()));
        if !(timestep > 0.0 && timestep.is_finite()) {
            return Err(Error::usage(format!("a time step must be a finite number above 0, not {timestep}")));
        }
        let (fixed, bounds) = (domain.describe_fixed(&started), domain.axes.clone());
        let purpose = Purpose { component: C::NAME.to_owned(), timestep, fixed, bounds, regressor: regressor.name() };
        let (trainer, effort) = (
            Trainer { component: &self.component, name, timestep, engine },
            (options.surrogate_samples, options.surrogate_epochs, options.surrogate_seed),
        );

        let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, map)) = latest.as_ref().filter(|(own, map)| *own == effort && map.record.purpose == purpose) {
            return Ok(Arc::clone(map));
        }
        let make = || match loaded {
            Some((path, record)) => restore(&trainer, record, domain, &purpose, &**regressor).map_err(in_file(path)),
            None => trainer.train(domain, purpose.clone(), &options, &**regressor),
        };
        let map = Arc::new(apart(make)?);
        Ok(Arc::clone(&latest.insert((effort, map)).1))
    }
}

fn restore<C: Component>(
    trainer: &Trainer<'_, C>,
    record: &Record,
    domain: Domain,
    wanted: &Purpose,
    regressor: &dyn Regressor,
) -> Result<Map> {
    record.purpose.check(wanted)?;
    for witness in &record.witnesses {
        if let Some(state) = trainer.first_mismatch(&domain, witness, (0, 0.0), SOLVER_NOISE)? {
            let message =
                format!("it was trained for other equations, since the real step now gives another `{state}`");
            return Err(Error::usage(message));
        }
    }
    let mut map = Map::new(record.clone(), domain, regressor)?;
    trainer.try_on_runs(&mut map);
    Ok(map)
}

fn in_file(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.within(format!("the surrogate in `{}`", path.display()))
}

/// Runs `work` on a thread pool of its own. A thread of the shared pool would take up other jobs while it waited for
/// `work`, and one of those could want the lock that the thread holds. A browser has only one thread.
fn apart<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if cfg!(web) {
        return work();
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build().map_err(Error::new)?;
    std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl<C> Deref for Surrogate<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.component
    }
}

impl<C> DerefMut for Surrogate<C> {
    fn deref_mut(&mut self) -> &mut C {
        self.checked = false;
        &mut self.component
    }
}

impl<C: Component> fmt::Debug for Surrogate<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surrogate")
            .field("component", &C::NAME)
            .field("accuracy", &self.accuracy())
            .finish_non_exhaustive()
    }
}
