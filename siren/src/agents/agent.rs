//! What `#[derive(Agent)]` implements.

use super::fields::{Fields, Lanes, Slices, SlicesMut};
use super::{Fate, FieldSet};
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Writer};
use crate::compute::{Cpu, PackBackend, Varying, Vector};
use crate::data::files::{Cells, Source};
use crate::data::value::{AgentId, Digest, Value, Variable};

/// A struct that is stored one lane per field. Implement it with [`derive(Agent)`](macro@crate::Agent).
#[diagnostic::on_unimplemented(message = "`{Self}` is not an agent", note = "put `#[derive(Agent)]` on it")]
pub trait Agent: Sized + Send + Sync + 'static {
    /// One agent, to read: its `id`, its `Copy` fields by value, and the others by reference.
    type Ref<'a>: Copy;
    /// One agent, to change: its `id`, its `Copy` fields by value, and the others as `&mut`. It can `die()` and
    /// `spawn(child)`.
    type Mut<'a>;

    #[doc(hidden)]
    type Fields: Fields;
    #[doc(hidden)]
    type Pack<B: PackBackend>: Copy;
    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const LANES: &'static [Variable];
    /// Whether the agent has fields that kernels cannot see, which its pack leaves out.
    #[doc(hidden)]
    const HAS_OPAQUE_FIELDS: bool = false;
    /// How many 32-bit words one agent takes on a GPU.
    #[doc(hidden)]
    const WORDS: usize;

    #[doc(hidden)]
    fn into_fields(self) -> Self::Fields;
    #[doc(hidden)]
    fn from_fields(fields: Self::Fields) -> Self;
    #[doc(hidden)]
    fn read<'a>(lanes: Slices<'a, Self>, slot: usize, id: AgentId) -> Self::Ref<'a>;
    #[doc(hidden)]
    fn edit<R>(
        lanes: &mut SlicesMut<'_, Self>,
        slot: usize,
        id: AgentId,
        fate: &mut Fate<Self>,
        change: impl FnOnce(&mut Self::Mut<'_>) -> R,
    ) -> R;

    /// Loads the first agents of `lanes` into a pack, one to a slot. Here and in `broadcast` and `gather`, fields
    /// outside `F` are blank, and `store` leaves them alone.
    #[doc(hidden)]
    fn load<B: Cpu, F: FieldSet>(b: B, lanes: Slices<'_, Self>) -> Self::Pack<B>;
    #[doc(hidden)]
    fn store<B: Cpu, F: FieldSet>(pack: &Self::Pack<B>, lanes: SlicesMut<'_, Self>);
    /// A pack with the agent at `slot` copied into every slot.
    #[doc(hidden)]
    fn broadcast<B: Cpu, F: FieldSet>(b: B, lanes: Slices<'_, Self>, slot: usize) -> Self::Pack<B>;
    /// A pack of the agents at `slots`, which need not be consecutive.
    #[doc(hidden)]
    fn gather<B: Cpu, F: FieldSet>(b: B, lanes: Slices<'_, Self>, slots: &[u32]) -> Self::Pack<B>;
    /// Gives a pack the ids of its agents, which the other ways of making one leave blank.
    #[doc(hidden)]
    fn identify<B: PackBackend>(_pack: &mut Self::Pack<B>, _ids: Varying<B, AgentId>) {}
    #[doc(hidden)]
    fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Self::Pack<B>;
    #[doc(hidden)]
    fn to_words<B: PackBackend>(pack: Self::Pack<B>, words: &mut impl Extend<Varying<B, u32>>);

    #[doc(hidden)]
    fn value(lanes: Slices<'_, Self>, lane: usize, slot: usize) -> Value;
    #[doc(hidden)]
    fn digest(lanes: Slices<'_, Self>, slot: usize, digest: &mut Digest);
    #[doc(hidden)]
    fn set_value(lanes: SlicesMut<'_, Self>, lane: usize, slot: usize, value: &Value) -> Result;

    #[doc(hidden)]
    fn lane_layout(layout: &mut Layout);
    #[doc(hidden)]
    fn store_lanes(lanes: Slices<'_, Self>, out: &mut Writer);
    #[doc(hidden)]
    fn load_lanes(from: &mut Reader<'_>, len: usize) -> Result<Lanes<Self>>;

    /// Where each lane's value comes from in a CSV file.
    #[doc(hidden)]
    const SOURCES: &'static [Source] = &[];
    /// An agent from a row of a file.
    #[doc(hidden)]
    fn from_row(_row: &Cells<'_>) -> Result<Self> {
        unreachable!("only a derived agent lives in a population")
    }
}

/// An agent with a field marked `#[agent(position)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no position",
    note = "mark one of its vector fields with `#[agent(position)]`"
)]
pub trait Positioned: Agent {
    /// The type of the position field.
    type Position: Vector;
    /// How many of the agent's words come before its position, on a GPU.
    #[doc(hidden)]
    const WORDS_BEFORE: usize;

    #[doc(hidden)]
    fn position(&self) -> Self::Position;
    #[doc(hidden)]
    fn positions<'a>(lanes: Slices<'a, Self>) -> &'a [Self::Position];
    #[doc(hidden)]
    fn positions_mut<'a>(lanes: SlicesMut<'a, Self>) -> &'a mut [Self::Position];
}

/// The lane of an agent's field number `N`.
#[doc(hidden)]
pub trait Lane<const N: usize>: Agent {
    type Item: Clone;

    fn lane<'a>(lanes: Slices<'a, Self>) -> &'a [Self::Item];
    fn lane_mut<'a>(lanes: SlicesMut<'a, Self>) -> &'a mut [Self::Item];
}
