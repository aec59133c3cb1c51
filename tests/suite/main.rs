//! Siren's integration tests, linked as one binary.

mod actions;
mod agents;
mod births;
mod builder;
mod cells;
mod checkpoints;
mod cli;
mod components;
mod defaults;
mod determinism;
mod duplicated;
mod events;
mod fits;
mod folder;
mod formats;
mod gpu;
mod grids;
mod hybrid_models;
mod hypernetworks;
mod imports;
mod integrator;
mod jumps;
mod kernels;
mod layers;
mod life;
mod loading;
mod loops;
mod malformed;
mod maps;
mod maths;
#[cfg(unix)]
mod monitor;
mod neighbors;
mod networks;
mod ode;
mod parallel_models;
mod pde;
mod pictures;
mod random;
mod safety;
mod saving;
mod schedule;
mod sde;
mod sensing;
mod sph;
mod steppers;
mod stiff;
mod support;
mod surrogate;
mod sweeps;
mod tables;
#[cfg(unix)]
mod terminal;
mod testing;
mod traces;
mod turn_models;
mod turns;
mod variables;
#[cfg(target_os = "linux")]
mod window;
#[cfg(unix)]
mod worked_study;
