//! A page's address as a command line.

use crate::base::error::{Error, Result};

/// The options of `run` that mean something in a page, each with its value, if it takes one, and its help.
const OPTIONS: [(&str, &str, &str); 13] = [
    ("model", "=NAME", "the model to run"),
    ("set", "=NAME=VALUE", "set a parameter or a starting value"),
    ("change", "=NAME=VALUE@T", "change a live parameter or a state at this time"),
    ("act", "=NAME@T", "take an action at this time"),
    ("seed", "=S", "the seed of the random numbers"),
    ("steps", "=N", "run for this many steps"),
    ("until", "=T", "run to this time"),
    ("stop", "=CONDITION", "end early, as in stop=infected<1"),
    ("time-limit", "=SECONDS", "give up on a run that takes longer"),
    ("reps", "=R", "how many replicates to run"),
    ("rep", "=K", "the number of the first replicate"),
    ("stepper", "=NAME", "how coupled components take turns"),
    ("paused", "", "wait for the Start button"),
];

/// What an address asks for.
#[derive(Debug, PartialEq)]
pub(super) enum Address {
    Help,
    Run(Vec<String>),
}

pub(super) fn help() -> String {
    let lines = OPTIONS.map(|(name, value, help)| format!("{name}{value}\n    {help}\n"));
    format!("The address takes these, joined by &, as in ?seed=1&set=NAME=VALUE&paused\n\n{}", lines.concat())
}

/// The model that a query names.
pub(super) fn model<'a>(query: &'a [(String, String)], first: &'a str) -> &'a str {
    query.iter().rfind(|(name, _)| name == "model").map_or(first, |(_, model)| model)
}

/// Turns `?model=life&steps=100&paused` into `run life --steps=100 --paused`. `is_setting` knows the model's names.
/// Other names are passed over, since sites add their own to track a link.
pub(super) fn read(query: &[(String, String)], first: &str, is_setting: impl Fn(&str) -> bool) -> Result<Address> {
    let mut arguments = vec!["run".to_owned()];
    for (name, value) in query {
        match (name.as_str(), value.to_lowercase().as_str()) {
            ("help", _) => return Ok(Address::Help),
            ("model", _) | ("paused", "false" | "0" | "no") => {}
            ("paused", "" | "true" | "1" | "yes") => arguments.push("--paused".to_owned()),
            ("paused", _) => return Err(Error::usage(format!("`paused` is `true` or `false`, not `{value}`"))),
            _ if OPTIONS.iter().any(|option| option.0 == name) => arguments.push(format!("--{name}={value}")),
            _ if is_setting(name) => {
                return Err(Error::usage(format!("to set `{name}`, write `set={name}={value}` in the address")));
            }
            _ => {}
        }
    }
    arguments.extend(["--", model(query, first)].map(String::from));
    Ok(Address::Run(arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(query: &str) -> Result<Address> {
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        read(&Vec::from_iter(pairs.map(|(a, b)| (a.to_owned(), b.to_owned()))), "birds", |name| name == "width")
    }

    fn run(arguments: &str) -> Address {
        Address::Run(arguments.split(' ').map(String::from).collect())
    }

    #[test]
    fn an_address_becomes_arguments_whatever_was_added_to_it() {
        assert_eq!(of("fbclid=abc").unwrap(), run("run -- birds"));
        let shared = of("model=sir&paused=TRUE&utm_source=x&set=width=9").unwrap();
        assert_eq!(shared, run("run --paused --set=width=9 -- sir"));
        assert_eq!(of("paused=false&model=--help").unwrap(), run("run -- --help"));
        assert_eq!(of("model=sir&help").unwrap(), Address::Help);
        assert!(of("width=200").unwrap_err().to_string().contains("`set=width=200`"));
    }

    #[test]
    fn every_option_in_the_help_is_one_that_run_has() {
        let command = crate::cli::arguments::command("test");
        let run = command.find_subcommand("run").unwrap();
        for (name, ..) in OPTIONS {
            assert!(run.get_arguments().any(|argument| argument.get_id() == name) && help().contains(name), "{name}");
        }
    }
}
