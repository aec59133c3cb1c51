//! The whole state of a run, to go on from later.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::agenda::{Agenda, Stop};
use super::assembly::Assembly;
use super::plan::Plan;
use super::{Clock, Intervention, Length, Problem, Run};
use crate::Stored;
use crate::agents::context::Mark;
use crate::base::error::{Error, Result};
use crate::base::paths::cannot_read;
use crate::base::store::sealed::{Format, read_frame};
use crate::base::store::{Layout, Reader, Writer, migration};
use crate::data::files::{Claim, claim_like};

const FORMAT: Format = Format { what: "Siren checkpoint", magic: *b"SIRENCKP", version: migration::VERSION };

/// The whole state of a run between two syncs: agents, events, random streams, solvers and planned changes.
///
/// A run that goes on from it is the same, to the bit, as one that never stopped.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// let mut run = Run::steps(40).seed(1).init(Walk::default())?;
/// while run.step()? {}
/// let resumed = Problem::from(Walk::default()).resume(&run.checkpoint()?)?;
///
/// let unbroken = Run::steps(100).seed(1).solve(Walk::default())?;
/// assert_eq!(Run::steps(60).solve(&resumed)?.digest(), unbroken.digest());
/// assert_ne!(Run::steps(60).seed(2).solve(&resumed)?.digest(), unbroken.digest());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Checkpoint {
    pub(super) origin: Arc<Origin>,
    layout: Vec<(String, String)>,
    /// The version of the format that `head` and `parts` are in.
    version: u32,
    /// The origin and the layout, serialized.
    head: Vec<u8>,
    /// The serialized state of each component, in order.
    parts: Vec<u8>,
    /// What a study needs in order to continue writing its files.
    pub(crate) notes: Vec<u8>,
    /// The file that the checkpoint was loaded from, if any.
    path: Option<String>,
}

/// The state of a run at a checkpoint, apart from its components.
#[derive(Clone, Stored)]
pub(crate) struct Origin {
    pub(crate) seed: u64,
    pub(crate) replicate: u64,
    pub(super) start: f64,
    pub(crate) time: f64,
    pub(crate) steps: u64,
    pub(super) length: Length,
    /// The name of the stepper, which is empty if it is user-defined.
    pub(super) stepper: String,
    pub(super) agenda: Agenda,
    pub(super) stops: Vec<Stop>,
    pub(super) ending: Ending,
    pub(super) clocks: Vec<Clock>,
    pub(super) marks: Vec<Mark>,
}

/// Why a run went no further.
#[derive(Clone, Copy, PartialEq, Stored)]
pub(super) enum Ending {
    /// The run was still under way, or was stopped from outside.
    Open,
    Length,
    Condition,
}

impl Origin {
    /// The stop conditions of a run that resumes from here. If the checkpoint's run met its conditions, and the new run
    /// has a length, they are dropped.
    pub(super) fn stops<'a>(&'a self, run: &'a Run) -> &'a [Stop] {
        if run.stops.is_empty() && (self.ending != Ending::Condition || run.length.is_none()) {
            &self.stops
        } else {
            &run.stops
        }
    }

    pub(super) fn stays_stopped(&self, run: &Run) -> bool {
        self.ending == Ending::Condition && self.stops(run) == self.stops
    }

    /// Refuses a resumed run that would take no step, unless it was asked to take none.
    pub(crate) fn check_more(&self, run: &Run) -> Result {
        let reason = match self.ending {
            _ if self.marks.iter().any(Mark::is_stopped) => "its model had stopped itself",
            Ending::Length if run.length.is_none() => "it had reached its end, so give --steps or --until",
            _ if self.stays_stopped(run) => {
                "it had met its --stop, so give --steps or --until, and another condition or none"
            }
            _ => return Ok(()),
        };
        Err(Error::usage(format!("the checkpoint's run cannot go on: {reason}")))
    }

    /// Whether a planned write has already changed a variable whose name satisfies `is_it`.
    pub(crate) fn has_changed(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.agenda.done.iter().any(|(_, what)| matches!(what, Intervention::Set(name, _) if is_it(name)))
    }

    /// The length of a resumed run that ends where the checkpoint's run was to end.
    pub(crate) fn rest(&self) -> Length {
        if let Length::Steps(count) = self.length {
            Length::Steps(count.saturating_sub(self.steps))
        } else {
            self.length
        }
    }
}

/// What a problem keeps of the checkpoint that it starts from.
#[derive(Clone)]
pub(crate) struct Resumed {
    pub(crate) origin: Arc<Origin>,
    pub(crate) notes: Arc<[u8]>,
    pub(crate) path: Option<String>,
    /// A hash of the components' state.
    pub(crate) identity: u64,
}

pub(super) fn layout(plan: &Plan, assembly: &dyn Assembly) -> Result<Vec<(String, String)>> {
    let mut layout = Layout::default();
    for (i, entry) in plan.entries.iter().enumerate() {
        layout.group(&entry.name, |layout| assembly.part(i).layout(layout));
    }
    for connection in &plan.connections {
        layout.group(&connection.to_string(), |_| {});
    }
    layout.finish()
}

impl Checkpoint {
    pub(super) fn new(origin: Origin, plan: &Plan, assembly: &dyn Assembly) -> Result<Self> {
        let (layout, mut parts) = (layout(plan, assembly)?, Writer::default());
        (0..plan.entries.len()).for_each(|i| assembly.part(i).store(&mut parts));
        let (head, parts) = ([Writer::whole(&origin)?, Writer::whole(&layout)?].concat(), parts.finish()?);
        Ok(Self {
            origin: Arc::new(origin),
            layout,
            version: FORMAT.version,
            head,
            parts,
            notes: Vec::new(),
            path: None,
        })
    }

    /// The problem's time at the last sync.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// let mut run = Run::span(10.0, 20.0).init(Steps::default())?;
    /// run.step()?;
    /// let checkpoint = run.checkpoint()?;
    /// assert_eq!((checkpoint.time(), checkpoint.steps()), (11.0, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn time(&self) -> f64 {
        self.origin.time
    }

    /// How many syncs the run had completed.
    ///
    /// See [`time`](Self::time) for an example.
    pub fn steps(&self) -> u64 {
        self.origin.steps
    }

    /// Writes the checkpoint to a file. An existing checkpoint there stays intact until the new one is complete, and is
    /// then replaced.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// # let mut run = Run::steps(10).init(Steps::default())?;
    /// run.step()?;
    /// run.checkpoint()?.save("run.checkpoint")?;
    /// assert_eq!(Checkpoint::load("run.checkpoint")?.steps(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written, or there is one that is not a checkpoint.
    pub fn save(&self, path: impl AsRef<Path>) -> Result {
        self.save_in(&claim_like(path.as_ref(), FORMAT.what, &FORMAT.magic)?, path.as_ref())
    }

    pub(crate) fn save_in(&self, claim: &Claim, path: &Path) -> Result {
        claim.save(path, |draft| self.write(draft))
    }

    pub(crate) fn write(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
        Format { version: self.version, ..FORMAT }.write(out, &[&self.head, &self.notes, &self.parts])
    }

    /// Reads a file that [`save`](Self::save) wrote.
    ///
    /// See [`save`](Self::save) for an example.
    ///
    /// # Errors
    /// If it is not a checkpoint, is damaged, or has a format version that this Siren does not know.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = std::fs::File::open(path).map_err(Error::from).and_then(Self::read);
        Ok(Self { path: Some(path.to_string_lossy().into()), ..read.map_err(|error| cannot_read(path, error))? })
    }

    pub(crate) fn read(mut file: impl std::io::Read) -> Result<Self> {
        let version = FORMAT.check_header(&mut file)?;
        let mut next = || read_frame(&mut file)?.whole();
        let (head, notes, parts) = (next()?, next()?, next()?);
        let mut from = Reader::of_version(&head, version);
        let (origin, layout) = from.take().and_then(|read| from.finish().map(|()| read))?;
        Ok(Self { origin: Arc::new(origin), layout, version, head, parts, notes, path: None })
    }
}

impl Problem {
    /// A copy of this problem whose runs start from a checkpoint in place of `init`.
    ///
    /// Its parameters are those of the checkpoint, until they are [`set`](Self::set) to make a branch. A
    /// [`Run`] of it has the original run's seed, replicate, stepper and end, unless it gives others.
    /// [`Run::steps`] counts from the checkpoint.
    ///
    /// See [`Checkpoint`] for an example.
    ///
    /// # Errors
    /// If the checkpoint is of a model with other components, connectors, fields or types.
    pub fn resume(&self, checkpoint: &Checkpoint) -> Result<Self> {
        let Checkpoint { origin, parts, notes, path, .. } = checkpoint;
        let mut problem = self.clone();
        let mut restore = || {
            Layout::compare(&checkpoint.layout, &layout(&self.plan, &*self.assembly)?)?;
            let (mut from, count) = (Reader::of_version(parts, checkpoint.version), self.plan.entries.len());
            Reader::expect(origin.clocks.len() == count && origin.marks.len() == count)?;
            (0..count).try_for_each(|i| problem.assembly.part_mut(i).restore(&mut from)).and_then(|()| from.finish())
        };
        let what = path.as_ref().map_or_else(|| "the checkpoint".to_owned(), |path| format!("`{path}`"));
        restore().map_err(|error| error.within(format!("cannot resume from {what}")).with_usage(true))?;
        let identity = xxhash_rust::xxh64::xxh64(parts, origin.steps);
        problem.resumed =
            Some(Resumed { origin: Arc::clone(origin), notes: notes[..].into(), path: path.clone(), identity });
        problem.timings = origin.clocks.iter().map(|clock| clock.timing).collect();
        problem.edits.clear();
        Ok(problem)
    }

    /// Whether `run` differs from the checkpoint's run in anything but its length.
    pub(crate) fn branches(&self, run: &Run) -> bool {
        self.resumed.as_ref().is_some_and(|Resumed { origin, .. }| {
            !self.edits.is_empty()
                || run.source(self) != (origin.seed, origin.replicate)
                || run.stepper.as_ref().is_some_and(|stepper| stepper.name != origin.stepper)
                || run.planned.iter().any(|plan| !origin.agenda.holds(plan))
                || origin.stops(run) != origin.stops
        })
    }

    /// The planned interventions that are before the checkpoint or not before the end, each with what happens to it.
    #[cfg(feature = "cli")]
    pub(crate) fn untimely<'a>(&self, run: &'a Run) -> Result<Vec<(&'a (f64, Intervention), &'static str)>> {
        let (_, now, length) = run.span_of(self)?;
        let fate = |plan: &(f64, Intervention)| match (&self.resumed, length) {
            (Some(resumed), _) if plan.0 < now && !resumed.origin.agenda.holds(plan) => {
                Some("is before the checkpoint, so it happens at once")
            }
            (_, Length::Until(end)) if plan.0 >= end => Some("is not before the end of the run, so it does not happen"),
            _ => None,
        };
        Ok(run.planned.iter().filter_map(|plan| Some((plan, fate(plan)?))).collect())
    }

    /// Fails, without a run, if a checkpoint could not hold one of the problem's fields.
    pub(crate) fn check_stored(&self) -> Result {
        layout(&self.plan, &*self.assembly).map(drop)
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint").field("time", &self.time()).field("steps", &self.steps()).finish_non_exhaustive()
    }
}
