//! Lowering the calls of methods and functions.

use quote::{ToTokens, quote};
use syn::spanned::Spanned;

use super::ir::{Block, Expr, Statement};
use super::lower::{Binding, Lowering, Shape, VECTORS, bare};
use super::methods::{BOUNDS, DEPOSITS, DRAWS, EXACT, FATE, LISTS, MATHS, SENDS};
use super::sites::marked;
use crate::support::{suggest, written};

impl Lowering<'_> {
    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let name = call.method.to_string();
        if let Some((draws, hash, number)) = marked(&call.receiver)
            && let Some((draws, _)) = self.binding(draws)
        {
            // A list of weights that differs between agents is passed by value.
            let arguments = call.args.iter().map(|argument| match bare(argument) {
                syn::Expr::Reference(to) if !self.is_uniform(&to.expr) => &to.expr,
                _ => argument,
            });
            let (site, arguments) = ([hash, number].map(ToTokens::to_token_stream), Vec::from_iter(arguments));
            return Expr::Draw(draws, site, call.method.clone(), self.all_arguments(arguments));
        }
        let binding = self.binding(&call.receiver);
        let methods = binding.as_ref().map_or_else(Vec::new, |(_, binding)| binding.methods());
        match binding {
            Some((fate, Binding::Fate)) if name == "spawn" && written_child(call).is_some() => self.spawn(fate, call),
            Some((of, _)) if methods.contains(&&*name) => Expr::Request(of, call.method.clone(), self.all_arguments(&call.args)),
            Some((outbox, Binding::Outbox)) if SENDS.contains(&&*name) => self.send(outbox, call),
            Some((_, Binding::Outbox)) => self.reject(
                &call.method,
                format!("a kernel can only add to this, with `{}`", SENDS.join("`, `")),
            ),
            Some((_, Binding::Value)) | None if name == "get" && call.args.is_empty() => {
                Expr::Method(self.boxed(&call.receiver), call.method.clone(), Vec::new())
            }
            Some((_, Binding::Layer { .. })) if DEPOSITS.contains(&&*name) => {
                self.reject(&call.method, "this layer can only be read; take it as `&mut Layer<..>` to deposit on it")
            }
            Some((_, Binding::Layer { .. } | Binding::Fate | Binding::Sampled)) => {
                self.reject(&call.method, format!("a kernel cannot call `{name}` on this{}", suggest(&name, &methods)))
            }
            Some((_, Binding::Agent)) if FATE.contains(&&*name) => {
                self.reject(&call.method, format!("in a kernel, take `fate: &mut Fate<..>` and call `fate.{name}`"))
            }
            Some((_, Binding::Draws)) => {
                self.reject(&call.method, format!("a kernel cannot draw `{name}`{}", suggest(&name, DRAWS)))
            }
            Some((of, Binding::Shared(Shape::Value))) => {
                self.reject(&call.receiver, format!("`{of}` is a reference; write `(*{of}).{name}(..)`"))
            }
            Some((_, Binding::Shared(Shape::List | Shape::Slice))) => self.list_method(call),
            None if LISTS.contains(&&*name) && !mentions_neighbors(self, &call.receiver) => self.list_method(call),
            Some((_, Binding::Agent | Binding::Neighbor | Binding::Shared(_))) => self.reject(
                &call.method,
                "a kernel cannot call your own methods; make this a `#[kernel]` function, and call that",
            ),
            _ if mentions_neighbors(self, &call.receiver) => self.reject(
                &call.method,
                "a kernel has no iterator methods; loop over the neighbours with `for`, and add up in a variable",
            ),
            _ if [MATHS, BOUNDS, EXACT].concat().contains(&&*name) && call.turbofish.is_none() => {
                Expr::Method(self.boxed(&call.receiver), call.method.clone(), self.all(&call.args))
            }
            _ => self.reject(
                &call.method,
                format!("a kernel cannot call `{name}`; see the methods in the manual's kernel page, or use a closure with `update`"),
            ),
        }
    }

    /// The birth of a child that is written as a struct. The parent takes on the child's fields, is copied, and gets its
    /// own back.
    fn spawn(&mut self, fate: syn::Ident, call: &syn::ExprMethodCall) -> Expr {
        let child = written_child(call).expect("the caller has checked");
        let Some((me, _)) = self.scope.iter().find(|(_, binding)| *binding == Binding::Agent).cloned() else {
            return self.reject(&child.path, "a kernel that builds a child must take the parent, as `me: &mut ..`");
        };
        if let Some(rest) = &child.rest
            && ![quote!(*#me), quote!(#me.clone())].map(written).contains(&written(rest))
        {
            return self.reject(rest, format!("a child takes its other fields from its parent; write `..*{me}`"));
        }
        let (mut values, mut changes, mut restorations) = (Vec::new(), Vec::new(), Vec::new());
        for field in &child.fields {
            let place = Box::new(Expr::Field(Box::new(Expr::Local(me.clone())), field.member.clone()));
            let (new, old) = (self.temporary(), self.temporary());
            values.extend([(new.clone(), self.expr(&field.expr)), (old.clone(), (*place).clone())]);
            changes.push(Expr::Assign(place.clone(), Box::new(Expr::Local(new))));
            restorations.push(Expr::Assign(place, Box::new(Expr::Local(old))));
        }
        let birth = Expr::Request(fate, call.method.clone(), vec![Expr::Forward(quote!(&mut *#me))]);
        let statements = changes.into_iter().chain([birth]).chain(restorations).map(Statement::Do).collect();
        let body = Expr::Block(Block { statements, tail: None });
        values.into_iter().rfold(body, |body, (name, value)| Expr::bind(&name, value, body))
    }

    /// A call that adds to an outbox. Its arguments may be struct literals, whose fields are computed in packs.
    fn send(&mut self, outbox: syn::Ident, call: &syn::ExprMethodCall) -> Expr {
        let (mut plain, mut values) = (call.clone(), Vec::new());
        plain.args.iter_mut().for_each(|argument| self.take_values(argument, &mut values));
        Expr::Send(outbox, plain.into_token_stream(), values)
    }

    /// Replaces each value inside an argument by a name, and adds both to `values`.
    fn take_values(&mut self, argument: &mut syn::Expr, values: &mut Vec<(syn::Ident, Expr)>) {
        match argument {
            syn::Expr::Struct(literal) if literal.rest.is_none() => {
                for field in &mut literal.fields {
                    field.colon_token.get_or_insert_default();
                    self.take_values(&mut field.expr, values);
                }
            }
            syn::Expr::Tuple(tuple) => tuple.elems.iter_mut().for_each(|item| self.take_values(item, values)),
            _ if self.is_uniform(argument) => {}
            _ => {
                let name = self.temporary();
                values.push((name.clone(), self.expr(argument)));
                *argument = syn::parse_quote!(#name);
            }
        }
    }

    fn list_method(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let name = &call.method;
        self.reject(
            name,
            format!(
                "a kernel cannot call `{name}` on a list; take it as a `&[T]` for `len` and `[i]`, or call this before the pass"
            ),
        )
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Expr {
        let syn::Expr::Path(syn::ExprPath { path, qself: None, .. }) = bare(&call.func) else {
            return self.reject(&call.func, "a kernel calls other kernels by name");
        };
        let mut owner = path.clone();
        owner.segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
        let (type_name, name) = (written(owner.segments.last()), written(path.segments.last()));
        match (&*type_name, &*name, self.all_arguments(&call.args)) {
            (_, "new" | "splat", coordinates) if VECTORS.contains(&&*type_name) => Expr::Vector(owner, coordinates),
            _ if VECTORS.contains(&&*type_name) => {
                self.reject(path, format!("a kernel makes vectors with `{type_name}::new` or `{type_name}::splat`"))
            }
            ("" | "Option", "Some", mut value) if value.len() == 1 => {
                Expr::Method(Box::new(value.remove(0)), syn::Ident::new("into_some", path.span()), Vec::new())
            }
            (_, "from", _) => self.reject(path, "a kernel converts numbers with `as`"),
            ("f32" | "f64" | "math", ..) => self.reject(path, format!("write this as a method, as in `x.{name}()`")),
            _ if type_name.starts_with(char::is_uppercase) || name.starts_with(char::is_uppercase) => self.reject(
                path,
                "a kernel calls only free `#[kernel]` functions, and holds only numbers, vectors, arrays and choices",
            ),
            (.., arguments) => Expr::Call(path.clone(), arguments),
        }
    }

    fn all_arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e syn::Expr>) -> Vec<Expr> {
        let argument = |argument: &syn::Expr| match (bare(argument), self.binding(argument)) {
            (syn::Expr::MethodCall(_), _) if marked(argument).is_some() => {
                let (draws, hash, number) = marked(argument).expect("the guard has checked");
                Expr::Forward(quote!(#draws.lend(Self::COUNTERS[#number], #hash)))
            }
            (_, Some((name, Binding::Agent | Binding::Outbox | Binding::Fate))) => Expr::Forward(quote!(&mut *#name)),
            (
                _,
                Some((name, Binding::Neighbors(_) | Binding::Shared(_) | Binding::Layer { .. } | Binding::Sampled)),
            ) => Expr::Forward(quote!(#name)),
            (syn::Expr::Reference(to), _) if self.is_uniform(&to.expr) => Expr::Forward(quote!(#to)),
            _ => self.expr(argument),
        };
        arguments.into_iter().map(argument).collect()
    }
}

/// The only argument of a call, if that is a struct literal.
pub(super) fn written_child(call: &syn::ExprMethodCall) -> Option<&syn::ExprStruct> {
    match call.args.first().filter(|_| call.args.len() == 1).map(bare)? {
        syn::Expr::Struct(child) => Some(child),
        _ => None,
    }
}

fn mentions_neighbors(lowering: &Lowering<'_>, expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::MethodCall(call)
            if lowering
                .binding(&call.receiver)
                .is_some_and(|(_, binding)| binding.methods().iter().any(|name| call.method == name)) =>
        {
            false
        }
        syn::Expr::MethodCall(call) => mentions_neighbors(lowering, &call.receiver),
        _ => matches!(lowering.binding(expr), Some((_, Binding::Neighbors(_)))),
    }
}
