//! Charts, pictures and animations as files. They need no display and no system font.

mod charts;
mod inference;
#[cfg(feature = "cli")]
mod picture_recorder;
mod svg;
mod sweep;
mod world;

use std::io::Write;

#[cfg(feature = "cli")]
pub(crate) use picture_recorder::{PictureOptions, PictureRecorder};
pub use world::Animation;
#[cfg(feature = "python")]
pub(crate) use world::{Film, ScenePainter};

use crate::base::error::{Error, Result};
use crate::base::paths::cannot_write;
use crate::data::files::{Claim, Output};

/// Which of `endings` a file has.
fn format_of(output: &Output, endings: &[&'static str]) -> Result<&'static str> {
    let has = |ending: &&str| output.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    let wrong =
        || cannot_write(&output.path, format!("its name must end in .{}", endings.join(" or ."))).with_usage(true);
    endings.iter().copied().find(has).ok_or_else(wrong)
}

fn save(claim: &Claim, output: &Output, bytes: &[u8]) -> Result {
    claim.save(&output.path, |draft| draft.write_all(bytes))
}

fn cannot_draw(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot draw the picture: {error}"))
}
