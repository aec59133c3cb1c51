//! What goes around a scene's shapes: its legend, title, background and scale bar.

use super::{Color, ColorMap, Ramp, Scene};

/// Past this many entries, a legend is cut short.
const MOST_ENTRIES: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Annotations {
    background: Option<Color>,
    pub(crate) title: Option<String>,
    pub(crate) window_size: Option<[u32; 2]>,
    /// The unit of length, if there is a scale bar.
    pub(crate) scale_bar: Option<String>,
    /// The unit of time, if the time is shown.
    pub(crate) timestamp: Option<String>,
    pub(crate) time: f64,
}

impl Annotations {
    pub(crate) fn background(&self) -> Color {
        self.background.unwrap_or(Color::DARK)
    }

    /// A colour that stands out from the background.
    pub(crate) fn foreground(&self) -> Color {
        self.background().contrasting()
    }
}

pub(crate) enum LegendEntry {
    Swatch(Color),
    Bar(Ramp),
}

impl Scene {
    /// Says what a colour means. For a [`ColorMap`], or the colour of a heat map, it shows a bar with the scale.
    ///
    /// See [`Scene`] for an example.
    pub fn legend(&mut self, label: impl Into<String>, colors: impl Into<ColorMap>) {
        self.legend.push((label.into(), colors.into()));
    }

    /// Sets the colour behind everything, which by default is dark.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.background(Color::WHITE);
    /// scene.title("Wound healing");
    /// scene.window_size(1000, 700);
    /// scene.scale_bar("µm");
    /// scene.timestamp("min");
    /// ```
    pub fn background(&mut self, color: Color) {
        self.annotations.background = Some(color);
    }

    /// Sets the title of the window, the page and the monitor, which by default is the model's name.
    ///
    /// See [`background`](Self::background) for an example.
    pub fn title(&mut self, title: impl Into<String>) {
        self.annotations.title = Some(title.into());
    }

    /// Sets the size of the window, in points. Each side is kept from 200 to 4,096.
    ///
    /// See [`background`](Self::background) for an example.
    pub fn window_size(&mut self, width: u32, height: u32) {
        self.annotations.window_size = Some([width, height].map(|side| side.clamp(200, 4096)));
    }

    /// Shows a bar of a round length in the window and in pictures. `unit` is that of the scene's coordinates.
    ///
    /// See [`background`](Self::background) for an example.
    pub fn scale_bar(&mut self, unit: impl Into<String>) {
        self.annotations.scale_bar = Some(unit.into());
    }

    /// Shows the run's time in the window and in pictures. `unit` is that of the model's time.
    ///
    /// See [`background`](Self::background) for an example.
    pub fn timestamp(&mut self, unit: impl Into<String>) {
        self.annotations.timestamp = Some(unit.into());
    }

    /// The entries of the legend. A field in a standard colour map has a bar even if the model gave it no name.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, LegendEntry)> {
        let shown = |map: ColorMap| self.raster.ramp.filter(|ramp| ramp.has_colors_of(map));
        let named = self.legend.iter().take(MOST_ENTRIES).map(move |(label, map)| {
            let entry = match (map.fixed().or(shown(*map)), map.plain()) {
                (Some(ramp), _) => LegendEntry::Bar(ramp),
                (None, Some(color)) => LegendEntry::Swatch(color),
                (None, None) => LegendEntry::Bar(Ramp { map: *map, levels: [0.0, 1.0] }),
            };
            (label.as_str(), entry)
        });
        let is_named = |ramp: &Ramp| self.legend.iter().any(|(_, map)| ramp.has_colors_of(*map));
        let unnamed = self.raster.ramp.filter(|ramp| ramp.map.plain().is_none() && !is_named(ramp));
        named.chain(unnamed.map(|ramp| ("", LegendEntry::Bar(ramp))))
    }
}
