//! The `comp` package: a model with its submodels, and which of their elements are deleted or replaced.
//!
//! Nothing is copied or renamed. An element of the whole is an element of a document in one instance of its model.

use roxmltree::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::documents::Document;
use crate::xml::{Element, Result};

const DEEPEST: usize = 32;
/// The most elements in all instances together.
const MOST_ELEMENTS: usize = 10_000_000;

/// An element in one instance of its model.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub(crate) instance: usize,
    pub(crate) element: Element<'a>,
}

pub(crate) type Key = (usize, NodeId);

impl<'a> Part<'a> {
    pub(crate) fn key(self) -> Key {
        (self.instance, self.element.place())
    }

    /// Another element of the same instance.
    pub(crate) fn with(self, element: Element<'a>) -> Self {
        Self { element, ..self }
    }
}

pub(crate) struct Instance<'a> {
    pub(crate) model: Element<'a>,
    /// What goes before its ids, such as `sub__`.
    pub(crate) prefix: String,
    /// The `submodel` that it is an instance for.
    pub(crate) within: Option<Part<'a>>,
    /// Its elements by id, and by the other names that a reference can give, under the attribute that gives each.
    named: FxHashMap<(&'static str, &'a str), Element<'a>>,
}

pub(crate) struct Composition<'a> {
    pub(crate) documents: &'a [Document<'a>],
    pub(crate) instances: Vec<Instance<'a>>,
    of_submodel: FxHashMap<Key, usize>,
    removed: FxHashSet<Key>,
    /// What stands for each replaced element, and any `replacedElement` whose conversion factor is between the two.
    replacements: FxHashMap<Key, (Part<'a>, Option<Part<'a>>)>,
    elements: usize,
}

impl<'a> Composition<'a> {
    pub(crate) fn new(documents: &'a [Document<'a>]) -> Result<Self> {
        documents.iter().try_for_each(|document| crate::validate::check(document.root()))?;
        let (instances, of_submodel, removed, replacements) = Default::default();
        let mut whole = Self { documents, instances, of_submodel, removed, replacements, elements: 0 };
        let root = documents[0].root();
        whole.instantiate(0, root.child("model").ok_or_else(|| root.error("it has no model"))?, None, 0)?;
        Ok(whole)
    }

    /// The model that a reference names in a document, or that document's own if it names none.
    fn find_model(&self, document: usize, reference: Element<'a>, hops: usize) -> Result<(usize, Element<'a>)> {
        let (root, wanted) = (self.documents[document].root(), reference.attribute("modelRef"));
        let all = root.child("model").into_iter().chain(root.list("listOfModelDefinitions"));
        let found = all
            .chain(root.list("listOfExternalModelDefinitions"))
            .find(|it| wanted.is_none_or(|_| it.attribute("id") == wanted));
        let found =
            found.ok_or_else(|| reference.error(format_args!("there is no model `{}`", wanted.unwrap_or(""))))?;
        if found.name() != "externalModelDefinition" {
            return Ok((document, found));
        } else if hops > DEEPEST {
            return Err(reference.error("the external models name each other in a circle"));
        }
        let source = self.documents[document].source(found)?;
        let other = self.documents.iter().position(|it| it.file.path == source).expect("every source has been loaded");
        self.find_model(other, found, hops + 1)
    }

    fn instantiate(&mut self, document: usize, model: Element<'a>, within: Option<Part<'a>>, depth: usize) -> Result {
        let (instance, mut named, mut replacing) = (self.instances.len(), FxHashMap::default(), Vec::new());
        model.walk(&mut |element| {
            self.elements += 1;
            replacing.extend(matches!(element.name(), "replacedElement" | "replacedBy").then_some(element));
            let attribute = match element.name() {
                "port" => Some("portRef"),
                "unitDefinition" => Some("unitRef"),
                _ if is_local(element) => None,
                _ => Some("idRef"),
            };
            named.extend(element.attribute("metaid").map(|id| (("metaIdRef", id), element)));
            match attribute.zip(element.attribute("id")) {
                Some(name) if named.insert(name, element).is_some() => {
                    Err(element.error(format_args!("the id `{}` is used twice", name.1)))
                }
                _ => Ok(()),
            }
        })?;
        if depth > DEEPEST || self.elements > MOST_ELEMENTS {
            let limits = format_args!("over {DEEPEST} deep, or have over {MOST_ELEMENTS} elements");
            return Err(within.map_or(model, |it| it.element).error(format_args!("the submodels are nested {limits}")));
        }
        let prefix = match within {
            Some(submodel) => {
                format!("{}{}__", self.instances[submodel.instance].prefix, submodel.element.require("id")?)
            }
            None => String::new(),
        };
        self.instances.push(Instance { model, prefix, within, named });
        for element in model.list("listOfSubmodels") {
            element.require("modelRef")?;
            let (submodel, inner, (document, model)) =
                (Part { instance, element }, self.instances.len(), self.find_model(document, element, 0)?);
            self.of_submodel.insert(submodel.key(), inner);
            self.instantiate(document, model, Some(submodel), depth + 1)?;
            for deletion in element.list("listOfDeletions") {
                self.removed.insert(self.resolve(self.target(inner, deletion, 0)?).0.key());
            }
        }
        // An element takes the place of others before anything takes its own.
        replacing.sort_by_key(|element| element.name() == "replacedBy");
        replacing.into_iter().try_for_each(|element| self.replace(Part { instance, element }))
    }

    /// The element that a port, a deletion or a replacement refers to in an instance.
    fn target(&self, instance: usize, reference: Element<'a>, hops: usize) -> Result<Part<'a>> {
        let given = ["portRef", "idRef", "metaIdRef", "unitRef"]
            .into_iter()
            .find_map(|it| Some((it, reference.attribute(it)?)));
        let name = given.filter(|_| hops <= DEEPEST).ok_or_else(|| reference.error("it refers to nothing"))?;
        let element = self.instances[instance].named.get(&name).copied();
        let element = element.ok_or_else(|| reference.error(format_args!("the submodel has no `{}`", name.1)))?;
        let found =
            if name.0 == "portRef" { self.target(instance, element, hops + 1)? } else { Part { instance, element } };
        match reference.child("sBaseRef").or(reference.child("sbaseRef")) {
            Some(inner) => self.target(self.instance_of(found, inner)?, inner, hops + 1),
            None => Ok(found),
        }
    }

    fn instance_of(&self, submodel: Part<'a>, blamed: Element<'a>) -> Result<usize> {
        let instance = self.of_submodel.get(&self.resolve(submodel).0.key()).copied();
        instance.ok_or_else(|| blamed.error("it looks inside something that is not a submodel"))
    }

    fn replace(&mut self, reference: Part<'a>) -> Result {
        let Part { instance, element } = reference;
        if element.attribute("deletion").is_some() {
            return Ok(());
        }
        let submodel = self.named(instance, "idRef", element.require("submodelRef")?);
        let inner = self.instance_of(submodel.unwrap_or(reference), element)?;
        let (other, factors) = self.resolve(self.target(inner, element, 0)?);
        let is_replaced = element.name() == "replacedBy";
        let owner = element.parent().and_then(|parent| if is_replaced { Some(parent) } else { parent.parent() });
        let owner = reference.with(owner.expect("it is inside a model"));
        if !factors.is_empty() {
            return Err(
                element.error("replacing an element that has been replaced with a conversion factor is not supported")
            );
        }
        let (old, new) = if is_replaced { (owner, other) } else { (other, owner) };
        if self.resolve(new).0.key() != old.key() {
            self.removed.insert(old.key());
            self.replacements.insert(old.key(), (new, element.attribute("conversionFactor").map(|_| reference)));
        }
        Ok(())
    }

    /// The element that has an id, or another name, in an instance. It may have been replaced.
    pub(crate) fn named(&self, instance: usize, attribute: &'static str, name: &'a str) -> Option<Part<'a>> {
        self.instances[instance].named.get(&(attribute, name)).map(|&element| Part { instance, element })
    }

    /// What finally stands for an element, and each `replacedElement` with a conversion factor on the way there.
    pub(crate) fn resolve(&self, mut part: Part<'a>) -> (Part<'a>, Vec<Part<'a>>) {
        let mut factors = Vec::new();
        while let Some(&(next, factor)) = self.replacements.get(&part.key()) {
            factors.extend(factor);
            part = next;
        }
        (part, factors)
    }

    /// Whether neither an element, nor anything that it is in, has been deleted or replaced.
    pub(crate) fn is_kept(&self, part: Part<'a>) -> bool {
        self.removed.is_empty()
            || part.element.node.ancestors().all(|node| !self.removed.contains(&(part.instance, node.id())))
                && self.instances[part.instance].within.is_none_or(|submodel| self.is_kept(submodel))
    }

    /// The items of one kind of list in every instance, including any that have been removed.
    pub(crate) fn listed(&self, list: &'static str) -> impl Iterator<Item = Part<'a>> {
        let all = self.instances.iter().enumerate();
        all.flat_map(move |(instance, it)| it.model.list(list).map(move |element| Part { instance, element }))
    }

    /// The items of one kind of list in the whole model.
    pub(crate) fn all(&self, list: &'static str) -> impl Iterator<Item = Part<'a>> {
        self.listed(list).filter(|&part| self.is_kept(part))
    }

    pub(crate) fn child(&self, part: Part<'a>, name: &str) -> Option<Part<'a>> {
        part.element.child(name).map(|child| part.with(child)).filter(|&child| self.is_kept(child))
    }

    pub(crate) fn list(&self, part: Part<'a>, name: &'static str) -> impl Iterator<Item = Part<'a>> {
        part.element.list(name).map(move |item| part.with(item)).filter(|&item| self.is_kept(item))
    }

    /// An element's name in the whole model. A reaction's own parameter has the reaction's before its own.
    pub(crate) fn name(&self, Part { instance, element }: Part<'a>) -> Option<String> {
        let (prefix, id) = (&self.instances[instance].prefix, element.attribute("id")?);
        if is_local(element) {
            return Some(format!("{prefix}{}.{id}", element.parent()?.parent()?.parent()?.attribute("id")?));
        }
        Some(format!("{prefix}{id}"))
    }
}

/// Whether an element is a parameter of one reaction.
pub(crate) fn is_local(element: Element<'_>) -> bool {
    element.parent().and_then(Element::parent).is_some_and(|owner| owner.name() == "kineticLaw")
        && matches!(element.name(), "parameter" | "localParameter")
}
