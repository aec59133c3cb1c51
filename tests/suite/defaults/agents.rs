//! Agents: their digests, turns, parents, bounds and integers.

use std::collections::{BTreeMap, HashMap, VecDeque};

use proptest::prelude::*;
use siren::prelude::*;

use super::{Leak, assert_close};
use crate::folder::Folder;
use crate::support::{assert_fails, cases, engines, levels, with_context};

#[derive(Clone, Default, Stored)]
struct Ledger {
    debt: f64,
}

#[derive(Agent, Clone, Default)]
struct Clerk {
    pair: (u8, f32),
}

#[component]
struct Office {
    #[param]
    change: u32,
    #[agents]
    clerks: Population<Clerk>,
    ledger: Ledger,
    sorted: BTreeMap<u32, f64>,
    hashed: HashMap<u32, f64>,
    queue: VecDeque<u8>,
}

impl Model for Office {
    fn init(&mut self, _: &mut Context) -> Result {
        let change = std::mem::take(&mut self.change);
        let is = |case: u32| u8::from(change == case);
        self.ledger.debt = is(1).into();
        self.sorted.insert(1, is(2).into());
        self.hashed.extend((0..50).map(|key| (key, is(3).into())));
        self.queue.push_back(is(4));
        self.clerks.spawn(Clerk { pair: (is(5), 0.0) }).map(drop)
    }
}

#[test]
fn the_digest_sees_whatever_a_checkpoint_holds() {
    let digest = |change| Run::steps(0).init(Office { change, ..Office::default() }).unwrap().digest();
    assert_eq!(digest(0), digest(0));
    assert_eq!(std::collections::BTreeSet::from_iter((0..6).map(digest)).len(), 6);
}

#[derive(Agent, Clone)]
struct Walker {
    #[agent(position)]
    cell: IVec2,
    bag: Vec<u32>,
}

#[component]
struct Square {
    #[param]
    looks_first: bool,
    #[param]
    culls: bool,
    #[agents]
    walkers: Population<Walker, DenseGrid2D>,
    #[state]
    seen: usize,
    #[state]
    carried: u64,
    #[output(self.walkers.len())]
    left: usize,
}

impl Behavior<Square> for Walker {
    fn step(&mut self, square: &mut Square, turn: &mut Turn) -> Result {
        if !square.looks_first {
            self.cell.x += 3;
        }
        square.seen += square.walkers.neighbors(turn.id(), Moore(1)).count();
        if square.looks_first {
            self.cell.x += 3;
        }
        square.carried += square.walkers.sum(|walker| walker.bag.iter().sum::<u32>());
        if square.culls {
            square.walkers.retain(|walker| walker.bag.len() > 1);
        }
        Ok(())
    }
}

impl Model for Square {
    fn init(&mut self, _: &mut Context) -> Result {
        self.walkers = Population::new(DenseGrid2D::torus(20, 20)?);
        self.walkers.spawn(Walker { cell: IVec2::new(0, 0), bag: vec![5] })?;
        self.walkers.spawn(Walker { cell: IVec2::new(4, 0), bag: vec![10, 20] }).map(drop)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<Walker>(Order::ById, ctx)
    }
}

#[test]
fn an_agent_that_moves_and_then_asks_for_the_neighbours_of_its_id_fails_the_run() {
    assert_fails(
        Run::steps(1).solve(Square::default()),
        &["the turn of `Walker` 0", "it moved", "within(self.position"],
    );
}

#[test]
fn an_agent_is_whole_in_its_own_turn_and_retain_judges_it() {
    let square = Square { looks_first: true, ..Square::default() };
    let solution = Run::steps(1).solve(square.clone()).unwrap();
    assert_eq!((solution.last::<u64>("carried").unwrap(), solution.last::<usize>("seen").unwrap()), (70, 1));
    let culled = Run::steps(1).solve(Square { culls: true, ..square }).unwrap();
    assert_eq!((culled.last::<u64>("carried").unwrap(), culled.last::<usize>("left").unwrap()), (35 + 30, 1));
}

#[derive(Agent, Clone)]
struct Yeast {
    #[agent(position)]
    pos: Vec2,
    /// Its own id as of its last edit, which a child copies.
    tag: u64,
}

#[kernel]
fn bud(me: &mut Yeast, near: Neighbors<Yeast>, odds: &[f32; 2], fate: &mut Fate<Yeast>, rng: &mut Draws) {
    for other in near {
        me.pos -= 0.1 * other.offset;
    }
    me.pos += rng.direction();
    if rng.chance(odds[0]) {
        fate.spawn(me);
    }
    if rng.chance(odds[1]) {
        fate.die();
    }
}

#[component]
struct Culture {
    #[agents]
    cells: Population<Yeast, Field2D>,
}

impl Behavior<Culture> for Yeast {
    fn step(&mut self, culture: &mut Culture, turn: &mut Turn) -> Result {
        culture.cells.spawn(Yeast { tag: turn.id().get(), ..*self }).map(drop)
    }
}

impl Model for Culture {
    fn init(&mut self, _: &mut Context) -> Result {
        self.cells = Population::new(Field2D::bounded(500.0, 500.0)?);
        self.cells.spawn(Yeast { pos: Vec2::ZERO, tag: 0 }).map(drop)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        match ctx.step() {
            1 => self.cells.run_near(1.0, bud, [1.0, 0.0], ctx),
            2 => self.cells.update(ctx, |cell, _| cell.spawn(cell.to_agent())),
            3 => self.cells.edit_each(|cell| cell.spawn(cell.to_agent())),
            4 => self.take_turns::<Yeast>(Order::Shuffled, ctx),
            _ => Ok(()),
        }
    }
}

#[test]
fn a_daughter_starts_as_her_mother_however_she_was_born() {
    let problem = connect! {
        let culture: Culture;
        let ages: Duplicated<Leak> = Duplicated::new(Leak { u: 1.0, ..Leak::default() });
        culture.#parents -> ages.#parents;
    };
    for level in levels() {
        let ages: Vec<f64> =
            Run::steps(5).simd(level).save(["ages.x"]).solve(&problem).unwrap().last("ages.x").unwrap();
        assert_eq!(ages.len(), 16);
        ages.into_iter().for_each(|age| assert_close(age, 5.0, 1e-12));
    }
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn parents_follow_their_children_through_sorts_and_deaths(count in 1..6000_usize, births in 0.0..0.8_f32, deaths in 0.0..0.6_f32) {
        let (mut cells, mut known) = (Population::new(Field2D::torus(500.0, 500.0).unwrap()), HashMap::new());
        with_context(Run::steps(1), |ctx| {
            cells.scatter(count, ctx.rng(), |pos, _, _| Yeast { pos, tag: 0 }).unwrap();
            known.extend(cells.ids().into_iter().map(|id| (id, None)));
            for _ in 0..3 {
                cells.edit_each(|cell| cell.tag = cell.id.get()).unwrap();
                cells.run_near(2.0, bud, [births, deaths], ctx).unwrap();
                for cell in cells.iter() {
                    assert_eq!(cells.parent(cell.id), *known.entry(cell.id).or_insert(Some(AgentId::new(cell.tag))));
                }
            }
        });
    }
}

#[test]
fn a_new_agent_beyond_a_wall_is_an_error() {
    let mut cells = Population::new(Field2D::bounded(10.0, 5.0).unwrap());
    let words = ["(12, 3)", "from (0, 0) to (10, 5)"];
    assert_fails(cells.spawn(Yeast { pos: Vec2::new(12.0, 3.0), tag: 0 }), &words);
    assert_fails(
        cells.load(Folder::new().write("cells.csv", "x,y,tag\n10,5,0\n12,3,0\n")),
        &[words[0], words[1], "line 3"],
    );
    assert_fails(cells.load(Folder::new().write("cells.csv", "id,x,y,tag\n9,12,3,0\n")), &words);
    assert_eq!(cells.len(), 1);
    let mut walkers = Population::new(DenseGrid2D::bounded(4, 4).unwrap());
    assert_fails(walkers.spawn(Walker { cell: IVec2::new(4, 0), bag: Vec::new() }), &["[4, 0]", "[0, 0] to [3, 3]"]);
}

#[test]
fn a_field_too_large_for_its_floats_is_refused_unless_that_is_wanted() {
    assert_fails(Field2D::bounded(1e7_f32, 1e7), &["up to 1 apart", "`f64`", "coarse_bounded"]);
    assert_fails(Field3D::torus(1.0_f32, 131_073.0, 1.0), &["`f64`"]);
    assert!(Field2D::torus(131_072.0_f32, 1.0).is_ok() && Field2D::bounded(1e7_f64, 1e7).is_ok());
    assert!(Field2D::coarse_bounded(1e7_f32, 1e7).is_ok());
}

#[derive(Agent, Clone, Default)]
struct Tally {
    byte: u8,
    signed: i32,
    long: u64,
    turns: u32,
}

#[component]
struct Tallies {
    #[param]
    case: u32,
    #[param]
    turns: u32,
    #[agents]
    tallies: Population<Tally>,
}

#[kernel]
fn reckon(me: &mut Tally, p: &TalliesParams) {
    for _ in 0..me.turns {
        match p.case {
            0 => me.byte += 1,
            1 => me.byte = (me.byte - 1).min(9),
            2 => me.signed *= -2,
            3 => me.long = (me.long * 3).max(1),
            4 => me.signed -= 1 << 30,
            _ => me.byte = me.byte.wrapping_add(1),
        }
    }
}

impl Model for Tallies {
    fn init(&mut self, _: &mut Context) -> Result {
        self.tallies.spawn_batch(3, || Tally { byte: 2, signed: 1, long: 1, turns: self.turns })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.tallies.run(reckon, self.params(), ctx)
    }
}

#[test]
fn an_integer_that_overflows_in_a_kernel_fails_the_run_just_when_it_does() {
    for (_, run) in engines(true) {
        let solve = |case, turns| run.solve(Tallies { case, turns, ..Tallies::default() });
        for (case, most, cure) in [
            (0, 253, "wrapping_add"),
            (1, 2, "wrapping_sub"),
            (2, 31, "wrapping_mul"),
            (3, 40, "wrapping_mul"),
            (4, 2, "wrapping_sub"),
        ] {
            solve(case, most).unwrap();
            assert_fails(solve(case, most + 1), &["`reckon`", "overflowed", cure]);
        }
        solve(5, 1000).unwrap();
    }
}
