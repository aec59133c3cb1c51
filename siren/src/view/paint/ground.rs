//! A scene's cells as pixels. A pixel takes the mean of the cells in it.

use std::ops::Range;

use glam::DVec2;

use super::{Frame, World};
use crate::data::scene::Color;

/// A sum of colours, and how many there are.
#[derive(Clone, Copy, Default)]
pub(super) struct ColorSum([u32; 4]);

impl ColorSum {
    #[inline]
    pub(super) fn add(&mut self, Color([red, green, blue]): Color) {
        if self.0[3] < 1 << 24 {
            self.0 =
                [self.0[0] + u32::from(red), self.0[1] + u32::from(green), self.0[2] + u32::from(blue), self.0[3] + 1];
        }
    }

    pub(super) fn count(self) -> u32 {
        self.0[3]
    }

    #[inline]
    pub(super) fn mean(self) -> Option<Color> {
        let share = (self.0[3] > 0).then(|| 1.0 / self.0[3] as f32)?;
        Some(Color([0, 1, 2].map(|i| (self.0[i] as f32 * share + 0.5) as u8)))
    }
}

/// The range of cells, in a row of `count`, whose centres are from `low` to `high`. If that span is under a cell wide,
/// it is the one cell at its middle.
fn covered(low: f64, high: f64, count: i32) -> Range<usize> {
    let middle = low.midpoint(high).floor();
    let (start, end) = if high - low >= 1.0 { (low.round(), high.round()) } else { (middle, middle + 1.0) };
    let end = (end as usize).min(count as usize);
    (start as usize).min(end)..end
}

impl World {
    /// The background and the single cells, row by row from the top.
    pub(crate) fn ground(&self, frame: &Frame) -> Vec<Color> {
        let (raster, width) = (&self.scene.raster, frame.pixels.x as usize);
        let mut colors = vec![Color::DARK; frame.area()];
        if !raster.colors.is_empty() {
            let samples = |axis: usize| -> Vec<_> {
                let edge = |pixel: i32| {
                    let point = frame.point(DVec2::splat(pixel.into()));
                    ((point - raster.corner) / raster.size * raster.pixels.as_dvec2())[axis]
                };
                let inside = |a: f64, b: f64| covered(a.min(b), a.max(b), raster.pixels[axis]);
                (0..frame.pixels[axis]).map(|pixel| inside(edge(pixel), edge(pixel + 1))).collect()
            };
            let (columns, stride) = (samples(0), raster.pixels.x as usize);
            for (line, rows) in colors.chunks_mut(width).zip(samples(1)) {
                for (color, columns) in line.iter_mut().zip(&columns) {
                    let mut heap = ColorSum::default();
                    rows.clone()
                        .flat_map(|y| &raster.colors[y * stride..][columns.clone()])
                        .for_each(|&it| heap.add(it));
                    *color = heap.mean().unwrap_or(Color::DARK);
                }
            }
        }
        if !self.scene.squares.is_empty() {
            let mut heaps = vec![ColorSum::default(); colors.len()];
            for &(cell, color) in &self.scene.squares {
                let corner = frame.pixel(cell.as_dvec2() + DVec2::Y);
                let span = |axis: usize| covered(corner[axis], corner[axis] + frame.scale, frame.pixels[axis]);
                span(1).for_each(|y| heaps[y * width..][span(0)].iter_mut().for_each(|heap| heap.add(color)));
            }
            // A pixel that holds many cells shows what share of them is filled.
            let room = (frame.scale * frame.scale).recip().floor() as f32;
            for (color, heap) in colors.iter_mut().zip(heaps) {
                *color = heap.mean().map_or(*color, |mean| color.mix(mean, (heap.count() as f32 / room).sqrt()));
            }
        }
        colors
    }
}
