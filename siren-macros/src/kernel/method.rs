//! `#[kernel]` on the `rates` or `noise` of an equation, whose twin is a hidden item of the same impl.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ItemFn;

use super::signature::{self, Kind, Parameter};
use super::{lower, scalar, twin};
use crate::support::{Errors, local};

/// Gives `self` a name that a parameter can have.
fn renamed(tokens: TokenStream, errors: &mut Errors) -> TokenStream {
    let (mut tokens, mut out) = (tokens.into_iter().peekable(), TokenStream::new());
    while let Some(token) = tokens.next() {
        out.extend([match token {
            TokenTree::Ident(name) if name == "self" => match tokens.peek().map(ToString::to_string).as_deref() {
                Some(":") => TokenTree::Ident(name),
                next => {
                    if next != Some(".") {
                        errors.add(&name, "a kernel cannot use `self` as a whole; pass on the fields that are needed");
                    }
                    Ident::new("__me", name.span()).into()
                }
            },
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), renamed(group.stream(), errors));
                inner.set_span(group.span());
                inner.into()
            }
            other => other,
        }]);
    }
    out
}

pub fn expand(function: &ItemFn, errors: &mut Errors) -> Option<TokenStream> {
    let (mut rest, name) = (function.sig.clone(), function.sig.ident.to_string());
    rest.inputs = rest.inputs.into_iter().skip(1).collect();
    let mut parameters = signature::parse(&rest, errors)?;
    let glue = quote!(::siren::__private::equations);
    let noise = match (&*name, &mut parameters[..]) {
        ("rates", [_, _]) => None,
        ("noise", [_, dw, _]) => {
            dw.kind = Kind::Value(syn::parse_quote!(_));
            Some(quote!(#glue::Twin<Self::Noise, __B>,))
        }
        ("rates", [_, _, _]) => {
            errors.add(
                &function.sig.ident,
                "the rates of a PDE are vectorised as they are, and those of a DDE cannot be; remove `#[kernel]`",
            );
            return None;
        }
        _ => {
            let message = "a kernel is a free function, or the `rates` or `noise` of an equation; take an agent as `me: &mut YourAgent`";
            errors.add(function.sig.inputs.first(), message);
            return None;
        }
    };
    parameters.insert(0, Parameter { name: format_ident!("__me"), kind: Kind::Agent(syn::parse_quote!(Self)) });
    let block = renamed(function.block.to_token_stream(), errors);
    let body = lower::lower(&parameters, &errors.take(syn::parse2(block))?, errors);
    let (reference, body) = (scalar::reference(function, &[]), errors.is_empty().then(|| twin::body(&body))?);
    let mut copy = reference.clone();
    copy.sig.inputs[0] = syn::parse_quote!(__me: &Self);
    let block = renamed(copy.block.to_token_stream(), errors);
    copy.block = errors.take(syn::parse2(block))?;
    let gate = scalar::gate(&copy, &parameters);
    let (flag, twin) = (format_ident!("{}_IS_KERNEL", name.to_uppercase()), format_ident!("{name}_twin"));
    let (names, b, live) = (parameters.iter().map(|parameter| &parameter.name), local("b"), local("__live"));
    Some(quote! {
        #[inline]
        #reference

        const #flag: bool = true;

        #[inline(always)]
        #[allow(non_snake_case, unused, clippy::all, clippy::pedantic)]
        fn #twin<__B: ::siren::__private::PackBackend>(
            #b: __B,
            mut #live: ::siren::__private::Live<__B>,
            (#(mut #names,)*): (&#glue::Twin<Self, __B>, ::siren::__private::Varying<__B, f64>, #noise &mut #glue::Twin<Self::State, __B>),
        ) {
            use ::siren::__private as __p;
            #gate
            #body
        }
    })
}
