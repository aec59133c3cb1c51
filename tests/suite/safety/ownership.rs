//! One owner for a run's files.

use siren::prelude::*;

use crate::folder::{Folder, Outcome, wait_until};
use crate::support::{Walk, assert_fails};

const GATED: &str = "plodder --set gated=0 --seed 1 --steps 50";

#[test]
fn while_one_process_writes_every_other_is_refused_and_touches_nothing() {
    for (first, ready) in [("run", "c"), ("sweep", "r.csv")] {
        let folder = Folder::new();
        let own = if first == "run" { "--checkpoint c" } else { "--reps 2 --threads 2" };
        let child = folder.start(&format!("{first} {GATED} {own} --out r.csv"));
        wait_until(|| folder.path(ready).exists() && folder.lines("started") == if first == "run" { 1 } else { 2 });
        folder.write("d.csv", "t,x\n1,1");
        for second in [
            "run lotka-volterra",
            "run lotka-volterra --force",
            "sweep lotka-volterra --force",
            "sweep lotka-volterra --resume",
            "fit lotka-volterra --data d.csv --vary x=1..2 --force",
            "sensitivity lotka-volterra --vary x=1..2 --force",
        ] {
            folder.refuse(&format!("{second} --out r.csv"), "another process");
        }
        folder.refuse("run lotka-volterra --force --out r.parquet", "another process");
        folder.write("gate", "");
        assert_eq!(Outcome::of(child).status, 0);
        assert_eq!(folder.rows("r.csv").len(), if first == "run" { 51 } else { 2 });
        assert!(folder.contents().keys().all(|name| !name.starts_with('.')), "{:?}", folder.contents().keys());
    }
}

/// Each waits at the gate once it has its files, so the two must overlap.
#[test]
fn of_thirty_pairs_started_together_one_succeeds_whole() {
    let (alone, sweep) = (Folder::new(), format!("sweep {GATED} --reps 4 --saveat 10"));
    alone.write("gate", "");
    alone.succeed(&format!("run {GATED} --out run.csv"));
    alone.succeed(&format!("{sweep} --out sweep.csv"));
    for pair in 0..30 {
        let folder = Folder::new();
        let commands = match pair % 5 {
            0 => [format!("run {GATED}"), format!("run {GATED}")],
            1 => [format!("run {GATED} --force"), format!("{sweep} --force")],
            2 => [sweep.clone(), sweep.clone()],
            3 => [format!("{sweep} --resume"), format!("{sweep} --resume")],
            _ => {
                folder.write("gate", "");
                folder.succeed(&format!("run {GATED} --steps 20 --checkpoint c --out r.csv"));
                std::fs::remove_file(folder.path("gate")).unwrap();
                [(); 2].map(|()| "run plodder --resume c --steps 30 --checkpoint c".to_owned())
            }
        };
        let mut children = commands.each_ref().map(|command| folder.start(&format!("{command} --out r.csv")));
        wait_until(|| children.iter_mut().any(|child| child.try_wait().unwrap().is_some()));
        folder.write("gate", "");
        let outcomes = children.map(Outcome::of);
        let winner = usize::from(outcomes[0].status != 0);
        let loser = &outcomes[1 - winner];
        assert!(
            outcomes[winner].status == 0 && loser.status == 2 && loser.err.contains("another process"),
            "{}",
            loser.err
        );
        let (kind, _) = commands[winner].split_once(' ').unwrap();
        for (name, bytes) in
            alone.contents().iter().filter(|(name, _)| name.starts_with(kind) && !name.ends_with("journal"))
        {
            assert!(folder.contents()[&name.replacen(kind, "r", 1)] == *bytes, "{name} in pair {pair}");
        }
        assert!(folder.contents().keys().all(|name| !name.starts_with('.')));
    }
}

#[test]
fn a_kill_leaves_whole_rows_and_a_resume_leaves_no_drafts() {
    let folder = Folder::new();
    let mut child =
        folder.start("run birds --seed 1 --steps 1e6 --save birds --checkpoint c --checkpoint-every 1e6 --out r.csv");
    wait_until(|| folder.path("r.csv").metadata().is_ok_and(|file| file.len() > 1 << 20));
    // A stop lets the system finish a write that is under way.
    #[cfg(unix)]
    {
        crate::folder::signal(child.id(), "STOP");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(folder.read("r.csv").ends_with('\n') && folder.read("r.run.toml").contains("finished = false"));
    folder.write(".c.draft", "left by the kill");
    folder.succeed("run birds --resume c --steps 1 --checkpoint c --out r.csv --force");
    assert_eq!(Vec::from_iter(folder.contents().into_keys()), ["c", "r.csv", "r.run.toml"]);
    assert!(folder.read("r.run.toml").contains("finished = true"));
}

#[test]
#[cfg(unix)]
fn a_link_is_followed_and_permissions_are_ordinary() -> Result {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode();
    std::fs::set_permissions(folder.write("kept.csv", "old"), std::fs::Permissions::from_mode(0o640))?;
    for (link, target) in [("c", "real.ckpt"), ("r.csv", "kept.csv"), ("s.csv", "real.csv"), ("p.svg", "real.svg")] {
        symlink(target, folder.path(link))?;
    }
    folder.succeed("run lotka-volterra --checkpoint c --out r.csv --plot p.svg --force");
    folder.succeed("sweep lotka-volterra --out s.csv");
    assert!(["c", "r.csv", "s.csv", "p.svg"].iter().all(|link| folder.path(link).is_symlink()));
    assert!(folder.read("kept.csv").starts_with("t,") && folder.read("real.csv").starts_with("run,"));
    folder.write("usual", "");
    assert_eq!(
        [mode("real.ckpt"), mode("real.csv"), mode("real.svg"), mode("kept.csv") & 0o777],
        [mode("usual"), mode("usual"), mode("usual"), 0o640]
    );
    folder.refuse("run lotka-volterra --checkpoint kept.csv --out r.csv --force", "a file of its own");
    Ok(())
}

#[test]
fn a_picture_that_cannot_be_written_is_refused_before_the_run() {
    let folder = Folder::new();
    // Not even root can make a file in `/proc`.
    for place in ["nowhere"].into_iter().chain(cfg!(target_os = "linux").then_some("/proc")) {
        folder.refuse(&format!("run plodder --out r.csv --plot {place}/p.svg"), "cannot write");
        folder.refuse(&format!("run plodder --out r.csv --picture {place}/p.png"), "cannot write");
    }
}

#[test]
fn a_checkpoint_replaces_only_a_checkpoint() -> Result {
    let (folder, checkpoint) = (Folder::new(), Run::steps(1).init(Walk::default())?.checkpoint()?);
    assert_fails(checkpoint.save(folder.write("people.csv", "id\n1")), &["people.csv", "is not a Siren checkpoint"]);
    assert_eq!(folder.read("people.csv"), "id\n1");
    checkpoint.save(folder.path("c")).and_then(|()| checkpoint.save(folder.path("c")))
}

#[test]
fn a_reader_that_has_seen_enough_ends_the_run_quietly() {
    for command in ["run birth-death --until 1e12 --seed 1", "sweep lotka-volterra --reps 1e6 --seed 1"] {
        let folder = Folder::new();
        let mut child = folder.start(&format!("{command} --out -"));
        std::io::Read::read_exact(&mut child.stdout.take().unwrap(), &mut [0; 10]).unwrap();
        let outcome = Outcome::of(child);
        assert_eq!((outcome.status, outcome.err.as_str()), (0, ""));
    }
}
