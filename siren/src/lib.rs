//! Agent-based and hybrid simulation from annotated structs.
//!
//! Models are structs and plain functions. The macros turn them into columnar storage, SIMD code,
//! named variables and connections that are checked at compile time. One seed gives one result, to
//! the bit, on any number of threads.
//!
//! ```
//! use siren::prelude::*;
//!
//! #[derive(Agent, Clone)]
//! struct Mote {
//!     #[agent(position)]
//!     pos: Vec2,
//! }
//!
//! #[component]
//! struct Dust {
//!     #[param(default = 0.5)]
//!     jitter: f32,
//!     #[agents]
//!     motes: Population<Mote, Field2D>,
//!     #[output(self.motes.mean(|mote| mote.pos.distance(Vec2::splat(50.0))))]
//!     spread: f64,
//! }
//!
//! #[kernel]
//! fn drift(me: &mut Mote, p: &DustParams, rng: &mut Draws) {
//!     me.pos += p.jitter * rng.direction();
//! }
//!
//! impl Model for Dust {
//!     fn init(&mut self, _: &mut Context) -> Result {
//!         self.motes = Population::new(Field2D::bounded(100.0, 100.0)?);
//!         self.motes.spawn_batch(1_000, || Mote { pos: Vec2::splat(50.0) })
//!     }
//!
//!     fn step(&mut self, ctx: &mut Context) -> Result {
//!         self.motes.run(drift, self.params(), ctx)
//!     }
//! }
//!
//! let solution = Run::steps(100).seed(1).solve(Dust::default())?;
//! assert!(solution.last::<f64>("spread")? > 3.0);
//! # Ok::<(), Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | store and step agents | [`derive(Agent)`](macro@Agent), [`Population`], [`kernel`] |
//! | give them a space | [`Field2D`], [`Field3D`], [`DenseGrid2D`], [`SparseGrid2D`], [`Network`], [`HNetwork`] |
//! | let them meet, and act on each other | [`Contacts`], [`Subset`], [`Offers`], [`Timers`], [`Keyed`] |
//! | let them act one at a time | [`Behavior`], [`Turns`], [`Schedule`], [`Event`] |
//! | keep a value in each cell | [`CellGrid`], [`DenseNumberGrid2D`], [`SparseNumberGrid2D`] |
//! | write a component | [`component`](macro@component), [`Model`], [`Function`] |
//! | write equations | [`Ode`], [`Dde`], [`Sde`], [`Jump`], [`Reactions`], [`Pde`], and `Dae` with the `stiff` feature |
//! | put them in every agent, or around them | [`Duplicated`], [`maps`] |
//! | simulate a liquid | [`Sph`] |
//! | learn a costly step | `Surrogate`, with the `surrogate` feature |
//! | join components | [`connect!`], [`builder`] |
//! | run them | [`simulate!`], [`Run`], [`Integrator`], [`Solution`] |
//! | read data | [`Population::load`], [`Population::load_edges`], [`Record::load_all`] |
//! | read a matrix or a time series | [`load_matrix`], [`TimeSeries`] |
//! | stop, and go on later | [`Checkpoint`] |
//! | write files, sweep, fit | [`Study`], [`Sweep`], [`Fit`], [`Sensitivity`] |
//! | infer parameters, and forecast | [`Inference`], [`Prior`], [`Observe`], [`Forecast`] |
//!
//! The manual is in the repository's `docs/` folder.
//!
//! # What stays the same
//!
//! Everything that these pages show keeps working in later versions, as do the command line and the stored files. That
//! includes the versions of [`glam`] and [`rand`]. Items that are hidden from these pages are for the macros alone, so
//! implement a trait by hand only if all its required items are shown.

// Lets the macros' `::siren` paths work inside this crate.
extern crate self as siren;

/// Marks each function `#[inline(always)]`; see `compute` for why.
macro_rules! inline {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

/// Implements `Debug` by printing only the type's name, for a type whose fields are internal to a pass or may not
/// implement `Debug`.
macro_rules! debug_by_name {
    ([$($generics:tt)*] $name:ident $($arguments:tt)*) => {
        impl<$($generics)*> std::fmt::Debug for $name $($arguments)* {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

mod agents;
mod base;
#[cfg(feature = "cli")]
pub mod cli;
mod component;
mod compute;
mod data;
mod equations;
mod geometry;
#[cfg(feature = "python")]
mod python;
mod run;
mod study;
pub mod testing;
mod view;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use crate::agents::cells::{Around, Cell, CellGrid, CellGrid3D, Pattern};
pub use crate::agents::context::{Context, Now};
pub use crate::agents::space::{
    DenseGrid2D, DenseGrid3D, Field2D, Field3D, HNetwork, HyperedgeId, Link, Network, SparseGrid2D, SparseGrid3D,
    Topology,
};
pub use crate::agents::{
    Agent, BLOCK, Contacts, ContactsOf, Fate, Keyed, Layer, Layer3D, Links, Neighbors, Offers, Population, Seen,
    Subset, Timers,
};
pub use crate::base::board::LogType;
pub use crate::base::error::{Error, ErrorKind, Result};
pub use crate::base::store::Stored;
#[cfg(feature = "surrogate")]
pub use crate::component::surrogate::{FeedForward, Lesson, Predictor, RadialBasis, Regressor, Surrogate};
pub use crate::component::turns::{Behavior, Event, Order, Schedule, Ticket, Turn, Turns, Wake};
pub use crate::component::{Component, Duplicated, Function, Gaps, Model, Port, Record, Records, TimeSeries};
pub use crate::compute::placing::Backend;
pub use crate::compute::random::{Draws, Random, Stream};
pub use crate::compute::{SimdLevel, math};
pub use crate::data::files::{Output, load_matrix};
pub use crate::data::scene::{Color, ColorMap, Scene, Sprite, Viewpoint};
pub use crate::data::value::{AgentId, ById, Category, Data, Role, Selection, Strata, Table, Type, Value, Variable};
#[cfg(feature = "stiff")]
pub use crate::equations::Dae;
#[cfg(feature = "sbml")]
pub use crate::equations::Sbml;
pub use crate::equations::{
    Boundary, Dde, Exchange, Jump, Method, Ode, Pde, Reactions, Region, Sde, Solver, Sph, Wall, maps,
};
pub use crate::geometry::grid::{DenseNumberGrid2D, DenseNumberGrid3D, Lattice, Lattice3D, Reach, SparseNumberGrid2D};
pub use crate::geometry::mesh::{Mesh, MeshField};
pub use crate::run::{
    Checkpoint, ConnectedVariable, Failure, Integrator, Length, MinimumTimeStepper, ParallelStepper, Problem, Run,
    Save, SaveAt, Solution, Stepper, StrangStepper, System,
};
#[cfg(feature = "mpi")]
pub use crate::study::Cluster;
pub use crate::study::{
    Argument, Fit, Forecast, Inference, Interval, Loss, Observe, Prior, Reducer, Scenario, Search, Sensitivity, Study,
    Sweep,
};
#[cfg(feature = "pictures")]
pub use crate::view::{Animation, Chart};
/// The version of `glam` that the vectors come from.
pub use glam;
pub use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};
/// The version of `rand` whose `Rng` a [`Stream`] and [`Draws`] implement.
pub use rand;
///
/// It also makes `NameRef` and `NameMut`, through which a population lends one agent with plain
/// field syntax. Every field must be `Clone`. The names `id`, `offset`, `distance_squared` and `link` are taken.
///
/// | Attribute | Meaning |
/// |---|---|
/// | `#[agent(position)]` | the vector that places the agent in a field or on a grid |
/// | `#[agent(unit = "m")]` | the lane's unit, which connectors check |
/// | `#[agent(column = "body mass")]` | its header in a [file](Population::load), if that is not its name |
/// | `#[agent(default)]` or `(default = ..)` | its value where a file has none |
///
/// See [`Population`] for an example.
pub use siren_macros::Agent;
///
/// The enum must be `Copy`, with at most 256 variants. As text, a variant is its name in snake case.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Choice, Clone, Copy, PartialEq)]
/// enum Health {
///     Susceptible,
///     Infected,
/// }
/// assert_eq!(siren::Value::from(Health::Infected).to_string(), "infected");
/// ```
pub use siren_macros::Choice;
///
/// Each field must be a type that a variable can have. See [`Records`] for an example.
pub use siren_macros::Record;
///
/// A model needs this only on its own types in private fields, agents' fields and schedules.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Stored, Clone)]
/// enum Happening {
///     Bite { victim: AgentId },
///     Dawn,
/// }
///
/// # #[component] struct Diary { entries: Vec<Happening> }
/// # impl Model for Diary {}
/// // `Diary` is a model with a private `Vec<Happening>`.
/// let run = Run::steps(1).init(Diary { entries: vec![Happening::Dawn] })?;
/// assert!(run.checkpoint().is_ok());
/// # Ok::<(), Error>(())
/// ```
pub use siren_macros::Stored;
///
/// | On the struct | You implement |
/// |---|---|
/// | `#[component]` | [`Model`] |
/// | `#[component(ode)]`, `(dae)`, `(dde)`, `(sde)`, `(jump)`, `(reactions)` or `(pde)` | [`Ode`], `Dae`, [`Dde`], [`Sde`], [`Jump`], [`Reactions`] or [`Pde`] |
/// | `#[component(function)]` | [`Function`] |
///
/// All but the last take `timestep = ..`, which is 1 by default and may use `self`. Equations also take
/// the [`Solver`]'s `method`, `rtol`, `atol` and `max_step`, and `timestep = |t| ..` for one that changes with time.
///
/// | On a field | It is |
/// |---|---|
/// | `#[param(default, range, unit, live)]` | set before the run, or also during it if `live` |
/// | `#[input(default, range, unit)]` | written by a connector, which it needs unless it has a `default` |
/// | `#[state(init, unit)]` | readable and writable |
/// | `#[output(expr, unit)]` | computed when asked, so a method and not a stored field |
/// | `#[agents]` | a [`Population`] or a [`CellGrid`], whose lanes are variables |
/// | `#[agents(shared)]` | one of several populations on a [`SharedGrid`](spaces::SharedGrid) |
/// | `#[exchange(state)]` | in a PDE, an [`Exchange`]: the agents that take up that state or secrete it |
/// | `#[fluid]` | an [`Sph`], which steps with the component and lends it its variables |
/// | `#[schedule]` | a [`Schedule`], whose [`Event`]s happen as the component steps |
/// | `#[action(Self::method)]` | something to do between steps, with `fn(&mut self, &mut Context) -> Result` |
/// | `#[event(rises = expr, Self::method)]` | an equation's event; also `falls`, `crosses`, `at` and `every` |
/// | `#[records]` | a [`Records`], whose rows the run saves as a table |
/// | nothing | private, and starts at its `Default` |
/// | `#[transient]` or `#[transient(expr)]` | private, and left out of checkpoints |
///
/// The field of an action or an event has the type `()`. The `expr` of a transient field computes its value after
/// `init`, and again on resuming.
///
/// The macro generates `Default`, `Clone`, [`Component`], `x()` and `set_x(..)` for each variable, and `params()`,
/// which copies the parameters and inputs into a `NameParams` for kernels.
///
/// ```
/// # use siren::prelude::*;
/// #[component(timestep = 0.5)]
/// struct Savings {
///     #[param(default = 10.0, range = 0.0..)]
///     income: f64,
///     #[state(init = 100.0)]
///     balance: f64,
///     #[output(self.balance >= 120.0)]
///     is_enough: bool,
/// }
///
/// impl Model for Savings {
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.balance += self.income * ctx.dt();
///         Ok(())
///     }
/// }
///
/// assert!(!Savings::default().is_enough());
/// assert!(Run::until(2.0).solve(Savings::default())?.last::<bool>("is_enough")?);
/// # Ok::<(), Error>(())
/// ```
pub use siren_macros::component;
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
/// # impl Ode for Tank {
/// #     fn rates(&self, _: f64, rate: &mut TankState) { rate.level = self.inflow - self.level; }
/// # }
/// let problem = connect! {
///     #[timestep(0.1)]
///     let upper: Tank = Tank { level: 5.0, ..Default::default() };
///     #[timestep(0.1)]
///     let lower: Tank;
///
///     upper.level -> lower.inflow via |level| 0.5 * level;
/// };
/// let solution = Run::until(2.0).solve(problem)?;
/// assert_eq!(solution.series::<f64>("lower.inflow")?[1], 2.5);
/// # Ok::<(), Error>(())
/// ```
///
/// A component takes `#[timestep(..)]`, `#[timescale(..)]` and `#[substeps(..)]`. A connector takes
/// one of `#[delayed]`, `#[implicit]` and `#[iterate(tolerance, limit)]`. A wrong name, type, unit or
/// index, a missing or doubled connector, and an algebraic loop are all compile errors.
/// `docs/coupling/connections.md` has the whole syntax.
pub use siren_macros::connect;
///
/// A kernel that a population can run takes `&mut Agent` first, and then any of [`Neighbors`] or
/// [`Links`], `&Params`, [`&Layer`](Layer), [`Seen`], [`&mut Draws`](Draws) and [`&mut Fate`](Fate). One for a
/// [`CellGrid`] takes a cell and [`Around`]. Other kernels take and return values, for kernels to call.
/// Either can also be called as ordinary Rust.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)]
/// # struct Cell { #[agent(position)] pos: Vec2 }
/// #[kernel]
/// fn repulsion(distance_squared: f32) -> f32 {
///     (-distance_squared).exp()
/// }
///
/// #[kernel]
/// fn spread(me: &mut Cell, near: Neighbors<Cell>) {
///     for other in near {
///         me.pos -= other.offset * repulsion(other.distance_squared);
///     }
/// }
///
/// assert_eq!(repulsion(0.0), 1.0);
/// ```
///
/// The body is a closed subset of Rust, which `docs/agents/kernels.md` lists. Anything else is a compile
/// error that says what to write.
pub use siren_macros::kernel;
///
/// It goes inside `impl` [`Jump`] or `impl` [`Reactions`]. Species are the component's `#[state]`s, and other bare names are its fields.
///
/// | Reaction | Its rate |
/// |---|---|
/// | `s + i -> 2 * i @ beta;` | mass action: `beta * s * i` |
/// | `a + b <-> c @ bind, part;` | the two reactions `a + b -> c @ bind;` and `c -> a + b @ part;` |
/// | `2 * p -> p2 @ bind;` | `bind * p * (p - 1) / 2` |
/// | `0 -> batch * x @ k * (1.0 + t.sin());` | the expression, at the time `t` |
/// | `s -> p @ total(most * s / (half + s));` | as given, while there are enough reactants |
/// | `for i in 1..x.len() { x[i] -> x[i - 1] @ hop; }` | one reaction for each `i`; `if` works too |
///
/// See [`Jump`] for an example.
pub use siren_macros::reactions;

/// The traits and helper types behind kernels and passes. A model seldom names them.
pub mod passes {
    pub use crate::agents::cells::{AroundIter, CellKernel};
    pub use crate::agents::{
        Addressed, Amount, Arguments, Contact, ContactIter, Due, Given, GridNeighbors, GridNeighbors3D, Kernel,
        LinkIter, Linked, Neighbor, NeighborIter, Offer, Sample, Sight,
    };
    pub use crate::compute::{Float, GpuReport, Histogram, PassReport, Real, Summable, Vector};
}

/// What spaces have in common, for code that is generic in the space, and the parts of grids and networks.
pub mod spaces {
    pub use crate::agents::space::{Field, Grid, Label};
    pub use crate::agents::{Edge, NoSpace, Positioned, Setting, SharedGrid, Space};
    pub use crate::equations::Taxis;
    pub use crate::geometry::grid::Side;
    pub use crate::geometry::mesh::Point;
}

/// The traits that let a model take turns and keep a schedule. [`#[component]`](macro@crate::component) implements
/// them.
pub mod turns {
    pub use crate::component::turns::{Cast, Hosts, Scheduled};
}

/// The settings and parts of a particle fluid, [`Sph`].
pub mod sph {
    pub use crate::equations::{DensityBy, Particle, Smoothing, SphProbe, SphVector};
}

/// How accurate a [`Surrogate`] is.
#[cfg(feature = "surrogate")]
pub mod surrogate {
    pub use crate::component::surrogate::{Accuracy, StepError};
}

/// Joining components whose names are known only at run time. Start with [`Problem::builder`].
pub mod builder {
    pub use crate::run::{Builder, Connector, Timing};
}

/// What runs and studies return, beside a [`Solution`] and a [`Table`].
pub mod results {
    pub use crate::data::value::Stratum;
    pub use crate::run::Row;
    pub use crate::study::{Filtered, Fitted, Forecasted, Posterior, RunCounts, Swept};
}

/// The types needed to implement [`Component`] or [`Stored`](trait@Stored) by hand.
pub mod extending {
    pub use crate::base::store::{Layout, Reader, Writer};
    pub use crate::component::{Action, Kind};
    pub use crate::data::value::Digest;
}

/// What most models need.
pub mod prelude {
    #[cfg(feature = "stiff")]
    pub use crate::Dae;
    pub use crate::Reach::{Euclidean, Moore, VonNeumann};
    #[cfg(feature = "surrogate")]
    pub use crate::Surrogate;
    pub use crate::{
        Agent, AgentId, Around, BLOCK, Behavior, Boundary, ById, CellGrid, Choice, Color, Context, DVec2, DVec3, Dde,
        DenseGrid2D, DenseNumberGrid2D, Draws, Duplicated, Error, Event, Fate, Field2D, Field3D, Function, HNetwork,
        IVec2, Jump, Layer, Length, Link, Links, LogType, Mesh, MeshField, Method, Model, Neighbors, Network, Ode,
        Order, Pde, Population, Problem, Random, Reach, Reactions, Record, Records, Region, Result, Run, Save, SaveAt,
        Scene, Schedule, Sde, Seen, Solution, SparseGrid2D, SparseNumberGrid2D, Sph, Stored, Stream, Ticket,
        TimeSeries, Topology, Turn, Turns, Vec2, Vec3, Wake, Wall, addplot, component, connect, description, kernel,
        log, maps, plot, reactions, simulate,
    };
    pub use crate::{Category, ColorMap, Contacts, ContactsOf, Now, Offers, Sprite, Strata, Timers};
    pub use crate::{
        CellGrid3D, DenseGrid3D, DenseNumberGrid3D, Exchange, IVec3, Lattice, Lattice3D, Layer3D, SparseGrid3D,
    };
    pub use crate::{Checkpoint, Fit, Interval, Reducer, Scenario, Search, Sensitivity, Study, Sweep};
    pub use crate::{Forecast, Inference, Observe, Prior};
}
