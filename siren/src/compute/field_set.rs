//! Which of an agent's fields a kernel uses.
//!
//! The optimiser would drop the loads of unused fields, but only after they have taken most of the kernel's build time.
#![allow(missing_docs, reason = "public only for the macros")]

/// A set of fields, known at compile time. It may hold more than were named, which costs time and changes no result.
pub trait FieldSet {
    /// The [`field_bits`] of the fields' names.
    const BITS: u128;
}

pub struct Named<const BITS: u128>;

impl<const BITS: u128> FieldSet for Named<BITS> {
    const BITS: u128 = BITS;
}

pub type AllFields = Named<{ u128::MAX }>;

/// The bit of an agent's `id`, which no field shares.
pub const ID: u128 = 1 << 127;

/// A bit for each name, chosen by its FNV-1a hash. The macro for a kernel knows names, but not the agent's type.
pub const fn field_bits(mut names: &[&str]) -> u128 {
    let mut bits = 0;
    while let [name, others @ ..] = names {
        let (mut hash, mut bytes) = (0x811c_9dc5_u32, name.as_bytes());
        while let [byte, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), rest);
        }
        let bit = if matches!(name.as_bytes(), b"id") { ID } else { 1 << (hash % 127) };
        (bits, names) = (bits | bit, others);
    }
    bits
}

/// The fields of its own agent that a kernel uses, with the kernels that it calls.
#[derive(Clone, Copy)]
pub struct FieldUse {
    /// The fields that are read. They include those that are written, since an assignment keeps the old value where an
    /// agent is not live.
    pub read: u128,
    pub written: u128,
}

impl FieldUse {
    pub const fn new(read: &[&str], written: &[&str]) -> Self {
        Self { read: field_bits(read), written: field_bits(written) }
    }

    #[must_use]
    pub const fn and(self, callee: Self) -> Self {
        Self { read: self.read | callee.read, written: self.written | callee.written }
    }
}
