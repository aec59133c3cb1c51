//! The span of an axis, and round numbers along it.

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    /// The ends of the axis, or their logarithms if it is logarithmic.
    low: f64,
    high: f64,
    log: bool,
    pub(crate) ticks: Vec<(f64, String)>,
}

/// The smallest number that is 1, 2 or 5 times a power of ten, and at least `rough`.
pub(crate) fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough * (1.0 - 1e-9)).unwrap_or(10.0) * power
}

/// A tick's label, with just the digits that tell it from the next tick, which is `step` away.
fn written(tick: f64, step: f64, largest: f64) -> String {
    let last_digit = (step * 1.001).log10().floor();
    match () {
        () if tick == 0.0 => "0".to_owned(),
        () if (1e-4..1e7).contains(&largest) => format!("{tick:.*}", (-last_digit).max(0.0) as usize),
        () => format!("{tick:.*e}", ((tick.abs() * 1.001).log10().floor() - last_digit).max(0.0) as usize),
    }
}

impl Axis {
    /// An axis over `ends` with about `wanted` ticks. If `roomy`, it extends to the next tick at each end.
    pub(crate) fn new(ends: [f64; 2], wanted: f64, log: bool, roomy: bool) -> Self {
        let [low, high] = ends.map(|end| if log { end.log10() } else { end.clamp(-1e300, 1e300) });
        // A flat line gets some room around it.
        let flat = high - low <= 1e-12 * high.abs().max(1e-280);
        let margin = if flat { if log || high == 0.0 { 1.0 } else { (high.abs() * 0.1).max(1e-280) } } else { 0.0 };
        let (low, high, wanted) = (low - margin, high + margin, wanted.clamp(2.0, 12.0));
        if log && high - low < 1.0 {
            let linear = Self::new([low, high].map(|end| 10_f64.powf(end)), wanted, false, false);
            return Self { low, high, log, ..linear };
        }
        let step = round_step((high - low) / wanted).max(if log { 1.0 } else { 0.0 });
        let (first, last) = (low / step + 1e-9, high / step - 1e-9);
        let (low, high) = if roomy { (first.floor() * step, last.ceil() * step) } else { (low, high) };
        let places = ((low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64).map(|k| k as f64 * step);
        let tick = |at: f64| match 10_f64.powf(at) {
            power if log && low >= -3.0 && high <= 5.0 => (power, written(power, power, power)),
            power if log => (power, format!("1e{at}")),
            _ => (at, written(at, step, low.abs().max(high.abs()))),
        };
        Self { low, high, log, ticks: places.map(tick).filter(|tick| tick.0.is_finite()).collect() }
    }

    /// How far along the axis a value is, from 0 to 1. A logarithmic axis has no place for 0 or less.
    pub(crate) fn share(&self, value: f64) -> Option<f64> {
        let place = if self.log { value.log10() } else { value };
        place.is_finite().then(|| ((place - self.low) / (self.high - self.low)).clamp(0.0, 1.0))
    }

    pub(crate) fn value(&self, share: f64) -> f64 {
        let place = self.low + share * (self.high - self.low);
        if self.log { 10_f64.powf(place) } else { place }
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;

    fn labels(ends: [f64; 2], log: bool, roomy: bool) -> String {
        Axis::new(ends, 5.0, log, roomy).ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels([0.3, 87.0], false, true), "0 20 40 60 80 100");
        assert_eq!(labels([0.3, 87.0], false, false), "20 40 60 80");
        assert_eq!(labels([-0.1, 0.3], false, true), "-0.1 0 0.1 0.2 0.3");
        assert_eq!(labels([0.0, 2e9], false, true), "0 5e8 1.0e9 1.5e9 2.0e9");
        assert_eq!(labels([0.02, 300.0], true, true), "0.01 0.1 1 10 100 1000");
        assert_eq!(labels([1e-9, 1.0], true, true), "1e-10 1e-8 1e-6 1e-4 1e-2 1e0");
        assert_eq!(labels([20.0, 60.0], true, true), "20 30 40 50 60");
    }

    #[test]
    fn any_span_has_a_few_distinct_ticks() {
        let spans = [
            [0.0, 0.0],
            [-5.0, -5.0],
            [1e-200, 3e-200],
            [1e15, 1e15 + 1.0],
            [1e9, 1e9 + 1.0],
            [f64::MIN, f64::MAX],
            [0.0, 5e-324],
        ];
        for ends in spans {
            let axis = Axis::new(ends, 5.0, false, true);
            assert!((2..=8).contains(&axis.ticks.len()), "{axis:?}");
            assert!(axis.ticks.is_sorted_by(|a, b| a.0 < b.0 && a.1 != b.1), "{axis:?}");
        }
    }
}
