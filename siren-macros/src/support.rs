//! What every macro needs: gathering errors, and reading attributes.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, GenericArgument, Ident, Lit, LitStr, Meta, PathArguments, Token, Type};

/// Every mistake found so far. A macro reports them all, beside the best expansion that it can still make.
#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn add(&mut self, at: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(at, message));
    }

    pub fn take<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// The end of an error message about a wrong name: "; did you mean ..?", or a list of the valid names.
pub fn suggest(wrong: &str, valid: &[&str]) -> String {
    let distance = |name: &&&str| strsim::osa_distance(wrong, name);
    match valid.iter().min_by_key(distance) {
        Some(name) if distance(&name) <= (wrong.len() + 1) / 3 => format!("; did you mean `{name}`?"),
        Some(_) => format!("; choose from `{}`", valid.join("`, `")),
        None => String::new(),
    }
}

/// A name as users see it, without any `r#`.
pub fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// A local variable that user code cannot name.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The text of the doc comments, with each paragraph on one line.
pub fn doc_text(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter(|attr| attr.path().is_ident("doc")).filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) => string(&doc.value).map(|text| text.value().trim().to_owned()),
        _ => None,
    });
    let text = lines.collect::<Vec<_>>().join("\n");
    text.trim().split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n")
}

pub fn string(expr: &Expr) -> Option<&LitStr> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        Expr::Group(group) => string(&group.expr),
        _ => None,
    }
}

/// An expression for an attribute's value at `time`. The value may be a closure of the time, such as `|t| 2.0 * t`.
pub fn timed(value: &Expr, time: TokenStream) -> TokenStream {
    match value {
        Expr::Closure(syn::ExprClosure { inputs, body, .. }) if inputs.len() == 1 => {
            let name = if let syn::Pat::Type(typed) = &inputs[0] { &typed.pat } else { &inputs[0] };
            quote::quote_spanned!(syn::spanned::Spanned::span(body)=> { let #name: f64 = #time; #body })
        }
        _ => quote::quote_spanned!(syn::spanned::Spanned::span(value)=> (#value)),
    }
}

/// Tokens as text, with no spaces.
pub fn written(tokens: impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}

pub fn last_segment<'a>(ty: &'a Type, name: &str) -> Option<&'a syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last().filter(|segment| segment.ident == name),
        Type::Group(group) => last_segment(&group.elem, name),
        _ => None,
    }
}

/// The types in the brackets of `ty`, if it is called `name` and has any.
pub fn type_arguments(ty: &Type, name: &str) -> Option<Vec<Type>> {
    let PathArguments::AngleBracketed(generics) = &last_segment(ty, name)?.arguments else { return None };
    let types = generics
        .args
        .iter()
        .filter_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty.clone()) } else { None });
    Some(types.collect::<Vec<_>>()).filter(|types| !types.is_empty())
}

/// The type that picks an impl by whether `ty` has `property`; see `siren::__private::probe`.
pub fn when(ty: &Type, property: &str) -> TokenStream {
    let property = Ident::new(property, Span::call_site());
    quote!(::siren::__private::probe::When<{
        #[allow(unused_imports)]
        use ::siren::__private::probe::Otherwise as _;
        <::siren::__private::probe::Probe<#ty>>::#property
    }>)
}

/// The arguments of an attribute: `key = value`, flags, and anything else.
#[derive(Default)]
pub struct Arguments {
    values: Vec<(Ident, Expr)>,
    flags: Vec<Ident>,
    pub others: Vec<Expr>,
}

impl Arguments {
    pub fn of(attr: &Attribute, keys: &[&str], flags: &[&str], errors: &mut Errors) -> Self {
        let tokens = match &attr.meta {
            Meta::Path(_) => TokenStream::new(),
            meta => errors.take(meta.require_list()).map(|list| list.tokens.clone()).unwrap_or_default(),
        };
        Self::parse(tokens, &written(attr.path()), keys, flags, errors)
    }

    pub fn parse(tokens: TokenStream, owner: &str, keys: &[&str], flags: &[&str], errors: &mut Errors) -> Self {
        let list = syn::parse::Parser::parse2(Punctuated::<Expr, Token![,]>::parse_terminated, tokens);
        let ident = |expr: &Expr| if let Expr::Path(path) = expr { path.path.get_ident().cloned() } else { None };
        let is_in = |ident: &Ident, names: &[&str]| names.iter().any(|name| ident == name);
        let mut arguments = Self::default();
        for expr in errors.take(list).unwrap_or_default() {
            let (key, value) = match &expr {
                Expr::Assign(assign) => (ident(&assign.left), Some(&*assign.right)),
                _ => (ident(&expr), None),
            };
            match (key, value) {
                (Some(key), _) if arguments.value(&key.to_string()).is_some() => {
                    errors.add(&key, format!("`{key}` is given twice"))
                }
                (Some(key), Some(value)) if is_in(&key, keys) => arguments.values.push((key, value.clone())),
                (Some(key), None) if is_in(&key, flags) => arguments.flags.push(key),
                (Some(key), None) if is_in(&key, keys) => {
                    errors.add(&key, format!("`{key}` needs a value, as in `{key} = ..`"))
                }
                (Some(key), Some(_)) if is_in(&key, flags) => errors.add(&key, format!("`{key}` takes no value")),
                (Some(key), Some(_)) => {
                    let only_flags = flags.iter().filter(|flag| !keys.contains(flag));
                    unknown_key(&key, owner, &keys.iter().chain(only_flags).copied().collect::<Vec<_>>(), errors)
                }
                _ => arguments.others.push(expr),
            }
        }
        arguments
    }

    /// Reports arguments that are neither keys nor flags.
    pub fn only_named(mut self, owner: &str, valid: &[&str], errors: &mut Errors) -> Self {
        self.others.drain(..).for_each(|other| unknown_key(&other, owner, valid, errors));
        self
    }

    pub fn value(&self, key: &str) -> Option<&Expr> {
        self.values.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn flags(&self) -> &[Ident] {
        &self.flags
    }

    pub fn unit(&self, errors: &mut Errors) -> Option<LitStr> {
        let unit = self.value("unit")?;
        if string(unit).is_none() {
            errors.add(unit, "a unit is a string, as in `unit = \"mol/L\"`");
        }
        string(unit).cloned()
    }
}

fn unknown_key(key: impl ToTokens, owner: &str, valid: &[&str], errors: &mut Errors) {
    let text = written(&key);
    errors.add(key, format!("`#[{owner}]` does not take `{text}`{}", suggest(&text, valid)));
}

/// Adds a doc and a unit to a `Variable`. A malformed unit fails at its own token.
pub fn describe(variable: TokenStream, attrs: &[Attribute], unit: Option<&LitStr>) -> TokenStream {
    let doc = doc_text(attrs);
    let variable = quote!(#variable.with_doc(#doc));
    match unit {
        Some(unit) => quote::quote_spanned!(unit.span()=> ::siren::Variable::with_unit(#variable, #unit)),
        None => variable,
    }
}

pub fn docs(attrs: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("doc"))
}
