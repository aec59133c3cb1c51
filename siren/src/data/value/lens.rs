//! Reading and writing the part of a value that its indices select.
//!
//! `connect!` composes these on the variables' own types, and names given at run time use the same
//! ones on [`Value`].
#![allow(missing_docs, reason = "public only for the macros")]

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::by_id::check_length;
use super::{AgentId, ById, Selection, Value};
use crate::base::error::{Error, Result};
use crate::geometry::mesh::MeshField;

/// A value that takes an index.
#[diagnostic::on_unimplemented(message = "a variable of type `{Self}` cannot be indexed")]
pub trait Indexed {
    type Item;
    /// The type of a selection of several items.
    type Part;

    fn item(&self, index: u64) -> Result<Self::Item>;
    fn set_item(&mut self, index: u64, item: Self::Item) -> Result;
    fn part(&self, selection: &Selection) -> Result<Self::Part>;
    fn set_part(&mut self, selection: &Selection, part: Self::Part) -> Result;
}

fn position(index: u64, len: usize) -> Result<usize> {
    let inside = usize::try_from(index).ok().filter(|&index| index < len);
    inside.ok_or_else(|| Error::new(format!("index {index} is outside a list of length {len}")))
}

fn positions(selection: &Selection, len: usize) -> Result<Vec<usize>> {
    match selection.indices() {
        Some(indices) => indices.map(|index| position(index, len)).collect(),
        None => Ok((0..len).filter(|&i| selection.contains(i as u64)).collect()),
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty, $item:ty, |$this:ident| $len:expr;)*) => {$(
        impl<$($generics)*> Indexed for $list {
            type Item = $item;
            type Part = Vec<$item>;

            #[inline]
            fn item(&self, index: u64) -> Result<$item> {
                let $this = self;
                Ok(Clone::clone(&$this[position(index, $len)?]))
            }
            #[inline]
            fn set_item(&mut self, index: u64, item: $item) -> Result {
                let $this = self;
                let at = position(index, $len)?;
                $this[at] = item;
                Ok(())
            }
            fn part(&self, selection: &Selection) -> Result<Vec<$item>> {
                let $this = self;
                Ok(positions(selection, $len)?.into_iter().map(|at| Clone::clone(&$this[at])).collect())
            }
            fn set_part(&mut self, selection: &Selection, part: Vec<$item>) -> Result {
                let $this = self;
                let places = positions(selection, $len)?;
                check_length(part.len(), places.len())?;
                places.into_iter().zip(part).for_each(|(at, item)| $this[at] = item);
                Ok(())
            }
        }
    )*};
}

lists! {
    [T: Clone] Vec<T>, T, |list| list.len();
    [T: Clone, const N: usize] [T; N], T, |list| N;
    [] Vec2, f32, |vector| 2;
    [] DVec2, f64, |vector| 2;
    [] IVec2, i32, |vector| 2;
    [] IVec3, i32, |vector| 3;
    [] Vec3, f32, |vector| 3;
    [] DVec3, f64, |vector| 3;
    [const D: usize] MeshField<D>, f64, |field| field.values().len();
}

impl<T: Clone> Indexed for ById<T> {
    type Item = T;
    type Part = Self;

    fn item(&self, index: u64) -> Result<T> {
        let id = AgentId::new(index);
        self.get(id).cloned().ok_or_else(|| id.missing())
    }
    fn set_item(&mut self, index: u64, item: T) -> Result {
        let id = AgentId::new(index);
        *self.get_mut(id).ok_or_else(|| id.missing())? = item;
        Ok(())
    }
    fn part(&self, selection: &Selection) -> Result<Self> {
        match selection.indices() {
            Some(indices) => indices.map(|index| Ok((AgentId::new(index), self.item(index)?))).collect(),
            None => {
                Ok(self.iter().filter(|(id, _)| selection.contains(id.get())).map(|(id, x)| (id, x.clone())).collect())
            }
        }
    }
    fn set_part(&mut self, selection: &Selection, part: Self) -> Result {
        part.into_iter().try_for_each(|(id, item)| {
            if !selection.contains(id.get()) {
                return Err(Error::new(format!(
                    "a value was given for id {id}, which `[{selection}]` does not select"
                )));
            }
            self.set_item(id.get(), item)
        })
    }
}

fn not_indexed(value: &Value) -> Error {
    Error::new(format!("`{value}` is not a list"))
}

impl Indexed for Value {
    type Item = Self;
    type Part = Self;

    fn item(&self, index: u64) -> Result<Self> {
        match self {
            Self::List(items) => items.item(index),
            Self::ById(items) => items.item(index),
            Self::Field(field) => field.values.item(index).map(Self::Float),
            _ => Err(not_indexed(self)),
        }
    }
    fn set_item(&mut self, index: u64, item: Self) -> Result {
        match self {
            Self::List(items) => items.set_item(index, item),
            Self::ById(items) => items.set_item(index, item),
            Self::Field(field) => field.values.set_item(index, item.to()?),
            _ => Err(not_indexed(self)),
        }
    }
    fn part(&self, selection: &Selection) -> Result<Self> {
        match self {
            Self::List(items) => items.part(selection).map(Self::List),
            Self::ById(items) => Ok(Self::ById(Box::new(items.part(selection)?))),
            Self::Field(field) => field.values.part(selection).map(Self::from),
            _ => Err(not_indexed(self)),
        }
    }
    fn set_part(&mut self, selection: &Selection, part: Self) -> Result {
        match (self, part) {
            (Self::List(items), Self::List(part)) => items.set_part(selection, part),
            (Self::List(items), Self::ById(part)) => items.set_part(selection, part.into_values()),
            (Self::ById(items), Self::ById(part)) => items.set_part(selection, *part),
            (Self::Field(field), part) => field.values.set_part(selection, part.to()?),
            (_, part) => Err(not_indexed(&part)),
        }
    }
}

/// Reads and writes one part of a value of type `W`.
pub trait Lens<W> {
    type Part;

    fn get(&self, whole: &W) -> Result<Self::Part>;
    fn put(&self, whole: &mut W, part: Self::Part) -> Result;
}

/// The lens for a single index, such as `[2]`.
pub struct Item(pub u64);

/// The lens for several indices, such as `[1..4]` or `[1, 3]`.
pub struct Part<'a>(pub &'a Selection);

/// Applies one lens, and then another to the part that the first selects.
pub struct Then<A, B>(pub A, pub B);

/// Applies a lens to the value of every agent.
pub struct Each<L>(pub L);

impl<W: Indexed> Lens<W> for Item {
    type Part = W::Item;

    #[inline]
    fn get(&self, whole: &W) -> Result<W::Item> {
        whole.item(self.0)
    }
    #[inline]
    fn put(&self, whole: &mut W, part: W::Item) -> Result {
        whole.set_item(self.0, part)
    }
}

impl<W: Indexed> Lens<W> for Part<'_> {
    type Part = W::Part;

    fn get(&self, whole: &W) -> Result<W::Part> {
        whole.part(self.0)
    }
    fn put(&self, whole: &mut W, part: W::Part) -> Result {
        whole.set_part(self.0, part)
    }
}

impl<W, A: Lens<W>, B: Lens<A::Part>> Lens<W> for Then<A, B> {
    type Part = B::Part;

    fn get(&self, whole: &W) -> Result<B::Part> {
        self.1.get(&self.0.get(whole)?)
    }
    fn put(&self, whole: &mut W, part: B::Part) -> Result {
        let mut outer = self.0.get(whole)?;
        self.1.put(&mut outer, part)?;
        self.0.put(whole, outer)
    }
}

impl<T, L: Lens<T>> Lens<ById<T>> for Each<L> {
    type Part = ById<L::Part>;

    fn get(&self, whole: &ById<T>) -> Result<Self::Part> {
        whole.try_map(|value| self.0.get(value))
    }
    fn put(&self, whole: &mut ById<T>, part: Self::Part) -> Result {
        part.into_iter().try_for_each(|(id, part)| self.0.put(whole.get_mut(id).ok_or_else(|| id.missing())?, part))
    }
}

impl<L: Lens<Value, Part = Value>> Lens<Value> for Each<L> {
    type Part = Value;

    fn get(&self, whole: &Value) -> Result<Value> {
        match whole {
            Value::ById(items) => Ok(Value::ById(Box::new(self.get(&**items)?))),
            _ => Err(not_indexed(whole)),
        }
    }
    fn put(&self, whole: &mut Value, part: Value) -> Result {
        match (whole, part) {
            (Value::ById(items), Value::ById(part)) => self.put(&mut **items, *part),
            (_, part) => Err(not_indexed(&part)),
        }
    }
}

impl Lens<Value> for &Selection {
    type Part = Value;

    fn get(&self, whole: &Value) -> Result<Value> {
        match self {
            Selection::One(index) => whole.item(*index),
            _ => whole.part(self),
        }
    }
    fn put(&self, whole: &mut Value, part: Value) -> Result {
        match self {
            Selection::One(index) => whole.set_item(*index, part),
            _ => whole.set_part(self, part),
        }
    }
}

impl Value {
    /// The selected items that exist, since a saved agent may be dead or not yet born.
    pub(crate) fn existing(&self, selection: &Selection) -> Self {
        match (self, selection) {
            (_, Selection::One(index)) => self.item(*index).unwrap_or(Self::Missing),
            (Self::ById(items), _) => {
                let kept = items.iter().filter(|(id, _)| selection.contains(id.get()));
                Self::ById(Box::new(kept.map(|(id, item)| (id, item.clone())).collect()))
            }
            (Self::Field(field), _) => Self::from(field.values.clone()).existing(selection),
            (Self::List(items), Selection::List(list)) => {
                Self::List(list.iter().map(|&index| items.item(index).unwrap_or(Self::Missing)).collect())
            }
            (Self::List(items), _) => {
                Self::List((0..).zip(items).filter(|(i, _)| selection.contains(*i)).map(|(_, x)| x.clone()).collect())
            }
            _ => Self::Missing,
        }
    }
}
