//! A kernel that calls itself
//~ a kernel cannot call itself

use siren::prelude::*;

#[kernel]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

fn main() {}
