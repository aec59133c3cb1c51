//! The names under which a user reads and writes a model.

use rustc_hash::FxHashSet;

use crate::graph::{Node, Op};
use crate::lower::{Lowering, Moment};
use crate::symbols::{Kind, Symbol};
use crate::system::{Role, Variable};
use crate::units::{quotient, unit_of};
use crate::xml::Result;

/// The most operations that are searched for what the outputs read, in a model that is too large for `connect!` anyway.
const MOST_SEARCHED: usize = 1_000_000;

fn has_number(symbol: &Symbol<'_>) -> Result<bool> {
    Ok(symbol.kind != Kind::Parameter || symbol.part.element.number("value")?.is_some_and(f64::is_finite))
}

fn role(symbol: &Symbol<'_>, is_changed: bool) -> Result<Role> {
    Ok(match symbol.slot {
        _ if symbol.algebraic_rule.is_some() => Role::Output,
        None => Role::Output,
        _ if is_changed || symbol.initial_assignment.is_some() || !has_number(symbol)? => Role::State,
        _ => Role::Parameter,
    })
}

fn is_changed(symbol: &Symbol<'_>) -> bool {
    let has_rule = [symbol.assignment_rule, symbol.rate_rule, symbol.algebraic_rule].iter().any(Option::is_some);
    has_rule || symbol.is_set_by_event || !symbol.participants.is_empty()
}

impl Lowering<'_, '_> {
    /// A symbol's variable, and for a species also its `.amount` and its `.concentration`.
    fn variables_of(&mut self, index: usize, name: &str) -> Result<Vec<Variable>> {
        let (symbols, value, one) = (self.symbols, self.value(index, Moment::Now)?, self.graph.number(1.0));
        let (symbol, unit) = (&symbols.all[index], unit_of(symbols, index)?);
        let title = symbol.part.element.attribute("name").filter(|title| *title != name);
        let variable = |own: &mut Self, ending: &str, what: &str, unit: String, [value, to_symbol]: [Node; 2]| {
            // A species that only its compartment dilutes is no parameter either.
            let compartment =
                if let Kind::Species { compartment, .. } = symbol.kind { Some(compartment) } else { None };
            let is_changed = is_changed(symbol) || compartment.is_some_and(|it| is_changed(&symbols.all[it]));
            Ok(Variable {
                name: format!("{name}{ending}"),
                role: role(symbol, is_changed)?,
                is_main: ending.is_empty() && symbol.kind != Kind::Reaction && (is_changed || compartment.is_some()),
                has_own_value: ending.is_empty() && symbol.initial_assignment.is_none() && has_number(symbol)?,
                unit,
                doc: title.map_or_else(
                    || format!("{what}."),
                    |title| format!("{what}: {}", Vec::from_iter(title.split_whitespace()).join(" ")),
                ),
                value,
                target: own.target(index, to_symbol)?,
                reads: Vec::new(),
            })
        };
        let (compartment, is_amount) = match symbol.kind {
            Kind::Species { compartment, is_amount } => (compartment, is_amount),
            kind => {
                let what = match kind {
                    Kind::Compartment => "A compartment's size",
                    Kind::Reaction => "A reaction's rate",
                    Kind::Stoichiometry => "A stoichiometry",
                    _ => "A parameter",
                };
                return Ok(vec![variable(self, "", what, unit, [value, one])?]);
            }
        };
        let size = self.value(compartment, Moment::Now)?;
        let amount = match (self.graph.op(value), symbol.slot) {
            _ if is_amount => [value, one],
            (Op::Div(amount, _), Some(_)) => [amount, self.graph.over(one, size)],
            _ => [self.graph.times(value, size), self.graph.over(one, size)],
        };
        let concentration = if is_amount { [self.graph.over(value, size), size] } else { [value, one] };
        let forms = [
            (".amount", "A species' amount", unit.clone(), amount),
            (
                ".concentration",
                "A species' concentration",
                quotient(&unit, &unit_of(symbols, compartment)?),
                concentration,
            ),
        ];
        let (_, what, unit, nodes) = forms[usize::from(!is_amount)].clone();
        let all = [("", what, unit, nodes)].into_iter().chain(forms);
        all.map(|(ending, what, unit, nodes)| variable(self, ending, what, unit, nodes)).collect()
    }

    pub(crate) fn variables(&mut self) -> Result<Vec<Variable>> {
        let (symbols, mut all, mut names) = (self.symbols, Vec::new(), FxHashSet::default());
        for (index, symbol) in symbols.all.iter().enumerate() {
            let Some(name) = &symbol.name else { continue };
            if !names.insert(name) {
                return Err(symbol.part.element.error(format_args!("two things would have the name `{name}`")));
            }
            all.extend(self.variables_of(index, name)?);
        }
        let (stored, mut searched) = (Vec::from_iter(symbols.all.iter().filter(|it| it.slot.is_some())), 0);
        for output in all.iter_mut().filter(|it| it.role == Role::Output) {
            let cone = if searched < MOST_SEARCHED { self.graph.cone(&[output.value]) } else { break };
            searched += cone.len();
            let read = cone.into_iter().filter_map(|node| {
                if let Op::Slot(slot) = self.graph.op(node) { stored.get(slot as usize) } else { None }
            });
            output.reads =
                read.filter(|symbol| symbol.algebraic_rule.is_none()).filter_map(|it| it.name.clone()).collect();
        }
        Ok(all)
    }
}
