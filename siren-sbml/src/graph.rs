//! A model's expressions as one graph, in which each distinct expression is stored once.

use rustc_hash::FxHashMap;

/// An expression: its place in a [`Graph`], or in a [`Program`](crate::Program). Its operands are at earlier places.
pub type Node = u32;

/// A function of one number. Truth is 1 and falsehood 0, and any number but 0 is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they have their usual names")]
pub enum Unary {
    Neg,
    Abs,
    Exp,
    Ln,
    Sqrt,
    Sin,
    Cos,
    Tan,
    Sinh,
    Cosh,
    Tanh,
    Asin,
    Acos,
    Atan,
    Asinh,
    Acosh,
    Atanh,
    Floor,
    Ceil,
    Trunc,
    Factorial,
    Not,
}

impl Unary {
    /// The result, which is the same on every system.
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Exp => libm::exp(x),
            Self::Ln => libm::log(x),
            Self::Sqrt => x.sqrt(),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tan => libm::tan(x),
            Self::Sinh => libm::sinh(x),
            Self::Cosh => libm::cosh(x),
            Self::Tanh => libm::tanh(x),
            Self::Asin => libm::asin(x),
            Self::Acos => libm::acos(x),
            Self::Atan => libm::atan(x),
            Self::Asinh => libm::asinh(x),
            Self::Acosh => libm::acosh(x),
            Self::Atanh => libm::atanh(x),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Trunc => x.trunc(),
            Self::Factorial => libm::tgamma(x + 1.0),
            Self::Not => f64::from(x == 0.0),
        }
    }
}

/// A function of two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they have their usual names")]
pub enum Binary {
    Pow,
    Rem,
    Min,
    Max,
    Less,
    AtMost,
    And,
    Or,
    /// The first, unless that is NaN.
    OrElse,
}

impl Binary {
    /// The result, which is the same on every system.
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Pow => libm::pow(a, b),
            Self::Rem => a % b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Less => f64::from(a < b),
            Self::AtMost => f64::from(a <= b),
            Self::And => f64::from(a != 0.0 && b != 0.0),
            Self::Or => f64::from(a != 0.0 || b != 0.0),
            Self::OrElse if a.is_nan() => b,
            Self::OrElse => a,
        }
    }
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the arithmetic has its usual names")]
pub enum Op {
    /// The number with these bits.
    Constant(u64),
    /// One of the model's stored numbers.
    Slot(u32),
    Time,
    /// What a slot held at a time since the run began.
    Past(u32, Node),
    Add(Node, Node),
    Sub(Node, Node),
    Mul(Node, Node),
    Div(Node, Node),
    Unary(Unary, Node),
    Binary(Binary, Node, Node),
    /// The second if the first is true, and otherwise the third.
    Select(Node, Node, Node),
}

impl Op {
    /// This operation, with each operand replaced by what `new` makes of it.
    pub(crate) fn map(self, mut new: impl FnMut(Node) -> Node) -> Self {
        match self {
            Self::Constant(_) | Self::Slot(_) | Self::Time => self,
            Self::Past(slot, time) => Self::Past(slot, new(time)),
            Self::Add(a, b) => Self::Add(new(a), new(b)),
            Self::Sub(a, b) => Self::Sub(new(a), new(b)),
            Self::Mul(a, b) => Self::Mul(new(a), new(b)),
            Self::Div(a, b) => Self::Div(new(a), new(b)),
            Self::Unary(function, x) => Self::Unary(function, new(x)),
            Self::Binary(function, a, b) => Self::Binary(function, new(a), new(b)),
            Self::Select(condition, a, b) => Self::Select(new(condition), new(a), new(b)),
        }
    }

    pub(crate) fn each_operand(self, mut visit: impl FnMut(Node)) {
        self.map(|operand| {
            visit(operand);
            operand
        });
    }
}

/// The most operations in a model, with its functions written out and its derivatives.
pub(crate) const MOST_NODES: usize = 16_000_000;

/// All of a model's expressions.
#[derive(Debug, Default)]
pub struct Graph {
    ops: Vec<Op>,
    /// For each node, whether it depends on the time other than through a slot.
    reads_time: Vec<bool>,
    known: FxHashMap<Op, Node>,
}

impl Graph {
    /// The operation at a node.
    pub fn op(&self, node: Node) -> Op {
        self.ops[node as usize]
    }

    /// How many nodes there are.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.ops.len()
    }

    /// Whether an expression depends on the time, other than through a slot.
    pub fn reads_time(&self, node: Node) -> bool {
        self.reads_time[node as usize]
    }

    pub(crate) fn value(&self, node: Node) -> Option<f64> {
        if let Op::Constant(bits) = self.op(node) { Some(f64::from_bits(bits)) } else { None }
    }

    /// The value of an operation on constants.
    fn fold(&self, op: Op) -> Option<f64> {
        Some(match op {
            Op::Add(a, b) => self.value(a)? + self.value(b)?,
            Op::Sub(a, b) => self.value(a)? - self.value(b)?,
            Op::Mul(a, b) => self.value(a)? * self.value(b)?,
            Op::Div(a, b) => self.value(a)? / self.value(b)?,
            Op::Unary(function, x) => function.apply(self.value(x)?),
            Op::Binary(function, a, b) => function.apply(self.value(a)?, self.value(b)?),
            _ => return None,
        })
    }

    fn negated(&self, node: Node) -> Option<Node> {
        if let Op::Unary(Unary::Neg, inner) = self.op(node) { Some(inner) } else { None }
    }

    /// Adds an operation, or a shorter one with the same result.
    pub(crate) fn add(&mut self, op: Op) -> Node {
        let is = |node: Node, number: f64| self.value(node) == Some(number);
        match op {
            _ if self.fold(op).is_some() => self.number(self.fold(op).unwrap_or_default()),
            Op::Mul(a, b) | Op::Add(a, b) if a > b => self.add(op.map(|node| a + b - node)),
            Op::Mul(one, x) | Op::Mul(x, one) | Op::Div(x, one) | Op::Binary(Binary::Pow, x, one) if is(one, 1.0) => x,
            Op::Add(zero, x) | Op::Add(x, zero) | Op::Sub(x, zero) if is(zero, 0.0) => x,
            Op::Mul(minus, x) | Op::Mul(x, minus) if is(minus, -1.0) => self.unary(Unary::Neg, x),
            Op::Binary(Binary::Pow, x, two) if is(two, 2.0) => self.add(Op::Mul(x, x)),
            Op::Select(condition, a, b) if self.value(condition).is_some() => {
                if is(condition, 0.0) {
                    b
                } else {
                    a
                }
            }
            Op::Unary(Unary::Neg, x) if self.negated(x).is_some() => self.negated(x).unwrap_or(x),
            Op::Add(a, b) | Op::Add(b, a) if self.negated(b).is_some() => {
                self.add(Op::Sub(a, self.negated(b).unwrap_or(b)))
            }
            _ => self.intern(op),
        }
    }

    fn intern(&mut self, op: Op) -> Node {
        *self.known.entry(op).or_insert_with(|| {
            let mut reads_time = op == Op::Time;
            op.each_operand(|operand| reads_time |= self.reads_time[operand as usize]);
            self.ops.push(op);
            self.reads_time.push(reads_time);
            self.ops.len() as Node - 1
        })
    }

    /// A constant.
    pub fn number(&mut self, number: f64) -> Node {
        self.intern(Op::Constant(number.to_bits()))
    }

    pub(crate) fn unary(&mut self, function: Unary, x: Node) -> Node {
        self.add(Op::Unary(function, x))
    }

    pub(crate) fn binary(&mut self, function: Binary, a: Node, b: Node) -> Node {
        self.add(Op::Binary(function, a, b))
    }

    pub(crate) fn times(&mut self, a: Node, b: Node) -> Node {
        self.add(Op::Mul(a, b))
    }

    pub(crate) fn over(&mut self, a: Node, b: Node) -> Node {
        self.add(Op::Div(a, b))
    }

    /// An operation on a number and a node.
    pub(crate) fn with_number(&mut self, op: impl FnOnce(Node, Node) -> Op, number: f64, node: Node) -> Node {
        let number = self.number(number);
        self.add(op(number, node))
    }

    /// A sum by halves, so that the derivatives of a long one share little work.
    pub(crate) fn sum(&mut self, terms: &[Node]) -> Node {
        match terms {
            [] => self.number(0.0),
            &[only] => only,
            _ => {
                let (first, second) = terms.split_at(terms.len().div_ceil(2));
                let halves = Op::Add(self.sum(first), self.sum(second));
                self.add(halves)
            }
        }
    }

    /// Every node that some expressions are made of, in order.
    pub fn cone(&self, roots: &[Node]) -> Vec<Node> {
        let (mut open, mut all) = (std::collections::BinaryHeap::from(roots.to_vec()), Vec::new());
        while let Some(node) = open.pop() {
            if all.last() != Some(&node) {
                all.push(node);
                self.op(node).each_operand(|operand| open.push(operand));
            }
        }
        all.reverse();
        all
    }
}
