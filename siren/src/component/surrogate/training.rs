//! Sampling the real component, and fitting a map to what it does.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressStyle};
use nalgebra::DMatrix;
use web_time::Instant;

use super::domain::{Domain, TIME};
use super::map::{Accuracy, Map, Output, Purpose, Record, StepError};
use super::options::Options;
use super::{Lesson, Regressor};
use crate::agents::context::{Context, PassSettings};
use crate::base::board::{Board, LogType};
use crate::base::error::{Error, Result};
use crate::base::scope;
use crate::component::Component;
use crate::compute::parallel;
use crate::compute::random::{Key, Purpose as Use, Random};
use crate::data::value::{Role, Value};

const WITNESSES: usize = 8;
/// Rounding can make a solver take different steps, which changes its result by less than this fraction of the change
/// over the step.
pub(super) const SOLVER_NOISE: f64 = 1e-3;
/// How many other starting times are tried, to detect a step that depends on the time. Each is 15% later than the last.
const TIMES: usize = 96;
/// An error above this share of the bounds gets a warning.
const POOR: f64 = 0.05;

/// The real component, before its `init`, and how it is to be stepped.
pub(super) struct Trainer<'a, C> {
    pub(super) component: &'a C,
    pub(super) name: &'a str,
    pub(super) timestep: f64,
    pub(super) engine: PassSettings,
}

impl<C: Component> Trainer<'_, C> {
    /// The scaled states one step after a scaled row. `seed` and `time` should make no difference.
    pub(super) fn step(&self, domain: &Domain, row: &[f64], seed: u64, time: f64) -> Result<Vec<f64>> {
        let values: Vec<_> = domain.axes.iter().zip(row).map(|(axis, &place)| axis.unscaled(place)).collect();
        let time = values.last().copied().filter(|_| domain.timed).unwrap_or(time);
        let (mut component, mut ctx) = (self.component.clone(), Context::new(seed, 0, self.name, time, self.engine));
        let outcome = scope::muted(|| {
            domain.write(&mut component, &values, |role| role != Role::State)?;
            component.init(&mut ctx)?;
            domain.write(&mut component, &values, |_| true)?;
            ctx.finish_init();
            ctx.begin_step(time, self.timestep, time + self.timestep, self.timestep);
            component.step(&mut ctx)?;
            let mut after = Vec::new();
            domain.read(&component, time, &mut after);
            after.truncate(domain.states);
            match after.iter().position(|state| !state.is_finite()) {
                Some(k) => Err(Error::new(format!("`{}` became {}", domain.axes[k].name, after[k]))),
                None => Ok(after.iter().zip(&domain.axes).map(|(&state, axis)| axis.scaled(state)).collect()),
            }
        });
        outcome.map_err(|error| {
            let named =
                domain.axes.iter().zip(values).map(|(axis, value)| format!("{} = {}", axis.name, Value::Float(value)));
            error.within(format!(
                "narrow the bounds, since the real step fails from {}",
                named.collect::<Vec<_>>().join(", ")
            ))
        })
    }

    /// Reruns a stored sample, and returns the first state whose result differs by over a `share` of its change.
    pub(super) fn first_mismatch<'d>(
        &self,
        domain: &'d Domain,
        [row, before]: &[Vec<f64>; 2],
        (seed, time): (u64, f64),
        share: f64,
    ) -> Result<Option<&'d str>> {
        crate::data::value::check_length(row.len(), domain.axes.len())?;
        let now = self.step(domain, row, seed, time)?;
        let differs = |((now, before), start): ((&f64, &f64), &f64)| {
            (now - before).abs() > share * (1e-4 + (before - start).abs())
        };
        Ok(now.iter().zip(before).zip(row).position(differs).map(|state| &*domain.axes[state].name))
    }

    /// Refuses a component whose step is seen to depend on more than the map's inputs, such as on chance or the time.
    fn check_repeats(&self, domain: &Domain, witnesses: &[[Vec<f64>; 2]]) -> Result {
        if self.component.variables().len() != C::VARIABLES.len() {
            return Err(Error::usage("a surrogate cannot learn variables that are known only at run time"));
        }
        if self.component.as_equation().is_some_and(|equation| equation.is_timetabled()) {
            return Err(Error::usage(
                "a surrogate would skip its events at set times; give those to another component, and connect it",
            ));
        }
        for witness in witnesses {
            if let Some(state) = self.first_mismatch(domain, witness, (1, 0.0), 0.0)? {
                return Err(Error::usage(format!("`{state}` depends on chance, and a surrogate would lose its noise")));
            }
        }
        let times = std::iter::successors(Some(0.618 * self.timestep), |time| Some(1.15 * time));
        for (witness, time) in witnesses.iter().cycle().zip(times).take(if domain.timed { 0 } else { TIMES }) {
            if let Some(state) = self.first_mismatch(domain, witness, (0, time), SOLVER_NOISE)? {
                return Err(Error::usage(format!(
                    "`{state}` depends on the time; add `.bounds(\"{TIME}\", start..=end)` to the surrogate"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn train(
        &self,
        domain: Domain,
        purpose: Purpose,
        options: &Options,
        regressor: &dyn Regressor,
    ) -> Result<Map> {
        let (started, Options { surrogate_samples: seen, surrogate_epochs: epochs, surrogate_seed: seed, .. }) =
            (Instant::now(), *options);
        let (width, key) = (domain.axes.len(), Key::for_component(seed, 0, C::NAME));
        if seen < 4 * width {
            return Err(Error::usage(format!(
                "{width} numbers have bounds, so `surrogate_samples` must be at least {}",
                4 * width
            )));
        }
        // A fit is worst at its edges, so the sequence is made denser there. The unseen samples are uniform.
        let toward_edges =
            |share: f32| f64::from(2.0 * share - 1.0) * (1.25 - 0.25 * f64::from(2.0 * share - 1.0).powi(2));
        let scramble = (seed ^ (seed >> 32)) as u32;
        let sobol = |i| (0..width as u32).map(|axis| toward_edges(sobol_burley::sample(i, axis, scramble))).collect();
        let mut rng = key.stream(Use::Init, 0);
        let uniform = (0..(seen / 4).max(50)).map(|_| (0..width).map(|_| rng.uniform(-1.0, 1.0)).collect());
        let rows: Vec<Vec<f64>> = (0..seen as u32).map(sobol).chain(uniform).collect();

        let witness = |row: &Vec<f64>| Ok([row.clone(), self.step(&domain, row, 0, 0.0)?]);
        let witnesses = rows.iter().take(WITNESSES).map(witness).collect::<Result<Vec<_>>>()?;
        self.check_repeats(&domain, &witnesses)?;
        let bar = Progress::new(format!("sampling `{}`", self.name), rows.len());
        let results = parallel::map(&rows, |row| self.step(&domain, row, 0, 0.0).inspect(|_| bar.tick()));
        let results = results.into_iter().collect::<Result<Vec<_>>>()?;
        drop(bar);

        let (outputs, targets) = detrend(&rows[..seen], &results[..seen])?;
        let bar = Progress::new(format!("training `{}`", self.name), epochs);
        let (rng, progress) = (key.stream(Use::Step, 0), &|| bar.tick());
        let weights = regressor.fit(&mut Lesson { inputs: &rows[..seen], targets: &targets, epochs, rng, progress })?;
        drop(bar);

        let accuracy = Accuracy { samples: rows.len() - seen, errors: Vec::new(), over_runs: 0.0, trusted_steps: None };
        let mut map = Map::new(Record { purpose, accuracy, witnesses, outputs, weights }, domain, regressor)?;
        let predicted = map.predict(&rows[seen..].concat());
        if !predicted.iter().chain(&map.record.weights).all(|number| number.is_finite()) {
            return Err(Error::new(format!("training {} gave numbers that are not finite", regressor.name())));
        }
        map.record.accuracy.errors = compare(&map.domain, &predicted, &results[seen..]);
        self.try_on_runs(&mut map);
        let (accuracy, seconds) = (&map.record.accuracy, started.elapsed().as_secs_f64());
        let level = if accuracy.largest() > POOR { LogType::Warning } else { LogType::Info };
        crate::log!(level, "trained a surrogate for `{}` in {seconds:.1} s: {accuracy}", self.name);
        Ok(map)
    }
}

/// Fits a linear trend to each state, and scales the residuals.
fn detrend(rows: &[Vec<f64>], results: &[Vec<f64>]) -> Result<(Vec<Output>, Vec<Vec<f64>>)> {
    let (terms, states) = (rows[0].len() + 1, results[0].len());
    // The sums are written out, since nalgebra's own product picks its instructions by the processor and could round
    // differently.
    let term = |row: &[f64], k: usize| row.get(k).copied().unwrap_or(1.0);
    let normal = DMatrix::from_fn(terms, terms, |i, j| rows.iter().map(|row| term(row, i) * term(row, j)).sum::<f64>());
    let moments = DMatrix::from_fn(terms, states, |i, j| {
        rows.iter().zip(results).map(|(row, result)| term(row, i) * result[j]).sum()
    });
    let trends = normal.lu().solve(&moments).ok_or_else(|| Error::new("the samples do not fill the bounds"))?;
    let output = |j: usize| {
        let limits =
            results.iter().fold([-1.0, 1.0], |[low, high]: [f64; 2], result| [low.min(result[j]), high.max(result[j])]);
        let mut output = Output { trend: trends.column(j).iter().copied().collect(), scale: 0.0, limits };
        let rests = rows.iter().zip(results).map(|(row, result)| result[j] - output.trend(row));
        // The residual of a linear step is only rounding error, which is not worth learning.
        output.scale = Some(root_mean_square(rests)).filter(|&scale| scale > 1e-9).unwrap_or(0.0);
        output
    };
    let outputs: Vec<_> = (0..states).map(output).collect();
    let target = |(row, result): (&Vec<f64>, &Vec<f64>)| {
        let rest = |(output, state): (&Output, &f64)| {
            if output.scale > 0.0 { (state - output.trend(row)) / output.scale } else { 0.0 }
        };
        outputs.iter().zip(result).map(rest).collect()
    };
    let targets = rows.iter().zip(results).map(target).collect();
    Ok((outputs, targets))
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

fn compare(domain: &Domain, predicted: &[f64], real: &[Vec<f64>]) -> Vec<StepError> {
    let of_state = |j: usize| {
        let errors = predicted
            .chunks(domain.states)
            .zip(real)
            .map(move |(predicted, real)| 0.5 * (predicted[j] - real[j]).abs());
        StepError {
            name: domain.axes[j].name.clone(),
            largest: errors.clone().fold(0.0, f64::max),
            typical: root_mean_square(errors),
        }
    };
    (0..domain.states).map(of_state).collect()
}

/// A progress bar on a terminal, or lines in the monitor's log while the monitor has the terminal.
struct Progress {
    bar: Option<ProgressBar>,
    what: String,
    done: AtomicUsize,
    total: usize,
}

impl Progress {
    fn new(what: String, total: usize) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("the template is valid");
        let bar = || ProgressBar::new(total as u64).with_style(style).with_message(crate::base::text::printable(&what));
        Self { bar: (!Board::is_watched()).then(bar), what, done: AtomicUsize::new(0), total }
    }

    fn tick(&self) {
        let done = self.done.fetch_add(1, Relaxed) + 1;
        match &self.bar {
            Some(bar) => bar.inc(1),
            None if done * 5 % self.total < 5 => crate::log!(LogType::Info, "{}: {done} of {}", self.what, self.total),
            None => {}
        }
    }
}
