//! A hash of a run's state, for checking that two runs agree to the bit.

use std::fmt;

use xxhash_rust::xxh64::Xxh64;

use super::{AgentId, Data, Value};
use crate::base::store::{Stored, Writer};
use crate::geometry::grid::{Lattice, SparseNumberGrid2D};
use crate::geometry::mesh::Samples;

/// Collects the state behind [`Integrator::digest`](crate::Integrator::digest), with XXH64.
///
/// `0.0` and `-0.0` differ. All NaNs are the same, since processors differ in which one they make.
///
/// ```
/// # use siren::prelude::*;
/// use siren::{Component, Value, Variable, extending::Digest};
///
/// #[derive(Clone)]
/// struct Hive {
///     honey: f64,
///     visits: std::collections::BTreeSet<u32>,
/// }
///
/// impl Component for Hive {
/// #   const NAME: &'static str = "hive";
/// #   const VARIABLES: &'static [Variable] = &[];
/// #   fn get(&self, _: usize) -> Value { Value::Missing }
/// #   fn set(&mut self, _: usize, _: &Value) -> Result { Ok(()) }
/// #   fn step(&mut self, _: &mut Context) -> Result { Ok(()) }
///     fn digest(&self, digest: &mut Digest) {
///         digest.add(&self.honey);
///         digest.add_stored(&self.visits);
///     }
/// }
///
/// let digest = |honey| Run::steps(1).init(Hive { honey, visits: [4].into() }).map(|run| run.digest());
/// assert_ne!(digest(1.0)?, digest(2.0)?);
/// # Ok::<(), Error>(())
/// ```
pub struct Digest {
    hash: Xxh64,
    /// A buffer of bytes to hash, since the hash is several times as fast on a block as on single words.
    block: [u8; 512],
    filled: usize,
}

impl Digest {
    pub(crate) fn new() -> Self {
        Self { hash: Xxh64::new(0), block: [0; 512], filled: 0 }
    }

    /// Adds a piece of state.
    ///
    /// See [`Digest`] for an example.
    #[inline]
    pub fn add(&mut self, data: &impl Data) {
        data.add_to(self);
    }

    /// Adds a piece of state that is not [`Data`], by what a checkpoint would hold of it.
    ///
    /// See [`Digest`] for an example.
    pub fn add_stored(&mut self, state: &impl Stored) {
        self.bytes(&Writer::canonical(state));
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        match self.block.get_mut(self.filled..self.filled + bytes.len()) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.filled += bytes.len();
            }
            None => self.spill(bytes),
        }
    }

    #[inline(never)]
    fn spill(&mut self, bytes: &[u8]) {
        self.hash.update(&self.block[..std::mem::take(&mut self.filled)]);
        self.hash.update(bytes);
    }

    #[inline]
    pub(crate) fn word(&mut self, word: u64) {
        self.bytes(&word.to_le_bytes());
    }

    #[inline]
    pub(crate) fn pair(&mut self, words: [u64; 2]) {
        self.bytes(words.map(u64::to_le_bytes).as_flattened());
    }

    #[inline]
    fn tagged(&mut self, tag: u8, word: u64) {
        let mut bytes = [tag; 9];
        bytes[1..].copy_from_slice(&word.to_le_bytes());
        self.bytes(&bytes);
    }

    inline! {
        pub(crate) fn missing(&mut self) { self.tagged(0, 0) }
        pub(super) fn flag(&mut self, flag: bool) { self.tagged(1, flag.into()) }
        pub(super) fn int(&mut self, number: i128) { self.tagged(2, number as u64) }
        pub(super) fn float(&mut self, number: f64) { self.tagged(3, bits(number)) }
        pub(super) fn id(&mut self, id: AgentId) { self.tagged(4, id.get()) }
    }

    #[inline]
    pub(super) fn list(&mut self, items: &[impl Data]) {
        self.tagged(6, items.len() as u64);
        items.iter().for_each(|item| self.add(item));
    }

    #[doc(hidden)]
    #[inline]
    pub fn text(&mut self, text: &str) {
        self.tagged(5, text.len() as u64);
        self.bytes(text.as_bytes());
    }

    pub(crate) fn lattice(&mut self, lattice: &Lattice) {
        self.add(&lattice.size());
        self.add(&lattice.is_torus());
        (lattice.shape != Default::default()).then(|| self.add_stored(&lattice.shape));
    }

    pub(crate) fn field(&mut self, field: &Samples) {
        self.add(&field.layout.cells);
        self.add(&field.layout.size);
        self.add(&field.layout.periodic);
        (field.layout.origin != [0.0; 3]).then(|| self.add(&field.layout.origin));
        field.values.iter().for_each(|&x| self.word(bits(x)));
    }

    pub(crate) fn value(&mut self, value: &Value) {
        match value {
            Value::Missing | Value::Object(_) => self.missing(),
            Value::Bool(flag) => self.flag(*flag),
            Value::Int(number) => self.int(*number),
            Value::Float(number) => self.float(*number),
            Value::Id(id) => self.id(*id),
            Value::Text(text) => self.text(text),
            Value::List(items) => {
                self.tagged(6, items.len() as u64);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Grid(grid) => {
                self.lattice(grid);
                grid.values.iter().for_each(|item| self.value(item));
            }
            Value::Field(field) => self.field(field),
            Value::Strata(items) => {
                self.tagged(10, items.iter().len() as u64);
                for (label, item) in items.iter() {
                    self.text(&label);
                    self.value(item);
                }
            }
            Value::ById(items) => {
                self.tagged(7, items.len() as u64);
                for (id, item) in items.iter() {
                    self.word(id.get());
                    self.value(item);
                }
            }
        }
    }

    pub(crate) fn finish(mut self) -> u64 {
        self.spill(&[]);
        self.hash.digest()
    }
}

#[inline]
fn bits(number: f64) -> u64 {
    if number.is_nan() { u64::MAX } else { number.to_bits() }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Digest").finish_non_exhaustive()
    }
}

/// The type of a private field that can be added to a digest.
pub trait Digestible {
    fn digest(&self, digest: &mut Digest);
}

impl<T: Data> Digestible for T {
    fn digest(&self, digest: &mut Digest) {
        digest.add(self);
    }
}

impl Digestible for () {
    fn digest(&self, _: &mut Digest) {}
}

impl<T: Data> Digestible for SparseNumberGrid2D<T> {
    fn digest(&self, digest: &mut Digest) {
        digest.word(self.len() as u64);
        for (cell, value) in self.iter() {
            digest.add(&cell);
            digest.add(value);
        }
    }
}
