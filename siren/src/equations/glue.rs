//! Between an ODE component's fields and the solver's flat state: what its macro output calls.
#![allow(missing_docs, reason = "public only for the macros")]

use std::fmt;

use glam::DVec2;

use super::runge_kutta::{MOST_STEPS, Stall, Walk};
use super::{Ode, Solver};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::value::{Digest, check_length};

/// The type of a state field.
#[diagnostic::on_unimplemented(
    message = "the state of an equation cannot have the type `{Self}`",
    note = "use `f64`, `DVec2`, `[f64; N]` or `Vec<f64>`"
)]
pub trait Coordinates {
    fn coordinates(&self) -> &[f64];
    fn coordinates_mut(&mut self) -> &mut [f64];
}

impl Coordinates for f64 {
    inline! {
        fn coordinates(&self) -> &[f64] { std::slice::from_ref(self) }
        fn coordinates_mut(&mut self) -> &mut [f64] { std::slice::from_mut(self) }
    }
}

macro_rules! coordinates {
    ($([$($generics:tt)*] $t:ty),*) => {$(
        impl<$($generics)*> Coordinates for $t {
            inline! {
                fn coordinates(&self) -> &[f64] { self.as_ref() }
                fn coordinates_mut(&mut self) -> &mut [f64] { self.as_mut() }
            }
        }
    )*};
}

coordinates!([] DVec2, [] Vec<f64>, [const N: usize] [f64; N]);

/// A struct with state fields, visited in the order declared.
pub trait Flat {
    fn each(&self, visit: impl FnMut(&'static str, &[f64]));
    fn each_mut(&mut self, visit: impl FnMut(&mut [f64]));
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not an ODE component", note = "put `#[component(ode)]` on it")]
pub trait Equations: Flat {
    /// A struct with one field for each `#[state]`.
    type State: Flat;

    fn copy_state(&self) -> Self::State;
    fn engine(&mut self) -> &mut Engine;
}

/// The hidden field of an ODE component.
#[derive(Clone, Default)]
pub struct Engine {
    pub solver: Solver,
    walk: Option<Box<Walk>>,
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.solver.fmt(f)
    }
}

impl Engine {
    /// The settings are variables already, and the counters change no result.
    pub fn digest(&self, digest: &mut Digest) {
        digest.add(&self.solver.step_size);
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Solver)) -> Result {
        let mut solver = self.solver;
        change(&mut solver);
        solver.check().map(|()| self.solver = solver)
    }
}

/// The value of `#state`.
pub fn state(fields: &impl Flat) -> Vec<f64> {
    let mut flat = Vec::new();
    fields.each(|_, part| flat.extend_from_slice(part));
    flat
}

pub fn set_state(fields: &mut impl Flat, flat: &[f64]) -> Result {
    let mut len = 0;
    fields.each(|_, part| len += part.len());
    check_length(flat.len(), len).map(|()| scatter(flat, fields))
}

#[inline]
fn scatter(mut flat: &[f64], fields: &mut impl Flat) {
    fields.each_mut(|part| {
        let (own, rest) = flat.split_at(part.len());
        part.copy_from_slice(own);
        flat = rest;
    });
}

pub fn init<C: Ode>(ode: &mut C, ctx: &mut Context) -> Result {
    ode.engine().walk = None;
    ode.engine().solver.check()?;
    ode.init(ctx)
}

pub fn step<C: Ode>(ode: &mut C, ctx: &Context) -> Result {
    walk_to(ode, ctx, ctx.end_time(), false)
}

pub fn seek<C: Ode>(ode: &mut C, ctx: &Context, time: f64) -> Result {
    let under_way = ode.engine().walk.as_ref().is_some_and(|walk| walk.end == ctx.end_time() && walk.time > ctx.time());
    walk_to(ode, ctx, time, under_way)
}

fn walk_to<C: Ode>(ode: &mut C, ctx: &Context, time: f64, under_way: bool) -> Result {
    let Engine { mut solver, walk } = std::mem::take(ode.engine());
    let mut walk = walk.unwrap_or_default();
    if !under_way {
        walk.state.clear();
        ode.each(|_, part| walk.state.extend_from_slice(part));
        walk.begin(ctx.time(), ctx.end_time(), &solver);
    }
    let mut rate = ode.copy_state();
    let mut resized = false;
    let outcome = walk.reach(time, &mut solver, &mut |t, state, out| {
        scatter(state, ode);
        rate.each_mut(|part| part.fill(0.0));
        ode.rates(t, &mut rate);
        let mut filled = 0;
        rate.each(|_, part| {
            if let Some(own) = out.get_mut(filled..filled + part.len()) {
                own.copy_from_slice(part);
            }
            filled += part.len();
        });
        resized |= filled != out.len();
    });
    scatter(walk.sample(time, &solver), ode);
    let reached = walk.time;
    *ode.engine() = Engine { solver, walk: Some(walk) };
    if resized {
        return Err(Error::new("length mismatch: `rates` changed the length of a `Vec` of rates"));
    }
    outcome.map_err(|stall| explain(ode, stall, reached))
}

#[cold]
fn explain(ode: &impl Flat, stall: Stall, time: f64) -> Error {
    Error::new(match stall {
        Stall::NotFinite(coordinate) => {
            let (mut name, mut before) = ("", 0);
            ode.each(|field, part| {
                name = if before <= coordinate { field } else { name };
                before += part.len();
            });
            format!("`{name}` or its rate is not finite at its own time {time}")
        }
        Stall::StepTooSmall => format!(
            "the solver's step shrank to nothing at its own time {time}; the solution may blow up there, or the tolerances may be too tight"
        ),
        Stall::TooManySteps => format!(
            "the solver needed over {MOST_STEPS} steps in one time step, and reached only its own time {time}; the equations may be stiff, or `timestep` too long"
        ),
    })
}
