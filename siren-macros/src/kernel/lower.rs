//! From Rust to the IR. Whatever is outside the subset gets an error that says what to write.

use quote::{ToTokens, quote};
use syn::{BinOp, Ident, Pat, RangeLimits, Stmt, UnOp};

use super::ir::{Block, Exit, Expr, Statement, TEMPORARY};
use super::methods::{AROUND, DEPOSITS, FATE, LINKS, READS, SAMPLES};
use super::signature::{Kind, Parameter, Place};
use super::sums::{Sum, Sums};
use crate::support::{Errors, local, written};

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Value,
    /// The variable of a loop whose bounds are the same for every agent.
    Counter,
    Agent,
    Neighbor,
    Neighbors(Place),
    Shared(Shape),
    Draws,
    Fate,
    Outbox,
    Sampled,
    Layer {
        writes: bool,
    },
}

/// What a parameter is, as far as the spelling of its type shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// A number, a `bool` or a vector.
    Value,
    List,
    Slice,
    Other,
}

impl Shape {
    fn of(ty: &syn::Type) -> Self {
        let name = match ty {
            syn::Type::Group(group) => return Self::of(&group.elem),
            syn::Type::Array(_) => return Self::List,
            syn::Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
            _ => return Self::Other,
        };
        match &*name {
            "Vec" => Self::List,
            name if NUMBERS.contains(&name) || VECTORS.contains(&name) => Self::Value,
            _ => Self::Other,
        }
    }
}

impl Binding {
    /// The methods that become an [`Expr::Request`].
    pub(super) fn methods(self) -> Vec<&'static str> {
        match self {
            Self::Fate => FATE.to_vec(),
            Self::Sampled => SAMPLES.to_vec(),
            Self::Neighbors(Place::Grid) => AROUND.to_vec(),
            Self::Neighbors(Place::Network) => LINKS.to_vec(),
            Self::Layer { writes } => [READS, if writes { DEPOSITS } else { &[] }].concat(),
            _ => Vec::new(),
        }
    }
}

const NUMBERS: [&str; 12] = ["bool", "f32", "f64", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64"];
pub(super) const VECTORS: [&str; 6] = ["Vec2", "DVec2", "IVec2", "Vec3", "DVec3", "IVec3"];

pub(super) struct Lowering<'a> {
    pub(super) scope: Vec<(Ident, Binding)>,
    temporaries: usize,
    sums: Sums,
    /// The counts that the loop over neighbours, which is being lowered, has added to.
    counts: Vec<Ident>,
    errors: &'a mut Errors,
}

pub fn lower(parameters: &[Parameter], body: &syn::Block, errors: &mut Errors) -> Block {
    let binding = |kind: &Kind| match kind {
        Kind::Agent(_) => Binding::Agent,
        Kind::Near(place, _) => Binding::Neighbors(*place),
        Kind::Seen(_) => Binding::Neighbors(Place::Field),
        Kind::Layer { writes, .. } => Binding::Layer { writes: *writes },
        Kind::Fate(_) => Binding::Fate,
        Kind::Sampled(_) => Binding::Sampled,
        Kind::Shared(ty) => Binding::Shared(Shape::of(ty)),
        Kind::Slice(_) => Binding::Shared(Shape::Slice),
        Kind::Now(_) => Binding::Shared(Shape::Other),
        Kind::Contacts(_) => Binding::Neighbors(Place::Network),
        Kind::Outbox(_) => Binding::Outbox,
        Kind::Draws => Binding::Draws,
        Kind::Value(_) => Binding::Value,
    };
    let lower = |sums, errors: &mut Errors| {
        let scope = parameters.iter().map(|parameter| (parameter.name.clone(), binding(&parameter.kind))).collect();
        Lowering { scope, temporaries: 0, sums, counts: Vec::new(), errors }.block(body)
    };
    let plain = lower(Sums::default(), &mut Errors::default());
    lower(Sums::of(parameters.iter().map(|parameter| &parameter.name), &plain), errors)
}

pub(super) fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(inner) => bare(&inner.expr),
        syn::Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// The operator inside `+=` and its like.
fn compound(op: &BinOp) -> Option<BinOp> {
    let text = op.to_token_stream().to_string();
    let inner = text.strip_suffix('=').filter(|inner| !["=", "!", "<", ">"].contains(inner))?;
    let span = syn::spanned::Spanned::span(op);
    let tokens = inner.parse::<proc_macro2::TokenStream>().ok()?.into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    syn::parse2(tokens.collect()).ok()
}

impl Lowering<'_> {
    pub(super) fn reject(&mut self, at: impl ToTokens, message: impl std::fmt::Display) -> Expr {
        self.errors.add(at, message);
        Expr::Tuple(Vec::new())
    }

    pub(super) fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        local(&format!("{TEMPORARY}{}", self.temporaries))
    }

    /// The local that `expr` names, if it is one.
    pub(super) fn binding(&self, expr: &syn::Expr) -> Option<(Ident, Binding)> {
        let syn::Expr::Path(path) = bare(expr) else { return None };
        let name = path.path.get_ident()?;
        self.scope.iter().rfind(|(bound, _)| bound == name).map(|&(_, binding)| (name.clone(), binding))
    }

    pub(super) fn declare(&mut self, pattern: &Pat, binding: Binding) {
        match pattern {
            Pat::Ident(name)
                if self.scope.iter().any(|(known, binding)| *known == name.ident && *binding == Binding::Draws) =>
            {
                drop(self.reject(name, "this name is taken by the kernel's `Draws`; choose another"))
            }
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                self.scope.push((name.ident.clone(), binding))
            }
            Pat::Wild(_) => {}
            Pat::Tuple(tuple) if binding == Binding::Value => {
                tuple.elems.iter().for_each(|item| self.declare(item, binding))
            }
            _ => {
                drop(self.reject(pattern, "a kernel binds plain names and tuples; reach the parts with `.x` or `[0]`"))
            }
        }
    }

    pub(super) fn block(&mut self, block: &syn::Block) -> Block {
        let (depth, mut lowered) = (self.scope.len(), Block::default());
        for (i, statement) in block.stmts.iter().enumerate() {
            let (expr, ended) = match statement {
                Stmt::Local(local) => {
                    lowered.statements.push(self.local(local));
                    continue;
                }
                Stmt::Item(syn::Item::Const(constant)) => {
                    lowered.statements.push(Statement::Constant(constant.to_token_stream()));
                    continue;
                }
                Stmt::Item(item) => {
                    (self.reject(item, "only `const` items can be inside a kernel; move this outside"), true)
                }
                Stmt::Expr(expr, semicolon) => (self.expr(expr), semicolon.is_some()),
                Stmt::Macro(call) => (self.macro_call(&call.mac), call.semi_token.is_some()),
            };
            if ended || i + 1 < block.stmts.len() || expr.is_statement() {
                lowered.statements.push(Statement::Do(expr));
            } else {
                lowered.tail = Some(Box::new(expr));
            }
        }
        self.scope.truncate(depth);
        lowered
    }

    fn local(&mut self, local: &syn::Local) -> Statement {
        let value = match &local.init {
            Some(init) if init.diverge.is_none() => self.expr(&init.expr),
            Some(_) => self.reject(local.let_token, "a kernel has no `let .. else`; use `match`"),
            None => self.reject(&local.pat, "give this a value here, as in `let x = if .. { a } else { b };`"),
        };
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (typed.pat.clone(), Some(typed.ty.clone())),
            pattern => (Box::new(pattern.clone()), None),
        };
        self.declare(&pattern, Binding::Value);
        Statement::Let(pattern, ty, value)
    }

    pub(super) fn boxed(&mut self, expr: &syn::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    pub(super) fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e syn::Expr>) -> Vec<Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// Whether it is a literal, a constant or a parameter, or a field or cast of one.
    pub(super) fn is_uniform(&self, expr: &syn::Expr) -> bool {
        match bare(expr) {
            syn::Expr::Lit(_) | syn::Expr::Const(_) => true,
            syn::Expr::Unary(unary) => matches!(
                (&unary.op, bare(&unary.expr), self.binding(&unary.expr)),
                (UnOp::Neg(_), syn::Expr::Lit(_), _) | (UnOp::Deref(_), _, Some((_, Binding::Shared(_))))
            ),
            syn::Expr::Path(_) => matches!(self.binding(expr), None | Some((_, Binding::Counter))),
            syn::Expr::MethodCall(call) => {
                call.method == "len" && matches!(self.binding(&call.receiver), Some((_, Binding::Shared(Shape::Slice))))
            }
            // A cast decides the type of a literal, and cannot panic.
            syn::Expr::Cast(cast) => self.is_uniform(&cast.expr),
            syn::Expr::Field(field) => {
                self.is_uniform(&field.base) || matches!(self.binding(&field.base), Some((_, Binding::Shared(_))))
            }
            _ => false,
        }
    }

    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Expr {
        use syn::Expr as E;
        let expr = bare(expr);
        if self.is_uniform(expr) {
            return Expr::Uniform(expr.to_token_stream());
        }
        match expr {
            E::Path(_) => match self.binding(expr) {
                Some((name, Binding::Value)) => Expr::Local(name),
                Some((_, Binding::Neighbors(_))) => {
                    self.reject(expr, "a kernel can only loop over its neighbours with `for`, or pass them on")
                }
                Some((name, Binding::Shared(Shape::Value))) => {
                    self.reject(expr, format!("`{name}` is a reference; write `*{name}` for its value"))
                }
                Some((name, Binding::Shared(Shape::List | Shape::Slice))) => {
                    self.reject(expr, format!("a kernel reads a list one item at a time, as in `{name}[i]`"))
                }
                Some((name, Binding::Shared(Shape::Other))) => self.reject(
                    expr,
                    format!("`{name}` is a reference; use one of its fields, or write `*{name}` if it is a number or a choice"),
                ),
                _ => self.reject(expr, "a kernel cannot use this as a whole; use its fields"),
            },
            E::Field(field) => match self.binding(&field.base) {
                Some((name, _)) => Expr::Field(Box::new(Expr::Local(name)), field.member.clone()),
                None => Expr::Field(self.boxed(&field.base), field.member.clone()),
            },
            E::Index(index) => {
                if let Some((layer, Binding::Layer { .. })) = self.binding(&index.expr) {
                    return Expr::Request(
                        layer,
                        Ident::new("index", index.bracket_token.span.join()),
                        self.all([&*index.index]),
                    );
                }
                let array = match self.binding(&index.expr) {
                    Some((list, Binding::Shared(Shape::Slice))) => {
                        return Expr::LookUp(list, self.boxed(&index.index), index.bracket_token.span.join());
                    }
                    Some((name, Binding::Shared(_))) => Box::new(Expr::Uniform(quote!(*#name))),
                    _ => self.boxed(&index.expr),
                };
                Expr::Index(array, self.boxed(&index.index), index.bracket_token.span.join())
            }
            E::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => Expr::Unary(unary.op, self.boxed(&unary.expr)),
            E::Binary(binary) => match (&binary.op, compound(&binary.op)) {
                (BinOp::And(_), _) => Expr::and(self.expr(&binary.left), self.expr(&binary.right)),
                (BinOp::Or(_), _) => Expr::or(self.expr(&binary.left), self.expr(&binary.right)),
                (_, Some(op)) => self.assignment(&binary.left, Some(op), &binary.right),
                (op, None) => Expr::Binary(*op, self.boxed(&binary.left), self.boxed(&binary.right)),
            },
            E::Assign(assign) => self.assignment(&assign.left, None, &assign.right),
            E::Cast(cast) => Expr::Cast(self.boxed(&cast.expr), cast.ty.clone()),
            E::MethodCall(call) => self.method(call),
            E::Call(call) => self.call(call),
            E::Tuple(tuple) => Expr::Tuple(self.all(&tuple.elems)),
            E::Array(array) => Expr::Array(self.all(&array.elems)),
            E::Repeat(repeat) => Expr::Repeat(self.boxed(&repeat.expr), repeat.len.to_token_stream()),
            E::Block(block) if block.label.is_none() => Expr::Block(self.block(&block.block)),
            E::If(branch) if matches!(*branch.cond, E::Let(_)) => self.if_let(branch),
            E::If(branch) => {
                let (condition, yes) = (self.boxed(&branch.cond), self.block(&branch.then_branch));
                Expr::If(
                    condition,
                    yes,
                    branch.else_branch.as_ref().map(|(_, no)| Block::of(self.expr(no))).unwrap_or_default(),
                )
            }
            E::Match(choice) => self.choice(choice),
            E::ForLoop(each) if each.label.is_none() => self.for_loop(each),
            E::Return(exit) => Expr::Exit(Exit::Return, exit.expr.as_deref().map(|value| self.boxed(value))),
            E::Break(exit) if exit.label.is_none() => Expr::Exit(Exit::Break, None),
            E::Continue(exit) if exit.label.is_none() => Expr::Exit(Exit::Continue, None),
            E::Macro(call) => self.macro_call(&call.mac),
            _ => self.outside_subset(expr),
        }
    }

    fn outside_subset(&mut self, expr: &syn::Expr) -> Expr {
        use syn::Expr as E;
        let first = expr.to_token_stream().into_iter().next();
        match expr {
            E::While(_) | E::Loop(_) => {
                self.reject(first, "a kernel's loops must be bounded; write `for _ in 0..limit` with a `break`")
            }
            E::Let(_) => {
                self.reject(first, "a kernel cannot join a `let` to another condition; put one `if` inside the other")
            }
            E::ForLoop(_) | E::Block(_) | E::Break(_) | E::Continue(_) => {
                self.reject(first, "a kernel has no labels; use a flag, or `return` from another kernel")
            }
            E::Closure(_) => self.reject(expr, "a kernel has no closures; write another `#[kernel]` function"),
            E::Struct(literal) => self.reject(
                &literal.path,
                "a kernel cannot build a struct; assign its fields one by one, or use a tuple or `Vec2::new`",
            ),
            E::Reference(_) | E::Unary(_) => {
                self.reject(expr, "a kernel has no references of its own; work with values, and assign to fields")
            }
            E::Try(attempt) => self.reject(
                attempt.question_token,
                "a kernel cannot fail; record the problem in a field, and check it after the pass",
            ),
            _ => self.reject(expr, "this is outside the kernel subset; use a closure with `update` or `update_near`"),
        }
    }

    fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        match &*call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default() {
            "matches" => self.matches(call),
            "vec" => self.reject(
                &call.path,
                "a kernel cannot allocate; replace `vec!` with a fixed-size array such as `[0.0; 8]`",
            ),
            name => self.reject(
                &call.path,
                format!("a kernel cannot use `{name}!`; do that after the pass, or use a closure with `update`"),
            ),
        }
    }

    /// Rust evaluates the value first, and then each index of the place, once.
    fn assignment(&mut self, place: &syn::Expr, op: Option<BinOp>, value: &syn::Expr) -> Expr {
        let name = self.temporary();
        let mut bindings = vec![(name.clone(), self.expr(value))];
        let place = self.place(place, &mut bindings);
        let assignment = match (op, &place) {
            (Some(op), Expr::Local(sum)) if self.sums.get(sum).is_some() => self.accumulate(sum, op, name),
            (Some(op), _) => {
                let value = Expr::Binary(op, Box::new(place.clone()), Box::new(Expr::Local(name)));
                Expr::Assign(Box::new(place), Box::new(value))
            }
            (None, _) => Expr::Assign(Box::new(place), Box::new(Expr::Local(name))),
        };
        bindings.into_iter().rfold(assignment, |body, (name, value)| Expr::bind(&name, value, body))
    }

    fn accumulate(&mut self, sum: &Ident, op: BinOp, term: Ident) -> Expr {
        let kind = self.sums.get(sum).unwrap_or(Sum::Any);
        self.counts.extend((kind == Sum::Count).then(|| sum.clone()));
        Expr::Accumulate(sum.clone(), kind, op, term)
    }

    fn place(&mut self, place: &syn::Expr, indices: &mut Vec<(Ident, Expr)>) -> Expr {
        match (bare(place), self.binding(place)) {
            (_, Some((name, Binding::Value | Binding::Agent))) => Expr::Local(name),
            (_, Some((_, Binding::Neighbor))) => {
                self.reject(place, "a kernel changes only its own agent; let each change itself by what it sees, or take `&mut Offers<..>`")
            }
            (_, Some((_, Binding::Shared(_)))) => self.reject(
                place,
                "a kernel cannot change its parameters; add up over the agents after the pass, with `sum`",
            ),
            (_, Some((_, Binding::Layer { .. }))) => self.reject(
                place,
                "agents share a layer, so none can assign to it; deposit with `add`, `raise` or `lower`",
            ),
            (syn::Expr::Field(field), _)
                if written(&field.member) == "id" && matches!(self.binding(&field.base), Some((_, Binding::Agent))) =>
            {
                self.reject(&field.member, "an agent's id cannot be changed")
            }
            (syn::Expr::Field(field), _) => {
                Expr::Field(Box::new(self.place(&field.base, indices)), field.member.clone())
            }
            (syn::Expr::Index(index), _) => {
                let (array, name) = (self.place(&index.expr, indices), self.temporary());
                indices.push((name.clone(), self.expr(&index.index)));
                Expr::Index(Box::new(array), Box::new(Expr::Local(name)), index.bracket_token.span.join())
            }
            _ => self.reject(place, "a kernel assigns to one variable, field or array item at a time"),
        }
    }

    fn for_loop(&mut self, each: &syn::ExprForLoop) -> Expr {
        let (depth, pattern) = (self.scope.len(), each.pat.clone());
        let lowered = match (bare(&each.expr), self.binding(&each.expr)) {
            (_, Some((near, Binding::Neighbors(place)))) => {
                // The cells around are copies.
                self.declare(&pattern, if place == Place::Grid { Binding::Value } else { Binding::Neighbor });
                let outer = std::mem::take(&mut self.counts);
                let (on_grid, body) = (place == Place::Grid, self.block(&each.body));
                let mut counts = std::mem::replace(&mut self.counts, outer);
                // A count that is declared inside the loop is at most 1, and so needs no check.
                counts.retain(|count| self.scope.iter().any(|(name, _)| name == count));
                let all = [Expr::Neighbors { pattern, near, on_grid, body }].into_iter();
                let all = all.chain(counts.into_iter().map(Expr::CheckCount));
                Expr::Block(Block { statements: all.map(Statement::Do).collect(), tail: None })
            }
            (syn::Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }), _) => {
                let bounds = self.all([&**start, &**end]);
                let uniform = bounds.iter().all(|bound| matches!(bound, Expr::Uniform(_)));
                // One that the body can assign to must be a pack.
                let assigned = matches!(&*pattern, Pat::Ident(name) if name.mutability.is_some());
                let (bounds, uniform) = if assigned {
                    (bounds.into_iter().map(|bound| Expr::Block(Block::of(bound))).collect(), false)
                } else {
                    (bounds, uniform)
                };
                self.declare(&pattern, if uniform { Binding::Counter } else { Binding::Value });
                Expr::Count {
                    pattern,
                    bounds,
                    inclusive: matches!(limits, RangeLimits::Closed(_)),
                    body: self.block(&each.body),
                }
            }
            _ => self.reject(
                &each.expr,
                "a kernel loops over its neighbours or over a range, as in `for other in near` or `for i in 0..4`",
            ),
        };
        self.scope.truncate(depth);
        lowered
    }
}
