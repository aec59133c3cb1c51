//! Choosing an instruction set at run time.

use std::fmt;
use std::str::FromStr;

use fearless_simd::Level;

use super::backend::Cpu;
#[cfg(packs)]
use super::simd::{Narrow, Wide};
use crate::base::error::{Error, Result};

/// The instructions that kernels run on. The choice changes speed and never a result.
///
/// A run takes the widest level that the processor has, unless the environment variable
/// `SIREN_SIMD` or [`Run::simd`](crate::Run::simd) names another.
///
/// ```
/// # use siren::prelude::*;
/// use siren::SimdLevel;
///
/// assert!(SimdLevel::Scalar.is_available());
/// assert_eq!(SimdLevel::available().next().map(SimdLevel::name), Some("scalar"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// The kernel as ordinary Rust, one agent at a time: the reference for the others.
    Scalar,
    /// SSE4.2, four agents at a time.
    Sse,
    /// AVX2, eight agents at a time.
    Avx2,
    /// AVX-512 as on Ice Lake and later, sixteen agents at a time.
    Avx512,
    /// Arm NEON, four agents at a time.
    Neon,
    /// WebAssembly's SIMD, four agents at a time.
    Wasm,
}

/// Work that can run on any level.
pub(crate) trait Job {
    type Output;
    /// Whether the job's values are mostly bytes, so that a pack should hold a whole register of bytes.
    const NARROW: bool = false;

    fn scalar(self) -> Self::Output;
    /// Runs the job on packs. It must be `#[inline(always)]`, to land in the function that enables the instructions.
    fn packed<B: Cpu>(self, b: B) -> Self::Output;
}

impl SimdLevel {
    /// Every level, whether or not this processor has it, narrowest first for each processor family.
    pub const ALL: &[Self] = &[Self::Scalar, Self::Sse, Self::Avx2, Self::Avx512, Self::Neon, Self::Wasm];

    /// The name that `SIREN_SIMD` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Sse => "sse",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Wasm => "wasm",
        }
    }

    /// Whether this processor has the level.
    pub fn is_available(self) -> bool {
        struct IsPacked;
        impl Job for IsPacked {
            type Output = bool;
            fn scalar(self) -> bool {
                false
            }
            fn packed<B: Cpu>(self, _: B) -> bool {
                true
            }
        }
        self == Self::Scalar || self.run(IsPacked)
    }

    /// The levels that this processor has, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|level| level.is_available())
    }

    /// The level asked for in code, or else by `SIREN_SIMD`, or else the widest.
    pub(crate) fn choose(asked: Option<Self>) -> Result<Self> {
        let level = match (asked, std::env::var_os("SIREN_SIMD")) {
            (Some(level), _) => level,
            (None, Some(name)) if !name.is_empty() => {
                name.to_string_lossy().parse().map_err(|error: Error| error.within("SIREN_SIMD"))?
            }
            (None, _) => Self::available().last().unwrap_or(Self::Scalar),
        };
        if level.is_available() {
            return Ok(level);
        }
        let names: Vec<_> = Self::available().map(Self::name).collect();
        Err(Error::usage(format!("this processor lacks the SIMD level `{level}`; it has {}", names.join(", "))))
    }

    /// Runs `job` on this level, or as scalar code if the processor lacks it.
    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        #[allow(unused_macros, reason = "other processors have only the scalar level")]
        macro_rules! level {
            ($level:ident, $token:ident) => {
                if let (Self::$level, Some(simd)) = (self, Level::new().$token()) {
                    return if const { J::NARROW } { enter(Narrow(simd), job) } else { enter(Wide(simd), job) };
                }
            };
        }
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            level!(Avx512, as_avx512);
            level!(Avx2, as_avx2);
            level!(Sse, as_sse4_2);
        }
        #[cfg(target_arch = "aarch64")]
        level!(Neon, as_neon);
        #[cfg(all(web, packs))]
        level!(Wasm, as_wasm_simd128);
        job.scalar()
    }
}

#[allow(dead_code, reason = "other processors have only the scalar level")]
fn enter<B: Cpu, J: Job>(b: B, job: J) -> J::Output {
    b.call(
        #[inline(always)]
        || job.packed(b),
    )
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for SimdLevel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|level| level.name().eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or_else(|| Error::unknown("there is no SIMD level", name, Self::ALL.iter().map(|level| level.name())))
    }
}
