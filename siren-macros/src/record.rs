//! `#[derive(Record)]`

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Fields};

use crate::support::name_of;

pub fn derive(input: &DeriveInput) -> TokenStream {
    let ident = &input.ident;
    let fields = match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) if input.generics.params.is_empty() => fields,
        _ => {
            let message = "a record must be a plain struct with named fields, which are its columns";
            return syn::Error::new_spanned(ident, message).to_compile_error();
        }
    };
    let named = fields.named.iter().filter_map(|field| Some((field.ident.as_ref()?, &field.ty)));
    let cells = named.clone().enumerate().map(|(n, (field, ty))| quote_spanned!(ty.span()=> #field: __row.get(#n)?));
    let (columns, values): (Vec<_>, Vec<_>) = named
        .map(|(field, ty)| {
            let (name, data) = (name_of(field), quote_spanned!(ty.span()=> <#ty as ::siren::Data>));
            let column = quote!(::siren::Variable::of_type(#name, ::siren::Role::Output, #data::TYPE));
            (column, quote!(#data::to_value(&self.#field)))
        })
        .unzip();
    quote! {
        impl ::siren::Record for #ident {
            const COLUMNS: &'static [::siren::Variable] = &[#(#columns),*];
            fn lend_values(&self, __to: &mut (dyn ::core::ops::FnMut(&[::siren::Value]) + '_)) { __to(&[#(#values),*]) }
            fn from_row(__row: &::siren::__private::Cells<'_>) -> ::siren::Result<Self> {
                ::core::result::Result::Ok(Self { #(#cells),* })
            }
        }
    }
}
