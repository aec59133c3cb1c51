//! Advection: what a velocity carries through the faces between cells.
//!
//! The value at a face is that of MP5: Suresh and Huynh, "Accurate monotonicity-preserving schemes with Runge-Kutta
//! time stepping" (1997). It has order 5 where the field is smooth, peaks included, and is limited at fronts. It has no
//! constant with a unit.

use super::transport::Coefficient;
use crate::geometry::mesh::Layout;

/// A face's value is at most this many of its upwind cell's slopes away from that cell's own.
const REACH: f64 = 2.0;
/// The share of a cell that may flow out in one step of Euler's method, if no new extreme is to appear.
pub(super) const MONOTONE_COURANT: f64 = 1.0 / (1.0 + REACH);

inline! {
    fn lesser(a: f64, b: f64) -> f64 { if a < b { a } else { b } }
    fn greater(a: f64, b: f64) -> f64 { if a > b { a } else { b } }
    /// Whichever of `a` and `b` is nearer to zero, or zero if their signs differ.
    fn minmod(a: f64, b: f64) -> f64 { greater(lesser(a, b), lesser(greater(a, b), 0.0)) }

    /// The value at the face after the middle one of five cells, which are in the order of the flow.
    fn face([a, b, c, d, e]: [f64; 5]) -> f64 {
        let smooth = c + (2.0 * (a - c) - 13.0 * (b - c) + 27.0 * (d - c) - 3.0 * (e - c)) * (1.0 / 60.0);
        let curvatures = [(a - b) + (c - b), (b - c) + (d - c), (c - d) + (e - d)];
        let behind = minmod(minmod(4.0 * curvatures[0] - curvatures[1], 4.0 * curvatures[1] - curvatures[0]), minmod(curvatures[0], curvatures[1]));
        let ahead = minmod(minmod(4.0 * curvatures[1] - curvatures[2], 4.0 * curvatures[2] - curvatures[1]), minmod(curvatures[1], curvatures[2]));
        let (steepest, median) = (c + REACH * (c - b), 0.5 * (c + d - ahead));
        let curved = c + 0.5 * (c - b) + (4.0 / 3.0) * behind;
        let low = greater(lesser(lesser(c, d), median), lesser(lesser(c, steepest), curved));
        let high = lesser(greater(greater(c, d), median), greater(greater(c, steepest), curved));
        let value = lesser(greater(smooth, low), high);
        // A cell that is not negative gives out no more than it has, and nothing negative.
        if lesser(lesser(b, c), d) >= 0.0 { lesser(greater(value, 0.0), (1.0 + REACH) * c) } else { value }
    }

    /// The advective flux through the face in the middle of six cells, toward the last cell.
    fn flux([a, b, c, d, e, f]: [f64; 6], velocity: f64) -> f64 {
        let pick = |forward: f64, backward: f64| if velocity > 0.0 { forward } else { backward };
        velocity * face([pick(a, f), pick(b, e), pick(c, d), pick(d, c), pick(e, b)])
    }

    /// Adds the advection along `axis` to `rates`, which are those of the cells from `first` on. Flow through walls is
    /// left out.
    pub(super) fn carry(layout: &Layout, axis: usize, velocity: Coefficient<'_>, values: &[f64], first: usize, mut rates: &mut [f64]) {
        let (stride, count, per_length) = (layout.stride(axis), layout.cells[axis], 1.0 / layout.spacing(axis));
        let mut place = first;
        while !rates.is_empty() {
            // A run of cells whose neighbours are at the same offsets: one layer near a wall, or all those between.
            let along = place / stride % count;
            let layers = if along >= 3 && along + 3 < count { count - 3 - along } else { 1 };
            let run = rates.split_off_mut(..rates.len().min(layers * stride - place % stride)).expect("it is no longer");
            let start = |offset: isize| {
                let other = along as isize + offset;
                let other = if layout.periodic[axis] { other.rem_euclid(count as isize) } else { other.clamp(0, count as isize - 1) };
                place - along * stride + other as usize * stride
            };
            for (offset, share, is_wall) in [(-1, per_length, along == 0), (0, -per_length, along + 1 == count)] {
                if is_wall && !layout.periodic[axis] {
                    continue;
                }
                let [a, b, c, d, e, f] = [-2, -1, 0, 1, 2, 3].map(|k| &values[start(offset + k)..][..run.len()]);
                match velocity {
                    Coefficient::Uniform(velocity) => {
                        for i in 0..run.len() {
                            run[i] += share * flux([a[i], b[i], c[i], d[i], e[i], f[i]], velocity);
                        }
                    }
                    Coefficient::Field(field) | Coefficient::Faces(field) => {
                        let next = isize::from(matches!(velocity, Coefficient::Field(_)));
                        let [before, after] = [0, next].map(|k| &field.values[start(offset + k)..][..run.len()]);
                        for i in 0..run.len() {
                            run[i] += share * flux([a[i], b[i], c[i], d[i], e[i], f[i]], 0.5 * (before[i] + after[i]));
                        }
                    }
                }
            }
            place += run.len();
        }
    }
}
