//! Many instances of one component, and how they step.

mod abilities;
mod membership;
mod variables;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;

use self::membership::Membership;
use super::{Integrated, Series};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Writer};
use crate::component::support::check_parameters;
use crate::component::{Action, Component, Kind, RecordSink};
use crate::compute::parallel;
use crate::data::scene::Scene;
use crate::data::value::{AgentId, Digest, Value, Variable};

/// The least work worth a job of its own.
const SMALLEST_JOB: Duration = Duration::from_micros(40);

type Division<C> = dyn Fn(&mut C, &mut C, &mut Context) + Send + Sync;

/// Many instances of a component, each known by an id: a fixed number, or one for each agent.
///
/// Each variable of `C` becomes a [`ById`](crate::ById) of the same name. Writing a plain value to it sets every
/// instance, including future ones. Instances step on threads, and an ODE or SDE whose methods are
/// [kernels](macro@crate::kernel) also runs across SIMD packs. No instance's result depends on another.
///
/// | Variable | It is |
/// |---|---|
/// | `instances` | how many there are at the start, with ids from 0 |
/// | `#ids` | their ids; writing it adds and removes instances |
/// | `#parents` | the same, from an `Option<AgentId>` for each; a new one with a parent starts as a copy of that |
/// | `#states` | the numbers in each one's states, in the order declared |
/// | `#init_states` | the same, for those that have not yet stepped or are still to come |
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[param(default = 1.0)] k: f64, #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.k * self.x; } }
/// let mut problem = Problem::from(Duplicated::new(Decay::default()).with_instances(3));
/// problem.set("decay[2].k", 0.0)?;
/// let x: ById<f64> = Run::until(1.0).save(["x"]).solve(problem)?.last("x")?;
/// assert!((x.values()[0] - (-1.0_f64).exp()).abs() < 1e-6 && x.values()[2] == 1.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Duplicated<C> {
    /// What a new instance starts from, before its `init`.
    default: C,
    instances: Vec<C>,
    declared: &'static [Variable],
    membership: Membership,
    division: Option<Arc<Division<C>>>,
    /// How long the last step took, summed over its jobs. It decides how the next step is cut into jobs, which changes
    /// no result.
    work: Duration,
    /// In a lookahead clone, the context of each instance in this step.
    lookahead_contexts: Vec<Context>,
}

impl<C: Component + Default> Default for Duplicated<C> {
    fn default() -> Self {
        Self::new(C::default())
    }
}

impl<C: Component> Duplicated<C> {
    /// A `Duplicated` with no instances yet. Each will start as a clone of `default`, and then have its own `init`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// let colony = Duplicated::new(Yeast { mass: 2.0, ..Default::default() });
    /// assert!(colony.is_empty());
    /// ```
    pub fn new(default: C) -> Self {
        Self {
            declared: Self::declare(&default),
            default,
            instances: Vec::new(),
            membership: Membership::default(),
            division: None,
            work: Duration::MAX,
            lookahead_contexts: Vec::new(),
        }
    }

    /// Starts with `count` instances, whose ids count up from 0.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// let colony = Duplicated::new(Yeast::default()).with_instances(3);
    /// let masses: ById<f64> = Run::until(1.0).save(["mass"]).solve(colony)?.last("mass")?;
    /// assert_eq!(masses.len(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_instances(mut self, count: usize) -> Self {
        // If there is not enough memory, `init` tries again and reports the error.
        let _ = self.resize(count);
        self
    }

    /// Sets the function that changes a mother and her new daughter at a division. The daughter starts as an exact
    /// copy.
    ///
    /// `divide` runs when `#parents` is written, in the order of the daughters' ids and with their random numbers.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// let colony = Duplicated::new(Yeast::default()).on_division(|mother, daughter, ctx| {
    ///     daughter.mass *= ctx.rng().uniform(0.3, 0.5);
    ///     mother.mass -= daughter.mass;
    /// });
    /// ```
    pub fn on_division(self, divide: impl Fn(&mut C, &mut C, &mut Context) + Send + Sync + 'static) -> Self {
        Self { division: Some(Arc::new(divide)), ..self }
    }

    /// How many instances there are.
    ///
    /// See [`iter`](Self::iter) for an example.
    pub fn len(&self) -> usize {
        self.instances.len()
    }

    /// Whether there are no instances.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    /// The instance `id`, if it exists.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// fn founder_mass(colony: &Duplicated<Yeast>) -> Option<f64> {
    ///     colony.instance(AgentId::new(0)).map(|yeast| yeast.mass)
    /// }
    /// ```
    pub fn instance(&self, id: AgentId) -> Option<&C> {
        Some(&self.instances[self.membership.ids.binary_search(&id).ok()?])
    }

    /// Each id with its instance, in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component(ode)] struct Yeast { #[state(init = 1.0)] mass: f64 }
    /// # impl Ode for Yeast { fn rates(&self, _: f64, rate: &mut YeastState) { rate.mass = -self.mass; } }
    /// fn mean_mass(colony: &Duplicated<Yeast>) -> f64 {
    ///     colony.iter().map(|(_, yeast)| yeast.mass).sum::<f64>() / colony.len() as f64
    /// }
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (AgentId, &C)> {
        self.membership.ids.iter().copied().zip(&self.instances)
    }

    /// How many instances to put in a job.
    fn job_size(&self, ctx: &Context) -> usize {
        if ctx.pass_settings().tiny_chunks {
            return 3;
        }
        let jobs = (self.work.as_nanos() / SMALLEST_JOB.as_nanos()).clamp(1, 4 * parallel::threads() as u128);
        match self.len().div_ceil(jobs as usize) {
            size @ ..16 => size.max(1),
            size => size.next_multiple_of(16),
        }
    }
}

fn in_instance(id: AgentId) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("instance {id}"))
}

/// Steps some instances, and returns whether any has stopped the run.
fn step_some<C: Component>(instances: &mut [C], ids: &[AgentId], ctx: &Context) -> Result<bool> {
    let mut own = ctx.clone();
    C::step_many(instances, ids, ctx, |(place, instance): (usize, &mut C)| {
        own.enter(ids[place]);
        instance.step(&mut own).map_err(in_instance(ids[place]))
    })?;
    Ok(own.is_stopped())
}

impl<C: Component> Component for Duplicated<C> {
    const NAME: &'static str = C::NAME;
    const DESCRIPTION: &'static str = C::DESCRIPTION;
    const VARIABLES: &'static [Variable] = Self::DECLARED;
    const ACTIONS: &'static [Action] = C::ACTIONS;
    const KIND: Kind = C::KIND;
    const RECORDS: &'static [Variable] = C::RECORDS;
    const INSTANCES: bool = true;

    fn variables(&self) -> &'static [Variable] {
        self.declared
    }

    fn as_equation(&self) -> Option<&dyn Integrated> {
        self.default.as_equation().is_some().then_some(self)
    }

    fn as_equation_mut(&mut self) -> Option<&mut dyn Integrated> {
        self.default.as_equation().is_some().then_some(self)
    }

    fn as_series(&self) -> Option<&dyn Series> {
        self.default.as_series().is_some().then_some(self)
    }

    fn as_series_mut(&mut self) -> Option<&mut dyn Series> {
        self.default.as_series().is_some().then_some(self)
    }

    fn divides(&self) -> bool {
        self.division.is_some()
    }

    /// The shortest time step that any instance asks for.
    fn timestep(&self) -> f64 {
        let steps = self.instances.iter().map(C::timestep);
        steps
            .reduce(|least, own| if own < least || own.is_nan() { own } else { least })
            .unwrap_or_else(|| self.default.timestep())
    }

    fn get(&self, variable: usize) -> Value {
        self.get_variable(variable)
    }

    fn get_default(&self, variable: usize) -> Value {
        self.declared[variable].of_instances.map_or_else(|| self.get(variable), |inner| self.default.get_default(inner))
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        self.set_variable(variable, value)
    }

    fn init(&mut self, ctx: &mut Context) -> Result {
        check_parameters(&mut self.default)?;
        self.start(ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let (size, ids) = (self.job_size(ctx), &self.membership.ids);
        let stopped = if parallel::threads() == 1 {
            step_some(&mut self.instances, ids, ctx)?
        } else {
            let job = |(instances, ids)| {
                let start = Instant::now();
                (step_some(instances, ids, ctx), start.elapsed())
            };
            let done = parallel::map(self.instances.chunks_mut(size).zip(ids.chunks(size)), job);
            self.work = done.iter().map(|(_, work)| work).sum();
            done.into_iter().try_fold(false, |stopped, (outcome, _)| outcome.map(|own| stopped | own))?
        };
        self.membership.stepped(ctx);
        if stopped {
            ctx.stop();
        }
        Ok(())
    }

    fn act(&mut self, action: usize, ctx: &mut Context) -> Result {
        let mut own = ctx.clone();
        for (&id, instance) in self.membership.ids.iter().zip(&mut self.instances) {
            own.enter(id);
            instance.act(action, &mut own).map_err(in_instance(id))?;
        }
        if own.is_stopped() {
            ctx.stop();
        }
        Ok(())
    }

    fn seek(&mut self, ctx: &mut Context, time: f64) -> Result {
        if self.lookahead_contexts.first().is_none_or(|own| own.step() != ctx.step()) {
            self.lookahead_contexts = vec![ctx.clone(); self.len()];
            self.lookahead_contexts.iter_mut().zip(&self.membership.ids).for_each(|(own, &id)| own.enter(id));
        }
        let size = self.job_size(ctx);
        let jobs = self
            .instances
            .chunks_mut(size)
            .zip(self.lookahead_contexts.chunks_mut(size))
            .zip(self.membership.ids.chunks(size));
        let outcomes = parallel::map(jobs, |((instances, contexts), ids)| {
            let mut all = instances.iter_mut().zip(contexts).zip(ids);
            all.try_for_each(|((instance, own), &id)| instance.seek(own, time).map_err(in_instance(id)))
        });
        outcomes.into_iter().collect()
    }

    fn view(&self, scene: &mut Scene) {
        let mut labels = None;
        for instance in &self.instances {
            instance.view(scene);
            scene.legend.truncate(*labels.get_or_insert(scene.legend.len()));
        }
    }

    fn layout(&self, layout: &mut Layout) {
        layout.name("Duplicated");
        self.default.layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        out.put(&self.membership);
        std::iter::once(&self.default).chain(&self.instances).for_each(|instance| instance.store(out));
    }

    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        self.membership = from.take()?;
        self.default.restore(from)?;
        let next = |_| {
            let mut instance = self.default.clone();
            instance.restore(from).map(|()| instance)
        };
        self.instances = (0..self.membership.ids.len()).map(next).collect::<Result<_>>()?;
        Ok(())
    }

    fn resume(&mut self, ctx: &Context, _: Option<&Self>) -> Result {
        self.membership.resume(ctx);
        self.default.resume(ctx, None)?;
        self.instances.iter_mut().try_for_each(|instance| instance.resume(ctx, Some(&self.default)))
    }

    fn take_records(&mut self, sink: &mut RecordSink<'_>) {
        for (&id, instance) in self.membership.ids.iter().zip(&mut self.instances) {
            instance.take_records(&mut |table, time, row| sink(table, time, &[&[id.into()], row].concat()));
        }
    }

    fn digest(&self, digest: &mut Digest) {
        self.digest_instances(digest);
    }

    fn digest_variable(&self, variable: usize, digest: &mut Digest) {
        self.digest_special(variable, digest);
    }
}

impl<C: Component> fmt::Debug for Duplicated<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Duplicated").field("component", &C::NAME).field("len", &self.len()).finish_non_exhaustive()
    }
}
