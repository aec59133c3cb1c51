//! What the agents of a pass can add to: offers, timers and records.
//!
//! Each job fills an outbox of its own. Afterwards the items join the real one in the order of their senders' ids, and
//! then in the order in which each sent them.
#![allow(missing_docs, reason = "public only for the macros")]

use std::marker::PhantomData;

use super::{Agent, Arguments, Parameter, Site};
use crate::base::error::Result;
use crate::compute::per_slot::Unpack;
use crate::compute::{Cpu, Live, PackBackend, Varying};
use crate::data::value::{AgentId, id_order};

/// A list that a pass can add to.
pub trait Outbox: Send + Sync + 'static {
    type Item: Send;

    fn empty() -> Self;
    fn items(&mut self) -> &mut Vec<Self::Item>;
}

/// One job's outbox, and who sent each item.
pub struct Sent<S> {
    outbox: S,
    senders: Vec<AgentId>,
    /// The sender of the items that `senders` does not cover yet.
    latest: AgentId,
}

impl<S: Outbox> Default for Sent<S> {
    fn default() -> Self {
        Self { outbox: S::empty(), senders: Vec::new(), latest: AgentId::new(0) }
    }
}

impl<S: Outbox> Sent<S> {
    inline! {
        fn credit_latest(&mut self) {
            if self.senders.len() != self.outbox.items().len() {
                self.senders.resize(self.outbox.items().len(), self.latest);
            }
        }

        fn open_for(&mut self, sender: AgentId) -> &mut S {
            self.credit_latest();
            self.latest = sender;
            &mut self.outbox
        }
    }
}

/// What `&mut S` becomes in a kernel's twin. In a shader it has no outbox.
pub struct OutboxPack<'a, B: PackBackend, S> {
    sent: Option<&'a mut Sent<S>>,
    senders: Varying<B, AgentId>,
}

impl<B: PackBackend, S: Outbox> OutboxPack<'_, B, S> {
    inline! {
        pub fn send<U: Unpack<B>>(&mut self, live: Live<B>, values: U, add: impl Fn(&mut S, U::Plain)) {
            let (sent, why) = (&mut self.sent, "it adds to offers, timers or records");
            B::per_slot(live, (self.senders, values), why, |(sender, values)| {
                sent.iter_mut().zip([values]).for_each(|(sent, values)| add(sent.open_for(sender), values));
            });
        }
    }
}

/// Marks a parameter of type `&mut S`.
pub struct Sends<S>(PhantomData<S>);

impl<A: Agent, S: Outbox> Parameter<A> for Sends<S> {
    type Given<'a> = &'a mut S;
    type Scratch = Sent<S>;
    type One<'j> = &'j mut S;
    type Pack<'j, B: Cpu> = OutboxPack<'j, B, S>;
    #[cfg(gpu)]
    type Traced<'j> = OutboxPack<'j, crate::compute::gpu::Wgsl, S>;
    const WRITES: bool = true;

    inline! {
        fn one<'j>(_: &'j Self::Given<'_>, sent: &'j mut Sent<S>, site: &Site<'_, 'j, A>) -> &'j mut S {
            sent.open_for(site.ids[0])
        }
        fn pack<'j, B: Cpu>(b: B, _: &'j Self::Given<'_>, sent: &'j mut Sent<S>, site: &Site<'_, 'j, A>) -> OutboxPack<'j, B, S> {
            OutboxPack { sent: Some(sent), senders: Varying::load(b, site.ids) }
        }
    }

    fn merge(all: &mut Sent<S>, mut more: Sent<S>) {
        more.credit_latest();
        all.outbox.items().append(more.outbox.items());
        all.senders.append(&mut more.senders);
    }

    fn finish(outbox: Self::Given<'_>, mut all: Sent<S>) -> Result {
        let mut items: Vec<_> = all.outbox.items().drain(..).map(Some).collect();
        outbox.items().extend(id_order(&all.senders).into_iter().filter_map(|at| items[at as usize].take()));
        Ok(())
    }
}

impl<'a, A: Agent, S: Outbox> Arguments<'a, A> for &'a mut S {
    type Parameters = Sends<S>;
}

#[cfg(gpu)]
impl<A: Agent, S: Outbox> super::Lent<A> for Sends<S> {
    type PendingDeposits = ();

    fn lend<'j>(_: &'j Self::Given<'_>, (): &'j (), _: &super::gpu::Thread) -> Self::Traced<'j> {
        OutboxPack { sent: None, senders: crate::compute::gpu::constant(AgentId::new(0)) }
    }
}
