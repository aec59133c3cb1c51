//! Reads and checks an agent's struct.

use syn::{Data, DeriveInput, Field, Fields, Ident, LitStr};

use crate::support::{Arguments, Errors};

/// Names that an agent's reference types and its `Neighbor` and `Linked` already use.
const RESERVED: [&str; 4] = ["id", "offset", "distance_squared", "link"];

pub struct Agent<'a> {
    pub input: &'a DeriveInput,
    pub lanes: Vec<Lane<'a>>,
    /// The lane marked `#[agent(position)]`.
    pub position: Option<usize>,
}

pub struct Lane<'a> {
    pub field: &'a Field,
    pub name: &'a Ident,
    pub unit: Option<LitStr>,
}

pub fn parse<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Option<Agent<'a>> {
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => {
            errors.add(&input.ident, "an agent must be a struct with named fields");
            return None;
        }
    };
    if !input.generics.params.is_empty() {
        errors.add(&input.generics, "an agent cannot be generic; give each field a concrete type");
        return None;
    }
    let mut agent = Agent { input, lanes: Vec::new(), position: None };
    for (field, name) in fields.iter().filter_map(|field| Some((field, field.ident.as_ref()?))) {
        if name == "id" {
            errors.add(name, "every agent already has an `id`; rename this field, or choose ids with `spawn_with_id`");
        } else if RESERVED.iter().any(|reserved| name == reserved) {
            errors.add(name, format!("a neighbour already has `{name}`, so this field needs another name"));
        }
        let mut unit = None;
        for attr in field.attrs.iter().filter(|attr| attr.path().is_ident("agent")) {
            let arguments = Arguments::of(attr, &["unit"], &["position"], errors).only_named(
                "agent",
                &["position", "unit"],
                errors,
            );
            unit = arguments.unit(errors).or(unit);
            match (arguments.flags(), agent.position) {
                ([flag, ..], Some(_)) => errors.add(flag, "an agent has only one position"),
                ([_, ..], None) => agent.position = Some(agent.lanes.len()),
                ([], _) => {}
            }
        }
        agent.lanes.push(Lane { field, name, unit });
    }
    Some(agent)
}
