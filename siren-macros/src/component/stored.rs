//! The code that writes a component to a checkpoint, and hands over its records.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::parse::{Component, Field, Kind, Role};
use crate::support::{doc_text, name_of, type_arguments, when, written};

fn assignments(component: &Component) -> Vec<TokenStream> {
    let assign = |Field { name, role, .. }: &Field| match role {
        Role::Transient(Some(value)) => Some(quote!(self.#name = #value;)),
        _ => None,
    };
    component.fields.iter().filter_map(assign).collect()
}

/// What to append to the `Result` of an `init`, so that the transient fields of `this` are then made.
pub fn then_rebuild(component: &Component, this: &TokenStream) -> Option<TokenStream> {
    (!assignments(component).is_empty()).then(|| quote!(.and_then(|()| #this.__rebuild())))
}

/// The items of `impl Component` that store and restore the component, and hand over its records.
pub fn members(component: &Component) -> TokenStream {
    let (mut layout, mut store, mut restore) = (Vec::new(), Vec::new(), Vec::new());
    let (mut tables, mut drains) = (Vec::new(), Vec::new());
    for Field { name, role, syntax: syn::Field { ty, attrs, .. }, .. } in component.stored() {
        let label = name_of(name);
        match role {
            Role::Transient(_) => {}
            Role::Records => {
                let (number, doc) = (tables.len(), doc_text(attrs));
                let declared =
                    quote!(::siren::Variable::of_type(#label, ::siren::Role::Output, ::siren::Type::Object("Records")));
                let row = type_arguments(ty, "Records").map_or_else(|| quote!(_), |types| quote!(#(#types)*));
                let record = quote_spanned!(row.span()=> <#row as ::siren::Record>);
                tables.push(quote_spanned!(ty.span()=> #declared.with_doc(#doc).with_lanes(#record::COLUMNS)));
                drains.push(quote!(self.#name.drain(#number, #record::lend_values, __sink);));
            }
            _ => {
                let (when, type_name) = (when(ty, "STORED"), written(ty));
                let by = quote!(<#when as __p::probe::InCheckpoint<#ty>>);
                layout.push(quote!(#by::layout(__layout, #label, #type_name);));
                store.push(quote!(#by::store(&self.#name, __out);));
                restore.push(quote!(self.#name = #by::load(__from)?;));
            }
        }
    }
    match component.kind {
        Kind::Model => {}
        Kind::Function => restore.push(quote!(self.__outputs.clear();)),
        kind => {
            let rule = kind.rule();
            layout.push(quote!(__layout.name(#rule);));
            store.push(quote!(__out.put(&self.__engine);));
            restore.push(quote!(self.__engine = __from.take()?;));
            if kind == Kind::Dde {
                store.push(quote!(__out.put(&self.__past);));
                restore.push(quote!(self.__past = __from.take()?;));
            }
        }
    }
    let (ident, rebuild) = (&component.item.ident, assignments(component));
    let resume = (!rebuild.is_empty()).then(|| {
        quote! {
            #[allow(non_local_definitions)]
            fn resume(&mut self, _: &::siren::Context, _: ::core::option::Option<&Self>) -> ::siren::Result {
                // Inside this impl, `Self::init` could also mean the one of `Component`.
                impl #ident { fn __rebuild(&mut self) -> ::siren::Result { #(#rebuild)* ::core::result::Result::Ok(()) } }
                self.__rebuild()
            }
        }
    });
    quote! {
        const RECORDS: &'static [::siren::Variable] = &[#(#tables),*];
        fn take_records(&mut self, __sink: &mut __p::RecordSink<'_>) { #(#drains)* }
        fn layout(&self, __layout: &mut ::siren::extending::Layout) { #(#layout)* }
        fn store(&self, __out: &mut ::siren::extending::Writer) { #(#store)* }
        fn restore(&mut self, __from: &mut ::siren::extending::Reader<'_>) -> ::siren::Result {
            #(#restore)*
            ::core::result::Result::Ok(())
        }
        #resume
    }
}
