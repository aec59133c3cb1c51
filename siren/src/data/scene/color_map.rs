//! Colours for numbers.

use super::Color;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Palette {
    /// From dark to a colour.
    Shades(Color),
    Viridis,
    Inferno,
    BlueRed,
}

/// A scale of colours for numbers. A plain [`Color`] converts to shades from dark to that colour.
///
/// The scale spans the values in sight, unless [`between`](Self::between) fixes its ends.
///
/// ```
/// # use siren::prelude::*;
/// # let mut scene = Scene::default();
/// let oxygen = Mesh::new([4, 3], [4.0, 3.0])?.field(|point| 9.0 * point.x);
/// let scale = ColorMap::VIRIDIS.between(0.0, 38.0);
/// scene.field(&oxygen, scale);
/// scene.legend("oxygen", scale);
/// assert_eq!(scale.color(0.0), Color::rgb(68, 1, 84));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColorMap {
    palette: Palette,
    levels: Option<[f64; 2]>,
}

impl ColorMap {
    /// From purple through green to yellow, evenly in brightness. It is the default for fields.
    pub const VIRIDIS: Self = Self { palette: Palette::Viridis, levels: None };
    /// From black through red to pale yellow, evenly in brightness.
    pub const INFERNO: Self = Self { palette: Palette::Inferno, levels: None };
    /// Blue below zero, white at zero and red above it.
    pub const BLUE_RED: Self = Self { palette: Palette::BlueRed, levels: None };

    /// Fixes the values at the two ends of the scale, so that a colour means the same in every frame.
    ///
    /// See [`ColorMap`] for an example.
    #[must_use]
    pub const fn between(self, low: f64, high: f64) -> Self {
        Self { levels: Some([low, high]), ..self }
    }

    /// The colour of a value, such as one agent's. Without [`between`](Self::between), the scale is from 0 to 1.
    ///
    /// See [`ColorMap`] for an example.
    pub fn color(self, value: impl Into<f64>) -> Color {
        Ramp { map: self, levels: self.levels.unwrap_or([0.0, 1.0]) }.color(value.into())
    }

    /// The colour that this was converted from, if it was.
    pub(crate) fn plain(self) -> Option<Color> {
        if let Palette::Shades(color) = self.palette { Some(color) } else { None }
    }

    /// The scale, if its ends are fixed.
    pub(super) fn fixed(self) -> Option<Ramp> {
        self.levels.map(|levels| Ramp { map: self, levels })
    }

    /// The scale for some values.
    pub(super) fn spanning(self, values: &[f64]) -> Ramp {
        self.fixed().unwrap_or_else(|| {
            let finite = values.iter().filter(|value| value.is_finite());
            let ends = finite.map(|&value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            let [low, high] = ends.unwrap_or_default();
            let levels = if self.palette == Palette::BlueRed { [low.min(-high), high.max(-low)] } else { [low, high] };
            Ramp { map: self, levels }
        })
    }
}

impl From<Color> for ColorMap {
    fn from(color: Color) -> Self {
        Self { palette: Palette::Shades(color), levels: None }
    }
}

/// A colour map, with the values at its two ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ramp {
    pub(crate) map: ColorMap,
    pub(crate) levels: [f64; 2],
}

impl Ramp {
    /// The colour that is `share` of the way along the scale.
    pub(crate) fn at(&self, share: f64) -> Color {
        let (gradient, share) = match self.map.palette {
            Palette::Shades(color) => return Color::DARK.mix(color, share as f32),
            _ if share.is_nan() => return Color::GRAY,
            Palette::Viridis => (colorous::VIRIDIS, share),
            Palette::Inferno => (colorous::INFERNO, share),
            Palette::BlueRed => (colorous::RED_BLUE, 1.0 - share),
        };
        Color(gradient.eval_continuous(share.clamp(0.0, 1.0)).into_array())
    }

    pub(super) fn color(&self, value: f64) -> Color {
        let [low, high] = self.levels;
        self.at(match self.map.palette {
            _ if low != high || value.is_nan() => (value - low) / (high - low),
            Palette::BlueRed => 0.5,
            _ => f64::from(value > 0.0),
        })
    }

    /// Whether `map` has the same colours, whatever its ends.
    pub(super) fn has_colors_of(&self, map: ColorMap) -> bool {
        self.map.palette == map.palette
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_spans_the_finite_values_and_a_diverging_one_has_zero_in_the_middle() {
        let values = [f64::NAN, -1.0, 3.0, f64::INFINITY];
        assert_eq!(ColorMap::VIRIDIS.spanning(&values).levels, [-1.0, 3.0]);
        assert_eq!(ColorMap::VIRIDIS.between(0.0, 9.0).spanning(&values).levels, [0.0, 9.0]);
        let diverging = ColorMap::BLUE_RED.spanning(&values);
        assert_eq!((diverging.levels, diverging.color(0.0)), ([-3.0, 3.0], diverging.at(0.5)));
        assert!(diverging.color(3.0).0[0] > diverging.color(3.0).0[2]);
        // The ends of matplotlib's table for viridis.
        assert_eq!([-5.0, 5.0].map(|value| ColorMap::VIRIDIS.color(value).0), [[68, 1, 84], [253, 231, 37]]);
        assert_eq!(diverging.color(f64::NAN), Color::GRAY);
    }
}
