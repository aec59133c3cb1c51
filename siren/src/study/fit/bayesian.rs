//! Efficient global optimisation, from `egobox`.

use egobox_ego::EgorServiceBuilder;
use ndarray::Array2;

use super::LossFunction;
use crate::base::error::{Result, guarded};
use crate::compute::math::ln;
use crate::study::factor::{latin_hypercube, stream};

/// The logarithms of the losses, since a Gaussian process fits values that span orders of magnitude badly. A failure
/// counts as the worst loss so far.
fn log_losses(losses: &[f64]) -> Option<Vec<f64>> {
    let finite = || losses.iter().copied().filter(|loss| loss.is_finite());
    let (least, most) = (finite().reduce(f64::min)?, finite().reduce(f64::max)?);
    let floor = if least > 0.0 { 0.0 } else { least - 0.01 * (most - least) };
    (least < most).then(|| losses.iter().map(|loss| ln(loss.min(most) - floor)).collect())
}

fn suggest(points: &[Vec<f64>], losses: &[f64], batch: usize, seed: u64) -> Option<Vec<Vec<f64>>> {
    let (size, log_losses) = (points[0].len(), log_losses(losses)?);
    let x = Array2::from_shape_fn((points.len(), size), |(row, axis)| points[row][axis]);
    let y = Array2::from_shape_fn((points.len(), 1), |(row, _)| log_losses[row]);
    let builder =
        EgorServiceBuilder::optimize().configure(|config| config.seed(seed).configure_qei(|qei| qei.batch(batch)));
    // Unless the program has a logger, egobox installs one that writes to standard output, among the results.
    let level = log::max_level();
    let service = builder.min_within(&Array2::from_shape_fn((size, 2), |(_, end)| end as f64));
    log::set_max_level(level);
    let service = service.ok()?;
    let suggested = guarded(|| service.suggest(&x, &y).map_err(crate::base::error::Error::new)).ok()?;
    let is_new = |point: &Vec<f64>| points.iter().all(|old| old.iter().zip(point).any(|(a, b)| (a - b).abs() > 1e-7));
    Some(suggested.rows().into_iter().map(|row| row.to_vec()).filter(is_new).collect())
}

pub(super) fn search(size: usize, batch: usize, evaluations: usize, seed: u64, judge: LossFunction<'_>) -> Result {
    let mut rng = stream(seed);
    let mut points = latin_hypercube((5 * size).max(batch).min(evaluations), size, &mut rng);
    let mut losses = judge(&points)?;
    while losses.len() < evaluations {
        let mut next = suggest(&points, &losses, batch, seed.wrapping_add(points.len() as u64)).unwrap_or_default();
        // If the Gaussian process suggests nothing new, or cannot be fitted, fill the batch with random points.
        next.extend(latin_hypercube(batch.saturating_sub(next.len()), size, &mut rng));
        losses.extend(judge(&next)?);
        points.extend(next);
    }
    Ok(())
}
