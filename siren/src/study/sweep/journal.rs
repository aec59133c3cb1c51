//! The file to which a sweep adds each run as it ends, so that it can be resumed and its shards merged.

use std::fs::{File, TryLockError};
use std::io::{BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::tables::{Entry, Shape};
use crate::error::{Error, Result};
use crate::files::{cannot_read, cannot_write};
use crate::store::sealed::{Format, Frame, read_frame, write_frame};
use crate::store::{Reader, Writer};
use crate::study::measure::Outcome;

pub(super) const ENDING: &str = "journal";
/// Version 2 has the layout of version 1. It marks results from solvers and draws that may differ from that version's.
const FORMAT: Format = Format { what: "Siren sweep's journal", magic: *b"SIRENSWP", version: 2 };

/// Where a run is in a journal. No run starts at 0, so that means none.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot(u64);

impl Spot {
    fn new(offset: u64, entry: &Entry) -> Self {
        Self(offset << 1 | u64::from(matches!(entry.outcome, Outcome::TimedOut(_))))
    }

    pub(super) fn is_there(self) -> bool {
        self.0 != 0
    }

    /// Whether it is there, and need not be tried again.
    pub(super) fn is_settled(self) -> bool {
        self.is_there() && self.0 & 1 == 0
    }
}

/// The sweep's [`Shape`], and then an [`Entry`] for each run in the order that they ended, each with a checksum.
pub(super) struct Journal {
    path: PathBuf,
    file: BufReader<File>,
    pub(super) shape: Shape,
    /// An earlier release wrote it, so its runs may not repeat.
    pub(super) is_old: bool,
    /// Where the first entry starts, and where the last whole one ends.
    first: u64,
    end: u64,
}

impl Journal {
    /// Keeps other processes from writing to it until it is dropped.
    pub(super) fn lock(file: &File, path: &Path) -> Result {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Error::usage(format!("another process is writing `{}`", path.display())))
            }
            // Some clusters' file systems have no locks.
            _ => Ok(()),
        }
    }

    pub(super) fn create(path: &Path, shape: &Shape) -> Result<Self> {
        File::open(path).map_or(Ok(()), |old| Self::lock(&old, path))?;
        FORMAT.save(path, &[&Writer::whole(shape)?]).map_err(|error| cannot_write(path, error))?;
        Self::open(path, true)
    }

    pub(super) fn open(path: &Path, writing: bool) -> Result<Self> {
        let file = File::options().read(true).write(writing).open(path).map_err(|error| cannot_read(path, error))?;
        if writing {
            Self::lock(&file, path)?;
        }
        let open = |mut file| {
            let is_old = FORMAT.check_header(&mut file)? < FORMAT.version;
            let shape = Reader::whole(&read_frame(&mut file)?.whole()?)?;
            let first = BufReader::stream_position(&mut file)?;
            Ok(Self { path: path.to_owned(), first, end: first, file, shape, is_old })
        };
        open(BufReader::new(file)).map_err(|error: Error| cannot_read(path, error))
    }

    /// Visits every entry. One that is damaged, or that a crash cut short, counts as a run that is still to be done.
    pub(super) fn scan(&mut self, mut visit: impl FnMut(&Entry, Spot) -> Result) -> Result {
        let mut start = self.file.seek(SeekFrom::Start(self.first))?;
        loop {
            let frame = read_frame(&mut self.file).map_err(|error| cannot_read(&self.path, error))?;
            let next = self.file.stream_position()?;
            match frame {
                Frame::Short => return Ok(()),
                Frame::Damaged => {}
                Frame::Whole(bytes) => {
                    let entry = self.decode(&bytes)?;
                    visit(&entry, Spot::new(start, &entry))?;
                    self.end = next;
                }
            }
            start = next;
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<Entry> {
        let entry = Reader::whole(bytes).and_then(|entry| Reader::expect(self.shape.fits(&entry)).map(|()| entry));
        entry.map_err(|error| cannot_read(&self.path, error))
    }

    /// Marks it as of this release, once its runs are known to repeat.
    pub(super) fn renew(&mut self) -> Result {
        let written = self.file.rewind().and_then(|()| self.file.get_mut().write_all(&FORMAT.header()));
        written.map_err(|error| cannot_write(&self.path, error))
    }

    /// Drops whatever follows the last whole entry.
    pub(super) fn cut(&mut self) -> Result {
        self.file.get_ref().set_len(self.end).map_err(|error| cannot_write(&self.path, error))
    }

    pub(super) fn append(&mut self, entry: &Entry) -> Result<Spot> {
        let (mut frame, spot) = (Vec::new(), Spot::new(self.end, entry));
        write_frame(&mut frame, &Writer::whole(entry)?)?;
        let written = self.file.seek(SeekFrom::Start(self.end)).and_then(|_| self.file.get_mut().write_all(&frame));
        written.map_err(|error| cannot_write(&self.path, error))?;
        self.end += frame.len() as u64;
        Ok(spot)
    }

    pub(super) fn get(&mut self, spot: Spot) -> Result<Entry> {
        let frame = self.file.seek(SeekFrom::Start(spot.0 >> 1)).and_then(|_| read_frame(&mut self.file));
        self.decode(&frame.map_err(Error::from).and_then(Frame::whole).map_err(|error| cannot_read(&self.path, error))?)
    }
}
