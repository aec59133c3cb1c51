//! What a component is given when it starts and when it steps.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::{Error, Result};
use crate::compute::gpu::Session;
use crate::compute::random::{Key, Purpose, Stream, name_hash, split};
use crate::compute::{PassReport, SimdLevel};
use crate::data::value::{AgentId, Digest};

/// A pulse in a rate, or a crossing, is always found if it lasts this fraction of a time step.
pub(crate) const RESOLUTION: f64 = 1.0 / 128.0;

/// A component's view of the run: its time, its random numbers, and a way to end early.
///
/// ```
/// # use siren::prelude::*;
/// fn step(infected: &mut u32, ctx: &mut Context) {
///     let recovery = 0.1 * ctx.dt();
///     *infected -= (0..*infected).filter(|_| ctx.rng().chance(recovery)).count() as u32;
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Context {
    time: f64,
    dt: f64,
    end: f64,
    /// The component's own time at the start of the run.
    start: f64,
    /// The length of the whole time step, of which this step may be a part.
    timestep: f64,
    steps: u64,
    /// The hash of each name under which a pass has run in this step, and how often it has.
    passes: Vec<(u64, u32)>,
    replicate: u64,
    key: Key,
    /// The component's own key. During an action, `key` is another.
    lasting_key: Key,
    /// The random stream. It is made on first use, since most instances of a `Duplicated` never draw.
    stream: Option<Stream>,
    purpose: Purpose,
    instance: Option<AgentId>,
    owner: Arc<Owner>,
    engine: PassSettings,
    gpu: Option<Arc<Session>>,
    /// How many random words `init` drew.
    init_words: u64,
    /// How many actions have been taken.
    actions: u64,
    stopped: bool,
    /// The time of the event at which an equation stopped the run.
    halted: Option<f64>,
    /// Whether this is the context of a lookahead clone, which steps ahead so that its variables can be read.
    is_lookahead: bool,
}

/// The time of a pass. A kernel that takes a `Now` is given it by Siren.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Person { immune_until: f32, is_immune: bool }
/// #[kernel]
/// fn wane(me: &mut Person, now: Now) {
///     me.is_immune = (now.time as f32) < me.immune_until;
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Now {
    /// As [`Context::time`].
    pub time: f64,
    /// As [`Context::dt`].
    pub dt: f64,
    /// As [`Context::step`].
    pub step: u64,
}

/// What a component's contexts share.
#[derive(Debug, Default)]
struct Owner {
    name: String,
    /// The time step that was set for the component, if any, and the number of substeps.
    #[cfg_attr(not(feature = "surrogate"), expect(dead_code))]
    pace: (Option<f64>, u32),
    warned: AtomicBool,
    /// Whether a key has been taken for any random numbers.
    has_keyed: AtomicBool,
}

/// How passes are carried out. These settings change speed and never a result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PassSettings {
    pub(crate) simd: SimdLevel,
    /// Cut even a small pass into many jobs, to bring out a race in a test.
    pub(crate) tiny_chunks: bool,
}

/// A context's progress, as a checkpoint stores it. It holds no random key, so a run can resume from it with any seed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    times: [f64; 3],
    steps: u64,
    actions: u64,
    init_words: u64,
    words: u64,
    stopped: bool,
    halted: Option<f64>,
}

impl Mark {
    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped
    }
}

crate::base::store::stored!("Mark" for Mark { times, steps, actions, init_words, words, stopped, halted });

impl Context {
    pub(crate) fn mark(&self) -> Mark {
        let Self { steps, actions, init_words, stopped, halted, .. } = *self;
        let (times, words) = ([self.time, self.dt, self.end], self.words());
        Mark { times, steps, actions, init_words, words, stopped, halted }
    }

    /// Restores the progress in `mark` to a new context, in place of running `init` and the steps so far.
    pub(crate) fn resumed(self, mark: Mark) -> Self {
        let Mark { times: [time, dt, end], steps, actions, init_words, words, stopped, halted } = mark;
        let (purpose, stream) = (Purpose::Step, Some(self.key.stream(Purpose::Step, 0).at(words)));
        Self { time, dt, end, steps, actions, init_words, stopped, halted, purpose, stream, ..self }
    }

    /// A context for `init`.
    pub(crate) fn new(seed: u64, replicate: u64, component: &str, time: f64, engine: PassSettings) -> Self {
        let key = Key::for_component(seed, replicate, component);
        Self {
            time,
            dt: 0.0,
            end: time,
            start: time,
            timestep: 0.0,
            steps: 0,
            passes: Vec::new(),
            replicate,
            key,
            lasting_key: key,
            stream: None,
            purpose: Purpose::Init,
            instance: None,
            owner: Arc::new(Owner { name: component.to_owned(), pace: (None, 1), ..Owner::default() }),
            engine,
            gpu: None,
            init_words: 0,
            actions: 0,
            stopped: false,
            halted: None,
            is_lookahead: false,
        }
    }

    /// Sends the kernels of a new context to a GPU.
    pub(crate) fn on(self, gpu: Option<Arc<Session>>) -> Self {
        Self { gpu, ..self }
    }

    /// The GPU session, if there is one. This also tells the session which step its next kernels belong to.
    #[cfg(gpu)]
    #[inline]
    pub(crate) fn gpu(&self) -> Option<&Arc<Session>> {
        self.gpu.as_ref().inspect(|gpu| gpu.enter(self.steps))
    }

    /// In a run on the GPU, notes a pass that stays on the CPU.
    #[inline]
    pub(crate) fn note(&self, pass: PassReport) {
        if let Some(gpu) = &self.gpu {
            gpu.note(pass);
        }
    }

    /// Keeps the kernels of `work` on the CPU, and notes them as one pass.
    pub(crate) fn keeping_on_cpu<R>(&mut self, pass: PassReport, work: impl FnOnce(&mut Self) -> R) -> R {
        self.note(pass);
        let (gpu, result) = (self.gpu.take(), work(self));
        self.gpu = gpu;
        result
    }

    /// Tells a new context how its component will be stepped.
    pub(crate) fn paced(self, timestep: Option<f64>, substeps: u32) -> Self {
        let owner = Owner { name: self.owner.name.clone(), pace: (timestep, substeps), ..Owner::default() };
        Self { owner: Arc::new(owner), ..self }
    }

    /// What [`dt`](Self::dt) will be, for a component that asks for this time step.
    #[cfg(feature = "surrogate")]
    pub(crate) fn planned_dt(&self, timestep: f64) -> f64 {
        self.owner.pace.0.unwrap_or(timestep) / f64::from(self.owner.pace.1)
    }

    #[cfg(feature = "surrogate")]
    pub(crate) fn name(&self) -> &str {
        &self.owner.name
    }

    /// Steps draw from a stream of their own, so a change to `init` does not shift their numbers.
    pub(crate) fn finish_init(&mut self) {
        self.init_words = self.words();
        (self.stream, self.purpose) = (None, Purpose::Step);
    }

    fn words(&self) -> u64 {
        self.stream.as_ref().map_or(0, Stream::position)
    }

    /// A copy of this context for a lookahead clone, which steps ahead so that its variables can be read.
    pub(crate) fn scout(&self) -> Self {
        Self { is_lookahead: true, ..self.clone() }
    }

    pub(crate) fn is_lookahead(&self) -> bool {
        self.is_lookahead
    }

    /// Becomes the context of one instance in this step, with random numbers of its own.
    #[inline]
    pub(crate) fn enter(&mut self, instance: AgentId) {
        (self.instance, self.stream) = (Some(instance), None);
        self.passes.clear();
    }

    /// A context for the `init` of instances that appear when this step is over.
    pub(crate) fn for_newcomers(&self) -> Self {
        Self { time: self.end, dt: 0.0, purpose: Purpose::Init, stream: None, ..self.clone() }
    }

    /// Gives all later draws other numbers, except those that are keyed for the whole run.
    pub(crate) fn branch(&mut self, number: u64) {
        (self.key, self.stream) = (self.key.for_branch(number), None);
    }

    /// Gives all later draws other numbers.
    pub(crate) fn redraw(&mut self, number: u64) {
        self.branch(number);
        self.lasting_key = self.key;
    }

    /// False if the component has certainly drawn no random number, of any kind.
    pub(crate) fn may_have_drawn(&self) -> bool {
        self.owner.has_keyed.load(Ordering::Relaxed)
    }

    #[inline]
    fn note_key(&self) {
        if !self.may_have_drawn() {
            self.owner.has_keyed.store(true, Ordering::Relaxed);
        }
    }

    fn own_key(&self) -> Key {
        self.note_key();
        self.instance.map_or(self.key, |id| self.key.for_instance(id.get()))
    }

    /// Runs an action with random numbers of its own, so that taking it changes no step's draws.
    pub(crate) fn act<R>(&mut self, time: f64, action: impl FnOnce(&mut Self) -> R) -> R {
        self.actions += 1;
        let key = self.key.for_action(self.actions);
        let mut own = Self { time, dt: 0.0, end: time, passes: Vec::new(), key, stream: None, ..self.clone() };
        let result = action(&mut own);
        self.stopped = own.stopped;
        result
    }

    pub(crate) fn has_drawn(&self) -> bool {
        self.init_words > 0 || self.words() > 0
    }

    #[inline]
    pub(crate) fn begin_step(&mut self, time: f64, dt: f64, end: f64, timestep: f64) {
        (self.time, self.dt, self.end, self.timestep) = (time, dt, end, timestep);
        self.steps += 1;
        self.passes.clear();
    }

    /// The component's own time at the start of this step, or the time of the event under way. What the step computes
    /// is for [`end_time`](Self::end_time).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let is_winter = ctx.time() % 365.0 < 90.0;
    /// # Ok(()) }
    /// ```
    pub fn time(&self) -> f64 {
        self.time
    }

    #[inline]
    pub(crate) fn timestep(&self) -> f64 {
        self.timestep
    }

    /// The shortest pulse or crossing that an equation's solver is sure to find.
    #[inline]
    pub(crate) fn resolution(&self) -> f64 {
        RESOLUTION * self.timestep
    }

    /// Moves the time to that of an event inside the step.
    #[inline]
    pub(crate) fn set_time(&mut self, time: f64) {
        self.time = time;
    }

    /// The length of this step in the component's own time. It is 0 during `init` and in an action.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let (mut biomass, growth_rate) = (1.0, 0.2);
    /// biomass += growth_rate * biomass * ctx.dt();
    /// # Ok(()) }
    /// ```
    pub fn dt(&self) -> f64 {
        self.dt
    }

    /// The component's own time at the end of this step. Unlike `time() + dt()`, it does not drift.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let born_at = 0.0;
    /// let age_after_step = ctx.end_time() - born_at;
    /// # Ok(()) }
    /// ```
    pub fn end_time(&self) -> f64 {
        self.end
    }

    /// Does `work` once for each multiple of `period` that this step reaches, for a process that is slower than the step.
    ///
    /// The context that `work` gets describes that period: its [`dt`](Self::dt) is the period, and so is that of a
    /// kernel's [`Now`]. So the process is the same whatever the time step, and need not be a whole number of steps long.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[component(timestep = 0.1)]
    /// struct Tissue {
    ///     #[state]
    ///     age: f64,
    /// }
    ///
    /// impl Model for Tissue {
    ///     fn step(&mut self, ctx: &mut Context) -> Result {
    ///         ctx.every(6.0, |ctx| Ok(self.age += ctx.dt()))
    ///     }
    /// }
    ///
    /// assert_eq!(Run::until(20.0).solve(Tissue::default())?.last::<f64>("age")?, 18.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If `work` fails, or the period is not above 0 or fits in the step over a million times.
    pub fn every(&mut self, period: f64, mut work: impl FnMut(&mut Self) -> Result) -> Result {
        let step = (self.time, self.dt, self.end);
        if !(period > 0.0 && self.dt <= 1e6 * period) {
            return Err(Error::usage(format!(
                "the period of `every` must be at least a millionth of the step, not {period}"
            )));
        }
        // A time that is short of a multiple only by rounding has reached it.
        let reached = |time: f64| (time / period + 1e-9 + 8.0 * f64::EPSILON * (time / period).abs()).floor() as i64;
        let outcome = (reached(self.time)..reached(self.end)).try_for_each(|number| {
            let (from, to) = (number as f64 * period, (number + 1) as f64 * period);
            (self.time, self.dt, self.end) =
                if from < self.start { (self.start, to - self.start, to) } else { (from, period, to) };
            work(self)
        });
        (self.time, self.dt, self.end) = step;
        outcome
    }

    /// The number of this step, counting from 1. It is 0 during `init`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let is_census_day = ctx.step() % 7 == 0;
    /// # Ok(()) }
    /// ```
    pub fn step(&self) -> u64 {
        self.steps
    }

    /// The number of this replicate, counting from 0.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let weather_file = format!("weather-{}.csv", ctx.replicate());
    /// # Ok(()) }
    /// ```
    pub fn replicate(&self) -> u64 {
        self.replicate
    }

    /// The id of this instance, inside a [`Duplicated`](crate::Duplicated).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let is_founder = ctx.instance() == Some(AgentId::new(0));
    /// # Ok(()) }
    /// ```
    pub fn instance(&self) -> Option<AgentId> {
        self.instance
    }

    /// The component's sequential random numbers. Passes do not use them.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let incubation_days = ctx.rng().exponential(0.2);
    /// assert!(incubation_days >= 0.0);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn rng(&mut self) -> &mut Stream {
        match self.stream {
            Some(ref mut stream) => stream,
            None => self.open_stream(),
        }
    }

    /// A component has one stream for all its steps, and an instance has one for each.
    #[cold]
    fn open_stream(&mut self) -> &mut Stream {
        let step = if self.instance.is_some() { self.steps } else { 0 };
        self.stream.insert(self.own_key().stream(self.purpose, step))
    }

    /// Ends the run, successfully, once the current sync is complete.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let infected = 0;
    /// if infected == 0 {
    ///     ctx.stop();
    /// }
    /// # Ok(()) }
    /// ```
    pub fn stop(&mut self) {
        self.stopped = true;
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped
    }

    /// Clears the request to stop the run, and returns whether there was one.
    pub(crate) fn take_stop(&mut self) -> bool {
        std::mem::take(&mut self.stopped)
    }

    pub(crate) fn halt(&mut self, time: f64) {
        self.halted = Some(time);
    }

    #[inline]
    pub(crate) fn halted(&self) -> Option<f64> {
        self.halted
    }

    /// Returns the component's name the first time that a warning is due in this run, and `None` after that.
    pub(crate) fn claim_warning(&self) -> Option<&str> {
        (!self.is_lookahead
            && !crate::base::scope::Scope::current().muted
            && !self.owner.warned.swap(true, Ordering::Relaxed))
        .then_some(&self.owner.name)
    }

    pub(crate) fn pass_settings(&self) -> PassSettings {
        self.engine
    }

    /// The key of the next pass under `name`: a kernel's with that of its agent, or nothing for a closure. Passes under
    /// other names do not change it.
    pub(crate) fn next_pass(&mut self, name: &[&str]) -> Key {
        let name = name.iter().fold(0, |hash, part| split(hash, name_hash(part)));
        let at = self.passes.iter().position(|&(known, _)| known == name).unwrap_or_else(|| {
            self.passes.push((name, 0));
            self.passes.len() - 1
        });
        self.passes[at].1 += 1;
        self.own_key().for_pass(self.steps, self.passes[at].1).for_name(name)
    }

    /// A key that is the same throughout this step.
    pub(super) fn step_key(&self) -> Key {
        self.own_key().for_pass(self.steps, u32::MAX)
    }

    /// A key that is the same throughout the run.
    pub(super) fn run_key(&self) -> Key {
        self.note_key();
        self.instance.map_or(self.lasting_key, |id| self.lasting_key.for_instance(id.get()))
    }

    #[inline]
    pub(crate) fn now(&self) -> Now {
        Now { time: self.time, dt: self.dt, step: self.steps }
    }

    /// The key of an SDE's noise in this step. Instances share it, and draw from it by their ids.
    pub(crate) fn noise_key(&self) -> Key {
        self.note_key();
        self.key.for_pass(self.steps, 0)
    }

    /// A seed for a generator that is not Siren's, for `init` or for this step. It does not count as a draw until
    /// [`rng`](Self::rng) is called, so a component that never uses it is still known to be deterministic.
    #[cfg(feature = "python")]
    pub(crate) fn foreign_seed(&self, is_init: bool) -> [u8; 32] {
        self.key.seed(if is_init { Purpose::Init } else { Purpose::Jumps }, self.steps)
    }

    /// The seed of a jump process in this step.
    pub(crate) fn jump_seed(&self) -> [u8; 32] {
        self.own_key().seed(Purpose::Jumps, self.steps)
    }

    pub(crate) fn digest(&self, digest: &mut Digest) {
        digest.word(self.steps);
        digest.word(self.actions);
        digest.word(self.words());
    }
}
