//! A figure that a study draws when it ends. Only the `pictures` feature can make one.

use crate::base::error::Result;
use crate::data::files::Output;

#[derive(Clone, Debug)]
pub(crate) struct Figure<Draw> {
    pub(crate) output: Output,
    /// Refuses a file that could not be drawn.
    pub(crate) check: fn(&Output) -> Result,
    pub(crate) draw: Draw,
}

/// The file of a figure, if there is one, after checking that it could be drawn there.
pub(super) fn checked<Draw>(figure: &Option<Figure<Draw>>) -> Result<Vec<Output>> {
    figure.iter().map(|figure| (figure.check)(&figure.output).map(|()| figure.output.clone())).collect()
}
