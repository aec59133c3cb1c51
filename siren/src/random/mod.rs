//! Random numbers: sequential streams, and counter-based draws for parallel passes.

mod draws;
mod sample;
mod seed;
mod threefry;

pub use draws::{DrawPack, Draws};
pub use sample::Random;
pub use seed::Stream;
pub(crate) use seed::{Key, Purpose};
