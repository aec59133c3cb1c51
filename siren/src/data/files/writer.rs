//! Writing a table row by row, so that memory stays flat.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh64::Xxh64;

use super::{Claim, Draft, Output, to_json};
use crate::Stored;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::paths::cannot_write;
use crate::base::text::printable;
use crate::data::value::{Column, Rows, Value};

/// About how many bytes of rows are written at once.
const BATCH: usize = 1 << 16;

/// The length of a CSV file at some moment, with a checksum by which to recognise those bytes later.
#[derive(Clone, Copy, Debug, PartialEq, Stored)]
pub(crate) struct Bookmark {
    pub(crate) length: u64,
    checksum: u64,
}

enum Target {
    Stream(Box<dyn Write + Send>),
    File(File),
    /// A draft, which takes the file's place when it is complete.
    Draft(Draft),
}

/// The destination of the bytes, with their count and hash. It is shared with the format's writer, which would not give
/// it back before the end.
#[derive(Clone)]
pub(super) struct Sink(Arc<Mutex<(Target, u64, Xxh64)>>);

impl Sink {
    fn new(target: Target) -> Self {
        Self(Arc::new(Mutex::new((target, 0, Xxh64::new(0)))))
    }

    fn lock(&self) -> MutexGuard<'_, (Target, u64, Xxh64)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bookmark(&self) -> Bookmark {
        let (_, length, hash) = &*self.lock();
        Bookmark { length: *length, checksum: hash.digest() }
    }

    fn replace(&self, target: Target) -> Target {
        std::mem::replace(&mut self.lock().0, target)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (target, length, hash) = &mut *self.lock();
        match target {
            Target::Stream(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
            // A full disk must not leave half a row.
            Target::File(file) => file.write_all(bytes).inspect_err(|_| {
                let _ = file.set_len(*length).and_then(|()| file.seek(io::SeekFrom::End(0)));
            }),
            Target::Draft(draft) => draft.write_all(bytes),
        }?;
        *length += bytes.len() as u64;
        hash.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Buffers bytes until it is flushed, since the CSV writer would otherwise pass on part of a row.
struct WholeRows(Vec<u8>, Sink);

impl Write for WholeRows {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.1.write_all(&self.0);
        self.0.clear();
        written
    }
}

struct Csv {
    writer: csv::Writer<WholeRows>,
    /// Room for one cell's text.
    cell: String,
    /// About how many bytes have not been flushed.
    pending: usize,
    /// Whether the output goes to a terminal, which would obey control characters.
    is_shown: bool,
}

impl Csv {
    fn push(&mut self, row: &[Value]) -> io::Result<()> {
        for value in row {
            write_cell(value, &mut self.cell);
            if self.is_shown {
                self.cell = printable(&self.cell);
            }
            self.pending += self.cell.len() + 1;
            self.writer.write_field(&self.cell)?;
        }
        self.writer.write_record(None::<&[u8]>)?;
        if self.pending < BATCH { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pending = 0;
        self.writer.flush()
    }
}

enum Format {
    Csv(Box<Csv>),
    #[cfg(feature = "parquet")]
    Parquet(Box<super::parquet::Encoder>),
}

/// Converts a write error. A closed pipe, as when `head` has read enough, gets its own kind and is not a failure.
pub(crate) fn cannot_send(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => cannot_write(path, error).with_kind(ErrorKind::BrokenPipe),
        _ => cannot_write(path, error),
    }
}

pub(crate) struct TableWriter {
    path: PathBuf,
    sink: Sink,
    format: Format,
}

impl TableWriter {
    /// Starts a file that can be read as it grows.
    pub(crate) fn growing(claim: &Claim, output: &Output, columns: &[Column]) -> Result<Self> {
        if output.path == Path::new("-") {
            return Self::start(
                output,
                Ok((Target::Stream(Box::new(io::stdout())), io::stdout().is_terminal())),
                columns,
            );
        }
        let stream = |file: File| {
            let is_shown = file.is_terminal();
            (Target::Stream(Box::new(file)), is_shown)
        };
        let target = match output.is_stream() {
            true => File::options().write(true).open(&output.path).map(stream),
            false => claim.create(&output.path).map(|file| (Target::File(file), false)),
        };
        Self::start(output, target, columns)
    }

    /// Starts a file that appears only when it is complete.
    pub(crate) fn whole(claim: &Claim, output: &Output, columns: &[Column]) -> Result<Self> {
        if output.is_stream() {
            return Self::growing(claim, output, columns);
        }
        Self::start(output, claim.draft(&output.path).map(|draft| (Target::Draft(draft), false)), columns)
    }

    /// Starts a table in `target`, whose flag says whether it is a terminal.
    fn start(output: &Output, target: io::Result<(Target, bool)>, columns: &[Column]) -> Result<Self> {
        let (target, is_shown) = target.map_err(|error| cannot_write(&output.path, error).with_usage(true))?;
        let (sink, columns) = (Sink::new(target), Column::distinct(columns.to_vec()));
        #[cfg(feature = "parquet")]
        if output.is_parquet() {
            let encoder = super::parquet::Encoder::new(sink.clone(), &columns)
                .map_err(|error| cannot_write(&output.path, error))?;
            return Ok(Self { path: output.path.clone(), sink, format: Format::Parquet(Box::new(encoder)) });
        }
        let mut writer = Self::csv(&output.path, sink, is_shown);
        writer.push(&columns.into_iter().map(|column| Value::Text(column.name)).collect::<Vec<_>>())?;
        Ok(writer)
    }

    fn csv(path: &Path, sink: Sink, is_shown: bool) -> Self {
        let writer = csv::Writer::from_writer(WholeRows(Vec::with_capacity(BATCH + BATCH / 4), sink.clone()));
        let format = Format::Csv(Box::new(Csv { writer, cell: String::new(), pending: 0, is_shown }));
        Self { path: path.to_owned(), sink, format }
    }

    /// Opens a CSV file if it starts as it did at `bookmark`. Nothing changes until [`cut`](Self::cut).
    pub(crate) fn reopen(claim: &Claim, path: &Path, bookmark: Bookmark) -> Option<Self> {
        let mut file = claim.open(path).ok()?;
        let mut sink = Sink::new(Target::Stream(Box::new(io::sink())));
        io::copy(&mut (&mut file).take(bookmark.length), &mut sink).ok()?;
        sink.replace(Target::File(file));
        (sink.bookmark() == bookmark).then(|| Self::csv(path, sink, false))
    }

    /// Drops the rows that came after the bookmark.
    pub(crate) fn cut(&mut self) -> Result {
        self.with_file(|mut file| file.stream_position().and_then(|end| file.set_len(end)))
    }

    fn with_file(&self, work: impl FnOnce(&File) -> io::Result<()>) -> Result {
        let outcome = if let Target::File(file) = &self.sink.lock().0 { work(file) } else { Ok(()) };
        outcome.map_err(|error| cannot_write(&self.path, error))
    }

    /// Lets other programs see the rows so far, where the format allows.
    pub(crate) fn flush(&mut self) -> Result {
        match &mut self.format {
            Format::Csv(csv) => csv.flush().map_err(|error| cannot_send(&self.path, error)),
            #[cfg(feature = "parquet")]
            Format::Parquet(_) => Ok(()),
        }
    }

    /// Flushes the rows so far to the disk, and returns a bookmark of that point.
    pub(crate) fn bookmark(&mut self) -> Result<Bookmark> {
        self.flush().and_then(|()| self.with_file(File::sync_data)).map(|()| self.sink.bookmark())
    }

    pub(crate) fn finish(mut self) -> Result {
        self.flush()?;
        #[cfg(feature = "parquet")]
        if let Format::Parquet(encoder) = &mut self.format {
            encoder.finish().map_err(|error| cannot_write(&self.path, error))?;
        }
        match self.sink.replace(Target::Stream(Box::new(io::sink()))) {
            Target::Draft(draft) => draft.commit().map_err(|error| cannot_write(&self.path, error)),
            _ => Ok(()),
        }
    }
}

impl Rows for TableWriter {
    fn push(&mut self, row: &[Value]) -> Result {
        match &mut self.format {
            Format::Csv(csv) => csv.push(row).map_err(|error| cannot_send(&self.path, error)),
            #[cfg(feature = "parquet")]
            Format::Parquet(encoder) => encoder.push(row).map_err(|error| cannot_write(&self.path, error)),
        }
    }
}

/// Formats one cell. A float always has a point or an exponent, so that a reader can tell its type.
fn write_cell(value: &Value, text: &mut String) {
    text.clear();
    // Writing to a string cannot fail.
    let _ = match value {
        Value::Missing | Value::Object(_) => Ok(()),
        Value::Float(number) => write!(text, "{number:?}"),
        Value::Text(words) => write_inert(words, text),
        Value::List(_) | Value::ById(_) | Value::Grid(_) | Value::Field(_) | Value::Strata(_) => {
            write!(text, "{}", to_json(value))
        }
        _ => write!(text, "{value}"),
    };
}

/// Puts a `'` wherever a spreadsheet could see the start of a formula. Some split a line at `;` and tabs too.
pub(crate) fn write_inert(words: &str, text: &mut String) -> std::fmt::Result {
    words.split_inclusive([';', '\t', '\r', '\n']).try_for_each(|part| {
        let risky = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '\t', '\r']);
        write!(text, "{}{part}", if risky { "'" } else { "" })
    })
}
