//! Writes each connector as closures over the components' own types.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::parse::{Connector, Endpoint, Mode, Selection, Wiring};

/// An endpoint whose component is declared.
struct End<'a> {
    end: &'a Endpoint,
    component: usize,
}

impl End<'_> {
    fn is(&self, special: &str) -> bool {
        self.end.path == [special]
    }

    fn selects_several(&self) -> bool {
        self.end.instances.iter().chain(&self.end.indices).any(|selection| selection.single.is_none())
    }

    /// The lens that selects the endpoint's instances and indices, if it has any.
    fn lens(&self) -> Option<TokenStream> {
        let constant = self.end.constant();
        let lens = |selection: &Selection, field: TokenStream| match &selection.single {
            Some(index) => quote!(__p::lens::Item(#index)),
            None => quote!(__p::lens::Part(#constant.#field.unwrap())),
        };
        let instances = self
            .end
            .instances
            .as_ref()
            .map(|selection| (lens(selection, quote!(instances)), selection.single.is_some()));
        match (instances, self.end.indices.as_ref().map(|selection| lens(selection, quote!(indices)))) {
            (Some((first, true)), Some(second)) => Some(quote!(__p::lens::Then(#first, #second))),
            (Some((first, false)), Some(second)) => Some(quote!(__p::lens::Then(#first, __p::lens::Each(#second)))),
            (first, second) => first.map(|(first, _)| first).or(second),
        }
    }

    /// A call that reads the variable or, given a value, writes it. The flag says that the value is from `via`.
    fn access(&self, value: Option<(&Ident, bool)>) -> TokenStream {
        let (constant, mut at, i) = (self.end.constant(), self.end.positions(), self.component);
        at.set_span(Span::call_site().located_at(self.end.span.1));
        let field = syn::Index::from(i);
        // The note that rustc adds to a failed check then points here, and not at the whole macro.
        let position = |part| quote_spanned!(self.end.span.1=> { #at.#part });
        let [variable, lane, is_lane] = [0, 1, 2].map(|index| position(syn::Index { index, span: self.end.span.1 }));
        let (source, holder) = match &self.end.path[..] {
            _ if self.is("#time") => (quote!(Time::<#variable>), quote!(__clocks[#i])),
            [_, last] if !last.starts_with('#') => {
                (quote!(LaneOf::<#variable, #lane, #is_lane>), quote!(__parts.#field))
            }
            _ => (quote!(Field::<#variable, #lane>), quote!(__parts.#field)),
        };
        let function = match (self.lens(), value) {
            (None, None) => "read",
            (Some(_), None) => "read_part",
            (None, Some((_, false))) => "write",
            (Some(_), Some((_, false))) if self.selects_several() => "write_each",
            (Some(_), Some((_, false))) => "write_part",
            (None, Some((_, true))) => "write_via",
            (Some(_), Some((_, true))) => "write_part_via",
        };
        let (lens, span) = (self.lens().into_iter(), self.end.span.1);
        let (borrow, value) = value.map(|(value, _)| (quote!(mut), quote!(, #value, &mut __shown))).unzip();
        let arguments = quote!(__p::typed::#source, &#borrow #holder, &#constant #(, #lens)* #value);
        let function = Ident::new(function, span);
        quote_spanned!(span=> ::siren::__private::typed::#function(#arguments)?)
    }
}

/// The connector as an expression of type `Option<Box<dyn Link>>`. It is `None` for a connector that never runs, or
/// whose mistake a check reports.
pub fn expand(wiring: &Wiring, connector: &Connector) -> TokenStream {
    let none = quote!(::core::option::Option::None);
    let ends = |ends| {
        <[Endpoint]>::iter(ends).map(|end| Some(End { end, component: wiring.position(&end.component)? })).collect()
    };
    let (Some::<Vec<_>>(inputs), Some::<Vec<_>>(outputs)) = (ends(&connector.inputs), ends(&connector.outputs)) else {
        return none;
    };
    let unmatched = connector.via.is_none() && inputs.len() != outputs.len();
    if matches!(connector.mode, Mode::Implicit) || unmatched || outputs.iter().any(|output| output.is("#model")) {
        return none;
    }
    if let Some(error) = misuse(connector, &inputs) {
        let error = error.to_compile_error();
        return quote!({ #error #none });
    }
    let read = match &connector.via {
        Some(via) => converted(wiring, via, &inputs),
        None => {
            let reads = inputs.iter().map(|input| input.access(None));
            quote!(|__parts: &__Parts, __clocks: &[__p::Clock]| ::core::result::Result::Ok((#(#reads),*)))
        }
    };
    let values: Vec<_> =
        outputs.iter().enumerate().map(|(i, output)| Ident::new(&format!("__value{i}"), output.end.span.1)).collect();
    let at = connector.via.as_ref().map_or(connector.span.1, result_span);
    let result = Ident::new("__result", at);
    let unpack = match (&values[..], values.len()) {
        ([only], _) => quote!(let #only = #result;),
        // A connector with no outputs only observes, so its function's result is dropped.
        ([], _) => quote!(let _ = #result;),
        (_, count) => {
            quote_spanned!(at=> let (#(#values),*) = ::siren::__private::typed::untuple::<#count, _>(#result)?;)
        }
    };
    let writes =
        outputs.iter().zip(&values).map(|(output, value)| output.access(Some((value, connector.via.is_some()))));
    quote! {
        __p::link(
            #read,
            |__parts: &mut __Parts, __clocks: &mut [__p::Clock], #result, mut __shown: __p::Shown<'_>| {
                #unpack
                #(#writes;)*
                ::core::result::Result::Ok(())
            },
        )
    }
}

fn result_span(via: &Expr) -> Span {
    if let Expr::Closure(closure) = via { closure.body.span() } else { via.span() }
}

fn misuse(connector: &Connector, inputs: &[End<'_>]) -> Option<syn::Error> {
    let plural = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    match &connector.via {
        Some(Expr::Closure(closure)) if closure.inputs.len() != inputs.len() => {
            let (first, arguments, last) = (&closure.inputs_begin, &closure.inputs, &closure.inputs_end);
            let (reads, takes) = (plural(inputs.len(), "variable"), plural(arguments.len(), "argument"));
            Some(syn::Error::new_spanned(
                quote!(#first #arguments #last),
                format!("this connector reads {reads}, but its `via` takes {takes}"),
            ))
        }
        Some(_) => None,
        None => inputs.iter().find(|input| input.is("#model")).map(|model| {
            syn::Error::new(
                model.end.span.1,
                "`#model` lends the whole component; say what to take from it with `via |model| ..`",
            )
        }),
    }
}

/// Joins the reads to the user's function. Passing both to one generic function is what tells rustc
/// the types of a closure's arguments, and builds the closure once.
fn converted(wiring: &Wiring, via: &Expr, inputs: &[End<'_>]) -> TokenStream {
    let mut via = via.clone();
    if let Expr::Closure(closure) = &mut via {
        closure.capture.get_or_insert_default();
    }
    let (mut generics, mut names, mut reads, mut parameters, mut arguments) = (vec![], vec![], vec![], vec![], vec![]);
    for (i, input) in inputs.iter().enumerate() {
        if input.is("#model") {
            let (ty, field) = (&wiring.components[input.component].ty, syn::Index::from(input.component));
            parameters.push(quote!(&#ty));
            arguments.push(quote!(&__parts.#field));
        } else {
            let (ty, name) = (format_ident!("__A{i}"), format_ident!("__a{i}"));
            parameters.push(quote!(#ty));
            arguments.push(quote!(#name));
            reads.push(input.access(None));
            generics.push(ty);
            names.push(name);
        }
    }
    let shared = quote!(+ ::core::marker::Send + ::core::marker::Sync + 'static);
    let join = quote_spanned!(via.span()=> __join);
    quote! {{
        fn #join<#(#generics: 'static,)* __R: 'static>(
            __read: impl ::core::ops::Fn(&__Parts, &[__p::Clock]) -> ::siren::Result<(#(#generics,)*)> #shared,
            __via: impl ::core::ops::Fn(#(#parameters),*) -> __R #shared,
        ) -> impl ::core::ops::Fn(&__Parts, &[__p::Clock]) -> ::siren::Result<__R> #shared {
            move |__parts, __clocks| __read(__parts, __clocks).map(|(#(#names,)*)| __via(#(#arguments),*))
        }
        #join(|__parts, __clocks| ::core::result::Result::Ok((#(#reads,)*)), #via)
    }}
}
