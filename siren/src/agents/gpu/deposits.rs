//! Deposits on the GPU.
//!
//! Each call in a kernel that deposits has an entry for each thread: a cell's number and an amount. After the pass,
//! atomic operations apply the entries to the layer. They only compare or add integers, so their order cannot change
//! the result.

use std::cell::RefCell;
use std::sync::Arc;

use crate::agents::Amount;
use crate::agents::deposits::DepositKind;
use crate::compute::gpu::{
    self, Access, Arg, Array, Bound, On, Session, Wgsl, Word, block, constant, is_in_loop, pure, refuse, session,
    words_of,
};
use crate::geometry::grid::DenseNumberGrid2D;

/// The cell of an entry with no deposit.
const NOWHERE: u32 = u32::MAX;

#[derive(Default)]
pub struct PendingDeposits(RefCell<Option<Entries>>);

struct Entries {
    array: Array,
    bound: Bound,
    threads: usize,
    ways: Vec<DepositKind>,
}

fn from_word<T: Amount>(word: Word) -> On<T> {
    On::from_words(Wgsl, &mut std::iter::repeat(word))
}

/// The index of thread 0's entry for the kernel's deposit number `place`. The number of threads is a shader parameter,
/// so that one shader serves for any number.
fn first_entry(place: usize, threads: usize) -> Word {
    if place == 0 { constant(0) } else { constant(place as u32) * gpu::given("entries", threads as u32) }
}

fn parts(fixed: Arg) -> [Word; 3] {
    let [low, middle, high, _] = gpu::parts(fixed);
    [low, middle, high]
}

fn whole([low, middle, high]: [Word; 3]) -> Arg {
    gpu::four([low, middle, high, constant(0)])
}

/// Sign-extends an integer to 96 bits.
fn widen<T: Amount>(value: On<T>) -> [Word; 3] {
    let sign = value.below(value.of(0.0)).select(constant(u32::MAX), constant(0));
    [value.cast(), sign, sign]
}

impl PendingDeposits {
    pub(super) fn enter<T: Amount>(
        &self,
        way: DepositKind,
        (thread, threads): (Word, usize),
        live: On<bool>,
        cell: Word,
        amount: On<T>,
    ) {
        if size_of::<T>() > 4 {
            return refuse("it deposits numbers of 64 bits");
        } else if is_in_loop() {
            return refuse("it deposits in a loop whose length varies");
        }
        let mut entries = self.0.borrow_mut();
        let Entries { array, bound, ways, .. } = entries.get_or_insert_with(|| Entries {
            array: Array::default(),
            bound: Bound::unique("deposits", Access::Write),
            threads,
            ways: Vec::new(),
        });
        let first = (thread + first_entry(ways.len(), threads)) * constant(2);
        ways.push(way);
        *array = session().scratch("deposits", bound.number(), 2 * ways.len() * threads);
        bound.supply(array);
        bound.set(constant(true), first, live.select(cell, constant(NOWHERE)));
        bound.set(live, first + constant(1), words_of(amount)[0]);
    }

    pub(super) fn settle<T: Amount>(self, grid: &mut DenseNumberGrid2D<T>, gpu: &Arc<Session>) {
        let Some(entries) = self.0.into_inner() else { return };
        let layer = grid.lend_mut(gpu);
        for way in [DepositKind::Raise, DepositKind::Lower] {
            entries.each(gpu, "raise or lower", way, |live, cell, word| {
                let (layer, offer) = (Bound::new("layer", &layer, Access::Atomic), from_word::<T>(word));
                live.repeat(|_| {
                    let old = layer.get(cell);
                    let wins = if way == DepositKind::Raise {
                        from_word::<T>(old).below(offer)
                    } else {
                        offer.below(from_word(old))
                    };
                    wins & !layer.replace(wins, cell, old, word)
                });
            });
        }
        if entries.ways.contains(&DepositKind::Add) {
            entries.add::<T>(gpu, &layer, &gpu.scratch("sums", 0, 4 * grid.area() as usize));
        }
    }
}

impl Entries {
    /// Launches `body` on the entries of one way, with whether each has a deposit, its cell and its amount.
    fn each(&self, gpu: &Arc<Session>, name: &'static str, way: DepositKind, body: impl Fn(On<bool>, Word, Word)) {
        if !self.ways.contains(&way) {
            return;
        }
        gpu.launch(name, self.threads, |thread| {
            let entries = Bound::new("deposits", &self.array, Access::Read);
            for place in (0..self.ways.len()).filter(|&place| self.ways[place] == way) {
                let entry: Vec<_> = entries.record(thread + first_entry(place, self.threads), 2).collect();
                body(!entry[0].equals(constant(NOWHERE)), entry[0], entry[1]);
            }
        });
    }

    /// Applies the additions to `layer`. `sums` has four words for each cell, which start and end as zeros: the largest
    /// exponent, and the sum.
    fn add<T: Amount>(&self, gpu: &Arc<Session>, layer: &Array, sums: &Array) {
        let place = |cell: Word, k: u32| cell * constant(4) + constant(k);
        let sums = || Bound::new("sums", sums, Access::Atomic);
        self.each(gpu, "scale deposits", DepositKind::Add, |live, cell, word| {
            sums().raise(live, place(cell, 0), (word.shr_all(23) & constant(255)).max(constant(1)));
        });
        self.each(gpu, "sum deposits", DepositKind::Add, |live, cell, word| {
            let float = || {
                parts(block(
                    "fixed_from_float($0, $1)",
                    &[word.arg, sums().get(place(live.select(cell, constant(0)), 0)).arg],
                ))
            };
            let mut carry = constant(0);
            for (k, part) in (1..).zip(if T::IS_FLOAT { float() } else { widen(from_word::<T>(word)) }) {
                let more = part + carry;
                let sum = sums().add(live & !more.equals(constant(0)), place(cell, k), more) + more;
                carry = (more.below(part) | sum.below(more)).select(constant(1), constant(0));
            }
        });
        self.each(gpu, "add", DepositKind::Add, |live, cell, _| {
            // Whichever of a cell's entries runs first adds the whole sum to the layer.
            let (largest, layer) = (sums().take(live, place(cell, 0)), Bound::new("layer", layer, Access::Write));
            let is_first = !largest.equals(constant(0));
            let sum = whole([1, 2, 3].map(|k| sums().take(is_first, place(cell, k))));
            let value = layer.item::<T>(is_first.select(cell, constant(0)));
            let (total, fits) = if T::IS_FLOAT {
                let total = value.cast::<f32>() + pure("float_from_fixed($0, $1)", &[sum, largest.arg]);
                (total.cast::<T>(), total.is_finite())
            } else {
                let exact = parts(block("fixed_add($0, $1)", &[sum, whole(widen(value))]));
                let total = exact[0].cast::<T>();
                (total, widen(total).into_iter().zip(exact).fold(constant(true), |same, (a, b)| same & a.equals(b)))
            };
            (is_first & !fits)
                .fault(format_args!("the deposits in a cell overflow its `{}`", std::any::type_name::<T>()));
            layer.set_item(is_first, cell, total);
        });
    }
}
