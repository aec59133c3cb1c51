//! An epidemic in continuous time: events on a schedule, over a weighted network.

use Health::{Infected, Recovered, Susceptible};
use siren::prelude::*;

#[derive(Choice, Clone, Copy, PartialEq)]
enum Health {
    Susceptible,
    Infected,
    Recovered,
}

/// Saving `people.infected_by` and `people.infected_at` gives the table of who infected whom, and when.
#[derive(Agent, Clone)]
struct Person {
    health: Health,
    /// Missing for the first cases, and for those who escaped.
    infected_by: Option<AgentId>,
    #[agent(unit = "day")]
    infected_at: Option<f64>,
}

#[derive(Clone)]
enum Happening {
    Exposure { of: AgentId, by: AgentId },
    Recovery(AgentId),
}

/// An infection passes along a network of contacts, at exact times. Those who recover stay immune.
#[component]
struct Outbreak {
    #[param(default = 10_000)]
    count: usize,
    /// The mean number of contacts.
    #[param(default = 10)]
    degree: usize,
    /// The rate of infection along a contact of weight 1.
    #[param(default = 0.05, range = 0.0.., unit = "1/day")]
    transmission: f64,
    #[param(default = 0.2, range = 0.0.., unit = "1/day")]
    recovery: f64,
    /// How many are infected at the start.
    #[param(default = 10)]
    initial: usize,
    /// When a closure begins, if ever.
    #[param(unit = "day")]
    closure_day: Option<f64>,
    /// The share of transmission that the closure stops.
    #[param(default = 0.5, range = 0.0..=1.0)]
    closure_effect: f64,
    #[agents]
    people: Population<Person, Network>,
    #[schedule]
    schedule: Schedule<Happening>,
    #[output(self.people.count(|person| person.health == Susceptible))]
    susceptible: usize,
    #[output(self.people.count(|person| person.health == Infected))]
    infected: usize,
    #[output(self.people.count(|person| person.health == Recovered))]
    recovered: usize,
}

impl Outbreak {
    /// Infects someone, and plans their recovery and whom they will reach before it.
    fn infect(&mut self, id: AgentId, by: Option<AgentId>, ctx: &mut Context) -> Result {
        let now = ctx.time();
        self.people
            .edit(id, |person| (person.health, person.infected_by, person.infected_at) = (Infected, by, Some(now)))?;
        let recovered = now + ctx.rng().exponential(self.recovery);
        if recovered.is_finite() {
            self.schedule.schedule_once(recovered, 0, Happening::Recovery(id))?;
        }
        let closure = self.closure_day.unwrap_or(f64::INFINITY).max(now);
        for contact in self.people.neighbors(id).filter(|contact| contact.health == Susceptible) {
            let mut time = now + ctx.rng().exponential(self.transmission * contact.link.weight);
            // What is left of the wait when the closure begins passes more slowly.
            if time > closure {
                time = closure + (time - closure) / (1.0 - self.closure_effect);
            }
            if time < recovered {
                self.schedule.schedule_once(time, 0, Happening::Exposure { of: contact.id, by: id })?;
            }
        }
        Ok(())
    }
}

impl Event<Outbreak> for Happening {
    fn happen(self, outbreak: &mut Outbreak, ctx: &mut Context) -> Result {
        match self {
            Self::Recovery(id) => outbreak.people.edit(id, |person| person.health = Recovered),
            Self::Exposure { of, by } if outbreak.people.get(of).is_some_and(|person| person.health == Susceptible) => {
                outbreak.infect(of, Some(by), ctx)
            }
            Self::Exposure { .. } => Ok(()),
        }
    }
}

impl Model for Outbreak {
    fn init(&mut self, ctx: &mut Context) -> Result {
        if self.initial > self.count {
            return Err(Error::usage("`initial` must not be above `count`"));
        }
        self.people.spawn_batch(self.count, || Person { health: Susceptible, infected_by: None, infected_at: None })?;
        self.people.wire(Topology::Random { edges: self.count.saturating_mul(self.degree) / 2 }, ctx.rng())?;
        self.people.ids().into_iter().take(self.initial).try_for_each(|id| self.infect(id, None, ctx))
    }

    fn view(&self, scene: &mut Scene) {
        let colors = [("susceptible", Color::BLUE), ("infected", Color::RED), ("recovered", Color::GRAY)];
        scene.network(&self.people, |person| colors[person.health as usize].1);
        colors.into_iter().for_each(|(name, color)| scene.legend(name, color));
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(Outbreak::default()).with_length(Length::Until(120.0))
}
