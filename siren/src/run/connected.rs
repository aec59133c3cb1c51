//! The name of a variable in a problem, with its indices.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::data::value::Selection;

/// Names a variable of a component: `component[instances].variable[indices]`.
///
/// Indices count from 0, and on a lane they are agent ids. An index after the component picks
/// agents or instances, and one after the variable then picks from each one's value.
///
/// ```
/// # use siren::{ConnectedVariable, Selection};
/// let name: ConnectedVariable = "genes[1..4].levels[0]".parse()?;
/// assert_eq!(name.indices(), Some(&Selection::One(0)));
/// assert_eq!(name.to_string(), "genes[1:3].levels[0]");
/// # Ok::<(), siren::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConnectedVariable {
    pub(super) component: String,
    pub(super) instances: Option<Selection>,
    pub(super) variable: String,
    pub(super) indices: Option<Selection>,
}

impl ConnectedVariable {
    /// A whole variable. A lane is written `population.field`.
    ///
    /// ```
    /// let name = siren::ConnectedVariable::new("flock", "birds.vel");
    /// assert_eq!((name.component(), name.variable()), ("flock", "birds.vel"));
    /// assert_eq!(name.to_string(), "flock.birds.vel");
    /// ```
    pub fn new(component: impl Into<String>, variable: impl Into<String>) -> Self {
        Self { component: component.into(), instances: None, variable: variable.into(), indices: None }
    }

    /// The component's name.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// The index after the component.
    ///
    /// ```
    /// # use siren::{ConnectedVariable, Selection};
    /// let name: ConnectedVariable = "genes[2].levels".parse()?;
    /// assert_eq!((name.instances(), name.indices()), (Some(&Selection::One(2)), None));
    /// # Ok::<(), siren::Error>(())
    /// ```
    pub fn instances(&self) -> Option<&Selection> {
        self.instances.as_ref()
    }

    /// The variable's name within the component.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn variable(&self) -> &str {
        &self.variable
    }

    /// The index after the variable.
    ///
    /// See [`instances`](Self::instances) for an example.
    pub fn indices(&self) -> Option<&Selection> {
        self.indices.as_ref()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.instances.is_none() && self.indices.is_none()
    }

    /// Resolves `text` among `components`. The component's name may be left out where only one `has` the variable.
    ///
    /// Returns `None` if no component has the variable.
    pub(super) fn resolve<'a>(
        text: &str,
        components: impl Iterator<Item = &'a str>,
        has: impl Fn(&Self) -> bool,
    ) -> Result<Option<Self>> {
        let full = text.parse::<Self>();
        if full.as_ref().is_ok_and(&has) {
            return full.map(Some);
        }
        let Ok((variable, indices)) = split_index(text) else {
            return full.map(|_| None);
        };
        let short = |component| Self { indices: indices.clone(), ..Self::new(component, variable) };
        let mut found: Vec<_> = components.map(short).filter(has).collect();
        found.dedup();
        if let [earlier @ .., last] = &found[..]
            && !earlier.is_empty()
        {
            let earlier = Vec::from_iter(earlier.iter().map(Self::to_string)).join("`, `");
            return Err(Error::usage(format!("`{text}` is ambiguous; write `{earlier}` or `{last}`")));
        }
        Ok(found.pop())
    }
}

/// Splits `name[index]`.
fn split_index(text: &str) -> Result<(&str, Option<Selection>)> {
    let text = text.trim();
    match text.split_once('[') {
        None => Ok((text, None)),
        Some((name, rest)) => {
            let index = rest.strip_suffix(']').ok_or_else(|| Error::usage("an index must end with `]`"))?;
            Ok((name.trim(), Some(index.parse()?)))
        }
    }
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

impl FromStr for ConnectedVariable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let shape = || Error::usage("a name looks like `component.variable` or `component.variable[1:5]`");
            let mut depth = 0_i64;
            let dot_outside_brackets = |c| {
                depth += i64::from(c == '[') - i64::from(c == ']');
                c == '.' && depth == 0
            };
            let (head, tail) = text.split_once(dot_outside_brackets).ok_or_else(shape)?;
            let ((component, instances), (variable, indices)) = (split_index(head)?, split_index(tail)?);
            let valid =
                is_name(component) && variable.split('.').all(|part| is_name(part.strip_prefix('#').unwrap_or(part)));
            valid.then(|| Self { instances, indices, ..Self::new(component, variable) }).ok_or_else(shape)
        };
        parse().map_err(|error: Error| error.within(format!("cannot read the name `{text}`")))
    }
}

impl fmt::Display for ConnectedVariable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.component)?;
        self.instances.iter().try_for_each(|selection| write!(f, "[{selection}]"))?;
        write!(f, ".{}", self.variable)?;
        self.indices.iter().try_for_each(|selection| write!(f, "[{selection}]"))
    }
}
