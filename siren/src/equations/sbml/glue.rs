//! Declaring a file's variables, and what the output of `#[component(sbml = ..)]` calls.
#![allow(missing_docs, reason = "public only for the macros")]

use std::path::Path;

use siren_sbml::System;

use super::Sbml;
pub use super::packs::step_many;
use crate::base::error::{Error, Result};
use crate::component::Component;
use crate::data::value::{Data, Role, Variable};
use crate::equations::settings::Family;

pub const SETTINGS: [Variable; 4] = [
    Variable::of_type("method", Role::Setting, Family::SBML.method_type())
        .with_doc("How it is solved. `direct` is exact jumps, and `euler_maruyama` the chemical Langevin equation."),
    Variable::new::<f64>("rtol", Role::Setting).with_doc("The relative tolerance."),
    Variable::new::<f64>("atol", Role::Setting).with_doc("The absolute tolerance, or 0 to follow each state's scale."),
    Variable::new::<Option<f64>>("max_step", Role::Setting).with_doc("The longest step of the solver."),
];

/// A unit that Siren cannot read agrees only with the same spelling.
pub const fn declare(
    [name, unit, doc]: [&'static str; 3],
    role: Role,
    is_main: bool,
    reads: &'static [&'static str],
) -> Variable {
    Variable { unit, doc, reads, is_extra: !is_main, ..Variable::of_type(name, role, f64::TYPE) }
}

pub(super) fn declare_at_run_time(system: &System) -> &'static [Variable] {
    let declared = system.variables.iter().map(|it| {
        let role = match it.role {
            siren_sbml::Role::Parameter => Role::LiveParam,
            siren_sbml::Role::State => Role::State,
            siren_sbml::Role::Output => Role::Output,
        };
        declare(
            [&it.name, &it.unit, &it.doc].map(|text| Variable::keep_text(text)),
            role,
            it.is_main,
            Variable::keep_names(&it.reads),
        )
    });
    Variable::keep(SETTINGS.into_iter().chain(declared))
}

/// The model in some files that are part of the program, each with its path. The macro has read them once already.
pub fn embedded(files: &[(&str, &str)], variables: &'static [Variable], has_timestep: bool) -> Sbml {
    let text_of = |path: &Path| {
        let file = files.iter().find(|file| Path::new(file.0) == path);
        file.map(|file| file.1.to_owned()).ok_or_else(|| Error::new("it is not in the program"))
    };
    let model = Sbml::read(files[0].0.as_ref(), Some(variables), text_of).expect("the file was read at compile time");
    Sbml { has_timestep, ..model }
}

pub fn read(model: &Sbml, variable: usize) -> Result<f64> {
    if variable < SETTINGS.len() { Component::get(model, variable).to() } else { Ok(model.number(variable)) }
}

pub fn write(model: &mut Sbml, variable: usize, value: f64) -> Result {
    if variable < SETTINGS.len() {
        Component::set(model, variable, &value.into())
    } else {
        model.set_number(variable, value)
    }
}
