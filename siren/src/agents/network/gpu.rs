//! A node's neighbours in a shader. They come in the CPU's order.

use super::passes::{AlongEdges, LinkPack, LinkedPack};
use super::{LinkPacks, OnNetwork};
use crate::agents::gpu::{GpuNeighborhood, Traced};
use crate::agents::space::{Graph, Label, Network, Side};
use crate::agents::{Agent, Population};
use crate::compute::Packed;
use crate::compute::field_set::ID;
use crate::compute::gpu::{Access, Array, Bound, On, Wgsl, Word, constant, each, refuse, session};

pub struct TracedRow<'a, L> {
    graph: &'a Graph<L>,
    side: Side,
    before: Bound,
    slot: Word,
}

impl<L> Copy for TracedRow<'_, L> {}

impl<L> Clone for TracedRow<'_, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: Packed> TracedRow<'_, L> {
    /// The node's first entry and its number of entries, with the graph's `others`, `halves` and `links` bound in the
    /// shader.
    fn bind(self) -> (Word, Word, [Bound; 3]) {
        let [rows, others, halves, links] = self.graph.lend(&session());
        let bind = |name, array| Bound::new(name, &array, Access::Read);
        let [start, incoming, len] = *bind("rows", rows).item::<[u32; 3]>(self.slot);
        let (first, count) = match self.side {
            Side::Incoming => (start, incoming),
            Side::Outgoing => (start + incoming, len - incoming),
            Side::Both => (start, len),
        };
        (first, count, [bind("others", others), bind("halves", halves), bind("links", links)])
    }
}

impl<A: Agent, L: Packed> LinkPacks<Wgsl, A, L> for TracedRow<'_, L> {
    fn each<F: crate::compute::field_set::FieldSet>(
        self,
        _: F,
        live: On<bool>,
        mut body: impl FnMut(On<bool>, &LinkedPack<Wgsl, A, L>),
    ) {
        if F::BITS & ID != 0 {
            refuse("it reads the ids of neighbours");
        }
        let (start, len, [others, halves, links]) = self.bind();
        each(start..start + live.select(len, constant(0)), |entry| {
            let mut words = links.record(halves.get(entry).shr_all(1), f64::WORDS + L::WORDS);
            let link = LinkPack { weight: On::from_words(Wgsl, &mut words), label: On::from_words(Wgsl, &mut words) };
            let agent = A::from_words(Wgsl, &mut self.before.record(others.get(entry), A::WORDS));
            body(constant(true), &LinkedPack { link, agent });
        });
    }

    fn degree(self, _: On<bool>) -> Word {
        self.bind().1
    }
}

impl<A: Agent, L: Label> GpuNeighborhood<A, Network<L>> for AlongEdges {
    fn look<'a>(
        &self,
        nodes: &'a Population<A, Network<L>>,
        agents: &Array,
        slot: Word,
    ) -> (Word, Traced<'a, OnNetwork<L>, A>) {
        let before = Bound::new("before", &session().snapshot(agents), Access::Read);
        (slot, TracedRow { graph: &nodes.index, side: nodes.space.side(self.0), before, slot })
    }
}
