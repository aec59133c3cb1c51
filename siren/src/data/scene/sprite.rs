//! Small images, to draw agents with.

use std::fmt;
use std::sync::Arc;

use super::Color;
use crate::base::error::{Error, Result};

const LONGEST_SIDE: usize = 1024;

/// A small image for [`Scene::sprite`](crate::Scene::sprite). A clone shares its pixels.
///
/// ```
/// # use siren::prelude::*;
/// # let mut scene = Scene::default();
/// let (clear, red) = ([0, 0, 0, 0], [255, 0, 0, 255]);
/// let dart = Sprite::new(2, &[red, clear, red, red, red, clear].concat())?;
/// scene.sprite(&dart, [5.0, 5.0], [0.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Sprite {
    width: usize,
    /// Each pixel's colour and opacity, row by row from the top.
    pixels: Arc<[(Color, u8)]>,
}

fn check_size(width: usize, height: usize) -> Result {
    match [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
        true => Ok(()),
        false => Err(Error::usage(format!("a sprite's sides are from 1 to {LONGEST_SIDE}, not {width} × {height}"))),
    }
}

impl Sprite {
    /// An image with `width` pixels in a row. `rgba` has each pixel's red, green, blue and opacity, row by row from the
    /// top.
    ///
    /// See [`Sprite`] for an example.
    ///
    /// # Errors
    /// If the bytes are not whole rows, or a side is not from 1 to 1,024.
    pub fn new(width: usize, rgba: &[u8]) -> Result<Self> {
        check_size(width, rgba.len().div_ceil(4).div_ceil(width.max(1)))?;
        if !rgba.len().is_multiple_of(4 * width) {
            return Err(Error::usage(format!("{} bytes are not whole rows of {width} pixels of 4 bytes", rgba.len())));
        }
        Ok(Self { width, pixels: rgba.as_chunks().0.iter().map(|&[r, g, b, a]| (Color([r, g, b]), a)).collect() })
    }

    /// Decodes a PNG file's bytes. It needs the `pictures` or the `visualization` feature.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// let wolf = Sprite::from_png(&std::fs::read("wolf.png")?)?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is not a PNG, or a side is over 1,024.
    #[cfg(any(feature = "pictures", feature = "visualization"))]
    pub fn from_png(bytes: &[u8]) -> Result<Self> {
        let unreadable = |error| Error::usage(format!("cannot read the sprite as a PNG: {error}"));
        let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let mut reader = decoder.read_info().map_err(unreadable)?;
        let [width, height] = <[u32; 2]>::from(reader.info().size()).map(|side| side as usize);
        check_size(width, height)?;
        let mut samples = vec![0; 4 * width * height];
        let frame = reader.next_frame(&mut samples).map_err(unreadable)?;
        samples.truncate(frame.buffer_size());
        if frame.color_type == png::ColorType::GrayscaleAlpha {
            samples = samples.as_chunks().0.iter().flat_map(|&[gray, alpha]| [gray, gray, gray, alpha]).collect();
        }
        Self::new(frame.width as usize, &samples)
    }

    pub(crate) fn size(&self) -> [usize; 2] {
        [self.width, self.pixels.len() / self.width]
    }

    /// The colour and opacity at `across` and `down`, which are shares of the image's width and height.
    pub(crate) fn at(&self, across: f64, down: f64) -> Option<(Color, u8)> {
        let [width, height] = self.size().map(|side| side as f64);
        let is_inside = (0.0..1.0).contains(&across) && (0.0..1.0).contains(&down);
        is_inside.then(|| self.pixels[(down * height) as usize * self.width + (across * width) as usize])
    }
}

impl fmt::Debug for Sprite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sprite").field("size", &self.size()).finish_non_exhaustive()
    }
}
