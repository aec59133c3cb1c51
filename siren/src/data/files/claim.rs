//! The right to write some files. Everything that Siren writes goes through a [`Claim`].
//!
//! Beside a claimed file `r.csv` there may be three hidden ones:
//!
//! - `.r.csv.lock` holds the operating system's lock, which ends with the process. The file itself is not locked, since
//!   on Windows that would keep readers out, and since a draft takes its place.
//! - `.r.csv.draft` holds the file's next contents, until they are complete.
//! - `.r.csv.old` is the file that the work replaces. It is put back if the work is later refused because of a file
//!   that a run tries to read.
//!
//! The hidden files are removed when the claim ends. If the process is killed, the next claim that writes removes them.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use same_file::Handle;

use crate::base::error::{Error, Result};
use crate::base::inputs::Inputs;
use crate::base::paths::{cannot_write, note_written, resolve};

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn hidden(real: &Path, ending: &str) -> PathBuf {
    real.with_file_name(OsString::from_iter([".".as_ref(), real.file_name().unwrap_or_default(), ending.as_ref()]))
}

/// Gives a new file the permissions of the one that it replaces, if there is one.
fn inherit_permissions(file: &File, earlier: &Path) {
    // Some file systems have no permissions to set.
    let _ = earlier.metadata().and_then(|earlier| file.set_permissions(earlier.permissions()));
}

/// One file, and the lock on it.
struct Held {
    path: PathBuf,
    real: PathBuf,
    _lock: Handle,
    /// Whether the work starts this file afresh, so that any earlier file has been set aside.
    is_replaced: bool,
}

impl Held {
    fn take(path: PathBuf, real: PathBuf) -> Result<Self> {
        let place = hidden(&real, ".lock");
        let attempt = || -> io::Result<Option<Handle>> {
            loop {
                let lock = Handle::from_file(File::options().write(true).create(true).truncate(false).open(&place)?)?;
                // Any other error is from a file system with no locks, as some clusters have.
                if let Err(TryLockError::WouldBlock) = lock.as_file().try_lock() {
                    return Ok(None);
                }
                // The last owner may have removed this file since it was opened.
                match Handle::from_path(&place) {
                    Ok(current) if current == lock => return Ok(Some(lock)),
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        };
        match attempt().map_err(|error| cannot_write(&path, error).with_usage(true))? {
            Some(_lock) => Ok(Self { path, real, _lock, is_replaced: false }),
            None => Err(Error::usage(format!("another process is writing `{}`", path.display()))),
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A lock file that is left behind is not locked, and so blocks nobody.
        let _ = fs::remove_file(hidden(&self.real, ".lock"));
    }
}

struct State {
    files: Vec<Held>,
    inputs: Inputs,
    has_begun: bool,
}

impl State {
    fn end(&mut self) {
        let is_undone = self.inputs.is_refused();
        for Held { real, .. } in self.files.iter().filter(|file| file.is_replaced) {
            let old = hidden(real, ".old");
            // Nothing can be done about a failure here, which leaves both files whole.
            let _ = match (is_undone, old.exists()) {
                (true, true) => fs::rename(old, real),
                (true, false) => fs::remove_file(real),
                (false, _) => fs::remove_file(old),
            };
        }
        self.files.clear();
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.end();
    }
}

/// Locks on some files, which nobody else may write until the last clone of the claim is dropped.
#[derive(Clone)]
pub(crate) struct Claim(Arc<Mutex<State>>);

impl Claim {
    /// Locks all of the files or none, and changes none. It fails if one is among the `inputs`.
    pub(crate) fn new(paths: impl IntoIterator<Item = PathBuf>, inputs: &Inputs) -> Result<Self> {
        let locate = |path: PathBuf| {
            let refuse = |why: &dyn std::fmt::Display| Err(cannot_write(&path, why.to_string()).with_usage(true));
            match resolve(&path).map(|real| (real.metadata().ok(), real)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => refuse(&"its folder does not exist"),
                Err(error) => refuse(&error),
                Ok((Some(found), _)) if found.is_dir() => refuse(&"it is a folder"),
                Ok((Some(found), _)) if found.permissions().readonly() => refuse(&"it is read-only"),
                Ok((_, real)) => Ok((real, path)),
            }
        };
        let mut wanted = paths.into_iter().map(locate).collect::<Result<Vec<_>>>()?;
        // Every process locks in the same order, so one of two rivals gets every lock.
        wanted.sort();
        if let Some([(_, a), (_, b)]) = wanted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let (a, b) = (a.display(), b.display());
            return Err(Error::usage(format!("`{a}` and `{b}` are one file, and each output needs a file of its own")));
        }
        inputs.reserve(&Vec::from_iter(wanted.iter().map(|(real, _)| real.clone())))?;
        let files = wanted.into_iter().map(|(real, path)| Held::take(path, real)).collect::<Result<_>>()?;
        Ok(Self(Arc::new(Mutex::new(State { files, inputs: inputs.clone(), has_begun: false }))))
    }

    /// Claims one file that is not among any study's results.
    pub(crate) fn single(path: &Path) -> Result<Self> {
        Self::new([path.to_owned()], &Inputs::default())
    }

    /// Starts the work, once it has passed its checks. Sets aside any existing file at each path in `replaces`.
    pub(crate) fn begin(&self, replaces: &[PathBuf]) -> Result {
        let state = &mut *locked(&self.0);
        let is_first = !std::mem::replace(&mut state.has_begun, true);
        for Held { path, real, is_replaced, .. } in &mut state.files {
            if is_first {
                [".draft", ".old"].into_iter().for_each(|ending| drop(fs::remove_file(hidden(real, ending))));
            }
            if replaces.contains(path) && !std::mem::replace(is_replaced, true) && real.exists() {
                fs::rename(&real, hidden(real, ".old")).map_err(|error| cannot_write(path, error))?;
            }
        }
        Ok(())
    }

    /// Ends the claim now, for a process that is about to exit without unwinding.
    pub(crate) fn end(&self) {
        locked(&self.0).end();
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        let state = locked(&self.0);
        let held = state
            .files
            .iter()
            .find(|file| file.path == path)
            .ok_or_else(|| io::Error::other("it has not been claimed"))?;
        note_written(&held.real);
        Ok(held.real.clone())
    }

    /// Creates an empty file that others can read as it grows.
    pub(crate) fn create(&self, path: &Path) -> io::Result<File> {
        let real = self.real(path)?;
        File::create(&real).inspect(|file| inherit_permissions(file, &hidden(&real, ".old")))
    }

    /// Opens the existing file, to read and to add to.
    pub(crate) fn open(&self, path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).open(self.real(path)?)
    }

    /// Starts a file that appears only when it is committed. An existing file stays intact until then.
    pub(crate) fn draft(&self, path: &Path) -> io::Result<Draft> {
        let real = self.real(path)?;
        let place = hidden(&real, ".draft");
        // A link that was left under this name must not be followed.
        let _ = fs::remove_file(&place);
        let file = File::create_new(place)?;
        [&hidden(&real, ".old"), &real].into_iter().for_each(|earlier| inherit_permissions(&file, earlier));
        Ok(Draft { file, real, _claim: self.clone() })
    }

    /// Writes a whole file through a draft.
    pub(crate) fn save(&self, path: &Path, write: impl FnOnce(&mut Draft) -> io::Result<()>) -> Result {
        let saved = self.draft(path).and_then(|mut draft| write(&mut draft).and_then(|()| draft.commit()));
        saved.map_err(|error| cannot_write(path, error))
    }
}

/// The next contents of a claimed file. Dropping a draft without committing it leaves the file unchanged.
pub(crate) struct Draft {
    file: File,
    real: PathBuf,
    _claim: Claim,
}

impl Draft {
    pub(crate) fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(hidden(&self.real, ".draft"), &self.real)?;
        // This makes the new name outlast a power cut, on the systems that can open a folder.
        let _ = self.real.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(hidden(&self.real, ".draft"));
    }
}

/// Claims a file that may be replaced without `force`, provided that any existing file is empty or of the same `kind`.
/// A file of that kind has `mark` near its start.
pub(crate) fn claim_like(path: &Path, kind: &str, mark: &[u8]) -> Result<Claim> {
    use std::io::Read;
    let (claim, mut start) = (Claim::single(path)?, Vec::new());
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(128).read_to_end(&mut start))
            .map_err(|error| cannot_write(path, error))?;
    }
    if path.exists() && !(path.is_file() && (start.is_empty() || start.windows(mark.len()).any(|found| found == mark)))
    {
        return Err(cannot_write(path, format!("the file that is there is not a {kind}")).with_usage(true));
    }
    Ok(claim)
}
