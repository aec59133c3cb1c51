//! A layered epidemic: contacts in several layers, passes over the infectious alone, offers, timers and strata.

mod census;

use std::path::PathBuf;

use Health::{Exposed, Immune, Infectious, Recovered, Susceptible};
use siren::math::exp_m1;
use siren::prelude::*;

#[derive(Choice, Clone, Copy, PartialEq, Default)]
enum Health {
    #[default]
    Susceptible,
    Exposed,
    Infectious,
    Recovered,
    /// Protected by the vaccine.
    Immune,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Setting {
    Home,
    School,
    Work,
    Community,
}

#[derive(Agent, Clone)]
struct Person {
    #[agent(unit = "year")]
    age: u8,
    #[agent(default)]
    district: Category,
    #[agent(default)]
    health: Health,
    #[agent(default, unit = "day")]
    confined_until: f32,
}

#[derive(Record, Clone)]
struct Infection {
    id: AgentId,
    /// This and the setting are missing for the first cases.
    by: Option<AgentId>,
    setting: Option<Setting>,
    age: u8,
}

/// An infection spreads through homes, schools, workplaces and chance meetings, against testing, tracing and a vaccine.
#[component]
struct Town {
    /// How many people live there, unless files say who.
    #[param(default = 200_000)]
    count: usize,
    /// A CSV file of `id,age,district`.
    #[param]
    people_file: Option<PathBuf>,
    /// A CSV file of `from,to,layer`, whose layers are `home`, `school` and `work`.
    #[param]
    contacts_file: Option<PathBuf>,
    /// How many are infected at the start.
    #[param(default = 100)]
    initial: usize,
    /// The rate of infection along one contact at home, at school, at work and in the community.
    #[param(default = [0.08, 0.015, 0.015, 0.02], unit = "1/day", live)]
    rates: [f32; 4],
    /// How many people each meets in the community in a day.
    #[param(default = 4.0, range = 0.0..)]
    meetings: f64,
    /// The chance in a day that an infectious person is found by a test, and is confined.
    #[param(default = 0.0, range = 0.0..=1.0, live)]
    testing: f32,
    /// The chance that each lasting contact of a person who is found is confined too, two days later.
    #[param(default = 0.0, range = 0.0..=1.0, live)]
    tracing: f32,
    /// How many are vaccinated in a day, the oldest first. It protects them from two weeks later.
    #[param(default = 0, live)]
    doses: usize,
    /// The share of the vaccinated who are protected.
    #[param(default = 0.8, range = 0.0..=1.0)]
    efficacy: f32,
    #[agents]
    people: Population<Person>,
    contacts: Contacts<Setting>,
    course: Timers<Health>,
    traced: Timers,
    /// Those who wait for the vaccine, with the next one last. It is made when the first dose is given.
    queue: Option<Vec<AgentId>>,
    /// Who infected whom, and where.
    #[records]
    infections: Records<Infection>,
    #[output(self.people.count(|person| person.health == Infectious))]
    infectious: usize,
    #[state]
    ever_infected: usize,
    /// How many have been infected so far, by district.
    #[state]
    by_district: Strata<usize>,
}

const CONFINEMENT_DAYS: f32 = 14.0;
/// The share of transmission that is left in each setting when either person is confined.
const LEAKS: [f32; 4] = [0.6, 0.1, 0.1, 0.2];

impl Town {
    /// Infects those who are susceptible. Each exposure is to an agent, perhaps by another in some setting.
    fn infect(
        &mut self,
        exposures: impl Iterator<Item = (AgentId, Option<(AgentId, Setting)>)>,
        ctx: &Context,
    ) -> Result {
        // A person's illness takes the same course in every scenario, whenever it starts.
        let (now, illness) = (ctx.time(), ctx.keyed_for_run("illness"));
        self.people.apply(exposures, |me, (id, source)| {
            if me.health == Susceptible {
                let ((by, setting), mut rng) = (source.unzip(), illness.agent(id));
                let onset = now + f64::from(rng.lognormal_mean_sd(4.0_f32, 1.5));
                me.health = Exposed;
                self.course.set(id, onset, Infectious);
                self.course.set(id, onset + f64::from(rng.lognormal_mean_sd(7.0_f32, 2.0)), Recovered);
                self.infections.push(now, Infection { id, by, setting, age: me.age });
                self.ever_infected += 1;
                self.by_district.add(me.district, 1);
            }
        })
    }

    fn test_and_trace(&mut self, infectious: &siren::Subset<Person>, ctx: &mut Context) -> Result {
        let (now, tests, calls) = (ctx.time(), ctx.keyed("tests"), ctx.keyed("calls"));
        self.people.update_on(infectious, (&self.contacts, &mut self.traced), ctx, |me, (contacts, traced), _| {
            if me.confined_until <= now as f32 && tests.agent(me.id).chance(self.testing) {
                me.confined_until = now as f32 + CONFINEMENT_DAYS;
                for other in contacts.iter().filter(|other| other.link.label != Setting::Community) {
                    if calls.pair(me.id, other.id).chance(self.tracing) {
                        traced.set(other.id, now + 2.0, ());
                    }
                }
            }
        })
    }

    fn vaccinate(&mut self, ctx: &Context) {
        let queue = self.queue.get_or_insert_with(|| {
            let mut by_age: Vec<_> = self.people.iter().map(|person| (person.age, person.id)).collect();
            by_age.sort_unstable();
            by_age.into_iter().map(|(_, id)| id).collect()
        });
        let response = ctx.keyed_for_run("response");
        for id in queue.drain(queue.len().saturating_sub(self.doses)..) {
            if response.agent(id).chance(self.efficacy) {
                self.course.set(id, ctx.time() + 14.0, Immune);
            }
        }
    }
}

impl Model for Town {
    fn init(&mut self, ctx: &mut Context) -> Result {
        match (&self.people_file, &self.contacts_file) {
            (Some(people), Some(contacts)) => {
                self.people.load(people)?;
                self.contacts.load(contacts, &self.people)?;
            }
            (None, None) => (self.people, self.contacts) = census::make_up(self.count, ctx.rng())?,
            _ => return Err(Error::usage("give both `people_file` and `contacts_file`, or neither")),
        }
        self.contacts.set_mixing(Setting::Community, self.meetings)?;
        self.by_district = self.people.count_by(|person| person.district, |_| false);
        let mut everyone = self.people.ids();
        ctx.rng().shuffle(&mut everyone);
        let first =
            everyone.get(..self.initial).ok_or_else(|| Error::usage("`initial` must not be above the population"))?;
        self.infect(first.iter().map(|&id| (id, None)), ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let now = ctx.time() as f32;
        self.people.apply(self.traced.due(ctx), |me, _| me.confined_until = now + CONFINEMENT_DAYS)?;
        self.people.apply(self.course.due(ctx), |me, due| {
            if due.value != Immune || me.health == Susceptible {
                me.health = due.value;
            }
        })?;

        let infectious = self.people.select(|person| person.health == Infectious);
        let chances = self.rates.map(|rate| -exp_m1(-rate * ctx.dt() as f32));
        let (mut exposures, lapses) = (Offers::new(ctx), ctx.keyed("lapses"));
        let lent = (&self.contacts, &mut exposures);
        self.people.update_on(&infectious, lent, ctx, |me, (contacts, exposures), rng| {
            for other in contacts.sample(rng, |link| chances[link.label as usize]) {
                let (setting, is_free) = (other.link.label, me.confined_until <= now && other.confined_until <= now);
                let leaks = || lapses.with(setting as u64).pair(me.id, other.id).chance(LEAKS[setting as usize]);
                if other.health == Susceptible && (is_free || leaks()) {
                    exposures.offer(me.id, other.id, setting);
                }
            }
        })?;
        self.infect(exposures.into_iter().map(|offer| (offer.to, Some((offer.from, offer.value)))), ctx)?;

        if self.doses > 0 {
            self.vaccinate(ctx);
        }
        if self.testing > 0.0 { self.test_and_trace(&infectious, ctx) } else { Ok(()) }
    }

    /// A cell for each person, in the order of their ids, so that a household is side by side.
    fn view(&self, scene: &mut Scene) {
        let colors = [
            ("susceptible", Color::BLUE),
            ("exposed", Color::YELLOW),
            ("infectious", Color::RED),
            ("recovered", Color::GRAY),
            ("immune", Color::GREEN),
        ];
        let healths: Vec<_> = self.people.iter().take(200 * 120).map(|person| person.health).collect();
        let width = (healths.len() * 5 / 3).isqrt().max(1);
        let size = IVec2::new(width as i32, (healths.len() / width) as i32);
        scene.cells(size, |cell| colors[healths[cell.y as usize * width + cell.x as usize] as usize].1);
        colors.into_iter().for_each(|(name, color)| scene.legend(name, color));
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(Town::default()).with_length(Length::Until(180.0))
}
