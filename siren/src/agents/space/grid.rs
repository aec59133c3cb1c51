//! Grids for agents to live on.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::occupancy::Table;
use crate::base::error::Result;
use crate::geometry::grid::{Lattice, Lattice3D, Side};

/// [`DenseGrid2D`] or [`SparseGrid2D`]. With a [`Lattice3D`], it is [`DenseGrid3D`] or [`SparseGrid3D`].
pub trait Grid<L = Lattice>: Deref<Target = L> + Copy + Default + Send + Sync + 'static {
    #[doc(hidden)]
    type Table: Table;

    /// Whether a cell holds at most one agent.
    fn is_exclusive(&self) -> bool;
}

macro_rules! grid {
    ($(#[$doc:meta])* $name:ident $label:literal $table:ty, $bits:literal, $lattice:ident($($side:ident),+)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            lattice: $lattice,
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
            /// Unless each side is from 1 to 10⁹, as is a height times a depth, and it fits in memory.
            pub fn torus($($side: impl Side),+) -> Result<Self> {
                Self::like(&$lattice::torus($($side),+)?)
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
            pub fn bounded($($side: impl Side),+) -> Result<Self> {
                Self::like(&$lattice::bounded($($side),+)?)
            }

            /// A grid with the geometry of any other, or of a lattice.
            ///
            /// See [`Lattice::hexagonal`] for an example.
            ///
            /// # Errors
            /// If it does not fit in memory.
            pub fn like(other: &$lattice) -> Result<Self> {
                crate::base::memory::check(u128::from(other.area()) * $bits / 8, format_args!("a grid of {other}"))?;
                Ok(Self { lattice: *other, exclusive: false })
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

        impl Grid<$lattice> for $name {
            type Table = $table;

            #[inline]
            fn is_exclusive(&self) -> bool {
                self.exclusive
            }
        }

        impl Deref for $name {
            type Target = $lattice;

            #[inline]
            fn deref(&self) -> &$lattice {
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
    DenseGrid2D "DenseGrid2D" Vec<u32>, 32, Lattice(width, height)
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
    SparseGrid2D "SparseGrid2D" FxHashMap<u64, u32>, 0, Lattice(width, height)
}

grid! {
    /// A [`DenseGrid2D`] in three dimensions, for agents whose position is an `IVec3`. Its geometry is that of a
    /// [`Lattice3D`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[derive(Agent, Clone)]
    /// struct Cell {
    ///     #[agent(position)]
    ///     site: IVec3,
    /// }
    ///
    /// let mut cells = Population::new(DenseGrid3D::torus(5, 5, 5)?.exclusive());
    /// cells.spawn_all([IVec3::ZERO, IVec3::splat(4)].map(|site| Cell { site }))?;
    /// assert_eq!(cells.neighbors(AgentId::new(0), Moore(1)).count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    DenseGrid3D "DenseGrid3D" Vec<u32>, 32, Lattice3D(width, height, depth)
}

grid! {
    /// Like [`DenseGrid3D`], but its memory follows its agents and not its size. Look-ups are slower.
    SparseGrid3D "SparseGrid3D" FxHashMap<u64, u32>, 0, Lattice3D(width, height, depth)
}
