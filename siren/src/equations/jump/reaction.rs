//! What the code from `reactions!` calls.
#![allow(missing_docs, reason = "public only for the macros")]

use std::cell::Cell;

use super::{IsJump, Jump};
use crate::base::error::{Error, Result};
use crate::base::text::{Message, same};

/// The largest count. An `f64` holds every whole number up to this exactly.
const LARGEST: u64 = 1 << 53;

/// One line of `reactions!`, as written, with the variables of the loops around it.
#[derive(Clone, Copy, Debug)]
pub struct Statement(pub &'static str, pub &'static [&'static str]);

/// Identifies one reaction by the number of its statement and the values of the loop variables around it.
#[derive(Clone, Copy, Debug)]
pub struct Place(pub usize, pub [usize; 3]);

#[diagnostic::on_unimplemented(
    message = "a reaction counts with unsigned integers, not with `{Self}`",
    note = "give species, and the numbers that multiply them, a type such as `u32` or `u64`"
)]
pub trait Count: Copy {
    const MOST: u64;

    fn get(self) -> u64;
    fn wrap(count: u64) -> Self;
}

/// A state that a reaction can add an amount of type `A` to.
#[diagnostic::on_unimplemented(
    message = "a reaction cannot add a `{A}` to a `{Self}`",
    note = "give species, and the numbers that multiply them, a type such as `u32` or `u64`"
)]
pub trait Product<A> {
    /// Adds `amount` `times` times, and returns whether the sum fits.
    fn gain(&mut self, amount: A, times: u64) -> bool;
    fn term(&self, _amount: A) -> Option<Term> {
        None
    }
}

#[diagnostic::on_unimplemented(
    message = "a bare name in a rate stands for a number or a `bool`, not for `{Self}`",
    note = "index it, or reach it through `self.`"
)]
pub trait Operand {
    type Value;

    fn value(&self) -> Self::Value;
}

macro_rules! counts {
    ($($t:ty)*) => {$(
        impl Count for $t {
            const MOST: u64 = if (<$t>::MAX as u64) < LARGEST { <$t>::MAX as u64 } else { LARGEST };

            inline! {
                fn get(self) -> u64 { self as u64 }
                fn wrap(count: u64) -> Self { count as $t }
            }
        }

        impl<A: Count> Product<A> for $t {
            inline! {
                fn gain(&mut self, amount: A, times: u64) -> bool {
                    let sum = self.get().wrapping_add(amount.get().wrapping_mul(times));
                    *self = sum as $t;
                    sum <= Self::MOST && amount.get() <= LARGEST
                }
                fn term(&self, amount: A) -> Option<Term> { Some(Term::new(self, amount.get())) }
            }
        }
    )*};
}

counts!(u8 u16 u32 u64 usize);

impl<A: Operand<Value = f64>> Product<A> for f64 {
    inline! {
        fn gain(&mut self, amount: A, times: u64) -> bool {
            *self += amount.value() * times as f64;
            true
        }
    }
}

macro_rules! operands {
    ($value:ty: $($t:ty)*) => {$(
        impl Operand for $t {
            type Value = $value;

            inline! { fn value(&self) -> $value { *self as $value } }
        }
    )*};
}

operands!(f64: u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
operands!(bool: bool);

/// A species on one side of a reaction.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The address of the species' count, which identifies the species.
    pub(super) address: usize,
    pub(super) count: u64,
    pub(super) most: u64,
    pub(super) amount: u64,
}

impl Term {
    #[inline(always)]
    fn new<T: Count>(species: &T, amount: u64) -> Self {
        Self { address: std::ptr::from_ref(species).addr(), count: species.get(), most: T::MOST, amount }
    }
}

/// An observer that is told which species and fields a reaction uses while its rate is computed.
pub trait Reading {
    inline! {
        fn takes(&self, _term: Term) {}
        fn gives(&self, _term: Term) {}
        fn reads(&self, _address: usize) {}
        /// Notes that the rate may depend on more than the reads that are reported.
        fn reads_anything(&self) {}

        fn reactant(&self, species: &impl Count, amount: u64) -> Term {
            let term = Term::new(species, amount);
            self.takes(term);
            term
        }
        fn product<A>(&self, species: &impl Product<A>, amount: A) {
            if let Some(term) = species.term(amount) {
                self.gives(term);
            }
        }
        fn operand<T: Operand>(&self, field: &T) -> T::Value {
            self.reads(std::ptr::from_ref(field).addr());
            field.value()
        }
    }
}

impl Reading for () {}

inline! {
    pub fn amount(amount: impl Count) -> u64 { amount.get() }

    pub fn lose<T: Count>(species: &mut T, amount: u64, times: u64) {
        *species = T::wrap(species.get().wrapping_sub(amount.wrapping_mul(times)));
    }

    pub fn gain<A>(species: &mut impl Product<A>, amount: A, times: u64) -> bool { species.gain(amount, times) }

    /// How many of the species of term `k` the earlier terms take, as in `x[i] + x[j]` where `i == j`.
    fn taken_before(terms: &[Term], k: usize) -> u64 {
        terms[..k].iter().filter(|term| term.address == terms[k].address).fold(0, |sum, term| sum.saturating_add(term.amount))
    }

    /// The mass-action rate: `constant` times the number of ways to choose the reactants.
    pub fn mass_action<const N: usize>(terms: [Term; N], constant: f64) -> f64 {
        let mut ways = 1.0;
        for k in 0..N {
            let before = taken_before(&terms, k);
            for i in before..before.saturating_add(terms[k].amount) {
                // Counts are small enough for the signed conversion, which is one instruction.
                ways *= (terms[k].count.wrapping_sub(i) as i64 as f64) * (1.0 / (i + 1) as f64);
                if i > 2 && !ways.is_normal() {
                    break;
                }
            }
        }
        if ways > 0.0 { constant * ways } else { 0.0 }
    }

    /// The `rate` as given while there are enough reactants, and otherwise zero.
    pub fn total<const N: usize>(terms: [Term; N], rate: f64) -> f64 {
        if (0..N).all(|k| terms[k].count >= taken_before(&terms, k).saturating_add(terms[k].amount)) { rate } else { 0.0 }
    }

    /// Whether a rate is finite and not negative. `-0.0` is valid.
    pub(super) fn is_valid(rate: f64) -> bool { (0.0..=f64::MAX).contains(&rate) }
}

/// Refuses, at compile time, species that are not states, and states among the `fixed` names.
#[track_caller]
pub const fn check_names<C: IsJump>(species: &[&str], fixed: &[&str], timed: bool) {
    const fn shared<'a>(mut names: &[&'a str], fields: &[&str]) -> Option<&'a str> {
        while let [name, rest @ ..] = names {
            let mut i = 0;
            while i < fields.len() {
                if same(name, fields[i]) {
                    return Some(name);
                }
                i += 1;
            }
            names = rest;
        }
        None
    }
    let mut message = Message::new();
    if let Some(name) = shared(species, C::OTHERS) {
        message.push("a reaction changes `").push(name).push("`, so it must be a `#[state]`");
    } else if let Some(name) = shared(fixed, C::STATES) {
        message.push("`").push(name).push("` is a state, so it cannot be an index or a multiplier, or decide which reactions there are; in a rate, reach it through `self.`");
    } else if timed && (shared(&["t"], C::STATES).is_some() || shared(&["t"], C::OTHERS).is_some()) {
        message.push("in a rate, `t` is the time; rename the field `t`, or write `self.t`");
    }
    message.raise();
}

fn name<C: Jump>(Place(statement, indices): Place) -> String {
    let Statement(text, variables) = C::REACTIONS[statement];
    let values: Vec<_> = variables.iter().zip(indices).map(|(name, value)| format!("{name} = {value}")).collect();
    if values.is_empty() { format!("`{text}`") } else { format!("`{text}` with {}", values.join(", ")) }
}

/// Names the first reaction whose rate is not a finite number of at least `floor`.
#[cold]
pub(super) fn bad_rate<C: Jump>(process: &C, now: f64, floor: f64) -> Error {
    let mut found = None;
    process.places(|place| {
        let rate = process.reaction(now, place, &());
        if found.is_none() && !is_valid(rate - floor) {
            found = Some(format!("the rate of {} is {rate}", name::<C>(place)));
        }
    });
    let found = found.unwrap_or_else(|| "the sum of the rates is not finite".to_owned());
    Error::new(format!("{found} at its own time {now}; a rate must be a finite number, and not below zero"))
}

#[cold]
pub(super) fn overflow<C: Jump>(place: Place, now: f64) -> Error {
    let name = name::<C>(place);
    Error::new(format!("{name} takes a count past the largest that it can hold, at its own time {now}"))
}

#[inline(always)]
pub(super) fn fire<C: Jump>(process: &mut C, place: Place, now: f64) -> Result {
    if process.react(place, 1) { Ok(()) } else { Err(overflow::<C>(place, now)) }
}

pub(super) fn check_counts<C: Jump>(process: &C) -> Result {
    struct Largest(Cell<u64>);
    impl Reading for Largest {
        fn takes(&self, term: Term) {
            self.0.set(self.0.get().max(term.count));
        }
        fn gives(&self, term: Term) {
            self.takes(term);
        }
    }
    let largest = Largest(Cell::new(0));
    process.places(|place| _ = process.reaction(0.0, place, &largest));
    match largest.0.get() {
        ..=LARGEST => Ok(()),
        count => Err(Error::new(format!("a count is {count}, but the limit is {LARGEST}"))),
    }
}
