//! What users implement for `#[component]` and `#[component(function)]`.

use super::support::HasOutputs;
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::data::scene::Scene;

/// The behaviour of a [`#[component]`](macro@crate::component): agents, or anything else that steps.
///
/// ```
/// # use siren::prelude::*;
/// #[component]
/// struct Colony {
///     #[state(init = 1)]
///     cells: u64,
/// }
///
/// impl Model for Colony {
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.cells *= 2;
///         if self.cells > 100 {
///             ctx.stop();
///         }
///         Ok(())
///     }
/// }
///
/// let solution = Run::steps(50).solve(Colony::default())?;
/// assert_eq!(solution.last::<u64>("cells")?, 128);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how it steps",
    note = "write `impl Model for {Self}`, or name another kind, as in `#[component(ode)]`"
)]
pub trait Model {
    /// Sets up the model, such as its spaces and agents, once parameters are set.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[component]
    /// struct Herd {
    ///     #[param(default = 3)]
    ///     pairs: u32,
    ///     #[state]
    ///     animals: u32,
    /// }
    ///
    /// impl Model for Herd {
    ///     fn init(&mut self, _: &mut Context) -> Result {
    ///         self.animals = 2 * self.pairs;
    ///         Ok(())
    ///     }
    /// }
    ///
    /// assert_eq!(Run::steps(1).init(Herd::default())?.get::<u32>("animals")?, 6);
    /// # Ok::<(), Error>(())
    /// ```
    fn init(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Takes one step. With a `#[schedule]`, this is the update that follows the step's events.
    ///
    /// See [`Model`] for an example.
    fn step(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Runs first in each step, before any events.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Day { #[state] meals: String }
    /// impl Model for Day {
    ///     fn before_step(&mut self, _: &mut Context) -> Result {
    ///         self.meals.push_str("breakfast, ");
    ///         Ok(())
    ///     }
    ///
    ///     fn after_step(&mut self, _: &mut Context) -> Result {
    ///         self.meals.push_str("supper");
    ///         Ok(())
    ///     }
    /// }
    ///
    /// assert_eq!(Run::steps(1).solve(Day::default())?.last::<String>("meals")?, "breakfast, supper");
    /// # Ok::<(), Error>(())
    /// ```
    fn before_step(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Runs last in each step.
    ///
    /// See [`before_step`](Self::before_step) for an example.
    fn after_step(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Draws the model. If this draws nothing, every agent is shown as a point.
    ///
    /// See [`Scene`] for an example.
    fn view(&self, scene: &mut Scene) {
        let _ = scene;
    }
}

/// The behaviour of a `#[component(function)]`, which computes outputs from inputs and has no time of its own.
///
/// ```
/// # use siren::prelude::*;
/// #[component(function)]
/// struct Monod {
///     #[param(default = 2.0)]
///     half: f64,
///     #[input(default = 2.0)]
///     sugar: f64,
///     #[output]
///     growth: f64,
/// }
///
/// impl Function for Monod {
///     fn compute(&self, out: &mut MonodOutputs) {
///         out.growth = self.sugar / (self.half + self.sugar);
///     }
/// }
///
/// assert_eq!(Monod::default().growth(), 0.5);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what it computes",
    note = "write `impl Function for {Self}`"
)]
pub trait Function: HasOutputs {
    /// Fills in the outputs, which start at their defaults. It runs when one is first read after a write.
    ///
    /// See [`Function`] for an example.
    fn compute(&self, out: &mut Self::Outputs);
}
