//! How a population keeps its agents inside its space, and its index in step with them.

use super::{Agent, Population, Slices, SlicesMut};
use crate::agents::space::Strips;
use crate::base::error::{Error, Result};
use crate::base::store::{Stored, stored};
use crate::compute::SimdLevel;
use crate::data::scene::{Color, Scene};
use crate::data::value::{AgentId, Digest};

/// A space that a [`Population`] of `A` can live in. Only Siren implements it.
#[diagnostic::on_unimplemented(
    message = "`{A}` cannot live in `{Self}`",
    note = "mark a field with `#[agent(position)]`: a `Vec2` for `Field2D`, a `Vec3` for `Field3D`, a `DVec2` or `DVec3` for their `<f64>` forms, and an `IVec2` or `IVec3` for a grid"
)]
pub trait Space<A: Agent>: Confining<A> + Indexing<A> + Sorting<A> + Drawing<A> {}

/// How a space keeps agents inside it, and enforces its rules.
pub trait Confining<A: Agent>: AnySpace {
    /// Refuses a new agent that is beyond a wall.
    fn admit(&self, _agent: &A) -> Result {
        Ok(())
    }
    /// Brings agents inside the space. All end up inside even if it fails, and the error names the first failure.
    fn confine(&self, _lanes: SlicesMut<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// Brings an agent inside the space in a shader, given the agent's words.
    #[cfg(gpu)]
    fn confine_traced(&self, _agent: &mut [crate::compute::gpu::Word]) {}
    /// Whether [`check`](Self::check) can fail.
    #[cfg(gpu)]
    fn can_be_broken(&self) -> bool {
        false
    }
    /// Checks the space's rules after agents have moved and been brought inside.
    fn check(&self, _index: &Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
}

/// How a space keeps its index in step with the agents that come, go and move.
pub trait Indexing<A: Agent>: AnySpace {
    /// What the index needs to know about an agent's old position when the agent moves.
    type Place;
    /// Whether [`invalidate`](Self::invalidate) drops the index, so that births and deaths need not update it.
    const INDEXES_ON_DEMAND: bool = true;
    fn place(lanes: Slices<'_, A>, slot: usize) -> Self::Place;
    /// Whether an agent that is lent out is no longer where its lanes say.
    fn has_moved(_agent: &A, _lanes: Slices<'_, A>, _slot: usize) -> bool {
        false
    }
    /// Builds the index, if needed, before one agent is added, removed or changed.
    fn prepare(&self, _index: &Self::Index, _lanes: Slices<'_, A>) {}
    /// Drops the index and returns true, if moves do not need it and it is cheap to make again.
    fn suspend(&self, _index: &mut Self::Index, _agents: usize) -> bool {
        false
    }
    fn is_built(_index: &Self::Index) -> bool {
        true
    }
    /// Brings the index around an agent into the cache.
    fn prefetch(&self, _index: &Self::Index, _lanes: Slices<'_, A>, _slot: usize) {}
    /// Indexes the last agent, which is new and inside the space. If this fails, the index is unchanged.
    fn added(&self, _index: &mut Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// Brings the agent in `slot` inside the space and updates the index, after a change that may have moved it.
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
    fn removing(&self, _index: &mut Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId], _slot: usize) {}
    /// Invalidates the index before a change that may move any agent.
    fn invalidate(_index: &mut Self::Index) {}
    /// Adds to `digest` any state of the space that the lanes do not hold.
    fn digest(&self, _index: &Self::Index, _ids: &[AgentId], _digest: &mut Digest) {}
}

/// How a space puts nearby agents side by side in the lanes, for a pass with neighbours.
pub trait Sorting<A: Agent>: AnySpace {
    /// Sorts nearby agents next to each other, and returns the old slot of each, or `None` if the space does not sort.
    fn sort<'a>(
        _index: &'a mut Self::Index,
        _lanes: Slices<'_, A>,
        _ids: &[AgentId],
        _radius: f64,
    ) -> Option<&'a [u32]> {
        None
    }
    /// Whether lists of neighbours can serve a pass with this radius, so that the agents need not be sorted. If so, the
    /// lists are made ready.
    fn has_lists(
        &self,
        _index: &mut Self::Index,
        _lanes: Slices<'_, A>,
        _ids: &[AgentId],
        _radius: f64,
        _simd: SimdLevel,
    ) -> bool {
        false
    }

    /// Whether every agent has the same position in `lanes` and in `others`.
    fn same_places(_lanes: Slices<'_, A>, _others: Slices<'_, A>) -> bool {
        false
    }
    fn strips(_index: &Self::Index) -> Option<&Strips> {
        None
    }
}

/// How a space shows its agents in a scene.
pub trait Drawing<A: Agent>: AnySpace {
    /// Sets the scene's size if it has none, and draws every agent if a colour is given.
    fn draw(_agents: &Population<A, Self>, _scene: &mut Scene, _color: Option<Color>) {}
    /// The point of the scene at which an agent is drawn.
    fn spot(_agents: &Population<A, Self>, _slot: usize) -> Option<glam::DVec3> {
        None
    }
    /// The space as a grid in two dimensions, if it is one.
    fn lattice(_agents: &Population<A, Self>) -> Option<crate::geometry::grid::Lattice> {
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
    note = "use `Field2D`, `Field3D`, `DenseGrid2D`, `SparseGrid2D`, `DenseGrid3D`, `SparseGrid3D`, `Network` or `HNetwork`"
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
impl<A: Agent> Space<A> for NoSpace {}

impl<A: Agent> Confining<A> for NoSpace {}

impl<A: Agent> Indexing<A> for NoSpace {
    type Place = ();

    fn place(_: Slices<'_, A>, _: usize) {}
}

impl<A: Agent> Sorting<A> for NoSpace {}

impl<A: Agent> Drawing<A> for NoSpace {}

/// The error for a population that still has its default space, which has no size.
#[cold]
pub(super) fn no_space<A: Agent>(kind: &str, example: &str) -> Error {
    Error::new(format!(
        "this population of `{}` has no {kind} yet; in `init`, start with `Population::new({example}?)`",
        A::NAME
    ))
}

stored!("NoSpace" for NoSpace {});
