//! A model's picture, independent of where it is drawn.

use glam::{DVec2, IVec2, Vec2};

use super::{Annotations, Color, ColorMap, Focus, Raster, Solid, Sprite, Tiling, Web};

/// Past this many points and arrows, an even sample is kept.
const MOST_MARKS: usize = 1 << 21;

/// An arrow, or a point if it has no length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub(crate) at: DVec2,
    pub(crate) along: Vec2,
    pub(crate) color: Color,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Disc {
    pub(crate) center: DVec2,
    pub(crate) radius: f64,
    pub(crate) color: Color,
}

/// What a model draws in [`Model::view`](crate::Model::view), in its own coordinates with `y` upward.
///
/// The monitor, the window, the browser and picture files all show it. From the bottom, its layers are a grid or a
/// field, spheres, single cells, polygons, lines and edges, points and arrows, discs, sprites, and text.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Pond { #[state(init = 2.0)] radius: f64 }
/// impl Model for Pond {
///     fn view(&self, scene: &mut Scene) {
///         scene.frame([10.0, 10.0]);
///         scene.disc([5.0, 5.0], self.radius, Color::BLUE);
///         scene.legend("water", Color::BLUE);
///     }
/// }
///
/// assert_eq!(Run::steps(1).init(Pond::default())?.scene().len(), 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub(crate) size: Option<DVec2>,
    /// The lowest corner of the frame.
    pub(crate) origin: DVec2,
    pub(crate) marks: Vec<Mark>,
    /// How many marks have been drawn. `halvings` is how often the kept marks have been thinned by half.
    offered: usize,
    halvings: u32,
    pub(crate) lines: Vec<([DVec2; 2], Color)>,
    pub(crate) discs: Vec<Disc>,
    pub(crate) squares: Vec<(IVec2, Color)>,
    pub(crate) polygons: Vec<(Vec<DVec2>, Color)>,
    /// Each sprite, with its centre and the vector from its left edge to its right.
    pub(crate) sprites: Vec<(Sprite, DVec2, DVec2)>,
    pub(crate) labels: Vec<(DVec2, String, Color)>,
    pub(crate) raster: Raster,
    pub(crate) tiling: Option<Tiling>,
    pub(crate) solid: Solid,
    pub(crate) web: Web,
    pub(crate) legend: Vec<(String, ColorMap)>,
    pub(crate) annotations: Annotations,
    pub(crate) focus: Focus,
}

impl Scene {
    pub(crate) fn new(focus: Focus) -> Self {
        Self { focus, ..Self::default() }
    }

    /// Shows the rectangle from the origin to `size`. By default the view is the agents' space, or else what has been
    /// drawn.
    ///
    /// See [`Scene`] for an example.
    pub fn frame(&mut self, size: impl Into<DVec2>) {
        self.frame_between(DVec2::ZERO, size);
    }

    /// Like [`frame`](Self::frame), for the rectangle between any two corners.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.frame_between([-500.0, -500.0], [500.0, 500.0]);
    /// ```
    pub fn frame_between(&mut self, low: impl Into<DVec2>, high: impl Into<DVec2>) {
        self.origin = low.into();
        self.size = Some(high.into() - self.origin);
    }

    /// Sets the frame, unless there is one.
    pub(crate) fn frame_by_default(&mut self, origin: DVec2, size: DVec2) {
        if self.size.is_none() {
            (self.origin, self.size) = (origin, Some(size));
        }
    }

    /// Draws a small mark. Where points outnumber pixels, their density is shaded.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// assert!(scene.is_empty());
    /// let (fox, hare) = (Vec2::new(1.0, 1.0), Vec2::new(4.0, 2.0));
    /// scene.point(hare, Color::WHITE);
    /// scene.arrow(fox, Vec2::X, Color::ORANGE);
    /// scene.line(fox, hare, Color::GRAY);
    /// assert_eq!(scene.len(), 3);
    /// ```
    #[inline]
    pub fn point(&mut self, position: impl Into<DVec2>, color: Color) {
        self.arrow(position, DVec2::ZERO, color);
    }

    /// Draws an arrow from `position` to `position + along`. One that is too small to see is a point.
    ///
    /// See [`point`](Self::point) for an example.
    #[inline]
    pub fn arrow(&mut self, position: impl Into<DVec2>, along: impl Into<DVec2>, color: Color) {
        if self.offered.trailing_zeros() >= self.halvings {
            if self.marks.len() == MOST_MARKS {
                self.halve();
            }
            self.marks.push(Mark { at: position.into(), along: along.into().as_vec2(), color });
        }
        self.offered += 1;
    }

    #[cold]
    fn halve(&mut self) {
        self.marks = self.marks.iter().step_by(2).copied().collect();
        self.halvings += 1;
    }

    /// Draws a thin line, such as an edge between two agents.
    ///
    /// See [`point`](Self::point) for an example.
    pub fn line(&mut self, from: impl Into<DVec2>, to: impl Into<DVec2>, color: Color) {
        self.lines.push(([from.into(), to.into()], color));
    }

    /// Draws a filled circle.
    ///
    /// See [`Scene`] for an example.
    pub fn disc(&mut self, center: impl Into<DVec2>, radius: impl Into<f64>, color: Color) {
        self.discs.push(Disc { center: center.into(), radius: radius.into(), color });
    }

    /// Fills the polygon with these corners. Where its edges cross, what they enclose twice is left empty.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.polygon([[0.0, 0.0], [8.0, 0.0], [4.0, 6.0]], Color::GREEN);
    /// scene.text([4.0, 2.0], "reserve", Color::WHITE);
    /// assert_eq!(scene.len(), 2);
    /// ```
    pub fn polygon(&mut self, corners: impl IntoIterator<Item: Into<DVec2>>, color: Color) {
        self.polygons.push((corners.into_iter().map(Into::into).collect(), color));
    }

    /// Writes a line of text, centred on a point. Its size does not change with the zoom.
    ///
    /// See [`polygon`](Self::polygon) for an example.
    pub fn text(&mut self, center: impl Into<DVec2>, text: impl Into<String>, color: Color) {
        self.labels.push((center.into(), text.into(), color));
    }

    /// Draws an image, centred on a point. `along` goes from its left edge to its right, and so gives its width and
    /// its heading.
    ///
    /// See [`Sprite`] for an example.
    pub fn sprite(&mut self, sprite: &Sprite, center: impl Into<DVec2>, along: impl Into<DVec2>) {
        self.sprites.push((sprite.clone(), center.into(), along.into()));
    }

    /// Whether anything has been drawn that has no `z`.
    pub(crate) fn has_flat_shapes(&self) -> bool {
        self.len() > self.solid.spheres.len() + self.solid.section.map_or(0, |_| self.raster.colors.len())
    }

    /// How many things have been drawn, counting each cell.
    ///
    /// See [`Scene`] for an example.
    pub fn len(&self) -> usize {
        let cells = self.squares.len() + self.raster.colors.len();
        let shapes = self.lines.len() + self.discs.len() + self.polygons.len() + self.solid.spheres.len();
        self.offered + shapes + cells + self.sprites.len() + self.labels.len() + self.web.nodes.len()
    }

    /// Whether nothing has been drawn.
    ///
    /// See [`point`](Self::point) for an example.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_points_become_an_even_sample() {
        let mut scene = Scene::default();
        (0..5_000_000).for_each(|i| scene.point([f64::from(i), 0.0], Color::SKY));
        assert_eq!((scene.len(), scene.marks.len()), (5_000_000, 1_250_000));
        assert!(scene.marks.iter().zip(0..).all(|(mark, k)| mark.at.x == f64::from(4 * k)));
    }
}
