//! SBML's units in Siren's spelling, so that connectors can check them. They change no number.

use crate::compose::{Composition, Part};
use crate::symbols::{Kind, Symbols};
use crate::xml::{Element, Result};

/// One factor of a definition, such as `nmol`. Siren takes a name that it does not know as a base of its own.
fn factor(kind: &str, multiplier: f64, scale: f64) -> String {
    const PREFIXES: [(f64, &str); 10] = [
        (0.0, ""),
        (3.0, "k"),
        (-1.0, "d"),
        (-2.0, "c"),
        (-3.0, "m"),
        (-6.0, "u"),
        (-9.0, "n"),
        (-12.0, "p"),
        (-15.0, "f"),
        (-18.0, "a"),
    ];
    const SYMBOLS: [(&str, &str); 15] = [
        ("mole", "mol"),
        ("litre", "L"),
        ("liter", "L"),
        ("second", "s"),
        ("metre", "m"),
        ("meter", "m"),
        ("gram", "g"),
        ("ampere", "A"),
        ("kelvin", "K"),
        ("volt", "V"),
        ("farad", "F"),
        ("siemens", "S"),
        ("coulomb", "C"),
        ("joule", "J"),
        ("pascal", "Pa"),
    ];
    if kind == "kilogram" {
        return factor("gram", multiplier, scale + 3.0);
    }
    let size: f64 = format!("{multiplier}e{scale}").parse().unwrap_or(f64::NAN);
    let symbol = SYMBOLS.iter().find(|it| it.0 == kind).map(|it| it.1);
    let prefix = PREFIXES.iter().find(|it| format!("1e{}", it.0).parse() == Ok(size)).map(|it| it.1);
    match (kind, size, prefix.zip(symbol)) {
        ("second", 60.0, _) => "min".to_owned(),
        ("second", 3600.0, _) => "h".to_owned(),
        ("second", 86400.0, _) => "day".to_owned(),
        (.., Some((prefix, symbol))) => format!("{prefix}{symbol}"),
        ("dimensionless", ..) => size.to_string(),
        (_, 1.0, _) => kind.to_owned(),
        _ => format!("({size} {})", symbol.unwrap_or(kind)),
    }
}

fn definition(element: Element<'_>) -> Result<String> {
    let mut sides = [Vec::new(), Vec::new()];
    for unit in element.list("listOfUnits") {
        let (multiplier, scale) = (unit.number("multiplier")?.unwrap_or(1.0), unit.number("scale")?.unwrap_or(0.0));
        let (base, exponent) =
            (factor(unit.require("kind")?, multiplier, scale), unit.number("exponent")?.unwrap_or(1.0));
        let written = if exponent.abs() == 1.0 { base } else { format!("{base}^{}", exponent.abs()) };
        sides[usize::from(exponent < 0.0)].push(written);
    }
    let [above, below] = sides.map(|side| side.join(" "));
    Ok(if below.is_empty() { above } else { quotient(if above.is_empty() { "1" } else { &above }, &below) })
}

/// One unit over another, or an empty string if either is not known.
pub(crate) fn quotient(above: &str, below: &str) -> String {
    match (above, below) {
        ("", _) | (_, "") => String::new(),
        _ if below.contains([' ', '/']) => format!("{above}/({below})"),
        _ => format!("{above}/{below}"),
    }
}

/// The unit that an element's `attribute` names, or else its model's for a `dimension` such as `substance`.
fn unit<'a>(whole: &Composition<'a>, user: Part<'a>, attribute: &str, dimension: &'static str) -> Result<String> {
    let model = whole.instances[user.instance].model;
    let is_level_2 = model.node.document().root_element().attribute("level") == Some("2");
    let default = if is_level_2 { Some(dimension) } else { model.attribute(&format!("{dimension}Units")) };
    let Some(id) = user.element.attribute(attribute).or(default.filter(|_| !dimension.is_empty())) else {
        return Ok(String::new());
    };
    Ok(match (whole.named(user.instance, "unitRef", id), id) {
        (Some(part), _) => definition(whole.resolve(part).0.element)?,
        (_, "substance") => "mol".to_owned(),
        (_, "volume") => "L".to_owned(),
        (_, "area") => "m^2".to_owned(),
        (_, "length") => "m".to_owned(),
        (_, "time") => "s".to_owned(),
        _ => factor(id, 1.0, 0.0),
    })
}

/// A symbol's unit, or for a species that of its amount. It is empty if the file does not say.
pub(crate) fn unit_of(symbols: &Symbols<'_>, index: usize) -> Result<String> {
    let (whole, part) = (symbols.whole, symbols.all[index].part);
    match symbols.all[index].kind {
        Kind::Species { .. } => unit(whole, part, "substanceUnits", "substance"),
        Kind::Compartment => {
            let dimensions = part.element.number("spatialDimensions")?.unwrap_or(3.0);
            let dimension = [(1.0, "length"), (2.0, "area"), (3.0, "volume")].into_iter().find(|it| it.0 == dimensions);
            unit(whole, part, "units", dimension.map_or("", |it| it.1))
        }
        Kind::Reaction => {
            let (outermost, model) = (0, whole.instances[0].model);
            let model = Part { instance: outermost, element: model };
            Ok(quotient(&unit(whole, model, "extentUnits", "substance")?, &unit(whole, model, "timeUnits", "time")?))
        }
        Kind::Parameter | Kind::Stoichiometry => unit(whole, part, "units", ""),
    }
}
