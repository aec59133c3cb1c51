//! The gallery: example models, each one file on Siren's public API.

pub mod ants;
pub mod birds;
pub mod birth_death;
pub mod boids;
pub mod bouncing_ball;
pub mod channel;
pub mod colony;
pub mod dam_break;
pub mod dimer;
pub mod flocking;
pub mod flu;
#[cfg(feature = "surrogate")]
pub mod forest;
pub mod gray_scott;
pub mod groups;
#[cfg(feature = "sbml")]
pub mod hypoxia;
pub mod life;
pub mod lotka_volterra;
pub mod lotka_volterra_split;
pub mod outbreak;
#[cfg(feature = "stiff")]
pub mod robertson;
pub mod schelling;
pub mod sir;
pub mod spheroid;
pub mod teams;
pub mod town;
pub mod van_der_pol;
pub mod virus;
pub mod wolf_sheep;

use siren::cli::Cli;

/// Every model under its name on the command line. The first is the one that runs by default.
pub fn models() -> Vec<(&'static str, siren::Problem)> {
    vec![
        ("birds", birds::problem()),
        ("boids", boids::problem()),
        ("life", life::problem()),
        ("sir", sir::problem()),
        ("ants", ants::problem()),
        ("virus", virus::problem()),
        ("teams", teams::problem()),
        ("schelling", schelling::problem()),
        ("flocking", flocking::problem()),
        ("wolf-sheep", wolf_sheep::problem()),
        ("outbreak", outbreak::problem()),
        ("town", town::problem()),
        ("groups", groups::problem()),
        ("lotka-volterra", lotka_volterra::problem()),
        ("lotka-volterra-split", lotka_volterra_split::problem()),
        ("van-der-pol", van_der_pol::problem()),
        #[cfg(feature = "stiff")]
        ("robertson", robertson::problem()),
        ("bouncing-ball", bouncing_ball::problem()),
        ("birth-death", birth_death::problem()),
        ("flu", flu::problem()),
        ("dimer", dimer::problem()),
        ("gray-scott", gray_scott::problem()),
        ("dam-break", dam_break::problem()),
        #[cfg(feature = "surrogate")]
        ("forest", forest::problem()),
        ("colony", colony::problem()),
        ("spheroid", spheroid::problem()),
        #[cfg(feature = "sbml")]
        ("hypoxia", hypoxia::problem()),
        ("channel", channel::problem()),
    ]
}

/// The gallery's command line.
pub fn cli() -> Cli {
    let cli = Cli::new("siren-gallery").version(env!("CARGO_PKG_VERSION"));
    let cli = models().into_iter().fold(cli, |cli, (name, problem)| cli.model(name, problem));
    LEFT_OUT.iter().fold(cli, |cli, &(name, description, feature)| cli.model_needing(feature, name, description))
}

siren::python!(siren_gallery, cli());

/// The models that this build leaves out, each with its description and the cargo feature that brings it in.
pub const LEFT_OUT: &[(&str, &str, &str)] = &[
    #[cfg(not(feature = "stiff"))]
    ("robertson", "Three chemicals whose reactions differ in speed by a factor of a billion.", "stiff"),
    #[cfg(not(feature = "surrogate"))]
    ("forest", "Fires spread through a forest in which each tree grows by an ODE of its own.", "surrogate"),
    #[cfg(not(feature = "sbml"))]
    ("hypoxia", "In each cell of the spheroid, a pathway makes a growth factor where oxygen is low.", "sbml"),
];
