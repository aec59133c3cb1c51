//! Keeps exchanges short where equations feed each other quickly.
//!
//! Take two pools that trade much faster than they drain. With its input held, each settles at the other's old level, so
//! an exchange changes next to nothing, and its estimate of the error is tiny. Yet the draining is lost. What shows this
//! is the *loop gain*: the factor by which a change to the inputs comes back in them after an exchange. With a gain `g`,
//! the slow rates are wrong by a share of about `g² / 5`.
//!
//! That error adds up if the gain reaches 1 over longer times, as it does where an amount is conserved. A loop whose gain
//! settles lower forgets its errors, and needs no limit.

use super::{Exchanges, MOST_EXCHANGES};
use crate::base::error::{Error, Result};
use crate::base::scope;
use crate::data::value::Value;
use crate::run::System;
use crate::run::clock::ExchangeLimits;

/// The gain is measured again after this many exchanges, since the rates change.
const RECHECK_AFTER: u32 = 128;
/// How far above its target the gain may be before the exchanges are shortened.
const SLACK: f64 = 1.5;
/// How far below 1 a gain must settle for errors not to add up, and how little it may then change.
const MARGIN: f64 = 0.05;
/// A relative change below this is taken for rounding.
const ROUNDING: f64 = 1e-13;

/// The components among `members` that are on a feedback loop, or on a path from one such loop to another.
/// `feeds(i, j)` says whether component `i` sets an input of component `j`.
pub(super) fn on_loops(members: &[usize], feeds: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let mut left = members.to_vec();
    let is_at_an_end =
        |i: usize, left: &[usize]| left.iter().all(|&j| !feeds(i, j)) || left.iter().all(|&j| !feeds(j, i));
    while let Some(k) = left.iter().position(|&i| is_at_an_end(i, &left)) {
        left.swap_remove(k);
    }
    left
}

/// Replaces each float in a value, and each whole number that stands alone, in a list or by id.
fn map_numbers(value: Value, convert: &mut dyn FnMut(f64) -> f64) -> Value {
    match value {
        Value::Int(whole) => Value::Int(whole + (convert(whole as f64) - whole as f64).round() as i128),
        Value::List(items) => Value::List(items.into_iter().map(|item| map_numbers(item, convert)).collect()),
        Value::ById(items) => Value::ById(Box::new(items.map(|item| map_numbers(item, convert)))),
        other => other.map_floats(&mut |x| convert(x)),
    }
}

fn numbers(values: Vec<Value>) -> Vec<f64> {
    let mut numbers = Vec::new();
    map_numbers(Value::List(values), &mut |x| {
        numbers.push(x);
        x
    });
    numbers
}

impl Exchanges {
    /// Whether the loop gain must be measured before an exchange of length `h` can stand.
    pub(super) fn is_unchecked(&self, limits: ExchangeLimits, h: f64) -> bool {
        !self.looped_inputs.is_empty() && (h > limits.checked || limits.since_check >= RECHECK_AFTER)
    }

    /// Whether the correction of the last attempt was a good share of some state's change, as it is under a high gain.
    pub(super) fn shows_feedback(&self) -> bool {
        let ([starts, predictions, corrections], share) = (&self.measures, self.target_and_step()[0] / 4.0);
        starts.iter().zip(predictions).zip(corrections).any(|((start, predicted), corrected)| {
            let mut all = start.values.iter().zip(&predicted.values).zip(&corrected.values);
            all.any(|((before, guess), after)| {
                (after - guess).abs() > share * (after - before).abs() + ROUNDING * after.abs()
            })
        })
    }

    fn is_looped(&self, member: usize) -> bool {
        self.looped_inputs.iter().any(|input| input.component == member)
    }

    /// Whether a jump process is on a loop.
    fn has_jumps(&self) -> bool {
        self.members.iter().zip(&self.measures[0]).any(|(&i, measure)| measure.has_jumps && self.is_looped(i))
    }

    /// The gain to aim at, and the relative change to the inputs that measures it.
    fn target_and_step(&self) -> [f64; 2] {
        if self.has_jumps() {
            // Counts answer in whole jumps, so a small change would be lost in their noise.
            return [0.1, 0.25];
        }
        // The target is 0.027 under default settings.
        let root = self.measures[0].iter().filter_map(|it| it.tolerance).fold(1e-2, f64::min).sqrt();
        [(6.0 * root).min(0.3), root / 3.0]
    }

    /// Measures the gain of the exchange from `from` to `to`, and sets the limits by it. The sync ends at `until`.
    pub(super) fn check_feedback(&self, system: &mut System, [from, to, until]: [f64; 3]) -> Result {
        let (h, mut gain_by) = (to - from, |time| self.gain(system, [from, time]));
        let gain = gain_by(to).unwrap_or(0.0);
        let fitting = h * self.target_and_step()[0] / gain;
        let (is_fine, first) = (h <= SLACK * fitting, self.members[0]);
        // The gain of jumps is too noisy to tell from 1, and they cost more than their exchanges do.
        let is_harmless = !is_fine && !self.has_jumps() && {
            // By then even the slower side of the loop has settled.
            let late = (from + 8.0 * h / (gain * gain).min(1.0)).min(until);
            let last = gain_by(late).filter(|&last| last < 1.0 - MARGIN);
            last.is_some_and(|last| gain_by(from.midpoint(late)).is_some_and(|before| last <= (1.0 + MARGIN) * before))
        };
        let limits = &mut system.state.clocks[first].exchange;
        (limits.longest, limits.checked) = match (is_harmless, is_fine) {
            (true, _) => (f64::INFINITY, f64::INFINITY),
            (false, true) if limits.longest.is_infinite() => (f64::INFINITY, SLACK * fitting),
            (false, true) => (fitting, SLACK * fitting),
            (false, false) => (fitting, 0.0),
        };
        limits.since_check = 0;
        if until - from > limits.longest * f64::from(MOST_EXCHANGES) {
            return Err(Error::new(format!(
                "{} feed each other so quickly at t = {} that solving them apart would take over {MOST_EXCHANGES} \
                 exchanges in one sync; put their equations in one component",
                self.names(&system.plan, |i| self.is_looped(i)),
                Value::Float(from)
            )));
        }
        Ok(())
    }

    /// The loop gain of holding the inputs over `span`, by power iteration. There is none if a trial fails, as for an input
    /// that leaves its range. The members are left as they were.
    fn gain(&self, system: &mut System, span: [f64; 2]) -> Option<f64> {
        let [_, step] = self.target_and_step();
        let gain = scope::muted(|| -> Result<f64> {
            self.refresh(system, span[0])?;
            let inputs = system.state.values_of(&self.looped_inputs)?;
            let (before, after) = (numbers(inputs.clone()), self.respond(system, span, inputs.clone())?);
            let scales = Vec::from_iter(before.iter().zip(&after).map(|(x, y)| step * x.abs().max(y.abs())));
            // To scale every input alike is near to the mode that a conserved amount has.
            let (mut direction, mut growths) = (Vec::from_iter(before.iter().map(|x| -x.signum())), [0.0; 4]);
            for growth in &mut growths {
                let mut shifts = direction.iter().zip(&scales).map(|(along, scale)| along * scale);
                let mut shift = |x: f64| x + shifts.next().unwrap_or(0.0);
                let shifted = inputs.iter().map(|value| map_numbers(value.clone(), &mut shift)).collect();
                let answers = self.respond(system, span, shifted)?.into_iter().zip(&after).zip(&scales);
                let changes = answers.map(|((moved, plain), scale)| (moved - plain) / scale);
                direction = changes.map(|change| if change.is_finite() { change } else { 0.0 }).collect();
                *growth = direction.iter().fold(0.0, |most, change| change.abs().max(most));
                if *growth == 0.0 {
                    break;
                }
                direction.iter_mut().for_each(|change| *change /= *growth);
            }
            // A change goes back and forth between two components, so the gain is the mean of two rounds.
            Ok((growths[2] * growths[3]).sqrt())
        });
        gain.ok()
    }

    /// What the looped inputs would be after `inputs` had been held from `from` to `to`.
    fn respond(&self, system: &mut System, [from, to]: [f64; 2], inputs: Vec<Value>) -> Result<Vec<f64>> {
        self.refresh(system, from)?;
        let start = self.snapshot(&system.state);
        let answers = (|| {
            system.state.set_all(&self.looped_inputs, inputs)?;
            self.move_all(system, to)?;
            self.refresh(system, to)?;
            system.state.values_of(&self.looped_inputs)
        })();
        self.restore(&mut system.state, start);
        answers.map(numbers)
    }
}
