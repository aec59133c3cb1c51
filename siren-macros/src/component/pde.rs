//! The checks and the code that are particular to `#[component(pde)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, GenericArgument, PathArguments, Type};

use super::equations::EquationCode;
use super::parse::{Component, Field, Role};
use crate::support::{Errors, last_segment, name_of, suggest, timed, written};

/// The `D` of a `MeshField<D>`.
pub fn dimensions(ty: &Type) -> Option<&GenericArgument> {
    let PathArguments::AngleBracketed(generics) = &last_segment(ty, "MeshField")?.arguments else { return None };
    generics.args.first()
}

pub fn check(fields: &[Field], errors: &mut Errors) {
    let states: Vec<_> = fields.iter().filter(|field| matches!(field.role, Role::State)).collect();
    let names: Vec<_> = states.iter().map(|field| name_of(&field.name)).collect();
    for field in fields {
        if let Role::Exchange(state) = &field.role
            && !names.contains(&written(state))
        {
            let hint = suggest(&written(state), &Vec::from_iter(names.iter().map(String::as_str)));
            errors.add(state, format!("this PDE has no state `{}`{hint}", written(state)));
        }
        let derivative = field.arguments.flags().iter().find(|flag| *flag == "gradient" || *flag == "laplacian");
        if let Some(flag) = derivative.filter(|_| dimensions(&field.syntax.ty).is_none()) {
            errors.add(flag, format!("only a `MeshField` has a {flag}"));
        }
        if let Some(held @ Expr::Closure(_)) = field.arguments.value("held") {
            errors.add(held, "`held` cannot follow the time; keep its value in an input, or change it in an event");
        }
    }
    if let Some(other) = states.iter().find(|field| !field.has_flag("steady"))
        && let Some(steady) = states.iter().find(|field| field.has_flag("steady"))
    {
        let (steady, name) = (&steady.name, &other.name);
        errors.add(
            name,
            format!(
                "`{steady}` is `steady`, so `{name}` must be too; or put it in another component, and connect the two"
            ),
        );
    }
}

/// The members of a cell that hold derivatives.
#[derive(Default)]
struct Derived {
    /// For each number that the solver computes, its field and its kind.
    columns: Vec<TokenStream>,
    declarations: Vec<TokenStream>,
    values: Vec<TokenStream>,
}

fn derived(fields: &[&Field], point: &TokenStream, d: &TokenStream) -> Derived {
    let mut all = Derived::default();
    for (k, field) in fields.iter().enumerate() {
        if field.has_flag("gradient") {
            let (name, first) = (format_ident!("{}_gradient", field.name), fields.len() + all.columns.len());
            all.columns.extend((0..3_usize).map(|axis| quote!((#k, __e::Derivative::Along(#axis)))));
            all.declarations.push(quote!(pub #name: #point));
            let axes = first..first + 3;
            all.values.push(quote!(#name: ::siren::spaces::Point::<#d>::from_padded([#(__value(#axes)),*])));
        }
        if field.has_flag("laplacian") {
            let (name, column) = (format_ident!("{}_laplacian", field.name), fields.len() + all.columns.len());
            all.columns.push(quote!((#k, __e::Derivative::Laplacian)));
            all.declarations.push(quote!(pub #name: f64));
            all.values.push(quote!(#name: __value(#column)));
        }
    }
    all
}

pub fn code(component: &Component, states: &[&Field], others: &[&Field]) -> EquationCode {
    let ident = &component.item.ident;
    let fields: Vec<_> =
        states.iter().chain(others).copied().filter(|field| dimensions(&field.syntax.ty).is_some()).collect();
    let d = fields.first().and_then(|field| dimensions(&field.syntax.ty)).map_or_else(|| quote!(1), |d| quote!(#d));
    let (cell, vis) = (format_ident!("{ident}Cell"), &component.item.vis);
    let (names, labels) =
        (fields.iter().map(|field| &field.name).collect::<Vec<_>>(), fields.iter().map(|field| name_of(&field.name)));
    let point = quote!(<::siren::Mesh<#d> as ::siren::__private::equations::Placed>::Point);
    let Derived { columns, declarations, values } = derived(&fields, &point, &d);
    let (numbers, n, m): (Vec<_>, _, _) = ((0..fields.len()).collect(), states.len(), fields.len() + columns.len());
    let (state_names, state_numbers) = (&names[..n], &numbers[..n]);
    let transports = states.iter().map(|Field { arguments, .. }| {
        let given = |key, default| arguments.value(key).map_or(default, |value| timed(value, quote!(__t)));
        let [diffusion, velocity, boundary] = [
            given("diffusion", quote!(0.0)),
            given("velocity", quote!(__e::Still)),
            given("boundary", quote!(::siren::Boundary::Flux(0.0))),
        ]
        .map(|value| quote_spanned!(value.span()=> &#value));
        quote!(__e::Transport::new::<#d>(#diffusion, #velocity, #boundary))
    });
    let held = states.iter().enumerate().filter_map(|(k, field)| {
        let value = field.arguments.value("held").filter(|value| !matches!(value, Expr::Closure(_)))?;
        let each = quote_spanned!(value.span()=> __e::Holding::<#d>::each(&#value, __visit));
        Some(quote!(if __state == #k { #each; }))
    });
    let exchanges = others.iter().filter_map(|Field { name, role, syntax, .. }| {
        let Role::Exchange(state) = role else { return None };
        let (k, label) = (states.iter().position(|field| name_of(&field.name) == written(state))?, name_of(name));
        let sources = quote_spanned!(syntax.ty.span()=> ::siren::Exchange::<#d>::sources_mut(&mut self.#name));
        Some(quote!(__visit(#k, #label, #sources);))
    });
    let is_steady = states.iter().all(|field| field.has_flag("steady"));
    let doc = format!("One cell of `{ident}`: where its centre is, and the value of each field there.");
    EquationCode {
        segment_solver: quote!(PdeSolver<#n, #m>),
        family: quote!(Family::PDE),
        types: quote! {
            #[doc = #doc]
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
            #[allow(non_snake_case, dead_code, missing_docs)]
            #vis struct #cell { pub position: #point, #(pub #names: f64,)* #(#declarations,)* }
        },
        impls: quote! {
            impl __e::IsPde for #ident {
                type Cell = #cell;
                const FIELDS: &[&str] = &[#(#labels),*];
                const DERIVED: &[(usize, __e::Derivative)] = &[#(#columns),*];
                const IS_STEADY: bool = #is_steady;

                fn field(&self, __field: usize) -> &__e::Samples {
                    match __field { #(#numbers => self.#names.samples(),)* _ => ::core::unreachable!() }
                }
                fn state_mut(&mut self, __state: usize) -> &mut __e::Samples {
                    match __state { #(#state_numbers => self.#state_names.samples_mut(),)* _ => ::core::unreachable!() }
                }
                #[inline(always)]
                fn cell(__position: [f64; 3], __value: impl ::core::ops::Fn(usize) -> f64) -> #cell {
                    #cell { position: ::siren::spaces::Point::<#d>::from_padded(__position), #(#names: __value(#numbers),)* #(#values,)* }
                }
                fn transports(&self, __t: f64, __visit: &mut dyn ::core::ops::FnMut(&[__e::Transport<'_>])) {
                    __visit(&[#(#transports),*]);
                }
                fn held(&self, __state: usize, __visit: &mut dyn ::core::ops::FnMut(&__e::Samples, __e::Coefficient<'_>)) { #(#held)* }
                fn exchanges(&mut self, __visit: &mut dyn ::core::ops::FnMut(usize, &'static str, &mut __e::Sources)) { #(#exchanges)* }
            }
        },
        packs: None,
    }
}
