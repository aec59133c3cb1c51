//! Deciding whether a header or a label matches the name that was asked for.
//!
//! Case, spacing and most punctuation do not matter. Signs, comparisons and the places of digits do.

use crate::data::value::unit;

/// Punctuation that is significant between two digits. A space or `_` there matches any of these marks.
const MARKS: [char; 5] = ['-', '.', ',', '/', ':'];
const SIGNS: [char; 5] = ['+', '<', '>', '=', '±'];

/// Reduces a name to the characters that matter for matching. `mark` converts each separator between two digits.
fn spell(name: &str, mark: impl Fn(char) -> char) -> String {
    let name = name.replace(['–', '−', '‐'], "-").replace('≤', "<=").replace('≥', ">=");
    let (mut spelling, mut gap, mut before) = (String::new(), String::new(), None::<char>);
    for after in name.chars().map(Some).chain([None]) {
        if let Some(c) = after.filter(|c| !c.is_alphanumeric()) {
            gap.push(c);
            continue;
        }
        let [follows_digit, leads_digit] = [before, after].map(|c| c.is_some_and(char::is_numeric));
        if follows_digit && leads_digit && !gap.is_empty() && !gap.contains(SIGNS) {
            spelling.push(mark(gap.chars().find(|c| MARKS.contains(c)).unwrap_or('_')));
        } else {
            let joins_words = before.is_some() && after.is_some() && (gap == "-" && !follows_digit || gap == " - ");
            spelling.extend(gap.chars().filter(|&c| SIGNS.contains(&c) || c == '-' && !joins_words));
            spelling.extend((leads_digit && gap.ends_with('.') && (before.is_none() || gap.len() > 1)).then_some('.'));
        }
        spelling.extend(after.into_iter().flat_map(char::to_lowercase));
        gap.clear();
        before = after;
    }
    spelling
}

/// A normal form that is equal for names that are [alike](is_alike), such as `Body Mass` and `body_mass`.
pub(crate) fn key(name: &str) -> String {
    spell(name, |_| '_')
}

pub(super) fn is_alike(a: &str, b: &str) -> bool {
    let [own, other] = [a, b].map(|name| spell(name, |mark| mark));
    let agree = own.chars().zip(other.chars()).all(|(a, b)| a == b || a == '_' || b == '_');
    a == b || agree && !own.is_empty() && key(a) == key(b)
}

/// Whether two names are told apart only by the case of their letters, as `v` and `V` are.
pub(super) fn differ_in_case(a: &str, b: &str) -> bool {
    let letters = |name: &'_ str| name.chars().filter(|c| c.is_alphabetic()).collect::<String>();
    letters(a) != letters(b) && is_alike(a, b)
}

/// The header that R's `make.names` turns a label into, as `X0.17` for `0-17`.
pub(super) fn as_r_writes(label: &str) -> String {
    let body = label.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '.' });
    (!label.starts_with(char::is_alphabetic)).then_some('X').into_iter().chain(body).collect()
}

/// Splits a header such as `mass (kg)` into its name and its unit.
pub(super) fn without_unit(header: &str) -> Option<(&str, &str)> {
    let (name, unit) = header.trim().strip_suffix([')', ']'])?.split_once(['(', '['])?;
    unit.parse::<u64>().is_err().then_some((name.trim(), unit.trim()))
}

pub(super) fn bare(header: &str) -> &str {
    without_unit(header).map_or(header, |(name, _)| name)
}

pub(crate) fn unit_of(header: &str) -> Option<&str> {
    without_unit(header).map(|(_, unit)| unit)
}

/// Whether the unit `written` in a header matches the `declared` unit. It may be a plural, or a word with a capital.
pub(crate) fn is_same_unit(written: &str, declared: &str) -> bool {
    fn singular(unit: &str) -> &str {
        unit.strip_suffix('s').filter(|word| word.len() > 1 && !word.ends_with(['/', ' '])).unwrap_or(unit)
    }
    let is_word = written.len() > 2 && written.chars().skip(1).all(char::is_lowercase);
    let lower = if is_word { written.to_lowercase() } else { written.to_owned() };
    let spellings = [written, singular(written), singular(&lower)];
    // The parser of units is recursive and meant for source code, so long text is kept away from it.
    written.len() < 100
        && spellings.into_iter().any(|it| unit::agree(it, declared) || unit::agree(it, singular(declared)))
        || declared.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_spacing_do_not_matter() {
        for (a, b) in [
            ("Body Mass", "body_mass"),
            ("body-mass", "body.mass"),
            ("IL-6", "il6"),
            ("Age 0 – 17", "age_0_17"),
            ("65 +", "65+"),
            ("≥65", ">= 65"),
            ("contacts[0]", "Contacts 0"),
        ] {
            assert!(is_alike(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn signs_comparisons_and_the_places_of_digits_do() {
        let names = [
            "65", "65+", "65-", "-65", "<65", ">65", "<=65", "6-5", "6.5", "6/5", ".65", "CD4", "CD4+", "CD4-",
            "CD4-CD8", "CD4+CD8",
        ];
        for (k, a) in names.iter().enumerate() {
            names[..k].iter().for_each(|b| assert!(!is_alike(a, b), "{a} and {b}"));
        }
    }

    #[test]
    fn a_unit_may_be_spelt_in_another_way_and_may_not_be_another() {
        assert!(is_same_unit("Hours", "h") && is_same_unit("kgs", "kg") && is_same_unit("mg/L", "g/m^3"));
        assert!(!is_same_unit("ms", "m") && !is_same_unit("mm", "m") && !is_same_unit("mM", "mm"));
    }
}
