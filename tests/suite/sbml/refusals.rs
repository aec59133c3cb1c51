//! Files that are wrong, too large or not supported.

use proptest::prelude::*;
use siren::prelude::*;

use super::{HYPOXIA, document, load, load_text, parameters};
use crate::support::{assert_fails, cases};

fn rule(math: &str) -> String {
    format!(
        "{}\n<listOfRules><assignmentRule variable='x'>{math}</assignmentRule></listOfRules>",
        parameters("x=1 y=2")
    )
}

#[test]
fn a_mistake_is_refused_by_name_with_its_line() {
    let function = |body: &str| {
        let lambda = super::math(body)
            .replacen("'>", "'><lambda><bvar><ci>a</ci></bvar>", 1)
            .replace("</math>", "</lambda></math>");
        format!(
            "<listOfFunctionDefinitions><functionDefinition id='f'>{lambda}</functionDefinition></listOfFunctionDefinitions>"
        )
    };
    let package = "<f:listOfObjectives xmlns:f='http://www.sbml.org/sbml/level3/version1/fbc/version2'/>";
    for (lists, words) in [
        (rule("{(plus y z)}"), "line 3: there is no id `z`"),
        (rule("{(gcd y 2)}"), "line 3: SBML has no operator `gcd`"),
        (rule("{(divide y)}"), "line 3: SBML has no operator `divide` with 1 operands"),
        (rule("{(plus x 1)}"), "line 3: `x` is defined in terms of itself"),
        (rule("{(f 1 2)}") + &function("a"), "line 3: `f` takes 1 arguments, and is given 2"),
        (rule("{(f 1)}") + &function("(f a)"), "a function calls itself"),
        (rule("{(rateOf x)}"), "line 3: `rateOf` needs the rate of `x`"),
        (parameters("x=1,5"), "line 2: `1,5` is not a number"),
        (parameters("x=1 x=2"), "line 2: the id `x` is used twice"),
        (parameters("x=1").replace("value", "valeu"), "line 2: `parameter` cannot have the attribute `valeu`"),
        ("<listOfRule/>".into(), "line 2: `model` cannot hold `listOfRule`"),
        (package.into(), "line 2: `listOfObjectives` is of the package `fbc`"),
        ("<listOfRules><algebraicRule>{1}</algebraicRule></listOfRules>".into(), "line 2: the model is overdetermined"),
        ("<listOfRules>".into(), "not well-formed XML"),
    ] {
        assert_fails(load(&lists), &["m.xml", words]);
    }
    assert_fails(load_text(&document("").replace("level='3'", "level='1'")), &["Level 1 Version 1 is not supported"]);
    assert_fails(load_text("<html/>"), &["not SBML"]);
    assert_fails(siren::Sbml::load("absent.xml"), &["cannot read `absent.xml`"]);
}

#[test]
fn nothing_outside_the_file_and_its_folder_is_read() {
    assert_fails(load_text(&format!("<!DOCTYPE sbml [<!ENTITY e SYSTEM 'secret'>]>{}", document(""))), &["DOCTYPE"]);
    for source in ["../m.xml", "/m.xml", "http://localhost/m.xml", "file:///m.xml"] {
        let list = format!(
            "<listOfExternalModelDefinitions><externalModelDefinition id='e' source='{source}'/></listOfExternalModelDefinitions></sbml>"
        );
        assert_fails(load_text(&document("").replace("</sbml>", &list)), &["is not a file in this one's folder"]);
    }
}

#[test]
fn deep_nesting_is_refused_before_it_fills_the_stack() {
    assert_fails(load(&rule(&format!("{{{}y{}}}", "(sin ".repeat(100_000), ")".repeat(100_000)))), &["nested over"]);
    assert!(load(&rule(&format!("{{{}y{}}}", "(sin ".repeat(250), ")".repeat(250)))).is_ok());
    let model = "<model id='m'><listOfSubmodels><submodel id='inner' modelRef='m'/></listOfSubmodels>";
    assert_fails(load_text(&document("").replace("<model>", model)), &["submodels are nested over"]);
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn a_damaged_file_runs_or_is_an_error(edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..4), by_line: bool) {
        let text = std::fs::read_to_string(HYPOXIA).unwrap();
        let mut pieces = Vec::from_iter(text.split_inclusive(if by_line { '\n' } else { '"' }));
        for [from, to] in edits {
            let (from, to) = (from.index(pieces.len()), to.index(pieces.len()));
            pieces[to] = pieces[if by_line { from } else { from & !1 | to & 1 }.min(pieces.len() - 1)];
        }
        match load_text(&pieces.concat()) {
            Ok(problem) => prop_assert!(Run::steps(1).solve(problem).err().is_none_or(|it| it.to_string().contains("`model`"))),
            Err(error) => prop_assert!(error.is_usage() && error.to_string().contains("m.xml"), "{}", error),
        }
    }
}
