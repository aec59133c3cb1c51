//! Words on the device, in as many buffers as its limits call for.

use std::sync::Arc;

use wgpu::{Buffer, BufferDescriptor, BufferUsages};

use super::device::Device;
use crate::base::error::{Error, Result};

/// The longest array, since indices and thread numbers are 32 bits wide.
const MOST_WORDS: usize = 4_000_000_000;
/// The largest buffer, in bytes. Metal allows larger ones, but wgpu's bounds checks hold their sizes in 32 bits.
const LARGEST_PIECE: u64 = 1 << 31;

/// An array of words on the device. A clone shares the same buffers. The default is empty, and stands in for an array
/// that could not be made.
#[derive(Clone, Default)]
pub struct Array {
    pieces: Arc<[Buffer]>,
    /// Every piece but the last has `1 << shift` words.
    shift: u32,
    len: usize,
}

impl Array {
    /// An array of zeros. If it is `tiny_chunks`, it is in two pieces though one would do.
    pub(super) fn new(device: &Device, len: usize, tiny_chunks: bool) -> Result<Self> {
        let what = format!("an array of {} MiB", len.div_ceil(1 << 18));
        if len > MOST_WORDS {
            return Err(Error::usage(format!("{what} is too large for a GPU, where each must be under 16 GB")));
        } else if device.is_software {
            crate::base::memory::check(4 * len as u128, format_args!("{what} on `{}`", device.name))?;
        }
        let largest =
            device.limits.max_storage_buffer_binding_size.min(device.limits.max_buffer_size).min(LARGEST_PIECE)
                as usize
                / 4;
        // The length is rounded up to a multiple of four words, and the spare words stay zero.
        let room = len.max(1).next_multiple_of(4);
        let size = match room {
            _ if room > largest => 1 << largest.ilog2(),
            _ if tiny_chunks => (room.next_power_of_two() / 2).max(4),
            _ => room,
        };
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let piece = |start: usize| {
            let size = 4 * size.min(room - start) as u64;
            device.gpu.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
        };
        let pieces: Arc<[_]> = device.attempt(&what, || (0..room).step_by(size).map(piece).collect())?;
        Ok(Self { shift: if pieces.len() > 1 { size.ilog2() } else { 0 }, pieces, len })
    }

    pub(super) fn pieces(&self) -> &[Buffer] {
        &self.pieces
    }

    pub(super) fn shift(&self) -> u32 {
        self.shift
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pieces, &other.pieces)
    }
}

impl std::panic::UnwindSafe for Array {}
impl std::panic::RefUnwindSafe for Array {}
