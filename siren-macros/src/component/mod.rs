//! `#[component]`

mod autonomy;
mod equations;
mod events;
mod expand;
mod kinds;
mod linearity;
mod parse;
mod pde;
mod reads;
#[cfg(feature = "sbml")]
mod sbml;
mod states;
mod stored;
mod variables;

use proc_macro2::TokenStream;
use quote::quote;

use crate::support::Errors;

fn is_from_sbml(arguments: &TokenStream) -> bool {
    arguments.clone().into_iter().any(|token| matches!(token, proc_macro2::TokenTree::Ident(word) if word == "sbml"))
}

#[cfg(feature = "sbml")]
use sbml::expand as from_sbml;

#[cfg(not(feature = "sbml"))]
fn from_sbml(arguments: TokenStream, _: &syn::ItemStruct) -> syn::Result<TokenStream> {
    Err(syn::Error::new_spanned(arguments, "this needs Siren's `sbml` feature; add it in Cargo.toml"))
}

/// An error, and the struct alone, so that its name is still defined.
fn stand_in(item: &syn::ItemStruct, error: syn::Error) -> TokenStream {
    let error = error.into_compile_error();
    quote!(#error #item)
}

pub fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let parsed = match syn::parse2(item.clone()) {
        Ok(item) if is_from_sbml(&arguments) => {
            return from_sbml(arguments, &item).unwrap_or_else(|error| stand_in(&item, error));
        }
        Ok(item) => parse::parse(arguments, item, &mut errors),
        Err(_) => {
            errors.add(item.clone().into_iter().last(), "`#[component]` goes on a struct");
            None
        }
    };
    let expansion = parsed.map_or(item, |component| expand::expand(&component));
    quote!(#errors #expansion)
}
