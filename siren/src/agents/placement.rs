//! How a population keeps its agents inside its space, and its index in step with them.

use std::sync::OnceLock;

use super::neighbors::RealOf;
use super::{Agent, Positioned, Slices, SlicesMut};
use crate::compute::Real;
use crate::error::{Error, Result};
use crate::report::{Color, Scene};
use crate::space::{Cells, Field2D, Strips, coordinates};
use crate::value::AgentId;

/// A space that a [`Population`](crate::Population) of `A` can live in. Only Siren implements it.
#[diagnostic::on_unimplemented(
    message = "`{A}` cannot live in `{Self}`",
    note = "`Field2D` needs a `Vec2` field marked `#[agent(position)]`, and `Field2D<f64>` a `DVec2`"
)]
pub trait Space<A: Agent>: AnySpace {
    /// Moves agents inside. It leaves them all there even if it fails, and names the first failure.
    #[doc(hidden)]
    fn confine(&self, _lanes: SlicesMut<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// The agent in `slot` is new, or may have moved.
    #[doc(hidden)]
    fn placed(_index: &mut Self::Index, _lanes: Slices<'_, A>, _slot: usize) {}
    /// The agent in `slot` has gone, and the last has taken its slot.
    #[doc(hidden)]
    fn removed(_index: &mut Self::Index, _slot: usize) {}
    /// Any agent may have moved.
    #[doc(hidden)]
    fn scattered(_index: &mut Self::Index) {}
    #[doc(hidden)]
    fn draw(&self, _lanes: Slices<'_, A>, _scene: &mut Scene, _color: Option<Color>) {}
}

/// What a space is whoever lives in it. It cannot be named outside, which seals [`Space`].
///
/// A population's type asks only for this, so that agents in the wrong space are one error and not
/// one for each mention of the type.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a space", note = "use `Field2D` or `Field2D<f64>`")]
pub trait AnySpace: Clone + Default + Send + Sync + 'static {
    type Index: Clone + Default + Send + Sync;
}

impl AnySpace for NoSpace {
    type Index = ();
}

impl<T: Real> AnySpace for Field2D<T> {
    type Index = FieldIndex;
}

/// The space of agents that have no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoSpace;

#[diagnostic::do_not_recommend]
impl<A: Agent> Space<A> for NoSpace {}

/// Both indexes are made on demand. No result depends on when, so a query changes nothing.
#[derive(Clone, Debug, Default)]
pub struct FieldIndex {
    pub(super) cells: OnceLock<Cells>,
    pub(super) strips: Strips,
}

impl FieldIndex {
    fn update(&mut self, change: impl FnOnce(&mut Cells)) {
        match self.cells.get_mut() {
            Some(cells) if cells.is_worn() => self.cells = OnceLock::new(),
            Some(cells) => change(cells),
            None => {}
        }
    }
}

#[diagnostic::do_not_recommend]
impl<A: Positioned> Space<A> for Field2D<RealOf<A>> {
    fn confine(&self, lanes: SlicesMut<'_, A>, ids: &[AgentId]) -> Result {
        if !self.is_set() && !ids.is_empty() {
            return Err(Error::new(format!(
                "this population of `{}` has no field yet; in `init`, start with `Population::new(Field2D::torus(width, height)?)`",
                A::NAME
            )));
        }
        let mut outcome = Ok(());
        for (position, id) in A::positions_mut(lanes).iter_mut().zip(ids) {
            *position = self.confine(*position).unwrap_or_else(|| {
                if outcome.is_ok() {
                    let [x, y] = (*position).into();
                    outcome = Err(Error::new(format!("the position of `{}` {id} is not finite: ({x}, {y})", A::NAME)));
                }
                [RealOf::<A>::default(); 2].into()
            });
        }
        outcome
    }

    fn placed(index: &mut FieldIndex, lanes: Slices<'_, A>, slot: usize) {
        index.update(|cells| cells.place(slot, A::positions(lanes)[slot]));
    }

    fn removed(index: &mut FieldIndex, slot: usize) {
        index.update(|cells| cells.swap_remove(slot));
    }

    fn scattered(index: &mut FieldIndex) {
        index.cells = OnceLock::new();
    }

    fn draw(&self, lanes: Slices<'_, A>, scene: &mut Scene, color: Option<Color>) {
        scene.size.get_or_insert(coordinates(self.size()).into());
        if let Some(color) = color {
            A::positions(lanes).iter().for_each(|&point| scene.point(coordinates(point), color));
        }
    }
}
