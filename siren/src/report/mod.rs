//! What a model shows of itself, as plain data: plots, logs and scenes. Nothing here can change a run.

pub mod board;
mod scene;
mod series;
mod web;

pub use board::LogType;
pub use scene::{Color, Scene};
pub(crate) use web::Web;
