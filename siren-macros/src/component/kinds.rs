//! The code that differs between kinds of component.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::parse::{Component, Field, Kind, Role};
use super::stored::then_rebuild;
use crate::support::{docs, type_arguments, written};

#[derive(Default)]
pub struct KindCode {
    /// A hidden field of the struct, and its starting value.
    pub field: TokenStream,
    pub start: TokenStream,
    /// Types for the user to name.
    pub types: TokenStream,
    pub impls: TokenStream,
    /// Statements that add the hidden field to `__digest`.
    pub digest: TokenStream,
    /// Items of `impl Component`.
    pub members: TokenStream,
}

pub fn code(component: &Component) -> KindCode {
    match component.kind {
        Kind::Model => model(component),
        Kind::Function => function(component),
        _ => super::equations::code(component),
    }
}

/// Declares a struct with some of the component's fields. They keep their own types, or all have the type `all` if it
/// is given.
pub fn companion(
    component: &Component,
    name: &syn::Ident,
    doc: &str,
    fields: &[&Field],
    all: Option<&syn::Type>,
) -> TokenStream {
    let vis = &component.item.vis;
    let fields = fields.iter().map(|Field { syntax, name, .. }| {
        let (docs, ty) = (docs(&syntax.attrs), all.unwrap_or(&syntax.ty));
        quote!(#(#docs)* pub #name: #ty)
    });
    quote! {
        #[doc = #doc]
        #[derive(::core::clone::Clone)]
        #[allow(non_snake_case, missing_docs, missing_debug_implementations)]
        #vis struct #name { #(#fields),* }
    }
}

fn model(component: &Component) -> KindCode {
    let ident = &component.item.ident;
    let model = quote!(<#ident as ::siren::Model>);
    let schedule = component.fields.iter().find(|field| matches!(field.role, Role::Schedule));
    let mut impls = hosts(component);
    let (begin, run_due) = (schedule.map(|Field { name, syntax: syn::Field { ty, .. }, .. }| {
        let event = type_arguments(ty, "Schedule").map_or_else(|| quote!(_), |types| quote!(#(#types)*));
        impls.extend(quote_spanned! {ty.span()=>
            impl ::siren::turns::Scheduled for #ident {
                type Event = #event;
                #[inline]
                fn timetable(&mut self) -> &mut ::siren::Schedule<#event> { &mut self.#name }
            }
        });
        let ctx = quote!(__ctx);
        (quote!(__p::begin_schedule(self, #ctx)?;), quote_spanned!(ty.span()=> __p::run_due::<Self>(self, #ctx)?;))
    }))
    .unzip();
    let fluids = component.fields.iter().filter(|field| matches!(field.role, Role::Fluid));
    let fluid: Vec<_> = fluids.map(|field| &field.name).collect();
    let rebuild = then_rebuild(component, &quote!(self));
    let shared = shared_grid(component);
    let check = shared.is_some().then(|| quote!(.and_then(|()| self.shared_grid().check())));
    impls.extend(shared);
    let members = quote! {
        fn init(&mut self, __ctx: &mut ::siren::Context) -> ::siren::Result {
            #begin
            #model::init(self, __ctx) #check #rebuild #(.and_then(|()| ::siren::Component::init(&mut self.#fluid, __ctx)))*
        }
        #[inline]
        fn step(&mut self, __ctx: &mut ::siren::Context) -> ::siren::Result {
            #model::before_step(self, __ctx)?;
            #run_due
            #(::siren::Component::step(&mut self.#fluid, __ctx)?;)*
            #model::step(self, __ctx)?;
            #model::after_step(self, __ctx) #check
        }
        fn view(&self, __scene: &mut ::siren::Scene) {
            #(::siren::Component::view(&self.#fluid, __scene);)*
            __p::support::view(self, __scene, |__model, __scene| #model::view(__model, __scene));
        }
    };
    KindCode { members, impls, ..KindCode::default() }
}

/// The method `shared_grid`, if any populations are marked `shared`.
fn shared_grid(component: &Component) -> Option<TokenStream> {
    let syn::ItemStruct { ident, vis, .. } = &component.item;
    let fields: Vec<_> = component.fields.iter().filter(|field| field.has_flag("shared")).collect();
    let lattice = match written(&fields.first()?.syntax.ty).contains("Grid3D") {
        true => quote!(::siren::Lattice3D),
        false => quote!(::siren::Lattice),
    };
    let (count, tenants) = (
        fields.len(),
        fields.iter().map(|Field { name, syntax, .. }| {
            let (label, agents) = (crate::support::name_of(name), quote!(&self.#name));
            quote_spanned!(syntax.ty.span()=> (#label, #agents))
        }),
    );
    Some(quote! {
        impl #ident {
            /// The one exclusive grid of the populations that are marked `shared`.
            #vis fn shared_grid(&self) -> ::siren::spaces::SharedGrid<'_, #lattice, #count> { ::siren::spaces::SharedGrid([#(#tenants),*]) }
        }
    })
}

/// Lets each type of agent that has one population take turns.
fn hosts(component: &Component) -> TokenStream {
    let (ident, fields) =
        (&component.item.ident, component.fields.iter().filter(|field| matches!(field.role, Role::Agents)));
    let all: Vec<_> =
        fields.filter_map(|field| Some((field, type_arguments(&field.syntax.ty, "Population")?))).collect();
    let alone = all
        .iter()
        .filter(|(_, own)| all.iter().filter(|(_, other)| written(&other[0]) == written(&own[0])).count() == 1);
    let host = |(Field { name, syntax: syn::Field { ty, .. }, .. }, types): &(&Field, Vec<syn::Type>)| {
        let (agent, space) =
            (&types[0], types.get(1).map_or_else(|| quote!(::siren::spaces::NoSpace), |space| quote!(#space)));
        quote! {
            impl ::siren::turns::Hosts<#agent> for #ident {
                type Space = #space;
                #[inline(always)]
                fn population(&mut self) -> &mut #ty { &mut self.#name }
            }
        }
    };
    alone.map(host).collect()
}

fn function(component: &Component) -> KindCode {
    let computed: Vec<_> = component.fields.iter().filter(|field| matches!(field.role, Role::Output(None))).collect();
    let ident = &component.item.ident;
    let (outputs, rebuild) = (format_ident!("{ident}Outputs"), then_rebuild(component, &quote!(self)));
    let declaration = companion(component, &outputs, &format!("What `{ident}` computes."), &computed, None);
    KindCode {
        field: quote!(#[doc(hidden)] pub __outputs: ::siren::__private::support::Memo<#outputs>,),
        start: quote!(__outputs: ::core::default::Default::default(),),
        types: quote!(#[derive(::core::default::Default)] #declaration),
        digest: TokenStream::new(),
        impls: quote!(impl __p::support::HasOutputs for #ident { type Outputs = #outputs; }),
        members: quote! {
            const KIND: ::siren::extending::Kind = ::siren::extending::Kind::Function;
            fn init(&mut self, _: &mut ::siren::Context) -> ::siren::Result {
                self.__outputs.clear();
                ::core::result::Result::Ok(()) #rebuild
            }
            fn step(&mut self, _: &mut ::siren::Context) -> ::siren::Result { ::core::result::Result::Ok(()) }
        },
    }
}
