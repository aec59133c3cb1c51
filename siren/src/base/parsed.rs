//! What has been made of a study's input files, so that each is read once for all the runs.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use xxhash_rust::xxh64::xxh64;

use super::error::Result;
use super::memory_file::MemoryFile;
use super::scope::Scope;
use super::store::{Stored, Writer};

/// How many results are kept, so that a study in which each run has a file of its own does not keep them all.
const MOST_KEPT: usize = 16;

/// All that a result follows from.
#[derive(Debug, PartialEq)]
struct Source {
    path: PathBuf,
    /// The file's length and the time of its last change. If these differ the file is read again, which checks its hash.
    stamp: (u64, Option<SystemTime>),
    made: TypeId,
    context: u64,
}

/// A result, once the first run that needs it has made it. The others wait on the lock.
type Shared = Arc<Mutex<Option<Box<dyn Any + Send>>>>;

/// A study's results, with the one that was last used at the front.
#[derive(Debug, Default)]
pub(crate) struct Parsed(Mutex<VecDeque<(Source, Shared)>>);

impl Parsed {
    fn find(&self, source: Source) -> Shared {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept.iter().position(|(known, _)| *known == source).and_then(|at| kept.remove(at));
        let shared = known.map(|(_, shared)| shared).unwrap_or_default();
        kept.push_front((source, Arc::clone(&shared)));
        kept.truncate(MOST_KEPT);
        shared
    }
}

/// Lets `read` change `target` by a file. In a study of many runs, only the first does, and the others get a copy of
/// its `target`.
///
/// `context` is everything but the file on which the outcome depends. `read` must not use the thread pool, where it
/// could take up a run that waits for it.
pub(crate) fn read_once<T: Clone + Send + 'static>(
    path: &Path,
    context: &impl Stored,
    target: &mut T,
    read: impl FnOnce(&mut T) -> Result,
) -> Result {
    let scope = Scope::current();
    let Some(job) = scope.job.as_ref().filter(|job| job.inputs.is_steady()) else { return read(target) };
    let on_disk = path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.len(), file.modified().ok()));
    let Some(stamp) = on_disk.or_else(|| MemoryFile::find(path).map(|_| (0, None))) else { return read(target) };
    let shared = job.inputs.parsed.find(Source {
        path: path.to_owned(),
        stamp,
        made: TypeId::of::<T>(),
        context: xxh64(&Writer::canonical(context), 0),
    });
    let mut result = shared.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = result.as_ref().and_then(|result| result.downcast_ref::<T>()) {
        target.clone_from(known);
        return Ok(());
    }
    // What the reader has to say about the file is shown, whichever run it happens to be in.
    let _entered = Scope { muted: false, ..scope }.enter();
    read(target).map(|()| *result = Some(Box::new(target.clone())))
}
