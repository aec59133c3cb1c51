//! The gallery's `spheroid`.

use siren::prelude::*;

use crate::support::{assert_near, configured};

#[test]
fn a_large_tumor_dies_in_the_middle() -> Result {
    let run = Run::until(18.0).save(["cells.pos", "cells.kind", "necrotic"]).save_at([18.0]);
    let solution = run.solve(configured("spheroid", "count=62000 tissue.timestep=0.2"))?;
    let (places, kinds) = (solution.last::<ById<Vec3>>("cells.pos")?, solution.last::<ById<String>>("cells.kind")?);
    let (dead, alive): (Vec<_>, Vec<_>) =
        places.values().iter().zip(kinds.values()).partition(|(_, kind)| *kind == "necrotic");
    let edge = dead.iter().map(|(pos, _)| pos.length()).fold(0.0, f32::max);
    assert!(
        dead.len() > 100 && alive.iter().all(|(pos, _)| pos.length() > edge - 10.0),
        "{} within {edge}",
        dead.len()
    );
    Ok(())
}

#[test]
fn a_small_tumor_grows_at_its_rate_whatever_the_step() -> Result {
    for step in [1.0, 0.5] {
        let settings = format!("count=2000 side=300 tissue.timestep={step} tissue.substeps=4");
        let solution = Run::until(300.0).save_at(300.0).solve(configured("spheroid", &settings))?;
        // Oxygen is from 27 to 35 in so small a ball, and a Yule process has this variance.
        let growth = (300.0 * 0.00072 * 26.0 / 33.0_f64).exp();
        assert_near(solution.last("alive")?, 2000.0 * growth, 25.0 + 4.0 * (2000.0 * growth * (growth - 1.0)).sqrt());
    }
    Ok(())
}

#[test]
fn an_immune_cell_holds_on_to_one_cell_for_half_an_hour_to_kill_it() -> Result {
    let run = Run::until(100.0).save(["cells.damage", "cells.target"]).save_at(1.0);
    let solution = run.solve(configured("spheroid", "count=500 immune=1 side=240"))?;
    let (damage, targets) =
        (solution.series::<ById<f32>>("cells.damage")?, solution.series::<Option<AgentId>>("cells.target[500]")?);
    let (first, victim) = targets.iter().enumerate().find_map(|(minute, target)| Some((minute, (*target)?))).unwrap();
    assert!(targets[first..first + 29].iter().all(|&target| target == Some(victim)), "{targets:?}");
    assert_near((*damage[first + 15].get(victim).unwrap()).into(), 15.5 / 30.0, 0.6 / 30.0);
    assert!(
        damage[first + 15].values().iter().filter(|&&damage| damage > 0.0).count() == 1
            && damage[first + 31].get(victim).is_none()
    );
    Ok(())
}
