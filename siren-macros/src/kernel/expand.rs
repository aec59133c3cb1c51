//! Puts the scalar reference and the twin under the kernel's name.
//!
//! A function cannot implement a trait. So a kernel that can be a whole pass becomes a unit struct,
//! which can still be called, through `Deref`. Any other stays a function, beside a type of its name.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemFn, ReturnType, parse_quote};

use super::ir::Block;
use super::signature::{Kind, Parameter, Pass, Place, as_pass};
use super::sites::{self, Site};
use super::{scalar, twin};
use crate::support::{docs, local, name_of};

/// With no `body`, because it had mistakes, the twin is a stub that keeps callers compiling.
pub fn expand(function: &ItemFn, parameters: &[Parameter], body: Option<&Block>, sites: &[Site]) -> TokenStream {
    let (name, vis) = (&function.sig.ident, &function.vis);
    let mut reference =
        if body.is_some() { scalar::reference(function, parameters) } else { scalar::as_written(function, parameters) };
    let twin = twin_function(&reference, parameters, body);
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
    let counters = sites::counters(sites);
    let fields = field_use(parameters, body.unwrap_or(&Block::default()));
    quote! {
        #declaration

        #[allow(non_snake_case, unused, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::siren::__private as __p;
            impl #name {
                #[doc(hidden)]
                pub const KERNELS_CANNOT_CALL_THEMSELVES: () = { #(#callees;)* };
                #[doc(hidden)]
                pub const FIELDS: __p::FieldUse = #fields;
                #counters
                #twin
            }
            const _: () = #name::KERNELS_CANNOT_CALL_THEMSELVES;
            #impls
        };
    }
}

/// A `FieldUse` for the agent that the kernel takes.
fn field_use(parameters: &[Parameter], body: &Block) -> TokenStream {
    let agents: Vec<_> = parameters.iter().filter(|it| matches!(it.kind, Kind::Agent(_))).map(|it| &it.name).collect();
    let (read, written) = (body.fields_used(&agents).into_iter(), body.fields_written(&agents).into_iter());
    let callees =
        body.callees().into_iter().map(|path| twin::with_callee(path, quote_spanned!(path.span()=> __Callee::FIELDS)));
    quote!(__p::FieldUse::new(&[#(#read),*], &[#(#written),*]) #(.and(#callees))*)
}

fn twin_function(function: &ItemFn, parameters: &[Parameter], body: Option<&Block>) -> TokenStream {
    let names = parameters.iter().map(|parameter| &parameter.name);
    let types = parameters.iter().map(|parameter| match &parameter.kind {
        Kind::Draws => quote!(__p::Sites<'_, __B, impl __p::KernelWords<__B>>),
        Kind::Contacts(types) => quote_spanned!(types[0].span()=> impl __p::LinkPacks<__B, #(#types),*>),
        Kind::Outbox(ty) => quote_spanned!(ty.span()=> &mut __p::OutboxPack<'_, __B, #ty>),
        Kind::Slice(item) => quote!(&[#item]),
        Kind::Now(ty) => quote!(#ty),
        Kind::Agent(ty) | Kind::Fate(ty) => quote_spanned!(ty.span()=> &mut <#ty as __p::control::Handle>::Twin<__B>),
        Kind::Near(place, types) => {
            let pack = match place {
                Place::Field => quote!(Near),
                Place::Network => quote!(LinkPacks),
                Place::Grid => quote!(AroundPack),
            };
            quote_spanned!(types[0].span()=> impl __p::#pack<__B, #(#types),*>)
        }
        Kind::Seen(agent) => quote_spanned!(agent.span()=> impl __p::Near<__B, #agent>),
        Kind::Layer { item, is_3d: false, .. } => quote_spanned!(item.span()=> impl __p::LayerPack<__B, #item>),
        Kind::Layer { item, is_3d: true, .. } => quote_spanned!(item.span()=> impl __p::Layer3DPack<__B, #item>),
        Kind::Sampled(grid) => quote_spanned!(grid.span()=> impl __p::SamplePack<__B, #grid>),
        Kind::Shared(ty) => quote!(&#ty),
        Kind::Value(ty) => twin::varying(ty),
    });
    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => twin::varying(ty),
    };
    let gate = body.map(|_| scalar::gate(function, parameters));
    let body = body.map_or_else(|| quote!(::core::unreachable!()), twin::body);
    let (b, live) = (local("b"), local("__live"));
    quote! {
        #[doc(hidden)]
        #[inline(always)]
        pub fn twin<__B: __p::PackBackend>(#b: __B, mut #live: __p::Live<__B>, (#(mut #names,)*): (#(#types,)*)) -> #output { #gate #body }
    }
}

fn pass_impls(function: &ItemFn, parameters: &[Parameter], &Pass { agent, near, returns }: &Pass<'_>) -> TokenStream {
    let (name, output) = (&function.sig.ident, &function.sig.output);
    // What the caller of the pass gives, and the arguments of the scalar reference and the twin.
    let (mut markers, mut given, mut scalar, mut packed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (i, parameter) in parameters.iter().enumerate() {
        let own = local(&format!("given{i}"));
        let (marker, lent, argument) = match &parameter.kind {
            Kind::Agent(_) => (None, None, quote!(__me)),
            Kind::Value(_) => (None, None, quote!(*__me)),
            Kind::Near(..) => (None, None, quote!(__near)),
            Kind::Draws => {
                scalar.push(quote!(__draws));
                packed.push(quote!(__p::Sites::new(__draws, &mut [__p::splat(__b, 0); #name::DRAWS])));
                continue;
            }
            Kind::Outbox(ty) => {
                markers.push(quote!(__p::Sends<#ty>));
                given.push(own.clone());
                scalar.push(quote!(#own));
                packed.push(quote!(&mut #own));
                continue;
            }
            Kind::Now(_) => (None, None, quote!(__now)),
            Kind::Slice(item) => (Some(quote!(__p::Listed<#item>)), None, quote!(#own)),
            Kind::Contacts(types) => {
                let layers = types.get(1);
                (Some(quote!(__p::Meets<#layers>)), None, quote!(#own))
            }
            Kind::Fate(_) => (None, None, quote!(__fate)),
            Kind::Shared(ty) => (Some(quote!(__p::Shared<#ty>)), None, quote!(#own)),
            Kind::Sampled(ty) => (Some(quote!(__p::Samples<#ty>)), None, quote!(#own)),
            Kind::Seen(ty) => (Some(quote!(__p::Senses<#ty>)), None, quote!(#own)),
            Kind::Layer { item, writes, is_3d } => {
                let marker = quote::format_ident!(
                    "{}{}",
                    if *writes { "Writes" } else { "Reads" },
                    if *is_3d { "3D" } else { "" }
                );
                (Some(quote!(__p::#marker<#item>)), Some(if *writes { quote!(&mut) } else { quote!(&) }), quote!(#own))
            }
        };
        given.extend(marker.as_ref().map(|_| own));
        markers.extend(marker);
        scalar.push(quote!(#lent #argument));
        packed.push(argument);
    }
    let (markers, given) = (quote!((#(#markers),*)), quote!((#(mut #given),*)));
    let keep = returns.then(|| quote!(*__me =));
    let (scalar, packed) =
        (quote!(#keep Self::scalar(#(#scalar),*)), quote!(#keep Self::twin(__b, __live, (#(#packed,)*))));

    let types = function
        .sig
        .inputs
        .iter()
        .filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(&typed.ty) } else { None });
    let sees = match near {
        None => quote!(()),
        Some((Place::Field, _)) => quote!(__p::InField),
        Some((Place::Network, [_, label, ..])) => quote!(__p::OnNetwork<#label>),
        Some((Place::Network, _)) => quote!(__p::OnNetwork),
        // A kernel over cells has a trait of its own.
        Some((Place::Grid, _)) => quote!(),
    };
    let (label, takes_fate) =
        (name_of(name), parameters.iter().any(|parameter| matches!(parameter.kind, Kind::Fate(_))));
    let kernel = if let Some((Place::Grid, _)) = near {
        quote! {
            const _: () = ::core::assert!(#name::FIELDS.read & __p::ID == 0, "a cell has no id; use `near.cell()`");

            impl ::siren::passes::CellKernel<#agent> for #name {
                type Parameters = #markers;
                const NAME: &'static ::core::primitive::str = #label;
                #[inline(always)]
                fn scalar(
                    __me: &mut #agent,
                    __near: ::siren::Around<'_, #agent>,
                    #given: __p::One<'_, Self::Parameters, __p::Record<#agent>>,
                    __now: ::siren::Now,
                    __draws: &mut ::siren::Draws,
                ) { #scalar }
                #[inline(always)]
                fn packed<__B: __p::Cpu>(
                    __b: __B,
                    __live: __p::Live<__B>,
                    __me: &mut __p::Twin<__B, #agent>,
                    __near: impl __p::AroundPack<__B, #agent>,
                    #given: __p::Pack<'_, __B, Self::Parameters, __p::Record<#agent>>,
                    __now: ::siren::Now,
                    __draws: &mut impl __p::KernelWords<__B>,
                ) { #packed }
                ::siren::__if_gpu! {
                    fn traced(
                        __b: __p::Wgsl,
                        __live: __p::Live<__p::Wgsl>,
                        __me: &mut __p::Twin<__p::Wgsl, #agent>,
                        __near: impl __p::AroundPack<__p::Wgsl, #agent>,
                        #given: __p::Traced<'_, Self::Parameters, __p::Record<#agent>>,
                        __now: ::siren::Now,
                        __draws: &mut impl __p::KernelWords<__p::Wgsl>,
                    ) { #packed }
                }
            }
        }
    } else {
        quote! {
            impl ::siren::passes::Kernel<#agent, #sees> for #name {
                type Parameters = #markers;
                const NAME: &'static ::core::primitive::str = #label;
                const TAKES_FATE: bool = #takes_fate;
                const FIELDS: __p::FieldUse = #name::FIELDS;
                #[inline(always)]
                fn scalar(
                    __me: &mut #agent,
                    __near: __p::One<'_, #sees, #agent>,
                    #given: __p::One<'_, Self::Parameters, #agent>,
                    __now: ::siren::Now,
                    __draws: &mut ::siren::Draws,
                    __fate: &mut ::siren::Fate<#agent>,
                ) { #scalar }
                #[inline(always)]
                fn packed<__B: __p::Cpu>(
                    __b: __B,
                    __live: __p::Live<__B>,
                    __me: &mut <#agent as ::siren::Agent>::Pack<__B>,
                    __near: __p::Pack<'_, __B, #sees, #agent>,
                    #given: __p::Pack<'_, __B, Self::Parameters, #agent>,
                    __now: ::siren::Now,
                    __draws: &mut __p::DrawPack<__B>,
                    __fate: &mut __p::FatePack<__B, #agent>,
                ) { #packed }
                ::siren::__if_gpu! {
                    #[inline]
                    fn traced(
                        __b: __p::Wgsl,
                        __live: __p::Live<__p::Wgsl>,
                        __me: &mut <#agent as ::siren::Agent>::Pack<__p::Wgsl>,
                        __near: __p::Traced<'_, #sees, #agent>,
                        #given: __p::Traced<'_, Self::Parameters, #agent>,
                        __now: ::siren::Now,
                        __draws: &mut __p::TracedDraws,
                        __fate: &mut __p::FatePack<__p::Wgsl, #agent>,
                    ) { #packed }
                }
            }
        }
    };
    quote! {
        impl ::core::ops::Deref for #name {
            type Target = fn(#(#types),*) #output;
            #[inline(always)]
            fn deref(&self) -> &Self::Target { const { &(Self::scalar as Self::Target) } }
        }

        #kernel
    }
}
