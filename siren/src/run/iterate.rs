//! Solving an algebraic loop at each sync.
//!
//! The outputs of the loop's `#[iterate]` connectors are the unknowns `x`. Running its other
//! connectors in the order that values flow, and then those, gives `g(x)`. The next guess is
//! `x + ω (g(x) - x)`, with ω from Irons and Tuck, "A version of the Aitken accelerator for computer
//! iteration" (1969). With one unknown that is the secant method, so it also solves loops whose gain
//! is above 1, which plain repetition cannot.

use super::assembly::Phase;
use super::check::{Mode, Wire};
use super::plan::Plan;
use super::system::State;
use crate::base::error::{Error, Result};
use crate::data::value::Value;

#[derive(Debug)]
pub(super) struct Loop {
    /// The loop's other connectors, in the order that values flow from the unknowns.
    body: Vec<usize>,
    /// The `#[iterate]` connectors.
    closers: Vec<usize>,
    tolerance: f64,
    limit: u32,
}

/// Marks `start` and every connector that can be reached from it along `edge`.
fn reachable(start: usize, count: usize, edge: impl Fn(usize, usize) -> bool) -> Vec<bool> {
    let mut seen = vec![false; count];
    seen[start] = true;
    let mut open = vec![start];
    while let Some(from) = open.pop() {
        for (to, seen) in seen.iter_mut().enumerate() {
            if !*seen && edge(from, to) {
                *seen = true;
                open.push(to);
            }
        }
    }
    seen
}

impl Loop {
    /// Finds the loops: the strongly connected set of connectors around each `#[iterate]` connector.
    pub(super) fn find_all(wires: &[Wire<'_>]) -> Vec<Self> {
        let feeds = |a: usize, b: usize| {
            let (from, to) = (&wires[a], &wires[b]);
            let instant = from.mode != Mode::Delayed && to.mode != Mode::Delayed;
            instant && from.outputs.iter().any(|written| to.inputs.iter().any(|read| read.follows(written)))
        };
        let mut loops: Vec<Self> = Vec::new();
        for (start, wire) in wires.iter().enumerate() {
            if !matches!(wire.mode, Mode::Iterate(..)) || loops.iter().any(|found| found.closers.contains(&start)) {
                continue;
            }
            let (after, before) =
                (reachable(start, wires.len(), feeds), reachable(start, wires.len(), |a, b| feeds(b, a)));
            let mut cycle = Self { body: Vec::new(), closers: Vec::new(), tolerance: f64::INFINITY, limit: 0 };
            let mut waiting = Vec::new();
            for k in (0..wires.len()).filter(|&k| after[k] && before[k]) {
                if let Mode::Iterate(tolerance, limit) = wires[k].mode {
                    (cycle.tolerance, cycle.limit) = (cycle.tolerance.min(tolerance), cycle.limit.max(limit));
                    cycle.closers.push(k);
                } else {
                    waiting.push(k);
                }
            }
            while !waiting.is_empty() {
                // Updates of one variable feed each other, and then keep the order written.
                let ready = waiting.iter().position(|&k| waiting.iter().all(|&other| other == k || !feeds(other, k)));
                cycle.body.push(waiting.remove(ready.unwrap_or(0)));
            }
            cycle.body.retain(|&k| wires[k].runs());
            loops.push(cycle);
        }
        loops
    }

    pub(super) fn connectors(&self) -> impl Iterator<Item = usize> {
        self.body.iter().chain(&self.closers).copied()
    }

    #[inline(never)]
    pub(super) fn solve(&self, state: &mut State, plan: &Plan, runs: &impl Fn(&State, usize) -> bool) -> Result {
        self.converge(state, plan, runs).map_err(|error| {
            let names: Vec<_> = self.connectors().map(|k| format!("`{}`", plan.connections[k])).collect();
            error
                .within(format!("the loop through {} at t = {}", names.join(" and "), Value::Float(state.now)))
                .with_usage(false)
        })
    }

    fn converge(&self, state: &mut State, plan: &Plan, runs: &impl Fn(&State, usize) -> bool) -> Result {
        let unknowns = || self.closers.iter().flat_map(|&k| &plan.connections[k].outputs);
        let read = |state: &State| {
            let values = unknowns().map(|x| x.get(state.assembly.part(x.component), state.clocks[x.component].local));
            values.collect::<Result<_>>().map(Value::List)
        };
        let floats = |value: &Value| {
            let mut floats = Vec::new();
            value.each_float(&mut |x| floats.push(x));
            floats
        };
        let (mut relaxation, mut last_change, mut largest, mut peaks) = (1.0, Vec::new(), 0.0, Vec::<f64>::new());
        for _ in 0..self.limit {
            let guess = read(state)?;
            for k in self.connectors() {
                if runs(state, k) {
                    state.fire(plan, k, Phase::Whole)?;
                }
            }
            let result = read(state)?;
            // Values that are not floats must repeat exactly, and while they change there is nothing to extrapolate.
            if guess.clone().map_floats(&mut |_| 0.0) != result.clone().map_floats(&mut |_| 0.0) {
                (relaxation, last_change, largest) = (1.0, Vec::new(), f64::INFINITY);
                continue;
            }
            let (x, g) = (floats(&guess), floats(&result));
            let change: Vec<f64> = g.iter().zip(&x).map(|(g, x)| g - x).collect();
            // A value that tends to zero is judged against a tiny share of the largest magnitude that it has had in the
            // loop.
            peaks.resize(g.len(), 0.0);
            peaks.iter_mut().zip(&g).for_each(|(peak, g)| *peak = g.abs().max(*peak));
            let is_settled = |j: usize| change[j].abs() <= (self.tolerance * g[j].abs()).max(1e-14 * peaks[j]);
            if (0..g.len()).all(is_settled) {
                return Ok(());
            }
            largest = change.iter().fold(0.0, |largest: f64, change| largest.max(change.abs()));
            relaxation = next_relaxation(relaxation, &last_change, &change);
            let mut next = x.iter().zip(&change).map(|(x, change)| x + relaxation * change);
            if let Value::List(values) = result.map_floats(&mut |g| next.next().unwrap_or(g)) {
                unknowns().zip(values).try_for_each(|(x, value)| state.set(x, value))?;
            }
            last_change = change;
        }
        Err(Error::new(format!(
            "it did not converge in {} rounds; the last changed a value by {largest:.3e}, against a relative tolerance of {:e}",
            self.limit, self.tolerance
        )))
    }
}

fn next_relaxation(relaxation: f64, last_change: &[f64], change: &[f64]) -> f64 {
    let (mut along, mut squared) = (0.0, 0.0);
    for (last, now) in last_change.iter().zip(change) {
        along += last * (now - last);
        squared += (now - last) * (now - last);
    }
    Some(-relaxation * along / squared).filter(|next: &f64| next.is_normal()).unwrap_or(1.0)
}
