//! A sweep's files: where its runs are in its journal, and its tables.

use std::path::PathBuf;

use super::shape::{Entry, Shape, Side};
use super::tables::{Sides, Tables};
use super::{Figure, MOST_CURVES, RunCounts};
use crate::base::error::{Error, Result};
use crate::base::store::sealed::Format;
use crate::data::files::{Claim, Output, TableWriter};
use crate::data::value::Table;
use crate::study::journal::{Head, difference};
use crate::study::measure::Outcome;
use crate::study::results::{JOURNAL, Results};

impl Head for Shape {
    type Entry = Entry;
    /// Version 2 adds the hashes of inputs, strata, records and a baseline. It also marks results from solvers and draws that may differ from version
    /// 1's.
    const FORMAT: Format = Format { what: "Siren sweep's journal", magic: *b"SIRENSWP", version: 2 };

    fn fits(&self, entry: &Entry) -> bool {
        self.has_room_for(entry)
    }
}

/// A run's offset in a journal, shifted left, with the lowest bit set if the run timed out. No run starts at 0, so 0
/// means that the journal lacks the run.
#[derive(Clone, Copy, Default)]
pub(super) struct JournalPosition(u64);

impl JournalPosition {
    pub(super) fn new(start: u64, entry: &Entry) -> Self {
        Self(start << 1 | u64::from(matches!(entry.outcome, Outcome::TimedOut(_))))
    }

    pub(super) fn start(self) -> u64 {
        self.0 >> 1
    }

    pub(super) fn is_there(self) -> bool {
        self.0 != 0
    }

    /// Whether the run is in the journal and did not time out, so that it need not be tried again.
    pub(super) fn is_settled(self) -> bool {
        self.is_there() && self.0 & 1 == 0
    }
}

impl Shape {
    pub(super) fn check_same(&self, ours: &Self) -> Result {
        if self == ours {
            return Ok(());
        }
        let vague = "its design file, its checkpoint, its variables or the order of its options differ";
        let reason = difference(&self.record, &ours.record).unwrap_or_else(|| vague.to_owned());
        Err(Error::usage(format!("it is of another sweep: {reason}")))
    }

    /// The tables that go beside an output. There are none unless `all` of the runs are included.
    fn beside(&self, output: &Output, all: bool) -> impl Iterator<Item = (Side, Output)> {
        let all = all && !output.is_stream();
        self.sides().filter(move |&(side, _)| all && self.wants(side)).map(|(side, name)| (side, output.table(name)))
    }

    /// The table that a figure is drawn from.
    pub(super) fn drawn(&self) -> Side {
        if self.series && self.runs / self.replicates <= MOST_CURVES as u64 { Side::Bands } else { Side::Summary }
    }

    pub(super) fn paths(&self, output: &Output, all: bool) -> Vec<PathBuf> {
        self.beside(output, all).map(|(_, table)| table.path).collect()
    }

    /// Writes the table of runs and, if `entries` has `all` of the runs, the other tables. Each file appears when it is
    /// complete.
    pub(super) fn write(
        &self,
        claim: &Claim,
        output: &Output,
        all: bool,
        figure: Option<&Figure>,
        mut entries: impl Iterator<Item = Result<Entry>>,
    ) -> Result<RunCounts> {
        let open = |(side, table)| Ok((side, TableWriter::whole(claim, &table, &self.columns(side))?));
        let kept = Vec::from_iter(figure.map(|_| (self.drawn(), Table::new(self.columns(self.drawn())))));
        let sides = Sides { written: self.beside(output, all).map(open).collect::<Result<_>>()?, kept };
        let mut tables = Tables::new(self, TableWriter::whole(claim, output, &self.columns_of_runs())?, sides);
        entries.try_for_each(|entry| tables.push(entry?))?;
        let (runs, Sides { written, kept }, tally) = tables.finish()?;
        written.into_iter().map(|(_, table)| table).chain([runs]).try_for_each(TableWriter::finish)?;
        let mut drawn = figure.into_iter().zip(&kept);
        drawn.try_for_each(|(figure, (_, table))| (figure.draw)(table, self.factors.len(), claim, &figure.output))?;
        Ok(tally)
    }
}

/// Refuses an output that has results, or any table that the record will call the sweep's.
pub(super) fn check_vacant(results: &Results, output: &Output, shape: &Shape) -> Result {
    let vacant =
        results.check_vacant().and(output.check_vacant(shape.own_tables().map(|name| output.table(name).path)));
    vacant.map_err(|error| match output.beside(JOURNAL).exists() {
        true => error.advising("to finish a sweep that was cut short, pass --resume (`Output::resume`)"),
        false => error,
    })
}
