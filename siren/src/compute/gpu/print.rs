//! From a trace to WGSL.
//!
//! Every name that comes from a user ends in `_` and a number, as no word of WGSL and none of Siren's does.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::fold::{TRUE, fold};
use super::library;
use super::trace::{Arg, Node, Op, Shape, Ty};

/// How many threads make a workgroup.
pub(super) const GROUP: u32 = 256;
/// A longer expression gets a name of its own.
const LONGEST: usize = 60;

pub(super) struct Shader {
    pub(super) wgsl: String,
    /// The givens and bindings that the shader uses, in the order that it takes them.
    pub(super) givens: Vec<usize>,
    pub(super) bindings: Vec<usize>,
    pub(super) types: Vec<Ty>,
}

impl Ty {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Nothing => "",
            Self::Bool => "bool",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::Block => "vec4<u32>",
        }
    }

    pub(super) fn is_wide(self) -> bool {
        matches!(self, Self::F64 | Self::I64 | Self::U64)
    }

    fn literal(self, bits: u64) -> String {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let text = match self {
            Self::Bool => (bits != 0).to_string(),
            Self::F32 if single.is_normal() || bits == 0 => format!("{single:?}f"),
            Self::F64 if double.is_normal() || bits == 0 => format!("{double:?}lf"),
            Self::F32 => format!("f32_from({bits:#x}u)"),
            Self::F64 => format!("f64_from({bits:#x}lu)"),
            Self::I32 if bits as i32 == i32::MIN => "i32(-2147483648)".to_owned(),
            Self::I64 if bits as i64 == i64::MIN => "i64(-9223372036854775807 - 1)".to_owned(),
            Self::I32 => format!("{}i", bits as i32),
            Self::I64 => format!("{}li", bits as i64),
            Self::U32 => format!("{bits}u"),
            Self::U64 => format!("{bits}lu"),
            Self::Nothing | Self::Block => format!("{}()", self.name()),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }
}

fn identifier(text: &str, otherwise: &str, number: usize) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_usable = words.first().is_some_and(|first| first.starts_with(char::is_alphabetic));
    format!("{}_{number}", if is_usable { words.join("_") } else { otherwise.to_owned() })
}

/// An expression without its outer brackets. An expression that starts with a bracket is always wholly inside it.
fn bare(text: &str) -> &str {
    text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text)
}

struct Printer<'a> {
    shape: &'a Shape,
    nodes: Vec<Node>,
    /// What stands for each node that has been printed: a name, or its whole expression.
    texts: Vec<String>,
    body: String,
    depth: usize,
    names: usize,
    givens: BTreeSet<usize>,
    bindings: BTreeSet<usize>,
    types: Vec<Ty>,
}

impl Printer<'_> {
    fn line(&mut self, text: &str) {
        let _ = writeln!(self.body, "{:indent$}{text}", "", indent = 4 * self.depth);
    }

    /// Declares a variable, and returns its name.
    fn declare(&mut self, keyword: &str, node: &Node, value: &str) -> String {
        self.names += 1;
        let is_mask = matches!(node.op, Op::And | Op::Or | Op::Not);
        let name = identifier(if is_mask { "when" } else { node.label }, "v", self.names);
        self.line(&format!("{keyword} {name} = {};", bare(value)));
        name
    }

    fn operand(&mut self, arg: Arg, ty: Ty) -> String {
        match arg {
            Arg::None => format!("{}()", ty.name()),
            Arg::Constant(ty, bits) => {
                self.note(ty);
                ty.literal(bits)
            }
            Arg::Given(number) => {
                let (name, ty) = self.shape.givens[number as usize];
                self.note(ty);
                self.givens.insert(number as usize);
                let field = format!("given.{}", identifier(name, "v", number as usize));
                if ty == Ty::Bool { format!("({field} != 0u)") } else { field }
            }
            Arg::Array(number) => {
                self.bindings.insert(number as usize);
                format!("{}{number}", self.shape.bindings[number as usize].name)
            }
            Arg::Node(id) => self.texts[id as usize].clone(),
        }
    }

    fn note(&mut self, ty: Ty) {
        if !self.types.contains(&ty) {
            self.types.push(ty);
        }
    }

    fn expression(&mut self, node: &Node) -> String {
        let mut operands = node.args.map(|arg| self.operand(arg, node.ty));
        // WGSL would evaluate a constant expression at compile time and refuse an overflow, so one operand gets a name.
        let is_constant =
            node.args[0] != Arg::None && node.args.iter().all(|arg| matches!(arg, Arg::Constant(..) | Arg::None));
        if is_constant && matches!(node.op, Op::Pure | Op::Bitcast) {
            operands[0] = self.declare("let", node, &operands[0]);
        }
        let mut parts = node.text.split('$');
        let mut text = parts.next().unwrap_or("").to_owned();
        for (which, rest) in parts.map(|part| part.split_at(1)) {
            let stands_alone = (text.ends_with(", ") || text.len() > 1 && text.ends_with('(') && !text.ends_with("(("))
                && rest.starts_with([',', ')']);
            text += match which.parse::<usize>() {
                Ok(k) if stands_alone => bare(&operands[k]),
                Ok(k) => &operands[k],
                Err(_) => node.ty.name(),
            };
            text += rest;
        }
        text
    }

    /// Whether each node needs a name: it is used twice, or in another loop, or for another of the user's variables.
    fn named(&self) -> Vec<bool> {
        let (mut named, mut uses) = (vec![false; self.nodes.len()], vec![0; self.nodes.len()]);
        let (mut loops, mut places) = (vec![usize::MAX], vec![0; self.nodes.len()]);
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.op != Op::Dead) {
            places[at] = loops[loops.len() - 1];
            match node.op {
                Op::Open => loops.push(at),
                Op::Close => drop(loops.pop()),
                _ => {}
            }
            for (k, arg) in node.args.into_iter().enumerate() {
                let Arg::Node(id) = arg else { continue };
                let (id, label) = (id as usize, self.nodes[id as usize].label);
                uses[id] += node.text.matches(&format!("${k}")).count().max(1);
                named[id] |= uses[id] > 1 || places[id] != places[at] || matches!(node.op, Op::Open | Op::Carried(_));
                named[id] |= !label.is_empty() && label != node.label;
            }
        }
        named
    }

    fn effect(&mut self, node: &Node) -> String {
        let (text, mask) = (self.expression(node), self.operand(node.args[0], Ty::Bool));
        let (name, statement) = match node.ty {
            Ty::Nothing => (String::new(), format!("{text};")),
            _ if node.args[0] == TRUE => return self.declare("let", node, &text),
            ty => {
                let name = self.declare("var", node, &format!("{}()", ty.name()));
                (name.clone(), format!("{name} = {text};"))
            }
        };
        self.line(&if node.args[0] == TRUE { statement } else { format!("if ({}) {{ {statement} }}", bare(&mask)) });
        name
    }

    /// Gives the variables of a loop their next values, all at once.
    fn carry(&mut self, variables: &[usize]) {
        let mut updates = Vec::new();
        for &variable in variables {
            let node = self.nodes[variable];
            let mut next = self.operand(node.args[1], node.ty);
            if matches!(node.args[1], Arg::Node(other) if variables.contains(&(other as usize))) {
                next = self.declare("let", &node, &next);
            }
            updates.push(format!("{} = {};", self.texts[variable], bare(&next)));
        }
        updates.iter().for_each(|update| self.line(update));
    }

    fn statements(&mut self) {
        let (named, mut carried, mut loops) = (self.named(), BTreeMap::<usize, Vec<usize>>::new(), Vec::new());
        for (at, node) in self.nodes.iter().enumerate() {
            if let Op::Carried(open) = node.op {
                carried.entry(open as usize).or_default().push(at);
            }
        }
        for (at, node) in self.nodes.clone().into_iter().enumerate() {
            match node.op {
                Op::Dead | Op::Carried(_) => continue,
                Op::Effect => self.texts[at] = self.effect(&node),
                Op::Open => {
                    let variables = carried.remove(&at).unwrap_or_default();
                    for &variable in &variables {
                        let node = self.nodes[variable];
                        let first = self.operand(node.args[0], node.ty);
                        self.texts[variable] = self.declare("var", &node, &first);
                    }
                    let header = self.expression(&node);
                    self.line(&format!("{header} {{"));
                    self.depth += 1;
                    loops.push(variables);
                }
                Op::Close => {
                    self.carry(&loops.pop().unwrap_or_default());
                    self.depth -= 1;
                    self.line("}");
                }
                op => {
                    let text = self.expression(&node);
                    let is_named = named[at] && node.text != "thread" || op == Op::Pinned || text.len() > LONGEST;
                    self.texts[at] = if is_named { self.declare("let", &node, &text) } else { text };
                }
            }
            self.note(node.ty);
        }
    }
}

pub(super) fn print(shape: &Shape) -> Shader {
    let mut printer = Printer {
        shape,
        nodes: fold(&shape.nodes),
        texts: vec![String::new(); shape.nodes.len()],
        body: String::new(),
        depth: 1,
        names: 0,
        givens: BTreeSet::from([0]),
        bindings: BTreeSet::new(),
        types: Vec::new(),
    };
    printer.statements();
    let Printer { body, givens, bindings, types, .. } = printer;
    let (mut givens, bindings) = (Vec::from_iter(givens), Vec::from_iter(bindings));
    // The 64-bit givens go first, so that none needs padding.
    givens.sort_by_key(|&number| !shape.givens[number].1.is_wide());

    let mut wgsl = format!("// {}\n\nstruct Given {{\n", shape.name);
    for (number, (name, ty)) in givens.iter().map(|&number| (number, shape.givens[number])) {
        let ty = if ty == Ty::Bool { Ty::U32 } else { ty };
        let _ = writeln!(wgsl, "    {}: {},", identifier(name, "v", number), ty.name());
    }
    wgsl += "}\n@group(0) @binding(0) var<uniform> given: Given;\n";
    let mut place = 1;
    for (number, binding) in bindings.iter().map(|&number| (number, &shape.bindings[number])) {
        wgsl += &library::accessors(binding, number, place, &body);
        place += binding.pieces;
    }
    let _ = write!(
        wgsl,
        "\n@compute @workgroup_size({GROUP})\n\
         fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{\n    \
         let thread = id.y * groups.x * {GROUP}u + id.x;\n    \
         if (thread >= given.threads_0) {{ return; }}\n{body}}}\n{}",
        library::functions(&body)
    );
    Shader { wgsl, givens, bindings, types }
}
