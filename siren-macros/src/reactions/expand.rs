//! Writes the hidden items of `impl Jump`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Ident, Lit};

use super::names::Names;
use super::parse::{Item, Reaction, Term};
use crate::support::{local, name_of, written};

#[derive(Default)]
struct Code {
    names: Names,
    species: Vec<Ident>,
    reactants: Vec<Ident>,
    /// For each reaction as written: its `Statement`, and its arms of `reaction` and `react`.
    statements: Vec<TokenStream>,
    rates: Vec<TokenStream>,
    changes: Vec<TokenStream>,
}

pub fn expand(items: &[Item]) -> TokenStream {
    let mut code = Code::default();
    let places = code.places(items);
    let Code { names: Names { fixed, timed, .. }, species, reactants, statements, rates, changes } = code;
    let loops = items.iter().any(|item| !matches!(item, Item::Reaction(_)));
    let [species, reactants, fixed] = [&species, &reactants, &fixed].map(|names| names.iter().map(name_of));
    let [visit, place, reading, times] = ["visit", "place", "reading", "times"].map(local);
    let glue = quote!(::siren::__private::equations);
    let lints = quote!(#[inline(always)] #[allow(non_snake_case, unused, clippy::all, clippy::pedantic)]);
    quote! {
        const REACTIONS: &[#glue::Statement] = &[#(#statements),*];
        const LOOPS: bool = #loops;
        const TIMED: bool = #timed;
        const CHECKED: () = #glue::check_names::<Self>(&[#(#species),*], &[#(#reactants),*], &[#(#fixed),*], #timed);

        #lints
        fn places(&self, mut #visit: impl ::core::ops::FnMut(#glue::Place)) { #places }

        #lints
        fn reaction(&self, t: f64, #place: #glue::Place, #reading: &impl #glue::Reading) -> f64 {
            match #place.0 { #(#rates)* _ => 0.0 }
        }

        #lints
        fn react(&mut self, #place: #glue::Place, #times: u64) -> bool {
            match #place.0 { #(#changes)* _ => true }
        }
    }
}

impl Code {
    fn places(&mut self, items: &[Item]) -> TokenStream {
        let item = |item: &Item| match item {
            Item::Reaction(reaction) => self.reaction(reaction),
            Item::If(condition, body) => {
                let (condition, body) = (self.names.fixed(condition), self.places(body));
                quote!(if #condition { #body })
            }
            Item::For(variable, values, body) => {
                let values = self.names.fixed(values);
                self.names.loops.push(variable.clone());
                let body = self.places(body);
                self.names.loops.pop();
                quote!(for #variable in #values { let #variable: usize = #variable; #body })
            }
        };
        items.iter().map(item).collect()
    }

    /// The expressions for a term's species and for its amount.
    fn term(&mut self, Term { amount, species, indices }: &Term) -> (TokenStream, TokenStream) {
        self.species.push(species.clone());
        let indices: Vec<_> = indices.iter().map(|index| self.names.fixed(index)).collect();
        let amount = match amount {
            None => quote!(1_u64),
            Some(Expr::Lit(ExprLit { lit: Lit::Int(number), .. })) => quote!((#number as u64)),
            Some(amount) => {
                let amount = self.names.fixed(amount);
                quote!(#amount)
            }
        };
        (quote!(self.#species #([#indices])*), amount)
    }

    fn reaction(&mut self, reaction: &Reaction) -> TokenStream {
        let [visit, place, reading, times] = ["visit", "place", "reading", "times"].map(local);
        let (glue, number, loops) =
            (quote!(::siren::__private::equations), self.statements.len(), self.names.loops.clone());
        let (text, labels) = (reaction.to_string(), loops.iter().map(name_of));
        self.statements.push(quote!(#glue::Statement(#text, &[#(#labels),*])));

        let (mut taken, mut given, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for term in &reaction.reactants {
            self.reactants.push(term.species.clone());
            let ((species, amount), at) = (self.term(term), term.species.span());
            let amount = quote_spanned!(amount.span()=> ::siren::__private::equations::amount(#amount));
            taken.push(quote_spanned!(at=> #reading.reactant(&#species, #amount)));
            changes.push(quote_spanned!(at=> { let __amount = #amount; ::siren::__private::equations::lose(&mut #species, __amount, #times); true }));
        }
        for term in &reaction.products {
            let ((species, amount), at) = (self.term(term), term.species.span());
            given.push(quote_spanned!(at=> #reading.product(&#species, #amount);));
            changes.push(quote_spanned!(at=> { let __amount = #amount; ::siren::__private::equations::gain(&mut #species, __amount, #times) }));
        }
        let (law, rate) = match &reaction.rate {
            Expr::Call(call) if written(&call.func) == "total" && call.args.len() == 1 => {
                (quote!(total), &call.args[0])
            }
            rate => (quote!(mass_action), rate),
        };
        let (rate, bind) = (self.names.rate(rate), quote!(let [#(#loops,)* ..] = #place.1;));
        self.rates
            .push(quote!(#number => { #bind let __taken = [#(#taken),*]; #(#given)* #reading.#law(__taken, #rate) }));
        self.changes.push(quote!(#number => { #bind true #(& #changes)* }));
        let spare = (loops.len()..3).map(|_| quote!(0));
        quote!(#visit(#glue::Place(#number, [#(#loops,)* #(#spare),*]));)
    }
}
