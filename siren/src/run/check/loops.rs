//! Finding algebraic loops, by a depth-first search with its own stack.
//!
//! A node is one input of one connector. It leads, through each output that the connector carries it
//! to, to every input that overlaps that output or is computed from it.

use super::{Endpoint, Mode, Wiring};
use crate::base::text::Message;

const NONE: usize = usize::MAX;

#[derive(Clone, Copy)]
enum Visit {
    Fresh,
    Open,
    Done,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    wire: usize,
    input: usize,
    /// The next node that reads the same component.
    sibling: usize,
    visit: Visit,
    parent: usize,
    /// The edge that is being followed: the output that it goes through, and the node that it reaches.
    output: usize,
    child: usize,
}

impl Node {
    pub(crate) const BLANK: Self =
        Self { wire: 0, input: 0, sibling: NONE, visit: Visit::Fresh, parent: NONE, output: 0, child: NONE };
}

/// A search with room for `WIRES` connectors, `INPUTS` inputs in all, and `MEMBERS` components.
pub struct LoopSearch<const WIRES: usize, const INPUTS: usize, const MEMBERS: usize>;

impl<const WIRES: usize, const INPUTS: usize, const MEMBERS: usize> LoopSearch<WIRES, INPUTS, MEMBERS> {
    /// Marks the connectors that close a loop. Without those connectors the wiring has no loop.
    pub const fn closers(wiring: &Wiring<'_>) -> [bool; WIRES] {
        let mut cut = [false; WIRES];
        while let Some(wire) = wiring.next_loop(&cut, &mut [Node::BLANK; INPUTS], &mut [NONE; MEMBERS], None) {
            cut[wire] = true;
        }
        cut
    }

    /// Describes the loop that `closer` closes.
    pub const fn explain(wiring: &Wiring<'_>, closer: usize, message: &mut Message) {
        let (mut cut, nodes, readers) = ([false; WIRES], &mut [Node::BLANK; INPUTS], &mut [NONE; MEMBERS]);
        while let Some(wire) = wiring.next_loop(&cut, nodes, readers, None)
            && wire != closer
        {
            cut[wire] = true;
        }
        if message.is_empty() {
            wiring.next_loop(&cut, nodes, readers, Some(message));
        }
    }
}

impl<'a> Wiring<'a> {
    /// Finds a loop that avoids the `cut` connectors, and returns the last of its connectors.
    pub(crate) const fn next_loop(
        &self,
        cut: &[bool],
        nodes: &mut [Node],
        readers: &mut [usize],
        message: Option<&mut Message>,
    ) -> Option<usize> {
        let count = self.list_nodes(cut, nodes, readers);
        let mut root = 0;
        while root < count {
            if let Some(start) = self.search(root, nodes, readers) {
                if let Some(message) = message {
                    self.describe_loop(start, nodes, message);
                }
                return Some(self.closer(start, nodes));
            }
            root += 1;
        }
        None
    }

    /// Fills `nodes`, and `readers` with the first node that reads each component.
    const fn list_nodes(&self, cut: &[bool], nodes: &mut [Node], readers: &mut [usize]) -> usize {
        let (mut count, mut i) = (0, 0);
        while i < readers.len() {
            readers[i] = NONE;
            i += 1;
        }
        let mut wire = 0;
        while wire < self.wires.len() {
            let instant = !cut[wire] && matches!(self.wires[wire].mode, Mode::InOrder | Mode::Implicit);
            let mut input = 0;
            while instant && input < self.wires[wire].inputs.len() {
                if let Some(component) = self.wires[wire].inputs[input].component {
                    nodes[count] = Node { wire, input, sibling: readers[component], ..Node::BLANK };
                    readers[component] = count;
                    count += 1;
                }
                input += 1;
            }
            wire += 1;
        }
        count
    }

    const fn source(&self, node: &Node) -> &'a Endpoint<'a> {
        &self.wires[node.wire].inputs[node.input]
    }

    const fn target(&self, node: &Node) -> &'a Endpoint<'a> {
        &self.wires[node.wire].outputs[node.output]
    }

    /// Searches from `root`, and returns a node on a cycle. Following `child` from that node goes round the cycle.
    const fn search(&self, root: usize, nodes: &mut [Node], readers: &[usize]) -> Option<usize> {
        let mut at = if let Visit::Fresh = nodes[root].visit { root } else { NONE };
        while at != NONE {
            nodes[at].visit = Visit::Open;
            if !self.follow_next_edge(at, nodes, readers) {
                nodes[at].visit = Visit::Done;
                at = nodes[at].parent;
                continue;
            }
            let child = nodes[at].child;
            match nodes[child].visit {
                Visit::Open => return Some(child),
                Visit::Fresh => (nodes[child].parent, at) = (at, child),
                Visit::Done => {}
            }
        }
        None
    }

    const fn follow_next_edge(&self, at: usize, nodes: &mut [Node], readers: &[usize]) -> bool {
        let mut node = nodes[at];
        let wire = &self.wires[node.wire];
        while node.output < wire.outputs.len() {
            let target = self.target(&node);
            node.child = match target.component {
                _ if node.child != NONE => nodes[node.child].sibling,
                Some(component) if wire.carries(node.input, node.output) => readers[component],
                _ => NONE,
            };
            if node.child == NONE {
                node.output += 1;
            } else if self.source(&nodes[node.child]).follows(target) {
                nodes[at] = node;
                return true;
            }
        }
        false
    }

    /// The last connector in a cycle that is not implicit, since only such a connector can be delayed.
    const fn closer(&self, start: usize, nodes: &[Node]) -> usize {
        let (mut best, mut at) = (nodes[start].wire, nodes[start].child);
        while at != start {
            let wire = nodes[at].wire;
            let (runs, best_runs) = (self.wires[wire].runs(), self.wires[best].runs());
            if if runs == best_runs { wire > best } else { runs } {
                best = wire;
            }
            at = nodes[at].child;
        }
        best
    }

    const fn describe_loop(&self, start: usize, nodes: &[Node], message: &mut Message) {
        self.source(&nodes[start]).write(message.push("algebraic loop: "));
        let mut notes = Message::new();
        let mut at = start;
        loop {
            let (target, next) = (self.target(&nodes[at]), self.source(&nodes[nodes[at].child]));
            target.write(message.push(" -> "));
            if !next.overlaps(target) {
                next.write(message.push(" -> "));
                next.quote(notes.push("\n")).push(" is computed from ");
                target.quote(&mut notes).push(".");
            }
            at = nodes[at].child;
            if at == start {
                break;
            }
        }
        message.push("\nEach of these needs the one before it at the same instant.").push(notes.as_str());
        message.push("\nWays out: mark one connector `#[delayed]`, to read before any connector writes;");
        message.push("\nmark one `#[iterate(tolerance, limit)]`, to solve the loop at each sync;");
        message.push("\nor go in at an `#[input]` and out at a `#[state]`, which changes only in a step.");
    }
}

impl Endpoint<'_> {
    /// Whether reading this gives something that a write to `written` changes at once.
    pub(crate) const fn follows(&self, written: &Endpoint<'_>) -> bool {
        self.overlaps(written) || self.is_computed_from(written)
    }
}
