//! [`Stored`] for the types of the standard library and of `glam`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::{Bound, Range};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::{Layout, Reader, Stored, Writer, stored};
use crate::base::error::{Error, ErrorKind, Result};

macro_rules! numbers {
    ($($t:ident $(or $nan:ident)?),*) => {$(
        impl Stored for $t {
            fn layout(layout: &mut Layout) { layout.name(stringify!($t)) }
            #[inline]
            fn store(&self, out: &mut Writer) {
                $(if out.is_canonical() && self.is_nan() { return out.raw(&Self::$nan.to_le_bytes()); })?
                out.raw(&self.to_le_bytes())
            }
            #[inline]
            fn load(from: &mut Reader<'_>) -> Result<Self> { from.raw().map(Self::from_le_bytes) }
        }
    )*};
}

numbers!(i8, i16, i32, i64, i128, u8, u16, u32, u64, u128, f32 or NAN, f64 or NAN);

/// Implements `Stored` for types that are converted to another type to be stored.
macro_rules! converted {
    ($($t:ident as $other:ty: $to:expr, $from:expr;)*) => {$(
        impl Stored for $t {
            fn layout(layout: &mut Layout) { layout.name(stringify!($t)) }
            #[inline]
            fn store(&self, out: &mut Writer) { out.put::<$other>(&$to(*self)) }
            #[inline]
            fn load(from: &mut Reader<'_>) -> Result<Self> { $from(from.take::<$other>()?).ok_or_else(Reader::invalid_data) }
        }
    )*};
}

converted! {
    usize as u64: |n| n as u64, |n| usize::try_from(n).ok();
    isize as i64: |n| n as i64, |n| isize::try_from(n).ok();
    bool as u8: u8::from, |n: u8| (n < 2).then_some(n == 1);
    char as u32: u32::from, char::from_u32;
}

stored!("Vec2" for Vec2 { x, y });
stored!("DVec2" for DVec2 { x, y });
stored!("IVec2" for IVec2 { x, y });
stored!("IVec3" for IVec3 { x, y, z });
stored!("Vec3" for Vec3 { x, y, z });
stored!("DVec3" for DVec3 { x, y, z });
stored!("Range" [T: Stored] for Range<T>: T { start, end });
stored!("Reverse" [T: Stored] for Reverse<T>: T { 0 });

impl<T: Stored + Copy> Stored for Bound<T> {
    fn layout(layout: &mut Layout) {
        layout.name("Bound");
        T::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        out.put(&match *self {
            Self::Included(end) => Some((end, true)),
            Self::Excluded(end) => Some((end, false)),
            Self::Unbounded => None,
        });
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let bound = |(end, included)| if included { Self::Included(end) } else { Self::Excluded(end) };
        Ok(from.take::<Option<(T, bool)>>()?.map_or(Self::Unbounded, bound))
    }
}

impl<T: Stored> Stored for Result<T> {
    fn layout(layout: &mut Layout) {
        layout.name("Result");
        T::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        out.put(&self.as_ref().err().map(|error| (error.to_string(), error.kind() as u8)));
        self.iter().for_each(|value| out.put(value));
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        match from.take::<Option<(String, u8)>>()? {
            Some((message, kind)) => Ok(Err(Error::of_kind(
                *ErrorKind::ALL.get(usize::from(kind)).ok_or_else(Reader::invalid_data)?,
                message,
            ))),
            None => from.take().map(Ok),
        }
    }
}

impl Stored for PathBuf {
    fn layout(layout: &mut Layout) {
        String::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        out.blob(self.to_string_lossy().as_bytes());
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        String::load(from).map(Self::from)
    }
}

impl Stored for String {
    fn layout(layout: &mut Layout) {
        layout.name("String");
    }
    fn store(&self, out: &mut Writer) {
        out.blob(self.as_bytes());
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        str::from_utf8(from.blob()?).map(Self::from).map_err(|_| Reader::invalid_data())
    }
}

macro_rules! tuples {
    ($(($($t:ident $n:tt)*))*) => {$(
        #[allow(unused_variables)]
        impl<$($t: Stored),*> Stored for ($($t,)*) {
            fn layout(layout: &mut Layout) { $(layout.field::<$t>(stringify!($n));)* }
            #[inline]
            fn store(&self, out: &mut Writer) { $(out.put(&self.$n);)* }
            #[inline]
            fn load(from: &mut Reader<'_>) -> Result<Self> { Ok(($(from.take::<$t>()?,)*)) }
        }
    )*};
}

tuples!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));

impl<T: ?Sized> Stored for PhantomData<T> {
    fn layout(_: &mut Layout) {}
    fn store(&self, _: &mut Writer) {}
    fn load(_: &mut Reader<'_>) -> Result<Self> {
        Ok(Self)
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn layout(layout: &mut Layout) {
        layout.name(&format!("[{N}]"));
        T::layout(layout);
    }
    #[inline]
    fn store(&self, out: &mut Writer) {
        self.iter().for_each(|item| item.store(out));
    }
    #[inline]
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let mut items = [const { None }; N];
        items.iter_mut().try_for_each(|item| from.take().map(|value| *item = Some(value)))?;
        Ok(items.map(|item| item.expect("each was just filled")))
    }
}

/// Implements `Stored` for types that hold a `T` or nothing.
macro_rules! optional {
    ($($t:ident: $get:expr, $from:expr, cache $is_cache:literal;)*) => {$(
        impl<T: Stored> Stored for $t<T> {
            fn layout(layout: &mut Layout) {
                layout.name("Option");
                T::layout(layout);
            }
            #[inline]
            fn store(&self, out: &mut Writer) {
                let inner: Option<&T> = $get(self).filter(|_| !($is_cache && out.is_canonical()));
                out.put(&inner.is_some());
                inner.into_iter().for_each(|value| value.store(out));
            }
            #[inline]
            fn load(from: &mut Reader<'_>) -> Result<Self> {
                if from.take()? { from.take::<T>().map($from) } else { Ok(Self::default()) }
            }
        }
    )*};
}

optional! {
    Option: Option::as_ref, Some, cache false;
    OnceLock: OnceLock::get, OnceLock::from, cache true;
}

impl<T: Stored> Stored for Box<T> {
    fn layout(layout: &mut Layout) {
        T::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        T::store(self, out);
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        from.take().map(Self::new)
    }
}

/// `Arc`s that point to one value when they are stored also point to one value when they are loaded.
impl<T: Stored + Send + Sync + 'static> Stored for Arc<T> {
    fn layout(layout: &mut Layout) {
        layout.name("Arc");
        T::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        out.share(self, |out| T::store(self, out));
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        from.share(T::load)
    }
}

/// Writes items in the format of a `Vec`. A zero-sized item is padded to one byte; see [`Reader::count`].
pub(crate) fn store_all<'a, T: Stored + 'a>(items: impl ExactSizeIterator<Item = &'a T>, out: &mut Writer) {
    out.put(&items.len());
    for item in items {
        out.put(item);
        out.raw(if size_of::<T>() == 0 { &[0] } else { &[] });
    }
}

fn load_all<T: Stored>(from: &mut Reader<'_>) -> Result<Vec<T>> {
    let count = from.count()?;
    let mut items = Vec::with_capacity(count.min(1 << 16));
    for _ in 0..count {
        items.push(from.take()?);
        if size_of::<T>() == 0 {
            from.take::<u8>()?;
        }
    }
    items.shrink_to_fit();
    Ok(items)
}

macro_rules! lists {
    ($($name:ident [$($generics:tt)*] $t:ty, ordered $is_ordered:literal;)*) => {$(
        impl<$($generics)*> Stored for $t {
            fn layout(layout: &mut Layout) {
                layout.name(stringify!($name));
                T::layout(layout);
            }
            fn store(&self, out: &mut Writer) {
                if !$is_ordered && out.is_canonical() { out.unordered(self.iter().map(Writer::canonical)) } else { store_all(self.iter(), out) }
            }
            fn load(from: &mut Reader<'_>) -> Result<Self> { load_all(from).map(Self::from_iter) }
        }
    )*};
}

lists! {
    Vec [T: Stored] Vec<T>, ordered true;
    VecDeque [T: Stored] VecDeque<T>, ordered true;
    BinaryHeap [T: Stored + Ord] BinaryHeap<T>, ordered false;
    Set [T: Stored + Ord] BTreeSet<T>, ordered true;
    Set [T: Stored + Eq + Hash, S: BuildHasher + Default] HashSet<T, S>, ordered false;
}

macro_rules! maps {
    ($([$($generics:tt)*] $t:ty;)*) => {$(
        impl<V: Stored, $($generics)*> Stored for $t {
            fn layout(layout: &mut Layout) {
                layout.name("Map");
                <(K, V)>::layout(layout);
            }
            fn store(&self, out: &mut Writer) {
                if out.is_canonical() {
                    return out.unordered(self.iter().map(|(key, value)| [Writer::canonical(key), Writer::canonical(value)].concat()));
                }
                store_all(self.keys(), out);
                store_all(self.values(), out);
            }
            fn load(from: &mut Reader<'_>) -> Result<Self> { Ok(load_all(from)?.into_iter().zip(load_all(from)?).collect()) }
        }
    )*};
}

maps! {
    [K: Stored + Ord] BTreeMap<K, V>;
    [K: Stored + Eq + Hash, S: BuildHasher + Default] HashMap<K, V, S>;
}
