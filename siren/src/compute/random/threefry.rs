//! Threefry-4x32, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
//! 1, 2, 3" (2011). It needs only 32-bit adds, rotations and xors, which every back end has.

use crate::compute::{PackBackend, Varying};

const ROTATIONS: [[u32; 2]; 8] = [[10, 26], [11, 21], [13, 27], [23, 5], [6, 20], [17, 11], [25, 10], [18, 20]];
const PARITY: u32 = 0x1BD1_1BDA;

pub(super) type Block<B> = [Varying<B, u32>; 4];

/// The numbers of rounds. The authors found that 12 pass BigCrush, and add a margin for their default of 20. They
/// publish test vectors for 20 and 13.
pub(super) const USUAL: usize = 20;
pub(super) const FEW: usize = 13;

#[inline(always)]
pub(super) fn threefry<B: PackBackend, const ROUNDS: usize>(key: [u32; 4], mut x: Block<B>) -> Block<B> {
    let keys = [key[0], key[1], key[2], key[3], PARITY ^ key[0] ^ key[1] ^ key[2] ^ key[3]];
    macro_rules! inject {
        ($n:expr) => {
            for i in 0..4 {
                let tweak = if i == 3 { $n as u32 } else { 0 };
                x[i] = x[i] + x[i].constant(keys[($n + i) % 5].wrapping_add(tweak));
            }
        };
    }
    macro_rules! mix {
        ($a:literal, $b:literal, $by:expr) => {
            x[$a] = x[$a] + x[$b];
            x[$b] = (x[$b].shl_all($by) | x[$b].shr_all(32 - $by)) ^ x[$a];
        };
    }
    // Unrolled by macro, so that every rotation is by a constant.
    macro_rules! four_rounds {
        ($($n:literal)*) => {$(
            let first = $n % 2 * 4;
            mix!(0, 1, ROTATIONS[first][0]);
            mix!(2, 3, ROTATIONS[first][1]);
            if ROUNDS == 4 * $n + 1 {
                return x;
            }
            mix!(0, 3, ROTATIONS[first + 1][0]);
            mix!(2, 1, ROTATIONS[first + 1][1]);
            mix!(0, 1, ROTATIONS[first + 2][0]);
            mix!(2, 3, ROTATIONS[first + 2][1]);
            mix!(0, 3, ROTATIONS[first + 3][0]);
            mix!(2, 1, ROTATIONS[first + 3][1]);
            inject!($n + 1);
        )*};
    }
    inject!(0);
    four_rounds!(0 1 2 3 4);
    x
}

/// Computes one Threefry block, on plain numbers.
pub(super) fn block(key: [u32; 4], counter: [u32; 4]) -> [u32; 4] {
    threefry::<_, USUAL>(key, counter.map(crate::compute::single)).map(|word| word.slot(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `threefry4x32 20` rows of Random123's `kat_vectors`.
    #[test]
    fn matches_the_published_vectors() {
        assert_eq!(block([0; 4], [0; 4]), [0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8]);
        assert_eq!(block([!0; 4], [!0; 4]), [0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732]);
        assert_eq!(
            block([0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89], [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]),
            [0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84]
        );
    }

    /// The `threefry4x32 13` rows.
    #[test]
    fn matches_the_published_vectors_with_few_rounds() {
        let block = |key, counter: [u32; 4]| {
            threefry::<_, FEW>(key, counter.map(crate::compute::single)).map(|word| word.slot(0))
        };
        assert_eq!(block([0; 4], [0; 4]), [0x531c7e4f, 0x39491ee5, 0x2c855a92, 0x3d6abf9a]);
        assert_eq!(block([!0; 4], [!0; 4]), [0xc4189358, 0x1c9cc83a, 0xd5881c67, 0x6a0a89e0]);
        assert_eq!(
            block([0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89], [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]),
            [0x4aa71d8f, 0x734738c2, 0x431fc6a8, 0xae6debf1]
        );
    }
}
