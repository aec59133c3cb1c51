//! A scene's cells and polygons as pixels. A pixel takes the mean of the cells in it.

use std::ops::Range;

use glam::{DVec2, IVec2};

use super::ink::centers;
use super::{Frame, Ink, World, solid};
use crate::data::scene::{Color, Tiling};

/// Hexagons that are fewer pixels wide than this are drawn as rectangles.
const LEAST_HEXAGON: f64 = 3.0;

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

fn shows_hexagons(tiling: &Tiling, frame: &Frame) -> bool {
    tiling.is_hexagonal && tiling.spacing.x * frame.scale >= LEAST_HEXAGON
}

impl World {
    /// Everything that is under the marks, row by row from the top.
    pub(crate) fn ground(&self, frame: &Frame) -> Vec<Color> {
        let mut colors = match &self.projection {
            Some(projection) => solid::paint(&self.scene, projection, frame, &|frame| self.backdrop(frame)),
            None => self.backdrop(frame),
        };
        if !self.scene.squares.is_empty() {
            self.single_cells(frame, &mut colors);
        }
        if !self.scene.polygons.is_empty() {
            let mut ink = Ink::new(frame.pixels, true);
            for (corners, color) in &self.scene.polygons {
                ink.polygon(&Vec::from_iter(corners.iter().map(|&corner| frame.pixel(corner))), *color);
            }
            ink.cover(&mut colors);
        }
        colors
    }

    /// The background, with the scene's grid or field if that is flat.
    fn backdrop(&self, frame: &Frame) -> Vec<Color> {
        let (raster, background) = (&self.scene.raster, self.scene.annotations.background());
        let (tiling, mut colors) = (raster.tiling, vec![background; frame.area()]);
        if raster.colors.is_empty() || self.scene.solid.section.is_some() {
            return colors;
        } else if shows_hexagons(&tiling, frame) {
            let middle = |pixel| tiling.corner(tiling.hexagon_at(frame.point(pixel))) + tiling.spacing / 2.0;
            return frame.centers().map(|pixel| raster.at(middle(pixel)).unwrap_or(background)).collect();
        }
        let samples = |axis: usize| -> Vec<_> {
            let edge = |pixel: i32| {
                let point = frame.point(DVec2::splat(pixel.into()));
                ((point - raster.corner) / raster.size * raster.pixels.as_dvec2())[axis]
            };
            let inside = |a: f64, b: f64| covered(a.min(b), a.max(b), raster.pixels[axis]);
            (0..frame.pixels[axis]).map(|pixel| inside(edge(pixel), edge(pixel + 1))).collect()
        };
        let (columns, stride) = (samples(0), raster.pixels.x as usize);
        for (line, rows) in colors.chunks_mut(frame.pixels.x as usize).zip(samples(1)) {
            for (color, columns) in line.iter_mut().zip(&columns) {
                let mut heap = ColorSum::default();
                rows.clone().flat_map(|y| &raster.colors[y * stride..][columns.clone()]).for_each(|&it| heap.add(it));
                *color = heap.mean().unwrap_or(background);
            }
        }
        colors
    }

    fn single_cells(&self, frame: &Frame, colors: &mut [Color]) {
        let (tiling, width) = (self.scene.tiling.unwrap_or_default(), frame.pixels.x as usize);
        let (side, mut heaps) = (tiling.spacing * frame.scale, vec![ColorSum::default(); colors.len()]);
        for &(cell, color) in &self.scene.squares {
            if shows_hexagons(&tiling, frame) {
                let [corner, size] = tiling.around(cell, IVec2::ONE);
                let top_left = frame.pixel(corner + size.with_x(0.0));
                let [low, high] = [top_left, top_left + size * frame.scale + 1.0]
                    .map(|pixel| pixel.as_ivec2().clamp(IVec2::ZERO, frame.pixels));
                let inside = centers(low, high).filter(|&pixel| tiling.hexagon_at(frame.point(pixel)) == cell);
                inside.for_each(|pixel| heaps[pixel.y as usize * width + pixel.x as usize].add(color));
            } else {
                let corner = frame.pixel(tiling.corner(cell) + tiling.spacing.with_x(0.0));
                let span = |axis: usize| covered(corner[axis], corner[axis] + side[axis], frame.pixels[axis]);
                span(1).for_each(|y| heaps[y * width..][span(0)].iter_mut().for_each(|heap| heap.add(color)));
            }
        }
        // A pixel that holds many cells shows what share of them is filled.
        let room = side.element_product().recip().floor() as f32;
        for (color, heap) in colors.iter_mut().zip(heaps) {
            *color = heap.mean().map_or(*color, |mean| color.mix(mean, (heap.count() as f32 / room).sqrt()));
        }
    }
}
