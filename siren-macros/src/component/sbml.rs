//! `#[component(sbml = "file.xml")]`: reading the file for its variables, and embedding it in the program.

use std::path::{Path, PathBuf};

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;

struct Arguments {
    file: syn::LitStr,
    timestep: Option<syn::Expr>,
}

fn arguments(tokens: TokenStream) -> syn::Result<Arguments> {
    let (span, mut file, mut timestep) = (tokens.span(), None, None);
    let parser = syn::meta::parser(|argument| {
        if argument.path.is_ident("sbml") {
            file = Some(argument.value()?.parse()?);
        } else if argument.path.is_ident("timestep") {
            timestep = Some(argument.value()?.parse()?);
        } else {
            return Err(argument.error("a component from SBML takes only `sbml` and `timestep`"));
        }
        Ok(())
    });
    syn::parse::Parser::parse2(parser, tokens)?;
    Ok(Arguments { file: file.ok_or_else(|| syn::Error::new(span, "write `sbml = \"file.xml\"`"))?, timestep })
}

fn declaration(variable: &siren_sbml::Variable) -> TokenStream {
    let siren_sbml::Variable { name, unit, doc, is_main, reads, .. } = variable;
    let role = match variable.role {
        siren_sbml::Role::Parameter => quote!(LiveParam),
        siren_sbml::Role::State => quote!(State),
        siren_sbml::Role::Output => quote!(Output),
    };
    quote!(__s::declare([#name, #unit, #doc], ::siren::Role::#role, #is_main, &[#(#reads),*]))
}

pub(super) fn expand(tokens: TokenStream, item: &syn::ItemStruct) -> syn::Result<TokenStream> {
    let Arguments { file, timestep } = arguments(tokens)?;
    if !item.fields.is_empty() || !item.generics.params.is_empty() {
        return Err(syn::Error::new(
            item.ident.span(),
            format!("its variables come from the file, so write `struct {};`", item.ident),
        ));
    }
    let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let mut load = |path: &Path| {
        let place = "the path starts from the folder that has Cargo.toml";
        std::fs::read_to_string(root.join(path))
            .map_err(|error| format!("cannot read `{}`: {error}; {place}", path.display()))
    };
    let system =
        siren_sbml::read(file.value().as_ref(), &mut load).map_err(|error| syn::Error::new(file.span(), error))?;
    // `include_str!` makes cargo build the crate again when a file is edited.
    let files = system.files.iter().map(|path| {
        let (name, whole) = (path.to_string_lossy(), root.join(path).to_string_lossy().into_owned());
        quote!((#name, ::core::include_str!(#whole)))
    });
    let (syn::ItemStruct { attrs, vis, ident, .. }, variables) = (item, system.variables.iter().map(declaration));
    let (name, own) = (heck::AsSnakeCase(ident.to_string()).to_string(), crate::support::doc_text(attrs));
    let description = if own.is_empty() { &system.name } else { &own };
    let has_timestep = timestep.is_some();
    let timestep =
        timestep.map_or_else(|| quote!(1.0), |timestep| quote!(::core::convert::Into::<f64>::into(#timestep)));
    Ok(quote! {
        #(#attrs)*
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        #vis struct #ident(::siren::Sbml);

        const _: () = {
            use ::siren::__private::{self as __p, sbml as __s};
            use ::siren::extending::{Digest, Kind, Layout, Reader, Writer};
            use ::siren::{AgentId, Component, Context, Result, Sbml, Value, Variable};
            use ::core::option::Option;

            impl ::core::default::Default for #ident {
                fn default() -> Self {
                    static READ: ::std::sync::LazyLock<Sbml> =
                        ::std::sync::LazyLock::new(|| __s::embedded(&[#(#files),*], <#ident as Component>::VARIABLES, #has_timestep));
                    Self(::core::clone::Clone::clone(&*READ))
                }
            }

            impl ::core::convert::AsMut<Sbml> for #ident {
                fn as_mut(&mut self) -> &mut Sbml { &mut self.0 }
            }

            impl<const N: usize> ::siren::Port<N> for #ident {
                type Type = f64;
                fn read(&self) -> Result<f64> { __s::read(&self.0, N) }
                fn write(&mut self, value: f64) -> Result { __s::write(&mut self.0, N, value) }
            }

            impl Component for #ident {
                const NAME: &'static str = #name;
                const DESCRIPTION: &'static str = #description;
                const VARIABLES: &'static [Variable] = &[__s::SETTINGS[0], __s::SETTINGS[1], __s::SETTINGS[2], __s::SETTINGS[3], #(#variables),*];
                const KIND: Kind = Kind::Continuous;

                fn timestep(&self) -> f64 { #timestep }
                fn get(&self, variable: usize) -> Value { Component::get(&self.0, variable) }
                fn get_default(&self, variable: usize) -> Value { Component::get_default(&self.0, variable) }
                fn set(&mut self, variable: usize, value: &Value) -> Result { Component::set(&mut self.0, variable, value) }
                fn init(&mut self, ctx: &mut Context) -> Result { Component::init(&mut self.0, ctx) }
                fn step(&mut self, ctx: &mut Context) -> Result { Component::step(&mut self.0, ctx) }
                fn seek(&mut self, ctx: &mut Context, time: f64) -> Result { Component::seek(&mut self.0, ctx, time) }
                fn step_many(many: &mut [Self], _: &[AgentId], ctx: &Context, step: impl __p::Step<Self>) -> Result {
                    __s::step_many(many, ctx, step)
                }
                fn digest(&self, digest: &mut Digest) { Component::digest(&self.0, digest) }
                fn digest_variable(&self, variable: usize, digest: &mut Digest) { Component::digest_variable(&self.0, variable, digest) }
                fn layout(&self, layout: &mut Layout) { Component::layout(&self.0, layout) }
                fn store(&self, out: &mut Writer) { Component::store(&self.0, out) }
                fn restore(&mut self, from: &mut Reader<'_>) -> Result { Component::restore(&mut self.0, from) }
                fn as_equation(&self) -> Option<&dyn __p::Integrated> { Component::as_equation(&self.0) }
                fn as_equation_mut(&mut self) -> Option<&mut dyn __p::Integrated> { Component::as_equation_mut(&mut self.0) }
            }
        };
    })
}
