//! Treats a field by what its type can do, which a macro cannot see.
//!
//! An inherent constant hides a trait's, and exists only where its bounds hold. So for a concrete
//! type, `Probe::<T>::COPY` says whether `T` is `Copy`, and `When<{ .. }>` picks an impl by it.
#![allow(missing_docs, reason = "public only for the macros")]

use std::marker::PhantomData;

use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer, store_all};
use crate::compute::{Cpu, PackBackend, Packed, Varying, splat};
use crate::data::files::Cells;
use crate::data::value::{Data, Digest, Digestible, Type, Value};

pub struct Probe<T>(PhantomData<T>);

pub trait Otherwise {
    const COPY: bool = false;
    const PACKED: bool = false;
    const DATA: bool = false;
    const DIGESTIBLE: bool = false;
    const STORED: bool = false;
}

impl<T> Otherwise for Probe<T> {}

impl<T: Copy> Probe<T> {
    pub const COPY: bool = true;
}

impl<T: Packed> Probe<T> {
    pub const PACKED: bool = true;
}

impl<T: Data> Probe<T> {
    pub const DATA: bool = true;
}

impl<T: Digestible> Probe<T> {
    pub const DIGESTIBLE: bool = true;
}

impl<T: Stored> Probe<T> {
    pub const STORED: bool = true;
}

pub struct When<const HOLDS: bool>;

/// The type that a kernel sees in place of a field that it cannot compute with.
#[derive(Clone, Copy, Debug)]
pub struct NotForKernels;

/// How a field is lent, chosen by [`Probe::COPY`]. A `Copy` field is handed out by value, so that it needs no `*`.
pub trait Access<T: 'static> {
    type Ref<'a>: Copy;
    type Mut<'a>;
    /// The field in a component's parameter struct.
    type Plain: Copy;

    fn read(field: &T) -> Self::Ref<'_>;
    fn open(field: &mut T) -> Self::Mut<'_>;
    /// The value to write back, if it was not changed in place.
    fn close(field: Self::Mut<'_>) -> Option<T>;
    fn owned(field: &Self::Ref<'_>) -> T
    where
        T: Clone;
    fn copied(field: &Self::Mut<'_>) -> T
    where
        T: Clone;
    fn plain(field: &T) -> Self::Plain;
}

impl<T: Copy + 'static> Access<T> for When<true> {
    type Ref<'a> = T;
    type Mut<'a> = T;
    type Plain = T;

    inline! {
        fn read(field: &T) -> T { *field }
        fn open(field: &mut T) -> T { *field }
        fn close(field: Self::Mut<'_>) -> Option<T> { Some(field) }
        fn owned(field: &Self::Ref<'_>) -> T { *field }
        fn copied(field: &Self::Mut<'_>) -> T { *field }
        fn plain(field: &T) -> T { *field }
    }
}

impl<T: 'static> Access<T> for When<false> {
    type Ref<'a> = &'a T;
    type Mut<'a> = &'a mut T;
    type Plain = NotForKernels;

    inline! {
        fn read(field: &T) -> &T { field }
        fn open(field: &mut T) -> &mut T { field }
        fn close(_: Self::Mut<'_>) -> Option<T> { None }
        fn owned(field: &Self::Ref<'_>) -> T where T: Clone { T::clone(field) }
        fn copied(field: &Self::Mut<'_>) -> T where T: Clone { T::clone(field) }
        fn plain(_: &T) -> NotForKernels { NotForKernels }
    }
}

/// How a field is packed for kernels, chosen by [`Probe::PACKED`]. Fields that cannot be packed are left untouched.
pub trait InKernel<T> {
    type Pack<B: PackBackend>: Copy;
    const RIDES: bool = false;
    const WORDS: usize = 0;

    fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Self::Pack<B>;
    fn to_words<B: PackBackend>(pack: Self::Pack<B>, words: &mut impl Extend<Varying<B, u32>>);
    /// What stands in for a field that a kernel does not use.
    fn blank<B: Cpu>(b: B) -> Self::Pack<B>;
    fn load<B: Cpu>(b: B, lane: &[T]) -> Self::Pack<B>;
    fn store<B: Cpu>(pack: &Self::Pack<B>, lane: &mut [T]);
    fn broadcast<B: Cpu>(b: B, field: &T) -> Self::Pack<B>;
    fn gather<B: Cpu>(b: B, lane: &[T], slots: &[u32]) -> Self::Pack<B>;
    /// Gathers one field of several structs into a pack.
    fn collect<'a, B: Cpu>(b: B, field: impl Fn(usize) -> &'a T) -> Self::Pack<B>
    where
        T: 'a;
}

impl<T: Packed> InKernel<T> for When<true> {
    type Pack<B: PackBackend> = Varying<B, T>;
    const WORDS: usize = T::WORDS;

    inline! {
        fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Varying<B, T> { Varying::from_words(b, words) }
        fn to_words<B: PackBackend>(pack: Varying<B, T>, words: &mut impl Extend<Varying<B, u32>>) { pack.to_words(words) }
        fn blank<B: Cpu>(b: B) -> Varying<B, T> { splat(b, T::BLANK) }
        fn load<B: Cpu>(b: B, lane: &[T]) -> Varying<B, T> { Varying::load(b, lane) }
        fn store<B: Cpu>(pack: &Varying<B, T>, lane: &mut [T]) { pack.store(lane) }
        fn broadcast<B: Cpu>(b: B, field: &T) -> Varying<B, T> { splat(b, *field) }
        fn gather<B: Cpu>(b: B, lane: &[T], slots: &[u32]) -> Varying<B, T> { Varying::pick(b, lane, slots) }
        fn collect<'a, B: Cpu>(b: B, field: impl Fn(usize) -> &'a T) -> Varying<B, T> where T: 'a {
            Varying::gather(b, #[inline(always)] |i| *field(i))
        }
    }
}

impl<T> InKernel<T> for When<false> {
    type Pack<B: PackBackend> = NotForKernels;
    const RIDES: bool = true;

    inline! {
        fn from_words<B: PackBackend>(_: B, _: &mut impl Iterator<Item = Varying<B, u32>>) -> NotForKernels { NotForKernels }
        fn to_words<B: PackBackend>(_: NotForKernels, _: &mut impl Extend<Varying<B, u32>>) {}
        fn blank<B: Cpu>(_: B) -> NotForKernels { NotForKernels }
        fn load<B: Cpu>(_: B, _: &[T]) -> NotForKernels { NotForKernels }
        fn store<B: Cpu>(_: &NotForKernels, _: &mut [T]) {}
        fn broadcast<B: Cpu>(_: B, _: &T) -> NotForKernels { NotForKernels }
        fn gather<B: Cpu>(_: B, _: &[T], _: &[u32]) -> NotForKernels { NotForKernels }
        fn collect<'a, B: Cpu>(_: B, _: impl Fn(usize) -> &'a T) -> NotForKernels where T: 'a { NotForKernels }
    }
}

/// How a field is read and written as a variable, chosen by [`Probe::DATA`]. Fields that are not `Data` are not
/// variables.
pub trait AsVariable<T> {
    const TYPE: Option<Type>;

    fn get(field: &T) -> Value;
    /// Adds what [`get`](Self::get) gives to a digest. A field that is not a variable is left to `otherwise`.
    fn add_to(field: &T, digest: &mut Digest, otherwise: fn(&T, &mut Digest));
    fn set(field: &mut T, value: &Value) -> Result;
    /// What a file's row has for a lane, or else `default`.
    fn from_row(row: &Cells<'_>, lane: usize, default: fn() -> Option<T>) -> Result<T>;
}

impl<T: Data> AsVariable<T> for When<true> {
    const TYPE: Option<Type> = Some(T::TYPE);

    fn get(field: &T) -> Value {
        field.to_value()
    }
    #[inline]
    fn add_to(field: &T, digest: &mut Digest, _: fn(&T, &mut Digest)) {
        digest.add(field);
    }
    fn set(field: &mut T, value: &Value) -> Result {
        value.to().map(|value| *field = value)
    }
    #[inline(always)]
    fn from_row(row: &Cells<'_>, lane: usize, default: fn() -> Option<T>) -> Result<T> {
        row.get_or(lane, default)
    }
}

impl<T> AsVariable<T> for When<false> {
    const TYPE: Option<Type> = None;

    fn get(_: &T) -> Value {
        Value::Missing
    }
    fn add_to(field: &T, digest: &mut Digest, otherwise: fn(&T, &mut Digest)) {
        digest.missing();
        otherwise(field, digest);
    }
    fn set(_: &mut T, _: &Value) -> Result {
        Err(Error::usage("its type does not implement `Data`"))
    }
    fn from_row(_: &Cells<'_>, _: usize, default: fn() -> Option<T>) -> Result<T> {
        Ok(default().expect("a lane with no column has a default"))
    }
}

/// How a field is added to a digest, chosen by [`Probe::DIGESTIBLE`]. Any other field is left to `otherwise`.
pub trait InDigest<T> {
    fn digest(field: &T, digest: &mut Digest, otherwise: fn(&T, &mut Digest));
}

impl<T: Digestible> InDigest<T> for When<true> {
    fn digest(field: &T, digest: &mut Digest, _: fn(&T, &mut Digest)) {
        field.digest(digest);
    }
}

impl<T> InDigest<T> for When<false> {
    fn digest(field: &T, digest: &mut Digest, otherwise: fn(&T, &mut Digest)) {
        otherwise(field, digest);
    }
}

/// How a field is stored in a checkpoint, chosen by [`Probe::STORED`]. The layout of any other field is refused, so
/// such a field is never stored.
pub trait InCheckpoint<T> {
    fn layout(layout: &mut Layout, name: &str, ty: &str);
    fn store(_field: &T, _out: &mut Writer) {}
    fn digest(_field: &T, _digest: &mut Digest) {}
    fn load(_from: &mut Reader<'_>) -> Result<T> {
        Err(Reader::invalid_data())
    }
    fn store_lane(_lane: &[T], _out: &mut Writer) {}
    fn load_lane(_from: &mut Reader<'_>, _len: usize) -> Result<Vec<T>> {
        Err(Reader::invalid_data())
    }
}

impl<T: Stored> InCheckpoint<T> for When<true> {
    fn layout(layout: &mut Layout, name: &str, _: &str) {
        layout.field::<T>(name);
    }
    fn store(field: &T, out: &mut Writer) {
        out.put(field);
    }
    fn digest(field: &T, digest: &mut Digest) {
        digest.add_stored(field);
    }
    fn load(from: &mut Reader<'_>) -> Result<T> {
        from.take()
    }
    // Inlined, these would be compiled for each lane and not for each type.
    #[inline(never)]
    fn store_lane(lane: &[T], out: &mut Writer) {
        store_all(lane.iter(), out);
    }
    #[inline(never)]
    fn load_lane(from: &mut Reader<'_>, len: usize) -> Result<Vec<T>> {
        from.take().and_then(|lane: Vec<T>| Reader::expect(lane.len() == len).map(|()| lane))
    }
}

impl<T> InCheckpoint<T> for When<false> {
    fn layout(layout: &mut Layout, name: &str, ty: &str) {
        let advice = "put `#[derive(Stored)]` on your own types in it, or mark a private field `#[transient]`";
        layout.group(name, |layout| layout.refuse(&format!("of type `{ty}`; {advice}")));
    }
}
