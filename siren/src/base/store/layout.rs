//! The names and types of all that a checkpoint holds.

use super::Stored;
use crate::base::error::{Error, Result};

/// A list of fields with their types. A checkpoint opens only in a model that has the same layout.
///
/// See [`Stored`](trait@crate::Stored) for an example.
#[derive(Debug, Default)]
pub struct Layout {
    /// Each field's path and type.
    fields: Vec<(String, String)>,
    /// The position in `fields` of the field that is being described.
    current: Option<usize>,
    /// The types that are being described, so that the description of a recursive type ends.
    open: Vec<&'static str>,
    failure: Option<Error>,
}

impl Layout {
    /// Says that a value of type `T` comes next.
    ///
    /// See [`Stored`](trait@crate::Stored) for an example.
    pub fn field<T: Stored>(&mut self, name: &str) {
        self.group(name, T::layout);
    }

    /// Adds a field called `name`, whose type and inner fields are whatever `describe` adds.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// use siren::extending::Layout;
    ///
    /// // Describes the fields `range.low` and `range.high`.
    /// fn layout(layout: &mut Layout) {
    ///     layout.group("range", |layout| {
    ///         layout.field::<f64>("low");
    ///         layout.field::<f64>("high");
    ///     });
    /// }
    /// # layout(&mut Layout::default());
    /// ```
    pub fn group(&mut self, name: &str, describe: impl FnOnce(&mut Self)) {
        let outer = self.enter(name);
        describe(self);
        self.current = outer;
    }

    /// Starts a field inside the current one, and returns the position of the outer field.
    fn enter(&mut self, name: &str) -> Option<usize> {
        let path = self.current.map_or_else(|| name.to_owned(), |outer| format!("{}.{name}", self.fields[outer].0));
        self.fields.push((path, String::new()));
        self.current.replace(self.fields.len() - 1)
    }

    /// Adds a word to the type of the current field.
    ///
    /// See [`Stored`](trait@crate::Stored) for an example.
    pub fn name(&mut self, name: &str) {
        if let Some((_, ty)) = self.current.map(|current| &mut self.fields[current]) {
            ty.extend([if ty.is_empty() { "" } else { " " }, name]);
        }
    }

    #[doc(hidden)]
    pub fn once<T>(&mut self, describe: impl FnOnce(&mut Self)) {
        let name = std::any::type_name::<T>();
        if self.open.contains(&name) {
            return self.name("..");
        }
        self.open.push(name);
        describe(self);
        self.open.pop();
    }

    /// Records that the current field cannot be stored, which makes `finish` fail.
    pub(crate) fn refuse(&mut self, why: &str) {
        let path = self.current.map_or("", |current| &self.fields[current].0);
        self.failure.get_or_insert(Error::usage(format!("a checkpoint cannot hold `{path}`, {why}")));
    }

    pub(crate) fn finish(self) -> Result<Vec<(String, String)>> {
        self.failure.map_or(Ok(self.fields), Err)
    }

    /// Names the first way in which a stored layout differs from that of the model.
    pub(crate) fn compare(stored: &[(String, String)], own: &[(String, String)]) -> Result {
        let at = stored.iter().zip(own).take_while(|(a, b)| a == b).count();
        let lacks = |all: &[(String, String)], path: &str| all.iter().all(|(other, _)| other != path);
        let reason = match (stored.get(at), own.get(at)) {
            (None, None) => return Ok(()),
            (Some((path, _)), Some((other, _))) if lacks(own, path) && lacks(stored, other) => {
                format!("it has `{path}` where this model has `{other}`")
            }
            (Some((path, _)), _) if lacks(own, path) => format!("it has `{path}`, which this model lacks"),
            (_, Some((path, _))) if lacks(stored, path) => format!("it lacks `{path}`"),
            (Some((path, theirs)), Some((other, ours))) if path == other => {
                format!("its `{path}` is `{theirs}`, and this model's is `{ours}`")
            }
            (Some((path, _)), _) | (_, Some((path, _))) => format!("its fields are in another order from `{path}` on"),
        };
        Err(Error::usage(format!("it is of another model, or of another version of this one: {reason}")))
    }
}
