//! One run's work on the device.
//!
//! State is read through `&self`, where no error can be returned. So nothing here fails: the first error is
//! kept, all later work is dropped, and the run asks with [`Session::check`].

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::batch::{Batch, Command};
use super::device::{Device, Program};
use super::statements::{FAULTS, constant, each, given, pure};
use super::trace::{self, Op, Trace, record};
use super::{Array, Wgsl, Word};
use crate::base::error::{Error, Result};
use crate::compute::{PackBackend, PassReport};

/// After this many shaders that can fault, the run waits to see whether one has.
const MOST_SUSPECTS: usize = 1024;
/// The most snapshots that are kept. A growing population needs one of a new size at every step, so only the latest
/// stay.
pub(super) const MOST_SNAPSHOTS: usize = 4;

pub struct Session {
    device: Arc<Device>,
    /// Whether to split arrays and dispatches that would fit, to bring out a mistake in a test.
    tiny_chunks: bool,
    faults: Array,
    failure: OnceLock<Error>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    batch: Batch,
    scratch: FxHashMap<(&'static str, usize), Array>,
    /// Room for copies of arrays of a few sizes, the most recently used last.
    snapshots: Vec<Array>,
    tables: FxHashMap<Vec<u32>, Array>,
    /// Since the faults were last read: each shader that can fault, with its step and its messages.
    faultable_shaders: Vec<(&'static str, u64, Vec<String>)>,
    step: u64,
    passes: Vec<PassReport>,
    /// How many of `passes` have been returned by `news`.
    announced: usize,
    fetched: u64,
}

impl Session {
    /// The given that holds the code of a shader's first fault.
    pub(super) const FIRST_FAULT: &str = "first fault";

    pub(crate) fn open(tiny_chunks: bool) -> Result<Arc<Self>> {
        Self::on(Device::shared()?, tiny_chunks)
    }

    pub(super) fn on(device: Arc<Device>, tiny_chunks: bool) -> Result<Arc<Self>> {
        let faults = Array::new(&device, 1, false)?;
        let mut state = State::default();
        state.batch.tally = Array::new(&device, 1, false)?;
        Ok(Arc::new(Self { device, tiny_chunks, faults, failure: OnceLock::new(), state: Mutex::new(state) }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.check().and_then(|()| work()).map_err(|error| self.failure.set(error)).ok()
    }

    /// Fails if anything is known to have gone wrong. It does not wait for the device.
    pub(crate) fn check(&self) -> Result {
        self.failure.get().cloned().map_or_else(|| self.device.check(), Err)
    }

    /// Waits for all the work, and then checks.
    pub(crate) fn finish(&self) -> Result {
        self.read(None);
        self.check()
    }

    pub(crate) fn adapter(&self) -> &str {
        &self.device.name
    }

    pub(super) fn faults(&self) -> &Array {
        &self.faults
    }

    pub(crate) fn array(&self, words: usize) -> Array {
        self.attempt(|| Array::new(&self.device, words, self.tiny_chunks)).unwrap_or_default()
    }

    /// A scratch array of at least `words` words. It starts as zeros, and then holds what was last left under this
    /// name.
    pub(crate) fn scratch(&self, name: &'static str, number: usize, words: usize) -> Array {
        let mut state = self.state();
        let array = state.scratch.entry((name, number)).or_default();
        if array.len() < words.max(1) {
            *array = self.array(words.max(1));
        }
        array.clone()
    }

    pub(crate) fn upload(&self, words: &[u32]) -> Array {
        let (array, mut bytes) = (self.array(words.len()), bytemuck::cast_slice::<_, u8>(words));
        self.attempt(|| {
            self.device.attempt("a copy of the state", || {
                for piece in array.pieces() {
                    let (own, rest) = bytes.split_at(bytes.len().min(piece.size() as usize));
                    self.device.queue.write_buffer(piece, 0, own);
                    bytes = rest;
                }
            })
        });
        array
    }

    /// [`upload`](Self::upload) for a few words that many passes use.
    pub(crate) fn table(&self, words: Vec<u32>) -> Array {
        self.state().tables.entry(words).or_insert_with_key(|words| self.upload(words)).clone()
    }

    /// The words of an array once all the work is done, unless something has gone wrong.
    pub(crate) fn download(&self, array: &Array) -> Option<Vec<u32>> {
        self.read(Some(array))
    }

    fn read(&self, array: Option<&Array>) -> Option<Vec<u32>> {
        self.attempt(|| {
            let mut state = self.state();
            let mut words = state.batch.read(&self.device, &Vec::from_iter(array.into_iter().chain([&self.faults])))?;
            let (code, faultable_shaders) =
                (!words.pop().unwrap_or(0) as usize, std::mem::take(&mut state.faultable_shaders));
            state.fetched += 4 * words.len() as u64;
            let Some((name, step, messages)) = faultable_shaders.get(code / FAULTS) else { return Ok(words) };
            Err(Error::new(format!(
                "`{name}`, in step {step} on the GPU: {}; the CPU would say where",
                messages[code % FAULTS]
            )))
        })
    }

    fn queue(&self, add: impl FnOnce(&mut State)) {
        let is_overdue = self.attempt(|| {
            let mut state = self.state();
            add(&mut state);
            if state.batch.is_full() {
                state.batch.submit(&self.device)?;
            }
            Ok(state.faultable_shaders.len() >= MOST_SUSPECTS)
        });
        if is_overdue == Some(true) {
            self.read(None);
        }
    }

    pub(crate) fn clear(&self, array: &Array) {
        self.queue(|state| state.batch.commands.push(Command::Clear(array.clone())));
    }

    /// Queues a copy of an array, as it will be after the work queued so far. The copy lasts until the next snapshot of
    /// that size.
    pub(crate) fn snapshot(&self, array: &Array) -> Array {
        let copy = {
            let snapshots = &mut self.state().snapshots;
            let known = snapshots.iter().position(|copy| copy.len() == array.len()).map(|at| snapshots.remove(at));
            snapshots.drain(..snapshots.len().saturating_sub(MOST_SNAPSHOTS - 1));
            snapshots.push(known.unwrap_or_else(|| self.array(array.len())));
            snapshots[snapshots.len() - 1].clone()
        };
        let pairs = array.pieces().iter().cloned().zip(copy.pieces().iter().cloned());
        self.queue(|state| state.batch.commands.extend(pairs.map(|(from, to)| Command::Copy { from, to })));
        copy
    }

    fn dispatch(&self, mut trace: Trace) -> Option<Arc<Program>> {
        let program = self.attempt(|| self.device.program(&trace.shape))?;
        let widest = if self.tiny_chunks { 2 } else { self.device.limits.max_compute_workgroups_per_dimension };
        self.queue(|state| {
            let mut givens = trace.shape.givens.iter();
            if let Some(at) =
                givens.position(|&(name, _)| name == Self::FIRST_FAULT).filter(|at| program.shader.givens.contains(at))
            {
                trace.values[at] = (!((state.faultable_shaders.len() * FAULTS) as u32)).into();
                state.faultable_shaders.push((trace.shape.name, state.step, std::mem::take(&mut trace.faults)));
            }
            state.batch.dispatch(&self.device, Arc::clone(&program), &trace, widest.min(65_535));
        });
        Some(program)
    }

    fn trace(self: &Arc<Self>, name: &'static str, threads: usize, body: impl FnOnce(Word)) -> Trace {
        record(self, name, threads, || {
            body(pure("thread", &[]));
            // Once a thread has run 65,535 loop iterations, Mesa's software adapter silently ends each loop after one
            // iteration.
            if self.device.is_software && trace::with(|trace| trace.shape.nodes.iter().any(|node| node.op == Op::Open))
            {
                let (two, mut turns) = (given("two", 2_u32), constant(0_u32));
                Wgsl.begin("turns");
                each(constant(0)..two, |_| turns = turns + constant(1));
                Wgsl.end();
                turns.below(two).fault(format_args!("its loops take more turns than this software adapter allows"));
            }
        })
    }

    /// Queues one of Siren's own shaders. `body` is given the number of its thread.
    pub(crate) fn launch(self: &Arc<Self>, name: &'static str, threads: usize, body: impl FnOnce(Word)) {
        let trace = self.trace(name, threads, body);
        match trace.refusal {
            Some(reason) => drop(self.failure.set(Error::usage(format!("`{name}` cannot run on the GPU: {reason}")))),
            None => drop(self.dispatch(trace)),
        }
    }

    /// Queues a pass of the model's, and notes where it runs. Returns `false` if it is left to the CPU.
    pub(crate) fn pass(self: &Arc<Self>, pass: PassReport, threads: usize, body: impl FnOnce(Word)) -> bool {
        let trace = self.trace(pass.name(), threads, body);
        if let Some(reason) = trace.refusal {
            self.note(pass.on_cpu(reason));
            return false;
        }
        if let Some(program) =
            self.dispatch(trace).filter(|_| !self.state().passes.iter().any(|known| known.is_like(&pass)))
        {
            self.note(pass.on_gpu(program.shader.wgsl.clone()));
        }
        true
    }

    /// Sets the step number that later faults are reported with.
    pub(crate) fn enter(&self, step: u64) {
        self.state().step = step;
    }

    pub(crate) fn note(&self, pass: PassReport) {
        let passes = &mut self.state().passes;
        if !passes.iter().any(|known| known.is_like(&pass)) {
            passes.push(pass);
        }
    }

    pub(crate) fn passes(&self) -> Vec<PassReport> {
        self.state().passes.clone()
    }

    /// The passes that have first run since this was last asked.
    pub(crate) fn news(&self) -> Vec<PassReport> {
        let State { passes, announced, .. } = &mut *self.state();
        passes[std::mem::replace(announced, passes.len())..].to_vec()
    }

    /// Has the session count a pass that the device never gets, as if the device had dropped it.
    #[cfg(test)]
    pub(super) fn lose_a_pass(&self) {
        self.state().batch.passes += 1;
    }

    #[cfg(test)]
    pub(super) fn snapshots(&self) -> usize {
        self.state().snapshots.len()
    }

    /// How many submissions there have been, and how many bytes of state have come back.
    pub(crate) fn traffic(&self) -> (u64, u64) {
        let state = self.state();
        (state.batch.submissions, state.fetched)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("adapter", &self.adapter()).finish_non_exhaustive()
    }
}

// Without these impls, turning on the `gpu` feature would take both traits from every type that holds a `Session`.
impl std::panic::UnwindSafe for Session {}
impl std::panic::RefUnwindSafe for Session {}
