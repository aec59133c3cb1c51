//! Carrying out events as SBML defines them, with their delays and priorities.

use std::sync::Arc;

use siren_sbml::Event;

use super::Sbml;
use crate::base::error::{Error, Result};
use crate::base::store::stored;

/// The most events at one instant.
const MOST_AT_ONCE: u32 = 100_000;

/// An event that has been triggered.
#[derive(Clone, Debug)]
pub(super) struct Pending {
    pub(super) time: f64,
    pub(super) event: usize,
    /// The values to assign, if they are those from when it was triggered.
    pub(super) values: Option<Vec<f64>>,
}

stored!("Pending" for Pending { time, event, values });

fn blame(event: &Event, time: f64, problem: &str) -> Error {
    let which = if event.name.is_empty() { "an event".to_owned() } else { format!("the event `{}`", event.name) };
    Error::new(format!("{which} at its own time {time}: {problem}"))
}

impl Sbml {
    fn assigned_by(&self, event: &Event) -> Vec<f64> {
        event.assignments.iter().map(|&(_, value)| self.numbers.value(value)).collect()
    }

    /// Plans each event whose trigger has turned true, and drops any that needed its trigger to stay so.
    fn note_triggers(&mut self) -> Result {
        let (plan, now) = (Arc::clone(&self.numbers.plan), self.numbers.time);
        for ((index, event), trigger) in plan.system.events.iter().enumerate().zip(self.numbers.all(&plan.triggers)) {
            match (std::mem::replace(&mut self.triggers[index], trigger != 0.0), trigger != 0.0) {
                (false, true) => {
                    let delay = event.delay.map_or(0.0, |delay| self.numbers.value(delay));
                    if delay.is_nan() || delay < 0.0 {
                        return Err(blame(event, now, &format!("its delay is {delay}")));
                    }
                    let values = event.use_values_from_trigger_time.then(|| self.assigned_by(event));
                    self.pending.push(Pending { time: now + delay, event: index, values });
                }
                (true, false) if !event.persistent => self.pending.retain(|pending| pending.event != index),
                _ => {}
            }
        }
        Ok(())
    }

    /// When the next delayed event is due.
    pub(super) fn next_due(&self) -> f64 {
        self.pending.iter().map(|pending| pending.time).fold(f64::INFINITY, f64::min)
    }

    /// Carries out every event that is due now, and any that those trigger. `choose` draws a number below its argument,
    /// for events of equal priority. Returns how many events there were.
    pub(super) fn fire(&mut self, choose: &mut dyn FnMut(usize) -> usize) -> Result<u32> {
        if self.triggers.is_empty() {
            return Ok(0);
        }
        let (plan, now) = (Arc::clone(&self.numbers.plan), self.numbers.time);
        // Delays that add up to one time by different routes differ by rounding.
        let is_due = |pending: &Pending| pending.time <= now + 1e-12 * now.abs();
        for count in 0.. {
            crate::base::cancel::poll();
            self.note_triggers()?;
            let priority =
                |pending: &Pending| plan.system.events[pending.event].priority.map(|it| self.numbers.value(it));
            let due = Vec::from_iter(
                self.pending.iter().enumerate().filter(|it| is_due(it.1)).map(|(at, it)| (at, priority(it))),
            );
            let Some(&(first, _)) = due.first() else { return Ok(count) };
            let highest = due.iter().filter_map(|it| it.1).reduce(f64::max);
            let at = match Vec::from_iter(due.iter().filter(|it| highest.is_some() && it.1 == highest))[..] {
                [] => first,
                [only] => only.0,
                ref tied => tied[choose(tied.len())].0,
            };
            let Pending { event, values, .. } = self.pending.remove(at);
            let event = &plan.system.events[event];
            if count == MOST_AT_ONCE {
                return Err(blame(event, now, "events trigger each other without end"));
            }
            let values = values.unwrap_or_else(|| self.assigned_by(event));
            self.numbers.write(&Vec::from_iter(event.assignments.iter().map(|it| it.0).zip(values)))?;
        }
        unreachable!("the count has a limit")
    }
}
