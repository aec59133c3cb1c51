//! Agents that take up a field and secrete it, and processes that are slower than the step.

use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_fails, assert_near, with_context, with_settings};

#[derive(Agent, Clone)]
struct Cell {
    #[agent(position)]
    pos: DVec2,
    uptake: f64,
    secretion: f32,
    store: f64,
}

#[component]
struct Culture {
    #[param(default = 0.02)]
    uptake: f64,
    #[agents]
    cells: Population<Cell, Field2D<f64>>,
    #[output(self.cells.sum(|cell| cell.store))]
    stored: f64,
}

impl Model for Culture {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.cells = Population::new(Field2D::bounded(1.0, 1.0)?.centered());
        self.cells.scatter(20, ctx.rng(), |pos, _, _| Cell { pos, uptake: self.uptake, secretion: 0.005, store: 0.0 })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let step = 0.01 * ctx.dt();
        self.cells.update(ctx, |me, rng| me.pos += step * rng.direction().as_dvec2())
    }
}

#[component(pde)]
struct Dish {
    #[param(default = 100.0)]
    diffusion: f64,
    #[param]
    flow: f64,
    #[state(diffusion = self.diffusion, velocity = self.flow * DVec2::X)]
    sugar: MeshField<2>,
    #[exchange(sugar)]
    feeding: Exchange<2>,
    #[output(self.sugar.total())]
    left: f64,
    #[output(self.feeding.pending())]
    pending: f64,
}

impl Pde for Dish {
    fn init(&mut self, _: &mut Context) -> Result {
        Mesh::new([16, 12], [1.0; 2]).map(|mesh| self.sugar = mesh.centered().fill(1.0))
    }
}

fn fed(settings: &str) -> Problem {
    let problem = connect! {
        let culture: Culture;
        let dish: Dish;
        (dish.feeding, culture.cells.pos, culture.cells.uptake, culture.cells.secretion, culture.cells.store)
            -> (dish.feeding, culture.cells.store) via maps::exchange;
    };
    with_settings(problem, settings)
}

#[test]
fn what_agents_take_is_what_the_field_loses_by_every_method_and_at_each_sync() -> Result {
    for settings in
        ["", "method=rkc", "dish.timestep=0.002", "dish.timestep=2 culture.timestep=0.5", "diffusion=0 flow=0.1"]
    {
        let solution = Run::until(4.0).save_at(2.0).solve(fed(settings))?;
        for row in solution.rows() {
            assert_near(row.get::<f64>("left")? + row.get::<f64>("pending")? + row.get::<f64>("stored")?, 1.0, 1e-10);
        }
        // A dish that is well mixed relaxes at the rate 0.4, to 0.25.
        if !settings.contains("flow") {
            assert_near(solution.last("left")?, 0.25 + 0.75 * (-1.6_f64).exp(), 3e-4);
        }
    }
    Kit::default().steps(4).check(fed(""))
}

#[test]
fn an_uptake_below_zero_is_refused() {
    assert_fails(Run::steps(1).solve(fed("culture.uptake=-1")), &["agent 0", "uptake of -1"]);
}

#[component]
struct Slow {
    #[state]
    periods: Vec<[f64; 2]>,
}

impl Model for Slow {
    fn step(&mut self, ctx: &mut Context) -> Result {
        let step = (ctx.time(), ctx.dt());
        ctx.every(0.6, |ctx| {
            self.periods.push([ctx.time(), ctx.dt()]);
            Ok(())
        })?;
        assert_eq!((ctx.time(), ctx.dt()), step);
        Ok(())
    }
}

#[test]
fn a_slow_process_has_the_same_periods_whatever_the_step() -> Result {
    let periods = |run: Run, step: f64| {
        let problem = with_settings(Slow::default().into(), &format!("timestep={step}"));
        run.save_at(600.0).solve(problem)?.last::<Vec<[f64; 2]>>("periods")
    };
    for step in [0.1, 0.05, 0.25, 2.0] {
        assert_eq!(periods(Run::until(600.0), step)?, Vec::from_iter((0..1000).map(|k| [0.6 * f64::from(k), 0.6])));
    }
    assert_eq!(periods(Run::span(1.0, 2.0), 0.1)?, [[1.0, 1.2 - 1.0], [1.2, 0.6]]);
    for period in [0.0, f64::NAN, 1e-9] {
        assert_fails(with_context(Run::steps(1), |ctx| ctx.every(period, |_| Ok(()))), &["period of `every`"]);
    }
    Ok(())
}
