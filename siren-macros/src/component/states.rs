//! The structs that an equation's methods fill in, and their SIMD counterparts for kernels.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Type};

use super::parse::{Component, Field};
use crate::support::{name_of, when};

/// Some fields of a component, each of whose types implements the library's `Coordinates` trait.
pub struct Coordinates<'a> {
    names: Vec<&'a Ident>,
    /// For each field, the path `<Type as Coordinates>`.
    traits: Vec<TokenStream>,
}

impl<'a> Coordinates<'a> {
    /// Takes `fields` with their own types, or all with the type `all` if it is given.
    pub fn new(fields: &[&'a Field], all: Option<&Type>) -> Self {
        let as_trait = |ty: &Type| quote_spanned!(ty.span()=> <#ty as __e::Coordinates>);
        let traits = fields.iter().map(|field| as_trait(all.unwrap_or(&field.syntax.ty))).collect();
        Self { names: fields.iter().map(|field| &field.name).collect(), traits }
    }

    pub fn flat(&self, owner: &Ident) -> TokenStream {
        let (Self { names, traits }, labels) = (self, self.names.iter().map(|name| name_of(name)));
        quote! {
            impl __e::Flat for #owner {
                #[inline(always)]
                fn each(&self, mut __visit: impl ::core::ops::FnMut(&'static str, &[f64])) {
                    #(__visit(#labels, #traits::coordinates(&self.#names));)*
                }
                #[inline(always)]
                fn each_mut(&mut self, mut __visit: impl ::core::ops::FnMut(&mut [f64])) {
                    #(__visit(#traits::coordinates_mut(&mut self.#names));)*
                }
            }
        }
    }

    /// An expression that builds the struct `owner` from a clone of each of these fields of the component.
    pub fn cloned(&self, owner: &Ident) -> TokenStream {
        let names = &self.names;
        quote!(#owner { #(#names: ::core::clone::Clone::clone(&self.#names)),* })
    }

    /// The impls and the SIMD counterpart that make `owner`, a struct of only these fields, an equation's `State`.
    pub fn spread(&self, component: &Component, owner: &Ident) -> TokenStream {
        let (Self { names, traits }, vis, flat) = (self, &component.item.vis, self.flat(owner));
        let offsets: Vec<_> =
            (0..names.len()).map(|k| quote!(const { __e::offset(<Self as __e::Spread>::LENS, #k) })).collect();
        quote! {
            #flat

            #vis struct __State<__B: __p::PackBackend> { #(pub #names: #traits::Pack<__B>,)* __backend: ::core::marker::PhantomData<__B> }

            impl __p::control::Handle for #owner { type Twin<__B: __p::PackBackend> = __State<__B>; }

            impl __e::Spread for #owner {
                const LENS: &[::core::option::Option<usize>] = &[#(#traits::LEN),*];
                #[inline(always)]
                fn pack<__B: __p::PackBackend>(__b: __B, __get: impl ::core::ops::Fn(usize) -> __p::Varying<__B, f64>) -> __State<__B> {
                    __State { #(#names: #traits::pack(__b, #[inline(always)] |__j| __get(#offsets + __j)),)* __backend: ::core::marker::PhantomData }
                }
                #[inline(always)]
                fn unpack<__B: __p::PackBackend>(__pack: &__State<__B>, mut __put: impl ::core::ops::FnMut(usize, __p::Varying<__B, f64>)) {
                    #(#traits::unpack::<__B>(&__pack.#names, #[inline(always)] |__j, __value| __put(#offsets + __j, __value));)*
                }
            }
        }
    }

    /// The SIMD counterpart of a component with these states and the fields `others`, and its items of
    /// `impl Equations`.
    pub fn twin(&self, component: &Component, others: &[&Field]) -> (TokenStream, TokenStream) {
        let (Self { names, traits }, syn::ItemStruct { vis, ident, .. }) = (self, &component.item);
        let rest: Vec<_> = others.iter().map(|field| &field.name).collect();
        let packed = |Field { syntax: syn::Field { ty, .. }, .. }: &&Field| {
            let when = when(ty, "PACKED");
            quote!(<#when as __p::probe::InKernel<#ty>>)
        };
        let (packed, twin): (Vec<_>, _) = (others.iter().map(packed).collect(), format_ident!("__Fields"));
        let visible =
            |name: &&Ident| component.fields.iter().find(|field| field.name == **name).map(|field| &field.syntax.vis);
        let (own, theirs) = (names.iter().map(visible), rest.iter().map(visible));
        let declaration = quote! {
            #vis struct #twin<__B: __p::PackBackend> {
                #(#own #names: #traits::Pack<__B>,)*
                #(#theirs #rest: #packed::Pack<__B>,)*
                __backend: ::core::marker::PhantomData<__B>,
            }

            impl __p::control::Handle for #ident { type Twin<__B: __p::PackBackend> = #twin<__B>; }
        };
        let members = quote! {
            #[inline(always)]
            fn gather<'a, __B: __p::Cpu>(__b: __B, __instance: impl ::core::ops::Fn(usize) -> &'a Self) -> #twin<__B> {
                #twin {
                    #(#names: #traits::collect(__b, #[inline(always)] |__i| &__instance(__i).#names),)*
                    #(#rest: #packed::collect(__b, #[inline(always)] |__i| &__instance(__i).#rest),)*
                    __backend: ::core::marker::PhantomData,
                }
            }
            #[inline(always)]
            fn swap_state<__B: __p::PackBackend>(__fields: &mut #twin<__B>, __state: &mut __State<__B>) {
                #((__fields.#names, __state.#names) = (__state.#names, __fields.#names);)*
            }
        };
        (declaration, members)
    }
}
