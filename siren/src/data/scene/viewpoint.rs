//! The direction from which a scene in three dimensions is seen, and where it is cut open.

use glam::{DMat3, DVec3};

use super::Plane;
use crate::base::error::{Error, Result};

/// A cut across an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slice {
    pub(crate) axis: usize,
    /// The coordinate of the cut, or `None` for the middle of the scene.
    pub(crate) at: Option<f64>,
}

impl Slice {
    /// The plane of the cut, in a scene whose box has these corners.
    pub(crate) fn plane(self, [low, high]: [DVec3; 2]) -> Plane {
        Plane { axis: self.axis, at: self.at.unwrap_or(low[self.axis].midpoint(high[self.axis])) }
    }
}

/// How a scene in three dimensions is seen. The projection is parallel, so lengths do not shrink with distance.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Egg;
/// impl Model for Egg {
///     fn view(&self, scene: &mut Scene) {
///         scene.sphere([0.0, 0.0, 0.0], 5.0, Color::WHITE);
///     }
/// }
///
/// let cut_open = siren::Viewpoint::new(40.0, 15.0).slice_z(1.0);
/// assert_eq!(Run::steps(1).init(Egg::default())?.scene_from(cut_open).len(), 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Viewpoint {
    pub(crate) azimuth: f64,
    pub(crate) elevation: f64,
    pub(crate) slice: Option<Slice>,
}

impl Default for Viewpoint {
    /// From 30° to the right and 20° above, with no cut.
    fn default() -> Self {
        Self::new(30.0, 20.0)
    }
}

impl Viewpoint {
    /// The view from `azimuth` degrees to the right and `elevation` degrees above. At 0 and 0, `x` goes right, `y` goes
    /// up, and `z` points at the eye.
    ///
    /// See [`Viewpoint`] for an example.
    pub const fn new(azimuth: f64, elevation: f64) -> Self {
        Self { azimuth, elevation, slice: None }
    }

    /// Cuts the scene open at this `x`. What is on the eye's side is left out, and a field is shown on the cut.
    ///
    /// See [`Viewpoint`] for an example.
    pub fn slice_x(self, x: f64) -> Self {
        Self { slice: Some(Slice { axis: 0, at: Some(x) }), ..self }
    }

    /// Like [`slice_x`](Self::slice_x), at this `y`.
    ///
    /// See [`Viewpoint`] for an example.
    pub fn slice_y(self, y: f64) -> Self {
        Self { slice: Some(Slice { axis: 1, at: Some(y) }), ..self }
    }

    /// Like [`slice_x`](Self::slice_x), at this `z`.
    ///
    /// See [`Viewpoint`] for an example.
    pub fn slice_z(self, z: f64) -> Self {
        Self { slice: Some(Slice { axis: 2, at: Some(z) }), ..self }
    }

    /// The view from the high end of an axis.
    pub(crate) fn along(axis: usize) -> Self {
        [Self::new(90.0, 0.0), Self::new(0.0, 90.0), Self::new(0.0, 0.0)][axis]
    }

    /// Moves the eye around the scene, by degrees.
    pub(crate) fn orbit(&mut self, right: f64, up: f64) {
        (self.azimuth, self.elevation) = ((self.azimuth + right) % 360.0, (self.elevation + up).clamp(-90.0, 90.0));
    }

    /// The rotation from the scene's axes to the screen's: right, up, and toward the eye.
    pub(crate) fn rotation(&self) -> DMat3 {
        DMat3::from_rotation_x(self.elevation.to_radians()) * DMat3::from_rotation_y(-self.azimuth.to_radians())
    }

    /// Reads a view, such as `x` or `30,20`, and a slice, such as `z` or `z=12.5`. A slice alone is seen face on.
    pub(crate) fn parse(view: Option<&str>, slice: Option<&str>) -> Result<Self> {
        let axis = |text: &str| ["x", "y", "z"].iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let slice = slice.map(|text| {
            let read = match text.split_once('=') {
                Some((name, at)) => axis(name).zip(number(at).map(Some)),
                None => axis(text).zip(Some(None)),
            };
            let wrong = || Error::usage(format!("a slice is an axis and a place on it, such as z=0, not `{text}`"));
            read.map(|(axis, at)| Slice { axis, at }).ok_or_else(wrong)
        });
        let view = view.map(|text| {
            let angles = text.split_once(',').and_then(|(right, up)| Some(Self::new(number(right)?, number(up)?)));
            angles.or(axis(text).map(Self::along)).ok_or_else(|| {
                Error::usage(format!("a view is x, y, z, or degrees to the right and up, such as 30,20, not `{text}`"))
            })
        });
        let slice = slice.transpose()?;
        Ok(Self { slice, ..view.transpose()?.or(slice.map(|slice| Self::along(slice.axis))).unwrap_or_default() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_view_along_an_axis_has_that_axis_pointing_at_the_eye() {
        for (k, name) in ["x", "Y", " z"].into_iter().enumerate() {
            for read in [Viewpoint::parse(Some(name), None), Viewpoint::parse(None, Some(name))] {
                assert!((read.unwrap().rotation() * DVec3::AXES[k]).abs_diff_eq(DVec3::Z, 1e-12));
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_written_is_read_back(right in -360.0..360.0, up in -90.0..90.0, at in -1e9..1e9) {
            let read = Viewpoint::parse(Some(&format!("{right}, {up}")), Some(&format!("y={at:e}")));
            prop_assert_eq!(read.unwrap(), Viewpoint::new(right, up).slice_y(at));
        }

        #[test]
        fn any_text_gives_a_finite_viewpoint_or_an_error(text in "([xyz=,.1e9-]|nan|inf){0,6}") {
            prop_assert!(Viewpoint::parse(Some(&text), None).ok().is_none_or(|it| it.rotation().is_finite()));
            let at = Viewpoint::parse(None, Some(&text)).ok().and_then(|it| it.slice?.at);
            prop_assert!(at.is_none_or(f64::is_finite));
        }
    }
}
