//! Joining the journals of a sweep's shards.

use std::collections::BTreeMap;
use std::path::Path;

use super::disk::{JournalPosition, check_vacant};
use super::shape::Shape;
use super::{RunCounts, Sweep};
use crate::base::error::{Error, Result};
use crate::base::inputs::Inputs;
use crate::data::files::Output;
use crate::study::journal::Journal;
use crate::study::results::{JOURNAL, Results};

impl Sweep {
    /// Joins the outputs of some [shards](Self::shard) into the tables that one process would have written.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let sweep = Sweep::default().vary("deposit", [1.0, 2.0, 3.0]);
    /// study.write_sweep(&sweep.clone().shard(0, 2), "even.csv")?;
    /// study.write_sweep(&sweep.shard(1, 2), "odd.csv")?;
    /// assert_eq!(Sweep::merge(["even.csv", "odd.csv"], "all.csv")?.done, 3);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shards are of different sweeps or read different data, a run is missing, or a file exists or cannot be
    /// written.
    pub fn merge(shards: impl IntoIterator<Item = impl AsRef<Path>>, output: impl Into<Output>) -> Result<RunCounts> {
        merge(shards.into_iter().map(Output::new).collect(), &output.into(), false)
    }

    /// Like [`merge`](Self::merge), with whatever runs have ended, even of a sweep that is still under way.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// study.write_sweep(&Sweep::default().vary("deposit", [1.0, 2.0, 3.0]).shard(0, 2), "first.csv")?;
    /// assert_eq!(Sweep::merge_partial(["first.csv"], "so-far.csv")?.done, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `merge`, except that runs may be missing.
    pub fn merge_partial(
        shards: impl IntoIterator<Item = impl AsRef<Path>>,
        output: impl Into<Output>,
    ) -> Result<RunCounts> {
        merge(shards.into_iter().map(Output::new).collect(), &output.into(), true)
    }
}

fn merge(shards: Vec<Output>, output: &Output, partial: bool) -> Result<RunCounts> {
    let paths: Vec<_> = shards.iter().map(|shard| shard.beside(JOURNAL)).collect();
    let first = paths.first().ok_or_else(|| Error::usage("there are no shards to merge"))?;
    let Journal::<Shape> { head: shape, is_old, .. } = Journal::open(first)?;
    crate::base::store::Reader::expect((1..=crate::study::MOST_RUNS).contains(&shape.runs) && shape.replicates > 0)?;
    let (mut spots, mut hashes) = (vec![(0, JournalPosition::default()); shape.runs as usize], BTreeMap::new());
    for (k, path) in paths.iter().enumerate() {
        let mut journal = Journal::<Shape>::open(path)?;
        let unlike = |other: usize, error: Error| {
            error.within(format!("cannot merge `{}` with `{}`", path.display(), paths[other].display()))
        };
        journal.head.check_same(&shape).map_err(|error| unlike(0, error))?;
        if journal.is_old != is_old {
            return Err(unlike(
                0,
                Error::usage(
                    "they are from different releases of Siren; resume the earlier one, which checks that its runs repeat",
                ),
            ));
        }
        journal.scan(|entry, start| {
            let known = &mut spots[entry.run as usize];
            *known = if known.1.is_settled() { *known } else { (k, JournalPosition::new(start, &entry)) };
            Ok(())
        })?;
        for (name, hash) in journal.inputs {
            let &mut (known, other) = hashes.entry(name.clone()).or_insert((hash, k));
            if known != hash {
                return Err(unlike(other, Error::usage(format!("`{name}` was not the same for both"))));
            }
        }
    }
    let missing = || spots.iter().enumerate().filter(|(_, (_, spot))| !spot.is_there());
    if let Some((first, _)) = missing().next().filter(|_| !partial) {
        let (count, runs) = (missing().count(), shape.runs);
        return Err(Error::usage(format!(
            "{count} of {runs} runs are missing, starting with run {first}; add or resume their shards, or pass --partial"
        )));
    }

    // The tables may take the place of one shard's, whose journal then stays.
    let (inputs, own) = (Inputs::default(), Output::new(output.beside(JOURNAL)));
    let (kept, others): (Vec<_>, Vec<_>) = paths.iter().partition(|path| own.is(path));
    others.iter().try_for_each(|path| inputs.protect(&path.to_string_lossy()))?;
    hashes.keys().try_for_each(|name| inputs.protect(name))?;
    let results = Results::claim(&inputs, Some(output), shape.paths(output, true), Vec::new())?;
    check_vacant(&results, output, &shape)?;
    results.replace(&Vec::from_iter(kept.first().map(|_| own.path.clone())))?;
    // There may be more shards than a process can have files open.
    let mut open = BTreeMap::new();
    let entries = spots.iter().filter(|(_, spot)| spot.is_there()).map(|&(k, spot)| {
        let mut journal = open.remove(&k).map_or_else(|| Journal::<Shape>::open(&paths[k]), Ok)?;
        let entry = journal.get(spot.start());
        open.extend((open.len() < 128).then_some((k, journal)));
        entry
    });
    let tally = shape.write(&results.claim, output, true, None, entries)?;
    let hashes = hashes.into_iter().map(|(name, (hash, _))| (name, hash)).collect();
    results.save_record(&shape.record, missing().next().is_none(), hashes)?;
    Ok(RunCounts { reused: tally.done + tally.failed + tally.timed_out, ..tally })
}
