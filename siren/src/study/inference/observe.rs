//! How observations scatter around a model.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use libm::lgamma;

use crate::base::error::{Error, Result};
use crate::compute::math::{exp, ln, ln_1p};
use crate::compute::random::{Random, Stream};
use crate::data::value::Value;
use crate::study::config::syntax::{assignment, call, finite};

#[derive(Clone)]
pub(super) enum Family {
    Poisson,
    NegativeBinomial,
    Binomial,
    Normal,
    Lognormal,
    Own(Arc<dyn Fn(f64, f64) -> f64 + Send + Sync>),
}

const FAMILIES: [Family; 5] =
    [Family::Poisson, Family::NegativeBinomial, Family::Binomial, Family::Normal, Family::Lognormal];
pub(super) const REPORTING: &str = "reporting";

/// A number in an [`Observe`]: an `f64` converts into a fixed one, and a `&str` into the name of a prior or a parameter.
///
/// An argument that is not given takes the prior `VARIABLE.ARGUMENT`, such as `cases.reporting`, if there is one.
///
/// See [`Observe`] for an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// This number.
    Fixed(f64),
    /// Whatever has this name.
    Named(String),
}

impl From<f64> for Argument {
    fn from(number: f64) -> Self {
        Self::Fixed(number)
    }
}

impl From<&str> for Argument {
    fn from(name: &str) -> Self {
        Self::Named(name.to_owned())
    }
}

/// How the data scatter around a variable of the model.
///
/// Their middle is the variable times a [reporting](Self::reporting) rate, which is 1 by default. A dispersion or a
/// standard deviation that is not given is inferred, from a wide prior.
///
/// ```
/// # use siren::prelude::*;
/// let inference = Inference::from_data("weekly.csv")
///     .observe("deaths", Observe::poisson())
///     .observe("cases", Observe::negative_binomial().dispersion(10.0).reporting("seen"))
///     .prior("seen", Prior::beta(2.0, 6.0))
///     .observe("admitted", Observe::binomial().reporting(0.9))
///     .observe("prevalence", Observe::binomial().trials(500.0))
///     .observe("mass", Observe::normal().sd(0.2))
///     .observe("titre", Observe::lognormal())
///     .observe("height", Observe::with(|model, seen| -(model - seen).abs()));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Observe {
    pub(super) family: Family,
    pub(super) arguments: Vec<(&'static str, Argument)>,
}

impl Observe {
    fn of(family: Family) -> Self {
        Self { family, arguments: Vec::new() }
    }

    /// Counts, whose variance is their mean.
    ///
    /// See [`Observe`] for an example.
    pub fn poisson() -> Self {
        Self::of(Family::Poisson)
    }

    /// Counts, whose variance is `mean + mean² / dispersion`.
    ///
    /// See [`Observe`] for an example.
    pub fn negative_binomial() -> Self {
        Self::of(Family::NegativeBinomial)
    }

    /// How many of the variable's count were reported. With [`trials`](Self::trials), it is how many of those succeeded,
    /// with the variable times the reporting rate as their chance.
    ///
    /// See [`Observe`] for an example.
    pub fn binomial() -> Self {
        Self::of(Family::Binomial)
    }

    /// Measurements with normal errors.
    ///
    /// See [`Observe`] for an example.
    pub fn normal() -> Self {
        Self::of(Family::Normal)
    }

    /// Measurements whose logarithms have normal errors.
    ///
    /// See [`Observe`] for an example.
    pub fn lognormal() -> Self {
        Self::of(Family::Lognormal)
    }

    /// Any log-likelihood of one observation, from the model's value and the observed one.
    ///
    /// See [`Observe`] for an example.
    pub fn with(log_likelihood: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self::of(Family::Own(Arc::new(log_likelihood)))
    }

    fn given(mut self, key: &'static str, argument: impl Into<Argument>) -> Self {
        self.arguments.retain(|&(earlier, _)| earlier != key);
        self.arguments.push((key, argument.into()));
        self
    }

    /// Sets the factor from the variable to what is observed, such as the share of cases that is reported.
    ///
    /// See [`Observe`] for an example.
    pub fn reporting(self, rate: impl Into<Argument>) -> Self {
        self.given(REPORTING, rate)
    }

    /// Sets the dispersion of negative binomial counts. The larger it is, the nearer they are to Poisson.
    ///
    /// See [`Observe`] for an example.
    pub fn dispersion(self, dispersion: impl Into<Argument>) -> Self {
        self.given("dispersion", dispersion)
    }

    /// Sets the standard deviation of normal measurements, or of the logarithms of lognormal ones.
    ///
    /// See [`Observe`] for an example.
    pub fn sd(self, sd: impl Into<Argument>) -> Self {
        self.given("sd", sd)
    }

    /// Sets the number of trials of binomial counts.
    ///
    /// See [`Observe`] for an example.
    pub fn trials(self, trials: impl Into<Argument>) -> Self {
        self.given("trials", trials)
    }

    /// Reads a family with any arguments, such as `negative_binomial(reporting=0.3, dispersion=k)`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (name, arguments) =
            call(text, &FAMILIES.each_ref().map(Family::name), "there are no observations that are")?;
        let family = FAMILIES.into_iter().find(|family| family.name() == name).unwrap_or(Family::Poisson);
        arguments.into_iter().try_fold(Self::of(family), |observe, argument| {
            let example = || Error::usage(format!("name each argument, as in `{name}({REPORTING}=0.3)`"));
            let (key, value) = assignment(argument).map_err(|_| example())?;
            let (key, value) = (observe.family.key(key)?, value.trim());
            match value.starts_with(char::is_alphabetic) {
                true => Ok(observe.given(key, value)),
                false => finite(value).map(|number| observe.given(key, number)),
            }
        })
    }
}

impl fmt::Display for Observe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |(key, argument): &(&str, Argument)| match argument {
            Argument::Fixed(number) => format!("{key}={}", Value::Float(*number)),
            Argument::Named(name) => format!("{key}={name}"),
        };
        match Vec::from_iter(self.arguments.iter().map(written)).join(", ") {
            arguments if arguments.is_empty() => f.write_str(self.family.name()),
            arguments => write!(f, "{}({arguments})", self.family.name()),
        }
    }
}

impl fmt::Debug for Observe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Family {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Poisson => "poisson",
            Self::NegativeBinomial => "negative_binomial",
            Self::Binomial => "binomial",
            Self::Normal => "normal",
            Self::Lognormal => "lognormal",
            Self::Own(_) => "a function",
        }
    }

    /// The name of the argument that the family has beside the reporting rate.
    pub(super) fn second(&self) -> Option<&'static str> {
        match self {
            Self::Poisson | Self::Own(_) => None,
            Self::NegativeBinomial => Some("dispersion"),
            Self::Binomial => Some("trials"),
            Self::Normal | Self::Lognormal => Some("sd"),
        }
    }

    /// The family's argument of this name.
    pub(super) fn key(&self, name: &str) -> Result<&'static str> {
        let keys = || [REPORTING].into_iter().chain(self.second());
        let unknown = || Error::unknown(&format!("`{}` has no argument", self.name()), name, keys());
        keys().find(|&key| key == name).ok_or_else(unknown)
    }

    /// Why the family never gives a value, if it never does.
    pub(super) fn objection(&self, value: f64) -> Option<String> {
        match self {
            Self::Poisson | Self::NegativeBinomial | Self::Binomial if value < 0.0 || value.fract() != 0.0 => {
                Some(format!("{value} is not a count, as `{}` needs", self.name()))
            }
            Self::Lognormal if value <= 0.0 => Some(format!("{value} is not above 0, as `lognormal` needs")),
            _ => None,
        }
    }
}

/// A family with numbers for its arguments.
pub(super) struct Law<'a> {
    pub(super) family: &'a Family,
    pub(super) reporting: f64,
    /// The [second](Family::second) argument, if it has one.
    pub(super) second: Option<f64>,
    /// The least mean of a Poisson count.
    pub(super) floor: f64,
}

/// `count * ln(chance)`, which is 0 for a count of 0.
#[inline]
fn ln_power(chance: f64, count: f64) -> f64 {
    if count == 0.0 { 0.0 } else { count * ln(chance) }
}

fn ln_binomial(trials: f64, chance: f64, seen: f64) -> f64 {
    if seen > trials || chance > 1.0 {
        return f64::NEG_INFINITY;
    }
    lgamma(trials + 1.0) - lgamma(trials - seen + 1.0) + ln_power(chance, seen) + ln_power(1.0 - chance, trials - seen)
}

impl Law<'_> {
    pub(super) fn is_valid(&self) -> bool {
        let is_positive = |x: f64| x > 0.0 && x.is_finite();
        let is_chance = !matches!((self.family, self.second), (Family::Binomial, None)) || self.reporting <= 1.0;
        is_positive(self.reporting) && is_chance && self.second.is_none_or(is_positive)
    }

    /// The log-likelihood of an observation, as a function of the model's value.
    pub(super) fn log_likelihood(&self, seen: f64) -> impl Fn(f64) -> f64 {
        let second = self.second.unwrap_or(f64::NAN);
        let (constant, middle) = match self.family {
            Family::Poisson | Family::Binomial => (-lgamma(seen + 1.0), seen),
            Family::NegativeBinomial => (lgamma(seen + second) - lgamma(second) - lgamma(seen + 1.0), seen),
            Family::Normal => (-ln(second * TAU.sqrt()), seen),
            Family::Lognormal => (-ln(seen * second * TAU.sqrt()), ln(seen)),
            Family::Own(_) => (0.0, seen),
        };
        move |model| {
            // A solver may leave a count a little below 0.
            let (level, mean) = (self.reporting * model, (self.reporting * model).max(self.floor));
            let normal = |level: f64| -0.5 * ((middle - level) / second) * ((middle - level) / second);
            constant
                + match self.family {
                    Family::Poisson => ln_power(mean, seen) - mean,
                    Family::NegativeBinomial => ln_power(mean / (mean + second), seen) - second * ln_1p(mean / second),
                    Family::Binomial if self.second.is_some() => ln_binomial(second, mean, seen),
                    Family::Binomial => ln_binomial(model.max(0.0), self.reporting, seen),
                    Family::Normal => normal(level),
                    Family::Lognormal => normal(ln(mean)),
                    Family::Own(own) => own(level, seen),
                }
        }
    }

    /// The middle of the observations of a model's value.
    pub(super) fn middle(&self, model: f64) -> f64 {
        self.reporting * model * self.second.filter(|_| matches!(self.family, Family::Binomial)).unwrap_or(1.0)
    }

    /// An observation of a model's value. A user's own function cannot be drawn from, and gives the middle.
    pub(super) fn draw(&self, model: f64, rng: &mut Stream) -> f64 {
        /// Above this, a count does not fit the generator's type, and its own noise is too small to matter.
        const LARGE: f64 = 1e9;
        let (middle, second) = (self.middle(model), self.second.unwrap_or(f64::NAN));
        let poisson =
            |mean: f64, rng: &mut Stream| if mean < LARGE { rng.poisson(mean.max(0.0)).into() } else { mean.round() };
        match self.family {
            _ if !middle.is_finite() => f64::NAN,
            Family::Poisson => poisson(middle, rng),
            Family::NegativeBinomial => poisson(middle * rng.gamma(second, 1.0 / second), rng),
            Family::Binomial => match self.second.map_or((model, self.reporting), |trials| (trials, middle / trials)) {
                (trials, _) if trials >= LARGE => poisson(middle, rng),
                (trials, chance) => rng.binomial(trials.round() as u32, chance.clamp(0.0, 1.0)).into(),
            },
            Family::Normal => rng.normal(middle, second),
            Family::Lognormal => middle * exp(rng.normal(0.0, second)),
            Family::Own(_) => middle,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::study::factor::stream;

    /// The model's value is 12, of which a quarter is reported.
    #[test]
    fn each_law_adds_up_to_one_with_its_moments_and_draws_have_them_too() {
        let spread = exp(0.25) * (exp(0.25) - 1.0);
        for (family, reporting, second, step, mean, variance) in [
            (Family::Poisson, 0.25, None, 1.0, 3.0, 3.0),
            (Family::NegativeBinomial, 0.25, Some(1.5), 1.0, 3.0, 9.0),
            (Family::Binomial, 0.25, None, 1.0, 3.0, 2.25),
            (Family::Binomial, 0.025, Some(20.0), 1.0, 6.0, 4.2),
            (Family::Normal, 0.25, Some(0.4), 0.01, 3.0, 0.16),
            (Family::Lognormal, 0.25, Some(0.5), 0.01, 3.0 * exp(0.125), 9.0 * spread),
        ] {
            let (law, mut rng) = (Law { family: &family, reporting, second, floor: 0.0 }, stream(2));
            let grid = || (0..20_000).map(|k| f64::from(k) * step).filter(|&seen| family.objection(seen).is_none());
            let moment = |power: i32| -> f64 {
                grid().map(|seen| step * exp(law.log_likelihood(seen)(12.0)) * (seen - mean).powi(power)).sum()
            };
            let errors = [moment(0) - 1.0, moment(1), moment(2) - variance];
            assert!(errors.iter().all(|error| error.abs() < 1e-6), "{}: {errors:?}", family.name());
            let drawn = Vec::from_iter((0..20_000).map(|_| law.draw(12.0, &mut rng) - mean));
            let [first, second] = [1, 2].map(|power| drawn.iter().map(|x| x.powi(power)).sum::<f64>() / 2e4);
            assert!(first.abs() < 4.0 * (variance / 2e4).sqrt(), "{}", family.name());
            assert!((second - variance).abs() < 4.0 * ((moment(4) - variance * variance) / 2e4).sqrt());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_read_can_be_written_and_read_again(
            text in r"(poisson|Negative-binomial|binomial|normal|é)[(]?( ?(sd|trials|reporting|x)=?(0.5|k|é|-|1e3)?,?){0,3}[)]?",
        ) {
            if let Ok(observe) = Observe::parse(&text) {
                let again = Observe::parse(&observe.to_string()).unwrap();
                prop_assert_eq!((again.family.name(), again.arguments), (observe.family.name(), observe.arguments));
            }
        }
    }
}
