//! Writes the glue between an agent's struct and its lanes.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::parse::{Agent, Lane};
use crate::support::{describe, docs, local, name_of, string, when, written};

/// Nests items in pairs, so that `[a, b]` becomes `(a, (b, ()))`.
fn nested(items: &[impl quote::ToTokens]) -> TokenStream {
    items.iter().rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// For each lane, the path `<When<..> as Trait<Type>>`, which picks an impl of the trait `by` according to whether the
/// lane's type has `property`.
fn by_property(agent: &Agent<'_>, property: &str, by: TokenStream) -> Vec<TokenStream> {
    let pick = |ty| {
        let when = when(ty, property);
        quote!(<#when as ::siren::__private::probe::#by<#ty>>)
    };
    agent.lanes.iter().map(|lane| pick(&lane.field.ty)).collect()
}

/// The items of `impl Agent` that read an agent from a file's row, and keep its lanes in a checkpoint.
fn files(agent: &Agent<'_>, lanes: &[syn::Ident]) -> TokenStream {
    let (stored, variable) =
        (by_property(agent, "STORED", quote!(InCheckpoint)), by_property(agent, "DATA", quote!(AsVariable)));
    let (mut layouts, mut sources, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    for (n, Lane { field, name, column, default, .. }) in agent.lanes.iter().enumerate() {
        let (label, type_name, stored, variable) = (name_of(name), written(&field.ty), &stored[n], &variable[n]);
        let column = column.as_ref().map_or_else(|| label.clone(), syn::LitStr::value);
        let (has_default, is_position) = (default.is_some(), agent.position == Some(n));
        let default = match default {
            Some(text) if string(text).is_some() => quote!(Some(::core::convert::From::from(#text))),
            Some(value) => quote!(Some(#value)),
            None => quote!(None),
        };
        layouts.push(quote!(#stored::layout(__layout, #label, #type_name);));
        sources.push(quote!(__p::Source { column: #column, has_default: #has_default, is_position: #is_position }));
        fields.push(quote!(#name: #variable::from_row(__row, #n, || ::core::option::Option::#default)?));
    }
    let all = nested(lanes);
    quote! {
        const SOURCES: &'static [__p::Source] = &[#(#sources),*];
        #[inline]
        fn from_row(__row: &__p::Cells<'_>) -> ::siren::Result<Self> { ::core::result::Result::Ok(Self { #(#fields),* }) }
        fn lane_layout(__layout: &mut ::siren::extending::Layout) { #(#layouts)* }
        fn store_lanes(#all: __p::Slices<'_, Self>, __out: &mut ::siren::extending::Writer) { #(#stored::store_lane(#lanes, __out);)* }
        fn load_lanes(__from: &mut ::siren::extending::Reader<'_>, __len: usize) -> ::siren::Result<__p::Lanes<Self>> {
            let mut __lanes = <__p::Lanes<Self> as ::core::default::Default>::default();
            let #all = &mut __lanes;
            #(*#lanes = #stored::load_lane(__from, __len)?;)*
            ::core::result::Result::Ok(__lanes)
        }
    }
}

pub fn expand(agent: &Agent<'_>) -> TokenStream {
    let (ident, vis) = (&agent.input.ident, &agent.input.vis);
    let (ref_type, mut_type) = (format_ident!("{ident}Ref"), format_ident!("{ident}Mut"));
    let names: Vec<_> = agent.lanes.iter().map(|lane| lane.name).collect();
    let types: Vec<_> = agent.lanes.iter().map(|lane| &lane.field.ty).collect();
    let visibilities: Vec<_> = agent.lanes.iter().map(|lane| &lane.field.vis).collect();
    let field_docs: Vec<_> =
        agent.lanes.iter().map(|lane| docs(&lane.field.attrs)).map(|docs| quote!(#(#docs)*)).collect();
    let numbers: Vec<_> = (0..names.len()).collect();
    // Each lane's slice, bound by `#all`.
    let lanes: Vec<_> = numbers.iter().map(|i| local(&format!("lane{i}"))).collect();
    let opened: Vec<_> = numbers.iter().map(|i| local(&format!("field{i}"))).collect();
    let (all, fields) = (nested(&lanes), nested(&types));
    let access = by_property(agent, "COPY", quote!(Access));
    let packed = by_property(agent, "PACKED", quote!(InKernel));
    let variable = by_property(agent, "DATA", quote!(AsVariable));
    let stored = by_property(agent, "STORED", quote!(InCheckpoint));

    let used: Vec<_> = names
        .iter()
        .map(|name| name_of(name))
        .map(|name| quote!(const { __F::BITS & __p::field_bits(&[#name]) != 0 }))
        .collect();

    let declarations = agent.lanes.iter().zip(&variable).enumerate().map(|(n, (lane, variable))| {
        let (name, type_name, is_position) = (name_of(lane.name), written(&lane.field.ty), agent.position == Some(n));
        let declaration = quote! {
            ::siren::Variable::of_type(#name, ::siren::Role::State, match #variable::TYPE {
                ::core::option::Option::Some(ty) => ty,
                ::core::option::Option::None => ::siren::Type::Opaque(#type_name),
            }).placing(#is_position)
        };
        describe(declaration, &lane.field.attrs, lane.unit.as_ref())
    });
    let positioned = agent.position.map(|i| {
        let (ty, name, lane, before) = (types[i], names[i], &lanes[i], &packed[..i]);
        quote_spanned! {ty.span()=>
            impl ::siren::spaces::Positioned for #ident {
                type Position = #ty;
                const WORDS_BEFORE: usize = 0 #(+ #before::WORDS)*;
                #[inline(always)]
                fn position(&self) -> #ty { self.#name }
                #[inline(always)]
                fn positions<'a>(#all: __p::Slices<'a, Self>) -> &'a [#ty] { #lane }
                #[inline(always)]
                fn positions_mut<'a>(#all: __p::SlicesMut<'a, Self>) -> &'a mut [#ty] { #lane }
            }
        }
    });
    // A field called `id` has been reported, and must not be declared twice.
    let has_id = !names.iter().any(|name| *name == "id");
    let id_field = has_id.then(|| quote!(#[doc = "The agent's id."] pub id: ::siren::AgentId,));
    let id_value = has_id.then(|| quote!(id: __id,));
    let id_pack = has_id.then(|| quote!(pub id: __p::Varying<__B, ::siren::AgentId>,));
    let no_id = has_id.then(|| quote!(id: __p::splat(__b, ::siren::AgentId::new(0)),));
    let identify = has_id.then(|| quote!(__pack.id = __ids;));
    let files = files(agent, &lanes);
    let (name, marker) = (name_of(ident), quote!(::core::marker::PhantomData));
    let ref_doc = format!("One `{name}` of a population, to read. Fields that are not `Copy` are references.");
    let mut_doc = format!("One `{name}` of a population, to change. Fields that are not `Copy` are `&mut` references.");

    quote! {
        #[doc = #ref_doc]
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #[allow(non_snake_case, dead_code, missing_docs, missing_debug_implementations)]
        #vis struct #ref_type<'a> {
            #id_field
            #(#field_docs #visibilities #names: #access::Ref<'a>,)*
            __life: #marker<&'a ()>,
        }

        #[doc = #mut_doc]
        #[allow(non_snake_case, dead_code, missing_docs, missing_debug_implementations)]
        #vis struct #mut_type<'a> {
            #id_field
            #(#field_docs #visibilities #names: #access::Mut<'a>,)*
            __fate: &'a mut ::siren::Fate<#ident>,
        }

        #[allow(non_snake_case, unused_variables, missing_debug_implementations, unnameable_types, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::siren::__private as __p;

            #vis struct __Pack<__B: __p::PackBackend> {
                #id_pack
                #(#visibilities #names: #packed::Pack<__B>,)*
                __backend: #marker<__B>,
            }

            impl<__B: __p::PackBackend> ::core::marker::Copy for __Pack<__B> {}

            impl<__B: __p::PackBackend> ::core::clone::Clone for __Pack<__B> {
                #[inline(always)]
                fn clone(&self) -> Self { *self }
            }

            impl ::siren::Agent for #ident {
                type Ref<'a> = #ref_type<'a>;
                type Mut<'a> = #mut_type<'a>;
                type Fields = #fields;
                type Pack<__B: __p::PackBackend> = __Pack<__B>;
                const NAME: &'static ::core::primitive::str = #name;
                const LANES: &'static [::siren::Variable] = &[#(#declarations),*];
                const HAS_OPAQUE_FIELDS: bool = false #(|| #packed::RIDES)*;
                const WORDS: usize = 0 #(+ #packed::WORDS)*;
                #files

                #[inline(always)]
                fn into_fields(self) -> Self::Fields {
                    let Self { #(#names: #lanes),* } = self;
                    #all
                }
                #[inline(always)]
                fn from_fields(#all: Self::Fields) -> Self {
                    Self { #(#names: #lanes),* }
                }
                #[inline(always)]
                fn read<'a>(#all: __p::Slices<'a, Self>, __slot: usize, __id: ::siren::AgentId) -> Self::Ref<'a> {
                    #ref_type { #id_value #(#names: #access::read(&#lanes[__slot]),)* __life: #marker }
                }
                #[inline(always)]
                fn edit<__R>(
                    #all: &mut __p::SlicesMut<'_, Self>,
                    __slot: usize,
                    __id: ::siren::AgentId,
                    __fate: &mut ::siren::Fate<Self>,
                    __change: impl ::core::ops::FnOnce(&mut Self::Mut<'_>) -> __R,
                ) -> __R {
                    let mut __me = #mut_type { #id_value #(#names: #access::open(&mut #lanes[__slot]),)* __fate };
                    let __result = __change(&mut __me);
                    #(let #opened = #access::close(__me.#names);)*
                    #(if let ::core::option::Option::Some(__value) = #opened { #lanes[__slot] = __value; })*
                    __result
                }
                #[inline(always)]
                fn load<__B: __p::Cpu, __F: __p::FieldSet>(__b: __B, #all: __p::Slices<'_, Self>) -> __Pack<__B> {
                    __Pack { #no_id #(#names: if #used { #packed::load(__b, #lanes) } else { #packed::blank(__b) },)* __backend: #marker }
                }
                #[inline(always)]
                fn store<__B: __p::Cpu, __F: __p::FieldSet>(__pack: &__Pack<__B>, #all: __p::SlicesMut<'_, Self>) {
                    #(if #used { #packed::store::<__B>(&__pack.#names, #lanes); })*
                }
                #[inline(always)]
                fn broadcast<__B: __p::Cpu, __F: __p::FieldSet>(__b: __B, #all: __p::Slices<'_, Self>, __slot: usize) -> __Pack<__B> {
                    __Pack { #no_id #(#names: if #used { #packed::broadcast(__b, &#lanes[__slot]) } else { #packed::blank(__b) },)* __backend: #marker }
                }
                #[inline(always)]
                fn gather<__B: __p::Cpu, __F: __p::FieldSet>(__b: __B, #all: __p::Slices<'_, Self>, __slots: &[u32]) -> __Pack<__B> {
                    __Pack { #no_id #(#names: if #used { #packed::gather(__b, #lanes, __slots) } else { #packed::blank(__b) },)* __backend: #marker }
                }
                #[inline(always)]
                fn identify<__B: __p::PackBackend>(__pack: &mut __Pack<__B>, __ids: __p::Varying<__B, ::siren::AgentId>) { #identify }
                #[inline]
                fn from_words<__B: __p::PackBackend>(__b: __B, __words: &mut impl ::core::iter::Iterator<Item = __p::Varying<__B, u32>>) -> __Pack<__B> {
                    __Pack { #no_id #(#names: #packed::from_words(__b, __words),)* __backend: #marker }
                }
                #[inline]
                fn to_words<__B: __p::PackBackend>(__pack: __Pack<__B>, __words: &mut impl ::core::iter::Extend<__p::Varying<__B, u32>>) {
                    #(#packed::to_words::<__B>(__pack.#names, __words);)*
                }
                fn value(#all: __p::Slices<'_, Self>, __lane: usize, __slot: usize) -> ::siren::Value {
                    match __lane {
                        #(#numbers => #variable::get(&#lanes[__slot]),)*
                        _ => ::siren::Value::Missing,
                    }
                }
                #[inline]
                fn digest(#all: __p::Slices<'_, Self>, __slot: usize, __digest: &mut ::siren::extending::Digest) {
                    #(#variable::add_to(&#lanes[__slot], __digest, #stored::digest);)*
                }
                fn set_value(#all: __p::SlicesMut<'_, Self>, __lane: usize, __slot: usize, __value: &::siren::Value) -> ::siren::Result {
                    match __lane {
                        #(#numbers => #variable::set(&mut #lanes[__slot], __value),)*
                        _ => ::core::result::Result::Err(__p::support::read_only()),
                    }
                }
            }

            impl #ref_type<'_> {
                /// A copy of the agent, as for a child that takes after its parent.
                #[allow(dead_code)]
                pub fn to_agent(&self) -> #ident {
                    #ident { #(#names: #access::owned(&self.#names)),* }
                }
            }

            #[allow(dead_code)]
            impl #mut_type<'_> {
                /// A copy of the agent, as for a child that takes after its parent.
                pub fn to_agent(&self) -> #ident {
                    #ident { #(#names: #access::copied(&self.#names)),* }
                }
                /// Removes the agent, once the pass or the edit is over.
                #[inline]
                pub fn die(&mut self) { self.__fate.die() }
                /// Adds an agent to the same population, once the pass or the edit is over.
                #[inline]
                pub fn spawn(&mut self, child: #ident) { self.__fate.bear(child) }
            }

            impl __p::control::Handle for #ident {
                type Twin<__B: __p::PackBackend> = __Pack<__B>;
            }

            #(impl __p::Lane<#numbers> for #ident {
                type Item = #types;
                fn lane<'a>(#all: __p::Slices<'a, Self>) -> &'a [#types] { #lanes }
                fn lane_mut<'a>(#all: __p::SlicesMut<'a, Self>) -> &'a mut [#types] { #lanes }
            })*

            #positioned
        };
    }
}
