//! A scene's cells, as half-block pixels.

use std::ops::Range;

use glam::DVec2;

use crate::report::{Color, Scene};

/// Pixels row by row from the bottom, each with a summed colour and how many cells are in that.
pub(super) struct Ground {
    size: [usize; 2],
    layers: [Vec<[u32; 4]>; 2],
}

/// The pixels of one axis that a cell from `low` to `high` colours: those whose middles it covers, or else the one that it is in.
fn covered(low: f64, high: f64, pixels: usize) -> Range<usize> {
    let (start, end) = if high - low >= 1.0 {
        (low.round(), high.round())
    } else {
        (low.midpoint(high).floor(), low.midpoint(high).floor() + 1.0)
    };
    start as usize..(end as usize).min(pixels)
}

impl Ground {
    /// `scale` is in pixels to a unit of the scene, whose window starts at `corner`.
    pub(super) fn new(scene: &Scene, corner: DVec2, scale: f64, size: [usize; 2]) -> Self {
        let mut ground = Self { size, layers: [(); 2].map(|()| vec![[0; 4]; size[0] * size[1]]) };
        let (raster, width) = (&scene.raster, scene.raster.pixels.x);
        let side = raster.size / raster.pixels.as_dvec2();
        for (i, &color) in (0..).zip(&raster.colors) {
            ground.fill(
                0,
                (DVec2::new((i % width).into(), (i / width).into()) * side - corner) * scale,
                side * scale,
                color,
            );
        }
        for &(cell, color) in &scene.squares {
            ground.fill(1, (cell.as_dvec2() - corner) * scale, DVec2::splat(scale), color);
        }
        ground
    }

    fn fill(&mut self, layer: usize, low: DVec2, side: DVec2, Color([red, green, blue]): Color) {
        for y in covered(low.y, low.y + side.y, self.size[1]) {
            for x in covered(low.x, low.x + side.x, self.size[0]) {
                let sums = &mut self.layers[layer][y * self.size[0] + x];
                sums.iter_mut()
                    .zip([red, green, blue, 1])
                    .for_each(|(sum, part)| *sum = sum.saturating_add(part.into()));
            }
        }
    }

    /// The mean of a pixel's single cells, or else of its background.
    pub(super) fn color(&self, x: usize, y: usize) -> Option<Color> {
        let [red, green, blue, count] =
            self.layers.iter().map(|layer| layer[y * self.size[0] + x]).rfind(|sums| sums[3] > 0)?;
        Some(Color([red, green, blue].map(|sum| (sum / count) as u8)))
    }
}
