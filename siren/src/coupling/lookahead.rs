//! Seeing an equation between its syncs, without touching it.
//!
//! A copy of the component retraces the step that the real one will take. The copy is kept until
//! the real one is written to or steps, so many saves inside one step cost one more solve.

use super::System;
use super::access::Located;
use super::clock::Span;
use super::plan::Plan;
use super::system::{State, failed};
use crate::component::{Erased, Kind};
use crate::context::Context;
use crate::error::Result;
use crate::value::Value;

struct Copy {
    part: Box<dyn Erased>,
    ctx: Context,
    span: Span,
    /// The substep that it is in, and its own time.
    piece: u32,
    time: f64,
}

pub(super) struct Lookahead {
    copies: Vec<Option<Copy>>,
    current: Vec<bool>,
    continuous: Vec<usize>,
    /// Copies are wanted of the state after this sync's connectors and before its steps.
    pub(super) armed: bool,
}

impl Lookahead {
    pub(super) fn new(plan: &Plan) -> Self {
        let count = plan.entries.len();
        let continuous = (0..count).filter(|&i| plan.entries[i].kind == Kind::Continuous).collect();
        Self { copies: (0..count).map(|_| None).collect(), current: vec![false; count], continuous, armed: false }
    }

    #[inline]
    pub(super) fn outdate(&mut self, component: usize) {
        self.current[component] = false;
    }
}

impl State {
    #[inline]
    pub(super) fn before_step(&mut self, component: usize) {
        if self.lookahead.armed {
            self.lookahead.armed = false;
            self.copy_equations(self.next);
        }
        self.lookahead.outdate(component);
    }

    /// Keeps a copy of each equation whose clock is before `time`, and of no other.
    pub(super) fn copy_equations(&mut self, time: f64) {
        let Lookahead { copies, current, continuous, .. } = &mut self.lookahead;
        for &i in &*continuous {
            let clock = &self.clocks[i];
            if !self.tolerance.before(clock.global, time) {
                (copies[i], current[i]) = (None, false);
            } else if !current[i] {
                let (part, ctx) = (self.assembly.part(i).boxed(), self.contexts[i].clone());
                let copy = Copy { part, ctx, span: clock.rest_of_step(), piece: 0, time: clock.local };
                (copies[i], current[i]) = (Some(copy), true);
            }
        }
    }
}

impl System {
    /// Takes the copies to `time`.
    pub(super) fn seek(&mut self, time: f64) -> Result {
        let Lookahead { copies, continuous, .. } = &mut self.state.lookahead;
        for &i in &*continuous {
            let (Some(copy), timing) = (&mut copies[i], self.state.clocks[i].timing) else { continue };
            let local = (time / timing.timescale).min(copy.span.to);
            while copy.time < local {
                let Span { from, dt, to } = copy.span.piece(copy.piece, timing.substeps);
                copy.ctx.begin_step(from, dt, to);
                copy.time = local.min(to);
                let outcome = copy.part.seek(&copy.ctx, copy.time);
                outcome.map_err(|error| failed(error, &self.plan.entries[i].name, from * timing.timescale))?;
                copy.piece += u32::from(copy.time == to);
            }
        }
        Ok(())
    }

    /// Brings every equation's copy to the time of the last sync, or to the end of the run.
    pub(super) fn look(&mut self) -> Result {
        self.state.copy_equations(self.state.now);
        self.seek(self.state.now)
    }

    /// The copy of a component, with its own time.
    pub(super) fn copy_of(&self, component: usize) -> Option<(&dyn Erased, f64)> {
        self.state.lookahead.copies[component].as_ref().map(|copy| (&*copy.part, copy.time))
    }

    /// The copy if there is one, and otherwise the component itself.
    pub(super) fn seen(&self, component: usize) -> (&dyn Erased, f64) {
        self.copy_of(component)
            .unwrap_or_else(|| (self.state.assembly.part(component), self.state.clocks[component].local))
    }

    pub(super) fn observe(&self, variable: &Located) -> Value {
        let (part, time) = self.seen(variable.component);
        variable.observe(part, time)
    }
}
