//! A fit's files: its history, its best so far, and the journal from which it is resumed.
//!
//! A search is determined by its seed and the losses that it is given. So a fit that is resumed searches again from the
//! start, and takes from the journal each loss that is there.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use web_time::Instant;

use super::running::{Best, Plan};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::base::inputs::Inputs;
use crate::base::store::sealed::Format;
use crate::data::files::{Output, TableWriter};
use crate::data::value::Table;
use crate::study::journal::{Head, Journal, difference};
use crate::study::results::{BEST, JOURNAL, Results};

pub(super) const FITTED: &str = "fitted";
pub(super) const INTERVALS: &str = "intervals";
/// While the search goes on, the files of its best point are written no more often than this.
const PAUSE: Duration = Duration::from_millis(200);

#[derive(Stored)]
struct Heading {
    record: String,
    seed: u64,
}

#[derive(Stored)]
pub(super) struct Evaluation {
    pub(super) number: u64,
    pub(super) point: Vec<f64>,
    pub(super) loss: Result<f64>,
}

impl Head for Heading {
    type Entry = Evaluation;
    const FORMAT: Format = Format { what: "Siren fit's journal", magic: *b"SIRENFIT", version: 1 };

    fn fits(&self, _: &Evaluation) -> bool {
        true
    }
}

pub(super) struct FitFiles {
    pub(super) history: TableWriter,
    /// The journal, or `None` if the output is a stream.
    journal: Option<Journal<Heading>>,
    earlier: BTreeMap<u64, Evaluation>,
    /// The number of the evaluation that was last written as the best, and when.
    kept: Option<(u64, Instant)>,
    record: String,
    inputs: Inputs,
    output: Output,
    results: Results,
}

impl FitFiles {
    /// The names, as the record lists them, of the files that go beside the history.
    pub(super) fn tables() -> [String; 4] {
        [FITTED, INTERVALS, BEST, JOURNAL].map(String::from)
    }

    /// Those files, apart from the journal.
    pub(super) fn beside(output: &Output) -> [PathBuf; 3] {
        [output.table(FITTED).path, output.table(INTERVALS).path, output.beside(BEST)]
    }

    pub(super) fn open(plan: &Plan, record: &str, output: &Output) -> Result<Self> {
        let (supervisor, path, mut earlier) = (&plan.study.supervisor, output.beside(JOURNAL), BTreeMap::new());
        let (inputs, beside) =
            (supervisor.inputs.clone(), [&Self::beside(output)[..], std::slice::from_ref(&path)].concat());
        let results = Results::claim(&inputs, Some(output), beside, Vec::new())?;
        let journal = if output.resume && path.exists() {
            let mut journal = Journal::<Heading>::reopen(&results.claim, &path)?;
            let mut resume = || {
                if let Some(reason) = difference(&journal.head.record, record) {
                    return Err(Error::usage(format!("it is of another fit: {reason}")));
                }
                journal.scan(|evaluation, _| {
                    earlier.insert(evaluation.number, evaluation);
                    Ok(())
                })?;
                journal.check_inputs(&inputs)
            };
            resume().map_err(|error| error.within(format!("cannot resume `{}`", output.path.display())))?;
            results.resume_files().and_then(|()| journal.cut()).map(|()| Some(journal))?
        } else {
            results.check_vacant().map_err(|error| match path.exists() {
                true => error.advising("to finish a fit that was cut short, pass --resume (`Output::resume`)"),
                false => error,
            })?;
            plan.study.check_factors(&plan.factors).and_then(|()| results.replace(&[]))?;
            let head = Heading { record: record.to_owned(), seed: plan.study.seed() };
            (!output.is_stream()).then(|| Journal::create(&results.claim, &path, &head)).transpose()?
        };
        if journal.is_some() {
            supervisor.advise(|| "to go on, pass --resume (`Output::resume`)".to_owned());
        }
        results.save_record(record, false, inputs.fingerprints(0))?;
        let history = TableWriter::growing(&results.claim, output, &plan.history().table.columns)?;
        Ok(Self {
            history,
            journal,
            earlier,
            kept: None,
            record: record.to_owned(),
            inputs,
            output: output.clone(),
            results,
        })
    }

    /// The loss of an evaluation that was done before, if it was of this same point.
    pub(super) fn recall(&mut self, number: u64, point: &[f64]) -> Option<Result<f64>> {
        self.earlier.remove(&number).filter(|earlier| earlier.point == point).map(|earlier| earlier.loss)
    }

    pub(super) fn append(&mut self, evaluation: &Evaluation) -> Result {
        self.journal.iter_mut().try_for_each(|journal| journal.append(evaluation, &self.inputs).map(drop))
    }

    /// Writes the files of the best point if it is new, unless they were written less than [`PAUSE`] ago.
    pub(super) fn offer_best(&mut self, plan: &Plan, best: &Best) -> Result {
        let is_due = self.kept.is_none_or(|(number, when)| number != best.evaluation && when.elapsed() >= PAUSE);
        if is_due { self.keep_best(plan, best) } else { Ok(()) }
    }

    pub(super) fn keep_best(&mut self, plan: &Plan, best: &Best) -> Result {
        let fitted = plan.fitted(best, Table::default())?;
        for (name, table) in [(FITTED, &fitted.comparison), (INTERVALS, &fitted.intervals)] {
            if !(table.is_empty() || self.output.is_stream()) {
                table.save_in(&self.results.claim, &self.output.table(name))?;
            }
        }
        self.kept = Some((best.evaluation, Instant::now()));
        self.results.save(BEST, &plan.study.record_settings(&fitted.problem))
    }

    pub(super) fn finish(self, is_finished: bool) -> Result {
        self.history.finish()?;
        self.results.save_record(&self.record, is_finished, self.inputs.fingerprints(0))
    }
}

#[cfg(feature = "cli")]
impl crate::study::Study {
    /// The seed of the fit that was begun at an output.
    pub(crate) fn seed_of_fit(output: &Output) -> Option<u64> {
        Journal::<Heading>::open(&output.beside(JOURNAL))
            .ok()
            .map(|journal| journal.head.seed)
            .or_else(|| Self::seed_of_inference(output))
    }
}
