//! Acting on others in a pass: offers, timers and records.

use siren::prelude::*;
use siren::testing::{Kit, binomial_band};

use crate::support::{assert_fails, engines, on_threads, with_context};

#[derive(Agent, Clone)]
struct Trader {
    #[agent(position)]
    pos: Vec2,
    coins: u32,
    best_bidder: Option<AgentId>,
    is_resting: bool,
}

#[derive(Record, Clone)]
struct Payment {
    from: AgentId,
    to: AgentId,
    amount: u32,
}

#[kernel]
fn pay(me: &mut Trader, to: AgentId, offers: &mut Offers<u32>, rng: &mut Draws) -> u32 {
    let amount = rng.below(me.coins / 2 + 1);
    me.coins -= amount;
    offers.offer_ranked(me.id, to, -(amount as f64), amount);
    amount
}

#[kernel]
fn trade(
    me: &mut Trader,
    near: Neighbors<Trader>,
    offers: &mut Offers<u32>,
    log: &mut Records<Payment>,
    rests: &mut Timers<bool>,
    now: Now,
    rng: &mut Draws,
) {
    for other in near {
        if !me.is_resting && rng.chance(0.3) {
            let amount = pay(me, other.id, offers, rng);
            log.push(now.time, Payment { from: me.id, to: other.id, amount });
        }
    }
    if me.coins < 20 && !me.is_resting {
        me.is_resting = true;
        rests.set(me.id, now.time + 2.0, false);
    }
}

#[component]
struct Market {
    #[agents]
    traders: Population<Trader, Field2D>,
    rests: Timers<bool>,
    #[records]
    payments: Records<Payment>,
    #[output(self.traders.sum(|trader| trader.coins))]
    coins: u64,
}

impl Model for Market {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.traders = Population::new(Field2D::torus(20.0, 20.0)?);
        self.traders.scatter(900, ctx.rng(), |pos, _, _| Trader {
            pos,
            coins: 100,
            best_bidder: None,
            is_resting: false,
        })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.traders.apply(self.rests.due(ctx), |me, due| me.is_resting = due.value)?;
        let mut offers = Offers::new(ctx);
        self.traders.run_near(1.0, trade, (&mut offers, &mut self.payments, &mut self.rests), ctx)?;
        self.traders.apply(offers, |me, offer| {
            me.coins += offer.value;
            me.best_bidder.get_or_insert(offer.from);
        })
    }
}

#[test]
fn every_offer_arrives_by_rank_with_its_source_on_any_threads_and_level() {
    let solve = |run: Run| run.save(["coins", "payments", "traders.best_bidder"]).solve(Market::default()).unwrap();
    let first = solve(Run::steps(1));
    assert_eq!(first.last::<u64>("coins").unwrap(), 90_000);
    let log = first.records("payments").unwrap();
    let ([from, to], amounts) =
        (["from", "to"].map(|name| log.column::<AgentId>(name).unwrap()), log.column::<u32>("amount").unwrap());
    assert!(from.len() > 900 && from.is_sorted());
    for (id, best) in first.last::<ById<Option<AgentId>>>("traders.best_bidder").unwrap() {
        let bids = || (0..to.len()).filter(|&row| to[row] == id);
        assert_eq!(
            bids().find(|&row| Some(from[row]) == best).map(|row| amounts[row]),
            bids().map(|row| amounts[row]).max()
        );
    }
    for (name, run) in engines(true) {
        assert!(on_threads(3, || solve(run)).records("payments").unwrap() == log, "{name}");
    }
    Kit::default().check(Market::default()).unwrap();
}

#[test]
fn a_tie_is_fair_and_does_not_depend_on_the_order_of_offering() {
    with_context(Run::steps(1), |ctx| {
        let winners = |sources: [u64; 3]| {
            let mut offers = Offers::new(ctx);
            for (target, source) in (10..3010).flat_map(|target| sources.map(|source| (target, source))) {
                offers.offer(AgentId::new(source), AgentId::new(target), ());
            }
            Vec::from_iter(offers.into_iter().step_by(3).map(|offer| offer.from.get()))
        };
        let first = winners([0, 1, 2]);
        assert_eq!(first, winners([2, 0, 1]));
        assert!((0..3).all(|source| {
            binomial_band(3000, 1.0 / 3.0).contains(&(first.iter().filter(|&&it| it == source).count() as u64))
        }));
    });
}

#[test]
fn prey_is_eaten_once_and_an_offer_to_nobody_fails() {
    with_context(Run::steps(1), |ctx| {
        let mut prey = Population::<crate::support::Cell>::default();
        let only = prey.spawn(Default::default()).unwrap();
        let (mut bites, mut fed) = (Offers::new(ctx), Vec::new());
        [7, 8].into_iter().for_each(|wolf| bites.offer_ranked(AgentId::new(wolf), only, 1.0 / wolf as f64, ()));
        prey.apply(bites, |me, bite| {
            me.die();
            fed.push(bite.from.get());
        })
        .unwrap();
        assert_eq!((fed, prey.len()), (vec![8], 0));
        assert_fails(prey.apply([AgentId::new(5)], |_, _| ()), &["no agent with id 5"]);
    });
}
