//! Checking the units in a file's headers against those of the components that it feeds, or is compared with.
//!
//! A component does not declare its unit of time, but its variables often show it, as a rate in `1/day` does.

use super::plan::Plan;
use super::{Problem, Timing};
use crate::base::error::{Error, Result};
use crate::component::Erased;
use crate::data::files::is_same_unit;
use crate::data::value::{Role, Variable, unit};

/// The units of time, each with its length in seconds.
const TIME_UNITS: [(&str, f64); 8] = [
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("h", 3600.0),
    ("day", 86_400.0),
    ("week", 604_800.0),
    ("month", 2_629_800.0),
    ("year", 31_557_600.0),
];

/// Whether a variable's unit implies the unit `time`: as a duration, a rate, or the rate of change of a state.
fn shows(time: &str, variable: &Variable, all: &[Variable]) -> bool {
    let states = all.iter().filter(|it| it.role == Role::State && !it.unit.is_empty()).map(|it| it.unit);
    let rates = states.chain(["1"]).map(|state| format!("({state})/{time}"));
    !variable.unit.is_empty() && rates.chain([time.to_owned()]).any(|it| unit::agree(variable.unit, &it))
}

impl Plan {
    /// Fails if a file's times are in the unit `written` and the variables of `component` imply another. One unit of
    /// the file's time is `scale` units of the problem's.
    fn check_time_unit(&self, written: &str, scale: f64, component: usize, timings: &[Timing]) -> Result {
        let Some(&(_, seconds)) = TIME_UNITS.iter().find(|(name, _)| is_same_unit(written, name)) else {
            return Ok(());
        };
        let (entry, needed) = (&self.entries[component], seconds / scale * timings[component].timescale);
        let shown = |&(time, length): &(&'static str, f64)| {
            Some((entry.variables.iter().find(|variable| shows(time, variable, entry.variables))?, length))
        };
        let mut signs = TIME_UNITS.iter().filter_map(shown);
        match signs.clone().next().filter(|_| signs.all(|(_, length)| (length / needed - 1.0).abs() > 0.02)) {
            Some((Variable { name, unit, .. }, _)) => {
                Err(Error::usage(format!("its times are in `{written}`, but `{}.{name}` is in `{unit}`", entry.name)))
            }
            None => Ok(()),
        }
    }

    /// Checks the units of each initialised time series against the components that it is connected to.
    pub(super) fn check_file_units<'a>(&self, part: impl Fn(usize) -> &'a dyn Erased, timings: &[Timing]) -> Result {
        for connection in &self.connections {
            for (place, source) in
                connection.inputs.iter().enumerate().filter(|(_, it)| it.declaration.role == Role::Output)
            {
                let (series, [time, value]) = (
                    source.component,
                    part(source.component).as_series().map_or([None; 2], |series| series.file_units()),
                );
                let blame = |error: Error| error.within(format!("the file of `{}`", self.entries[series].name));
                let target = connection.outputs.get(place).filter(|_| !connection.converts);
                if let Some((written, target)) =
                    value.zip(target).filter(|(it, target)| !is_same_unit(it, target.declaration.unit))
                {
                    return Err(blame(Error::usage(format!(
                        "its values are in `{written}`, but `{}` is in `{}`; convert them with `via`",
                        target.name, target.declaration.unit
                    ))));
                }
                for (written, target) in
                    time.into_iter().flat_map(|time| connection.outputs.iter().map(move |it| (time, it)))
                {
                    let checked = self.check_time_unit(written, timings[series].timescale, target.component, timings);
                    checked.map_err(|error| {
                        blame(error.advising("give the series a `timescale`, or take the unit out of its header"))
                    })?;
                }
            }
        }
        Ok(())
    }
}

impl Problem {
    /// Refuses observations of a `component` whose times are in another unit than its own.
    pub(crate) fn check_time_unit(&self, written: &str, component: usize) -> Result {
        self.plan.check_time_unit(written, 1.0, component, &self.timings)
    }
}
