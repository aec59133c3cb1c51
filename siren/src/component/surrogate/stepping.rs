//! A `Surrogate` as a component: predicting its step, or taking the real one.

use std::sync::Arc;

use super::Surrogate;
use super::map::{Map, is_same_step};
use super::options::{ERROR, FALLBACKS, INNER};
use super::trust::is_audited;
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::scope::muted;
use crate::base::store::{Layout, Reader, Writer, migration};
use crate::component::support::read_only;
use crate::component::{Action, Component, Integrated, Kind, Measure, Step};
use crate::data::scene::Scene;
use crate::data::value::{AgentId, Digest, Value, Variable};

/// Instances are predicted this many at a time.
const BATCH: usize = 256;

/// Why the map does not apply.
enum Outside {
    Timestep,
    Fixed(usize),
    Axis(usize, f64),
}

impl<C: Component> Surrogate<C> {
    #[inline]
    pub(super) fn note_write(&mut self, variable: usize) {
        self.checked &=
            self.map.as_ref().is_none_or(|map| map.domain.fixed.iter().all(|&(fixed, _)| fixed != variable));
    }

    /// Appends this instance's scaled inputs to `rows`, if the map applies to this step.
    #[inline]
    fn enter(&mut self, map: &Map, ctx: &Context, rows: &mut Vec<f64>) -> Result<(), Outside> {
        if !is_same_step(ctx.dt(), map.record.purpose.timestep) {
            return Err(Outside::Timestep);
        } else if !self.checked {
            map.domain.changed(&self.component).map_or(Ok(()), |variable| Err(Outside::Fixed(variable)))?;
            self.checked = true;
        }
        let start = rows.len();
        map.domain.read(&self.component, ctx.time(), rows);
        for (k, axis) in map.domain.axes.iter().enumerate() {
            let value = rows[start + k];
            if !(axis.low..=axis.high).contains(&value) {
                rows.truncate(start);
                return Err(Outside::Axis(k, value));
            }
            rows[start + k] = axis.scaled(value);
        }
        Ok(())
    }

    /// Whether the predicted scaled `states` may be used for this step.
    #[inline]
    fn trusts(&self, map: &Map, states: &[f64]) -> bool {
        let is_spent = map.record.accuracy.trusted_steps.is_some_and(|most| self.learned >= most);
        !(self.distrusted || is_spent || map.cannot_resolve(states))
    }

    /// Whether a copy that takes the real step ends near the predicted states.
    fn audit(&self, map: &Map, predicted: &[f64], ctx: &Context) -> bool {
        let (mut copy, mut real) = (self.component.clone(), Vec::new());
        let outcome = muted(|| copy.step(&mut ctx.clone()));
        map.domain.read(&copy, ctx.end_time(), &mut real);
        real.iter_mut().zip(&map.domain.axes).for_each(|(state, axis)| *state = axis.scaled(*state));
        outcome.is_ok() && map.passes_audit(predicted, &real)
    }

    /// The scaled states at the end of this step and the scaled row at its start, unless the step is to be real.
    fn choose(&mut self, map: &Map, ctx: &Context) -> Result<Option<[Vec<f64>; 2]>> {
        let mut row = Vec::new();
        if let Err(outside) = self.enter(map, ctx, &mut row) {
            return self.fall_back(map, &outside, ctx).map(|()| None);
        }
        let states = map.predict(&row);
        self.distrusted |= is_audited(self.learned) && self.trusts(map, &states) && !self.audit(map, &states, ctx);
        let is_trusted = self.trusts(map, &states);
        *(if is_trusted { &mut self.learned } else { &mut self.fallbacks }) += 1;
        Ok(is_trusted.then_some([states, row]))
    }

    /// Sets the component's states from the scaled states that were predicted.
    #[inline]
    fn accept(&mut self, map: &Map, states: &mut [f64], time: f64) -> Result {
        states.iter_mut().zip(&map.domain.axes).for_each(|(state, axis)| *state = axis.unscaled(*state));
        if states.iter().any(|state| state.is_nan()) {
            return Err(Error::new("its surrogate predicted NaN"));
        }
        self.component.as_equation_mut().into_iter().for_each(|equation| equation.skip_to(time));
        map.domain.write(&mut self.component, states, |_| true)
    }

    #[cold]
    fn explain(&self, map: &Map, outside: &Outside, ctx: &Context) -> String {
        match *outside {
            Outside::Timestep => {
                format!(
                    "its time step is {}, and its surrogate was trained for {}",
                    ctx.dt(),
                    map.record.purpose.timestep
                )
            }
            Outside::Fixed(variable) => format!(
                "`{}` is now {}, and its surrogate was trained for one other value; give it bounds",
                C::VARIABLES[variable].name,
                self.component.get(variable)
            ),
            Outside::Axis(k, value) => {
                let axis = &map.domain.axes[k];
                format!(
                    "`{}` is {}, outside its surrogate's bounds of {:?}..={:?}",
                    axis.name,
                    Value::Float(value),
                    axis.low,
                    axis.high
                )
            }
        }
    }

    /// Counts a fallback to the real step, or fails if the surrogate is strict.
    fn fall_back(&mut self, map: &Map, outside: &Outside, ctx: &Context) -> Result {
        if self.options.surrogate_strict {
            return Err(Error::new(self.explain(map, outside, ctx)));
        }
        self.fallbacks += 1;
        if let Some(name) = ctx.claim_warning() {
            let reason = self.explain(map, outside, ctx);
            crate::log!(
                crate::base::board::LogType::Warning,
                "`{name}` takes its real step, which `fallbacks` counts: {reason}"
            );
        }
        Ok(())
    }

    /// Steps a batch by the map, and adds to `left` the index of each instance that must be stepped alone.
    fn predict(batch: &mut [Self], first: usize, map: &Arc<Map>, ctx: &Context, left: &mut Vec<usize>) {
        let (mut rows, mut inside) = (Vec::new(), Vec::new());
        for (k, one) in batch.iter_mut().enumerate() {
            let shares = one.map.as_ref().is_some_and(|own| Arc::ptr_eq(own, map));
            if shares && one.enter(map, ctx, &mut rows).is_ok() { inside.push(k) } else { left.push(first + k) }
        }
        for (k, states) in inside.into_iter().zip(map.predict(&rows).chunks_mut(map.domain.states)) {
            // An instance that fails here fails again when it is stepped alone, where its id is known for the error.
            let one = &mut batch[k];
            let is_done =
                !is_audited(one.learned) && one.trusts(map, states) && one.accept(map, states, ctx.end_time()).is_ok();
            if is_done { one.learned += 1 } else { left.push(first + k) }
        }
    }
}

impl<C: Component> Component for Surrogate<C> {
    const NAME: &'static str = C::NAME;
    const DESCRIPTION: &'static str = C::DESCRIPTION;
    const VARIABLES: &'static [Variable] = Self::DECLARED;
    const ACTIONS: &'static [Action] = C::ACTIONS;
    const KIND: Kind = C::KIND;
    const RECORDS: &'static [Variable] = C::RECORDS;

    fn as_equation(&self) -> Option<&dyn Integrated> {
        self.component.as_equation().is_some().then_some(self)
    }

    fn as_equation_mut(&mut self) -> Option<&mut dyn Integrated> {
        self.component.as_equation().is_some().then_some(self)
    }

    fn timestep(&self) -> f64 {
        self.component.timestep()
    }

    fn get(&self, variable: usize) -> Value {
        match variable {
            FALLBACKS => self.fallbacks.into(),
            ERROR => self.accuracy().map(|accuracy| accuracy.largest()).into(),
            INNER.. => self.component.get(variable - INNER),
            _ => self.options.get(variable),
        }
    }

    fn get_default(&self, variable: usize) -> Value {
        variable.checked_sub(INNER).map_or_else(|| self.get(variable), |inner| self.component.get_default(inner))
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        match variable {
            FALLBACKS | ERROR => Err(read_only()),
            INNER.. => {
                self.note_write(variable - INNER);
                self.component.set(variable - INNER, value)
            }
            _ => self.options.set(variable, value),
        }
    }

    fn prepare(&mut self, ctx: &Context, pattern: Option<&Self>) -> Result {
        self.map = match pattern.and_then(|pattern| pattern.map.as_ref()) {
            _ if !self.options.surrogate => None,
            Some(map) => Some(Arc::clone(map)),
            None => Some(self.obtain(ctx.name(), |own| ctx.planned_dt(own), ctx.pass_settings())?),
        };
        self.prepared = true;
        Ok(())
    }

    fn init(&mut self, ctx: &mut Context) -> Result {
        if !(self.prepared && ctx.instance().is_some()) {
            self.prepare(ctx, None)?;
        }
        (self.fallbacks, self.learned, self.distrusted, self.checked) = (0, 0, false, false);
        self.component.init(ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let Some(map) = self.map.clone() else { return self.component.step(ctx) };
        match self.choose(&map, ctx)? {
            Some([mut states, _]) => self.accept(&map, &mut states, ctx.end_time()),
            None => self.component.step(ctx),
        }
    }

    /// Inside a learned step, the states are interpolated linearly between its ends.
    fn seek(&mut self, ctx: &mut Context, time: f64) -> Result {
        let Some(map) = self.map.clone() else { return self.component.seek(ctx, time) };
        if self.ahead.0 != ctx.step() {
            self.ahead = (ctx.step(), self.choose(&map, ctx)?.map(Box::new));
        }
        let Some([end, start]) = self.ahead.1.as_deref() else { return self.component.seek(ctx, time) };
        let left = (ctx.end_time() - time) / ctx.dt();
        let mut states: Vec<_> = end.iter().zip(start).map(|(end, start)| end + left * (start - end)).collect();
        self.accept(&map, &mut states, time)
    }

    fn step_many(many: &mut [Self], ids: &[AgentId], ctx: &Context, mut step: impl Step<Self>) -> Result {
        let Some(map) = many.iter().find_map(|one| one.map.clone()) else {
            // With no map, the inner components are copied into one slice, so that they can step as they would
            // unwrapped.
            let mut bare: Vec<C> = many.iter().map(|one| one.component.clone()).collect();
            let outcome = C::step_many(&mut bare, ids, ctx, |(place, component): (usize, &mut C)| {
                std::mem::swap(component, &mut many[place].component);
                let outcome = step((place, &mut many[place]));
                std::mem::swap(component, &mut many[place].component);
                outcome
            });
            many.iter_mut().zip(bare).for_each(|(one, component)| one.component = component);
            return outcome;
        };
        let mut left = Vec::new();
        many.chunks_mut(BATCH).enumerate().for_each(|(k, batch)| Self::predict(batch, k * BATCH, &map, ctx, &mut left));
        left.sort_unstable();
        left.into_iter().try_for_each(|place| step((place, &mut many[place])))
    }

    fn act(&mut self, action: usize, ctx: &mut Context) -> Result {
        self.checked = false;
        self.component.act(action, ctx)
    }

    fn view(&self, scene: &mut Scene) {
        self.component.view(scene);
    }

    fn layout(&self, layout: &mut Layout) {
        layout.name("Surrogate");
        self.component.layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        self.options.store(out);
        out.put(&(self.fallbacks, self.map.is_some()));
        self.map.iter().for_each(|map| out.share(map, |out| map.store(out)));
        out.put(&(self.learned, self.distrusted));
        self.component.store(out);
    }

    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        self.options.restore(from)?;
        self.fallbacks = from.take()?;
        let (mapped, regressor) = (from.take()?, &*self.recipe.regressor);
        self.map = if mapped { Some(from.share(|from| Map::load(from, regressor))?) } else { None };
        (self.learned, self.distrusted) = migration::since(2, from, Default::default)?;
        (self.prepared, self.checked) = (true, false);
        self.component.restore(from)
    }

    fn resume(&mut self, ctx: &Context, pattern: Option<&Self>) -> Result {
        self.component.resume(ctx, pattern.map(|pattern| &pattern.component))?;
        if self.options.surrogate == self.map.is_some() { Ok(()) } else { self.prepare(ctx, pattern) }
    }

    fn take_records(&mut self, sink: &mut crate::component::RecordSink<'_>) {
        self.component.take_records(sink);
    }

    fn digest(&self, digest: &mut Digest) {
        digest.word(self.fallbacks);
        if self.learned > 0 {
            digest.pair([self.learned, self.distrusted.into()]);
        }
        self.component.digest(digest);
    }

    fn digest_variable(&self, variable: usize, digest: &mut Digest) {
        match variable.checked_sub(INNER) {
            Some(inner) => self.component.digest_variable(inner, digest),
            None => digest.value(&self.get(variable)),
        }
    }
}

impl<C: Component> Integrated for Surrogate<C> {
    /// A surrogate with a map always has a time step, since a map is for steps of one length.
    fn has_timestep(&self) -> bool {
        self.map.is_some() || self.component.as_equation().is_none_or(Integrated::has_timestep)
    }

    fn is_timetabled(&self) -> bool {
        self.component.as_equation().is_some_and(Integrated::is_timetabled)
    }

    fn has_constraints(&self) -> bool {
        self.component.as_equation().is_some_and(Integrated::has_constraints)
    }

    fn settle(&mut self) {
        self.component.as_equation_mut().into_iter().for_each(Integrated::settle);
    }

    fn measure(&self, out: &mut Measure) {
        self.component.as_equation().into_iter().for_each(|equation| equation.measure(out));
    }

    fn horizon(&self) -> Option<f64> {
        self.component.as_equation()?.horizon().filter(|_| self.map.is_none())
    }

    fn skip_to(&mut self, time: f64) {
        self.component.as_equation_mut().into_iter().for_each(|equation| equation.skip_to(time));
    }
}
