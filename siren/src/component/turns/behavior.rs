//! One agent's turn.

use std::convert::Infallible;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::TryRng;

use crate::agents::context::Context;
use crate::agents::{Agent, Population, Space};
use crate::base::error::{Error, Result};
use crate::base::scope::muted;
use crate::data::value::AgentId;

/// What an agent does in its turn, in the model `M`.
///
/// `self` is the agent, and `model` is everything else, so both can be changed freely. What `self`
/// becomes is stored when the turn ends: until then, queries find the agent as it was. So after a move, look around
/// with `within(self.position, ..)`. Asking then for the `neighbors` of its id fails the run.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Trader {
///     coins: u32,
/// }
///
/// #[component]
/// struct Market {
///     #[agents]
///     traders: Population<Trader>,
///     #[output(self.traders.sum(|trader| trader.coins))]
///     coins: u64,
/// }
///
/// impl Behavior<Market> for Trader {
///     fn step(&mut self, market: &mut Market, turn: &mut Turn) -> Result {
///         let other = market.traders.random(turn).map(|other| other.id).filter(|&id| id != turn.id());
///         if let Some(other) = other && self.coins > 0 {
///             self.coins -= 1;
///             market.traders.edit(other, |other| other.coins += 1)?;
///         }
///         Ok(())
///     }
/// }
///
/// impl Model for Market {
///     fn init(&mut self, _: &mut Context) -> Result {
///         self.traders.spawn_batch(50, || Trader { coins: 1 })
///     }
///
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.take_turns::<Trader>(Order::Shuffled, ctx)
///     }
/// }
///
/// assert_eq!(Run::steps(20).solve(Market::default())?.last::<u64>("coins")?, 50);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what it does in a turn",
    note = "write `impl Behavior<{M}> for {Self}`"
)]
pub trait Behavior<M>: Agent {
    /// What the agent does in its turn.
    fn step(&mut self, model: &mut M, turn: &mut Turn<'_>) -> Result;

    /// Runs just before the agent's [`step`](Self::step), or in a [staged](crate::Order::Staged) round before any
    /// agent's.
    fn before_step(&mut self, model: &mut M, turn: &mut Turn<'_>) -> Result {
        let _ = (model, turn);
        Ok(())
    }

    /// Runs just after the agent's [`step`](Self::step), or in a staged round after every agent's, unless the agent has
    /// died.
    fn after_step(&mut self, model: &mut M, turn: &mut Turn<'_>) -> Result {
        let _ = (model, turn);
        Ok(())
    }

    /// Whether the agent is stopped, which is asked before each turn or stage of a turn. A stopped agent stays in its
    /// population but skips that turn or stage, and a repeating [`Wake`](crate::Wake) of it ends.
    fn is_stopped(&self, model: &M) -> bool {
        let _ = model;
        false
    }
}

/// A model with one population of `A`. [`#[component]`](macro@crate::component) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no single population of `{A}` to take turns",
    note = "it needs exactly one `#[agents]` field written as `Population<{A}, ..>`; give each population a type of its own"
)]
pub trait Hosts<A: Agent>: Clone {
    /// The space of the model's population of `A`.
    type Space: crate::agents::AnySpace;

    #[doc(hidden)]
    fn population(&mut self) -> &mut Population<A, Self::Space>;
}

/// An agent's view of its turn. It derefs to the step's [`Context`], and draws from the context's random stream.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
/// fn graze(sheep: &mut Sheep, turn: &mut Turn) {
///     if turn.time() > 90.0 && turn.chance(0.5) {
///         sheep.energy += 1;
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Turn<'a> {
    ctx: &'a mut Context,
    id: AgentId,
    dies: bool,
}

impl Turn<'_> {
    /// The id of the agent whose turn it is.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// fn has_company(flock: &Population<Sheep>, turn: &mut Turn) -> bool {
    ///     flock.iter().any(|other| other.id != turn.id())
    /// }
    /// ```
    #[inline]
    pub fn id(&self) -> AgentId {
        self.id
    }

    /// Removes the agent when this part of its turn ends.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// fn starve(sheep: &mut Sheep, turn: &mut Turn) {
    ///     if sheep.energy == 0 {
    ///         turn.die();
    ///     }
    /// }
    /// ```
    #[inline]
    pub fn die(&mut self) {
        self.dies = true;
    }
}

impl Deref for Turn<'_> {
    type Target = Context;
    inline! { fn deref(&self) -> &Context { self.ctx } }
}

impl DerefMut for Turn<'_> {
    inline! { fn deref_mut(&mut self) -> &mut Context { self.ctx } }
}

impl TryRng for Turn<'_> {
    type Error = Infallible;

    inline! {
        fn try_next_u32(&mut self) -> Result<u32, Infallible> { self.ctx.rng().try_next_u32() }
        fn try_next_u64(&mut self) -> Result<u64, Infallible> { self.ctx.rng().try_next_u64() }
        fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> { self.ctx.rng().try_fill_bytes(bytes) }
    }
}

/// Lends an agent to `act`, if it is alive, and returns the result of `act`.
#[inline(always)]
pub(super) fn lend<A: Agent, M: Hosts<A, Space: Space<A>>, R>(
    model: &mut M,
    id: AgentId,
    ctx: &mut Context,
    act: impl FnOnce(&mut A, &mut M, &mut Turn<'_>) -> Result<R>,
) -> Result<Option<R>> {
    let Some(slot) = model.population().lend(id)? else { return Ok(None) };
    let mut me = model.population().lent(slot);
    let mut turn = Turn { ctx, id, dies: false };
    let outcome = act(&mut me, model, &mut turn);
    let restored = model.population().restore(me, turn.dies);
    match (outcome, restored) {
        (Ok(result), Ok(())) => Ok(Some(result)),
        (Err(error), _) | (_, Err(error)) => Err(error.within(format_args!("the turn of `{}` {id}", A::NAME))),
    }
}

/// Which parts of a turn to take.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Whole,
    Before,
    Step,
    After,
}

/// Gives an agent one stage of its turn. Returns whether the agent acted and is still alive.
#[inline(always)]
pub(super) fn take<A: Behavior<M>, M: Hosts<A, Space: Space<A>>>(
    model: &mut M,
    id: AgentId,
    stage: Stage,
    ctx: &mut Context,
) -> Result<bool> {
    let lived = lend(
        model,
        id,
        ctx,
        #[inline(always)]
        |me: &mut A, model, turn| {
            let lived = act(me, model, turn, stage)?;
            if model.population().has_moved_and_queried(me)
                && let Some(queries) = model.population().queries_to_replay()
            {
                check_order(model, turn, stage, queries)?;
            }
            Ok(lived)
        },
    );
    lived.map(|lived| lived == Some(true))
}

#[inline(always)]
fn act<A: Behavior<M>, M: Hosts<A, Space: Space<A>>>(
    me: &mut A,
    model: &mut M,
    turn: &mut Turn<'_>,
    stage: Stage,
) -> Result<bool> {
    if me.is_stopped(model) {
        return Ok(false);
    }
    let due = |part, model: &mut M, turn: &Turn<'_>| {
        (stage == part || stage == Stage::Whole) && !turn.dies && model.population().is_acting()
    };
    if due(Stage::Before, model, turn) {
        me.before_step(model, turn)?;
    }
    if due(Stage::Step, model, turn) {
        me.step(model, turn)?;
    }
    if due(Stage::After, model, turn) {
        me.after_step(model, turn)?;
    }
    Ok(!turn.dies && model.population().is_acting())
}

/// Fails if the acting agent moves before it asks for its own neighbours, since it would get those of its old place.
///
/// A query cannot see `self`. So the turn is replayed on a copy of the model, and unwound at a query to see where
/// `self` is.
#[cold]
#[inline(never)]
fn check_order<A: Behavior<M>, M: Hosts<A, Space: Space<A>>>(
    model: &M,
    turn: &Turn<'_>,
    stage: Stage,
    queries: u32,
) -> Result {
    if cfg!(not(panic = "unwind")) {
        return Ok(());
    }
    let (mut copy, mut ctx) = (model.clone(), turn.ctx.scout());
    for query in 1..=queries.min(4) {
        copy.population().stop_at_query(query);
        let Some(slot) = copy.population().lend(turn.id)? else { break };
        let mut me = copy.population().lent(slot);
        let replay = || muted(|| act(&mut me, &mut copy, &mut Turn { ctx: &mut ctx, id: turn.id, dies: false }, stage));
        let has_unwound = catch_unwind(AssertUnwindSafe(replay)).is_err();
        if has_unwound && copy.population().has_stopped_at_query() && copy.population().has_moved_and_queried(&me) {
            return Err(Error::new(
                "it moved, and then asked for the neighbours of its id, which stays at its old place until the turn ends; ask with \
                 `within(self.position, ..)`, and leave out `turn.id()`",
            ));
        }
    }
    Ok(())
}
