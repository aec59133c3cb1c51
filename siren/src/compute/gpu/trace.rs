//! The record of what one thread of a shader does.
//!
//! A twin keeps its variables in plain Rust, so nothing says which of them a loop carries. To find out, the
//! body is recorded twice. Wherever the second copy uses a value of the first, that value is carried.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Array, Session};

/// The most nodes in a trace. Drivers take minutes to compile longer shaders.
const MOST_NODES: usize = 100_000;

/// A type of WGSL. Integers of 8 and 16 bits are held in 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Nothing,
    Bool,
    F32,
    F64,
    I32,
    U32,
    I64,
    U64,
    /// Four words.
    Block,
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// No operand, or a value that is never looked at.
    None,
    /// The bits of a float, or an integer widened with its sign.
    Constant(Ty, u64),
    Given(u32),
    Array(u32),
    Node(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// A function of its operands alone. So are the variants from here to `Same`, which `fold` knows more about.
    Pure,
    Select,
    And,
    Or,
    Not,
    Equal,
    Less,
    AtMost,
    IsNan,
    Bitcast,
    Same,
    /// A value that must be read at this place.
    Pinned,
    /// Something that is done here if the first operand is true. It may have a value.
    Effect,
    /// The start and the end of a loop.
    Open,
    Close,
    /// A variable of the loop that this node opens. Its operands are its first value and its next.
    Carried(u32),
    /// In the second copy of a loop's body, `Alias` stands for a carried variable, and `Dead` replaces any other node.
    Alias,
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) ty: Ty,
    /// WGSL, with `$0` to `$3` for the operands and `$T` for the type.
    pub(super) text: &'static str,
    /// The user's variable that the node is computed for, if any.
    pub(super) label: &'static str,
    pub(super) args: [Arg; 4],
}

/// What a shader may do to an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    Atomic,
    /// Read and write four words at a time.
    Fours,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub(super) name: &'static str,
    pub(super) access: Access,
    pub(super) pieces: usize,
    pub(super) shift: u32,
}

/// All that a shader's text follows from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) name: &'static str,
    pub(super) nodes: Vec<Node>,
    /// The name and type of each uniform. The first is the number of threads.
    pub(super) givens: Vec<(&'static str, Ty)>,
    pub(super) bindings: Vec<Binding>,
}

pub(super) struct Trace {
    pub(super) session: Arc<Session>,
    pub(super) shape: Shape,
    /// The value of each given, and the array of each binding.
    pub(super) values: Vec<u64>,
    pub(super) arrays: Vec<Array>,
    /// The message of each fault that the shader can report.
    pub(super) faults: Vec<String>,
    /// Why the shader cannot run on the GPU, if it cannot.
    pub(super) refusal: Option<&'static str>,
    /// While this is set, a number is a given of this name and not a constant.
    pub(super) giving: Option<&'static str>,
    pub(super) labels: Vec<&'static str>,
    /// How many loops are open.
    pub(super) depth: usize,
    known: FxHashMap<(&'static str, Ty, u64), u32>,
}

thread_local! {
    /// The traces in progress. They form a stack, since a pass may launch other shaders while it is being traced.
    static TRACES: RefCell<Vec<Trace>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn with<R>(work: impl FnOnce(&mut Trace) -> R) -> R {
    TRACES.with_borrow_mut(|traces| work(traces.last_mut().expect("a shader is being traced")))
}

pub(super) fn record(session: &Arc<Session>, name: &'static str, threads: usize, body: impl FnOnce()) -> Trace {
    let mut trace = Trace {
        session: Arc::clone(session),
        shape: Shape { name, nodes: Vec::new(), givens: Vec::new(), bindings: Vec::new() },
        values: Vec::new(),
        arrays: Vec::new(),
        faults: Vec::new(),
        refusal: None,
        giving: None,
        labels: Vec::new(),
        depth: 0,
        known: FxHashMap::default(),
    };
    trace.given("threads", Ty::U32, threads as u64);
    TRACES.with_borrow_mut(|traces| traces.push(trace));
    body();
    TRACES.with_borrow_mut(Vec::pop).expect("it was pushed above")
}

pub(super) fn push(op: Op, ty: Ty, text: &'static str, args: &[Arg]) -> Arg {
    with(|trace| trace.push(op, ty, text, args))
}

/// Records a loop that starts with `header`. `body` must read any variable that it carries from one iteration to the
/// next.
pub(super) fn region(header: &'static str, args: &[Arg], mut body: impl FnMut()) {
    let len = || with(|trace| trace.shape.nodes.len() as u32);
    let open = len();
    push(Op::Open, Ty::Nothing, header, args);
    with(|trace| trace.depth += 1);
    body();
    let middle = len();
    if with(|trace| trace.refusal.is_none()) {
        body();
    }
    with(|trace| trace.close(open, middle));
}

impl Trace {
    pub(super) fn given(&mut self, name: &'static str, ty: Ty, bits: u64) -> Arg {
        Arg::Given(*self.known.entry((name, ty, bits)).or_insert_with(|| {
            self.shape.givens.push((name, ty));
            self.values.push(bits);
            self.values.len() as u32 - 1
        }))
    }

    pub(super) fn bind(&mut self, name: &'static str, array: &Array, access: Access) -> usize {
        let same = |(other, binding): (&Array, &Binding)| other.is(array) && binding.access == access;
        self.arrays
            .iter()
            .zip(&self.shape.bindings)
            .position(same)
            .unwrap_or_else(|| self.add_binding(name, array, access))
    }

    pub(super) fn add_binding(&mut self, name: &'static str, array: &Array, access: Access) -> usize {
        self.shape.bindings.push(Binding { name, access, pieces: array.pieces().len(), shift: array.shift() });
        self.arrays.push(array.clone());
        self.arrays.len() - 1
    }

    fn resolve(&self, arg: Arg) -> Arg {
        match arg {
            Arg::Node(id) if self.shape.nodes[id as usize].op == Op::Alias => self.shape.nodes[id as usize].args[0],
            _ => arg,
        }
    }

    pub(super) fn push(&mut self, op: Op, ty: Ty, text: &'static str, args: &[Arg]) -> Arg {
        if self.shape.nodes.len() >= MOST_NODES {
            self.refusal = Some("its loops unroll to more than 100,000 operations");
            return Arg::None;
        }
        let args = std::array::from_fn(|k| args.get(k).map_or(Arg::None, |&arg| self.resolve(arg)));
        self.shape.nodes.push(Node { op, ty, text, label: self.labels.last().unwrap_or(&""), args });
        Arg::Node(self.shape.nodes.len() as u32 - 1)
    }

    /// Compares the two copies of a loop's body, and keeps the first.
    fn close(&mut self, open: u32, middle: u32) {
        self.depth -= 1;
        let (first, end) = (open + 1..middle, self.shape.nodes.len() as u32);
        self.push(Op::Close, Ty::Nothing, "", &[]);
        if self.refusal.is_some() {
            return;
        }
        assert_eq!(end - middle, middle - first.start, "a loop's body is the same each time");
        let (apart, mut variables) = (first.len(), FxHashMap::default());
        for (at, k) in first.clone().flat_map(|at| (0..4).map(move |k| (at as usize, k))) {
            let Arg::Node(next) = self.shape.nodes[at + apart].args[k] else { continue };
            if first.contains(&next) {
                let start = match self.shape.nodes[at].args[k] {
                    Arg::Node(inside) if inside > open => Arg::None,
                    before => before,
                };
                let nodes = &mut self.shape.nodes;
                nodes[at].args[k] = *variables.entry(Arg::Node(next)).or_insert_with_key(|&key| {
                    let args = [start, key, Arg::None, Arg::None];
                    nodes.push(Node { op: Op::Carried(open), text: "", args, ..nodes[next as usize] });
                    Arg::Node(nodes.len() as u32 - 1)
                });
            }
        }
        for at in first {
            let (op, variable) = match variables.get(&self.resolve(Arg::Node(at))) {
                Some(&variable) => (Op::Alias, variable),
                None => (Op::Dead, Arg::None),
            };
            let args = [variable, Arg::None, Arg::None, Arg::None];
            self.shape.nodes[at as usize + apart] = Node { op, ty: Ty::Nothing, text: "", label: "", args };
        }
    }
}
