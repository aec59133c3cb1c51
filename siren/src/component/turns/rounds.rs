//! Rounds, in which every agent has one turn.

use super::behavior::{Behavior, Hosts, Stage, Turn, lend, take};
use crate::agents::context::Context;
use crate::agents::{Agent, Space};
use crate::base::error::Result;
use crate::component::Component;
use crate::compute::random::Random;
use crate::data::value::AgentId;

/// The order of the turns in a round.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
/// # #[component] struct Meadow { #[agents] flock: Population<Sheep> }
/// # impl Behavior<Meadow> for Sheep { fn step(&mut self, _: &mut Meadow, _: &mut Turn) -> Result { Ok(()) } }
/// impl Model for Meadow {
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.take_turns::<Sheep>(Order::Staged, ctx)
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, crate::Stored)]
#[non_exhaustive]
pub enum Order {
    /// One type after another, as listed, and each in id order.
    ById,
    /// A fresh random order, with all types mixed.
    Shuffled,
    /// One type after another, as listed, and each in a fresh random order.
    ByType,
    /// As `Shuffled`, three times over: for everyone's `before_step`, then `step`, then `after_step`.
    Staged,
}

/// The agent types that take turns in the model `M`: one type with a [`Behavior`], or a tuple of up to six.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take turns in `{M}`",
    note = "each type needs `impl Behavior<{M}>`, and exactly one `#[agents]` field written as `Population<..>`"
)]
pub trait Cast<M> {
    #[doc(hidden)]
    fn round(model: &mut M, order: Order, ctx: &mut Context) -> Result;
}

impl Order {
    fn stages(self) -> &'static [Stage] {
        if self == Self::Staged { &[Stage::Before, Stage::Step, Stage::After] } else { &[Stage::Whole] }
    }
}

/// The ids of all agents of one type, in the order of their turns.
fn enlist<A: Agent, M: Hosts<A, Space: Space<A>>>(model: &mut M, order: Order, ctx: &mut Context) -> Vec<AgentId> {
    let mut list = model.population().stored_ids().to_vec();
    if order == Order::ById {
        crate::data::value::sort_ids(&mut list)
    } else {
        ctx.rng().shuffle(&mut list)
    }
    list
}

#[inline(always)]
fn play<A: Agent, M: Hosts<A, Space: Space<A>>>(
    model: &mut M,
    list: &[AgentId],
    mut turn: impl FnMut(&mut M, AgentId) -> Result<bool>,
) -> Result {
    model.population().open_round()?;
    let outcome = list.iter().enumerate().try_for_each(|(k, &id)| {
        model.population().prefetch(&list[k..]);
        turn(model, id).map(drop)
    });
    model.population().close_round();
    outcome
}

fn behave<A: Behavior<M>, M: Hosts<A, Space: Space<A>>>(
    model: &mut M,
    list: &[AgentId],
    stage: Stage,
    ctx: &mut Context,
) -> Result {
    play::<A, M>(
        model,
        list,
        #[inline(always)]
        |model, id| take::<A, M>(model, id, stage, ctx),
    )
}

impl<A: Agent + Behavior<M>, M: Hosts<A, Space: Space<A>>> Cast<M> for A {
    fn round(model: &mut M, order: Order, ctx: &mut Context) -> Result {
        let list = enlist::<A, M>(model, order, ctx);
        order.stages().iter().try_for_each(|&stage| behave::<A, M>(model, &list, stage, ctx))
    }
}

macro_rules! tuples {
    ($(($($t:ident $i:literal),+))*) => {$(
        impl<M: $(Hosts<$t, Space: Space<$t>> +)+, $($t: Behavior<M>),+> Cast<M> for ($($t,)+) {
            fn round(model: &mut M, order: Order, ctx: &mut Context) -> Result {
                if matches!(order, Order::ById | Order::ByType) {
                    let lists = [$(enlist::<$t, M>(model, order, ctx)),+];
                    $(behave::<$t, M>(model, &lists[$i], Stage::Whole, ctx)?;)+
                    return Ok(());
                }
                let mut list = Vec::<(AgentId, u8)>::new();
                $(list.extend(Hosts::<$t>::population(model).stored_ids().iter().map(|&id| (id, $i)));)+
                ctx.rng().shuffle(&mut list);
                for &stage in order.stages() {
                    for &(id, kind) in &list {
                        $(if kind == $i { take::<$t, M>(model, id, stage, ctx)?; })+
                    }
                }
                Ok(())
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// Lets a model give its agents turns, on this thread. Every component has these methods.
///
/// A round is for the agents that are alive at its start. An agent that is removed before its turn has none, and one
/// that is born in it first acts in the next.
pub trait Turns: Component {
    /// Runs a round of the [`Behavior`] of one type, as in `take_turns::<Sheep>`, or of several, as in
    /// `take_turns::<(Sheep, Wolf)>`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # #[component] struct Meadow { #[agents] flock: Population<Sheep>, #[state] grass: u32 }
    /// # impl Model for Meadow {}
    /// impl Behavior<Meadow> for Sheep {
    ///     fn step(&mut self, meadow: &mut Meadow, _: &mut Turn) -> Result {
    ///         meadow.grass = meadow.grass.saturating_sub(1);
    ///         Ok(())
    ///     }
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut meadow = Meadow::default();
    /// meadow.take_turns::<Sheep>(Order::Shuffled, ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If a turn fails, or leaves its agent at a position that is not finite or is taken.
    fn take_turns<C: Cast<Self>>(&mut self, order: Order, ctx: &mut Context) -> Result {
        C::round(self, order, ctx)
    }

    /// Runs a round in which each agent of one type does `act`, such as `Sheep::graze`, in place of a [`Behavior`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # #[component] struct Meadow { #[agents] flock: Population<Sheep>, #[state] grass: u32 }
    /// # impl Model for Meadow {}
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut meadow = Meadow::default();
    /// meadow.take_turns_with(Order::ById, ctx, |sheep: &mut Sheep, meadow, _| {
    ///     sheep.energy += std::mem::take(&mut meadow.grass);
    ///     Ok(())
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`take_turns`](Self::take_turns).
    fn take_turns_with<A: Agent>(
        &mut self,
        order: Order,
        ctx: &mut Context,
        mut act: impl FnMut(&mut A, &mut Self, &mut Turn<'_>) -> Result,
    ) -> Result
    where
        Self: Hosts<A, Space: Space<A>>,
    {
        let list = enlist::<A, Self>(self, order, ctx);
        play::<A, Self>(self, &list, |model, id| lend(model, id, ctx, &mut act).map(|acted| acted.is_some()))
    }

    /// Gives one agent a turn now. Returns false if it is dead or stopped, or dies in the turn.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # #[component] struct Meadow { #[agents] flock: Population<Sheep>, #[state] grass: u32 }
    /// # impl Model for Meadow {}
    /// # impl Behavior<Meadow> for Sheep { fn step(&mut self, _: &mut Meadow, _: &mut Turn) -> Result { Ok(()) } }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut meadow = Meadow::default();
    /// let lamb = meadow.flock.spawn(Sheep { energy: 3 })?;
    /// let is_alive = meadow.take_turn::<Sheep>(lamb, ctx)?;
    /// assert!(is_alive);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`take_turns`](Self::take_turns), or if another of its population is having a turn.
    fn take_turn<A: Behavior<Self>>(&mut self, id: AgentId, ctx: &mut Context) -> Result<bool>
    where
        Self: Hosts<A, Space: Space<A>>,
    {
        take::<A, Self>(self, id, Stage::Whole, ctx)
    }
}

impl<M: Component> Turns for M {}
