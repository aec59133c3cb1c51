//! Kernels that call each other
//~ KERNELS_CANNOT_CALL_THEMSELVES

use siren::prelude::*;

#[kernel]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[kernel]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

fn main() {}
