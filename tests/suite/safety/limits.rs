//! Work that could never end, or could not fit, is refused. Work that is only long can be stopped.

use std::time::Duration;

use siren::ErrorKind;
use siren::prelude::*;

use crate::folder::Folder;
use crate::support::{Decay, Walk, assert_fails, engines};

#[derive(Clone)]
struct Echo;

#[component]
struct Cave {
    #[param]
    delay: f64,
    #[schedule]
    schedule: Schedule<Echo>,
}

impl Event<Cave> for Echo {
    fn happen(self, cave: &mut Cave, ctx: &mut Context) -> Result {
        cave.schedule.schedule_once(ctx.time() + cave.delay, 0, Echo).map(drop)
    }
}

impl Model for Cave {
    fn init(&mut self, _: &mut Context) -> Result {
        self.schedule.schedule_once(0.5, 0, Echo).map(drop)
    }
}

#[test]
fn events_that_queue_each_other_for_the_present_are_an_error() -> Result {
    assert_fails(Run::steps(1).solve(Cave::default()), &["t = 0.5", "time cannot move on", "10000000"]);
    let mut alone = Schedule::default();
    alone.schedule_once(1.0, 0, ())?;
    assert_fails(
        alone.run_until(2.0, |schedule, ()| schedule.schedule_once(1.0, 0, ()).map(drop)),
        &["cannot move on"],
    );
    Ok(())
}

#[test]
fn a_time_limit_holds_inside_any_step() -> Result {
    let (folder, limit) = (Folder::new(), Duration::from_millis(100));
    let (mut solver, mut substeps) = (Problem::from(Decay::default()), Problem::from(Decay::default()));
    solver.set("max_step", 2e-7)?;
    substeps.set("substeps", 100_000_000)?;
    for problem in [Cave { delay: 1e-14, ..Cave::default() }.into(), solver, substeps] {
        let study = Study::new(problem, 1000).time_limit(limit);
        assert_eq!(study.solve().unwrap_err().error().kind(), ErrorKind::TimedOut);
        assert_eq!(
            study.write(siren::Output::new(folder.path("r.csv")).force()).unwrap_err().kind(),
            ErrorKind::TimedOut
        );
    }

    // These models never come back from code of their own.
    folder.fail("sweep chatter --vary trouble=long_step,nothing,endless_passes --steps 4 --time-limit 2 --threads 1 --out s.csv", 1, "2 of 3 runs timed out");
    assert_eq!(
        Vec::from_iter(folder.rows("s.csv").iter().map(|row| row["status"].clone())),
        ["timed_out", "ok", "timed_out"]
    );
    folder.fail("run chatter --set trouble=long_step --time-limit 1 --out one.csv", 1, "time limit");
    assert_eq!(folder.rows("one.csv").len(), 3);
    Ok(())
}

#[test]
fn an_implicit_method_refuses_too_many_states_and_the_sweep_goes_on() -> Result {
    #[component(ode, method = Method::Bdf)]
    struct Chain {
        #[param]
        count: usize,
        #[state]
        x: Vec<f64>,
    }
    impl Ode for Chain {
        fn init(&mut self, _: &mut Context) -> Result {
            self.x = vec![1.0; self.count];
            Ok(())
        }
        fn rates(&self, _: f64, rate: &mut ChainState) {
            rate.x.iter_mut().zip(&self.x).for_each(|(rate, x)| *rate = -1e4 * x);
        }
    }
    let runs = Study::new(Chain::default(), 1).sweep(&Sweep::default().vary("count", [100_000, 3]))?.runs;
    assert_eq!(runs.column::<String>("status")?, ["failed", "ok"]);
    assert!(
        runs.column::<Option<String>>("error")?[0]
            .as_ref()
            .unwrap()
            .contains("at most 10000 states, and this has 100000")
    );
    Ok(())
}

#[test]
fn rows_inside_one_step_stream_to_the_file_in_flat_memory() -> Result {
    let folder = Folder::new();
    let peak = |interval: f64, end: f64| {
        let study = Study::new(Decay::default(), Run::until(end).save(["x"]).save_at(interval));
        let peak =
            allocation_counter::measure(|| study.write(siren::Output::new(folder.path("r.csv")).force()).unwrap())
                .bytes_max;
        assert_eq!(folder.lines("r.csv"), 2 + (end / interval).round() as usize);
        peak
    };
    // The second ends between syncs.
    for end in [1.0, 0.5] {
        assert!(peak(1e-5, end) < 2 * peak(1e-4, end));
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn what_could_never_end_or_fit_is_refused_under_a_cap_on_memory_and_time() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("run lotka-volterra --set timestep=1e-300", "steps to reach t = 20, and the limit is 1e15"),
        ("run lotka-volterra --set substeps=4000000000", "`substeps` is 4000000000, and the limit is 100000000"),
        ("run lotka-volterra --reps 18446744073709551615", "18446744073709551615 runs, and the limit is 10000000"),
        ("run lotka-volterra --saveat 1e-12 --out r.csv", "over 1e9 rows"),
        ("run boids --set count=3000000000", "memory"),
        ("run life --set width=1000000 --set height=1000000", "memory"),
        ("run gray-scott --set size=100000", "memory"),
    ] {
        let script = format!("ulimit -v 2000000; ulimit -t 10; exec {} {arguments} --threads 1", crate::folder::PROBE);
        let output =
            std::process::Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)) && message.contains(words), "`{arguments}`: {message}");
    }
}

#[test]
fn a_run_is_not_refused_for_being_long() -> Result {
    assert_eq!(Run::until(1e300).stop_when("x", ..).solve(Walk::default())?.times(), [0.0, 1.0]);
    Ok(())
}

#[test]
fn a_division_by_zero_names_the_kernel_and_the_agent() {
    #[derive(Agent, Clone)]
    struct Heir {
        share: i32,
    }
    #[kernel]
    fn divide(me: &mut Heir) {
        me.share = 1000 / me.share;
    }
    #[component]
    struct Estate {
        #[agents]
        heirs: Population<Heir>,
    }
    impl Model for Estate {
        fn init(&mut self, _: &mut Context) -> Result {
            (0..9000).try_for_each(|k| self.heirs.spawn(Heir { share: k - 6543 }).map(drop))
        }
        fn step(&mut self, ctx: &mut Context) -> Result {
            self.heirs.run(divide, (), ctx)
        }
    }
    for (_, run) in engines(false) {
        assert_fails(run.solve(Estate::default()), &["the kernel `divide`, for `Heir` 6543", "divide by zero"]);
    }
}
