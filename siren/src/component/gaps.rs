//! Making the rows of a time series into one value at each time.

use crate::Choice;

/// The most consecutive empty cells that are skipped when the user has not said how to fill them.
const LONGEST_UNFILLED: usize = 3;

/// How a [`TimeSeries`](crate::TimeSeries) fills its empty cells.
///
/// See [`with_gaps`](crate::TimeSeries::with_gaps) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Choice)]
#[non_exhaustive]
pub enum Gaps {
    /// Up to three consecutive empty cells are skipped, and more are an error.
    #[default]
    Refuse,
    /// An empty cell takes the last value before it.
    Hold,
    /// Empty cells are interpolated linearly between the values on either side.
    Interpolate,
    /// An empty cell is 0, as when only days with rain have an entry.
    Zero,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) time: f64,
    pub(super) value: Option<f64>,
    /// The byte at which the row starts in the file. `number` is how many rows are above it.
    pub(super) at: usize,
    pub(super) number: usize,
}

/// Sorts rows by time, and drops duplicates. It fails with two rows that have different values at one time, unless they
/// are adjacent and describe a step change.
pub(super) fn put_in_order(rows: &mut Vec<Row>, is_interpolated: bool) -> Result<(), [Row; 2]> {
    if rows.is_sorted_by(|a, b| a.time >= b.time) && !rows.is_sorted_by(|a, b| a.time <= b.time) {
        rows.reverse();
    }
    rows.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut kept: Vec<Row> = Vec::with_capacity(rows.len());
    for tied in rows.chunk_by(|a, b| a.time == b.time) {
        let mut filled: Vec<_> = tied.iter().copied().filter(|row| row.value.is_some()).collect();
        filled.dedup_by_key(|row| row.value);
        // Without interpolation, the first row of a step change must repeat the value before it.
        let goes_on = |row: Row| is_interpolated || kept.last().is_some_and(|last| last.value == row.value);
        match filled[..] {
            [] => kept.push(tied[0]),
            [only] => kept.push(only),
            [before, after] if before.number.abs_diff(after.number) == 1 && goes_on(before) => {
                kept.extend([before, after])
            }
            [.., first, second] => return Err([first, second]),
        }
    }
    *rows = kept;
    Ok(())
}

impl Gaps {
    /// Fills the gaps in sorted rows, and returns the times and values. It fails with the rows of a gap that must not
    /// be filled.
    pub(super) fn fill(self, rows: &[Row]) -> Result<Vec<(f64, f64)>, &[Row]> {
        let (mut filled, mut end) = (Vec::<(f64, f64)>::with_capacity(rows.len()), 0);
        for run in rows.chunk_by(|a, b| a.value.is_none() && b.value.is_none()) {
            end += run.len();
            let (before, after) = (filled.last().copied(), rows.get(end).and_then(|row| Some((row.time, row.value?))));
            let value = |row: &Row| match (self, before, after) {
                _ if row.value.is_some() => row.value,
                (Self::Zero, ..) => Some(0.0),
                (Self::Interpolate, Some((from, a)), Some((to, b))) => {
                    Some(a + (b - a) * (row.time - from) / (to - from))
                }
                (Self::Hold | Self::Interpolate, ..) => before.or(after).map(|(_, value)| value),
                (Self::Refuse, ..) => None,
            };
            if self == Self::Refuse && run.len() > LONGEST_UNFILLED {
                return Err(run);
            }
            filled.extend(run.iter().filter_map(|row| Some((row.time, value(row)?))));
        }
        Ok(filled)
    }
}
