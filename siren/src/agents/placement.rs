//! How a population keeps its agents inside its space, and its index in step with them.

use super::{Agent, Population, Slices, SlicesMut};
use crate::agents::space::Strips;
use crate::base::error::{Error, Result};
use crate::base::store::{Stored, stored};
use crate::data::scene::{Color, Scene};
use crate::data::value::{AgentId, Digest};

/// A space that a [`Population`] of `A` can live in. Only Siren implements it.
#[diagnostic::on_unimplemented(
    message = "`{A}` cannot live in `{Self}`",
    note = "mark a field with `#[agent(position)]`: a `Vec2` for `Field2D`, a `Vec3` for `Field3D`, a `DVec2` or `DVec3` for their `<f64>` forms, and an `IVec2` for a grid"
)]
pub trait Space<A: Agent>: AnySpace {
    /// What the index needs to know about an agent's old position when the agent moves.
    #[doc(hidden)]
    type Place;
    /// Whether [`scattered`](Self::scattered) drops the index, so that births and deaths need not update it.
    #[doc(hidden)]
    const INDEXES_ON_DEMAND: bool = true;

    #[doc(hidden)]
    fn place(lanes: Slices<'_, A>, slot: usize) -> Self::Place;
    /// Whether an agent that is lent out is no longer where its lanes say.
    #[doc(hidden)]
    fn has_moved(_agent: &A, _lanes: Slices<'_, A>, _slot: usize) -> bool {
        false
    }
    /// Refuses a new agent that is beyond a wall.
    #[doc(hidden)]
    fn admit(&self, _agent: &A) -> Result {
        Ok(())
    }
    /// Brings agents inside the space. All end up inside even if it fails, and the error names the first failure.
    #[doc(hidden)]
    fn confine(&self, _lanes: SlicesMut<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// Brings an agent inside the space in a shader, given the agent's words.
    #[doc(hidden)]
    #[cfg(gpu)]
    fn confine_traced(&self, _agent: &mut [crate::compute::gpu::Word]) {}
    /// Whether [`check`](Self::check) can fail.
    #[doc(hidden)]
    #[cfg(gpu)]
    fn can_be_broken(&self) -> bool {
        false
    }
    /// Builds the index, if needed, before one agent is added, removed or changed.
    #[doc(hidden)]
    fn prepare(&self, _index: &Self::Index, _lanes: Slices<'_, A>) {}
    /// Drops the index and returns true, if moves do not need it and it is cheap to make again.
    #[doc(hidden)]
    fn suspend(&self, _index: &mut Self::Index, _agents: usize) -> bool {
        false
    }
    #[doc(hidden)]
    fn is_built(_index: &Self::Index) -> bool {
        true
    }
    /// Brings the index around an agent into the cache.
    #[doc(hidden)]
    fn warm(&self, _index: &Self::Index, _lanes: Slices<'_, A>, _slot: usize) {}
    /// Indexes the last agent, which is new and inside the space. If this fails, the index is unchanged.
    #[doc(hidden)]
    fn added(&self, _index: &mut Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// Brings the agent in `slot` inside the space and updates the index, after a change that may have moved it.
    #[doc(hidden)]
    fn moved(
        &self,
        _index: &mut Self::Index,
        _lanes: SlicesMut<'_, A>,
        _ids: &[AgentId],
        _slot: usize,
        _from: Self::Place,
    ) -> Result {
        Ok(())
    }
    /// Updates the index before the agent in `slot` is removed and the last agent takes its slot.
    #[doc(hidden)]
    fn removing(&self, _index: &mut Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId], _slot: usize) {}
    /// Invalidates the index before a change that may move any agent.
    #[doc(hidden)]
    fn scattered(_index: &mut Self::Index) {}
    /// Checks the space's rules after agents have moved and been brought inside.
    #[doc(hidden)]
    fn check(&self, _index: &Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// Sorts nearby agents next to each other, and returns the old slot of each, or `None` if the space does not sort.
    #[doc(hidden)]
    fn sort<'a>(
        _index: &'a mut Self::Index,
        _lanes: Slices<'_, A>,
        _ids: &[AgentId],
        _radius: f64,
    ) -> Option<&'a [u32]> {
        None
    }
    /// Whether every agent has the same position in `lanes` and in `others`.
    #[doc(hidden)]
    fn same_places(_lanes: Slices<'_, A>, _others: Slices<'_, A>) -> bool {
        false
    }
    #[doc(hidden)]
    fn strips(_index: &Self::Index) -> Option<&Strips> {
        None
    }
    /// Adds to `digest` any state of the space that the lanes do not hold.
    #[doc(hidden)]
    fn digest(&self, _index: &Self::Index, _ids: &[AgentId], _digest: &mut Digest) {}
    /// Sets the scene's size if it has none, and draws every agent if a colour is given.
    #[doc(hidden)]
    fn draw(_agents: &Population<A, Self>, _scene: &mut Scene, _color: Option<Color>) {}
    /// The point of the scene at which an agent is drawn.
    #[doc(hidden)]
    fn spot(_lanes: Slices<'_, A>, _slot: usize) -> Option<glam::DVec2> {
        None
    }
}

/// The part of a space that does not depend on the agent type. It cannot be named outside the crate, which seals
/// [`Space`].
///
/// A population's type asks only for this, so that agents in the wrong space are one error and not
/// one for each mention of the type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a space",
    note = "use `Field2D`, `Field3D`, `DenseGrid2D`, `SparseGrid2D`, `Network` or `HNetwork`"
)]
pub trait AnySpace: Stored + Clone + Default + Send + Sync + 'static {
    type Index: Stored + Clone + Default + Send + Sync;
}

/// The space of agents that have no position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoSpace;

impl AnySpace for NoSpace {
    type Index = ();
}

#[diagnostic::do_not_recommend]
impl<A: Agent> Space<A> for NoSpace {
    type Place = ();

    fn place(_: Slices<'_, A>, _: usize) {}
}

/// The error for a population that still has its default space, which has no size.
#[cold]
pub(super) fn no_space<A: Agent>(kind: &str, example: &str) -> Error {
    Error::new(format!(
        "this population of `{}` has no {kind} yet; in `init`, start with `Population::new({example}?)`",
        A::NAME
    ))
}

stored!("NoSpace" for NoSpace {});
