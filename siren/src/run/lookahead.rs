//! Reading an equation between its syncs, without changing it.
//!
//! A clone of the component, called a scout, retraces a move that the real one has just made, or the step that it is
//! about to make. A scout of the coming step is kept until the real component changes, so many saves inside one step
//! cost only one more solve.

use std::collections::VecDeque;

use super::System;
use super::access::Located;
use super::clock::Span;
use super::path::PathSummary;
use super::plan::Plan;
use super::scout::LookaheadClone;
use super::system::{State, failed};
use super::tracing::Tracing;
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::component::{Erased, Kind};
use crate::data::value::{Digest, Role, Value};

#[derive(Default)]
struct ComponentLookahead {
    /// The moves made in this sync, in order.
    moves: VecDeque<LookaheadClone>,
    /// A scout of the coming step, with the digest of the component that it was cloned from.
    ahead: Option<(LookaheadClone, u64)>,
    /// Whether the component has been written to since `ahead` was cloned, though perhaps with the same value.
    written: bool,
    /// Whether the component may be read between syncs. Only such a component needs scouts for saving rows.
    watched: bool,
    tracing: Tracing,
}

#[derive(Default)]
pub(super) struct Lookahead {
    trails: Vec<ComponentLookahead>,
    /// The positions of the watched equations.
    equations: Vec<usize>,
    /// Whether a row falls inside this sync, so that its moves must be recorded.
    pub(super) recording: bool,
}

impl Lookahead {
    pub(super) fn new(plan: &Plan) -> Self {
        let trails = plan.entries.iter().map(|_| ComponentLookahead::default()).collect();
        Self { trails, equations: Vec::new(), recording: false }
    }

    /// Marks each of `components` that is an equation as watched, so that it can be read between syncs.
    pub(super) fn watch(&mut self, plan: &Plan, components: impl IntoIterator<Item = usize>) {
        for i in components.into_iter().filter(|&i| plan.entries[i].kind == Kind::Continuous) {
            if !std::mem::replace(&mut self.trails[i].watched, true) {
                self.equations.push(i);
            }
        }
    }

    /// Starts to track the peak and the mean of each of `variables` that belongs to an equation.
    pub(super) fn trace(&mut self, plan: &Plan, variables: &[Located]) {
        for variable in variables.iter().filter(|it| plan.entries[it.component].kind == Kind::Continuous) {
            let summaries = vec![PathSummary::default(); variable.columns().len()];
            self.trails[variable.component].tracing.0.push((variable.clone(), summaries));
        }
    }

    /// A summary for each column of a variable, if it has been traced.
    pub(super) fn traced(&self, variable: &Located) -> Option<&[PathSummary]> {
        let found = self.trails[variable.component].tracing.0.iter().find(|(own, _)| own.name == variable.name);
        found.map(|(_, summaries)| &summaries[..])
    }

    /// Whether a clone would retrace a move of this component.
    pub(super) fn wants_moves(&self, component: usize) -> bool {
        let trail = &self.trails[component];
        (self.recording && trail.watched) || !trail.tracing.0.is_empty()
    }

    #[inline]
    pub(super) fn note_write(&mut self, component: usize) {
        self.trails[component].written = true;
    }

    pub(super) fn has_moves(&self) -> bool {
        self.equations.iter().any(|&i| !self.trails[i].moves.is_empty())
    }

    /// Drops the scouts, since the state that they were cloned from has been replaced.
    #[inline]
    pub(super) fn forget_scouts(&mut self) {
        self.forget_moves();
        self.equations.iter().for_each(|&i| self.trails[i].ahead = None);
    }

    pub(super) fn forget_moves(&mut self) {
        self.equations.iter().for_each(|&i| self.trails[i].moves.clear());
    }
}

impl State {
    /// Whether a variable of an equation stays the same throughout a run, so that saving it needs no scout.
    pub(super) fn is_constant(&self, variable: &Located) -> bool {
        let equation = self.assembly.part(variable.component).as_equation();
        variable.declaration.role == Role::Param && equation.is_some_and(|equation| !equation.may_change_params())
    }

    fn scout(&self, i: usize, span: Span) -> LookaheadClone {
        LookaheadClone::new(self.assembly.part(i), &self.contexts[i], span)
    }

    fn fingerprint(&self, component: usize) -> u64 {
        let mut digest = Digest::new();
        self.digest(component, &mut digest);
        digest.finish()
    }

    /// Records that equation `i` is about to cross `span`, or has crossed it from the state `earlier`.
    #[inline(never)]
    pub(super) fn note_move(&mut self, i: usize, span: Span, earlier: Option<(&dyn Erased, &Context)>) {
        let trail = &mut self.lookahead.trails[i];
        let scout = || {
            let (part, ctx) = earlier.unwrap_or_else(|| (self.assembly.part(i), &self.contexts[i]));
            LookaheadClone::new(part, ctx, span)
        };
        trail.ahead = None;
        if self.lookahead.recording && trail.watched {
            trail.moves.push_back(scout());
        }
        if !trail.tracing.0.is_empty() {
            // The error can be ignored, since the real move fails in the same way.
            let _ = trail.tracing.follow(&mut scout(), span.to, self.clocks[i].timing);
        }
    }

    /// Traces each equation that is behind up to the end of the run.
    pub(super) fn trace_until(&mut self, end: f64) {
        for i in 0..self.clocks.len() {
            let clock = self.clocks[i];
            if self.tolerance.before(clock.global, end) && !self.lookahead.trails[i].tracing.0.is_empty() {
                let mut scout = self.scout(i, clock.rest_of_step());
                // The error can be ignored, since reading the equation at the end fails in the same way.
                let _ = self.lookahead.trails[i].tracing.follow(&mut scout, end / clock.timing.timescale, clock.timing);
            }
        }
    }

    /// Prepares a scout of the coming step for each watched equation whose clock is before `time`, and drops those of
    /// the others.
    pub(super) fn prepare_clones(&mut self, time: f64) {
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
    /// Advances the scouts to `time`.
    pub(super) fn seek(&mut self, time: f64) -> Result {
        let Lookahead { trails, equations, .. } = &mut self.state.lookahead;
        for &i in &*equations {
            let (ComponentLookahead { moves, ahead, .. }, timing) = (&mut trails[i], self.state.clocks[i].timing);
            let local = time / timing.timescale;
            while moves.front().is_some_and(|scout| scout.span.to < local) {
                moves.pop_front();
            }
            let Some(scout) = moves.front_mut().or(ahead.as_mut().map(|(scout, _)| scout)) else { continue };
            let outcome = scout.seek(local, timing.substeps);
            outcome
                .map_err(|error| failed(error, &self.plan.entries[i].name, scout.step_start() * timing.timescale))?;
        }
        Ok(())
    }

    /// Leaves a scout of every equation at `time`, to be read in its place once the real state has been restored.
    pub(super) fn leave_scouts(&mut self, time: f64) -> Result {
        self.state.lookahead.watch(&self.plan, self.components());
        self.state.prepare_clones(time);
        for k in 0..self.state.lookahead.equations.len() {
            let i = self.state.lookahead.equations[k];
            if self.state.lookahead.trails[i].ahead.is_none() {
                let here = Span { to: self.state.clocks[i].local, ..self.state.clocks[i].rest_of_step() };
                self.state.lookahead.trails[i].ahead = Some((self.state.scout(i, here), 0));
            }
        }
        self.seek(time)
    }

    /// Brings every equation's scout to the time of the last sync, or to the end of the run.
    pub(super) fn look(&mut self) -> Result {
        self.state.prepare_clones(self.state.now);
        self.seek(self.state.now)
    }

    /// A component's scout, with its own time.
    pub(super) fn scouted(&self, component: usize) -> Option<(&dyn Erased, f64)> {
        let ComponentLookahead { moves, ahead, .. } = &self.state.lookahead.trails[component];
        moves.front().or(ahead.as_ref().map(|(scout, _)| scout)).map(|scout| (&*scout.part, scout.time))
    }

    /// A component's scout if it has one, and otherwise the component itself, with its own time.
    pub(super) fn seen(&self, component: usize) -> (&dyn Erased, f64) {
        self.scouted(component)
            .unwrap_or_else(|| (self.state.assembly.part(component), self.state.clocks[component].local))
    }

    pub(super) fn observe(&self, variable: &Located) -> Value {
        let (part, time) = self.seen(variable.component);
        variable.observe(part, time)
    }
}
