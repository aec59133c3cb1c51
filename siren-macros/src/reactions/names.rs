//! Turns the bare names in a reaction into the component's fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, Ident};

use crate::support::local;

/// What is known so far about the names in all the reactions.
#[derive(Default)]
pub struct Names {
    /// The variables of the loops that are open.
    pub loops: Vec<Ident>,
    /// The fields that must not change between jumps.
    pub fixed: Vec<Ident>,
    pub timed: bool,
}

impl Names {
    /// Rewrites an index, an amount, a range or a condition to use the component's fields, which keep their own types.
    pub fn fixed(&mut self, expr: &Expr) -> Expr {
        let mut expr = if let Expr::Paren(inner) = expr { (*inner.expr).clone() } else { expr.clone() };
        Rewrite::new(self, false).visit_expr_mut(&mut expr);
        expr
    }

    /// Rewrites a rate to use the component's fields. Numbers become `f64`s, and each read is reported to `reading`.
    pub fn rate(&mut self, expr: &Expr) -> TokenStream {
        let (mut rewrite, mut expr, reading) = (Rewrite::new(self, true), expr.clone(), local("reading"));
        rewrite.visit_expr_mut(&mut expr);
        // A read that may be skipped is reported anyway, unless its index may be what the condition guards.
        let notice = match rewrite {
            Rewrite { opaque: true, .. } | Rewrite { branches: true, indexed: true, .. } => {
                quote!(#reading.reads_anything();)
            }
            Rewrite { branches: true, plain, .. } => quote!(#(#reading.operand(&self.#plain);)*),
            _ => TokenStream::new(),
        };
        quote!({ #notice #expr })
    }
}

struct Rewrite<'a> {
    names: &'a mut Names,
    /// Whether the visitor is inside a rate, and outside any index there.
    in_rate: bool,
    numbers: bool,
    locals: Vec<Ident>,
    /// The fields read with no index, and whether any is read with one.
    plain: Vec<Ident>,
    indexed: bool,
    branches: bool,
    opaque: bool,
}

impl<'a> Rewrite<'a> {
    fn new(names: &'a mut Names, in_rate: bool) -> Self {
        let locals = names.loops.clone();
        Self {
            names,
            in_rate,
            numbers: in_rate,
            locals,
            plain: Vec::new(),
            indexed: false,
            branches: false,
            opaque: false,
        }
    }

    /// The field that a place such as `x[i].y` starts from.
    fn root(&self, expr: &Expr) -> Option<Ident> {
        match expr {
            Expr::Index(index) => self.root(&index.expr),
            Expr::Field(field) => self.root(&field.base),
            Expr::Path(path) => path.path.get_ident().cloned().filter(|name| {
                let reserved = name == "self" || (name == "t" && self.in_rate);
                !(reserved || self.locals.contains(name) || name.to_string().starts_with(char::is_uppercase))
            }),
            _ => None,
        }
    }

    /// Puts `self.` before a place that has a [`root`](Self::root).
    fn place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Index(index) => {
                self.place(&mut index.expr);
                self.index(&mut index.index);
            }
            Expr::Field(field) => self.place(&mut field.base),
            _ => *expr = Expr::Verbatim(quote!(self.#expr)),
        }
    }

    fn index(&mut self, index: &mut Expr) {
        let numbers = std::mem::take(&mut self.numbers);
        self.visit_expr_mut(index);
        self.numbers = numbers;
    }
}

impl VisitMut for Rewrite<'_> {
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.locals.push(pattern.ident.clone());
    }

    /// Visits the initialiser before the pattern, since in `let x = x + 1.0` the second `x` is still the field.
    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_macro_mut(&mut self, _: &mut syn::Macro) {
        self.opaque = true;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Some(root) = self.root(expr) {
            let (plain, reading) = (matches!(expr, Expr::Path(_)), local("reading"));
            self.place(expr);
            if self.numbers {
                self.indexed |= !plain;
                self.plain.extend(plain.then(|| root.clone()));
                *expr = Expr::Verbatim(quote_spanned!(root.span()=> #reading.operand(&#expr)));
            } else {
                self.names.fixed.push(root);
            }
            return;
        }
        match expr {
            Expr::MethodCall(call) if call.method == "len" && self.root(&call.receiver).is_some() => {
                return self.place(&mut call.receiver);
            }
            Expr::MethodCall(call) if call.method == "len" && !self.in_rate => return,
            Expr::Call(call) => return call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument)),
            Expr::Index(index) => {
                self.visit_expr_mut(&mut index.expr);
                return self.index(&mut index.index);
            }
            Expr::Field(field) if !self.in_rate && field.base.to_token_stream().to_string() == "self" => {
                self.names.fixed.extend(if let syn::Member::Named(name) = &field.member {
                    Some(name.clone())
                } else {
                    None
                });
            }
            Expr::Path(path) if path.path.is_ident("self") => self.opaque = true,
            Expr::Path(path) if path.path.is_ident("t") => {
                self.names.timed |= !self.locals.iter().any(|name| name == "t")
            }
            Expr::Binary(syn::ExprBinary { op: BinOp::And(_) | BinOp::Or(_), .. })
            | Expr::If(_)
            | Expr::Match(_)
            | Expr::Closure(_)
            | Expr::ForLoop(_)
            | Expr::While(_)
            | Expr::Loop(_) => self.branches = true,
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}
