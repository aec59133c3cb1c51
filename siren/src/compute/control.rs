//! What a kernel's twin calls in place of branches, loops, indexing and constructors.
#![allow(missing_docs, reason = "public only for the macros")]

use super::backend::PackBackend;
use super::number::{Integer, single};
use super::operators::Equal;
use super::varying::{Live, Packed, Varying};
use super::vector::Vector;

/// A value that an `if` can produce: a pack, a tuple of packs, or nothing.
#[diagnostic::on_unimplemented(message = "a kernel cannot assign or choose between values of this type")]
pub trait Blend<B: PackBackend>: Copy {
    fn blend(mask: Live<B>, yes: Self, no: Self) -> Self;
}

impl<B: PackBackend, T: Packed> Blend<B> for Varying<B, T> {
    inline! { fn blend(mask: Live<B>, yes: Self, no: Self) -> Self { mask.select(yes, no) } }
}

impl<B: PackBackend> Blend<B> for () {
    inline! { fn blend(_: Live<B>, (): (), (): ()) {} }
}

macro_rules! tuples {
    ($(($($t:ident $i:tt),+))*) => {$(
        impl<B: PackBackend, $($t: Blend<B>),+> Blend<B> for ($($t,)+) {
            inline! { fn blend(mask: Live<B>, yes: Self, no: Self) -> Self { ($($t::blend(mask, yes.$i, no.$i),)+) } }
        }
    )*};
}

tuples!((T 0, U 1) (T 0, U 1, V 2) (T 0, U 1, V 2, W 3));

/// What a `&mut` argument of a kernel becomes in the twin.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `&mut {Self}`",
    note = "only agents, `Draws`, `Layer` and `Fate` are passed as `&mut`; take other values by value, and return the new ones"
)]
pub trait Handle {
    type Twin<B: PackBackend>;
}

/// Holds back the errors of a twin until its scalar reference compiles.
///
/// A twin passes its arguments through [`after`], with a copy of the reference inside the constant `N`. If the copy has
/// a type error, the constant has no value and the arguments have no type, so rustc says nothing about the twin. The
/// copy's error is the same as the reference's, which rustc shows once.
pub struct Compiles<const N: usize>;

pub trait Passes<T> {
    type Same;

    fn pass(arguments: T) -> Self::Same;
}

impl<T> Passes<T> for Compiles<0> {
    type Same = T;

    inline! { fn pass(arguments: T) -> T { arguments } }
}

#[inline(always)]
pub fn after<const N: usize, T>(arguments: T) -> <Compiles<N> as Passes<T>>::Same
where
    Compiles<N>: Passes<T>,
{
    Compiles::<N>::pass(arguments)
}

/// The sum of the sizes before each one.
pub const fn running_sums<const N: usize>(sizes: [usize; N]) -> [usize; N] {
    let (mut sums, mut k) = ([0; N], 1);
    while k < N {
        (sums[k], k) = (sums[k - 1] + sizes[k - 1], k + 1);
    }
    sums
}

/// Stands in for a called function that has no twin, to say so.
pub struct PlainFunction;

#[diagnostic::on_unimplemented(
    message = "a kernel can only call other kernels",
    label = "this function is not a kernel",
    note = "put `#[kernel]` on the function, or compute its result outside and pass it as a parameter"
)]
pub trait IsKernel<A> {}

impl PlainFunction {
    pub const KERNELS_CANNOT_CALL_THEMSELVES: () = ();
    pub const DRAWS: usize = 0;
    pub const FIELDS: crate::compute::field_set::FieldUse = crate::compute::field_set::FieldUse::new(&[], &[]);

    pub fn twin<B: PackBackend, A, R>(_: B, _: Live<B>, _: A) -> R
    where
        Self: IsKernel<A>,
    {
        unreachable!("nothing implements `IsKernel`")
    }
}

inline! {
    pub fn blend<B: PackBackend, T: Blend<B>>(mask: Live<B>, yes: T, no: T) -> T { T::blend(mask, yes, no) }

    /// `*place = value` in the live slots.
    pub fn assign<B: PackBackend, T: Blend<B>>(live: Live<B>, value: T, place: &mut T) {
        *place = T::blend(live, value, *place);
    }

    /// Records what the live slots return.
    pub fn give<B: PackBackend, T: Blend<B>>(live: Live<B>, value: T, result: &mut Option<T>) {
        *result = Some(T::blend(live, value, result.unwrap_or(value)));
    }

    /// Whether `value` matches a pattern that is a constant.
    pub fn is<B: PackBackend, T: Equal<T, bool>>(value: Varying<B, T>, pattern: T) -> Live<B> {
        T::apply(value.constant(true), value, value.constant(pattern))
    }

    /// `for i in start..end`, or `start..=end`. `body` returns the slots that have not left the loop.
    pub fn repeat<B: PackBackend, T: Integer>(
        live: Live<B>,
        start: Varying<B, T>,
        end: Varying<B, T>,
        inclusive: bool,
        mut body: impl FnMut(Live<B>, Varying<B, T>) -> Live<B>,
    ) {
        let mut i = start;
        (live & if inclusive { i.at_most(end) } else { i.below(end) }).repeat(#[inline(always)] |live| {
            let (staying, last) = (live & body(live, i), i);
            i = i + i.of(1.0);
            staying & if inclusive { last.below(end) } else { i.below(end) }
        });
    }

    /// The same where the bounds are the same for every agent. `LEAVES` says whether any can leave early.
    pub fn count<const LEAVES: bool, B: PackBackend, T: Integer>(
        mut live: Live<B>,
        start: T,
        end: T,
        inclusive: bool,
        mut body: impl FnMut(Live<B>, T) -> Live<B>,
    ) {
        let (mut i, mut going) = (start, start < end || (inclusive && start == end));
        if !live.any() {
            return;
        }
        while going && (!LEAVES || live.any()) {
            live = live & body(live, i);
            let next = (single(i) + single(i).of(1.0)).slot(0);
            (i, going) = (next, if inclusive { i < end } else { next < end });
        }
    }

    pub fn array<B: PackBackend, T: Packed, const N: usize>(b: B, items: [Varying<B, T>; N]) -> Varying<B, [T; N]> {
        Varying::from_pack(b, items)
    }

    /// `array[index]`
    #[track_caller]
    pub fn item<B: PackBackend, T: Packed, const N: usize>(
        live: Live<B>,
        array: Varying<B, [T; N]>,
        index: Varying<B, usize>,
    ) -> Varying<B, T> {
        check_index::<B, N>(live, index);
        let mut found = array.pack[0];
        for k in 1..N {
            found = is(index, k).select(array.pack[k], found);
        }
        found
    }

    /// `array[index]`, where the index is the same for every agent.
    #[track_caller]
    pub fn nth<B: PackBackend, T: Copy, const N: usize>(live: Live<B>, array: &[T; N], index: usize) -> T {
        if index >= N {
            check_index::<B, N>(live, live.constant(index));
        }
        array[Ord::min(index, N - 1)]
    }

    /// A copy of `array` with `value` at `index`.
    #[track_caller]
    pub fn with_item<B: PackBackend, T: Packed, const N: usize>(
        live: Live<B>,
        mut array: Varying<B, [T; N]>,
        index: Varying<B, usize>,
        value: Varying<B, T>,
    ) -> Varying<B, [T; N]> {
        check_index::<B, N>(live, index);
        for k in 0..N {
            array.pack[k] = is(index, k).select(value, array.pack[k]);
        }
        array
    }

    #[track_caller]
    fn check_index<B: PackBackend, const N: usize>(live: Live<B>, index: Varying<B, usize>) {
        (live & index.constant(N).at_most(index)).fault(format_args!("index out of bounds: the len is {N}"));
    }

    /// `V::new(x, y)` or, with one coordinate, `V::splat(x)`.
    pub fn vector<V: Vector, B: PackBackend>(coordinates: &[Varying<B, V::Coordinate>]) -> Varying<B, V> {
        V::join(#[inline(always)] |k| coordinates[k % coordinates.len()])
    }
}

/// `min`, `max` and `clamp` for the scalar reference, where std leaves room for two answers.
pub trait Bounds: Packed {
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn clamp(self, low: Self, high: Self) -> Self;
}

macro_rules! bounds {
    ($([$($generics:tt)*] $t:ty),*) => {$(
        impl<$($generics)*> Bounds for $t {
            inline! {
                fn min(self, other: $t) -> $t { single(self).min(single(other)).slot(0) }
                fn max(self, other: $t) -> $t { single(self).max(single(other)).slot(0) }
                fn clamp(self, low: $t, high: $t) -> $t { single(self).clamp(single(low), single(high)).slot(0) }
            }
        }
    )*};
}

bounds!([T: super::Number] T, [] glam::Vec2, [] glam::DVec2, [] glam::IVec2, [] glam::IVec3, [] glam::Vec3, [] glam::DVec3);
