//! What a cell can be. Whatever it is, passes see it as an agent, stored in lanes.
#![allow(missing_docs, reason = "public only for the macros")]

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use crate::agents::fields::{Fields, Lanes};
use crate::agents::probe::{InCheckpoint, When};
use crate::agents::{Agent, Fate, Lane, Slices, SlicesMut};
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::compute::choice::Choice;
use crate::compute::field_set::FieldSet;
use crate::compute::operators::Equal;
use crate::compute::{Cpu, Live, PackBackend, Packed, Varying, splat};
use crate::data::value::{AgentId, Data, Digest, Role, Value, Variable};

/// What a [`CellGrid`](crate::CellGrid) can hold: a `bool`, a number, a vector, an enum that derives
/// [`Choice`](macro@crate::Choice), or a struct that derives [`Agent`](macro@crate::Agent).
#[diagnostic::on_unimplemented(
    message = "a cell cannot be a `{Self}`",
    note = "use a `bool`, a number, an enum that derives `Choice`, or a struct that derives `Agent`"
)]
pub trait Cell: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    type Kind: Kind<Self>;
}

pub type Record<C> = <<C as Cell>::Kind as Kind<C>>::Record;
/// What a cell becomes in a kernel's twin.
pub type Twin<B, C> = <Record<C> as Agent>::Pack<B>;
pub(super) type Columns<C> = <Record<C> as Agent>::Fields;
pub(super) type Store<C> = Lanes<Record<C>>;

pub trait Kind<C> {
    type Record: Agent;
    /// How many values a cell can have, if it is stored as bits, and otherwise 0.
    const STATES: usize = 0;

    fn record(cell: C) -> Self::Record;
    fn cell(record: Self::Record) -> C;
    /// Whether two packs of cells are equal. It is never called for structs, which a kernel cannot compare.
    fn same<B: PackBackend>(
        live: Live<B>,
        a: <Self::Record as Agent>::Pack<B>,
        b: <Self::Record as Agent>::Pack<B>,
    ) -> Live<B>;

    // The next four functions are only for cells that are stored as bits.
    fn state(_cell: &C) -> u8 {
        unreachable!("it has no states")
    }
    fn in_state(_state: u8) -> C {
        unreachable!("it has no states")
    }
    fn splat<B: PackBackend>(_: B, _state: u8) -> <Self::Record as Agent>::Pack<B> {
        unreachable!("it has no states")
    }
    fn first_state<B: Cpu>(_pack: <Self::Record as Agent>::Pack<B>) -> u8 {
        unreachable!("it has no states")
    }
}

inline! {
    pub(super) fn read<C: Cell>(lanes: Slices<'_, Record<C>>, at: usize) -> C {
        C::Kind::cell(Agent::from_fields(Fields::cloned(lanes, at)))
    }

    pub(super) fn fields<C: Cell>(cell: C) -> Columns<C> { C::Kind::record(cell).into_fields() }
}

pub struct Struct;
pub struct Single;
pub struct Finite;

#[diagnostic::do_not_recommend]
impl<A: Agent> Cell for A {
    type Kind = Struct;
}

impl Cell for bool {
    type Kind = Finite;
}

macro_rules! singles {
    ($($t:ty),*) => { $(impl Cell for $t { type Kind = Single; })* };
}

singles!(f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, Vec2, DVec2, IVec2, Vec3, DVec3, IVec3);

impl<A: Agent> Kind<A> for Struct {
    type Record = A;

    inline! {
        fn record(cell: A) -> A { cell }
        fn cell(record: A) -> A { record }
        fn same<B: PackBackend>(_: Live<B>, _: A::Pack<B>, _: A::Pack<B>) -> Live<B> { unreachable!("`Around` counts only plain values") }
    }
}

macro_rules! plain {
    () => {
        type Record = Plain<T>;

        inline! {
            fn record(cell: T) -> Plain<T> { Plain(cell) }
            fn cell(record: Plain<T>) -> T { record.0 }
            fn same<B: PackBackend>(live: Live<B>, a: Varying<B, T>, b: Varying<B, T>) -> Live<B> { T::apply(live, a, b) }
        }
    };
}

impl<T: Data + Stored + Equal<T, bool>> Kind<T> for Single {
    plain!();
}

impl<T: Data + Stored + Equal<T, bool> + Choice> Kind<T> for Finite {
    const STATES: usize = T::VARIANTS.len();
    plain!();

    inline! {
        fn state(cell: &T) -> u8 { cell.position() }
        fn in_state(state: u8) -> T { T::at(state) }
        fn splat<B: PackBackend>(b: B, state: u8) -> Varying<B, T> { splat(b, T::at(state)) }
        fn first_state<B: Cpu>(pack: Varying<B, T>) -> u8 { pack.slot(0).position() }
    }
}

/// A plain value as an agent with one lane.
pub struct Plain<T>(T);

impl<T: Data + Stored + Packed> Agent for Plain<T> {
    type Ref<'a> = T;
    type Mut<'a> = T;
    type Fields = (T, ());
    type Pack<B: PackBackend> = Varying<B, T>;
    const NAME: &'static str = "cell";
    const LANES: &'static [Variable] = &[Variable::new::<T>("value", Role::State)];
    const WORDS: usize = T::WORDS;

    inline! {
        fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Varying<B, T> { Varying::from_words(b, words) }
        fn to_words<B: PackBackend>(pack: Varying<B, T>, words: &mut impl Extend<Varying<B, u32>>) { pack.to_words(words) }
        fn into_fields(self) -> (T, ()) { (self.0, ()) }
        fn from_fields((value, ()): (T, ())) -> Self { Self(value) }
        fn read<'a>((lane, ()): Slices<'a, Self>, slot: usize, _: AgentId) -> Self::Ref<'a> { lane[slot] }
        fn edit<R>((lane, ()): &mut SlicesMut<'_, Self>, slot: usize, _: AgentId, _: &mut Fate<Self>, change: impl FnOnce(&mut Self::Mut<'_>) -> R) -> R {
            change(&mut lane[slot])
        }
        fn load<B: Cpu, F: FieldSet>(b: B, (lane, ()): Slices<'_, Self>) -> Varying<B, T> { Varying::load(b, lane) }
        fn store<B: Cpu, F: FieldSet>(pack: &Varying<B, T>, (lane, ()): SlicesMut<'_, Self>) { pack.store(lane) }
        fn broadcast<B: Cpu, F: FieldSet>(b: B, (lane, ()): Slices<'_, Self>, slot: usize) -> Varying<B, T> { splat(b, lane[slot]) }
        fn gather<B: Cpu, F: FieldSet>(b: B, (lane, ()): Slices<'_, Self>, slots: &[u32]) -> Varying<B, T> { Varying::pick(b, lane, slots) }
        fn value((lane, ()): Slices<'_, Self>, _: usize, slot: usize) -> Value { lane[slot].to_value() }
        fn digest((lane, ()): Slices<'_, Self>, slot: usize, digest: &mut Digest) { digest.add(&lane[slot]) }
        fn set_value((lane, ()): SlicesMut<'_, Self>, _: usize, slot: usize, value: &Value) -> Result {
            value.to().map(|value| lane[slot] = value)
        }
        fn lane_layout(layout: &mut Layout) { T::layout(layout) }
        fn store_lanes((lane, ()): Slices<'_, Self>, out: &mut Writer) { When::<true>::store_lane(lane, out) }
        fn load_lanes(from: &mut Reader<'_>, len: usize) -> Result<Lanes<Self>> { Ok((When::<true>::load_lane(from, len)?, ())) }
    }
}

impl<T: Data + Stored + Packed> Lane<0> for Plain<T> {
    type Item = T;

    inline! {
        fn lane<'a>((lane, ()): Slices<'a, Self>) -> &'a [T] { lane }
        fn lane_mut<'a>((lane, ()): SlicesMut<'a, Self>) -> &'a mut [T] { lane }
    }
}
