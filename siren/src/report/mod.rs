//! What a model shows of itself, as plain data: plots, logs and scenes. Nothing here can change a run.
#![cfg_attr(not(every_viewer), allow(dead_code, unused_imports, reason = "each viewer reads only a part"))]

pub mod board;
mod color;
mod raster;
mod scene;
pub(crate) mod scope;
mod series;
mod web;

pub use board::LogType;
pub use color::Color;
pub(crate) use raster::{Focus, Ramp, Raster};
pub use scene::Scene;
pub(crate) use series::{Point, Series, Track};
pub(crate) use web::Web;
