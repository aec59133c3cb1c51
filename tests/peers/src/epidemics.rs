//! `town` beside NumPy and a loop written for it, an SIR beside Starsim, and `iter` beside a `Vec` of structs.
//!
//! `python3`, or the program that `SIREN_PYTHON` names, needs numpy, pandas, scipy and starsim.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use siren::prelude::*;

use crate::{Outcome, fastest, gallery, paired, time};

const DAYS: usize = 180;

/// Runs a script in this folder on one thread, and reads the lines of JSON that it prints.
pub fn python(script: &str, arguments: &[&str]) -> Outcome<Vec<Value>> {
    let mut python = Command::new(std::env::var("SIREN_PYTHON").unwrap_or_else(|_| "python3".into()));
    python.envs(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"].map(|name| (name, "1")));
    let output = python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script)).args(arguments).output()?;
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr)?.into());
    }
    Ok(String::from_utf8(output.stdout)?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

pub fn column(rows: &[Value], name: &str) -> Vec<f64> {
    rows.iter().filter_map(|row| row[name].as_f64()).collect()
}

/// The mean and the standard deviation.
fn moments(values: &[f64]) -> [f64; 2] {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    [mean, (values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt()]
}

/// The seconds that the steps of a run take on one thread, with `infectious` and the log of infections saved.
fn time_with_log(problem: Problem) -> Outcome<f64> {
    let seconds = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let mut run = Run::default().seed(1).save(["infectious", "infections"]).init(problem)?;
        let started = Instant::now();
        while run.step()? {}
        Ok::<_, Error>(started.elapsed().as_secs_f64())
    });
    Ok(seconds?)
}

/// `town` and nothing else: rows of contacts, a list of the infectious, a list of onsets for each day, and a log.
struct PlainTown {
    starts: Vec<usize>,
    contacts: Vec<(u32, u8)>,
}

/// xoshiro256++
struct Xoshiro([u64; 4]);

impl Xoshiro {
    fn next(&mut self) -> u64 {
        let [a, b, c, d] = self.0;
        self.0 = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ b << 17, (d ^ b).rotate_left(45)];
        a.wrapping_add(d).rotate_left(23).wrapping_add(a)
    }

    fn fraction(&mut self) -> f32 {
        (self.next() >> 40) as f32 / (1 << 24) as f32
    }

    fn below(&mut self, count: usize) -> u32 {
        (((self.next() >> 32) * count as u64) >> 32) as u32
    }

    fn lognormal(&mut self, mean: f32, sd: f32) -> f32 {
        let variance = (sd / mean).powi(2).ln_1p();
        let normal = (-2.0 * (1.0 - self.fraction()).ln()).sqrt() * (std::f32::consts::TAU * self.fraction()).cos();
        mean * (variance.sqrt() * normal - variance / 2.0).exp()
    }
}

impl PlainTown {
    fn read(contacts_file: &Path, count: usize) -> Outcome<Self> {
        let mut all = Vec::new();
        for row in csv::Reader::from_path(contacts_file)?.records() {
            let row = row?;
            let layer =
                ["home", "school", "work"].iter().position(|name| *name == &row[2]).ok_or("unknown layer")? as u8;
            let (from, to): (u32, u32) = (row[0].parse()?, row[1].parse()?);
            all.extend([(from, to, layer), (to, from, layer)]);
        }
        all.sort_unstable();
        let starts = (0..=count as u32).map(|person| all.partition_point(|edge| edge.0 < person)).collect();
        Ok(Self { starts, contacts: all.into_iter().map(|(_, to, layer)| (to, layer)).collect() })
    }

    /// How many are ever infected.
    fn run(&self) -> usize {
        let (count, mut rng) = (self.starts.len() - 1, Xoshiro([0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 3, 4]));
        let chances = [0.08_f32, 0.015, 0.015, 0.02].map(|rate| -(-rate).exp_m1());
        let (mut is_reached, mut onsets, mut log) = (vec![false; count], vec![Vec::new(); DAYS + 100], Vec::new());
        let mut infectious: Vec<(u32, f32)> = Vec::new();
        let mut exposures = Vec::from_iter((0..100).map(|_| (rng.below(count), 0, 0)));
        for day in 0..DAYS {
            infectious.append(&mut onsets[day]);
            infectious.retain(|&(_, end)| (day as f32) < end);
            for &(me, _) in &infectious {
                for &(other, layer) in &self.contacts[self.starts[me as usize]..self.starts[me as usize + 1]] {
                    if rng.fraction() < chances[usize::from(layer)] {
                        exposures.push((other, me, layer));
                    }
                }
                for _ in 0..4 {
                    if rng.fraction() < chances[3] {
                        exposures.push((rng.below(count), me, 3));
                    }
                }
            }
            for (id, by, layer) in exposures.drain(..) {
                if !std::mem::replace(&mut is_reached[id as usize], true) {
                    let onset = day as f32 + rng.lognormal(4.0, 1.5);
                    onsets[onset.ceil() as usize].push((id, onset + rng.lognormal(7.0, 2.0)));
                    log.push((day, id, by, layer));
                }
            }
        }
        log.len()
    }
}

pub fn seconds<T>(work: impl FnOnce() -> T) -> Outcome<f64> {
    let started = Instant::now();
    black_box(work());
    Ok(started.elapsed().as_secs_f64())
}

fn town(folder: &Path) -> Outcome {
    let place = folder.to_str().ok_or("the temporary folder has no name in UTF-8")?;
    python("town.py", &["make", place])?;
    let problem = || gallery("town", &format!("people_file={place}/people.csv contacts_file={place}/contacts.csv"));
    let plain = PlainTown::read(&folder.join("contacts.csv"), 200_000)?;
    let numpy = || Ok(column(&python("town.py", &["run", place, "2"])?, "step_seconds")[1]);
    let [ours, numpy, by_hand] = paired(5, [&|| time_with_log(problem()?), &numpy, &|| seconds(|| plain.run())])?;
    println!("| `town`, 200,000 people for 180 days | Seconds | Against Siren |\n|---|---|---|");
    for (name, seconds) in [("Siren", ours), ("NumPy", numpy), ("a loop written for it", by_hand)] {
        println!("| {name} | {seconds:.3} | {:.2} |", seconds / ours);
    }

    let study = Study::new(problem()?, Run::default().seed(1).save(["ever_infected", "infectious"])).replicates(40);
    let reducers = [Reducer::Final, Reducer::Peak, Reducer::PeakTime];
    let runs = study.sweep(&Sweep::default().reduce(reducers).vary("testing", [0.0, 0.001]))?.runs;
    let theirs = python("town.py", &["run", place, "40"])?;
    println!("\n| Mean and sd of 40 runs | Siren | NumPy |\n|---|---|---|");
    // Siren's row for the step of day `d` is at its end.
    for (own, other, shift) in [
        ("ever_infected", "ever_infected", 0.0),
        ("infectious.peak", "peak", 0.0),
        ("infectious.peak_time", "peak_day", 1.0),
    ] {
        let ([mean, sd], [their_mean, their_sd]) =
            (moments(&runs.column(own)?[..40]), moments(&column(&theirs, other)));
        println!("| `{other}` | {:.1} ± {sd:.1} | {their_mean:.1} ± {their_sd:.1} |", mean - shift);
    }
    let ever: Vec<f64> = runs.column("ever_infected")?;
    let (base, tested) = ever.split_at(40);
    let [mean, paired] = moments(&Vec::from_iter(tested.iter().zip(base).map(|(tested, base)| tested - base)));
    let unpaired = moments(base)[1].hypot(moments(tested)[1]);
    println!(
        "\nTesting of 0.001 changes `ever_infected` by {mean:.0}, with an sd of {paired:.0} paired and {unpaired:.0} unpaired."
    );
    println!("The loop written for the model infects {}.\n", plain.run());
    Ok(())
}

/// The process's peak resident memory in GiB, on Linux.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()?;
    Some(kib / f64::from(1 << 20))
}

fn large_town() -> Outcome {
    // The first cases are the same share of the people, so that both epidemics take the same course.
    let each = |count: u32| {
        Ok(time_with_log(gallery("town", &format!("count={count} initial={}", count / 2000))?)? / f64::from(count))
    };
    let [small, large] = fastest(2, [&|| each(200_000), &|| each(10_000_000)])?;
    let memory = peak_memory().map_or_else(|| "an unknown amount".to_owned(), |gib| format!("{gib:.2} GiB"));
    println!(
        "`town` takes {:.0} ns for each of 200,000 people, and {:.0} for each of 10 million, which is {:.2} times as much.",
        1e9 * small,
        1e9 * large,
        large / small
    );
    println!("The memory peaks at {memory}.\n");
    Ok(())
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Health {
    Susceptible,
    Infected,
    Recovered,
}

#[derive(Agent, Clone)]
struct Host {
    health: Health,
}

/// The model of `random_sir.py`.
#[component]
struct RandomSir {
    #[agents]
    people: Population<Host>,
    contacts: Contacts,
    recoveries: Timers,
    #[output(self.people.count(|host| host.health == Health::Infected))]
    infected: usize,
    #[output(self.people.count(|host| host.health != Health::Susceptible))]
    ever_infected: usize,
}

impl Model for RandomSir {
    fn init(&mut self, ctx: &mut Context) -> Result {
        for _ in 0..200_000 {
            let is_infected = ctx.rng().chance(0.001);
            let id =
                self.people.spawn(Host { health: if is_infected { Health::Infected } else { Health::Susceptible } })?;
            self.recoveries.set(id, if is_infected { 7.0 } else { f64::INFINITY }, ());
        }
        self.contacts.set_mixing((), 10.0)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.people.apply(self.recoveries.due(ctx), |me, _| me.health = Health::Recovered)?;
        let (infected, mut exposures) = (self.people.select(|host| host.health == Health::Infected), Offers::new(ctx));
        let chance = -siren::math::exp_m1(-0.03_f32);
        self.people.update_on(&infected, (&self.contacts, &mut exposures), ctx, |me, (contacts, exposures), rng| {
            for other in contacts.sample(rng, |_| chance).filter(|other| other.health == Health::Susceptible) {
                exposures.offer(me.id, other.id, ());
            }
        })?;
        self.people.apply(exposures, |me, _| {
            if me.health == Health::Susceptible {
                me.health = Health::Infected;
                self.recoveries.set(me.id, ctx.time() + 7.0, ());
            }
        })
    }
}

fn random_sir() -> Outcome {
    let starsim =
        |name| Ok::<_, Box<dyn std::error::Error>>(column(&python("random_sir.py", &["200000", "180"])?, name)[0]);
    let ours = || time(RandomSir::default().into(), Run::steps(DAYS as u64), 1);
    let [ours, theirs] = paired(3, [&ours, &|| starsim("step_seconds")])?;
    let ever: usize = Run::steps(DAYS as u64).solve(RandomSir::default())?.last("ever_infected")?;
    println!(
        "| An SIR on 10 random contacts a day, 200,000 people for 180 days | Seconds | Ever infected |\n|---|---|---|"
    );
    println!(
        "| Siren | {ours:.3} | {ever} |\n| Starsim | {theirs:.2}, which is {:.0} times as long | {} |\n",
        theirs / ours,
        starsim("ever_infected")?
    );
    Ok(())
}

#[derive(Agent, Clone, Default)]
struct Wide {
    age: u8,
    health: u8,
    setting: u8,
    symptomatic: bool,
    number: u32,
    source: u32,
    exposed: f32,
    latent: f32,
    duration: f32,
    diagnosed: f32,
    confined_until: f32,
    protected_from: f32,
}

fn filtering() -> Outcome {
    let structs = Vec::from_iter((0..200_000).map(|k| Wide {
        exposed: (k * 7919 % 180) as f32,
        age: k as u8,
        ..Wide::default()
    }));
    let mut people = Population::<Wide>::default();
    people.spawn_all(structs.iter().cloned())?;
    let days = |work: &dyn Fn(f32) -> usize| seconds(|| (0..100).map(|day| work(black_box(day as f32))).sum::<usize>());
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let times = paired(
        9,
        [
            &|| days(&|day| structs.iter().filter(|it| it.exposed == day).map(|it| it.age).collect::<Vec<_>>().len()),
            &|| days(&|day| people.iter().filter(|it| it.exposed == day).map(|it| it.age).collect::<Vec<_>>().len()),
            &|| days(&|day| one_thread.install(|| people.count(|it| it.exposed == day))),
            &|| days(&|day| one_thread.install(|| people.select(|it| it.exposed == day).len())),
        ],
    )?;
    println!("| Finding some of 200,000 agents of 12 fields | ns for each agent |\n|---|---|");
    for (name, seconds) in ["a `Vec` of structs", "`iter().filter(..)`", "`count`", "`select`"].into_iter().zip(times) {
        println!("| {name} | {:.2} |", seconds * 1e9 / 2e7);
    }
    Ok(())
}

pub fn report() -> Outcome {
    town(tempfile::tempdir()?.path())?;
    large_town()?;
    random_sir()?;
    filtering()
}
