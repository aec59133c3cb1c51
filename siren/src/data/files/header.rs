//! Finding the header of a file, and with it the separator.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};
use rustc_hash::FxHashSet;

use super::names::{key, without_unit};

/// How many lines that are not blank may come before the header.
const MOST_ABOVE: usize = 100;
const SEPARATORS: [u8; 5] = *b",;\t| ";

/// Whether a line of an edge list is a comment. A spreadsheet's error value starts as one does, but stands for an id.
pub(super) fn is_comment(line: &str) -> bool {
    let errors = ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"];
    line.starts_with(['#', '%']) && !errors.iter().any(|error| line.starts_with(error))
}

/// Each line, with the byte at which it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive(['\n', '\r']).scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
}

pub(super) fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

pub(super) struct Header {
    pub(super) separator: u8,
    pub(super) names: Vec<String>,
    /// The bytes at which the header starts and ends in the text.
    pub(super) start: usize,
    pub(super) end: usize,
    /// Whether the header closes every quote that it opens.
    pub(super) is_closed: bool,
}

impl Header {
    /// Finds the first line, under any separator, that has the most of the `wanted` names. If no line has any, the
    /// header is the first line.
    pub(super) fn find(text: &str, wanted: &[&str]) -> Option<Self> {
        let wanted: FxHashSet<_> = wanted.iter().map(|name| key(name)).collect();
        let known = |name: &str| {
            let short = without_unit(name).map(|(name, _)| key(name));
            std::iter::once(key(name)).chain(short).find(|key| wanted.contains(key))
        };
        let starts = lines(text).filter(|(_, line)| line.contains(char::is_alphanumeric)).take(MOST_ABOVE + 1);
        let (mut best, mut record) = (None::<(usize, Self)>, StringRecord::new());
        for (start, line) in starts {
            // A header may run over lines, but a stray quote in a title must not cost a pass over the file.
            let head = &text.as_bytes()[start
                ..(start + line.len() + (1 << 14)..text.len())
                    .find(|&end| text.is_char_boundary(end))
                    .unwrap_or(text.len())];
            let separators = SEPARATORS.into_iter().filter(|&it| it == b',' || line.as_bytes().contains(&it));
            for separator in separators.filter(|&it| it != b' ' || !line.contains([',', ';', '\t', '|'])) {
                // A reader is slow to make, and most of these lines are rows.
                if best.is_some() && !line.split(char::from(separator)).any(|cell| known(cell).is_some()) {
                    continue;
                }
                let mut lines = reader(separator).from_reader(head.chain(&b"\n\0"[..]));
                if !lines.read_record(&mut record).unwrap_or(false) {
                    continue;
                }
                // A title is also words between spaces, so the space must match more names than another separator to
                // win.
                let matches = record.iter().filter_map(known).collect::<FxHashSet<_>>().len();
                let score = (2 * matches).saturating_sub(usize::from(separator == b' ' || line.starts_with('#')));
                if best.as_ref().is_none_or(|(most, _)| score > *most) {
                    let (names, length) =
                        (record.iter().map(|name| name.trim().to_owned()).collect(), lines.position().byte() as usize);
                    let (end, is_closed) = (start + length.min(head.len()), length <= head.len() + 1);
                    best = Some((score, Self { separator, names, start, end, is_closed }));
                }
            }
        }
        best.map(|(_, header)| header.with_row_names(text))
    }

    /// Makes up the header of an edge list whose first line, apart from comments, is already two ids.
    ///
    /// Public collections of networks have such files. Any column names are in the last comment, where the first two
    /// name the ends of the edge.
    pub(super) fn of_bare_edges(text: &str) -> Option<Self> {
        let mut lines = lines(text).filter(|(_, line)| !line.trim().is_empty()).peekable();
        let comments: Vec<_> = std::iter::from_fn(|| lines.next_if(|(_, line)| is_comment(line))).collect();
        // Matrix Market has a line of sizes before its entries.
        let (start, line) = lines.nth(usize::from(text.starts_with("%%MatrixMarket")))?;
        let separator = SEPARATORS.into_iter().find(|it| line.as_bytes().contains(it))?;
        let cells: Vec<_> =
            line.trim_end().split(char::from(separator)).map(|cell| cell.trim_matches(['"', ' '])).collect();
        if cells.len() < 2 || cells[..2].iter().any(|cell| cell.parse::<u64>().is_err()) {
            return None;
        }
        let words = |(_, comment): &(usize, &str)| {
            let words =
                comment[1..].split(|c: char| SEPARATORS.contains(&(c as u8)) && c.is_ascii() || c.is_whitespace());
            words.filter(|word| !word.is_empty()).map(String::from).collect::<Vec<_>>()
        };
        let is_header = |words: &Vec<String>| {
            words.len() == cells.len()
                && words.iter().all(|word| word.starts_with(char::is_alphabetic) && !word.ends_with(':'))
        };
        let unnamed =
            || (0..cells.len()).map(|_| if cells.len() == 3 { "weight".into() } else { String::new() }).collect();
        let mut names = comments.last().map(words).filter(is_header).unwrap_or_else(unnamed);
        let is_backward = ["to", "target"].iter().any(|end| key(&names[0]).starts_with(end));
        names.splice(..2, if is_backward { ["to", "from"] } else { ["from", "to"] }.map(String::from));
        Some(Self { separator, names, start, end: start, is_closed: true })
    }

    /// R's `write.table` leads each row with a name, for which the header has no cell.
    fn with_row_names(mut self, text: &str) -> Self {
        let body = text[self.end..].trim_start_matches(['\r', '\n']);
        let quoted = text[self.start..].starts_with('"') && body.starts_with('"');
        let first: Vec<_> =
            reader(self.separator).from_reader(body.as_bytes()).into_records().take(2).flatten().collect();
        let is_named = |(row, number): (&StringRecord, &str)| {
            let longer = row.len() == self.names.len() + 1 && !row[row.len() - 1].trim().is_empty();
            longer && (quoted || (self.separator != b',' && &row[0] == number))
        };
        if !first.is_empty() && first.iter().zip(["1", "2"]).all(is_named) {
            self.names.insert(0, String::new());
        }
        self
    }
}
