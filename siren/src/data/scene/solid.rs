//! The part of a scene that is in three dimensions.

use glam::{DVec2, DVec3};

use super::{Color, Scene};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sphere {
    pub(crate) center: DVec3,
    pub(crate) radius: f32,
    pub(crate) color: Color,
}

/// The points with one coordinate equal to `at`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plane {
    pub(crate) axis: usize,
    pub(crate) at: f64,
}

impl Plane {
    /// The two axes that lie in the plane.
    pub(crate) fn axes(self) -> [usize; 2] {
        [[1, 2], [0, 2], [0, 1]][self.axis]
    }

    /// A point's coordinates along those axes.
    pub(crate) fn flatten(self, point: DVec3) -> DVec2 {
        self.axes().map(|axis| point[axis]).into()
    }
}

/// Where the user has pointed. A flat picture does not say how deep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// A point, and the `z` of the section that is drawn behind it, if there is one.
    Flat(DVec2, Option<f64>),
    InSpace(DVec3),
}

impl Place {
    pub(crate) fn distance(self, point: DVec3) -> f64 {
        match self {
            Self::Flat(own, _) => own.distance(point.truncate()),
            Self::InSpace(own) => own.distance(point),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Solid {
    pub(crate) spheres: Vec<Sphere>,
    /// The lowest and highest corners of the box that is shown.
    pub(crate) corners: Option<[DVec3; 2]>,
    /// The plane in which the scene's raster lies, if that is a section of something in three dimensions.
    pub(crate) section: Option<Plane>,
}

impl Scene {
    /// Draws a shaded ball, which gives the scene depth: viewers can then turn it, and cut it open.
    ///
    /// A scene that also has flat shapes, such as discs or text, is always seen along `z`, so that they line up.
    ///
    /// See [`Viewpoint`](crate::Viewpoint) for an example.
    #[inline]
    pub fn sphere(&mut self, center: impl Into<DVec3>, radius: impl Into<f64>, color: Color) {
        self.solid.spheres.push(Sphere { center: center.into(), radius: radius.into() as f32, color });
    }

    /// Shows the box between two corners. By default it is the field's mesh, or else the agents' space.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.frame_3d([-500.0; 3], [500.0; 3]);
    /// ```
    pub fn frame_3d(&mut self, low: impl Into<DVec3>, high: impl Into<DVec3>) {
        self.solid.corners = Some([low.into(), high.into()]);
    }

    /// Draws points that have no size of their own, as balls with room between them.
    pub(crate) fn points_in_space(&mut self, points: impl ExactSizeIterator<Item = DVec3> + Clone, color: Color) {
        let ends = points.clone().map(|point| (point, point)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let width = ends.map_or(0.0, |(low, high)| (high - low).max_element());
        let whole = self.solid.corners.map_or(width, |[low, high]| (high - low).max_element());
        let radius = (0.2 * width / (points.len() as f64).cbrt()).min(0.015 * whole).max(0.002 * whole);
        points.for_each(|point| self.sphere(point, radius, color));
    }
}
