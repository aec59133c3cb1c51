//! The procedural macros of Siren. They are documented and used through the `siren` crate.
//!
//! Each macro reads its input, reports every mistake that it can see, and writes glue. The logic is
//! in `siren`, reached through `::siren::__private`.

mod agent;
mod choice;
mod component;
mod connect;
mod kernel;
mod reactions;
mod record;
mod source;
mod stored;
mod support;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Stores a struct one lane per field, in a `Population`.
#[proc_macro_derive(Agent, attributes(agent))]
pub fn derive_agent(input: TokenStream) -> TokenStream {
    agent::derive(&parse_macro_input!(input)).into()
}

/// Lets a field-less enum be a variable, a parameter and a value in kernels.
#[proc_macro_derive(Choice)]
pub fn derive_choice(input: TokenStream) -> TokenStream {
    choice::derive(&parse_macro_input!(input)).into()
}

/// Lets a checkpoint hold a struct or an enum.
#[proc_macro_derive(Stored)]
pub fn derive_stored(input: TokenStream) -> TokenStream {
    stored::derive(&parse_macro_input!(input)).into()
}

/// Makes a struct a row of a table, with a column for each field.
#[proc_macro_derive(Record)]
pub fn derive_record(input: TokenStream) -> TokenStream {
    record::derive(&parse_macro_input!(input)).into()
}

/// Makes a struct a component, with its marked fields as variables.
#[proc_macro_attribute]
pub fn component(arguments: TokenStream, item: TokenStream) -> TokenStream {
    component::attribute(arguments.into(), item.into()).into()
}

/// Compiles a function over one agent into SIMD code over many.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    kernel::attribute(arguments.into(), item.into()).into()
}

/// Declares the reactions of a jump process.
#[proc_macro]
pub fn reactions(input: TokenStream) -> TokenStream {
    reactions::expand(input.into()).into()
}

/// Declares components and the connectors between them, and returns a `Problem`.
#[proc_macro]
pub fn connect(input: TokenStream) -> TokenStream {
    connect::expand(input.into()).into()
}
