//! A model's picture, independent of where it is drawn.

use glam::{DVec2, IVec2, Vec2};

use super::{Color, Focus, Raster, Web};
use crate::geometry::mesh::{MeshField, Samples};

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
/// The monitor, the window, the browser and picture files all show it, on a dark ground. From the bottom, its layers
/// are the background, single cells, lines and edges, points and arrows, and discs.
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
    pub(crate) raster: Raster,
    pub(crate) web: Web,
    pub(crate) legend: Vec<(String, Color)>,
    focus: Focus,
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

    /// Fills one cell of a grid.
    ///
    /// See [`cells`](Self::cells) for an example.
    pub fn cell(&mut self, cell: IVec2, color: Color) {
        self.squares.push((cell, color));
    }

    /// Makes a grid of this size the background. `color` is called for only as many cells as the viewer can show.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.cells(IVec2::new(4, 3), |cell| if cell.y == 0 { Color::BLUE } else { Color::GREEN });
    /// scene.cell(IVec2::new(2, 1), Color::RED);
    /// assert_eq!(scene.len(), 4 * 3 + 1);
    /// ```
    pub fn cells(&mut self, size: IVec2, color: impl FnMut(IVec2) -> Color) {
        let (raster, colors) = Raster::sample(size, size.into(), self.focus, color);
        self.size.get_or_insert(size.into());
        self.raster = Raster { colors, ..raster };
    }

    /// Like [`cells`](Self::cells), with shades from dark at the lowest `level` in sight to `color` at the highest.
    ///
    /// A [`legend`](Self::legend) for the same colour shows that scale.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.heat(IVec2::new(4, 3), Color::GREEN, |cell| cell.x * cell.y);
    /// scene.legend("grass", Color::GREEN);
    /// assert_eq!(scene.len(), 12);
    /// ```
    pub fn heat<T: Into<f64>>(&mut self, size: IVec2, color: Color, level: impl Fn(IVec2) -> T) {
        self.size.get_or_insert(size.into());
        self.raster = Raster::shaded(Raster::sample(size, size.into(), self.focus, |cell| level(cell).into()), color);
    }

    /// Makes a field the background, with shades as in [`heat`](Self::heat). Of a field in three dimensions, it shows
    /// the layer that is halfway up `z`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// let oxygen = Mesh::new([4, 3], [4.0, 3.0])?.fill(1.0);
    /// scene.field(&oxygen, Color::SKY);
    /// assert_eq!(scene.len(), 12);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn field<const D: usize>(&mut self, field: &MeshField<D>, color: Color) {
        self.samples(&field.0, color);
    }

    /// Draws a plane field, or the layer of a field in space that is halfway up `z`.
    pub(crate) fn samples(&mut self, Samples { layout, values }: &Samples, color: Color) {
        let ([columns, rows, layers], [origin, size]) =
            (layout.cells, [layout.origin, layout.size].map(|it| DVec2::from_slice(&it)));
        if !values.is_empty() {
            self.frame_by_default(origin, size);
            let cells = IVec2::from([columns, rows].map(|side| side.try_into().unwrap_or(i32::MAX)));
            let level = |cell: IVec2| values[(layers / 2 * rows + cell.y as usize) * columns + cell.x as usize];
            let focus = Focus { window: self.focus.window.map(|corners| corners.map(|it| it - origin)), ..self.focus };
            self.raster = Raster::shaded(Raster::sample(cells, size, focus, level), color);
            self.raster.corner += origin;
        }
    }

    /// Says what a colour means.
    ///
    /// See [`Scene`] for an example.
    pub fn legend(&mut self, label: impl Into<String>, color: Color) {
        self.legend.push((label.into(), color));
    }

    /// How many things have been drawn, counting each cell.
    ///
    /// See [`Scene`] for an example.
    pub fn len(&self) -> usize {
        let cells = self.squares.len() + self.raster.colors.len();
        self.offered + self.lines.len() + self.discs.len() + cells + self.web.nodes.len()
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

    #[test]
    fn a_close_view_of_a_huge_grid_has_just_its_own_cells() {
        let window = Some([DVec2::new(1000.5, 7.0), DVec2::new(1002.5, 8.0)]);
        let (mut scene, mut asked) = (Scene::new(Focus { window, pixels: 50 }), Vec::new());
        scene.cells(IVec2::splat(i32::MAX), |cell| {
            asked.push(cell.to_array());
            Color::SKY
        });
        assert_eq!(asked, [[1000, 7], [1001, 7], [1002, 7]]);
        assert_eq!((scene.raster.corner, scene.raster.size), (DVec2::new(1000.0, 7.0), DVec2::new(3.0, 1.0)));
    }
}
