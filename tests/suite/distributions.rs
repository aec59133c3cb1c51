//! Each distribution against its exact one, on a stream and in a kernel at every SIMD level.

use siren::prelude::*;
use siren::testing::binomial_band;

use crate::support::{assert_fails, levels, with_context};

const COUNT: usize = 30_000;

#[derive(Choice, Clone, Copy, PartialEq, Debug)]
enum Law {
    Lognormal,
    LognormalMeanSd,
    Gamma,
    Beta,
    Weibull,
    Poisson,
    Binomial,
    NegativeBinomial,
    Weighted,
}

#[derive(Agent, Clone)]
struct Sample {
    value: f64,
}

struct Choices {
    law: Law,
    a: f64,
    b: f64,
}

#[kernel]
fn sample(me: &mut Sample, p: &Choices, rng: &mut Draws) {
    me.value = match p.law {
        Law::Lognormal => rng.lognormal(p.a, p.b),
        Law::LognormalMeanSd => rng.lognormal_mean_sd(p.a as f32, p.b as f32) as f64,
        Law::Gamma => rng.gamma(p.a, p.b),
        Law::Beta => rng.beta(p.a, p.b),
        Law::Weibull => rng.weibull(p.a as f32, p.b as f32) as f64,
        Law::Poisson => rng.poisson(p.a) as f64,
        Law::Binomial => rng.binomial(p.a as u32, p.b) as f64,
        Law::NegativeBinomial => rng.negative_binomial(p.a, p.b) as f64,
        Law::Weighted => rng.weighted(&[0.0, p.a, 0.0, p.b, 1.0, 0.0]) as f64,
    };
}

fn from_stream(&Choices { law, a, b }: &Choices, rng: &mut Stream) -> f64 {
    match law {
        Law::Lognormal => rng.lognormal(a, b),
        Law::LognormalMeanSd => rng.lognormal_mean_sd(a, b),
        Law::Gamma => rng.gamma(a as f32, b as f32).into(),
        Law::Beta => rng.beta(a, b),
        Law::Weibull => rng.weibull(a, b),
        Law::Poisson => rng.poisson(a).into(),
        Law::Binomial => rng.binomial(a as u32, b).into(),
        Law::NegativeBinomial => rng.negative_binomial(a, b).into(),
        Law::Weighted => rng.weighted(&[0.0, a, 0.0, b, 1.0, 0.0]) as f64,
    }
}

/// Checks the share of draws up to each of some points, and that every SIMD level draws the same.
#[track_caller]
fn check(law: Law, [a, b]: [f64; 2], cumulative: impl IntoIterator<Item = (f64, f64)>) {
    let in_kernel = |level| {
        with_context(Run::steps(1).simd(level), |ctx| {
            let mut all = Population::<Sample>::default();
            all.spawn_batch(COUNT, || Sample { value: f64::NAN }).unwrap();
            all.run(sample, Choices { law, a, b }, ctx).unwrap();
            all.iter().map(|it| it.value).collect::<Vec<_>>()
        })
    };
    let kernels = Vec::from_iter(levels().into_iter().map(in_kernel));
    assert!(kernels.iter().all(|draws| *draws == kernels[0]), "{law:?}");
    let stream = with_context(Run::steps(1), |ctx| {
        Vec::from_iter((0..COUNT).map(|_| from_stream(&Choices { law, a, b }, ctx.rng())))
    });
    for (point, share) in cumulative {
        for draws in [&kernels[0], &stream] {
            let below = draws.iter().filter(|&&draw| draw <= point).count() as u64;
            assert!(
                binomial_band(COUNT as u64, share.min(1.0)).contains(&below),
                "{law:?}({a}, {b}) at {point}: {below}, not {share}"
            );
        }
    }
}

/// Some standard normal numbers, and the chance of being below each.
const NORMAL: [(f64, f64); 5] =
    [(-2.0, 0.022_750_13), (-1.0, 0.158_655_25), (0.0, 0.5), (1.0, 0.841_344_75), (3.0, 0.998_650_1)];

/// The distribution function of a count, from the chance of 0 and the ratio of each chance to the one before.
fn counts(ln_first: f64, most: u32, ratio: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    let (mut ln_chance, mut sum) = (ln_first, 0.0);
    let all = (0..=most).map(f64::from).map(|k| {
        sum += ln_chance.exp();
        ln_chance += ratio(k).ln();
        (k, sum)
    });
    all.filter(|&(_, sum)| (0.002..0.998).contains(&sum)).step_by(1 + most as usize / 100).collect()
}

#[test]
fn continuous_draws_have_their_distribution_functions() {
    check(Law::Lognormal, [1.0, 0.5], NORMAL.map(|(z, share)| ((1.0 + 0.5 * z).exp(), share)));
    let variance = (1.0 + (1.5_f64 / 4.0).powi(2)).ln();
    check(
        Law::LognormalMeanSd,
        [4.0, 1.5],
        NORMAL.map(|(z, share)| (4.0 * (variance.sqrt() * z - variance / 2.0).exp(), share)),
    );
    let points = [0.01, 0.3, 1.0, 2.5, 6.0, 14.0_f64];
    check(Law::Weibull, [0.7, 2.0], points.map(|x| (x, 1.0 - (-(x / 2.0).powf(0.7)).exp())));
    // An Erlang distribution, and that of half the square of a normal number.
    check(Law::Gamma, [3.0, 2.0], points.map(|x| (2.0 * x, 1.0 - (-x).exp() * (1.0 + x + x * x / 2.0))));
    check(Law::Gamma, [0.5, 1.0], NORMAL.map(|(z, share)| (z * z / 2.0, (2.0 * share - 1.0).abs())));
    check(Law::Gamma, [1e12, 1.0], [(0.99e12, 0.0), (1.01e12, 1.0)]);
    let shares = [1e-30, 0.001, 0.2, 0.5, 0.9, 0.999_f64];
    check(Law::Beta, [2.0, 3.0], shares.map(|x| (x, x * x * (6.0 - 8.0 * x + 3.0 * x * x))));
    check(Law::Beta, [0.5, 0.5], shares.map(|x| (x, x.sqrt().asin() * std::f64::consts::FRAC_2_PI)));
    check(Law::Beta, [0.002, 1.0], shares.map(|x| (x, x.powf(0.002))));
}

#[test]
fn counts_have_their_distribution_functions() {
    for mean in [0.4, 9.0, 350.0] {
        check(Law::Poisson, [mean, 0.0], counts(-mean, 500, |k| mean / (k + 1.0)));
    }
    for [n, p] in [[1.0, 0.5], [12.0, 0.8], [40.0, 0.45], [2000.0, 0.3], [2000.0, 0.99], [4e9, 5e-9_f64]] {
        let most = (2.0 * n * p + 20.0).min(n) as u32;
        check(Law::Binomial, [n, p], counts(n * (-p).ln_1p(), most, |k| (n - k) / (k + 1.0) * p / (1.0 - p)));
    }
    check(Law::Binomial, [50.0, 0.0], [(0.0, 1.0)]);
    check(Law::Binomial, [50.0, 1.0], [(49.0, 0.0), (50.0, 1.0)]);
    for [mean, size] in [[2.5, 0.1], [30.0, 4.0_f64]] {
        let odds = mean / (mean + size);
        check(
            Law::NegativeBinomial,
            [mean, size],
            counts(size * (1.0 - odds).ln(), 150, |k| (k + size) / (k + 1.0) * odds),
        );
    }
    check(Law::Weighted, [2.0, 5.0], [(0.0, 0.0), (1.0, 0.25), (2.0, 0.25), (3.0, 0.875), (4.0, 1.0)]);
}

#[component]
struct Once {
    #[param(default = Law::Gamma)]
    law: Law,
    #[agents]
    all: Population<Sample>,
}

impl Model for Once {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.all.spawn(Sample { value: 0.0 })?;
        self.all.run(sample, Choices { law: self.law, a: -1.0, b: -2.0 }, ctx)
    }
}

#[test]
fn an_invalid_argument_fails_the_run_and_names_the_draw() {
    use Law::*;
    for law in [Lognormal, LognormalMeanSd, Gamma, Beta, Weibull, Poisson, Binomial, NegativeBinomial, Weighted] {
        let name = format!("`{}(", siren::Value::from(law));
        assert_fails(Run::steps(1).solve(Once { law, ..Default::default() }), &[&name, "the kernel `sample`"]);
    }
}
