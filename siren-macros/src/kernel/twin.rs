//! From the IR to the body of the twin.
//!
//! `live` is the mask of the agents that are running the current statement. Both arms of an `if` run,
//! each under its own mask, and an assignment changes only the live slots. An agent that leaves
//! early is dropped from `live` until the end of the loop body or the function.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Ident, Type, UnOp};

use super::ir::{Block, Exit, Expr, Statement, TEMPORARY};
use super::sums::Sum;
use crate::support::{local, written};

/// An arm that costs more than this is skipped when no agent takes it. A branch costs about as much
/// when it is mispredicted, as in a neighbour loop it often is.
const WORTH_A_BRANCH: usize = 30;

/// `quote!`, with locals that user code cannot name, and with errors shown at `$span`.
macro_rules! code_at {
    ($span:expr => $($tokens:tt)*) => { quote_spanned!(Span::mixed_site().located_at($span)=> $($tokens)*) };
}

macro_rules! code {
    ($($tokens:tt)*) => { code_at!(Span::call_site() => $($tokens)*) };
}

/// The twin's type for a value of type `ty`.
pub fn varying(ty: &Type) -> TokenStream {
    match ty {
        Type::Infer(_) => quote!(_),
        Type::Paren(inner) => varying(&inner.elem),
        Type::Tuple(tuple) => {
            let items = tuple.elems.iter().map(varying);
            quote!((#(#items,)*))
        }
        _ => quote_spanned!(ty.span()=> __p::Varying<__B, #ty>),
    }
}

/// The body of a function whose backend is `b` and whose mask is `__live`.
pub fn body(block: &Block) -> TokenStream {
    if !block.can(Exit::Return) {
        return block.to_token_stream();
    }
    let finish = if block.diverges() {
        code!(#block;)
    } else {
        code!(let value = #block; __p::control::give(__live, value, &mut result);)
    };
    code! {
        let (mut returned, mut result) = (__p::splat(b, false), ::core::option::Option::None);
        #finish
        result.expect("every path returns")
    }
}

impl ToTokens for Block {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let statements = self.statements.iter().map(|statement| match statement {
            Statement::Let(pattern, ty, value) => {
                let ty = ty.as_deref().map(varying).into_iter();
                let (statement, name) = (code!(let #pattern #(: #ty)* = #value;), written(pattern));
                match name.split([',', '(', ')']).find_map(|part| part.split_whitespace().last()) {
                    Some(name) if !name.starts_with(TEMPORARY) => code!(b.begin(#name); #statement b.end();),
                    _ => statement,
                }
            }
            Statement::Constant(item) => item.clone(),
            Statement::Do(expr) => code!(let _ = #expr;),
        });
        let tail = &self.tail;
        tokens.extend(code!({ #(#statements)* #tail }));
    }
}

impl ToTokens for Expr {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Uniform(value) => lift(value, value.clone(), value.span()),
            Self::Local(name) => quote!(#name),
            Self::Forward(argument) => argument.clone(),
            Self::Field(base, member) => quote!((#base).#member),
            Self::Index(array, index, span) => match (&**array, &**index) {
                (Self::Uniform(array), Self::Uniform(index)) => lift(array, code_at!(*span => __p::control::nth(__live, &#array, #index)), *span),
                (_, Self::Uniform(index)) => code_at!(*span => { let array = &*#array; __p::control::nth(__live, array, #index) }),
                _ => code_at!(*span => { let (array, index) = (#array, #index); __p::control::item(__live, array, index) }),
            },
            Self::Unary(UnOp::Neg(op), value) => code_at!(op.span() => __p::operators::neg(#value)),
            Self::Unary(op, value) => code_at!(op.span() => __p::operators::not(#value)),
            Self::Binary(op, left, right) => binary(op, left, right),
            Self::Cast(value, ty) => code_at!(ty.span() => __p::operators::cast(#value, |x| x as #ty)),
            Self::Is(value, pattern) => code_at!(pattern.span() => __p::control::is(#value, #pattern)),
            Self::Method(receiver, name, arguments) => quote!((#receiver).#name(#(#arguments),*)),
            Self::Request(of, name, arguments) => with_values(arguments, |values| code_at!(name.span() => #of.#name(__live #(, #values)*))),
            Self::Draw(draws, [hash, number], name, arguments) => with_values(arguments, |values| {
                code_at!(name.span() => #draws.draw(__live, Self::COUNTERS[#number], #hash).#name(__live #(, #values)*))
            }),
            Self::Send(outbox, call, values) => {
                let (names, values): (Vec<_>, Vec<_>) = values.iter().map(|(name, value)| (name, value)).unzip();
                let nested = names.iter().rfold(quote!(()), |rest, name| quote!((#name, #rest)));
                code!({ #(let #names = #values;)* #outbox.send(__live, #nested, |#outbox, #nested| #call) })
            }
            Self::LookUp(list, index, span) => code_at!(*span => { let index = #index; __p::per_slot::look_up(__live, #list, index) }),
            Self::Call(path, arguments) => with_values(arguments, |values| {
                with_callee(path, code_at!(path.span() => __Callee::twin(b, __live, (#(#values,)*))))
            }),
            Self::Vector(ty, coordinates) => code_at!(ty.span() => __p::control::vector::<#ty, __B>(&[#(#coordinates),*])),
            Self::Tuple(items) => quote!((#(#items,)*)),
            Self::Array(items) => code!(__p::control::array(b, [#(#items),*])),
            Self::Repeat(item, len) => code!(__p::control::array(b, [#item; #len])),
            Self::Block(block) => quote!(#block),
            Self::If(condition, yes, no) => branch(condition, yes, no),
            Self::Assign(place, value) => {
                let (name, assignment) = (place.name(), assign(place, value.to_token_stream()));
                code!({ b.begin(#name); #assignment; b.end(); })
            }
            Self::Accumulate(sum, kind, op, term) => accumulate(sum, *kind, op, term),
            Self::CheckCount(count) => code!(__p::sums::check_count(#count)),
            Self::Count { pattern, bounds, inclusive, body } => each(body, |step| {
                let (leaves, body) = (body.can(Exit::Break) || body.can(Exit::Return), code!(#[inline(always)] |mut __live, #pattern| #step));
                match &bounds[..] {
                    [Self::Uniform(start), Self::Uniform(end)] => code!(__p::control::count::<#leaves, _, _>(__live, #start, #end, #inclusive, #body)),
                    _ => with_values(bounds, |ends| code!(__p::control::repeat(__live, #(#ends,)* #inclusive, #body))),
                }
            }),
            Self::Neighbors { pattern, near, on_grid, body } => {
                let names = if let syn::Pat::Ident(other) = &**pattern { body.fields_used(&[&other.ident]) } else { [].into() };
                let names = names.iter();
                let used = (!on_grid).then(|| quote!(__p::Named::<{ __p::field_bits(&[#(#names),*]) }>,));
                each(body, |step| code!(#near.each(#used __live, #[inline(always)] |mut __live, #pattern| { #step; })))
            }
            Self::Exit(exit, value) => {
                let value = value.as_ref().map_or_else(|| quote!(()), ToTokens::to_token_stream);
                let record = match exit {
                    Exit::Return => code!(let value = #value; __p::control::give(__live, value, &mut result); returned = returned | __live;),
                    Exit::Break => code!(broken = broken | __live;),
                    Exit::Continue => TokenStream::new(),
                };
                code!({ #record __live = __p::splat(b, false); })
            }
        });
    }
}

/// Puts a plain value in every slot. If its `source` has a field or a `*`, that may be a parameter.
fn lift(source: &TokenStream, value: TokenStream, span: Span) -> TokenStream {
    fn may_change(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Punct(punct) => matches!(punct.as_char(), '.' | '*'),
            TokenTree::Group(group) => may_change(group.stream()),
            _ => false,
        })
    }
    let name = source.to_string();
    if may_change(source.clone()) {
        code_at!(span => __p::given(b, #name, #value))
    } else {
        code_at!(span => __p::splat(b, #value))
    }
}

/// Lets `code` name a called kernel's type as `__Callee`. A function that is not a kernel has no type
/// of the same name, so the outer alias shows through.
pub fn with_callee(path: &syn::Path, code: TokenStream) -> TokenStream {
    code!({ type __Callee = __p::control::PlainFunction; { use #path as __Callee; #code } })
}

/// Evaluates `exprs` first, since that can change `live`.
fn with_values(exprs: &[Expr], then: impl FnOnce(&[Ident]) -> TokenStream) -> TokenStream {
    let names: Vec<_> = (0..exprs.len()).map(|i| local(&format!("argument{i}"))).collect();
    // An agent is lent last, so that the other arguments can still read it.
    let (lent, values): (Vec<_>, Vec<_>) =
        names.iter().zip(exprs).partition(|(_, expr)| matches!(expr, Expr::Forward(_)));
    let bindings = values.into_iter().chain(lent).map(|(name, expr)| code!(let #name = #expr;));
    let body = then(&names);
    code!({ #(#bindings)* #body })
}

fn binary(op: &BinOp, left: &Expr, right: &Expr) -> TokenStream {
    let (name, swapped) = match op {
        BinOp::Add(_) => ("add", false),
        BinOp::Sub(_) => ("sub", false),
        BinOp::Mul(_) => ("mul", false),
        BinOp::Div(_) => ("div", false),
        BinOp::Rem(_) => ("rem", false),
        BinOp::BitAnd(_) => ("and", false),
        BinOp::BitOr(_) => ("or", false),
        BinOp::BitXor(_) => ("xor", false),
        BinOp::Shl(_) => ("shl", false),
        BinOp::Shr(_) => ("shr", false),
        BinOp::Lt(_) | BinOp::Gt(_) => ("lt", matches!(op, BinOp::Gt(_))),
        BinOp::Le(_) | BinOp::Ge(_) => ("le", matches!(op, BinOp::Ge(_))),
        _ => ("eq", false),
    };
    let function = Ident::new(name, op.span());
    let operands = if swapped { code!(y, x) } else { code!(x, y) };
    let negate = matches!(op, BinOp::Ne(_)).then(|| quote!(!));
    code_at!(op.span() => { let (x, y) = (#left, #right); #negate __p::operators::#function(__live, #operands, |#operands| x #op y) })
}

/// `sum += term` or `sum -= term`.
fn accumulate(sum: &Ident, kind: Sum, op: &BinOp, term: &Ident) -> TokenStream {
    let (name, value) = (sum.to_string(), binary(op, &Expr::Local(sum.clone()), &Expr::Local(term.clone())));
    let checked = (kind == Sum::Count).then(|| code!(let __live = __p::sums::checked_each_time(__live, #sum);));
    code!({
        b.begin(#name);
        let #term = __p::sums::term(__live, #term);
        __p::sums::assign(__live, { #checked #value }, &mut #sum);
        b.end();
    })
}

fn branch(condition: &Expr, yes: &Block, no: &Block) -> TokenStream {
    let arm = |block: &Block| {
        // A `return` is never skipped, since with no agent live it must still give the result a value.
        if block.tail.is_none() && block.cost() > WORTH_A_BRANCH && !block.can(Exit::Return) {
            code!(if __live.any() #block)
        } else {
            quote!(#block)
        }
    };
    let (first, second) = (arm(yes), arm(no));
    let stays = |block: &Block| [Exit::Return, Exit::Break, Exit::Continue].into_iter().all(|exit| !block.can(exit));
    // A condition that is the same for every agent needs no mask, and only one arm.
    if let (Expr::Uniform(condition), true) = (condition, stays(yes) && stays(no)) {
        return code!((if (#condition) #yes else #no));
    }
    if yes.tail.is_some() && yes.cost() > WORTH_A_BRANCH && stays(yes) && stays(no) {
        return code!({
            let condition: __p::Live<__B> = #condition;
            let outer = __live;
            __live = outer & !condition;
            let no = #second;
            __live = outer & condition;
            let value = if __live.any() { __p::control::blend(condition, #first, no) } else { no };
            __live = outer;
            value
        });
    }
    let rejoin = if stays(yes) && stays(no) { code!(outer) } else { code!(stayed | __live) };
    let value = match (yes.diverges(), no.diverges()) {
        (true, _) => code!(no),
        (false, true) => code!(yes),
        (false, false) => code!(__p::control::blend(condition, yes, no)),
    };
    code!({
        let condition: __p::Live<__B> = #condition;
        let outer = __live;
        __live = outer & condition;
        let yes = #first;
        let stayed = __live;
        __live = outer & !condition;
        let no = #second;
        __live = #rejoin;
        #value
    })
}

/// An item of an array has no address, so the array is rebuilt around it.
fn assign(place: &Expr, value: TokenStream) -> TokenStream {
    fn is_indexed(place: &Expr) -> bool {
        matches!(place, Expr::Index(..)) || matches!(place, Expr::Field(base, _) if is_indexed(base))
    }
    match place {
        Expr::Index(array, index, span) => {
            assign(array, code_at!(*span => __p::control::with_item(__live, #array, #index, #value)))
        }
        Expr::Field(base, member) if is_indexed(base) => {
            assign(base, code!({ let mut whole = #base; whole.#member = #value; whole }))
        }
        _ => code!(__p::control::assign(__live, #value, &mut #place)),
    }
}

/// A loop. `call` is given its body as an expression that yields the agents that have not left it.
fn each(body: &Block, call: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
    let staying = if body.can(Exit::Return) { code!(!(broken | returned)) } else { code!(!broken) };
    let leaves = body.can(Exit::Return) || body.can(Exit::Break);
    let step = if leaves {
        code!({ __live = __live & #staying; #body; #staying })
    } else {
        code!({ #body; __p::splat(b, true) })
    };
    let (call, after) = (call(step), body.can(Exit::Return).then(|| code!(__live = __live & !returned;)));
    code!({ let mut broken = __p::splat(b, false); #call; #after })
}
