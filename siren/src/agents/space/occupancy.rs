//! The index of a grid: who is in each cell, and which cells are empty.

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer, stored};
use crate::compute::random::Random;
use crate::geometry::grid::Numbered;

/// A number for each cell, nearly all of them 0.
pub trait Table: Stored + Clone + Default + Send + Sync {
    /// The memory that a cell with 0 takes.
    const BYTES_PER_CELL: u64;

    fn new(cells: u64) -> Self;
    fn get(&self, cell: u64) -> u32;
    fn set(&mut self, cell: u64, value: u32);
    /// The values of `len` consecutive cells, from `first` on.
    fn run(&self, first: u64, len: usize) -> impl Iterator<Item = u32>;
    /// The cells whose value is not 0, in order.
    fn used(&self) -> Vec<u64>;
    /// Asks the processor to bring a cell into its cache, if its place in memory is known.
    fn prefetch(&self, _cell: u64) {}
}

impl Table for Vec<u32> {
    const BYTES_PER_CELL: u64 = 4;

    inline! {
        fn new(cells: u64) -> Self { vec![0; cells as usize] }
        fn get(&self, cell: u64) -> u32 { self[cell as usize] }
        fn prefetch(&self, cell: u64) { prefetch_index(self, cell as usize) }
        fn set(&mut self, cell: u64, value: u32) { self[cell as usize] = value }
        fn run(&self, first: u64, len: usize) -> impl Iterator<Item = u32> { self[first as usize..][..len].iter().copied() }
    }

    fn used(&self) -> Vec<u64> {
        (0..).zip(self).filter(|&(_, &value)| value != 0).map(|(cell, _)| cell).collect()
    }
}

impl Table for FxHashMap<u64, u32> {
    const BYTES_PER_CELL: u64 = 0;

    inline! {
        fn new(_: u64) -> Self { Self::default() }
        fn get(&self, cell: u64) -> u32 { self.get(&cell).copied().unwrap_or(0) }
        fn set(&mut self, cell: u64, value: u32) { if value == 0 { self.remove(&cell) } else { self.insert(cell, value) }; }
        fn run(&self, first: u64, len: usize) -> impl Iterator<Item = u32> { (first..).take(len).map(|cell| Table::get(self, cell)) }
    }

    fn used(&self) -> Vec<u64> {
        let mut cells: Vec<_> = self.keys().copied().collect();
        cells.sort_unstable();
        cells
    }
}

/// An agent's links in the list of its cell. Like the table's values, each is a slot plus 1, or 0 for none.
#[derive(Clone, Copy, Debug, Default)]
struct Chain {
    previous: u32,
    next: u32,
}

/// The empty cells, and the place of each in that list.
#[derive(Clone, Debug)]
struct Vacancies<T> {
    cells: Vec<u64>,
    places: T,
}

#[derive(Clone, Debug)]
pub struct Occupancy<T> {
    area: u64,
    /// The latest arrival in each cell.
    heads: T,
    /// Each agent's links in the list of its cell, by slot. An exclusive grid has none.
    chains: Vec<Chain>,
    exclusive: bool,
    occupied: u64,
    /// The empty cells. They are listed only while the grid is so full that finding one by random tries would be slow.
    vacancies: Option<Vacancies<T>>,
}

impl<T: Table> Occupancy<T> {
    pub(crate) fn of_area(area: u64, exclusive: bool) -> Self {
        Self { area, heads: T::new(area), chains: Vec::new(), exclusive, occupied: 0, vacancies: None }
    }

    pub(crate) fn vacant(&self) -> u64 {
        self.area - self.occupied
    }

    /// The slot of the latest arrival in a cell.
    #[inline]
    pub(crate) fn first(&self, cell: u64) -> Option<usize> {
        (self.heads.get(cell) as usize).checked_sub(1)
    }

    #[inline]
    pub(crate) fn prefetch(&self, cell: u64) {
        self.heads.prefetch(cell);
    }

    /// The slot of the agent that arrived in a cell before the one in `slot`.
    #[inline]
    pub(crate) fn after(&self, slot: usize) -> Option<usize> {
        (self.chains.get(slot)?.next as usize).checked_sub(1)
    }

    /// For each of some consecutive cells, the slot of its latest arrival plus 1, or 0.
    #[inline]
    pub(super) fn heads(&self, first: u64, cells: usize) -> impl Iterator<Item = u32> {
        self.heads.run(first, cells)
    }

    #[inline]
    pub(super) fn is_exclusive(&self) -> bool {
        self.exclusive
    }

    /// Records that the agent in `slot` is in `cell`. On an exclusive grid, `cell` must be empty.
    #[inline]
    pub(crate) fn enter(&mut self, slot: usize, cell: u64) {
        let next = self.heads.get(cell);
        self.heads.set(cell, slot as u32 + 1);
        if !self.exclusive {
            if slot == self.chains.len() {
                self.chains.push(Chain::default());
            }
            self.chains[slot] = Chain { previous: 0, next };
            if next != 0 {
                self.chains[next as usize - 1].previous = slot as u32 + 1;
                return;
            }
        }
        self.occupied += 1;
        if self.vacancies.is_some() || self.area - self.occupied < self.area / 16 {
            self.filled(cell);
        }
    }

    #[inline]
    pub(crate) fn leave(&mut self, slot: usize, cell: u64) {
        let Chain { previous, next } = self.chains.get(slot).copied().unwrap_or_default();
        self.join(cell, previous, next, next, previous);
        if previous | next == 0 {
            self.occupied -= 1;
            if self.vacancies.is_some() {
                self.emptied(cell);
            }
        }
    }

    /// Makes `previous` lead on to `forward`, and `next` lead back to `backward`.
    #[inline]
    fn join(&mut self, cell: u64, previous: u32, forward: u32, next: u32, backward: u32) {
        match previous {
            0 => self.heads.set(cell, forward),
            _ => self.chains[previous as usize - 1].next = forward,
        }
        if next != 0 {
            self.chains[next as usize - 1].previous = backward;
        }
    }

    /// After the agent in `slot` has left, gives that slot to the last agent, which is in `cell`, unless `slot` was the
    /// last.
    #[inline]
    pub(crate) fn close_gap(&mut self, slot: usize, last: usize, cell: u64) {
        let chain = self.chains.pop().unwrap_or_default();
        if slot != last {
            self.join(cell, chain.previous, slot as u32 + 1, chain.next, slot as u32 + 1);
            if let Some(own) = self.chains.get_mut(slot) {
                *own = chain;
            }
        }
    }

    fn filled(&mut self, cell: u64) {
        if let Some(Vacancies { cells, places }) = &mut self.vacancies {
            let place = places.get(cell);
            cells.swap_remove(place as usize);
            cells.get(place as usize).into_iter().for_each(|&moved| places.set(moved, place));
            places.set(cell, 0);
        } else {
            self.list_vacancies((0..self.area).filter(|&cell| self.heads.get(cell) == 0).collect());
        }
    }

    fn list_vacancies(&mut self, cells: Vec<u64>) {
        let mut places = T::new(self.area);
        cells.iter().zip(0..).for_each(|(&cell, place)| places.set(cell, place));
        self.vacancies = Some(Vacancies { cells, places });
    }

    fn emptied(&mut self, cell: u64) {
        // The list is made below 1/16 vacant and dropped above 1/8, and that gap pays for making it again.
        match &mut self.vacancies {
            Some(Vacancies { cells, places }) if self.area - self.occupied <= self.area / 8 => {
                places.set(cell, cells.len() as u32);
                cells.push(cell);
            }
            _ => self.vacancies = None,
        }
    }

    /// A uniformly random empty cell, in at most 32 tries on average.
    #[inline]
    pub(crate) fn random_empty<L: Numbered>(&self, lattice: &L, rng: &mut impl Random) -> Option<L::Cell> {
        match &self.vacancies {
            _ if self.occupied == self.area => None,
            Some(Vacancies { cells, .. }) => Some(lattice.numbered(cells[rng.below(cells.len() as u32) as usize])),
            None => std::iter::repeat_with(|| lattice.any_cell(rng))
                .find(|&cell| self.heads.get(lattice.number_within(cell)) == 0),
        }
    }
}

// Version 1 of a checkpoint holds the index itself.
stored!("Chain" for Chain { previous, next });
stored!("Vacancies" [T: Table] for Vacancies<T> { cells, places });

/// A checkpoint holds each cell's agents in order, and the order of any list of empty cells. Both follow from the
/// history and not from the lanes.
impl<T: Table> Stored for Occupancy<T> {
    fn layout(layout: &mut Layout) {
        layout.name("Occupancy");
    }

    fn store(&self, out: &mut Writer) {
        let agents = |cell| {
            std::iter::successors(self.first(cell), |&slot| self.after(slot)).map(move |slot| (cell, slot as u32))
        };
        let latest_first: Vec<_> = self.heads.used().into_iter().flat_map(agents).collect();
        out.put(&(self.area, self.exclusive, latest_first, self.vacancies.as_ref().map(|it| it.cells.clone())));
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        if from.version() == 1 {
            let ((area, heads, chains), (exclusive, occupied, vacancies)) = from.take()?;
            return Ok(Self { area, heads, chains, exclusive, occupied, vacancies });
        }
        let (area, exclusive): (u64, bool) = from.take()?;
        let (latest_first, vacancies) = (from.take::<Vec<(u64, u32)>>()?, from.take::<Option<Vec<u64>>>()?);
        let is_valid = |&(cell, slot): &(u64, u32)| cell < area && (slot as usize) < latest_first.len();
        Reader::expect(latest_first.iter().all(is_valid) && vacancies.iter().flatten().all(|&cell| cell < area))?;
        crate::base::memory::check(u128::from(area) * u128::from(T::BYTES_PER_CELL), "a grid")?;
        let mut loaded = Self::of_area(area, exclusive);
        loaded.chains.resize(if exclusive { 0 } else { latest_first.len() }, Chain::default());
        latest_first.iter().rev().for_each(|&(cell, slot)| loaded.enter(slot as usize, cell));
        loaded.vacancies = None;
        vacancies.into_iter().for_each(|cells| loaded.list_vacancies(cells));
        Ok(loaded)
    }
}
