//! Prior distributions.
//!
//! A sampler moves in *free* coordinates, in which each prior covers all real numbers and has a spread of about 1.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::base::error::{Error, Result};
use crate::compute::math::{exp, ln, ln_1p};
use crate::compute::random::{Random, Stream};
use crate::data::value::Value;
use crate::study::Interval;
use crate::study::config::syntax::{call, finite};

/// What is believed of a number before the data are seen. A range or an [`Interval`] converts into one.
///
/// Where a prior reaches beyond a parameter's declared range, it is cut off there.
///
/// ```
/// # use siren::prelude::*;
/// let inference = Inference::from_data("counts.csv")
///     .prior("beta", 0.5..5.0)
///     .prior("import", Prior::log_uniform(0.001, 1.0))
///     .prior("delay", Prior::normal(4.0, 0.5))
///     .prior("gamma", Prior::lognormal(-1.0, 0.3))
///     .prior("i", Prior::gamma(2.0, 5.0))
///     .prior("i.reporting", Prior::beta(2.0, 6.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prior(pub(super) Shape);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Within(Interval),
    Normal(f64, f64),
    Lognormal(f64, f64),
    Gamma(f64, f64),
    Beta(f64, f64),
}

/// The logarithm of [`logistic`].
fn ln_logistic(free: f64) -> f64 {
    free.min(0.0) - ln_1p(exp(-free.abs()))
}

pub(super) fn logistic(free: f64) -> f64 {
    1.0 / (1.0 + exp(-free))
}

impl Prior {
    /// Uniform in the logarithm, so that each factor of ten is as likely as another.
    ///
    /// See [`Prior`] for an example.
    pub fn log_uniform(low: f64, high: f64) -> Self {
        Interval::log(low..=high).into()
    }

    /// Normal, with this mean and standard deviation.
    ///
    /// See [`Prior`] for an example.
    pub fn normal(mean: f64, sd: f64) -> Self {
        Self(Shape::Normal(mean, sd))
    }

    /// With a logarithm that is normal, with the mean `mu` and the standard deviation `sigma`.
    ///
    /// See [`Prior`] for an example.
    pub fn lognormal(mu: f64, sigma: f64) -> Self {
        Self(Shape::Lognormal(mu, sigma))
    }

    /// Gamma, with the mean `shape * scale`.
    ///
    /// See [`Prior`] for an example.
    pub fn gamma(shape: f64, scale: f64) -> Self {
        Self(Shape::Gamma(shape, scale))
    }

    /// Beta, from 0 to 1, with the mean `a / (a + b)`.
    ///
    /// See [`Prior`] for an example.
    pub fn beta(a: f64, b: f64) -> Self {
        Self(Shape::Beta(a, b))
    }

    /// Reads an interval, or a distribution such as `normal(4, 0.5)`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        const NAMES: [&str; 6] = ["uniform", "log_uniform", "normal", "lognormal", "gamma", "beta"];
        if !text.trim().starts_with(char::is_alphabetic) {
            return Interval::parse(text).map(Self::from);
        }
        let (name, arguments) = call(text, &NAMES, "there is no prior")?;
        let [a, b] = arguments[..] else {
            return Err(Error::usage(format!("`{name}` takes two numbers, as in `{name}(1, 2)`")));
        };
        let make: [fn(f64, f64) -> Self; 6] = [
            |low, high| (low..=high).into(),
            Self::log_uniform,
            Self::normal,
            Self::lognormal,
            Self::gamma,
            Self::beta,
        ];
        let (a, b) = (finite(a)?, finite(b)?);
        Ok(NAMES.iter().zip(make).find(|(known, _)| **known == name).map_or(Self::normal(a, b), |(_, make)| make(a, b)))
    }

    /// Says why this is no distribution, if it is none.
    pub(super) fn check(self) -> Result<(), String> {
        let is_positive = |x: f64| x > 0.0 && x.is_finite();
        match self.0 {
            Shape::Within(interval) => interval.check(),
            Shape::Normal(middle, spread) | Shape::Lognormal(middle, spread) => (middle.is_finite()
                && is_positive(spread))
            .then_some(())
            .ok_or_else(|| format!("`{self}` needs a finite mean and a standard deviation above 0")),
            Shape::Gamma(a, b) | Shape::Beta(a, b) => (is_positive(a) && is_positive(b))
                .then_some(())
                .ok_or_else(|| format!("`{self}` needs numbers above 0")),
        }
    }

    /// A draw, in free coordinates.
    pub(super) fn draw(self, rng: &mut Stream) -> f64 {
        // The factor keeps the logarithm finite for a tiny shape (Marsaglia and Tsang, 2000).
        let mut ln_gamma = |shape: f64| ln(rng.gamma(shape + 1.0, 1.0)) - rng.exponential(shape);
        match self.0 {
            Shape::Within(_) => ln_gamma(1.0) - ln_gamma(1.0),
            Shape::Beta(a, b) => ln_gamma(a) - ln_gamma(b),
            Shape::Gamma(shape, _) => ln_gamma(shape),
            Shape::Normal(..) | Shape::Lognormal(..) => rng.normal(0.0, 1.0),
        }
    }

    /// The logarithm of the density in free coordinates, apart from a constant.
    pub(super) fn log_density(self, free: f64) -> f64 {
        match self.0 {
            Shape::Within(_) => ln_logistic(free) + ln_logistic(-free),
            Shape::Beta(a, b) => a * ln_logistic(free) + b * ln_logistic(-free),
            Shape::Gamma(shape, _) => shape * free - exp(free),
            Shape::Normal(..) | Shape::Lognormal(..) => -0.5 * free * free,
        }
    }

    /// The number at a free coordinate, rounded if it must be `whole`.
    pub(super) fn value(self, free: f64, whole: bool) -> f64 {
        let value = match self.0 {
            Shape::Within(interval) => interval.at(logistic(free), whole).as_f64().unwrap_or(f64::NAN),
            Shape::Beta(..) => logistic(free),
            Shape::Gamma(_, scale) => scale * exp(free),
            Shape::Normal(mean, sd) => mean + sd * free,
            Shape::Lognormal(mu, sigma) => exp(mu + sigma * free),
        };
        if whole { value.round() + 0.0 } else { value }
    }
}

impl From<Interval> for Prior {
    fn from(interval: Interval) -> Self {
        Self(Shape::Within(interval))
    }
}

impl From<RangeInclusive<f64>> for Prior {
    fn from(range: RangeInclusive<f64>) -> Self {
        Interval::from(range).into()
    }
}

impl From<Range<f64>> for Prior {
    fn from(range: Range<f64>) -> Self {
        Interval::from(range).into()
    }
}

impl fmt::Display for Prior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, a, b) = match self.0 {
            Shape::Within(interval) => return interval.fmt(f),
            Shape::Normal(a, b) => ("normal", a, b),
            Shape::Lognormal(a, b) => ("lognormal", a, b),
            Shape::Gamma(a, b) => ("gamma", a, b),
            Shape::Beta(a, b) => ("beta", a, b),
        };
        write!(f, "{name}({}, {})", Value::Float(a), Value::Float(b))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::study::factor::stream;

    /// Both the draws and the density must give the mean and the variance of the distribution.
    #[test]
    fn each_prior_has_its_moments() {
        let e = std::f64::consts::E;
        for (text, mean, variance) in [
            ("1..4", 2.5, 0.75),
            ("LogUniform(1, 2.718281828459045)", e - 1.0, (e * e - 1.0) / 2.0 - (e - 1.0) * (e - 1.0)),
            ("normal(-3, 2)", -3.0, 4.0),
            ("lognormal(0, 0.5)", exp(0.125), (exp(0.25) - 1.0) * exp(0.25)),
            ("gamma(0.5, 3)", 1.5, 4.5),
            ("beta(2, 6)", 0.25, 12.0 / 576.0),
        ] {
            let (prior, mut rng) = (Prior::parse(text).unwrap(), stream(1));
            let drawn = (0..40_000).map(|_| prior.value(prior.draw(&mut rng), false)).sum::<f64>() / 40_000.0;
            assert!((drawn - mean).abs() < 4.0 * f64::sqrt(variance / 40_000.0), "{text}: {drawn}");
            let moment = |power: i32| -> f64 {
                let grid = (-6000..2000).map(|k| f64::from(k) / 100.0);
                grid.map(|free| exp(prior.log_density(free)) * (prior.value(free, false) - mean).powi(power)).sum()
            };
            assert!((moment(1) / moment(0)).abs() < 1e-6 && (moment(2) / moment(0) - variance).abs() < 1e-6, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_read_can_be_written_and_read_again(
            text in r"(normal|beta|gamma|log_?uniform|é)? ?[(]?(-?[0-9]{1,2}(\.5|e3)?(,|\.\.|:| ){0,2}){0,3}[)]?(:log)?",
        ) {
            if let Ok(prior) = Prior::parse(&text) {
                prop_assert_eq!(Prior::parse(&prior.to_string()), Ok(prior));
            }
        }
    }
}
