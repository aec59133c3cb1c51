//! A clone of an equation, which crosses a span so that it can be looked at on the way.

use super::clock::Span;
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::base::fault::catching_faults;
use crate::component::Erased;

pub(super) struct LookaheadClone {
    pub(super) part: Box<dyn Erased>,
    ctx: Context,
    pub(super) span: Span,
    /// The substep that the scout is in. `begun` counts the substeps that it has begun.
    piece: u32,
    begun: u32,
    /// The scout's time, on its component's own clock.
    pub(super) time: f64,
}

impl LookaheadClone {
    pub(super) fn new(part: &dyn Erased, ctx: &Context, span: Span) -> Self {
        Self { part: part.boxed(), ctx: ctx.scout(), span, piece: 0, begun: 0, time: span.from }
    }

    /// Whether an event has stopped the scout.
    pub(super) fn is_halted(&self) -> bool {
        self.ctx.halted().is_some()
    }

    /// Advances to the component's own time `local`, or to the end of the span if that is earlier.
    pub(super) fn seek(&mut self, local: f64, substeps: u32) -> Result {
        while self.time < local.min(self.span.to) {
            let piece = self.span.piece(self.piece, substeps);
            if self.begun == self.piece {
                piece.begin(&mut self.ctx);
                self.begun += 1;
            }
            self.time = local.min(piece.to);
            catching_faults(|| self.part.seek(&mut self.ctx, self.time))?;
            self.piece += u32::from(self.time == piece.to);
        }
        Ok(())
    }

    /// The component's own time at the start of the current substep.
    pub(super) fn step_start(&self) -> f64 {
        self.ctx.time()
    }
}
