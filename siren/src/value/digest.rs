//! A hash of a run's state, for checking that two runs agree to the bit.

use std::fmt;

use xxhash_rust::xxh64::Xxh64;

use super::{Data, Value};
use crate::grid::{Lattice, SparseNumberGrid2D};
use crate::mesh::Samples;

/// Collects the state behind [`Integrator::digest`](crate::Integrator::digest), with XXH64.
///
/// `0.0` and `-0.0` differ. All NaNs are the same, since processors differ in which one they make.
pub struct Digest(Xxh64);

impl Digest {
    pub(crate) fn new() -> Self {
        Self(Xxh64::new(0))
    }

    /// Adds a piece of state.
    pub fn add(&mut self, data: &impl Data) {
        data.add_to(self);
    }

    pub(crate) fn word(&mut self, word: u64) {
        self.0.update(&word.to_le_bytes());
    }

    pub(crate) fn lattice(&mut self, lattice: &Lattice) {
        self.add(&lattice.size());
        self.add(&lattice.is_torus());
    }

    pub(crate) fn field(&mut self, field: &Samples) {
        self.add(&field.layout.cells);
        self.add(&field.layout.size);
        self.add(&field.layout.periodic);
        field.values.iter().for_each(|x| self.word(if x.is_nan() { u64::MAX } else { x.to_bits() }));
    }

    pub(crate) fn value(&mut self, value: &Value) {
        let mut tagged = |tag: u8, word: u64| {
            self.0.update(&[tag]);
            self.word(word);
        };
        match value {
            Value::Missing | Value::Object(_) => tagged(0, 0),
            Value::Bool(flag) => tagged(1, (*flag).into()),
            Value::Int(number) => tagged(2, *number as u64),
            Value::Float(number) if number.is_nan() => tagged(3, u64::MAX),
            Value::Float(number) => tagged(3, number.to_bits()),
            Value::Id(id) => tagged(4, id.get()),
            Value::Text(text) => {
                tagged(5, text.len() as u64);
                self.0.update(text.as_bytes());
            }
            Value::List(items) => {
                tagged(6, items.len() as u64);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Grid(grid) => {
                self.lattice(grid);
                grid.values.iter().for_each(|item| self.value(item));
            }
            Value::Field(field) => self.field(field),
            Value::ById(items) => {
                tagged(7, items.len() as u64);
                for (id, item) in items.iter() {
                    self.word(id.get());
                    self.value(item);
                }
            }
        }
    }

    pub(crate) fn finish(self) -> u64 {
        self.0.digest()
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({:016x})", self.0.digest())
    }
}

/// A private field that the digest can see into.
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
