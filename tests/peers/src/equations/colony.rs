//! The time for a cell in a step of `colony`, as it grows from 4 cells to 20,000.

use siren::prelude::*;

use super::seconds;
use crate::{Outcome, gallery};

const SIZES: [usize; 4] = [2_000, 5_000, 10_000, 20_000];

pub fn report() -> Outcome {
    let (mut times, mut drift) = (SIZES.map(|_| f64::INFINITY), 0.0_f64);
    for _ in 0..3 {
        let mut own = SIZES.map(|_| Vec::new());
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
            let mut grow = || -> Outcome {
                let mut run = Run::until(1000.0).seed(1).save_at(SaveAt::Never).init(gallery("colony", "")?)?;
                while own[SIZES.len() - 1].len() < 60 && run.time() < 1000.0 {
                    let (step, alive) = (seconds(|| Ok(run.step()?))?, run.get::<usize>("alive")?);
                    if let Some(k) = SIZES.iter().position(|size| size.abs_diff(alive) <= size / 20) {
                        own[k].push(step / alive as f64);
                    }
                    drift = drift.max(run.get("mass_error")?);
                }
                Ok(())
            };
            grow().map_err(Error::new)
        })?;
        for (best, steps) in times.iter_mut().zip(&mut own) {
            steps.sort_by(f64::total_cmp);
            *best = best.min(*steps.get(steps.len() / 2).ok_or("the colony did not grow")?);
        }
    }
    println!("| Cells in `colony` | A cell in a step | Against the first |\n|---|---|---|");
    for (size, time) in SIZES.iter().zip(times) {
        println!("| {size} | {:.0} ns | {:.2}× |", 1e9 * time, time / times[0]);
    }
    println!("\nThe largest `mass_error` was {drift:.1e}.\n");
    Ok(())
}
