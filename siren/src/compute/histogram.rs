//! Counts of values in equal bins.

use std::ops::RangeInclusive;

use crate::base::error::{Error, Result};

const MOST_BINS: usize = 10_000;

/// How many values fall in each of some equal bins, from [`Population::histogram`](crate::Population::histogram).
///
/// A bin holds its lower edge. The last holds its upper edge too.
///
/// ```
/// # use siren::prelude::*;
/// let mut depth = DenseNumberGrid2D::bounded(4, 1, 0.0)?;
/// depth.values_mut().copy_from_slice(&[0.5, 1.0, 2.0, 7.0]);
/// let depths = depth.histogram(0.0..=2.0, 2, |&depth| depth)?;
/// assert_eq!(depths.edges(), [0.0, 1.0, 2.0]);
/// assert_eq!((depths.counts(), depths.outside()), (&[1, 2][..], 1));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    range: RangeInclusive<f64>,
    counts: Vec<usize>,
    outside: usize,
}

impl Histogram {
    pub(crate) fn new(range: RangeInclusive<f64>, bins: usize) -> Result<Self> {
        let width = range.end() - range.start();
        if !(width.is_finite() && width > 0.0) {
            return Err(Error::usage(format!("a histogram's range must be finite and go upward, not {range:?}")));
        } else if !(1..=MOST_BINS).contains(&bins) {
            return Err(Error::usage(format!("a histogram has from 1 to {MOST_BINS} bins, not {bins}")));
        }
        Ok(Self { range, counts: vec![0; bins], outside: 0 })
    }

    pub(crate) fn with(mut self, values: impl Iterator<Item = f64>) -> Self {
        let last = self.counts.len() - 1;
        let scale = self.counts.len() as f64 / (self.range.end() - self.range.start());
        for value in values {
            if !self.range.contains(&value) {
                self.outside += 1;
                continue;
            }
            // Rounding can put a value that is on an edge one bin out.
            let guess = (((value - self.range.start()) * scale) as usize).min(last);
            let above = guess < last && value >= self.edge(guess + 1);
            let bin = guess + usize::from(above) - usize::from(value < self.edge(guess));
            self.counts[bin] += 1;
        }
        self
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.outside += other.outside;
        self
    }

    fn edge(&self, bin: usize) -> f64 {
        match self.range.clone().into_inner() {
            (_, end) if bin == self.counts.len() => end,
            (start, end) => start + (end - start) * bin as f64 / self.counts.len() as f64,
        }
    }

    /// The count in each bin, lowest first.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The edges of the bins, of which there is one more than there are bins.
    pub fn edges(&self) -> Vec<f64> {
        (0..=self.counts.len()).map(|bin| self.edge(bin)).collect()
    }

    /// How many values were outside the range, or NaN.
    pub fn outside(&self) -> usize {
        self.outside
    }
}
