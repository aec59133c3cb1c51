//! The tests of the manual. The integration tests are in `suite/`.

/// Compiles and runs every listing in the README and the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($group:ident: $($page:ident)*;)*) => {$($(
            #[doc = include_str!(concat!("../../docs/", stringify!($group), "/", stringify!($page), ".md"))]
            mod $page {}
        )*)*};
    }

    #[doc = include_str!("../../README.md")]
    mod readme {}

    pages! {
        start: tutorial components migrating;
        agents: agents kernels spaces turns cells networks contacts activity gpu;
        equations: odes sdes jumps pdes events sph sbml;
        coupling: connections time loops duplicated colony spheroid surrogates;
        running: running saving pictures files checkpoints testing;
        studies: studies comparing strata town inference forecasts;
        internals: extending;
    }
}
