//! All the files of one run, sweep, fit or analysis, claimed together, with the record that goes beside them.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::config::{Entries, Options, with_outcome};
use super::signals::AtExit;
use crate::base::error::Result;
use crate::base::inputs::{Fingerprint, Inputs};
use crate::data::files::{Claim, Output, Use};

pub(super) const RECORD: &str = "run.toml";
pub(super) const JOURNAL: &str = "journal";
pub(super) const BEST: &str = "best.toml";

pub(super) struct Results {
    _at_exit: AtExit,
    pub(super) claim: Claim,
    /// The output, or `None` if there is none or it is a stream such as standard output.
    output: Option<Output>,
    /// The paths of the output and of every file that goes beside it.
    own: Vec<PathBuf>,
    /// Tables of the earlier results that the new results will not overwrite. They are removed, since they would be
    /// mistaken for a part of the new results.
    stale: Vec<PathBuf>,
}

/// The options in the record of whatever was last written to an output. They are empty if there is no record.
pub(super) fn earlier_record(output: &Output) -> Options {
    Options::of_earlier_run(&Entries::read_for(&output.beside(RECORD), Use::Bookkeeping).unwrap_or_default())
}

fn earlier_tables(output: &Output) -> Vec<PathBuf> {
    let names = earlier_record(output).tables.into_iter();
    let path =
        |name: String| if [JOURNAL, BEST].contains(&&*name) { output.beside(&name) } else { output.table(&name).path };
    names.filter(|name| Path::new(name).components().count() == 1).map(path).filter(|path| path.is_file()).collect()
}

impl Results {
    /// Claims an output, its record, the files `beside` it, and some `others` that have names of their own. No file is
    /// changed yet.
    pub(super) fn claim(
        inputs: &Inputs,
        output: Option<&Output>,
        beside: Vec<PathBuf>,
        others: Vec<PathBuf>,
    ) -> Result<Self> {
        output.map_or(Ok(()), Output::check_format)?;
        let (output, mut own, mut stale) = (output.filter(|output| !output.is_stream()), Vec::new(), Vec::new());
        if let Some(output) = output {
            // A run may repeat the record that it then writes again.
            inputs.release(&output.beside(RECORD));
            own = [vec![output.path.clone()], beside, vec![output.beside(RECORD)]].concat();
            for path in if output.force { earlier_tables(output) } else { Vec::new() } {
                let is_known = own.iter().chain(&others).chain(&stale).any(|known| Output::new(known).is(&path));
                stale.extend((!is_known).then_some(path));
            }
        }
        let claim = Claim::new(own.iter().chain(&stale).chain(&others).cloned(), inputs)?;
        let ending = claim.clone();
        Ok(Self { _at_exit: AtExit::new(move || ending.end()), claim, output: output.cloned(), own, stale })
    }

    /// Fails if any of the output's files exists, unless the output is forced.
    pub(super) fn check_vacant(&self) -> Result {
        self.output.iter().try_for_each(|output| output.check_vacant(self.own.iter().cloned()))
    }

    /// Sets aside the earlier results, except for the files in `kept`. Call it once the work has passed its checks.
    pub(super) fn replace(&self, kept: &[PathBuf]) -> Result {
        self.claim
            .begin(&Vec::from_iter(self.own.iter().chain(&self.stale).filter(|path| !kept.contains(path)).cloned()))
    }

    /// Begins work that is being resumed, keeping the files that are there.
    pub(super) fn resume_files(&self) -> Result {
        self.claim.begin(&[])
    }

    /// Writes some text beside the output.
    pub(super) fn save(&self, ending: &str, text: &str) -> Result {
        self.output
            .iter()
            .try_for_each(|output| self.claim.save(&output.beside(ending), |draft| draft.write_all(text.as_bytes())))
    }

    pub(super) fn save_record(&self, record: &str, is_finished: bool, inputs: Vec<Fingerprint>) -> Result {
        self.save(RECORD, &with_outcome(record, is_finished, inputs))
    }
}
