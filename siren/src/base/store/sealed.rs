//! The container format of a stored file: magic bytes, a version, and frames that each have a length and a checksum.

use std::io::{Read, Write};

use xxhash_rust::xxh64::xxh64;

use crate::base::error::{Error, Result};

/// One kind of file.
pub(crate) struct Format {
    pub(crate) what: &'static str,
    pub(crate) magic: [u8; 8],
    /// The latest version of the format, which is the one that is written.
    pub(crate) version: u32,
}

impl Format {
    pub(crate) fn header(&self) -> Vec<u8> {
        [&self.magic[..], &self.version.to_le_bytes()].concat()
    }

    /// Checks the magic bytes and the version, and returns the version that the file has.
    pub(crate) fn check_header(&self, file: &mut impl Read) -> Result<u32> {
        let mut header = Vec::new();
        file.take(12).read_to_end(&mut header)?;
        match header.strip_prefix(&self.magic).and_then(|version| version.try_into().ok()).map(u32::from_le_bytes) {
            None => Err(Error::usage(format!("it is not a {}", self.what))),
            Some(version) if (1..=self.version).contains(&version) => Ok(version),
            Some(version) => Err(Error::usage(format!(
                "it has the format version {version}, and this Siren reads none after {}",
                self.version
            ))),
        }
    }

    /// Writes a whole file, with a frame for each part.
    pub(crate) fn write(&self, out: &mut impl Write, parts: &[&[u8]]) -> std::io::Result<()> {
        out.write_all(&self.header())?;
        parts.iter().try_for_each(|part| write_frame(out, part))
    }
}

/// Writes a length, some bytes and their checksum.
pub(crate) fn write_frame(out: &mut impl Write, contents: &[u8]) -> std::io::Result<()> {
    let length = contents.len() as u64;
    [&length.to_le_bytes(), contents, &xxh64(contents, length).to_le_bytes()]
        .iter()
        .try_for_each(|it| out.write_all(it))
}

/// The outcome of reading a frame.
pub(crate) enum Frame {
    Whole(Vec<u8>),
    /// The file ends before the frame does.
    Short,
    Damaged,
}

pub(crate) fn read_frame(file: &mut impl Read) -> std::io::Result<Frame> {
    let mut read = |count: u64| {
        let mut bytes = Vec::new();
        file.take(count).read_to_end(&mut bytes).map(|got| (got as u64 == count).then_some(bytes))
    };
    let word = |bytes: Option<Vec<u8>>| Some(u64::from_le_bytes(bytes?.try_into().ok()?));
    let Some(length) = word(read(8)?) else { return Ok(Frame::Short) };
    Ok(match (read(length)?, word(read(8)?)) {
        (Some(contents), Some(checksum)) if checksum == xxh64(&contents, length) => Frame::Whole(contents),
        (Some(_), Some(_)) => Frame::Damaged,
        _ => Frame::Short,
    })
}

impl Frame {
    pub(crate) fn whole(self) -> Result<Vec<u8>> {
        match self {
            Self::Whole(contents) => Ok(contents),
            Self::Short => Err(Error::usage("it is damaged, since it ends too soon")),
            Self::Damaged => Err(Error::usage("it is damaged, since its checksum is wrong")),
        }
    }
}
