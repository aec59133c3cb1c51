//! What only some components can do. A [`Component`](super::Component) lends itself as each of these that it is.

use super::Measure;

/// An equation, whose states a solver integrates.
pub trait Integrated {
    /// Whether its time step was given. If not, Siren chooses when it exchanges values with other equations.
    fn has_timestep(&self) -> bool;

    /// Whether it has events at set times.
    fn is_timetabled(&self) -> bool;

    /// Whether it has states that follow from its other variables.
    fn has_constraints(&self) -> bool;

    /// Brings such states up to date after a write.
    fn settle(&mut self);

    /// Lists the states by which the error of an exchange is judged.
    fn measure(&self, out: &mut Measure);

    /// After a [`seek`](super::Component::seek): how far its path is sure to be smooth, if it knows.
    fn horizon(&self) -> Option<f64>;

    /// Says that its states have been set to those at `time`, with no step.
    fn skip_to(&mut self, time: f64);
}

/// Values over time. It has no clock of its own, and is told the problem's time.
pub trait Series {
    /// Takes on its value at `time`.
    fn skip_to(&mut self, time: f64);

    /// The first time later than `after` at which its value jumps or bends.
    fn next_change(&self, after: f64) -> f64;

    /// Whether its value also changes between those times.
    fn changes_smoothly(&self) -> bool;

    /// After `init`: the date that is its time 0, and whether the user gave that.
    fn epoch(&self) -> Option<(&str, bool)> {
        None
    }

    /// After `init`: the units that its file gives for its times and for its `value`.
    fn file_units(&self) -> [Option<&str>; 2] {
        [None, None]
    }
}
