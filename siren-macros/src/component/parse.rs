//! Reads and checks a component's struct.

use proc_macro2::TokenStream;
use syn::{Attribute, Expr, Fields, Ident, ItemStruct, LitStr};

use crate::support::{Arguments, Errors, name_of, suggest};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Model,
    Ode,
    Function,
}

pub struct Component {
    /// Without its fields.
    pub item: ItemStruct,
    pub kind: Kind,
    pub options: Arguments,
    pub fields: Vec<Field>,
}

pub struct Field {
    /// Without Siren's attribute.
    pub syntax: syn::Field,
    pub name: Ident,
    pub role: Role,
    /// Its `default` or `init`.
    pub start: Option<Expr>,
    pub range: Option<Expr>,
    pub unit: Option<LitStr>,
}

pub enum Role {
    Param {
        live: bool,
    },
    Input {
        required: bool,
    },
    State,
    /// With no expression, it comes from a function component's `compute`.
    Output(Option<Expr>),
    Agents,
    Schedule,
    /// The method that takes it.
    Action(Expr),
    Private,
}

impl Role {
    /// Whether a connector's write shows at once in the outputs that read it.
    pub fn is_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Param { live: true })
    }
}

const ROLES: [&str; 7] = ["param", "input", "state", "output", "agents", "action", "schedule"];
pub const SOLVER_SETTINGS: [&str; 3] = ["method", "rtol", "atol"];

pub fn parse(arguments: TokenStream, mut item: ItemStruct, errors: &mut Errors) -> Option<Component> {
    let (keys, kinds) = (["timestep", "method", "rtol", "atol"], ["ode", "function"]);
    let options = Arguments::parse(arguments, "component", &keys, &kinds, errors);
    let options = options.only_named("component", &[&kinds[..], &keys].concat(), errors);
    let kind = match options.flags() {
        [] => Kind::Model,
        [kind, ..] if kind == "ode" => Kind::Ode,
        _ => Kind::Function,
    };
    if let [_, second, ..] = options.flags() {
        errors.add(second, "a component is of one kind; make two components and connect them");
    }
    for value in SOLVER_SETTINGS.iter().filter_map(|key| options.value(key)).filter(|_| kind != Kind::Ode) {
        errors.add(value, "only `#[component(ode)]` has a solver to set");
    }
    if let Some(timestep) = options.value("timestep").filter(|_| kind == Kind::Function) {
        errors.add(timestep, "a function component never steps, so it has no time step");
    }
    if !item.generics.params.is_empty() {
        errors.add(&item.generics, "`#[component]` cannot be generic; implement `Component` by hand for that");
        return None;
    }
    if let Fields::Unnamed(fields) = &item.fields {
        errors.add(fields, "a component's fields need names");
        return None;
    }
    let fields = std::mem::replace(&mut item.fields, Fields::Unit);
    let fields: Vec<_> = fields.into_iter().filter_map(|field| parse_field(field, kind, errors)).collect();
    if kind == Kind::Ode && errors.is_empty() && !fields.iter().any(|field| matches!(field.role, Role::State)) {
        errors.add(&item.ident, "an ODE needs at least one `#[state]` field");
    }
    if let Some(second) = fields.iter().filter(|field| matches!(field.role, Role::Schedule)).nth(1) {
        errors.add(
            &second.name,
            "a component has one `#[schedule]`; give it an enum with a variant for each kind of event",
        );
    }
    Some(Component { item, kind, options, fields })
}

fn parse_field(mut syntax: syn::Field, kind: Kind, errors: &mut Errors) -> Option<Field> {
    let name = syntax.ident.clone()?;
    let (ours, others): (Vec<_>, _) =
        std::mem::take(&mut syntax.attrs).into_iter().partition(|attr| role_of(attr).is_some());
    syntax.attrs = others;
    let mut field = Field { syntax, name, role: Role::Private, start: None, range: None, unit: None };
    let Some((attr, role)) = ours.first().and_then(|attr| Some((attr, role_of(attr)?))) else {
        return Some(field);
    };
    if !attr.path().is_ident(role) {
        let wrong = crate::support::written(attr.path());
        errors.add(attr.path(), format!("a component has no `#[{wrong}]` fields{}", suggest(&wrong, &ROLES)));
    }
    if let Some(second) = ours.get(1) {
        errors.add(second, "a field has one role; keep one of its attributes");
    }
    let (keys, flags): (&[&str], &[&str]) = match role {
        "param" => (&["default", "range", "unit"], &["live"]),
        "input" => (&["default", "range", "unit"], &[]),
        "state" => (&["init", "unit"], &[]),
        "output" => (&["unit"], &[]),
        _ => (&[], &[]),
    };
    let before = errors.len();
    let mut arguments = Arguments::of(attr, keys, flags, errors);
    let expression =
        (["output", "action"].contains(&role) && !arguments.others.is_empty()).then(|| arguments.others.remove(0));
    let arguments = arguments.only_named(role, &[keys, flags].concat(), errors);
    field.start = arguments.value("default").or(arguments.value("init")).cloned();
    field.range = arguments.value("range").cloned();
    field.unit = arguments.unit(errors);
    // A misspelt `default` or `live` must not bring a second error from `connect!`.
    let faulty = errors.len() > before;
    field.role = match role {
        "param" => Role::Param { live: faulty || !arguments.flags().is_empty() },
        "input" => Role::Input { required: !faulty && field.start.is_none() },
        "state" => Role::State,
        "output" => Role::Output(expression),
        "action" => expression.map_or(Role::Private, Role::Action),
        "schedule" if crate::support::type_arguments(&field.syntax.ty, "Schedule").is_none() => {
            errors.add(
                &field.syntax.ty,
                "write the type of a `#[schedule]` as `Schedule<YourEvent>`, or `Schedule<Wake<YourAgent>>`",
            );
            Role::Private
        }
        "schedule" => Role::Schedule,
        _ => Role::Agents,
    };
    if role == "action" && (matches!(field.role, Role::Private) || crate::support::written(&field.syntax.ty) != "()") {
        errors.add(attr, "write an action as `#[action(Self::method)] name: ()`, with `fn method(&mut self, ctx: &mut Context) -> Result`");
    }
    check_field(&mut field, attr, kind, errors);
    Some(field)
}

/// The role that an attribute names, or very nearly names.
fn role_of(attr: &Attribute) -> Option<&'static str> {
    let name = attr.path().get_ident()?.to_string();
    ROLES.into_iter().find(|role| strsim::osa_distance(&name, role) <= 1 || (*role == "param" && name == "parameter"))
}

fn check_field(field: &mut Field, attr: &Attribute, kind: Kind, errors: &mut Errors) {
    let name = name_of(&field.name);
    if ["timestep", "timescale", "substeps", "params"].contains(&&*name)
        || (kind == Kind::Ode && SOLVER_SETTINGS.contains(&&*name))
    {
        errors.add(&field.name, format!("this component already has `{name}`, so the field needs another name"));
        field.role = Role::Private;
    }
    let message = match (&field.role, kind) {
        (Role::Output(None), Kind::Model | Kind::Ode) => {
            "say how to compute the output, as in `#[output(self.x * 2.0)]`, or make it a `#[state]` that the step sets"
        }
        (Role::State, Kind::Function) => "a function component never steps, so it has no state; use `#[component]`",
        (Role::Action(_), Kind::Function) => {
            "a function component has no state for an action to change; use `#[component]`"
        }
        (Role::Schedule, Kind::Ode | Kind::Function) => {
            "a schedule belongs in a plain `#[component]`; connect that to this one"
        }
        (Role::Agents, Kind::Ode | Kind::Function) => {
            "agents belong in a plain `#[component]`; connect that to this one"
        }
        _ => return,
    };
    errors.add(attr, message);
    field.role = if let Role::Agents | Role::Action(_) | Role::Schedule = field.role {
        Role::Private
    } else {
        Role::Param { live: true }
    };
}
