//! `match` and `matches!`, as chains of `if`.

use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Pat, RangeLimits, Token, parse_quote};

use super::ir::{Block, Expr};
use super::lower::Lowering;

impl Lowering<'_> {
    pub(super) fn choice(&mut self, choice: &syn::ExprMatch) -> Expr {
        let (name, value) = (self.temporary(), self.expr(&choice.expr));
        let mut arms: Vec<_> = choice
            .arms
            .iter()
            .map(|arm| (self.test(&Expr::Local(name.clone()), &arm.pat), self.expr(&arm.body)))
            .collect();
        // rustc checks the reference for missing cases, so whatever reaches the last arm matches it.
        let Some((_, last)) = arms.pop() else {
            return self.reject(choice.match_token, "a `match` needs at least one arm");
        };
        let chain = arms
            .into_iter()
            .rfold(last, |rest, (test, body)| Expr::If(Box::new(test), Block::of(body), Block::of(rest)));
        Expr::bind(&name, value, chain)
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

    /// Whether `value` matches `pattern`.
    fn test(&mut self, value: &Expr, pattern: &Pat) -> Expr {
        let always = || Expr::Uniform(quote!(true));
        let compare = |op, bound: &syn::Expr| {
            Expr::Binary(op, Box::new(value.clone()), Box::new(Expr::Uniform(bound.to_token_stream())))
        };
        match pattern {
            Pat::Wild(_) => always(),
            Pat::Lit(_) | Pat::Path(_) => Expr::Is(Box::new(value.clone()), pattern.to_token_stream()),
            Pat::Ident(name) if name.subpat.is_none() && name.ident.to_string().starts_with(char::is_uppercase) => {
                Expr::Is(Box::new(value.clone()), pattern.to_token_stream())
            }
            Pat::Paren(inner) => self.test(value, &inner.pat),
            Pat::Guard(guarded) => Expr::and(self.test(value, &guarded.pat), self.expr(&guarded.guard)),
            Pat::Or(cases) => cases.cases.iter().map(|case| self.test(value, case)).reduce(Expr::or).unwrap_or_else(always),
            Pat::Range(range) => {
                let upper = if let RangeLimits::Closed(_) = range.limits { parse_quote!(<=) } else { parse_quote!(<) };
                let start = range.start.as_deref().map(|start| compare(parse_quote!(>=), start));
                start.into_iter().chain(range.end.as_deref().map(|end| compare(upper, end))).fold(always(), Expr::and)
            }
            Pat::Tuple(tuple) => {
                let items = tuple.elems.iter().enumerate();
                items.map(|(i, item)| self.test(&Expr::Field(Box::new(value.clone()), i.into()), item)).fold(always(), Expr::and)
            }
            _ => self.reject(pattern, "a kernel's patterns are variants, numbers, ranges, tuples and `_`; name the value with `let` before the `match`"),
        }
    }
}
