//! What a component is given when it starts and when it steps.

use crate::compute::SimdLevel;
use crate::random::{Key, Purpose, Stream};
use crate::value::Digest;

/// A component's view of the run: its time, its random numbers, and a way to end early.
#[derive(Clone, Debug)]
pub struct Context {
    time: f64,
    dt: f64,
    end: f64,
    steps: u64,
    passes: u32,
    replicate: u64,
    key: Key,
    stream: Stream,
    engine: Engine,
    /// How many words `init` drew.
    init_words: u64,
    /// How many actions have been taken.
    actions: u64,
    stopped: bool,
}

/// How passes are carried out. It changes speed and never a result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Engine {
    pub(crate) simd: SimdLevel,
    /// Cut even a small pass into many jobs, to bring out a race in a test.
    pub(crate) finely_cut: bool,
}

impl Context {
    /// A context for `init`.
    pub(crate) fn new(seed: u64, replicate: u64, component: &str, time: f64, engine: Engine) -> Self {
        let key = Key::for_component(seed, replicate, component);
        let stream = key.stream(Purpose::Init);
        Self {
            time,
            dt: 0.0,
            end: time,
            steps: 0,
            passes: 0,
            replicate,
            key,
            stream,
            engine,
            init_words: 0,
            actions: 0,
            stopped: false,
        }
    }

    /// Steps draw from a stream of their own, so a change to `init` does not shift their numbers.
    pub(crate) fn finish_init(&mut self) {
        self.init_words = self.stream.position();
        self.stream = self.key.stream(Purpose::Step);
    }

    /// Lends an action random numbers of its own, so that taking it shifts no step's.
    pub(crate) fn act<R>(&mut self, time: f64, action: impl FnOnce(&mut Self) -> R) -> R {
        self.actions += 1;
        let key = self.key.for_action(self.actions);
        let mut own =
            Self { time, dt: 0.0, end: time, passes: 0, key, stream: key.stream(Purpose::Step), ..self.clone() };
        let result = action(&mut own);
        self.stopped = own.stopped;
        result
    }

    pub(crate) fn has_drawn(&self) -> bool {
        self.init_words > 0 || self.stream.position() > 0
    }

    #[inline]
    pub(crate) fn begin_step(&mut self, time: f64, dt: f64, end: f64) {
        (self.time, self.dt, self.end) = (time, dt, end);
        self.steps += 1;
        self.passes = 0;
    }

    /// The component's own time at the start of this step, or that of the event under way. What the step computes is for [`end_time`](Self::end_time).
    pub fn time(&self) -> f64 {
        self.time
    }

    /// For an event inside the step.
    #[inline]
    pub(crate) fn set_time(&mut self, time: f64) {
        self.time = time;
    }

    /// The length of this step in the component's own time. It is 0 during `init` and in an action.
    pub fn dt(&self) -> f64 {
        self.dt
    }

    /// The component's own time at the end of this step. Unlike `time() + dt()`, it does not drift.
    pub fn end_time(&self) -> f64 {
        self.end
    }

    /// The number of this step, counting from 1. It is 0 during `init`.
    pub fn step(&self) -> u64 {
        self.steps
    }

    /// The number of this replicate, counting from 0.
    pub fn replicate(&self) -> u64 {
        self.replicate
    }

    /// The component's sequential random numbers. Passes do not use them.
    #[inline]
    pub fn rng(&mut self) -> &mut Stream {
        &mut self.stream
    }

    /// Ends the run, successfully, once the current sync is complete.
    pub fn stop(&mut self) {
        self.stopped = true;
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub(crate) fn engine(&self) -> Engine {
        self.engine
    }

    /// The key of the next pass in this step.
    pub(crate) fn next_pass(&mut self) -> Key {
        self.passes += 1;
        self.key.for_pass(self.steps, self.passes)
    }

    pub(crate) fn digest(&self, digest: &mut Digest) {
        digest.word(self.steps);
        digest.word(self.actions);
        digest.word(self.stream.position());
    }
}
