//! Grids for agents to live on.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::occupancy::Table;
use crate::base::error::Result;
use crate::geometry::grid::{Lattice, Side};

/// [`DenseGrid2D`] or [`SparseGrid2D`].
pub trait Grid: Deref<Target = Lattice> + Copy + Default + Send + Sync + 'static {
    #[doc(hidden)]
    type Table: Table;

    /// Whether a cell holds at most one agent.
    fn is_exclusive(&self) -> bool;
}

macro_rules! grid {
    ($(#[$doc:meta])* $name:ident $label:literal $table:ty, $bits:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            lattice: Lattice,
            exclusive: bool,
        }

        impl $name {
            /// A grid whose opposite edges are joined.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let meadow = DenseGrid2D::torus(8, 5)?;
            /// assert_eq!(meadow.locate(IVec2::new(8, 0)), Some(IVec2::ZERO));
            /// # Ok::<(), Error>(())
            /// ```
            ///
            /// # Errors
            /// Unless both sides are from 1 to 10⁹, and it fits in memory.
            pub fn torus(width: impl Side, height: impl Side) -> Result<Self> {
                Ok(Self { lattice: Lattice::new(width, height, true)?.check_memory($bits)?, exclusive: false })
            }

            /// A grid with walls, at which agents stop.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let island = DenseGrid2D::bounded(8, 5)?;
            /// assert!(!island.contains(IVec2::new(8, 0)));
            /// # Ok::<(), Error>(())
            /// ```
            ///
            /// # Errors
            /// As for [`torus`](Self::torus).
            pub fn bounded(width: impl Side, height: impl Side) -> Result<Self> {
                Ok(Self { lattice: Lattice::new(width, height, false)?.check_memory($bits)?, exclusive: false })
            }

            /// Allows only one agent in each cell. Putting a second there is an error.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// let mut wood = Population::new(DenseGrid2D::torus(8, 5)?.exclusive());
            /// wood.spawn(Tree { cell: IVec2::ZERO })?;
            /// assert!(wood.spawn(Tree { cell: IVec2::ZERO }).is_err());
            /// # Ok::<(), Error>(())
            /// ```
            pub fn exclusive(self) -> Self {
                Self { exclusive: true, ..self }
            }
        }

        crate::base::store::stored!($label for $name { lattice, exclusive });

        impl Grid for $name {
            type Table = $table;

            #[inline]
            fn is_exclusive(&self) -> bool {
                self.exclusive
            }
        }

        impl Deref for $name {
            type Target = Lattice;

            #[inline]
            fn deref(&self) -> &Lattice {
                &self.lattice
            }
        }
    };
}

grid! {
    /// A grid for agents whose position is an `IVec2`, at four bytes a cell. Its geometry is that of a [`Lattice`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[derive(Agent, Clone)]
    /// struct Tree {
    ///     #[agent(position)]
    ///     cell: IVec2,
    /// }
    ///
    /// let mut wood = Population::new(DenseGrid2D::torus(8, 5)?.exclusive());
    /// let oak = wood.spawn(Tree { cell: IVec2::new(8, 5) })?;
    /// assert_eq!(wood.at(IVec2::ZERO).next().unwrap().id, oak);
    /// assert!(wood.spawn(Tree { cell: IVec2::ZERO }).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    DenseGrid2D "DenseGrid2D" Vec<u32>, 32
}

grid! {
    /// Like [`DenseGrid2D`], but its memory follows its agents and not its size. Look-ups are slower.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
    /// let mut savanna = Population::new(SparseGrid2D::bounded(1_000_000, 1_000_000)?);
    /// savanna.spawn(Tree { cell: IVec2::splat(500_000) })?;
    /// assert!(!savanna.is_vacant(IVec2::splat(500_000)));
    /// # Ok::<(), Error>(())
    /// ```
    SparseGrid2D "SparseGrid2D" FxHashMap<u64, u32>, 0
}
