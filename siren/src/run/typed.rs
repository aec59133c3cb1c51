//! Reading and writing variables by their own types: what the connectors of `connect!` call.
#![allow(missing_docs, reason = "public only for the macros")]

use super::check::Endpoint;
use super::{Clock, Shown};
use crate::agents::{Agents, Lane};
use crate::base::error::{Error, Result};
use crate::component::support::Holds;
use crate::component::{Duplicated, Port};
use crate::data::value::feeding::{Feeds, FeedsEach, Returned};
use crate::data::value::lens::Lens;
use crate::data::value::{ById, Data, PerInstance, Selection};

/// A variable of the holder `H`, which is a component or its clock.
pub trait Source<H> {
    type Value: Data;
    /// The type of the values that can be written to the variable.
    type Given: Data + From<Self::Value>;

    /// Reads the variable. The result may leave out agents or instances that `needed` does not select.
    fn load(holder: &H, needed: Option<&Selection>) -> Result<Self::Value>;
    fn store(holder: &mut H, value: Self::Given) -> Result;
}

/// A component's `#time`. `N` only makes the type depend on the endpoint's check, as `Field` and `LaneOf` do.
pub struct Time<const N: usize>;
/// A component's variable number `N`. `EACH` is 1 for a variable of each instance, and otherwise 0.
pub struct Field<const N: usize, const EACH: usize>;
/// A name with a dot. That is a lane or else, like `S1.amount` in SBML, a [`Field`].
pub struct LaneOf<const N: usize, const LANE: usize, const IS_LANE: bool = true>;

impl<const N: usize> Source<Clock> for Time<N> {
    type Value = f64;
    type Given = f64;

    #[inline]
    fn load(clock: &Clock, _: Option<&Selection>) -> Result<f64> {
        Ok(clock.local)
    }
    fn store(clock: &mut Clock, time: f64) -> Result {
        clock.set_time(time)
    }
}

impl<C: Port<N>, const N: usize> Source<C> for Field<N, 0> {
    type Value = C::Type;
    type Given = C::Type;

    #[inline]
    fn load(component: &C, _: Option<&Selection>) -> Result<C::Type> {
        component.read()
    }
    #[inline]
    fn store(component: &mut C, value: C::Type) -> Result {
        component.write(value)
    }
}

impl<C: Port<N>, const N: usize> Source<Duplicated<C>> for Field<N, 1> {
    type Value = ById<C::Type>;
    type Given = PerInstance<C::Type>;

    fn load(all: &Duplicated<C>, needed: Option<&Selection>) -> Result<Self::Value> {
        all.read_each(needed, C::read)
    }
    fn store(all: &mut Duplicated<C>, values: Self::Given) -> Result {
        all.write_each(values, C::write)
    }
}

impl<C: Holds<N>, const N: usize, const LANE: usize> Source<C> for LaneOf<N, LANE>
where
    <C::Agents as Agents>::Agent: Lane<LANE, Item: Data>,
{
    type Value = ById<<<C::Agents as Agents>::Agent as Lane<LANE>>::Item>;
    type Given = Self::Value;

    fn load(component: &C, needed: Option<&Selection>) -> Result<Self::Value> {
        Ok(component.agents().lane::<LANE>(needed))
    }
    fn store(component: &mut C, values: Self::Value) -> Result {
        component.agents_mut().set_lane::<LANE>(values)
    }
}

impl<C, const N: usize, const EACH: usize> Source<C> for LaneOf<N, EACH, false>
where
    Field<N, EACH>: Source<C>,
{
    type Value = <Field<N, EACH> as Source<C>>::Value;
    type Given = <Field<N, EACH> as Source<C>>::Given;

    fn load(component: &C, needed: Option<&Selection>) -> Result<Self::Value> {
        Field::<N, EACH>::load(component, needed)
    }

    fn store(component: &mut C, value: Self::Given) -> Result {
        Field::<N, EACH>::store(component, value)
    }
}

#[cold]
pub(super) fn at(error: Error, doing: &str, variable: &dyn std::fmt::Display) -> Error {
    error.within(format_args!("{doing} `{variable}`"))
}

#[cold]
pub(super) fn nan() -> Error {
    Error::usage("the value is NaN, as from 0 / 0 or a mean over no agents")
}

#[inline]
pub fn read<S: Source<H>, H>(_: S, holder: &H, end: &Endpoint<'_>) -> Result<S::Value> {
    S::load(holder, end.selections().0).map_err(|error| at(error, "reading", end))
}

#[inline]
pub fn read_part<S: Source<H>, H, L: Lens<S::Value>>(
    source: S,
    holder: &H,
    end: &Endpoint<'_>,
    lens: L,
) -> Result<L::Part> {
    lens.get(&read(source, holder, end)?).map_err(|error| at(error, "reading", end))
}

#[inline]
pub fn write<S: Source<H>, H, How>(
    _: S,
    holder: &mut H,
    end: &Endpoint<'_>,
    value: impl Feeds<S::Given, How>,
    shown: &mut Shown<'_>,
) -> Result {
    let value = value.feed(|| S::load(holder, None).map(Into::into));
    deliver(value, end, shown, |value| S::store(holder, value))
}

#[inline]
pub fn write_part<S: Source<H>, H, L: Lens<S::Value, Part: Data>, How>(
    source: S,
    holder: &mut H,
    end: &Endpoint<'_>,
    lens: L,
    value: impl Feeds<L::Part, How>,
    shown: &mut Shown<'_>,
) -> Result {
    let mut whole = read(source, holder, end)?;
    let part = value.feed(|| lens.get(&whole));
    deliver(part, end, shown, |part| lens.put(&mut whole, part).and_then(|()| S::store(holder, whole.into())))
}

/// Like [`write_part`], for a part that is several items.
#[inline]
pub fn write_each<S: Source<H>, H, L: Lens<S::Value, Part: Data>, How>(
    source: S,
    holder: &mut H,
    end: &Endpoint<'_>,
    lens: L,
    value: impl FeedsEach<L::Part, How>,
    shown: &mut Shown<'_>,
) -> Result {
    let mut whole = read(source, holder, end)?;
    let part = value.feed_each(|| lens.get(&whole));
    deliver(part, end, shown, |part| lens.put(&mut whole, part).and_then(|()| S::store(holder, whole.into())))
}

/// Like [`write()`], for a value that `via` returned.
#[inline]
pub fn write_via<S: Source<H>, H>(
    source: S,
    holder: &mut H,
    end: &Endpoint<'_>,
    value: impl Returned<S::Given>,
    shown: &mut Shown<'_>,
) -> Result {
    write(source, holder, end, value.into_feed(), shown)
}

/// Like [`write_part`], for a value that `via` returned.
#[inline]
pub fn write_part_via<S: Source<H>, H, L: Lens<S::Value, Part: Data>>(
    source: S,
    holder: &mut H,
    end: &Endpoint<'_>,
    lens: L,
    value: impl Returned<L::Part>,
    shown: &mut Shown<'_>,
) -> Result {
    write_part(source, holder, end, lens, value.into_feed(), shown)
}

#[inline]
fn deliver<T: Data>(
    value: Result<T>,
    end: &Endpoint<'_>,
    shown: &mut Shown<'_>,
    store: impl FnOnce(T) -> Result,
) -> Result {
    let outcome = value.and_then(|value| match shown {
        Some(shown) => {
            shown.push(value.to_value());
            Ok(())
        }
        None if value.has_nan() => Err(nan()),
        None => store(value),
    });
    outcome.map_err(|error| at(error, "writing", end))
}

#[inline]
pub fn untuple<const N: usize, T: Outputs<N>>(values: T) -> Result<T::Tuple> {
    values.tuple()
}

/// What `via` returns to a connector with `N` outputs.
#[diagnostic::on_unimplemented(
    message = "this connector writes {N} variables, but its `via` returns `{Self}`",
    label = "return a tuple of {N} values"
)]
pub trait Outputs<const N: usize> {
    type Tuple;

    fn tuple(self) -> Result<Self::Tuple>;
}

macro_rules! outputs {
    ($($n:literal ($($t:ident)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($t),*> Outputs<$n> for ($($t,)*) {
            type Tuple = Self;

            #[inline]
            fn tuple(self) -> Result<Self> {
                Ok(self)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($t),*> Outputs<$n> for Result<($($t,)*)> {
            type Tuple = ($($t,)*);

            #[inline]
            fn tuple(self) -> Self {
                self
            }
        }
    )*};
}

outputs! {
    2 (A B) 3 (A B C) 4 (A B C D) 5 (A B C D E) 6 (A B C D E F) 7 (A B C D E F G) 8 (A B C D E F G H)
    9 (A B C D E F G H I) 10 (A B C D E F G H I J) 11 (A B C D E F G H I J K) 12 (A B C D E F G H I J K L)
}
