//! `#[kernel]`
//!
//! The user's function is kept as the scalar reference, and rustc type-checks it. Its body is also
//! lowered to a small IR, which is where the subset is enforced, and from that comes a twin that is
//! generic over a back end. The rewrite is syntactic: it needs no types.

mod calls;
mod expand;
mod ir;
mod lower;
mod method;
mod methods;
mod patterns;
mod scalar;
mod signature;
mod sites;
mod sums;
mod twin;

use proc_macro2::TokenStream;
use quote::quote;

use crate::support::Errors;

pub fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !arguments.is_empty() {
        errors.add(arguments, "`#[kernel]` takes no arguments");
    }
    let function = errors.take(syn::parse2::<syn::ItemFn>(item.clone()));
    let expansion = function.and_then(|function| {
        if function.sig.receiver().is_some() {
            return method::expand(&function, &mut errors);
        }
        let parameters = signature::parse(&function.sig, &mut errors)?;
        let (marked, sites) = sites::mark(&function, &parameters);
        let body = lower::lower(&parameters, &marked.block, &mut errors);
        for call in body.callees().into_iter().filter(|path| path.is_ident(&function.sig.ident)) {
            errors.add(call, "a kernel cannot call itself; write a bounded loop such as `for i in 0..n`");
        }
        Some(match errors.is_empty() {
            true => expand::expand(&marked, &parameters, Some(&body), &sites),
            false => expand::expand(&function, &parameters, None, &[]),
        })
    });
    let expansion = expansion.unwrap_or(item);
    quote!(#errors #expansion)
}
