//! A parameter that a study varies, and the interval that it varies over.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use super::Study;
use super::config::syntax::finite;
use crate::base::error::{Error, Result};
use crate::compute::math::{exp, ln};
use crate::compute::random::{Key, Purpose, Random, Stream};
use crate::data::value::{Column, Role, Type, Value};
use crate::run::Problem;

/// The values between two ends, to sample or to search. A range such as `0.5..=2.0` converts into it.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
/// # impl Model for Savings {
/// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
/// # }
/// # let study = Study::new(Savings::default(), 3);
/// let sweep = Sweep::default().sample("deposit", Interval::DECLARED).latin(5);
/// let deposits: Vec<f64> = study.sweep(&sweep)?.runs.column("deposit")?;
/// assert!(deposits.iter().all(|deposit| (0.0..=10.0).contains(deposit)));
/// assert_eq!(Interval::from(0.5..=2.5).to_string(), "0.5..2.5");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The low and high ends. `None` stands for the parameter's declared range.
    ends: Option<[f64; 2]>,
    logarithmic: bool,
}

impl Interval {
    /// The `range` in the parameter's attribute, which must have both ends.
    ///
    /// See [`Interval`] for an example.
    pub const DECLARED: Self = Self { ends: None, logarithmic: false };

    /// An interval on a logarithmic scale, in which each factor of ten gets the same share of the samples.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let sweep = Sweep::default().sample("deposit", Interval::log(0.01..=1.0)).latin(10);
    /// let deposits: Vec<f64> = study.sweep(&sweep)?.runs.column("deposit")?;
    /// assert_eq!(deposits.iter().filter(|&&deposit| deposit < 0.1).count(), 5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn log(interval: impl Into<Self>) -> Self {
        Self { logarithmic: true, ..interval.into() }
    }

    /// The value at `share`, from 0 to 1, of the way along. If it must be `whole`, each value gets an equal part.
    pub(super) fn at(self, share: f64, whole: bool) -> Value {
        let [low, high] = self.ends.unwrap_or([f64::NAN; 2]);
        let (low, high) = if whole { (low.ceil(), high.floor()) } else { (low, high) };
        let past = high + f64::from(u8::from(whole));
        let value =
            if self.logarithmic { exp(ln(low) + share * (ln(past) - ln(low))) } else { low + share * (past - low) };
        let value = value.max(low).min(high);
        if whole { Value::Int(value.floor() as i128) } else { Value::Float(value) }
    }

    /// Fails unless the interval rises between finite ends, which are above 0 if it is logarithmic.
    pub(super) fn check(self) -> Result<(), String> {
        match self.ends {
            None => Err("it has no declared range, so give both ends".to_owned()),
            Some([low, high]) if !(low < high && (high - low).is_finite()) => {
                Err(format!("an interval must rise between finite ends, and not go from {low} to {high}"))
            }
            Some([low, _]) if self.logarithmic && low <= 0.0 => {
                Err("a logarithmic interval must be above 0".to_owned())
            }
            Some(_) => Ok(()),
        }
    }

    /// Reads `LOW..HIGH` or `LOW:HIGH`, or nothing for the declared range. `:log` may follow.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (text, logarithmic) = text.trim().strip_suffix(":log").map_or((text.trim(), false), |rest| (rest, true));
        let ends = text.split_once("..=").or_else(|| text.split_once("..")).or_else(|| text.split_once(':'));
        match ends {
            _ if text.is_empty() => Ok(Self { ends: None, logarithmic }),
            Some((low, high)) => Ok(Self { ends: Some([finite(low)?, finite(high)?]), logarithmic }),
            None => Err(Error::usage(format!("`{text}` is not an interval, such as `0.5..2` or `0.01..10:log`"))),
        }
    }
}

impl From<RangeInclusive<f64>> for Interval {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self { ends: Some([*range.start(), *range.end()]), logarithmic: false }
    }
}

impl From<Range<f64>> for Interval {
    fn from(range: Range<f64>) -> Self {
        (range.start..=range.end).into()
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ends.iter().try_for_each(|&[low, high]| write!(f, "{}..{}", Value::Float(low), Value::Float(high)))?;
        f.write_str(if self.logarithmic { ":log" } else { "" })
    }
}

/// A variable that a study can set, with what is needed to make its columns in a table.
#[derive(Clone)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) ty: Type,
    declared: &'static str,
    /// Whether the variable is a state. Its column then ends in `.start`, since its plain name is that of a result.
    is_state: bool,
}

impl Parameter {
    pub(super) fn find(problem: &Problem, name: &str) -> Result<Self> {
        let (name, ty, declaration) = problem.settable(name)?;
        let is_input =
            declaration.is_some_and(|it| matches!(it.role, Role::Input | Role::OptionalInput | Role::LiveParam));
        if let Some(connector) = problem.overwriter(&name).filter(|_| is_input) {
            return Err(Error::usage(format!("cannot vary `{name}`, since `{connector}` writes over it")));
        }
        let is_state = declaration.is_some_and(|variable| variable.role == Role::State);
        Ok(Self { name, ty, declared: declaration.map_or("", |variable| variable.range), is_state })
    }

    pub(super) fn columns(&self) -> Vec<Column> {
        Column::all(&format!("{}{}", self.name, if self.is_state { ".start" } else { "" }), self.ty)
    }

    pub(super) fn number_type(&self) -> Option<Type> {
        let ty = if let Type::Optional(&inner) = self.ty { inner } else { self.ty };
        matches!(ty, Type::Int(_) | Type::Float(_)).then_some(ty)
    }

    pub(super) fn is_whole(&self) -> bool {
        matches!(self.number_type(), Some(Type::Int(_)))
    }

    /// Sets the parameter in `problem`, and returns the value in the form that a table should have.
    pub(super) fn try_on(&self, problem: &mut Problem, value: &Value) -> Result<Value> {
        let value = problem.given(&self.name, value)?;
        problem.set(&self.name, value.clone())?;
        Ok(tidy(value, self.ty))
    }
}

/// Puts a value in its type's usual form: `3.0` for an integer becomes `3`, and `Infected` becomes `infected`.
fn tidy(value: Value, ty: Type) -> Value {
    match (ty, value) {
        (Type::Optional(&inner), value) => tidy(value, inner),
        (Type::Int(_) | Type::Id, Value::Float(whole)) => Value::Int(whole as i128),
        (Type::Float(_), Value::Int(whole)) => Value::Float(whole as f64),
        (Type::Choice(_, names), value) => {
            crate::data::value::choose(&value, names).map_or(value, |at| names[at].into())
        }
        (ty, Value::List(items)) => {
            Value::List(items.into_iter().map(|item| tidy(item, *ty.item().unwrap_or(&ty))).collect())
        }
        (_, value) => value,
    }
}

/// A number that is varied over an interval.
#[derive(Clone)]
pub(super) struct Factor {
    pub(super) parameter: Parameter,
    low: f64,
    high: f64,
    logarithmic: bool,
}

impl Factor {
    pub(super) fn new(problem: &Problem, name: &str, interval: Interval) -> Result<Self> {
        let parameter = Parameter::find(problem, name)?;
        let refuse = |why: String| Err(Error::usage(format!("cannot vary `{name}`: {why}")));
        let (declared, logarithmic) =
            (Interval::parse(parameter.declared).ok().and_then(|it| it.ends), interval.logarithmic);
        let Some(ty) = parameter.number_type() else {
            return refuse(format!("it is a `{}`, and not a number", parameter.ty));
        };
        let Some([low, mut high]) = interval.ends.or(declared) else {
            return refuse(format!("it has no declared range with two ends, so give one, as in `{name}=0.5..2`"));
        };
        if interval.ends.is_none() && !parameter.declared.contains("..=") {
            high = if ty == Type::Float("f64") {
                high.next_down()
            } else if ty == Type::Float("f32") {
                (high as f32).next_down().into()
            } else {
                high - 1.0
            };
        }
        let factor = Self { parameter, low, high, logarithmic };
        if let Err(why) = factor.interval().check() {
            return refuse(why);
        }
        [0.0, 1.0]
            .into_iter()
            .try_for_each(|end| factor.parameter.try_on(&mut problem.clone(), &factor.at(end)).map(drop))
            .map_err(|error| error.within(format!("the interval of `{name}`")))?;
        Ok(factor)
    }

    /// The factors in `named`. If there are none, a factor for every parameter that has a declared range with two ends
    /// and was not given by `--set`.
    pub(super) fn all(study: &Study, named: &[(String, Interval)]) -> Result<Vec<Self>> {
        let (problem, mut all) = (&study.problem, Vec::<Self>::new());
        for (name, interval) in named {
            let factor = Self::new(problem, name, *interval)?;
            all.retain(|earlier| earlier.parameter.name != factor.parameter.name);
            all.push(factor);
        }
        if named.is_empty() {
            let parameters =
                problem.variables().into_iter().filter(|(_, it)| matches!(it.role, Role::Param | Role::LiveParam));
            all.extend(
                parameters.filter_map(|(name, _)| Self::new(problem, &name.to_string(), Interval::DECLARED).ok()),
            );
            all.retain(|factor| !study.held.contains(&factor.parameter.name));
        }
        if all.is_empty() {
            return Err(Error::usage(
                "no parameter has a declared range with two ends and no --set, so say what to vary, as in `--vary rate=0.5..2`",
            ));
        }
        Ok(all)
    }

    /// The value at `share`, from 0 to 1, of the way along the interval. For an integer, each value gets an equal part.
    pub(super) fn at(&self, share: f64) -> Value {
        self.interval().at(share, self.parameter.is_whole())
    }

    /// Whether the parameter is a float, and `share` is within a thousandth of an end of the interval.
    pub(super) fn is_at_an_end(&self, share: f64) -> bool {
        matches!(self.parameter.number_type(), Some(Type::Float(_))) && !(0.001..=0.999).contains(&share)
    }

    pub(super) fn interval(&self) -> Interval {
        Interval { ends: Some([self.low, self.high]), logarithmic: self.logarithmic }
    }
}

/// A copy of a problem, with each factor set to the value at its entry in `shares`; see [`Factor::at`].
pub(super) fn set_all(problem: &Problem, factors: &[Factor], shares: &[f64]) -> Result<Problem> {
    let mut problem = problem.clone();
    factors
        .iter()
        .zip(shares)
        .try_for_each(|(factor, &share)| problem.set(&factor.parameter.name, factor.at(share)).map(drop))?;
    Ok(problem)
}

/// The random numbers of a design or a search. No component can be called `#study`, so no run shares this stream.
pub(super) fn stream(seed: u64) -> Stream {
    Key::for_component(seed, 0, "#study").stream(Purpose::Init, 0)
}

/// Points in the unit cube, with one in each of `count` equal slices of every axis.
///
/// Source: McKay, Beckman and Conover, "A comparison of three methods for selecting values of input variables" (1979).
pub(super) fn latin_hypercube(count: usize, axes: usize, rng: &mut Stream) -> Vec<Vec<f64>> {
    let (mut points, mut slices) = (vec![Vec::with_capacity(axes); count], Vec::from_iter(0..count));
    for _ in 0..axes {
        rng.shuffle(&mut slices);
        points
            .iter_mut()
            .zip(&slices)
            .for_each(|(point, &slice)| point.push((slice as f64 + rng.uniform(0.0, 1.0)) / count as f64));
    }
    points
}
