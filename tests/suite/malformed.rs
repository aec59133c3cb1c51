//! Every parser meets damaged copies of a good input. It may accept one, or refuse it in words, but never panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use siren::prelude::*;

use crate::folder::Folder;
use crate::loading::{HARES, drive, load_edges, load_hares};
use crate::support::{Decay, Walk, cases};

const PIECES: &[&str] = &[
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    "\"",
    " ",
    "\0",
    ".",
    "..",
    ":",
    "=",
    "@",
    "<",
    ">",
    "-",
    "/",
    "[",
    "]",
    "(",
    ")",
    "{",
    "#",
    "é",
    "\u{feff}",
    "NA",
    "nan",
    "inf",
    "0",
    "1e308",
    "1e-320",
    "18446744073709551615",
    "99999999999999999999999999999999999999999",
    "id",
    "log",
    "[[a]]",
];

/// Copies with a few pieces put in, or in place of some bytes.
fn damaged(good: impl AsRef<[u8]>) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![4 => select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()), 1 => prop::collection::vec(any::<u8>(), 0..3)];
    let good = good.as_ref().to_vec();
    prop::collection::vec((any::<Index>(), 0..4_usize, piece), 1..4).prop_map(move |edits| {
        edits.into_iter().fold(good.clone(), |mut bytes, (at, length, piece)| {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), piece);
            bytes
        })
    })
}

/// An error must have one of `names`: the file's, or that of the part of it which is at fault.
fn answered<T>(outcome: Result<T>, names: &[&str]) -> Result<(), TestCaseError> {
    let message = outcome.err().map(|error| error.to_string());
    prop_assert!(
        message.as_ref().is_none_or(|it| names.iter().any(|name| it.contains(name)) && !it.contains("panicked")),
        "{message:?}"
    );
    Ok(())
}

const CONFIG: &str = r#"seed = 1
steps = 3
saveat = [1, 2]
change = ["k=2@1"]
stop = ["0<x<=0.1", "x>5"]
[set]
decay.x = 2.5
[sweep]
latin = 3
shard = "1/2"
quantiles = [0.5]
vary = { k = "0.1..1:log", u = "0:1:0.5", rtol = [1e-3] }
scenario.late = ["x=1", "k=3@2"]
[fit]
data = "d.csv"
vary.k = "0..2"
[sensitivity]
reduce = "peak,mean"
"#;

/// What a study that these options set up may blame.
const PARTS_OF_CONFIG: [&str; 5] =
    ["c.toml", "cannot read the name `", "cannot vary `", "the scenario `", "there is no variable `"];

fn journal() -> Vec<u8> {
    let folder = Folder::new();
    Study::new(Walk::default(), 2).replicates(3).write_sweep(&Sweep::default(), folder.path("r.csv")).unwrap();
    std::fs::read(folder.path("r.journal")).unwrap()
}

proptest! {
    #![proptest_config(cases(1500))]

    #[test]
    fn matrices(bytes in damaged("age,young,old\nyoung,1.5,2\nold,3,4\n")) {
        let (folder, ages) = (Folder::new(), ["young", "old"]);
        answered(siren::load_matrix(folder.write("m.csv", bytes), &ages, &ages), &["m.csv"])?;
    }

    #[test]
    fn agents(bytes in prop_oneof![damaged(HARES), damaged(HARES.replace(',', ";").replace('.', ","))]) {
        answered(load_hares(bytes), &["hares.csv"])?;
    }

    #[test]
    fn edges(bytes in damaged("from,to,weight,label\n10,20,0.5,\"[1, 2]\"\n20,30,1.250,\"3,4\"")) {
        answered(load_edges::<[u8; 2]>(bytes), &["edges.csv"])?;
    }

    #[test]
    fn time_series(bytes in prop_oneof![damaged("t,rain\n0,1\n2.5,3"), damaged("date;rain\n13/01/2024 06:30;1\n2024-01-15;2,5")]) {
        answered(drive(bytes, TimeSeries::interpolated), &["rain"])?;
    }

    #[test]
    fn designs(bytes in damaged("k,x.start,method\n1,2,rk4\n0.5,3,bdf")) {
        answered(Study::new(Decay::default(), 1).plan(&Sweep::default().design(Folder::new().write("d.csv", bytes))), &["d.csv"])?;
    }

    #[test]
    fn observations(bytes in damaged("t,x,note\n0,1,a\n2,,b\n1,3,c")) {
        let (folder, study) = (Folder::new(), Study::new(Walk::default(), Run::default().stop_when("x", ..)));
        answered(study.fit(&Fit::to_data(folder.write("d.csv", bytes)).search(Search::Random).vary("x", 0.0..=1.0).evaluations(1)), &["d.csv", "the loss is"])?;
    }

    #[test]
    fn options(bytes in damaged(CONFIG)) {
        let folder = Folder::new();
        let path = folder.write("c.toml", bytes);
        answered(Fit::from_file(&path), &["c.toml", "a fit needs data"]).and(answered(Sensitivity::from_file(&path), &["c.toml"]))?;
        answered(Study::new(Decay::default(), 1).configure(&path).and_then(|study| study.plan(&Sweep::from_file(&path)?)), &PARTS_OF_CONFIG)?;
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn journals(bytes in damaged(journal())) {
        let folder = Folder::new();
        answered(Sweep::merge_partial([folder.write("r.journal", bytes)], folder.path("all.csv")), &["r.journal"])?;
    }
}

#[test]
fn the_good_options_are_accepted() -> Result {
    let folder = Folder::new();
    let path = folder.write("c.toml", CONFIG);
    assert!(
        Study::new(Decay::default(), 1)
            .configure(&path)?
            .plan(&Sweep::from_file(&path)?)?
            .starts_with("9 runs from seed 1")
    );
    Fit::from_file(&path).and(Sensitivity::from_file(&path)).map(drop)
}
