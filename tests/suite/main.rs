//! Siren's integration tests, linked as one binary.

mod agents;
mod builder;
mod cli;
mod compile_errors;
mod components;
mod determinism;
mod integrator;
mod kernels;
mod loops;
mod maths;
#[cfg(unix)]
mod monitor;
mod neighbors;
mod ode;
mod random;
mod saving;
mod steppers;
mod support;
mod testing;
mod traces;
mod variables;
