//! Refusing to vary a parameter that has no effect after a checkpoint, such as one that only `init` reads.

use super::Study;
use super::factor::{Factor, latin_hypercube, set_all, stream};
use super::measure::drive;
use crate::base::error::{Error, Result};
use crate::base::scope::muted;
use crate::data::value::{Digest, Role, Value};
use crate::run::{Integrator, Located, Problem, Run};

/// How many points of a search's intervals are tried before a parameter counts as having no effect.
const POINTS: usize = 16;

impl Study {
    /// A hash of a run's outputs and final state, with `parameter` replaced by `neutral`. It is `None` if the run
    /// fails.
    fn effect(&self, problem: &Problem, run: &Run, parameter: &Located, neutral: &Value) -> Option<u64> {
        let (problem, run, parameter, neutral) = (problem.clone(), run.clone(), parameter.clone(), neutral.clone());
        let limit = self.time_limit;
        let effect = move || {
            let (mut digest, mut state) = (Digest::new(), None);
            let results = problem.plan.variables().into_iter().filter(|it| it.declaration.role == Role::Output);
            let results: Vec<_> = results.collect();
            let watch = |run: &Integrator| {
                results.iter().for_each(|found| digest.value(&run.read(found).unwrap_or(Value::Missing)));
                Ok(())
            };
            drive(problem, &run, limit, watch, |run| state = run.digest_with(&parameter, neutral).ok())?;
            Ok(state.map(|state| digest.finish() ^ state))
        };
        muted(|| self.run_in_parallel(effect)).ok()?
    }

    /// Fails if the study resumes a checkpoint, and setting the parameter `name` to either of `values` changes the
    /// results of none of the `trials`.
    pub(super) fn check_influence(
        &self,
        name: &str,
        values: [&Value; 2],
        trials: &mut dyn Iterator<Item = Result<(Problem, Run)>>,
    ) -> Result {
        let is_parameter = |found: &Located| matches!(found.declaration.role, Role::Param | Role::LiveParam);
        let parameter = self.problem.plan.locate(name, &[]).ok().filter(is_parameter);
        let Some(parameter) = parameter.filter(|_| self.problem.resumed.is_some() && values[0] != values[1]) else {
            return Ok(());
        };
        for trial in trials {
            let (mut problem, run) = trial?;
            let own = self.effect(&problem, &run, &parameter, values[0]);
            for value in values {
                problem.set(name, value.clone())?;
                if own.is_none() || self.effect(&problem, &run, &parameter, values[0]) != own {
                    return Ok(());
                }
            }
        }
        Err(Error::usage(format!(
            "every value of `{name}` gives the same results after the checkpoint, as when only `init` reads it; vary it in runs \
             from the start"
        )))
    }

    /// Does [`check_influence`](Self::check_influence) for each factor of a search.
    pub(super) fn check_factors(&self, factors: &[Factor]) -> Result {
        let points = latin_hypercube(POINTS, factors.len(), &mut stream(self.seed()));
        factors.iter().try_for_each(|factor| {
            let trial = |(point, k): (&Vec<f64>, u64)| {
                Ok((set_all(&self.problem, factors, point)?, self.replicate(k % self.replicates)))
            };
            self.check_influence(
                &factor.parameter.name,
                [&factor.at(0.0), &factor.at(1.0)],
                &mut points.iter().zip(0..).map(trial),
            )
        })
    }
}
