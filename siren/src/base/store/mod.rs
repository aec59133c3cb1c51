//! State as bytes, for checkpoints.

mod bytes;
mod layout;
pub(crate) mod migration;
pub(crate) mod sealed;
mod types;

pub use bytes::{Reader, Writer};
pub use layout::Layout;
pub(crate) use types::store_all;

use crate::base::error::Result;

/// A type that a [`Checkpoint`](crate::Checkpoint) can hold.
///
/// Siren's own types implement this trait, as do numbers, text, tuples, the standard collections and every `Choice`.
/// For your own structs and enums, such as the events of a schedule, use [`derive(Stored)`](macro@crate::Stored).
///
/// ```
/// # use siren::prelude::*;
/// use siren::extending::{Layout, Reader, Writer};
///
/// #[derive(Clone, Default)]
/// struct Tally(u32);
///
/// impl Stored for Tally {
///     fn layout(layout: &mut Layout) {
///         layout.name("Tally");
///         layout.field::<u32>("count");
///     }
///
///     fn store(&self, out: &mut Writer) {
///         out.put(&self.0);
///     }
///
///     fn load(from: &mut Reader<'_>) -> Result<Self> {
///         from.take().map(Self)
///     }
/// }
///
/// # #[component] struct Census { tally: Tally }
/// # impl Model for Census { fn step(&mut self, _: &mut Context) -> Result { self.tally.0 += 1; Ok(()) } }
/// // `Census` has a private `Tally`, and adds 1 to it in each step.
/// let mut run = Run::steps(5).init(Census::default())?;
/// run.step()?;
/// let resumed = Run::default().init(Problem::from(Census::default()).resume(&run.checkpoint()?)?)?;
/// assert_eq!(resumed.component::<Census>("census")?.tally.0, 1);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a checkpoint cannot hold `{Self}`",
    note = "if the type is yours, put `#[derive(Stored)]` on it"
)]
pub trait Stored: Sized {
    /// Describes what [`store`](Self::store) writes, so that a checkpoint of something else is refused.
    fn layout(layout: &mut Layout);

    /// Writes the value.
    fn store(&self, out: &mut Writer);

    /// Reads what [`store`](Self::store) wrote.
    ///
    /// # Errors
    /// If the bytes run out or make no sense.
    fn load(from: &mut Reader<'_>) -> Result<Self>;
}

/// Implements [`Stored`] for a type of Siren's. Its layout is its name and those of the user's types inside, since
/// the format's version covers the rest: to change the listed fields is to change the format. Fields `since` a version
/// have their defaults in an earlier one.
macro_rules! stored {
    ($name:literal $([$($generics:tt)*])? for $ty:ty $(: $($item:ty),+)? { $($field:tt),* } $(since 2 { $($later:tt),+ })? $(with { $($other:tt: $value:expr),+ })? $(if $valid:expr)?) => {
        impl$(<$($generics)*>)? $crate::base::store::Stored for $ty {
            fn layout(layout: &mut $crate::base::store::Layout) {
                layout.name($name);
                $($(<$item as $crate::base::store::Stored>::layout(layout);)+)?
            }
            #[allow(unused_variables)]
            fn store(&self, out: &mut $crate::base::store::Writer) {
                $(out.put(&self.$field);)*
                $($(out.put(&self.$later);)+)?
            }
            #[allow(unused_variables, clippy::init_numbered_fields)]
            fn load(from: &mut $crate::base::store::Reader<'_>) -> $crate::base::error::Result<Self> {
                let loaded = Self { $($field: from.take()?,)* $($($later: $crate::base::store::migration::since(2, from, Default::default)?,)+)? $($($other: $value),+)? };
                $(let valid: fn(&Self) -> bool = $valid;
                $crate::base::store::Reader::expect(valid(&loaded))?;)?
                Ok(loaded)
            }
        }
    };
}

pub(crate) use stored;
