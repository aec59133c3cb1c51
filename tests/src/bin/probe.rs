//! The gallery's command line, with a few more models that misbehave for the tests.

use siren::cli::Cli;
use siren::prelude::*;

#[derive(Choice, Clone, Copy, Default, PartialEq)]
enum Trouble {
    #[default]
    Nothing,
    Failure,
    Panic,
    PanicInPass,
    PanicOnOwnThread,
    LongStep,
}

#[derive(Agent, Clone)]
struct Mite {}

/// Logs and plots, and makes trouble in its third step.
#[component]
struct Chatter {
    #[param]
    trouble: Trouble,
    #[param(default = "plain")]
    label: String,
    #[state]
    n: u64,
    #[agents]
    mites: Population<Mite>,
    #[output(self.mites.mean(|_| f64::NAN))]
    undefined: f64,
}

impl Model for Chatter {
    fn init(&mut self, _: &mut Context) -> Result {
        addplot!(String::from("Count"), String::from("step"), "steps so far");
        description!(format!("The label is {}.", self.label));
        (1..=100).for_each(|line| log!(LogType::Info, "line {line}."));
        log!(LogType::Critical, self.label);
        self.mites.spawn_batch(20_000, || Mite {})
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.n += 1;
        plot!("Count", self.label, ctx.time(), self.n);
        match self.trouble {
            _ if self.n != 3 => {}
            Trouble::Nothing => {}
            Trouble::Failure => return Err(Error::new("the mites gave up")),
            Trouble::Panic => panic!("the mites revolted"),
            Trouble::PanicInPass => {
                self.mites.update(ctx, |mite, _| assert!(mite.id.get() != 19_999, "the mites revolted"))?
            }
            Trouble::PanicOnOwnThread => drop(std::thread::spawn(|| panic!("the mites revolted")).join()),
            Trouble::LongStep => std::thread::sleep(std::time::Duration::from_secs(600)),
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    let models = siren_gallery::models().into_iter().chain([("chatter", Chatter::default().into())]);
    models.fold(Cli::new("probe"), |cli, (name, problem)| cli.model(name, problem)).main()
}
