//! MathML as expressions.

use crate::compose::Part;
use crate::graph::{Binary, Graph, Node, Op, Unary};
use crate::lower::{Lowering, Moment};
use crate::symbols::{Kind, local_parameters};
use crate::xml::{Element, Result};

/// Avogadro's number, as Level 3 fixes it.
const AVOGADRO: f64 = 6.022_141_79e23;
/// Two times that differ by less than this share are equal, so that `time >= 0.3` holds in the row for `3 * 0.1`, and
/// `time > 0.3` does not.
const SAME_TIME: f64 = 64.0 * f64::EPSILON;

/// What the ids in some mathematics mean.
#[derive(Clone, Copy)]
struct Scope<'a, 'b> {
    /// The element that has the mathematics. A kinetic law has ids of its own.
    owner: Part<'a>,
    moment: Moment,
    /// In a function, each of its arguments.
    arguments: &'b [(&'a str, Node)],
}

/// A function of one argument, with whether to take the reciprocal of the argument and of the result.
fn function_of_one(name: &str) -> Option<(Unary, [bool; 2])> {
    let (direct, of_reciprocal, reciprocal) = ([false; 2], [true, false], [false, true]);
    Some(match name {
        "abs" => (Unary::Abs, direct),
        "exp" => (Unary::Exp, direct),
        "ln" => (Unary::Ln, direct),
        "floor" => (Unary::Floor, direct),
        "ceiling" => (Unary::Ceil, direct),
        "factorial" => (Unary::Factorial, direct),
        "not" => (Unary::Not, direct),
        "sin" => (Unary::Sin, direct),
        "cos" => (Unary::Cos, direct),
        "tan" => (Unary::Tan, direct),
        "csc" => (Unary::Sin, reciprocal),
        "sec" => (Unary::Cos, reciprocal),
        "cot" => (Unary::Tan, reciprocal),
        "sinh" => (Unary::Sinh, direct),
        "cosh" => (Unary::Cosh, direct),
        "tanh" => (Unary::Tanh, direct),
        "csch" => (Unary::Sinh, reciprocal),
        "sech" => (Unary::Cosh, reciprocal),
        "coth" => (Unary::Tanh, reciprocal),
        "arcsin" => (Unary::Asin, direct),
        "arccos" => (Unary::Acos, direct),
        "arctan" => (Unary::Atan, direct),
        "arccsc" => (Unary::Asin, of_reciprocal),
        "arcsec" => (Unary::Acos, of_reciprocal),
        "arccot" => (Unary::Atan, of_reciprocal),
        "arcsinh" => (Unary::Asinh, direct),
        "arccosh" => (Unary::Acosh, direct),
        "arctanh" => (Unary::Atanh, direct),
        "arccsch" => (Unary::Asinh, of_reciprocal),
        "arcsech" => (Unary::Acosh, of_reciprocal),
        "arccoth" => (Unary::Atanh, of_reciprocal),
        _ => return None,
    })
}

impl Graph {
    fn compare(&mut self, relation: &str, a: Node, b: Node) -> Node {
        let slack = if self.reads_time(a) || self.reads_time(b) {
            let sizes = [a, b].map(|side| self.unary(Unary::Abs, side));
            let size = self.binary(Binary::Min, sizes[0], sizes[1]);
            self.with_number(Op::Mul, SAME_TIME, size)
        } else {
            self.number(0.0)
        };
        let [above_a, above_b] = [a, b].map(|side| self.add(Op::Add(side, slack)));
        match relation {
            "lt" => self.binary(Binary::Less, above_a, b),
            "gt" => self.binary(Binary::Less, above_b, a),
            "leq" => self.binary(Binary::AtMost, a, above_b),
            "geq" => self.binary(Binary::AtMost, b, above_a),
            _ => {
                let [below, above] = ["leq", "geq"].map(|relation| self.compare(relation, a, b));
                let is_equal = self.binary(Binary::And, below, above);
                if relation == "eq" { is_equal } else { self.unary(Unary::Not, is_equal) }
            }
        }
    }

    fn combine(&mut self, function: Binary, first: f64, rest: &[Node]) -> Node {
        rest.iter().fold(self.number(first), |so_far, &next| self.binary(function, so_far, next))
    }

    /// One of MathML's operators, if it takes these operands. `qualifier` is the base of a logarithm or the degree of a root.
    fn operate(&mut self, operator: &str, operands: &[Node], qualifier: Option<Node>) -> Option<Node> {
        Some(match (operator, operands) {
            ("root", &[x]) => match qualifier.filter(|&degree| self.value(degree) != Some(2.0)) {
                Some(degree) => {
                    let exponent = self.with_number(Op::Div, 1.0, degree);
                    self.binary(Binary::Pow, x, exponent)
                }
                None => self.unary(Unary::Sqrt, x),
            },
            ("log", &[x]) => {
                let [x, base] = [x, qualifier.unwrap_or_else(|| self.number(10.0))].map(|it| self.unary(Unary::Ln, it));
                self.over(x, base)
            }
            _ if qualifier.is_some() => return None,
            ("plus", _) => self.sum(operands),
            ("times", _) => operands.iter().fold(self.number(1.0), |product, &next| self.times(product, next)),
            ("minus", &[x]) => self.unary(Unary::Neg, x),
            ("minus", &[a, b]) => self.add(Op::Sub(a, b)),
            ("divide", &[a, b]) => self.over(a, b),
            ("power", &[a, b]) => self.binary(Binary::Pow, a, b),
            ("rem", &[a, b]) => self.binary(Binary::Rem, a, b),
            ("quotient", &[a, b]) => {
                let ratio = self.over(a, b);
                self.unary(Unary::Trunc, ratio)
            }
            ("min", [_, ..]) => self.combine(Binary::Min, f64::NAN, operands),
            ("max", [_, ..]) => self.combine(Binary::Max, f64::NAN, operands),
            ("and", _) => self.combine(Binary::And, 1.0, operands),
            ("or", _) => self.combine(Binary::Or, 0.0, operands),
            ("xor", _) => operands.iter().fold(self.number(0.0), |is_odd, &next| {
                let flipped = self.unary(Unary::Not, is_odd);
                self.add(Op::Select(next, flipped, is_odd))
            }),
            ("implies", &[a, b]) => {
                let unless = self.unary(Unary::Not, a);
                self.binary(Binary::Or, unless, b)
            }
            ("eq" | "neq" | "lt" | "gt" | "leq" | "geq", &[a, b]) => self.compare(operator, a, b),
            ("eq" | "lt" | "gt" | "leq" | "geq", [_, ..]) => {
                let pairs: Vec<_> = operands.windows(2).map(|pair| self.compare(operator, pair[0], pair[1])).collect();
                self.combine(Binary::And, 1.0, &pairs)
            }
            (_, &[x]) => {
                let (function, [of_reciprocal, is_reciprocal]) = function_of_one(operator)?;
                let x = if of_reciprocal { self.with_number(Op::Div, 1.0, x) } else { x };
                let y = self.unary(function, x);
                if is_reciprocal { self.with_number(Op::Div, 1.0, y) } else { y }
            }
            _ => return None,
        })
    }
}

/// The last word of a `csymbol`'s address, such as `time`.
fn meaning(symbol: Element<'_>) -> Result<&str> {
    let address = symbol.require("definitionURL")?;
    Ok(address.strip_prefix("http://www.sbml.org/sbml/symbols/").unwrap_or(address))
}

fn constant(number: Element<'_>) -> Result<f64> {
    let (first, second) = (number.text(), number.child("sep").and_then(|sep| sep.node.tail()).map(str::trim));
    match (number.attribute("type").unwrap_or("real"), second) {
        _ if number.attribute("base").is_some_and(|base| base != "10") => {
            Err(number.error("a `base` is not supported"))
        }
        ("real" | "integer" | "double", None) => number.parse_number(first),
        ("e-notation", Some(exponent)) => number
            .parse_number(&format!("{first}e{exponent}"))
            .or_else(|_| Ok(number.parse_number(first)? * libm::pow(10.0, number.parse_number(exponent)?))),
        ("rational", Some(denominator)) => Ok(number.parse_number(first)? / number.parse_number(denominator)?),
        (kind, _) => Err(number.error(format_args!("this is not a number of the type `{kind}`"))),
    }
}

/// The children of an element that must have `N`.
fn exactly<const N: usize>(element: Element<'_>) -> Result<[Element<'_>; N]> {
    let wrong =
        |all: Vec<_>| element.error(format_args!("`{}` needs {N} parts here, and has {}", element.name(), all.len()));
    Vec::from_iter(element.children()).try_into().map_err(wrong)
}

impl<'a> Lowering<'a, '_> {
    /// The mathematics of an element, if it has any.
    pub(crate) fn formula(&mut self, owner: Part<'a>, moment: Moment) -> Result<Option<Node>> {
        owner.element.math().map(|math| self.expression(math, Scope { owner, moment, arguments: &[] })).transpose()
    }

    fn expression(&mut self, element: Element<'a>, scope: Scope<'a, '_>) -> Result<Node> {
        let number = match element.name() {
            "cn" => constant(element)?,
            "true" => 1.0,
            "false" => 0.0,
            "pi" => std::f64::consts::PI,
            "exponentiale" => std::f64::consts::E,
            "infinity" => f64::INFINITY,
            "notanumber" => f64::NAN,
            "csymbol" if meaning(element)? == "avogadro" => AVOGADRO,
            _ => return self.deeper(element, |own| own.compound(element, scope)),
        };
        Ok(self.graph.number(number))
    }

    fn compound(&mut self, element: Element<'a>, scope: Scope<'a, '_>) -> Result<Node> {
        match element.name() {
            "ci" => self.identifier(element, scope),
            "apply" => self.application(element, scope),
            "piecewise" => self.piecewise(element, scope),
            "semantics" => self.expression(exactly::<1>(element)?[0], scope),
            "csymbol" if meaning(element)? == "time" => {
                let time = Op::Div(self.time(scope.moment), self.time_scale(scope)?);
                Ok(self.graph.add(time))
            }
            "csymbol" => Err(element.error(format_args!("the symbol `{}` is not supported here", meaning(element)?))),
            other => Err(element.error(format_args!("`{other}` is not an expression that SBML has"))),
        }
    }

    fn time_scale(&mut self, scope: Scope<'a, '_>) -> Result<Node> {
        self.scale(scope.owner.instance, "timeConversionFactor", scope.moment)
    }

    fn find(&self, id: Element<'a>, Scope { owner, .. }: Scope<'a, '_>) -> Result<(usize, Vec<Part<'a>>)> {
        let local = local_parameters(owner.element).find(|local| local.attribute("id") == Some(id.text()));
        local
            .and_then(|local| self.symbols.of(owner.with(local)))
            .map_or_else(|| self.symbols.find(owner.with(id), id.text()), Ok)
    }

    fn identifier(&mut self, id: Element<'a>, scope: Scope<'a, '_>) -> Result<Node> {
        if let Some(&(_, argument)) = scope.arguments.iter().find(|(name, _)| *name == id.text()) {
            return Ok(argument);
        }
        let found = self.find(id, scope)?;
        // A reaction that has been replaced has only the replacement's conversion factor.
        let symbol = &self.symbols.all[found.0];
        let is_reaction = symbol.kind == Kind::Reaction && symbol.part.instance == scope.owner.instance;
        let value = self.reference(found, scope.moment)?;
        let scale =
            if is_reaction { self.rate_scale(scope.owner.instance, scope.moment)? } else { self.graph.number(1.0) };
        Ok(self.graph.over(value, scale))
    }

    fn piecewise(&mut self, element: Element<'a>, scope: Scope<'a, '_>) -> Result<Node> {
        let (mut pieces, mut otherwise) = (Vec::new(), None);
        for part in element.children() {
            match part.name() {
                "piece" => {
                    let [value, condition] = exactly(part)?;
                    pieces.push((self.expression(value, scope)?, self.expression(condition, scope)?));
                }
                "otherwise" if otherwise.is_none() => otherwise = Some(self.expression(exactly::<1>(part)?[0], scope)?),
                other => return Err(part.error(format_args!("`piecewise` cannot hold this `{other}`"))),
            }
        }
        let last = otherwise.unwrap_or_else(|| self.graph.number(f64::NAN));
        Ok(pieces
            .into_iter()
            .rfold(last, |rest, (value, condition)| self.graph.add(Op::Select(condition, value, rest))))
    }

    fn application(&mut self, element: Element<'a>, scope: Scope<'a, '_>) -> Result<Node> {
        let operator = element.children().next().ok_or_else(|| element.error("`apply` is empty"))?;
        if operator.name() == "csymbol" {
            return self.special(element, meaning(operator)?, scope);
        }
        let (mut operands, mut qualifier) = (Vec::new(), None);
        for operand in element.children().skip(1) {
            match (operator.name(), operand.name()) {
                ("root", "degree") | ("log", "logbase") => {
                    qualifier = Some(self.expression(exactly::<1>(operand)?[0], scope)?)
                }
                _ => operands.push(self.expression(operand, scope)?),
            }
        }
        if operator.name() == "ci" {
            return self.call(operator, operands, scope);
        }
        self.graph.operate(operator.name(), &operands, qualifier).ok_or_else(|| {
            operator.error(format_args!("SBML has no operator `{}` with {} operands", operator.name(), operands.len()))
        })
    }

    /// `delay` or `rateOf`.
    fn special(&mut self, element: Element<'a>, function: &str, scope: Scope<'a, '_>) -> Result<Node> {
        let scale = self.time_scale(scope)?;
        match function {
            "delay" | "rateOf" if !scope.arguments.is_empty() => {
                Err(element.error(format_args!("`{function}` inside a function is not supported")))
            }
            "delay" => {
                let [_, value, lag] = exactly(element)?;
                let lag = Op::Mul(self.expression(lag, scope)?, scale);
                let (now, lag) = (self.time(scope.moment), self.graph.add(lag));
                let then = self.graph.add(Op::Sub(now, lag));
                if let Moment::Initial(_) = scope.moment {
                    return self.expression(value, Scope { moment: Moment::Initial(then), ..scope });
                }
                self.lags.push(lag);
                self.expression(value, Scope { moment: Moment::Earlier(then), ..scope })
            }
            "rateOf" => {
                let id = Some(exactly::<2>(element)?[1]).filter(|id| id.name() == "ci");
                let (index, factors) = self.find(id.ok_or_else(|| element.error("`rateOf` takes an id"))?, scope)?;
                let rate = Op::Mul(self.rate_of(index, scope.moment, element)?, scale);
                let rate = Op::Div(self.graph.add(rate), self.factor(factors, "conversionFactor", scope.moment)?);
                // Nothing changes before the start.
                let is_before = if scope.moment == Moment::Now {
                    self.graph.number(0.0)
                } else {
                    self.is_before_start(scope.moment)
                };
                let choice = Op::Select(is_before, self.graph.number(0.0), self.graph.add(rate));
                Ok(self.graph.add(choice))
            }
            _ => Err(element.error(format_args!("the function `{function}` is not supported"))),
        }
    }

    fn call(&mut self, name: Element<'a>, operands: Vec<Node>, scope: Scope<'a, '_>) -> Result<Node> {
        let (whole, id) = (self.symbols.whole, name.text());
        let owner = whole.named(scope.owner.instance, "idRef", id).map(|part| whole.resolve(part).0);
        let owner = owner.filter(|&part| part.element.name() == "functionDefinition" && whole.is_kept(part));
        let owner = owner.ok_or_else(|| name.error(format_args!("there is no function `{id}`")))?;
        let lambda = owner
            .element
            .math()
            .and_then(|math| math.child("lambda").or(Some(math)))
            .filter(|it| it.name() == "lambda");
        let body = lambda.and_then(|lambda| lambda.children().last()).filter(|body| body.name() != "bvar");
        let (lambda, body) =
            lambda.zip(body).ok_or_else(|| owner.element.error(format_args!("the function `{id}` has no body")))?;
        let names: Vec<_> =
            lambda.children().filter(|it| it.name() == "bvar").filter_map(|it| it.child("ci")).collect();
        if names.len() != operands.len() {
            return Err(name.error(format_args!(
                "`{id}` takes {} arguments, and is given {}",
                names.len(),
                operands.len()
            )));
        }
        let arguments = Vec::from_iter(names.into_iter().map(Element::text).zip(operands));
        self.expression(body, Scope { owner, moment: scope.moment, arguments: &arguments })
    }
}
