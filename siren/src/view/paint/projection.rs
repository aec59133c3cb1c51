//! From a scene in three dimensions to the plane of the screen.

use glam::{BVec3, DMat3, DVec2, DVec3};

use crate::data::scene::{Plane, Scene, Viewpoint};

/// A parallel projection, which turns the scene about the middle of its box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Projection {
    rotation: DMat3,
    /// The lowest and highest corners of the box.
    pub(crate) corners: [DVec3; 2],
    middle: DVec3,
    /// The plane in front of which nothing is drawn.
    pub(crate) cut: Option<Plane>,
    /// Whether the viewpoint is fixed along `z`, since the scene also has flat shapes.
    pub(crate) is_fixed: bool,
}

/// The corners of a box around the spheres.
fn around_spheres(scene: &Scene) -> [DVec3; 2] {
    let boxes = scene.solid.spheres.iter().map(|it| [-1.0, 1.0].map(|side| it.center + side * f64::from(it.radius)));
    let finite = boxes.filter(|corners| corners.iter().all(|it| it.is_finite() && it.abs().max_element() < 1e150));
    let [low, high] = finite.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
    if low.cmplt(high).all() { [low, high] } else { [low.min(high) - 1.0, low.max(high) + 1.0] }
}

impl Projection {
    /// The projection of a scene, if it has depth.
    pub(super) fn of(scene: &Scene, viewpoint: Viewpoint) -> Option<Self> {
        if scene.solid.spheres.is_empty() && scene.solid.section.is_none() {
            return None;
        }
        let is_box = |&[low, high]: &[DVec3; 2]| low.cmplt(high).all() && (high - low).length().is_finite();
        let corners = scene.solid.corners.filter(is_box).unwrap_or_else(|| around_spheres(scene));
        let (middle, is_fixed) = (corners[0].midpoint(corners[1]), scene.has_flat_shapes());
        // A section comes from the simulation, and so lags behind the viewpoint. The cut stays with it.
        let cut = viewpoint.slice.map(|slice| scene.solid.section.unwrap_or(slice.plane(corners)));
        let rotation = Some(viewpoint.rotation()).filter(|it| it.is_finite() && !is_fixed).unwrap_or(DMat3::IDENTITY);
        Some(Self { rotation, corners, middle, cut, is_fixed })
    }

    /// A point's place on the screen's plane, and its depth, which grows toward the eye.
    #[inline]
    pub(crate) fn project(&self, point: DVec3) -> DVec3 {
        self.rotation * (point - self.middle) + self.middle.with_z(0.0)
    }

    /// The inverse of [`project`](Self::project).
    #[inline]
    pub(super) fn restore(&self, projected: DVec3) -> DVec3 {
        self.rotation.transpose() * (projected - self.middle.with_z(0.0)) + self.middle
    }

    /// The depth of a plane behind a point of the screen. It is not finite if the plane is seen edge on.
    #[inline]
    pub(super) fn depth_of(&self, Plane { axis, at }: Plane, point: DVec2) -> f64 {
        (at - self.restore(point.extend(0.0))[axis]) / self.rotation.col(axis).z
    }

    /// How far a point is on the eye's side of the cut. With no cut, every point is infinitely far behind it.
    #[inline]
    pub(super) fn past_cut(&self, point: DVec3) -> f64 {
        self.cut.map_or(f64::NEG_INFINITY, |Plane { axis, at }| (point[axis] - at) * self.rotation.col(axis).z.signum())
    }

    /// A corner of the box on the screen's plane. Each bit of `number` says whether it is at the high end of an axis.
    fn corner(&self, number: usize) -> DVec2 {
        let is_high = BVec3::from([0, 1, 2].map(|axis| number >> axis & 1 == 1));
        self.project(DVec3::select(is_high, self.corners[1], self.corners[0])).truncate()
    }

    /// The lowest corner and the size of a rectangle that holds the box.
    pub(super) fn bounds(&self) -> [DVec2; 2] {
        let low = (0..8).map(|number| self.corner(number)).fold(DVec2::MAX, DVec2::min);
        [low, 2.0 * (self.middle.truncate() - low)]
    }

    /// The edges of the box, but for the three that meet nearest to the eye, which would cross its contents.
    pub(super) fn far_edges(&self) -> impl Iterator<Item = [DVec2; 2]> {
        let nearest = (0..3).map(|axis| usize::from(self.rotation.col(axis).z > 0.0) << axis).sum();
        let edges = (0..8).flat_map(|from| (0..3).map(move |axis| [from, from | 1 << axis]));
        edges
            .filter(move |ends| ends[0] != ends[1] && !ends.contains(&nearest))
            .map(|ends| ends.map(|k| self.corner(k)))
    }

    /// The direction of an axis on the screen, with `y` upward.
    pub(super) fn direction_of(&self, axis: usize) -> DVec2 {
        self.rotation.col(axis).truncate()
    }
}
