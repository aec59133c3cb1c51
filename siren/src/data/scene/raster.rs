//! The cells in a scene: a sample of those that a viewer has in sight.

use glam::{DVec2, IVec2};

use super::{Color, ColorMap, Ramp, Tiling, Viewpoint};

/// What a viewer will show of a scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Focus {
    /// The lowest and highest corners of the view, or `None` if the viewer shows everything.
    pub(crate) window: Option<[DVec2; 2]>,
    /// The most cells that the viewer can show along each side.
    pub(crate) pixels: i32,
    pub(crate) viewpoint: Viewpoint,
}

impl Default for Focus {
    fn default() -> Self {
        Self { window: None, pixels: 1024, viewpoint: Viewpoint::default() }
    }
}

impl Focus {
    /// The focus for a whole picture with `pixels` along its longer side.
    pub(crate) fn of_picture(pixels: u32, viewpoint: Viewpoint) -> Self {
        Self { window: None, pixels: 2 * pixels.min(2048) as i32, viewpoint }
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
    pub(crate) tiling: Tiling,
}

impl Raster {
    /// Samples the visible cells. Returns a raster with no colours yet, and a value for each of its pixels.
    pub(super) fn sample<T>(
        cells: IVec2,
        tiling: Tiling,
        focus: Focus,
        mut value: impl FnMut(IVec2) -> T,
    ) -> (Self, Vec<T>) {
        if cells.min_element() <= 0 {
            return Default::default();
        }
        let in_cells = |corners: [DVec2; 2]| corners.map(|it| (it - tiling.origin) / tiling.spacing);
        let [low, high] = focus.window.map_or([DVec2::ZERO, cells.as_dvec2()], in_cells);
        // Hexagons reach into the rows and columns beside them.
        let margin = f64::from(tiling.is_hexagonal);
        let first = (low - margin).floor().as_ivec2().clamp(IVec2::ZERO, cells - 1);
        let span = (high + margin).ceil().as_ivec2().clamp(first + 1, cells) - first;
        let pixels = span.min(IVec2::splat(focus.pixels.max(1)));
        let along = |axis: usize| -> Vec<i32> {
            let stride = f64::from(span[axis]) / f64::from(pixels[axis]);
            (0..pixels[axis]).map(|k| first[axis] + ((f64::from(k) + 0.5) * stride) as i32).collect()
        };
        let (columns, mut values) = (along(0), Vec::with_capacity(pixels.element_product() as usize));
        for y in along(1) {
            values.extend(columns.iter().map(|&x| value(IVec2::new(x, y))));
        }
        let (corner, size) = (tiling.corner(first), span.as_dvec2() * tiling.spacing);
        (Self { corner, size, pixels, tiling, ..Self::default() }, values)
    }

    pub(crate) fn shaded((raster, levels): (Self, Vec<f64>), map: ColorMap) -> Self {
        let ramp = map.spanning(&levels);
        Self { colors: levels.into_iter().map(|level| ramp.color(level)).collect(), ramp: Some(ramp), ..raster }
    }

    /// The colour at a point, if the raster covers it.
    pub(crate) fn at(&self, point: DVec2) -> Option<Color> {
        let share = (point - self.corner) / self.size;
        let pixel = (share * self.pixels.as_dvec2()).as_ivec2();
        let is_inside = share.cmpge(DVec2::ZERO).all() && pixel.cmplt(self.pixels).all();
        is_inside.then(|| self.colors[(pixel.y * self.pixels.x + pixel.x) as usize])
    }
}
