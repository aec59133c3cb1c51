//! Drawing lines, discs, polygons and sprites on a transparent layer of pixels.

use glam::{DVec2, IVec2};

use crate::data::scene::{Color, Sprite};

/// The centre of each pixel from `low` to before `high`, row by row.
pub(super) fn centers(low: IVec2, high: IVec2) -> impl Iterator<Item = DVec2> {
    (low.y..high.y).flat_map(move |y| (low.x..high.x).map(move |x| IVec2::new(x, y).as_dvec2() + 0.5))
}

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

    /// The centres of the pixels in a square around a circle.
    fn around(&self, center: DVec2, radius: f64) -> impl Iterator<Item = DVec2> + use<> {
        let corner = |offset: f64| (center + offset).as_ivec2().clamp(IVec2::ZERO, self.size);
        centers(corner(-radius - 0.5), corner(radius + 1.5))
    }

    pub(crate) fn disc(&mut self, center: DVec2, radius: f64, color: Color) {
        if !self.smooth {
            self.dot(center, color, 1.0);
        }
        for at in self.around(center, radius) {
            let cover = (radius + 0.5 - at.distance(center)).min(1.0) as f32;
            self.dot(at, color, if self.smooth { cover } else { cover.round() });
        }
    }

    /// Fills a polygon by the even-odd rule. A pixel's cover is the mean over a few lines across it.
    pub(crate) fn polygon(&mut self, corners: &[DVec2], color: Color) {
        const LINES: u8 = 4;
        let (low, high) = corners.iter().fold((DVec2::MAX, DVec2::MIN), |(low, high), &it| (low.min(it), high.max(it)));
        let [low, high] = [low, high + 1.0].map(|corner| corner.as_ivec2().clamp(IVec2::ZERO, self.size));
        let (mut covers, mut crossings) = (vec![0.0; (high.x - low.x).max(0) as usize], Vec::new());
        for row in (low.y..high.y).map(f64::from) {
            for y in (0..LINES).map(|k| row + (f64::from(k) + 0.5) / f64::from(LINES)) {
                let edges = corners.iter().zip(corners.iter().cycle().skip(1)).filter(|(a, b)| (a.y < y) != (b.y < y));
                crossings.clear();
                crossings.extend(edges.map(|(a, b)| a.x + (b.x - a.x) * ((y - a.y) / (b.y - a.y)) - f64::from(low.x)));
                crossings.sort_by(f64::total_cmp);
                for &[from, to] in crossings.as_chunks().0 {
                    for (x, cover) in covers.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
                        *cover += (to.min(x as f64 + 1.0) - from.max(x as f64)) / f64::from(LINES);
                    }
                }
            }
            for (x, cover) in (low.x..).zip(&mut covers) {
                self.dot(DVec2::new(x.into(), row), color, std::mem::take(cover) as f32);
            }
        }
    }

    /// Draws an image whose left edge is `along` from its right. A pixel takes the mean of up to 4 × 4 of its texels.
    pub(crate) fn sprite(&mut self, sprite: &Sprite, center: DVec2, along: DVec2) {
        let [width, height] = sprite.size().map(|side| side as f64);
        let down = along.perp() * height / width;
        let samples = ((width / along.length()).ceil() as i32).clamp(2, 4);
        let shares = [along, down].map(|side| side / side.length_squared());
        for at in self.around(center, (along + down).length() / 2.0) {
            let (mut color, mut weight) = (Color::DARK, 0.0);
            for sample in centers(IVec2::ZERO, IVec2::splat(samples)) {
                let offset = at - 0.5 + sample / f64::from(samples) - center;
                if let Some((own, alpha @ 1..)) = sprite.at(offset.dot(shares[0]) + 0.5, offset.dot(shares[1]) + 0.5) {
                    weight += f32::from(alpha);
                    color = color.mix(own, f32::from(alpha) / weight);
                }
            }
            let cover = weight / 255.0 / (samples * samples) as f32;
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
