//! Siren's integration tests, linked as one binary.

mod actions;
mod agents;
mod births;
mod builder;
mod cells;
mod cli;
mod compile_errors;
mod components;
mod determinism;
mod grids;
mod hypernetworks;
mod integrator;
mod kernels;
mod layers;
mod life;
mod loops;
mod maths;
#[cfg(unix)]
mod monitor;
mod neighbors;
mod networks;
mod ode;
mod parallel_models;
mod random;
mod saving;
mod schedule;
mod sensing;
mod steppers;
mod support;
mod testing;
mod traces;
mod turn_models;
mod turns;
mod variables;
