//! Why a solver could not go on, and how to say so.

use super::state::{Flat, name_of};
use super::{Method, Solver};
use crate::base::error::Error;

/// The most solver steps in one time step. This limit turns a hang into an error message.
pub(super) const MOST_STEPS: u64 = 10_000_000;

pub(super) const STIFF_FIX: &str =
    "use a stiff method, with `--set method=rosenbrock` or `method = Method::Rosenbrock`";

#[derive(Debug)]
pub(super) enum Cause {
    /// This coordinate, or its rate, is not finite.
    NotFinite(usize),
    StepTooSmall,
    TooManySteps,
    /// The Jacobian is too large to factor.
    TooDense,
    /// The user's method gave a `Vec` of rates a length other than that of the state.
    Resized,
    #[cfg(feature = "stiff")]
    Inconsistent,
    #[cfg(feature = "stiff")]
    TooLarge(Error),
    #[cfg(feature = "stiff")]
    Other(String),
}

#[derive(Debug)]
pub(super) struct SolverFailure {
    pub(super) cause: Cause,
    pub(super) time: f64,
}

impl Cause {
    pub(super) fn at(self, time: f64) -> SolverFailure {
        SolverFailure { cause: self, time }
    }
}

#[inline]
pub(super) fn check_finite(values: &[f64], time: f64) -> Result<(), SolverFailure> {
    values.iter().position(|x| !x.is_finite()).map_or(Ok(()), |at| Err(Cause::NotFinite(at).at(time)))
}

impl SolverFailure {
    #[cold]
    pub(super) fn explain(self, fields: &impl Flat, solver: &Solver) -> Error {
        self.explain_with(&|coordinate| name_of(fields, coordinate), solver)
    }

    /// `name` gives the name of a coordinate.
    #[cold]
    pub(super) fn explain_with<'a>(self, name: &dyn Fn(usize) -> &'a str, solver: &Solver) -> Error {
        let time = self.time;
        Error::new(match self.cause {
            Cause::NotFinite(coordinate) => {
                let advice = match solver.method {
                    Method::Rk4 | Method::Euler if solver.steps > 0 => {
                        format!("; if the equations are stiff, {STIFF_FIX}, or else shorten `max_step`")
                    }
                    Method::EulerMaruyama | Method::Milstein => {
                        "; keep what is under a square root from going below zero, or give a shorter `max_step`"
                            .to_owned()
                    }
                    _ => String::new(),
                };
                format!("`{}` or its rate is not finite at its own time {time}{advice}", name(coordinate))
            }
            Cause::StepTooSmall => format!(
                "the solver's step shrank to nothing at its own time {time}; the solution may blow up there, or the tolerances may be too tight"
            ),
            Cause::TooManySteps if solver.stiff > MOST_STEPS / 4 => format!(
                "the equations are stiff: `rk45` needed over {MOST_STEPS} steps in one time step, and reached only its own time {time}; {STIFF_FIX}"
            ),
            Cause::TooManySteps => format!(
                "the solver needs over {MOST_STEPS} steps in one time step, and reached only its own time {time}; `timestep` may be too long, or `max_step` too short"
            ),
            Cause::TooDense => {
                "the states depend on too many others for a stiff method; use `rk45`, or split them among components"
                    .to_owned()
            }
            Cause::Resized => "length mismatch: a `Vec` of rates was given another length".to_owned(),
            #[cfg(feature = "stiff")]
            Cause::Inconsistent => format!(
                "no values of the algebraic states near their present ones satisfy the constraints at its own time {time}; the constraints must decide each algebraic state, given the others"
            ),
            #[cfg(feature = "stiff")]
            Cause::TooLarge(error) => format!(
                "{error}; for diffusion use a `pde` component, and for many separate systems a `Duplicated`, or else `method=rk45`"
            ),
            #[cfg(feature = "stiff")]
            Cause::Other(reason) => format!(
                "the solver could not go on from its own time {time} ({reason}); the solution may blow up there, or the tolerances may be too tight"
            ),
        })
    }
}
