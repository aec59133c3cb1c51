//! Some of a graph's expressions, as a list of operations to do in order.

use crate::graph::{Graph, Node, Op};

/// Operations, each of which puts its result in the register with its own number.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The operations, whose operands are registers.
    pub ops: Vec<Op>,
    /// How many of the first operations depend on nothing that varies, and so need doing only once.
    pub fixed: usize,
    /// The register of each expression.
    pub results: Vec<Node>,
}

impl Graph {
    /// A program that computes the `roots`. The time varies, and so do the slots for which `varies` holds.
    pub fn program(&self, roots: &[Node], varies: impl Fn(usize) -> bool) -> Program {
        let cone = self.cone(roots);
        let place = |node: Node| cone.binary_search(&node).expect("an operand is in the cone");
        let mut is_varying = Vec::with_capacity(cone.len());
        for &node in &cone {
            let mut any = match self.op(node) {
                Op::Slot(slot) => varies(slot as usize),
                op => matches!(op, Op::Time | Op::Past(..)),
            };
            self.op(node).each_operand(|operand| any |= is_varying[place(operand)]);
            is_varying.push(any);
        }
        let mut order = Vec::from_iter(0..cone.len());
        order.sort_by_key(|&at| is_varying[at]);
        let mut registers = vec![0; cone.len()];
        order.iter().zip(0..).for_each(|(&at, register)| registers[at] = register);
        Program {
            ops: order.iter().map(|&at| self.op(cone[at]).map(|operand| registers[place(operand)])).collect(),
            fixed: is_varying.iter().filter(|&&varies| !varies).count(),
            results: roots.iter().map(|&root| registers[place(root)]).collect(),
        }
    }
}
