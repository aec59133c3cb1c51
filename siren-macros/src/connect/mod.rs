//! `connect!`
//!
//! The macro cannot see a component's variables, so it checks only syntax. It writes the wiring as
//! constant tables for the checks in `siren` to judge, and each connector as typed code for rustc.

mod checks;
mod links;
mod parse;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use crate::support::Errors;

pub fn expand(input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let wiring = parse::parse(input, &mut errors);
    if !errors.is_empty() {
        // If a statement could not be parsed, the other checks would only report its absence.
        return quote!({ #errors ::siren::__private::unreachable_problem() });
    }
    let checks = checks::expand(&wiring);
    let links = wiring.connectors.iter().map(|connector| links::expand(&wiring, connector));
    let types: Vec<_> = wiring.components.iter().map(|component| &component.ty).collect();
    let (numbers, fields): (Vec<_>, Vec<_>) = (0..types.len()).map(|i| (i, syn::Index::from(i))).unzip();
    let values = wiring.components.iter().map(|parse::Component { ty, value, .. }| match value {
        Some(value) => quote!(#value),
        None => quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default()),
    });
    let timings = wiring.components.iter().map(|component| {
        let calls = component.timing.iter().map(|(key, value)| quote!(.#key(#value)));
        quote!(*(&mut <::siren::builder::Timing as ::core::default::Default>::default()) #(#calls)*)
    });
    let erase = quote!(__p::Erase::<{ __MEMBERS.len() }>);
    quote! {{
        use ::siren::__private as __p;
        #checks

        #[derive(::core::clone::Clone)]
        struct __Parts(#(#types),*);

        impl __p::Parts for __Parts {
            #[inline]
            fn part(&self, __index: usize) -> &dyn __p::Erased {
                match __index { #(#numbers => #erase::erase(&self.#fields),)* _ => ::core::unreachable!() }
            }
            #[inline]
            fn part_mut(&mut self, __index: usize) -> &mut dyn __p::Erased {
                match __index { #(#numbers => #erase::erase_mut(&mut self.#fields),)* _ => ::core::unreachable!() }
            }
            fn all_mut(&mut self) -> ::std::vec::Vec<&mut dyn __p::Erased> {
                ::std::vec![#(#erase::erase_mut(&mut self.#fields)),*]
            }
        }

        __p::assemble(&__WIRING, __Parts(#(#values),*), ::std::vec![#(#timings),*], ::std::vec![#(#links),*])
    }}
}
