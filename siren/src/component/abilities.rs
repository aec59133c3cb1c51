//! Traits for what only some components can do. A [`Component`](super::Component) exposes them through `as_equation`
//! and `as_series`.

use super::Measure;

/// An equation, whose states a solver integrates.
pub trait Integrated {
    /// Whether the equation was given a time step. If not, Siren chooses when it exchanges values with other equations.
    fn has_timestep(&self) -> bool;

    /// Whether the equation has events at set times.
    fn is_timetabled(&self) -> bool;

    /// False if nothing in its step, such as an event, can change a parameter.
    fn may_change_params(&self) -> bool {
        true
    }

    /// Whether the equation has algebraic states, which follow from its other variables.
    fn has_constraints(&self) -> bool;

    /// Recomputes the algebraic states after a variable has been written.
    fn settle(&mut self);

    /// Lists the states by which the error of an exchange is judged.
    fn measure(&self, out: &mut Measure);

    /// After a [`seek`](super::Component::seek): the time up to which the solution is sure to be smooth, if known.
    fn horizon(&self) -> Option<f64>;

    /// Tells the equation that its states have been set to their values at `time`, with no step.
    fn skip_to(&mut self, time: f64);
}

/// A component that gives values over time. It has no clock of its own, and is told the problem's time.
pub trait Series {
    /// Moves the series to its value at `time`.
    fn skip_to(&mut self, time: f64);

    /// The first time later than `after` at which its value jumps or bends.
    fn next_change(&self, after: f64) -> f64;

    /// Whether the value also changes between the times that `next_change` returns.
    fn changes_smoothly(&self) -> bool;

    /// After `init`: the date that is the series' time 0, and whether the user gave that date.
    fn epoch(&self) -> Option<(&str, bool)> {
        None
    }

    /// After `init`: the units that its file gives for its times and for its `value`.
    fn file_units(&self) -> [Option<&str>; 2] {
        [None, None]
    }
}
