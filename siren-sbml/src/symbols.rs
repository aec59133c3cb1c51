//! Everything that an id in mathematics can stand for, and what decides each.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compose::{Composition, Key, Part, is_local};
use crate::xml::{Element, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Compartment,
    /// `is_amount` says that the id means an amount, and not a concentration.
    Species {
        compartment: usize,
        is_amount: bool,
    },
    Parameter,
    Stoichiometry,
    Reaction,
}

/// A species' place in a reaction.
#[derive(Clone, Copy)]
pub(crate) struct Participant {
    pub(crate) species: usize,
    pub(crate) reaction: usize,
    pub(crate) stoichiometry: usize,
    pub(crate) is_product: bool,
}

pub(crate) struct Symbol<'a> {
    pub(crate) part: Part<'a>,
    pub(crate) name: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) is_constant: bool,
    pub(crate) assignment_rule: Option<Part<'a>>,
    pub(crate) rate_rule: Option<Part<'a>>,
    pub(crate) initial_assignment: Option<Part<'a>>,
    pub(crate) algebraic_rule: Option<Part<'a>>,
    pub(crate) is_set_by_event: bool,
    /// For a species, the reactions that change it. For a reaction, the species that it changes.
    pub(crate) participants: Vec<Participant>,
    pub(crate) slot: Option<usize>,
}

impl Symbol<'_> {
    /// The compartment of a species whose id means a concentration.
    pub(crate) fn concentration_in(&self) -> Option<usize> {
        if let Kind::Species { compartment, is_amount: false } = self.kind { Some(compartment) } else { None }
    }

    /// The compartment whose size the slot must be divided by. An amount is what lasts when a size changes, so a slot
    /// holds that unless a rule is about the concentration.
    pub(crate) fn divisor(&self) -> Option<usize> {
        self.concentration_in().filter(|_| self.rate_rule.is_none() && self.algebraic_rule.is_none())
    }

    pub(crate) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(self.part.element.name())
    }
}

pub(crate) struct Symbols<'a> {
    pub(crate) whole: &'a Composition<'a>,
    pub(crate) all: Vec<Symbol<'a>>,
    by_key: FxHashMap<Key, usize>,
    pub(crate) slots: usize,
}

pub(crate) fn local_parameters<'a>(law: Element<'a>) -> impl Iterator<Item = Element<'a>> {
    law.list("listOfParameters").chain(law.list("listOfLocalParameters"))
}

/// The attribute that names what a rule or an assignment is for.
pub(crate) fn subject(assignment: Element<'_>) -> Result<&str> {
    assignment.require(if assignment.name() == "initialAssignment" { "symbol" } else { "variable" })
}

impl<'a> Symbols<'a> {
    pub(crate) fn new(whole: &'a Composition<'a>) -> Result<Self> {
        let mut symbols = Self { whole, all: Vec::new(), by_key: FxHashMap::default(), slots: 0 };
        whole.all("listOfCompartments").try_for_each(|part| symbols.add(part, Kind::Compartment).map(drop))?;
        whole.all("listOfSpecies").try_for_each(|part| symbols.add_species(part))?;
        whole.all("listOfParameters").try_for_each(|part| symbols.add(part, Kind::Parameter).map(drop))?;
        whole.all("listOfReactions").try_for_each(|part| symbols.add_reaction(part))?;
        symbols.take_outer_names();
        let mut assignments = whole.all("listOfRules").chain(whole.all("listOfInitialAssignments"));
        assignments.try_for_each(|part| symbols.add_assignment(part))?;
        for event in whole.all("listOfEvents") {
            whole.list(event, "listOfEventAssignments").try_for_each(|part| symbols.add_assignment(part))?;
        }
        symbols.match_algebraic_rules()?;
        for symbol in symbols.all.iter_mut().filter(|it| it.kind != Kind::Reaction && it.assignment_rule.is_none()) {
            let has_name = symbol.name.is_some() || symbol.kind != Kind::Stoichiometry;
            symbol.slot = has_name.then_some(symbols.slots);
            symbols.slots += usize::from(has_name);
        }
        Ok(symbols)
    }

    fn add(&mut self, part: Part<'a>, kind: Kind) -> Result<usize> {
        if kind != Kind::Stoichiometry {
            part.element.require("id")?;
        }
        let is_constant = part.element.flag("constant", matches!(kind, Kind::Compartment | Kind::Parameter))?;
        self.by_key.insert(part.key(), self.all.len());
        self.all.push(Symbol {
            part,
            name: self.whole.name(part),
            kind,
            is_constant,
            assignment_rule: self.whole.child(part, "stoichiometryMath").filter(|it| it.element.math().is_some()),
            rate_rule: None,
            initial_assignment: None,
            algebraic_rule: None,
            is_set_by_event: false,
            participants: Vec::new(),
            slot: None,
        });
        Ok(self.all.len() - 1)
    }

    fn add_species(&mut self, part: Part<'a>) -> Result {
        let compartment = self.referred(part, "compartment", |kind| kind == Kind::Compartment)?;
        let has_no_size = self.all[compartment].part.element.number("spatialDimensions")? == Some(0.0);
        let is_amount = has_no_size || part.element.flag("hasOnlySubstanceUnits", false)?;
        self.add(part, Kind::Species { compartment, is_amount }).map(drop)
    }

    fn add_reaction(&mut self, part: Part<'a>) -> Result {
        let (whole, reaction) = (self.whole, self.add(part, Kind::Reaction)?);
        let locals = whole.child(part, "kineticLaw").into_iter().flat_map(|law| local_parameters(law.element));
        for local in locals.map(|local| part.with(local)).filter(|&local| whole.is_kept(local)) {
            self.add(local, Kind::Parameter)?;
        }
        for (list, is_product) in [("listOfReactants", false), ("listOfProducts", true)] {
            for reference in part.element.list(list).map(|it| part.with(it)) {
                if !whole.is_kept(reference) {
                    continue;
                }
                let species = self.referred(reference, "species", |kind| matches!(kind, Kind::Species { .. }))?;
                let stoichiometry = self.add(reference, Kind::Stoichiometry)?;
                if self.all[species].part.element.flag("boundaryCondition", false)? {
                    continue;
                } else if self.all[species].is_constant {
                    let name = self.all[species].label();
                    return Err(reference
                        .element
                        .error(format_args!("`{name}` is constant, so it must be on the boundary to react")));
                }
                for symbol in [species, reaction] {
                    self.all[symbol].participants.push(Participant { species, reaction, stoichiometry, is_product });
                }
            }
        }
        Ok(())
    }

    /// Gives each element that has replaced one of an outer model that one's name.
    fn take_outer_names(&mut self) {
        let lists = ["listOfCompartments", "listOfSpecies", "listOfParameters", "listOfReactions"];
        let mut replaced: Vec<_> = lists.into_iter().flat_map(|list| self.whole.listed(list)).collect();
        let references = |part: Part<'a>| {
            ["listOfReactants", "listOfProducts"]
                .into_iter()
                .flat_map(move |list| part.element.list(list).map(move |it| part.with(it)))
        };
        replaced.extend(self.whole.listed("listOfReactions").flat_map(references));
        replaced.retain(|part| part.element.child("replacedBy").is_some());
        replaced.sort_by_key(|part| std::cmp::Reverse(part.instance));
        for part in replaced {
            let other = self.whole.resolve(part).0;
            if let Some(&symbol) = self.by_key.get(&other.key()).filter(|_| other.instance > part.instance) {
                self.all[symbol].name = self.whole.name(part);
            }
        }
    }

    /// The symbol that an element stands for, with the references that give any conversion factors on the way.
    pub(crate) fn of(&self, part: Part<'a>) -> Option<(usize, Vec<Part<'a>>)> {
        let (part, factors) = self.whole.resolve(part);
        self.by_key.get(&part.key()).map(|&symbol| (symbol, factors))
    }

    /// As [`of`](Self::of), for an id that is written in `user`.
    pub(crate) fn find(&self, user: Part<'a>, id: &'a str) -> Result<(usize, Vec<Part<'a>>)> {
        let part = self.whole.named(user.instance, "idRef", id);
        part.and_then(|part| self.of(part)).ok_or_else(|| match part {
            Some(part) if !self.whole.is_kept(part) => user.element.error(format_args!("`{id}` has been deleted")),
            Some(part) => user.element.error(format_args!("`{id}` is a `{}`, which has no value", part.element.name())),
            None => user.element.error(format_args!("there is no id `{id}`")),
        })
    }

    fn referred(&self, user: Part<'a>, attribute: &str, fits: impl Fn(Kind) -> bool) -> Result<usize> {
        let id = user.element.require(attribute)?;
        let symbol = Some(self.find(user, id)?.0).filter(|&symbol| fits(self.all[symbol].kind));
        symbol.ok_or_else(|| user.element.error(format_args!("`{id}` is not a {attribute}")))
    }

    /// Notes what a rule, an initial assignment or an event's assignment is for. One with no mathematics does nothing.
    fn add_assignment(&mut self, part: Part<'a>) -> Result {
        let kind = part.element.name();
        if kind == "algebraicRule" || part.element.math().is_none() {
            return Ok(());
        }
        let index = self.find(part, subject(part.element)?)?.0;
        let symbol = &mut self.all[index];
        let (has_rule, is_rule) = (symbol.assignment_rule.is_some(), kind.ends_with("Rule"));
        let clash = match kind {
            _ if symbol.kind == Kind::Reaction || is_local(symbol.part.element) => Some("belongs to a reaction"),
            _ if has_rule || is_rule && symbol.rate_rule.is_some() => Some("has a rule already"),
            _ if is_rule && !symbol.participants.is_empty() => Some("is changed by reactions"),
            "initialAssignment" => symbol.initial_assignment.map(|_| "has one already"),
            _ => symbol.is_constant.then_some("is constant"),
        };
        if let Some(clash) = clash {
            return Err(part
                .element
                .error(format_args!("`{}` {clash}, so it cannot have this `{kind}`", symbol.label())));
        }
        match kind {
            "assignmentRule" => symbol.assignment_rule = Some(part),
            "rateRule" => symbol.rate_rule = Some(part),
            "initialAssignment" => symbol.initial_assignment = Some(part),
            _ => symbol.is_set_by_event = true,
        }
        Ok(())
    }

    /// The symbols in an algebraic rule that nothing else decides, with those that no event sets first.
    fn candidates(&self, rule: Part<'a>, math: Element<'a>) -> Vec<usize> {
        let ids =
            math.node.descendants().filter(|node| node.tag_name().name() == "ci").map(|node| Element { node, ..math });
        let mut all: Vec<_> = ids.filter_map(|id| Some(self.find(rule, id.text()).ok()?.0)).collect();
        all.retain(|&index| {
            let it = &self.all[index];
            let is_decided = it.assignment_rule.is_some() || it.rate_rule.is_some() || !it.participants.is_empty();
            !(it.is_constant || it.kind == Kind::Reaction || is_decided)
        });
        all.sort_by_key(|&index| self.all[index].is_set_by_event);
        all
    }

    /// Finds a symbol for each algebraic rule to decide, by augmenting paths.
    fn match_algebraic_rules(&mut self) -> Result {
        const MOST_RULES: usize = 500;
        fn place(
            rule: usize,
            candidates: &[Vec<usize>],
            taken: &mut FxHashMap<usize, usize>,
            seen: &mut FxHashSet<usize>,
        ) -> bool {
            let free = candidates[rule].iter().find(|symbol| !taken.contains_key(symbol));
            let freed =
                || candidates[rule].iter().find(|&&it| seen.insert(it) && place(taken[&it], candidates, taken, seen));
            free.or_else(freed).map(|&symbol| taken.insert(symbol, rule)).is_some()
        }
        let rules = self.whole.all("listOfRules").filter(|rule| rule.element.name() == "algebraicRule");
        let (rules, candidates): (Vec<_>, Vec<_>) =
            rules.filter_map(|rule| Some((rule, self.candidates(rule, rule.element.math()?)))).unzip();
        if let Some(rule) = rules.get(MOST_RULES) {
            return Err(rule.element.error(format_args!("a model can have at most {MOST_RULES} algebraic rules")));
        }
        let mut taken = FxHashMap::default();
        if let Some(rule) =
            (0..rules.len()).find(|&rule| !place(rule, &candidates, &mut taken, &mut FxHashSet::default()))
        {
            return Err(rules[rule]
                .element
                .error("the model is overdetermined: nothing in this rule is left for it to decide"));
        }
        taken.into_iter().for_each(|(symbol, rule)| self.all[symbol].algebraic_rule = Some(rules[rule]));
        Ok(())
    }
}
