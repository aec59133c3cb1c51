//! A grid's geometry and values in a shader.

use std::sync::Arc;

use glam::IVec2;

use super::{DenseNumberGrid2D, Lattice};
use crate::compute::gpu::{Access, Array, Bound, On, Session, Wgsl, Word, constant, decode, encode, given};
use crate::compute::{Float, Packed, PassReport, Vector};

/// How many groups of four words a thread takes, where each group is little work.
const RUN: u32 = 4;

impl On<i32> {
    /// Wraps a coordinate into `0..size`. It must be no more than `size` outside that range.
    pub(crate) fn wrap_once(self, size: Self) -> Self {
        self.below(constant(0)).select(self + size, size.at_most(self).select(self - size, self))
    }
}

/// Wraps a cell on a torus of this size, or brings it back from beyond a wall.
pub(crate) fn confine_traced<V: Vector<Coordinate = i32>>(cell: On<V>, size: V, wraps: bool) -> On<V> {
    let confine = |at: On<i32>, size: On<i32>| match wraps {
        true => at.remainder(size, constant(true)).wrap_once(size),
        false => at.clamp(constant(0), size - constant(1)),
    };
    cell.zip(constant(size), confine)
}

impl Lattice {
    pub(crate) fn holds_traced(&self, cell: On<IVec2>) -> On<bool> {
        let IVec2 { x: width, y: height } = self.size();
        cell.x.cast::<u32>().below(constant(width as u32)) & cell.y.cast::<u32>().below(constant(height as u32))
    }

    /// Wraps a cell on a torus, and brings it back from beyond a wall.
    pub(crate) fn confine_cell(&self, cell: On<IVec2>) -> On<IVec2> {
        confine_traced(cell, self.size(), self.is_torus())
    }

    /// [`locate`](Self::locate) in a shader: the cell, and whether it is inside. `is_near` promises that it is no more
    /// than the grid's size outside. Beyond a wall, the cell that is returned is arbitrary.
    pub(crate) fn locate_traced(&self, cell: On<IVec2>, is_near: bool) -> (On<IVec2>, On<bool>) {
        if self.is_torus() {
            return (
                if is_near { cell.zip(constant(self.size()), On::wrap_once) } else { self.confine_cell(cell) },
                constant(true),
            );
        }
        let inside = self.holds_traced(cell);
        (inside.select(cell, constant(IVec2::ZERO)), inside)
    }

    pub(crate) fn number_traced(&self, cell: On<IVec2>) -> Word {
        cell.y.cast::<u32>() * constant(self.width() as u32) + cell.x.cast()
    }

    pub(crate) fn cell_traced(&self, number: Word) -> On<IVec2> {
        let width = constant(self.width() as u32);
        let y = number.quotient(width, constant(true));
        On::<IVec2>::new((number - y * width).cast(), y.cast())
    }
}

impl<T: Packed> DenseNumberGrid2D<T> {
    pub(crate) fn lend(&self, gpu: &Arc<Session>) -> Array {
        self.values.lend(gpu, |values| encode(values.iter().copied()))
    }

    pub(crate) fn lend_mut(&mut self, gpu: &Arc<Session>) -> Array {
        self.values.lend_mut(gpu, |values| encode(values.iter().copied()), |old, words| decode(words, old.len()))
    }
}

impl<T: Float> DenseNumberGrid2D<T> {
    pub(super) fn decay_on(&mut self, gpu: &Arc<Session>, keep: T, floor: T) {
        let array = self.lend_mut(gpu);
        let fours = array.len().div_ceil(4) as u32;
        gpu.pass(PassReport::new("decay", "layer"), fours.div_ceil(RUN) as usize, |thread| {
            let (layer, floor) = (Bound::new("layer", &array, Access::Fours), given("floor", floor));
            for at in (0..RUN).map(|k| thread + constant(k * fours.div_ceil(RUN))) {
                let (old, mut new) = (layer.get_four(at.min(constant(fours - 1))), Vec::new());
                for words in old.chunks(T::WORDS) {
                    let kept = On::<T>::from_words(Wgsl, &mut words.iter().copied()) * given("keep", keep);
                    (kept.below(floor) & (-floor).below(kept)).select(kept.of(0.0), kept).to_words(&mut new);
                }
                // Trails leave most cells empty, and memory is faster to read than to write.
                let is_empty = (old[0] | old[1] | old[2] | old[3]).equals(constant(0));
                layer.set_four(at.below(constant(fours)) & !is_empty, at, std::array::from_fn(|k| new[k]));
            }
        });
    }

    pub(super) fn share_on(&mut self, gpu: &Arc<Session>, share: T) {
        let array = self.lend_mut(gpu);
        let before = gpu.snapshot(&array);
        gpu.pass(PassReport::new("diffuse", "layer"), self.area() as usize, |thread| {
            let (before, cell) = (Bound::new("before", &before, Access::Read), self.cell_traced(thread));
            let here = before.item::<T>(thread);
            let [left, right, below, above] = [IVec2::NEG_X, IVec2::X, IVec2::NEG_Y, IVec2::Y].map(|step| {
                let (other, inside) = self.locate_traced(cell + constant(step), true);
                inside.select(before.item(self.number_traced(other)), here) - here
            });
            let value = here + given("share", share) * (left + right + (below + above));
            Bound::new("layer", &array, Access::Write).set_item(constant(true), thread, value);
        });
    }
}
