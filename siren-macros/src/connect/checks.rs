//! Writes the wiring as constants, and one more constant for each check, spanned at the user's token.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use super::parse::{Connector, Endpoint, Mode, Selection, Wiring};
use crate::support::name_of;

impl Endpoint {
    /// The name of the constant that describes this endpoint, as a `siren::__private::check::Endpoint`.
    pub fn constant(&self) -> Ident {
        format_ident!("__END_{}", self.number)
    }

    /// The name of a constant that holds the positions of the variable and its lane, or fails to evaluate if the
    /// endpoint cannot be used. rustc reports no further errors in code whose types depend on a failed constant.
    pub fn positions(&self) -> Ident {
        format_ident!("__AT_{}", self.number)
    }
}

/// Statements that run `check` on `__message`, and raise any error with a span from `first` to `last`.
fn raise((first, last): (Span, Span), check: TokenStream) -> TokenStream {
    let (callee, arguments) = (quote_spanned!(first=> __p::Message::raise), quote_spanned!(last=> (&__message)));
    let message = Ident::new("__message", last);
    quote!(let mut #message = __p::Message::new(); { let __message = &mut #message; #check; } #callee #arguments;)
}

fn assertion(span: (Span, Span), check: TokenStream) -> TokenStream {
    let statements = raise(span, check);
    quote!(#[allow(long_running_const_eval)] const _: () = { #statements };)
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

fn endpoint(wiring: &Wiring, end: &Endpoint, written: bool) -> TokenStream {
    let (constant, positions, name, path) =
        (end.constant(), end.positions(), name_of(&end.component), end.path.join("."));
    let position = wiring.position(&end.component);
    let selection = |selection: &Option<Selection>| {
        optional(selection.as_ref().map(
            |Selection { constant, .. }| quote!({ const __SELECTION: &::siren::Selection = &#constant; __SELECTION }),
        ))
    };
    let (component, instances, indices) = (optional(position), selection(&end.instances), selection(&end.indices));
    let span = if position.is_some() { end.span } else { (end.component.span(), end.component.span()) };
    let method = if written { quote!(check_target) } else { quote!(check) };
    let check = raise(span, quote!(#constant.#method(__MEMBERS, __message)));
    quote! {
        const #constant: __p::check::Endpoint<'static> = __p::check::Endpoint::new(__MEMBERS, #component, #name, #instances, #path, #indices);
        #[allow(dead_code)]
        const #positions: (usize, usize, bool) = { #check #constant.positions() };
    }
}

fn wire(connector: &Connector) -> TokenStream {
    let mode = match &connector.mode {
        Mode::InOrder => quote!(InOrder),
        Mode::Implicit => quote!(Implicit),
        Mode::Delayed => quote!(Delayed),
        Mode::Iterate(arguments) => {
            let (tolerance, limit) = &**arguments;
            quote!(Iterate(#tolerance, #limit))
        }
    };
    let converts = connector.via.is_some();
    let (inputs, outputs) =
        (connector.inputs.iter().map(Endpoint::constant), connector.outputs.iter().map(Endpoint::constant));
    quote!(__p::check::Wire { mode: __p::check::Mode::#mode, converts: #converts, inputs: &[#(#inputs),*], outputs: &[#(#outputs),*] })
}

pub fn expand(wiring: &Wiring) -> TokenStream {
    let members = wiring.components.iter().map(|component| {
        let (name, ty) = (name_of(&component.name), &component.ty);
        let variables = quote_spanned!(ty.span()=> <#ty as ::siren::Component>::VARIABLES);
        quote!(__p::check::Member { name: #name, variables: #variables })
    });
    let wires = wiring.connectors.iter().map(wire);
    let (wire_count, member_count) = (wiring.connectors.len(), wiring.components.len());
    let input_count: usize = wiring.connectors.iter().map(|connector| connector.inputs.len()).sum();
    let mut all = quote! {
        const __MEMBERS: &[__p::check::Member<'static>] = &[#(#members),*];
        const __WIRING: __p::check::Wiring<'static> = __p::check::Wiring { members: __MEMBERS, wires: &[#(#wires),*] };
        type __Search = __p::check::LoopSearch<#wire_count, #input_count, #member_count>;
        #[allow(long_running_const_eval, dead_code)]
        const __CLOSES_LOOP: [bool; #wire_count] = __Search::closers(&__WIRING);
    };
    for (i, component) in wiring.components.iter().enumerate() {
        let first = wiring.position(&component.name) == Some(i);
        all.extend(assertion(
            (component.name.span(), component.name.span()),
            quote!(__WIRING.check_member(#i, #first, __message)),
        ));
    }
    for (k, connector) in wiring.connectors.iter().enumerate() {
        all.extend(connector.inputs.iter().map(|end| endpoint(wiring, end, false)));
        for (i, end) in connector.outputs.iter().enumerate() {
            all.extend(endpoint(wiring, end, !matches!(connector.mode, Mode::Implicit)));
            all.extend(assertion((end.component.span(), end.span.1), quote!(__WIRING.check_output(#k, #i, __message))));
        }
        all.extend(assertion(
            connector.span,
            quote! {
                __WIRING.wires[#k].check(__message);
                if __CLOSES_LOOP[#k] { __Search::explain(&__WIRING, #k, __message) }
            },
        ));
    }
    all
}
