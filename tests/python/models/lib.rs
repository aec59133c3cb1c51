//! Models for the tests of the Python package, which do what the gallery's do not.

use std::time::Duration;

use siren::cli::Cli;
use siren::prelude::*;

#[derive(Choice, Clone, Copy, Default, PartialEq)]
enum Trouble {
    #[default]
    Nothing,
    Failure,
    Panic,
    PanicInPass,
    Stuck,
}

#[derive(Agent, Clone)]
struct Mite {
    mass: f32,
    partner: Option<AgentId>,
    scores: [u16; 2],
    trail: Vec<f64>,
    name: String,
}

/// Makes <b>trouble</b> in its third step.
#[component]
struct Nest {
    #[param]
    trouble: Trouble,
    #[param(default = 3)]
    count: usize,
    #[input(default = 0.0, unit = "mm")]
    rain: f64,
    #[state]
    wet: f64,
    #[agents]
    mites: Population<Mite>,
    #[action(Self::dry)]
    dry: (),
}

impl Nest {
    fn dry(&mut self, _: &mut Context) -> Result {
        self.wet = 0.0;
        log!(LogType::Warning, "100% dry \u{1b}[2J");
        Ok(())
    }
}

impl Model for Nest {
    fn init(&mut self, _: &mut Context) -> Result {
        self.mites.spawn_all((0..self.count).map(|k| Mite {
            mass: k as f32,
            partner: (k % 2 == 1).then(|| AgentId::new(k as u64 - 1)),
            scores: [k as u16, 7],
            trail: vec![0.5; k % 3],
            name: format!("mite {k}"),
        }))
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.wet += self.rain;
        match self.trouble {
            _ if ctx.step() != 3 => {}
            Trouble::Nothing => {}
            Trouble::Failure => return Err(Error::new("the nest has flooded")),
            Trouble::Panic => panic!("the nest has collapsed"),
            Trouble::PanicInPass => self.mites.update(ctx, |_, _| panic!("a mite has collapsed"))?,
            Trouble::Stuck => std::thread::sleep(Duration::from_secs(3600)),
        }
        Ok(())
    }
}

fn cli() -> Cli {
    let watered = connect! {
        let weather: TimeSeries = TimeSeries::new("rain.csv", "rain");
        let nest: Nest;
        weather.value -> nest.rain;
    };
    Cli::new("siren-samples").model("nest", Nest::default()).model("watered", watered)
}

siren::python!(siren_samples, cli());
