//! A PDE's rates on its whole mesh, computed in blocks on threads.

use crate::compute::parallel;

use super::bounds::Bounds;
use super::transport::Transport;
use crate::agents::context::PassSettings;
use crate::base::error::Result;
use crate::compute::{Cpu, Job, SimdLevel};
use crate::geometry::mesh::{Layout, Samples};

/// How many cells are computed together. One state's block fits in the L1 cache, and no result depends on this size.
const BLOCK: usize = 2048;
/// The fewest blocks worth a job of their own.
const SMALLEST_JOB: usize = 4;

/// The values of each state, or their rates.
pub(super) type States = Vec<Vec<f64>>;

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
    /// Swaps the values of the PDE's states with `states`.
    fn swap(&mut self, states: &mut [Vec<f64>]);
    fn transports(&self, t: f64, visit: &mut dyn FnMut(&[Transport<'_>]));
    fn event_functions(&self, t: f64, event_functions: &mut [f64]);
    fn react(&self, simd: SimdLevel, block: Reactions<'_, '_>);
}

/// Turns rates `f` into a stage: `start + a (states - start) + b (older - start) + c f + d slope`.
#[derive(Clone, Copy)]
pub(super) struct Blend<'a> {
    pub(super) start: &'a States,
    pub(super) older: &'a States,
    pub(super) slope: &'a States,
    pub(super) weights: [f64; 4],
}

/// A component, with its states at some trial values.
#[derive(Clone, Copy)]
pub(super) struct Operator<'a> {
    pub(super) pde: &'a dyn Fields,
    pub(super) pass_settings: PassSettings,
    pub(super) t: f64,
    pub(super) bounds: &'a [Bounds],
}

impl Operator<'_> {
    fn layout(&self) -> &Layout {
        &self.pde.field(0).1.layout
    }

    /// The size of a block, and how many make a job.
    fn cut(&self) -> (usize, usize) {
        if self.pass_settings.tiny_chunks { (37, 1) } else { (BLOCK, SMALLEST_JOB) }
    }

    /// Every field's values in a block. A field that has no mesh reads as zero.
    fn block(&self, first: usize, len: usize) -> Vec<&[f64]> {
        static ZEROS: [f64; BLOCK] = [0.0; BLOCK];
        let part = |k| self.pde.field(k).1.values.get(first..first + len).unwrap_or(&ZEROS[..len]);
        (0..self.pde.counts()[1]).map(part).collect()
    }

    fn react(&self, first: usize, fields: &[&[f64]], rates: &mut [&mut [f64]]) {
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

    /// Puts the rates in `out`, or what `blend` makes of them.
    pub(super) fn evaluate(self, out: &mut States, blend: Option<Blend<'_>>) {
        let (size, job) = self.cut();
        let mut blocks: Vec<Vec<&mut [f64]>> = (0..self.layout().len().div_ceil(size)).map(|_| Vec::new()).collect();
        for rates in out {
            blocks.iter_mut().zip(rates.chunks_mut(size)).for_each(|(block, part)| block.push(part));
        }
        self.pde.transports(self.t, &mut |transports| {
            let of_block = |(k, rates): (usize, &mut Vec<&mut [f64]>)| {
                let first = k * size;
                self.react(first, &self.block(first, rates[0].len()), rates);
                for (state, (rates, transport)) in rates.iter_mut().zip(transports).enumerate() {
                    self.pass_settings.simd.run(Move {
                        field: self.pde.field(state).1,
                        transport,
                        state,
                        first,
                        rates,
                        blend,
                    });
                }
            };
            parallel::for_each(blocks.chunks_mut(job).enumerate(), |(k, blocks)| {
                (k * job..).zip(blocks).for_each(of_block)
            });
        });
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

    /// About the largest spectral radius of the reactions in any cell.
    ///
    /// It is Gershgorin's bound with each pair of entries across the diagonal replaced by their geometric mean, so that
    /// the units of the states do not matter. Each state is nudged by at least its entry in `floors`.
    pub(super) fn reaction_radius(self, floors: &[f64]) -> f64 {
        let ((size, job), states, len) = (self.cut(), self.pde.counts()[0], self.layout().len());
        let of_block = |first: usize| {
            let len = size.min(len - first);
            let fields = self.block(first, len);
            let rates_at = |fields: &[&[f64]]| {
                let mut rates = vec![0.0; states * len];
                self.react(first, fields, &mut rates.chunks_mut(len).collect::<Vec<_>>());
                rates
            };
            let base = rates_at(&fields);
            let column = |j: usize| {
                let nudged: Vec<_> = fields[j].iter().map(|x| x + 1e-7 * x.abs() + floors[j].max(1e-100)).collect();
                let mut moved = fields.clone();
                moved[j] = &nudged;
                let mut slopes = rates_at(&moved);
                for (slopes, base) in slopes.chunks_mut(len).zip(base.chunks(len)) {
                    (0..len).for_each(|i| slopes[i] = ((slopes[i] - base[i]) / (nudged[i] - fields[j][i])).abs());
                }
                slopes
            };
            let columns: Vec<_> = (0..states).map(column).collect();
            let row = |i: usize, cell: usize| -> f64 {
                (0..states).map(|j| (columns[j][i * len + cell] * columns[i][j * len + cell]).sqrt()).sum()
            };
            (0..states)
                .flat_map(|i| (0..len).map(move |cell| (i, cell)))
                .map(|(i, cell)| row(i, cell))
                .fold(0.0, f64::max)
        };
        let of_job =
            |first: usize| (first..len.min(first + job * size)).step_by(size).map(of_block).fold(0.0, f64::max);
        parallel::map((0..len).step_by(job * size), of_job).into_iter().fold(0.0, f64::max)
    }
}

/// The work for one state in one block after its reactions: transport, and then any blending into a stage.
struct Move<'a> {
    field: &'a Samples,
    transport: &'a Transport<'a>,
    state: usize,
    first: usize,
    rates: &'a mut [f64],
    blend: Option<Blend<'a>>,
}

impl Job for Move<'_> {
    type Output = ();

    inline! {
        fn scalar(self) {
            let Self { field: Samples { layout, values }, transport, state, first, rates, blend } = self;
            // A coefficient on another mesh is reported when the next step starts.
            if transport.fits(layout) {
                transport.apply(layout, values, first, rates);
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
