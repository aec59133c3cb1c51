//! What a model shows of itself, as plain data: plots, logs and scenes. Nothing here can change a run.

pub mod board;
mod scene;
mod series;

pub use board::LogType;
pub(crate) use scene::Web;
pub use scene::{Color, Scene};
