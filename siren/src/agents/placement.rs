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
    /// What the index must know of where an agent was.
    #[doc(hidden)]
    type Place;
    /// Whether [`scattered`](Self::scattered) leaves no index to tell of those who come and go.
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
    /// Moves agents inside. It leaves them all there even if it fails, and names the first failure.
    #[doc(hidden)]
    fn confine(&self, _lanes: SlicesMut<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// The same in a shader, for an agent's words.
    #[doc(hidden)]
    #[cfg(gpu)]
    fn confine_traced(&self, _agent: &mut [crate::compute::gpu::Word]) {}
    /// Whether [`check`](Self::check) can fail.
    #[doc(hidden)]
    #[cfg(gpu)]
    fn can_be_broken(&self) -> bool {
        false
    }
    /// One agent is about to come, go or change.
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
    /// The last agent is new, and inside. If this fails, the index is as it was.
    #[doc(hidden)]
    fn added(&self, _index: &mut Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// The agent in `slot` may have moved, even to outside.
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
    /// The agent in `slot` is about to go, and the last to take its slot.
    #[doc(hidden)]
    fn removing(&self, _index: &mut Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId], _slot: usize) {}
    /// Any agent may be about to move.
    #[doc(hidden)]
    fn scattered(_index: &mut Self::Index) {}
    /// They have, and are inside.
    #[doc(hidden)]
    fn check(&self, _index: &Self::Index, _lanes: Slices<'_, A>, _ids: &[AgentId]) -> Result {
        Ok(())
    }
    /// The old slot of each agent, in an order that puts those close together side by side.
    #[doc(hidden)]
    fn sort<'a>(
        _index: &'a mut Self::Index,
        _lanes: Slices<'_, A>,
        _ids: &[AgentId],
        _radius: f64,
    ) -> Option<&'a [u32]> {
        None
    }
    /// Whether every agent is at the same place in both.
    #[doc(hidden)]
    fn same_places(_lanes: Slices<'_, A>, _others: Slices<'_, A>) -> bool {
        false
    }
    #[doc(hidden)]
    fn strips(_index: &Self::Index) -> Option<&Strips> {
        None
    }
    /// Adds any state that the lanes do not hold.
    #[doc(hidden)]
    fn digest(&self, _index: &Self::Index, _ids: &[AgentId], _digest: &mut Digest) {}
    /// Frames the scene, and with a colour draws every agent.
    #[doc(hidden)]
    fn draw(_agents: &Population<A, Self>, _scene: &mut Scene, _color: Option<Color>) {}
    /// Where that draws an agent.
    #[doc(hidden)]
    fn spot(_lanes: Slices<'_, A>, _slot: usize) -> Option<glam::DVec2> {
        None
    }
}

/// What a space is whoever lives in it. It cannot be named outside, which seals [`Space`].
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

/// The space of agents that have no place.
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

/// For a population that still has its default space, which has no size.
#[cold]
pub(super) fn no_space<A: Agent>(kind: &str, example: &str) -> Error {
    Error::new(format!(
        "this population of `{}` has no {kind} yet; in `init`, start with `Population::new({example}?)`",
        A::NAME
    ))
}

stored!("NoSpace" for NoSpace {});
