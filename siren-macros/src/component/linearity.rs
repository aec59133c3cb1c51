//! Whether an event's expression is linear in the states and the time, which makes its crossings quick to rule out.

use syn::{BinOp, Expr, Ident, Member, UnOp};

/// Whether `expression` is certainly linear in the states and the time. It may be a closure that takes the time.
pub fn is_linear(expression: &Expr, is_state: &dyn Fn(&Ident) -> bool) -> bool {
    let body = if let Expr::Closure(closure) = expression { &closure.body } else { expression };
    degree(body, is_state).is_some_and(|degree| degree <= 1)
}

/// An upper bound on the degree of a polynomial in the states and the time.
fn degree(expression: &Expr, is_state: &dyn Fn(&Ident) -> bool) -> Option<u32> {
    let of = |part: &Expr| degree(part, is_state);
    match expression {
        Expr::Lit(_) => Some(0),
        // A bare name may be the time.
        Expr::Path(path) if !path.path.is_ident("self") => Some(path.path.get_ident().is_some().into()),
        Expr::Paren(inner) => of(&inner.expr),
        Expr::Group(inner) => of(&inner.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => of(&unary.expr),
        Expr::Field(field) => match (&*field.base, &field.member) {
            (Expr::Path(base), Member::Named(name)) if base.path.is_ident("self") => Some(is_state(name).into()),
            (base, _) => of(base),
        },
        Expr::Index(index) if matches!(*index.index, Expr::Lit(_)) => of(&index.expr),
        Expr::Binary(binary) => match (binary.op, of(&binary.left)?, of(&binary.right)?) {
            (BinOp::Add(_) | BinOp::Sub(_), left, right) => Some(left.max(right)),
            (BinOp::Mul(_), left, right) | (BinOp::Div(_), left, right @ 0) => Some(left + right),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    fn is_linear(text: &str) -> bool {
        super::is_linear(&syn::parse_str(text).unwrap(), &|name| name == "x" || name == "pos")
    }

    #[test]
    fn sums_of_states_with_constant_weights_are_linear() {
        for text in
            ["self.x", "-(self.x - self.level) / self.width", "2.0 * self.pos.y - self.x[1] + TOP", "|t| t - self.x"]
        {
            assert!(is_linear(text), "{text}");
        }
    }

    #[test]
    fn anything_else_is_not() {
        for text in [
            "self.x * self.x",
            "1.0 / self.x",
            "|t| t * self.x",
            "|t| t.sin()",
            "self.gap()",
            "f(self)",
            "self.x.abs()",
        ] {
            assert!(!is_linear(text), "{text}");
        }
    }
}
