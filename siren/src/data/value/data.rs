//! The Rust types that a variable can have.

use std::path::PathBuf;

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::by_id::check_length;
use super::{AgentId, ById, Category, Digest, Type, Value};
use crate::base::error::{Error, Result};
use crate::geometry::grid::{DenseNumberGrid2D, DenseNumberGrid3D};
use crate::geometry::mesh::MeshField;

/// A type that a variable can have, so that it can be saved, printed and set by name.
///
/// Numbers, `bool`, `String`, `PathBuf`, vectors, [`MeshField`] and [`AgentId`] implement this trait, as do arrays,
/// `Vec`s, `Option`s, [`ById`]s and [`DenseNumberGrid2D`]s of those. A field-less enum gets it from
/// [`derive(Choice)`](crate::Choice).
///
/// ```
/// # use siren::prelude::*;
/// use siren::Data;
///
/// let value = [1.0, f64::NAN].to_value();
/// assert!(Vec::<f64>::from_value(&value)?.has_nan());
/// assert_eq!(<Vec<f64>>::TYPE.to_string(), "Vec<f64>");
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a variable cannot have the type `{Self}`",
    note = "use a number, `bool`, `String`, vector, an enum that derives `Choice`, or an array, `Vec` or `Option` of those",
    note = "a field with no attribute is private to the component, and can have any type"
)]
pub trait Data: Clone + Send + Sync + 'static {
    /// A description of the type that can be examined at run time.
    const TYPE: Type;

    /// Converts this value to a dynamically typed [`Value`].
    ///
    /// See [`Data`] for an example.
    fn to_value(&self) -> Value;

    /// The reverse of [`to_value`](Self::to_value).
    ///
    /// See [`Data`] for an example.
    ///
    /// # Errors
    /// If `value` is of another kind, or does not fit.
    fn from_value(value: &Value) -> Result<Self>;

    /// Whether there is a NaN anywhere inside. Connectors check this on every value that they write.
    ///
    /// See [`Data`] for an example.
    fn has_nan(&self) -> bool {
        self.to_value().any_float(f64::is_nan)
    }

    /// Quickly parses the usual spelling of a value in a file. For any other spelling it returns `None`, and the caller
    /// goes through [`Value`].
    #[doc(hidden)]
    fn from_plain(_text: &str) -> Option<Self> {
        None
    }

    /// Like `from_plain`, for a vector with a cell for each coordinate.
    #[doc(hidden)]
    fn from_plain_parts<'a>(_part: impl Fn(usize) -> &'a str) -> Option<Self> {
        None
    }

    /// The value as the label of a stratum.
    #[doc(hidden)]
    fn to_category(&self) -> Category {
        Category::new(&self.to_value().to_string())
    }

    /// Adds [`to_value`](Self::to_value) to a digest. An override can do so without building the `Value`.
    #[doc(hidden)]
    #[inline]
    fn add_to(&self, digest: &mut Digest) {
        digest.value(&self.to_value());
    }
}

fn wrong<T: Data>(value: &Value) -> Error {
    Error::usage(format!("`{value}` is not a valid `{}`", T::TYPE))
}

macro_rules! plain {
    ($($t:ident, $ty:expr, |$this:ident| $to:expr, $add:ident($added:expr), $nan:expr, $plain:expr, $($pattern:pat => $from:expr),+; $({ $more:item })?)*) => {$(
        impl Data for $t {
            const TYPE: Type = $ty;

            #[inline]
            fn to_value(&self) -> Value {
                let $this = self;
                $to
            }
            #[inline]
            fn from_value(value: &Value) -> Result<Self> {
                match value {
                    $($pattern => $from,)+
                    _ => None,
                }
                .ok_or_else(|| wrong::<Self>(value))
            }
            #[inline]
            fn has_nan(&self) -> bool {
                $nan(self)
            }
            #[inline]
            fn from_plain(text: &str) -> Option<Self> {
                $plain(text)
            }
            #[inline]
            fn add_to(&self, digest: &mut Digest) {
                let $this = self;
                digest.$add($added);
            }
            $($more)?
        }
    )*};
}

macro_rules! integers {
    ($($t:ident)*) => {$(plain! {
        $t, Type::Int(stringify!($t)), |n| Value::Int(*n as i128), int(*n as i128), |_| false, |text: &str| text.parse().ok(),
            Value::Int(n) => $t::try_from(*n).ok(),
            Value::Float(x) => (x.fract() == 0.0).then(|| $t::try_from(*x as i128).ok()).flatten();
    })*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($t:ident)*) => {$(plain! {
        $t, Type::Float(stringify!($t)), |x| Value::Float((*x).into()), float((*x).into()), |x: &$t| x.is_nan(),
            |text: &str| text.parse().ok().filter(|x: &$t| x.is_finite()),
            Value::Float(x) => Some(*x as $t).filter(|narrow| narrow.is_finite() == x.is_finite()),
            Value::Int(n) => Some(*n as $t);
    })*};
}

floats!(f32 f64);

macro_rules! vectors {
    ($($vector:ident $t:ident $axes:literal),*) => {$(plain! {
        $vector, Type::Vector(stringify!($vector), &$t::TYPE, $axes), |v| v.to_array().to_value(), list(&v.to_array()),
            |v: &$vector| v.to_array().has_nan(), |_| None,
            list @ Value::List(_) => list.to::<[$t; $axes]>().ok().map($vector::from);
        {
            #[inline]
            fn from_plain_parts<'a>(part: impl Fn(usize) -> &'a str) -> Option<Self> {
                let mut vector = Self::ZERO;
                (0..$axes).try_for_each(|axis| $t::from_plain(part(axis)).map(|x| vector[axis] = x)).map(|()| vector)
            }
        }
    })*};
}

vectors!(Vec2 f32 2, DVec2 f64 2, IVec2 i32 2, IVec3 i32 3, Vec3 f32 3, DVec3 f64 3);

plain! {
    bool, Type::Bool, |b| Value::Bool(*b), flag(*b), |_| false, |text: &str| text.parse().ok(), Value::Bool(b) => Some(*b);
    PathBuf, Type::Text, |path| Value::Text(path.to_string_lossy().into()), text(&path.to_string_lossy()), |_| false, |_| None,
        Value::Text(text) => Some(text.into());
    String, Type::Text, |text| Value::Text(text.clone()), text(text), |_| false, |_| None, Value::Text(text) => Some(text.clone());
    AgentId, Type::Id, |id| Value::Id(*id), id(*id), |_| false, |text: &str| text.parse().ok().map(AgentId::new),
        Value::Id(id) => Some(*id),
        number @ (Value::Int(_) | Value::Float(_)) => number.to().ok().map(AgentId::new);
}

impl<T: Data> Data for Vec<T> {
    const TYPE: Type = Type::List(&T::TYPE);

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }
    fn from_value(value: &Value) -> Result<Self> {
        let items = match value {
            Value::List(items) => items,
            Value::ById(items) => items.values(),
            _ => return Err(wrong::<Self>(value)),
        };
        items.iter().map(T::from_value).collect()
    }
    fn has_nan(&self) -> bool {
        self.iter().any(T::has_nan)
    }
    fn add_to(&self, digest: &mut Digest) {
        digest.list(self);
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    const TYPE: Type = Type::Array(&T::TYPE, N);

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }
    fn from_value(value: &Value) -> Result<Self> {
        to_array(value.to()?)
    }
    #[inline]
    fn has_nan(&self) -> bool {
        self.iter().any(T::has_nan)
    }
    #[inline]
    fn add_to(&self, digest: &mut Digest) {
        digest.list(self);
    }
}

pub(super) fn to_array<T, const N: usize>(items: Vec<T>) -> Result<[T; N]> {
    check_length(items.len(), N)?;
    Ok(items.try_into().ok().expect("the length was checked"))
}

impl<T: Data> Data for Option<T> {
    const TYPE: Type = Type::Optional(&T::TYPE);

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Missing, T::to_value)
    }
    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Missing => Ok(None),
            _ => value.to().map(Some),
        }
    }
    #[inline]
    fn has_nan(&self) -> bool {
        self.as_ref().is_some_and(T::has_nan)
    }
    #[inline]
    fn from_plain(text: &str) -> Option<Self> {
        if text.is_empty() { Some(None) } else { T::from_plain(text).map(Some) }
    }
    #[inline]
    fn add_to(&self, digest: &mut Digest) {
        match self {
            Some(data) => digest.add(data),
            None => digest.missing(),
        }
    }
}

impl<T: Data> Data for ById<T> {
    const TYPE: Type = Type::ById(&T::TYPE);

    fn to_value(&self) -> Value {
        Value::ById(Box::new(self.iter().map(|(id, item)| (id, item.to_value())).collect()))
    }
    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::ById(items) => items.try_map(T::from_value),
            _ => Err(wrong::<Self>(value)),
        }
    }
    fn has_nan(&self) -> bool {
        self.values().iter().any(T::has_nan)
    }
}

impl<T: Data> Data for DenseNumberGrid2D<T> {
    const TYPE: Type = Type::Grid(&T::TYPE);

    fn to_value(&self) -> Value {
        Value::Grid(Box::new(self.map(T::to_value)))
    }
    fn from_value(value: &Value) -> Result<Self> {
        let Value::Grid(grid) = value else { return Err(wrong::<Self>(value)) };
        Ok(Self {
            lattice: grid.lattice,
            values: grid.values.iter().map(T::from_value).collect::<Result<Vec<_>>>()?.into(),
        })
    }
    fn has_nan(&self) -> bool {
        self.values.iter().any(T::has_nan)
    }
    fn add_to(&self, digest: &mut Digest) {
        digest.lattice(self);
        self.values.iter().for_each(|value| value.add_to(digest));
    }
}

impl<T: Data> Data for DenseNumberGrid3D<T> {
    const TYPE: Type = Type::Grid3D(&T::TYPE);

    fn to_value(&self) -> Value {
        self.stacked.to_value()
    }
    fn from_value(value: &Value) -> Result<Self> {
        let stacked: DenseNumberGrid2D<T> = value.to()?;
        if stacked.shape.planes > 0 || stacked.area() == 0 { Ok(Self::of(stacked)) } else { Err(wrong::<Self>(value)) }
    }
    fn has_nan(&self) -> bool {
        self.stacked.has_nan()
    }
    fn add_to(&self, digest: &mut Digest) {
        self.stacked.add_to(digest);
    }
}

impl<const D: usize> Data for MeshField<D> {
    const TYPE: Type = Type::Field(D);

    fn to_value(&self) -> Value {
        Value::Field(Box::new(self.0.clone()))
    }
    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Field(field) if field.layout.dimensions == D => Ok(Self((**field).clone())),
            _ => Err(wrong::<Self>(value)),
        }
    }
    fn has_nan(&self) -> bool {
        self.0.values.has_nan()
    }
    fn add_to(&self, digest: &mut Digest) {
        digest.field(&self.0);
    }
}

/// The position of `value` among an enum's variants, ignoring letter case, `_` and `-`.
pub fn choose(value: &Value, names: &[&str]) -> Result<usize> {
    let text = value.to_string();
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let exact = names.iter().position(|name| *name == text);
    exact
        .or_else(|| names.iter().position(|name| plain(name) == plain(&text)))
        .ok_or_else(|| Error::unknown("there is no choice", &text, names.iter().copied()))
}
