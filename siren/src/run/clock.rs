//! Each component's time.

use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer, migration};
use crate::component::Erased;
use crate::data::value::Value;

/// The most substeps in a time step. There is a limit because a run cannot save or checkpoint between substeps.
const MOST_SUBSTEPS: u32 = 100_000_000;
/// With more steps than this to the end, rounding would stop the clock on the way.
const MOST_TICKS: f64 = 1e15;

/// How a component's clock runs, as set in a [`Builder`](crate::builder::Builder).
///
/// See [`timestep`](Self::timestep) for an example.
#[derive(Clone, Copy, Debug, PartialEq, crate::Stored)]
pub struct Timing {
    pub(crate) timestep: Option<f64>,
    pub(crate) timescale: f64,
    pub(crate) substeps: u32,
}

impl Default for Timing {
    fn default() -> Self {
        Self { timestep: None, timescale: 1.0, substeps: 1 }
    }
}

impl Timing {
    pub(crate) const NAMES: [&str; 3] = ["timestep", "timescale", "substeps"];

    /// Whether neither the user nor `part` itself has given it a time step, so that Siren chooses one.
    pub(crate) fn leaves_step_open(&self, part: &dyn Erased) -> bool {
        self.timestep.is_none() && part.lacks_timestep()
    }

    /// The component's own time between its syncs, in place of the step that it asks for.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// builder.component("fast", Steps::default()).timestep(0.25);
    /// assert_eq!(Run::until(1.0).solve(builder.build()?)?.last::<u32>("taken")?, 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn timestep(&mut self, timestep: impl Into<f64>) -> &mut Self {
        self.timestep = Some(timestep.into());
        self
    }

    /// How much of the problem's time passes in one unit of the component's. The default is 1.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// // The problem counts in days, and this component in weeks.
    /// builder.component("weekly", Steps::default()).timescale(7);
    /// assert_eq!(Run::until(14.0).solve(builder.build()?)?.last::<u32>("taken")?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn timescale(&mut self, timescale: impl Into<f64>) -> &mut Self {
        self.timescale = timescale.into();
        self
    }

    /// How many equal steps the component takes to each time step, with no sync between them.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// builder.component("fine", Steps::default()).substeps(10);
    /// assert_eq!(Run::steps(2).solve(builder.build()?)?.last::<u32>("taken")?, 20);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn substeps(&mut self, substeps: u32) -> &mut Self {
        self.substeps = substeps;
        self
    }

    /// Sets one of [`NAMES`](Self::NAMES), unless the value is wrong.
    pub(super) fn set(&mut self, name: &str, value: &Value) -> Result {
        let mut timing = *self;
        match name {
            "timestep" => timing.timestep(value.to::<f64>()?),
            "timescale" => timing.timescale(value.to::<f64>()?),
            _ => timing.substeps(value.to()?),
        };
        timing.check().map(|()| *self = timing)
    }

    pub(super) fn check(&self) -> Result {
        self.timestep.map_or(Ok(()), |timestep| positive("timestep", timestep))?;
        positive("timescale", self.timescale)?;
        if self.substeps > MOST_SUBSTEPS {
            return Err(Error::usage(format!("`substeps` is {}, and the limit is {MOST_SUBSTEPS}", self.substeps)));
        }
        positive("substeps", self.substeps.into())
    }
}

fn positive(name: &str, value: f64) -> Result {
    if value > 0.0 && value.is_finite() {
        return Ok(());
    }
    Err(Error::usage(format!("`{name}` must be a finite number above 0, not {}", Value::Float(value))))
}

/// Compares times that were reached by different sums, such as 3 × 0.2 and 2 × 0.3.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance {
    pub(crate) start: f64,
}

impl Tolerance {
    /// Whether `a` is before `b` by more than rounding explains.
    #[inline]
    pub(crate) fn before(self, a: f64, b: f64) -> bool {
        // The smaller of the two sets the scale, so that infinity is later than everything.
        a < b && b - a > 8.0 * f64::EPSILON * (a.abs().min(b.abs()) + self.start.abs())
    }
}

/// A clock is `start + ticks * dt`, and never a running sum. It restarts when `dt` changes.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub(super) timing: Timing,
    start: f64,
    pub(super) dt: f64,
    /// The number of the next tick.
    ticks: f64,
    /// The time left until the next tick. It is less than `dt` only if a stepper has split the step.
    left: f64,
    /// The component's own time now. `next` is its own time at the next tick.
    pub(super) local: f64,
    next: f64,
    /// The problem's time that corresponds to `local`. `due` corresponds to `next`.
    pub(super) global: f64,
    pub(super) due: f64,
    /// The problem's time as connectors into the component see it. [`move_early`](Self::move_early) does not advance
    /// it.
    pub(super) connector_time: f64,
    /// The limits on the exchanges among equations with no time step. The first such equation holds them for all.
    pub(super) exchange: ExchangeLimits,
    /// The longest time step that the component may ask for. It follows from the other clocks, and so is not stored.
    pub(super) longest: f64,
}

/// What is known of how long an exchange among equations may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ExchangeLimits {
    /// The length to try next, or 0.
    pub(super) next: f64,
    /// The longest that the loop gain allows.
    pub(super) longest: f64,
    /// The longest for which the last measurement of that gain holds, and how many exchanges there have been since.
    pub(super) checked: f64,
    pub(super) since_check: u32,
}

impl Default for ExchangeLimits {
    fn default() -> Self {
        Self { next: 0.0, longest: f64::INFINITY, checked: 0.0, since_check: 0 }
    }
}

crate::base::store::stored!("ExchangeLimits" for ExchangeLimits { next, longest, checked, since_check });

impl Stored for Clock {
    fn layout(layout: &mut Layout) {
        layout.name("Clock");
    }

    fn store(&self, out: &mut Writer) {
        let Self { timing, start, dt, ticks, left, local, next, global, due, connector_time, exchange, longest: _ } =
            *self;
        out.put(&(timing, [start, dt, ticks, left, local, next, global, due], connector_time, exchange));
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (timing, [start, dt, ticks, left, local, next, global, due]) = from.take()?;
        let (connector_time, exchange) = migration::since(2, from, || (global, ExchangeLimits::default()))?;
        Ok(Self {
            timing,
            start,
            dt,
            ticks,
            left,
            local,
            next,
            global,
            due,
            connector_time,
            exchange,
            longest: f64::INFINITY,
        })
    }
}

impl Clock {
    /// A clock that does not tick until it is given a time step.
    pub(super) fn new(timing: Timing, global: f64) -> Self {
        let (start, never) = (global / timing.timescale, f64::INFINITY);
        Self {
            timing,
            start,
            dt: never,
            ticks: 1.0,
            left: never,
            local: start,
            next: never,
            global,
            due: never,
            connector_time: global,
            exchange: ExchangeLimits::default(),
            longest: never,
        }
    }

    #[inline]
    fn aim_at(&mut self, ticks: f64) {
        (self.ticks, self.left, self.next) = (ticks, self.dt, self.start + ticks * self.dt);
        self.due = self.next * self.timing.timescale;
    }

    /// Adopts the time step that the component asks for, unless its timing sets one.
    #[inline]
    pub(super) fn pace(&mut self, wanted: impl FnOnce() -> f64) -> Result {
        let dt = self.timing.timestep.unwrap_or_else(|| match wanted() {
            wanted if wanted > self.longest => self.longest,
            wanted => wanted,
        });
        if dt == self.dt && dt < f64::INFINITY { Ok(()) } else { self.restart(dt) }
    }

    fn restart(&mut self, dt: f64) -> Result {
        positive("timestep", dt)?;
        (self.start, self.dt) = (self.local, dt);
        self.aim_at(1.0);
        Ok(())
    }

    /// Refuses a time step that is too short ever to reach `end`.
    ///
    /// An end that only means "until it stops", such as 1e300, is no mistake. So a step is refused only if it is also
    /// under a billionth.
    pub(super) fn check_reaches(&self, end: f64) -> Result {
        let timestep = self.dt * self.timing.timescale;
        match (end - self.global) / timestep {
            ticks if ticks > MOST_TICKS && timestep < 1e-9 => Err(Error::usage(format!(
                "a `timestep` of {timestep:e} would take {ticks:.0e} steps to reach t = {}, and the limit is {MOST_TICKS:e}",
                Value::Float(end)
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn set_time(&mut self, local: f64) -> Result {
        if !local.is_finite() {
            return Err(Error::usage(format!("a clock cannot be set to {local}")));
        }
        self.start = local;
        self.move_to(local);
        self.aim_at(1.0);
        Ok(())
    }

    /// Moves the clock to a time before the next tick.
    pub(super) fn move_to(&mut self, local: f64) {
        self.move_early(local);
        self.connector_time = self.global;
    }

    /// Like [`move_to`](Self::move_to), for a step that Siren itself has split. `connector_time` stays behind, so connectors
    /// that wait for the end of the step still wait.
    pub(super) fn move_early(&mut self, local: f64) {
        (self.local, self.global, self.left) = (local, local * self.timing.timescale, self.next - local);
    }

    #[inline]
    pub(super) fn tick(&mut self) {
        (self.local, self.global, self.connector_time) = (self.next, self.due, self.due);
        self.aim_at(self.ticks + 1.0);
    }

    /// The span from now to the next tick.
    #[inline]
    pub(super) fn rest_of_step(&self) -> Span {
        Span { from: self.local, dt: self.left, to: self.next, timestep: self.dt }
    }

    /// The span from now to the problem's `time` or the next tick, whichever is first. It is `None` if the clock has
    /// reached `time`.
    pub(super) fn span_toward(&self, time: f64, tolerance: Tolerance) -> Option<Span> {
        let span = || if tolerance.before(time, self.due) { self.span_until(time) } else { self.rest_of_step() };
        tolerance.before(self.global, time).then(span)
    }

    /// The span from now to the problem's `time`, which must be before the next tick.
    pub(super) fn span_until(&self, time: f64) -> Span {
        let to = time / self.timing.timescale;
        Span { from: self.local, dt: to - self.local, to, timestep: self.dt }
    }
}

/// An interval of a component's own time. `to` is `from + dt` without accumulated rounding error.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) from: f64,
    pub(super) dt: f64,
    pub(super) to: f64,
    /// The length of the time step that the span is in.
    pub(super) timestep: f64,
}

impl Span {
    /// Piece number `k` of the span, when it is cut into `count` equal pieces.
    #[inline]
    pub(super) fn piece(self, k: u32, count: u32) -> Self {
        let dt = self.dt / f64::from(count);
        let at = |k: u32| if k == count { self.to } else { self.from + f64::from(k) * dt };
        Self { from: at(k), dt, to: at(k + 1), ..self }
    }

    #[inline(always)]
    pub(super) fn begin(self, ctx: &mut Context) {
        ctx.begin_step(self.from, self.dt, self.to, self.timestep);
    }
}
