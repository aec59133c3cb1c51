//! Seeing an equation between its syncs, without touching it.
//!
//! A clone of the component retraces a move that the real one has just made, or the step that it is
//! about to make. The latter is kept until the real one changes, so many saves inside one step cost
//! one more solve.

use std::collections::VecDeque;

use super::System;
use super::access::Located;
use super::clock::Span;
use super::plan::Plan;
use super::system::{State, failed};
use crate::component::{Erased, Kind};
use crate::context::Context;
use crate::error::Result;
use crate::value::{Digest, Value};

/// A clone, on its way across a span.
struct Scout {
    part: Box<dyn Erased>,
    ctx: Context,
    span: Span,
    /// The substep that it is in, how many it has begun, and its own time.
    piece: u32,
    begun: u32,
    time: f64,
}

#[derive(Default)]
struct Trail {
    /// The moves made in this sync, in order.
    moves: VecDeque<Scout>,
    /// The step to come, with the digest of the component that it was cloned from.
    ahead: Option<(Scout, u64)>,
    /// The component has been written to since, though perhaps with the same value.
    written: bool,
    /// Somebody may look at it. No other is cloned.
    watched: bool,
}

pub(super) struct Lookahead {
    trails: Vec<Trail>,
    /// Those that are watched.
    equations: Vec<usize>,
    /// A row falls inside this sync, so its moves are wanted.
    pub(super) recording: bool,
}

impl Lookahead {
    pub(super) fn new(plan: &Plan) -> Self {
        let trails = plan.entries.iter().map(|_| Trail::default()).collect();
        Self { trails, equations: Vec::new(), recording: false }
    }

    /// From now on, follows those of these components that are equations.
    pub(super) fn watch(&mut self, plan: &Plan, components: impl IntoIterator<Item = usize>) {
        for i in components.into_iter().filter(|&i| plan.entries[i].kind == Kind::Continuous) {
            if !std::mem::replace(&mut self.trails[i].watched, true) {
                self.equations.push(i);
            }
        }
    }

    #[inline]
    pub(super) fn note_write(&mut self, component: usize) {
        self.trails[component].written = true;
    }

    pub(super) fn has_moves(&self) -> bool {
        self.equations.iter().any(|&i| !self.trails[i].moves.is_empty())
    }

    pub(super) fn forget_moves(&mut self) {
        self.equations.iter().for_each(|&i| self.trails[i].moves.clear());
    }
}

impl State {
    fn scout(&self, i: usize, span: Span) -> Scout {
        let (part, ctx) = (self.assembly.part(i).boxed(), self.contexts[i].scout());
        Scout { part, ctx, span, piece: 0, begun: 0, time: span.from }
    }

    fn fingerprint(&self, component: usize) -> u64 {
        let mut digest = Digest::new();
        self.digest(component, &mut digest);
        digest.finish()
    }

    /// An equation is about to cross `span`.
    #[inline(never)]
    pub(super) fn before_move(&mut self, i: usize, span: Span) {
        self.lookahead.trails[i].ahead = None;
        if self.lookahead.recording && self.lookahead.trails[i].watched {
            let scout = self.scout(i, span);
            self.lookahead.trails[i].moves.push_back(scout);
        }
    }

    /// Has a scout ready on the next step of each equation whose clock is before `time`, and no other.
    pub(super) fn send_scouts(&mut self, time: f64) {
        for k in 0..self.lookahead.equations.len() {
            let i = self.lookahead.equations[k];
            let trail = &mut self.lookahead.trails[i];
            let (written, ahead) = (std::mem::take(&mut trail.written), trail.ahead.take());
            if self.tolerance.before(self.clocks[i].global, time) {
                let kept = ahead.filter(|&(_, digest)| !written || digest == self.fingerprint(i));
                let fresh = || (self.scout(i, self.clocks[i].rest_of_step()), self.fingerprint(i));
                self.lookahead.trails[i].ahead = Some(kept.unwrap_or_else(fresh));
            }
        }
    }
}

impl System {
    /// Takes the scouts to `time`.
    pub(super) fn seek(&mut self, time: f64) -> Result {
        let Lookahead { trails, equations, .. } = &mut self.state.lookahead;
        for &i in &*equations {
            let (Trail { moves, ahead, .. }, timing) = (&mut trails[i], self.state.clocks[i].timing);
            let local = time / timing.timescale;
            while moves.front().is_some_and(|scout| scout.span.to < local) {
                moves.pop_front();
            }
            let Some(scout) = moves.front_mut().or(ahead.as_mut().map(|(scout, _)| scout)) else { continue };
            while scout.time < local.min(scout.span.to) {
                let Span { from, dt, to } = scout.span.piece(scout.piece, timing.substeps);
                if scout.begun == scout.piece {
                    scout.ctx.begin_step(from, dt, to);
                    scout.begun += 1;
                }
                scout.time = local.min(to);
                let outcome = scout.part.seek(&mut scout.ctx, scout.time);
                outcome.map_err(|error| failed(error, &self.plan.entries[i].name, from * timing.timescale))?;
                scout.piece += u32::from(scout.time == to);
            }
        }
        Ok(())
    }

    /// Brings every equation's scout to the time of the last sync, or to the end of the run.
    pub(super) fn look(&mut self) -> Result {
        self.state.send_scouts(self.state.now);
        self.seek(self.state.now)
    }

    /// A component's scout, with its own time.
    pub(super) fn scouted(&self, component: usize) -> Option<(&dyn Erased, f64)> {
        let Trail { moves, ahead, .. } = &self.state.lookahead.trails[component];
        moves.front().or(ahead.as_ref().map(|(scout, _)| scout)).map(|scout| (&*scout.part, scout.time))
    }

    /// The scout if there is one, and otherwise the component itself.
    pub(super) fn seen(&self, component: usize) -> (&dyn Erased, f64) {
        self.scouted(component)
            .unwrap_or_else(|| (self.state.assembly.part(component), self.state.clocks[component].local))
    }

    pub(super) fn observe(&self, variable: &Located) -> Value {
        let (part, time) = self.seen(variable.component);
        variable.observe(part, time)
    }
}
