//! Finds the variables of a kernel that only add up, which its twin can update more cheaply than others.
//!
//! An assignment must leave the slots that are not live as they were, which takes a blend. A sum can add zero there
//! instead. That would turn `-0.0` into `0.0`, but a variable that starts at zero and changes only by `+=` and `-=` is
//! never `-0.0`.

use proc_macro2::TokenStream;
use syn::{BinOp, Ident, Lit, Pat};

use super::ir::{Block, Expr, Statement};
use super::lower::VECTORS;

#[derive(Clone, Copy, PartialEq)]
pub enum Sum {
    /// It starts at zero, and changes only by `+=` and `-=`.
    Any,
    /// A sum that grows by at most 1 for each neighbour, so that it can be checked for overflow once, after the loop.
    Count,
}

/// The sums of a kernel, by name.
#[derive(Default)]
pub struct Sums(Vec<(Ident, Sum)>);

impl Sums {
    /// A name counts only if nothing else in the kernel has it, not even one of the `parameters`.
    pub fn of<'a>(parameters: impl Iterator<Item = &'a Ident>, body: &'a Block) -> Self {
        let mut survey =
            Survey { declared: parameters.map(|name| (name, Start::Other)).collect(), ..Survey::default() };
        survey.block(body);
        let Survey { declared, changes, .. } = survey;
        let sum = |&(name, start): &(&Ident, Start)| {
            let own = Vec::from_iter(changes.iter().filter(|change| change.0 == name).map(|change| change.1));
            let is_alone = declared.iter().filter(|other| other.0 == name).count() == 1;
            let kind = if start == Start::Zero && own == [Some(Sum::Count)] { Sum::Count } else { Sum::Any };
            (matches!(start, Start::Zero | Start::ZeroVector) && is_alone && !own.contains(&None))
                .then(|| (name.clone(), kind))
        };
        Self(declared.iter().filter_map(sum).collect())
    }

    pub fn get(&self, name: &Ident) -> Option<Sum> {
        self.0.iter().find(|(known, _)| known == name).map(|&(_, kind)| kind)
    }
}

/// What a variable is declared with.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Zero,
    One,
    ZeroVector,
    Other,
}

impl Start {
    fn of(value: Option<&Expr>) -> Self {
        let Some(Expr::Uniform(tokens)) = value else { return Self::Other };
        match number(tokens) {
            Some(0.0) => Self::Zero,
            Some(1.0) => Self::One,
            _ if is_zero_vector(tokens) => Self::ZeroVector,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
struct Survey<'a> {
    declared: Vec<(&'a Ident, Start)>,
    /// Each assignment: its variable, and what kind of sum it allows that to be.
    changes: Vec<(&'a Ident, Option<Sum>)>,
    /// For each loop around the current statement, whether it is over neighbours.
    loops: Vec<bool>,
}

impl<'a> Survey<'a> {
    fn block(&mut self, block: &'a Block) {
        for statement in &block.statements {
            match statement {
                Statement::Let(pattern, _, value) => {
                    self.declare(pattern, Some(value));
                    self.expr(value);
                }
                Statement::Do(expr) => self.expr(expr),
                Statement::Constant(_) => {}
            }
        }
        block.tail.iter().for_each(|tail| self.expr(tail));
    }

    fn declare(&mut self, pattern: &'a Pat, value: Option<&'a Expr>) {
        match (pattern, value) {
            (Pat::Ident(name), _) => self.declared.push((&name.ident, Start::of(value))),
            (Pat::Tuple(names), Some(Expr::Tuple(values))) if names.elems.len() == values.len() => {
                names.elems.iter().zip(values).for_each(|(name, value)| self.declare(name, Some(value)));
            }
            (Pat::Tuple(names), _) => names.elems.iter().for_each(|name| self.declare(name, None)),
            _ => {}
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Block(block) => self.block(block),
            Expr::If(condition, yes, no) => {
                self.expr(condition);
                self.block(yes);
                self.block(no);
            }
            Expr::Count { pattern, bounds, body, .. } => {
                bounds.iter().for_each(|bound| self.expr(bound));
                self.repeat(pattern, body, false);
            }
            Expr::Neighbors { pattern, body, .. } => self.repeat(pattern, body, true),
            Expr::Assign(place, value) => self.assign(place, value),
            _ => expr.children().into_iter().for_each(|child| self.expr(child)),
        }
    }

    fn repeat(&mut self, pattern: &'a Pat, body: &'a Block, is_over_neighbors: bool) {
        self.declare(pattern, None);
        self.loops.push(is_over_neighbors);
        self.block(body);
        self.loops.pop();
    }

    /// Only a compound assignment has a `Binary` as its value. Any other has a temporary.
    fn assign(&mut self, place: &'a Expr, value: &Expr) {
        let allowed = match (place, value) {
            (Expr::Local(_), Expr::Binary(BinOp::Add(_), _, term)) if self.loops == [true] && self.is_one(term) => {
                Some(Sum::Count)
            }
            (Expr::Local(_), Expr::Binary(BinOp::Add(_) | BinOp::Sub(_), ..)) => Some(Sum::Any),
            _ => None,
        };
        self.changes.extend(variable_of(place).map(|name| (name, allowed)));
    }

    fn is_one(&self, term: &Expr) -> bool {
        matches!(term, Expr::Local(name) if self.declared.contains(&(name, Start::One)))
    }
}

fn variable_of(place: &Expr) -> Option<&Ident> {
    match place {
        Expr::Local(name) => Some(name),
        Expr::Field(base, _) | Expr::Index(base, ..) => variable_of(base),
        _ => None,
    }
}

/// The value of a literal number with no sign.
fn number(tokens: &TokenStream) -> Option<f64> {
    let value: f64 = match syn::parse2(tokens.clone()).ok()? {
        Lit::Int(whole) => whole.base10_parse().ok()?,
        Lit::Float(real) => real.base10_parse().ok()?,
        _ => return None,
    };
    value.is_sign_positive().then_some(value)
}

fn is_zero_vector(tokens: &TokenStream) -> bool {
    let Ok(path) = syn::parse2::<syn::Path>(tokens.clone()) else { return false };
    let names = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string()));
    matches!(&names[..], [.., ty, constant] if constant == "ZERO" && VECTORS.contains(&&**ty))
}
