//! Warnings, at the start of a run, of what is allowed but seldom meant.

use super::Located;
use super::plan::Plan;
use super::settings::Edit;
use crate::base::error::Result;
use crate::component::Erased;
use crate::data::value::Role;

/// Runs `init` on a component, and warns if that changes a starting value that the user gave.
pub(super) fn watching_init<'a>(
    plan: &Plan,
    edits: impl Iterator<Item = &'a Edit>,
    part: &mut dyn Erased,
    init: impl FnOnce(&mut dyn Erased) -> Result,
) -> Result {
    let is_plain_state = |found: &Located| {
        found.declaration.role == Role::State && !found.declaration.is_special() && found.each().is_none()
    };
    let states = edits.filter_map(|edit| plan.locate(&edit.name, &[]).ok()).filter(is_plain_state);
    let given: Vec<_> = states.map(|found| (found.observe(part, 0.0), found)).collect();
    init(part)?;
    for (_, found) in given.iter().filter(|(value, found)| found.observe(part, 0.0) != *value) {
        crate::log!(
            crate::base::board::LogType::Warning,
            "`{}` was given a starting value, but `init` has changed it",
            found.name
        );
    }
    Ok(())
}
