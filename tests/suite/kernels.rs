//! Every construct of the kernel subset, on every back end, against the scalar reference.

use proptest::prelude::*;
use siren::SimdLevel;
use siren::passes::{Given, Kernel};
use siren::prelude::*;

use crate::support::{cases, engines, levels, with_context};

#[derive(Choice, Clone, Copy, Debug, PartialEq)]
enum Phase {
    Rest,
    Grow = 7,
    Split = -2,
}

#[derive(Agent, Clone, Debug)]
struct Probe {
    a: f32,
    b: f32,
    x: f64,
    y: f64,
    i: i32,
    j: i32,
    small: u8,
    short: i16,
    big: u64,
    flag: bool,
    phase: Phase,
    v: Vec2,
    w: DVec2,
    out: [f32; 8],
    wide: [f64; 8],
    ints: [i64; 8],
    /// Not a type that kernels compute with.
    tag: String,
}

#[derive(Clone, Copy)]
struct Knobs {
    scale: f32,
    weights: [f32; 3],
    count: usize,
    favourite: Phase,
}

const KNOBS: Knobs = Knobs { scale: 1.5, weights: [0.5, -2.0, 4.0], count: 3, favourite: Phase::Grow };
const LIMIT: f32 = 2.5;

#[kernel]
fn arithmetic(me: &mut Probe, p: &Knobs) {
    let (a, b, half) = (me.a, me.b, 1.0 / 2.0);
    me.out = [a + b * p.scale, a - b, a / b, a % b, -a * half, a.min(b), a.max(b), a.clamp(-1.0, LIMIT)];
    let x = me.x;
    me.wide = [
        x.abs(),
        x.sqrt(),
        x.floor(),
        x.ceil(),
        x.round(),
        x.trunc() + x.fract(),
        x.signum(),
        x.copysign(me.y).recip(),
    ];
    me.flag =
        (a < b) ^ (a >= b) ^ (x != me.y) ^ (x <= me.y && !me.flag || a.is_nan()) ^ (a > b) ^ (a == b) ^ x.is_finite();
    me.a = a.round() + a.ceil() - a.floor() * a.trunc();
}

#[kernel]
fn transcendental(me: &mut Probe) {
    let (a, x) = (me.a, me.x);
    me.out = [a.exp(), a.ln(), a.sin(), a.cos(), a.tan(), a.powf(me.b), a.powi(me.j % 9), (a + 1.0).powi(2).tanh()];
    me.wide = [x.exp(), x.ln(), x.sin(), x.cos(), x.tan(), x.powf(me.y), x.powi(me.j), x.tanh()];
}

#[kernel]
fn integers(me: &mut Probe) {
    let (i, j) = (me.i, me.j);
    // These would overflow or divide by zero in the agents that do not take the branch.
    let quotient = if j != 0 && i != i32::MIN { i / j + i % j } else { -1 };
    if me.small < 200 {
        me.small += 55;
    }
    if i > -1000 && i < 1000 {
        me.j = -i * i.abs();
    }
    me.ints[0] = quotient as i64;
    me.ints[1] = (i.wrapping_mul(j).wrapping_add(i) ^ (i & j) ^ (i | !j)) as i64;
    me.ints[2] = ((i >> (j & 31)) ^ (i << (me.small % 32))) as i64;
    me.ints[3] = i.saturating_add(j) as i64 + i.saturating_sub(j) as i64 + i.min(j) as i64;
    me.ints[4] = me.small.saturating_add(i as u8) as i64 * 1000 + me.small.saturating_sub(j as u8) as i64;
    me.ints[5] = (me.short.wrapping_mul(i as i16) >> 3) as i64 + me.short.saturating_sub(j as i16) as i64;
    me.ints[6] = (me.big / 3 + (me.big >> 40)).max(me.big.wrapping_mul(me.big)) as i64;
    me.ints[7] =
        (!me.small << 3) as i64 + (me.big > 1 << 63) as i64 + (i as u32 > j as u32) as i64 + ((i as i64) < 0) as i64;
}

#[kernel]
fn casts(me: &mut Probe, p: &Knobs) {
    let (a, x) = (me.a, me.x);
    me.ints = [
        a as i64,
        a as i32 as i64,
        a as u32 as i64,
        a as u8 as i64,
        x as i8 as i64,
        x as u64 as i64,
        x as i16 as i64,
        me.phase as i64,
    ];
    me.out = [
        me.i as f32,
        me.i as u32 as f32,
        me.big as f32,
        x as f32,
        me.small as f32,
        p.count as f32,
        me.short as u64 as f32,
        0.0,
    ];
    me.wide = [
        me.i as f64,
        me.big as f64,
        me.big as i64 as f64,
        a as f64,
        me.flag as u8 as f64,
        me.big as i8 as f64,
        1e300,
        0.0,
    ];
}

#[kernel]
fn vectors(me: &mut Probe) {
    let (v, u) = (me.v, Vec2::new(me.a, me.b));
    me.out = [
        v.dot(u),
        v.perp_dot(u),
        v.length(),
        v.distance(u),
        v.distance_squared(u),
        v.normalize().x,
        v.perp().rotate(u).y,
        v.lerp(u, 0.3).x,
    ];
    let (low, high) = (v.clamp_length(0.5, 2.0), v.clamp_length_max(3.0) - v.clamp_length_min(3.0));
    me.v = (low * high + 2.0 * u / me.b - Vec2::splat(me.a) / v).abs().min(u).max(-v);
    me.v.y += u.normalize_or(Vec2::X).y + u.normalize_or_zero().floor().x + v.clamp(Vec2::ZERO, Vec2::ONE).x;
    me.v += me.w.as_vec2();
    me.w = -me.w.normalize_or_zero() * me.x + u.as_dvec2() + 1.0;
    me.flag = v == u || !v.is_finite();
}

#[kernel]
fn split(x: f32, limit: i32) -> (f32, i32) {
    if x.is_nan() {
        return (0.0, -1);
    }
    let mut rest = x;
    for halvings in 0..limit {
        if rest.abs() < 1.0 {
            return (rest, halvings);
        }
        rest /= 2.0;
    }
    (rest, limit)
}

#[kernel]
fn sign(x: f32) -> i32 {
    if x < 0.0 {
        return -1;
    } else if x > 0.0 {
        return 1;
    }
    0
}

/// Both arms are costly, and it is called where sometimes no agent is live.
#[kernel]
#[allow(clippy::needless_return)]
fn wave(x: f32) -> f32 {
    if x > 0.0 {
        return x.exp();
    } else {
        return x.sin();
    }
}

#[kernel]
fn nudge(me: &mut Probe, p: &Knobs, by: f32) {
    me.b += by * p.scale;
}

#[kernel]
#[allow(clippy::unnecessary_cast)]
fn control(me: &mut Probe, p: &Knobs) {
    const STEPS: usize = 3;
    let (rest, halvings) = split(me.a, me.j % 12);
    me.out[0] = if me.small == 3 { wave(rest) } else { rest };
    me.big ^= 0x9e37_79b9 as u64;
    me.ints[0] = (halvings + sign(me.b)) as i64;
    for k in 0..STEPS {
        if k == me.small as usize % 4 {
            continue;
        }
        me.out[k + 1] += p.weights[k];
        for n in 250..=me.small {
            if n as i32 % 5 == me.i % 5 {
                break;
            }
            me.ints[1] += 1;
        }
    }
    let mut corners = [Vec2::ZERO; 2];
    corners[me.flag as usize].y = me.a;
    me.v = corners[1];
    let at = me.small as usize;
    if at < 8 {
        me.wide[at] = 1.0;
    }
    me.phase = match (me.phase, me.flag) {
        (Phase::Rest, true) => p.favourite,
        (Phase::Grow | Phase::Split, _) if me.a > 0.0 => Phase::Rest,
        (Phase::Split, false) => return,
        _ => Phase::Split,
    };
    me.ints[2] = match me.small {
        0 => 10,
        1..10 => 20,
        10..=100 => 30,
        _ => 40,
    };
    if matches!(me.phase, Phase::Rest | Phase::Grow if me.x.exp() > 2.0) {
        nudge(me, p, me.a);
    }
}

#[kernel]
fn draws(me: &mut Probe, rng: &mut Draws) {
    // Agents use up different numbers of words before each draw.
    for _ in 0..me.small % 6 {
        me.out[0] += rng.uniform(0.0, 1.0);
    }
    if me.flag && rng.chance(0.5) {
        me.out[1] = rng.normal(1.0, 2.0);
    }
    me.wide[0] = rng.normal(0.0, 1.0) + rng.exponential(2.0) + rng.uniform(-1.0, 1.0);
    me.ints[0] = rng.below(me.i as u32) as i64;
    me.v = rng.direction();
}

fn run<K: Kernel<Probe>>(
    kernel: K,
    params: Given<'_, K::Parameters, Probe>,
    probes: &[Probe],
    level: SimdLevel,
) -> Vec<Probe> {
    run_in(Run::steps(1).simd(level), kernel, params, probes)
}

fn run_in<K: Kernel<Probe>>(
    run: Run,
    kernel: K,
    params: Given<'_, K::Parameters, Probe>,
    probes: &[Probe],
) -> Vec<Probe> {
    let mut population: Population<Probe> = Population::default();
    let ids: Vec<_> = probes.iter().map(|probe| population.spawn(probe.clone()).unwrap()).collect();
    with_context(run, |ctx| population.run(kernel, params, ctx)).unwrap();
    ids.into_iter().map(|id| population.remove(id).unwrap()).collect()
}

/// `Debug` tells -0.0 from 0.0 and every other float from every other, but not one NaN from another.
#[track_caller]
fn check<'a, K: Kernel<Probe> + Copy>(kernel: K, params: Given<'a, K::Parameters, Probe>, probes: &[Probe])
where
    Given<'a, K::Parameters, Probe>: Copy,
{
    let reference = run(kernel, params, probes, SimdLevel::Scalar);
    for level in levels() {
        for ((before, expected), actual) in probes.iter().zip(&reference).zip(run(kernel, params, probes, level)) {
            assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "on {level}, from {before:?}");
        }
    }
}

fn double() -> impl Strategy<Value = f64> {
    let special = [
        0.0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        1.0,
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        2147483648.0,
        1e-42,
        1e-310,
        0.49999997,
    ];
    prop_oneof![3 => -10.0..10.0, 1 => -1e5..1e5, 1 => any::<u64>().prop_map(f64::from_bits), 2 => prop::sample::select(special.to_vec())]
}

fn integer() -> impl Strategy<Value = i32> {
    prop_oneof![-12..12, any::<i32>(), prop::sample::select(vec![0, -1, i32::MIN, i32::MAX])]
}

fn probes() -> impl Strategy<Value = Vec<Probe>> {
    let phase = prop::sample::select(vec![Phase::Rest, Phase::Grow, Phase::Split]);
    let small = prop_oneof![0..10_u8, 245..=255_u8, any::<u8>()];
    let parts = (prop::array::uniform8(double()), integer(), integer(), small, any::<(i16, u64, bool)>(), phase);
    let probe = parts.prop_map(|([a, b, x, y, vx, vy, wx, wy], i, j, small, (short, big, flag), phase)| {
        let (a, b, v, w) = (a as f32, b as f32, DVec2::new(vx, vy).as_vec2(), DVec2::new(wx, wy));
        Probe {
            a,
            b,
            x,
            y,
            i,
            j,
            small,
            short,
            big,
            flag,
            phase,
            v,
            w,
            out: [0.0; 8],
            wide: [0.0; 8],
            ints: [0; 8],
            tag: i.to_string(),
        }
    });
    prop::collection::vec(probe, 1..40)
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn float_operations_agree(probes in probes()) {
        check(arithmetic, KNOBS, &probes);
        check(transcendental, (), &probes);
        check(vectors, (), &probes);
    }

    #[test]
    fn integer_operations_and_casts_agree(probes in probes()) {
        check(integers, (), &probes);
        check(casts, KNOBS, &probes);
    }

    #[test]
    fn control_flow_and_draws_agree(probes in probes()) {
        check(control, KNOBS, &probes);
        check(draws, (), &probes);
    }

    #[test]
    fn the_reference_is_the_function_as_written(probes in probes()) {
        let stepped = run(control, KNOBS, &probes, *levels().last().unwrap());
        for (mut probe, stepped) in probes.into_iter().zip(stepped) {
            let () = control(&mut probe, &KNOBS);
            prop_assert_eq!(format!("{probe:?}"), format!("{stepped:?}"));
        }
    }

    #[test]
    fn min_max_and_clamp_mean_what_they_do_in_std(probes in probes()) {
        for (before, after) in probes.iter().zip(run(arithmetic, KNOBS, &probes, SimdLevel::Scalar)) {
            let expected = [before.a.min(before.b), before.a.max(before.b), before.a.clamp(-1.0, LIMIT)];
            prop_assert!(after.out[5..].iter().zip(expected).all(|(&a, b)| a == b || (a.is_nan() && b.is_nan())));
        }
    }
}

#[derive(Agent, Clone)]
struct Pair {
    top: i32,
    bottom: i32,
}

#[kernel]
fn divide(me: &mut Pair) {
    me.top /= me.bottom;
}

#[kernel]
fn look_up(me: &mut Pair) {
    me.top = [1, 2][me.top as usize];
}

#[test]
fn a_live_agent_that_divides_by_zero_or_indexes_outside_panics_on_every_level() {
    for level in levels() {
        for indexing in [false, true] {
            let outcome = std::panic::catch_unwind(|| {
                let mut pairs: Population<Pair> = Population::default();
                pairs.spawn(Pair { top: 2, bottom: 0 }).unwrap();
                with_context(Run::steps(1).simd(level), |ctx| {
                    if indexing { pairs.run(look_up, (), ctx) } else { pairs.run(divide, (), ctx) }
                })
            });
            assert!(outcome.is_err(), "{level}");
        }
    }
}

#[kernel]
fn more_vectors(me: &mut Probe, weights: &[f32; 3], scale: &i32, rng: &mut Draws) {
    let (u, cell) =
        (Vec3::new(me.a, me.b, me.v.x), (me.v.as_ivec2() / *scale).clamp(IVec2::splat(-999), IVec2::splat(999)));
    let v = (u.cross(rng.direction3()) * 2.0 - u.abs()).clamp_length(0.5, 2.0).lerp(Vec3::ONE, 0.25).max(-u);
    me.out = [v.x, v.y, v.z, v.dot(u), u.distance(v), u.normalize_or_zero().z, (u == v) as u8 as f32, 0.0];
    me.w = (2 * cell.perp() - cell.abs() + 1).as_dvec2();
    me.x = (u.as_dvec3() / 3.0).length();
    for k in 0..4 {
        // Past the end only for agents that do not get here.
        if k < 3 || cell.length_squared() < 0 {
            me.out[7] += weights[k] * me.out[k];
        }
    }
    for mut k in 1..=2 {
        k *= cell.x;
        me.ints[0] += k as i64;
    }
}

/// A cell whose kernels run on a register of bytes.
#[derive(Agent, Clone, Debug)]
struct Small {
    byte: u8,
    signed: i8,
    word: u16,
    short: i16,
    flag: bool,
    phase: Phase,
}

#[kernel]
fn bytes(me: &mut Small, _near: Around<Small>, rng: &mut Draws) {
    let (byte, signed, word, short) = (me.byte, me.signed, me.word, me.short);
    me.byte = (byte.wrapping_mul(word as u8) >> (byte % 8)).saturating_add(signed as u8) ^ (!byte << 3);
    me.signed = if signed > 0 { (short % signed as i16) as i8 } else { signed.saturating_sub(byte as i8) >> 2 };
    me.word = word.saturating_sub(byte as u16).max((short as f32 / signed as f32 * 70.0) as u16);
    me.short = short.wrapping_mul(signed as i16).wrapping_add((word as f64).sqrt() as i16) ^ me.phase as i16;
    me.flag ^= (word as u64) << 40 > (byte as u64) << 47 || rng.uniform(0.0_f32, 1.0) < 0.3;
    me.phase = match (me.phase, byte) {
        (Phase::Rest, 0..=99) => Phase::Split,
        (Phase::Split, _) if short <= signed as i16 => Phase::Grow,
        _ => me.phase,
    };
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn space_and_whole_vectors_and_uniform_loops(probes in probes()) {
        let probes: Vec<_> = probes.into_iter().map(|probe| Probe { ints: [0; 8], ..probe }).collect();
        check(more_vectors, (KNOBS.weights, 3), &probes);
    }

    #[test]
    fn narrow_packs(all in prop::collection::vec(any::<(u8, i8, u16, i16, bool)>(), 1..150)) {
        let after = |run| {
            let small = |cell: IVec2| {
                let (byte, signed, word, short, flag) = all[cell.x as usize];
                Small { byte, signed, word, short, flag, phase: [Phase::Rest, Phase::Grow, Phase::Split][word as usize % 3] }
            };
            let mut grid = CellGrid::torus(all.len(), 1, small(IVec2::ZERO)).unwrap();
            grid.fill_with(small);
            with_context(run, |ctx| grid.run_near(Moore(0), bytes, (), ctx)).unwrap();
            format!("{:?}", grid.iter().collect::<Vec<_>>())
        };
        for (_, run) in engines(all.len() % 40 == 27) {
            prop_assert_eq!(after(run), after(Run::steps(1).simd(SimdLevel::Scalar)));
        }
    }
}

mod gpu;
mod sums;
