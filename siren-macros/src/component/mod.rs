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
mod states;
mod stored;
mod variables;

use proc_macro2::TokenStream;
use quote::quote;

use crate::support::Errors;

pub fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let parsed = match syn::parse2(item.clone()) {
        Ok(item) => parse::parse(arguments, item, &mut errors),
        Err(_) => {
            errors.add(item.clone().into_iter().last(), "`#[component]` goes on a struct");
            None
        }
    };
    let expansion = parsed.map_or(item, |component| expand::expand(&component));
    quote!(#errors #expansion)
}
