//! The time step of an equation that was given none.

use super::clock::{Clock, Timing};
use super::plan::Plan;
use crate::component::{Erased, Kind};

impl Plan {
    /// The shortest time step, in the problem's time, among the components that `equation` exchanges values with,
    /// whether directly or through others that have none. `step_of` gives `None` for those.
    fn shortest_step_around(&self, equation: usize, step_of: &dyn Fn(usize) -> Option<f64>) -> f64 {
        let (mut reached, mut open, mut shortest) = (vec![false; self.entries.len()], vec![equation], f64::INFINITY);
        while let Some(i) = open.pop() {
            for connection in &self.connections {
                for [near, far] in
                    [[&connection.inputs, &connection.outputs], [&connection.outputs, &connection.inputs]]
                {
                    for other in far.iter().map(|end| end.component) {
                        if near.iter().any(|end| end.component == i) && !std::mem::replace(&mut reached[other], true) {
                            match step_of(other) {
                                Some(step) => shortest = shortest.min(step),
                                None => open.push(other),
                            }
                        }
                    }
                }
            }
        }
        shortest
    }

    /// The longest time step that a component may have by default, in its own time. An equation that has none must not
    /// miss the steps of those that it is joined to. `own_step` gives the step of a component that has one.
    pub(super) fn longest_default_step<'a>(
        &self,
        component: usize,
        part: &dyn Fn(usize) -> (&'a dyn Erased, Timing),
        own_step: &dyn Fn(usize) -> f64,
    ) -> f64 {
        let lacks_step = |i: usize| part(i).1.leaves_step_open(part(i).0);
        let step_of = |i: usize| {
            (self.entries[i].kind != Kind::Function && !lacks_step(i)).then(|| own_step(i) * part(i).1.timescale)
        };
        match lacks_step(component) {
            true => self.shortest_step_around(component, &step_of) / part(component).1.timescale,
            false => f64::INFINITY,
        }
    }

    /// Limits the time steps of equations that have none of their own, once the other clocks have theirs. `before` has the
    /// clocks of a checkpoint, whose steps are kept unless an edit has changed how any clock runs.
    pub(super) fn keep_pace<'a>(
        &self,
        part: &dyn Fn(usize) -> &'a dyn Erased,
        clocks: &mut [Clock],
        before: Option<&[Clock]>,
    ) {
        let lacks_step = |i: usize| clocks[i].timing.leaves_step_open(part(i));
        let is_kept =
            |(i, old): (usize, &Clock)| old.timing == clocks[i].timing && (lacks_step(i) || old.dt == clocks[i].dt);
        let kept = before.filter(|before| before.iter().enumerate().all(is_kept));
        let longest = Vec::from_iter((0..clocks.len()).map(|i| match kept {
            Some(before) if lacks_step(i) => before[i].dt,
            _ => self.longest_default_step(i, &|i| (part(i), clocks[i].timing), &|i| clocks[i].dt),
        }));
        clocks.iter_mut().zip(longest).for_each(|(clock, longest)| clock.longest = longest);
    }
}
