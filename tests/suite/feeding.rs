//! Connectors that widen numbers, and that send one value to several places.

use siren::prelude::*;

use crate::support::{Colony, Summer, assert_fails, by_id};

#[component]
struct Census {
    #[state(init = 7)]
    count: usize,
    #[state(init = 0.25)]
    share: f32,
    #[state(init = [1, 2, 3])]
    ages: [u8; 3],
}

impl Model for Census {}

#[component]
struct Sink {
    #[input(default = 0)]
    whole: u64,
    #[input(default = 0)]
    literal: u32,
    #[input(default = Vec::new())]
    ages: Vec<i32>,
    #[state]
    narrow: f32,
}

impl Model for Sink {}

const WIRES: [(&str, &[&str]); 6] = [
    ("census.count", &["a.u", "sink.whole"]),
    ("census.share", &["b.u"]),
    ("census.ages", &["sink.ages"]),
    ("census.share", &["colony.levels[1..]"]),
    ("census.count", &["colony.cells.mass[2..]"]),
    ("census.ages", &["colony[1:2].cells.genes"]),
];

fn built(wires: &[(&str, &[&str])]) -> Result<Problem> {
    let mut builder = Problem::builder();
    builder.component("census", Census::default());
    builder.component("sink", Sink::default());
    builder.component("a", Summer::default());
    builder.component("b", Summer::default());
    builder.component("colony", Colony::default());
    wires.iter().for_each(|&(from, to)| _ = builder.connect([from], to));
    builder.build()
}

#[test]
fn numbers_widen_and_one_value_goes_to_several_places() {
    let typed = connect! {
        let census: Census;
        let sink: Sink;
        let a: Summer;
        let b: Summer;
        let colony: Colony;
        census.count -> (a.u, sink.whole);
        census.share -> b.u;
        census.ages -> sink.ages;
        census.share -> colony.levels[1..];
        census.count -> colony.cells.mass[2..];
        census.ages -> colony[1:2].cells.genes;
        census.count -> sink.literal via |_| 3;
    };
    for mut problem in [typed, built(&WIRES).unwrap()] {
        let mut run = Run::steps(1).init(problem.clone()).unwrap();
        run.step().unwrap();
        assert_eq!(["a.u", "b.u", "sink.whole"].map(|name| run.get::<f64>(name).unwrap()), [7.0, 0.25, 7.0]);
        assert_eq!(run.get::<Vec<i32>>("sink.ages").unwrap(), [1, 2, 3]);
        assert_eq!(run.get::<[f64; 4]>("colony.levels").unwrap(), [0.0, 0.25, 0.25, 0.25]);
        assert_eq!(run.get::<ById<f64>>("colony.cells.mass").unwrap(), by_id([(1, 10.0), (2, 7.0), (3, 7.0)]));
        assert_eq!(run.get::<ById<f64>>("colony[1..].cells.genes[2]").unwrap(), by_id([(1, 3.0), (2, 3.0), (3, 32.0)]));

        problem.set("census.count", (1_usize << 53) + 1).unwrap();
        assert_fails(Run::steps(1).solve(problem), &["`a.u`", "9007199254740993 is too large for an `f64`"]);
    }
}

#[test]
fn a_number_is_never_narrowed_and_fills_an_array_only_through_a_range() {
    for (from, to) in [
        ("a.x", "sink.narrow"),
        ("census.count", "sink.narrow"),
        ("census.count", "sink.literal"),
        ("a.x", "colony.levels"),
    ] {
        assert_fails(built(&[(from, &[to])]), &["cannot feed"]);
    }
}
