//! Telling when two paths are one file, and naming a file in an error.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use crate::base::error::{Cause, Error};

/// Every file that this process has begun to write, by its resolved path.
static WRITTEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub(crate) fn note_written(real: &Path) {
    WRITTEN.lock().unwrap_or_else(PoisonError::into_inner).insert(real.to_owned());
}

pub(super) fn was_written(real: &Path) -> bool {
    WRITTEN.lock().unwrap_or_else(PoisonError::into_inner).contains(real)
}

/// The canonical path of a file, through any symbolic links. The file need not exist, but its folder must.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return path.canonicalize().or_else(|_| Ok(folder.canonicalize()?.join(name))),
        }
    }
    path.canonicalize()
}

pub(crate) fn cannot_write(path: &Path, why: impl Into<Cause>) -> Error {
    let why = why.into();
    Error::new(format!("cannot write `{}`: {why}", path.display())).caused_by(why)
}

pub(crate) fn cannot_read(path: &Path, why: impl Into<Cause>) -> Error {
    let why = why.into();
    Error::usage(format!("cannot read `{}`: {why}", path.display())).caused_by(why)
}
