//! Whether an equation's rates are known not to depend on the time.
//!
//! Rates that may depend on the time are probed 128 times in each time step, for pulses. A macro is not shown the
//! `impl` that has the rates, so this module looks for it in the struct's own file. If there is any doubt, the rates
//! are probed, which changes no result.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// The methods whose second parameter is the time.
const METHODS: [&str; 3] = ["rates", "noise", "constraints"];

/// Whether the file that declares the struct `name` implements `rule` for it, in methods that never mention their time.
pub fn ignores_time(name: &Ident, rule: &str) -> bool {
    source_of(name).is_some_and(|source| is_autonomous(source, &name.to_string(), rule))
}

fn source_of(name: &Ident) -> Option<TokenStream> {
    let (text, line, _) = crate::source::file_of(name.span())?;
    // In a doctest the struct is inside a comment, where its `impl` cannot be seen.
    let line = text.lines().nth(line.checked_sub(1)?)?;
    (line.contains(&name.to_string()) && !line.contains("//")).then(|| text.parse().ok())?
}

fn is_autonomous(source: TokenStream, name: &str, rule: &str) -> bool {
    let (mut structs, mut impls) = (0, Vec::new());
    each_suffix(source, &mut |tokens| match tokens {
        [word, own, ..] if is(word, "struct") && is(own, name) => structs += 1,
        [first, word, own, TokenTree::Group(body), ..] if is(first, rule) && is(word, "for") && is(own, name) => {
            impls.push(body.clone());
        }
        _ => {}
    });
    structs > 0 && impls.len() == structs && impls.iter().all(never_mentions_time)
}

fn never_mentions_time(items: &Group) -> bool {
    let tokens: Vec<_> = items.stream().into_iter().collect();
    (0..tokens.len()).all(|i| match &tokens[i..] {
        // Another macro may write a method that reads the time. Only `reactions!` reports whether it does.
        [name, TokenTree::Punct(bang), ..] if bang.as_char() == '!' => is(name, "reactions"),
        [TokenTree::Punct(dollar), ..] if dollar.as_char() == '$' => false,
        [word, name, rest @ ..] if is(word, "fn") && METHODS.iter().any(|method| is(name, method)) => match rest {
            [TokenTree::Group(parameters), TokenTree::Group(body), ..] if body.delimiter() == Delimiter::Brace => {
                time_parameter(parameters).is_some_and(|time| time == "_" || !mentions(body, &time))
            }
            _ => false,
        },
        _ => true,
    })
}

/// The name of the time parameter, which is `name` in `(&self, name: f64, ..)`.
fn time_parameter(parameters: &Group) -> Option<String> {
    match &parameters.stream().into_iter().collect::<Vec<_>>()[..] {
        [_, this, _, TokenTree::Ident(time), TokenTree::Punct(_), ..] if is(this, "self") => Some(time.to_string()),
        _ => None,
    }
}

fn mentions(body: &Group, name: &str) -> bool {
    let mut found = false;
    each_suffix(body.stream(), &mut |tokens| found |= is(&tokens[0], name) || is(&tokens[0], "include"));
    found
}

fn is(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// Visits each token at any depth, with those that follow it in its group.
fn each_suffix(stream: TokenStream, visit: &mut impl FnMut(&[TokenTree])) {
    let tokens: Vec<_> = stream.into_iter().collect();
    for (i, token) in tokens.iter().enumerate() {
        visit(&tokens[i..]);
        if let TokenTree::Group(group) = token {
            each_suffix(group.stream(), visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(items: &str) -> bool {
        is_autonomous(format!("struct A {{}} {items}").parse().unwrap(), "A", "Ode")
    }

    #[test]
    fn a_time_that_is_never_mentioned_is_ignored() {
        assert!(check("impl Ode for A { fn rates(&self, _t: f64, r: &mut S) { r.x = -self.x; } }"));
        assert!(check(
            "mod m { impl siren::Ode for A { #[kernel] fn rates(&self, _: f64, r: &mut S) { let _ = 1; } } }"
        ));
    }

    #[test]
    fn any_doubt_counts_as_reading_it() {
        assert!(!check("impl Ode for A { fn rates(&self, _t: f64, r: &mut S) { r.x = f(g(_t)); } }"));
        assert!(!check("impl Ode for A { fn rates(&self, mut t: f64, r: &mut S) { r.x = t; } }"));
        assert!(!check("impl Ode for A { fn rates(&self, $t: f64, r: &mut S) { $body } }"));
        assert!(!check("impl Ode for A { my_rates!(); }"));
        assert!(!check("impl Ode for B { fn rates(&self, _: f64, r: &mut S) {} }"));
        assert!(!check("impl Ode for A { fn rates(&self, _: f64, r: &mut S) {} } mod other { struct A {} }"));
    }
}
