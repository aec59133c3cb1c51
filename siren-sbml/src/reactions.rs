//! Rates of change: of reactions, of what slots hold, and `rateOf`.

use crate::compose::Part;
use crate::graph::{Node, Op, Unary};
use crate::lower::{Aspect, Lowering, Moment};
use crate::symbols::Participant;
use crate::system::Reaction;
use crate::xml::{Element, Result};

impl<'a> Lowering<'a, '_> {
    /// What an instance's rates of reaction are multiplied by, to be in the outermost model's units.
    pub(crate) fn rate_scale(&mut self, instance: usize, moment: Moment) -> Result<Node> {
        let extent = self.scale(instance, "extentConversionFactor", moment)?;
        let time = self.scale(instance, "timeConversionFactor", moment)?;
        Ok(self.graph.over(extent, time))
    }

    pub(crate) fn reaction_rate(&mut self, reaction: Part<'a>, moment: Moment) -> Result<Node> {
        let law = self.symbols.whole.child(reaction, "kineticLaw");
        let Some(rate) = law.map(|law| self.formula(law, moment)).transpose()?.flatten() else {
            let id = reaction.element.require("id")?;
            self.note(reaction.element, format_args!("`{id}` has no kinetic law, so it never happens"));
            return Ok(self.graph.number(0.0));
        };
        let scale = self.rate_scale(reaction.instance, moment)?;
        Ok(self.graph.times(rate, scale))
    }

    /// How much a species' amount changes each time that a reaction happens.
    fn change(&mut self, participant: Participant, moment: Moment) -> Result<Node> {
        let species = self.symbols.all[participant.species].part;
        let model = species.with(self.symbols.whole.instances[species.instance].model);
        let converter = if species.element.attribute("conversionFactor").is_some() { species } else { model };
        let size = Op::Mul(
            self.value(participant.stoichiometry, moment)?,
            self.factor([converter], "conversionFactor", moment)?,
        );
        let size = self.graph.add(size);
        Ok(if participant.is_product { size } else { self.graph.unary(Unary::Neg, size) })
    }

    fn is_fast(&self, reaction: usize) -> Result<bool> {
        self.symbols.all[reaction].part.element.flag("fast", false)
    }

    pub(crate) fn reaction(&mut self, index: usize) -> Result<Reaction> {
        let (symbol, rate, mut changes) = (&self.symbols.all[index], self.value(index, Moment::Now)?, Vec::new());
        for &participant in &symbol.participants {
            let slot = self.symbols.all[participant.species].slot.expect("a species that reacts has no rule");
            changes.push((slot, self.change(participant, Moment::Now)?));
        }
        let is_reversible = symbol.part.element.flag("reversible", true)?;
        let directions = if is_reversible { self.directions(rate, 16) } else { None };
        Ok(Reaction { name: symbol.label().to_owned(), rate, directions, is_fast: self.is_fast(index)?, changes })
    }

    /// The two terms of a rate that is a difference, perhaps within `depth` products and quotients.
    fn directions(&mut self, rate: Node, depth: u32) -> Option<[Node; 2]> {
        let depth = depth.checked_sub(1)?;
        match self.graph.op(rate) {
            Op::Sub(forward, backward) => Some([forward, backward]),
            Op::Unary(Unary::Neg, inner) => {
                self.directions(inner, depth).map(|[forward, backward]| [backward, forward])
            }
            Op::Div(inner, divisor) => Some(self.directions(inner, depth)?.map(|term| self.graph.over(term, divisor))),
            Op::Mul(a, b) => [(a, b), (b, a)].into_iter().find_map(|(inner, factor)| {
                Some(self.directions(inner, depth)?.map(|term| self.graph.times(term, factor)))
            }),
            _ => None,
        }
    }

    /// The rate of change of what a symbol's slot holds, without any fast reactions.
    pub(crate) fn slot_rate(&mut self, index: usize, moment: Moment) -> Result<Node> {
        let symbol = &self.symbols.all[index];
        self.once((index, Aspect::Rate, moment), |own| {
            if let Some(rule) = symbol.rate_rule {
                let rate =
                    Op::Div(own.assigned(rule, moment)?, own.scale(rule.instance, "timeConversionFactor", moment)?);
                return Ok(own.graph.add(rate));
            }
            let mut terms = Vec::new();
            for &participant in &symbol.participants {
                if !own.is_fast(participant.reaction)? {
                    let term = Op::Mul(own.change(participant, moment)?, own.value(participant.reaction, moment)?);
                    terms.push(own.graph.add(term));
                }
            }
            Ok(own.graph.sum(&terms))
        })
    }

    /// The rate of change of a symbol's value, for the `rateOf` in `user`.
    pub(crate) fn rate_of(&mut self, index: usize, moment: Moment, user: Element<'a>) -> Result<Node> {
        let symbol = &self.symbols.all[index];
        let is_fast = symbol.participants.iter().any(|it| matches!(self.is_fast(it.reaction), Ok(true)));
        let by = match symbol.slot {
            _ if symbol.algebraic_rule.is_some() => Some("an algebraic rule"),
            None => Some("an assignment rule or a kinetic law"),
            _ => is_fast.then_some("a fast reaction"),
        };
        if let Some(by) = by {
            return Err(user.error(format_args!("`rateOf` needs the rate of `{}`, which {by} decides", symbol.label())));
        }
        let rate = self.slot_rate(index, moment)?;
        let Some(compartment) = symbol.divisor() else { return Ok(rate) };
        let dilution = Op::Mul(self.value(index, moment)?, self.rate_of(compartment, moment, user)?);
        let net = Op::Sub(rate, self.graph.add(dilution));
        let whole = Op::Div(self.graph.add(net), self.value(compartment, moment)?);
        Ok(self.graph.add(whole))
    }
}
