//! Checks for your own models, to call from `cargo test`.
//!
//! ```
//! # use siren::prelude::*;
//! # #[component]
//! # struct Walk { #[state] x: f64 }
//! # impl Model for Walk {
//! #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
//! # }
//! siren::testing::Kit::default().check(Walk::default())?;
//! # Ok::<(), Error>(())
//! ```

mod declarations;
mod difference;
mod kit;
mod statistics;

pub use kit::Kit;
pub use statistics::{binomial_band, same_distribution};
