//! The one place where the bytes of a file become text.

use std::io::Read;
use std::path::Path;

use xxhash_rust::xxh64::xxh64;

use crate::base::error::Result;
use crate::base::inputs::Input;
use crate::base::memory_file::MemoryFile;
use crate::base::paths::cannot_read;

/// What a file is read for.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    /// Data, whose hash goes in the study's record. The study does not write over the file.
    Data,
    /// Settings, which are not hashed. The study does not write over the file.
    Settings,
    /// Siren's own notes on earlier results, which do not count as an input.
    Bookkeeping,
}

/// The text of a file of at most `largest` bytes, which is UTF-8 unless a byte-order mark says UTF-16.
pub(crate) fn read_text(path: &Path, largest: u64, used: Use) -> Result<String> {
    let bytes = read_bytes(path, largest);
    // A file that has just been set aside for the results is reported as a clash with an output, and not as missing.
    match used {
        Use::Data => Input::note(path, bytes.as_ref().ok().map(|bytes| xxh64(bytes, 0)))?,
        Use::Settings => Input::note(path, None)?,
        Use::Bookkeeping => {}
    }
    match encoding_rs::UTF_8.decode(&bytes?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => {
            Err(cannot_read(path, "it is not UTF-8 text; save it as UTF-8, or from a spreadsheet as \"CSV UTF-8\""))
        }
    }
}

fn read_bytes(path: &Path, largest: u64) -> Result<Vec<u8>> {
    let failed = |error: std::io::Error| cannot_read(path, error);
    if path.is_dir() {
        return Err(cannot_read(path, "it is a folder, and not a file"));
    }
    let (size, bytes) = match MemoryFile::find(path) {
        Some(file) => (0, file.bytes.clone()),
        None => {
            let (file, mut bytes) = (std::fs::File::open(path).map_err(failed)?, Vec::new());
            let size = file.metadata().map_err(failed)?.len();
            if size <= largest {
                bytes.try_reserve_exact(size as usize).map_err(|error| cannot_read(path, error))?;
                file.take(largest + 1).read_to_end(&mut bytes).map_err(failed)?;
            }
            (size, bytes)
        }
    };
    match size.max(bytes.len() as u64) {
        size if size <= largest => Ok(bytes),
        size => Err(cannot_read(
            path,
            format!("it has {} MiB or more, over the limit of {} MiB", size >> 20, largest >> 20),
        )),
    }
}
