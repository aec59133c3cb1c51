//! Which law each series of observations follows, and where the law's numbers come from.

use super::observe::{Argument, Family, Law, Observe, REPORTING};
use super::{Inference, Prior, Unknown};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::data::files::key;
use crate::run::Problem;
use crate::study::Study;
use crate::study::observed::{Observed, Series};

#[derive(Clone, Copy)]
enum Slot {
    Fixed(f64),
    /// One of the plan's unknowns, times a factor.
    Unknown(usize, f64),
}

pub(in crate::study) struct Rule {
    family: Family,
    reporting: Slot,
    second: Option<Slot>,
    floor: f64,
}

impl Rule {
    /// Poisson counts, whose mean is at least `floor`.
    pub(in crate::study) fn poisson(floor: f64) -> Self {
        Self { family: Family::Poisson, reporting: Slot::Fixed(1.0), second: None, floor }
    }

    /// Normal errors, whose standard deviation is `factor` times one of the unknowns.
    pub(in crate::study) fn normal(unknown: usize, factor: f64) -> Self {
        Self { family: Family::Normal, second: Some(Slot::Unknown(unknown, factor)), ..Self::poisson(0.0) }
    }

    /// The law for some values of the unknowns.
    pub(super) fn law(&self, values: &[f64]) -> Law<'_> {
        let number = |slot| match slot {
            Slot::Fixed(number) => number,
            Slot::Unknown(at, factor) => factor * values[at],
        };
        Law {
            family: &self.family,
            reporting: number(self.reporting),
            second: self.second.map(number),
            floor: self.floor,
        }
    }
}

/// Whether `name` is that of a series' column, of its variable, or of that variable's stratum or change.
fn names(name: &str, series: &Series, problem: &Problem) -> bool {
    let is_variable = |named: Series| {
        named.variable.name == series.variable.name
            && (named.stratum.is_none() || named.stratum.as_deref().map(key) == series.stratum.as_deref().map(key))
            && (series.is_change || !named.is_change)
    };
    key(name) == key(&series.header) || Series::new(problem, name).is_ok_and(is_variable)
}

/// A prior for a dispersion or a standard deviation that is wide enough for any data like these.
fn wide_prior(family: &Family, series: &[&Series]) -> Option<Prior> {
    let size = series.iter().map(|series| series.mean_square().sqrt()).fold(0.0, f64::max);
    let size = if size > 0.0 { size } else { 1.0 };
    match family {
        Family::NegativeBinomial => Some(Prior::log_uniform(0.1, 1000.0)),
        Family::Normal => Some(Prior::log_uniform(1e-4 * size, 2.0 * size)),
        Family::Lognormal => Some(Prior::log_uniform(0.001, 3.0)),
        _ => None,
    }
}

impl Inference {
    /// The place of the last [`Observe`] that is for a series.
    fn observe_of(&self, series: &Series, problem: &Problem) -> Option<usize> {
        self.observes.iter().rposition(|(name, _)| names(name, series, problem))
    }

    /// Reads the data. If any series is said to be observed in some way, the others are left out.
    pub(super) fn observed(&self, study: &Study) -> Result<Observed> {
        let problem = &study.problem;
        let how = |series: &Series| self.observe_of(series, problem).map(|at| &self.observes[at].1);
        let objection = |series: &Series, value: f64| {
            let Observe { family, arguments } = how(series)?;
            family.objection(value).or_else(|| {
                arguments.iter().find_map(|argument| match *argument {
                    ("trials", Argument::Fixed(trials)) if value > trials => {
                        Some(format!("{value} is above the {trials} trials"))
                    }
                    _ => None,
                })
            })
        };
        let mut observed = Observed::new(&self.source, study, &objection)?;
        if let Some((name, _)) =
            self.observes.iter().find(|(name, _)| !observed.series.iter().any(|it| names(name, it, problem)))
        {
            let known = Vec::from_iter(observed.series.iter().map(|it| it.variable.name.variable()));
            return Err(Error::unknown("the data have no observations of", name, known));
        }
        for unused in observed.series.extract_if(.., |series| !self.observes.is_empty() && how(series).is_none()) {
            crate::log!(LogType::Info, "the data of `{}` are left out, since no --observe names them", unused.name());
        }
        Ok(observed)
    }

    /// The rule of each series. An argument that is inferred is added to `unknowns`, if it is not there yet.
    pub(super) fn rules(
        &self,
        observed: &Observed,
        problem: &Problem,
        unknowns: &mut Vec<Unknown>,
    ) -> Result<Vec<Rule>> {
        let places = Vec::from_iter(observed.series.iter().filter_map(|series| self.observe_of(series, problem)));
        let rule = |&place: &usize| {
            let (name, Observe { family, arguments }) = &self.observes[place];
            arguments.iter().try_for_each(|(key, _)| family.key(key).map(drop))?;
            let alike = Vec::from_iter(observed.series.iter().zip(&places).filter(|it| *it.1 == place).map(|it| it.0));
            let mut slot = |key: &str, wide: Option<Prior>| match arguments.iter().find(|(own, _)| *own == key) {
                Some((_, Argument::Fixed(number))) => Ok(Some(Slot::Fixed(*number))),
                Some((_, Argument::Named(named))) => self.named_slot(named, problem, unknowns).map(Some),
                None => Ok(self.slot(&format!("{name}.{key}"), wide, unknowns)),
            };
            let reporting = slot(REPORTING, None)?.unwrap_or(Slot::Fixed(1.0));
            let second = family.second().map_or(Ok(None), |key| slot(key, wide_prior(family, &alike)))?;
            let rule = Rule { family: family.clone(), reporting, second, floor: 0.0 };
            match rule.law(&vec![1.0; unknowns.len()]).is_valid() {
                true => Ok(rule),
                false => Err(Error::usage(format!(
                    "`{name}` cannot be `{}`: each argument must be above 0, and a chance at most 1",
                    self.observes[place].1
                ))),
            }
        };
        places.iter().map(rule).collect()
    }

    /// The slot of an argument that is no variable of the model, if it has a prior or there is a `wide` one.
    fn slot(&self, name: &str, wide: Option<Prior>, unknowns: &mut Vec<Unknown>) -> Option<Slot> {
        let prior = self.priors.iter().rfind(|(own, _)| own == name).map(|&(_, prior)| prior).or(wide)?;
        let at =
            unknowns.iter().position(|known| known.parameter.is_none() && known.name == name).unwrap_or_else(|| {
                unknowns.push(Unknown { name: name.to_owned(), parameter: None, prior });
                unknowns.len() - 1
            });
        Some(Slot::Unknown(at, 1.0))
    }

    fn named_slot(&self, name: &str, problem: &Problem, unknowns: &mut Vec<Unknown>) -> Result<Slot> {
        let Ok((full, ..)) = problem.settable(name) else {
            let lacking =
                || Error::usage(format!("`{name}` is no parameter, so give it a prior, as in `--prior {name}=0..1`"));
            return self.slot(name, None, unknowns).ok_or_else(lacking);
        };
        match unknowns.iter().position(|known| known.name == full) {
            Some(at) => Ok(Slot::Unknown(at, 1.0)),
            None => problem.get(name).map(Slot::Fixed),
        }
    }
}
