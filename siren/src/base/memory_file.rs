//! Tables that a host such as Python holds in memory, which a reader finds by name as it would a file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Bytes that can be read under a name, for as long as anything holds them.
pub(crate) struct MemoryFile {
    pub(crate) bytes: Vec<u8>,
}

fn files() -> MutexGuard<'static, BTreeMap<PathBuf, Weak<MemoryFile>>> {
    static FILES: Mutex<BTreeMap<PathBuf, Weak<MemoryFile>>> = Mutex::new(BTreeMap::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl MemoryFile {
    /// Returns the file with its name. The name follows from the bytes, so a digest that covers it is the same in every
    /// process.
    #[cfg(feature = "python")]
    pub(crate) fn new(bytes: Vec<u8>) -> (String, Arc<Self>) {
        let (name, mut files) = (format!("<DataFrame {:016x}>", xxhash_rust::xxh64::xxh64(&bytes, 0)), files());
        files.retain(|_, file| file.strong_count() > 0);
        let file = files.get(Path::new(&name)).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Self { bytes }));
        files.insert(name.clone().into(), Arc::downgrade(&file));
        (name, file)
    }

    pub(crate) fn find(path: &Path) -> Option<Arc<Self>> {
        files().get(path)?.upgrade()
    }
}
