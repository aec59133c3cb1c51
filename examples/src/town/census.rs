//! A made-up town, for a run that is given no files.

use siren::prelude::*;

use super::{Health, Person, Setting};

/// The share of households with one member, two members, and so on.
const HOUSEHOLDS: [f32; 6] = [0.29, 0.35, 0.16, 0.13, 0.05, 0.02];
const DISTRICTS: u32 = 12;

type Edge = (AgentId, AgentId, Setting);

/// Cuts the members of each key into classes or teams of `size`, and links each to `degree` of their own on average.
fn link_within(
    mut members: Vec<(u32, AgentId)>,
    (size, degree): (usize, f32),
    setting: Setting,
    rng: &mut Stream,
    edges: &mut Vec<Edge>,
) {
    rng.shuffle(&mut members);
    members.sort_by_key(|&(key, _)| key);
    for group in members.chunks(size).flat_map(|group| group.chunk_by(|a, b| a.0 == b.0)) {
        for (k, &(_, one)) in group.iter().enumerate() {
            let linked = group[..k].iter().filter(|_| rng.chance(degree / (size - 1) as f32));
            edges.extend(linked.map(|&(_, other)| (one, other, setting)));
        }
    }
}

pub(super) fn make_up(count: usize, rng: &mut Stream) -> Result<(Population<Person>, Contacts<Setting>)> {
    let names = Vec::from_iter((0..DISTRICTS).map(|district| Category::new(&format!("D{district:02}"))));
    let (mut people, mut edges, mut pupils, mut workers) = (Population::default(), Vec::new(), Vec::new(), Vec::new());
    people.spawn_batch(count, || Person {
        age: 0,
        district: names[0],
        health: Health::Susceptible,
        confined_until: 0.0,
    })?;
    let mut homeless = &people.ids()[..];
    while !homeless.is_empty() {
        let (size, district) = (1 + rng.weighted(&HOUSEHOLDS), rng.below(DISTRICTS));
        let head: u8 = if size > 2 { rng.between(25..=54) } else { rng.between(20..=89) };
        let household;
        (household, homeless) = homeless.split_at(size.min(homeless.len()));
        for (rank, &id) in household.iter().enumerate() {
            let age = if rank < 2 { rng.between(head - 3..=head + 3).max(18) } else { rng.between(0..=19) };
            people.edit(id, |person| (person.age, person.district) = (age, names[district as usize]))?;
            edges.extend(household[..rank].iter().map(|&other| (id, other, Setting::Home)));
            match age {
                5..18 => pupils.push((district * 100 + u32::from(age), id)),
                18..66 if rng.chance(0.75) => workers.push((district, id)),
                _ => {}
            }
        }
    }
    link_within(pupils, (25, 12.0), Setting::School, rng, &mut edges);
    link_within(workers, (20, 8.0), Setting::Work, rng, &mut edges);
    let mut contacts = Contacts::default();
    contacts.link_all(&people, edges)?;
    Ok((people, contacts))
}
