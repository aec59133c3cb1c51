//! The value that stands for a `T` in a kernel's twin: one `T` for each agent in a pack.
#![allow(missing_docs, reason = "public only for the macros")]

use std::fmt;
use std::ops::{BitAnd, BitOr, BitXor, Deref, DerefMut, Not};

use super::backend::{Cpu, Mask, NumberPack, PackBackend, Slots};

/// A type that kernels can compute with.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compute with `{Self}`",
    note = "kernels take numbers, `bool`, vectors, enums that derive `Choice`, ids, and fixed arrays and `Option`s of those",
    note = "for anything else, use a closure with `update` or `update_near`"
)]
pub trait Packed: Copy + 'static {
    type Pack<B: PackBackend>: Copy;
    /// How many 32-bit words one value takes on a GPU.
    const WORDS: usize;
    /// Any value, to fill a place that nobody reads.
    const BLANK: Self;

    fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Self::Pack<B>;
    fn to_words<B: PackBackend>(value: Varying<B, Self>, words: &mut impl Extend<Varying<B, u32>>);
    fn splat<B: PackBackend>(self, b: B) -> Self::Pack<B>;
    fn select<B: PackBackend>(mask: B::Mask, yes: Self::Pack<B>, no: Self::Pack<B>) -> Self::Pack<B>;
    fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> Self) -> Self::Pack<B>;
    fn slot<B: Cpu>(pack: &Self::Pack<B>, index: usize) -> Self;

    inline! {
        /// `value` in the `live` slots, and [`BLANK`](Self::BLANK) in the others.
        fn or_blank<B: PackBackend>(live: Live<B>, value: Varying<B, Self>) -> Varying<B, Self> {
            live.select(value, live.constant(Self::BLANK))
        }
        /// Loads a pack from `values`, which has one value for each slot.
        fn load<B: Cpu>(b: B, values: &[Self]) -> Self::Pack<B> { Self::gather(b, #[inline(always)] |i| values[i]) }
        /// Stores a pack in `values`, which has one value for each slot.
        fn store<B: Cpu>(_: B, pack: &Self::Pack<B>, values: &mut [Self]) {
            for (i, value) in values.iter_mut().enumerate() {
                *value = Self::slot(pack, i);
            }
        }
    }
}

/// One `T` for each slot of a pack. A vector's `x` and `y` are reached through `Deref`.
#[derive(Clone, Copy)]
pub struct Varying<B: PackBackend, T: Packed> {
    pub(super) backend: B,
    pub(super) pack: T::Pack<B>,
}

/// The slots that are running the current statement.
pub type Live<B> = Varying<B, bool>;

impl<B: PackBackend, T: Packed> Varying<B, T> {
    inline! {
        pub(crate) fn from_pack(backend: B, pack: T::Pack<B>) -> Self { Self { backend, pack } }
        pub(super) fn with(self, pack: T::Pack<B>) -> Self { Self { pack, ..self } }
        pub(crate) fn backend(self) -> B { self.backend }
        /// `value` in every slot, on the same back end as `self`.
        pub(crate) fn constant<U: Packed>(self, value: U) -> Varying<B, U> { splat(self.backend, value) }
        pub(crate) fn from_words(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Self {
            Self::from_pack(b, T::from_words(b, words))
        }
        pub(crate) fn to_words(self, words: &mut impl Extend<Varying<B, u32>>) { T::to_words(self, words) }
    }
}

inline! {
    /// `value` in every slot.
    pub fn splat<B: PackBackend, T: Packed>(b: B, value: T) -> Varying<B, T> {
        Varying::from_pack(b, value.splat(b))
    }

    /// Like [`splat`], for a value that can change from pass to pass, and so is not written into a shader.
    pub fn given<B: PackBackend, T: Packed>(b: B, name: &'static str, value: T) -> Varying<B, T> {
        b.giving(Some(name));
        let value = splat(b, value);
        b.giving(None);
        value
    }
}

impl<B: Cpu, T: Packed> Varying<B, T> {
    inline! {
        pub(crate) fn gather(b: B, value: impl Fn(usize) -> T) -> Self {
            Self::from_pack(b, T::gather(b, value))
        }

        /// Loads the start of `values`, which must not be empty. Spare slots repeat the last value.
        pub(crate) fn load(b: B, values: &[T]) -> Self {
            // One load for both cases, or the compiler would merge them value by value.
            by_width!(B, |N| {
                let spare: [T; N];
                let full = if let Some(full) = values.get(..B::WIDTH) {
                    full
                } else {
                    spare = padded(values);
                    &spare[..B::WIDTH]
                };
                Self::from_pack(b, T::load(b, full))
            })
        }

        /// The values at some places, or the last for a place past the end. `values` must not be empty.
        pub(crate) fn look_up(values: &[T], places: Varying<B, u32>) -> Self {
            Self::look_up_by(places.backend, values, #[inline(always)] |i| places.slot(i))
        }

        /// Like [`look_up`](Self::look_up), for places that are not in a register, since moving them through one is slow.
        pub(crate) fn pick(b: B, values: &[T], places: &[u32]) -> Self {
            Self::look_up_by(b, values, #[inline(always)] |i| places[i])
        }

        fn look_up_by(b: B, values: &[T], place: impl Fn(usize) -> u32) -> Self {
            // With the minimum, the compiler needs no bounds checks.
            let last = (values.len() - 1).min(u32::MAX as usize) as u32;
            let values = &values[..last as usize + 1];
            Self::gather(b, #[inline(always)] |i| values[place(i).min(last) as usize])
        }

        /// Stores as many slots as `values` has room for.
        pub(crate) fn store(&self, values: &mut [T]) {
            // Only a loop of known length is compiled here. That becomes a vector store, and any other is slow to
            // build.
            by_width!(B, |N| {
                if let Some(full) = values.get_mut(..B::WIDTH) {
                    T::store(self.backend, &self.pack, full);
                } else {
                    let mut spare = [T::BLANK; N];
                    T::store(self.backend, &self.pack, &mut spare[..B::WIDTH]);
                    copy_start(&spare, values);
                }
            })
        }

        pub(crate) fn slot(&self, index: usize) -> T { T::slot(&self.pack, index) }
    }
}

/// `values`, and then copies of the last. Only the last pack of a stretch needs this.
#[inline(never)]
pub(crate) fn padded<T: Copy, const N: usize>(values: &[T]) -> [T; N] {
    let mut padded = [values[values.len() - 1]; N];
    padded[..values.len()].copy_from_slice(values);
    padded
}

#[inline(never)]
fn copy_start<T: Copy>(from: &[T], to: &mut [T]) {
    to.copy_from_slice(&from[..to.len()]);
}

impl<B: PackBackend, T: Packed> Deref for Varying<B, T> {
    type Target = T::Pack<B>;
    inline! { fn deref(&self) -> &Self::Target { &self.pack } }
}

impl<B: PackBackend, T: Packed> DerefMut for Varying<B, T> {
    inline! { fn deref_mut(&mut self) -> &mut Self::Target { &mut self.pack } }
}

impl Packed for bool {
    type Pack<B: PackBackend> = B::Mask;
    const WORDS: usize = 1;
    const BLANK: Self = false;

    inline! {
        fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> B::Mask {
            B::U32::splat(b, 0).lt(u32::from_words(b, words))
        }
        fn to_words<B: PackBackend>(flag: Live<B>, words: &mut impl Extend<Varying<B, u32>>) {
            words.extend([flag.select(flag.constant(1), flag.constant(0))]);
        }
        fn splat<B: PackBackend>(self, b: B) -> B::Mask { B::Mask::splat(b, self) }
        fn select<B: PackBackend>(mask: B::Mask, yes: B::Mask, no: B::Mask) -> B::Mask {
            mask.and(yes).or(mask.not().and(no))
        }
        fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> bool) -> B::Mask {
            B::U8::from_fn(b, #[inline(always)] |i| value(i).into()).eq(B::U8::splat(b, 1))
        }
        fn slot<B: Cpu>(pack: &B::Mask, index: usize) -> bool { B::bits(*pack) >> index & 1 == 1 }
        fn store<B: Cpu>(b: B, pack: &B::Mask, values: &mut [bool]) {
            let bytes = B::U8::select(*pack, B::U8::splat(b, 1), B::U8::splat(b, 0));
            for (i, value) in values.iter_mut().enumerate() {
                *value = bytes.slot(i) != 0;
            }
        }
    }
}

impl<B: PackBackend> Varying<B, bool> {
    inline! {
        /// `yes` in the slots that are set and `no` in the others.
        pub(crate) fn select<T: Packed>(self, yes: Varying<B, T>, no: Varying<B, T>) -> Varying<B, T> {
            yes.with(T::select::<B>(self.pack, yes.pack, no.pack))
        }
        pub fn any(self) -> bool { self.pack.any() }
        /// Runs `body` while any slot is set. `body` returns the slots that are still set.
        pub(crate) fn repeat(self, mut body: impl FnMut(Self) -> Self) {
            self.backend.repeat(self.pack, #[inline(always)] |live| body(self.with(live)).pack);
        }
        /// Reports a fault if any slot is set.
        #[track_caller]
        pub(crate) fn fault(self, message: fmt::Arguments<'_>) { self.backend.fault(self.pack, message) }
    }
}

impl<B: Cpu> Live<B> {
    inline! {
        /// The slots in `start..end`, which may reach past the pack on either side.
        pub(crate) fn between(b: B, start: i64, end: i64) -> Self {
            let slots = Varying::gather(b, #[inline(always)] |i| i as i8);
            splat(b, start.clamp(0, 64) as i8).at_most(slots) & slots.below(splat(b, end.clamp(0, 64) as i8))
        }

        /// A bit for each slot, the first lowest.
        pub(crate) fn to_bits(self) -> u64 { B::bits(self.pack) }

        /// The slots that are set, in order.
        pub(crate) fn set_slots(self) -> impl Iterator<Item = usize> {
            let mut bits = B::bits(self.pack);
            std::iter::from_fn(#[inline(always)] move || {
                let slot = (bits != 0).then_some(bits.trailing_zeros() as usize);
                bits &= bits.wrapping_sub(1);
                slot
            })
        }
    }
}

/// The label of an edge that has none.
impl Packed for () {
    type Pack<B: PackBackend> = ();
    const WORDS: usize = 0;
    const BLANK: Self = ();

    inline! {
        fn from_words<B: PackBackend>(_: B, _: &mut impl Iterator<Item = Varying<B, u32>>) {}
        fn to_words<B: PackBackend>(_: Varying<B, ()>, _: &mut impl Extend<Varying<B, u32>>) {}
        fn splat<B: PackBackend>(self, _: B) {}
        fn select<B: PackBackend>(_: B::Mask, (): (), (): ()) {}
        fn gather<B: Cpu>(_: B, _: impl Fn(usize)) {}
        fn slot<B: Cpu>((): &(), _: usize) {}
    }
}

macro_rules! mask_operators {
    ($($op:ident $method:ident $mask_method:ident),*) => {$(
        impl<B: PackBackend> $op for Varying<B, bool> {
            type Output = Self;
            inline! { fn $method(self, other: Self) -> Self { self.with(self.pack.$mask_method(other.pack)) } }
        }
    )*};
}

mask_operators!(BitAnd bitand and, BitOr bitor or, BitXor bitxor xor);

impl<B: PackBackend> Not for Varying<B, bool> {
    type Output = Self;
    inline! { fn not(self) -> Self { self.with(self.pack.not()) } }
}

impl<T: Packed, const N: usize> Packed for [T; N] {
    type Pack<B: PackBackend> = [Varying<B, T>; N];
    const WORDS: usize = N * T::WORDS;
    const BLANK: Self = [T::BLANK; N];

    inline! {
        fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Self::Pack<B> {
            std::array::from_fn(|_| Varying::from_words(b, words))
        }
        fn to_words<B: PackBackend>(items: Varying<B, Self>, words: &mut impl Extend<Varying<B, u32>>) {
            items.pack.into_iter().for_each(|item| item.to_words(words));
        }
        fn splat<B: PackBackend>(self, b: B) -> Self::Pack<B> {
            array_of(#[inline(always)] |k| splat(b, self[k]))
        }
        fn select<B: PackBackend>(mask: B::Mask, yes: Self::Pack<B>, no: Self::Pack<B>) -> Self::Pack<B> {
            array_of(#[inline(always)] |k| yes[k].with(T::select::<B>(mask, yes[k].pack, no[k].pack)))
        }
        fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> Self) -> Self::Pack<B> {
            array_of(#[inline(always)] |k| Varying::gather(b, #[inline(always)] |i| value(i)[k]))
        }
        fn slot<B: Cpu>(pack: &Self::Pack<B>, index: usize) -> Self {
            array_of(#[inline(always)] |k| pack[k].slot(index))
        }
    }
}

inline! {
    /// `std::array::from_fn`, but certain to be inlined where the instruction set is enabled.
    pub(crate) fn array_of<T: Copy, const N: usize>(item: impl Fn(usize) -> T) -> [T; N] {
        if N == 0 {
            return std::array::from_fn(item);
        }
        let mut items = [item(0); N];
        for (k, slot) in items.iter_mut().enumerate().skip(1) {
            *slot = item(k);
        }
        items
    }
}
