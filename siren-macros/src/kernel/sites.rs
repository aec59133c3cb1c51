//! Marks each place at which a kernel uses its `Draws`; `siren`'s `compute::random::sites` says why.
//!
//! `rng` becomes `rng.__site(path, hash, number)`, which the scalar reference runs and the twin reads.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, ItemFn, Path, parse_quote};

use super::lower::bare;
use super::methods::DRAWS;
use super::signature::{Kind, Parameter};
use super::{scalar, twin};
use crate::support::{local, written};

/// A draw, or a call that is handed the `Draws`.
pub struct Site {
    hash: u64,
    callee: Option<Path>,
}

struct Marker<'a> {
    draws: &'a Ident,
    sites: Vec<Site>,
    /// How many times each method has been drawn from on the way to here.
    drawn: BTreeMap<String, u64>,
}

/// FNV-1a of a name and a number.
fn hash(name: &str, number: u64) -> u64 {
    let bytes = name.bytes().chain(number.to_le_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

impl Marker<'_> {
    fn is_draws(&self, expr: &Expr) -> bool {
        matches!(bare(expr), Expr::Path(path) if path.path.is_ident(self.draws))
    }

    fn mark(&mut self, draws: &mut Expr, site: Site) {
        let (path, hash) = (local("__path"), site.hash);
        let number = self.sites.iter().position(|known| known.hash == hash).unwrap_or(self.sites.len());
        self.sites.extend((number == self.sites.len()).then_some(site));
        let method = Ident::new("__site", draws.span());
        *draws = parse_quote!(#draws.#method(#path, #hash, #number));
    }

    /// Visits the arms of a branch. They share their sites, so that a grid of bits draws for all of them at once.
    fn arms<T>(&mut self, arms: impl IntoIterator<Item = T>, visit: impl Fn(&mut Self, T)) {
        let (before, mut after) = (self.drawn.clone(), self.drawn.clone());
        for arm in arms {
            visit(self, arm);
            for (method, count) in std::mem::replace(&mut self.drawn, before.clone()) {
                let most = after.entry(method).or_default();
                *most = count.max(*most);
            }
        }
        self.drawn = after;
    }
}

impl VisitMut for Marker<'_> {
    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        let method = call.method.to_string();
        if self.is_draws(&call.receiver) && DRAWS.contains(&&*method) {
            let count = self.drawn.entry(method.clone()).or_default();
            *count += 1;
            let hash = hash(&method, *count);
            self.mark(&mut call.receiver, Site { hash, callee: None });
        }
    }

    fn visit_expr_call_mut(&mut self, call: &mut syn::ExprCall) {
        visit_mut::visit_expr_call_mut(self, call);
        let Expr::Path(syn::ExprPath { path, .. }) = bare(&call.func) else { return };
        let Some(draws) = call.args.iter_mut().find(|argument| self.is_draws(argument)) else { return };
        let name = |path: &Path| format!("fn {}", written(path.segments.last()));
        let earlier = self.sites.iter().flat_map(|site| &site.callee).filter(|other| name(other) == name(path)).count();
        self.mark(draws, Site { hash: hash(&name(path), earlier as u64), callee: Some(path.clone()) });
    }

    fn visit_expr_if_mut(&mut self, branch: &mut syn::ExprIf) {
        self.visit_expr_mut(&mut branch.cond);
        let arms = [(Some(&mut branch.then_branch), None), (None, branch.else_branch.as_mut())];
        self.arms(arms, |marker, (yes, no)| {
            yes.into_iter().for_each(|yes| marker.visit_block_mut(yes));
            no.into_iter().for_each(|(_, no)| marker.visit_expr_mut(no));
        });
    }

    fn visit_expr_match_mut(&mut self, choice: &mut syn::ExprMatch) {
        self.visit_expr_mut(&mut choice.expr);
        self.arms(&mut choice.arms, |marker, arm| marker.visit_arm_mut(arm));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        scalar::visit_matches(self, call);
    }
}

/// The function with its sites marked, and those sites.
pub fn mark(function: &ItemFn, parameters: &[Parameter]) -> (ItemFn, Vec<Site>) {
    let mut function = function.clone();
    let Some(Parameter { name: draws, .. }) = parameters.iter().find(|it| matches!(it.kind, Kind::Draws)) else {
        return (function, Vec::new());
    };
    let mut marker = Marker { draws, sites: Vec::new(), drawn: BTreeMap::new() };
    marker.visit_block_mut(&mut function.block);
    (function, marker.sites)
}

/// The statement with which a scalar reference that has sites starts.
pub fn read_path(parameters: &[Parameter]) -> Option<syn::Stmt> {
    let (path, draws) = (local("__path"), &parameters.iter().find(|it| matches!(it.kind, Kind::Draws))?.name);
    Some(parse_quote!(let #path = #draws.__path();))
}

/// The `Draws`, the hash and the number in a marked site.
pub fn marked(expr: &Expr) -> Option<(&Expr, &Expr, &Expr)> {
    match bare(expr) {
        Expr::MethodCall(call) if call.method == "__site" && call.args.len() == 3 => {
            Some((&call.receiver, &call.args[1], &call.args[2]))
        }
        _ => None,
    }
}

/// The constants that say where each site's counts start, and how many counts there are, with those of the callees.
pub fn counters(sites: &[Site]) -> TokenStream {
    let sizes = sites.iter().map(|site| match &site.callee {
        Some(path) => twin::with_callee(path, quote_spanned!(path.span()=> __Callee::DRAWS)),
        None => quote!(1),
    });
    let count = sites.len();
    quote! {
        const COUNTERS: [usize; #count + 1] = __p::control::running_sums([#(#sizes,)* 0]);
        #[doc(hidden)]
        pub const DRAWS: usize = Self::COUNTERS[#count];
    }
}
