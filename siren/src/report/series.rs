//! The points of one plotted line, in bounded memory.

const CAPACITY: usize = 4096;

/// When full, it keeps the lowest and highest point of each ever longer run, so that peaks survive.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
    /// How many new points make one run.
    stride: usize,
    /// How many of them have come.
    pending: usize,
}

impl Series {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), points: Vec::new(), stride: 2, pending: 0 }
    }

    pub(super) fn push(&mut self, x: f64, y: f64) {
        if !(x.is_finite() && y.is_finite()) {
            return;
        }
        self.points.push((x, y));
        self.pending += 1;
        if self.pending > 2 {
            let start = self.points.len() - 3;
            let kept = extremes(&self.points[start..]);
            self.points.splice(start.., kept);
        }
        if self.pending == self.stride {
            self.pending = 0;
            if self.points.len() >= CAPACITY {
                self.points = self.points.chunks(4).flat_map(extremes).collect();
                self.stride *= 2;
            }
        }
    }
}

/// The lowest and highest of some points, in their order.
fn extremes(points: &[(f64, f64)]) -> [(f64, f64); 2] {
    let by_height = |&a: &usize, &b: &usize| points[a].1.total_cmp(&points[b].1);
    let low = (0..points.len()).min_by(by_height).unwrap_or(0);
    let high = (0..points.len()).max_by(by_height).unwrap_or(0);
    [points[low.min(high)], points[low.max(high)]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_stays_small_and_keeps_its_peaks() {
        let mut series = Series::new("s");
        for i in 0..200_000 {
            series.push(
                i.into(),
                if i == 12_345 {
                    9.0
                } else if i == 150_001 {
                    -9.0
                } else {
                    0.0
                },
            );
        }
        assert!(series.points.len() <= CAPACITY);
        assert!(series.points.contains(&(12_345.0, 9.0)) && series.points.contains(&(150_001.0, -9.0)));
        assert!(series.points.is_sorted_by(|a, b| a.0 <= b.0));
    }
}
