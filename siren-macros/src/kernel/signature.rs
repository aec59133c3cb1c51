//! What each of a kernel's parameters is.

use syn::{FnArg, GenericArgument, Ident, Pat, PathArguments, Signature, Type};

use crate::support::Errors;

pub struct Parameter {
    pub name: Ident,
    pub kind: Kind,
}

pub enum Kind {
    /// `&mut A`
    Agent(Type),
    /// `Neighbors<A>`
    Neighbors(Type),
    /// `&P`, the same for every agent.
    Shared(Type),
    /// `&mut Draws`
    Draws(Type),
    /// Anything passed by value.
    Value(Type),
}

fn last_segment<'a>(ty: &'a Type, name: &str) -> Option<&'a syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last().filter(|segment| segment.ident == name),
        Type::Group(group) => last_segment(&group.elem, name),
        _ => None,
    }
}

/// A type's name without its module.
fn type_name(ty: &Type) -> String {
    crate::support::written(ty).rsplit("::").next().unwrap_or_default().to_owned()
}

fn kind(ty: &Type) -> Kind {
    if let Some(PathArguments::AngleBracketed(generics)) =
        last_segment(ty, "Neighbors").map(|segment| &segment.arguments)
        && let Some(GenericArgument::Type(agent)) = generics.args.last()
    {
        return Kind::Neighbors(agent.clone());
    }
    match ty {
        Type::Group(group) => kind(&group.elem),
        Type::Reference(to) if to.mutability.is_none() => Kind::Shared((*to.elem).clone()),
        Type::Reference(to) if last_segment(&to.elem, "Draws").is_some() => Kind::Draws((*to.elem).clone()),
        Type::Reference(to) => Kind::Agent((*to.elem).clone()),
        _ => Kind::Value(ty.clone()),
    }
}

pub fn parse(signature: &Signature, errors: &mut Errors) -> Option<Vec<Parameter>> {
    let before = errors.len();
    if !signature.generics.params.is_empty() {
        errors.add(&signature.generics, "a kernel cannot be generic; give each parameter a concrete type");
    }
    if let Some(word) = &signature.asyncness {
        errors.add(word, "a kernel cannot be `async`");
    }
    let mut parameters = Vec::new();
    for (i, input) in signature.inputs.iter().enumerate() {
        let FnArg::Typed(typed) = input else {
            errors.add(input, "a kernel is a free function; take the agent as `me: &mut YourAgent`");
            continue;
        };
        match &*typed.pat {
            Pat::Ident(pattern) => parameters.push(Parameter { name: pattern.ident.clone(), kind: kind(&typed.ty) }),
            Pat::Wild(_) => {
                parameters.push(Parameter { name: crate::support::local(&format!("unused{i}")), kind: kind(&typed.ty) })
            }
            pattern => errors.add(pattern, "give this parameter a plain name, and take it apart with `let`"),
        }
    }
    if let Some(Parameter { kind: Kind::Agent(own), .. }) = parameters.first() {
        for Parameter { kind, .. } in &parameters {
            if let Kind::Neighbors(other) = kind
                && type_name(other) != type_name(own)
            {
                errors.add(
                    other,
                    "a kernel sees only its own population; to look at another, query it from a closure with `update`",
                );
            }
        }
    }
    (errors.len() == before).then_some(parameters)
}

/// The types of a kernel that can be a whole pass.
pub struct Pass<'a> {
    pub agent: &'a Type,
    pub near: bool,
    pub params: Option<&'a Type>,
}

/// A pass takes its agent first, then at most one each of neighbours, parameters and draws, and returns nothing.
pub fn as_pass<'a>(signature: &Signature, parameters: &'a [Parameter]) -> Option<Pass<'a>> {
    let ([Parameter { kind: Kind::Agent(agent), .. }, rest @ ..], syn::ReturnType::Default) =
        (parameters, &signature.output)
    else {
        return None;
    };
    let (mut pass, mut draws) = (Pass { agent, near: false, params: None }, false);
    for parameter in rest {
        match &parameter.kind {
            Kind::Neighbors(_) if !pass.near => pass.near = true,
            Kind::Shared(params) if pass.params.is_none() => pass.params = Some(params),
            Kind::Draws(_) if !draws => draws = true,
            _ => return None,
        }
    }
    Some(pass)
}
