//! Exact jumps beside rebop's macro and its run-time interface. Each model takes some millions of them.
#![allow(clippy::too_many_arguments, reason = "rebop writes a function with one for each rate")]

use std::hint::black_box;

use rebop::define_system;
use rebop::gillespie::{Gillespie, Rate};
use siren::prelude::*;

use super::seconds;
use crate::{Outcome, fastest, time};

/// Its rate constant, with its reactants and its products as positions among the species.
type Reaction = (f64, Vec<usize>, Vec<usize>);

/// The faster of rebop's two layouts.
fn at_run_time(counts: &[isize], reactions: &[Reaction], end: f64) -> Outcome<f64> {
    let with = |sparse| {
        let mut process = Gillespie::new_with_seed(counts, sparse, 1);
        for (constant, reactants, products) in reactions {
            let (mut orders, mut changes) = (vec![0; counts.len()], vec![0; counts.len()]);
            reactants.iter().for_each(|&k| (orders[k], changes[k]) = (orders[k] + 1, changes[k] - 1));
            products.iter().for_each(|&k| changes[k] += 1);
            process.add_reaction(Rate::lma(*constant, orders), changes);
        }
        seconds(|| {
            process.advance_until(end);
            Ok(process.get_species(0))
        })
    };
    if counts.len() > 100 { with(true) } else { Ok(with(true)?.min(with(false)?)) }
}

/// One model on all three sides, as a function that gives their times. No reaction takes two of one species,
/// for which rebop's constant would differ.
macro_rules! model {
    ($function:ident, $own:ident, $theirs:ident, $end:expr, [$($species:ident = $count:expr),*],
     $($name:ident $constant:ident = $value:expr, [$($first:ident $(+ $more:ident)*)?] [$($made:ident $(+ $also:ident)*)?], {$($reaction:tt)*};)*) => {
        #[component(jump, timestep = $end)]
        struct $own {
            $(#[param(default = $value)] $constant: f64,)*
            $(#[state(init = $count)] $species: u64,)*
        }

        impl Jump for $own {
            reactions! { $($($reaction)* @ $constant;)* }
        }

        define_system! {
            $($constant)*;
            $theirs { $($species),* }
            $($name: $($first $(+ $more)*)? => $($made $(+ $also)*)? @ $constant)*
        }

        fn $function() -> Outcome<[f64; 3]> {
            let compiled = || {
                let mut process = black_box($theirs::with_parameters($($value),*));
                process.seed(1);
                $(process.$species = $count;)*
                seconds(|| {
                    black_box(&mut process).advance_until($end);
                    Ok(process)
                })
            };
            let places = |names: &[&str]| names.iter().flat_map(|name| [$(stringify!($species)),*].iter().position(|own| own == name)).collect();
            let reactions = [$(($value, places(&[$(stringify!($first) $(, stringify!($more))*)?]), places(&[$(stringify!($made) $(, stringify!($also))*)?]))),*];
            let own = || time($own::default().into(), Run::until($end), 1);
            fastest(7, [&|| at_run_time(&[$($count),*], &reactions, $end), &compiled, &own])
        }
    };
}

model! {
    epidemic, Epidemic, TheirEpidemic, 100.0, [s = 100_000, i = 1_000, r = 0],
    r1 infection = 3e-5, [s + i] [i + i], { s + i -> 2 * i };
    r2 recovery = 1.0, [i] [r], { i -> r };
    r3 waning = 0.5, [r] [s], { r -> s };
}

// Vilar, Kueh, Barkai and Leibler, "Mechanisms of noise-resistance in genetic oscillators" (2002).
model! {
    oscillator, Oscillator, TheirOscillator, 1500.0, [da = 1, dr = 1, dpa = 0, dpr = 0, ma = 0, mr = 0, a = 0, r = 0, c = 0],
    r1 k1 = 1.0, [da + a] [dpa], { da + a -> dpa };
    r2 k2 = 1.0, [dr + a] [dpr], { dr + a -> dpr };
    r3 k3 = 50.0, [dpa] [da + a], { dpa -> da + a };
    r4 k4 = 100.0, [dpr] [dr + a], { dpr -> dr + a };
    r5 k5 = 50.0, [da] [da + ma], { da -> da + ma };
    r6 k6 = 0.01, [dr] [dr + mr], { dr -> dr + mr };
    r7 k7 = 500.0, [dpa] [dpa + ma], { dpa -> dpa + ma };
    r8 k8 = 50.0, [dpr] [dpr + mr], { dpr -> dpr + mr };
    r9 k9 = 50.0, [ma] [ma + a], { ma -> ma + a };
    r10 k10 = 5.0, [mr] [mr + r], { mr -> mr + r };
    r11 k11 = 2.0, [a + r] [c], { a + r -> c };
    r12 k12 = 1.0, [c] [r], { c -> r };
    r13 k13 = 10.0, [ma] [], { ma -> 0 };
    r14 k14 = 0.5, [mr] [], { mr -> 0 };
    r15 k15 = 1.0, [a] [], { a -> 0 };
    r16 k16 = 0.2, [r] [], { r -> 0 };
}

const SITES: usize = 2_000;

#[component(jump, timestep = 10.0)]
struct Ring {
    #[state(init = vec![10; SITES])]
    x: Vec<u32>,
}

impl Jump for Ring {
    reactions! {
        for i in 0..SITES {
            x[i] -> x[(i + 1) % SITES] @ 1.0;
        }
    }
}

pub fn report() -> Outcome {
    println!(
        "| Process | rebop, at run time | rebop's macro | Siren | Against the first | Cost against the macro |\n|---|---|---|---|---|---|"
    );
    for (name, [loose, compiled, own]) in
        [("SIRS, 3 reactions", epidemic()?), ("Vilar's oscillator, 16", oscillator()?)]
    {
        println!(
            "| {name} | {loose:.3} s | {compiled:.3} s | {own:.3} s | {:.2}× | {:.2}× |",
            loose / own,
            own / compiled
        );
    }
    let hops: Vec<_> = (0..SITES).map(|i| (1.0, vec![i], vec![(i + 1) % SITES])).collect();
    let [loose, own] = fastest(
        3,
        [&|| at_run_time(&[10; SITES], &hops, 10.0), &|| time(Ring::default().into(), Run::until(10.0), 1)],
    )?;
    println!("| a ring, {SITES} | {loose:.3} s | | {own:.3} s | {:.0}× | |\n", loose / own);
    Ok(())
}
