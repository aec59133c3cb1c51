//! A scene's lines, points, arrows, discs and sprites as pixels.

use glam::DVec2;

use super::ground::ColorSum;
use super::{Frame, Ink, World};
use crate::data::scene::Color;

/// With more marks than this to a pixel, their density is shaded.
const CROWDED: f64 = 0.2;
const EDGE: Color = Color::rgb(110, 116, 132);

impl World {
    /// Each mark and node in sight: its pixel, its arrow and its colour.
    fn in_sight(&self, frame: &Frame) -> impl Iterator<Item = (DVec2, DVec2, Color)> {
        let nodes = self.nodes.iter().zip(&self.scene.web.nodes).map(|(&at, node)| (at, DVec2::ZERO, node.1));
        let (marks, size) = (self.scene.marks.iter(), frame.pixels.as_dvec2());
        marks.map(|mark| (mark.at, mark.along.as_dvec2(), mark.color)).chain(nodes).filter_map(
            move |(at, along, color)| {
                let pixel = frame.pixel(at);
                // A mark on the edge of the scene counts as inside, however the frame's size was rounded.
                let inside = pixel.cmpge(DVec2::NEG_ONE).all() && pixel.cmple(size + 1.0).all();
                inside.then(|| (pixel.max(DVec2::ZERO).min(size - 1e-6), frame.along(along), color))
            },
        )
    }

    /// How many marks there are to a pixel.
    fn density(&self, frame: &Frame) -> f64 {
        self.in_sight(frame).count() as f64 / frame.area() as f64
    }

    pub(crate) fn is_crowded(&self, frame: &Frame) -> bool {
        self.density(frame) > CROWDED
    }

    pub(crate) fn marks(&self, frame: &Frame, smooth: bool) -> Ink {
        let (mut ink, density) = (Ink::new(frame.pixels, smooth), self.density(frame));
        self.lines(frame, &mut ink, smooth);
        if density > CROWDED {
            self.shade(frame, &mut ink, density);
        } else {
            let (room, long_enough) = (density.sqrt().recip(), if smooth { 4.0 } else { 5.0 });
            let radius = if smooth { (0.17 * room).clamp(0.6, 4.0) } else { (0.09 * room).min(1.3) };
            for (pixel, along, color) in self.in_sight(frame) {
                // Arrows that would overlap are clearer as points, and a short arrow has no room for a head.
                match along.length() {
                    length if length >= long_enough && room >= long_enough => ink.arrow(pixel, along, color),
                    length if !smooth && length >= 2.0 && room >= 3.0 => ink.stroke(pixel, pixel + along, color, 1.0),
                    _ => ink.disc(pixel, radius, color),
                }
            }
        }
        for disc in &self.scene.discs {
            ink.disc(frame.pixel(disc.center), (disc.radius * frame.scale).max(0.75), disc.color);
        }
        for (sprite, center, along) in &self.scene.sprites {
            ink.sprite(sprite, frame.pixel(*center), frame.along(*along));
        }
        ink
    }

    fn lines(&self, frame: &Frame, ink: &mut Ink, smooth: bool) {
        let edges = self.scene.web.edges.iter().map(|ends| (ends.map(|node| self.nodes[node as usize]), EDGE));
        let size = frame.pixels.as_dvec2();
        let lines: Vec<_> = (edges.chain(self.scene.lines.iter().copied()))
            .map(|(ends, color)| (ends.map(|end| frame.pixel(end)), color))
            .filter(|&([a, b], _)| a.max(b).cmpge(DVec2::ZERO).all() && a.min(b).cmple(size).all())
            .collect();
        let length: f64 = lines.iter().map(|&([a, b], _)| a.distance(b).min(size.max_element())).sum();
        // The more of the frame that lines would cover, the fainter they are. A terminal's dots cannot fade, so there
        // the lines are left out.
        let cover = length / frame.area() as f64;
        if smooth || cover < 0.7 {
            let opacity = (0.12 / cover).clamp(0.01, 0.8) as f32;
            lines.into_iter().for_each(|([a, b], color)| ink.stroke(a, b, color, opacity));
        }
    }

    /// Gives each pixel the mean colour of its marks, at a strength that grows with their number.
    fn shade(&self, frame: &Frame, ink: &mut Ink, density: f64) {
        let (width, mut heaps) = (frame.pixels.x as usize, vec![ColorSum::default(); frame.area()]);
        self.in_sight(frame).for_each(|(at, _, color)| heaps[at.y as usize * width + at.x as usize].add(color));
        let occupied = heaps.iter().filter(|heap| heap.count() > 0).count();
        let full = (2.0 * density * frame.area() as f64 / occupied as f64) as f32;
        for (i, heap) in heaps.into_iter().enumerate() {
            if let Some(color) = heap.mean() {
                let at = DVec2::new((i % width) as f64, (i / width) as f64);
                ink.dot(at, color, (heap.count() as f32 / full).sqrt().clamp(0.15, 1.0));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::IVec2;

    use super::*;
    use crate::data::scene::{Sprite, Viewpoint};
    use crate::view::paint::Camera;

    #[test]
    fn where_points_outnumber_pixels_more_of_them_are_brighter() {
        let mut world = World::default();
        world.scene.frame([4.0, 1.0]);
        for (x, count) in [(1.5, 10), (2.5, 100), (3.5, 1000)] {
            (0..count).for_each(|_| world.scene.point([x, 0.5], Color::WHITE));
        }
        let colors = world.paint(&Camera::default().frame(world.bounds(), IVec2::new(4, 9)));
        assert_eq!((colors.len(), colors[0], colors[3]), (4, Color::DARK, Color::WHITE));
        assert!(colors.is_sorted_by(|a, b| a.brightness() < b.brightness()));
    }

    #[test]
    fn no_coordinate_is_too_wild_to_paint() {
        let is_painted = |world: &World| {
            let frame = Camera::default().frame(world.bounds(), IVec2::splat(20));
            (1..=400).contains(&world.paint(&frame).len())
        };
        let wild = [f64::NAN, f64::INFINITY, f64::MIN, f64::MAX, 1e-320, 0.0, -1.0, 3e9];
        for (a, b) in wild.into_iter().flat_map(|a| wild.map(|b| (a, b))) {
            for framed in [false, true] {
                let mut world = World::default();
                framed.then(|| world.scene.frame([a, b]));
                world.scene.arrow([a, 0.0], [b, a], Color::SKY);
                world.scene.arrow([0.0, 0.0], [b, a], Color::SKY);
                world.scene.line([a, b], [0.0, a], Color::SKY);
                world.scene.disc([0.0, a], b, Color::SKY);
                world.scene.cell(DVec2::new(a, b).as_ivec2(), Color::SKY);
                world.scene.polygon([[0.0, 0.0], [a, b], [b, 1.0]], Color::SKY);
                world.scene.sprite(&Sprite::new(1, &[9; 4]).unwrap(), [a, 0.0], [b, a]);
                world.scene.text([a, b], "wild", Color::SKY);
                assert!(is_painted(&world));
                world.scene.grid(&crate::Lattice::bounded(2, 2).and_then(crate::Lattice::hexagonal).unwrap());
                world.scene.cells(IVec2::splat(2), |_| Color::SKY);
                assert!(is_painted(&world));

                let mut solid = World::default();
                framed.then(|| solid.scene.frame_3d([0.0, a, 0.0], [1.0, b, b]));
                solid.scene.sphere([0.0, a, 0.0], b, Color::SKY);
                solid.scene.sphere([a, b, a], 1.0, Color::SKY);
                solid.turn_to(Viewpoint::new(a, 10.0).slice_y(b));
                assert!(is_painted(&solid));
            }
        }
    }
}
