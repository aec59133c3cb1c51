//! Reads and checks a component's struct.

use proc_macro2::TokenStream;
use syn::{Attribute, Expr, Fields, Ident, ItemStruct, LitStr};

use crate::support::{Arguments, Errors, name_of, suggest};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Model,
    Function,
    Ode,
    Dae,
    Sde,
    Jump,
    Pde,
    Dde,
    Reactions,
}

impl Kind {
    const NAMED: [Self; 8] =
        [Self::Ode, Self::Dae, Self::Dde, Self::Sde, Self::Jump, Self::Reactions, Self::Pde, Self::Function];
    const NAMES: [&str; 8] = ["ode", "dae", "dde", "sde", "jump", "reactions", "pde", "function"];

    /// The trait that the user implements.
    pub fn rule(self) -> &'static str {
        ["Model", "Function", "Ode", "Dae", "Sde", "Jump", "Pde", "Dde", "Reactions"][self as usize]
    }

    fn is_equation(self) -> bool {
        !matches!(self, Self::Model | Self::Function)
    }
}

pub struct Component {
    /// The struct as it was written, without its fields.
    pub item: ItemStruct,
    pub kind: Kind,
    pub options: Arguments,
    pub fields: Vec<Field>,
}

impl Component {
    /// The fields that the struct keeps. An output is a method, and an action or an event is neither.
    pub fn stored(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !matches!(field.role, Role::Output(_) | Role::Action(_) | Role::Event(_)))
    }
}

pub struct Field {
    /// The field as it was written, without Siren's attribute.
    pub syntax: syn::Field,
    pub name: Ident,
    pub role: Role,
    /// The field's starting value, from `default` or `init`.
    pub start: Option<Expr>,
    pub range: Option<Expr>,
    pub unit: Option<LitStr>,
    /// All the arguments of the field's attribute.
    pub arguments: Arguments,
}

impl Field {
    pub fn is_algebraic(&self) -> bool {
        matches!(self.role, Role::State) && self.has_flag("algebraic")
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments.flags().iter().any(|own| own == flag)
    }
}

pub enum Role {
    Param {
        live: bool,
    },
    Input {
        required: bool,
    },
    State,
    /// An output and its expression. With no expression, the value comes from a function component's `compute`.
    Output(Option<Expr>),
    /// The agents that act on this state of a PDE.
    Exchange(Expr),
    Agents,
    Fluid,
    Schedule,
    /// An action, and the method that carries it out.
    Action(Expr),
    /// An event, and the method that handles it.
    Event(Expr),
    Records,
    /// A private field that checkpoints leave out, with any expression that rebuilds it.
    Transient(Option<Expr>),
    Private,
}

impl Role {
    pub fn is_variable(&self) -> bool {
        matches!(
            self,
            Self::Param { .. } | Self::Input { .. } | Self::State | Self::Exchange(_) | Self::Output(_) | Self::Agents
        )
    }

    /// Whether a connector's write shows at once in the outputs that read it.
    pub fn is_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Param { live: true })
    }
}

const ROLES: [&str; 12] = [
    "param",
    "input",
    "state",
    "output",
    "agents",
    "action",
    "event",
    "schedule",
    "fluid",
    "records",
    "transient",
    "exchange",
];
/// The variables that a `#[fluid]` adds to its component. They come first among the fluid's own variables.
pub const FLUID: [&str; 9] =
    ["position", "velocity", "density", "pressure", "forces", "#ids", "#state", "#integrator", "#semi"];
const SOLVER_SETTINGS: [&str; 4] = ["method", "rtol", "atol", "max_step"];

pub fn parse(arguments: TokenStream, mut item: ItemStruct, errors: &mut Errors) -> Option<Component> {
    let (keys, kinds) = (["timestep", "method", "rtol", "atol", "max_step", "sources"], Kind::NAMES);
    let options = Arguments::parse(arguments, "component", &keys, &kinds, errors);
    let options = options.only_named("component", &[&kinds[..], &keys].concat(), errors);
    let named = options.flags().first().and_then(|flag| kinds.iter().position(|kind| flag == kind));
    let kind = named.map_or(Kind::Model, |k| Kind::NAMED[k]);
    if kind == Kind::Dae && !cfg!(feature = "stiff") {
        errors.add(options.flags().first(), "a DAE needs Siren's `stiff` feature; add it in Cargo.toml");
    }
    if let Some(sources) = options.value("sources").filter(|_| kind != Kind::Sde) {
        errors.add(sources, "only `#[component(sde)]` has sources of noise");
    }
    if let [_, second, ..] = options.flags() {
        errors.add(second, "a component is of one kind; make two components and connect them");
    }
    for value in SOLVER_SETTINGS.iter().filter_map(|key| options.value(key)).filter(|_| !kind.is_equation()) {
        errors.add(value, "only an equation, such as `#[component(ode)]`, has a solver to set");
    }
    if let Some(timestep) = options.value("timestep").filter(|_| kind == Kind::Function) {
        errors.add(timestep, "a function component never steps, so it has no time step");
    }
    if let (Some(timestep @ Expr::Closure(_)), Kind::Model) = (options.value("timestep"), kind) {
        errors.add(
            timestep,
            "only an equation's time step can be a closure; keep this one in a field, as in `timestep = self.dt`",
        );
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
    let mut fields: Vec<_> = fields.into_iter().filter_map(|field| parse_field(field, kind, errors)).collect();
    if kind.is_equation() && errors.is_empty() && !fields.iter().any(|field| matches!(field.role, Role::State)) {
        errors.add(&item.ident, "an equation needs at least one `#[state]` field");
    } else if kind == Kind::Dae && errors.is_empty() && !fields.iter().any(Field::is_algebraic) {
        errors.add(&item.ident, "a DAE needs at least one `#[state(algebraic)]`; without one, use `#[component(ode)]`");
    }
    if let Some(second) = fields.iter().filter(|field| matches!(field.role, Role::Schedule)).nth(1) {
        errors.add(
            &second.name,
            "a component has one `#[schedule]`; give it an enum with a variant for each kind of event",
        );
    }
    check_fluid(&mut fields, errors);
    if kind == Kind::Pde {
        super::pde::check(&fields, errors);
    }
    Some(Component { item, kind, options, fields })
}

/// Reports what cannot share a component with a `#[fluid]`: another fluid, agents, or a variable with the name of one
/// of the fluid's.
fn check_fluid(fields: &mut [Field], errors: &mut Errors) {
    let Some(fluid) = fields.iter().position(|field| matches!(field.role, Role::Fluid)) else { return };
    for (_, field) in fields.iter_mut().enumerate().filter(|&(i, _)| i != fluid) {
        let name = name_of(&field.name);
        let message = match field.role {
            Role::Fluid | Role::Agents => {
                format!("this component has a `#[fluid]`, so put `{name}` in another, and connect the two")
            }
            Role::Private | Role::Action(_) | Role::Schedule | Role::Records | Role::Transient(_) => continue,
            _ if FLUID.contains(&&*name) => {
                format!("a `#[fluid]` gives its component the variable `{name}`, so this field needs another name")
            }
            _ => continue,
        };
        errors.add(&field.name, message);
        field.role = Role::Private;
    }
}

fn parse_field(mut syntax: syn::Field, kind: Kind, errors: &mut Errors) -> Option<Field> {
    let name = syntax.ident.clone()?;
    let (ours, others): (Vec<_>, _) =
        std::mem::take(&mut syntax.attrs).into_iter().partition(|attr| role_of(attr).is_some());
    syntax.attrs = others;
    let mut field = Field {
        syntax,
        name,
        role: Role::Private,
        start: None,
        range: None,
        unit: None,
        arguments: Arguments::default(),
    };
    let Some((attr, role)) = ours.first().and_then(|attr| Some((attr, role_of(attr)?))) else {
        if crate::support::type_arguments(&field.syntax.ty, "Records").is_some() {
            errors.add(&field.name, "mark this field `#[records]`, or its rows will never be saved");
        }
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
        "param" if kind == Kind::Pde => (&["default", "range", "unit"], &["live", "gradient", "laplacian"]),
        "input" if kind == Kind::Pde => (&["default", "range", "unit"], &["gradient", "laplacian"]),
        "param" => (&["default", "range", "unit"], &["live"]),
        "input" => (&["default", "range", "unit"], &[]),
        "state" if kind == Kind::Dae => (&["init", "unit"], &["algebraic"]),
        "state" if kind == Kind::Pde => {
            (&["init", "unit", "diffusion", "velocity", "boundary", "held"], &["steady", "gradient", "laplacian"])
        }
        "agents" => (&[], &["shared"]),
        "state" => (&["init", "unit"], &[]),
        "event" => (super::events::KEYS, &[]),
        "output" => (&["unit"], &[]),
        _ => (&[], &[]),
    };
    let before = errors.len();
    let mut arguments = Arguments::of(attr, keys, flags, errors);
    let expression = (["output", "action", "event", "transient", "exchange"].contains(&role)
        && !arguments.others.is_empty())
    .then(|| arguments.others.remove(0));
    let arguments = arguments.only_named(role, &[keys, flags].concat(), errors);
    field.start = arguments.value("default").or(arguments.value("init")).cloned();
    field.range = arguments.value("range").cloned();
    field.unit = arguments.unit(errors);
    // A misspelt `default` or `live` must not bring a second error from `connect!`.
    let faulty = errors.len() > before;
    field.role = match role {
        "param" => Role::Param { live: faulty || arguments.flags().iter().any(|flag| flag == "live") },
        "input" => Role::Input { required: !faulty && field.start.is_none() },
        "state" => Role::State,
        "output" => Role::Output(expression),
        "action" => expression.map_or(Role::Private, Role::Action),
        "event" => expression.map_or(Role::Private, Role::Event),
        "schedule" if crate::support::type_arguments(&field.syntax.ty, "Schedule").is_none() => {
            errors.add(
                &field.syntax.ty,
                "write the type of a `#[schedule]` as `Schedule<YourEvent>`, or `Schedule<Wake<YourAgent>>`",
            );
            Role::Private
        }
        "schedule" => Role::Schedule,
        "fluid" if crate::support::type_arguments(&field.syntax.ty, "Sph").is_none() => {
            errors.add(
                &field.syntax.ty,
                "write the type of a `#[fluid]` as `Sph<Vec2>`, or with `Vec3`, `DVec2` or `DVec3`",
            );
            Role::Private
        }
        "fluid" => Role::Fluid,
        "records" if crate::support::type_arguments(&field.syntax.ty, "Records").is_none() => {
            errors.add(&field.syntax.ty, "write the type of `#[records]` as `Records<YourRow>`");
            Role::Private
        }
        "records" => Role::Records,
        "transient" => Role::Transient(expression),
        "exchange" => match expression.filter(|_| crate::support::last_segment(&field.syntax.ty, "Exchange").is_some())
        {
            Some(state) if kind == Kind::Pde => Role::Exchange(state),
            _ => {
                errors.add(attr, "in a `#[component(pde)]`, name the state that the agents act on, as in `#[exchange(oxygen)] cells: Exchange<3>`");
                Role::Param { live: true }
            }
        },
        _ => Role::Agents,
    };
    let malformed = matches!(field.role, Role::Private) || crate::support::written(&field.syntax.ty) != "()";
    if malformed && ["action", "event"].contains(&role) {
        let when = if role == "event" { "falls = self.x, " } else { "" };
        errors.add(attr, format!("write an {role} as `#[{role}({when}Self::method)] name: ()`, with `fn method(&mut self, ctx: &mut Context) -> Result`"));
    } else if role == "event" && !faulty {
        super::events::check(attr, &arguments, errors);
    }
    field.arguments = arguments;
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
        || (kind.is_equation() && SOLVER_SETTINGS.contains(&&*name))
    {
        errors.add(&field.name, format!("this component already has `{name}`, so the field needs another name"));
        field.role = Role::Private;
    }
    let message = match (&field.role, kind) {
        (Role::State, Kind::Pde) if super::pde::dimensions(&field.syntax.ty).is_none() => {
            "each state of a PDE is a field, such as `MeshField<2>`; put other states in an ODE, and connect that to this one"
        }
        (Role::Event(_), Kind::Model | Kind::Function) => {
            "only an equation has `#[event]`s; test for it in `step`, or use a `#[schedule]`"
        }
        (Role::Output(None), _) if kind != Kind::Function => {
            "say how to compute the output, as in `#[output(self.x * 2.0)]`, or make it a `#[state]` that the step sets"
        }
        (Role::State, Kind::Function) => "a function component never steps, so it has no state; use `#[component]`",
        (Role::Action(_), Kind::Function) => {
            "a function component has no state for an action to change; use `#[component]`"
        }
        (Role::Schedule, _) if kind != Kind::Model => {
            "a schedule belongs in a plain `#[component]`; connect that to this one"
        }
        (Role::Fluid, _) if kind != Kind::Model => {
            "a fluid belongs in a plain `#[component]`; connect that to this one"
        }
        (Role::Records, Kind::Function) => "a function component never steps, so it has nothing to record",
        (Role::Agents, _) if kind != Kind::Model => "agents belong in a plain `#[component]`; connect that to this one",
        _ => return,
    };
    errors.add(attr, message);
    field.role =
        if matches!(field.role, Role::State | Role::Output(_)) { Role::Param { live: true } } else { Role::Private };
}
