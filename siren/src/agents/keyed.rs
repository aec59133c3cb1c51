//! Random numbers that follow from a name and an agent or a pair, and from nothing else that happens in a run.

use super::context::Context;
use crate::compute::random::{Draws, name_hash, split};
use crate::data::value::AgentId;

/// The random numbers for one named purpose, from [`Context::keyed`] or [`Context::keyed_for_run`].
///
/// An agent's numbers are the same whatever else has been drawn. So a baseline and an intervention make the same
/// choices wherever they ask the same question, which narrows the difference between them. It follows that asking
/// twice gives the same numbers twice: keep the [`Draws`] to go on drawing, or tell the questions apart by
/// [`with`](Self::with).
///
/// ```
/// # use siren::prelude::*;
/// # fn step(ctx: &mut Context) -> Result {
/// # let (ann, bob) = (AgentId::new(0), AgentId::new(1));
/// let is_passed_on = ctx.keyed("transmission").pair(ann, bob).chance(0.1);
/// let latent_days = ctx.keyed_for_run("latency").agent(bob).gamma(4.0, 1.0);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keyed(pub(super) u64);

impl Keyed {
    /// The numbers of one agent.
    ///
    /// See [`Keyed`] for an example.
    #[inline(always)]
    pub fn agent(self, id: AgentId) -> Draws {
        let mut draws = Draws::for_closure(self.0);
        draws.turn_to(id.get());
        draws
    }

    /// The numbers of a pair, in this order. For the same numbers both ways, pass `a.min(b)` and `a.max(b)`.
    ///
    /// See [`Keyed`] for an example.
    #[inline(always)]
    pub fn pair(self, first: AgentId, second: AgentId) -> Draws {
        Self(split(!self.0, first.get())).agent(second)
    }

    /// Other numbers for each `number`, such as the layer in which a pair meets, or which of an agent's infections this
    /// is.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let (ann, earlier_infections) = (AgentId::new(0), 2);
    /// let infectious_days = ctx.keyed_for_run("duration").with(earlier_infections).agent(ann).exponential(0.2);
    /// # Ok(()) }
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn with(self, number: u64) -> Self {
        Self(split(self.0.rotate_left(32), number))
    }
}

impl Context {
    /// Random numbers for the purpose `name`, which are new in each step, and at the time of each event.
    ///
    /// See [`Keyed`] for an example.
    pub fn keyed(&self, name: &str) -> Keyed {
        Keyed(self.step_key().for_name(name_hash(name)).short()).with(self.time().to_bits())
    }

    /// Random numbers for the purpose `name`, which are the same throughout the run. Use them for what should not
    /// depend on when it is drawn, such as how long an agent's illness lasts.
    ///
    /// See [`Keyed`] for an example.
    pub fn keyed_for_run(&self, name: &str) -> Keyed {
        Keyed(self.run_key().for_name(name_hash(name)).short())
    }
}
