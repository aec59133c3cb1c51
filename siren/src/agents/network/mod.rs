//! Populations whose agents are the nodes of a network.

mod edges;
#[cfg(gpu)]
mod gpu;
mod links;
mod passes;
mod routes;

pub use edges::Edge;
pub use links::{LinkIter, Linked, Links};
pub(super) use passes::{LinkPack, LinkedPack};
pub use passes::{LinkPacks, OnNetwork};

use super::placement::{AnySpace, Confining, Drawing, Indexing, Sorting};
use super::{Agent, Population, Slices, Space};
use crate::agents::space::{Graph, Label, Network};
use crate::base::error::Result;
use crate::data::scene::{Color, Scene, Web};
use crate::data::value::{AgentId, Digest};

impl<L: Label> AnySpace for Network<L> {
    type Index = Graph<L>;
}

#[diagnostic::do_not_recommend]
impl<A: Agent, L: Label> Space<A> for Network<L> {}

impl<A: Agent, L: Label> Confining<A> for Network<L> {}

impl<A: Agent, L: Label> Indexing<A> for Network<L> {
    type Place = ();

    const INDEXES_ON_DEMAND: bool = false;

    inline! {
        fn place(_: Slices<'_, A>, _: usize) {}

        fn added(&self, graph: &mut Graph<L>, _: Slices<'_, A>, _: &[AgentId]) -> Result {
            graph.add_node();
            Ok(())
        }

        fn removing(&self, graph: &mut Graph<L>, _: Slices<'_, A>, _: &[AgentId], slot: usize) { graph.remove_node(slot) }
    }

    fn digest(&self, graph: &Graph<L>, ids: &[AgentId], digest: &mut Digest) {
        digest.add(&self.directed);
        for (edge, link) in graph.links().iter().enumerate() {
            digest.pair(graph.ends(edge).map(|slot| ids[slot].get()));
            digest.add(&link.weight);
            link.label.digest(digest);
        }
    }
}

impl<A: Agent, L: Label> Sorting<A> for Network<L> {}

impl<A: Agent, L: Label> Drawing<A> for Network<L> {
    fn draw(nodes: &Population<A, Self>, scene: &mut Scene, color: Option<Color>) {
        if let Some(color) = color {
            scene.network(nodes, |_| color);
        }
    }
}

impl Scene {
    /// Draws a network, with a colour for each node. The viewer lays it out, so no step can read the layout.
    ///
    /// If the network has more than 5,000 nodes, only 5,000 are drawn: the first nodes and those linked to them.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { infected: bool }
    /// # fn view(town: &Population<Person, Network>, scene: &mut Scene) {
    /// scene.network(town, |person| if person.infected { Color::RED } else { Color::BLUE });
    /// # }
    /// ```
    pub fn network<A: Agent, L: Label>(
        &mut self,
        nodes: &Population<A, Network<L>>,
        color: impl Fn(A::Ref<'_>) -> Color,
    ) {
        let mark = |slot: usize| (nodes.ids[slot], color(nodes.read(slot)));
        self.web = Web::new(nodes.slots_in_id_order(), nodes.len(), |slot| nodes.adjacent(slot), mark);
    }
}
