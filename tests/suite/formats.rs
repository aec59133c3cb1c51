//! What earlier releases stored still opens, whole.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::folder::Folder;

/// A copy of each folder in `data/formats`, with where it is.
fn samples() -> Vec<(Folder, PathBuf)> {
    let copy = |sample: PathBuf| {
        let folder = Folder::new();
        for file in entries(&sample).filter(|path| path.is_file()) {
            folder.write(name(&file), fs::read(&file).unwrap());
        }
        (folder, sample)
    };
    let all: Vec<_> = entries("data/formats".as_ref()).filter(|path| path.is_dir()).map(copy).collect();
    assert!(!all.is_empty());
    all
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn records(path: &Path) -> Vec<csv::StringRecord> {
    csv::ReaderBuilder::new().has_headers(false).from_path(path).unwrap().records().map(Result::unwrap).collect()
}

/// A table with the columns of version 1, in which a square field was a cell of JSON and had no table of its own.
fn with_fields_as_json(path: &Path, headers: &csv::StringRecord) -> Vec<csv::StringRecord> {
    let mut rows: Vec<Vec<String>> = records(path).iter().map(|row| row.iter().map(String::from).collect()).collect();
    for (at, header) in headers.iter().enumerate() {
        if rows[0].iter().any(|own| own == header) {
            continue;
        }
        let field = records(&path.with_extension(format!("{}.csv", header.rsplit('.').next().unwrap())));
        rows[0].insert(at, header.into());
        for (row, cells) in rows[1..].iter_mut().zip(field[1..].chunk_by(|a, b| a[0] == b[0])) {
            let values: Vec<f64> = cells.iter().map(|cell| cell[3].parse().unwrap()).collect();
            row.insert(at, serde_json::to_string(&Vec::from_iter(values.chunks(values.len().isqrt()))).unwrap());
        }
    }
    rows.into_iter().map(Into::into).collect()
}

/// The models of version 1 whose passes draw random numbers.
const REDRAWN: [&str; 4] = ["ants", "birds", "sir", "virus"];

/// The tables are those that the checkpoints' own release wrote on resuming them. Solvers may have changed since.
/// So have the random numbers of passes, after version 1: a model that draws them must have its values, and go on at the same times.
#[test]
fn a_stored_checkpoint_has_the_values_that_it_had_and_goes_on_from_them() {
    for (folder, sample) in samples() {
        for row in &records(&sample.join("values/options.csv"))[1..] {
            folder.succeed(&format!("run {0} --resume {0}.ckpt --steps 2 {1} --out {0}.csv", &row[0], &row[1]));
        }
        for table in entries(&sample.join("values")).filter(|path| name(path) != "options.csv") {
            let then = records(&table);
            let now = with_fields_as_json(&folder.path(name(&table)), &then[0]);
            assert_eq!((then.len(), &then[0]), (now.len(), &now[0]), "{table:?}");
            let time = then[0].iter().position(|header| header == "t").unwrap();
            let is_redrawn =
                sample.ends_with("1") && REDRAWN.iter().any(|model| name(&table).split('.').next() == Some(model));
            for (old, new) in then.iter().zip(&now).skip(1) {
                let is_at_the_checkpoint = old[time] == then[1][time];
                if is_redrawn && !is_at_the_checkpoint {
                    assert_eq!(old[time], new[time], "{table:?}");
                    continue;
                }
                for (a, b) in old.iter().zip(new).filter(|(a, b)| a != b) {
                    let numbers = a.parse::<f64>().ok().zip(b.parse::<f64>().ok());
                    let is_near = numbers.is_some_and(|(a, b)| (a - b).abs() <= 1e-4 * a.abs().max(1e-3));
                    assert!(is_near && !is_at_the_checkpoint, "{table:?} had {a} and has {b}");
                }
            }
        }
    }
}

/// Has the journal of a sweep say that it is of version 1, which has the same layout.
fn backdate(folder: &Folder, journal: &str) {
    let mut bytes = fs::read(folder.path(journal)).unwrap();
    bytes[8..12].copy_from_slice(&1_u32.to_le_bytes());
    folder.write(journal, bytes);
}

#[test]
fn an_old_journal_is_resumed_only_if_its_runs_repeat() {
    let (folder, _) = samples().into_iter().find(|(_, path)| path.ends_with("1")).unwrap();
    let before = ["sweep.csv", "sweep.journal"].map(|file| fs::read(folder.path(file)).unwrap());
    folder.fail(
        "sweep outbreak --config sweep.run.toml --out sweep.csv --resume",
        2,
        "no longer gives the same results",
    );
    assert_eq!(["sweep.csv", "sweep.journal"].map(|file| fs::read(folder.path(file)).unwrap()), before);

    let shard =
        |k: u32| format!("sweep plodder --seed 1 --steps 1 --vary number=1:4:1 --shard {k}/2 --out part{k}.csv");
    [1, 2].into_iter().for_each(|k| _ = folder.succeed(&shard(k)));
    backdate(&folder, "part1.journal");
    folder.fail("merge part1.csv part2.csv --out all.csv", 2, "different releases");
    assert!(folder.succeed(&format!("{} --resume", shard(1))).contains("2 of them from before"));
    assert!(folder.succeed("merge part1.csv part2.csv --out all.csv").contains("4 runs"));
}

#[test]
fn a_stored_journal_gives_its_tables_and_a_stored_record_its_design() {
    for (folder, _) in samples() {
        folder.succeed("merge sweep.csv --out merged.csv");
        for ending in ["csv", "summary.csv", "series.csv", "bands.csv"] {
            assert_eq!(folder.rows(&format!("merged.{ending}")), folder.rows(&format!("sweep.{ending}")));
        }
        folder.succeed("sweep outbreak --config sweep.run.toml --out again.csv");
        let design = |row: &HashMap<String, String>| {
            ["run", "outbreak.transmission", "scenario", "rep", "seed", "t"].map(|column| row[column].clone())
        };
        assert!(folder.rows("again.csv").iter().map(design).eq(folder.rows("sweep.csv").iter().map(design)));
    }
}

#[test]
fn a_stored_fit_and_a_stored_inference_are_resumed_to_the_same_tables() {
    for (folder, _) in samples().into_iter().filter(|(_, sample)| !sample.ends_with("1")) {
        for (command, name) in [("fit lotka-volterra", "fit"), ("infer flu", "draws")] {
            let before = folder.read(&format!("{name}.csv"));
            folder.succeed(&format!("{command} --config {name}.run.toml --out {name}.csv --resume"));
            assert_eq!(folder.read(&format!("{name}.csv")), before);
        }
    }
}
