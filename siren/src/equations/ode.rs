//! What users implement for `#[component(ode)]`.

use super::glue::Equations;
use crate::context::Context;
use crate::error::Result;
use crate::report::Scene;

/// The rule of a `#[component(ode)]`: the rate of change of each `#[state]`.
///
/// ```
/// # use siren::prelude::*;
/// #[component(ode)]
/// struct Decay {
///     #[param(default = 0.5)]
///     k: f64,
///     #[state(init = 1.0)]
///     x: f64,
/// }
///
/// impl Ode for Decay {
///     fn rates(&self, _t: f64, rate: &mut DecayState) {
///         rate.x = -self.k * self.x;
///     }
/// }
///
/// let x: f64 = Run::until(2.0).solve(Decay::default())?.last("x")?;
/// assert!((x - (-1.0_f64).exp()).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its rates are",
    note = "write `impl Ode for {Self}`"
)]
pub trait Ode: Equations {
    /// Sets the rates at the component's own time `t`. They start at zero.
    ///
    /// The solver calls this at trial points, with the state fields of `self` set to each.
    fn rates(&self, t: f64, rate: &mut Self::State);

    /// Sets starting values that depend on parameters or on chance.
    fn init(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Draws the component.
    fn view(&self, scene: &mut Scene) {
        let _ = scene;
    }
}
