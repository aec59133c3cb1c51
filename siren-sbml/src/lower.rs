//! The value of each symbol as an expression: now, at the start, or at an earlier time.

use rustc_hash::FxHashMap;

use crate::compose::{Composition, Part};
use crate::graph::{Binary, Graph, MOST_NODES, Node, Op};
use crate::symbols::{Kind, Symbols, subject};
use crate::system::{System, Target};
use crate::xml::{Element, Result};

/// The most calls within calls, for nested mathematics, functions, and rules that use other rules.
const DEEPEST: usize = 300;
const MOST_NOTES: usize = 5;

/// When an expression is evaluated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Moment {
    Now,
    /// At a time that is not after the start, when the initial assignments hold.
    Initial(Node),
    /// At a time that may be before the start or after it.
    Earlier(Node),
}

/// What is being worked out for a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    Value,
    /// The rate of change of its slot.
    Rate,
}

pub(crate) struct Lowering<'a, 's> {
    pub(crate) symbols: &'s Symbols<'a>,
    pub(crate) graph: Graph,
    pub(crate) lags: Vec<Node>,
    notes: Vec<String>,
    /// An entry is `None` while it is being worked out.
    known: FxHashMap<(usize, Aspect, Moment), Option<Node>>,
    depth: usize,
    visits: usize,
}

impl<'a> Lowering<'a, '_> {
    /// Does `work` one level deeper, within the limits on depth and size.
    pub(crate) fn deeper(&mut self, at: Element<'a>, work: impl FnOnce(&mut Self) -> Result<Node>) -> Result<Node> {
        (self.depth, self.visits) = (self.depth + 1, self.visits + 1);
        if self.depth > DEEPEST {
            return Err(at.error(format_args!(
                "a function calls itself, or functions and rules are nested over {DEEPEST} deep"
            )));
        } else if self.visits.max(self.graph.len()) > MOST_NODES {
            return Err(
                at.error(format_args!("with its functions written out, the model has over {MOST_NODES} operations"))
            );
        }
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    pub(crate) fn once(
        &mut self,
        key: (usize, Aspect, Moment),
        work: impl FnOnce(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        let symbol = &self.symbols.all[key.0];
        if let Some(&known) = self.known.get(&key) {
            let at = symbol.assignment_rule.or(symbol.initial_assignment).unwrap_or(symbol.part).element;
            return known.ok_or_else(|| at.error(format_args!("`{}` is defined in terms of itself", symbol.label())));
        }
        self.known.insert(key, None);
        let node = self.deeper(symbol.part.element, work)?;
        self.known.insert(key, Some(node));
        Ok(node)
    }

    pub(crate) fn note(&mut self, at: Element<'a>, text: std::fmt::Arguments<'_>) {
        let note = (self.notes.len() < MOST_NOTES).then(|| at.error(text).0);
        self.notes.extend(note.filter(|note| !self.notes.contains(note)).into_iter().collect::<Vec<_>>());
    }

    pub(crate) fn time(&mut self, moment: Moment) -> Node {
        if let Moment::Initial(time) | Moment::Earlier(time) = moment { time } else { self.graph.add(Op::Time) }
    }

    pub(crate) fn is_before_start(&mut self, moment: Moment) -> Node {
        let (time, start) = (self.time(moment), self.slot(2 * self.symbols.slots));
        self.graph.binary(Binary::Less, time, start)
    }

    pub(crate) fn slot(&mut self, slot: usize) -> Node {
        self.graph.add(Op::Slot(slot as u32))
    }

    /// The value that an id has in the mathematics of its own model.
    pub(crate) fn value(&mut self, index: usize, moment: Moment) -> Result<Node> {
        let symbol = &self.symbols.all[index];
        self.once((index, Aspect::Value, moment), |own| match (symbol.assignment_rule, symbol.slot, moment) {
            _ if symbol.kind == Kind::Reaction => own.reaction_rate(symbol.part, moment),
            (Some(rule), ..) => own.assigned(rule, moment),
            (_, None, _) => own.declared(index, moment),
            (_, Some(slot), Moment::Initial(_)) => {
                let (given, declared) = (own.slot(own.symbols.slots + slot), own.declared(index, moment)?);
                Ok(own.graph.binary(Binary::OrElse, given, declared))
            }
            (_, Some(slot), Moment::Now) => {
                let stored = own.slot(slot);
                own.unstored(index, stored, moment)
            }
            (_, Some(slot), Moment::Earlier(time)) => {
                let (is_before, stored) = (own.is_before_start(moment), own.graph.add(Op::Past(slot as u32, time)));
                let choice = Op::Select(
                    is_before,
                    own.value(index, Moment::Initial(time))?,
                    own.unstored(index, stored, moment)?,
                );
                Ok(own.graph.add(choice))
            }
        })
    }

    /// A symbol's value, from what its slot holds.
    fn unstored(&mut self, index: usize, stored: Node, moment: Moment) -> Result<Node> {
        let size = self.symbols.all[index].divisor().map(|compartment| self.value(compartment, moment)).transpose()?;
        Ok(size.map_or(stored, |size| self.graph.over(stored, size)))
    }

    /// The starting value that the file gives.
    fn declared(&mut self, index: usize, moment: Moment) -> Result<Node> {
        let symbol = &self.symbols.all[index];
        let (element, name) = (symbol.part.element, symbol.label());
        if let Some(assignment) = symbol.initial_assignment.filter(|_| symbol.algebraic_rule.is_none()) {
            return self.assigned(assignment, moment);
        }
        let (attribute, otherwise) = match symbol.kind {
            Kind::Species { compartment, is_amount } => {
                let [own, other] = if is_amount {
                    ["initialAmount", "initialConcentration"]
                } else {
                    ["initialConcentration", "initialAmount"]
                };
                if let Some(number) = element.number(other)? {
                    if element.attribute(own).is_some() {
                        return Err(
                            element.error(format_args!("`{name}` has both an initial amount and a concentration"))
                        );
                    }
                    let size = self.value(compartment, moment)?;
                    return Ok(self.graph.with_number(if is_amount { Op::Mul } else { Op::Div }, number, size));
                }
                (own, 0.0)
            }
            Kind::Compartment => ("size", 1.0),
            Kind::Stoichiometry => ("stoichiometry", 1.0),
            Kind::Parameter | Kind::Reaction => ("value", f64::NAN),
        };
        let (number, is_point) = (element.number(attribute)?, element.number("spatialDimensions")? == Some(0.0));
        if symbol.algebraic_rule.is_some() {
            // This is only where the search for its value starts.
            return Ok(self.graph.number(number.filter(|number| number.is_finite()).unwrap_or(1.0)));
        } else if number.is_none() && symbol.kind != Kind::Stoichiometry && !is_point {
            self.note(element, format_args!("`{name}` has no starting value, so it is {otherwise} unless it is set"));
        }
        Ok(self.graph.number(number.unwrap_or(otherwise)))
    }

    /// What a slot holds at the start.
    fn initial(&mut self, index: usize) -> Result<Node> {
        let (symbol, moment) = (&self.symbols.all[index], Moment::Initial(self.time(Moment::Now)));
        let value = self.value(index, moment)?;
        let Some(compartment) = symbol.divisor() else { return Ok(value) };
        let size = self.value(compartment, moment)?;
        let (Op::Binary(Binary::OrElse, given, _), None, Some(amount)) =
            (self.graph.op(value), symbol.initial_assignment, symbol.part.element.number("initialAmount")?)
        else {
            return Ok(self.graph.times(value, size));
        };
        // Dividing an amount by the size and multiplying it again could round it.
        let (given, amount) = (self.graph.times(given, size), self.graph.number(amount));
        Ok(self.graph.binary(Binary::OrElse, given, amount))
    }

    /// The product of the parameters that an attribute of each of some elements names.
    pub(crate) fn factor(
        &mut self,
        users: impl IntoIterator<Item = Part<'a>>,
        attribute: &str,
        moment: Moment,
    ) -> Result<Node> {
        let mut product = self.graph.number(1.0);
        for user in users {
            if let Some(id) = user.element.attribute(attribute) {
                let factor = self.reference(self.symbols.find(user, id)?, moment)?;
                product = self.graph.times(product, factor);
            }
        }
        Ok(product)
    }

    /// A symbol's value, in the units of the element that it has replaced.
    pub(crate) fn reference(&mut self, (index, factors): (usize, Vec<Part<'a>>), moment: Moment) -> Result<Node> {
        let quotient = Op::Div(self.value(index, moment)?, self.factor(factors, "conversionFactor", moment)?);
        Ok(self.graph.add(quotient))
    }

    /// An instance's factor for time or for extent, against the outermost model.
    pub(crate) fn scale(&mut self, instance: usize, attribute: &str, moment: Moment) -> Result<Node> {
        let instances = &self.symbols.whole.instances;
        self.factor(
            std::iter::successors(instances[instance].within, |it| instances[it.instance].within),
            attribute,
            moment,
        )
    }

    /// What a rule or an assignment gives its symbol.
    pub(crate) fn assigned(&mut self, assignment: Part<'a>, moment: Moment) -> Result<Node> {
        let value = self.formula(assignment, moment)?.expect("one with no mathematics is left out");
        if assignment.element.name() == "stoichiometryMath" {
            return Ok(value);
        }
        let factors = self.symbols.find(assignment, subject(assignment.element)?)?.1;
        let factor = self.factor(factors, "conversionFactor", moment)?;
        Ok(self.graph.times(value, factor))
    }

    /// Where a value goes that is `to_symbol` times too small to be the symbol's own.
    pub(crate) fn target(&mut self, index: usize, to_symbol: Node) -> Result<Option<Target>> {
        let symbol = &self.symbols.all[index];
        let Some(slot) = symbol.slot.filter(|_| symbol.algebraic_rule.is_none()) else { return Ok(None) };
        let size = symbol.divisor().map(|compartment| self.value(compartment, Moment::Now)).transpose()?;
        let to_slot = match (size, self.graph.op(to_symbol)) {
            (Some(size), Op::Div(factor, divisor)) if divisor == size => factor,
            _ => size.map_or(to_symbol, |size| self.graph.times(to_symbol, size)),
        };
        Ok(Some(Target { slot, to_slot, to_symbol }))
    }
}

pub(crate) fn lower<'a>(whole: &'a Composition<'a>) -> Result<System> {
    let symbols = &Symbols::new(whole)?;
    let (graph, lags, notes, known) = Default::default();
    let (mut own, mut system) =
        (Lowering { symbols, graph, lags, notes, known, depth: 0, visits: 0 }, System::default());
    for (index, symbol) in symbols.all.iter().enumerate() {
        if symbol.kind == Kind::Reaction {
            system.reactions.push(own.reaction(index)?);
        }
        let Some(slot) = symbol.slot else { continue };
        system.quantities.push((symbol.label().to_owned(), own.initial(index)?));
        if symbol.rate_rule.is_some() || !symbol.participants.is_empty() {
            system.rates.push((slot, own.slot_rate(index, Moment::Now)?));
        }
        if symbol.rate_rule.is_some() {
            system.first_rate_rule.get_or_insert(slot);
            let size = symbol.concentration_in().map(|compartment| own.value(compartment, Moment::Now)).transpose()?;
            system.concentrations.extend(size.map(|size| (slot, size)));
        }
        if let Some(rule) = symbol.algebraic_rule {
            system.algebraic.extend(own.formula(rule, Moment::Now)?.map(|residual| (slot, residual)));
        }
    }
    for event in whole.all("listOfEvents") {
        system.events.extend(own.event(event)?);
    }
    for constraint in whole.all("listOfConstraints") {
        system
            .constraints
            .extend(own.formula(constraint, Moment::Now)?.map(|holds| (complaint(constraint.element), holds)));
    }
    system.switches = own.switches(&system);
    system.variables = own.variables()?;
    let model = whole.instances[0].model;
    system.name = model.attribute("name").or(model.attribute("id")).unwrap_or("").to_owned();
    system.files = whole.documents.iter().map(|document| document.file.path.clone()).collect();
    Ok(System { graph: own.graph, lags: own.lags, notes: own.notes, ..system })
}

/// What to say when a constraint does not hold.
fn complaint(constraint: Element<'_>) -> String {
    let texts = constraint.child("message").into_iter().flat_map(|message| message.node.descendants());
    let words = texts.filter(roxmltree::Node::is_text).filter_map(|node| node.text()).flat_map(str::split_whitespace);
    let message = Vec::from_iter(words).join(" ");
    constraint
        .error(format_args!("a constraint does not hold{}{message}", if message.is_empty() { "" } else { ": " }))
        .0
}
