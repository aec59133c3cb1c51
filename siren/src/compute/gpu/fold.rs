//! Optimising a trace: constant folding, and the removal of common subexpressions and dead code.
//!
//! This waits until the trace is whole, since the two copies of a loop's body must match.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::trace::{Arg, Node, Op, Ty};

pub(super) const TRUE: Arg = Arg::Constant(Ty::Bool, 1);
const FALSE: Arg = Arg::Constant(Ty::Bool, 0);

fn order(a: Arg, b: Arg) -> Option<Ordering> {
    match (a, b) {
        (Arg::Constant(Ty::I32 | Ty::I64, a), Arg::Constant(_, b)) => Some((a as i64).cmp(&(b as i64))),
        (Arg::Constant(Ty::U32 | Ty::U64, a), Arg::Constant(_, b)) => Some(a.cmp(&b)),
        _ => None,
    }
}

fn simpler(node: &Node, nodes: &[Node]) -> Option<Arg> {
    let [a, b, c, _] = node.args;
    let flag = |holds: bool| Arg::Constant(Ty::Bool, holds.into());
    match (node.op, a, b) {
        (Op::Select, TRUE, _) | (Op::And, TRUE, _) | (Op::Or, FALSE, _) => Some(b),
        (Op::Select, FALSE, _) => Some(c),
        (Op::Select, ..) if b == c => Some(b),
        (Op::And, _, TRUE) | (Op::Or, _, FALSE) | (Op::Same, ..) => Some(a),
        (Op::And, FALSE, _) | (Op::And, _, FALSE) | (Op::Not, TRUE, _) => Some(FALSE),
        (Op::Or, TRUE, _) | (Op::Or, _, TRUE) | (Op::Not, FALSE, _) => Some(TRUE),
        (Op::And | Op::Or, ..) if a == b => Some(a),
        (Op::Not | Op::Bitcast, Arg::Node(inner), _) => {
            Some(nodes[inner as usize]).filter(|it| it.op == node.op).map(|it| it.args[0])
        }
        (Op::IsNan, Arg::Constant(Ty::F32, bits), _) => Some(flag(f32::from_bits(bits as u32).is_nan())),
        (Op::Equal, ..) => order(a, b).map(|order| flag(order.is_eq())),
        (Op::Less, ..) => order(a, b).map(|order| flag(order.is_lt())),
        (Op::AtMost, ..) => order(a, b).map(|order| flag(order.is_le())),
        (Op::Effect, FALSE, _) => Some(Arg::Constant(node.ty, 0)),
        _ => None,
    }
}

/// The nodes, with all that need not be printed marked as dead.
pub(super) fn fold(nodes: &[Node]) -> Vec<Node> {
    let (mut nodes, mut better) = (nodes.to_vec(), vec![None; nodes.len()]);
    // What has been computed so far, in each loop that is open.
    let mut known = vec![FxHashMap::default()];
    for at in 0..nodes.len() {
        nodes[at].args =
            nodes[at].args.map(|arg| if let Arg::Node(id) = arg { better[id as usize].unwrap_or(arg) } else { arg });
        better[at] = simpler(&nodes[at], &nodes);
        let key = Node { label: "", ..nodes[at] };
        match key.op {
            Op::Open => known.push(FxHashMap::default()),
            Op::Close => drop(known.pop()),
            Op::Pinned | Op::Effect | Op::Carried(_) | Op::Alias | Op::Dead => {}
            _ => {
                better[at] = better[at].or_else(|| known.iter().find_map(|values| values.get(&key).copied()));
                if let (None, Some(values)) = (better[at], known.last_mut()) {
                    values.insert(key, Arg::Node(at as u32));
                }
            }
        }
    }
    let is_root = |&at: &usize| matches!(nodes[at].op, Op::Effect | Op::Open | Op::Close) && better[at].is_none();
    let (mut open, mut needed): (Vec<_>, _) = ((0..nodes.len()).filter(is_root).collect(), vec![false; nodes.len()]);
    while let Some(at) = open.pop() {
        if !std::mem::replace(&mut needed[at], true) {
            assert!(nodes[at].op != Op::Dead, "only what a loop carries is used after it");
            open.extend(
                nodes[at].args.iter().filter_map(|arg| if let &Arg::Node(id) = arg { Some(id as usize) } else { None }),
            );
        }
    }
    nodes.iter_mut().zip(needed).filter(|(_, needed)| !needed).for_each(|(node, _)| node.op = Op::Dead);
    nodes
}
