//! The files that a study reads, so that it writes over none, and notices when one has changed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh64::Xxh64;

use super::parsed::Parsed;
use super::paths::{cannot_read, resolve, was_written};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::scope::Scope;

/// A file under the name that it was given by, and the XXH64 of its bytes.
pub(crate) type Fingerprint = (String, u64);

/// A file that has been read.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    name: String,
    real: PathBuf,
    /// The hash of the contents. A file of settings has none, since the study's record holds the settings themselves.
    hash: Option<u64>,
}

thread_local! {
    /// The files that this thread has read outside any run, as `main` does to build a model.
    static PREPARED: RefCell<BTreeMap<PathBuf, Input>> = RefCell::default();
}

impl Input {
    /// Returns `None` if `path` is not a regular file, as for a pipe.
    fn new(path: &Path, hash: Option<u64>) -> Option<Self> {
        let real = resolve(path).ok().filter(|real| real.is_file())?;
        Some(Self { name: path.to_string_lossy().into(), real, hash })
    }

    /// The files that this thread has read outside any run, except for results that this process has written.
    pub(crate) fn prepared() -> Vec<Self> {
        PREPARED.with_borrow(|all| all.values().filter(|input| !was_written(&input.real)).cloned().collect())
    }

    /// Notes that this thread is reading a file. It fails if the file is an output of the current study, or has
    /// changed.
    pub(crate) fn note(path: &Path, hash: Option<u64>) -> Result {
        let Scope { job, in_run, .. } = Scope::current();
        match (Self::new(path, hash), job) {
            (Some(input), Some(job)) => return job.inputs.add(input, true),
            (None, Some(job)) => return job.inputs.check_absent(path),
            (Some(input), None) if !in_run => {
                drop(PREPARED.with_borrow_mut(|all| all.insert(input.real.clone(), input)))
            }
            _ => {}
        }
        Ok(())
    }
}

fn hash_of(path: &Path) -> std::io::Result<u64> {
    let (mut file, mut hash, mut buffer) = (std::fs::File::open(path)?, Xxh64::new(0), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hash.digest()),
            count => hash.update(&buffer[..count]),
        }
    }
}

/// The moment at which a file's expected hash was taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Since {
    /// In the run whose record is being repeated.
    Record,
    Start,
    Checkpoint,
}

/// The input files of one study. Clones share their state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    state: Arc<Mutex<State>>,
    /// Cancels the whole study when an input is refused, and not just the run that read it.
    cancel: Cancel,
    pub(super) parsed: Arc<Parsed>,
}

#[derive(Debug, Default)]
struct State {
    read: BTreeMap<PathBuf, Input>,
    /// Each file that has a hash, in the order that they were first read.
    hashed: Vec<Fingerprint>,
    expected: BTreeMap<PathBuf, (u64, Since)>,
    /// Whether all of the study's runs must see the same bytes in each file.
    is_steady: bool,
    outputs: BTreeSet<PathBuf>,
    /// Whether a run has shown that the study should not have begun; see [`Inputs::is_refused`].
    is_refused: bool,
}

fn clash(name: &str) -> Error {
    Error::usage(format!("`{name}` is an input, so it cannot also be an output"))
}

fn changed(name: &str, since: Since) -> Error {
    let since = match since {
        Since::Record => "the record was written; to use it as it is now, remove its line under `[record.inputs]`",
        Since::Start => "the study began, and one table must not mix two sets of data",
        Since::Checkpoint => "the checkpoint's run read it, and one table must not mix two sets of data",
    };
    Error::usage(format!("`{name}` has changed since {since}"))
}

impl Inputs {
    pub(crate) fn new(cancel: Cancel, is_steady: bool) -> Self {
        Self { state: Arc::new(Mutex::new(State { is_steady, ..State::default() })), cancel, parsed: Arc::default() }
    }

    /// Whether the study has several runs, which must all see the same bytes in each file.
    pub(super) fn is_steady(&self) -> bool {
        self.state().is_steady
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records an input, or cancels the study if the input is also an output or has changed. `is_current` says that the
    /// hash is of the file as it is now.
    fn add(&self, input: Input, is_current: bool) -> Result {
        let state = &mut *self.state();
        let expected = state.expected.get(&input.real).zip(input.hash);
        let trouble = if state.outputs.contains(&input.real) {
            state.is_refused = true;
            clash(&input.name)
        } else if let Some((&(_, since), _)) = expected.filter(|&(&(wanted, _), hash)| wanted != hash) {
            state.is_refused |= since == Since::Record;
            changed(&input.name, since)
        } else {
            if let Some(hash) = input.hash.filter(|_| is_current && state.is_steady) {
                state.expected.entry(input.real.clone()).or_insert((hash, Since::Start));
            }
            let known = state.read.entry(input.real.clone()).or_insert_with(|| Input { hash: None, ..input.clone() });
            state.hashed.extend(input.hash.filter(|_| known.hash.is_none()).map(|hash| (input.name, hash)));
            known.hash = known.hash.or(input.hash);
            return Ok(());
        };
        self.cancel.cancel(trouble.clone());
        Err(trouble)
    }

    /// Fails if a file that is missing is one of the study's outputs, which may have been set aside.
    fn check_absent(&self, path: &Path) -> Result {
        let real = resolve(path).ok().filter(|real| self.state().outputs.contains(real));
        real.map_or(Ok(()), |real| self.add(Input { name: path.to_string_lossy().into(), real, hash: None }, false))
    }

    /// Adds the files that were read before the study began.
    pub(crate) fn add_prepared(&self, inputs: impl IntoIterator<Item = Input>) -> Result {
        inputs.into_iter().try_for_each(|input| self.add(input, false))
    }

    /// Adds the file that a parameter names, if there is one, since the model may read it with code of its own.
    pub(crate) fn add_named(&self, name: &str) -> Result {
        let unread = |input: &Input| self.state().read.get(&input.real).is_none_or(|known| known.hash.is_none());
        let Some(input) = Input::new(name.as_ref(), None).filter(unread) else { return Ok(()) };
        self.add(Input { hash: hash_of(&input.real).ok(), ..input }, true)
    }

    /// Keeps a file from being written over, and takes no hash of it.
    pub(crate) fn protect(&self, name: &str) -> Result {
        Input::new(name.as_ref(), None).map_or(Ok(()), |input| self.add(input, false))
    }

    /// Allows a protected file to be written over, unless it was also read as data.
    pub(crate) fn release(&self, path: &Path) {
        let Ok(real) = resolve(path) else { return };
        self.state().read.retain(|known, input| *known != real || input.hash.is_some());
    }

    /// Makes any later read of one of these files fail, unless the file still has the given hash.
    pub(crate) fn expect(&self, fingerprints: &[Fingerprint], since: Since) {
        let real = fingerprints.iter().filter_map(|(name, hash)| Some((resolve(name.as_ref()).ok()?, (*hash, since))));
        self.state().expected.extend(real);
    }

    /// Records as read the input files of earlier work that this study continues.
    pub(crate) fn inherit(&self, fingerprints: &[Fingerprint], since: Since) -> Result {
        self.expect(fingerprints, since);
        let input = |(name, hash): &Fingerprint| {
            let real = resolve(name.as_ref()).unwrap_or_else(|_| name.into());
            Input { name: name.clone(), real, hash: Some(*hash) }
        };
        self.add_prepared(fingerprints.iter().map(input))
    }

    /// Fails unless each file still has its hash.
    pub(crate) fn verify(fingerprints: &[Fingerprint]) -> Result {
        fingerprints.iter().try_for_each(|(name, hash)| match hash_of(name.as_ref()) {
            Ok(now) if now == *hash => Ok(()),
            Ok(_) => Err(changed(name, Since::Start)),
            Err(error) => Err(cannot_read(name.as_ref(), error)),
        })
    }

    /// Reserves files as outputs. It fails if one has been read, and makes any later read of one fail.
    pub(crate) fn reserve(&self, outputs: &[PathBuf]) -> Result {
        let state = &mut *self.state();
        if let Some(input) = outputs.iter().find_map(|real| state.read.get(real)) {
            return Err(clash(&input.name));
        }
        state.outputs.extend(outputs.iter().cloned());
        Ok(())
    }

    /// Whether a run has tried to read one of the study's own outputs, or a file that is not as its record says.
    pub(crate) fn is_refused(&self) -> bool {
        self.state().is_refused
    }

    /// The fingerprints of the data files that have been read, skipping the first `known`.
    pub(crate) fn fingerprints(&self, known: usize) -> Vec<Fingerprint> {
        self.state().hashed[known..].to_vec()
    }
}
