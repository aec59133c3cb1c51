//! How an equation is solved, and what that has cost.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::text::{Message, same};
use crate::data::value::{Data, Type, Value};

/// A way to solve a component. Choose with `#[component(ode, method = Method::Rk4)]` or `--set method=rk4`.
///
/// ```
/// # use siren::prelude::*;
/// #[component(ode, method = Method::Euler, timestep = 0.5)]
/// struct Drug {
///     #[state(init = 8.0)]
///     level: f64,
/// }
/// # impl Ode for Drug { fn rates(&self, _: f64, rate: &mut DrugState) { rate.level = -self.level; } }
///
/// // The level falls at a rate equal to itself, so each Euler step halves it.
/// assert_eq!(Run::until(1.0).solve(Drug::default())?.last::<f64>("level")?, 2.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, crate::Choice)]
#[non_exhaustive]
pub enum Method {
    /// For ODEs, and their default: Dormand and Prince's adaptive pair of orders 5 and 4. If the equations turn out to be
    /// stiff, it changes to `Rosenbrock` by itself.
    Rk45,
    /// For ODEs: the classical method of order 4, with fixed steps.
    Rk4,
    /// For ODEs: Euler's method, of order 1, with fixed steps.
    Euler,
    /// For stiff ODEs, and the default for DAEs: backward differences of orders 1 to 5. They have no history
    /// at the start of a time step, so they take over only when `Esdirk34` has not finished it in 24 steps.
    Bdf,
    /// For stiff ODEs and DAEs: an implicit Runge-Kutta method of order 3, which short time steps cost little.
    Esdirk34,
    /// For stiff ODEs and DAEs: an implicit Runge-Kutta method of order 2, for loose tolerances.
    TrBdf2,
    /// For SDEs, and their default: of strong order ½ and weak order 1.
    EulerMaruyama,
    /// For SDEs: of strong order 1.
    Milstein,
    /// For jumps: Gillespie's exact method, which computes every rate after each jump.
    Direct,
    /// For jumps: an exact method that computes only the rates that change. The default if reactions are in a loop.
    SumTree,
    /// For jumps: approximate leaps over many at once, in which no rate changes by much more than `rtol`.
    TauLeap,
    /// For PDEs: the adaptive Runge-Kutta-Chebyshev method of order 2, with as many stages as keep it stable.
    Rkc,
    /// For particle fluids: the symplectic velocity Verlet method of order 2, with steps as long as are stable.
    Verlet,
    /// For PDEs, and their default: `Rkc`, or an implicit method in each step where that is quicker.
    Auto,
    /// For stiff ODEs, and the default for SBML: a Rosenbrock method of order 4, with a sparse Jacobian. It needs no
    /// feature, and short time steps cost it little.
    Rosenbrock,
}

impl Method {
    const fn name(self) -> &'static str {
        let Type::Choice(_, names) = Self::TYPE else { unreachable!() };
        names[self as usize]
    }

    pub(super) const fn is_random(self) -> bool {
        matches!(self, Self::EulerMaruyama | Self::Milstein | Self::Direct | Self::SumTree | Self::TauLeap)
    }

    pub(super) const fn is_implicit(self) -> bool {
        matches!(self, Self::Bdf | Self::Esdirk34 | Self::TrBdf2)
    }
}

/// A kind of equation, with the methods that can solve it and its defaults.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    what: &'static str,
    methods: &'static [&'static str],
    pub(super) method: Method,
    rtol: f64,
}

#[allow(missing_docs, reason = "public only for the macros")]
impl Family {
    pub const ODE: Self = Self {
        what: "an ODE",
        methods: &["rk45", "rk4", "euler", "rosenbrock", "bdf", "esdirk34", "tr_bdf2"],
        method: Method::Rk45,
        rtol: 1e-6,
    };
    pub const DAE: Self =
        Self { what: "a DAE", methods: Self::ODE.methods.split_at(4).1, method: Method::Bdf, ..Self::ODE };
    pub const SDE: Self =
        Self { what: "an SDE", methods: &["euler_maruyama", "milstein"], method: Method::EulerMaruyama, ..Self::ODE };
    pub const PDE: Self = Self { what: "a PDE", methods: &["auto", "rkc"], method: Method::Auto, rtol: 1e-4 };
    pub const DDE: Self = Self { what: "a delay equation", methods: Self::ODE.methods.split_at(4).0, ..Self::ODE };
    pub const REACTIONS: Self = Self {
        what: "a network of reactions",
        methods: &["rosenbrock", "rk45", "rk4", "euler", "bdf", "esdirk34", "tr_bdf2", "direct", "euler_maruyama"],
        ..Self::ODE
    };
    #[cfg(feature = "sbml")]
    pub(super) const SBML: Self =
        Self { what: "an SBML model", method: Method::Rosenbrock, rtol: 1e-7, ..Self::REACTIONS };
    pub(super) const SPH: Self = Self { what: "a fluid", methods: &["verlet"], method: Method::Verlet, ..Self::ODE };
    pub(super) const JUMP: Self = Self {
        what: "a jump process",
        methods: &["direct", "sum_tree", "tau_leap"],
        method: Method::Direct,
        rtol: 0.03,
    };
    pub(super) const HYBRID: Self =
        Self { what: "a jump process that has a float state, or a rate that uses the time", ..Self::ODE };

    /// The type of the `method` variable.
    pub const fn method_type(self) -> Type {
        Type::Choice("Method", self.methods)
    }

    const fn explain(self, method: Method, message: &mut Message) {
        let mut i = 0;
        while i < self.methods.len() && !same(self.methods[i], method.name()) {
            i += 1;
        }
        if i == self.methods.len() {
            message.push("`").push(method.name()).push("` cannot solve ").push(self.what).push("; choose from ");
            while i > 0 {
                i -= 1;
                message.push("`").push(self.methods[self.methods.len() - 1 - i]).push(if i > 0 { "`, " } else { "`" });
            }
        } else if method.is_implicit() && !cfg!(feature = "stiff") {
            message
                .push("the method `")
                .push(method.name())
                .push("` needs Siren's `stiff` feature; add it in Cargo.toml");
        }
    }

    /// The family with `method` as its default, if one is given. It fails to compile if the default is not available.
    #[track_caller]
    pub const fn preferring(self, method: Option<Method>) -> Self {
        let (method, mut message) = (if let Some(method) = method { method } else { self.method }, Message::new());
        self.explain(method, &mut message);
        message.raise();
        Self { method, ..self }
    }

    pub(super) fn solver(self) -> Solver {
        let Self { method, rtol, .. } = self;
        Solver {
            method,
            rtol,
            atol: 0.0,
            max_step: None,
            step_size: 0.0,
            steps: 0,
            rejected: 0,
            evaluations: 0,
            stiff: 0,
        }
    }

    pub(super) fn check(self, solver: &Solver) -> Result {
        let wrong = |rule: &str, value: f64| Err(Error::usage(format!("{rule}, not {value:?}")));
        if solver.method != self.method {
            let mut message = Message::new();
            self.explain(solver.method, &mut message);
            if !message.is_empty() {
                return Err(Error::usage(message.as_str()));
            }
        }
        match *solver {
            Solver { rtol, .. } if !(1e-15..1.0).contains(&rtol) => wrong("`rtol` must be from 1e-15 to below 1", rtol),
            Solver { atol, .. } if !(0.0..f64::INFINITY).contains(&atol) => wrong("`atol` must be 0 or more", atol),
            Solver { max_step: Some(step), .. } if step.is_nan() || step <= 0.0 => {
                wrong("`max_step` must be above 0", step)
            }
            _ => Ok(()),
        }
    }
}

/// The `#integrator` variable of an equation: its solver's settings and counters.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
/// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
/// let solution = Run::until(1.0).save(["#integrator"]).solve(Yeast::default())?;
/// let solver: siren::Solver = solution.last("#integrator")?;
/// assert_eq!(solver.method, Method::Rk45);
/// assert!(solver.evaluations > solver.steps);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, crate::Stored)]
#[non_exhaustive]
pub struct Solver {
    /// The method.
    pub method: Method,
    /// The relative tolerance of an adaptive method: by default 10⁻⁶, or 10⁻⁴ for a PDE and 0.03 for leaps.
    pub rtol: f64,
    /// The absolute tolerance. At 0, the default, each state has its own, which follows the largest value that it has
    /// had.
    pub atol: f64,
    /// The longest step. Without it, an SDE chooses its own steps, and `Rk4` and `Euler` take one to each time step.
    pub max_step: Option<f64>,
    /// The step that an adaptive method will try next, or 0 to have it estimate one.
    pub step_size: f64,
    /// How many steps, leaps or jumps have been accepted.
    pub steps: u64,
    /// How many steps or leaps have been rejected.
    pub rejected: u64,
    /// How often `rates` has been called, or for a PDE, how often in each cell.
    pub evaluations: u64,
    /// About how many steps of `Rk45` were limited by stability, and not by accuracy.
    pub stiff: u64,
}

impl Solver {
    /// Whether the method chooses its own steps through continuous states.
    #[inline(always)]
    pub(super) fn is_adaptive(&self) -> bool {
        match self.method {
            Method::Rk45 | Method::Bdf | Method::Esdirk34 | Method::TrBdf2 | Method::Rosenbrock => true,
            Method::Rkc | Method::Auto => true,
            Method::EulerMaruyama | Method::Milstein => self.max_step.is_none(),
            _ => false,
        }
    }

    /// Whether the two solvers would take the same steps from the same `step_size`.
    #[inline(always)]
    pub(super) fn is_set_like(&self, other: &Self) -> bool {
        (self.method, self.rtol, self.atol, self.max_step) == (other.method, other.rtol, other.atol, other.max_step)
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
