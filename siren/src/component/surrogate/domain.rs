//! The inputs of a learned map, and the variables that it assumes to be fixed.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::component::Component;
use crate::compute::math::{exp, ln};
use crate::data::value::{Digest, Role, Value};

/// The most inputs of a map: the number of dimensions that the Sobol sequence has.
const MOST_AXES: usize = sobol_burley::NUM_DIMENSIONS as usize;
pub(super) const TIME: &str = "#time";

/// The bounds of one number. As the user gives them, they may cover every number in a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Axis {
    pub(super) name: String,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) logarithmic: bool,
}

impl Axis {
    #[inline]
    fn warped(&self, value: f64) -> f64 {
        if self.logarithmic { ln(value.max(1e-3 * self.low)) } else { value }
    }

    /// Where a value is, from -1 at one bound to 1 at the other.
    #[inline]
    pub(super) fn scaled(&self, value: f64) -> f64 {
        let low = self.warped(self.low);
        2.0 * (self.warped(value) - low) / (self.warped(self.high) - low) - 1.0
    }

    /// The inverse of `scaled`. A result for -1 to 1 stays inside the bounds, whatever the rounding.
    #[inline]
    pub(super) fn unscaled(&self, place: f64) -> f64 {
        let low = self.warped(self.low);
        let warped = low + 0.5 * (place + 1.0) * (self.warped(self.high) - low);
        let value = if self.logarithmic { exp(warped) } else { warped };
        if place.abs() <= 1.0 { value.clamp(self.low, self.high) } else { value }
    }
}

/// A parameter, input or setting with no bounds, and the value that it had in training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fixed {
    pub(super) name: String,
    /// The value as text, for messages. It does not show all of a grid, so the digest is what is compared.
    pub(super) value: String,
    pub(super) digest: String,
}

fn digest_of(component: &impl Component, variable: usize) -> u64 {
    let mut digest = Digest::new();
    component.digest_variable(variable, &mut digest);
    digest.finish()
}

/// The axes of a map, and the variables that they come from.
#[derive(Debug)]
pub(super) struct Domain {
    /// The map's inputs: the states first, and the time last.
    pub(super) axes: Vec<Axis>,
    pub(super) states: usize,
    pub(super) timed: bool,
    /// The index of each variable that has axes, and how many it has.
    sources: Vec<(usize, usize)>,
    /// The index of each variable that has no axes, and the digest of its value in training.
    pub(super) fixed: Vec<(usize, u64)>,
}

impl Domain {
    /// Matches `bounds` to the variables of `component`, which must have had its `init`.
    pub(super) fn new<C: Component>(component: &C, bounds: &[Axis]) -> Result<Self> {
        for Axis { name, low, high, logarithmic } in bounds {
            if !(low < high && (high - low).is_finite()) || (*logarithmic && *low <= 0.0) {
                let rule = if *logarithmic { "finite, above 0" } else { "finite" };
                return Err(Error::usage(format!(
                    "the bounds of `{name}` must be {rule} and in order, not {low:?}..={high:?}"
                )));
            }
        }
        let mut known = vec![TIME.to_owned()];
        let (mut axes, mut sources, mut fixed, mut states) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut stored: Vec<_> =
            C::VARIABLES.iter().enumerate().filter(|(_, it)| it.role != Role::Output && !it.is_special()).collect();
        stored.sort_by_key(|(_, variable)| variable.role != Role::State);
        for (index, variable) in stored {
            let (name, value, is_state) = (variable.name, component.get(index), variable.role == Role::State);
            let mut count = 0;
            value.each_float(&mut |_| count += 1);
            if is_state && count == 0 {
                return Err(Error::usage(format!(
                    "a surrogate learns only states made of floats, and `{name}` is a `{}`",
                    variable.ty
                )));
            } else if is_state && axes.len() + count > MOST_AXES {
                return Err(too_many());
            }
            let part = |k| if matches!(value, Value::Float(_)) { name.to_owned() } else { format!("{name}[{k}]") };
            let parts: Vec<_> = (0..count.min(MOST_AXES + 1)).map(part).collect();
            let find = |name: &str| bounds.iter().rfind(|bound| bound.name == name);
            let found: Vec<_> = parts.iter().map(|part| find(part).or(find(name))).collect();
            if !is_state && variable.role != Role::Input && found.iter().all(Option::is_none) {
                fixed.push((index, digest_of(component, index)));
            } else if let Some(bare) =
                found.iter().position(Option::is_none).filter(|_| is_spelt_right(bounds, C::VARIABLES))
            {
                let bare = if found.iter().all(Option::is_none) { name } else { &parts[bare] };
                return Err(Error::usage(format!(
                    "`{bare}` has no bounds; add `.bounds(\"{bare}\", low..=high)` to the surrogate"
                )));
            } else if count == 0 {
                fixed.push((index, digest_of(component, index)));
            } else {
                axes.extend(
                    parts
                        .iter()
                        .zip(found.into_iter().flatten())
                        .map(|(part, bound)| Axis { name: part.clone(), ..bound.clone() }),
                );
                sources.push((index, count));
                states = if is_state { axes.len() } else { states };
            }
            known.extend((count > 0).then(|| name.to_owned()).into_iter().chain(parts));
        }
        if let Some(stray) = bounds.iter().find(|bound| !known.contains(&bound.name)) {
            return Err(Error::unknown(
                "there is no float to give bounds to called",
                &stray.name,
                known.iter().map(|name| &**name),
            ));
        }
        let time = bounds.iter().rfind(|bound| bound.name == TIME);
        axes.extend(time.cloned());
        match states {
            0 => Err(Error::usage("the component has no `#[state]` for a surrogate to learn")),
            _ if axes.len() > MOST_AXES => Err(too_many()),
            _ => Ok(Self { axes, states, timed: time.is_some(), sources, fixed }),
        }
    }

    /// Describes the variables with no bounds, for the map's file.
    pub(super) fn describe_fixed<C: Component>(&self, component: &C) -> Vec<Fixed> {
        let describe = |&(index, digest): &(usize, u64)| Fixed {
            name: C::VARIABLES[index].name.to_owned(),
            value: component.get(index).to_string().chars().take(80).collect(),
            digest: format!("{digest:016x}"),
        };
        self.fixed.iter().map(describe).collect()
    }

    /// The first variable with no bounds that is not as it was in training.
    pub(super) fn changed(&self, component: &impl Component) -> Option<usize> {
        self.fixed.iter().find(|&&(index, digest)| digest_of(component, index) != digest).map(|&(index, _)| index)
    }

    /// Appends a number for each axis to `row`. If a variable has changed its length, its numbers are NaN.
    #[inline]
    pub(super) fn read(&self, component: &impl Component, time: f64, row: &mut Vec<f64>) {
        for &(index, count) in &self.sources {
            let start = row.len();
            component.get(index).each_float(&mut |number| row.push(number));
            if row.len() != start + count {
                row.truncate(start);
                row.resize(start + count, f64::NAN);
            }
        }
        row.extend(self.timed.then_some(time));
    }

    /// Writes the numbers of the variables that `chosen` picks, as far as `row` goes.
    #[inline]
    pub(super) fn write<C: Component>(
        &self,
        component: &mut C,
        mut row: &[f64],
        chosen: impl Fn(Role) -> bool,
    ) -> Result {
        for &(index, count) in &self.sources {
            let Some(mut own) = row.split_off(..count).map(|own| own.iter()) else { break };
            if chosen(C::VARIABLES[index].role) {
                let value = component.get(index).map_floats(&mut |old| own.next().copied().unwrap_or(old));
                component
                    .set(index, &value)
                    .map_err(|error| error.within(format!("`{}`", C::VARIABLES[index].name)))?;
            }
        }
        Ok(())
    }
}

/// Whether every bound names a known variable. If not, the misspelling is the error to report, and not the variable
/// that it leaves without bounds.
fn is_spelt_right(bounds: &[Axis], variables: &[crate::data::value::Variable]) -> bool {
    let is_known = |name: &str| name == TIME || variables.iter().any(|variable| variable.name == name);
    bounds.iter().all(|bound| bound.name.split('[').next().is_some_and(is_known))
}

fn too_many() -> Error {
    Error::usage(format!("a surrogate takes at most {MOST_AXES} numbers"))
}

stored!("Axis" for Axis { name, low, high, logarithmic });
stored!("Domain" for Domain { axes, states, timed, sources, fixed });
