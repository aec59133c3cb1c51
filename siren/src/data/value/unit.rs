//! Deciding whether two spellings name the same unit, at compile time.
//!
//! A unit is a product of powers of base symbols and of primes: `min` is `2² · 3 · 5 · s`. Giving
//! each base a 64-bit hash turns that product into a wrapping sum, so equal units have equal sums,
//! with no rounding. A symbol that is not in the tables, such as `cells`, is a base of its own.

use crate::base::text::{Message, same, slice, starts_with};

/// Symbols that take SI prefixes, with their definitions. A base unit has an empty definition.
const METRIC: &[(&str, &str)] = &[
    ("m", ""),
    ("g", ""),
    ("s", ""),
    ("A", ""),
    ("K", ""),
    ("mol", ""),
    ("cd", ""),
    ("L", "dm^3"),
    ("l", "L"),
    ("M", "mol/L"),
    ("Hz", "1/s"),
    ("N", "kg m/s^2"),
    ("Pa", "N/m^2"),
    ("J", "N m"),
    ("W", "J/s"),
    ("C", "A s"),
    ("V", "W/A"),
    ("F", "C/V"),
    ("S", "A/V"),
    ("bar", "100000 Pa"),
];

/// Symbols that take no prefix, but may take a plural `s` if they are words.
const OTHER: &[(&str, &str)] = &[
    ("sec", "s"),
    ("second", "s"),
    ("min", "60 s"),
    ("minute", "min"),
    ("h", "60 min"),
    ("hr", "h"),
    ("hour", "h"),
    ("d", "24 h"),
    ("day", "d"),
    ("week", "7 d"),
    ("year", "365.25 d"),
    ("yr", "year"),
    ("metre", "m"),
    ("meter", "m"),
    ("litre", "L"),
    ("liter", "L"),
    ("gram", "g"),
    ("mole", "mol"),
    ("ha", "hm^2"),
    ("t", "Mg"),
    ("%", "0.01"),
];

const PREFIXES: &[(&str, i64)] = &[
    ("T", 12),
    ("G", 9),
    ("M", 6),
    ("k", 3),
    ("h", 2),
    ("da", 1),
    ("d", -1),
    ("c", -2),
    ("m", -3),
    ("u", -6),
    ("µ", -6),
    ("μ", -6),
    ("n", -9),
    ("p", -12),
    ("f", -15),
    ("a", -18),
];

const SUPERSCRIPTS: [&str; 10] = ["⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"];

type Parsed = Result<u64, &'static str>;

macro_rules! attempt {
    ($parsed:expr) => {
        match $parsed {
            Ok(value) => value,
            Err(problem) => return Err(problem),
        }
    };
}

/// Whether `a` and `b` are the same unit, or either is empty.
pub(crate) const fn agree(a: &str, b: &str) -> bool {
    a.is_empty() || b.is_empty() || same(a, b) || matches!((parse(a), parse(b)), (Ok(a), Ok(b)) if a == b)
}

#[track_caller]
pub(super) const fn check(unit: &str) {
    if let Err(problem) = parse(unit) {
        let mut message = Message::new();
        message.push("cannot read the unit \"").push(unit).push("\": ").push(problem).raise();
    }
}

/// What is wrong with a unit that is given at run time, if anything.
#[cfg(feature = "python")]
pub(crate) fn fault_of(unit: &str) -> Option<&'static str> {
    parse(unit).err().filter(|_| !unit.is_empty())
}

const fn parse(text: &str) -> Parsed {
    let mut parser = Parser { rest: text };
    let unit = attempt!(parser.product());
    if parser.rest.is_empty() { Ok(unit) } else { Err("a `)` has no `(`") }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    const fn eat(&mut self, token: &str) -> bool {
        let found = starts_with(self.rest, token);
        if found {
            self.rest = self.rest.split_at(token.len()).1;
        }
        found
    }

    const fn product(&mut self) -> Parsed {
        let mut unit = attempt!(self.power());
        let mut divided = false;
        loop {
            while self.eat(" ") {}
            if self.rest.is_empty() || starts_with(self.rest, ")") {
                return Ok(unit);
            } else if self.eat("/") {
                divided = true;
                unit = unit.wrapping_sub(attempt!(self.power()));
            } else if divided {
                return Err("a product after `/` is ambiguous; use brackets, as in \"mg/(kg day)\"");
            } else {
                let _ = self.eat("*") || self.eat("·") || self.eat(".");
                unit = unit.wrapping_add(attempt!(self.power()));
            }
        }
    }

    const fn power(&mut self) -> Parsed {
        while self.eat(" ") {}
        let base = attempt!(self.atom());
        let marked = self.eat("^") || self.eat("**");
        let bracketed = marked && self.eat("(");
        let negative = self.eat("-") || self.eat("⁻");
        let (exponent, digits) = attempt!(self.digits(0));
        if digits == 0 && !marked && !negative {
            return Ok(base);
        }
        let fraction = matches!(self.rest.as_bytes(), [b'.', b'0'..=b'9', ..]);
        if digits == 0 || fraction || (bracketed && !self.eat(")")) {
            return Err("a power must be a whole number, as in \"m^2\" or \"s^-1\"");
        }
        Ok(base.wrapping_mul(if negative { exponent.wrapping_neg() } else { exponent }))
    }

    /// Appends digits to `value`, and counts them.
    const fn digits(&mut self, mut value: u64) -> Result<(u64, u64), &'static str> {
        let (mut count, mut digit) = (0, 0);
        while digit < 10 {
            if self.eat(slice("0123456789", digit, digit + 1)) || self.eat(SUPERSCRIPTS[digit]) {
                (value, count, digit) = (value * 10 + digit as u64, count + 1, 0);
                if value > 1_000_000_000 {
                    return Err("a number is too long; write it as a power, as in \"10^12\"");
                }
            } else {
                digit += 1;
            }
        }
        Ok((value, count))
    }

    const fn atom(&mut self) -> Parsed {
        if self.eat("(") {
            let unit = attempt!(self.product());
            return if self.eat(")") { Ok(unit) } else { Err("a `(` has no `)`") };
        }
        if let [b'0'..=b'9', ..] = self.rest.as_bytes() {
            return self.number();
        }
        let bytes = self.rest.as_bytes();
        let mut len = 0;
        // Letters of any alphabet, up to the first `·` or superscript.
        while let [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'%' | b'$' | 0x80.., ..] = bytes.split_at(len).1 {
            if let [0xC2, 0xB2 | 0xB3 | 0xB7 | 0xB9, ..] | [0xE2, 0x81, ..] = bytes.split_at(len).1 {
                break;
            }
            len += 1;
        }
        let (symbol, rest) = self.rest.split_at(len);
        self.rest = rest;
        if len == 0 { Err("a symbol such as `m` or `mol` is missing") } else { meaning(symbol) }
    }

    const fn number(&mut self) -> Parsed {
        let (mut value, mut decimals) = (attempt!(self.digits(0)).0, 0);
        if let [b'.', b'0'..=b'9', ..] = self.rest.as_bytes() {
            self.eat(".");
            (value, decimals) = attempt!(self.digits(value));
        }
        if value == 0 {
            return Err("a unit cannot be zero");
        }
        let (mut unit, mut factor) = (TEN.wrapping_mul(decimals.wrapping_neg()), 2);
        while value > 1 {
            if factor * factor > value {
                factor = value;
            }
            if value % factor == 0 {
                (unit, value) = (unit.wrapping_add(scramble(factor)), value / factor);
            } else {
                factor += 1;
            }
        }
        Ok(unit)
    }
}

const TEN: u64 = scramble(2).wrapping_add(scramble(5));

const fn meaning(symbol: &str) -> Parsed {
    if let Some(unit) = look_up(METRIC, symbol) {
        return unit;
    }
    let singular = match symbol.as_bytes() {
        [_, _, .., b's'] => slice(symbol, 0, symbol.len() - 1),
        _ => symbol,
    };
    if let Some(unit) = look_up(OTHER, singular) {
        return unit;
    }
    let mut i = 0;
    while i < PREFIXES.len() {
        let (prefix, exponent) = PREFIXES[i];
        if starts_with(symbol, prefix)
            && let Some(Ok(unit)) = look_up(METRIC, symbol.split_at(prefix.len()).1)
        {
            return Ok(unit.wrapping_add(TEN.wrapping_mul(exponent as u64)));
        }
        i += 1;
    }
    Ok(base(singular))
}

const fn look_up(table: &[(&str, &str)], symbol: &str) -> Option<Parsed> {
    let mut i = 0;
    while i < table.len() {
        let (name, definition) = table[i];
        if same(name, symbol) {
            return Some(if definition.is_empty() { Ok(base(name)) } else { parse(definition) });
        }
        i += 1;
    }
    None
}

const fn base(symbol: &str) -> u64 {
    let (mut hash, mut i) = (u64::MAX, 0);
    while i < symbol.len() {
        hash = scramble(hash ^ symbol.as_bytes()[i] as u64);
        i += 1;
    }
    hash
}

/// The output function of SplitMix64.
const fn scramble(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_unit_agree() {
        for (a, b) in [
            ("m/s", "m s^-1"),
            ("m/s", "m·s⁻¹"),
            ("m/s", "m.s-1"),
            ("m/s/s", "m / s**2"),
            ("1/s", "Hz"),
            ("s^(-1)", "Hz"),
            ("mol/L", "M"),
            ("mM", "mol/m³"),
            ("µM", "umol/l"),
            ("mL", "cm^3"),
            ("60 s", "min"),
            ("days", "24 h"),
            ("mg/(kg day)", "mg kg^-1 d^-1"),
            ("J", "kg*m2/s2"),
            ("cells/mL", "1000 cell/L"),
            ("%", "10^-2"),
            ("m/m", "1"),
        ] {
            assert!(agree(a, b), "{a} and {b}: {:?}, {:?}", parse(a), parse(b));
        }
    }

    #[test]
    fn other_dimensions_and_other_scales_differ() {
        for (a, b) in [
            ("mol/L", "s"),
            ("min", "s"),
            ("mM", "M"),
            ("ms", "m s"),
            ("ms", "m"),
            ("m/s", "m s"),
            ("birds", "cells"),
            ("°C", "K"),
            ("mm", "Mm"),
            ("m^2", "m^3"),
        ] {
            assert!(parse(a).is_ok() && parse(b).is_ok() && !agree(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn malformed_units_are_refused() {
        for unit in ["", "m/", "m^", "m^0.5", "(m", "m)", "J/mol K", "0 m", "m+s", "99999999999 m"] {
            assert!(parse(unit).is_err(), "{unit}");
        }
    }
}
