//! What Siren's own shaders are written with: arrays, loops and calls. Each adds to the trace under way.

use std::ops::Range;
use std::sync::Arc;

use super::packs::{Element, Value};
use super::trace::{self, Access, Arg, Op, Ty, push};
use super::{Array, Session, Wgsl, words_of};
use crate::compute::{Packed, Varying, splat};

/// A `T` in a shader.
pub type On<T> = Varying<Wgsl, T>;
pub type Word = On<u32>;

/// How many faults one shader can tell apart.
pub(super) const FAULTS: usize = 256;

/// A type that is one value of WGSL.
pub trait Single: Element + Packed<Pack<Wgsl> = Value<Self>> {}

impl<T: Element + Packed<Pack<Wgsl> = Value<T>>> Single for T {}

pub(super) fn varying<T: Single>(arg: Arg) -> On<T> {
    Varying::from_pack(Wgsl, Value::new(arg))
}

/// A value that is written into the shader.
pub fn constant<T: Packed>(value: T) -> On<T> {
    splat(Wgsl, value)
}

/// A value that can change without making a new shader.
pub fn given<T: Packed>(name: &'static str, value: T) -> On<T> {
    crate::compute::given(Wgsl, name, value)
}

/// An expression, with `$0` and so on for `args`. If `text` starts with a bracket, all of it must be inside that
/// bracket.
pub fn pure<T: Single>(text: &'static str, args: &[Arg]) -> On<T> {
    varying(push(Op::Pure, T::TY, text, args))
}

/// Like [`pure`], for an expression whose value is four words.
pub fn block(text: &'static str, args: &[Arg]) -> Arg {
    push(Op::Pure, Ty::Block, text, args)
}

pub fn four(words: [Word; 4]) -> Arg {
    block("vec4($0, $1, $2, $3)", &words.map(|word| word.arg))
}

pub fn parts(block: Arg) -> [Word; 4] {
    ["$0.x", "$0.y", "$0.z", "$0.w"].map(|text| pure(text, &[block]))
}

fn pinned(text: &'static str, args: &[Arg]) -> Word {
    varying(push(Op::Pinned, Ty::U32, text, args))
}

fn effect(live: On<bool>, ty: Ty, text: &'static str, args: &[Arg]) -> Arg {
    push(Op::Effect, ty, text, &[&[live.arg], args].concat())
}

/// A call that is made only if `live`, and is otherwise zero. Its `args` count from `$1`.
pub fn answer<T: Single>(live: On<bool>, text: &'static str, args: &[Arg]) -> On<T> {
    varying(effect(live, T::TY, text, args))
}

/// A loop that is not unrolled.
pub fn each(range: Range<Word>, mut body: impl FnMut(Word)) {
    trace::region("for (var at = $0; at < $1; at++)", &[range.start.arg, range.end.arg], || body(pinned("at", &[])));
}

/// Leaves the loop if `condition` holds. The loop's variables stay as they were before this iteration.
pub fn leave_if(condition: On<bool>) {
    effect(condition, Ty::Nothing, "break", &[]);
}

/// Goes on to the next iteration of [`each`] if `condition` holds. The loop's variables stay as they were before this
/// one.
pub fn skip_if(condition: On<bool>) {
    effect(condition, Ty::Nothing, "continue", &[]);
}

pub fn is_in_loop() -> bool {
    trace::with(|trace| trace.depth > 0)
}

/// Leaves the pass to the CPU, and says why.
pub fn refuse(reason: &'static str) {
    trace::with(|trace| trace.refusal = Some(reason));
}

pub fn session() -> Arc<Session> {
    trace::with(|trace| Arc::clone(&trace.session))
}

/// A scratch array that is distinct from every array that the shader has bound so far.
pub fn scratch(name: &'static str, words: usize) -> Array {
    session().scratch(name, trace::with(|trace| trace.arrays.len()), words)
}

/// Records a fault where `faulty` holds. The session's fault word keeps the complement of the lowest code, so that the
/// earliest fault wins.
pub(super) fn report_fault(faulty: On<bool>, message: String) {
    let number = trace::with(|trace| {
        let known = trace.faults.iter().position(|known| *known == message);
        known.unwrap_or_else(|| {
            trace.faults.push(message);
            trace.faults.len() - 1
        })
    });
    let (faults, number) = (Bound::new("faults", session().faults(), Access::Atomic), number.min(FAULTS - 1));
    faults.raise(faulty, constant(0), given(Session::FIRST_FAULT, 0) - constant(number as u32));
}

/// An array's binding in the shader that is being traced.
#[derive(Clone, Copy)]
pub struct Bound(usize);

impl Bound {
    pub fn new(name: &'static str, array: &Array, access: Access) -> Self {
        Self(trace::with(|trace| trace.bind(name, array, access)))
    }

    /// A new binding whose array is not known yet.
    pub fn unique(name: &'static str, access: Access) -> Self {
        Self(trace::with(|trace| trace.add_binding(name, &Array::default(), access)))
    }

    /// The binding's number, which is unique within its shader.
    pub fn number(self) -> usize {
        self.0
    }

    /// Gives the binding its array. This also applies to the uses that have been traced already.
    pub fn supply(self, array: &Array) {
        trace::with(|trace| {
            let binding = &mut trace.shape.bindings[self.0];
            (binding.pieces, binding.shift, trace.arrays[self.0]) =
                (array.pieces().len(), array.shift(), array.clone());
        });
    }

    fn arg(self) -> Arg {
        Arg::Array(self.0 as u32)
    }

    pub fn get(self, at: Word) -> Word {
        pinned("$0($1)", &[self.arg(), at.arg])
    }

    /// The words of record number `at`, in an array of records of `size` words.
    pub fn record(self, at: Word, size: usize) -> impl Iterator<Item = Word> {
        places(at, size).map(move |place| self.get(place))
    }

    /// Item number `at` of an array of `T`.
    pub fn item<T: Packed>(self, at: Word) -> On<T> {
        On::from_words(Wgsl, &mut self.record(at, T::WORDS))
    }

    pub fn set(self, live: On<bool>, at: Word, word: Word) {
        effect(live, Ty::Nothing, "$1_set($2, $3)", &[self.arg(), at.arg, word.arg]);
    }

    pub fn set_record(self, live: On<bool>, at: Word, words: &[Word]) {
        places(at, words.len()).zip(words).for_each(|(place, &word)| self.set(live, place, word));
    }

    pub fn set_item<T: Packed>(self, live: On<bool>, at: Word, item: On<T>) {
        self.set_record(live, at, &words_of(item));
    }

    /// Reads four words at once, from an array that is bound as [`Access::Fours`].
    pub fn get_four(self, at: Word) -> [Word; 4] {
        parts(push(Op::Pinned, Ty::Block, "$0($1)", &[self.arg(), at.arg]))
    }

    pub fn set_four(self, live: On<bool>, at: Word, words: [Word; 4]) {
        effect(live, Ty::Nothing, "$1_set($2, $3)", &[self.arg(), at.arg, four(words)]);
    }

    /// Adds to a word atomically, and returns its old value. `raise`, `take` and `replace` are atomic too.
    pub fn add(self, live: On<bool>, at: Word, word: Word) -> Word {
        answer(live, "$1_add($2, $3)", &[self.arg(), at.arg, word.arg])
    }

    pub fn raise(self, live: On<bool>, at: Word, word: Word) {
        effect(live, Ty::Nothing, "$1_raise($2, $3)", &[self.arg(), at.arg, word.arg]);
    }

    /// Atomically reads a word and sets it to zero.
    pub fn take(self, live: On<bool>, at: Word) -> Word {
        answer(live, "$1_take($2)", &[self.arg(), at.arg])
    }

    /// Atomically replaces `old` with `word`, and returns whether it did. It may fail spuriously.
    pub fn replace(self, live: On<bool>, at: Word, old: Word, word: Word) -> On<bool> {
        let pair = four([old, word, constant(0), constant(0)]);
        answer(live, "$1_replace($2, $3.x, $3.y)", &[self.arg(), at.arg, pair])
    }
}

fn places(at: Word, size: usize) -> impl Iterator<Item = Word> {
    let first = if size == 1 { at } else { at * constant(size as u32) };
    (0..size as u32).map(move |k| if k == 0 { first } else { first + constant(k) })
}
