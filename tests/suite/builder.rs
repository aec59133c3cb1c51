//! The run-time builder.

use std::sync::{Arc, Mutex};

use siren::builder::Builder;
use siren::prelude::*;
use siren_fixtures::{Flock, Half, Pathway, Tank, Valve};

use crate::support::{Decay, assert_fails, assert_near};

/// Rebuilds a compile-error case from its source, as far as the builder can express it.
fn rebuild(source: &str) -> Option<Builder> {
    let body = source.split_once("fn main() {\n    connect! {")?.1.rsplit_once("};")?.0;
    let mut builder = Problem::builder();
    for statement in body.split(';').map(str::trim).filter(|statement| !statement.is_empty()) {
        if let Some((name, ty)) = statement.strip_prefix("let ").and_then(|rest| rest.split_once(": ")) {
            match ty {
                "Flock" => builder.component(name, Flock::default()),
                "Duplicated<Tank>" => builder.component(name, Duplicated::<Tank>::default()),
                "Pathway" => builder.component(name, Pathway::default()),
                "Tank" => builder.component(name, Tank::default()),
                "Valve" => builder.component(name, Valve::default()),
                _ => builder.component(name, Half::default()),
            };
            continue;
        }
        let (from, to) = statement.trim_start_matches("#[implicit] ").split_once(" -> ")?;
        let names =
            |side: &str| side.trim_matches(['(', ')']).split_terminator(", ").map(str::to_owned).collect::<Vec<_>>();
        let connector = builder.connect(names(from), names(to.split(" via ").next()?));
        if statement.starts_with("#[implicit]") {
            connector.implicit();
        } else if statement.contains(" via ") {
            connector.via(|_| unreachable!());
        }
    }
    Some(builder)
}

#[test]
fn it_reports_the_mistakes_of_connect_in_the_same_words() {
    let mut compared = 0;
    for entry in std::fs::read_dir("ui/connect").unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        let source = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        // What a `via` takes and returns is not known until it runs.
        let Some(builder) = rebuild(&source).filter(|_| name.ends_with(".rs") && !name.contains("via")) else {
            continue;
        };
        let errors = std::fs::read_to_string(path.with_extension("stderr")).unwrap().replace("`siren::", "`");
        let headlines =
            errors.lines().filter(|line| line.starts_with("error")).filter_map(|line| line.split_once(": "));
        let wanted: Vec<_> = headlines.map(|(_, words)| words.trim_start_matches("evaluation panicked: ")).collect();
        assert_fails(builder.build(), &wanted);
        compared += 1;
    }
    assert!(compared >= 20, "only {compared} cases were compared");
}

#[test]
fn it_refuses_names_that_connect_could_not_spell_and_a_via_of_the_wrong_size() {
    let mut builder = Problem::builder();
    builder.component("a", Decay::default());
    builder.connect(["a.x"], ["a.u"]).via(|_| Ok(Vec::new()));
    assert_fails(
        Run::steps(1).solve(builder.build().unwrap()),
        &["`a.x -> a.u", "writes 1 variables, but its `via` returns 0"],
    );
    builder.connect(["a.x[", "x"], ["a.k"]);
    assert_fails(builder.build(), &["`a.x[`", "`x`"]);
    builder.component("b.\"c", Decay::default());
    assert_fails(builder.build(), &["cannot name a component"]);
}

/// Heat spreads round a ring without being lost, as each cell relaxes to the mean of its neighbours.
#[test]
fn a_ring_is_assembled_in_a_loop() {
    const CELLS: usize = 500;
    let (mut builder, totals) = (Problem::builder(), Arc::new(Mutex::new(Vec::new())));
    let x = |i: usize| format!("cell{}.x", i % CELLS);
    for i in 0..CELLS {
        builder.component(format!("cell{i}"), Decay { x: f64::from(i == 0), ..Default::default() }).timestep(0.5);
        builder
            .connect([x(i + CELLS - 1), x(i + 1)], [format!("cell{i}.u")])
            .via(|v| Ok(vec![f64::midpoint(v[0].to()?, v[1].to()?).into()]));
    }
    let seen = Arc::clone(&totals);
    builder.observe((0..CELLS).map(x), move |values| {
        seen.lock().unwrap().push(values.iter().filter_map(siren::Value::as_f64).sum())
    });
    let solution = Run::steps(6).solve(builder.build().unwrap()).unwrap();
    assert_eq!(totals.lock().unwrap().len(), 6);
    totals.lock().unwrap().iter().for_each(|&total| assert_near(total, 1.0, 1e-9));
    assert_eq!(solution["cell3.x"], solution["cell497.x"]);
    assert!(solution.last::<f64>("cell3.x").unwrap() > 0.0);
}

#[test]
fn units_spelt_differently_agree_and_via_converts_the_rest() {
    #[component(function)]
    struct Gauge {
        #[input(unit = "dm^3 s^-1")]
        flow: f64,
        #[input(unit = "s")]
        wait: f64,
    }
    impl Function for Gauge {
        fn compute(&self, _: &mut GaugeOutputs) {}
    }
    let mut problem = connect! {
        let tank: Tank;
        let gauge: Gauge;
        tank.inflow -> gauge.flow;
        tank.age -> gauge.wait via |minutes| 60.0 * minutes;
    };
    problem.set("age", 2).unwrap();
    assert_eq!(Run::steps(1).solve(problem).unwrap().last::<f64>("wait").unwrap(), 120.0);
}

#[test]
fn an_input_must_be_written_whole_and_once() {
    #[component(function)]
    struct Probe {
        #[input]
        u: [f64; 3],
    }
    impl Function for Probe {
        fn compute(&self, _: &mut ProbeOutputs) {}
    }
    let mut builder = Problem::builder();
    builder.component("a", Decay::default());
    builder.component("probe", Probe::default());
    builder.connect(["a.x", "a.x"], ["probe.u[0]", "probe.u[2]"]);
    assert_fails(builder.build(), &["nothing is connected to `probe.u[1]`"]);
    builder.connect(["a.x"], ["probe.u[1]"]);
    builder.build().unwrap();
    builder.connect(["probe.u[1]", "a.k"], ["a.u", "probe.u[1]"]);
    assert_fails(builder.build(), &["`probe.u[1]` is already written"]);
}

/// Amounts that each lose a tenth in a step, with names that are known only at run time.
#[derive(Clone)]
struct Stocks {
    declared: &'static [siren::Variable],
    amounts: Vec<f64>,
}

impl Stocks {
    fn named(names: &str) -> Self {
        let declare = |name| siren::Variable::new::<f64>(siren::Variable::keep_text(name), siren::Role::State);
        let declared = siren::Variable::keep(names.split(',').map(declare));
        Self { declared, amounts: vec![100.0; declared.len()] }
    }
}

impl siren::Component for Stocks {
    const NAME: &'static str = "stocks";
    const VARIABLES: &'static [siren::Variable] = &[];
    const ONLY_VARIABLES: bool = true;

    fn variables(&self) -> &'static [siren::Variable] {
        self.declared
    }

    fn get(&self, variable: usize) -> siren::Value {
        self.amounts[variable].into()
    }

    fn set(&mut self, variable: usize, value: &siren::Value) -> Result {
        value.to().map(|amount| self.amounts[variable] = amount)
    }

    fn step(&mut self, _: &mut Context) -> Result {
        self.amounts.iter_mut().for_each(|amount| *amount -= *amount / 10.0);
        Ok(())
    }
}

#[test]
fn variables_that_are_known_only_at_run_time_work_as_any_others() -> Result {
    assert!(std::ptr::eq(Stocks::named("cod,ling").declared, Stocks::named("cod,ling").declared));
    let build = |source: &str| {
        let mut builder = Problem::builder();
        builder.component("sea", Stocks::named("cod,ling"));
        builder.component("market", Stocks::named("fish"));
        builder.component("ponds", Duplicated::new(Stocks::named("carp")).with_instances(2));
        builder.connect([source], ["market.fish"]);
        builder.build()
    };
    assert!(build("sea.lign").unwrap_err().to_string().contains("did you mean `ling`?"));

    let mut problem = build("sea.ling")?;
    problem.set("sea.ling", 1000.0)?.set("ponds.carp[1]", 10.0)?;
    let mut run = Run::steps(2).init(&problem)?;
    run.step()?;
    let resumed = build("sea.ling")?.resume(&run.checkpoint()?)?;
    let end = Run::steps(1).save(["cod", "fish", "carp"]).solve(resumed)?;
    assert_eq!([end.last::<f64>("cod")?, end.last("fish")?], [81.0, 810.0]);
    assert_eq!(end.last::<Vec<f64>>("carp")?, [81.0, 8.1]);
    Ok(())
}
