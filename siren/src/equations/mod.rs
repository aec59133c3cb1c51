//! Components that are equations, jump processes or particle fluids, and their solvers.
//!
//! Every kind but fluids solves a time step in the same way, which is in `engine`: as segments from one event to the
//! next. Each segment starts afresh from the component's fields, so no write ever needs a reset.

/// The items that `#[kernel]` adds to an impl, beside a method.
macro_rules! twin {
    ($flag:ident, $twin:ident($($argument:ty),*)) => {
        #[doc(hidden)]
        const $flag: bool = false;

        #[doc(hidden)]
        fn $twin<B: $crate::compute::PackBackend>(
            _: B,
            _: $crate::compute::Live<B>,
            _: (
                &$crate::equations::state::Twin<Self, B>,
                $crate::compute::Varying<B, f64>,
                $($crate::equations::state::Twin<$argument, B>,)*
                &mut $crate::equations::state::Twin<Self::State, B>,
            ),
        ) {
        }
    };
}

/// The optional methods that every kind has.
macro_rules! init_and_view {
    ($(#[$doc:meta])*) => {
        $(#[$doc])*
        fn init(&mut self, ctx: &mut $crate::agents::context::Context) -> $crate::base::error::Result {
            let _ = ctx;
            Ok(())
        }

        /// Draws the component.
        fn view(&self, scene: &mut $crate::data::scene::Scene) {
            let _ = scene;
        }
    };
}

mod brownian;
#[cfg(feature = "stiff")]
mod dae;
mod dde;
mod engine;
mod events;
mod explicit;
mod failure;
mod history;
#[cfg(feature = "stiff")]
mod implicit;
#[cfg(feature = "stiff")]
mod jacobian;
mod jump;
pub mod maps;
mod ode;
mod ode_solver;
mod packs;
mod pde;
mod pulses;
mod root_finder;
mod runge_kutta;
#[cfg(feature = "sbml")]
mod sbml;
mod scale;
mod sde;
mod sde_steps;
mod settings;
mod sph;
mod state;
mod stiff;
mod tableau;
mod zero;

#[cfg(feature = "stiff")]
pub use dae::Dae;
pub use dde::Dde;
pub use jump::{Jump, Reactions};
pub use ode::Ode;
pub use pde::{Boundary, Exchange, Pde, Taxis};
#[cfg(feature = "sbml")]
pub use sbml::{Sbml, glue as sbml_glue};
pub use sde::Sde;
pub use settings::{Method, Solver};
pub use sph::{DensityBy, Particle, Region, Smoothing, Sph, SphProbe, SphVector, Wall};

/// What the macros' output calls.
pub mod glue {
    #[cfg(feature = "stiff")]
    pub use super::dae::{DaeSolver, IsDae};
    pub use super::dde::{DdeSolver, IsDde, Past};
    pub use super::engine::{Equations, SolverState, init, measure, seek, settle, step, step_each};
    pub use super::events::{Direction, Events, Times, next_time};
    pub use super::jump::glue::*;
    pub use super::ode::IsOde;
    pub use super::ode_solver::OdeSolver;
    pub use super::packs::{step_odes, step_sdes};
    pub use super::pde::glue::*;
    pub use super::sde::{IsSde, SdeSolver};
    pub use super::settings::Family;
    pub use super::state::{Coordinates, Flat, Spread, Twin, offset, set_state, state};
}
