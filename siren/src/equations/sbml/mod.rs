//! A component that an SBML file defines. The `siren-sbml` crate reads the file, and this solves it.

mod algebra;
mod component;
mod events;
pub mod glue;
mod machine;
mod numbers;
mod packs;
mod plan;
mod random;
mod stepping;

use std::path::Path;
use std::sync::Arc;

use self::events::Pending;
use self::numbers::Numbers;
use self::plan::Plan;
use super::Solver;
use super::scale::Peaks;
use super::settings::Family;
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::data::files::{Use, read_text};
use crate::data::value::Variable;

/// A model from an SBML file of Level 2 or 3, read at run time.
///
/// Its ids are its variables, and a species `S` also has `S.amount` and `S.concentration`. To connect it with
/// [`connect!`](crate::connect), or to put one in every agent, write `#[component(sbml = "file.xml")]` on a struct instead.
///
/// ```
/// # use siren::prelude::*;
/// # let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/data/hypoxia.xml");
/// let mut problem = Problem::from(siren::Sbml::load(file)?);
/// problem.set("oxygen", 2.0)?;
/// let solution = Run::until(600.0).save(["HIF"]).solve(problem)?;
/// assert!(solution.last::<f64>("HIF")? > solution.series::<f64>("HIF")?[0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Sbml {
    numbers: Numbers,
    /// Until the run starts: each variable that has been given a starting value, and that value.
    given: Option<Vec<(usize, f64)>>,
    solver: Solver,
    has_timestep: bool,
    peaks: Peaks,
    /// Whether each event's trigger was true when it was last seen.
    triggers: Vec<bool>,
    pending: Vec<Pending>,
    /// For a lookahead clone, the end of the solver step that contains its time.
    horizon: f64,
    progress: Unshared,
}

/// A step in progress, which a clone starts without.
#[derive(Default)]
struct Unshared(Option<Box<stepping::Progress>>);

impl Clone for Unshared {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl Sbml {
    /// Reads a file, and any in its folder that it takes submodels from.
    ///
    /// See [`Sbml`] for an example.
    ///
    /// # Errors
    /// If a file cannot be read, is malformed, or needs something that is not supported. The error gives the line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), None, |path| read_text(path, siren_sbml::LARGEST_FILE, Use::Data))
    }

    /// `variables` are the declarations, if they were made at compile time.
    fn read(
        path: &Path,
        variables: Option<&'static [Variable]>,
        text_of: impl Fn(&Path) -> Result<String>,
    ) -> Result<Self> {
        let mut fingerprint = 0;
        let mut load = |path: &Path| {
            let text = text_of(path).map_err(|error| error.to_string())?;
            fingerprint = xxhash_rust::xxh64::xxh64(text.replace("\r\n", "\n").as_bytes(), fingerprint);
            Ok(text)
        };
        let system = siren_sbml::read(path, &mut load).map_err(Error::usage)?;
        system.notes.iter().for_each(|note| crate::log!(LogType::Warning, "{note}"));
        let variables = variables.unwrap_or_else(|| glue::declare_at_run_time(&system));
        let (slots, triggers) =
            (vec![f64::NAN; system.slots()], system.events.iter().map(|it| it.initial_value).collect());
        let plan = Arc::new(Plan::new(system, variables, fingerprint));
        let mut numbers = Numbers { plan, slots, time: 0.0, history: super::history::History::default() };
        // If the algebra has no solution, other settings may yet give it one, and `init` says so if not.
        let _ = numbers.restart(&[]);
        let (solver, (peaks, pending, progress)) = (Family::SBML.solver(), Default::default());
        Ok(Self {
            numbers,
            given: Some(Vec::new()),
            solver,
            has_timestep: false,
            peaks,
            triggers,
            pending,
            horizon: 0.0,
            progress,
        })
    }

    /// The name that the file gives the model.
    #[cfg(feature = "cli")]
    pub(crate) fn title(&self) -> &str {
        &self.numbers.plan.system.name
    }
}

impl std::fmt::Debug for Sbml {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sbml")
            .field("files", &self.numbers.plan.system.files)
            .field("time", &self.numbers.time)
            .finish_non_exhaustive()
    }
}
