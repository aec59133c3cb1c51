//! Where, and for how long, a map may stand in for the real step.
//!
//! A small error in each step can still ruin a run. It can be as large as a state that is near zero, and it adds up in
//! a system that does not settle. So the map is left out near zero, is tried on whole runs, and is audited as it goes.

use super::map::Map;
use super::training::Trainer;
use crate::component::Component;
use crate::compute::math::{ln, powf};
use crate::compute::parallel;
use crate::compute::random::{Key, Purpose, Random};

/// The error that a run may accumulate, as a share of the bounds.
const TOLERANCE: f64 = 0.01;
/// A prediction is used only if it is at least this many times the largest error of a step.
const MARGIN: f64 = 50.0;
/// How many whole runs a map is tried on, and how many steps each has.
const RUNS: usize = 16;
const STEPS: usize = 64;
/// One learned step in this many is checked against the real one.
const AUDIT_EVERY: u64 = 50;

/// Whether the next step is checked against the real one, after `learned` learned steps.
pub(super) fn is_audited(learned: u64) -> bool {
    learned % AUDIT_EVERY == 2
}

impl Map {
    /// Whether any of some scaled states is so near zero that the map's error would be much of it.
    #[inline]
    pub(super) fn cannot_resolve(&self, states: &[f64]) -> bool {
        let all = states.iter().zip(&self.domain.axes).zip(&self.record.accuracy.errors);
        all.into_iter().any(|((state, axis), error)| {
            !axis.logarithmic && (state - axis.scaled(0.0)).abs() < 2.0 * MARGIN * error.largest
        })
    }

    /// Whether some scaled states are about as near the real ones as the test on unseen samples promised.
    pub(super) fn passes_audit(&self, predicted: &[f64], real: &[f64]) -> bool {
        let mut all = predicted.iter().zip(real).zip(&self.record.accuracy.errors);
        all.all(|((predicted, real), error)| {
            0.5 * (predicted - real).abs() <= (4.0 * error.largest).clamp(1e-4, TOLERANCE)
        })
    }
}

impl<C: Component> Trainer<'_, C> {
    /// The error after each step of a run from a scaled row, until it leaves the bounds. The inputs stay as they are.
    fn follow(&self, map: &Map, start: &[f64]) -> Vec<f64> {
        let (domain, mut errors) = (&map.domain, Vec::new());
        let (mut real, mut learned) = (start.to_vec(), start.to_vec());
        while errors.len() < STEPS && real.iter().chain(&learned).all(|place| place.abs() <= 1.0) {
            let predicted = Some(map.predict(&learned)).filter(|states| !map.cannot_resolve(states));
            let step = |row: &[f64]| self.step(domain, row, 0, 0.0).ok();
            let Some((exact, used)) = step(&real).zip(predicted.or_else(|| step(&learned))) else { break };
            errors.push(exact.iter().zip(&used).map(|(a, b)| 0.5 * (a - b).abs()).fold(0.0, f64::max));
            for (row, states) in [(&mut real, exact), (&mut learned, used)] {
                row[..domain.states].copy_from_slice(&states);
                if let Some((place, axis)) = row.last_mut().zip(domain.axes.last()).filter(|_| domain.timed) {
                    *place = axis.scaled(axis.unscaled(*place) + self.timestep);
                }
            }
        }
        errors
    }

    /// Tries a map on whole runs, and notes in its accuracy how far they stray and how many steps it is good for.
    pub(super) fn try_on_runs(&self, map: &mut Map) {
        let mut rng = Key::for_component(0, 1, C::NAME).stream(Purpose::Init, 0);
        let starts: Vec<Vec<f64>> =
            (0..RUNS).map(|_| map.domain.axes.iter().map(|_| rng.uniform(-1.0, 1.0)).collect()).collect();
        let runs = parallel::map(&starts, |start| self.follow(map, start));
        let within =
            |steps: usize| runs.iter().flat_map(|errors| errors.iter().take(steps)).copied().fold(0.0, f64::max);
        let (half, whole) = (within(STEPS / 2), within(STEPS));
        let accuracy = &mut map.record.accuracy;
        accuracy.trusted_steps = match (0..STEPS).find(|&steps| within(steps + 1) > TOLERANCE) {
            Some(steps) => Some(steps as u64),
            None if whole <= 1.2 * half => None,
            // The error is taken to go on growing as the same power of the time.
            None => Some((STEPS as f64 * powf(TOLERANCE / whole, 1.0 / (ln(whole / half) / ln(2.0)).max(1.0))) as u64),
        };
        accuracy.over_runs = within(accuracy.trusted_steps.map_or(STEPS, |steps| steps.min(STEPS as u64) as usize));
    }
}
