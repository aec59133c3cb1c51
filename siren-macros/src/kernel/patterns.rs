//! `match`, `if let` and `matches!`, as chains of `if`.

use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Ident, Pat, RangeLimits, Token, parse_quote};

use super::ir::{Block, Expr, Statement};
use super::lower::{Binding, Lowering};

impl Lowering<'_> {
    pub(super) fn choice(&mut self, choice: &syn::ExprMatch) -> Expr {
        let (name, value) = (self.temporary(), self.expr(&choice.expr));
        let mut arms: Vec<_> = choice.arms.iter().map(|arm| self.arm(&Expr::Local(name.clone()), arm)).collect();
        // rustc checks the reference for missing cases, so whatever reaches the last arm matches it.
        let Some((_, last)) = arms.pop() else {
            return self.reject(choice.match_token, "a `match` needs at least one arm");
        };
        let chain = arms
            .into_iter()
            .rfold(last, |rest, (test, body)| Expr::If(Box::new(test), Block::of(body), Block::of(rest)));
        Expr::bind(&name, value, chain)
    }

    /// Whether `value` matches an arm, and the arm's body. The body and the guard see the names that the pattern binds.
    fn arm(&mut self, value: &Expr, arm: &syn::Arm) -> (Expr, Expr) {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let (depth, mut bound) = (self.scope.len(), Vec::new());
        let test = self.test(value, pattern, &mut bound);
        bound.iter().for_each(|(name, _)| self.declare(name, Binding::Value));
        let with_names = |expr: Expr| {
            let mut block = Block::of(expr);
            let lets = bound.iter().map(|(name, value)| Statement::Let(Box::new(name.clone()), None, value.clone()));
            block.statements.splice(0..0, lets);
            Expr::Block(block)
        };
        let test = guard.into_iter().fold(test, |test, guard| Expr::and(test, with_names(self.expr(guard))));
        let body = with_names(self.expr(&arm.body));
        self.scope.truncate(depth);
        (test, body)
    }

    pub(super) fn if_let(&mut self, branch: &syn::ExprIf) -> Expr {
        let syn::Expr::Let(syn::ExprLet { pat, expr, .. }) = &*branch.cond else {
            unreachable!("the caller has checked")
        };
        let (yes, no) = (&branch.then_branch, branch.else_branch.iter().map(|(_, no)| no));
        self.choice(&parse_quote!(match (#expr) { #pat => #yes, _ => { #(#no)* } }))
    }

    pub(super) fn matches(&mut self, call: &syn::Macro) -> Expr {
        let parts = call.parse_body_with(|input: ParseStream<'_>| {
            let (value, _) = (input.parse::<syn::Expr>()?, input.parse::<Token![,]>()?);
            Ok((value, input.parse::<proc_macro2::TokenStream>()?))
        });
        let choice =
            parts.and_then(|(value, pattern)| syn::parse2(quote!(match (#value) { #pattern => true, _ => false })));
        match choice {
            Ok(choice) => self.choice(&choice),
            Err(_) => self.reject(call, "write `matches!(value, pattern)`"),
        }
    }

    /// Whether `value` matches `pattern`. The names that the pattern binds are added to `bound`, with their values.
    fn test(&mut self, value: &Expr, pattern: &Pat, bound: &mut Vec<(Pat, Expr)>) -> Expr {
        let always = || Expr::Uniform(quote!(true));
        let compare = |op, end: &syn::Expr| {
            Expr::Binary(op, Box::new(value.clone()), Box::new(Expr::Uniform(end.to_token_stream())))
        };
        match pattern {
            Pat::Wild(_) => always(),
            Pat::Lit(_) | Pat::Path(_) => Expr::Is(Box::new(value.clone()), pattern.to_token_stream()),
            Pat::Ident(name) if name.subpat.is_none() && name.ident.to_string().starts_with(char::is_uppercase) => {
                Expr::Is(Box::new(value.clone()), pattern.to_token_stream())
            }
            Pat::Ident(name) if name.subpat.is_none() => {
                bound.push((pattern.clone(), value.clone()));
                always()
            }
            Pat::TupleStruct(some) if some.path.is_ident("Some") && some.elems.len() == 1 => {
                let call = |name| Expr::Method(Box::new(value.clone()), Ident::new(name, some.span()), Vec::new());
                Expr::and(call("is_some"), self.test(&call("inside_some"), &some.elems[0], bound))
            }
            Pat::Paren(inner) => self.test(value, &inner.pat, bound),
            Pat::Or(cases) => {
                let mut inside = Vec::new();
                let any = cases.cases.iter().map(|case| self.test(value, case, &mut inside)).reduce(Expr::or);
                match inside.first() {
                    Some((name, _)) => self
                        .reject(name, "a kernel cannot bind a name in a pattern with `|`; write an arm for each case"),
                    None => any.unwrap_or_else(always),
                }
            }
            Pat::Range(range) => {
                let upper = if let RangeLimits::Closed(_) = range.limits { parse_quote!(<=) } else { parse_quote!(<) };
                let start = range.start.as_deref().map(|start| compare(parse_quote!(>=), start));
                start.into_iter().chain(range.end.as_deref().map(|end| compare(upper, end))).fold(always(), Expr::and)
            }
            Pat::Tuple(tuple) => {
                let items = tuple.elems.iter().enumerate();
                items
                    .map(|(i, item)| self.test(&Expr::Field(Box::new(value.clone()), i.into()), item, bound))
                    .fold(always(), Expr::and)
            }
            _ => self.reject(
                pattern,
                "a kernel's patterns are variants, numbers, ranges, tuples, names, `Some(..)` and `_`",
            ),
        }
    }
}
