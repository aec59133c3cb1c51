//! What a pass hands to each agent beside itself: parameters, layers and neighbours.
#![allow(missing_docs, reason = "public only for the macros")]

use std::marker::PhantomData;
use std::ops::Range;
#[cfg(gpu)]
use std::sync::Arc;
use std::sync::{Mutex, PoisonError};

use super::contacts::Everyone;
#[cfg(gpu)]
use super::gpu::{Lent, Thread};
use super::{Agent, Slices};
use crate::base::error::Result;
use crate::compute::Cpu;
#[cfg(gpu)]
use crate::compute::gpu::Session;
use crate::data::value::AgentId;

/// The agents that are about to be stepped: one, or a pack.
pub struct Site<'a, 'j, A: Agent> {
    /// The lanes and the ids of only these agents.
    pub(super) lanes: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
    /// The agents' slots in the whole population.
    pub(super) slots: Slots<'a>,
    pub(super) everyone: Option<&'j Everyone<'j, A>>,
}

#[derive(Clone, Copy)]
pub(super) enum Slots<'a> {
    /// Consecutive slots, from this one on.
    From(usize),
    Listed(&'a [u32]),
}

impl Slots<'_> {
    inline! {
        pub(super) fn nth(self, n: usize) -> usize {
            match self {
                Self::From(first) => first + n,
                Self::Listed(slots) => slots[n] as usize,
            }
        }

        pub(super) fn part(self, at: Range<usize>) -> Self {
            match self {
                Self::From(first) => Self::From(first + at.start),
                Self::Listed(slots) => Self::Listed(&slots[at]),
            }
        }
    }
}

impl<'a, 'j, A: Agent> Site<'a, 'j, A> {
    inline! {
        /// A site for cells, which is enough because no parameter of a cell's kernel looks at it.
        pub(super) fn nowhere(lanes: Slices<'a, A>) -> Self { Self { lanes, ids: &[], slots: Slots::From(0), everyone: None } }

        pub(super) fn everyone(&self) -> Everyone<'j, A> { *self.everyone.expect("the parameter says that it `MEETS`") }
    }
}

/// One kind of thing that a pass over `A` can be given, or a tuple of those.
pub trait Parameter<A: Agent>: 'static {
    /// What the caller of the pass gives.
    type Given<'a>: Sync;
    /// What each job keeps for itself.
    type Scratch: Default + Send;
    /// What one agent gets, and what a pack gets.
    type One<'j>;
    type Pack<'j, B: Cpu>;
    /// What a thread of a shader gets.
    #[cfg(gpu)]
    type Traced<'j>;
    const WRITES: bool = false;
    /// Whether agents read others of their population through it, by id.
    const MEETS: bool = false;

    fn one<'j>(given: &'j Self::Given<'_>, scratch: &'j mut Self::Scratch, site: &Site<'_, 'j, A>) -> Self::One<'j>;
    fn pack<'j, B: Cpu>(
        b: B,
        given: &'j Self::Given<'_>,
        scratch: &'j mut Self::Scratch,
        site: &Site<'_, 'j, A>,
    ) -> Self::Pack<'j, B>;

    /// Reads ahead what the agents `ids` are about to need, so that their waits for memory overlap.
    fn warm(_given: &Self::Given<'_>, _ids: &[AgentId]) {}
    /// Checks the argument before the pass. If agents see neighbours through it, returns the radius that they see
    /// within.
    fn check(_given: &Self::Given<'_>) -> Result<Option<f64>> {
        Ok(None)
    }
    /// Adds the scratch of another job. Jobs end in any order, which must not show in the result.
    fn merge(_scratch: &mut Self::Scratch, _other: Self::Scratch) {}
    fn finish(_given: Self::Given<'_>, _scratch: Self::Scratch) -> Result {
        Ok(())
    }
}

/// Collects what the jobs of a pass have written through the parameters `P`.
pub(crate) struct Merged<A: Agent, P: Parameter<A>>(Mutex<P::Scratch>);

impl<A: Agent, P: Parameter<A>> Merged<A, P> {
    pub(crate) fn add(&self, scratch: P::Scratch) {
        if P::WRITES {
            P::merge(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), scratch);
        }
    }

    pub(crate) fn into_inner(self) -> P::Scratch {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<A: Agent, P: Parameter<A>> Default for Merged<A, P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// What a pass takes for a kernel: `()`, or a value for its one parameter, or a tuple for several.
///
/// | The kernel takes | The pass is given |
/// |---|---|
/// | `&P` | a `P`, such as `self.params()` |
/// | `&[T]` | a slice, such as `&self.table` |
/// | [`ContactsOf<A, L>`](crate::ContactsOf) | a `&Contacts<L>` |
/// | `&mut` [`Offers`](crate::Offers), [`Timers`](crate::Timers) or [`Records`](crate::Records) | the same |
/// | [`&Layer<T>`](crate::Layer) | a `&DenseNumberGrid2D<T>` |
/// | `&mut Layer<T>` | a `&mut DenseNumberGrid2D<T>` |
/// | `&MeshField<D>` or `&CellGrid<C>` | a reference to one |
/// | [`Seen<B>`](crate::Seen) | [`others.seen_within(radius)`](crate::Population::seen_within) |
pub type Given<'a, P, A> = <P as Parameter<A>>::Given<'a>;
pub type One<'j, P, A> = <P as Parameter<A>>::One<'j>;
pub type Pack<'j, B, P, A> = <P as Parameter<A>>::Pack<'j, B>;

/// What [`update_with`](crate::Population::update_with) can lend to a closure: a
/// `&Contacts`, `&mut Offers`, `&mut Timers`, `&mut Records`, `&mut DenseNumberGrid2D`, a
/// [`Sight`](crate::passes::Sight), or a tuple of those.
#[diagnostic::on_unimplemented(
    message = "a pass cannot lend `{Self}`",
    note = "it lends `&` contacts, `&mut` offers, timers, records and grids, and `seen_within(..)` of another population; let the closure capture anything else"
)]
pub trait Arguments<'a, A: Agent>: Sized {
    #[doc(hidden)]
    type Parameters: Parameter<A, Given<'a> = Self>;
}

/// Marks a kernel parameter of type `&P`.
pub struct Shared<P>(PhantomData<P>);

impl<A: Agent, P: Sync + 'static> Parameter<A> for Shared<P> {
    type Given<'a> = P;
    type Scratch = ();
    type One<'j> = &'j P;
    type Pack<'j, B: Cpu> = &'j P;
    #[cfg(gpu)]
    type Traced<'j> = &'j P;

    inline! {
        fn one<'j>(given: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) -> &'j P { given }
        fn pack<'j, B: Cpu>(_: B, given: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) -> &'j P { given }
    }
}

/// Marks a kernel parameter of type `&[T]`.
pub struct Listed<T>(PhantomData<T>);

impl<A: Agent, T: Sync + 'static> Parameter<A> for Listed<T> {
    type Given<'a> = &'a [T];
    type Scratch = ();
    type One<'j> = &'j [T];
    type Pack<'j, B: Cpu> = &'j [T];
    #[cfg(gpu)]
    type Traced<'j> = &'j [T];

    inline! {
        fn one<'j>(list: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) -> &'j [T] { list }
        fn pack<'j, B: Cpu>(_: B, list: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) -> &'j [T] { list }
    }
}

macro_rules! tuples {
    ($(($($p:ident $i:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<A: Agent, $($p: Parameter<A>),*> Parameter<A> for ($($p,)*) {
            type Given<'a> = ($($p::Given<'a>,)*);
            type Scratch = ($($p::Scratch,)*);
            type One<'j> = ($($p::One<'j>,)*);
            type Pack<'j, B: Cpu> = ($($p::Pack<'j, B>,)*);
            #[cfg(gpu)]
            type Traced<'j> = ($($p::Traced<'j>,)*);
            const WRITES: bool = false $(|| $p::WRITES)*;
            const MEETS: bool = false $(|| $p::MEETS)*;

            inline! {
                fn one<'j>(given: &'j Self::Given<'_>, scratch: &'j mut Self::Scratch, site: &Site<'_, 'j, A>) -> Self::One<'j> {
                    ($($p::one(&given.$i, &mut scratch.$i, site),)*)
                }
                fn pack<'j, B: Cpu>(b: B, given: &'j Self::Given<'_>, scratch: &'j mut Self::Scratch, site: &Site<'_, 'j, A>) -> Self::Pack<'j, B> {
                    ($($p::pack(b, &given.$i, &mut scratch.$i, site),)*)
                }
            }

            fn warm(given: &Self::Given<'_>, ids: &[AgentId]) {
                $($p::warm(&given.$i, ids);)*
            }
            fn check(given: &Self::Given<'_>) -> Result<Option<f64>> {
                Ok([None, $($p::check(&given.$i)?),*].into_iter().flatten().reduce(f64::max))
            }
            fn merge(scratch: &mut Self::Scratch, other: Self::Scratch) {
                $($p::merge(&mut scratch.$i, other.$i);)*
            }
            fn finish(given: Self::Given<'_>, scratch: Self::Scratch) -> Result {
                Ok(())$(.and($p::finish(given.$i, scratch.$i)))*
            }
        }

        #[cfg(gpu)]
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<A: Agent, $($p: Lent<A>),*> Lent<A> for ($($p,)*) {
            type PendingDeposits = ($($p::PendingDeposits,)*);

            fn lend<'j>(given: &'j Self::Given<'_>, pending: &'j Self::PendingDeposits, thread: &Thread) -> Self::Traced<'j> {
                ($($p::lend(&given.$i, &pending.$i, thread),)*)
            }
            fn settle(given: Self::Given<'_>, pending: Self::PendingDeposits, gpu: &Arc<Session>) {
                $($p::settle(given.$i, pending.$i, gpu);)*
            }
        }

        impl<'a, A: Agent, $($p: Arguments<'a, A> + Sync),*> Arguments<'a, A> for ($($p,)*) {
            type Parameters = ($($p::Parameters,)*);
        }
    )*};
}

tuples! {
    () (P 0, Q 1) (P 0, Q 1, R 2) (P 0, Q 1, R 2, S 3) (P 0, Q 1, R 2, S 3, T 4) (P 0, Q 1, R 2, S 3, T 4, U 5)
    (P 0, Q 1, R 2, S 3, T 4, U 5, V 6) (P 0, Q 1, R 2, S 3, T 4, U 5, V 6, W 7)
}
