//! Converting between a component's fields and a solver's flat list of coordinates.
#![allow(missing_docs, reason = "public only for the macros")]

use glam::{DVec2, DVec3};

use crate::agents::probe::NotForKernels;
use crate::base::error::Result;
use crate::compute::control::{Handle, array, vector};
use crate::compute::{Cpu, PackBackend, Scalar, Varying, Vector, array_of, single};
use crate::data::value::check_length;
use crate::geometry::mesh::MeshField;

/// What a struct becomes in a kernel's twin.
pub type Twin<T, B> = <T as Handle>::Twin<B>;

/// One coordinate of each instance in a pack.
pub(super) type Wide<B> = Varying<B, f64>;

/// How a method keeps a coordinate, so that one piece of code serves a lone component and a pack.
pub(super) trait Storage<B: PackBackend>: Copy {
    fn get(self) -> Wide<B>;
    fn put(value: Wide<B>) -> Self;
}

impl Storage<Scalar> for f64 {
    inline! {
        fn get(self) -> Wide<Scalar> { single(self) }
        fn put(value: Wide<Scalar>) -> f64 { value.slot(0) }
    }
}

impl<B: PackBackend> Storage<B> for Wide<B> {
    inline! {
        fn get(self) -> Self { self }
        fn put(value: Self) -> Self { value }
    }
}

/// The type of a state field.
#[diagnostic::on_unimplemented(
    message = "the state of an equation cannot have the type `{Self}`",
    note = "use `f64`, `DVec2`, `DVec3`, `[f64; N]` or `Vec<f64>`"
)]
pub trait Coordinates {
    type Pack<B: PackBackend>: Copy;
    /// How many coordinates the field has, if that is fixed.
    const LEN: Option<usize>;

    fn coordinates(&self) -> &[f64];
    fn coordinates_mut(&mut self) -> &mut [f64];
    fn pack<B: PackBackend>(b: B, coordinate: impl Fn(usize) -> Varying<B, f64>) -> Self::Pack<B>;
    fn unpack<B: PackBackend>(pack: &Self::Pack<B>, put: impl FnMut(usize, Varying<B, f64>));

    /// Gathers one field of several instances into a pack.
    #[inline(always)]
    fn collect<'a, B: Cpu>(b: B, field: impl Fn(usize) -> &'a Self) -> Self::Pack<B>
    where
        Self: 'a,
    {
        Self::pack(
            b,
            #[inline(always)]
            |j| {
                Varying::gather(
                    b,
                    #[inline(always)]
                    |i| field(i).coordinates()[j],
                )
            },
        )
    }
}

impl Coordinates for f64 {
    type Pack<B: PackBackend> = Wide<B>;
    const LEN: Option<usize> = Some(1);

    inline! {
        fn coordinates(&self) -> &[f64] { std::slice::from_ref(self) }
        fn coordinates_mut(&mut self) -> &mut [f64] { std::slice::from_mut(self) }
        fn pack<B: PackBackend>(_: B, coordinate: impl Fn(usize) -> Wide<B>) -> Wide<B> { coordinate(0) }
        fn unpack<B: PackBackend>(pack: &Wide<B>, mut put: impl FnMut(usize, Wide<B>)) { put(0, *pack) }
    }
}

macro_rules! fixed {
    ($([$($generics:tt)*] $t:ty, $len:expr, |$b:tt, $all:ident| $pack:expr, |$whole:ident, $k:ident| $part:expr;)*) => {$(
        impl<$($generics)*> Coordinates for $t {
            type Pack<B: PackBackend> = Varying<B, $t>;
            const LEN: Option<usize> = Some($len);

            inline! {
                fn coordinates(&self) -> &[f64] { self.as_ref() }
                fn coordinates_mut(&mut self) -> &mut [f64] { self.as_mut() }
                fn pack<B: PackBackend>($b: B, coordinate: impl Fn(usize) -> Wide<B>) -> Varying<B, $t> {
                    let $all: [_; $len] = array_of(coordinate);
                    $pack
                }
                fn unpack<B: PackBackend>($whole: &Varying<B, $t>, mut put: impl FnMut(usize, Wide<B>)) {
                    for $k in 0..$len {
                        put($k, $part);
                    }
                }
            }
        }
    )*};
}

fixed! {
    [] DVec2, 2, |_, all| vector(&all), |pack, k| Vector::split(*pack, k);
    [] DVec3, 3, |_, all| vector(&all), |pack, k| Vector::split(*pack, k);
    [const N: usize] [f64; N], N, |b, all| array(b, all), |pack, k| (**pack)[k];
}

macro_rules! sized_at_run_time {
    ($([$($generics:tt)*] $t:ty, $get:ident, $get_mut:ident;)*) => {$(
        impl<$($generics)*> Coordinates for $t {
            type Pack<B: PackBackend> = NotForKernels;
            const LEN: Option<usize> = None;

            inline! {
                fn coordinates(&self) -> &[f64] { self.$get() }
                fn coordinates_mut(&mut self) -> &mut [f64] { self.$get_mut() }
                fn pack<B: PackBackend>(_: B, _: impl Fn(usize) -> Wide<B>) -> NotForKernels { NotForKernels }
                fn unpack<B: PackBackend>(_: &NotForKernels, _: impl FnMut(usize, Wide<B>)) {}
            }
        }
    )*};
}

sized_at_run_time! {
    [] Vec<f64>, as_slice, as_mut_slice;
    [const D: usize] MeshField<D>, values, values_mut;
}

/// A struct with fields of coordinates, visited in the order declared.
pub trait Flat {
    fn each(&self, visit: impl FnMut(&'static str, &[f64]));
    fn each_mut(&mut self, visit: impl FnMut(&mut [f64]));
}

/// A struct of nothing but coordinates, whose twin is made of packs of them.
pub trait Spread: Flat + Handle + Clone + Send + Sync {
    /// How many coordinates each field has, where that is fixed.
    const LENS: &[Option<usize>];
    /// The sum of the fixed lengths in `LENS`, and whether all of them are fixed.
    const LEN: (usize, bool) = {
        let (mut total, mut i) = ((0, true), 0);
        while i < Self::LENS.len() {
            total = if let Some(len) = Self::LENS[i] { (total.0 + len, total.1) } else { (total.0, false) };
            i += 1;
        }
        total
    };

    fn pack<B: PackBackend>(b: B, coordinate: impl Fn(usize) -> Varying<B, f64>) -> Twin<Self, B>;
    fn unpack<B: PackBackend>(pack: &Twin<Self, B>, put: impl FnMut(usize, Varying<B, f64>));
}

/// How many coordinates come before those of a field.
pub const fn offset(lens: &[Option<usize>], field: usize) -> usize {
    let (mut before, mut i) = (0, 0);
    while i < field {
        (before, i) = (before + if let Some(len) = lens[i] { len } else { 0 }, i + 1);
    }
    before
}

/// The increments of an SDE's sources of noise.
impl<const N: usize> Flat for [f64; N] {
    inline! {
        fn each(&self, mut visit: impl FnMut(&'static str, &[f64])) { visit("", self) }
        fn each_mut(&mut self, mut visit: impl FnMut(&mut [f64])) { visit(self) }
    }
}

impl<const N: usize> Handle for [f64; N] {
    type Twin<B: PackBackend> = Varying<B, Self>;
}

impl<const N: usize> Spread for [f64; N] {
    const LENS: &[Option<usize>] = &[Some(N)];

    inline! {
        fn pack<B: PackBackend>(b: B, coordinate: impl Fn(usize) -> Wide<B>) -> Varying<B, Self> { <Self as Coordinates>::pack(b, coordinate) }
        fn unpack<B: PackBackend>(pack: &Varying<B, Self>, put: impl FnMut(usize, Wide<B>)) { <Self as Coordinates>::unpack(pack, put) }
    }
}

#[inline]
pub(super) fn len(fields: &impl Flat) -> usize {
    let mut len = 0;
    fields.each(|_, part| len += part.len());
    len
}

/// Replaces the contents of `flat` with the coordinates of `fields`.
#[inline]
pub(super) fn gather(fields: &impl Flat, flat: &mut Vec<f64>) {
    flat.clear();
    fields.each(|_, part| flat.extend_from_slice(part));
}

/// Copies coordinates from `flat` into `fields`. Any extra values at the end of `flat` are ignored.
#[inline(always)]
pub(super) fn scatter(mut flat: &[f64], fields: &mut impl Flat) {
    fields.each_mut(|part| {
        let (own, rest) = flat.split_at(part.len());
        part.copy_from_slice(own);
        flat = rest;
    });
}

/// The name of the field that has a coordinate.
#[cold]
pub(super) fn name_of(fields: &impl Flat, coordinate: usize) -> &'static str {
    let (mut name, mut before) = ("", 0);
    fields.each(|field, part| {
        name = if before <= coordinate { field } else { name };
        before += part.len();
    });
    name
}

/// A struct that a user's method fills in, and whether the method has changed its length.
pub(super) struct Answer<S> {
    fields: S,
    pub(super) resized: bool,
}

impl<S: Flat> Answer<S> {
    #[inline]
    pub(super) fn new(fields: S) -> Self {
        Self { fields, resized: false }
    }

    /// Has `method` fill in the fields, starting from zero, and copies them to `out`.
    #[inline(always)]
    pub(super) fn ask(&mut self, out: &mut [f64], method: impl FnOnce(&mut S)) {
        self.fields.each_mut(|part| part.fill(0.0));
        method(&mut self.fields);
        let mut filled = 0;
        self.fields.each(|_, part| {
            if let Some(own) = out.get_mut(filled..filled + part.len()) {
                own.copy_from_slice(part);
            }
            filled += part.len();
        });
        self.resized |= filled != out.len();
    }
}

/// The value of `#state`.
pub fn state(fields: &impl Flat) -> Vec<f64> {
    let mut flat = Vec::new();
    gather(fields, &mut flat);
    flat
}

pub fn set_state(fields: &mut impl Flat, flat: &[f64]) -> Result {
    check_length(flat.len(), len(fields)).map(|()| scatter(flat, fields))
}
