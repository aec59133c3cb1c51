//! Tiny chances are exact, and a draw that makes no sense is an error.

use std::convert::Infallible;

use siren::prelude::*;
use siren::rand::TryRng;

use crate::support::{assert_fails, assert_mean, engines, with_context};

/// Gives some words, and then only ones.
struct Script(std::vec::IntoIter<u32>);

impl TryRng for Script {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.0.next().unwrap_or(u32::MAX))
    }
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        siren::rand::rand_core::utils::next_u64_via_u32(self)
    }
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        siren::rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

/// A draw in `f32` takes 24 binary digits of its fraction from each word, and one in `f64` takes 24 and 29 by turns.
fn fraction(value: f64, widths: [u32; 2]) -> Script {
    let digits = widths.into_iter().cycle().take(8).scan(value, |rest, width| {
        let scaled = *rest * f64::from(1 << width);
        *rest = scaled.fract();
        Some((scaled as u32) << (32 - width))
    });
    Script(Vec::from_iter(digits).into_iter())
}

#[test]
fn a_chance_comes_up_just_when_the_random_fraction_is_below_it() {
    for probability in [0.3, 1e-7, 1e-12, 1e-18] {
        for (factor, comes_up) in [(0.999, true), (1.001, false)] {
            assert_eq!(fraction(factor * probability, [24, 24]).chance(probability as f32), comes_up);
            assert_eq!(fraction(factor * probability, [24, 29]).chance(probability), comes_up);
        }
    }
    assert!(!fraction(0.0, [24, 24]).chance(0.0_f32) && fraction(1.0 - 1e-16, [24, 24]).chance(1.0_f32));
}

#[derive(Agent, Clone, Default)]
struct Ticket {
    wins: u32,
    x: f32,
}

#[kernel]
fn gamble(me: &mut Ticket, rng: &mut Draws) {
    for _ in 0..10_000 {
        if rng.chance(1e-12_f32) {
            me.wins += 1;
        }
    }
}

#[test]
fn a_chance_of_one_in_a_trillion_does_not_come_up_in_a_hundred_million_draws() {
    let mut tickets = Population::<Ticket>::default();
    tickets.spawn_batch(10_000, Ticket::default).unwrap();
    with_context(Run::steps(1), |ctx| tickets.run(gamble, (), ctx)).unwrap();
    assert_eq!(tickets.sum(|ticket| ticket.wins), 0);
}

#[component]
struct Dealer {
    #[param]
    draw: u32,
    #[param]
    argument: f32,
    #[param]
    in_kernel: bool,
    #[agents]
    tickets: Population<Ticket>,
}

#[kernel]
fn deal(me: &mut Ticket, p: &DealerParams, rng: &mut Draws) {
    me.x = match p.draw {
        0 => rng.chance(p.argument) as u32 as f32,
        1 => rng.exponential(p.argument),
        2 => rng.normal(0.0, p.argument),
        _ => rng.uniform(p.argument, 1.0),
    };
}

impl Model for Dealer {
    fn init(&mut self, _: &mut Context) -> Result {
        self.tickets.spawn_batch(3, Ticket::default)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let p = self.params();
        if self.in_kernel {
            return self.tickets.run(deal, p, ctx);
        }
        let rng = ctx.rng();
        match p.draw {
            0 => _ = rng.chance(p.argument),
            1 => _ = rng.exponential(p.argument),
            2 => _ = rng.normal(0.0, p.argument),
            _ => _ = rng.uniform(p.argument, 1.0),
        }
        Ok(())
    }
}

#[test]
fn a_senseless_argument_fails_the_run_and_names_the_draw() {
    let wrong = [
        (0, 30.0, "`chance"),
        (0, -0.1, "`chance"),
        (1, -1.0, "`exponential"),
        (2, -1.0, "`normal"),
        (3, 5.0, "`uniform"),
    ];
    for (_, run) in engines(true) {
        for ((draw, argument, name), in_kernel) in wrong.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let dealer = Dealer { draw, argument, in_kernel, ..Dealer::default() };
            assert_fails(run.solve(dealer.clone()), &[name]);
            run.solve(Dealer { argument: 0.5, ..dealer }).unwrap();
        }
    }
}

#[test]
#[should_panic = "`chance(probability)` needs a probability from 0 to 1"]
fn outside_a_run_a_chance_of_nan_panics() {
    fraction(0.5, [24, 29]).chance(f64::NAN);
}

#[test]
fn between_takes_the_whole_range_of_any_integer() {
    with_context(Run::steps(1), |ctx| {
        assert_mean((0..2000).map(|_| ctx.rng().between(0..=u64::MAX) as f64), 2_f64.powi(63));
        assert_mean((0..2000).map(|_| ctx.rng().between(i128::MIN..=i128::MAX) as f64), 0.0);
        assert_mean((0..2000).map(|_| ctx.rng().between(-1_i64 << 40..=1 << 39) as f64), -2_f64.powi(38));
        assert_mean((0..2000).map(|_| ctx.rng().between(0..=u32::MAX).into()), 2_f64.powi(31));
    });
}
