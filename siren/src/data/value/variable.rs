//! The declaration of a variable, as constant data that compile-time checks can read.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{Data, Type};

/// What a variable is for, which decides who may write it.
///
/// See [`name`](Self::name) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Set before the run, and fixed during it.
    Param,
    /// A parameter that may also change during the run.
    LiveParam,
    /// Written by a connector, which it must have.
    Input,
    /// An input with a default, so that it needs no connector.
    OptionalInput,
    /// Readable and writable.
    State,
    /// Read-only.
    Output,
    /// A population or a cell grid, whose lanes are variables.
    Agents,
    /// A solver's setting. It is like a parameter, but is not saved by default.
    Setting,
}

impl Role {
    /// The word that `describe` prints.
    ///
    /// ```
    /// assert_eq!(siren::Role::LiveParam.name(), "live param");
    /// ```
    pub const fn name(self) -> &'static str {
        match self {
            Self::Param => "param",
            Self::LiveParam => "live param",
            Self::Input | Self::OptionalInput => "input",
            Self::State => "state",
            Self::Output => "output",
            Self::Agents => "agents",
            Self::Setting => "setting",
        }
    }

    /// Whether a written value stays until the next write, and the component only reads it.
    pub(crate) const fn is_held(self) -> bool {
        matches!(self, Self::Input | Self::OptionalInput | Self::LiveParam)
    }
}

/// The declaration of one variable of a [`Component`](crate::Component), or one lane of an agent.
///
/// `#[component]` writes these. By hand they look like this:
///
/// ```
/// use siren::{Role, Variable};
///
/// const VARIABLES: &[Variable] = &[
///     Variable::new::<f64>("inflow", Role::Input).with_unit("L/s"),
///     Variable::new::<f64>("spill", Role::Output).with_doc("What overflows.").reading(&["inflow"]),
/// ];
/// assert_eq!((VARIABLES[0].unit, VARIABLES[1].reads), ("L/s", &["inflow"][..]));
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// The variable's name. A name with a `#` is special, and is not saved by default.
    pub name: &'static str,
    /// What the variable is for.
    pub role: Role,
    /// The variable's type.
    pub ty: Type,
    /// A description of what the variable means.
    pub doc: &'static str,
    /// The variable's unit, or an empty string.
    pub unit: &'static str,
    /// The variable's allowed range as written, or an empty string.
    pub range: &'static str,
    /// The inputs that an output is computed from. Each is an implicit connector.
    pub reads: &'static [&'static str],
    /// The lanes of a population.
    pub lanes: &'static [Variable],
    /// In a `Duplicated`, the position of the variable that this gathers from every instance.
    pub(crate) of_instances: Option<usize>,
    /// Whether this is the lane that places an agent in its space.
    pub(crate) is_position: bool,
    /// Whether a run saves it only when asked to.
    pub(crate) is_extra: bool,
}

impl Variable {
    /// A variable of type `T`.
    ///
    /// See [`Variable`] for an example.
    pub const fn new<T: Data>(name: &'static str, role: Role) -> Self {
        Self::of_type(name, role, T::TYPE)
    }

    #[doc(hidden)]
    pub const fn of_type(name: &'static str, role: Role, ty: Type) -> Self {
        Self {
            name,
            role,
            ty,
            doc: "",
            unit: "",
            range: "",
            reads: &[],
            lanes: &[],
            of_instances: None,
            is_position: false,
            is_extra: false,
        }
    }

    #[doc(hidden)]
    pub const fn placing(self, is_position: bool) -> Self {
        Self { is_position, ..self }
    }

    /// Says what the variable means.
    ///
    /// See [`Variable`] for an example.
    pub const fn with_doc(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }

    /// Gives the variable a unit, such as `"mol/L"`. Connectors check that both ends agree.
    ///
    /// See [`Variable`] for an example.
    ///
    /// # Panics
    /// If the unit is malformed. In a constant, that is a compile error.
    #[track_caller]
    pub const fn with_unit(self, unit: &'static str) -> Self {
        super::unit::check(unit);
        Self { unit, ..self }
    }

    /// Says which values are allowed, for `describe`. The component's `set` enforces it.
    ///
    /// ```
    /// # use siren::{Role, Variable};
    /// let chance = Variable::new::<f64>("chance", Role::Param).with_range("0.0..=1.0");
    /// assert_eq!(chance.range, "0.0..=1.0");
    /// ```
    pub const fn with_range(self, range: &'static str) -> Self {
        Self { range, ..self }
    }

    /// Names the inputs that this output is computed from, for the loop check.
    ///
    /// See [`Variable`] for an example.
    pub const fn reading(self, reads: &'static [&'static str]) -> Self {
        Self { reads, ..self }
    }

    #[doc(hidden)]
    pub const fn with_lanes(self, lanes: &'static [Variable]) -> Self {
        Self { lanes, ..self }
    }

    pub(crate) const fn is_special(&self) -> bool {
        let mut i = 0;
        while i < self.name.len() && self.name.as_bytes()[i] != b'#' {
            i += 1;
        }
        i < self.name.len()
    }

    pub(crate) fn is_saved_by_default(&self) -> bool {
        let large =
            matches!(self.ty, Type::ById(_) | Type::Grid(_) | Type::Grid3D(_) | Type::Field(_) | Type::Object(_));
        !(large || self.is_extra || self.is_special() || matches!(self.role, Role::Agents | Role::Setting))
    }
}

/// Interns an item: each distinct one is leaked once, so that loading a model again takes no more memory.
fn keep<T: ?Sized + std::fmt::Debug>(kept: &Mutex<BTreeMap<String, &'static T>>, item: Box<T>) -> &'static T {
    kept.lock().unwrap_or_else(PoisonError::into_inner).entry(format!("{item:?}")).or_insert_with(|| Box::leak(item))
}

impl Variable {
    /// Keeps declarations that were made at run time for as long as the program runs, for
    /// [`Component::variables`](crate::Component::variables). Equal lists share their memory.
    ///
    /// ```
    /// use siren::{Role, Variable};
    ///
    /// let declare = |name| Variable::new::<f64>(Variable::keep_text(name), Role::State);
    /// let species = Variable::keep("prey,predators".split(',').map(declare));
    /// assert_eq!(species[1].name, "predators");
    /// ```
    pub fn keep(variables: impl IntoIterator<Item = Self>) -> &'static [Self] {
        static KEPT: Mutex<BTreeMap<String, &[Variable]>> = Mutex::new(BTreeMap::new());
        keep(&KEPT, variables.into_iter().collect())
    }

    #[cfg(feature = "sbml")]
    pub(crate) fn keep_names(names: &[String]) -> &'static [&'static str] {
        static KEPT: Mutex<BTreeMap<String, &[&str]>> = Mutex::new(BTreeMap::new());
        keep(&KEPT, names.iter().map(|name| Self::keep_text(name)).collect())
    }

    /// Keeps a name, unit or description for as long as the program runs. See [`keep`](Self::keep) for an example.
    pub fn keep_text(text: &str) -> &'static str {
        static KEPT: Mutex<BTreeMap<String, &str>> = Mutex::new(BTreeMap::new());
        keep(&KEPT, text.into())
    }
}

#[cfg(feature = "python")]
impl Type {
    /// Keeps a type for as long as the program runs, so that a type that is made at run time can contain it.
    pub(crate) fn keep(self) -> &'static Self {
        static KEPT: Mutex<BTreeMap<String, &Type>> = Mutex::new(BTreeMap::new());
        keep(&KEPT, Box::new(self))
    }
}
