//! `reactions!`

mod expand;
mod names;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;

pub fn expand(input: TokenStream) -> TokenStream {
    match parse::items.parse2(input) {
        Ok(items) => expand::expand(&items),
        Err(error) => {
            let error = error.to_compile_error();
            quote!(#error const REACTIONS: &[::siren::__private::equations::Statement] = &[];)
        }
    }
}
