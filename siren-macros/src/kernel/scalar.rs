//! The scalar reference: the user's function, with the few std methods that vary replaced, and overflow checked.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprBinary, ExprLit, Ident, Lit, parse_quote, parse_quote_spanned};

use super::calls::written_child;
use super::lower::bare;
use super::methods::{BOUNDS, MATHS};
use super::signature::{Kind, Parameter};
use crate::support::{local, written};

struct Portable<'a>(&'a [Parameter]);

/// An operation that may overflow or divide by zero, after a check that it does not.
fn checked(ExprBinary { left, op, right, .. }: &ExprBinary) -> Option<TokenStream> {
    let (check, assigns) = match op {
        BinOp::Add(_) => ("check_add", false),
        BinOp::Sub(_) => ("check_sub", false),
        BinOp::Mul(_) => ("check_mul", false),
        BinOp::Div(_) | BinOp::Rem(_) => ("check_div", false),
        BinOp::DivAssign(_) | BinOp::RemAssign(_) => ("check_div", true),
        BinOp::AddAssign(_) => ("check_add", true),
        BinOp::SubAssign(_) => ("check_sub", true),
        BinOp::MulAssign(_) => ("check_mul", true),
        _ => return None,
    };
    let is_float = |side: &Expr| matches!(side, Expr::Lit(ExprLit { lit: Lit::Float(_), .. }));
    let (span, check) = (Span::mixed_site().located_at(op.span()), Ident::new(check, op.span()));
    let check = quote_spanned!(span=> ::siren::__private::overflow::#check);
    (!is_float(left) && !is_float(right)).then(|| match assigns {
        true => quote_spanned!(span=> match (#right, &mut #left) { (y, x) => { #check(*x, y); *x #op y } }),
        false => quote_spanned!(span=> (match (#left, #right) { (x, y) => { #check(x, y); x #op y } })),
    })
}

impl VisitMut for Portable<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            // The length is a constant.
            Expr::Repeat(array) => return self.visit_expr_mut(&mut array.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Expr::Binary(binary) = expr
            && let Some(checked) = checked(binary)
        {
            *expr = Expr::Verbatim(checked);
        }
        if let Expr::Index(syn::ExprIndex { expr: list, index, bracket_token, .. }) = expr
            && let Some(Kind::Slice(_)) = kind_of(list, self.0)
        {
            let span = bracket_token.span.join();
            *expr = Expr::Verbatim(quote_spanned!(span=> ::siren::__private::per_slot::item(#list, #index)));
        }
        let Expr::MethodCall(call) = expr else { return };
        let (name, arguments) = (&call.method, call.args.iter());
        let receiver = if let Expr::Paren(inner) = &*call.receiver { &inner.expr } else { &call.receiver };
        let function = match &*name.to_string() {
            // An iterator's `min` and `max` take no argument, and have been reported.
            known if BOUNDS.contains(&known) && !call.args.is_empty() => {
                quote_spanned!(name.span()=> ::siren::__private::control::Bounds::#name)
            }
            known if MATHS.contains(&known) => quote_spanned!(name.span()=> ::siren::math::#name),
            _ => return,
        };
        *expr = Expr::Verbatim(quote_spanned!(name.span()=> #function(#receiver #(, #arguments)*)));
    }

    /// The compiler itself finds an overflow in a constant or a type.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        visit_matches(self, call);
    }
}

/// Visits the expressions in a `matches!`, which is the only macro in the subset. Its arguments are just tokens.
pub fn visit_matches(visitor: &mut impl VisitMut, call: &mut syn::Macro) {
    let parts = call.parse_body_with(|input: syn::parse::ParseStream<'_>| {
        let (value, comma) = (input.parse::<Expr>()?, input.parse::<syn::Token![,]>()?);
        let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
        let guard = input.parse::<Option<syn::Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
        Ok((value, comma, pattern, guard))
    });
    if let Ok((mut value, comma, pattern, mut guard)) = parts {
        std::iter::once(&mut value).chain(&mut guard).for_each(|expr| visitor.visit_expr_mut(expr));
        let guard = guard.iter();
        call.tokens = quote!(#value #comma #pattern #(if #guard)*);
    }
}

pub fn reference(function: &syn::ItemFn, parameters: &[Parameter]) -> syn::ItemFn {
    let mut function = as_written(function, parameters);
    Portable(parameters).visit_block_mut(&mut function.block);
    function.block.stmts.splice(0..0, super::sites::read_path(parameters));
    function
}

/// Replaces what plain Rust lacks: `me.id`, and a `spawn` that takes its child by value.
struct Extensions<'a>(&'a [Parameter]);

impl VisitMut for Extensions<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Field(field) = expr
            && written(&field.member) == "id"
            && let Some(Kind::Agent(_)) = kind_of(&field.base, self.0)
        {
            let me = &field.base;
            *expr = parse_quote_spanned!(field.span()=> ::siren::__private::own_id(&*#me));
        } else if let Expr::MethodCall(call) = expr
            && (call.method == "spawn" && written_child(call).is_some())
            && let Some(Kind::Fate(_)) = kind_of(&call.receiver, self.0)
        {
            call.method = Ident::new("bear", call.method.span());
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        visit_matches(self, call);
    }
}

/// The kind of the parameter that `expr` names, if it names one.
fn kind_of<'a>(expr: &Expr, parameters: &'a [Parameter]) -> Option<&'a Kind> {
    let Expr::Path(path) = bare(expr) else { return None };
    parameters.iter().find(|parameter| path.path.is_ident(&parameter.name)).map(|parameter| &parameter.kind)
}

/// The user's function with nothing replaced, so that a kernel outside the subset brings no errors about replacements.
pub fn as_written(function: &syn::ItemFn, parameters: &[Parameter]) -> syn::ItemFn {
    let mut function = function.clone();
    Extensions(parameters).visit_block_mut(&mut function.block);
    function.block.stmts.insert(
        0,
        parse_quote!(
            #[allow(unused_imports)]
            use ::siren::Random as _;
        ),
    );
    // Clippy takes a call of a kernel that is a unit struct for a constructor. Its other advice leads out of the subset.
    function.attrs.push(parse_quote!(#[allow(unknown_lints, unused_parens, clippy::no_effect, clippy::needless_range_loop, clippy::manual_is_multiple_of)]));
    function
}

/// Puts braces around what each `for` loops over. Clippy 1.95 crashes on a loop over a bare range inside a constant
/// argument, which is where the [`gate`] has its copy.
struct BraceRanges;

impl VisitMut for BraceRanges {
    fn visit_expr_for_loop_mut(&mut self, each: &mut syn::ExprForLoop) {
        visit_mut::visit_expr_for_loop_mut(self, each);
        if let range @ Expr::Range(_) = &mut *each.expr {
            *range = Expr::Verbatim(quote_spanned!(range.span()=> { #range }));
        }
    }
}

/// The first statement of a twin, which keeps rustc from repeating a type error of the `reference` in the twin's terms.
pub fn gate(reference: &syn::ItemFn, parameters: &[Parameter]) -> TokenStream {
    let (inputs, mut body) = (&reference.sig.inputs, reference.block.clone());
    BraceRanges.visit_block_mut(&mut body);
    let output = match &reference.sig.output {
        syn::ReturnType::Default => quote!(-> ()),
        given => quote!(#given),
    };
    let names: Vec<_> = parameters.iter().map(|parameter| &parameter.name).collect();
    let (b, live) = (local("b"), local("__live"));
    quote! {
        let (#b, mut #live, #(mut #names),*) =
            __p::control::after::<{ let _ = |#inputs| #output #body; 0 }, _>((#b, #live, #(#names),*));
    }
}
