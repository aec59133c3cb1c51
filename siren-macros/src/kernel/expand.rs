//! Puts the scalar reference and the twin under the kernel's name.
//!
//! A function cannot implement a trait. So a kernel that can be a whole pass becomes a unit struct,
//! which can still be called, through `Deref`. Any other stays a function, beside a type of its name.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemFn, ReturnType, parse_quote};

use super::ir::Block;
use super::signature::{Kind, Parameter, Pass, as_pass};
use super::{scalar, twin};
use crate::support::{docs, local};

/// With no `body`, because it had mistakes, the twin is a stub that keeps callers compiling.
pub fn expand(function: &ItemFn, parameters: &[Parameter], body: Option<&Block>) -> TokenStream {
    let (name, vis) = (&function.sig.ident, &function.vis);
    let (mut reference, twin) = (scalar::reference(function), twin_function(function, parameters, body));
    let (declaration, impls) = match as_pass(&function.sig, parameters) {
        None => (
            quote!(#[inline] #reference #[doc(hidden)] #[allow(non_camel_case_types, dead_code, missing_debug_implementations)] #vis struct #name {}),
            None,
        ),
        Some(pass) => {
            let docs = docs(&function.attrs);
            (reference.sig.ident, reference.vis) = (parse_quote!(scalar), syn::Visibility::Inherited);
            let declaration = quote! {
                #(#docs)*
                #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
                #[allow(non_camel_case_types)]
                #vis struct #name;

                impl #name { #[inline] #reference }
            };
            (declaration, Some(pass_impls(function, parameters, &pass)))
        }
    };
    // Both arms of an `if` run, so a recursion would never end. This makes any cycle one of constants.
    let callees = body.map(Block::callees).unwrap_or_default().into_iter();
    let callees = callees
        .map(|path| twin::with_callee(path, quote_spanned!(path.span()=> __Callee::KERNELS_CANNOT_CALL_THEMSELVES)));
    quote! {
        #declaration

        #[allow(unused, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::siren::__private as __p;
            impl #name {
                #[doc(hidden)]
                pub const KERNELS_CANNOT_CALL_THEMSELVES: () = { #(#callees;)* };
                #twin
            }
            const _: () = #name::KERNELS_CANNOT_CALL_THEMSELVES;
            #impls
        };
    }
}

fn twin_function(function: &ItemFn, parameters: &[Parameter], body: Option<&Block>) -> TokenStream {
    let names = parameters.iter().map(|parameter| &parameter.name);
    let types = parameters.iter().map(|parameter| match &parameter.kind {
        Kind::Agent(ty) | Kind::Draws(ty) => quote_spanned!(ty.span()=> &mut <#ty as __p::control::Handle>::Twin<__B>),
        Kind::Neighbors(agent) => quote_spanned!(agent.span()=> impl __p::Near<__B, #agent>),
        Kind::Shared(ty) => quote!(&#ty),
        Kind::Value(ty) => twin::varying(ty),
    });
    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => twin::varying(ty),
    };
    let body = body.map_or_else(|| quote!(::core::unreachable!()), twin::body);
    let (b, live) = (local("b"), local("__live"));
    quote! {
        #[doc(hidden)]
        #[inline(always)]
        pub fn twin<__B: __p::Backend>(#b: __B, mut #live: __p::Live<__B>, (#(mut #names,)*): (#(#types,)*)) -> #output { #body }
    }
}

fn pass_impls(function: &ItemFn, parameters: &[Parameter], Pass { agent, near, params }: &Pass<'_>) -> TokenStream {
    let name = &function.sig.ident;
    let arguments: Vec<_> = (parameters.iter())
        .map(|parameter| match parameter.kind {
            Kind::Neighbors(_) => quote!(__near),
            Kind::Shared(_) => quote!(__params),
            Kind::Draws(_) => quote!(__draws),
            Kind::Agent(_) | Kind::Value(_) => quote!(__me),
        })
        .collect();
    let types = function
        .sig
        .inputs
        .iter()
        .filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(&typed.ty) } else { None });
    let params = params.map_or_else(|| quote!(()), |params| quote!(#params));
    let (kernel, scalar_near, packed_near) = match near {
        true => (
            quote!(NeighborKernel),
            quote!(__near: ::siren::Neighbors<'_, #agent>,),
            quote!(__near: impl __p::Near<__B, #agent>,),
        ),
        false => (quote!(Kernel), quote!(), quote!()),
    };
    quote! {
        impl ::core::ops::Deref for #name {
            type Target = fn(#(#types),*);
            #[inline(always)]
            fn deref(&self) -> &Self::Target { const { &(Self::scalar as Self::Target) } }
        }

        impl ::siren::#kernel<#agent> for #name {
            type Params = #params;
            #[inline(always)]
            fn scalar(__me: &mut #agent, #scalar_near __params: &#params, __draws: &mut ::siren::Draws) {
                Self::scalar(#(#arguments),*)
            }
            #[inline(always)]
            fn packed<__B: __p::Backend>(
                __b: __B,
                __live: __p::Live<__B>,
                __me: &mut <#agent as ::siren::Agent>::Pack<__B>,
                #packed_near
                __params: &#params,
                __draws: &mut __p::DrawPack<__B>,
            ) {
                Self::twin(__b, __live, (#(#arguments,)*))
            }
        }
    }
}
