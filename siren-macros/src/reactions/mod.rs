//! `reactions!`

mod expand;
mod names;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;

pub fn expand(input: TokenStream) -> TokenStream {
    if let Some(other @ ("Ode" | "Sde" | "Pde" | "Dae" | "Dde")) =
        crate::source::enclosing_trait("reactions").as_deref()
    {
        return misplaced(other);
    }
    match parse::items.parse2(input) {
        Ok(items) => expand::expand(&items),
        Err(error) => {
            let error = error.to_compile_error();
            quote!(#error const REACTIONS: &[::siren::__private::equations::Statement] = &[];)
        }
    }
}

/// One error for a call inside another kind of equation, in place of one for each item that only `Jump` has.
fn misplaced(implemented: &str) -> TokenStream {
    let message = format!(
        "`reactions!` belongs in `impl Jump`, for a `#[component(jump)]`; in `impl {implemented}`, write `fn rates`"
    );
    syn::Error::new(proc_macro2::Span::call_site(), message).to_compile_error()
}
