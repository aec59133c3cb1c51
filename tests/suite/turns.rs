//! Agents that take turns: the orders, the hooks, and births and deaths in a round.

use siren::prelude::*;
use siren::testing::{Kit, binomial_band};

use crate::support::{assert_fails, on_threads, sorted, with_context};

#[derive(Agent, Clone, Default)]
struct Cat {
    diary: Vec<u64>,
    asleep: bool,
}

#[derive(Agent, Clone, Default)]
struct Dog {
    barks: u32,
}

#[component]
struct Yard {
    #[agents]
    cats: Population<Cat>,
    #[agents]
    dogs: Population<Dog>,
    #[schedule]
    schedule: Schedule<Wake<Dog>>,
    /// Who did what: `<` before a step, `c` or `d` for a step, and `>` after.
    heard: Vec<(char, u64)>,
}

impl Yard {
    fn with(cats: usize, dogs: usize) -> Self {
        let mut yard = Self::default();
        yard.cats.spawn_batch(cats, Cat::default).and(yard.dogs.spawn_batch(dogs, Dog::default)).unwrap();
        yard
    }

    fn hear(&mut self, what: char, id: u64) -> Result {
        self.heard.push((what, id));
        Ok(())
    }

    /// Takes what was heard, without the ids.
    fn story(&mut self) -> String {
        self.heard.drain(..).map(|(what, _)| what).collect()
    }

    /// The ids of the cats that act in a round of `act`.
    fn round(&mut self, mut act: impl FnMut(&mut Cat, &mut Self, &mut Turn) -> Result) -> Result<Vec<u64>> {
        let mut acted = Vec::new();
        with_context(Run::steps(1), |ctx| {
            self.take_turns_with(Order::ById, ctx, |cat, yard, turn| {
                acted.push(turn.id().get());
                act(cat, yard, turn)
            })
        })?;
        Ok(acted)
    }
}

impl Behavior<Yard> for Cat {
    fn before_step(&mut self, yard: &mut Yard, turn: &mut Turn) -> Result {
        yard.hear('<', turn.id().get())
    }

    fn step(&mut self, yard: &mut Yard, turn: &mut Turn) -> Result {
        self.diary.push(turn.step());
        yard.hear('c', turn.id().get())
    }

    fn after_step(&mut self, yard: &mut Yard, turn: &mut Turn) -> Result {
        yard.hear('>', turn.id().get())
    }

    fn is_stopped(&self, _: &Yard) -> bool {
        self.asleep
    }
}

impl Behavior<Yard> for Dog {
    fn step(&mut self, yard: &mut Yard, turn: &mut Turn) -> Result {
        self.barks += 1;
        yard.hear('d', turn.id().get())
    }

    fn is_stopped(&self, _: &Yard) -> bool {
        self.barks == 3
    }
}

impl Model for Yard {
    fn before_step(&mut self, _: &mut Context) -> Result {
        self.hear('[', 0)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<Cat>(Order::Shuffled, ctx)
    }

    fn after_step(&mut self, _: &mut Context) -> Result {
        self.hear(']', 0)
    }
}

fn after(steps: u64, yard: Yard) -> Result<Yard> {
    let mut run = Run::steps(steps).init(yard)?;
    while run.step()? {}
    run.component::<Yard>("yard").cloned()
}

#[test]
fn the_models_hooks_enclose_its_events_and_its_step() -> Result {
    let mut yard = Yard::with(1, 1);
    yard.schedule.schedule_repeating(0.0, 0.5, 0, Wake::new(AgentId::new(0)))?;
    let mut yard = after(3, yard)?;
    assert_eq!(yard.story(), "[dd<c>][d<c>][<c>]");
    assert!(yard.schedule.is_empty(), "a stopped agent's repeating turn ends");
    Ok(())
}

#[test]
fn an_agent_keeps_what_it_owns() -> Result {
    assert!(after(5, Yard::with(3, 0))?.cats.iter().all(|cat| *cat.diary == [1, 2, 3, 4, 5]));
    Ok(())
}

#[test]
fn each_order_is_what_it_says() -> Result {
    with_context(Run::steps(1), |ctx| {
        let mut yard = Yard::with(4, 2);
        // The lanes are now out of id order.
        yard.cats.remove(AgentId::new(0));
        yard.cats.edit(AgentId::new(2), |cat| cat.asleep = true)?;
        yard.take_turns::<(Dog, Cat)>(Order::ById, ctx)?;
        assert_eq!(Vec::from_iter(yard.heard.iter().map(|heard| heard.1)), [0, 1, 1, 1, 1, 3, 3, 3]);
        assert_eq!(yard.story(), "dd<c><c>");
        yard.take_turns::<(Cat, Dog)>(Order::ByType, ctx)?;
        assert_eq!(yard.story(), "<c><c>dd");
        yard.take_turns::<Cat>(Order::Staged, ctx)?;
        assert_eq!(yard.story(), "<<cc>>");
        yard.take_turns::<(Cat, Dog)>(Order::Staged, ctx)?;
        let story = yard.story();
        assert!(
            story.starts_with("<<") && story.ends_with(">>") && sorted(story[2..6].chars()) == ['c', 'c', 'd', 'd']
        );
        Ok(())
    })
}

#[test]
fn a_shuffle_makes_every_order_as_likely() -> Result {
    let mut counts = std::collections::HashMap::<_, u64>::new();
    with_context(Run::steps(1), |ctx| {
        (0..6_000).try_for_each(|_| {
            let mut yard = Yard::with(1, 2);
            yard.take_turns::<(Cat, Dog)>(Order::Shuffled, ctx).map(|()| *counts.entry(yard.heard).or_default() += 1)
        })
    })?;
    assert!(counts.len() == 6 && counts.values().all(|count| binomial_band(6_000, 1.0 / 6.0).contains(count)));
    Ok(())
}

#[test]
fn agents_that_remove_themselves_each_have_one_turn() -> Result {
    for by_id in [false, true] {
        let mut yard = Yard::with(10, 0);
        let acted = yard.round(|_, yard, turn| {
            if by_id {
                drop(yard.cats.remove(turn.id()))
            } else {
                turn.die()
            }
            Ok(())
        })?;
        assert_eq!((acted, yard.cats.len()), (Vec::from_iter(0..10), 0));
    }
    Ok(())
}

#[test]
fn an_agent_that_is_removed_loses_its_turn_and_nobody_else_does() -> Result {
    let mut yard = Yard::with(5, 0);
    let acted = yard.round(|cat, yard, turn| {
        // The last cat takes the slot of its victim while it is acting.
        yard.cats.remove(AgentId::new([2, 9, 9, 9, 0][turn.id().get() as usize]));
        yard.cats.remove(AgentId::new([9, 9, 9, 1, 9][turn.id().get() as usize]));
        cat.diary.push(turn.id().get());
        Ok(())
    })?;
    assert_eq!(acted, [0, 1, 3, 4]);
    assert_eq!(
        Vec::from_iter(yard.cats.iter().map(|cat| (cat.id.get(), cat.diary.clone()))),
        [(3, vec![3]), (4, vec![4])]
    );
    Ok(())
}

#[test]
fn a_newborn_first_acts_in_the_next_round() -> Result {
    let mut yard = Yard::with(2, 0);
    assert_eq!(yard.round(|cat, yard, _| yard.cats.spawn(cat.clone()).map(drop))?, [0, 1]);
    assert_eq!(yard.round(|_, _, _| Ok(()))?, [0, 1, 2, 3]);
    Ok(())
}

#[test]
fn what_would_be_lost_when_the_turn_ends_is_refused() -> Result {
    let mut yard = Yard::with(2, 0);
    assert_fails(yard.round(|_, yard, turn| yard.cats.edit(turn.id(), |_| ())), &["turn of `Cat` 0", "change `self`"]);
    assert_fails(
        yard.round(|_, yard, turn| yard.cats.update(turn, |_, _| ())),
        &["while one of them is having its turn"],
    );
    assert_fails(yard.round(|_, yard, turn| yard.take_turns::<Cat>(Order::ById, turn)), &["another turn"]);
    assert_eq!(yard.round(|_, _, _| Ok(()))?, [0, 1]);
    let replace = |_: &mut Cat, yard: &mut Yard, _: &mut Turn| {
        yard.cats = Population::default();
        Ok(())
    };
    assert_fails(yard.round(replace), &["replaced"]);
    Ok(())
}

#[test]
fn retain_removes_even_the_agent_whose_turn_it_is() -> Result {
    let mut yard = Yard::with(4, 0);
    let acted = yard.round(|_, yard, turn| {
        yard.cats.retain(|_| turn.id().get() != 3);
        Ok(())
    })?;
    assert_eq!((acted.len(), yard.cats.ids()), (4, vec![]));
    Ok(())
}

#[derive(Agent, Clone)]
struct Hare {
    #[agent(position)]
    cell: IVec2,
    met: u64,
}

/// Hares wander, breed and die. From the step `curious` on, each notes who came last to its cell.
#[component]
struct Heath {
    #[param(default = 2_000)]
    count: usize,
    #[param]
    curious: u64,
    #[agents]
    hares: Population<Hare, DenseGrid2D>,
    /// Saving it builds the index between rounds.
    #[output(self.hares.at(IVec2::ZERO).count())]
    in_the_corner: usize,
}

impl Behavior<Heath> for Hare {
    fn step(&mut self, heath: &mut Heath, turn: &mut Turn) -> Result {
        self.cell = heath.hares.space().random_step(self.cell, Moore(1), turn);
        if turn.step() >= heath.curious && turn.chance(0.5) {
            let other = heath.hares.at(self.cell).next();
            assert!(other.as_ref().is_none_or(|other| other.cell == self.cell));
            self.met += other.map_or(0, |other| other.id.get());
        }
        match turn.below(10) {
            0 => turn.die(),
            1 => _ = heath.hares.spawn(self.clone())?,
            _ => {}
        }
        Ok(())
    }
}

impl Model for Heath {
    fn init(&mut self, ctx: &mut Context) -> Result {
        let grid = DenseGrid2D::torus(30, 30)?;
        self.hares = Population::new(grid);
        self.hares.spawn_batch(self.count, || Hare { cell: grid.random_cell(ctx.rng()), met: 0 })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<Hare>(Order::Shuffled, ctx)
    }
}

#[test]
fn looking_between_rounds_changes_nothing() -> Result {
    Kit::default().check_all([0, 3].map(|curious| (curious, Heath { curious, ..Default::default() })))
}

#[test]
fn births_and_deaths_do_not_depend_on_threads() {
    let run = || Run::steps(4).seed(1).solve(Heath { count: 100_000, ..Default::default() }).unwrap().digest().unwrap();
    assert_eq!(on_threads(1, run), on_threads(7, run));
}
