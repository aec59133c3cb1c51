//! What a model draws, as plain data that any viewer can show.
#![cfg_attr(not(every_viewer), allow(dead_code, unused_imports, reason = "each viewer reads only a part"))]

mod color;
mod drawing;
mod raster;
mod web;

pub use color::Color;
pub use drawing::Scene;
pub(crate) use raster::{Focus, Ramp, Raster};
pub(crate) use web::Web;
