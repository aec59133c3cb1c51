//! Contacts as a parameter of a pass.
#![allow(missing_docs, reason = "public only for the macros")]

use std::marker::PhantomData;

use super::everyone::Everyone;
use super::walk::{Found, Walk};
use super::{Contacts, ContactsOf, Setting};
use crate::agents::network::{LinkPack, LinkedPack};
use crate::agents::space::Link;
use crate::agents::{Agent, Arguments, FieldSet, LinkPacks, Parameter, Site};
use crate::compute::{Cpu, Live, Packed, Varying, by_width};
use crate::data::value::AgentId;

/// Marks a parameter of type `ContactsOf<A, L>`.
pub struct Meets<L = ()>(PhantomData<L>);

/// The contacts of a pack of agents.
pub struct ContactPack<'a, B: Cpu, A: Agent, L> {
    contacts: &'a Contacts<L>,
    everyone: Everyone<'a, A>,
    ids: Varying<B, AgentId>,
}

impl<B: Cpu, A: Agent, L> Copy for ContactPack<'_, B, A, L> {}

impl<B: Cpu, A: Agent, L> Clone for ContactPack<'_, B, A, L> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Takes the next contact of each slot in the bits of `live`, and returns the bits of those that had one.
#[inline(never)]
fn advance<L: Setting>(mut live: u64, walks: &mut [Option<Walk<'_, L>>], found: &mut [Found<L>]) -> u64 {
    let mut going = 0;
    while live != 0 {
        let slot = live.trailing_zeros() as usize;
        live &= live - 1;
        if let Some(next) = walks[slot].as_mut().and_then(Walk::next) {
            (found[slot], going) = (next, going | 1 << slot);
        }
    }
    going
}

impl<B: Cpu, A: Agent, L: Setting + Packed> LinkPacks<B, A, L> for ContactPack<'_, B, A, L> {
    inline! {
        fn each<F: FieldSet>(self, _: F, live: Live<B>, mut body: impl FnMut(Live<B>, &LinkedPack<B, A, L>)) {
            let (b, lanes, mut going) = (live.backend(), self.everyone.slices(), live.to_bits());
            let blank = Found { id: AgentId::new(0), slot: 0, link: Link { weight: 1.0, label: L::BLANK } };
            by_width!(B, |N| {
                let (mut walks, mut found) = ([const { None }; N], [blank; N]);
                for slot in live.set_slots() {
                    walks[slot] = Some(Walk::new(self.contacts, self.everyone.roll, self.ids.slot(slot)));
                }
                loop {
                    going = advance(going, &mut walks, &mut found);
                    if going == 0 {
                        return;
                    }
                    let mut agent = A::gather::<B, F>(b, lanes, &found.map(|it| it.slot as u32));
                    A::identify(&mut agent, Varying::gather(b, #[inline(always)] |i| found[i].id));
                    let link = LinkPack {
                        weight: Varying::gather(b, #[inline(always)] |i| found[i].link.weight),
                        label: Varying::gather(b, #[inline(always)] |i| found[i].link.label),
                    };
                    body(Varying::gather(b, #[inline(always)] |i| going >> i & 1 == 1), &LinkedPack { link, agent });
                }
            })
        }

        fn degree(self, live: Live<B>) -> Varying<B, u32> {
            B::per_slot(live, self.ids, "", |id| ContactsOf { contacts: self.contacts, everyone: self.everyone, id }.degree())
        }
    }
}

impl<A: Agent, L: Setting> Parameter<A> for Meets<L> {
    type Given<'a> = &'a Contacts<L>;
    type Scratch = ();
    type One<'j> = ContactsOf<'j, A, L>;
    type Pack<'j, B: Cpu> = ContactPack<'j, B, A, L>;
    #[cfg(gpu)]
    type Traced<'j> = gpu::NoContacts;
    const MEETS: bool = true;

    inline! {
        fn one<'j>(contacts: &'j Self::Given<'_>, (): &'j mut (), site: &Site<'_, 'j, A>) -> ContactsOf<'j, A, L> {
            ContactsOf { contacts, everyone: site.everyone(), id: site.ids[0] }
        }
        fn pack<'j, B: Cpu>(b: B, contacts: &'j Self::Given<'_>, (): &'j mut (), site: &Site<'_, 'j, A>) -> ContactPack<'j, B, A, L> {
            ContactPack { contacts, everyone: site.everyone(), ids: Varying::load(b, site.ids) }
        }
    }

    fn warm(contacts: &Self::Given<'_>, ids: &[AgentId]) {
        contacts.edges.warm(ids);
    }
}

impl<'a, A: Agent, L: Setting> Arguments<'a, A> for &'a Contacts<L> {
    type Parameters = Meets<L>;
}

#[cfg(gpu)]
mod gpu {
    use super::{Agent, FieldSet, LinkPacks, LinkedPack, Meets, Packed, Setting};
    use crate::agents::Lent;
    use crate::agents::gpu::Thread;
    use crate::compute::gpu::{On, Wgsl, Word, constant, refuse};

    /// Stands for the contacts while a kernel is traced for the GPU, which leaves the pass to the CPU.
    #[derive(Clone, Copy)]
    pub struct NoContacts;

    impl<A: Agent, L: Packed> LinkPacks<Wgsl, A, L> for NoContacts {
        fn each<F: FieldSet>(self, _: F, _: On<bool>, _: impl FnMut(On<bool>, &LinkedPack<Wgsl, A, L>)) {}

        fn degree(self, _: On<bool>) -> Word {
            constant(0)
        }
    }

    impl<A: Agent, L: Setting> Lent<A> for Meets<L> {
        type PendingDeposits = ();

        fn lend<'j>(_: &'j Self::Given<'_>, (): &'j (), _: &Thread) -> NoContacts {
            refuse("it reads contacts");
            NoContacts
        }
    }
}
