//! A run's files, and resuming them from a checkpoint.

use super::config::{Entries, Options};
use super::results::{Results, earlier_record};
use super::tidy_files::TidyTables;
use super::{Study, config};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::base::inputs::{Inputs, Since};
use crate::base::store::{Reader, Writer};
use crate::data::files::{Bookmark, Output};
use crate::run::{Intervention, Length, Problem};

/// What a checkpoint says about the files of its run.
#[derive(Clone, Default, Stored)]
pub(crate) struct FileNotes {
    pub(crate) record: String,
    /// How many steps were taken before the run that the record describes began.
    earlier_steps: u64,
    /// The columns, and when they are saved.
    saved: (Vec<String>, String),
    /// The files' positions at the last sync, and the time of the last row until then.
    bookmarks: Vec<Bookmark>,
    last: Option<f64>,
    /// The files' lengths, including the final rows that only a run that ends at the checkpoint has.
    lengths: Vec<u64>,
}

impl FileNotes {
    /// The options of the checkpoint's run.
    pub(crate) fn options(&self) -> Result<Options> {
        Entries::parse(&self.record, "the checkpoint").map(|record| Options::of_earlier_run(&record))
    }

    pub(crate) fn of(problem: &Problem) -> Option<Self> {
        Reader::whole(&problem.resumed.as_ref()?.notes).ok()
    }

    /// Refuses to cut the files back to the checkpoint, if a run of this `length` may not write their later rows again.
    fn check_loses_no_rows(&self, output: &Output, tidy: &TidyTables, length: Length) -> Result {
        let is_redone = match (earlier_record(output).length, length) {
            (Some(Length::Steps(old)), Length::Steps(new)) => old <= new,
            (Some(Length::Until(old)), Length::Until(new)) => old <= new,
            _ => false,
        };
        let has_grown =
            tidy.files().zip(&self.lengths).any(|(path, &length)| path.metadata().is_ok_and(|now| now.len() > length));
        if has_grown && !is_redone && !output.force {
            let path = output.path.display();
            return Err(Error::usage(format!(
                "`{path}` has later rows that this run may not reach; choose another file, or pass --force"
            )));
        }
        Ok(())
    }
}

pub(super) struct Files {
    pub(super) tidy: TidyTables,
    notes: FileNotes,
    inputs: Inputs,
    is_continued: bool,
    is_open: bool,
    /// How many of a viewer's changes, and how many inputs, the record has.
    amended: usize,
    recorded: usize,
}

impl Files {
    /// Prepares the files of `tidy`, which have been claimed, to be written or resumed. It fails if the output has
    /// other results.
    pub(super) fn new(study: &Study, output: &Output, mut tidy: TidyTables, results: &Results) -> Result<Self> {
        let (Study { problem, run, .. }, inputs) = (study, study.supervisor.inputs.clone());
        let (saved, origin) =
            ((tidy.headers(), format!("{:?}", run.save_at)), problem.resumed.as_ref().map(|it| &it.origin));
        let earlier =
            FileNotes::of(problem).filter(|notes| output.resume && !problem.branches(run) && notes.saved == saved);
        let earlier = earlier.filter(|notes| tidy.reopen(&results.claim, &notes.bookmarks, notes.last));
        let is_continued = earlier.is_some();
        let notes = if let Some((notes, origin)) = earlier.zip(origin) {
            let length = match run.length.unwrap_or(origin.rest()) {
                Length::Steps(more) => {
                    Length::Steps(origin.steps.saturating_add(more).saturating_sub(notes.earlier_steps))
                }
                until => until,
            };
            notes.check_loses_no_rows(output, &tidy, length)?;
            inputs.inherit(&notes.options()?.inputs, Since::Checkpoint)?;
            FileNotes { record: config::with_length(&notes.record, length), ..notes }
        } else {
            let advice =
                "a resumed run adds only to the CSV files of its checkpoint, and only if nothing but its length is new";
            let refused = |error: Error| {
                if origin.is_some() && output.resume && output.path.is_file() { error.within(advice) } else { error }
            };
            results.check_vacant().map_err(refused)?;
            let (record, earlier_steps) = (study.record(&tidy.beside), origin.map_or(0, |origin| origin.steps));
            FileNotes { record, earlier_steps, saved, ..FileNotes::default() }
        };
        Ok(Self { tidy, notes, inputs, is_continued, is_open: false, amended: 0, recorded: 0 })
    }

    /// Opens the files once the run has started, replacing any earlier results unless it is resuming them.
    pub(super) fn open(&mut self, results: &Results) -> Result {
        if std::mem::replace(&mut self.is_open, true) {
            return Ok(());
        }
        if self.is_continued { results.resume_files() } else { results.replace(&[]) }?;
        self.save_record(results, false).and_then(|()| self.tidy.open(&results.claim))
    }

    fn save_record(&mut self, results: &Results, is_finished: bool) -> Result {
        let inputs = self.inputs.fingerprints(0);
        self.recorded = inputs.len();
        results.save_record(&self.notes.record, is_finished, inputs)
    }

    /// Adds to the record what a viewer has done since this was last called.
    pub(super) fn amend(&mut self, results: &Results, live_edits: &[(f64, Intervention)]) -> Result {
        let Some(new @ [_, ..]) = live_edits.get(self.amended..) else { return Ok(()) };
        (self.notes.record, self.amended) = (config::with_plans(&self.notes.record, new)?, live_edits.len());
        self.save_record(results, false)
    }

    /// Notes the positions in the files from which a resumed run would go on.
    pub(super) fn mark(&mut self) -> Result {
        (self.notes.bookmarks, self.notes.last) = (self.tidy.bookmarks()?, self.tidy.last);
        Ok(())
    }

    pub(super) fn notes(&mut self) -> Result<Vec<u8>> {
        self.notes.lengths = self.tidy.bookmarks()?.iter().map(|bookmark| bookmark.length).collect();
        self.notes.record = config::with_outcome(&self.notes.record, false, self.inputs.fingerprints(0));
        Writer::whole(&self.notes)
    }

    /// Completes the tables, and then says in the record whether the run reached its end.
    pub(super) fn finish(&mut self, results: &Results, is_finished: bool) -> Result {
        self.tidy.finish()?;
        let has_news = is_finished || !self.inputs.fingerprints(self.recorded).is_empty();
        if self.is_open && has_news { self.save_record(results, is_finished) } else { Ok(()) }
    }
}
