//! The variables that a `Surrogate` has beside its component's, and the table of both.
#![allow(missing_docs, reason = "public only because the types of variables come from here")]

use super::Surrogate;
use crate::base::error::Result;
use crate::component::{Component, Model, Port};
use crate::data::value::{Role, Variable};

#[crate::component]
#[derive(Copy, Debug)]
pub struct Options {
    /// Whether a learned map takes the place of the real step.
    #[param(default = true)]
    pub(super) surrogate: bool,
    /// Whether leaving the map's bounds is an error. If not, the real step is taken there.
    #[param]
    pub(super) surrogate_strict: bool,
    /// How many real steps the map learns from.
    #[param(default = 1000, range = 8..=65_536)]
    pub(super) surrogate_samples: usize,
    /// How often a network goes through them.
    #[param(default = 1000, range = 1..=1_000_000)]
    pub(super) surrogate_epochs: usize,
    /// The seed of sampling and training.
    #[param]
    pub(super) surrogate_seed: u64,
}

impl Model for Options {}

pub(super) const FALLBACKS: usize = 5;
pub(super) const ERROR: usize = 6;
/// The position of the component's first variable.
pub(super) const INNER: usize = 7;
const MOST_INNER: usize = 128;

impl<C: Component> Surrogate<C> {
    /// The variables. The length of an array cannot depend on `C`, so the array has room to spare.
    const TABLE: &'static [Variable; INNER + MOST_INNER] = &{
        assert!(C::VARIABLES.len() <= MOST_INNER, "a `Surrogate` holds a component of at most 128 variables");
        assert!(
            !matches!(C::KIND, crate::component::Kind::Function),
            "a function component has no step for a `Surrogate` to learn"
        );
        let fallbacks =
            Variable::new::<u64>("fallbacks", Role::Output).with_doc("How many steps were real, and not learned.");
        let (mut table, mut i) = ([fallbacks; INNER + MOST_INNER], 0);
        table[ERROR] = Variable::new::<Option<f64>>("surrogate_error", Role::Output)
            .with_doc("The map's largest error on unseen samples and runs, as a share of the bounds.");
        while i < FALLBACKS {
            (table[i], i) = (Variable { role: Role::Setting, ..Options::VARIABLES[i] }, i + 1);
        }
        i = 0;
        while i < C::VARIABLES.len() {
            let (variable, mut own) = (C::VARIABLES[i], 0);
            assert!(variable.of_instances.is_none(), "write `Duplicated<Surrogate<C>>`, with the surrogate inside");
            assert!(!matches!(variable.role, Role::Agents), "a `Surrogate` learns states, and cannot move agents");
            while own < INNER {
                let clash = crate::base::text::same(variable.name, table[own].name);
                assert!(
                    !clash,
                    "a `Surrogate` adds `fallbacks` and names that start with `surrogate`, so rename yours"
                );
                own += 1;
            }
            (table[INNER + i], i) = (variable, i + 1);
        }
        table
    };
    pub(super) const DECLARED: &'static [Variable] = Self::TABLE.split_at(INNER + C::VARIABLES.len()).0;
}

macro_rules! ports {
    (own $($n:literal: $t:ty),*) => {$(
        #[doc(hidden)]
        impl<C: Component> Port<$n> for Surrogate<C> {
            type Type = $t;
        }
    )*};
    (inner $($sixteens:literal)*) => { $(ports!(@ $sixteens: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);)* };
    (@ $sixteens:literal: $($units:literal)*) => { $(ports!(@ { 16 * $sixteens + $units });)* };
    (@ $n:block) => {
        #[doc(hidden)]
        #[allow(clippy::identity_op, clippy::erasing_op, reason = "some terms are 0")]
        impl<C: Port<$n>> Port<{ INNER + $n }> for Surrogate<C> {
            type Type = C::Type;

            #[inline]
            fn read(&self) -> Result<C::Type> {
                self.component.read()
            }
            #[inline]
            fn write(&mut self, value: C::Type) -> Result {
                self.note_write($n);
                self.component.write(value)
            }
        }
    };
}

ports!(own 0: bool, 1: bool, 2: usize, 3: usize, 4: u32, 5: u64, 6: Option<f64>);
ports!(inner 0 1 2 3 4 5 6 7);
