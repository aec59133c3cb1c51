//! The kernel subset. `match`, `&&`, `||` and compound assignment have been spelt out.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use syn::{BinOp, Ident, Member, Pat, Path, Type, UnOp};

use super::sums::Sum;

/// How the name of a variable that is not the user's starts.
pub const TEMPORARY: &str = "temporary";

#[derive(Clone, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub tail: Option<Box<Expr>>,
}

#[derive(Clone)]
pub enum Statement {
    Let(Box<Pat>, Option<Box<Type>>, Expr),
    Constant(TokenStream),
    Do(Expr),
}

#[derive(Clone)]
pub enum Expr {
    /// Plain Rust with the same value for every agent: a literal, a constant or a parameter.
    Uniform(TokenStream),
    Local(Ident),
    Field(Box<Expr>, Member),
    Index(Box<Expr>, Box<Expr>, Span),
    Unary(UnOp, Box<Expr>),
    Binary(BinOp, Box<Expr>, Box<Expr>),
    Cast(Box<Expr>, Box<Type>),
    /// Whether a value matches a constant pattern.
    Is(Box<Expr>, TokenStream),
    Method(Box<Expr>, Ident, Vec<Expr>),
    /// A method of a named parameter that must know which agents are live, such as `Draws` or a `Layer`.
    Request(Ident, Ident, Vec<Expr>),
    /// A method of the named `Draws`, with the hash and the number of its site.
    Draw(Ident, [TokenStream; 2], Ident, Vec<Expr>),
    /// A plain call on the named outbox, for each live agent. The call knows the values by their names.
    Send(Ident, TokenStream, Vec<(Ident, Expr)>),
    /// An item of the named slice.
    LookUp(Ident, Box<Expr>, Span),
    Call(Path, Vec<Expr>),
    /// An argument that the twin passes on untouched, such as `&mut *me`.
    Forward(TokenStream),
    /// The named vector type, from its coordinates.
    Vector(Path, Vec<Expr>),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>, TokenStream),
    Block(Block),
    If(Box<Expr>, Block, Block),
    /// The place is a `Local`, or a `Field` or `Index` of a place, and its indices are `Local`s.
    Assign(Box<Expr>, Box<Expr>),
    /// `+=` or `-=` on one of the kernel's [sums](super::sums), with the name of the term.
    Accumulate(Ident, Sum, BinOp, Ident),
    /// The check for overflow of a [`Sum::Count`], after its loop.
    CheckCount(Ident),
    Count {
        pattern: Box<Pat>,
        bounds: Vec<Expr>,
        inclusive: bool,
        body: Block,
    },
    Neighbors {
        pattern: Box<Pat>,
        near: Ident,
        /// Whether the neighbours are cells, which come as whole values.
        on_grid: bool,
        body: Block,
    },
    Exit(Exit, Option<Box<Expr>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Return,
    Break,
    Continue,
}

impl Block {
    pub fn of(expr: Expr) -> Self {
        match expr {
            Expr::Block(block) => block,
            _ if expr.is_statement() => Self { statements: vec![Statement::Do(expr)], tail: None },
            _ => Self { statements: Vec::new(), tail: Some(Box::new(expr)) },
        }
    }

    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let statements = self.statements.iter().filter_map(|statement| match statement {
            Statement::Let(_, _, expr) | Statement::Do(expr) => Some(expr),
            Statement::Constant(_) => None,
        });
        statements.chain(self.tail.as_deref())
    }

    /// Whether an agent can leave the block early in this way.
    pub fn can(&self, exit: Exit) -> bool {
        self.exprs().any(|expr| expr.can(exit))
    }

    /// Whether every agent leaves it early, so that it has no value.
    pub fn diverges(&self) -> bool {
        self.exprs().any(|expr| match expr {
            Expr::Exit(..) => true,
            Expr::Block(block) => block.diverges(),
            Expr::If(_, yes, no) => yes.diverges() && no.diverges(),
            _ => false,
        })
    }

    /// Every expression in it, at any depth.
    fn descendants(&self) -> Vec<&Expr> {
        let (mut found, mut open): (_, Vec<_>) = (Vec::new(), self.exprs().collect());
        while let Some(expr) = open.pop() {
            found.push(expr);
            open.extend(expr.children());
        }
        found
    }

    /// The kernels that it calls.
    pub fn callees(&self) -> Vec<&Path> {
        self.descendants()
            .into_iter()
            .filter_map(|expr| if let Expr::Call(path, _) = expr { Some(path) } else { None })
            .collect()
    }

    /// The names of the fields that it reads or writes, of any variable among `owners`.
    pub fn fields_used(&self, owners: &[&Ident]) -> BTreeSet<String> {
        self.descendants().into_iter().filter_map(|expr| expr.field_of(owners)).collect()
    }

    /// The names of the fields that it writes, in whole or in part.
    pub fn fields_written(&self, owners: &[&Ident]) -> BTreeSet<String> {
        let written = |expr: &Expr| if let Expr::Assign(place, _) = expr { place.field_of(owners) } else { None };
        self.descendants().into_iter().filter_map(written).collect()
    }

    /// Roughly how many instructions it takes.
    pub fn cost(&self) -> usize {
        self.exprs().map(Expr::cost).sum()
    }
}

impl Expr {
    pub(super) fn children(&self) -> Vec<&Expr> {
        match self {
            Self::Uniform(_) | Self::Local(_) | Self::Forward(_) => Vec::new(),
            Self::Accumulate(..) | Self::CheckCount(_) => Vec::new(),
            Self::Field(a, _) | Self::Unary(_, a) | Self::Cast(a, _) | Self::Is(a, _) | Self::Repeat(a, _) => vec![a],
            Self::Index(a, b, _) | Self::Binary(_, a, b) | Self::Assign(a, b) => vec![a, b],
            Self::Method(receiver, _, all) => std::iter::once(&**receiver).chain(all).collect(),
            Self::LookUp(_, index, _) => vec![index],
            Self::Send(_, _, values) => values.iter().map(|(_, value)| value).collect(),
            Self::Request(_, _, all)
            | Self::Draw(.., all)
            | Self::Call(_, all)
            | Self::Vector(_, all)
            | Self::Tuple(all)
            | Self::Array(all) => all.iter().collect(),
            Self::Block(body) | Self::Neighbors { body, .. } => body.exprs().collect(),
            Self::If(condition, yes, no) => {
                std::iter::once(&**condition).chain(yes.exprs()).chain(no.exprs()).collect()
            }
            Self::Count { bounds, body, .. } => bounds.iter().chain(body.exprs()).collect(),
            Self::Exit(_, value) => value.as_deref().into_iter().collect(),
        }
    }

    /// The field of one of `owners` that this is, or is a part of.
    fn field_of(&self, owners: &[&Ident]) -> Option<String> {
        match self {
            Self::Field(base, Member::Named(name)) if matches!(&**base, Self::Local(owner) if owners.contains(&owner)) => {
                Some(crate::support::name_of(name))
            }
            Self::Field(base, _) | Self::Index(base, ..) => base.field_of(owners),
            _ => None,
        }
    }

    fn can(&self, exit: Exit) -> bool {
        match self {
            Self::Exit(own, _) if *own == exit => true,
            Self::Count { .. } | Self::Neighbors { .. } if exit != Exit::Return => false,
            _ => self.children().into_iter().any(|child| child.can(exit)),
        }
    }

    fn cost(&self) -> usize {
        let own = match self {
            Self::Request(..) | Self::Call(..) | Self::Count { .. } | Self::Neighbors { .. } => 50,
            Self::Draw(..) | Self::Send(..) | Self::LookUp(..) => 50,
            Self::Method(_, name, _) if super::methods::MATHS.iter().any(|slow| name == slow) => 50,
            Self::Method(..) | Self::Binary(BinOp::Div(_) | BinOp::Rem(_), ..) => 8,
            Self::Binary(..) | Self::Assign(..) => 1,
            Self::Accumulate(..) => 2,
            _ => 0,
        };
        own + self.children().into_iter().map(Self::cost).sum::<usize>()
    }

    /// What a place is called in a shader.
    pub fn name(&self) -> String {
        match self {
            Self::Local(name) => name.to_string(),
            Self::Field(base, member) => format!("{}.{}", base.name(), crate::support::written(member)),
            Self::Index(array, ..) => array.name(),
            _ => String::new(),
        }
    }

    /// Whether it is certain to have the type `()`.
    pub fn is_statement(&self) -> bool {
        let is_statement = |block: &Block| block.tail.is_none();
        match self {
            Self::Assign(..) | Self::Send(..) | Self::Count { .. } | Self::Neighbors { .. } | Self::Exit(..) => true,
            Self::Accumulate(..) | Self::CheckCount(_) => true,
            Self::Block(block) => is_statement(block),
            Self::If(_, yes, no) => is_statement(yes) && is_statement(no),
            _ => false,
        }
    }

    /// `let name = value; body`
    pub fn bind(name: &Ident, value: Self, body: Self) -> Self {
        let mut block = Block::of(body);
        block.statements.insert(0, Statement::Let(Box::new(syn::parse_quote!(#name)), None, value));
        Self::Block(block)
    }

    /// `a && b`, in which `b` runs only where `a` holds.
    pub fn and(a: Self, b: Self) -> Self {
        Self::If(Box::new(a), Block::of(b), Block::of(Self::Uniform(quote::quote!(false))))
    }

    /// `a || b`
    pub fn or(a: Self, b: Self) -> Self {
        Self::If(Box::new(a), Block::of(Self::Uniform(quote::quote!(true))), Block::of(b))
    }
}
