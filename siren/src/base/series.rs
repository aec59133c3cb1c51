//! The points of a plotted line, in bounded memory.
#![cfg_attr(not(every_viewer), allow(dead_code, reason = "each viewer reads only a part"))]

use std::collections::VecDeque;
use std::sync::Arc;

/// The most points in a line of the current replicate. `KEPT` is the limit for a line of an earlier replicate.
const CAPACITY: usize = 4096;
const KEPT: usize = 1024;

pub(crate) type Point = [f64; 2];

/// The points of one line. When full, it keeps the first, lowest, highest and last point of each bucket of points, and
/// doubles the bucket size, so that peaks survive.
///
/// The method is M4, from Jugel and others, "M4: a visualization-oriented time series data aggregation" (2014).
#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub(crate) points: Vec<Point>,
    /// How many new points make one bucket. `pending` counts the points of the current bucket.
    stride: u64,
    pending: u64,
    /// Whether `x` has ever decreased, as in a phase plot.
    x_has_decreased: bool,
}

impl Default for Series {
    fn default() -> Self {
        Self { points: Vec::new(), stride: 4, pending: 0, x_has_decreased: false }
    }
}

impl Series {
    pub(crate) fn push(&mut self, x: f64, y: f64) {
        if !(x.is_finite() && y.is_finite()) {
            return;
        }
        self.x_has_decreased |= self.points.last().is_some_and(|last| x < last[0]);
        self.points.push([x, y]);
        self.pending += 1;
        if self.pending > 4 {
            let start = self.points.len() - 5;
            let kept = outline(&self.points[start..]);
            self.points.truncate(start);
            self.points.extend(kept);
        }
        if self.pending == self.stride {
            self.pending = 0;
            if self.points.len() >= CAPACITY {
                self.points = self.points.chunks(8).flat_map(outline).collect();
                self.stride *= 2;
            }
        }
    }

    /// Whether the series has been thinned so far that lines between its points would cut across its true path.
    pub(crate) fn is_scattered(&self) -> bool {
        self.x_has_decreased && self.stride > 16
    }

    pub(crate) fn shrunk(&self) -> Arc<[Point]> {
        match self.points.len() {
            ..=KEPT => self.points[..].into(),
            count => self.points.chunks(count.div_ceil(KEPT / 4)).flat_map(outline).collect(),
        }
    }
}

impl FromIterator<Point> for Series {
    fn from_iter<I: IntoIterator<Item = Point>>(points: I) -> Self {
        let mut series = Self::default();
        points.into_iter().for_each(|[x, y]| series.push(x, y));
        series
    }
}

fn outline(points: &[Point]) -> [Point; 4] {
    let by_height = |&a: &usize, &b: &usize| points[a][1].total_cmp(&points[b][1]);
    let low = (0..points.len()).min_by(by_height).unwrap_or(0);
    let high = (0..points.len()).max_by(by_height).unwrap_or(0);
    [0, low.min(high), low.max(high), points.len() - 1].map(|at| points[at])
}

/// One plotted quantity, in the current replicate and in earlier ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    pub(crate) name: String,
    pub(crate) now: Series,
    pub(crate) earlier: VecDeque<Arc<[Point]>>,
    /// Whether some steps between the points were not recorded, so that lines between them would not be the true path.
    pub(crate) has_gaps: bool,
}

impl Track {
    pub(crate) fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Starts another replicate, and keeps the lines of the latest `kept` replicates.
    pub(crate) fn renew(&mut self, kept: usize) {
        let ended = std::mem::take(&mut self.now);
        self.earlier.extend((!ended.points.is_empty()).then(|| ended.shrunk()));
        self.earlier.drain(..self.earlier.len().saturating_sub(kept));
        self.has_gaps &= !self.earlier.is_empty();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_stays_small_and_keeps_its_peaks_and_its_ends() {
        let height = |i| f64::from(9 * (i32::from(i == 12_345) - i32::from(i == 150_001)));
        let series: Series = (0..200_003).map(|i| [i.into(), height(i)]).collect();
        for (points, most) in [(&series.points[..], CAPACITY), (&series.shrunk()[..], KEPT)] {
            assert!(points.len() <= most && points.is_sorted_by(|a, b| a[0] <= b[0]));
            let wanted = [[0.0, 0.0], [12_345.0, 9.0], [150_001.0, -9.0], [200_002.0, 0.0]];
            assert!(wanted.iter().all(|point| points.contains(point)));
        }
    }
}
