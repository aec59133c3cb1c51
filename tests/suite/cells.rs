//! Cell grids against brute force, on every back end.

use proptest::prelude::*;
use siren::SimdLevel;
use siren::passes::CellKernel;
use siren::prelude::*;
use siren::testing::binomial_band;

use crate::support::{assert_fails, cases, engines, offsets, reaches, with_context};

#[derive(Debug, Clone)]
struct World {
    size: IVec2,
    wraps: bool,
    reach: Reach,
    seed: u64,
}

fn worlds() -> impl Strategy<Value = World> {
    let width = prop_oneof![1..6, 29..36, 60..70, 95..140];
    (width, prop_oneof![1..5, 5..24], any::<bool>(), reaches(), any::<u64>())
        .prop_map(|(width, height, wraps, reach, seed)| World { size: IVec2::new(width, height), wraps, reach, seed })
}

impl World {
    /// A number that follows from the cell.
    fn noise(&self, cell: IVec2) -> u64 {
        let mixed = (self.seed ^ (cell.x as u64) << 20 ^ cell.y as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32
    }

    fn grid<C: siren::Cell>(&self, make: impl Fn(u64) -> C) -> CellGrid<C> {
        let new = if self.wraps { CellGrid::torus } else { CellGrid::bounded };
        let mut grid = new(self.size.x, self.size.y, make(self.seed >> 32)).unwrap();
        grid.fill_with(|cell| make(self.noise(cell)));
        grid
    }

    /// What `at` should find.
    fn at(&self, cell: IVec2) -> u64 {
        let wrapped = cell.rem_euclid(self.size);
        if self.wraps || wrapped == cell { self.noise(wrapped) } else { self.seed >> 32 }
    }

    /// Steps a grid on every level, and compares each cell with `expected`, which gets a way to look around and the neighbours.
    fn check<C: siren::Cell + PartialEq + std::fmt::Debug>(
        &self,
        make: impl Fn(u64) -> C + Copy,
        step: impl Fn(&mut CellGrid<C>, &mut Context) -> Result,
        expected: impl Fn(&dyn Fn(i32, i32) -> C, Vec<C>) -> C,
    ) {
        let wanted = |cell: IVec2| {
            let near =
                offsets(self.size, self.wraps, cell, self.reach).into_iter().map(|offset| make(self.at(cell + offset)));
            expected(&|dx, dy| make(self.at(cell + IVec2::new(dx, dy))), near.collect())
        };
        let wanted: Vec<_> = self.grid(make).cells().map(wanted).collect();
        for (level, run) in engines(self.seed % 9 == 3) {
            let mut grid = self.grid(make);
            with_context(run, |ctx| step(&mut grid, ctx)).unwrap();
            for ((cell, value), wanted) in grid.iter().zip(&wanted) {
                assert_eq!(&value, wanted, "at {cell} on {level}");
            }
        }
    }

    fn looks_aside(&self) -> bool {
        !offsets(IVec2::splat(9), true, IVec2::ZERO, self.reach).is_empty()
    }
}

/// Bit `2 * count + own` of the table is the next state.
#[kernel]
fn totalistic(me: bool, near: Around<bool>, table: &u64) -> bool {
    *table >> ((2 * near.count(true) + me as u32) % 64) & 1 == 1
}

#[kernel]
fn majority(me: bool, near: Around<bool>) -> bool {
    let mut votes = 0;
    for other in near {
        votes += if other { 1 } else { -1 };
    }
    votes > 0 || (votes == 0 && me)
}

#[kernel]
fn lopsided(me: bool, near: Around<bool>) -> bool {
    near.at(-1, 0) ^ (me || near.at(1, 1)) ^ (near.at(0, -1) && near.count(false) > 2)
}

#[derive(Choice, Clone, Copy, Debug, PartialEq)]
enum Hand {
    Rock = 5,
    Paper = 1,
    Scissors = 300,
}

const HANDS: [Hand; 3] = [Hand::Rock, Hand::Paper, Hand::Scissors];

#[kernel]
fn beats(hand: Hand) -> Hand {
    match hand {
        Hand::Rock => Hand::Paper,
        Hand::Paper => Hand::Scissors,
        Hand::Scissors => Hand::Rock,
    }
}

#[kernel]
fn invade(me: Hand, near: Around<Hand>) -> Hand {
    if 3 * near.count(beats(me)) > near.degree() { beats(me) } else { me }
}

#[kernel]
fn blur(me: u8, near: Around<u8>) -> u8 {
    let mut sum = me;
    for other in near {
        sum = sum.wrapping_mul(3).wrapping_add(other >> 1);
    }
    sum ^ near.count(me) as u8
}

#[derive(Agent, Clone, Debug, PartialEq)]
struct Patch {
    water: f32,
    wind: i8,
    name: String,
}

#[kernel]
fn soak(me: &mut Patch, near: Around<Patch>) {
    for other in near {
        me.water += other.water / 4.0;
    }
    me.wind = near.at(me.wind as i32, 1).wind;
}

proptest! {
    #![proptest_config(cases(96))]

    #[test]
    fn any_two_state_rule_matches_brute_force(world in worlds(), table: u64, life_like: bool) {
        let (world, alive) = (World { reach: if life_like { Moore(1) } else { world.reach }, ..world }, |n| n % 2 == 0);
        let count = |near: &[bool]| near.iter().filter(|&&alive| alive).count();
        world.check(
            alive,
            |grid, ctx| grid.run_near(world.reach, totalistic, table, ctx),
            |at, near| table >> ((2 * count(&near) + usize::from(at(0, 0))) % 64) & 1 == 1,
        );
        world.check(
            alive,
            |grid, ctx| grid.run_near(world.reach, majority, (), ctx),
            |at, near| 2 * count(&near) + usize::from(at(0, 0)) > near.len(),
        );
        if world.looks_aside() {
            world.check(
                alive,
                |grid, ctx| grid.run_near(world.reach, lopsided, (), ctx),
                |at, near| at(-1, 0) ^ (at(0, 0) || at(1, 1)) ^ (at(0, -1) && near.len() - count(&near) > 2),
            );
        }
    }

    #[test]
    fn enums_numbers_and_structs_match_brute_force(world in worlds()) {
        let hand = |at: &dyn Fn(i32, i32) -> Hand, near: Vec<Hand>| {
            let winner = beats(at(0, 0));
            if 3 * near.iter().filter(|&&other| other == winner).count() > near.len() { winner } else { at(0, 0) }
        };
        world.check(|n| HANDS[n as usize % 3], |grid, ctx| grid.run_near(world.reach, invade, (), ctx), hand);
        world.check(
            |n| HANDS[n as usize % 3],
            |grid, ctx| grid.update_near(world.reach, ctx, |me, near, _| *me = invade(*me, near)),
            hand,
        );
        world.check(|n| n as u8 % 7 * 40, |grid, ctx| grid.run_near(world.reach, blur, (), ctx), |at, near| {
            let sum = near.iter().fold(at(0, 0), |sum, other| sum.wrapping_mul(3).wrapping_add(other >> 1));
            sum ^ near.iter().filter(|&&other| other == at(0, 0)).count() as u8
        });
        if world.looks_aside() {
            let patch = |n: u64| Patch { water: (n % 1000) as f32 / 7.0, wind: (n % 3) as i8 - 1, name: (n % 5).to_string() };
            world.check(patch, |grid, ctx| grid.run_near(world.reach, soak, (), ctx), |at, near| Patch {
                water: near.iter().fold(at(0, 0).water, |water, other| water + other.water / 4.0),
                wind: at(at(0, 0).wind.into(), 1).wind,
                ..at(0, 0)
            });
        }
    }

    #[test]
    fn chances_are_the_same_on_bits_on_bytes_and_one_by_one(world in worlds(), p in prop_oneof![0.0..1.0_f64, Just(0.5), Just(1e-3)]) {
        agree(&world, |grid, ctx| grid.run_near(world.reach, gamble, p, ctx));
        agree(&world, |grid, ctx| grid.run_near(world.reach, gamble_with_dice, p, ctx));
    }
}

/// Several chances, some of them certain, whose number differs from cell to cell.
#[kernel]
fn gamble(me: Hand, near: Around<Hand>, p: &f64, rng: &mut Draws) -> Hand {
    let share = near.count(Hand::Rock).min(3) as f32 / 3.0;
    if me == Hand::Paper && rng.chance(share) {
        return Hand::Rock;
    }
    if rng.chance(*p) && !rng.chance(0.25_f32) { beats(me) } else { me }
}

#[kernel]
fn gamble_with_dice(me: Hand, near: Around<Hand>, p: &f64, rng: &mut Draws) -> Hand {
    if rng.below(6) == 0 { Hand::Scissors } else { gamble(me, near, p, rng) }
}

fn agree(world: &World, step: impl Fn(&mut CellGrid<Hand>, &mut Context) -> Result) {
    let after = |run: Run| {
        let mut grid = world.grid(|n| HANDS[n as usize % 3]);
        with_context(run.seed(world.seed), |ctx| step(&mut grid, ctx)).unwrap();
        grid.iter().collect::<Vec<_>>()
    };
    let reference = after(Run::steps(1).simd(SimdLevel::Scalar));
    for (level, run) in engines(world.seed % 12 == 3) {
        assert_eq!(after(run), reference, "{level}");
    }
}

fn stepped<C: siren::Cell, K: CellKernel<C>>(
    mut grid: CellGrid<C>,
    reach: Reach,
    kernel: K,
    given: siren::passes::Given<'_, K::Parameters, siren::__private::Record<C>>,
) -> Result<CellGrid<C>> {
    with_context(Run::steps(1), |ctx| grid.run_near(reach, kernel, given, ctx)).map(|()| grid)
}

#[kernel]
fn coin(_me: bool, _near: Around<bool>, p: &f64, rng: &mut Draws) -> bool {
    rng.chance(*p)
}

#[test]
fn chances_have_their_rates_and_neighbours_are_independent() {
    for p in [0.0, 1e-5, 1.0 / 256.0, 0.3, 0.5, 0.999, 1.0] {
        let grid = stepped(CellGrid::torus(1500, 700, false).unwrap(), Moore(0), coin, p).unwrap();
        assert!(binomial_band(grid.area(), p).contains(&(grid.count(|heads| heads) as u64)), "{p}");
        // Disjoint pairs: in one word, in two words, and in two rows.
        for offset in [IVec2::X, IVec2::new(33, 0), IVec2::Y] {
            let firsts = || grid.cells().filter(|cell| if offset.y == 0 { cell.x % 2 == 0 } else { cell.y % 2 == 0 });
            let both = firsts().filter(|&cell| grid.at(cell) && grid.get(cell + offset) == Some(true)).count();
            assert!(binomial_band(firsts().count() as u64, p * p).contains(&(both as u64)), "{p} at {offset}");
        }
    }
}

#[kernel]
fn how_many(_me: u32, near: Around<u32>) -> u32 {
    near.degree()
}

#[test]
fn a_small_torus_has_each_neighbour_once_and_never_the_centre() {
    let sizes =
        |grid, reach| stepped(grid, reach, how_many, ()).unwrap().tally(|size| size).into_iter().collect::<Vec<_>>();
    assert_eq!(sizes(CellGrid::torus(3, 3, 0).unwrap(), Moore(2)), [(8, 9)]);
    assert_eq!(sizes(CellGrid::torus(1, 1, 9).unwrap(), Moore(u32::MAX)), [(0, 1)]);
    assert_eq!(sizes(CellGrid::bounded(3, 3, 0).unwrap(), Moore(1)), [(3, 4), (5, 4), (8, 1)]);
    assert_eq!(sizes(CellGrid::torus(40, 40, 0).unwrap(), Moore(10)), [(440, 1600)]);
}

#[kernel]
fn far_look(_me: bool, near: Around<bool>) -> bool {
    near.at(-40, 3) && near.count(true) % 2 == 0
}

#[test]
fn a_radius_of_more_than_a_word_works_on_bits() {
    for wraps in [false, true] {
        let world = World { size: IVec2::new(100, 7), wraps, reach: VonNeumann(40), seed: 3 };
        let expected =
            |at: &dyn Fn(i32, i32) -> bool, near: Vec<bool>| at(-40, 3) && near.iter().filter(|&&x| x).count() % 2 == 0;
        world.check(|n| n % 2 == 0, |grid, ctx| grid.run_near(world.reach, far_look, (), ctx), expected);
    }
}

#[kernel]
fn share_out(me: bool, near: Around<bool>) -> bool {
    me && 16 / near.count(true) == 2
}

#[test]
fn a_case_that_would_panic_does_not_until_it_arises() {
    assert_eq!(stepped(CellGrid::torus(50, 50, true).unwrap(), Moore(1), share_out, ()).unwrap().count(|x| x), 2500);
    let mut lonely = CellGrid::torus(50, 50, false).unwrap();
    lonely.set(IVec2::ONE, true);
    assert!(std::panic::catch_unwind(|| stepped(lonely, Moore(1), share_out, ())).is_err());
}

#[test]
#[should_panic(expected = "`at(-1, 0)` is beyond the radius of this pass, which is 0")]
fn a_look_beyond_the_radius_panics() {
    let _ = stepped(CellGrid::torus(5, 5, true).unwrap(), Moore(0), lopsided, ());
}

#[kernel]
fn drink(me: bool, near: Around<bool>, damp: &Layer<f32>, drunk: &mut Layer<u32>) -> bool {
    drunk.add(near.cell() / 2, 1);
    me || damp[near.cell()] > 0.5
}

#[test]
fn cells_read_layers_and_deposit_on_them() {
    let (mut damp, mut drunk) =
        (DenseNumberGrid2D::torus(70, 6, 0.0).unwrap(), DenseNumberGrid2D::torus(35, 3, 0).unwrap());
    damp.fill_with(|cell| (cell.x % 2) as f32);
    let grid = stepped(CellGrid::like(&damp, false).unwrap(), Moore(0), drink, (&damp, &mut drunk)).unwrap();
    assert!(grid.iter().all(|(cell, wet)| wet == (cell.x % 2 == 1)));
    assert_eq!(drunk.values(), [4; 105]);
}

#[test]
fn sizes_and_reaches_that_make_no_sense_are_refused() {
    assert_fails(CellGrid::torus(0, 5, false), &["from 1 to 1000000000", "not 0 and 5"]);
    assert_fails(CellGrid::torus(-1, u64::MAX, 0.0), &["not -1 and"]);
    assert_fails(CellGrid::torus(1_000_000_000, 1_000_000_000, false), &["not enough memory", "GB"]);
    assert_fails(CellGrid::torus(1_000_000, 1_000_000, 0.0), &["not enough memory"]);
    assert_fails(stepped(CellGrid::default(), Moore(1), majority, ()), &["make it in `init`"]);
    assert_fails(stepped(CellGrid::torus(5000, 1, true).unwrap(), Moore(2000), majority, ()), &["from 0 to 1000"]);
    assert_fails(stepped(CellGrid::torus(5, 5, true).unwrap(), Euclidean(f64::NAN), majority, ()), &["NaN"]);
}

#[component]
struct Board {
    #[agents]
    hands: CellGrid<Hand>,
    #[state]
    height: DenseNumberGrid2D<f32>,
}

impl Model for Board {
    fn init(&mut self, _: &mut Context) -> Result {
        self.hands = CellGrid::torus(3, 2, Hand::Rock)?;
        self.hands.set(IVec2::new(1, 1), Hand::Paper);
        self.height = DenseNumberGrid2D::like(&self.hands, 0.0)?;
        Ok(())
    }

    fn step(&mut self, _: &mut Context) -> Result {
        self.height[IVec2::X] += 1.0;
        Ok(())
    }
}

#[test]
fn lanes_and_grids_are_variables_that_are_saved_only_when_named() -> Result {
    let problem = connect! {
        let a: Board;
        let b: Board;
        a.hands.value[4] -> b.hands.value[0];
        a.height -> b.height;
    };
    assert!(Run::steps(1).solve(&problem)?.last::<DenseNumberGrid2D<f32>>("b.height").is_err());
    let solution = Run::steps(3).save(["b.hands.value", "b.height"]).solve(problem)?;
    assert_eq!(solution.last::<Vec<Hand>>("b.hands.value")?, [1, 0, 0, 0, 1, 0].map(|i| HANDS[i]));
    let height = solution.last::<DenseNumberGrid2D<f32>>("b.height")?;
    assert_eq!((height.values(), height.is_torus()), (&[0.0, 3.0, 0.0, 0.0, 0.0, 0.0][..], true));
    Ok(())
}
