//! The syntax of `reactions!`.

use std::fmt;

use syn::parse::ParseStream;
use syn::{Error, Expr, Ident, LitInt, Result, Token, braced, bracketed, token};

use crate::support::written;

/// How many loop variables the library keeps for a reaction.
const DEEPEST: usize = 3;

pub enum Item {
    Reaction(Reaction),
    For(Ident, Expr, Vec<Item>),
    If(Expr, Vec<Item>),
}

pub struct Reaction {
    pub reactants: Vec<Term>,
    pub products: Vec<Term>,
    pub rate: Expr,
}

/// One term of a reaction, written as `amount * species[indices]`.
#[derive(Clone)]
pub struct Term {
    pub amount: Option<Expr>,
    pub species: Ident,
    pub indices: Vec<Expr>,
}

impl fmt::Display for Reaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |Term { amount, species, indices }: &Term| {
            let amount = amount.as_ref().map(|amount| written(amount) + " * ").unwrap_or_default();
            indices.iter().fold(format!("{amount}{species}"), |text, index| format!("{text}[{}]", written(index)))
        };
        let side = |terms: &[Term]| {
            terms.iter().map(term).reduce(|a, b| format!("{a} + {b}")).unwrap_or_else(|| "0".to_owned())
        };
        write!(f, "{} -> {}", side(&self.reactants), side(&self.products))
    }
}

pub fn items(input: ParseStream<'_>) -> Result<Vec<Item>> {
    items_within(input, 0)
}

fn items_within(input: ParseStream<'_>, loops: usize) -> Result<Vec<Item>> {
    let block = |loops| {
        let inside;
        braced!(inside in input);
        items_within(&inside, loops)
    };
    let mut items = Vec::new();
    while !input.is_empty() {
        if let Some(word) = input.parse::<Option<Token![for]>>()? {
            if loops == DEEPEST {
                return Err(Error::new_spanned(word, format!("reactions can be inside at most {DEEPEST} loops")));
            }
            let (variable, _) = (input.parse()?, input.parse::<Token![in]>()?);
            items.push(Item::For(variable, Expr::parse_without_eager_brace(input)?, block(loops + 1)?));
        } else if input.parse::<Option<Token![if]>>()?.is_some() {
            items.push(Item::If(Expr::parse_without_eager_brace(input)?, block(loops)?));
        } else {
            items.extend(reaction(input)?.into_iter().map(Item::Reaction));
        }
    }
    Ok(items)
}

/// A reaction, and its reverse if it is written with `<->`.
fn reaction(input: ParseStream<'_>) -> Result<Vec<Reaction>> {
    let reactants = side(input)?;
    let is_reversible = input.parse::<Option<Token![<]>>()?.is_some();
    input
        .parse::<Token![->]>()
        .map_err(|error| Error::new(error.span(), "write a reaction as in `a + 2 * b -> c @ rate;`"))?;
    let products = side(input)?;
    input
        .parse::<Token![@]>()
        .map_err(|error| Error::new(error.span(), "give the reaction a rate, as in `a -> b @ rate;`"))?;
    let mut all = vec![Reaction { reactants: reactants.clone(), products: products.clone(), rate: input.parse()? }];
    if is_reversible {
        let advice = "give a reversible reaction two rates, as in `a <-> b @ forward, backward;`";
        input.parse::<Token![,]>().map_err(|error| Error::new(error.span(), advice))?;
        all.push(Reaction { reactants: products, products: reactants, rate: input.parse()? });
    }
    if !input.is_empty() {
        input.parse::<Token![;]>()?;
    }
    Ok(all)
}

fn side(input: ParseStream<'_>) -> Result<Vec<Term>> {
    if !input.peek2(Token![*]) && input.fork().parse::<LitInt>().is_ok_and(|number| number.to_string() == "0") {
        return input.parse::<LitInt>().map(|_| Vec::new());
    }
    let mut terms = vec![term(input)?];
    while input.parse::<Option<Token![+]>>()?.is_some() {
        terms.push(term(input)?);
    }
    Ok(terms)
}

fn term(input: ParseStream<'_>) -> Result<Term> {
    let mut amount = None;
    if input.peek2(Token![*]) {
        let (factor, _) = (input.parse::<proc_macro2::TokenTree>()?, input.parse::<Token![*]>()?);
        amount = Some(syn::parse2(factor.into())?);
    }
    let wanted = "expected a species, as in `x`, `x[i]` or `2 * x`, or `0` for none";
    let (species, mut indices) = (input.parse().map_err(|error| Error::new(error.span(), wanted))?, Vec::new());
    while input.peek(token::Bracket) {
        let inside;
        bracketed!(inside in input);
        indices.push(inside.parse()?);
    }
    Ok(Term { amount, species, indices })
}
