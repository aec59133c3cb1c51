//! Decay and diffusion on a grid of floats.

use glam::{IVec2, IVec3};

use super::{DenseNumberGrid2D, Lattice3D};
use crate::base::error::{Error, Result};
use crate::compute::{Float, parallel};

/// The most that one explicit step passes to each neighbour. At 1/4 a chequerboard would never fade.
const LARGEST_SHARE: f64 = 0.2;
const LARGEST_RATE: f64 = 1e4;

impl<T: Float> DenseNumberGrid2D<T> {
    /// Multiplies every value by `keep`. A result that is nearer to zero than `floor` becomes zero.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut scent = DenseNumberGrid2D::bounded(2, 1, 8.0)?;
    /// scent[IVec2::X] = 0.1;
    /// scent.decay(0.5, 0.1);
    /// assert_eq!(scent.values(), [4.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn decay(&mut self, keep: T, floor: T) {
        #[cfg(gpu)]
        if let Some(gpu) = self.values.session() {
            return self.decay_on(&gpu, keep, floor);
        }
        let (zero, band) = (T::default(), self.band());
        parallel::for_each(self.values.chunks_mut(band), |values| {
            // Trails leave most cells empty, and memory is faster to read than to write.
            for run in values.chunks_mut(64).filter(|run| run.iter().fold(false, |any, &value| any | (value != zero))) {
                for value in run {
                    let kept = *value * keep;
                    *value = if (kept < floor) & (zero - floor < kept) { zero } else { kept };
                }
            }
        });
    }

    /// Spreads the values by diffusion, keeping their total. Nothing passes through a wall.
    ///
    /// `rate` is D Δt / Δx², so that a spike gains a variance of `2 * rate` cells² along each axis. It
    /// is taken in as many five-point steps as keep it stable: one for each 0.2. Hexagons share with six neighbours.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut scent = DenseNumberGrid2D::bounded(3, 1, 0.0)?;
    /// scent[IVec2::X] = 8.0;
    /// scent.diffuse(0.125)?;
    /// assert_eq!(scent.values(), [1.0, 6.0, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless `rate` is from 0 to 10,000.
    pub fn diffuse(&mut self, rate: T) -> Result {
        let rate: f64 = rate.into();
        if !(0.0..=LARGEST_RATE).contains(&rate) {
            return Err(Error::new(format!("the rate of diffusion must be from 0 to {LARGEST_RATE}, not {rate}")));
        }
        // A hexagon has six neighbours to share a spread in two directions, and a cube six for three.
        let (rate, largest) = match self.shape {
            shape if shape.is_hexagonal => (rate / 1.5, LARGEST_SHARE / 1.5),
            shape => (rate, if shape.planes > 0 { LARGEST_SHARE / 1.5 } else { LARGEST_SHARE }),
        };
        // The margin keeps `0.2_f32`, which is a little more, to one step.
        let steps = if self.area() == 0 { 0.0 } else { (rate / largest * (1.0 - 1e-6)).ceil() };
        (0..steps as u32).for_each(|_| self.share(T::convert_scalar(rate / steps)));
        Ok(())
    }

    /// One explicit step of diffusion on hexagons or cubes.
    fn share_among_six(&mut self, share: T) {
        let (before, block) = (self.clone(), Lattice3D::of(self.lattice));
        self.update(|cell, value| {
            let gain = |other: Option<IVec2>| {
                other.and_then(|it| before.get(it)).map_or(T::default(), |&other| other - *value)
            };
            let gains = if before.shape.is_hexagonal {
                let slant = (cell.y & 1) - 1;
                [(-1, 0), (1, 0), (slant, -1), (slant + 1, -1), (slant, 1), (slant + 1, 1)]
                    .map(|step| gain(Some(cell + IVec2::from(step))))
            } else {
                let (cell, [x, y, z]) = (block.unflatten(cell), IVec3::AXES);
                [-x, x, -y, y, -z, z].map(|step| gain(block.locate(cell + step).map(|other| block.flatten(other))))
            };
            *value = *value + share * gains.into_iter().fold(T::default(), |sum, gain| sum + gain);
        });
    }

    /// One explicit step of diffusion, in place. Each band keeps a copy of the previous row, and is given the rows on
    /// either side of it.
    fn share(&mut self, share: T) {
        if self.shape.is_hexagonal || self.shape.planes > 0 {
            return self.share_among_six(share);
        }
        #[cfg(gpu)]
        if let Some(gpu) = self.values.session() {
            return self.share_on(&gpu, share);
        }
        let (width, height, wraps) = (self.width(), self.size().y as usize, self.is_torus());
        let rows = (self.band() / width).max(16);
        let row = |y: usize| self.values[y * width..][..width].to_vec();
        let (before_first, after_last) = if wraps { (height - 1, 0) } else { (0, height - 1) };
        let borders = |y: usize| {
            (row(y.checked_sub(1).unwrap_or(before_first)), row(if y + rows < height { y + rows } else { after_last }))
        };
        let borders: Vec<_> = (0..height).step_by(rows).map(borders).collect();
        parallel::for_each(self.values.chunks_mut(rows * width).zip(borders), |(mut band, (mut before, beyond))| {
            let mut old = vec![T::default(); width + 2];
            while let Some(row) = band.split_off_mut(..width) {
                old[1..=width].copy_from_slice(row);
                (old[0], old[width + 1]) = if wraps { (row[width - 1], row[0]) } else { (row[0], row[width - 1]) };
                let after = band.get(..width).unwrap_or(&beyond);
                let (left, right, before, after) =
                    (&old[..width], &old[2..][..width], &mut before[..width], &after[..width]);
                for (x, value) in row.iter_mut().enumerate() {
                    let here = *value;
                    *value = here
                        + share * ((left[x] - here) + (right[x] - here) + ((before[x] - here) + (after[x] - here)));
                    before[x] = here;
                }
            }
        });
    }
}
