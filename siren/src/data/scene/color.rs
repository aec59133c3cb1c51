//! Colours, with defaults that colour-blind readers can tell apart.

use glam::DVec2;

use crate::base::store::stored;

/// An sRGB colour. The named ones are Okabe and Ito's, which stay distinct to colour-blind readers.
///
/// See [`mix`](Self::mix) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Color(pub(crate) [u8; 3]);

#[expect(missing_docs, reason = "the names say it all")]
impl Color {
    pub const SKY: Self = Self::rgb(86, 180, 233);
    pub const ORANGE: Self = Self::rgb(230, 159, 0);
    pub const GREEN: Self = Self::rgb(0, 158, 115);
    pub const PINK: Self = Self::rgb(204, 121, 167);
    pub const YELLOW: Self = Self::rgb(240, 228, 66);
    pub const RED: Self = Self::rgb(213, 94, 0);
    pub const BLUE: Self = Self::rgb(0, 114, 178);
    pub const GRAY: Self = Self::rgb(128, 128, 128);
    pub const WHITE: Self = Self::rgb(236, 238, 242);
    pub const DARK: Self = Self::rgb(20, 22, 28);
}

impl Color {
    /// The colour with these amounts of red, green and blue.
    ///
    /// See [`mix`](Self::mix) for an example.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue])
    }

    /// The `n`th of a repeating set of distinct colours.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// assert_eq!([Color::nth(0), Color::nth(1), Color::nth(7)], [Color::SKY, Color::ORANGE, Color::SKY]);
    /// ```
    pub fn nth(n: usize) -> Self {
        const ALL: [Color; 7] =
            [Color::SKY, Color::ORANGE, Color::GREEN, Color::PINK, Color::YELLOW, Color::RED, Color::BLUE];
        ALL[n % ALL.len()]
    }

    /// A colour for each direction: orange to the right and blue to the left, lighter upward and darker downward.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// assert_eq!(Color::heading(Vec2::X), Color::heading(5.0 * Vec2::X));
    /// assert_ne!(Color::heading(Vec2::X), Color::heading(-Vec2::X));
    /// ```
    pub fn heading(direction: impl Into<DVec2>) -> Self {
        let unit = direction.into().normalize_or_zero();
        let channels = [(170.0, 95.0, 35.0), (160.0, 0.0, 70.0), (160.0, -105.0, 35.0)];
        Self(channels.map(|(middle, right, up)| (middle + right * unit.x + up * unit.y) as u8))
    }

    /// The `n`th colour for a line, which shows on both light and dark.
    pub(crate) fn of_line(n: usize) -> Self {
        const ALL: [Color; 7] =
            [Color::SKY, Color::ORANGE, Color::GREEN, Color::PINK, Color::BLUE, Color::RED, Color::GRAY];
        ALL[n % ALL.len()]
    }

    /// The perceived brightness, from 0 to 255.
    pub(crate) fn brightness(self) -> u32 {
        let [red, green, blue] = self.0.map(u32::from);
        (77 * red + 150 * green + 29 * blue) >> 8
    }

    /// Dark or white, whichever stands out from this colour.
    pub(crate) fn contrasting(self) -> Self {
        if self.brightness() > 128 { Self::DARK } else { Self::WHITE }
    }

    /// The colour `share` of the way to `other`, from 0 to 1.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let (black, orange) = (Color::rgb(0, 0, 0), Color::rgb(200, 100, 0));
    /// assert_eq!(black.mix(orange, 0.5), Color::rgb(100, 50, 0));
    /// ```
    pub fn mix(self, other: Self, share: f32) -> Self {
        let share = if share > 0.0 { share.min(1.0) } else { 0.0 };
        Self([0, 1, 2].map(|i| (f32::from(self.0[i]) * (1.0 - share) + f32::from(other.0[i]) * share + 0.5) as u8))
    }
}

stored!("Color" for Color { 0 });
