//! Typed columns: many values of one type, each held as that type and not as a [`Value`].

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{AgentId, ById, Column, Type, Value};
use crate::geometry::grid::{DenseNumberGrid2D, Lattice};

/// A column of values, stored in their own type. It gives back exactly what it was given. It accepts a value of another
/// type too, at the cost of storing every value as a [`Value`].
#[derive(Clone)]
pub(crate) struct Array {
    len: usize,
    /// Which values are missing. The list ends at the last missing value.
    missing: Vec<bool>,
    items: Items,
}

/// The storage of a column. A missing value has a placeholder here, such as a zero or an empty list.
#[derive(Clone)]
pub(crate) enum Items {
    Bool(Vec<bool>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    U64(Vec<u64>),
    Id(Vec<AgentId>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// The names of an enum's variants, and each value's place among them.
    Choice(&'static [&'static str], Vec<u16>),
    /// Vectors or arrays of one length, end to end.
    Fixed(usize, Box<Array>),
    /// Lists end to end, with the place of each.
    List(Vec<Range<usize>>, Box<Array>),
    /// Lanes end to end, with the start and the ids of each. Consecutive lanes share their ids while no agent is added
    /// or removed.
    ById(Vec<(usize, Arc<[AgentId]>)>, Box<Array>),
    /// Grids end to end, with the start and the shape of each.
    Grid(Vec<(usize, Lattice)>, Box<Array>),
    Values(Vec<Value>),
}

/// One value of a column of lanes.
#[derive(Clone, Copy)]
pub(crate) struct LaneRef<'a> {
    pub(crate) ids: &'a [AgentId],
    /// The value for `ids[i]` is at `start + i` in `items`.
    pub(crate) start: usize,
    pub(crate) items: &'a Array,
}

impl LaneRef<'_> {
    /// The place in `items` of an agent's value. It is at index `guess` of the lane, unless lanes select different agents.
    pub(crate) fn place_of(&self, id: AgentId, guess: usize) -> Option<usize> {
        let at = if self.ids.get(guess) == Some(&id) { Some(guess) } else { self.ids.binary_search(&id).ok() };
        at.map(|at| self.start + at)
    }
}

impl Items {
    fn of(ty: Type) -> Self {
        let inner = |&item: &Type| Box::new(Array::new(item));
        match ty {
            Type::Bool => Self::Bool(Vec::new()),
            Type::Int("i8" | "i16" | "i32" | "u8" | "u16") => Self::I32(Vec::new()),
            Type::Int("u64" | "usize") => Self::U64(Vec::new()),
            Type::Int(_) => Self::I64(Vec::new()),
            Type::Id => Self::Id(Vec::new()),
            Type::Float("f32") => Self::F32(Vec::new()),
            Type::Float(_) => Self::F64(Vec::new()),
            Type::Choice(_, names) => Self::Choice(names, Vec::new()),
            Type::Vector(_, item, len) | Type::Array(item, len) => Self::Fixed(len, inner(item)),
            Type::List(item) => Self::List(Vec::new(), inner(item)),
            Type::ById(item) => Self::ById(Vec::new(), inner(item)),
            Type::Grid(item) | Type::Grid3D(item) => Self::Grid(Vec::new(), inner(item)),
            Type::Optional(&item) => Self::of(item),
            Type::Text | Type::Field(_) | Type::Strata(_) | Type::Object(_) | Type::Opaque(_) => {
                Self::Values(Vec::new())
            }
        }
    }

    /// Appends a value. Returns `None`, with nothing changed, if this storage cannot hold the value exactly.
    #[inline]
    fn push(&mut self, value: &Value) -> Option<()> {
        match (self, value) {
            (Self::F64(all), &Value::Float(x)) => all.push(x),
            (Self::F32(all), &Value::Float(x)) if f64::from(x as f32) == x || x.is_nan() => all.push(x as f32),
            (Self::Bool(all), &Value::Bool(flag)) => all.push(flag),
            (Self::I32(all), &Value::Int(n)) => all.push(n.try_into().ok()?),
            (Self::I64(all), &Value::Int(n)) => all.push(n.try_into().ok()?),
            (Self::U64(all), &Value::Int(n)) => all.push(n.try_into().ok()?),
            (Self::Id(all), &Value::Id(id)) => all.push(id),
            (items, value) => items.push_nested(value)?,
        }
        Some(())
    }

    fn push_nested(&mut self, value: &Value) -> Option<()> {
        match (self, value) {
            (Self::Choice(names, all), Value::Text(name)) => {
                all.push(names.iter().position(|own| own == name)?.try_into().ok()?);
            }
            (Self::Fixed(len, all), Value::List(items)) if items.len() == *len => all.extend(items),
            (Self::List(places, all), Value::List(items)) => {
                places.push(all.len..all.len + items.len());
                all.extend(items);
            }
            (Self::ById(lanes, all), Value::ById(lane)) => {
                let earlier = lanes.last().map(|(_, ids)| ids).filter(|ids| ids[..] == *lane.ids());
                lanes.push((all.len, earlier.map_or_else(|| lane.ids().into(), Arc::clone)));
                all.extend(lane.values());
            }
            (Self::Grid(grids, all), Value::Grid(grid)) => {
                grids.push((all.len, grid.lattice));
                all.extend(grid.values());
            }
            (Self::Values(all), _) => all.push(value.clone()),
            _ => return None,
        }
        Some(())
    }

    fn hold_a_place(&mut self) {
        match self {
            Self::Bool(all) => all.push(false),
            Self::I32(all) => all.push(0),
            Self::I64(all) => all.push(0),
            Self::U64(all) => all.push(0),
            Self::Id(all) => all.push(AgentId::new(0)),
            Self::F32(all) => all.push(0.0),
            Self::F64(all) => all.push(0.0),
            Self::Choice(_, all) => all.push(0),
            Self::Fixed(len, all) => (0..*len).for_each(|_| all.push(&Value::Missing)),
            Self::List(places, _) => places.push(0..0),
            Self::ById(lanes, _) => lanes.push((0, Arc::default())),
            Self::Grid(grids, _) => grids.push((0, Lattice::default())),
            Self::Values(all) => all.push(Value::Missing),
        }
    }
}

impl Array {
    pub(crate) fn new(ty: Type) -> Self {
        Self { len: 0, missing: Vec::new(), items: Items::of(ty) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn push(&mut self, value: &Value) {
        if self.items.push(value).is_none() {
            self.push_unusual(value);
        }
        self.len += 1;
    }

    #[cold]
    fn push_unusual(&mut self, value: &Value) {
        match (&self.items, value) {
            (_, Value::Missing) => {
                self.missing.resize(self.len, false);
                self.missing.push(true);
                self.items.hold_a_place();
            }
            // A table's column of integers may be one of ids.
            (Items::I64(_), &Value::Id(id)) if self.iter().all(|earlier| earlier == Value::Missing) => {
                self.items = Items::Id(vec![id; self.len + 1]);
            }
            _ => self.items = Items::Values(self.iter().chain([value.clone()]).collect()),
        }
    }

    fn extend(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.push(value));
    }

    fn is_missing(&self, at: usize) -> bool {
        self.missing.get(at) == Some(&true)
    }

    /// The value at position `at`. It panics if `at` is past the end.
    pub(crate) fn get(&self, at: usize) -> Value {
        if self.is_missing(at) {
            return Value::Missing;
        }
        let part =
            |all: &Self, start: usize, len: usize| (start..start + len).map(|at| all.get(at)).collect::<Vec<_>>();
        match &self.items {
            Items::Bool(all) => Value::Bool(all[at]),
            Items::I32(all) => Value::Int(all[at].into()),
            Items::I64(all) => Value::Int(all[at].into()),
            Items::U64(all) => Value::Int(all[at].into()),
            Items::Id(all) => Value::Id(all[at]),
            Items::F32(all) => Value::Float(all[at].into()),
            Items::F64(all) => Value::Float(all[at]),
            Items::Choice(names, all) => names[usize::from(all[at])].into(),
            Items::Fixed(len, all) => Value::List(part(all, at * len, *len)),
            Items::List(places, all) => Value::List(part(all, places[at].start, places[at].len())),
            Items::ById(lanes, all) => {
                let (start, ids) = &lanes[at];
                Value::ById(Box::new(ById::from_parts(ids.to_vec(), part(all, *start, ids.len()))))
            }
            Items::Grid(grids, all) => {
                let (start, lattice) = grids[at];
                let values = part(all, start, lattice.area() as usize).into();
                Value::Grid(Box::new(DenseNumberGrid2D { lattice, values }))
            }
            Items::Values(all) => all[at].clone(),
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.len).map(|at| self.get(at))
    }

    /// The lane at `at`, if this is a column of lanes.
    pub(crate) fn lane(&self, at: usize) -> Option<LaneRef<'_>> {
        let Items::ById(lanes, items) = &self.items else { return None };
        Some(LaneRef { ids: &lanes[at].1, start: lanes[at].0, items })
    }

    /// Does [`Column::fill`] for the value at `at`, without turning a vector into a list first.
    pub(crate) fn fill(&self, at: usize, ty: Type, row: &mut Vec<Value>) {
        match (&self.items, ty) {
            (Items::Fixed(len, all), Type::Vector(_, _, wanted)) if *len == wanted => {
                row.extend((at * len..(at + 1) * len).map(|at| all.get(at)));
            }
            _ => Column::fill(&self.get(at), ty, row),
        }
    }

    /// The storage, and which values are missing. That list is empty if none is.
    #[cfg(feature = "python")]
    pub(crate) fn into_parts(mut self) -> (Items, Vec<bool>) {
        if !self.missing.is_empty() {
            self.missing.resize(self.len, false);
        }
        (self.items, self.missing)
    }

    /// For a column of choices: their names, and each value's place among them, or -1 where it is missing.
    #[cfg(feature = "python")]
    pub(crate) fn choices(&self) -> Option<(&'static [&'static str], Vec<i32>)> {
        let Items::Choice(names, all) = &self.items else { return None };
        Some((names, (0..self.len).map(|at| if self.is_missing(at) { -1 } else { all[at].into() }).collect()))
    }

    /// Whether the values are numbers, flags or choices, or vectors or arrays of those.
    #[cfg(feature = "python")]
    pub(crate) fn is_rectangular(&self) -> bool {
        match &self.items {
            Items::Fixed(_, all) => all.is_rectangular(),
            items => !matches!(items, Items::List(..) | Items::ById(..) | Items::Grid(..) | Items::Values(_)),
        }
    }

    /// Removes every value, and keeps the memory.
    pub(crate) fn clear(&mut self) {
        self.len = 0;
        self.missing.clear();
        match &mut self.items {
            Items::Bool(all) => all.clear(),
            Items::I32(all) => all.clear(),
            Items::I64(all) => all.clear(),
            Items::U64(all) => all.clear(),
            Items::Id(all) => all.clear(),
            Items::F32(all) => all.clear(),
            Items::F64(all) => all.clear(),
            Items::Choice(_, all) => all.clear(),
            Items::Fixed(_, all) => all.clear(),
            Items::List(places, all) => {
                places.clear();
                all.clear();
            }
            Items::ById(lanes, all) => {
                lanes.clear();
                all.clear();
            }
            Items::Grid(grids, all) => {
                grids.clear();
                all.clear();
            }
            Items::Values(all) => all.clear(),
        }
    }

    /// The memory that the values take, apart from ids and from what a [`Value`] points to.
    pub(crate) fn bytes(&self) -> usize {
        match &self.items {
            Items::Bool(all) => size_of_val(&all[..]),
            Items::I32(_) | Items::F32(_) => 4 * self.len,
            Items::I64(_) | Items::U64(_) | Items::Id(_) | Items::F64(_) => 8 * self.len,
            Items::Choice(_, all) => size_of_val(&all[..]),
            Items::Fixed(_, all) => all.bytes(),
            Items::List(places, all) => size_of_val(&places[..]) + all.bytes(),
            Items::ById(lanes, all) => size_of_val(&lanes[..]) + all.bytes(),
            Items::Grid(grids, all) => size_of_val(&grids[..]) + all.bytes(),
            Items::Values(all) => size_of_val(&all[..]),
        }
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;
    use proptest::prelude::*;

    use super::*;
    use crate::data::value::Data;

    const TYPES: [Type; 12] = [
        bool::TYPE,
        i16::TYPE,
        u32::TYPE,
        u64::TYPE,
        AgentId::TYPE,
        f32::TYPE,
        <Option<f64>>::TYPE,
        Type::Choice("Side", &["a", "b"]),
        Vec2::TYPE,
        <Vec<f32>>::TYPE,
        <ById<Vec2>>::TYPE,
        <DenseNumberGrid2D<i32>>::TYPE,
    ];

    fn any_value() -> impl Strategy<Value = Value> {
        let plain = prop_oneof![
            Just(Value::Missing),
            any::<bool>().prop_map(Value::from),
            any::<i8>().prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            (-9.0..9.0_f32).prop_map(Value::from),
            (-9.0..9.0_f64).prop_map(Value::from),
            (0..9_u64).prop_map(|id| AgentId::new(id).into()),
            "[abc]".prop_map(Value::from),
        ];
        plain.prop_recursive(2, 8, 3, |inner| {
            let lane = |items: Vec<Value>| Value::ById(Box::new((0..).map(AgentId::new).zip(items).collect()));
            let list = || prop::collection::vec(inner.clone(), 0..3);
            prop_oneof![
                list().prop_map(Value::List),
                list().prop_map(lane),
                inner.clone().prop_map(|fill| Value::Grid(Box::new(DenseNumberGrid2D::torus(2, 1, fill).unwrap()))),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

        #[test]
        fn a_column_of_any_type_gives_back_any_values(values in prop::collection::vec(any_value(), 0..5)) {
            for mut array in TYPES.map(Array::new) {
                for _ in 0..2 {
                    array.clear();
                    array.extend(&values);
                    prop_assert_eq!(&array.iter().collect::<Vec<_>>(), &values);
                }
            }
        }
    }

    #[test]
    fn a_lane_of_vectors_takes_the_memory_of_its_floats() {
        let lane: ById<Vec2> = (0..1000).map(|id| (AgentId::new(id), Vec2::splat(0.1))).collect();
        let mut array = Array::new(<ById<Vec2>>::TYPE);
        array.extend(&[lane.to_value(), Value::Missing, lane.to_value(), lane.to_value()]);
        assert_eq!(array.bytes(), 3 * 1000 * size_of::<Vec2>() + 4 * 24);
        assert!(std::ptr::eq(array.lane(2).unwrap().ids, array.lane(3).unwrap().ids));
    }
}
