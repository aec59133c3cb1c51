//! The monitor, with every key pressed.

use std::time::Duration;

use crate::terminal::*;

fn dots(screen: &vt100::Screen) -> usize {
    screen.contents().chars().filter(|c| ('\u{2801}'..='\u{28ff}').contains(c)).count()
}

fn colors(screen: &vt100::Screen) -> impl Iterator<Item = vt100::Color> {
    let cells = (0..30).flat_map(move |row| (0..110).filter_map(move |column| screen.cell(row, column)));
    cells.flat_map(|cell| [cell.fgcolor(), cell.bgcolor()])
}

/// What follows some words on the screen, up to the end of that line.
fn after(session: &Session, words: &str) -> String {
    session.text().split_once(words).unwrap().1.lines().next().unwrap().trim().to_owned()
}

#[test]
fn with_no_arguments_it_shows_the_flock() {
    let mut session = Session::start("");
    session
        .shows("birds")
        .shows("hungry")
        .until(|screen| dots(screen) > 200)
        .shows("steps/s")
        .shows("MiB")
        .shows("CPU");
    assert_eq!(session.press("q").end(), 0);
    assert!(session.text().contains("flock.mean_distance"));
}

#[test]
fn with_no_arguments_it_offers_the_other_models() {
    let mut session = Session::start("");
    session.shows("choose another model").press("m").shows("schelling").press(ESCAPE).lacks("schelling");
    session.press("m").shows("schelling").press(&DOWN.repeat(2)).press("\r").shows("● alive").shows("m models");
    assert_eq!(session.press("q").end(), 0);
    assert!(session.text().contains("life"), "{}", session.text());
}

#[test]
fn a_scene_in_space_is_turned_sliced_and_inspected() {
    let mut session = Session::start("run spheroid --set count=500 --set side=400 --seed 1 --paused");
    session.shows("paused  step 0 ").shows("oxygen").shows("slice");
    let world = |screen: &vt100::Screen| screen.rows_formatted(0, 50).skip(2).take(24).collect::<Vec<_>>();
    let before = world(session.screen());
    session.press("ll").until(|screen| world(screen) != before);
    session.press("c").shows("z = 0").press("]]").shows("z = 20").press("c").shows("x = 0");
    session.press("i").shows("cells[").shows("radius").press("cc").lacks("y = 0");
    assert_eq!(session.press("q").end(), 0);
}

#[test]
fn watching_pausing_and_stepping_leave_the_digest_alone() {
    for model in ["birds --set count=1237", "boids --set count=1237", "colony"] {
        let arguments = format!("run {model} --steps 300 --seed 5");
        let mut session = Session::start(&format!("{arguments} --paused"));
        session.shows("paused  step 0 ").press("ssi+").shows("paused  step 2 ").press("2s").press(END).shows("count");
        session.press("3 ").shows("share of time").press("f1").shows("finished");
        assert_eq!(session.press("q").end(), 0);
        assert!(session.text().contains(&session.folder.digest(&arguments)), "{model}");
    }
}

#[test]
fn each_single_step_is_one_step() {
    let mut session = Session::start("run chatter --steps 3000 --paused");
    session.shows("paused  step 0 ").press("sss").shows("paused  step 3 ");
    assert_eq!(session.press("q").end(), 0);
    assert!(session.text().contains(": 3 steps"), "{}", session.text());
}

#[test]
fn the_speed_keys_set_a_rate() {
    let mut session = Session::start("run chatter --steps 1000000 --paused");
    session.shows("paused").press("<<").shows("aiming for 15 steps/s").press(">").shows("aiming for 30 steps/s");
    session.press("p").shows("running").press("f").shows("full speed  step").press(",").shows("running");
    assert_eq!(session.press("s").shows("paused").press("q").end(), 0);
}

#[test]
fn tabs_the_log_and_the_pop_ups_answer_their_keys() {
    let mut session = Session::start("run chatter --steps 50 --reps 2 --seed 1 --set label=\x1b[2Jwipe");
    session.shows("steps so far").press("f").shows("finished").shows("rep 2/2").until(|screen| dots(screen) > 20);
    session.press("\t").shows("Wiring").press("\t").shows("on restart").shows("\\u{1b}[2Jwipe").press("\t");
    session.shows("line 100.").shows("critical \\u{1b}[2Jwipe").press(&UP.repeat(30)).shows("30 newer below");
    session.press(PAGE_UP).shows("40 newer").press(DOWN).shows("39 newer").press(PAGE_DOWN).shows("29 newer");
    session.press(HOME).shows("line 1.").press(END).lacks("newer below");
    session.press("l").shows("warning and above").lacks("line 100.").shows("critical").press("lll").shows("line 100.");
    session.press("d").shows("The label is \\u{1b}[2Jwipe.").press("d").lacks("The label");
    session.press("?").shows("restart with a new seed").press(ESCAPE).lacks("new seed");
    session.press(BACK_TAB).shows("on restart").press("1").shows("draws nothing");
    assert_eq!(session.press("q").end(), 0);
    assert!(session.text().contains("critical: "));
}

#[test]
fn edits_and_actions_are_recorded_so_that_the_run_repeats() {
    let arguments = "run sir --set width=64 --set height=48 --steps 30 --reps 2";
    let mut session = Session::start(&format!("{arguments} --seed 3 --paused --out a.csv"));
    session.shows("paused").press("4sss").shows("step 3 ").press(RIGHT).shows("infection_rate = 0.32 at t = 3");
    session
        .press(DOWN)
        .press("\r7\r")
        .shows("needs a number from 0 to 1")
        .press("\r0.29\x7f5\r")
        .shows("recovery_rate = 0.25 at t = 3");
    session.press("ss").shows("step 5 ").press(LEFT).shows("recovery_rate = 0.24 at t = 5");
    session
        .press("\r9")
        .press(ESCAPE)
        .press(END)
        .press("\r")
        .shows("seed_outbreak at t = 5")
        .press(" f")
        .shows("finished");
    assert_eq!(session.press("q").end(), 0);

    let (folder, flags) = (&session.folder, after(&session, "with its changes, add"));
    folder.succeed("run sir --config a.run.toml --out b.csv");
    folder.succeed(&format!("{arguments} {flags} --out c.csv"));
    folder.succeed(&format!("{arguments} --seed 3 --out d.csv"));
    assert_eq!(["b.csv", "c.csv", "d.csv"].map(|name| folder.read(name) == folder.read("a.csv")), [true, true, false]);
}

#[test]
fn a_restart_takes_new_parameters_and_asks_before_it_replaces_files() {
    let arguments = "run life --set width=40 --set height=30 --steps 20";
    let mut session = Session::start(&format!("{arguments} --seed 3 --out a.csv"));
    session.press("f").shows("finished").press("4\r50\r").shows("40 → 50").press("r").shows("replaces the files");
    let wider = session.folder.digest(&format!("{arguments} --set width=50 --seed 3"));
    session.press("r").shows(&wider).lacks("→ 50");
    // No grid is 0 wide.
    session.press("\r0\r").shows("50 → 0").press("rr").shows("the restart failed").shows(&wider).lacks("→ 0");
    session.press("RR").until(|screen| screen.contents().contains("finished") && !screen.contents().contains(&wider));
    assert_eq!(session.press("q").end(), 0);

    let again = session.folder.digest(&format!("{arguments} {}", after(&session, "with its changes, add")));
    assert!(
        again != wider
            && session.text().contains(&again)
            && again == session.folder.digest("run life --config a.run.toml")
    );
    assert_eq!(session.folder.lines("a.csv"), 22);
}

#[test]
fn the_world_zooms_pans_and_has_an_inspector() {
    let mut session = Session::start("run sir --set width=9 --set height=9 --paused");
    // A cell's id counts row by row.
    session.shows("susceptible").press("i").shows("cells[40]").press(&RIGHT.repeat(40)).lacks("cells[40]");
    session
        .press(ESCAPE)
        .shows("Variables")
        .press("0++")
        .shows("×2.0")
        .press("+-=-")
        .press(&UP.repeat(9))
        .press(&LEFT.repeat(9));
    // A click is on what has been drawn.
    frame(&mut session);
    session.press("\x1b[<0;3;3M\x1b[<0;3;3m").shows("cells[72]");
    session
        .press(&DOWN.repeat(9))
        .press("\x1b[<0;50;9M\x1b[<32;2;9M\x1b[<32;2;9M\x1b[<0;2;9m")
        .press("0")
        .lacks("×2.0");
    session.press("\x1b[<64;9;9M").shows("×1.4").press("\x1b[<65;9;9M").lacks("×1.4");
    assert_eq!(session.press("q").end(), 0);

    let mut session = Session::start("run virus --paused");
    assert_eq!(session.shows("resistant").press("i").shows("nodes[").shows("health").press("q").end(), 0);
}

#[test]
fn any_variable_is_charted_with_no_code() {
    let mut session = Session::start("run boids --set count=300 --steps 40 --seed 1");
    session
        .press("f")
        .shows("finished")
        .press("2")
        .shows("● mean_speed")
        .shows(" time ")
        .press("l")
        .shows("(log)")
        .press("l");
    session.press(DOWN).press("x").lacks(" time ").press("x").shows(" time ").press("\r").lacks("● order");
    session.press("anothing\r").shows("there is no variable").press("aboids.boids.vel[7]\r").shows("vel[7].y");
    assert_eq!(session.press("q").end(), 0);
}

/// The text of a frame, without the top line, which has the use of the machine.
fn frame(session: &mut Session) -> String {
    session.press("?").shows("Anywhere").press("?").lacks("Anywhere");
    session.settle().screen().rows(0, 110).skip(1).map(|row| row.trim_end().to_owned() + "\n").collect()
}

#[test]
fn frames_match_their_snapshots() {
    let start = |model: &str, environment| {
        let mut session = Session::with(&format!("run {model} --seed 1 --paused"), environment);
        session.shows("paused").press(&"s".repeat(20)).shows("step 20 ");
        session
    };
    let mut flock = start("birds --set count=150", &[]);
    insta::assert_snapshot!("world", frame(&mut flock));
    insta::assert_snapshot!("controls", frame(flock.press("4")));
    insta::assert_snapshot!("histogram", frame(flock.press("2").press(END).shows("count")));
    insta::assert_snapshot!("phase", frame(start("van-der-pol", &[]).press("2").press(DOWN)));
    insta::assert_snapshot!("no_color", frame(&mut start("sir --set width=52 --set height=52", &[("NO_COLOR", "1")])));
}

#[test]
fn colours_are_those_that_the_terminal_has() {
    use vt100::Color::{Default, Idx, Rgb};
    for (environment, wanted) in [
        (("NO_COLOR", "1"), [false, false]),
        (("COLORTERM", ""), [true, false]),
        (("COLORTERM", "truecolor"), [false, true]),
    ] {
        let mut session = Session::with("run sir --set width=60 --set height=60 --paused", &[environment]);
        let screen = session.shows("recovered").shows("paused").screen();
        assert_eq!(
            [colors(screen).any(|it| matches!(it, Idx(_))), colors(screen).any(|it| matches!(it, Rgb(..)))],
            wanted
        );
        // Text and what is behind it keep the terminal's own colours, whether it is light or dark.
        assert_eq!(
            screen.cell(0, 9).map(|cell| (cell.contents(), cell.fgcolor(), cell.bgcolor())),
            Some(("i", Default, Default))
        );
    }
}

#[test]
fn any_terminal_size_will_do() {
    let mut session = Session::start("run birds --set count=200");
    session.shows("steps/s");
    for (rows, cols) in [(1, 1), (2, 200), (60, 3), (5, 12), (9, 50), (30, 110)] {
        session.resize(rows, cols);
        for keys in ["1i", "?", "d", "2", END, HOME, "3", "4", "5"] {
            session.press(keys);
            std::thread::sleep(Duration::from_millis(40));
        }
    }
    assert_eq!(session.press("3").shows("share of time").press("q").end(), 0);
}

#[test]
fn ctrl_c_and_a_signal_restore_the_terminal() {
    let mut session = Session::start("run birds --set count=200");
    assert_eq!(session.shows("steps/s").press("\x03").end(), 1);
    assert!(session.text().contains("interrupted"));

    let mut session = Session::start("run birds --set count=200");
    let kill = format!("kill -TERM {}", session.shows("steps/s").child.process_id().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(session.end(), 1);
}

#[test]
fn keys_answer_during_a_long_step() {
    let mut session = Session::start("run chatter --set trouble=long_step --paused");
    session.shows("paused").press("ss").shows("step 2 ").press(" ").shows("running");
    std::thread::sleep(Duration::from_millis(300));
    session.press("5").shows("line 100.").press("\x03").until(|screen| !screen.alternate_screen());
}

#[test]
fn a_failure_or_a_panic_on_any_thread_restores_the_terminal_and_can_be_read() {
    for trouble in ["failure", "panic", "panic_in_pass", "panic_on_own_thread"] {
        let mut session = Session::start(&format!("run chatter --threads 3 --set trouble={trouble}"));
        assert_eq!(session.end(), 1, "{trouble}");
        let is_cause = |line: &str| line == "the mites revolted" || line.ends_with("the mites gave up");
        assert!(session.text().lines().any(is_cause), "{}", session.text());
    }
}

#[test]
fn a_sweep_shows_its_progress_and_outlives_a_panic() {
    let arguments = "sweep plodder --vary number=0:9:1 --set unlucky=1 --set gated=5 --seed 1 --threads 1 --out a.csv";
    let mut session = Session::start(arguments);
    session
        .shows("5/10 runs")
        .shows("1 failed")
        .shows("it was unlucky")
        .shows("plodder.number")
        .press("l")
        .shows("(log)");
    session.folder.write("gate", "");
    assert_eq!(session.end(), 1);
    assert!(session.text().contains("has 10 runs") && session.folder.lines("a.csv") == 11, "{}", session.text());

    let mut session = Session::start(arguments);
    session.shows("5/10 runs").press("q").until(|screen| !screen.alternate_screen());
    session.folder.write("gate", "");
    assert!(session.end() == 1 && session.text().contains("interrupted"), "{}", session.text());
    session.folder.fail(&format!("{arguments} --resume"), 1, "1 of 10 runs failed");
    assert_eq!(session.folder.lines("started"), 10);
}
