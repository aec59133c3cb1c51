//! `#[derive(Stored)]`

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, parse_quote};

use crate::support::{local, name_of};

/// The code for a struct, or for one variant.
struct Shape {
    layout: TokenStream,
    pattern: TokenStream,
    store: TokenStream,
    load: TokenStream,
}

fn shape(path: TokenStream, fields: &Fields) -> Shape {
    let members: Vec<_> = fields.members().collect();
    let bound: Vec<_> = (0..members.len()).map(|i| local(&format!("field{i}"))).collect();
    // Each path has the span of its field's type, so that rustc reports a type that is not `Stored` once.
    let traits: Vec<_> =
        fields.iter().map(|syn::Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as ::siren::Stored>)).collect();
    let names = members.iter().map(|member| member.to_token_stream().to_string());
    Shape {
        layout: quote!(#(__layout.group(#names, #traits::layout);)*),
        pattern: quote!(#path { #(#members: #bound),* }),
        store: quote!(#(#traits::store(#bound, __out);)*),
        load: quote!(#path { #(#members: #traits::load(__from)?),* }),
    }
}

/// The code for an enum's layout. A `#[non_exhaustive]` enum is known by its name alone, so that it can gain variants
/// at its end.
pub fn enum_layout(input: &DeriveInput, variants: TokenStream) -> TokenStream {
    let (open, name) = (input.attrs.iter().any(|it| it.path().is_ident("non_exhaustive")), name_of(&input.ident));
    if open { quote!(__layout.name(#name);) } else { variants }
}

pub fn derive(input: &DeriveInput) -> TokenStream {
    let (layout, store, load) = match &input.data {
        Data::Struct(data) => {
            let Shape { layout, pattern, store, load } = shape(quote!(Self), &data.fields);
            (layout, quote!(let #pattern = self; #store), load)
        }
        Data::Enum(data) => {
            let (mut layouts, mut stores, mut loads) = (Vec::new(), Vec::new(), Vec::new());
            for (tag, syn::Variant { ident, fields, .. }) in (0_u32..).zip(&data.variants) {
                let (Shape { layout, pattern, store, load }, name) =
                    (shape(quote!(Self::#ident), fields), name_of(ident));
                layouts.push(quote!(__layout.group(#name, |__layout| { #layout });));
                stores.push(quote!(#pattern => { __out.put(&#tag); #store }));
                loads.push(quote!(#tag => #load,));
            }
            let invalid_data = quote!(return ::core::result::Result::Err(::siren::extending::Reader::invalid_data()));
            let load = quote!(match __from.take::<u32>()? { #(#loads)* _ => #invalid_data });
            (enum_layout(input, quote!(#(#layouts)*)), quote!(match self { #(#stores)* }), load)
        }
        Data::Union(_) => return syn::Error::new_spanned(&input.ident, "a union cannot be stored").to_compile_error(),
    };
    let (ident, mut generics) = (&input.ident, input.generics.clone());
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(::siren::Stored)));
    let (declared, named, bounds) = generics.split_for_impl();
    quote! {
        #[allow(clippy::all, clippy::pedantic)]
        impl #declared ::siren::Stored for #ident #named #bounds {
            fn layout(__layout: &mut ::siren::extending::Layout) { __layout.once::<Self>(|__layout| { #layout }); }
            fn store(&self, __out: &mut ::siren::extending::Writer) { #store }
            fn load(__from: &mut ::siren::extending::Reader<'_>) -> ::siren::Result<Self> { ::core::result::Result::Ok(#load) }
        }
    }
}
