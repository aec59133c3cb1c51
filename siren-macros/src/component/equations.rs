//! The code of `#[component(ode)]`, `(dae)`, `(dde)`, `(sde)`, `(jump)`, `(reactions)` and `(pde)`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Type, parse_quote};

use super::events;
use super::kinds::{KindCode, companion};
use super::parse::{Component, Field, Kind, Role};
use super::states::Coordinates;
use crate::support::{last_segment, name_of, type_arguments};

/// The parts of the code that differ between kinds of equation.
#[derive(Default)]
pub struct EquationCode {
    pub segment_solver: TokenStream,
    pub family: TokenStream,
    pub types: TokenStream,
    pub impls: TokenStream,
    /// The function that steps instances in packs.
    pub packs: Option<TokenStream>,
}

/// Whether a state of a jump process follows an ODE. The others change only by jumps and events.
fn is_continuous(ty: &Type) -> bool {
    match ty {
        Type::Array(array) => is_continuous(&array.elem),
        Type::Group(group) => is_continuous(&group.elem),
        _ => match type_arguments(ty, "Vec") {
            Some(items) => items.iter().any(is_continuous),
            None => ["f64", "f32", "DVec2", "DVec3"].iter().any(|name| last_segment(ty, name).is_some()),
        },
    }
}

pub fn code(component: &Component) -> KindCode {
    let (ident, kind, real) = (&component.item.ident, component.kind, parse_quote!(f64));
    let (state, rule) = (format_ident!("{ident}State"), format_ident!("{}", kind.rule()));
    let is_solved =
        |field: &&Field| matches!(field.role, Role::State) && (kind != Kind::Jump || is_continuous(&field.syntax.ty));
    let (solved, others): (Vec<_>, Vec<_>) = component.stored().partition(is_solved);
    let (algebraic, with_rates): (Vec<_>, Vec<_>) = solved.iter().partition(|field| field.is_algebraic());
    let rate_type = (kind == Kind::Pde).then_some(&real);
    let (own, rates) = (Coordinates::new(&solved, None), Coordinates::new(&with_rates, rate_type));

    let EquationCode { segment_solver, family, types, impls, packs } = match kind {
        Kind::Dae => dae(component, &algebraic),
        Kind::Sde => sde(component, &state),
        Kind::Dde => dde(ident),
        Kind::Jump => jump(component, &solved),
        Kind::Reactions => reactions(component),
        Kind::Pde => super::pde::code(component, &solved, &others),
        _ => EquationCode {
            segment_solver: quote!(OdeSolver),
            family: quote!(Family::ODE),
            impls: quote!(impl __e::IsOde for #ident {}),
            packs: Some(quote!(step_odes)),
            ..EquationCode::default()
        },
    };
    let (twin, twin_members) = match kind {
        Kind::Pde => (
            quote!(impl __p::control::Handle for #ident { type Twin<__B: __p::PackBackend> = (); }),
            quote!(
                fn gather<'a, __B: __p::Cpu>(_: __B, _: impl ::core::ops::Fn(usize) -> &'a Self) {}
            ),
        ),
        Kind::Dae => Coordinates::new(&with_rates, None).twin(component, &[algebraic, others].concat()),
        _ => own.twin(component, &others),
    };
    let names = with_rates.iter().map(|field| &field.name);
    let blank = if kind == Kind::Pde { quote!(#state { #(#names: 0.0),* }) } else { rates.cloned(&state) };
    let family = match component.options.value("method") {
        Some(method) => {
            quote_spanned!(method.span()=> __e::Family::preferring(__e::#family, ::core::option::Option::Some(#method)))
        }
        None => quote!(__e::#family),
    };
    let settings = ["rtol", "atol", "max_step"].into_iter().filter_map(|key| {
        let (value, field) = (component.options.value(key)?, format_ident!("{key}"));
        let value = if key == "max_step" { quote!(::core::option::Option::Some(#value)) } else { quote!(#value) };
        Some(quote!(__engine.solver.#field = #value;))
    });
    let step_many = match packs {
        Some(packs) => quote!(__e::#packs::<#ident>(__many, __ids, __ctx, __step)),
        None => quote!(__e::step_each(__many, 0..__ids.len(), __step)),
    };
    let view =
        if kind == Kind::Pde { quote!(__e::draw_field::<#ident>) } else { quote!(<#ident as ::siren::#rule>::view) };
    let init = match super::stored::then_rebuild(component, &quote!(__this)) {
        Some(rebuild) => quote!(|__this, __ctx| <#ident as ::siren::#rule>::init(__this, __ctx) #rebuild),
        None => quote!(<#ident as ::siren::#rule>::init),
    };
    let is_dde = kind == Kind::Dde;
    let init = match is_dde {
        true => quote!(|__this, __ctx| {
            let __init: fn(&mut Self, &mut ::siren::Context) -> ::siren::Result = #init;
            __init(__this, __ctx).map(|()| __e::Past::begin(__this))
        }),
        false => init,
    };
    let [past_field, past_start, past_digest] = [
        quote!(#[doc(hidden)] pub __past: ::siren::__private::equations::Past,),
        quote!(__past: ::core::default::Default::default(),),
        quote!(self.__past.digest(__digest);),
    ]
    .map(|code| is_dde.then_some(code));
    let (flat, spread, events) = (own.flat(ident), rates.spread(component, &state), events::expand(component));
    let flags = solved.iter().filter(|_| kind == Kind::Dae).map(|field| field.is_algebraic());
    let (may_read_time, has_timestep) = (may_read_time(component), component.options.value("timestep").is_some());
    let (is_dae, counts) =
        (kind == Kind::Dae, (kind == Kind::Jump).then(|| quote!(__out.add_counts(__p::numbers::get(self));)));
    let declaration =
        companion(component, &state, &format!("A rate for each state of `{ident}`."), &with_rates, rate_type);
    KindCode {
        field: quote!(#[doc(hidden)] pub __engine: ::siren::__private::equations::SolverState<::siren::__private::equations::#segment_solver>, #past_field),
        start: quote! {
            __engine: {
                let mut __engine = __e::SolverState::new(<#ident as __e::Equations>::FAMILY);
                #(#settings)*
                __engine
            },
            #past_start
        },
        types: quote!(#declaration #types),
        digest: quote!(self.__engine.digest(__digest); #past_digest),
        impls: quote! {
            use __p::equations as __e;
            #flat #spread #twin #events #impls

            impl __e::Equations for #ident {
                type State = #state;
                type SegmentSolver = __e::#segment_solver;
                const FAMILY: __e::Family = #family;
                const MAY_READ_TIME: bool = #may_read_time;
                const ALGEBRAIC: &[bool] = &[#(#flags),*];
                #[inline(always)]
                fn blank_state(&self) -> #state { #blank }
                #[inline(always)]
                fn solver_state(&self) -> &__e::SolverState<Self::SegmentSolver> { &self.__engine }
                #[inline(always)]
                fn solver_state_mut(&mut self) -> &mut __e::SolverState<Self::SegmentSolver> { &mut self.__engine }
                #twin_members
            }

            impl __p::Integrated for #ident {
                fn has_timestep(&self) -> bool { #has_timestep }
                fn is_timetabled(&self) -> bool { <#ident as __e::Events>::EVENTS.len() > <#ident as __e::Events>::CROSSINGS.len() }
                fn may_change_params(&self) -> bool { !<#ident as __e::Events>::EVENTS.is_empty() }
                fn has_constraints(&self) -> bool { #is_dae }
                fn settle(&mut self) { __e::settle::<#ident>(self) }
                fn measure(&self, __out: &mut __p::Measure) { __e::measure::<#ident>(self, __out); #counts }
                fn horizon(&self) -> ::core::option::Option<f64> { ::core::option::Option::Some(self.__engine.horizon) }
                fn skip_to(&mut self, __time: f64) { self.__engine.time = __time; }
            }

            const _: __e::Family = <#ident as __e::Equations>::FAMILY;
        },
        members: quote! {
            const KIND: ::siren::extending::Kind = ::siren::extending::Kind::Continuous;
            #[inline(always)]
            fn as_equation(&self) -> ::core::option::Option<&dyn __p::Integrated> { ::core::option::Option::Some(self) }
            #[inline(always)]
            fn as_equation_mut(&mut self) -> ::core::option::Option<&mut dyn __p::Integrated> { ::core::option::Option::Some(self) }
            fn init(&mut self, __ctx: &mut ::siren::Context) -> ::siren::Result { __e::init::<#ident>(self, __ctx, #init) }
            fn step(&mut self, __ctx: &mut ::siren::Context) -> ::siren::Result { __e::step::<#ident>(self, __ctx) }
            fn seek(&mut self, __ctx: &mut ::siren::Context, __time: f64) -> ::siren::Result { __e::seek::<#ident>(self, __ctx, __time) }
            fn step_many(__many: &mut [Self], __ids: &[::siren::AgentId], __ctx: &::siren::Context, __step: impl __p::Step<Self>) -> ::siren::Result {
                #step_many
            }
            fn view(&self, __scene: &mut ::siren::Scene) { #view(self, __scene) }
        },
    }
}

/// A constant that says whether the component's rates, or a PDE's transports, may depend on the time.
fn may_read_time(component: &Component) -> TokenStream {
    let ident = &component.item.ident;
    if component.kind == Kind::Reactions {
        return quote!(<#ident as ::siren::Reactions>::TIMED);
    }
    let transports = component
        .fields
        .iter()
        .flat_map(|field| ["diffusion", "velocity", "boundary"].map(|key| field.arguments.value(key)));
    let timed = transports.flatten().any(|value| matches!(value, syn::Expr::Closure(_)));
    let own = timed || !super::autonomy::ignores_time(ident, component.kind.rule());
    let reactions = (component.kind == Kind::Jump).then(|| quote!(|| <#ident as ::siren::Jump>::TIMED));
    quote!(#own #reactions)
}

fn dae(component: &Component, algebraic: &[&Field]) -> EquationCode {
    let ident = &component.item.ident;
    let (constraints, fields) = (format_ident!("{ident}Constraints"), Coordinates::new(algebraic, None));
    let (flat, blank) = (fields.flat(&constraints), fields.cloned(&constraints));
    let doc = format!("An expression that must be zero, for each algebraic state of `{ident}`.");
    EquationCode {
        segment_solver: quote!(DaeSolver),
        family: quote!(Family::DAE),
        types: companion(component, &constraints, &doc, algebraic, None),
        impls: quote! {
            #flat
            impl __e::IsDae for #ident {
                type Constraints = #constraints;
                fn blank_constraints(&self) -> #constraints { #blank }
            }
        },
        packs: None,
    }
}

fn sde(component: &Component, state: &Ident) -> EquationCode {
    let ident = &component.item.ident;
    let (noise, sources, blank) = match component.options.value("sources") {
        Some(count) => (quote!([f64; #count]), quote!(Some(#count)), quote!([0.0; #count])),
        None => (quote!(#state), quote!(None), quote!(__e::Equations::blank_state(self))),
    };
    EquationCode {
        segment_solver: quote!(SdeSolver),
        family: quote!(Family::SDE),
        impls: quote! {
            impl __e::IsSde for #ident {
                type Noise = #noise;
                const SOURCES: ::core::option::Option<usize> = ::core::option::Option::#sources;
                #[inline]
                fn blank_noise(&self) -> #noise { #blank }
            }
        },
        packs: Some(quote!(step_sdes)),
        ..EquationCode::default()
    }
}

fn dde(ident: &Ident) -> EquationCode {
    EquationCode {
        segment_solver: quote!(DdeSolver),
        family: quote!(Family::DDE),
        impls: quote! {
            impl __e::IsDde for #ident {
                fn past(&self) -> &__e::Past { &self.__past }
                fn past_mut(&mut self) -> &mut __e::Past { &mut self.__past }
            }
        },
        ..EquationCode::default()
    }
}

fn jump(component: &Component, continuous: &[&Field]) -> EquationCode {
    let ident = &component.item.ident;
    let named = |state| {
        component
            .stored()
            .filter(move |field| matches!(field.role, Role::State) == state)
            .map(|field| name_of(&field.name))
    };
    let (states, others, continuous) = (named(true), named(false), continuous.iter().map(|field| name_of(&field.name)));
    EquationCode {
        segment_solver: quote!(JumpSolver),
        family: quote!(jump_family::<#ident>()),
        impls: quote! {
            impl __e::IsJump for #ident {
                const STATES: &[&str] = &[#(#states),*];
                const OTHERS: &[&str] = &[#(#others),*];
                const CONTINUOUS: &[&str] = &[#(#continuous),*];
            }
            const _: () = <#ident as ::siren::Jump>::CHECKED;
        },
        ..EquationCode::default()
    }
}

/// A network is also given an `impl Jump`, so that it shares the code that draws jumps.
fn reactions(component: &Component) -> EquationCode {
    let (ident, as_jump) = (&component.item.ident, jump(component, &[]).impls);
    let own = quote!(<#ident as ::siren::Reactions>);
    EquationCode {
        segment_solver: quote!(ReactionSolver),
        family: quote!(Family::REACTIONS),
        impls: quote! {
            #as_jump
            impl ::siren::Jump for #ident {
                const REACTIONS: &[__e::Statement] = #own::REACTIONS;
                const LOOPS: bool = #own::LOOPS;
                const TIMED: bool = #own::TIMED;
                const CHECKED: () = #own::CHECKED;
                #[inline(always)]
                fn places(&self, __visit: impl ::core::ops::FnMut(__e::Place)) { #own::places(self, __visit) }
                #[inline(always)]
                fn reaction(&self, __t: f64, __place: __e::Place, __reading: &impl __e::Reading) -> f64 { #own::reaction(self, __t, __place, __reading) }
                #[inline(always)]
                fn react(&mut self, __place: __e::Place, __times: u64) -> bool { #own::react(self, __place, __times) }
            }
        },
        ..EquationCode::default()
    }
}
