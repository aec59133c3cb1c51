//! A PDE's rates on its whole mesh, computed in blocks on threads.

use super::bounds::{Bounds, range};
use super::derivatives::Derivative;
use super::exchange::{Sources, Terms};
use super::transport::Transport;
use super::vectors::States;
use crate::agents::context::PassSettings;
use crate::base::error::Result;
use crate::compute::{Cpu, Job, SimdLevel, parallel, reduce, single};
use crate::equations::pulses::{Probes, Window};
use crate::geometry::mesh::{Layout, Samples};

/// How many cells are computed together. One state's block fits in the L1 cache, and no result depends on this size.
const BLOCK: usize = 2048;
/// The fewest blocks worth a job of their own.
const SMALLEST_JOB: usize = 4;

/// Some cells whose rates of reaction are wanted.
pub(super) struct Reactions<'a, 'b> {
    pub(super) t: f64,
    pub(super) layout: &'a Layout,
    pub(super) first: usize,
    pub(super) fields: &'a [&'a [f64]],
    pub(super) rates: &'a mut [&'b mut [f64]],
}

/// A PDE component of any type.
pub(super) trait Fields: Sync {
    /// How many states the PDE has, and how many fields in all.
    fn counts(&self) -> [usize; 2];
    fn field(&self, field: usize) -> (&'static str, &Samples);
    /// The derivatives that a cell is given after the fields' values, each with its field.
    fn derived(&self) -> &'static [(usize, Derivative)];
    /// Calls `visit` with each of the PDE's exchanges, after the state that it acts on and its own name.
    fn exchanges(&mut self, visit: &mut dyn FnMut(usize, &'static str, &mut Sources));
    /// Swaps the values of the PDE's states with `states`.
    fn swap(&mut self, states: &mut [Vec<f64>]);
    fn transports(&self, t: f64, visit: &mut dyn FnMut(&[Transport<'_>]));
    fn event_functions(&self, t: f64, event_functions: &mut [f64]);
    fn react(&self, simd: SimdLevel, block: Reactions<'_, '_>);
}

/// A PDE component, with the settings for evaluating its rates.
pub(super) struct PdeSystem<'a> {
    pub(super) pde: &'a mut dyn Fields,
    pub(super) pass_settings: PassSettings,
    pub(super) window: Window,
    pub(super) terms: &'a [Terms],
    /// Whether the rates may depend on the time.
    pub(super) may_read_time: bool,
    /// The number of the component's time step.
    pub(super) time_step: u64,
}

impl PdeSystem<'_> {
    /// Lends `states` to the component, so that `self` is at the trial point in all that the user wrote.
    pub(super) fn at<R>(
        &mut self,
        states: &mut States,
        t: f64,
        bounds: &[Bounds],
        work: impl FnOnce(Operator<'_>) -> R,
    ) -> R {
        self.pde.swap(states);
        let result = work(Operator {
            pde: self.pde,
            pass_settings: self.pass_settings,
            t: self.window.clamp(single(t)).slot(0),
            bounds,
            terms: self.terms,
        });
        self.pde.swap(states);
        result
    }

    /// The times at which to stop the solver so that it misses no pulse. A weighted sum of each state's rates is
    /// probed.
    pub(super) fn cuts(&mut self, probes: Probes) -> Vec<f64> {
        let mut held: States = (0..self.pde.counts()[0]).map(|k| self.pde.field(k).1.values.clone()).collect();
        let largest = held.iter().map(|values| range(values)[1]).fold(0.0, f64::max);
        // A state at zero may multiply a pulse to come.
        let small = 1e-3 * if largest > 0.0 { largest } else { 1.0 };
        held.iter_mut().flatten().filter(|x| **x == 0.0).for_each(|x| *x = small);
        let mut rates = held.clone();
        // The weights differ, so that what only moves between cells shows too.
        let weight = |i: usize| 1.0 + f64::from((i as u32).wrapping_mul(0x9e37_79b9) >> 8) / f64::from(1 << 24);
        probes.cuts(held.len(), &mut |t, sums| {
            self.at(&mut held, t, &[], |operator| operator.evaluate(&mut rates, None));
            for (sum, rates) in sums.iter_mut().zip(&rates) {
                *sum = reduce(rates.len(), |cells| cells.map(|i| weight(i) * rates[i]).sum::<f64>(), |a, b| a + b);
            }
        })
    }
}

/// Turns rates `f` into a stage: `start + a (states - start) + b (older - start) + c f + d slope`.
#[derive(Clone, Copy)]
pub(super) struct Blend<'a> {
    pub(super) start: &'a States,
    pub(super) older: &'a States,
    pub(super) slope: &'a States,
    pub(super) weights: [f64; 4],
}

/// Work on a state's rates in a block, given the state, its transport and the block's first cell.
type Finish<'a> = &'a (dyn Fn(usize, &Transport<'_>, usize, &mut [f64]) + Sync);

/// A component, with its states at some trial values.
#[derive(Clone, Copy)]
pub(super) struct Operator<'a> {
    pub(super) pde: &'a dyn Fields,
    pub(super) pass_settings: PassSettings,
    pub(super) t: f64,
    pub(super) bounds: &'a [Bounds],
    pub(super) terms: &'a [Terms],
}

impl Operator<'_> {
    pub(super) fn layout(&self) -> &Layout {
        &self.pde.field(0).1.layout
    }

    /// The size of a block, and how many make a job.
    pub(super) fn cut(&self) -> (usize, usize) {
        if self.pass_settings.tiny_chunks { (37, 1) } else { (BLOCK, SMALLEST_JOB) }
    }

    /// Every field's values in a block. A field that has no mesh reads as zero.
    pub(super) fn block(&self, first: usize, len: usize) -> Vec<&[f64]> {
        static ZEROS: [f64; BLOCK] = [0.0; BLOCK];
        let part = |k| self.pde.field(k).1.values.get(first..first + len).unwrap_or(&ZEROS[..len]);
        (0..self.pde.counts()[1]).map(part).collect()
    }

    pub(super) fn react(&self, first: usize, fields: &[&[f64]], rates: &mut [&mut [f64]]) {
        let react = |fields: &[&[f64]], rates: &mut [&mut [f64]]| {
            self.pde
                .react(self.pass_settings.simd, Reactions { t: self.t, layout: self.layout(), first, fields, rates });
        };
        if !self.bounds.iter().any(|bounds| bounds.clipped) {
            return react(fields, rates);
        }
        let clip =
            |(bounds, values): (&Bounds, &&[f64])| bounds.clipped.then(|| values.iter().map(|x| x.max(0.0)).collect());
        let clipped: Vec<Option<Vec<f64>>> = self.bounds.iter().zip(fields).map(clip).collect();
        let own = |k: usize| clipped.get(k).and_then(Option::as_deref).unwrap_or(fields[k]);
        react(&Vec::from_iter((0..fields.len()).map(own)), rates);
    }

    /// For each block, its part of each of some fields.
    pub(super) fn blocks<'v>(&self, all: impl Iterator<Item = &'v mut Vec<f64>>) -> Vec<Vec<&'v mut [f64]>> {
        let size = self.cut().0;
        let mut blocks: Vec<Vec<&mut [f64]>> = (0..self.layout().len().div_ceil(size)).map(|_| Vec::new()).collect();
        for values in all {
            blocks.iter_mut().zip(values.chunks_mut(size)).for_each(|(block, part)| block.push(part));
        }
        blocks
    }

    /// Puts the rates of reaction in `out`, with those of any agents, and then calls `finish` on each state's part of
    /// each block.
    fn in_blocks(self, out: &mut States, finish: Finish<'_>) {
        let ((size, job), mut blocks) = (self.cut(), self.blocks(out.iter_mut()));
        self.pde.transports(self.t, &mut |transports| {
            let of_block = |(k, rates): (usize, &mut Vec<&mut [f64]>)| {
                let (first, len) = (k * size, rates[0].len());
                let derived = self.derive(transports, first, len);
                let mut fields = self.block(first, len);
                fields.extend(derived.iter().map(Vec::as_slice));
                self.react(first, &fields, rates);
                for (state, (rates, transport)) in rates.iter_mut().zip(transports).enumerate() {
                    self.terms[state].add_to(first, fields[state], rates);
                    finish(state, transport, first, rates);
                }
            };
            parallel::for_each(blocks.chunks_mut(job).enumerate(), |(k, blocks)| {
                (k * job..).zip(blocks).for_each(of_block)
            });
        });
    }

    /// Puts the rates in `out`, or what `blend` makes of them.
    pub(super) fn evaluate(self, out: &mut States, blend: Option<Blend<'_>>) {
        self.in_blocks(out, &|state, transport, first, rates| self.transport(state, transport, first, rates, blend));
    }

    /// Puts the rates in `out`, without those of transport.
    pub(super) fn reactions(self, out: &mut States) {
        self.in_blocks(out, &|_, _, _, _| {});
    }

    /// Completes the rates of one state in the cells from `first` on.
    pub(super) fn transport(
        &self,
        state: usize,
        transport: &Transport<'_>,
        first: usize,
        rates: &mut [f64],
        blend: Option<Blend<'_>>,
    ) {
        let (field, terms) = (self.pde.field(state).1, &self.terms[state]);
        self.pass_settings.simd.run(Move { field, transport, terms, state, first, rates, blend });
    }

    /// The largest of each of the transports' [`bounds`](Transport::bounds).
    pub(super) fn transport_bounds(self) -> Result<[f64; 2]> {
        let mut outcome = Ok([0.0; 2]);
        self.pde.transports(self.t, &mut |transports| {
            outcome = transports.iter().enumerate().try_fold([0.0_f64; 2], |[radius, courant], (state, transport)| {
                let place = || format!("`{}` at its own time {}", self.pde.field(state).0, self.t);
                let own = transport.bounds(self.layout()).map_err(|error| error.within(place()))?;
                Ok([radius.max(own[0]), courant.max(own[1])])
            });
        });
        outcome
    }
}

/// The work for one state in one block after its reactions: transport, and then any blending into a stage.
struct Move<'a> {
    field: &'a Samples,
    transport: &'a Transport<'a>,
    terms: &'a Terms,
    state: usize,
    first: usize,
    rates: &'a mut [f64],
    blend: Option<Blend<'a>>,
}

impl Job for Move<'_> {
    type Output = ();

    inline! {
        fn scalar(self) {
            let Self { field: field @ Samples { layout, values }, transport, terms, state, first, rates, blend } = self;
            // A coefficient on another mesh is reported when the next step starts.
            if transport.fits(layout) {
                transport.apply(layout, values, first, rates);
                terms.hold(field, transport, first, rates);
            }
            if let Some(Blend { start, older, slope, weights: [a, b, c, d] }) = blend {
                let [now, start, older, slope] = [values, &start[state], &older[state], &slope[state]].map(|all| &all[first..][..rates.len()]);
                for i in 0..rates.len() {
                    rates[i] = start[i] + (a * (now[i] - start[i]) + b * (older[i] - start[i]) + c * rates[i] + d * slope[i]);
                }
            }
        }

        fn packed<B: Cpu>(self, _: B) { self.scalar() }
    }
}
