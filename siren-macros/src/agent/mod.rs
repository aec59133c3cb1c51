//! `#[derive(Agent)]`

mod expand;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;

use crate::support::Errors;

pub fn derive(input: &syn::DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let expansion = parse::parse(input, &mut errors).map(|agent| expand::expand(&agent));
    quote!(#errors #expansion)
}
