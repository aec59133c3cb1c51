//! Which values a connector can write to which variables.
//!
//! `run::verify` has the same rules for names that are given at run time. The parameter `How` of a trait only keeps its
//! impls apart.
#![allow(missing_docs, reason = "public only for the macros")]

use super::data::to_array;
use super::{ById, PerInstance, Type, Value};
use crate::base::error::{Error, Result};

/// A value that is a `T`, or holds the same items in another way.
pub trait Fits<T> {
    /// Converts the value. `current` reads the variable, for a value such as a list that takes its ids from there.
    fn fit(self, current: impl FnOnce() -> Result<T>) -> Result<T>;
}

macro_rules! fits {
    ($([$($generics:tt)*] $from:ty => $to:ty, |$value:ident, $current:tt| $result:expr;)*) => {$(
        impl<$($generics)*> Fits<$to> for $from {
            #[inline]
            fn fit(self, $current: impl FnOnce() -> Result<$to>) -> Result<$to> {
                let $value = self;
                $result
            }
        }
    )*};
}

fits! {
    [T] T => T, |value, _| Ok(value);
    [T] Result<T> => T, |outcome, _| outcome;
    [T] T => PerInstance<T>, |value, _| Ok(PerInstance::All(value));
    [T] ById<T> => PerInstance<T>, |lane, _| Ok(lane.into());
    [T] Result<ById<T>> => PerInstance<T>, |outcome, _| outcome.map(Into::into);
    [T] Vec<T> => PerInstance<T>, |list, current| current()?.with_values(list);
    [T, const N: usize] [T; N] => PerInstance<T>, |array, current| current()?.with_values(array.into());
    [T, const N: usize] Vec<T> => [T; N], |list, _| to_array(list);
    [T, const N: usize] [T; N] => Vec<T>, |array, _| Ok(array.into());
    [T] ById<T> => Vec<T>, |lane, _| Ok(lane.into_values());
    [T, const N: usize] ById<T> => [T; N], |lane, _| to_array(lane.into_values());
    [T] Vec<T> => ById<T>, |list, current| current()?.with_values(list);
    [T, const N: usize] [T; N] => ById<T>, |array, current| current()?.with_values(array.into());
}

/// A number, or a list or a lane of numbers, that can become one of the wider numbers `N`.
pub trait Widens<N> {
    type Wider;

    fn widen(self) -> Result<Self::Wider>;
}

/// A variable's type, with the type of the numbers in it.
pub trait Numbers {
    type Number;
}

#[cold]
pub(crate) fn inexact(number: impl std::fmt::Display, ty: &str) -> Error {
    Error::new(format!("{number} is too large for an `{ty}` to hold exactly; convert it with `via`"))
}

macro_rules! widenings {
    ($($from:ident: $($to:ident)*;)*) => {
        $(
            impl Numbers for $from {
                type Number = $from;
            }

            $(impl Widens<$to> for $from {
                type Wider = $to;

                #[inline]
                fn widen(self) -> Result<$to> {
                    let (wider, is_float) = (self as $to, stringify!($from).starts_with('f'));
                    if is_float || wider as i128 == self as i128 { Ok(wider) } else { Err(inexact(self, stringify!($to))) }
                }
            })*
        )*

        impl Type {
            /// Whether a connector turns a number of this type into one of `wider`.
            pub(crate) fn widens_to(self, wider: Self) -> bool {
                let (Self::Int(from) | Self::Float(from), Self::Int(to) | Self::Float(to)) = (self, wider) else { return false };
                [$($((stringify!($from), stringify!($to)),)*)*].contains(&(from, to))
            }
        }
    };
}

// A count of 64 bits goes to an `f64` too, since few are above 2⁵³. One that would be rounded fails the run.
widenings! {
    u8: u16 u32 u64 usize i16 i32 i64 isize f32 f64;
    u16: u32 u64 usize i32 i64 isize f32 f64;
    u32: u64 usize i64 f64;
    u64: usize f64;
    usize: u64 i64 f64;
    i8: i16 i32 i64 isize f32 f64;
    i16: i32 i64 isize f32 f64;
    i32: i64 isize f64;
    i64: isize f64;
    isize: i64 f64;
    f32: f64;
    f64: ;
}

impl<N, T: Widens<N>> Widens<N> for Vec<T> {
    type Wider = Vec<T::Wider>;

    fn widen(self) -> Result<Self::Wider> {
        self.into_iter().map(T::widen).collect()
    }
}

impl<N, T: Widens<N>, const LEN: usize> Widens<N> for [T; LEN] {
    type Wider = [T::Wider; LEN];

    fn widen(self) -> Result<Self::Wider> {
        to_array(Vec::from(self).widen()?)
    }
}

impl<N, T: Widens<N> + Copy> Widens<N> for ById<T> {
    type Wider = ById<T::Wider>;

    fn widen(self) -> Result<Self::Wider> {
        self.try_map(|&number| number.widen())
    }
}

macro_rules! holders {
    ($([$($generics:tt)*] $holder:ty),*) => {$(
        impl<T: Numbers, $($generics)*> Numbers for $holder {
            type Number = T::Number;
        }
    )*};
}

holders!([] Vec<T>, [const LEN: usize] [T; LEN], [] ById<T>, [] PerInstance<T>);

/// A value that a connector can write to a variable of type `T`.
#[diagnostic::on_unimplemented(
    message = "a value of type `{Self}` cannot feed a variable of type `{T}`",
    label = "this takes `{T}`",
    note = "give both variables the same type, or convert the value with `via`"
)]
pub trait Feeds<T, How> {
    /// As [`Fits::fit`].
    fn feed(self, current: impl FnOnce() -> Result<T>) -> Result<T>;
}

pub struct AsItIs;
pub struct Widened;
pub struct Repeated<How>(How);

#[diagnostic::do_not_recommend]
impl<T, V: Fits<T>> Feeds<T, AsItIs> for V {
    inline! { fn feed(self, current: impl FnOnce() -> Result<T>) -> Result<T> { self.fit(current) } }
}

#[diagnostic::do_not_recommend]
impl<T: Numbers, V: Widens<T::Number, Wider: Fits<T>>> Feeds<T, Widened> for V {
    inline! { fn feed(self, current: impl FnOnce() -> Result<T>) -> Result<T> { self.widen()?.fit(current) } }
}

/// [`Feeds`], for a selection of several items, which can also take one value for all.
#[diagnostic::on_unimplemented(
    message = "a value of type `{Self}` cannot feed a variable of type `{T}`",
    label = "this takes `{T}`, or one value for all its items",
    note = "give both variables the same type, or convert the value with `via`"
)]
pub trait FeedsEach<T, How> {
    fn feed_each(self, current: impl FnOnce() -> Result<T>) -> Result<T>;
}

#[diagnostic::do_not_recommend]
impl<T, How, V: Feeds<T, How>> FeedsEach<T, (How,)> for V {
    inline! { fn feed_each(self, current: impl FnOnce() -> Result<T>) -> Result<T> { self.feed(current) } }
}

#[diagnostic::do_not_recommend]
impl<T: Clone, How, V: Feeds<T, How>> FeedsEach<Vec<T>, Repeated<How>> for V {
    fn feed_each(self, current: impl FnOnce() -> Result<Vec<T>>) -> Result<Vec<T>> {
        let items = current()?;
        let Some(first) = items.first() else { return Ok(items) };
        Ok(vec![self.feed(|| Ok(first.clone()))?; items.len()])
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone, How, V: Feeds<T, How>> FeedsEach<ById<T>, Repeated<How>> for V {
    fn feed_each(self, current: impl FnOnce() -> Result<ById<T>>) -> Result<ById<T>> {
        let lane = current()?;
        let Some(first) = lane.values().first() else { return Ok(lane) };
        let value = self.feed(|| Ok(first.clone()))?;
        Ok(lane.map(|_| value.clone()))
    }
}

/// [`Fits`], for a value that came from `via`. Such a value is not widened, so that a literal takes the variable's type.
#[diagnostic::on_unimplemented(
    message = "this connector's `via` returns `{Self}`, which cannot feed a variable of type `{T}`",
    label = "this takes `{T}`",
    note = "make `via` return `{T}`, or `siren::Result<{T}>` if it can fail"
)]
pub trait Returned<T> {
    fn into_feed(self) -> impl Feeds<T, AsItIs>;
}

#[diagnostic::do_not_recommend]
impl<T, V: Fits<T>> Returned<T> for V {
    inline! { fn into_feed(self) -> impl Feeds<T, AsItIs> { self } }
}

impl Value {
    /// Like [`Fits::fit`], for a value whose type is known only at run time.
    pub(crate) fn shaped_like(self, current: impl FnOnce() -> Result<Self>) -> Result<Self> {
        let Self::List(list) = self else {
            return Ok(self);
        };
        Ok(match current()? {
            Self::ById(lane) => Self::ById(Box::new(lane.with_values(list)?)),
            Self::Field(field) => {
                let values = Self::List(list).flattened(&field.layout.shape())?;
                Self::Field(Box::new(field.with(Self::List(values).to::<Vec<f64>>()?.into_iter())))
            }
            Self::Grid(mut grid) => {
                grid.values = Self::List(list).flattened(&grid.layout().shape())?.into();
                Self::Grid(grid)
            }
            _ => Self::List(list),
        })
    }

    /// The items of lists within lists, which must have the lengths in `shape`, from the outermost.
    pub(crate) fn flattened(self, shape: &[usize]) -> Result<Vec<Self>> {
        let inside = |value: Self, len: usize| match value {
            Self::List(items) if items.len() == len => Ok(items),
            _ => Err(Error::usage(format!("it takes an array of the shape {shape:?}, with x as the last axis"))),
        };
        shape.iter().try_fold(vec![self], |outer, &len| {
            let mut all = Vec::new();
            outer.into_iter().try_for_each(|value| inside(value, len).map(|items| all.extend(items))).map(|()| all)
        })
    }

    /// This value in the place of each item of a list or a lane.
    pub(crate) fn for_each_of(self, items: Self) -> Self {
        match items {
            Self::List(list) => Self::List(vec![self; list.len()]),
            Self::ById(lane) => Self::ById(Box::new(lane.map(|_| self.clone()))),
            _ => self,
        }
    }

    /// Fails if an integer inside is one that an `f64` would round.
    pub(crate) fn check_exact(&self) -> Result {
        match self {
            &Self::Int(number) if number as f64 as i128 != number => Err(inexact(number, "f64")),
            Self::List(items) => items.iter().try_for_each(Self::check_exact),
            Self::ById(lane) => lane.values().iter().try_for_each(Self::check_exact),
            _ => Ok(()),
        }
    }
}
