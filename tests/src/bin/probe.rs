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
    PanicWithLabel,
    LongStep,
    EndlessPasses,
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
        self.n = 0;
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
            Trouble::PanicWithLabel => panic!("{}", self.label),
            Trouble::EndlessPasses => loop {
                self.mites.update(ctx, |_, _| ())?;
            },
            Trouble::LongStep => std::thread::sleep(std::time::Duration::from_secs(600)),
        }
        Ok(())
    }
}

/// A slow random walk, which notes in a file each run that starts.
#[component]
struct Plodder {
    #[param]
    number: u32,
    /// The number that panics.
    #[param]
    unlucky: Option<u32>,
    /// From this number on, a step waits until there is a file called `gate`.
    #[param]
    gated: Option<u32>,
    #[param]
    milliseconds: u64,
    /// Whether it draws nothing.
    #[param]
    is_steady: bool,
    #[state]
    x: f64,
}

impl Model for Plodder {
    fn init(&mut self, _: &mut Context) -> Result {
        let mut started = std::fs::File::options().create(true).append(true).open("started")?;
        Ok(std::io::Write::write_all(&mut started, format!("{}\n", self.number).as_bytes())?)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        assert!(self.unlucky != Some(self.number), "it was unlucky");
        while self.gated.is_some_and(|first| self.number >= first) && !std::fs::exists("gate")? {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        std::thread::sleep(std::time::Duration::from_millis(self.milliseconds));
        self.x += if self.is_steady { self.number.into() } else { ctx.rng().normal(self.number.into(), 1.0) };
        Ok(())
    }
}

#[derive(Record, Clone)]
struct Rate {
    rate: f64,
}

/// Grows at the rate in `a.rates.csv`, which no parameter names.
#[component]
struct Grower {
    /// The step in which it reads the file, or 0 for `init`.
    #[param]
    reads_in: u64,
    /// A file that it reads with code of its own.
    #[param]
    note: Option<String>,
    rate: f64,
    #[state]
    x: f64,
    #[records]
    rates: Records<Rate>,
}

impl Model for Grower {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.x = self.note.as_ref().map_or(Ok(0), |note| std::fs::read(note).map(|bytes| bytes.len()))? as f64;
        self.step(ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        if ctx.step() == self.reads_in {
            self.rate = Rate::load_all("a.rates.csv")?[0].rate;
        }
        self.x += self.rate;
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    if std::env::args().nth(1).is_some_and(|command| command == "simulate") {
        let outcome = simulate!(Plodder { milliseconds: 5, ..Plodder::default() }, 1_000_000, 1);
        return u8::from(outcome.inspect_err(|failure| eprintln!("{failure}")).is_err()).into();
    }
    if let Ok(name) = std::env::var("PROBE_SOLVES_FIRST") {
        let (_, problem) =
            siren_gallery::models().into_iter().find(|model| model.0 == name).expect("it is in the gallery");
        Run::steps(3).solve(problem).expect("it can be solved");
    }
    let own = [
        ("chatter", Chatter::default().into()),
        ("plodder", Plodder::default().into()),
        ("grower", Grower::default().into()),
    ];
    let models = siren_gallery::models().into_iter().chain(own);
    models
        .fold(Cli::new("probe"), |cli, (name, problem)| cli.model(name, problem))
        .model_needing("extra", "absent", "It is left out.")
        .main()
}
