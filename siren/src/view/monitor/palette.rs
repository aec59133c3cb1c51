//! The colours that a terminal can show. The monitor draws in full colour, and this converts each frame.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

use crate::data::scene;

// These are middle tones, which show on both light and dark. Text keeps the terminal's own colour.
pub(super) const ACCENT: Color = Color::Rgb(0, 135, 215);
pub(super) const GOOD: Color = Color::Rgb(0, 158, 115);
pub(super) const CAUTION: Color = Color::Rgb(205, 125, 0);
pub(super) const BAD: Color = Color::Rgb(220, 60, 50);
pub(super) const FAINT: Color = Color::Rgb(128, 128, 128);

impl From<scene::Color> for Color {
    fn from(scene::Color([red, green, blue]): scene::Color) -> Self {
        Self::Rgb(red, green, blue)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Palette {
    None,
    Indexed,
    Full,
}

/// The nearest of xterm's 6 × 6 × 6 colours and 24 greys.
fn indexed(rgb: [u8; 3]) -> u8 {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let place = rgb.map(|it| LEVELS.windows(2).filter(|pair| it > pair[0].midpoint(pair[1])).count());
    let grey = (rgb.map(u32::from).iter().sum::<u32>() / 3).saturating_sub(3).min(239) as u8 / 10;
    let error = |other: [u8; 3]| (0..3).map(|k| u32::from(rgb[k].abs_diff(other[k])).pow(2)).sum::<u32>();
    match error(place.map(|k| LEVELS[k])) <= error([8 + 10 * grey; 3]) {
        true => (16 + 36 * place[0] + 6 * place[1] + place[2]) as u8,
        false => 232 + grey,
    }
}

impl Palette {
    pub(super) fn from_environment() -> Self {
        let is = |name, test: fn(&str) -> bool| std::env::var(name).is_ok_and(|value| test(&value));
        match () {
            () if is("NO_COLOR", |value| !value.is_empty()) => Self::None,
            () if cfg!(windows) || is("COLORTERM", |value| ["truecolor", "24bit"].contains(&value)) => Self::Full,
            () => Self::Indexed,
        }
    }

    pub(super) fn apply(self, buffer: &mut Buffer) {
        for color in buffer.content.iter_mut().flat_map(|cell| [&mut cell.fg, &mut cell.bg]) {
            *color = match (self, *color) {
                (Self::None, _) => Color::Reset,
                (Self::Indexed, Color::Rgb(red, green, blue)) => Color::Indexed(indexed([red, green, blue])),
                (_, same) => same,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn xterms_own_colours_get_their_own_numbers() {
        let known = [[0, 0, 0], [255, 0, 0], [95, 135, 175], [8, 8, 8], [128, 128, 128], [238, 238, 238], [255; 3]];
        assert_eq!(known.map(super::indexed), [16, 196, 67, 232, 244, 255, 231]);
    }
}
