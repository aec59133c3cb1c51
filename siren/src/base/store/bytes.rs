//! Writing and reading the bytes of a state. Numbers are little-endian, and floats keep every bit.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Stored;
use crate::base::error::{Error, Result};

type Shared = Arc<dyn Any + Send + Sync>;

/// Collects the state of a run for a checkpoint.
///
/// See [`Stored`](trait@crate::Stored) for an example.
#[derive(Default)]
pub struct Writer {
    pub(crate) bytes: Vec<u8>,
    /// The number of each shared value written so far, by address. Each is kept alive so that its address is not
    /// reused.
    shared: FxHashMap<usize, (usize, Shared)>,
    failure: Option<Error>,
    is_canonical: bool,
}

impl Writer {
    /// Serializes one value.
    pub(crate) fn whole(value: &impl Stored) -> Result<Vec<u8>> {
        let mut out = Self::default();
        out.put(value);
        out.finish()
    }

    /// Serializes a value for a digest, and not for reading back. Equal values give equal bytes on every system and in
    /// every process.
    pub(crate) fn canonical(value: &impl Stored) -> Vec<u8> {
        let mut out = Self { is_canonical: true, ..Self::default() };
        out.put(value);
        out.bytes
    }

    #[inline]
    pub(crate) fn is_canonical(&self) -> bool {
        self.is_canonical
    }

    /// Appends the canonical bytes of some items whose order means nothing.
    pub(super) fn unordered(&mut self, items: impl Iterator<Item = Vec<u8>>) {
        let mut items: Vec<_> = items.collect();
        items.sort_unstable();
        self.put(&items);
    }

    /// Appends a value.
    ///
    /// See [`Stored`](trait@crate::Stored) for an example.
    #[inline]
    pub fn put<T: Stored>(&mut self, value: &T) {
        value.store(self);
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends a length and then the bytes.
    pub(crate) fn blob(&mut self, bytes: &[u8]) {
        self.put(&bytes.len());
        self.raw(bytes);
    }

    /// Writes the contents of an `Arc` the first time that it is met, and afterwards only its number.
    pub(crate) fn share<T: Any + Send + Sync>(&mut self, value: &Arc<T>, store: impl FnOnce(&mut Self)) {
        let address = Arc::as_ptr(value).addr();
        let known = self.shared.get(&address).map(|&(number, _)| number);
        self.put(&known);
        if known.is_none() {
            store(self);
            self.shared.insert(address, (self.shared.len(), value.clone()));
        }
    }

    pub(crate) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    pub(crate) fn finish(self) -> Result<Vec<u8>> {
        self.failure.map_or(Ok(self.bytes), Err)
    }
}

/// Reads values back from a checkpoint, in the order in which a [`Writer`] was given them.
///
/// See [`Stored`](trait@crate::Stored) for an example.
pub struct Reader<'a> {
    rest: &'a [u8],
    shared: Vec<Shared>,
    depth: u32,
    version: u32,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self::of_version(bytes, super::migration::VERSION)
    }

    /// A reader for the bytes of a checkpoint whose format has this version.
    pub(crate) fn of_version(bytes: &'a [u8], version: u32) -> Self {
        Self { rest: bytes, shared: Vec::new(), depth: 0, version }
    }

    pub(crate) fn version(&self) -> u32 {
        self.version
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Reads a part of a recursive type. Nesting deep enough to overflow the stack is refused as invalid.
    pub(crate) fn nested<T: Stored>(&mut self) -> Result<T> {
        Self::expect(self.depth < 256)?;
        self.depth += 1;
        let part = self.take();
        self.depth -= 1;
        part
    }

    /// Deserializes one value, which must use up all of `bytes`.
    pub(crate) fn whole<T: Stored>(bytes: &'a [u8]) -> Result<T> {
        let mut from = Self::new(bytes);
        from.take().and_then(|value| from.finish().map(|()| value))
    }

    /// Takes the next value.
    ///
    /// See [`Stored`](trait@crate::Stored) for an example.
    ///
    /// # Errors
    /// If the bytes run out or make no sense.
    #[inline]
    pub fn take<T: Stored>(&mut self) -> Result<T> {
        T::load(self)
    }

    #[inline]
    pub(crate) fn raw<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk().ok_or_else(Self::invalid_data)?;
        self.rest = rest;
        Ok(*first)
    }

    /// Reads how many items follow. Each takes at least a byte, so a wrong count cannot ask for much memory.
    pub(crate) fn count(&mut self) -> Result<usize> {
        let count = self.take()?;
        Self::expect(count <= self.rest.len()).map(|()| count)
    }

    pub(crate) fn blob(&mut self) -> Result<&'a [u8]> {
        let count = self.count()?;
        self.rest.split_off(..count).ok_or_else(Self::invalid_data)
    }

    pub(crate) fn share<T: Any + Send + Sync>(&mut self, load: impl FnOnce(&mut Self) -> Result<T>) -> Result<Arc<T>> {
        if let Some(known) = self.take::<Option<usize>>()? {
            return self
                .shared
                .get(known)
                .and_then(|value| value.clone().downcast().ok())
                .ok_or_else(Self::invalid_data);
        }
        let value = Arc::new(load(self)?);
        self.shared.push(value.clone());
        Ok(value)
    }

    pub(crate) fn finish(self) -> Result {
        Self::expect(self.rest.is_empty())
    }

    #[inline]
    pub(crate) fn expect(holds: bool) -> Result {
        if holds { Ok(()) } else { Err(Self::invalid_data()) }
    }

    #[cold]
    #[doc(hidden)]
    pub fn invalid_data() -> Error {
        Error::usage("its contents do not fit its layout")
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Writer({} bytes)", self.bytes.len())
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({} bytes left)", self.rest.len())
    }
}
