//! Exact derivatives of expressions, in forward mode, keeping only those that are not zero.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::graph::{Binary, Graph, MOST_NODES, Node, Op, Unary};

/// An expression's derivative by each of some numbered variables, in their order.
pub type Gradient = Vec<(usize, Node)>;

impl Graph {
    /// The derivative of a function at `x`, where its value is `y`, unless it is zero wherever it exists.
    fn slope(&mut self, function: Unary, x: Node, y: Node) -> Option<Node> {
        let (one, square) = (self.number(1.0), self.times(x, x));
        let inverse = |graph: &mut Self, op: Op, is_root: bool| {
            let inner = graph.add(op);
            let whole = if is_root { graph.unary(Unary::Sqrt, inner) } else { inner };
            graph.over(one, whole)
        };
        Some(match function {
            Unary::Neg => self.number(-1.0),
            Unary::Abs => self.over(x, y),
            Unary::Exp => y,
            Unary::Ln => self.over(one, x),
            Unary::Sqrt => self.with_number(Op::Div, 0.5, y),
            Unary::Sin => self.unary(Unary::Cos, x),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, x);
                self.unary(Unary::Neg, sine)
            }
            Unary::Tan | Unary::Tanh => {
                let square = self.times(y, y);
                self.add(if function == Unary::Tan { Op::Add(one, square) } else { Op::Sub(one, square) })
            }
            Unary::Sinh => self.unary(Unary::Cosh, x),
            Unary::Cosh => self.unary(Unary::Sinh, x),
            Unary::Asin => inverse(self, Op::Sub(one, square), true),
            Unary::Acos => {
                let of_asin = inverse(self, Op::Sub(one, square), true);
                self.unary(Unary::Neg, of_asin)
            }
            Unary::Atan => inverse(self, Op::Add(one, square), false),
            Unary::Asinh => inverse(self, Op::Add(one, square), true),
            Unary::Acosh => inverse(self, Op::Sub(square, one), true),
            Unary::Atanh => inverse(self, Op::Sub(one, square), false),
            Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Factorial | Unary::Not => return None,
        })
    }

    /// The derivative of a node, from those of its last two operands. `None` stands for zero.
    fn chain(&mut self, node: Node, [da, db]: [Option<Node>; 2]) -> Option<Node> {
        let zero = self.number(0.0);
        let choose =
            |graph: &mut Self, first: Node| Some(graph.add(Op::Select(first, da.unwrap_or(zero), db.unwrap_or(zero))));
        let terms = match self.op(node) {
            Op::Add(..) => [da, db],
            Op::Sub(..) => [da, db.map(|db| self.unary(Unary::Neg, db))],
            Op::Mul(a, b) => [da.map(|da| self.times(da, b)), db.map(|db| self.times(a, db))],
            Op::Div(_, b) => {
                let (inverse, minus) = (self.with_number(Op::Div, 1.0, b), self.unary(Unary::Neg, node));
                let second = db.map(|db| self.times(minus, db));
                let numerator = self.sum(&Vec::from_iter([da, second].into_iter().flatten()));
                return Some(self.times(numerator, inverse));
            }
            Op::Unary(function, x) => {
                [self.slope(function, x, node).zip(da).map(|(slope, da)| self.times(slope, da)), None]
            }
            Op::Binary(Binary::Pow, a, b) => {
                let (less, logarithm) = (self.with_number(Op::Add, -1.0, b), self.unary(Unary::Ln, a));
                let power = self.binary(Binary::Pow, a, less);
                let [by_base, by_exponent] = [self.times(b, power), self.times(node, logarithm)];
                [da.map(|da| self.times(by_base, da)), db.map(|db| self.times(by_exponent, db))]
            }
            Op::Binary(Binary::Rem, a, b) => {
                let ratio = self.over(a, b);
                let whole = self.unary(Unary::Trunc, ratio);
                let slope = self.unary(Unary::Neg, whole);
                [da, db.map(|db| self.times(slope, db))]
            }
            Op::Binary(function @ (Binary::Min | Binary::Max), a, b) => {
                let (low, high) = if function == Binary::Min { (a, b) } else { (b, a) };
                let is_first = self.binary(Binary::AtMost, low, high);
                return choose(self, is_first);
            }
            Op::Select(condition, ..) => return choose(self, condition),
            _ => [None, None],
        };
        terms.into_iter().flatten().reduce(|a, b| self.add(Op::Add(a, b)))
    }

    /// The gradient of each root by the slots, or the time, that `number` gives a number to. It is `None` if that
    /// would be too large.
    pub fn gradients(&mut self, roots: &[Node], number: impl Fn(Op) -> Option<usize>) -> Option<Vec<Gradient>> {
        let (mut known, mut size) = (FxHashMap::<Node, Gradient>::default(), 0);
        for node in self.cone(roots) {
            let (op, mut operands, mut inner) = (self.op(node), Vec::new(), BTreeMap::new());
            op.each_operand(|operand| operands.push(operand));
            for (side, operand) in operands[operands.len().saturating_sub(2)..].iter().enumerate() {
                for &(variable, derivative) in known.get(operand).into_iter().flatten() {
                    inner.entry(variable).or_insert([None; 2])[side] = Some(derivative);
                }
            }
            let gradient: Gradient = match number(op) {
                Some(variable) => vec![(variable, self.number(1.0))],
                None => inner
                    .into_iter()
                    .filter_map(|(variable, inner)| Some((variable, self.chain(node, inner)?)))
                    .collect(),
            };
            size += gradient.len();
            if size.max(self.len()) > MOST_NODES {
                return None;
            }
            known.extend(Some((node, gradient)).filter(|(_, gradient)| !gradient.is_empty()));
        }
        Some(roots.iter().map(|root| known.get(root).cloned().unwrap_or_default()).collect())
    }
}
