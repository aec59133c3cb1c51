//! How an equation is solved, and what that has cost.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::value::{Data, Type, Value};

/// A way to solve an ODE. Choose with `#[component(ode, method = Method::Rk4)]` or `--set method=rk4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, crate::Choice)]
#[non_exhaustive]
pub enum Method {
    /// Dormand and Prince's adaptive pair of orders 5 and 4, which meets `rtol` and `atol`.
    #[default]
    Rk45,
    /// The classical method of order 4, with one step to each time step.
    Rk4,
    /// Euler's method, of order 1, with one step to each time step.
    Euler,
}

/// The `#integrator` variable of an equation: its solver's settings and counters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solver {
    /// The method.
    pub method: Method,
    /// The relative tolerance of an adaptive method, 10⁻⁶ by default.
    pub rtol: f64,
    /// Its absolute tolerance, 10⁻⁹ by default.
    pub atol: f64,
    /// The step that an adaptive method will try next, or 0 to have it estimate one.
    pub step_size: f64,
    /// How many steps have been accepted.
    pub steps: u64,
    /// How many have been rejected.
    pub rejected: u64,
    /// How often `rates` has been called.
    pub evaluations: u64,
}

impl Default for Solver {
    fn default() -> Self {
        Self { method: Method::Rk45, rtol: 1e-6, atol: 1e-9, step_size: 0.0, steps: 0, rejected: 0, evaluations: 0 }
    }
}

impl Solver {
    pub(super) fn check(&self) -> Result {
        if !(1e-15..1.0).contains(&self.rtol) {
            return Err(Error::usage(format!("`rtol` must be from 1e-15 to below 1, not {:?}", self.rtol)));
        }
        if !(0.0..f64::INFINITY).contains(&self.atol) {
            return Err(Error::usage(format!("`atol` must be 0 or more, not {:?}", self.atol)));
        }
        Ok(())
    }
}

impl Data for Solver {
    const TYPE: Type = Type::Object("Solver");

    fn to_value(&self) -> Value {
        Value::Object(Arc::new(*self))
    }

    fn from_value(value: &Value) -> Result<Self> {
        value.as_object().copied().ok_or_else(|| Error::usage(format!("`{value}` is not a valid `Solver`")))
    }

    fn has_nan(&self) -> bool {
        self.step_size.is_nan()
    }
}
