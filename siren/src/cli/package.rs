//! The macro that makes a command line's models a Python package.

/// Makes the models of a [`Cli`](crate::cli::Cli) a Python package: `python!(name_of_the_library, cli)`.
///
/// Put it in `lib.rs`. It does nothing without Siren's `python` feature, which the project's `pyproject.toml` turns on.
/// `docs/running/python.md` has that file, and what Python can then do.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
/// pub fn cli() -> siren::cli::Cli {
///     siren::cli::Cli::new("my-models").model("decay", Decay::default())
/// }
///
/// siren::python!(my_models, cli());
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! python {
    ($name:ident, $cli:expr $(,)?) => {
        const _: () = {
            #[allow(dead_code)]
            fn siren_models() -> $crate::cli::Cli {
                $cli
            }

            $crate::__if_python! {
                use $crate::__private::pyo3;

                #[pyo3::pymodule(crate = "::siren::__private::pyo3", gil_used = true)]
                fn $name(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
                    $crate::__private::fill_package(module, siren_models)
                }
            }
        };
    };
}
