//! Actions and live parameters, between steps.

use siren::prelude::*;

use crate::support::{assert_fails, assert_near};

#[derive(Agent, Clone)]
struct Die {
    in_step: f32,
    in_action: f32,
}

#[component]
struct Casino {
    #[param(default = 1.0, range = 0.0.., live)]
    stake: f64,
    #[param]
    fixed: f64,
    #[state]
    staked: f64,
    #[state]
    in_step: f64,
    #[state]
    in_action: f64,
    #[agents]
    dice: Population<Die>,
    /// Rolls everything.
    #[action(Self::roll)]
    roll: (),
    #[action(|_, _| Err(Error::new("the house wins")))]
    cheat: (),
    #[action(|_, ctx| { ctx.stop(); Ok(()) })]
    leave: (),
}

impl Casino {
    fn roll(&mut self, ctx: &mut Context) -> Result {
        self.in_action = ctx.rng().uniform(0.0, 1.0);
        self.dice.update(ctx, |die, rng| die.in_action = rng.uniform(0.0, 1.0))
    }
}

impl Model for Casino {
    fn init(&mut self, _: &mut Context) -> Result {
        self.dice.spawn(Die { in_step: 0.0, in_action: 0.0 }).map(drop)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        (self.staked, self.in_step) = (self.staked + self.stake, ctx.rng().uniform(0.0, 1.0));
        self.dice.update(ctx, |die, rng| die.in_step = rng.uniform(0.0, 1.0))
    }
}

#[test]
fn an_action_has_its_own_numbers_and_shifts_no_steps() -> Result {
    let run = Run::steps(5).save(Save::All);
    let (plain, pressed) =
        (run.solve(Casino::default())?, run.act_at(3.0, "casino.roll").act_at(1.0, "roll").solve(Casino::default())?);
    let mut seen = Vec::new();
    for name in ["casino.", "casino.dice."] {
        let [step, action] = ["in_step", "in_action"].map(|field| format!("{name}{field}"));
        assert_eq!(plain[&*step], pressed[&*step]);
        let values = &pressed[&*action];
        assert!(values[0] == values[1] && values[2] == values[3] && values[4] == values[5]);
        seen.extend(
            [&values[0], &values[2], &values[4]].into_iter().chain(&plain[&*step][1..]).map(ToString::to_string),
        );
    }
    assert_eq!(seen.iter().collect::<std::collections::BTreeSet<_>>().len(), seen.len(), "{seen:?}");
    Ok(())
}

#[test]
fn a_planned_write_comes_in_the_first_gap_at_or_after_its_time() -> Result {
    let run = Run::steps(6)
        .set_at(3.5, "stake", 100.0)
        .set_at(2.0, "stake", 5.0)
        .set_at(2.0, "stake", 10.0)
        .act_at(5.0, "leave");
    assert_eq!(run.solve(Casino::default())?["staked"], [0.0, 1.0, 2.0, 12.0, 22.0, 122.0]);
    Ok(())
}

#[test]
fn mistakes_are_named_before_the_run_starts() {
    let start = |run: Run| run.init(Casino::default());
    assert_fails(start(Run::steps(9).act_at(8.0, "rol")), &["no action `rol`", "did you mean `roll`"]);
    assert_fails(start(Run::steps(9).act_at(f64::NAN, "roll")), &["t = NaN"]);
    assert_fails(start(Run::steps(9).set_at(8.0, "fixed", 1.0)), &["fixed", "live"]);
    assert_fails(start(Run::steps(9)).unwrap().act("cheat"), &["taking the action `cheat`: the house wins"]);
}

#[component(ode, rtol = 1e-10, atol = 1e-12)]
struct Drug {
    #[state]
    level: f64,
    #[action(|drug, _| { drug.level += 1.0; Ok(()) })]
    dose: (),
}

impl Ode for Drug {
    fn rates(&self, _: f64, rate: &mut DrugState) {
        rate.level = -self.level;
    }
}

#[test]
fn an_action_on_an_equation_refreshes_its_solver() -> Result {
    let solution = Run::until(2.5).act_at(0.0, "dose").act_at(1.0, "dose").save_at(0.5).solve(Drug::default())?;
    assert_near(solution.last("level")?, (-2.5_f64).exp() + (-1.5_f64).exp(), 1e-9);
    Ok(())
}

#[test]
fn the_command_line_plans_both_and_describe_lists_them() {
    let run = |options: &str| {
        crate::cli::json(&format!("run sir --set width=40 --set height=40 --seed 1 --steps 4 --json {options}"))["final"].clone()
    };
    assert_eq!(run("--change recovery_rate=1@2 --change infection_rate=0@2")["sir.infected"], 0);
    assert_eq!(
        run("--set initial_infected=0.5 --set infection_rate=0 --act seed_outbreak@1")["sir.susceptible"]
            .as_u64()
            .map(|n| n < 600),
        Some(true)
    );
    assert_eq!(crate::cli::json("describe ants --json")["components"][0]["actions"][0]["name"], "reset_colony");
}
