//! Events, and the functions by which a solver finds when they are triggered.

use rustc_hash::FxHashSet;

use crate::compose::Part;
use crate::graph::{Binary, Node, Op, Unary};
use crate::lower::{Lowering, Moment};
use crate::symbols::subject;
use crate::system::{Event, System};
use crate::xml::Result;

impl<'a> Lowering<'a, '_> {
    /// An event, unless it has no trigger.
    pub(crate) fn event(&mut self, event: Part<'a>) -> Result<Option<Event>> {
        let whole = self.symbols.whole;
        let mut formula = |name| whole.child(event, name).map_or(Ok(None), |part| self.formula(part, Moment::Now));
        let (trigger, delay, priority) = (formula("trigger")?, formula("delay")?, formula("priority")?);
        let Some((trigger, element)) = trigger.zip(event.element.child("trigger")) else {
            self.note(event.element, format_args!("the event has no trigger, so it never happens"));
            return Ok(None);
        };
        let (scale, one) = (self.scale(event.instance, "timeConversionFactor", Moment::Now)?, self.graph.number(1.0));
        let mut assignments = Vec::new();
        for assignment in whole.list(event, "listOfEventAssignments").filter(|it| it.element.math().is_some()) {
            let id = subject(assignment.element)?;
            let target = self.target(self.symbols.find(assignment, id)?.0, one)?;
            let wrong = || assignment.element.error(format_args!("a rule decides `{id}`, so an event cannot set it"));
            assignments.push((target.ok_or_else(wrong)?, self.assigned(assignment, Moment::Now)?));
        }
        Ok(Some(Event {
            name: whole.name(event).unwrap_or_default(),
            trigger,
            initial_value: element.flag("initialValue", true)?,
            persistent: element.flag("persistent", true)?,
            use_values_from_trigger_time: event.element.flag("useValuesFromTriggerTime", true)?,
            delay: delay.map(|delay| self.graph.times(delay, scale)),
            priority,
            assignments,
        }))
    }

    /// A function with the sign of a condition. For a comparison its size is the gap, so that a root finder converges fast.
    fn switch(&mut self, condition: Node) -> Node {
        let size = match self.graph.op(condition) {
            Op::Binary(Binary::Less | Binary::AtMost, a, b) => {
                let gap = self.graph.add(Op::Sub(a, b));
                let gap = self.graph.unary(Unary::Abs, gap);
                let positive = self.graph.with_number(|least, gap| Op::Binary(Binary::Max, gap, least), 1e-300, gap);
                self.graph.with_number(|most, gap| Op::Binary(Binary::Min, gap, most), 1e300, positive)
            }
            _ => self.graph.number(1.0),
        };
        let negative = self.graph.unary(Unary::Neg, size);
        self.graph.add(Op::Select(condition, size, negative))
    }

    /// Each comparison in a trigger is followed by itself, since the whole may be true for less time than a step takes.
    /// So is each in a rate that depends on the time alone, such as the start and the end of a dose.
    pub(crate) fn switches(&mut self, system: &System) -> Vec<Node> {
        let changing: FxHashSet<_> =
            system.rates.iter().chain(&system.algebraic).map(|&(slot, _)| slot as u32).collect();
        let (triggers, graph) = (Vec::from_iter(system.events.iter().map(|event| event.trigger)), &self.graph);
        let is_comparison = |&node: &Node| matches!(graph.op(node), Op::Binary(Binary::Less | Binary::AtMost, ..));
        let mut conditions = Vec::from_iter(graph.cone(&triggers).into_iter().filter(is_comparison).chain(triggers));
        let mut stateful = FxHashSet::default();
        for node in graph.cone(&Vec::from_iter(system.rates.iter().map(|&(_, rate)| rate))) {
            let mut is_stateful =
                matches!(graph.op(node), Op::Slot(slot) | Op::Past(slot, _) if changing.contains(&slot));
            graph.op(node).each_operand(|operand| is_stateful |= stateful.contains(&operand));
            stateful.extend(is_stateful.then_some(node));
            conditions.extend((!is_stateful && is_comparison(&node) && graph.reads_time(node)).then_some(node));
        }
        conditions.sort_unstable();
        conditions.dedup();
        conditions.into_iter().map(|condition| self.switch(condition)).collect()
    }
}
