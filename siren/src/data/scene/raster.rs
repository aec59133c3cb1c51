//! The cells in a scene: a sample of those that a viewer has in sight.

use glam::{DVec2, IVec2};

use super::Color;

/// What a viewer will show of a scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Focus {
    /// The lowest and highest corners of the view, or `None` if the viewer shows everything.
    pub(crate) window: Option<[DVec2; 2]>,
    /// The most cells that the viewer can show along each side.
    pub(crate) pixels: i32,
}

impl Default for Focus {
    fn default() -> Self {
        Self { window: None, pixels: 1024 }
    }
}

/// The levels that a heat map shades from dark to a colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ramp {
    pub(crate) color: Color,
    pub(crate) levels: [f64; 2],
}

impl Ramp {
    pub(crate) fn at(&self, share: f64) -> Color {
        Color::DARK.mix(self.color, share as f32)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Raster {
    /// The lowest corner of the part of the scene that the raster covers.
    pub(crate) corner: DVec2,
    pub(crate) size: DVec2,
    pub(crate) pixels: IVec2,
    /// The colour of each pixel, row by row from the bottom.
    pub(crate) colors: Vec<Color>,
    pub(crate) ramp: Option<Ramp>,
}

impl Raster {
    /// Samples the visible cells. Returns a raster with no colours yet, and a value for each of its pixels. The whole
    /// grid is `extent` across.
    pub(super) fn sample<T>(
        cells: IVec2,
        extent: DVec2,
        focus: Focus,
        mut value: impl FnMut(IVec2) -> T,
    ) -> (Self, Vec<T>) {
        if cells.min_element() <= 0 {
            return Default::default();
        }
        let (side, [low, high]) = (extent / cells.as_dvec2(), focus.window.unwrap_or([DVec2::ZERO, extent]));
        let first = (low / side).floor().as_ivec2().clamp(IVec2::ZERO, cells - 1);
        let span = (high / side).ceil().as_ivec2().clamp(first + 1, cells) - first;
        let pixels = span.min(IVec2::splat(focus.pixels.max(1)));
        let along = |axis: usize| -> Vec<i32> {
            let stride = f64::from(span[axis]) / f64::from(pixels[axis]);
            (0..pixels[axis]).map(|k| first[axis] + ((f64::from(k) + 0.5) * stride) as i32).collect()
        };
        let (columns, mut values) = (along(0), Vec::with_capacity(pixels.element_product() as usize));
        for y in along(1) {
            values.extend(columns.iter().map(|&x| value(IVec2::new(x, y))));
        }
        (Self { corner: first.as_dvec2() * side, size: span.as_dvec2() * side, pixels, ..Self::default() }, values)
    }

    /// Shades from dark at the lowest level to `color` at the highest.
    pub(super) fn shaded((raster, levels): (Self, Vec<f64>), color: Color) -> Self {
        let finite = levels.iter().filter(|level| level.is_finite());
        let ends = finite.map(|&level| [level; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let ramp @ Ramp { levels: [low, high], .. } = Ramp { color, levels: ends.unwrap_or_default() };
        let shade = |level: f64| {
            ramp.at(if low < high { (level - low) / (high - low) } else { level.signum() * f64::from(level != 0.0) })
        };
        Self { colors: levels.into_iter().map(shade).collect(), ramp: Some(ramp), ..raster }
    }
}
