//! Random numbers: sequential streams, and counter-based draws for parallel passes.

mod draws;
mod flips;
mod plain;
mod sample;
mod seed;
mod sequence;
mod sites;
mod splitmix;
mod threefry;
#[cfg(gpu)]
mod traced;
mod variates;

pub use draws::Draws;
pub(crate) use flips::{Digits, Odds, flip_words, spell};
pub use plain::Random;
pub use sample::Words;
pub use seed::Stream;
pub(crate) use seed::{Key, Purpose, name_hash};
pub(crate) use sequence::Sequences;
pub(crate) use sites::flip_number;
pub use sites::{DrawPack, KernelWords, Sites};
pub(crate) use splitmix::{SplitMix, Trials, fraction, index, split};
#[cfg(gpu)]
pub use traced::TracedDraws;
pub(crate) use variates::{poisson, unit_exponential};
