//! Finding a way across a grid.

use glam::IVec2;
use ordered_float::OrderedFloat;
use pathfinding::directed::astar::astar;

use super::{Lattice, Reach};

impl Lattice {
    /// A shortest path, by A*: its cells from `from` to `to`, and its length in a straight line between centres.
    ///
    /// Each step goes to a cell within `reach` that is `open`. If there is no path, this gives `None`
    /// after visiting every cell that can be reached.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let yard = DenseGrid2D::bounded(3, 3)?;
    /// let (cells, length) = yard.path(IVec2::ZERO, IVec2::new(2, 0), VonNeumann(1), |cell| cell != IVec2::X).unwrap();
    /// assert_eq!((cells.len(), length), (5, 4.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn path(
        &self,
        from: IVec2,
        to: IVec2,
        reach: Reach,
        open: impl Fn(IVec2) -> bool,
    ) -> Option<(Vec<IVec2>, f64)> {
        let (from, to, open) = (self.locate(from)?, self.locate(to)?, &open);
        if from != to && !open(to) {
            return None;
        }
        let distance = move |a, b| OrderedFloat(self.distance(a, b));
        let steps = |&cell: &IVec2| {
            self.around(cell, reach).filter(move |&next| open(next)).map(move |next| (next, distance(cell, next)))
        };
        astar(&from, steps, |&cell| distance(cell, to), |&cell| cell == to).map(|(cells, length)| (cells, length.0))
    }
}
