//! What a model draws, as plain data that any viewer can show.
#![cfg_attr(not(every_viewer), allow(dead_code, unused_imports, reason = "each viewer reads only a part"))]

mod annotations;
mod color;
mod color_map;
mod drawing;
mod grids;
mod raster;
mod solid;
mod sprite;
mod tiling;
mod viewpoint;
mod web;

pub(crate) use annotations::{Annotations, LegendEntry};
pub use color::Color;
pub use color_map::ColorMap;
pub(crate) use color_map::Ramp;
pub use drawing::Scene;
pub(crate) use grids::Drawn;
pub(crate) use raster::{Focus, Raster};
pub use solid::Place;
pub(crate) use solid::{Plane, Solid, Sphere};
pub use sprite::Sprite;
pub(crate) use tiling::Tiling;
pub(crate) use viewpoint::Slice;
pub use viewpoint::Viewpoint;
pub(crate) use web::Web;
