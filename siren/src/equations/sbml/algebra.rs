//! Keeping algebraic rules true, and fast reactions at equilibrium.
//!
//! Both are solved wherever the rates are evaluated, so every method sees plain differential equations.

use std::sync::Arc;

use super::numbers::Numbers;
use crate::base::error::{Error, Result};

const MOST_ITERATIONS: i32 = 200;
const NUDGE: f64 = 1.0 / (1 << 26) as f64;

/// A way in which the slots can move: each slot, with how much.
type Direction = Vec<(usize, f64)>;

/// Solves a small linear system whose rows each end with their right-hand side, by elimination with partial pivoting.
fn solve_linear(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    let len = rows.len();
    for k in 0..len {
        let largest = (k..len).max_by(|&a, &b| rows[a][k].abs().total_cmp(&rows[b][k].abs())).unwrap_or(k);
        rows.swap(k, largest);
        let pivot = rows[k].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|(i, row)| *i != k && row[k] != 0.0) {
            let multiple = row[k] / pivot[k];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= multiple * above);
        }
    }
    (0..len).map(|k| if rows[k][len] == 0.0 { 0.0 } else { rows[k][len] / rows[k][k] }).collect()
}

impl Numbers {
    /// Solves the algebraic rules alone, as at the start, when the initial assignments must not see the fast reactions.
    pub(super) fn solve_rules(&mut self) -> Result {
        if self.plan.system.algebraic.is_empty() { Ok(()) } else { self.solve(false) }
    }

    #[inline]
    pub(super) fn solve_algebra(&mut self) -> Result {
        if self.plan.residuals.results.is_empty() { Ok(()) } else { self.solve(true) }
    }

    fn moved(&mut self, direction: &Direction, by: f64) {
        direction.iter().for_each(|&(slot, change)| self.slots[slot] += by * change);
    }

    /// Newton's method, with steps that are halved while they make things worse. A fast reaction instead takes ever longer
    /// implicit steps in a time of its own, and so finds the equilibrium that it would reach.
    fn solve(&mut self, with_reactions: bool) -> Result {
        let plan = Arc::clone(&self.plan);
        let (system, residuals) = (&plan.system, |own: &Self| own.all(&plan.residuals));
        let fast = system.reactions.iter().filter(|reaction| with_reactions && reaction.is_fast);
        let fast =
            fast.map(|reaction| reaction.changes.iter().map(|&(slot, change)| (slot, self.value(change))).collect());
        let directions: Vec<Direction> =
            system.algebraic.iter().map(|&(slot, _)| vec![(slot, 1.0)]).chain(fast).collect();
        let (rules, len, mut now) = (system.algebraic.len(), directions.len(), residuals(self));
        let misfit = |residuals: &[f64]| residuals[..rules].iter().map(|it| it * it).sum::<f64>();
        for iteration in 0..MOST_ITERATIONS {
            let (start, mut rows) = (self.slots.clone(), vec![Vec::new(); len]);
            let size = |direction: &Direction| direction.iter().map(|it| start[it.0].abs()).fold(0.0, f64::max);
            for direction in &directions {
                // A nudge that is lost to rounding grows until it shows.
                for (round, scale) in [size(direction), 1e-6, 1.0, 1e6].into_iter().enumerate() {
                    let by = NUDGE * scale.max(size(direction));
                    self.moved(direction, by);
                    let after = residuals(self);
                    self.slots.copy_from_slice(&start);
                    if round == 3 || (0..len).any(|i| (after[i] - now[i]).abs() > 1e-12 * now[i].abs()) {
                        rows.iter_mut().enumerate().for_each(|(i, row)| row.push((now[i] - after[i]) / by));
                        break;
                    }
                }
            }
            for (i, row) in rows.iter_mut().enumerate() {
                let pace = row.iter().fold(f64::MIN_POSITIVE, |most, slope| slope.abs().max(most));
                row[i] += if i < rules { 0.0 } else { pace * libm::pow(0.1, f64::from(iteration.min(9)) - 1.0) };
                row.push(now[i]);
            }
            let (steps, before) = (solve_linear(rows), misfit(&now));
            let is_slight = |share: f64| steps.iter().zip(&directions).all(|(step, it)| step.abs() <= share * size(it));
            for halvings in 0..30 {
                self.slots.copy_from_slice(&start);
                steps.iter().zip(&directions).for_each(|(step, it)| self.moved(it, step / f64::from(1 << halvings)));
                now = residuals(self);
                if is_slight(1e-9) || misfit(&now) <= before || len > rules && misfit(&now).is_finite() {
                    break;
                }
            }
            // Rounding may keep the steps from shrinking further.
            if is_slight(if iteration < 30 { 1e-13 } else { 1e-6 }) && (len == rules || iteration >= 3) {
                return Ok(());
            } else if now[..len].iter().any(|residual| !residual.is_finite()) {
                self.slots.copy_from_slice(&start);
                break;
            } else if iteration == MOST_ITERATIONS - 1 && now[..len].iter().all(|residual| residual.abs() < 1e-14) {
                return Ok(());
            }
        }
        let names =
            Vec::from_iter(directions.iter().flatten().map(|it| system.quantities[it.0].0.as_str())).join("`, `");
        Err(Error::new(format!(
            "no values of `{names}` near their present ones satisfy the algebraic rules and fast reactions at its own time {}",
            self.time
        )))
    }
}
