//! Numbers with a decimal comma, or with marks between their thousands.

use crate::base::error::{Error, Result};

/// Spaces and apostrophes only ever group digits.
const GROUPERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Whether `whole` is digits in groups of three, with `mark` between the groups.
fn is_grouped(whole: &str, mark: impl Fn(char) -> bool) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+']).split(mark);
    let digits = |group: &str| group.bytes().all(|c| c.is_ascii_digit());
    let first =
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0') && digits(first));
    first && groups.all(|group| group.len() == 3 && digits(group))
}

/// Rewrites a number in Rust's syntax, if `text` is a number with this decimal mark.
fn read(text: &str, decimal: char) -> Option<String> {
    let text = text.replace('\u{2212}', "-");
    let groups = |c: char| c == (if decimal == '.' { ',' } else { '.' }) || GROUPERS.contains(&c);
    let (whole, rest) = text.split_at(text.find(decimal).unwrap_or(text.len()));
    let plain =
        if whole.contains(groups) && is_grouped(whole, groups) { whole.replace(groups, "") } else { whole.into() };
    let valid = !plain.contains(groups);
    Some(plain + &rest.replacen(decimal, ".", 1)).filter(|plain| valid && plain.parse::<f64>().is_ok())
}

/// Which decimal marks a file has been seen to use.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    point: bool,
    comma: bool,
}

impl Marks {
    pub(super) fn with(self, other: &Self) -> Self {
        Self { point: self.point || other.point, comma: self.comma || other.comma }
    }

    pub(super) fn see(&mut self, cell: &str) {
        if cell.ends_with(|c: char| c.is_ascii_digit()) && cell.contains(['.', ',']) {
            let (point, comma) = (read(cell, '.').is_some(), read(cell, ',').is_some());
            *self = self.with(&Self { point: point && !comma, comma: comma && !point });
        }
    }
}

/// Rewrites the number in a cell in Rust's syntax. A cell that is not a number is returned unchanged.
///
/// `1,234` and `1.234` can each be read in two ways. The decimal `marks` seen in the cell's own column decide first,
/// then those seen in the other columns that are read, and then the file's separator.
pub(super) fn plain(cell: &str, whole: bool, separator: u8, marks: impl FnOnce() -> [Marks; 2]) -> Result<String> {
    let (by_point, by_comma) = match (read(cell, '.'), read(cell, ',')) {
        (Some(a), Some(b)) if a != b => (a, b),
        (a, b) => return Ok(a.or(b).unwrap_or_else(|| cell.into())),
    };
    let (has_point, [own, others]) = (cell.contains('.'), marks());
    let marks = if own.point || own.comma || (separator == b',' && has_point) { own } else { others };
    match (marks.point, marks.comma) {
        (true, false) => Ok(by_point),
        (false, true) => Ok(by_comma),
        (false, false) if separator == b',' && (has_point || whole) => Ok(by_point),
        (false, false) if separator != b';' && has_point && !whole => Ok(by_point),
        (false, false) if separator == b';' && !has_point && !whole => Ok(by_comma),
        _ => Err(Error::usage(format!("`{cell}` could be {by_point} or {by_comma}; write the one that is meant"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_read_by_its_cell_and_then_by_the_file() {
        let given = |cell: &str, other: &str| {
            let mut marks = Marks::default();
            marks.see(other);
            plain(cell, false, b'\t', || [Marks::default(), marks]).ok()
        };
        for (cell, other, expected) in [
            ("1,5", "", Some("1.5")),
            ("0,125", "", Some("0.125")),
            ("1.234,5", "", Some("1234.5")),
            ("1,234,567", "", Some("1234567")),
            ("\u{2212}1 234,5e3", "", Some("-1234.5e3")),
            ("1,234", "2.5", Some("1234")),
            ("1,234", "2,5", Some("1.234")),
            ("1.234", "2,5", Some("1234")),
            ("1.234", "", Some("1.234")),
            ("1,234", "", None),
            ("1 2", "", Some("1 2")),
        ] {
            assert_eq!(given(cell, other).as_deref(), expected, "{cell} beside {other}");
        }
    }
}
