//! A run never writes over what it reads, and never mixes two versions of it.

use siren::prelude::*;

use crate::folder::Folder;
use crate::support::{Walk, assert_fails};

fn with_rates() -> Folder {
    let folder = Folder::new();
    folder.write("a.rates.csv", "rate\n2");
    folder
}

#[test]
fn force_never_replaces_a_file_that_the_model_reads() {
    let folder = with_rates();
    folder.write("note.svg", "abc");
    folder.write("c.toml", "steps = 9");
    folder.write("d.csv", "t,x\n5,1");
    for command in [
        "run grower --out a.rates.csv",
        "run grower --out a.csv",
        "run grower --checkpoint ./a.rates.csv",
        "run grower --set reads_in=5 --out a.csv --checkpoint c",
        "run grower --set reads_in=5 --checkpoint a.rates.csv",
        "run grower --set note=note.svg --plot note.svg",
        "run grower --config c.toml --out c.toml",
        "sweep grower --reps 3 --out a.rates.csv",
        "sweep grower --vary note=note.svg --out note.svg",
        "fit grower --data d.csv --vary x=0..1 --out d.csv",
        "fit grower --data d.csv --vary x=0..1 --out a.rates.csv",
        "sensitivity grower --vary x=0..1 --out a.rates.csv",
    ] {
        folder.refuse(&format!("{command} --seed 1 --force"), "is an input");
    }
}

#[test]
fn a_file_that_was_read_to_build_the_model_is_an_input_too() -> Result {
    let folder = Folder::new();
    let (path, out) = (folder.write("m.csv", ",a\na,1"), siren::Output::new(folder.path("r.csv")).force());
    siren::load_matrix(&path, &["a"], &["a"])?;
    assert_fails(Study::new(Walk::default(), 1).write(siren::Output::new(&path).force()), &["is an input"]);

    // Results that the program has read back are its own to replace.
    #[derive(Record, Clone)]
    struct Row {
        t: f64,
    }
    for _ in 0..2 {
        Study::new(Walk::default(), 1).write(out.clone())?;
        assert_eq!(Row::load_all(folder.path("r.csv"))?.len(), 2);
    }
    assert!(folder.read("r.run.toml").contains("m.csv"));
    Ok(())
}

#[test]
fn an_input_that_has_changed_is_refused_by_name() {
    for (changed, contents) in [("a.rates.csv", "rate\n3"), ("note.txt", "longer")] {
        let (folder, model) = (with_rates(), "grower --set note=note.txt --seed 1");
        folder.write("note.txt", "abc");
        folder.write("d.csv", "t,x\n5,1");
        let (sweep, fit) =
            (format!("sweep {model} --reps 4"), format!("fit {model} --data d.csv --vary x=0..1 --evaluations 20"));
        folder.succeed(&format!("run {model} --out r.csv"));
        folder.succeed(&format!("{sweep} --shard 1/2 --out s.csv"));
        folder.succeed(&format!("{fit} --out f.csv"));
        // The XXH64 of `abc`, which is a test vector of that hash.
        assert!(
            folder.read("r.run.toml").contains("\"note.txt\" = \"44bc2cf5ad770999\""),
            "{}",
            folder.read("r.run.toml")
        );
        folder.succeed("run grower --config r.run.toml --out r.csv --force");

        folder.write(changed, contents);
        let words = format!("`{changed}` has changed");
        folder.refuse("run grower --config r.run.toml --out again.csv", &words);
        folder.refuse("sweep grower --config s.run.toml --out s.csv --force", &words);
        folder.refuse(&format!("{sweep} --resume --out s.csv"), &words);
        folder.refuse(&format!("{fit} --resume --out f.csv"), &words);
        folder.succeed(&format!("{sweep} --shard 2/2 --out t.csv"));
        folder.refuse("merge s.csv t.csv --out all.csv", &format!("`{changed}` was not the same"));
    }
}

#[test]
fn an_input_that_changes_during_a_sweep_ends_it() {
    #[derive(Record, Clone)]
    struct Row {
        k: f64,
    }
    #[component]
    struct Meddler {
        file: std::path::PathBuf,
    }
    impl Model for Meddler {
        fn init(&mut self, ctx: &mut Context) -> Result {
            Row::load_all(&self.file)?;
            Ok(std::fs::write(&self.file, format!("k\n{}", ctx.replicate() + 1))?)
        }
    }
    let folder = Folder::new();
    let study = Study::new(Meddler { file: folder.write("k.csv", "k\n0") }, 1).replicates(9);
    assert_fails(study.sweep(&Sweep::default()), &["k.csv` has changed since the study began"]);
}
