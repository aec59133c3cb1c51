//! The schedule, alone and as part of a component.

use std::time::Duration;

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{Decay, assert_fails, assert_near, cases};

fn drain<E: Clone>(schedule: &mut Schedule<E>) -> Vec<E> {
    std::iter::from_fn(|| schedule.pop()).collect()
}

proptest! {
    #![proptest_config(cases(200))]

    /// Times are quarters, so that ties are common and sums are exact.
    #[test]
    fn it_agrees_with_a_sorted_list(changes in prop::collection::vec((0..7_u8, 0..12_u32, -1..2, 1..6_u32), 0..500)) {
        let (mut schedule, mut tickets, mut now) = (Schedule::default(), Vec::new(), 0.0);
        let mut list: Vec<(f64, i32, usize, Option<f64>)> = Vec::new();
        for (kind, delay, priority, interval) in changes {
            let (time, interval, name) = (now + f64::from(delay) / 4.0, f64::from(interval) / 4.0, tickets.len());
            match kind {
                0 | 1 if !list.is_empty() => {
                    let (time, priority, name, repeats) = list.remove(0);
                    prop_assert_eq!((schedule.pop(), schedule.time()), (Some(name), time));
                    list.extend(repeats.map(|interval| (time + interval, priority, name, repeats)));
                    now = time;
                }
                2 | 3 if name > 0 => {
                    let name = name - 1 - delay as usize % name;
                    let pending = list.iter().position(|event| event.2 == name).map(|at| list.remove(at).2);
                    prop_assert_eq!(schedule.cancel(tickets[name]), pending);
                }
                4 => {
                    tickets.push(schedule.schedule_repeating(time, interval, priority, name).unwrap());
                    list.push((time, priority, name, Some(interval)));
                }
                _ => {
                    tickets.push(schedule.schedule_once(time, priority, name).unwrap());
                    list.push((time, priority, name, None));
                }
            }
            list.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            prop_assert_eq!((schedule.len(), schedule.next_time()), (list.len(), list.first().map(|event| event.0)));
        }
    }
}

#[test]
fn it_holds_a_million_events() -> Result {
    let mut schedule = Schedule::default();
    // 7919 is prime, so these are the numbers below a million, out of order.
    let times = (0..1_000_000_u64).map(|n| n * 7919 % 1_000_000);
    let tickets =
        times.map(|time| Ok((time, schedule.schedule_once(time as f64, 0, time)?))).collect::<Result<Vec<_>>>()?;
    assert_eq!(schedule.len(), 1_000_000);
    for (time, ticket) in tickets.into_iter().filter(|(time, _)| time % 4 != 0) {
        assert_eq!(schedule.cancel(ticket), Some(time));
    }
    assert!(drain(&mut schedule).into_iter().eq((0..1_000_000).step_by(4)));
    Ok(())
}

#[test]
fn an_event_can_queue_and_cancel_others_of_its_own_time() -> Result {
    let (mut schedule, mut heard) = (Schedule::default(), String::new());
    let [_, _, c, _] =
        [(3.0, 'A'), (3.0, 'B'), (3.0, 'C'), (4.0, 'E')].map(|(t, name)| schedule.schedule_once(t, 0, name).unwrap());
    assert_eq!(schedule.time(), 3.0);
    schedule.step(|schedule, name| {
        if name == 'A' {
            schedule.schedule_once(3.0, 0, 'D')?;
            schedule.cancel(c);
        }
        heard.push(name);
        Ok(())
    })?;
    assert_eq!((&*heard, schedule.len()), ("ABD", 1));
    Ok(())
}

#[test]
fn it_runs_for_steps_to_a_time_or_for_a_budget() -> Result {
    let mut schedule = Schedule::default();
    schedule.schedule_repeating(-1.0, 0.1, 0, ())?;
    schedule.run_steps(100_001, |_, ()| Ok(()))?;
    assert_eq!(schedule.time(), 9999.0);
    schedule.run_until(10_000.05, |_, ()| Ok(()))?;
    schedule.run_for(Duration::ZERO, |_, ()| Ok(()))?;
    assert_eq!(schedule.time(), 10_000.05);
    assert_near(schedule.next_time().unwrap(), 10_000.1, 1e-11);
    // Only the budget can end these.
    schedule.run_for(Duration::from_millis(2), |_, ()| Ok(()))?;
    let run = Run::steps(u64::MAX >> 12).budget(Duration::from_millis(2)).save_at(SaveAt::Never);
    run.solve(Doses::default())?;
    Ok(())
}

#[test]
fn a_time_that_is_past_or_not_finite_is_refused() -> Result {
    let mut schedule = Schedule::default();
    schedule.schedule_once(2.0, 0, ())?;
    schedule.pop();
    assert_fails(schedule.schedule_once(1.5, 0, ()), &["t = 1.5", "past", "t = 2"]);
    for time in [f64::NAN, f64::INFINITY] {
        assert_fails(schedule.schedule_once(time, 0, ()), &["finite"]);
    }
    for interval in [0.0, -1.0, 1e-20, f64::NAN] {
        assert_fails(schedule.schedule_repeating(3.0, interval, 0, ()), &["cannot repeat"]);
    }
    assert!(schedule.is_empty());
    Ok(())
}

#[derive(Clone)]
struct Dose;

/// Its level goes up by 1 every `interval`, from `first` on.
#[component]
struct Doses {
    #[param(default = 0.5)]
    first: f64,
    #[param(default = 2.0)]
    interval: f64,
    #[param]
    stops: bool,
    #[state]
    level: f64,
    #[state]
    latest: f64,
    #[schedule]
    schedule: Schedule<Dose>,
}

impl Event<Doses> for Dose {
    fn happen(self, doses: &mut Doses, ctx: &mut Context) -> Result {
        (doses.level, doses.latest) = (doses.level + 1.0, ctx.time());
        if doses.stops {
            ctx.stop();
        }
        Ok(())
    }
}

impl Model for Doses {
    fn init(&mut self, _: &mut Context) -> Result {
        self.schedule.schedule_repeating(self.first, self.interval, 0, Dose).map(drop)
    }
}

#[test]
fn a_step_runs_the_events_from_its_start_up_to_its_end() -> Result {
    let solution = Run::steps(5).solve(Doses { first: 1.0, interval: 1.5, ..Default::default() })?;
    assert_eq!(solution.series::<f64>("latest")?, [0.0, 0.0, 1.0, 2.5, 2.5, 4.0]);
    assert_fails(Run::steps(1).solve(Doses { first: -1.0, ..Default::default() }).map(drop), &["t = -1", "past"]);
    Ok(())
}

#[test]
fn an_event_that_stops_the_run_is_its_last() -> Result {
    let problem = connect! {
        #[substeps(2)]
        let doses: Doses = Doses { first: 0.1, interval: 0.1, stops: true, ..Default::default() };
    };
    assert_eq!(Run::steps(5).solve(problem)?.last::<f64>("doses.level")?, 1.0);
    Ok(())
}

#[test]
fn a_scheduled_model_drives_an_equation() -> Result {
    let problem = connect! {
        let doses: Doses;
        let drug: Decay;
        doses.level -> drug.u;
    };
    // The doses at 0.5, 2.5 and 4.5 reach the equation when their steps end.
    let exact = (-6_f64).exp() + [1.0, 3.0, 5.0].map(|time: f64| 1.0 - (time - 6.0).exp()).iter().sum::<f64>();
    assert_near(Run::until(6.0).solve(problem)?.last("drug.x")?, exact, 1e-8);
    Ok(())
}
