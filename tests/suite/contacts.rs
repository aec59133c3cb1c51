//! Layers of edges, groups and fresh contacts.

use std::collections::BTreeMap;

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::{Kit, binomial_band};

use crate::folder::Folder;
use crate::support::{assert_fails, assert_mean, cases, engines, with_context};

#[derive(Choice, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Setting {
    Home,
    Work,
    Street,
}

const SETTINGS: [Setting; 3] = [Setting::Home, Setting::Work, Setting::Street];

#[derive(Agent, Clone, Default, PartialEq, Debug)]
struct Person {
    #[agent(position)]
    pos: Vec2,
    band: u8,
    /// A hash of all that the person has seen, in order.
    seen: u64,
    degree: u32,
}

fn people(count: u64) -> Population<Person, Field2D> {
    let mut all = Population::new(Field2D::torus(10.0, 10.0).unwrap());
    let person = |k: u64| Person {
        pos: Vec2::new((k * 7 % 10) as f32, (k * 3 % 10) as f32),
        band: (k % 3) as u8,
        ..Person::default()
    };
    all.spawn_all((0..count).map(person)).unwrap();
    all
}

fn id(number: u64) -> AgentId {
    AgentId::new(number)
}

fn met(
    contacts: &Contacts<Setting>,
    own: u64,
    all: &Population<Person, Field2D>,
    ctx: &Context,
) -> Vec<(u64, Setting)> {
    contacts.of(id(own), all, ctx).iter().map(|other| (other.id.get(), other.link.label)).collect()
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn any_edits_leave_the_edges_that_a_map_has(
        is_directed: bool,
        edits in prop::collection::vec((0..10, 0..9_u64, 0..9_u64, 0..3_usize, 1..3), 0..120),
    ) {
        let (all, mut expected) = (people(9), BTreeMap::new());
        let mut contacts = if is_directed { Contacts::directed() } else { Contacts::default() };
        for (kind, a, b, layer, weight) in edits.into_iter().filter(|edit| edit.1 != edit.2) {
            let (label, weight, copy) = (SETTINGS[layer], f64::from(weight), contacts.clone());
            let (key, before) = (if is_directed || a < b { (a, b, label) } else { (b, a, label) }, copy.edges().count());
            match kind {
                0..6 => {
                    prop_assert_eq!(contacts.link_with(id(a), id(b), Link { weight, label }).unwrap(), !expected.contains_key(&key));
                    expected.entry(key).or_insert(weight);
                }
                6 | 7 => prop_assert_eq!(contacts.unlink(id(a), id(b), label), expected.remove(&key).is_some()),
                8 => {
                    let outcome = contacts.link_all(&all, [(id(a), id(b), label); 2]);
                    prop_assert_eq!(outcome.is_ok(), *expected.entry(key).or_insert(1.0) == 1.0);
                }
                _ => {
                    contacts.clear(label);
                    expected.retain(|key, _| key.2 != label);
                }
            }
            prop_assert_eq!(copy.edges().count(), before);
        }
        let edges = Vec::from_iter(contacts.edges().map(|(a, b, link)| ((a.get(), b.get(), link.label), link.weight)));
        prop_assert_eq!(edges.len(), expected.len());
        prop_assert_eq!(BTreeMap::from_iter(edges), expected.clone());
        let ends = with_context(Run::steps(1), |ctx| (0..9).map(|own| met(&contacts, own, &all, ctx).len()).sum::<usize>());
        prop_assert_eq!(ends, expected.len() * if is_directed { 1 } else { 2 });
    }
}

#[test]
fn an_agent_meets_its_edges_and_its_group_but_not_the_dead() {
    let (mut all, mut contacts) = (people(9), Contacts::default());
    contacts
        .link_all(
            &all,
            [(5, Setting::Work), (3, Setting::Work), (3, Setting::Street)]
                .map(|(other, layer)| (id(other), id(0), layer)),
        )
        .unwrap();
    contacts.set_groups(Setting::Home, &all, |person| (person.band < 2).then_some(person.band));
    with_context(Run::steps(1), |ctx| {
        use Setting::*;
        assert_eq!(met(&contacts, 0, &all, ctx), [(3, Work), (3, Street), (5, Work), (3, Home), (6, Home)]);
        assert_eq!(met(&contacts, 2, &all, ctx), []);
        all.remove(id(3));
        assert_eq!(met(&contacts, 0, &all, ctx), [(5, Work), (6, Home)]);
    });
    assert_fails(contacts.link_all(&all, [(id(0), id(3), Setting::Work)]), &["no agent with id 3"]);
    assert_fails(contacts.link(id(1), id(1), Setting::Work), &["itself"]);
}

#[test]
fn fresh_contacts_are_uniform_and_a_death_changes_only_those_with_the_dead() {
    with_context(Run::steps(1), |ctx| {
        let (mut all, mut contacts) = (people(3000), Contacts::default());
        contacts.set_mixing(Setting::Street, 2.3).unwrap();
        let before = Vec::from_iter((0..3000).map(|own| met(&contacts, own, &all, ctx)));
        assert!(
            before.iter().zip(0..).all(|(met, own)| (2..=3).contains(&met.len()) && met.iter().all(|it| it.0 != own))
        );
        assert_mean(before.iter().map(|met| met.len() as f64), 2.3);
        assert_mean(before.iter().flatten().map(|it| it.0 as f64), 1499.5);

        let dead = before[0][0].0;
        all.remove(id(dead));
        for (earlier, own) in before.iter().zip(0..).filter(|it| it.1 != dead) {
            let now = met(&contacts, own, &all, ctx);
            assert_eq!(now != *earlier, earlier.iter().any(|it| it.0 == dead));
            assert!(now.len() == earlier.len() && now.iter().all(|it| it.0 != dead));
        }

        // With few ids left alive, they are drawn by rank.
        all.retain(|person| person.id.get() % 1000 == 1);
        contacts.set_mixing(Setting::Street, 4000.0).unwrap();
        let first = met(&contacts, 1, &all, ctx).iter().filter(|it| it.0 == 1001).count() as u64;
        assert!(binomial_band(4000, 0.5).contains(&first));
        all.retain(|person| person.id == id(1));
        assert_eq!(met(&contacts, 1, &all, ctx), []);
    });
}

#[test]
fn a_sample_has_each_contact_independently_with_the_chance_of_its_link() {
    const ROUNDS: u64 = 40_000;
    let (all, mut contacts) = (people(1000), Contacts::default());
    for (other, weight) in [(1, 0.3), (2, 0.0), (3, 1.0), (4, 0.02)] {
        contacts.link_with(id(0), id(other), Link { weight, label: Setting::Work }).unwrap();
    }
    contacts.set_groups(Setting::Home, &all, |person| (person.id.get() % 500 == 0).then_some(()));
    contacts.set_mixing(Setting::Street, 2.0).unwrap();
    let chance = |link: Link<Setting>| link.weight * [0.5, 1.0, 0.1][link.label as usize];
    with_context(Run::steps(1), |ctx| {
        let (own, everyone) = (contacts.of(id(0), &all, ctx), met(&contacts, 0, &all, ctx));
        let chances = Vec::from_iter(own.iter().map(|other| chance(other.link)));
        assert_eq!(chances.len(), 7);
        let mut together = [[0; 7]; 7];
        for _ in 0..ROUNDS {
            let place = |id: u64, layer| everyone.iter().position(|&known| known == (id, layer)).unwrap();
            let chosen = Vec::from_iter(own.sample(ctx.rng(), chance).map(|it| place(it.id.get(), it.link.label)));
            chosen.iter().for_each(|&a| chosen.iter().for_each(|&b| together[a][b] += 1));
        }
        for (a, b) in (0..7).flat_map(|a| (0..7).map(move |b| (a, b))) {
            let both = if a == b { chances[a] } else { chances[a] * chances[b] };
            assert!(binomial_band(ROUNDS, both).contains(&together[a][b]), "{a} and {b}: {together:?}");
        }
    });
}

#[test]
fn fresh_contacts_follow_their_matrix() {
    let (all, mut contacts) = (people(6000), Contacts::default());
    let matrix = [[3.0, 0.5, 0.0], [0.2, 0.0, 1.5], [0.0, 0.0, 0.0]];
    contacts.set_mixing_by(Setting::Work, &all, |person| person.band.into(), &matrix).unwrap();
    with_context(Run::steps(1), |ctx| {
        for (own, other) in (0..3).flat_map(|own| (0..3).map(move |other| (own, other))) {
            let count = |who| met(&contacts, who, &all, ctx).iter().filter(|it| it.0 % 3 == other).count() as f64;
            assert_mean((own..6000).step_by(3).map(count), matrix[own as usize][other as usize]);
        }
    });
    assert_fails(contacts.set_mixing_by(Setting::Work, &all, |_| 0, &[[1.0, 2.0]]), &["square"]);
    assert_fails(contacts.set_mixing_by(Setting::Work, &all, |_| 1, &[[1.0]]), &["band 1", "1 bands"]);
    assert_fails(contacts.set_mixing_by(Setting::Work, &all, |_| 0, &[[-1.0]]), &["not -1"]);
    assert_fails(contacts.set_mixing(Setting::Work, f64::NAN), &["NaN"]);
}

#[kernel]
fn look(me: &mut Person, contacts: ContactsOf<Person, Setting>) {
    me.degree = contacts.degree();
    for other in contacts {
        let mark = other.id.get() + other.link.label as u64 + other.link.weight as u64 + other.degree as u64;
        me.seen = me.seen.wrapping_mul(31).wrapping_add(mark);
    }
}

#[component]
struct Village {
    #[agents]
    people: Population<Person, Field2D>,
    contacts: Contacts<Setting>,
}

impl Model for Village {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.people = people(101);
        self.contacts.wire(Setting::Work, &self.people, Topology::Random { edges: 150 }, ctx.rng())?;
        self.contacts.link_with(id(1), id(2), Link { weight: 5.0, label: Setting::Home })?;
        self.contacts.set_groups(Setting::Home, &self.people, |person| Some(person.id.get() / 4));
        self.contacts.set_mixing_by(
            Setting::Work,
            &self.people,
            |person| usize::from(person.band > 0),
            &[[1.0, 0.5]; 2],
        )?;
        self.contacts.set_mixing(Setting::Street, 1.5)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        // This sorts the lanes by position.
        self.people.update_near(1.0, ctx, |me, _, rng| {
            if rng.chance(0.05) {
                me.die()
            }
        })?;
        self.people.run(look, &self.contacts, ctx)
    }
}

#[test]
fn a_kernel_a_closure_and_a_query_see_the_same_contacts_beside_a_position() {
    for (name, run) in engines(true) {
        with_context(run, |ctx| {
            let mut village = Village::default();
            village.init(ctx).and_then(|()| village.step(ctx)).unwrap();
            let Village { people: mut by_kernel, contacts } = village;
            let (before, mut by_closure) = (by_kernel.clone(), by_kernel.clone());
            by_kernel.run(look, &contacts, ctx).unwrap();
            by_closure.update_with(&contacts, ctx, |me, others, _| me.degree = others.iter().count() as u32).unwrap();
            for ((old, new), closure) in before.iter().zip(by_kernel.iter()).zip(by_closure.iter()) {
                let others = contacts.of(old.id, &before, ctx);
                let marks = others
                    .iter()
                    .map(|it| it.id.get() + it.link.label as u64 + it.link.weight as u64 + u64::from(it.degree));
                assert_eq!(
                    new.seen,
                    marks.fold(old.seen, |seen, mark| seen.wrapping_mul(31).wrapping_add(mark)),
                    "{name}"
                );
                assert_eq!([new.degree, closure.degree], [others.degree(); 2], "{name}");
            }
        });
    }
    Kit::default().check(Village::default()).unwrap();
}

#[test]
fn layers_load_from_one_table() {
    let (folder, all) = (Folder::new(), people(4));
    let load = |text: &str| {
        let mut contacts = Contacts::<Setting>::default();
        contacts.load(folder.write("contacts.csv", text), &all)?;
        Ok::<_, Error>(Vec::from_iter(contacts.edges().map(|(a, b, link)| (a.get(), b.get(), link.label))))
    };
    let expected = [(0, 1, Setting::Home), (0, 1, Setting::Work), (2, 3, Setting::Work)];
    assert_eq!(load("from,to,layer\n3,2,work\n0,1,home\n1,0,Work\n1,0,home\n2,2,home\n").unwrap(), expected);
    assert_eq!(load("Layer;Source;Target\nHOME;0;1\nwork;0;1\n\nwork;2;3\n").unwrap(), expected);
    assert_fails(load("from,to,layer\n0,1,home\n0,9,home\n"), &["line 3, column 2", "no agent with id 9"]);
    assert_fails(load("from,to,layer\n0,1,hom\n"), &["line 2, column 3", "did you mean `home`"]);
    assert_fails(load("from,to\n0,1\n"), &["`layer`"]);
    assert_fails(load("from,to,layer,weight\n0,1,home,1\n0,1,work,2\n1,0,home,3\n"), &["line 4", "another weight"]);
}
