//! An equation's states as a flat list, by which the error of an exchange is judged.

/// The states and error tolerances that one equation, or all the instances of one, report for error control.
#[derive(Clone, Debug, Default)]
pub struct Measure {
    pub(crate) values: Vec<f64>,
    /// For each value, the largest magnitude that it has had, or 0 if that is not kept.
    pub(crate) peaks: Vec<f64>,
    /// The floor of the error scale, as a share of the peak. `least` is an absolute floor.
    pub(crate) floor_share: f64,
    pub(crate) least: f64,
    /// The relative error that is allowed in one exchange, to first order.
    pub(crate) tolerance: Option<f64>,
    /// How many steps the busiest solver has taken in the run.
    pub(crate) solver_steps: u64,
    /// Whether the solution is random, so that an interval cannot be tried twice.
    pub(crate) is_random: bool,
    /// Whether its states are counts that jump.
    pub(crate) has_jumps: bool,
    /// Whether the equation has events or reads the time, so that its outputs may change with no warning.
    pub(crate) is_abrupt: bool,
}

impl Measure {
    pub(crate) fn clear(&mut self) {
        let (mut values, mut peaks) = (std::mem::take(&mut self.values), std::mem::take(&mut self.peaks));
        values.clear();
        peaks.clear();
        *self = Self { values, peaks, ..Self::default() };
    }

    pub(crate) fn tolerate(&mut self, tolerance: f64) {
        self.tolerance = Some(tolerance.clamp(1e-7, 1e-2).min(self.tolerance.unwrap_or(1.0)));
    }

    /// Adds the counts of a jump process.
    pub fn add_counts(&mut self, counts: Vec<f64>) {
        self.peaks.resize(self.peaks.len() + counts.len(), 0.0);
        self.values.extend(counts);
    }
}
