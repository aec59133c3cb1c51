//! Running a model in several ways that must agree.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{declarations, difference};
use crate::base::error::{Error, Result};
use crate::compute::SimdLevel;
use crate::compute::placing::Backend;
use crate::data::value::{Role, Value};
use crate::run::{Integrator, Problem, Run, Save, SaveAt};

/// Checks that a model keeps Siren's promise: one seed, one result.
///
/// | Check | What must hold |
/// |---|---|
/// | declarations | variables are named, typed and writable as declared |
/// | repeat | the same seed gives the same run |
/// | threads | 7 threads, with passes cut into many small jobs, agree with 1 |
/// | SIMD | every level that the processor has agrees with the scalar reference |
/// | observing | drawing and saving everything, at and between syncs, change nothing |
/// | checkpoint | a run that goes on from a checkpoint after every step agrees with an unbroken one |
/// | seed | another seed gives another run, if the model draws from `ctx.rng()` |
///
/// Runs are compared to the bit after every step, and a failure names the first step, variable and
/// agent that differ. Halfway through, `live` parameters are changed and every action is taken.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// # use siren::testing::Kit;
/// assert!(Kit::default().steps(6).seed(42).check(Walk::default()).is_ok());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Kit {
    steps: u64,
    seed: u64,
    changes: Vec<(String, Value)>,
    checkpoints: bool,
}

/// The default kit runs 20 steps from seed 1. Halfway, each `live` flag is flipped, and each `live` number drops by a
/// tenth if its range allows.
impl Default for Kit {
    fn default() -> Self {
        Self { steps: 20, seed: 1, changes: Vec::new(), checkpoints: true }
    }
}

/// One way to run the model.
struct Way<'a> {
    run: Run,
    pool: &'a ThreadPool,
    drawn: bool,
    /// If set, the run is checkpointed before each step, and resumed in this problem.
    resumed: Option<&'a Problem>,
}

fn named(check: &str, outcome: Result) -> Result {
    outcome.map_err(|error| error.within(format!("the {check} check failed")))
}

fn pool(threads: usize) -> Result<ThreadPool> {
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::new)
}

impl Kit {
    /// Sets the number of syncs in each run.
    ///
    /// See [`Kit`] for an example.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Sets the seed.
    ///
    /// See [`Kit`] for an example.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets a variable halfway through each run, in place of the default changes. Call it again to set several.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # use siren::testing::Kit;
    /// assert!(Kit::default().change("deposit", 5.0).check(Savings::default()).is_ok());
    /// assert!(Kit::default().change("deposit", -1.0).check(Savings::default()).is_err()); // Out of its range.
    /// ```
    pub fn change(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.changes.push((name.to_owned(), value.into()));
        self
    }

    /// Leaves out the checkpoint check, for a model whose state cannot be stored.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # use siren::testing::Kit;
    /// #[derive(Clone, Default)]
    /// struct NotStored(f64);
    ///
    /// #[component]
    /// struct Counter {
    ///     count: NotStored,
    /// }
    /// # impl Model for Counter { fn step(&mut self, _: &mut Context) -> Result { self.count.0 += 1.0; Ok(()) } }
    ///
    /// assert!(Kit::default().check(Counter::default()).is_err());
    /// assert!(Kit::default().without_checkpoints().check(Counter::default()).is_ok());
    /// ```
    pub fn without_checkpoints(self) -> Self {
        Self { checkpoints: false, ..self }
    }

    /// Checks several models, each given with the name that an error should call it by.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # use siren::testing::Kit;
    /// let models = [("default", Savings::default()), ("generous", Savings { deposit: 9.0, ..Savings::default() })];
    /// assert!(Kit::default().check_all(models).is_ok());
    /// ```
    ///
    /// # Errors
    /// With a line for each model that fails.
    pub fn check_all<N: std::fmt::Display, P: Into<Problem>>(
        &self,
        models: impl IntoIterator<Item = (N, P)>,
    ) -> Result {
        let failures =
            models.into_iter().filter_map(|(name, model)| self.check(model).err().map(|error| error.within(name)));
        let lines: Vec<_> = failures.map(|error| error.to_string()).collect();
        if lines.is_empty() { Ok(()) } else { Err(Error::new(lines.join("\n"))) }
    }

    /// Checks a problem or a lone component. The scalar reference is slow, so keep the model small.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # use siren::testing::Kit;
    /// # use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    /// # #[component]
    /// # struct Leaky { #[state] x: u32 }
    /// static CALLS: AtomicU32 = AtomicU32::new(0);
    ///
    /// impl Model for Leaky {
    ///     fn step(&mut self, _: &mut Context) -> Result {
    ///         self.x = CALLS.fetch_add(1, Relaxed); // One run affects the next.
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let error = Kit::default().check(Leaky::default()).unwrap_err();
    /// assert!(error.to_string().contains("the repeat check failed"));
    /// ```
    ///
    /// # Errors
    /// At the first check that fails, or if the model itself does.
    pub fn check(&self, model: impl Into<Problem>) -> Result {
        let problem = model.into();
        let (one, seven) = (pool(1)?, pool(7)?);
        let plain = Run::steps(self.steps).seed(self.seed).save_at(SaveAt::Never);
        let way = |run| Way { run, pool: &one, drawn: false, resumed: None };
        let agree = |check: &str, a: &Way<'_>, b: &Way<'_>| named(check, self.compare(&problem, a, b));

        named("declarations", declarations::check(&problem))?;
        let base = way(plain.clone());
        agree("repeat", &base, &base)?;
        agree("threads", &base, &Way { pool: &seven, ..way(plain.clone().tiny_chunks()) })?;
        for level in SimdLevel::available().filter(|&level| level != SimdLevel::Scalar) {
            agree(
                &format!("SIMD ({level})"),
                &way(plain.clone().simd(SimdLevel::Scalar)),
                &way(plain.clone().simd(level)),
            )?;
        }
        let finished = self.finish(&problem, &base)?;
        // Not a multiple of any likely time step.
        let between = SaveAt::Every((finished.time() / self.steps as f64 * 0.618).max(f64::MIN_POSITIVE));
        for save_at in [SaveAt::Syncs, between] {
            agree("observing", &base, &Way { drawn: true, ..way(plain.clone().save(Save::All).save_at(save_at)) })?;
        }
        if self.checkpoints {
            agree("checkpoint", &base, &Way { resumed: Some(&problem), ..way(plain.clone()) })?;
        }
        if finished.has_drawn() && self.finish(&problem, &way(plain.seed(!self.seed)))?.digest() == finished.digest() {
            return named(
                "seed",
                Err(Error::new("the model draws random numbers, but another seed gave the same run")),
            );
        }
        Ok(())
    }

    /// Checks a model on the GPU: against the CPU, and then against itself when it is repeated, split across buffers,
    /// observed and resumed.
    ///
    /// With a `tolerance` of 0 the whole run must equal the CPU's to the bit. Otherwise each step is taken on both the
    /// CPU and the GPU from the CPU's state, and two floats `a` and `b` must then differ by less than
    /// `tolerance * max(|a|, |b|, 1)`.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let outcome = siren::testing::Kit::default().check_gpu(Walk::default(), 1e-5);
    /// assert_eq!(outcome, Ok(()));
    /// ```
    ///
    /// # Errors
    /// At the first check that fails, or if there is no adapter.
    pub fn check_gpu(&self, model: impl Into<Problem>, tolerance: f64) -> Result {
        let (problem, pool, plain) =
            (model.into(), pool(0)?, Run::steps(self.steps).seed(self.seed).save_at(SaveAt::Never));
        let (way, run) =
            (|run| Way { run, pool: &pool, drawn: false, resumed: None }, plain.clone().backend(Backend::Gpu));
        run.check(&problem)?;
        let (cpu, gpu) = (way(plain), way(run.clone()));
        let compared = if tolerance > 0.0 {
            self.compare_steps(&problem, &cpu, &gpu, tolerance)
        } else {
            self.compare(&problem, &cpu, &gpu)
        };
        named("back-end", compared)?;
        // Comparing runs step by step reads them, so a run that is never read can be compared only at its end.
        let unread = self.finish(&problem, &gpu)?.digest();
        let observed = Way { drawn: true, ..way(run.clone().save(Save::All).save_at(SaveAt::Syncs)) };
        if self.finish(&problem, &observed)?.digest() != unread {
            return named("observing", Err(Error::new("a run that is read after each step ends differently")));
        }
        named("repeat", self.compare(&problem, &gpu, &gpu))?;
        named("splitting", self.compare(&problem, &gpu, &way(run.clone().tiny_chunks())))?;
        let resumed = Way { resumed: self.checkpoints.then_some(&problem), ..way(run) };
        named("checkpoint", self.compare(&problem, &gpu, &resumed))
    }

    fn step(&self, run: &mut Integrator, way: &Way<'_>) -> Result<bool> {
        way.pool.install(|| {
            if let Some(problem) = way.resumed.filter(|_| run.is_running()) {
                *run = Run { length: None, ..way.run.clone() }.init(problem.resume(&run.checkpoint()?)?)?;
            }
            if run.steps() == self.steps / 2 {
                self.make_changes(run)?;
                run.actions().iter().try_for_each(|action| run.act(action))?;
            }
            if way.drawn {
                run.scene();
                run.solution_mut().clear();
            }
            run.step()
        })
    }

    fn make_changes(&self, run: &mut Integrator) -> Result {
        if !self.changes.is_empty() {
            return self.changes.iter().try_for_each(|(name, value)| run.set(name, value.clone()));
        }
        for (name, _) in run.variables().iter().filter(|(_, variable)| variable.role == Role::LiveParam) {
            let lower = match run.value(&name.to_string())? {
                Value::Bool(flag) => Value::Bool(!flag),
                Value::Int(number) => Value::Int(number * 9 / 10),
                value => value.map_floats(&mut |x| 0.9 * x),
            };
            // A parameter that is at the bottom of its range keeps its value.
            let _ = run.set(&name.to_string(), lower);
        }
        Ok(())
    }

    fn finish(&self, problem: &Problem, way: &Way<'_>) -> Result<Integrator> {
        let mut run = way.pool.install(|| way.run.init(problem))?;
        while self.step(&mut run, way)? {}
        Ok(run)
    }

    fn compare(&self, problem: &Problem, first: &Way<'_>, second: &Way<'_>) -> Result {
        let [a, b] = [first, second].map(|way| way.pool.install(|| way.run.init(problem)));
        let (mut a, mut b, mut going) = (a?, b?, true);
        while a.digest() == b.digest() {
            if !going {
                return Ok(());
            }
            going = self.step(&mut a, first)? | self.step(&mut b, second)?;
        }
        let elsewhere = || "the variables agree, but a private field or the use of `ctx.rng()` does not".to_owned();
        Err(Error::new(format!(
            "after step {}, {}",
            a.steps(),
            difference::find(problem, &a, &b, 0.0).unwrap_or_else(elsewhere)
        )))
    }

    /// Takes each step in both ways, from the first way's state, and fails if the results differ by `tolerance`.
    fn compare_steps(&self, problem: &Problem, first: &Way<'_>, second: &Way<'_>, tolerance: f64) -> Result {
        let (mut a, mut b) = (first.run.init(problem)?, second.run.init(problem)?);
        while self.step(&mut a, first)? & self.step(&mut b, second)? {
            if let Some(difference) = difference::find(problem, &a, &b, tolerance) {
                return Err(Error::new(format!("after step {}, {difference}", a.steps())));
            } else if !self.checkpoints {
                break;
            }
            b = Run { length: None, ..second.run.clone() }.init(problem.resume(&a.checkpoint()?)?)?;
        }
        Ok(())
    }
}
