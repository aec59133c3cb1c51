//! Where results go, and what happens to those that are there already.

use std::path::{Path, PathBuf};

use super::{Claim, TableWriter};
use crate::base::error::{Error, Result};
use crate::base::inputs::Inputs;
use crate::base::paths::{cannot_write, resolve};
use crate::data::value::{Rows, Table};

/// A file for results: Parquet if its name ends in `.parquet`, and otherwise CSV. A path converts into it.
/// For a run, a name that ends in `.pvd` is a series of agents and fields that ParaView opens.
///
/// Further tables go beside the file, so that `flu.csv` may be joined by `flu.people.csv`. `-` is standard output. If
/// any of the files exists, the work is refused before it starts, unless you call [`force`](Self::force) or
/// [`resume`](Self::resume). The work is always refused if another process is writing one of the files, or if one is
/// among the work's own inputs. A symbolic link is followed.
///
/// See [`Table::save`] for an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    pub(crate) path: PathBuf,
    pub(crate) force: bool,
    pub(crate) resume: bool,
    /// Whether the output is that of a run, which alone can be a series.
    pub(crate) is_of_a_run: bool,
}

impl<P: AsRef<Path>> From<P> for Output {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

impl Output {
    /// An output to `path`, which must not exist yet.
    ///
    /// See [`Table::save`] for an example.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), force: false, resume: false, is_of_a_run: false }
    }

    /// Replaces results that exist.
    ///
    /// See [`Table::save`] for an example.
    pub fn force(self) -> Self {
        Self { force: true, ..self }
    }

    /// Adds to the results of a sweep or a fit, or of a run with a checkpoint, that was cut short.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let sweep = Sweep::default().vary("factor", [2, 3]);
    /// let study = Study::new(Colony::default(), Run::steps(10));
    /// study.write_sweep(&sweep, siren::Output::new("colony.csv").resume())?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resume(self) -> Self {
        Self { resume: true, ..self }
    }

    /// Whether the output is a pipe or a device, which takes one table and has no other files beside it.
    pub(crate) fn is_stream(&self) -> bool {
        let special = |found: std::fs::Metadata| !found.is_file() && !found.is_dir();
        self.path == Path::new("-") || self.path.metadata().is_ok_and(special)
    }

    pub(crate) fn is_parquet(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("parquet"))
    }

    pub(crate) fn is_series(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pvd"))
    }

    /// The path of a file beside this one, with another ending.
    pub(crate) fn beside(&self, ending: &str) -> PathBuf {
        let known = |ending: &std::ffi::OsStr| {
            ["csv", "parquet", "pvd", "txt", "journal"].iter().any(|it| ending.eq_ignore_ascii_case(it))
        };
        // Only a known extension is replaced, since `beta0.5` and `beta0.7` must not share the files beside them.
        let mut name =
            if self.path.extension().is_some_and(known) { self.path.with_extension("") } else { self.path.clone() }
                .into_os_string();
        name.push(format!(".{ending}"));
        name.into()
    }

    /// Whether `other` is a path to this output's file, which need not exist yet.
    pub(crate) fn is(&self, other: &Path) -> bool {
        resolve(&self.path).is_ok_and(|own| resolve(other).is_ok_and(|other| own == other))
    }

    /// The output for a further table called `name`, beside this one.
    pub(crate) fn table(&self, name: &str) -> Self {
        let ending = if self.is_parquet() { "parquet" } else { "csv" };
        Self { path: self.beside(&format!("{name}.{ending}")), ..self.clone() }
    }

    /// Refuses a name that promises a format which Siren does not write.
    pub(crate) fn check_format(&self) -> Result {
        let refuse = |why: &str| Err(cannot_write(&self.path, why).with_usage(true));
        let is_foreign = |ending: &std::ffi::OsStr| {
            ["xlsx", "xls", "tsv", "json", "gz", "feather", "rds"].iter().any(|it| ending.eq_ignore_ascii_case(it))
        };
        if self.is_parquet() && !cfg!(feature = "parquet") {
            refuse("Parquet needs Siren's `parquet` feature")
        } else if self.is_series() && !self.is_of_a_run {
            refuse("only a run can be written for ParaView; tables are CSV or Parquet")
        } else if self.path.extension().is_some_and(is_foreign) && !self.is_stream() {
            refuse("Siren does not write that format; tables are CSV or Parquet")
        } else {
            Ok(())
        }
    }

    /// Unless the output is forced, fails if its file or any of the `others` beside it exists. Claim the files first.
    pub(crate) fn check_vacant(&self, others: impl IntoIterator<Item = PathBuf>) -> Result {
        let is_guarded = !self.force && !self.is_stream();
        match std::iter::once(self.path.clone()).chain(others).find(|path| is_guarded && path.exists()) {
            Some(path) => Err(Error::usage(format!(
                "`{}` already exists; choose another file, or overwrite it with --force on the command line, or with `siren::Output::new(path).force()` in code",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// Claims the output's single file, for something that is saved outside a study.
    pub(crate) fn claim(&self) -> Result<Claim> {
        let claim = Claim::new((!self.is_stream()).then(|| self.path.clone()), &Inputs::default())?;
        self.check_vacant([]).map(|()| claim)
    }
}

impl Table {
    /// Writes the table to a file.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # let table = siren::Table::default();
    /// table.save("catches.csv")?;
    /// assert!(table.save("catches.csv").is_err());
    /// table.save(siren::Output::new("catches.csv").force())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file exists and is not to be [replaced](Output::force), or cannot be written.
    pub fn save(&self, output: impl Into<Output>) -> Result {
        let output = output.into();
        self.save_in(&output.check_format().and_then(|()| output.claim())?, &output)
    }

    pub(crate) fn save_in(&self, claim: &Claim, output: &Output) -> Result {
        let mut writer = TableWriter::whole(claim, output, &self.columns)?;
        self.rows().try_for_each(|row| writer.push(&row))?;
        writer.finish()
    }
}
