//! The file to which a sweep or a fit adds each result as it comes, so that it can be resumed.

use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::inputs::{Fingerprint, Inputs, Since};
use crate::base::paths::{cannot_read, cannot_write};
use crate::base::store::sealed::{Format, Frame, read_frame, write_frame};
use crate::base::store::{Reader, Stored, Writer};
use crate::data::files::Claim;

/// The header of a journal, which identifies the sweep or fit that it belongs to.
pub(super) trait Head: Stored {
    type Entry: Stored;
    const FORMAT: Format;

    /// Whether an entry could belong to the work that this header describes.
    fn fits(&self, entry: &Self::Entry) -> bool;
}

/// A file with a header, and then entries in the order that they came, each with a checksum.
///
/// After an entry, its frame may have the hashes of the inputs that have been read since the entry before.
pub(super) struct Journal<H> {
    path: PathBuf,
    file: BufReader<File>,
    pub(super) head: H,
    /// Whether an earlier release wrote the journal, in which case its runs may not repeat.
    pub(super) is_old: bool,
    /// The inputs that the last scan found.
    pub(super) inputs: Vec<Fingerprint>,
    /// How many of the study's inputs have been written to the journal.
    noted: usize,
    /// Where the first entry starts, and where the last whole one ends.
    first: u64,
    end: u64,
}

impl<H: Head> Journal<H> {
    pub(super) fn create(claim: &Claim, path: &Path, head: &H) -> Result<Self> {
        let head = Writer::whole(head)?;
        claim.save(path, |draft| H::FORMAT.write(draft, &[&head])).and_then(|()| Self::reopen(claim, path))
    }

    /// Opens an existing journal to append to.
    pub(super) fn reopen(claim: &Claim, path: &Path) -> Result<Self> {
        Self::start(claim.open(path), path)
    }

    /// Opens a journal to read. Another process may be writing it.
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::start(File::open(path), path)
    }

    fn start(file: std::io::Result<File>, path: &Path) -> Result<Self> {
        let open = || {
            let mut file = BufReader::new(file?);
            let is_old = H::FORMAT.check_header(&mut file)? < H::FORMAT.version;
            let head = Reader::whole(&read_frame(&mut file)?.whole()?)?;
            let first = file.stream_position()?;
            Ok(Self { path: path.to_owned(), first, end: first, file, head, is_old, inputs: Vec::new(), noted: 0 })
        };
        open().map_err(|error: Error| cannot_read(path, error))
    }

    /// Visits every entry, with its offset in the file. An entry that is damaged, or that a crash cut short, is
    /// skipped.
    pub(super) fn scan(&mut self, mut visit: impl FnMut(H::Entry, u64) -> Result) -> Result {
        let mut start = self.file.seek(SeekFrom::Start(self.first))?;
        self.inputs.clear();
        loop {
            let frame = read_frame(&mut self.file).map_err(|error| cannot_read(&self.path, error))?;
            let next = self.file.stream_position()?;
            match frame {
                Frame::Short => return Ok(()),
                Frame::Damaged => {}
                Frame::Whole(bytes) => {
                    let (entry, inputs) = self.decode(&bytes)?;
                    self.inputs.extend(inputs);
                    visit(entry, start)?;
                    self.end = next;
                }
            }
            start = next;
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<(H::Entry, Vec<Fingerprint>)> {
        let decode = || {
            let mut from = Reader::new(bytes);
            let entry = from.take()?;
            let inputs = if from.is_empty() { Vec::new() } else { from.take()? };
            from.finish().and(Reader::expect(self.head.fits(&entry))).map(|()| (entry, inputs))
        };
        decode().map_err(|error| cannot_read(&self.path, error))
    }

    /// After a scan, fails if any input that the journal lists has changed. Otherwise adds them to the study's
    /// `inputs`.
    pub(super) fn check_inputs(&mut self, inputs: &Inputs) -> Result {
        self.inputs.sort();
        self.inputs.dedup();
        Inputs::verify(&self.inputs).and_then(|()| inputs.inherit(&self.inputs, Since::Start))
    }

    /// Marks the journal as written by this release. Call it once its runs are known to repeat.
    pub(super) fn renew(&mut self) -> Result {
        let written = self.file.rewind().and_then(|()| self.file.get_mut().write_all(&H::FORMAT.header()));
        written.map_err(|error| cannot_write(&self.path, error))
    }

    /// Drops whatever follows the last whole entry.
    pub(super) fn cut(&mut self) -> Result {
        self.file.get_ref().set_len(self.end).map_err(|error| cannot_write(&self.path, error))
    }

    /// Appends an entry, with the hashes of any new inputs, and returns the entry's offset in the file.
    pub(super) fn append(&mut self, entry: &H::Entry, inputs: &Inputs) -> Result<u64> {
        let (mut contents, mut frame, news) = (Writer::whole(entry)?, Vec::new(), inputs.fingerprints(self.noted));
        if !news.is_empty() {
            contents.extend(Writer::whole(&news)?);
        }
        write_frame(&mut frame, &contents)?;
        let written = self.file.seek(SeekFrom::Start(self.end)).and_then(|_| self.file.get_mut().write_all(&frame));
        written.map_err(|error| cannot_write(&self.path, error))?;
        let start = self.end;
        (self.end, self.noted) = (start + frame.len() as u64, self.noted + news.len());
        Ok(start)
    }

    pub(super) fn get(&mut self, start: u64) -> Result<H::Entry> {
        let frame = self.file.seek(SeekFrom::Start(start)).and_then(|_| read_frame(&mut self.file));
        let bytes =
            frame.map_err(Error::from).and_then(Frame::whole).map_err(|error| cannot_read(&self.path, error))?;
        self.decode(&bytes).map(|(entry, _)| entry)
    }
}

/// How two records differ, if one has a line that the other lacks.
pub(super) fn difference(theirs: &str, ours: &str) -> Option<String> {
    let lacking = |a: &str, b: &str| {
        a.lines().find(|line| !b.lines().any(|other| other == *line)).map(|line| format!("`{line:.100}`"))
    };
    match (lacking(theirs, ours), lacking(ours, theirs)) {
        (Some(theirs), Some(ours)) => Some(format!("it has {theirs} in place of {ours}")),
        (Some(line), None) => Some(format!("it also has {line}")),
        (None, Some(line)) => Some(format!("it lacks {line}")),
        (None, None) => None,
    }
}
