//! The gallery: example models, each one file on Siren's public API.

pub mod birds;
pub mod boids;
pub mod lotka_volterra;
pub mod lotka_volterra_split;
pub mod van_der_pol;

/// Every model under its name on the command line. The first is the one that runs by default.
pub fn models() -> Vec<(&'static str, siren::Problem)> {
    vec![
        ("birds", birds::problem()),
        ("boids", boids::problem()),
        ("lotka-volterra", lotka_volterra::problem()),
        ("lotka-volterra-split", lotka_volterra_split::problem()),
        ("van-der-pol", van_der_pol::problem()),
    ]
}
