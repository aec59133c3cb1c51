//! Text handling that also runs at compile time, so that compile errors and run-time errors share it.
#![allow(missing_docs, reason = "public only for the macros")]

/// A message under construction. What does not fit is left out.
pub struct Message {
    bytes: [u8; Self::CAPACITY],
    len: usize,
}

impl Message {
    const CAPACITY: usize = 16 << 10;

    #[expect(clippy::new_without_default, reason = "`Default` is not const")]
    pub const fn new() -> Self {
        Self { bytes: [0; Self::CAPACITY], len: 0 }
    }

    pub(crate) const fn push(&mut self, text: &str) -> &mut Self {
        let (_, free) = self.bytes.split_at_mut(self.len);
        if let Some((room, _)) = free.split_at_mut_checked(text.len()) {
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
        }
        self
    }

    pub(crate) const fn number(&mut self, value: u64) -> &mut Self {
        if value >= 10 {
            self.number(value / 10);
        }
        let digit = (value % 10) as usize;
        self.push(slice("0123456789", digit, digit + 1))
    }

    pub(crate) const fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }

    /// Stops the compilation with this message at the caller's token, unless the message is empty.
    #[track_caller]
    pub const fn raise(&self) {
        assert!(self.is_empty(), "{}", self.as_str());
    }
}

pub(crate) const fn slice(text: &str, start: usize, end: usize) -> &str {
    text.split_at(end).0.split_at(start).1
}

pub(crate) const fn same(a: &str, b: &str) -> bool {
    a.len() == b.len() && starts_with(a, b)
}

pub(crate) const fn starts_with(text: &str, prefix: &str) -> bool {
    let (text, prefix) = (text.as_bytes(), prefix.as_bytes());
    let mut i = 0;
    while i < prefix.len() {
        if i == text.len() || text[i] != prefix[i] {
            return false;
        }
        i += 1;
    }
    true
}

/// Collects the valid names, to end a message about an invalid one with the nearest.
pub(crate) struct Nearest<'a> {
    wrong: &'a str,
    best: Option<(&'a str, usize)>,
    listed: [&'a str; LISTED],
    count: usize,
}

const LISTED: usize = 16;

impl<'a> Nearest<'a> {
    pub(crate) const fn to(wrong: &'a str) -> Self {
        Self { wrong, best: None, listed: [""; LISTED], count: 0 }
    }

    pub(crate) const fn offer(&mut self, name: &'a str) {
        if self.count < LISTED {
            self.listed[self.count] = name;
        }
        self.count += 1;
        let distance = edit_distance(self.wrong.as_bytes(), name.as_bytes());
        let close = distance <= (self.wrong.len() + 1) / 3;
        if close && !matches!(self.best, Some((_, best)) if best <= distance) {
            self.best = Some((name, distance));
        }
    }

    pub(crate) const fn suggest(&self, message: &mut Message) {
        if let Some((name, _)) = self.best {
            message.push("; did you mean `").push(name).push("`?");
            return;
        }
        let mut i = 0;
        while i < self.count && i < LISTED {
            message.push(if i == 0 { "; choose from `" } else { ", `" }).push(self.listed[i]).push("`");
            i += 1;
        }
        if self.count > LISTED {
            message.push(" and ").number((self.count - LISTED) as u64).push(" more");
        }
    }
}

/// Whether `wrong` could be a misspelling of `name`.
pub(crate) fn is_near(wrong: &str, name: &str) -> bool {
    let mut nearest = Nearest::to(wrong);
    nearest.offer(name);
    nearest.best.is_some()
}

/// The edit distance between two names, ignoring letter case and counting a swap of two letters as one edit.
const fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    const LONGEST: usize = 64;
    if a.len() >= LONGEST || b.len() >= LONGEST {
        return usize::MAX;
    }
    let mut rows = [[0; LONGEST]; 3];
    let mut i = 0;
    while i <= a.len() {
        let (row, above, two_above) = (i % 3, (i + 2) % 3, (i + 1) % 3);
        let mut j = 0;
        while j <= b.len() {
            let mut best = i + j;
            if i > 0 && j > 0 {
                best = rows[above][j - 1] + !a[i - 1].eq_ignore_ascii_case(&b[j - 1]) as usize;
                best = least(best, least(rows[above][j], rows[row][j - 1]) + 1);
            }
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                best = least(best, rows[two_above][j - 2] + 1);
            }
            rows[row][j] = best;
            j += 1;
        }
        i += 1;
    }
    rows[a.len() % 3][b.len()]
}

const fn least(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

/// `text` with control characters escaped, so that a terminal shows it and does not obey it.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Formats rows as lines whose cells are aligned in columns.
pub(crate) fn aligned(indent: &str, rows: &[impl AsRef<[String]>]) -> Vec<String> {
    let width = |i: usize| rows.iter().map(|row| row.as_ref()[i].chars().count()).max().unwrap_or(0).min(1000);
    let widths: Vec<_> = (0..rows.first().map_or(0, |row| row.as_ref().len())).map(width).collect();
    let line = |row: &[String]| {
        let cells =
            row.iter().zip(&widths).filter(|&(_, &width)| width > 0).map(|(cell, &width)| format!("{cell:width$}"));
        format!("{indent}{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(|row| line(row.as_ref())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edit_distance_counts_each_kind_of_slip_once() {
        for (a, b, edits) in [("kitten", "sitting", 3), ("count", "cuont", 1), ("Food", "food", 0), ("", "ab", 2)] {
            assert_eq!(edit_distance(a.as_bytes(), b.as_bytes()), edits, "{a} and {b}");
        }
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(printable("a\x1b[2J\u{9b}é\n"), "a\\u{1b}[2J\\u{9b}é\n");
    }
}
