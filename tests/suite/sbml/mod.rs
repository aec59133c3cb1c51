//! Models from SBML files, and the stiff method that solves them.

mod cells;
mod meaning;
mod published;
mod refusals;
mod rosenbrock;

use siren::Sbml;
use siren::prelude::*;

const HYPOXIA: &str = "../examples/data/hypoxia.xml";

/// MathML from prefix notation, as in `(times k (minus x 1))`. `time`, `delay` and `rateOf` are SBML's symbols.
fn math(written: &str) -> String {
    let (spaced, mut out, mut is_operator) = (written.replace('(', " ( ").replace(')', " ) "), String::new(), false);
    for word in spaced.split_whitespace() {
        out += &match word {
            "(" => "<apply>".to_owned(),
            ")" => "</apply>".to_owned(),
            "time" | "delay" | "rateOf" => {
                format!("<csymbol definitionURL='http://www.sbml.org/sbml/symbols/{word}'/>")
            }
            _ if is_operator && word != "f" => format!("<{word}/>"),
            _ if word.parse::<f64>().is_ok() => format!("<cn>{word}</cn>"),
            _ => format!("<ci>{word}</ci>"),
        };
        is_operator = word == "(";
    }
    format!("<math xmlns='http://www.w3.org/1998/Math/MathML'>{out}</math>")
}

/// A document around the lists of a model, in which `{..}` is mathematics for [`math`]. The lists start on line 2.
fn document(lists: &str) -> String {
    let body: String = lists
        .split(['{', '}'])
        .enumerate()
        .map(|(k, part)| if k % 2 == 1 { math(part) } else { part.into() })
        .collect();
    format!(
        "<sbml xmlns='http://www.sbml.org/sbml/level3/version1/core' level='3' version='1'><model>\n{body}</model></sbml>"
    )
}

fn load_text(text: &str) -> Result<Problem> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("m.xml"), text)?;
    Sbml::load(folder.path().join("m.xml")).map(Problem::from)
}

fn load(lists: &str) -> Result<Problem> {
    load_text(&document(lists))
}

/// Parameters that may change, as in `x=1 y=2`.
fn parameters(all: &str) -> String {
    let one = |(id, value)| format!("<parameter id='{id}' value='{value}' constant='false'/>");
    format!(
        "<listOfParameters>{}</listOfParameters>",
        String::from_iter(all.split(' ').filter_map(|it| it.split_once('=')).map(one))
    )
}
