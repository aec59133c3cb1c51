//! Rounds, in which every agent has one turn.

use super::behavior::{Behavior, Hosts, Stage, Turn, lend, take};
use crate::agents::{Agent, Space};
use crate::component::Component;
use crate::context::Context;
use crate::error::Result;
use crate::random::Random;
use crate::value::AgentId;

/// The order of the turns in a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// Those who take turns in the model `M`: an agent type with a [`Behavior`], or a tuple of up to six.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take turns in `{M}`",
    note = "each type needs `impl Behavior<{M}>`, and exactly one `#[agents]` field written as `Population<..>`"
)]
pub trait Cast<M> {
    /// An agent in a list of turns.
    #[doc(hidden)]
    type Entry: Copy;

    /// Adds everyone to `list`, and lets `arrange` at each type's part.
    #[doc(hidden)]
    fn enlist(model: &mut M, list: &mut Vec<Self::Entry>, arrange: &mut impl FnMut(&mut [Self::Entry]));
    #[doc(hidden)]
    fn id(entry: &Self::Entry) -> AgentId;
    #[doc(hidden)]
    fn take(model: &mut M, entry: Self::Entry, stage: Stage, ctx: &mut Context) -> Result<bool>;
}

impl<A: Agent + Behavior<M>, M: Hosts<A, Space: Space<A>>> Cast<M> for A {
    type Entry = AgentId;

    fn enlist(model: &mut M, list: &mut Vec<AgentId>, arrange: &mut impl FnMut(&mut [AgentId])) {
        list.extend_from_slice(model.population().stored_ids());
        arrange(list);
    }

    inline! {
        fn id(entry: &AgentId) -> AgentId { *entry }
        fn take(model: &mut M, id: AgentId, stage: Stage, ctx: &mut Context) -> Result<bool> { take::<A, M>(model, id, stage, ctx) }
    }
}

macro_rules! tuples {
    ($(($($t:ident $i:literal),+))*) => {$(
        impl<M: $(Hosts<$t, Space: Space<$t>> +)+, $($t: Behavior<M>),+> Cast<M> for ($($t,)+) {
            type Entry = (AgentId, u8);

            fn enlist(model: &mut M, list: &mut Vec<Self::Entry>, arrange: &mut impl FnMut(&mut [Self::Entry])) {
                $(
                    let first = list.len();
                    list.extend(Hosts::<$t>::population(model).stored_ids().iter().map(|&id| (id, $i)));
                    arrange(&mut list[first..]);
                )+
            }

            inline! {
                fn id(entry: &Self::Entry) -> AgentId { entry.0 }
                fn take(model: &mut M, (id, kind): Self::Entry, stage: Stage, ctx: &mut Context) -> Result<bool> {
                    match kind {
                        $($i => take::<$t, M>(model, id, stage, ctx),)+
                        _ => Ok(false),
                    }
                }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// Lets a model give its agents turns, on this thread. Every component has these methods.
///
/// A round is for those alive at its start. An agent that is removed before its turn has none, and one
/// that is born in it first acts in the next.
pub trait Turns: Component {
    /// Runs a round of the [`Behavior`] of one type, as in `take_turns::<Sheep>`, or of several, as in
    /// `take_turns::<(Sheep, Wolf)>`.
    ///
    /// # Errors
    /// If a turn fails, or leaves its agent at a position that is not finite or is taken.
    fn take_turns<C: Cast<Self>>(&mut self, order: Order, ctx: &mut Context) -> Result {
        let mut list = Vec::new();
        C::enlist(self, &mut list, &mut |part| match order {
            Order::ById => part.sort_unstable_by_key(C::id),
            Order::ByType => ctx.rng().shuffle(part),
            Order::Shuffled | Order::Staged => {}
        });
        if matches!(order, Order::Shuffled | Order::Staged) {
            ctx.rng().shuffle(&mut list);
        }
        let stages: &[Stage] =
            if order == Order::Staged { &[Stage::Before, Stage::Step, Stage::After] } else { &[Stage::Whole] };
        for &stage in stages {
            for &entry in &list {
                C::take(self, entry, stage, ctx)?;
            }
        }
        Ok(())
    }

    /// Runs a round in which each agent of one type does `act`, such as `Sheep::graze`, in place of a [`Behavior`].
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
        let mut list = self.population().stored_ids().to_vec();
        if order == Order::ById {
            list.sort_unstable()
        } else {
            ctx.rng().shuffle(&mut list)
        }
        list.into_iter().try_for_each(|id| lend(self, id, ctx, &mut act).map(drop))
    }

    /// Gives one agent a turn now. Returns false if it is dead or stopped, or dies in the turn.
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
