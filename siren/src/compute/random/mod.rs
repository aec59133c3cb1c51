//! Random numbers: sequential streams, and counter-based draws for parallel passes.

mod draws;
mod flips;
mod sample;
mod seed;
mod threefry;
#[cfg(gpu)]
mod traced;
mod variates;

pub(crate) use draws::BitDraws;
pub use draws::{DrawPack, Draws};
pub(crate) use flips::{Digits, Odds, flip_words, spell};
pub use sample::{Random, Words};
pub use seed::Stream;
pub(crate) use seed::{Key, Purpose};
#[cfg(gpu)]
pub use traced::TracedDraws;
pub(crate) use variates::{poisson, unit_exponential};
