//! Refusing whatever the reader would otherwise pass over.

use crate::xml::{Element, Result};

/// The most elements within elements, apart from mathematics, which has a limit of its own.
const DEEPEST: usize = 64;
const MODEL: &str = "listOfFunctionDefinitions listOfUnitDefinitions listOfCompartmentTypes listOfSpeciesTypes \
    listOfCompartments listOfSpecies listOfParameters listOfInitialAssignments listOfRules listOfConstraints \
    listOfReactions listOfEvents listOfSubmodels listOfPorts";

/// Each kind of element, with the children and the attributes that it may have beside those that any may.
fn allowed(element: &str) -> (&'static str, &'static str) {
    const REFERENCE: &str = "portRef idRef unitRef metaIdRef submodelRef deletion conversionFactor";
    match element {
        "sbml" => ("model listOfModelDefinitions listOfExternalModelDefinitions", "level version required"),
        "model" | "modelDefinition" => {
            (MODEL, "substanceUnits timeUnits volumeUnits areaUnits lengthUnits extentUnits conversionFactor")
        }
        "listOfModelDefinitions" => ("modelDefinition", ""),
        "listOfExternalModelDefinitions" => ("externalModelDefinition", ""),
        "externalModelDefinition" => ("", "source modelRef md5"),
        "listOfFunctionDefinitions" => ("functionDefinition", ""),
        "listOfUnitDefinitions" => ("unitDefinition", ""),
        "unitDefinition" => ("listOfUnits", ""),
        "listOfUnits" => ("unit", ""),
        "unit" => ("", "kind exponent scale multiplier offset"),
        "listOfCompartmentTypes" => ("compartmentType", ""),
        "listOfSpeciesTypes" => ("speciesType", ""),
        "listOfCompartments" => ("compartment", ""),
        "compartment" => ("", "spatialDimensions size units constant outside compartmentType"),
        "listOfSpecies" => ("species", ""),
        "species" => (
            "",
            "compartment initialAmount initialConcentration substanceUnits spatialSizeUnits hasOnlySubstanceUnits \
             boundaryCondition constant conversionFactor charge speciesType",
        ),
        "listOfParameters" => ("parameter", ""),
        "listOfLocalParameters" => ("localParameter", ""),
        "parameter" | "localParameter" => ("", "value units constant"),
        "listOfInitialAssignments" => ("initialAssignment", ""),
        "initialAssignment" => ("math", "symbol"),
        "listOfRules" => ("assignmentRule rateRule algebraicRule", ""),
        "assignmentRule" | "rateRule" | "eventAssignment" => ("math", "variable"),
        "functionDefinition" | "algebraicRule" | "stoichiometryMath" | "delay" | "priority" => ("math", ""),
        "listOfConstraints" => ("constraint", ""),
        "constraint" => ("math message", ""),
        "listOfReactions" => ("reaction", ""),
        "reaction" => ("listOfReactants listOfProducts listOfModifiers kineticLaw", "reversible fast compartment"),
        "listOfReactants" | "listOfProducts" => ("speciesReference", ""),
        "speciesReference" => ("stoichiometryMath", "species stoichiometry constant"),
        "listOfModifiers" => ("modifierSpeciesReference", ""),
        "modifierSpeciesReference" => ("", "species"),
        "kineticLaw" => ("math listOfParameters listOfLocalParameters", "timeUnits substanceUnits"),
        "listOfEvents" => ("event", ""),
        "event" => ("trigger delay priority listOfEventAssignments", "useValuesFromTriggerTime timeUnits"),
        "trigger" => ("math", "initialValue persistent"),
        "listOfEventAssignments" => ("eventAssignment", ""),
        "listOfSubmodels" => ("submodel", ""),
        "submodel" => ("listOfDeletions", "modelRef timeConversionFactor extentConversionFactor"),
        "listOfDeletions" => ("deletion", ""),
        "listOfPorts" => ("port", ""),
        "listOfReplacedElements" => ("replacedElement", ""),
        "port" | "deletion" | "replacedElement" | "replacedBy" | "sBaseRef" | "sbaseRef" => {
            ("sBaseRef sbaseRef", REFERENCE)
        }
        _ => ("", ""),
    }
}

/// Packages that only say how to draw or group a model.
const INERT: [&str; 3] = ["layout", "render", "groups"];

/// The name of the package that a namespace is of, as in `http://www.sbml.org/sbml/level3/version1/fbc/version2`.
fn package(namespace: &str) -> &str {
    namespace
        .strip_prefix("http://www.sbml.org/sbml/level3/")
        .and_then(|rest| rest.split('/').nth(1))
        .unwrap_or(namespace)
}

fn check_element(element: Element<'_>) -> Result {
    let (name, has) = (element.name(), |list: &str, word: &str| list.split(' ').any(|own| own == word));
    let (children, attributes) = allowed(name);
    if element.node.ancestors().nth(DEEPEST).is_some() {
        return Err(element.error(format_args!("elements are nested over {DEEPEST} deep")));
    }
    if let Some(text) = Some(element.text()).filter(|text| !text.is_empty() && name != "message") {
        return Err(element.error(format_args!("`{name}` cannot hold the text `{text:.40}`")));
    }
    for attribute in element.node.attributes().filter(|it| it.namespace().is_none() && name != "math") {
        if !has(attributes, attribute.name()) && !has("id name metaid sboTerm", attribute.name()) {
            return Err(element.error(format_args!("`{name}` cannot have the attribute `{}`", attribute.name())));
        }
    }
    if let Some(id) = element.attribute("id").filter(|id| !is_id(id)) {
        return Err(element.error(format_args!("`{id}` is not a valid id; use letters, digits and `_`")));
    }
    if name == "math" {
        return element.children().nth(1).map_or(Ok(()), |extra| Err(extra.error("`math` holds one expression")));
    }
    for child in element.all_children().filter(|_| name != "message") {
        let (own, of) = (child.name(), package(child.node.tag_name().namespace().unwrap_or("")));
        if !child.is_understood() && !INERT.contains(&of) {
            return Err(child.error(format_args!("`{own}` is of the package `{of}`, which is not supported")));
        } else if child.is_understood()
            && !has(children, own)
            && !has("notes annotation listOfReplacedElements replacedBy", own)
        {
            return Err(child.error(format_args!("`{name}` cannot hold `{own}`")));
        } else if !name.starts_with("listOf") && element.child(own).is_some_and(|first| first.place() != child.place())
        {
            return Err(child.error(format_args!("`{name}` can hold only one `{own}`")));
        }
    }
    Ok(())
}

fn is_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(crate) fn check(root: Element<'_>) -> Result {
    if root.name() != "sbml" {
        return Err(root.error(format_args!("it is not SBML, since it starts with `{}`", root.name())));
    }
    let (level, version) = (root.require("level")?, root.require("version")?);
    if !matches!((level, version), ("2", "1" | "2" | "3" | "4" | "5") | ("3", "1" | "2")) {
        let supported = "Siren reads Level 2, and Level 3 up to Version 2";
        return Err(root.error(format_args!("Level {level} Version {version} is not supported; {supported}")));
    }
    for attribute in root.node.attributes().filter(|it| it.name() == "required" && matches!(it.value(), "true" | "1")) {
        let of = package(attribute.namespace().unwrap_or(""));
        if of != "comp" {
            return Err(root.error(format_args!("it needs the package `{of}`, which is not supported")));
        }
    }
    check_element(root).and_then(|()| root.walk(&mut check_element))
}
