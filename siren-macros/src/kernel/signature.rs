//! What each of a kernel's parameters is.

use syn::{FnArg, Ident, Pat, Signature, Type};

use crate::support::{Errors, last_segment, type_arguments};

pub struct Parameter {
    pub name: Ident,
    pub kind: Kind,
}

/// Where neighbours are.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Field,
    Network,
    Grid,
}

pub enum Kind {
    /// `&mut A`
    Agent(Type),
    /// `Neighbors<A>`, `Links<A, L>` or `Around<C>`, with the types in its brackets.
    Near(Place, Vec<Type>),
    /// `Seen<B>`
    Seen(Type),
    /// `&Layer<T>` or `&Layer3D<T>`, which is `&mut` if it `writes`.
    Layer { item: Type, writes: bool, is_3d: bool },
    /// `&MeshField<D>` or `&CellGrid<C>`, without the `&`.
    Sampled(Type),
    /// `ContactsOf<A, L>`, with the types in its brackets.
    Contacts(Vec<Type>),
    /// `&mut Offers<T>`, `&mut Timers<T>` or `&mut Records<R>`, without the `&mut`.
    Outbox(Type),
    /// `&[T]`
    Slice(Type),
    /// `Now`
    Now(Type),
    /// `&mut Fate<A>`
    Fate(Type),
    /// `&P`, the same for every agent.
    Shared(Type),
    /// `&mut Draws`
    Draws,
    /// Anything passed by value.
    Value(Type),
}

/// A type's name without its module.
fn type_name(ty: &Type) -> String {
    crate::support::written(ty).rsplit("::").next().unwrap_or_default().to_owned()
}

fn kind(ty: &Type, errors: &mut Errors) -> Kind {
    let first = |ty, name| type_arguments(ty, name).map(|mut types| types.remove(0));
    let places = [("Neighbors", Place::Field), ("Links", Place::Network), ("Around", Place::Grid)];
    let near = |ty| places.into_iter().find_map(|(name, place)| Some(Kind::Near(place, type_arguments(ty, name)?)));
    let near = |ty| near(ty).or_else(|| first(ty, "Seen").map(Kind::Seen));
    let near = |ty| near(ty).or_else(|| type_arguments(ty, "ContactsOf").map(Kind::Contacts));
    let to = match ty {
        Type::Group(group) => return kind(&group.elem, errors),
        Type::Reference(to) => to,
        _ if last_segment(ty, "Now").is_some() => return Kind::Now(ty.clone()),
        _ => {
            if last_segment(ty, "Layer").or(last_segment(ty, "DenseNumberGrid2D")).is_some() {
                errors
                    .add(ty, "a kernel takes a grid as `&Layer<T>` to read it, or as `&mut Layer<T>` to deposit on it");
            }
            return near(ty).unwrap_or_else(|| Kind::Value(ty.clone()));
        }
    };
    if last_segment(&to.elem, "DenseNumberGrid2D").is_some() {
        errors.add(ty, "a kernel takes a grid as `&Layer<T>` to read it, or as `&mut Layer<T>` to deposit on it");
    } else if last_segment(&to.elem, "DenseNumberGrid3D").is_some() {
        errors
            .add(ty, "a kernel takes this grid as `&Layer3D<T>` to read it, or as `&mut Layer3D<T>` to deposit on it");
    } else if near(&to.elem).is_some() {
        errors.add(to.and_token, "take neighbours by value, without the `&`");
    } else if type_arguments(&to.elem, "Contacts").is_some() {
        errors.add(ty, "a kernel takes an agent's own contacts, as `ContactsOf<YourAgent, YourLayers>`");
    } else if let Type::Slice(slice) = &*to.elem {
        if let Some(word) = to.mutability {
            errors.add(word, "a kernel can only read a slice; deposit on a `&mut Layer<T>`, or make offers");
        }
        return Kind::Slice((*slice.elem).clone());
    }
    let is_outbox = ["Offers", "Timers", "Records"].iter().any(|name| last_segment(&to.elem, name).is_some());
    match (first(&to.elem, "Layer").or(first(&to.elem, "Layer3D")), to.mutability) {
        (Some(item), writes) => {
            Kind::Layer { item, writes: writes.is_some(), is_3d: first(&to.elem, "Layer").is_none() }
        }
        (None, writes)
            if ["MeshField", "CellGrid", "CellGrid3D"].iter().any(|name| last_segment(&to.elem, name).is_some()) =>
        {
            if let Some(word) = writes {
                errors.add(
                    word,
                    "a kernel can only read this; deposit on a `&mut Layer<T>`, or change it after the pass",
                );
            }
            Kind::Sampled((*to.elem).clone())
        }
        (None, None) => Kind::Shared((*to.elem).clone()),
        _ if is_outbox => Kind::Outbox((*to.elem).clone()),
        _ if last_segment(&to.elem, "Draws").is_some() => Kind::Draws,
        _ if last_segment(&to.elem, "Fate").is_some() => Kind::Fate((*to.elem).clone()),
        _ => Kind::Agent((*to.elem).clone()),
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
        let FnArg::Typed(typed) = input else { continue };
        match &*typed.pat {
            Pat::Ident(pattern) => {
                parameters.push(Parameter { name: pattern.ident.clone(), kind: kind(&typed.ty, errors) })
            }
            Pat::Wild(_) => parameters
                .push(Parameter { name: crate::support::local(&format!("unused{i}")), kind: kind(&typed.ty, errors) }),
            pattern => errors.add(pattern, "give this parameter a plain name, and take it apart with `let`"),
        }
    }
    if let Some(Parameter { kind: Kind::Agent(own), .. }) = parameters.first() {
        for Parameter { kind, .. } in &parameters {
            if let Kind::Near(Place::Field, types) = kind
                && let other = &types[0]
                && type_name(other) != type_name(own)
            {
                errors.add(
                    other,
                    "`Neighbors` are of the kernel's own population; take another as `Seen<..>`, and pass its `seen_within(radius)`",
                );
            }
        }
    }
    (errors.len() == before).then_some(parameters)
}

/// The types of a kernel that can be a whole pass.
pub struct Pass<'a> {
    pub agent: &'a Type,
    pub near: Option<(Place, &'a [Type])>,
    /// It takes a cell by value, and returns the new one.
    pub returns: bool,
}

/// A pass takes its agent or cell first, no other values, and at most one each of neighbours, draws and fate.
pub fn as_pass<'a>(signature: &Signature, parameters: &'a [Parameter]) -> Option<Pass<'a>> {
    let (first, rest) = parameters.split_first()?;
    let mut pass = match (&first.kind, &signature.output) {
        (Kind::Agent(agent), syn::ReturnType::Default) => Pass { agent, near: None, returns: false },
        (Kind::Value(agent), syn::ReturnType::Type(_, new)) if type_name(new) == type_name(agent) => {
            Pass { agent, near: None, returns: true }
        }
        _ => return None,
    };
    let (mut draws, mut fate, mut needs_agents) = (false, false, false);
    for parameter in rest {
        match &parameter.kind {
            Kind::Near(place, types) if pass.near.is_none() && type_name(&types[0]) == type_name(pass.agent) => {
                pass.near = Some((*place, types))
            }
            Kind::Draws if !draws => draws = true,
            Kind::Fate(_) if !fate => fate = true,
            Kind::Seen(_) | Kind::Contacts(_) | Kind::Outbox(_) => needs_agents = true,
            Kind::Shared(_) | Kind::Layer { .. } | Kind::Sampled(_) | Kind::Slice(_) | Kind::Now(_) => {}
            _ => return None,
        }
    }
    let on_grid = matches!(pass.near, Some((Place::Grid, _)));
    if on_grid { !(fate || needs_agents) } else { !pass.returns }.then_some(pass)
}
