//! Refusing a size that cannot fit, before any of it is filled.

use std::fmt;

use crate::base::error::{Error, Result};

/// Asks the system for `bytes` in one piece and gives them back. Several arrays may each be granted
/// where all together are not, so callers ask once for the total.
pub(crate) fn check(bytes: u128, what: impl fmt::Display) -> Result {
    let mut whole = Vec::<u8>::new();
    let granted = usize::try_from(bytes).is_ok_and(|bytes| whole.try_reserve_exact(bytes).is_ok());
    // Without this the optimiser may remove the allocation, and assume that it succeeded.
    std::hint::black_box(&whole);
    if granted {
        return Ok(());
    }
    Err(Error::new(format!("there is not enough memory for {what}, which needs {:.0} GB", bytes as f64 / 1e9)))
}
