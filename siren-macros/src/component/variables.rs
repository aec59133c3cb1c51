//! A component's variables, from its fields and its kind, as data for the emitters.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::parse::{Component, FLUID, Field, Kind, Role};
use super::reads::variables_read;
use crate::support::{describe, name_of, written};

pub struct Variable<'a> {
    /// An expression of type `siren::Variable`.
    pub declaration: TokenStream,
    pub access: Access<'a>,
}

pub enum Access<'a> {
    /// A variable with a Rust type. `read` is an expression for its value. `write` is an expression of type `Result`
    /// that stores `__value`.
    Typed {
        ty: TokenStream,
        read: TokenStream,
        write: Option<TokenStream>,
        field: Option<&'a Field>,
    },
    Agents(&'a Field),
    /// The special variable `#model`, which is the whole component.
    Whole,
}

pub fn variables(component: &Component) -> Vec<Variable<'_>> {
    let listed = || component.fields.iter().filter(|field| field.role.is_variable()).enumerate();
    let mut all: Vec<_> = listed().filter_map(|(n, field)| of_field(component, n, field)).collect();
    let named = |keep: fn(&Role) -> bool| component.fields.iter().filter(move |field| keep(&field.role));
    match component.kind {
        Kind::Model => {
            let populations: Vec<_> = listed().filter(|(_, field)| matches!(field.role, Role::Agents)).collect();
            let alone = populations.first().filter(|_| populations.len() == 1).map(|(n, _)| (String::new(), n));
            let each = populations.iter().map(|(n, field)| (format!("{}.", name_of(&field.name)), n));
            all.extend(alone.into_iter().chain(each).flat_map(|(prefix, &n)| of_population(&prefix, n)));
            all.extend(named(|role| matches!(role, Role::Fluid)).flat_map(of_fluid));
            let name = name_of(&component.item.ident);
            let declaration = quote! {
                ::siren::Variable::of_type("#model", ::siren::Role::Output, ::siren::Type::Object(#name)).with_doc("The whole component.")
            };
            all.push(Variable { declaration, access: Access::Whole });
        }
        Kind::Function => {}
        kind => {
            let (ty, family) = (quote!(::std::vec::Vec<f64>), quote!(<Self as __e::Equations>::FAMILY));
            let (read, write) = match kind {
                Kind::Jump => (quote!(__p::numbers::get(self)), quote!(__p::numbers::set(self, &__value))),
                _ => (quote!(__e::state(self)), quote!(__e::set_state(self, &__value))),
            };
            let mut state =
                special("#state", quote!(State), "Every state, in the order declared.", ty, read, Some(write));
            let states = named(|role| matches!(role, Role::State)).map(|field| name_of(&field.name));
            state.declaration.extend(quote!(.reading(&[#(#states),*])));
            all.push(state);
            for (name, role, doc, ty, place) in [
                (
                    "#integrator",
                    quote!(State),
                    "The solver's settings and counters.",
                    quote!(::siren::Solver),
                    quote!(),
                ),
                ("method", quote!(Setting), "How the equations are solved.", quote!(::siren::Method), quote!(.method)),
                ("rtol", quote!(Setting), "The relative tolerance.", quote!(f64), quote!(.rtol)),
                (
                    "atol",
                    quote!(Setting),
                    "The absolute tolerance, or 0 to have it chosen.",
                    quote!(f64),
                    quote!(.atol),
                ),
                (
                    "max_step",
                    quote!(Setting),
                    "The solver's longest step.",
                    quote!(::core::option::Option<f64>),
                    quote!(.max_step),
                ),
            ] {
                let write = quote!(self.__engine.configure(#family, |__solver| (*__solver) #place = __value));
                let mut setting = special(name, role, doc, ty, quote!(self.__engine.solver #place), Some(write));
                if name == "method" {
                    setting.declaration = quote!(::siren::Variable::of_type(#name, ::siren::Role::Setting, #family.method_type()).with_doc(#doc));
                }
                all.push(setting);
            }
        }
    }
    all
}

/// The special variables of the population that is variable `n`.
fn of_population(prefix: &str, n: usize) -> [Variable<'static>; 2] {
    let output = |name: &str, doc, ty, read| special(&format!("{prefix}{name}"), quote!(Output), doc, ty, read, None);
    [
        output(
            "#ids",
            "The agents' ids, in order.",
            quote!(::std::vec::Vec<::siren::AgentId>),
            quote!(__p::support::ids::<Self, #n>(self)),
        ),
        output(
            "#parents",
            "Each agent's parent, if it was born to one.",
            quote!(::siren::ById<::core::option::Option<::siren::AgentId>>),
            quote!(__p::support::parents::<Self, #n>(self)),
        ),
    ]
}

fn of_fluid(Field { name, syntax: syn::Field { ty, .. }, .. }: &Field) -> impl Iterator<Item = Variable<'_>> {
    (0..FLUID.len()).map(move |n| {
        let port = quote!(<#ty as ::siren::Port<#n>>);
        let (read, write) = (quote!(#port::read(&self.#name)?), Some(quote!(#port::write(&mut self.#name, __value))));
        let declaration = quote!(<#ty as ::siren::Component>::VARIABLES[#n]);
        Variable { declaration, access: Access::Typed { ty: quote!(#port::Type), read, write, field: None } }
    })
}

fn special(
    name: &str,
    role: TokenStream,
    doc: &str,
    ty: TokenStream,
    read: TokenStream,
    write: Option<TokenStream>,
) -> Variable<'static> {
    let declaration = quote!(::siren::Variable::new::<#ty>(#name, ::siren::Role::#role).with_doc(#doc));
    Variable { declaration, access: Access::Typed { ty, read, write, field: None } }
}

fn of_field<'a>(component: &Component, n: usize, field: &'a Field) -> Option<Variable<'a>> {
    let (ident, name, ty) = (&field.name, name_of(&field.name), &field.syntax.ty);
    let described = |variable| describe(variable, &field.syntax.attrs, field.unit.as_ref());
    let role = match field.role {
        Role::Param { live: false } => quote!(Param),
        Role::Param { live: true } => quote!(LiveParam),
        Role::Input { required: true } => quote!(Input),
        Role::Input { required: false } => quote!(OptionalInput),
        Role::State | Role::Exchange(_) => quote!(State),
        Role::Output(_) => quote!(Output),
        Role::Agents => {
            let (type_name, lanes) = (written(ty).replace(',', ", "), quote!(__p::support::lanes::<Self, #n>()));
            let declaration = described(quote! {
                ::siren::Variable::of_type(#name, ::siren::Role::Agents, ::siren::Type::Object(#type_name)).with_lanes(#lanes)
            });
            return Some(Variable { declaration, access: Access::Agents(field) });
        }
        _ => return None,
    };
    let mut declaration = described(quote!(::siren::Variable::new::<#ty>(#name, ::siren::Role::#role)));
    let (read, write) = if let Role::Output(expr) = &field.role {
        let reads = variables_read(component, field);
        declaration.extend(quote!(.reading(&[#(#reads),*])));
        let computed = || quote!(::core::clone::Clone::clone(&self.__outputs.get(self).#ident));
        (expr.as_ref().map_or_else(computed, ToTokens::to_token_stream), None)
    } else {
        let check = field.range.as_ref().map(|range| {
            let text = written(range);
            declaration.extend(quote!(.with_range(#text)));
            quote!(__p::support::check_range::<#ty>(&__value, #range, #text)?;)
        });
        let forget = (component.kind == Kind::Function).then(|| quote!(self.__outputs.clear();));
        let write = quote!(#check self.#ident = __value; #forget ::core::result::Result::Ok(()));
        (quote!(::core::clone::Clone::clone(&self.#ident)), Some(write))
    };
    Some(Variable { declaration, access: Access::Typed { ty: ty.to_token_stream(), read, write, field: Some(field) } })
}
