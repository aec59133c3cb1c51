//! What the parts of SBML mean, against closed forms.

use proptest::prelude::*;
use siren::Sbml;
use siren::prelude::*;
use siren::testing::Kit;

use super::{HYPOXIA, load, parameters};
use crate::support::{assert_fails, assert_mean, assert_near, cases, with_settings};

/// `A` turns into `B` and back, in a compartment of size 2.
fn exchange(amount: f64, reaction: &str, more: &str) -> Problem {
    let species = |id, amount| format!("<species id='{id}' compartment='cell' initialAmount='{amount}'/>");
    let lists = format!(
        "<listOfCompartments><compartment id='cell' size='2' constant='false'/></listOfCompartments>
        <listOfSpecies>{}{}</listOfSpecies>
        <listOfReactions><reaction id='J' {reaction}>
            <listOfReactants><speciesReference species='A'/></listOfReactants>
            <listOfProducts><speciesReference species='B'/></listOfProducts>
            <kineticLaw>{{(times cell (minus (times k A) B))}}<listOfLocalParameters><localParameter id='k' value='3'/></listOfLocalParameters></kineticLaw>
        </reaction></listOfReactions>{more}",
        species("A", amount),
        species("B", 0.0),
    );
    load(&lists).unwrap()
}

#[test]
fn a_reaction_follows_its_closed_form_by_every_method_and_at_any_scale() -> Result {
    for (settings, amount) in
        [("", 8.0), ("", 8e-21), ("method=rk45", 8.0), ("method=rk4 max_step=0.005", 8.0), ("atol=1e-12", 8.0)]
    {
        let run = Run::until(1.5).save(["A", "A.amount", "A.concentration", "J"]).save_at(0.3);
        for row in run.solve(with_settings(exchange(amount, "", ""), settings))?.rows() {
            let left = 0.25 + 0.75 * (-4.0 * row.time()).exp();
            assert_near(row.get::<f64>("A.amount")? / amount, left, 3e-7);
            assert_near(row.get::<f64>("J")? / amount, 4.0 * left - 1.0, 2e-6);
            assert_eq!([row.get::<f64>("A")?, row.get("A.concentration")?], [row.get::<f64>("A.amount")? / 2.0; 2]);
        }
    }
    Ok(())
}

#[test]
fn a_setting_reaches_what_is_computed_from_it_in_any_order() -> Result {
    let more = parameters("twice=0")
        + "<listOfInitialAssignments><initialAssignment symbol='twice'>{(times 2 A)}</initialAssignment></listOfInitialAssignments>";
    for (settings, twice) in
        [("", 8.0), ("cell=4", 4.0), ("A=3 cell=4", 6.0), ("A.amount=3 cell=4", 1.5), ("twice=8 A=1", 8.0)]
    {
        let run = Run::until(0.0).save(["twice"]);
        assert_eq!(
            run.solve(with_settings(exchange(8.0, "", &more), settings))?.last::<f64>("twice")?,
            twice,
            "{settings}"
        );
    }
    assert_fails(exchange(8.0, "", "").set("J", 1.0), &["`model.J`", "read-only"]);
    Ok(())
}

#[test]
fn one_network_has_three_readings() -> Result {
    // Each molecule is still an `A` with this chance, so the count is binomial.
    let share = 0.25 + 0.75 * (-1.2_f64).exp();
    for method in ["method=direct", "method=euler_maruyama"] {
        let problem = with_settings(exchange(400.0, "", ""), method);
        let runs = Study::new(&problem, Run::until(0.3).save(["A.amount"])).replicates(600).solve()?;
        let counts = runs.iter().map(|run| run.last::<f64>("A.amount")).collect::<Result<Vec<_>>>()?;
        assert_mean(counts.iter().copied(), 400.0 * share);
        assert_mean(counts.iter().map(|count| (count - 400.0 * share).powi(2)), 400.0 * share * (1.0 - share));
        Kit::default().steps(3).check(problem)?;
    }
    assert_fails(
        Run::steps(1).solve(with_settings(exchange(0.5, "", ""), "method=direct")),
        &["numbers of molecules", "`A` is 0.5"],
    );
    assert_fails(
        Run::steps(1).solve(with_settings(exchange(4.0, "fast='true'", ""), "method=direct")),
        &["fast reactions"],
    );
    Ok(())
}

#[test]
fn a_fast_reaction_is_at_equilibrium_from_the_start() -> Result {
    let solution = Run::until(1.0).save(["A.amount"]).solve(exchange(8.0, "fast='true'", ""))?;
    solution.series::<f64>("A.amount")?.into_iter().for_each(|amount| assert_near(amount, 2.0, 1e-10));
    Ok(())
}

#[test]
fn an_algebraic_rule_decides_what_nothing_else_does() -> Result {
    let rules = "<listOfRules><rateRule variable='x'>{y}</rateRule><algebraicRule>{(minus (times y y) x)}</algebraicRule></listOfRules>";
    assert_near(Run::until(2.0).solve(load(&(parameters("x=1 y=3") + rules))?)?.last("x")?, 4.0, 1e-6);
    let rules = "<listOfRules><algebraicRule>{(plus (times y y) 1)}</algebraicRule></listOfRules>";
    assert_fails(Run::steps(1).solve(load(&(parameters("y=3") + rules))?), &["no values of `y`"]);
    Ok(())
}

#[test]
fn a_delay_follows_the_method_of_steps() -> Result {
    let problem = load(
        &(parameters("x=1") + "<listOfRules><rateRule variable='x'>{(minus (delay x 1))}</rateRule></listOfRules>"),
    )?;
    let exact = |t: f64| 1.0 - t + (t - 1.0).max(0.0).powi(2) / 2.0 - (t - 2.0).max(0.0).powi(3) / 6.0;
    for row in Run::until(3.0).save_at(0.4).solve(&problem)?.rows() {
        assert_near(row.get("x")?, exact(row.time()), 1e-7);
    }
    Kit::default().steps(4).check(problem)
}

#[test]
fn a_delay_passes_on_a_brief_pulse() -> Result {
    let events = [(0.41, 1000), (0.411, 0)].map(|(time, value)| {
        format!(
            "<event useValuesFromTriggerTime='false'><trigger>{{(geq time {time})}}</trigger><listOfEventAssignments><eventAssignment variable='x'>{{{value}}}</eventAssignment></listOfEventAssignments></event>"
        )
    });
    let rules = "<listOfRules><rateRule variable='y'>{(delay x 1)}</rateRule></listOfRules>";
    let problem = load(&format!("{}{rules}<listOfEvents>{}</listOfEvents>", parameters("x=0 y=0"), events.concat()))?;
    assert_near(Run::until(3.0).solve(problem)?.last("y")?, 1.0, 1e-6);
    Ok(())
}

#[test]
fn events_keep_their_times_delays_and_priorities() -> Result {
    let event = |trigger: &str, more: &str, value: &str| {
        format!(
            "<event useValuesFromTriggerTime='false'><trigger>{{{trigger}}}</trigger>{more}<listOfEventAssignments><eventAssignment variable='x'>{{{value}}}</eventAssignment></listOfEventAssignments></event>"
        )
    };
    let events = [
        event("(geq time 0.3)", "<priority>{1}</priority>", "(plus x 1)"),
        event("(geq time 0.3)", "<priority>{2}</priority>", "(times x 10)"),
        event("(gt time 0.3)", "", "(minus x)"),
        event("(eq time 0.55)", "", "(times x 2)"),
        event("(and (gt time 0.41) (lt time 0.41001))", "<delay>{0.25}</delay>", "time"),
    ];
    let problem = load(&format!("{}<listOfEvents>{}</listOfEvents>", parameters("x=1"), events.concat()))?;
    let values = Run::until(0.7).save_at(0.1).solve(&problem)?.series::<f64>("x")?;
    assert_eq!(values[..7], [1.0, 1.0, 1.0, 11.0, -11.0, -11.0, -22.0]);
    assert_near(values[7], 0.66, 1e-12);
    let endless = [event("(gt x 0)", "", "-1"), event("(lt x 0)", "", "1"), event("(gt time 0.5)", "", "1")].concat();
    assert_fails(
        Run::steps(1).solve(load(&format!("{}<listOfEvents>{endless}</listOfEvents>", parameters("x=0")))?),
        &["without end"],
    );
    Kit::default().steps(4).check(with_settings(problem, "timestep=0.25"))
}

#[test]
fn a_short_dose_is_not_stepped_over() -> Result {
    let rule =
        "<listOfRules><rateRule variable='x'>{(times 1e6 (geq time 0.7) (lt time 0.700001))}</rateRule></listOfRules>";
    assert_near(Run::until(2.0).solve(load(&(parameters("x=0") + rule))?)?.last("x")?, 1.0, 1e-5);
    Ok(())
}

#[test]
fn the_example_settles_where_its_rates_balance() -> Result {
    let solution = Run::until(5000.0).save_at(5000.0).solve(with_settings(Sbml::load(HYPOXIA)?.into(), "oxygen=2"))?;
    // With PHD = 150 + HIF, the balance of HIF is a quadratic.
    let hif = (75.0_f64.powi(2) + 10.0 * 102.0 / (0.004 * 2.0)).sqrt() - 75.0;
    assert_near(solution.last("HIF")?, hif, 1e-4);
    assert_near(solution.last("VEGF")?, hif / 5.0, 1e-4);
    Ok(())
}

/// An expression in `x` and the time, in prefix notation. Each is smooth and bounded where the test goes.
fn expressions() -> impl Strategy<Value = String> {
    let leaves = prop::sample::select(&["x", "time", "0.5", "-1", "1", "0", "2"][..]).prop_map(String::from);
    let forms = "(plus A B);(minus A B);(minus A);(times A B);(divide A (plus 3 (sin B)));(cos A);(tanh A);(arctan A);(arcsinh A);\
        (exp (sin A));(ln (cosh (sin A)));(root (plus 2 (cos A)));(power (plus 2 (sin A)) (cos B));(tan (sin A));(arcsin (divide (sin A) 2));\
        (arccos (divide (sin A) 2));(arctanh (divide (sin A) 2));(arccosh (plus 3 (sin A)));(sinh (sin A));(sech A);(max 9 (sin A));(min 9 (sin A))";
    let forms = prop::sample::select(Vec::from_iter(forms.split(';')));
    leaves.prop_recursive(3, 12, 2, move |inner| {
        (forms.clone(), inner.clone(), inner).prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

proptest! {
    #![proptest_config(cases(200))]

    /// With fixed steps, a Rosenbrock method has its order only if its derivatives are right.
    #[test]
    fn any_rate_has_the_derivatives_that_the_stiff_method_needs(rate in expressions()) {
        let problem = load(&format!("{}<listOfRules><rateRule variable='x'>{{{rate}}}</rateRule></listOfRules>", parameters("x=0.3")))?;
        let end = |settings| Run::until(0.2).solve(with_settings(problem.clone(), settings)).unwrap().last::<f64>("x").unwrap();
        prop_assert!((end("atol=1e3 max_step=0.004") - end("method=rk4 max_step=0.001")).abs() < 1e-7);
    }
}

#[test]
fn the_command_line_takes_a_file_in_place_of_a_name() {
    let folder = crate::folder::Folder::new();
    std::fs::copy(HYPOXIA, folder.path("m.xml")).unwrap();
    let read = |name: &str| std::fs::read_to_string(folder.path(name)).unwrap();
    folder.succeed(
        "run m.xml --set oxygen=4 --until 20 --saveat 5 --save HIF.amount --save HIF --save marking --out a.csv",
    );
    assert!(read("a.csv").starts_with("t,HIF.amount,HIF,marking\n0.0,50.0,50.0,0.004\n"));
    folder.succeed("run m.xml --config a.run.toml --out b.csv");
    assert_eq!(read("a.csv"), read("b.csv"));
    folder.succeed("run m.xml --set oxygen=4 --until 20 --saveat 5 --save HIF --out data.csv");
    folder.succeed("fit m.xml --data data.csv --vary oxygen=1..20 --seed 1 --out fit.csv");
    let best = read("fit.best.toml");
    let oxygen = best.lines().find(|line| line.contains(".oxygen")).and_then(|line| line.rsplit(' ').next());
    assert_near(oxygen.unwrap().parse().unwrap(), 4.0, 0.01);
    folder.succeed("sweep m.xml --vary oxygen=1,2 --save VEGF --out s.csv");
    assert!(read("s.csv").lines().next().unwrap().contains(",VEGF,"));
}
