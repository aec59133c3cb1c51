//! What a run saves, and when.

use std::fmt;
use std::sync::Arc;

use super::access::Located;
use super::check::Place;
use super::clock::Tolerance;
use super::plan::Plan;
use super::{ConnectedVariable, Integrator};
use crate::base::error::{Error, Result};
use crate::data::value::{Role, Type};

/// The most rows that [`SaveAt::Every`] may ask for.
const MOST_ROWS: f64 = 1e9;

/// Which variables a run saves. An array or `Vec` of names converts into it.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
/// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
/// let only_cells = Run::steps(2).save(["cells"]).solve(Colony::default())?;
/// assert_eq!(only_cells.names().len(), 1);
/// assert!(Run::steps(2).save(Save::None).solve(Colony::default())?.names().is_empty());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Save {
    /// Every table of records, and every variable except lanes, solver settings and those with a `#`.
    #[default]
    Default,
    /// Every variable. That includes `#model`, a copy of the whole component in each row.
    All,
    /// Only the times.
    None,
    /// These variables, which may have indices, and records. A population stands for its lanes. A selected agent or
    /// item that does not exist is left out.
    Only(Vec<String>),
}

impl<T: ToString, const N: usize> From<[T; N]> for Save {
    fn from(names: [T; N]) -> Self {
        Vec::from(names).into()
    }
}

impl<T: ToString> From<Vec<T>> for Save {
    fn from(names: Vec<T>) -> Self {
        Self::Only(names.iter().map(T::to_string).collect())
    }
}

impl Save {
    /// What is saved by default, with every state that is a field or a grid, and every population that has positions.
    pub(crate) fn with_spatial(plan: &Plan) -> Result<Self> {
        let is_spatial = |found: &Located| {
            let is_placed =
                found.declaration.role == Role::Agents && found.declaration.lanes.iter().any(|lane| lane.is_position);
            is_placed
                || matches!(found.ty(), Type::Field(_) | Type::Grid(_) | Type::Grid3D(_))
                    && found.declaration.role == Role::State
        };
        let variables = plan.variables().into_iter().filter(|found| found.is_saved_by_default() || is_spatial(found));
        let records = Self::Default.records(&SaveAt::Syncs, plan)?.into_iter().map(|kept| kept.name.to_string());
        Ok(Self::Only(variables.map(|found| found.name.to_string()).chain(records).collect()))
    }

    pub(crate) fn locate(&self, plan: &Plan) -> Result<Vec<Located>> {
        let all = |keep: fn(&Located) -> bool| plan.variables().into_iter().filter(keep).collect();
        Ok(match self {
            Self::Default => all(Located::is_saved_by_default),
            Self::All => all(|found| found.declaration.role != Role::Agents),
            Self::None => Vec::new(),
            Self::Only(names) => {
                let mut unique: Vec<Located> = Vec::new();
                let records = plan.records();
                for name in names {
                    if super::records::find(&records, name)?.is_some() {
                        continue;
                    }
                    for found in locate_with_lanes(name, plan)? {
                        if unique.iter().all(|earlier| earlier.name != found.name) {
                            unique.push(found);
                        }
                    }
                }
                unique
            }
        })
    }
}

/// Finds the variable that `text` names or, if it names a population, each lane of the population.
fn locate_with_lanes(text: &str, plan: &Plan) -> Result<Vec<Located>> {
    let population = |name: &ConnectedVariable| {
        let variables = plan.entries[plan.position(name.component())?].variables;
        variables.iter().find(|variable| variable.role == Role::Agents && variable.name == name.variable())
    };
    let found = ConnectedVariable::resolve(text, plan.names(), |name| population(name).is_some())?;
    let Some((name, population)) = found.as_ref().and_then(|name| Some((name, population(name)?))) else {
        return plan.locate(text, &[]).map(|found| vec![found]);
    };
    let lanes = population.lanes.iter().filter(|lane| !matches!(lane.ty, Type::Opaque(_)));
    let of_lane = |lane: &str| ConnectedVariable { variable: format!("{}.{lane}", name.variable), ..name.clone() };
    lanes.map(|lane| plan.locate(&of_lane(lane.name).to_string(), &[])).collect()
}

impl Located {
    pub(super) fn is_saved_by_default(&self) -> bool {
        matches!(self.place, Place::Variable(_)) && self.declaration.is_saved_by_default()
    }
}

/// When a run saves a row. Saving never adds a sync, and so never changes the run.
///
/// A number converts into [`Every`](Self::Every), and an array or `Vec` into [`Times`](Self::Times).
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Steps { #[state] taken: u32 }
/// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
/// let run = Run::until(5.0);
/// assert_eq!(run.clone().save_at(2.0).solve(Steps::default())?.times(), [0.0, 2.0, 4.0, 5.0]);
/// assert_eq!(run.save_at([1.0, 3.0]).solve(Steps::default())?.times(), [1.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum SaveAt {
    /// At the start, after every sync, and at the end.
    #[default]
    Syncs,
    /// At the start, at each multiple of this interval after it, and at the end.
    Every(f64),
    /// At these times, and no others.
    Times(Vec<f64>),
    /// Not at all.
    Never,
    /// At the start, after each sync and at the end, but only if a predicate is true then. See [`when`](Self::when).
    #[non_exhaustive]
    When(Predicate),
}

/// The test of [`SaveAt::When`].
#[derive(Clone)]
pub struct Predicate(pub(super) Arc<dyn Fn(&Integrator) -> bool + Send + Sync>);

impl SaveAt {
    /// Saves a row at the start, after each sync and at the end, but only if `predicate` is true then.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let crowded = SaveAt::when(|run| run.get::<u64>("cells").is_ok_and(|cells| cells > 4));
    /// let solution = Run::steps(4).save_at(crowded).solve(Colony::default())?;
    /// assert_eq!(solution.series::<u64>("cells")?, [8, 16]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn when(predicate: impl Fn(&Integrator) -> bool + Send + Sync + 'static) -> Self {
        Self::When(Predicate(Arc::new(predicate)))
    }
}

impl From<f64> for SaveAt {
    fn from(interval: f64) -> Self {
        Self::Every(interval)
    }
}

impl<const N: usize> From<[f64; N]> for SaveAt {
    fn from(times: [f64; N]) -> Self {
        Self::Times(times.into())
    }
}

impl From<Vec<f64>> for SaveAt {
    fn from(times: Vec<f64>) -> Self {
        Self::Times(times)
    }
}

impl fmt::Debug for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// The save times that are fixed in advance, taken one by one.
pub(super) struct SaveSchedule {
    pub(super) when: SaveAt,
    start: f64,
    taken: u64,
    /// The next save time, or infinity.
    pub(super) next: f64,
}

/// How far a run is through its [`SaveSchedule`].
#[derive(Clone, Copy)]
pub(super) struct SavePosition {
    taken: u64,
    next: f64,
}

impl SaveSchedule {
    pub(super) fn position(&self) -> SavePosition {
        SavePosition { taken: self.taken, next: self.next }
    }

    /// The position of a run that starts at `now`.
    pub(super) fn position_at(&self, now: f64) -> SavePosition {
        let mut fresh = Self { when: self.when.clone(), start: self.start, taken: 0, next: 0.0 };
        fresh.next = fresh.time();
        fresh.skip_to(now);
        fresh.position()
    }

    #[inline]
    pub(super) fn swap_position(&mut self, other: &mut SavePosition) {
        SavePosition { taken: self.taken, next: self.next } = std::mem::replace(other, self.position());
    }

    /// Checks the save times and starts the schedule. `horizon` is the end of the run, or an estimate of it.
    pub(super) fn new(mut when: SaveAt, start: f64, end: Option<f64>, horizon: f64) -> Result<Self> {
        let tolerance = Tolerance { start };
        match &mut when {
            SaveAt::Every(interval) if !(*interval > 0.0 && interval.is_finite()) => {
                return Err(Error::usage(format!(
                    "the interval between saves must be a finite number above 0, not {interval:?}"
                )));
            }
            SaveAt::Every(interval) if (horizon - start) / *interval > MOST_ROWS => {
                return Err(Error::usage(format!("saving every {interval:?} would make over {MOST_ROWS:e} rows")));
            }
            SaveAt::Times(times) => {
                let outside = |&time: &f64| {
                    !time.is_finite()
                        || tolerance.before(time, start)
                        || end.is_some_and(|end| tolerance.before(end, time))
                };
                if let Some(time) = times.iter().copied().find(outside) {
                    return Err(Error::usage(format!("the save time {time} is outside the run")));
                }
                times.sort_by(f64::total_cmp);
                times.dedup_by(|later, earlier| !tolerance.before(*earlier, *later));
            }
            _ => {}
        }
        let mut save_schedule = Self { when, start, taken: 0, next: 0.0 };
        save_schedule.next = save_schedule.time();
        Ok(save_schedule)
    }

    fn time(&self) -> f64 {
        match &self.when {
            SaveAt::Every(interval) => self.start + self.taken as f64 * interval,
            SaveAt::Times(times) => times.get(self.taken as usize).copied().unwrap_or(f64::INFINITY),
            SaveAt::Syncs | SaveAt::Never | SaveAt::When(_) => f64::INFINITY,
        }
    }

    /// Skips the save times before `now`, the time at which a run is resumed.
    pub(super) fn skip_to(&mut self, now: f64) {
        if let SaveAt::Every(interval) = self.when {
            self.taken = (((now - self.start) / interval) as u64).saturating_sub(1);
            self.next = self.time();
        }
        while (Tolerance { start: self.start }).before(self.next, now) {
            self.take();
        }
    }

    pub(super) fn take(&mut self) -> f64 {
        self.taken += 1;
        let time = self.time();
        std::mem::replace(&mut self.next, time)
    }
}
