//! Which part of a scene is in sight, and where that falls on the screen.

use glam::{DVec2, IVec2};

/// A rectangle of square pixels over a part of a scene. Pixels count from its top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame {
    center: DVec2,
    /// Pixels to a unit of the scene.
    pub(crate) scale: f64,
    pub(crate) pixels: IVec2,
}

const FLIP: DVec2 = DVec2::new(1.0, -1.0);

impl Frame {
    /// A square frame of `side` × `side` pixels, which reaches `reach` from a point.
    pub(super) fn around(center: DVec2, reach: f64, side: i32) -> Self {
        Self { center, scale: f64::from(side) / (2.0 * reach), pixels: IVec2::splat(side) }
    }

    /// The centre of each pixel, row by row from the top.
    pub(super) fn centers(&self) -> impl Iterator<Item = DVec2> + use<> {
        super::ink::centers(IVec2::ZERO, self.pixels)
    }

    #[inline]
    pub(crate) fn pixel(&self, point: DVec2) -> DVec2 {
        (point - self.center) * self.scale * FLIP + self.pixels.as_dvec2() / 2.0
    }

    pub(crate) fn point(&self, pixel: DVec2) -> DVec2 {
        self.center + (pixel - self.pixels.as_dvec2() / 2.0) * FLIP / self.scale
    }

    #[inline]
    pub(crate) fn along(&self, vector: DVec2) -> DVec2 {
        vector * self.scale * FLIP
    }

    /// The frame's lowest and highest corners, in the scene's coordinates.
    pub(crate) fn window(&self) -> [DVec2; 2] {
        let half = self.pixels.as_dvec2() / self.scale / 2.0;
        [self.center - half, self.center + half]
    }

    /// A frame of the same view, with each pixel split into `factor` × `factor` pixels.
    pub(crate) fn finer(self, factor: i32) -> Self {
        Self { scale: self.scale * f64::from(factor), pixels: self.pixels * factor, ..self }
    }

    /// A frame with the same scale and centre, and a new size in pixels.
    pub(crate) fn over(self, pixels: IVec2) -> Self {
        Self { pixels, ..self }
    }

    pub(crate) fn area(&self) -> usize {
        self.pixels.element_product() as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Camera {
    pub(crate) zoom: f64,
    /// The point that the camera is aimed at, or `None` for the scene's centre. The frame follows as far as the scene's
    /// edges allow.
    pub(crate) target: Option<DVec2>,
}

impl Default for Camera {
    fn default() -> Self {
        Self { zoom: 1.0, target: None }
    }
}

impl Camera {
    pub(crate) fn aim(&self, [corner, size]: [DVec2; 2]) -> DVec2 {
        self.target.map_or(corner + size / 2.0, |target| target.max(corner).min(corner + size))
    }

    /// The largest frame that fits in `room` and has nothing outside the scene.
    pub(crate) fn frame(&self, bounds @ [corner, size]: [DVec2; 2], room: IVec2) -> Frame {
        let room = room.max(IVec2::ONE).as_dvec2();
        let scale = (room / size).min_element() * self.zoom;
        let pixels = (size * scale).round().min(room).max(DVec2::ONE);
        let half = (pixels / scale).min(size) / 2.0;
        Frame {
            center: self.aim(bounds).max(corner + half).min(corner + size - half),
            scale,
            pixels: pixels.as_ivec2(),
        }
    }

    pub(crate) fn zoom_by(&mut self, factor: f64) {
        self.zoom = (self.zoom * factor).clamp(1.0, 1e6);
    }

    /// Zooms by `factor`, keeping the point under `pixel` where it is on the screen.
    pub(crate) fn zoom_at(&mut self, frame: &Frame, pixel: DVec2, factor: f64) {
        let (before, fixed) = (self.zoom, frame.point(pixel));
        self.zoom_by(factor);
        self.target = Some(fixed + (frame.center - fixed) * before / self.zoom);
    }

    /// Moves the picture by some pixels.
    pub(crate) fn drag(&mut self, frame: &Frame, pixels: DVec2) {
        self.target = Some(frame.center - pixels * FLIP / frame.scale);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_keeps_the_aspect_and_stays_inside_the_scene() {
        let (bounds, room) = ([DVec2::ZERO, DVec2::new(200.0, 100.0)], IVec2::splat(50));
        let whole = Camera::default().frame(bounds, room);
        assert_eq!((whole.pixels, whole.window()), (IVec2::new(50, 25), bounds));
        assert_eq!(whole.pixel(DVec2::new(40.0, 100.0)), DVec2::new(10.0, 0.0));

        let close = Camera { zoom: 4.0, target: Some(DVec2::new(-9.0, 500.0)) }.frame(bounds, room);
        assert_eq!(close.window(), [DVec2::new(0.0, 50.0), DVec2::new(50.0, 100.0)]);

        let (mut camera, pixel) = (Camera { zoom: 4.0, target: None }, DVec2::new(10.0, 40.0));
        let before = camera.frame(bounds, room);
        camera.zoom_at(&before, pixel, 2.0);
        assert_eq!(camera.frame(bounds, room).point(pixel), before.point(pixel));
    }
}
