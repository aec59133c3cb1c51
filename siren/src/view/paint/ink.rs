//! Drawing lines and discs on a transparent layer of pixels.

use glam::{DVec2, IVec2};

use crate::data::scene::Color;

pub(crate) struct Ink {
    pub(crate) size: IVec2,
    /// Each pixel's colour and opacity, row by row from the top.
    pub(crate) pixels: Vec<(Color, u8)>,
    /// Whether edges are anti-aliased. If not, a pixel is either drawn or not, as for a terminal's dots.
    smooth: bool,
}

impl Ink {
    pub(crate) fn new(size: IVec2, smooth: bool) -> Self {
        Self { size, pixels: vec![(Color::DARK, 0); size.element_product() as usize], smooth }
    }

    #[inline]
    pub(crate) fn dot(&mut self, at: DVec2, color: Color, opacity: f32) {
        let pixel = at.as_ivec2();
        if !(at.cmpge(DVec2::ZERO).all() && pixel.cmplt(self.size).all() && opacity > 0.0) {
            return;
        }
        let (old, alpha) = &mut self.pixels[(pixel.y * self.size.x + pixel.x) as usize];
        let both = if self.smooth { opacity + f32::from(*alpha) / 255.0 * (1.0 - opacity) } else { opacity };
        (*old, *alpha) = (old.mix(color, opacity / both), (both * 255.0 + 0.5) as u8);
    }

    pub(crate) fn disc(&mut self, center: DVec2, radius: f64, color: Color) {
        if !self.smooth {
            self.dot(center, color, 1.0);
        }
        let corner = |offset: f64| (center + offset).as_ivec2().clamp(IVec2::ZERO, self.size);
        let (low, high) = (corner(-radius - 0.5), corner(radius + 1.5));
        for at in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| IVec2::new(x, y).as_dvec2() + 0.5)) {
            let cover = (radius + 0.5 - at.distance(center)).min(1.0) as f32;
            self.dot(at, color, if self.smooth { cover } else { cover.round() });
        }
    }

    /// A line one pixel wide.
    pub(crate) fn stroke(&mut self, from: DVec2, to: DVec2, color: Color, opacity: f32) {
        let along = to - from;
        let major = usize::from(along.y.abs() > along.x.abs());
        let (across, slope) = (DVec2::AXES[1 - major], along / along[major]);
        if !slope.is_finite() {
            return self.dot(from, color, opacity);
        }
        let (low, high) = (from[major].min(to[major]), from[major].max(to[major]));
        for step in (low.floor() as i32).max(0)..=(high.floor() as i32).min(self.size[major] - 1) {
            let at = from + slope * ((f64::from(step) + 0.5).clamp(low, high) - from[major]);
            if self.smooth {
                let share = (at[1 - major] + 0.5).rem_euclid(1.0) as f32;
                self.dot(at - across / 2.0, color, opacity * (1.0 - share));
                self.dot(at + across / 2.0, color, opacity * share);
            } else {
                self.dot(at, color, opacity);
            }
        }
    }

    pub(crate) fn arrow(&mut self, from: DVec2, along: DVec2, color: Color) {
        let (tip, back) = (from + along, -(along * 0.4).clamp_length_max(9.0));
        self.stroke(from, tip, color, 1.0);
        for side in [-0.5, 0.5] {
            self.stroke(tip, tip + back + side * back.perp(), color, 1.0);
        }
    }

    pub(crate) fn ring(&mut self, center: DVec2, radius: f64, color: Color) {
        let corner = |k: u8| center + radius * DVec2::from_angle(f64::from(k) * std::f64::consts::TAU / 24.0);
        (0..24).for_each(|k| self.stroke(corner(k), corner(k + 1), color, 1.0));
    }

    /// Blends this layer over an image of the same size.
    pub(crate) fn cover(&self, colors: &mut [Color]) {
        for (color, &(ink, alpha)) in colors.iter_mut().zip(&self.pixels).filter(|(_, (_, alpha))| *alpha > 0) {
            *color = color.mix(ink, f32::from(alpha) / 255.0);
        }
    }
}
