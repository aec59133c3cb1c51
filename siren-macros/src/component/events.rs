//! An equation's `#[event]` fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident};

use super::linearity;
use super::parse::{Component, Field, Role};
use crate::support::{Arguments, Errors, name_of, timed};

pub const KEYS: &[&str] = &["rises", "falls", "crosses", "at", "every"];

/// The direction in which an event's expression must cross zero, and the expression.
fn crossing(arguments: &Arguments) -> Option<(&'static str, &Expr)> {
    ["Rises", "Falls", "Crosses"].into_iter().find_map(|way| Some((way, arguments.value(&way.to_lowercase())?)))
}

pub fn check(attr: &Attribute, arguments: &Arguments, errors: &mut Errors) {
    let has = |key: &str| usize::from(arguments.value(key).is_some());
    if has("rises") + has("falls") + has("crosses") + has("at").max(has("every")) != 1 {
        errors.add(
            attr,
            "say when the event happens in one way: with `rises`, `falls` or `crosses`, or with `at`, `every` or both",
        );
    }
}

pub fn expand(component: &Component) -> TokenStream {
    let ident = &component.item.ident;
    let mut events: Vec<(&Field, &Expr)> = (component.fields.iter())
        .filter_map(|field| if let Role::Event(handler) = &field.role { Some((field, handler)) } else { None })
        .collect();
    if events.is_empty() {
        return quote!(impl __e::Events for #ident {});
    }
    events.sort_by_key(|(field, _)| crossing(&field.arguments).is_none());
    let (mut directions, mut event_functions, mut times, mut handlers) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (n, (Field { arguments, .. }, handler)) in events.iter().enumerate() {
        if let Some((direction, event_function)) = crossing(arguments) {
            let event_function = timed(event_function, quote!(__t));
            directions.push(format_ident!("{direction}"));
            event_functions.push(quote!(__values[#n] = #event_function;));
        } else {
            let every = arguments.value("every");
            let period = every.map_or_else(|| quote!(None), |every| quote!(Some(#every)));
            let first = arguments.value("at").or(every).map(|at| quote_spanned!(at.span()=> __e::Times::times(&(#at))));
            times.extend(
                first.map(|first| quote!(#n => __e::next_time(#first, ::core::option::Option::#period, __after),)),
            );
        }
        let handler = quote_spanned!(handler.span()=> __p::support::action::<Self>(#handler));
        handlers.push(quote!(#n => #handler(self, __ctx),));
    }
    let is_timed = events.iter().any(|(field, _)| matches!(crossing(&field.arguments), Some((_, Expr::Closure(_)))));
    let is_state =
        |name: &Ident| component.fields.iter().any(|field| matches!(field.role, Role::State) && field.name == *name);
    let mut crossings = events.iter().filter_map(|(field, _)| crossing(&field.arguments));
    let is_linear = crossings.all(|(_, event_function)| linearity::is_linear(event_function, &is_state));
    let names = events.iter().map(|(field, _)| name_of(&field.name));
    quote! {
        impl __e::Events for #ident {
            const EVENTS: &[&str] = &[#(#names),*];
            const CROSSINGS: &[__e::Direction] = &[#(__e::Direction::#directions),*];
            const TIMED_CROSSINGS: bool = #is_timed;
            const LINEAR_CROSSINGS: bool = #is_linear;
            #[inline]
            fn event_functions(&self, __t: f64, __values: &mut [f64]) { #(#event_functions)* }
            fn next_time(&self, __event: usize, __after: f64) -> ::siren::Result<f64> {
                match __event { #(#times)* _ => ::core::result::Result::Ok(f64::INFINITY) }
            }
            fn handle(&mut self, __event: usize, __ctx: &mut ::siren::Context) -> ::siren::Result {
                match __event { #(#handlers)* _ => ::core::result::Result::Ok(()) }
            }
        }
    }
}
