//! Which variables an output is computed from. Each such pair is an implicit connector.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

use super::parse::{Component, Field, Role};
use crate::support::name_of;

/// The names of the variables that `output` may read and a connector can write, in the order declared.
///
/// A population's lanes are not known here, so each name after a dot in the expression is taken to be a lane.
pub fn variables_read(component: &Component, output: &Field) -> Vec<String> {
    let mut reached = Vec::new();
    let transparent = follow(component, output, &mut reached).is_some();
    let is_reached = |field: &&Field| reached.contains(&&field.name);
    let mut members = BTreeSet::new();
    for field in component.fields.iter().filter(is_reached) {
        if let Role::Output(Some(expr)) = &field.role {
            list_members(expr.to_token_stream(), &mut members);
        }
    }
    let names = |field: &Field| match &field.role {
        Role::Agents => members.iter().map(|member| format!("{}.{member}", name_of(&field.name))).collect(),
        role if role.is_input() || matches!(role, Role::State | Role::Exchange(_)) => vec![name_of(&field.name)],
        _ => Vec::new(),
    };
    component.fields.iter().filter(|field| !transparent || is_reached(field)).flat_map(names).collect()
}

/// Collects each `name` in `x.name` that is not called, where `x` is not `self`.
fn list_members(tokens: TokenStream, members: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (i, token) in tokens.iter().enumerate() {
        match (token, &tokens[i + 1..]) {
            (TokenTree::Group(group), _) => list_members(group.stream(), members),
            (_, [_, _, TokenTree::Group(call), ..]) if call.delimiter() == Delimiter::Parenthesis => {}
            (TokenTree::Ident(owner), [TokenTree::Punct(dot), TokenTree::Ident(name), ..])
                if dot.as_char() == '.' && owner != "self" =>
            {
                members.insert(name_of(name));
            }
            _ => {}
        }
    }
}

/// Adds `field` and the fields that it reads to `reached`. Returns `None` if they cannot be determined, in which case
/// the caller must assume that it reads every field.
fn follow<'a>(component: &'a Component, field: &'a Field, reached: &mut Vec<&'a syn::Ident>) -> Option<()> {
    if reached.contains(&&field.name) {
        return Some(());
    }
    reached.push(&field.name);
    match &field.role {
        Role::Output(expr) => scan(component, expr.as_ref()?.to_token_stream(), reached),
        _ => Some(()),
    }
}

/// Follows each `self.field` in an expression, as [`follow`] does. It works on tokens, so that it sees inside macro
/// calls too.
fn scan<'a>(component: &'a Component, tokens: TokenStream, reached: &mut Vec<&'a syn::Ident>) -> Option<()> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (i, token) in tokens.iter().enumerate() {
        match (token, &tokens[i + 1..]) {
            (TokenTree::Group(group), _) => scan(component, group.stream(), reached)?,
            (TokenTree::Ident(this), [TokenTree::Punct(dot), TokenTree::Ident(name), rest @ ..])
                if this == "self" && dot.as_char() == '.' =>
            {
                let field = component.fields.iter().find(|field| field.name == *name)?;
                // Only a variable has a generated method of its own name.
                let called =
                    matches!(rest, [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Parenthesis);
                if called && matches!(field.role, Role::Private | Role::Agents | Role::Fluid | Role::Schedule) {
                    return None;
                }
                follow(component, field, reached)?;
            }
            (TokenTree::Ident(this), _) if this == "self" => return None,
            _ => {}
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::*;

    #[track_caller]
    fn check(expr: TokenStream, expected: &[&str]) {
        let item = syn::parse_quote! {
            struct S {
                #[output(#expr)] y: f64,
                #[input] a: f64,
                #[input] b: f64,
                #[param(live)] k: f64,
                #[param] fixed: f64,
                #[state] x: f64,
                #[output(self.b * 2.0)] twice: f64,
                #[agents] cells: Population<Cell>,
            }
        };
        let component = super::super::parse::parse(quote!(), item, &mut Default::default()).unwrap();
        assert_eq!(variables_read(&component, &component.fields[0]), expected);
    }

    #[test]
    fn sees_through_fields_accessors_and_macros() {
        check(quote!(self.x * self.fixed), &["x"]);
        check(quote!(self.a.max(self.k)), &["a", "k"]);
        check(quote!(self.twice() + self.x()), &["b", "x"]);
        check(quote!(self.cells.sum(|cell| cell.mass.abs())), &["cells.mass"]);
        check(quote!(vec![self.a][0]), &["a"]);
    }

    #[test]
    fn assumes_everything_behind_a_call() {
        check(quote!(self.helper()), &["a", "b", "k", "x"]);
        check(quote!(helper(self)), &["a", "b", "k", "x"]);
        check(quote!(self.params().fixed), &["a", "b", "k", "x"]);
    }
}
