//! Running every check on a wiring at run time, with the types that `connect!` leaves to rustc.

use std::fmt;

use rustc_hash::FxHashSet;

use super::access::Located;
use super::check::{Endpoint, Node, Place, Wiring};
use super::plan::checked;
use crate::base::error::{Error, Result};
use crate::data::value::{Selection, Type};

/// The outcome of each check, in the order of the components and then the connectors.
pub(super) fn check(wiring: &Wiring<'_>) -> Vec<Result> {
    let Wiring { members, wires } = *wiring;
    // Each check is shown only the connectors that write to its component, so that the whole is not
    // quadratic. The last list is of those that write to a component that does not exist.
    let mut writers = vec![Vec::new(); members.len() + 1];
    let mut overwrites = Vec::new();
    for wire in wires {
        let targets = || wire.outputs.iter().map(|end| end.component.unwrap_or(members.len()));
        targets().collect::<FxHashSet<_>>().into_iter().for_each(|i| writers[i].push(*wire));
        let check = |(output, i): (usize, usize)| {
            checked(|m| Wiring { members, wires: &writers[i] }.check_output(writers[i].len() - 1, output, m))
        };
        overwrites.push(targets().enumerate().map(check).collect::<Vec<_>>());
    }
    let (mut outcomes, mut names) = (Vec::new(), FxHashSet::default());
    for (i, member) in members.iter().enumerate() {
        let wires = &[&writers[i][..], &writers[members.len()]].concat();
        outcomes.push(checked(|m| Wiring { members, wires }.check_member(i, names.insert(member.name), m)));
    }
    for (wire, overwrites) in wires.iter().zip(overwrites) {
        let before = outcomes.len();
        outcomes.push(checked(|m| wire.check(m)));
        outcomes.extend(wire.inputs.iter().map(|end| checked(|m| end.check(members, m))));
        for end in wire.outputs {
            outcomes.push(checked(|m| if wire.runs() { end.check_target(members, m) } else { end.check(members, m) }));
        }
        if wire.is_pairwise() && outcomes[before..].iter().all(Result::is_ok) {
            outcomes.extend(wire.inputs.iter().zip(wire.outputs).map(|(from, to)| passage(from, to).map(drop)));
        }
        outcomes.extend(overwrites);
    }
    let mut cut = vec![false; wires.len()];
    let mut nodes = vec![Node::BLANK; wires.iter().map(|wire| wire.inputs.len()).sum()];
    let mut readers = vec![0; members.len()];
    loop {
        let mut closer = None;
        outcomes.push(checked(|m| closer = wiring.next_loop(&cut, &mut nodes, &mut readers, Some(m))));
        let Some(wire) = closer else { return outcomes };
        cut[wire] = true;
    }
}

/// The type of what an endpoint selects, which unlike a [`Type`] can be made at run time.
#[derive(PartialEq)]
enum Shape {
    Plain(Type),
    Array(Box<Shape>, usize),
    List(Box<Shape>),
    ById(Box<Shape>),
}

impl Shape {
    fn of(ty: Type) -> Self {
        match ty {
            Type::Array(item, len) => Self::Array(Self::of(*item).into(), len),
            Type::List(item) => Self::List(Self::of(*item).into()),
            Type::ById(item) => Self::ById(Self::of(*item).into()),
            _ => Self::Plain(ty),
        }
    }

    fn at(end: &Endpoint<'_>) -> Self {
        let found = Located::new(end);
        let declared = Self::of(found.declaration.ty);
        let whole = if let Place::Lane(..) = found.place { Self::ById(declared.into()) } else { declared };
        let (first, second) = end.selections();
        match whole {
            Self::ById(item) => Self::ById(item.select(second).into()).select(first),
            whole => whole.select(first),
        }
    }

    fn select(self, selection: Option<&Selection>) -> Self {
        let item = match (self, selection) {
            (whole, None) => return whole,
            (Self::ById(item), Some(Selection::Range(..) | Selection::List(_))) => return Self::ById(item),
            (Self::Array(item, _) | Self::List(item) | Self::ById(item), _) => item,
            (Self::Plain(ty), _) => Self::of(*ty.item().unwrap_or(&ty)).into(),
        };
        if let Some(Selection::One(_)) = selection { *item } else { Self::List(item) }
    }

    /// Whether a value of this shape can feed `target`. It mirrors the impls of
    /// [`Feeds`](crate::data::value::feeding::Feeds).
    fn feeds(&self, target: &Self) -> bool {
        match (self, target) {
            (Self::Array(..), Self::Array(..)) => self.becomes(target),
            (Self::Array(a, _) | Self::List(a) | Self::ById(a), Self::Array(b, _) | Self::List(b) | Self::ById(b)) => {
                a.becomes(b)
            }
            _ => self.becomes(target),
        }
    }

    /// Whether `target` is this shape, perhaps with wider numbers.
    fn becomes(&self, target: &Self) -> bool {
        match (self, target) {
            (Self::Plain(a), Self::Plain(b)) => a == b || a.widens_to(*b),
            (Self::Array(a, m), Self::Array(b, n)) => m == n && a.becomes(b),
            (Self::List(a), Self::List(b)) | (Self::ById(a), Self::ById(b)) => a.becomes(b),
            _ => false,
        }
    }

    fn innermost(&self) -> Type {
        match self {
            Self::Plain(ty) => *ty,
            Self::Array(item, _) | Self::List(item) | Self::ById(item) => item.innermost(),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(ty) => ty.fmt(f),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::List(item) => write!(f, "Vec<{item}>"),
            Self::ById(item) => write!(f, "ById<{item}>"),
        }
    }
}

/// What happens to a value on its way through a connector that has no `via`.
#[derive(Clone, Copy, Default)]
pub(super) struct Passage {
    pub(super) becomes_float: bool,
    /// Whether it goes to each of several items.
    pub(super) is_repeated: bool,
}

pub(super) fn passage(from: &Endpoint<'_>, to: &Endpoint<'_>) -> Result<Passage> {
    let (source, target) = (Shape::at(from), Shape::at(to));
    let becomes_float = matches!((source.innermost(), target.innermost()), (Type::Int(_), Type::Float(_)));
    let whole_of_instances = to.selections().0.is_none() && Located::new(to).declaration.of_instances.is_some();
    let selects_several = to.instances.into_iter().chain(to.indices).any(|it| !matches!(it, Selection::One(_)));
    match &target {
        _ if source.feeds(&target) => return Ok(Passage { becomes_float, is_repeated: false }),
        Shape::ById(each) if whole_of_instances && source.becomes(each) => {
            return Ok(Passage { becomes_float, is_repeated: false });
        }
        Shape::ById(each) | Shape::List(each) if selects_several && source.feeds(each) => {
            return Ok(Passage { becomes_float, is_repeated: true });
        }
        _ => {}
    }
    Err(Error::usage(format!(
        "`{from} -> {to}`: a value of type `{source}` cannot feed a variable of type `{target}`; \
         give both variables the same type, or convert the value with `via`"
    )))
}
