//! The syntax of `connect!`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, RangeLimits, Result, Token, Type, bracketed, parenthesized, token};

use crate::support::{Errors, name_of, suggest, written};

/// How many tuple sizes the library implements `Outputs` for.
const MOST_OUTPUTS: usize = 12;

#[derive(Default)]
pub struct Wiring {
    pub components: Vec<Component>,
    pub connectors: Vec<Connector>,
    endpoints: usize,
}

pub struct Component {
    pub name: Ident,
    pub ty: Type,
    pub value: Option<Expr>,
    /// Methods of `Timing`, with their arguments.
    pub timing: Vec<(Ident, Expr)>,
}

pub struct Connector {
    pub mode: Mode,
    pub inputs: Vec<Endpoint>,
    pub outputs: Vec<Endpoint>,
    pub via: Option<Expr>,
    /// The connector's first and last token, leaving out `via`.
    pub span: (Span, Span),
}

pub enum Mode {
    InOrder,
    Implicit,
    Delayed,
    Iterate(Box<(Expr, Expr)>),
}

#[derive(Clone)]
pub struct Endpoint {
    /// The endpoint's position among all endpoints.
    pub number: usize,
    pub component: Ident,
    pub instances: Option<Selection>,
    /// The parts between the dots, with any `#`.
    pub path: Vec<String>,
    pub indices: Option<Selection>,
    /// The first and last token, from the variable's name to the end of the endpoint.
    pub span: (Span, Span),
}

#[derive(Clone)]
pub struct Selection {
    /// The index, if there is just one and so it picks an item and not a list.
    pub single: Option<TokenStream>,
    /// A constant expression of type `siren::Selection`.
    pub constant: TokenStream,
}

impl Wiring {
    pub fn position(&self, name: &Ident) -> Option<usize> {
        self.components.iter().position(|component| name_of(&component.name) == name_of(name))
    }
}

pub fn parse(input: TokenStream, errors: &mut Errors) -> Wiring {
    let mut wiring = Wiring::default();
    let tokens: Vec<_> = input.into_iter().collect();
    for statement in tokens.split_inclusive(|token| matches!(token, TokenTree::Punct(p) if p.as_char() == ';')) {
        errors.take((|input: ParseStream<'_>| wiring.statement(input)).parse2(statement.iter().cloned().collect()));
    }
    if errors.is_empty() && wiring.components.is_empty() {
        errors
            .take::<()>(Err(Error::new(Span::call_site(), "declare at least one component, as in `let food: Food;`")));
    }
    wiring
}

fn unknown_attribute(attr: &Attribute, on: &str, valid: &[&str]) -> Error {
    let name = written(attr.path());
    Error::new_spanned(attr.path(), format!("a {on} does not take `#[{name}]`{}", suggest(&name, valid)))
}

impl Wiring {
    fn statement(&mut self, input: ParseStream<'_>) -> Result<()> {
        let mut attrs = input.call(Attribute::parse_outer)?;
        attrs.retain(|attr| !attr.path().is_ident("doc"));
        if input.parse::<Option<Token![let]>>()?.is_some() {
            self.components.push(component(&attrs, input)?);
        } else {
            let connector = self.connector(&attrs, input)?;
            self.connectors.push(connector);
        }
        if !input.is_empty() && input.parse::<Token![;]>().is_err() {
            return Err(input.error("expected `;`, or `via` and a conversion"));
        }
        Ok(())
    }

    fn connector(&mut self, attrs: &[Attribute], input: ParseStream<'_>) -> Result<Connector> {
        let mode = match attrs {
            [] => Mode::InOrder,
            [attr] => mode(attr)?,
            [_, second, ..] => return Err(Error::new_spanned(second, "a connector takes one attribute")),
        };
        let first = input.span();
        let (mut inputs, _) = self.side(input)?;
        input.parse::<Token![->]>().map_err(|error| Error::new(error.span(), "expected `->`, as in `a.x -> b.u;`"))?;
        let (outputs, last) = self.side(input)?;
        if outputs.len() > MOST_OUTPUTS {
            return Err(Error::new(
                last,
                format!("a connector writes at most {MOST_OUTPUTS} variables; split this one"),
            ));
        }
        let has_via = input.fork().parse::<Ident>().is_ok_and(|word| word == "via");
        let via = has_via.then(|| input.parse::<Ident>().and_then(|_| input.parse())).transpose()?;
        // One value for several outputs is the same as a pair for each.
        if via.is_none() && inputs.len() == 1 && !matches!(mode, Mode::Implicit) {
            for _ in 1..outputs.len() {
                inputs.push(Endpoint { number: self.endpoints, ..inputs[0].clone() });
                self.endpoints += 1;
            }
        }
        Ok(Connector { mode, inputs, outputs, via, span: (first, last) })
    }

    /// Parses the endpoints on one side of an arrow, and returns them with the span of the side's last token.
    fn side(&mut self, input: ParseStream<'_>) -> Result<(Vec<Endpoint>, Span)> {
        let (mut ends, last) = if input.peek(token::Paren) {
            let inside;
            let parens = parenthesized!(inside in input);
            (Vec::from_iter(inside.parse_terminated(endpoint, Token![,])?), parens.span.close())
        } else {
            endpoint(input).map(|end| (end.span.1, end)).map(|(last, end)| (vec![end], last))?
        };
        for end in &mut ends {
            end.number = self.endpoints;
            self.endpoints += 1;
        }
        Ok((ends, last))
    }
}

fn component(attrs: &[Attribute], input: ParseStream<'_>) -> Result<Component> {
    const TIMING: [&str; 3] = ["timestep", "timescale", "substeps"];
    let timing = attrs.iter().map(|attr| match attr.path().get_ident() {
        Some(key) if TIMING.iter().any(|valid| key == valid) => Ok((key.clone(), attr.parse_args()?)),
        _ => Err(unknown_attribute(attr, "component", &TIMING)),
    });
    let (timing, name) = (timing.collect::<Result<_>>()?, input.parse::<Ident>()?);
    if input.parse::<Token![:]>().is_err() {
        return Err(Error::new(
            name.span(),
            format!("give the component's type, as in `let {name}: Type`, so that its variables can be checked"),
        ));
    }
    let ty = input.parse()?;
    let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
    Ok(Component { name, ty, value, timing })
}

fn mode(attr: &Attribute) -> Result<Mode> {
    match &*written(attr.path()) {
        "implicit" => attr.meta.require_path_only().map(|_| Mode::Implicit),
        "delayed" => attr.meta.require_path_only().map(|_| Mode::Delayed),
        "iterate" => {
            let arguments = attr.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter);
            match arguments.ok().and_then(|arguments| <[Expr; 2]>::try_from(arguments).ok()) {
                Some(pair) => Ok(Mode::Iterate(Box::new(pair.into()))),
                None => Err(Error::new_spanned(
                    attr,
                    "give a tolerance and a limit on the rounds, as in `#[iterate(1e-9, 50)]`",
                )),
            }
        }
        _ => Err(unknown_attribute(attr, "connector", &["delayed", "implicit", "iterate"])),
    }
}

fn endpoint(input: ParseStream<'_>) -> Result<Endpoint> {
    let component: Ident =
        input.parse().map_err(|error| Error::new(error.span(), "expected a variable, as in `food.x`"))?;
    let instances = selection(input)?.map(|(selection, _)| selection);
    let (mut path, mut span) = (Vec::new(), None);
    while input.parse::<Option<Token![.]>>()?.is_some() {
        let first = input.span();
        let special = if input.parse::<Option<Token![#]>>()?.is_some() { "#" } else { "" };
        let name = input.call(Ident::parse_any)?;
        path.push(format!("{special}{}", name_of(&name)));
        span = Some((span.map_or(first, |(first, _)| first), name.span()));
    }
    let mut span =
        span.ok_or_else(|| Error::new(component.span(), format!("name one of its variables, as in `{component}.x`")))?;
    let indices = selection(input)?.map(|(selection, last)| {
        span.1 = last;
        selection
    });
    Ok(Endpoint { number: 0, component, instances, path, indices, span })
}

fn selection(input: ParseStream<'_>) -> Result<Option<(Selection, Span)>> {
    if !input.peek(token::Bracket) {
        return Ok(None);
    }
    let inside;
    let brackets = bracketed!(inside in input);
    let index = |expr: &Expr| quote::quote_spanned!(expr.span()=> ::siren::__private::index(#expr));
    let list = |items: Vec<TokenStream>| quote!(::siren::Selection::List(::std::borrow::Cow::Borrowed(const { &[#(#items),*] })));
    let range = |start: Option<&Expr>, end: Option<TokenStream>| {
        let start = start.map_or_else(|| 0u64.to_token_stream(), index);
        let end = end.map_or_else(|| quote!(None), |end| quote!(Some(#end)));
        quote!(::siren::Selection::Range(#start, ::core::option::Option::#end))
    };
    let after = |last: TokenStream| quote!(#last + 1);
    let (first, mut single) = (inside.parse::<Expr>()?, None);
    let constant = match &first {
        _ if inside.parse::<Option<Token![:]>>()?.is_some() => {
            range(Some(&first), Some(after(index(&inside.parse()?))))
        }
        _ if inside.parse::<Option<Token![,]>>()?.is_some() => {
            let rest = Punctuated::<Expr, Token![,]>::parse_terminated(&inside)?;
            list(std::iter::once(&first).chain(&rest).map(index).collect())
        }
        Expr::Array(array) => list(array.elems.iter().map(index).collect()),
        Expr::Range(bounds) => {
            let end = bounds.end.as_deref().map(index);
            range(
                bounds.start.as_deref(),
                if let RangeLimits::Closed(_) = bounds.limits { end.map(after) } else { end },
            )
        }
        _ => {
            let index = single.insert(index(&first));
            quote!(::siren::Selection::One(#index))
        }
    };
    Ok(Some((Selection { single, constant }, brackets.span.close())))
}
