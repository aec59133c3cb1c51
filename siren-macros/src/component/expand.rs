//! Writes a component's struct, its parameter struct, its accessors and its trait impls.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Path, Token};

use super::kinds::{self, KindCode};
use super::parse::{Component, Field, Role};
use super::variables::{Access, Variable, variables};
use crate::support::{doc_text, docs, name_of, string, timed, when};

pub fn expand(component: &Component) -> TokenStream {
    let (kind, variables) = (kinds::code(component), variables(component));
    let (declaration, default) = declaration(component, &kind);
    let (params, get_params) = params(component);
    let ports = variables.iter().enumerate().map(|(n, variable)| port(component, n, variable));
    let (types, impls, implementation) = (&kind.types, &kind.impls, implementation(component, &kind, &variables));
    quote! {
        #declaration
        #params
        #types

        #[allow(non_snake_case, dead_code, unused_mut, unused_parens, unused_braces, unused_variables, missing_docs, missing_debug_implementations, unnameable_types, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::siren::__private as __p;
            #default
            #get_params
            #impls
            #(#ports)*
            #implementation
        };
    }
}

fn derives(component: &Component, name: &str) -> bool {
    let lists = component.item.attrs.iter().filter(|attr| attr.path().is_ident("derive"));
    let mut paths =
        lists.filter_map(|attr| attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok()).flatten();
    paths.any(|path| path.segments.last().is_some_and(|last| last.ident == name))
}

/// The struct, and its `Default`.
fn declaration(component: &Component, kind: &KindCode) -> (TokenStream, TokenStream) {
    let syn::ItemStruct { attrs, vis, struct_token, ident, .. } = &component.item;
    let stored: Vec<_> = component.stored().collect();
    let fields = stored.iter().map(|field| &field.syntax);
    let starts = stored.iter().map(|Field { name, start, syntax, .. }| match start {
        Some(text) if string(text).is_some() => quote!(#name: ::core::convert::From::from(#text)),
        Some(start) => quote!(#name: #start),
        None => quote_spanned!(syntax.ty.span()=> #name: ::core::default::Default::default()),
    });
    let clone = (!derives(component, "Clone")).then(|| quote!(#[derive(::core::clone::Clone)]));
    let (hidden, start) = (&kind.field, &kind.start);
    let default = if derives(component, "Default") {
        syn::Error::new_spanned(
            ident,
            "`#[component]` writes `Default` from the fields' attributes; remove it from `derive`",
        )
        .to_compile_error()
    } else {
        quote!(impl ::core::default::Default for #ident { fn default() -> Self { Self { #(#starts,)* #start } } })
    };
    (quote!(#(#attrs)* #clone #vis #struct_token #ident { #(#fields,)* #hidden }), default)
}

fn params(component: &Component) -> (TokenStream, TokenStream) {
    let syn::ItemStruct { vis, ident, .. } = &component.item;
    let params = format_ident!("{ident}Params");
    let fields = component.fields.iter().filter(|field| matches!(field.role, Role::Param { .. } | Role::Input { .. }));
    let (declared, copied): (Vec<_>, Vec<_>) = fields
        .map(|Field { name, syntax, .. }| {
            let (docs, ty, when) = (docs(&syntax.attrs), &syntax.ty, when(&syntax.ty, "COPY"));
            let access = quote!(<#when as ::siren::__private::probe::Access<#ty>>);
            (quote!(#(#docs)* pub #name: #access::Plain), quote!(#name: #access::plain(&self.#name)))
        })
        .unzip();
    let doc = format!("The parameters and inputs of `{ident}` that are `Copy`, for kernels and closures.");
    let declaration = quote! {
        #[doc = #doc]
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #[allow(non_snake_case, dead_code, missing_docs, missing_debug_implementations)]
        #vis struct #params { #(#declared),* }
    };
    (declaration, quote!(impl #ident { #[doc = #doc] #vis fn params(&self) -> #params { #params { #(#copied),* } } }))
}

/// Typed access to variable `n`: for `connect!`, and by name for the user.
fn port(component: &Component, n: usize, variable: &Variable<'_>) -> TokenStream {
    let syn::ItemStruct { vis, ident, .. } = &component.item;
    match &variable.access {
        Access::Whole => TokenStream::new(),
        Access::Agents(Field { name, syntax: syn::Field { ty, .. }, .. }) => quote! {
            impl __p::support::Holds<#n> for #ident {
                type Agents = #ty;
                fn agents(&self) -> &#ty { &self.#name }
                fn agents_mut(&mut self) -> &mut #ty { &mut self.#name }
            }
        },
        Access::Typed { ty, read, write, field } => {
            let accessors = field.map(|Field { name, syntax, .. }| {
                let (docs, setter) = (docs(&syntax.attrs), format_ident!("set_{name}"));
                let doc = format!("Sets `{name}`, unless the value is outside its range.");
                let setter = write.as_ref().map(|write| quote!(#[doc = #doc] #[inline] #vis fn #setter(&mut self, __value: #ty) -> ::siren::Result { #write }));
                quote!(impl #ident { #(#docs)* #[inline] #vis fn #name(&self) -> #ty { #read } #setter })
            });
            let (read, write) = match (field, write) {
                (Some(Field { name, .. }), _) => {
                    let setter = format_ident!("set_{name}");
                    (quote!(Self::#name(self)), write.as_ref().map(|_| quote!(Self::#setter(self, __value))))
                }
                (None, write) => (read.clone(), write.clone()),
            };
            let write = write.unwrap_or_else(|| quote!(::core::result::Result::Err(__p::support::read_only())));
            quote! {
                #accessors
                impl ::siren::Port<#n> for #ident {
                    type Type = #ty;
                    #[inline]
                    fn read(&self) -> ::siren::Result<#ty> { ::core::result::Result::Ok(#read) }
                    #[inline]
                    fn write(&mut self, __value: #ty) -> ::siren::Result { #write }
                }
            }
        }
    }
}

fn actions(component: &Component) -> Option<TokenStream> {
    let actions = component
        .fields
        .iter()
        .filter_map(|field| if let Role::Action(method) = &field.role { Some((field, method)) } else { None });
    let (declarations, arms): (Vec<_>, Vec<_>) = actions
        .enumerate()
        .map(|(n, (field, method))| {
            let (name, doc) = (name_of(&field.name), doc_text(&field.syntax.attrs));
            let method = quote_spanned!(method.span()=> __p::support::action::<Self>(#method));
            (quote!(::siren::extending::Action::new(#name, #doc)), quote!(#n => #method(self, __ctx)))
        })
        .unzip();
    let ident = &component.item.ident;
    (!arms.is_empty()).then(|| {
        quote! {
            const ACTIONS: &'static [::siren::extending::Action] = &[#(#declarations),*];
            #[allow(non_local_definitions)]
            fn act(&mut self, __action: usize, __ctx: &mut ::siren::Context) -> ::siren::Result {
                // Inside this impl, `Self::init` could also mean the one of `Component`.
                impl #ident {
                    fn __act(&mut self, __action: usize, __ctx: &mut ::siren::Context) -> ::siren::Result {
                        match __action { #(#arms,)* _ => ::core::result::Result::Ok(()) }
                    }
                }
                self.__act(__action, __ctx)
            }
        }
    })
}

fn implementation(component: &Component, kind: &KindCode, variables: &[Variable<'_>]) -> TokenStream {
    let ident = &component.item.ident;
    let (name, description) = (name_of(ident).to_snake_case(), doc_text(&component.item.attrs));
    let declarations = variables.iter().map(|variable| &variable.declaration);
    let (mut get, mut set, mut stored, mut populations) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (n, variable) in variables.iter().enumerate() {
        match &variable.access {
            Access::Whole => get.push(quote!(#n => __p::support::snapshot(self))),
            Access::Agents(_) => populations.push(n),
            Access::Typed { field, write, .. } => {
                stored.extend(write.as_ref().and(*field).map(
                    |Field { name, .. }| quote!(#n => __p::support::digest_stored::<Self, #n>(&self.#name, __digest)),
                ));
                get.push(quote!(#n => __p::support::get::<Self, #n>(self)));
                set.push(quote!(#n => __p::support::set::<Self, #n>(self, __value)));
            }
        }
    }
    let unlisted = component.fields.iter().filter(|field| {
        matches!(field.role, Role::Agents | Role::Fluid | Role::Private | Role::Schedule | Role::Transient(_))
    });
    let digests = unlisted.map(|Field { name, role, syntax: syn::Field { ty, .. }, .. }| {
        let (digestible, stored) = (when(ty, "DIGESTIBLE"), when(ty, "STORED"));
        let stored = quote!(<#stored as __p::probe::InCheckpoint<#ty>>::digest);
        let otherwise = if matches!(role, Role::Transient(_)) { quote!(|_, _| {}) } else { stored.clone() };
        // A schedule's own digest has only the times of its events.
        let events = matches!(role, Role::Schedule).then(|| quote!(#stored(&self.#name, __digest);));
        quote!(<#digestible as __p::probe::InDigest<#ty>>::digest(&self.#name, __digest, #otherwise); #events)
    });
    let timestep = component.options.value("timestep").map(|dt| timed(dt, quote!(self.__engine.time)));
    let timestep = timestep.map(|dt| quote!(#[inline] fn timestep(&self) -> f64 { #dt }));
    let (KindCode { members, digest, .. }, actions) = (kind, actions(component));
    let checkpoints = super::stored::members(component);
    quote! {
        impl ::siren::Component for #ident {
            const NAME: &'static str = #name;
            const DESCRIPTION: &'static str = #description;
            const VARIABLES: &'static [::siren::Variable] = &[#(#declarations),*];
            #members
            #timestep
            #actions
            #checkpoints

            fn get(&self, __variable: usize) -> ::siren::Value {
                match __variable { #(#get,)* _ => ::siren::Value::Missing }
            }
            fn set(&mut self, __variable: usize, __value: &::siren::Value) -> ::siren::Result {
                match __variable { #(#set,)* _ => ::core::result::Result::Err(__p::support::read_only()) }
            }
            fn digest(&self, __digest: &mut ::siren::extending::Digest) {
                #(#digests)*
                #digest
            }
            fn digest_variable(&self, __variable: usize, __digest: &mut ::siren::extending::Digest) {
                match __variable { #(#stored,)* _ => __p::support::digest(self, __variable, __digest) }
            }
            fn agent_set(&self, __variable: usize) -> ::core::option::Option<&dyn __p::AgentSet> {
                match __variable { #(#populations => ::core::option::Option::Some(__p::support::agent_set::<Self, #populations>(self)),)* _ => ::core::option::Option::None }
            }
            fn agent_set_mut(&mut self, __variable: usize) -> ::core::option::Option<&mut dyn __p::AgentSet> {
                match __variable { #(#populations => ::core::option::Option::Some(__p::support::agent_set_mut::<Self, #populations>(self)),)* _ => ::core::option::Option::None }
            }
        }
    }
}
