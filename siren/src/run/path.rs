//! The peak and the mean of a variable over a run.

use crate::data::value::Value;

/// The peak and the time integral of one number so far. Times when the number is missing or NaN do not count.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathSummary {
    /// The largest value, and the time at which it first occurred.
    pub(crate) peak: Option<(Value, f64)>,
    previous: Option<(f64, f64)>,
    area: f64,
    duration: f64,
}

fn number(value: &Value) -> Option<f64> {
    value.as_number().filter(|number| !number.is_nan())
}

impl PathSummary {
    /// The mean over time, if any time has passed.
    pub(crate) fn mean(&self) -> Option<f64> {
        (self.duration > 0.0).then(|| self.area / self.duration)
    }

    pub(super) fn raise(&mut self, time: f64, value: &Value) {
        if number(value) > self.peak.as_ref().and_then(|(peak, _)| peak.as_number()) {
            self.peak = Some((value.clone(), time));
        }
    }

    /// Adds the value at a sync, assuming a straight line from the previous value.
    pub(crate) fn see(&mut self, time: f64, value: &Value) {
        self.raise(time, value);
        if let Some(((before, a), b)) = self.previous.zip(number(value)).filter(|&((before, _), _)| before < time) {
            self.area += (time - before) * (a + b) / 2.0;
            self.duration += time - before;
        }
        self.previous = number(value).map(|number| (time, number));
    }

    /// Adopts a finer summary of the same run, if that covers any time. The higher of the two peaks is kept.
    pub(crate) fn refine(&mut self, closer: &Self) {
        if closer.duration > 0.0 {
            let coarse = std::mem::replace(self, closer.clone());
            coarse.peak.iter().for_each(|(value, time)| self.raise(*time, value));
        }
    }

    /// Adds five evenly spaced values from an interval in which the path is likely to be smooth.
    pub(super) fn see_stretch(&mut self, [from, to]: [f64; 2], values: [&Value; 5]) {
        let time = |x: f64| from + (to - from) * x / 4.0;
        values.iter().zip(0..).for_each(|(value, k)| self.raise(time(f64::from(k)), value));
        let [Some(a), Some(b), Some(c), Some(d), Some(e)] = values.map(number) else { return };
        // Boole's rule.
        self.area += (to - from) * (c + (7.0 * ((a - c) + (e - c)) + 32.0 * ((b - c) + (d - c))) / 90.0);
        self.duration += to - from;

        // The top of the parabola through the highest three, unless the path bends too unevenly for that.
        let y = [a, b, c, d, e];
        let k = (0..5).max_by(|&i, &j| y[i].total_cmp(&y[j])).unwrap_or(2).clamp(1, 3);
        let bends = [1, 2, 3].map(|i| y[i - 1] - 2.0 * y[i] + y[i + 1]);
        let (slope, bend) = (0.5 * (y[k + 1] - y[k - 1]), bends[k - 1]);
        let is_even = bends.iter().all(|other| (other - bend).abs() < -0.5 * bend);
        let x = k as f64 - slope / bend;
        if matches!(values[k], Value::Float(_)) && is_even && (0.0..=4.0).contains(&x) {
            self.raise(time(x), &Value::Float(y[k] - 0.5 * slope * slope / bend));
        }
    }
}
