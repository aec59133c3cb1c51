//! What the code from `reactions!` calls.
#![allow(missing_docs, reason = "public only for the macros")]

use std::cell::Cell;

use super::{IsJump, Jump};
use crate::base::error::{Error, Result};
use crate::base::text::{Message, same};

/// The largest count. An `f64` holds every whole number up to this exactly.
pub(super) const LARGEST: u64 = 1 << 53;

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
}

/// A state that a reaction can take from.
#[diagnostic::on_unimplemented(
    message = "a species cannot have the type `{Self}`",
    note = "use a type such as `u32` or `u64`, or in a `#[component(reactions)]`, `f64`"
)]
pub trait Species {
    fn term(&self, amount: u64) -> Term;
    fn lose(&mut self, amount: u64);
}

/// A state that a reaction can add an amount of type `A` to.
#[diagnostic::on_unimplemented(
    message = "a reaction cannot add a `{A}` to a `{Self}`",
    note = "give species, and the numbers that multiply them, a type such as `u32` or `u64`"
)]
pub trait Product<A> {
    /// Adds `amount` `times` times, and returns whether the sum fits.
    fn gain(&mut self, amount: A, times: u64) -> bool;
    /// Tells `reading` that a reaction adds `amount`.
    fn report(&self, amount: A, reading: &impl Reading);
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
            }
        }

        impl Species for $t {
            inline! {
                fn term(&self, amount: u64) -> Term {
                    Term { address: address(self), count: self.get(), most: Self::MOST, level: *self as f64, amount }
                }
                fn lose(&mut self, amount: u64) { *self = self.get().wrapping_sub(amount) as $t }
            }
        }

        impl<A: Count> Product<A> for $t {
            inline! {
                fn gain(&mut self, amount: A, times: u64) -> bool {
                    let sum = self.get().wrapping_add(amount.get().wrapping_mul(times));
                    *self = sum as $t;
                    sum <= Self::MOST && amount.get() <= LARGEST
                }
                fn report(&self, amount: A, reading: &impl Reading) { reading.gives(self.term(amount.get())) }
            }
        }
    )*};
}

counts!(u8 u16 u32 u64 usize);

impl Species for f64 {
    inline! {
        fn term(&self, amount: u64) -> Term {
            Term { address: address(self), count: *self as u64, most: LARGEST, level: *self, amount }
        }
        fn lose(&mut self, amount: u64) { *self -= amount as f64 }
    }
}

impl<A: Operand<Value = f64>> Product<A> for f64 {
    inline! {
        fn report(&self, amount: A, reading: &impl Reading) { reading.adds(address(self), amount.value()) }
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
    /// The count as a real number, or an amount that need not be whole.
    pub(super) level: f64,
    pub(super) amount: u64,
}

impl Term {
    /// How many of the species of term `k` the earlier terms take, as in `x[i] + x[j]` where `i == j`.
    #[inline(always)]
    pub(super) fn taken_before(terms: &[Self], k: usize) -> u64 {
        let same = terms[..k].iter().filter(|term| term.address == terms[k].address);
        same.fold(0, |sum, term| sum.saturating_add(term.amount))
    }
}

/// An observer that is told which species and fields a reaction uses while its rate is computed.
pub trait Reading: Sized {
    inline! {
        fn takes(&self, _term: Term) {}
        fn gives(&self, _term: Term) {}
        /// Notes that the reaction adds `size` to the float at `address`.
        fn adds(&self, _address: usize, _size: f64) {}
        fn reads(&self, _address: usize) {}
        /// Notes that the rate may depend on more than the reads that are reported.
        fn reads_anything(&self) {}

        fn reactant(&self, species: &impl Species, amount: u64) -> Term {
            let term = species.term(amount);
            self.takes(term);
            term
        }

        fn product<A>(&self, species: &impl Product<A>, amount: A) { species.report(amount, self) }

        fn operand<T: Operand>(&self, field: &T) -> T::Value {
            self.reads(address(field));
            field.value()
        }
    }

    /// The mass-action rate: `constant` times the number of ways to choose the reactants.
    #[inline(always)]
    fn mass_action<const N: usize>(&self, terms: [Term; N], constant: f64) -> f64 {
        let mut ways = 1.0;
        for k in 0..N {
            let before = Term::taken_before(&terms, k);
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
    #[inline(always)]
    fn total<const N: usize>(&self, terms: [Term; N], rate: f64) -> f64 {
        let is_enough = |k: usize| terms[k].count >= Term::taken_before(&terms, k).saturating_add(terms[k].amount);
        if (0..N).all(is_enough) { rate } else { 0.0 }
    }
}

impl Reading for () {}

inline! {
    fn address<T>(field: &T) -> usize { std::ptr::from_ref(field).addr() }

    pub fn amount(amount: impl Count) -> u64 { amount.get() }

    pub fn lose(species: &mut impl Species, amount: u64, times: u64) { species.lose(amount.wrapping_mul(times)) }

    pub fn gain<A>(species: &mut impl Product<A>, amount: A, times: u64) -> bool { species.gain(amount, times) }

    /// Whether a rate is finite and not negative. `-0.0` is valid.
    pub(super) fn is_valid(rate: f64) -> bool { (0.0..=f64::MAX).contains(&rate) }
}

/// Refuses, at compile time, species that are not states, `reactants` that follow an ODE, and states among the `fixed` names.
#[track_caller]
pub const fn check_names<C: IsJump>(species: &[&str], reactants: &[&str], fixed: &[&str], timed: bool) {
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
    } else if let Some(name) = shared(reactants, C::CONTINUOUS) {
        message.push("a reaction takes from `").push(name).push("`, which is not a count; give it a type such as `u64`, or use `#[component(reactions)]`, whose species are `f64`s");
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
    bad_rate_by(process, now, floor, &())
}

#[cold]
pub(super) fn bad_rate_by<C: Jump>(process: &C, now: f64, floor: f64, reading: &impl Reading) -> Error {
    let mut found = None;
    process.places(|place| {
        let rate = process.reaction(now, place, reading);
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
