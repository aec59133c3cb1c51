//! A scene as a PNG, and many as a GIF.

use std::fmt;
use std::io::Write;

use glam::{DVec2, IVec2};
use resvg::tiny_skia::{IntSize, Pixmap, PixmapPaint, Transform};

use super::{cannot_draw, format_of, save, svg};
use crate::base::error::{Error, Result};
use crate::base::paths::cannot_write;
use crate::data::files::{Claim, Draft, Output};
use crate::data::scene::{Color, LegendEntry, Ramp, Scene};
use crate::view::chart::{Align, Shape, Tone, legend, text_width};
use crate::view::paint::{Camera, World};
use crate::view::words::{label, short};

/// Paints scenes at one size, each above its legend.
pub(crate) struct ScenePainter {
    longest: i32,
    world: World,
    /// The picture's size and the legend's height, which the first scene settles.
    size: Option<(IVec2, f64)>,
}

/// Adds a heat map's colour bar to `sheet`. `at` is the middle of its left end.
fn scale(sheet: &mut Vec<(Shape, Tone)>, mut at: DVec2, name: &str, ramp: &Ramp) {
    let [low, high] = ramp.levels.map(short);
    let low = format!("{}   {low}", label(name)).trim_start().to_owned();
    sheet.push((Shape::Text(at, Align::Start, 13.0, low.clone()), Tone::Text));
    at.x += text_width(&low);
    for k in 0..32 {
        sheet.push((Shape::Line(vec![at, at + DVec2::X * 3.5], 9.0), Tone::Own(ramp.at(f64::from(k) / 31.0), 1.0)));
        at.x += 3.0;
    }
    sheet.push((Shape::Text(at + DVec2::X * 7.0, Align::Start, 13.0, high), Tone::Text));
}

impl ScenePainter {
    pub(crate) fn new(pixels: u32) -> Result<Self> {
        match pixels {
            16..=4096 => Ok(Self { longest: pixels as i32, world: World::default(), size: None }),
            _ => Err(Error::usage(format!("a picture has from 16 to 4096 pixels along its longer side, not {pixels}"))),
        }
    }

    fn room(&self) -> IVec2 {
        let (scene, bounds) = (&self.world.scene, self.world.bounds());
        let (cells, per_cell) = (bounds[1].max_element(), f64::from(self.longest) / bounds[1].max_element());
        // Cells of a few pixels would be visibly unequal, unless that is a whole number.
        let has_unit_cells = !scene.squares.is_empty() && scene.tiling.is_none_or(|it| it.spacing == DVec2::ONE);
        let is_tiled = has_unit_cells || scene.raster.pixels.as_dvec2() == bounds[1];
        let longest =
            if is_tiled && (2.0..8.0).contains(&per_cell) { (per_cell.floor() * cells) as i32 } else { self.longest };
        // With no frame, later scenes may have another shape.
        if scene.size.is_some() || scene.solid.corners.is_some() {
            Camera::default().frame(bounds, IVec2::splat(longest)).pixels
        } else {
            IVec2::splat(longest)
        }
    }

    fn key(&self, width: f64) -> (Vec<(Shape, Tone)>, f64) {
        let (scene, mut sheet, caveat) = (&self.world.scene, Vec::new(), self.world.caveat());
        let swatches = scene.entries().filter_map(|(name, entry)| match entry {
            LegendEntry::Swatch(color) => Some((name, Tone::Own(color, 1.0))),
            LegendEntry::Bar(_) => None,
        });
        let caveat = caveat.as_deref().map(|caveat| (caveat, Tone::Own(Color::DARK, 0.0)));
        let mut height = legend(&mut sheet, DVec2::new(8.0, 5.0), width - 16.0, swatches.chain(caveat));
        for (name, entry) in scene.entries() {
            if let LegendEntry::Bar(ramp) = entry {
                scale(&mut sheet, DVec2::new(8.0, height + 14.5), name, &ramp);
                height += 19.0;
            }
        }
        (sheet, if height > 0.0 { height + 10.0 } else { 0.0 })
    }

    /// Paints a scene and its legend. Returns the picture's size, and the red, green, blue and opacity of each pixel.
    fn paint(&mut self, scene: Scene) -> Result<(IVec2, Vec<u8>)> {
        let viewpoint = scene.focus.viewpoint;
        self.world.show(scene, if self.size.is_none() { 300 } else { 5 });
        self.world.turn_to(viewpoint);
        let room = self.size.map_or_else(|| self.room(), |(room, _)| room);
        let frame = Camera::default().frame(self.world.bounds(), room).over(room);
        let opaque = |Color([red, green, blue])| [red, green, blue, u8::MAX];
        let mut picture = pixmap(room, self.world.paint(&frame).into_iter().flat_map(opaque).collect())?;
        let zoom = (self.longest / 640).max(1);
        let (size, overlay) = (room.as_dvec2() / f64::from(zoom), self.world.overlay(&frame, zoom.into()));
        if !overlay.is_empty() {
            let layer = svg::render(&svg::layer(&overlay, size), zoom as f32)?;
            picture.draw_pixmap(0, 0, layer.as_ref(), &PixmapPaint::default(), Transform::identity(), None);
        }
        let (mut bytes, width) = (picture.take(), size.x);
        let (key, height) = self.key(width);
        let height = self.size.get_or_insert((room, height)).1;
        if height > 0.0 {
            let paper = self.world.scene.annotations.background().mix(Color::GRAY, 0.2);
            bytes.extend(svg::render(&svg::document(&key, DVec2::new(width, height), paper), zoom as f32)?.data());
        }
        Ok((room.with_y((bytes.len() / 4) as i32 / room.x), bytes))
    }

    pub(crate) fn png(mut self, scene: Scene) -> Result<Vec<u8>> {
        if scene.is_empty() && scene.size.is_none() {
            return Err(nothing_drawn());
        }
        let (size, bytes) = self.paint(scene)?;
        pixmap(size, bytes)?.encode_png().map_err(cannot_draw)
    }

    pub(super) fn save(self, scene: Scene, claim: &Claim, output: &Output) -> Result {
        save(claim, output, &self.png(scene).map_err(|error| cannot_write(&output.path, error))?)
    }
}

fn pixmap(size: IVec2, bytes: Vec<u8>) -> Result<Pixmap> {
    let pixmap = IntSize::from_wh(size.x as u32, size.y as u32).and_then(|size| Pixmap::from_vec(bytes, size));
    pixmap.ok_or_else(|| cannot_draw("it has no area"))
}

fn nothing_drawn() -> Error {
    Error::new("the model draws nothing; give it a space or a `view`")
}

/// Scenes as a GIF, at 20 a second.
pub(crate) struct Film<W: Write> {
    painter: ScenePainter,
    encoder: Option<gif::Encoder<W>>,
    drawn: bool,
}

impl<W: Write> Film<W> {
    pub(crate) fn new(painter: ScenePainter) -> Self {
        Self { painter, encoder: None, drawn: false }
    }

    /// Adds a frame. For the first, `open` gives the place to write to.
    pub(crate) fn add(&mut self, scene: Scene, open: impl FnOnce() -> std::io::Result<W>) -> Result {
        self.drawn |= !scene.is_empty() || scene.size.is_some();
        let (size, mut bytes) = self.painter.paint(scene)?;
        let (width, height) = (size.x as u16, size.y as u16);
        let write = || {
            if self.encoder.is_none() {
                self.encoder
                    .insert(gif::Encoder::new(open()?, width, height, &[])?)
                    .set_repeat(gif::Repeat::Infinite)?;
            }
            let frame = gif::Frame { delay: 5, ..gif::Frame::from_rgba_speed(width, height, &mut bytes, 10) };
            self.encoder.iter_mut().try_for_each(|encoder| encoder.write_frame(&frame))
        };
        write().map_err(|error: gif::EncodingError| Error::new(&error).caused_by(error))
    }

    pub(crate) fn finish(self) -> Result<W> {
        let encoder = self.encoder.filter(|_| self.drawn).ok_or_else(nothing_drawn)?;
        encoder.into_inner().map_err(|error| Error::new(&error).caused_by(error))
    }
}

impl Scene {
    /// Writes the scene and its legend to a PNG file, with at most `pixels` along the scene's longer side.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Ball { #[state] x: f64 }
    /// # impl Model for Ball {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.x += 1.0; Ok(()) }
    /// #     fn view(&self, scene: &mut Scene) { scene.disc([self.x, 5.0], 1.0, Color::RED); }
    /// # }
    /// Run::steps(50).init(Ball::default())?.scene().save("start.png", 400)?;
    /// assert!(std::fs::read("start.png")?.starts_with(b"\x89PNG"));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is nothing to draw, `pixels` is not from 16 to 4096, or the file exists and is not to be
    /// [replaced](Output::force), or cannot be written.
    pub fn save(self, output: impl Into<Output>, pixels: u32) -> Result {
        let output = output.into();
        format_of(&output, &["png"]).and(ScenePainter::new(pixels))?.save(self, &output.claim()?, &output)
    }
}

/// A GIF file of scenes, at 20 a second. It appears when it is [finished](Self::finish).
///
/// ```no_run
/// # use siren::prelude::*;
/// # #[component]
/// # struct Ball { #[state] x: f64 }
/// # impl Model for Ball {
/// #     fn step(&mut self, _: &mut Context) -> Result { self.x += 1.0; Ok(()) }
/// #     fn view(&self, scene: &mut Scene) { scene.frame([50.0, 10.0]); scene.disc([self.x, 5.0], 1.0, Color::RED); }
/// # }
/// let (mut run, mut film) = (Run::steps(50).init(Ball::default())?, siren::Animation::new("ball.gif", 400)?);
/// while run.step()? {
///     film.add(run.scene())?;
/// }
/// film.finish()?;
/// assert!(std::fs::read("ball.gif")?.starts_with(b"GIF"));
/// # Ok::<(), Error>(())
/// ```
pub struct Animation {
    output: Output,
    claim: Claim,
    film: Film<Draft>,
}

impl Animation {
    /// An animation with no frames yet, and at most `pixels` along the scene's longer side.
    ///
    /// See [`Animation`] for an example.
    ///
    /// # Errors
    /// If the name does not end in `.gif`, `pixels` is not from 16 to 4096, or the file exists and is not to be
    /// [replaced](Output::force).
    pub fn new(output: impl Into<Output>, pixels: u32) -> Result<Self> {
        let output = output.into();
        let painter = format_of(&output, &["gif"]).and(ScenePainter::new(pixels))?;
        Ok(Self::in_claim(output.claim()?, output, painter))
    }

    pub(super) fn in_claim(claim: Claim, output: Output, painter: ScenePainter) -> Self {
        Self { output, claim, film: Film::new(painter) }
    }

    /// Adds a frame.
    ///
    /// See [`Animation`] for an example.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn add(&mut self, scene: Scene) -> Result {
        let path = &self.output.path;
        self.film.add(scene, || self.claim.draft(path)).map_err(|error| cannot_write(path, error))
    }

    /// Completes the file.
    ///
    /// See [`Animation`] for an example.
    ///
    /// # Errors
    /// If nothing was drawn, or the file cannot be written.
    pub fn finish(self) -> Result {
        let committed = self.film.finish().and_then(|draft| Ok(draft.commit()?));
        committed.map_err(|error| cannot_write(&self.output.path, error))
    }
}

impl fmt::Debug for Animation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Animation").field("output", &self.output).finish_non_exhaustive()
    }
}
