//! Signals, quitting and a terminal that closes.

use std::process::{Command, Stdio};

use crate::folder::{Folder, Outcome, PROBE, signal, wait_until};
use crate::terminal::Session;

const SLOW: &str = "run plodder --set milliseconds=5 --seed 1 --steps 1e6 --checkpoint c --out r.csv";

#[test]
fn a_hangup_or_a_warning_from_a_scheduler_writes_a_checkpoint() {
    // If the tests run under `nohup`, a child would ignore the signal too. It does not inherit a handler.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Default::default()).unwrap();
    for name in ["HUP", "USR1"] {
        let folder = Folder::new();
        let child = folder.start(SLOW);
        wait_until(|| folder.lines("r.csv") > 2);
        signal(child.id(), name);
        let outcome = Outcome::of(child);
        assert!(outcome.status == 1 && outcome.err.contains("resume it from `c`"), "{}", outcome.err);
        assert_eq!(siren::Checkpoint::load(folder.path("c")).unwrap().steps() as usize + 1, folder.rows("r.csv").len());
        assert!(folder.read("r.run.toml").contains("finished = false"));
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let folder = Folder::new();
    let script = format!("trap '' HUP; exec {PROBE} run plodder --set gated=0 --seed 1 --out r.csv");
    let child =
        Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| folder.lines("r.csv") > 0);
    signal(child.id(), "HUP");
    folder.write("gate", "");
    assert_eq!((Outcome::of(child).status, folder.rows("r.csv").len()), (0, 101));
}

/// `script` gives the program a terminal, which closes when `script` is killed.
#[test]
#[cfg(target_os = "linux")]
fn when_its_terminal_closes_a_run_ends_with_a_checkpoint() {
    for trap in ["", "trap '' HUP;"] {
        let folder = Folder::new();
        let mut script = Command::new("script");
        script
            .args(["-qc", &format!("stty rows 30 cols 100; {trap} exec {PROBE} {SLOW}"), "/dev/null"])
            .current_dir(folder.path(""));
        script.envs([("SIREN_VIEW", "monitor"), ("TERM", "xterm"), ("SHELL", "/bin/sh")]);
        let mut terminal = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        wait_until(|| folder.lines("r.csv") > 2);
        terminal.kill().and_then(|()| terminal.wait()).unwrap();
        wait_until(|| !folder.path(".r.csv.lock").exists());
        assert_eq!(siren::Checkpoint::load(folder.path("c")).unwrap().steps() as usize + 1, folder.rows("r.csv").len());
    }
}

#[test]
fn plain_simulate_restores_the_terminal_on_a_signal() {
    let mut session = Session::start("simulate");
    signal(session.shows("steps/s").child.process_id().unwrap(), "TERM");
    assert!(session.end() == 1 && session.text().contains("interrupted"), "{}", session.text());
}

#[test]
fn quitting_in_the_first_of_five_replicates_is_unfinished() {
    let mut session = Session::start("run plodder --set milliseconds=5 --steps 1e6 --reps 5 --out r.csv");
    assert_eq!(session.shows("steps/s").press("q").end(), 1);
    assert!(session.text().contains("unfinished") && session.text().contains("replicate 1 of 5"), "{}", session.text());
    assert!(session.folder.read("r.run.toml").contains("finished = false"));
}

#[test]
fn ctrl_c_takes_effect_inside_a_long_step_and_keeps_the_rows() {
    for (trouble, more) in [("endless_passes", ""), ("long_step", ""), ("endless_passes", "--checkpoint c")] {
        let folder = Folder::new();
        let child = folder.start(&format!("run chatter --set trouble={trouble} --out r.csv {more}"));
        wait_until(|| folder.lines("r.csv") > 0);
        std::thread::sleep(std::time::Duration::from_millis(500));
        signal(child.id(), "INT");
        let outcome = Outcome::of(child);
        assert!(outcome.status == 1 && outcome.err.contains("in the middle of a step"), "{}", outcome.err);
        assert!(folder.rows("r.csv").len() == 3 && !folder.path(".r.csv.lock").exists());
    }
    let mut session = Session::start("run chatter --set trouble=long_step --out r.csv");
    wait_until(|| session.folder.lines("r.csv") > 0);
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!(session.press("\x03").end(), 1);
}

#[test]
fn a_fit_that_is_interrupted_has_its_best_so_far_and_resumes_to_the_same_files() {
    // Either way there are about 300 runs. Those of the random model are filters.
    let ways = ["--set is_steady=true --reps 2 --evaluations 150", "--particles 1 --evaluations 300"];
    for (name, way) in ["INT", "KILL"].into_iter().flat_map(|name| ways.map(|way| (name, way))) {
        let folder = Folder::new();
        folder.write("d.csv", "t,x\n1,7");
        let fit = format!("fit plodder --data d.csv --vary x=0..20 --set milliseconds=5 {way} --threads 2");
        let child = folder.start(&format!("{fit} --out cut.csv"));
        wait_until(|| folder.lines("started") > 70);
        signal(child.id(), name);
        let (outcome, before) = (Outcome::of(child), folder.lines("started"));
        assert!(
            name == "KILL" || outcome.err.contains("the best so far") && outcome.err.contains("--resume"),
            "{}",
            outcome.err
        );
        assert!(
            folder.read("cut.best.toml").contains("plodder.x")
                && folder.read("cut.run.toml").contains("finished = false")
        );
        folder.fail(&format!("{fit} --out cut.csv"), 2, "--resume");
        folder.fail(&format!("{fit} --loss scaled --resume --out cut.csv"), 2, "it is of another");
        folder.succeed(&format!("{fit} --resume --out cut.csv"));
        // Only the best point, those that were under way, and the runs that look for randomness are run again.
        assert!(before < 290 && folder.lines("started") <= 316, "{before} and then {}", folder.lines("started"));
        folder.succeed("fit plodder --config cut.run.toml --out whole.csv");
        for ending in ["csv", "fitted.csv", "intervals.csv", "best.toml", "run.toml"] {
            assert_eq!(folder.read(&format!("cut.{ending}")), folder.read(&format!("whole.{ending}")));
        }
    }
}

#[test]
fn a_sweep_that_is_interrupted_records_no_failure() {
    let (folder, sweep) =
        (Folder::new(), "sweep chatter --vary trouble=nothing,endless_passes --steps 3 --seed 1 --threads 1");
    let child = folder.start(&format!("{sweep} --out r.csv"));
    wait_until(|| folder.lines("r.csv") == 2);
    signal(child.id(), "INT");
    assert!(Outcome::of(child).err.contains("--resume") && folder.rows("r.csv").len() == 1);
    folder.fail(&format!("{sweep} --resume --time-limit 0.3 --out r.csv"), 1, "1 of 2 runs timed out");
}

#[test]
fn control_characters_reach_a_terminal_as_escapes() {
    let mut session = Session::start("run chatter --set label=a\x07\x1b[?1049hb --steps 1 --save label --out -");
    assert!(session.end() == 0 && session.text().contains("1.0,a\\u{7}\\u{1b}[?1049hb"), "{}", session.text());
    Folder::new().fail("run chatter --set label=a\x1b[2Jb --set trouble=panic_with_label", 1, "\na\\u{1b}[2Jb");
}
