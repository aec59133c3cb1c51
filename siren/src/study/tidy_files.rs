//! Writing a run's [tidy tables](super::tidy) to files as it goes.

use std::time::Duration;

use web_time::Instant;

use super::Study;
use super::frames::Frames;
use super::tidy::{Part, parts, subjects};
use crate::base::board::LogType;
use crate::base::error::Result;
use crate::data::files::{Bookmark, Claim, Output, TableWriter};
use crate::data::value::{Column, Form};
use crate::run::{Solution, Tolerance};

pub(super) struct TidyTables {
    parts: Vec<(Part, Output)>,
    /// The names of the tables that go beside the output, which are usually all but the first.
    pub(super) beside: Vec<String>,
    /// The open files. They are opened with the first rows, so that a run that cannot start destroys nothing.
    writers: Vec<TableWriter>,
    /// The agents and fields, if the output is a series for ParaView. All the tables then go beside it.
    frames: Option<Frames>,
    with_replicate: bool,
    /// The time of the latest row.
    pub(super) last: Option<f64>,
    /// When the files are next flushed. A slow run's rows reach the file within a second or a sync, so that it can be
    /// read meanwhile.
    next_flush: Instant,
}

impl TidyTables {
    pub(super) fn new(study: &Study, output: &Output) -> Result<Self> {
        let saved = study.run.save.locate(&study.problem.plan)?;
        let shown = if output.is_series() { subjects(&saved) } else { Vec::new() };
        let (mut parts, with_replicate) = (parts(study, &saved, &shown)?, study.replicates > 1);
        let frames = output.is_series().then(|| Frames::new(study, output, shown)).transpose()?;
        if output.is_stream() && parts.len() > 1 {
            let left_out: Vec<_> = parts.drain(1..).map(|part| part.name[1].clone()).collect();
            crate::log!(LogType::Warning, "a pipe takes one table, so `{}` is left out", left_out.join("`, `"));
        }
        let beside: Vec<_> =
            parts[usize::from(frames.is_none())..].iter().map(|part| part.name_among(&parts)).collect();
        let files: Vec<_> = frames
            .is_none()
            .then(|| output.clone())
            .into_iter()
            .chain(beside.iter().map(|name| output.table(name)))
            .collect();
        parts
            .iter_mut()
            .filter(|_| with_replicate)
            .for_each(|part| part.columns.insert(0, Column::new("rep", Form::Int)));
        let parts = parts.into_iter().zip(files).collect();
        Ok(Self { parts, beside, writers: Vec::new(), frames, with_replicate, last: None, next_flush: Instant::now() })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = std::path::PathBuf> {
        self.frames
            .iter()
            .map(|frames| frames.index.clone())
            .chain(self.parts.iter().map(|(_, output)| output.path.clone()))
    }

    /// The names of all columns, by which to tell that a run saves what an earlier one did.
    pub(super) fn headers(&self) -> Vec<String> {
        self.parts.iter().flat_map(|(part, _)| &part.columns).map(|column| column.name.clone()).collect()
    }

    /// Reopens the files at their positions in a checkpoint. Returns `false` if they have changed before those
    /// positions.
    pub(super) fn reopen(&mut self, claim: &Claim, bookmarks: &[Bookmark], last: Option<f64>) -> bool {
        let reopened =
            self.parts.iter().zip(bookmarks).map(|((_, output), &at)| TableWriter::reopen(claim, &output.path, at));
        let Some(writers) =
            reopened.collect::<Option<Vec<_>>>().filter(|all| all.len() == self.parts.len() && self.frames.is_none())
        else {
            return false;
        };
        (self.writers, self.last) = (writers, last);
        true
    }

    /// Once the run has started, cuts reopened files back to their checkpoint, and creates the other files.
    pub(super) fn open(&mut self, claim: &Claim) -> Result {
        self.writers.iter_mut().try_for_each(TableWriter::cut)?;
        for (part, output) in &self.parts[self.writers.len()..] {
            self.writers.push(TableWriter::growing(claim, output, &part.columns)?);
        }
        self.frames.iter_mut().try_for_each(|frames| frames.open(claim))
    }

    pub(super) fn append(&mut self, solution: &Solution) -> Result {
        let (times, lead) =
            (solution.times(), Vec::from_iter(self.with_replicate.then(|| solution.replicate().into())));
        // A run that is resumed saves again the row that it starts on.
        let first =
            self.last.map_or(0, |last| times.partition_point(|&time| !Tolerance { start: 0.0 }.before(last, time)));
        for ((part, _), writer) in self.parts.iter().zip(&mut self.writers) {
            part.write(solution, first, &lead, writer)?;
        }
        self.frames
            .iter_mut()
            .try_for_each(|frames| (first..times.len()).try_for_each(|k| frames.append(solution, k)))?;
        self.last = times[first..].last().copied().or(self.last);
        if Instant::now() >= self.next_flush {
            self.next_flush = Instant::now() + Duration::from_secs(1);
            self.writers.iter_mut().try_for_each(TableWriter::flush)?;
            self.frames.iter().try_for_each(Frames::flush)?;
        }
        Ok(())
    }

    /// Each file's current position, for a checkpoint. It is empty unless all are CSV files, since only those can be
    /// resumed.
    pub(super) fn bookmarks(&mut self) -> Result<Vec<Bookmark>> {
        let lasting = self.parts.iter().all(|(_, output)| !output.is_parquet() && !output.is_stream());
        self.writers.iter_mut().filter(|_| lasting).map(TableWriter::bookmark).collect()
    }

    /// Finishes every file, even if one fails.
    pub(super) fn finish(&mut self) -> Result {
        let frames = self.frames.iter_mut().map(Frames::finish);
        self.writers.drain(..).map(TableWriter::finish).chain(frames).collect::<Vec<_>>().into_iter().collect()
    }
}

/// A Parquet file cannot be read without its footer, so the files are finished even after a panic.
impl Drop for TidyTables {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
