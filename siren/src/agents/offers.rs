//! Changes that agents offer to others, and carrying out changes that are addressed to agents.

use ordered_float::OrderedFloat;

use super::context::Context;
use super::outbox::Outbox;
use super::{Agent, Keyed, Population, Space};
use crate::base::error::Result;
use crate::compute::random::split;
use crate::compute::single;
use crate::data::value::AgentId;

/// What agents offer to others, such as an infection, a payment or a bite. Hand it to a pass as `&mut offers`, and then
/// to [`Population::apply`].
///
/// Every offer arrives, so the target decides what to do with a second one. The order is the rule for conflicts, and no
/// thread count alters it:
///
/// 1. Targets come in id order.
/// 2. A target gets its offers by [rank](Self::offer_ranked), the lowest first.
/// 3. Offers of equal rank come in a random order of their sources, which follows from the step and the two ids.
/// 4. Those of one source come in the order in which it made them.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Gossip {
///     knows: bool,
///     told_by: Option<AgentId>,
///     friend: AgentId,
/// }
///
/// #[kernel]
/// fn tell(me: &mut Gossip, news: &mut Offers) {
///     if me.knows {
///         news.offer(me.id, me.friend, ());
///     }
/// }
///
/// # fn step(ctx: &mut Context) -> Result {
/// # let mut village = Population::<Gossip>::default();
/// let mut news = Offers::new(ctx);
/// village.run(tell, &mut news, ctx)?;
/// village.apply(news, |me, offer| {
///     if !me.knows {
///         (me.knows, me.told_by) = (true, Some(offer.from));
///     }
/// })?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "offers change nothing until they are given to `Population::apply`"]
pub struct Offers<T = ()> {
    lots: Keyed,
    offers: Vec<Offer<T>>,
}

/// One of some [`Offers`].
///
/// See [`Offers`] for an example.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Offer<T = ()> {
    /// The agent that made the offer.
    pub from: AgentId,
    /// The agent that it is for, which may be of another population.
    pub to: AgentId,
    /// The offer's rank, which is 0 unless one was given.
    pub rank: f64,
    /// What is offered.
    pub value: T,
}

impl<T> Offers<T> {
    /// No offers yet.
    ///
    /// See [`Offers`] for an example.
    pub fn new(ctx: &Context) -> Self {
        Self { lots: ctx.keyed("siren: the order of offers"), offers: Vec::new() }
    }

    /// Offers `value` from one agent to another.
    ///
    /// See [`Offers`] for an example.
    #[inline]
    pub fn offer(&mut self, from: AgentId, to: AgentId, value: T) {
        self.offers.push(Offer { from, to, rank: 0.0, value });
    }

    /// Like [`offer`](Self::offer), with a rank, such as a distance or a price. The lowest arrives first. A NaN fails the
    /// run.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let [far_wolf, near_wolf, sheep] = [0, 1, 7].map(AgentId::new);
    /// let mut bites = Offers::new(ctx);
    /// bites.offer_ranked(far_wolf, sheep, 2.5, ());
    /// bites.offer_ranked(near_wolf, sheep, 0.5, ());
    /// assert_eq!(bites.into_iter().next().unwrap().from, near_wolf);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn offer_ranked(&mut self, from: AgentId, to: AgentId, rank: f64, value: T) {
        single(rank.is_nan()).fault(format_args!("the rank of an offer from {from} to {to} is NaN"));
        self.offers.push(Offer { from, to, rank, value });
    }
}

/// The offers in the order in which they arrive.
impl<T> IntoIterator for Offers<T> {
    type Item = Offer<T>;
    type IntoIter = std::vec::IntoIter<Offer<T>>;

    fn into_iter(mut self) -> Self::IntoIter {
        radsort::sort_by_key(&mut self.offers, |offer| offer.to.get());
        for rivals in self.offers.chunk_by_mut(|a, b| a.to == b.to).filter(|rivals| rivals.len() > 1) {
            let lots = split(self.lots.0, rivals[0].to.get());
            rivals.sort_by_key(|offer| (OrderedFloat(offer.rank), split(lots, offer.from.get())));
        }
        self.offers.into_iter()
    }
}

impl<T: Send + Sync + 'static> Outbox for Offers<T> {
    type Item = Offer<T>;

    fn empty() -> Self {
        Self { lots: Keyed(0), offers: Vec::new() }
    }

    inline! { fn items(&mut self) -> &mut Vec<Offer<T>> { &mut self.offers } }
}

/// Something that is meant for one agent: an [`Offer`], a [`Due`](super::Due), an id, or an id with a value.
#[diagnostic::on_unimplemented(
    message = "`apply` cannot tell which agent a `{Self}` is for",
    note = "give it `Offers`, what `Timers::due` returns, ids, or pairs of an id and a value"
)]
pub trait Addressed {
    /// The agent that this is for.
    fn target(&self) -> AgentId;
}

impl<T> Addressed for Offer<T> {
    inline! { fn target(&self) -> AgentId { self.to } }
}

impl Addressed for AgentId {
    inline! { fn target(&self) -> AgentId { *self } }
}

impl<T> Addressed for (AgentId, T) {
    inline! { fn target(&self) -> AgentId { self.0 } }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Calls `change` with each of `items` and the agent that it is for, one after another on this thread. So `change`
    /// can change other things too, and sees what the items before have done.
    ///
    /// An item for an agent that has died is dropped. `die()` and `spawn(child)` take effect at once.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// let lamb = flock.spawn(Sheep { energy: 1 })?;
    /// flock.apply([(lamb, 2), (lamb, 4)], |sheep, (_, meal)| sheep.energy += meal)?;
    /// assert_eq!(flock.get(lamb).unwrap().energy, 7);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the population has never had an item's agent, or as for [`edit`](Self::edit).
    pub fn apply<T: Addressed>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut change: impl FnMut(&mut A::Mut<'_>, T),
    ) -> Result {
        for item in items {
            let id = item.target();
            if self.contains(id) || !self.may_have_had(id) {
                self.edit(id, |agent| change(agent, item))?;
            }
        }
        Ok(())
    }
}
