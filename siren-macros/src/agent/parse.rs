//! Reads and checks an agent's struct.

use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Expr, Field, Fields, Ident, LitStr, parse_quote_spanned};

use crate::support::{Arguments, Errors, string};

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
    /// The lane's header in a file, if that is not its name.
    pub column: Option<LitStr>,
    /// The lane's value where a file has none.
    pub default: Option<Expr>,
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
        let (mut unit, mut column, mut default) = (None, None, None);
        for attr in field.attrs.iter().filter(|attr| attr.path().is_ident("agent")) {
            let arguments = Arguments::of(attr, &["unit", "column", "default"], &["position", "default"], errors);
            let arguments = arguments.only_named("agent", &["position", "unit", "column", "default"], errors);
            unit = arguments.unit(errors).or(unit);
            if let Some(header) = arguments.value("column") {
                column = string(header).cloned();
                if column.is_none() {
                    errors.add(header, "a column is a string, as in `column = \"body mass\"`");
                }
            }
            let flag = |name: &str| arguments.flags().iter().find(|flag| *flag == name);
            let usual =
                flag("default").map(|_| parse_quote_spanned!(field.ty.span()=> ::core::default::Default::default()));
            default = arguments.value("default").cloned().or(usual).or(default);
            match (flag("position"), agent.position) {
                (Some(flag), Some(_)) => errors.add(flag, "an agent has only one position"),
                (Some(_), None) => agent.position = Some(agent.lanes.len()),
                (None, _) => {}
            }
        }
        agent.lanes.push(Lane { field, name, unit, column, default });
    }
    Some(agent)
}
