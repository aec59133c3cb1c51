//! One agent's contacts, one after another.

use std::ops::Deref;

use rand::Rng;

use super::everyone::Everyone;
use super::walk::{Found, Walk};
use super::{Contacts, Setting};
use crate::agents::space::Link;
use crate::agents::{Agent, Slices};
use crate::compute::Float;
use crate::compute::random::Trials;
use crate::data::value::AgentId;

/// An agent that another meets. Its own fields, and its `id`, are reached through `Deref`.
pub struct Contact<'a, A: Agent, L = ()> {
    /// The layer in which the two meet, as its `label`, and the `weight`, which is 1 except on a weighted edge.
    pub link: Link<L>,
    agent: A::Ref<'a>,
}

impl<'a, A: Agent, L> Deref for Contact<'a, A, L> {
    type Target = A::Ref<'a>;

    inline! { fn deref(&self) -> &A::Ref<'a> { &self.agent } }
}

/// One agent's [`Contacts`] in all layers, as they were before the pass. Loop over them with `for`.
///
/// The edges come first, in order of id, and then the layers of groups and of fresh contacts in the order in which they
/// were set.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Choice, Clone, Copy, PartialEq)] enum Setting { Home, Work }
/// # #[derive(Agent, Clone)] struct Person { is_ill: bool, exposures_at_home: u32 }
/// #[kernel]
/// fn expose(me: &mut Person, contacts: ContactsOf<Person, Setting>) {
///     for other in contacts {
///         if other.is_ill && other.link.label == Setting::Home {
///             me.exposures_at_home += 1;
///         }
///     }
/// }
/// ```
pub struct ContactsOf<'a, A: Agent, L = ()> {
    pub(super) contacts: &'a Contacts<L>,
    pub(super) everyone: Everyone<'a, A>,
    pub(super) id: AgentId,
}

impl<A: Agent, L> Copy for ContactsOf<'_, A, L> {}

impl<A: Agent, L> Clone for ContactsOf<'_, A, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, A: Agent, L: Setting> ContactsOf<'a, A, L> {
    /// The contacts, for use with iterator methods outside a kernel.
    ///
    /// See [`Contacts::of`] for an example.
    #[inline(always)]
    pub fn iter(self) -> ContactIter<'a, A, L> {
        ContactIter { lanes: self.everyone.slices(), walk: Walk::new(self.contacts, self.everyone.roll, self.id) }
    }

    /// Some of the contacts, each by itself with the probability that `chance` gives for its link. It is for use outside
    /// a kernel.
    ///
    /// It does what a draw for each contact would, several times faster when few are chosen, since it draws once for
    /// each that is.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { is_ill: bool }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let (mut people, contacts) = (Population::<Person>::default(), <Contacts>::default());
    /// let (ill, mut exposures) = (people.select(|person| person.is_ill), Offers::new(ctx));
    /// people.update_on(&ill, (&contacts, &mut exposures), ctx, |me, (contacts, exposures), rng| {
    ///     for other in contacts.sample(rng, |link| 0.02 * link.weight) {
    ///         exposures.offer(me.id, other.id, ());
    ///     }
    /// })?;
    /// # Ok(()) }
    /// ```
    #[inline(always)]
    pub fn sample<R: Rng + ?Sized, T: Float, F: FnMut(Link<L>) -> T>(
        self,
        rng: &mut R,
        chance: F,
    ) -> Sample<'a, A, L, F> {
        Sample { all: self.iter(), trials: Trials::new(rng.next_u64()), chance }
    }

    /// How many contacts there are. It takes as long as looping over them.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { is_alone: bool }
    /// #[kernel]
    /// fn look_around(me: &mut Person, contacts: ContactsOf<Person>) {
    ///     me.is_alone = contacts.degree() == 0;
    /// }
    /// ```
    pub fn degree(self) -> u32 {
        self.iter().count() as u32
    }
}

impl<'a, A: Agent, L: Setting> IntoIterator for ContactsOf<'a, A, L> {
    type Item = Contact<'a, A, L>;
    type IntoIter = ContactIter<'a, A, L>;

    inline! { fn into_iter(self) -> Self::IntoIter { self.iter() } }
}

/// An iterator over an agent's contacts.
pub struct ContactIter<'a, A: Agent, L = ()> {
    lanes: Slices<'a, A>,
    walk: Walk<'a, L>,
}

impl<'a, A: Agent, L: Setting> Iterator for ContactIter<'a, A, L> {
    type Item = Contact<'a, A, L>;

    inline! {
        fn next(&mut self) -> Option<Self::Item> {
            let Found { id, slot, link } = self.walk.next()?;
            Some(Contact { link, agent: A::read(self.lanes, slot, id) })
        }
    }
}

/// The iterator that [`ContactsOf::sample`] returns.
pub struct Sample<'a, A: Agent, L, F> {
    all: ContactIter<'a, A, L>,
    trials: Trials,
    chance: F,
}

impl<'a, A: Agent, L: Setting, T: Float, F: FnMut(Link<L>) -> T> Iterator for Sample<'a, A, L, F> {
    type Item = Contact<'a, A, L>;

    inline! {
        fn next(&mut self) -> Option<Self::Item> {
            let Found { id, slot, link } = self.all.walk.next_if(#[inline(always)] |link| self.trials.next((self.chance)(link)))?;
            Some(Contact { link, agent: A::read(self.all.lanes, slot, id) })
        }
    }
}

debug_by_name!([A: Agent, L, F] Sample<'_, A, L, F>);
debug_by_name!([A: Agent, L] Contact<'_, A, L>);
debug_by_name!([A: Agent, L] ContactsOf<'_, A, L>);
debug_by_name!([A: Agent, L] ContactIter<'_, A, L>);
