//! A parameter as a control, made from its declaration.

use crate::data::value::{Role, Type, Value};
use crate::run::{Located, Problem};
use crate::view::chart::round_step;
use crate::view::words::short;

/// The kind of control that a parameter gets, and the values that it can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ControlKind {
    Switch,
    Choice(&'static [&'static str]),
    /// A slider over the declared range or, at an open end, up to a few times the starting value.
    Numbers {
        ends: [f64; 2],
        whole: bool,
        log: bool,
    },
    /// A value that can only be typed.
    Text,
}

#[derive(Clone, Debug)]
pub(crate) struct ParameterControl {
    pub(crate) name: String,
    pub(crate) found: Located,
    /// Whether a change takes effect at once, and not at the next restart.
    pub(crate) is_live: bool,
    pub(crate) travel: ControlKind,
    limits: [f64; 2],
}

/// The ends of a range, where they are written as plain numbers.
fn limits(range: &str) -> [f64; 2] {
    let (low, high) = range.split_once("..").unwrap_or_default();
    let number = |text: &str| Type::Float("f64").parse(text.trim_start_matches('=')).ok()?.as_f64();
    [number(low).unwrap_or(f64::NEG_INFINITY), number(high).unwrap_or(f64::INFINITY)]
}

impl ParameterControl {
    pub(super) fn new(name: String, found: Located, problem: &Problem) -> Self {
        let limits @ [low, high] = limits(found.declaration.range);
        let start = problem.starting_value(&found).ok().and_then(|value| value.as_f64()).filter(|it| it.is_finite());
        let travel = match found.ty() {
            Type::Bool => ControlKind::Switch,
            Type::Choice(_, names) => ControlKind::Choice(names),
            ty @ (Type::Int(_) | Type::Float(_)) => {
                let (start, whole) = (start.unwrap_or(0.0), matches!(ty, Type::Int(_)));
                let reach = if start == 0.0 { 1.0 + 9.0 * f64::from(whole) } else { round_step(3.0 * start.abs()) };
                let low = if low.is_finite() { low } else { -reach * f64::from(start < 0.0) };
                let high = if high.is_finite() { high } else { reach.max(low + reach) };
                ControlKind::Numbers { ends: [low + 0.0, high], whole, log: low > 0.0 && high / low > 1e3 }
            }
            _ => ControlKind::Text,
        };
        Self { name, is_live: found.declaration.role != Role::Param, found, travel, limits }
    }

    /// Says what a number must be, if `value` is not one that this parameter can have.
    pub(super) fn objection(&self, value: &Value) -> Option<String> {
        let ControlKind::Numbers { whole, .. } = self.travel else { return None };
        let ty = self.found.ty();
        let is_unsigned = matches!(ty, Type::Int(name) if name.starts_with('u'));
        let [low, high] = [if is_unsigned { self.limits[0].max(0.0) } else { self.limits[0] }, self.limits[1]];
        // The ends of an `f32`'s range are rounded, so the run has the last word on a number that is close to one.
        let is_within = |number: f64| low - 1e-6 * low.abs() <= number && number <= high + 1e-6 * high.abs();
        let fits = |number: f64| is_within(number) && (!whole || number.fract() == 0.0);
        let number = ty.adopt(value).ok().and_then(|value| value.as_f64());
        if number.is_some_and(fits) {
            return None;
        }
        let span = match (low.is_finite(), high.is_finite()) {
            (true, true) => format!(" from {} to {}", short(low), short(high)),
            (true, false) => format!(" of {} or more", short(low)),
            (false, true) => format!(" of {} or less", short(high)),
            (false, false) => String::new(),
        };
        let comma = if number.is_none() && value.to_string().contains(',') { ", with no comma" } else { "" };
        Some(format!("`{}` needs a {}number{span}{comma}", self.name, if whole { "whole " } else { "" }))
    }

    /// The next value up or down.
    pub(crate) fn nudge(&self, value: &Value, up: bool) -> Option<Value> {
        match (self.travel, value) {
            (ControlKind::Switch, &Value::Bool(on)) => Some((!on).into()),
            (ControlKind::Choice(names), Value::Text(word)) => {
                let place = names.iter().position(|name| name == word)?;
                Some(names[(place + if up { 1 } else { names.len() - 1 }) % names.len()].into())
            }
            (ControlKind::Numbers { ends: [low, high], whole, .. }, _) => {
                let now = value.as_f64()?;
                let size = if now == 0.0 { (high - low).min(1.0) / 100.0 } else { now.abs() / 20.0 };
                let step = round_step(size).max(f64::from(whole));
                let next = ((now / step).round() + if up { 1.0 } else { -1.0 }) * step;
                Self::written(next.max(self.limits[0]).min(self.limits[1]), whole)
            }
            _ => None,
        }
    }

    /// A number rounded as a user would type it: to an integer if `whole`, and otherwise to six significant digits.
    pub(crate) fn written(number: f64, whole: bool) -> Option<Value> {
        if whole {
            Some(Value::Int(number.round() as i128))
        } else {
            format!("{number:.5e}").parse().ok().map(Value::Float)
        }
    }
}
