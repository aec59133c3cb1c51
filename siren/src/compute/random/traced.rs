//! The draws of `sites` and `flips`, in a shader.

use super::flips::BLOCKS;
use super::sample::compare_digits;
use super::{Digits, KernelWords, Key, Words, flip_number};
use crate::compute::Float;
use crate::compute::gpu::{Arg, On, Wgsl, Word, answer, block, constant, each, four, given, leave_if, parts};

/// The random numbers of a shader's thread. `library.wgsl` keeps count of them.
pub struct TracedDraws {
    key: Arg,
    /// The halves of an agent's id, or a cell's column and row.
    id: [Word; 2],
    /// Whether the thread steps a cell that is stored as bits.
    flips: bool,
    /// The path of the draw under way, and how often the thread has reached it before.
    draw: (u64, Word),
}

impl TracedDraws {
    pub(crate) fn new(Key(key): Key, id: [Word; 2], flips: bool) -> Self {
        let key: [_; 4] = std::array::from_fn(|k| given(["key a", "key b", "key c", "key d"][k], key[k]));
        Self { key: four(key), id, flips, draw: (0, constant(0)) }
    }

    /// Calls `body` with the number of each block of a flip's digits, from 0, and those digits, while `is_open`.
    fn blocks<S>(
        &self,
        [word, number]: [Word; 2],
        state: &mut S,
        is_open: impl Fn(&S) -> On<bool>,
        body: impl Fn(&mut S, Word, [Word; 4]),
    ) {
        each(constant(0)..constant(BLOCKS), |at| {
            leave_if(!is_open(state));
            let counter = four([word, self.id[1], number, at + constant(1)]);
            let random = block("threefry13($0, $1)", &[self.key, counter]);
            body(state, at, parts(random));
        });
    }

    /// [`flip_words`](super::flip_words) in a shader, where `id` is a word's index in its row, and the row.
    pub(crate) fn flip_words(&self, number: u32, classes: &[(Word, &Digits)]) -> Word {
        let halves = |digits: &Digits| {
            let bits = digits.as_flattened().iter().fold(0, |bits, &digit| bits << 1 | u64::from(digit & 1));
            [given("high digits", (bits >> 32) as u32), given("low digits", bits as u32)]
        };
        let (zero, classes) =
            (constant(0), Vec::from_iter(classes.iter().map(|&(cells, digits)| (cells, halves(digits)))));
        let mut state = (classes.iter().fold(zero, |open, &(cells, _)| open | cells), zero);
        self.blocks(
            [self.id[0], constant(number)],
            &mut state,
            |&(open, _)| !open.equals(zero),
            |(open, heads), at, random| {
                let next = |&(cells, [high, low]): &(Word, [Word; 2])| {
                    (cells, at.below(constant(8)).select(high, low).shift_left(at.shl_all(2)))
                };
                let classes: Vec<_> = classes.iter().map(next).collect();
                for (k, random) in (0..).zip(random) {
                    let wanted =
                        |&(cells, digits): &(Word, Word)| cells & digits.shl_all(k).cast::<i32>().shr_all(31).cast();
                    let limit = classes.iter().map(wanted).reduce(|a, b| a | b).unwrap_or(zero);
                    let decided = *open & (random ^ limit);
                    (*heads, *open) = (*heads | decided & limit, *open ^ decided);
                }
            },
        );
        state.1
    }
}

impl KernelWords<Wgsl> for TracedDraws {
    fn begin(&mut self, path: u64, reached: Word) {
        self.draw = (path, reached);
    }
}

impl Words<Wgsl> for TracedDraws {
    fn word(&mut self, live: On<bool>) -> Word {
        let (path, reached) = self.draw;
        let draw = four([self.id[0], self.id[1], reached, constant(0)]);
        answer(live, "draw_word($1, $2, $3)", &[self.key, four(Key([0; 4]).on_path(path).map(constant)), draw])
    }

    fn trial<T: Float>(&mut self, live: On<bool>, probability: On<T>) -> On<bool> {
        if !self.flips {
            return compare_digits(self, live, probability);
        }
        let (x, mut rest) = (self.id[0], probability);
        let is_open = |&rest: &On<T>| live & rest.of(0.0).below(rest) & rest.below(rest.of(1.0));
        self.blocks([x.shr_all(5), flip_number(self.draw.0, self.draw.1)], &mut rest, is_open, |rest, _, random| {
            let digits = random
                .into_iter()
                .fold(constant(0), |digits: Word, word| digits.shl_all(1) | word.shift_right(x) & constant(1));
            *rest = *rest * rest.of(16.0) - digits.cast();
        });
        rest.of(1.0).at_most(rest)
    }
}
