//! A table of text with a header, as a spreadsheet or R saves it.

use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::header::{self, Header, is_comment};
use super::names::{differ_in_case, is_alike, key, without_unit};
use super::numbers::Marks;
use super::{Line, Use, is_same_unit, read_text, unit_of};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::paths::cannot_read;

/// The largest file, in bytes. There is a limit because a file is read into memory whole.
const LARGEST: u64 = 4 << 30;

/// The longest name, such as `Km` or `R0`, in which letter case tells two columns apart.
const LONGEST_SYMBOL: usize = 3;
/// What a spreadsheet calls the row that sums up the others.
const TOTALS: [&str; 5] = ["total", "totals", "grandtotal", "sum", "subtotal"];

pub(crate) struct Sheet {
    path: PathBuf,
    text: String,
    pub(super) header: Header,
    /// Every name that the caller may ask for.
    wanted: Vec<String>,
    /// The byte at which the rows end, which is before any row of totals.
    end: usize,
    has_comments: bool,
    /// Whether it is certain that no number in the file has a decimal comma.
    pub(super) is_plain: bool,
    /// Which columns have been asked for.
    read: Vec<Cell<bool>>,
    /// The decimal marks seen in each column, and in all the columns that are read.
    marks: (OnceCell<Vec<Marks>>, Cell<Option<Marks>>),
}

impl Sheet {
    /// Reads a file. `wanted` are the column names that the caller knows, by which the header line is found.
    pub(crate) fn open(path: &Path, wanted: &[&str]) -> Result<Self> {
        Self::open_with(path, wanted, |_| None)
    }

    /// Like [`open`](Self::open), for a list of edges, which may have comments and no header.
    pub(crate) fn open_edges(path: &Path, wanted: &[&str]) -> Result<Self> {
        Self::open_with(path, wanted, Header::of_bare_edges).map(|sheet| Self { has_comments: true, ..sheet })
    }

    fn open_with(path: &Path, wanted: &[&str], implied: fn(&str) -> Option<Header>) -> Result<Self> {
        let text = read_text(path, LARGEST, Use::Data)?;
        if text.bytes().take_while(|&byte| byte != b'\n').any(|byte| byte < b'\t') {
            return Err(cannot_read(path, "it is not text; save it as CSV, in UTF-8"));
        }
        let header =
            implied(&text).or_else(|| Header::find(&text, wanted)).ok_or_else(|| cannot_read(path, "it is empty"))?;
        let is_plain = !text.as_bytes()[header.end..].contains(if header.separator == b',' { &b'"' } else { &b',' });
        let (read, end, marks) = (vec![Cell::new(false); header.names.len()], text.len(), Default::default());
        let wanted = wanted.iter().map(|&name| name.to_owned()).collect();
        let mut sheet =
            Self { path: path.to_owned(), text, header, wanted, end, has_comments: false, is_plain, read, marks };
        if !sheet.header.is_closed {
            return Err(sheet.header_error(None, "a quote is never closed"));
        }
        sheet.end = sheet.start_of_totals().unwrap_or(end);
        Ok(sheet)
    }

    /// Where the last row starts, if it is labelled as the total of others.
    fn start_of_totals(&self) -> Option<usize> {
        let separator = char::from(self.header.separator);
        let body =
            self.text[self.header.end..].trim_end_matches(|c: char| c.is_whitespace() || c == separator || c == '"');
        let (above, last) = body.rsplit_once(['\n', '\r'])?;
        let row = header::reader(self.header.separator).from_reader(last.as_bytes()).into_records().next()?.ok()?;
        let label = row.iter().find(|cell| cell.contains(char::is_alphabetic)).map(key)?;
        let leading = row.iter().take_while(|cell| !cell.contains(char::is_alphabetic)).zip(self.headers());
        // R's row names and pandas' index come before the label. A number in any other column makes it a row of data.
        let leads = leading.into_iter().all(|(cell, header)| cell.trim().is_empty() || header.is_empty());
        let is_own_row = above.contains(char::is_alphanumeric) && above.matches('"').count() % 2 == 0;
        (TOTALS.contains(&label.as_str()) && leads && is_own_row).then(|| self.header.end + above.len() + 1)
    }

    /// Makes a last row of totals count as an ordinary row.
    pub(super) fn keep_totals(&mut self) {
        self.end = self.text.len();
    }

    /// Logs a message if a last row of totals has been left out.
    pub(crate) fn mention_totals(&self) {
        if self.end < self.text.len() {
            crate::log!(LogType::Info, self.error(self.end, None, "this row is taken for the total, and is left out"));
        }
    }

    pub(crate) fn headers(&self) -> &[String] {
        &self.header.names
    }

    pub(crate) fn lacks_header(&self) -> bool {
        self.header.start == self.header.end
    }

    /// Marks a column as read, and returns it.
    pub(crate) fn choose(&self, column: usize) -> usize {
        self.read[column].set(true);
        self.marks.1.set(None);
        column
    }

    /// Warns that the optional column `name` is absent, if `may_be` accepts the header of a column that is not read.
    pub(crate) fn warn_of_absent(&self, name: &str, may_be: impl Fn(&str) -> bool) {
        let mut unread =
            self.headers().iter().enumerate().filter(|&(i, header)| !self.read[i].get() && !header.is_empty());
        if let Some((column, _)) = unread.find(|(_, header)| may_be(&key(header))) {
            let message = format!("it is not read; the file has no `{name}`, so rename it if it is that");
            crate::log!(LogType::Warning, self.header_error(Some(column), message));
        }
    }

    /// Finds the column called `name`, whose header may also give a unit. This does not mark the column as read.
    pub(crate) fn locate(&self, name: &str) -> Result<Option<usize>> {
        let headers = || self.headers().iter().map(String::as_str).enumerate();
        let is_another = |header: &str| header != name && self.wanted.iter().any(|other| other == header);
        let is_it = |&(_, header): &(usize, &str)| {
            is_alike(header, name) && !(differ_in_case(header, name) && is_another(header))
        };
        let mut found: Vec<_> = headers().filter(is_it).collect();
        if found.is_empty() {
            found
                .extend(headers().filter_map(|(column, header)| Some((column, without_unit(header)?.0))).filter(is_it));
        }
        if found.len() > 1 && found.iter().any(|&(_, header)| header == name) {
            let is_symbol = name.chars().count() <= LONGEST_SYMBOL;
            found.retain(|&(_, header)| header == name || !(is_symbol || is_another(header)));
        }
        let rival = || self.wanted.iter().find(|other| differ_in_case(other, name));
        match found[..] {
            [] => Ok(None),
            [(column, header)] => match rival().filter(|rival| header != name && !self.headers().contains(rival)) {
                Some(rival) => Err(self.header_error(
                    Some(column),
                    format!("it could be `{name}` or `{rival}`; spell it as the one that it is"),
                )),
                None => Ok(Some(column)),
            },
            [(first, _), (second, _), ..] => {
                Err(self.header_error(Some(second), format!("column {} has this name too", first + 1)))
            }
        }
    }

    /// For each column, the first of `names` that matches its header.
    pub(crate) fn locate_all<'a>(&self, names: &'a [String]) -> Result<Vec<Option<&'a str>>> {
        let mut all = vec![None; self.headers().len()];
        for name in names {
            self.locate(name)?.into_iter().for_each(|column| all[column] = all[column].or(Some(name.as_str())));
        }
        Ok(all)
    }

    /// Finds the column for the first of `names` that the file has, and marks it as read.
    pub(crate) fn find(&self, names: &[&str]) -> Result<Option<usize>> {
        let found = names.iter().find_map(|name| self.locate(name).transpose()).transpose()?;
        Ok(found.map(|column| self.choose(column)))
    }

    /// Refuses a column whose header gives another unit than that of `what` it is read into.
    pub(crate) fn check_unit(&self, column: usize, what: impl Display, unit: &str) -> Result {
        match unit_of(&self.headers()[column]) {
            Some(written) if !is_same_unit(written, unit) => {
                Err(self.header_error(Some(column), format!("{what} is in `{unit}`")))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn require(&self, names: &[&str]) -> Result<usize> {
        self.find(names)?.ok_or_else(|| self.lacks(&names.join("` or `"), ""))
    }

    pub(crate) fn lacks(&self, name: &str, advice: &str) -> Error {
        let shown: Vec<_> = self.headers().iter().take(20).map(|name| format!("{name:.40}")).collect();
        self.header_error(None, format!("there is no column `{name}` among `{}`{advice}", shown.join("`, `")))
    }

    pub(crate) fn header_error(&self, column: Option<usize>, message: impl Display) -> Error {
        self.error(self.header.start, column, message)
    }

    /// The number of the line that starts at a byte, or after any blank lines there.
    pub(crate) fn line_number(&self, at: usize) -> usize {
        let (bytes, at) = (self.text.as_bytes(), at.min(self.text.len()));
        let end = at + bytes[at..].iter().take_while(|c| b"\r\n".contains(c)).count();
        let ends_line = |i: &usize| bytes[*i] == b'\n' || (bytes[*i] == b'\r' && bytes.get(i + 1) != Some(&b'\n'));
        1 + (0..end).filter(ends_line).count()
    }

    /// An error in the row that starts at the byte `at`.
    #[cold]
    pub(crate) fn error(&self, at: usize, column: Option<usize>, message: impl Display) -> Error {
        Error::usage(message).within(self.place(at, column))
    }

    fn place(&self, at: usize, column: Option<usize>) -> String {
        let column = column.map_or_else(String::new, |i| match self.headers().get(i).filter(|name| !name.is_empty()) {
            Some(name) => format!(", column {} (`{name:.40}`)", i + 1),
            None => format!(", column {}", i + 1),
        });
        format!("`{}`, line {}{column}", self.path.display(), self.line_number(at))
    }

    /// Visits every row below the header that is not blank.
    pub(crate) fn each(&self, mut visit: impl FnMut(&Line<'_>) -> Result) -> Result {
        self.each_dyn(&mut visit)
    }

    fn each_dyn(&self, visit: &mut dyn FnMut(&Line<'_>) -> Result) -> Result {
        // A sentinel line is appended. A quote that is never closed takes in the rest of the file, and with it the
        // sentinel.
        let body = &self.text.as_bytes()[self.header.end..self.end];
        let mut rows = header::reader(self.header.separator).from_reader(body.chain(&b"\n\0"[..]));
        let (mut record, width) = (StringRecord::new(), self.headers().len());
        let has_quotes = body.contains(&b'"');
        while rows.read_record(&mut record).map_err(|error| cannot_read(&self.path, error))? {
            let line = Line { sheet: self, record: &record };
            if rows.position().byte() as usize > body.len() + 1 {
                let ended = record.len() == 1 && &record[0] == "\0";
                return if ended { Ok(()) } else { Err(line.error(record.len() - 1, "a quote is never closed")) };
            } else if record.as_slice().trim_ascii().is_empty() || self.has_comments && is_comment(&record[0]) {
                continue;
            } else if let Some(extra) = (width..record.len()).find(|&i| !line.text(i).is_empty()) {
                let advice = "put quotes around a cell that holds the separator";
                return Err(line.error(extra, format!("the header has only {width} columns; {advice}")));
            } else if has_quotes && record.as_slice().contains('\n') {
                let row = &self.text.as_bytes()
                    [line.at()..self.text.len().min(self.header.end + rows.position().byte() as usize)];
                if has_stray_quote(row, self.header.separator) {
                    let column = record.iter().position(|cell| cell.contains('\n')).unwrap_or(0);
                    return Err(line.error(column, "a quote is not closed until a later row"));
                }
            }
            visit(&line)?;
        }
        Ok(())
    }

    /// The decimal marks seen in one column, and in all the columns that are read.
    pub(super) fn marks(&self, column: usize) -> [Marks; 2] {
        let each = self.marks.0.get_or_init(|| {
            let mut each = vec![Marks::default(); self.read.len()];
            // The caller's own pass reports any error.
            let _ = self.each(|line| {
                each.iter_mut().zip(line.record).for_each(|(marks, cell)| marks.see(cell.trim_ascii()));
                Ok(())
            });
            each
        });
        let read = each.iter().zip(&self.read).filter(|(_, read)| read.get()).map(|(marks, _)| marks);
        let all = self.marks.1.get().unwrap_or_else(|| read.fold(Marks::default(), Marks::with));
        self.marks.1.set(Some(all));
        [each[column], all]
    }

    /// The cells of the first row.
    pub(super) fn first_row(&self) -> Vec<String> {
        let mut first = Vec::new();
        // The error only ends the pass.
        let _ = self.each(|line| {
            first.extend(line.record.iter().map(|cell| cell.trim().to_owned()));
            Err(Error::new(""))
        });
        first
    }
}

/// Whether a quoted cell goes on after its closing quote, as when two stray quotes join some rows into one.
fn has_stray_quote(row: &[u8], separator: u8) -> bool {
    let (mut quoted, mut at_start, mut closed) = (false, true, false);
    for &byte in row {
        let ends_cell = !quoted && [separator, b'\n', b'\r'].contains(&byte);
        match byte {
            b'"' if quoted => (quoted, closed) = (false, true),
            b'"' if at_start || closed => (quoted, closed) = (true, false),
            _ if closed && !ends_cell && byte != b' ' => return true,
            _ => closed = false,
        }
        at_start = ends_cell;
    }
    false
}
