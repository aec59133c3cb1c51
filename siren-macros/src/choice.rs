//! `#[derive(Choice)]`

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Fields};

use crate::support::{Errors, name_of};

pub fn derive(input: &DeriveInput) -> TokenStream {
    let (ident, mut errors) = (&input.ident, Errors::default());
    let variants = match &input.data {
        Data::Enum(data) if !data.variants.is_empty() && input.generics.params.is_empty() => &data.variants,
        _ => {
            return syn::Error::new_spanned(ident, "a `Choice` must be a plain enum with at least one variant")
                .to_compile_error();
        }
    };
    for variant in variants.iter().filter(|variant| !matches!(variant.fields, Fields::Unit)) {
        errors.add(&variant.fields, "the variants of a `Choice` cannot hold data; keep it in a field of its own");
    }
    if let Some(variant) = variants.iter().nth(256) {
        errors.add(&variant.ident, "a `Choice` has at most 256 variants; use a number for more");
    }
    if !errors.is_empty() {
        return errors.into_token_stream();
    }
    let variants: Vec<_> = variants.iter().map(|variant| &variant.ident).collect();
    let words: Vec<_> = variants.iter().map(|variant| name_of(variant).to_snake_case()).collect();
    let layout = crate::stored::enum_layout(input, quote!(#(__layout.name(#words);)*));
    let (name, last, positions) =
        (name_of(ident), variants.last(), (0..=u8::MAX).take(variants.len()).collect::<Vec<_>>());
    quote! {
        const _: () = {
            use ::siren::__private as __p;

            impl __p::choice::Choice for #ident {
                const VARIANTS: &'static [Self] = &[#(Self::#variants),*];
                #[inline(always)]
                fn position(self) -> u8 { match self { #(Self::#variants => #positions),* } }
                #[inline(always)]
                #[allow(unreachable_patterns)]
                fn at(__position: u8) -> Self { match __position { #(#positions => Self::#variants,)* _ => Self::#last } }
            }

            impl ::siren::Cell for #ident {
                type Kind = __p::Finite;
            }

            impl ::siren::Data for #ident {
                const TYPE: ::siren::Type = ::siren::Type::Choice(#name, &[#(#words),*]);
                fn to_value(&self) -> ::siren::Value {
                    ::core::convert::From::from(match self { #(Self::#variants => #words),* })
                }
                fn from_value(__value: &::siren::Value) -> ::siren::Result<Self> {
                    __p::choose(__value, &[#(#words),*]).map(|__i| <Self as __p::choice::Choice>::VARIANTS[__i])
                }
                #[inline]
                fn from_plain(__text: &str) -> ::core::option::Option<Self> {
                    ::core::iter::Iterator::position(&mut [#(#words),*].iter(), |__word| __word.eq_ignore_ascii_case(__text)).map(|__i| <Self as __p::choice::Choice>::VARIANTS[__i])
                }
                #[inline]
                fn add_to(&self, __digest: &mut ::siren::extending::Digest) { __digest.text(match self { #(Self::#variants => #words),* }); }
                #[inline]
                fn has_nan(&self) -> bool { false }
            }

            impl ::siren::Stored for #ident {
                fn layout(__layout: &mut ::siren::extending::Layout) { #layout }
                #[inline]
                fn store(&self, __out: &mut ::siren::extending::Writer) { __out.put(&__p::choice::Choice::position(*self)); }
                #[inline]
                fn load(__from: &mut ::siren::extending::Reader<'_>) -> ::siren::Result<Self> { __from.take().map(<Self as __p::choice::Choice>::at) }
            }

            impl __p::Packed for #ident {
                type Pack<__B: __p::PackBackend> = __B::U8;
                const WORDS: usize = 1;
                const BLANK: Self = <Self as __p::choice::Choice>::VARIANTS[0];
                #[inline]
                fn from_words<__B: __p::PackBackend>(__b: __B, __words: &mut impl ::core::iter::Iterator<Item = __p::Varying<__B, u32>>) -> __B::U8 {
                    <u8 as __p::Packed>::from_words(__b, __words)
                }
                #[inline]
                fn to_words<__B: __p::PackBackend>(__value: __p::Varying<__B, Self>, __words: &mut impl ::core::iter::Extend<__p::Varying<__B, u32>>) {
                    <u8 as __p::Packed>::to_words(__p::choice::positions(__value), __words)
                }
                #[inline(always)]
                fn splat<__B: __p::PackBackend>(self, __b: __B) -> __B::U8 { __p::Packed::splat(__p::choice::Choice::position(self), __b) }
                #[inline(always)]
                fn select<__B: __p::PackBackend>(__mask: __B::Mask, __yes: __B::U8, __no: __B::U8) -> __B::U8 {
                    <u8 as __p::Packed>::select::<__B>(__mask, __yes, __no)
                }
                #[inline(always)]
                fn gather<__B: __p::Cpu>(__b: __B, __value: impl ::core::ops::Fn(usize) -> Self) -> __B::U8 { __p::choice::gather(__b, __value) }
                #[inline(always)]
                fn slot<__B: __p::Cpu>(__pack: &__B::U8, __index: usize) -> Self { __p::choice::slot::<__B, Self>(__pack, __index) }
            }

            impl __p::operators::Equal<Self, bool> for #ident {
                #[inline(always)]
                fn apply<__B: __p::PackBackend>(_: __p::Live<__B>, __a: __p::Varying<__B, Self>, __b: __p::Varying<__B, Self>) -> __p::Live<__B> {
                    __p::choice::equal(__p::choice::positions(__a), __p::choice::positions(__b))
                }
            }

            impl __p::operators::Cast for #ident {
                #[inline(always)]
                fn apply<__B: __p::PackBackend, __U: __p::Number>(__a: __p::Varying<__B, Self>) -> __p::Varying<__B, __U> {
                    __p::choice::cast(__p::choice::positions(__a), [#(Self::#variants as i64),*])
                }
            }
        };
    }
}
