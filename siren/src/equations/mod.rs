//! Components that are differential equations, and their solvers.

pub mod glue;
mod ode;
mod runge_kutta;
mod settings;
mod tableau;

pub use ode::Ode;
pub use settings::{Method, Solver};
