//! Crossing a time step in stable steps, and saying what went wrong if that fails.

use glam::DVec3;

use super::laws::{SphConstants, real};
use super::particle::{Part, Plain};
use super::settings::Settings;
use super::{DensityBy, Sph, SphVector};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::component::support::check_parameters;
use crate::equations::settings::Family;

/// The most steps in one time step.
const MOST_STEPS: f64 = 1e8;
/// Above this share of the speed of sound, the density is off by several percent.
const FAST: f64 = 0.3;

pub(super) fn place<V: SphVector>(point: DVec3) -> String {
    let parts: Vec<_> = (0..V::DIMENSIONS).map(|axis| (point[axis] as f32).to_string()).collect();
    format!("({})", parts.join(", "))
}

impl<V: SphVector> Sph<V> {
    pub(super) fn laws(&self) -> SphConstants<V> {
        let weight = DVec3::select(self.layout.periods.cmpeq(DVec3::ZERO), self.gravity.widened(), DVec3::ZERO);
        SphConstants::new(&self.settings, self.gravity, weight)
    }

    pub(super) fn start(&mut self, ctx: &mut Context) -> Result {
        check_parameters(&mut self.settings)?;
        Family::SPH.check(&self.solver)?;
        if self.settings.smoothing_ratio() < 0.9 || self.settings.alpha() < 0.0 {
            return Err(Error::usage("`smoothing_length` must be 0.9 or more, and `artificial_viscosity` 0 or more"));
        }
        let Settings { background_pressure, rest_density, sound_speed, .. } = self.settings;
        let drains = self.layout.openings.iter().any(|opening| opening.speed.is_none());
        if drains && background_pressure > 0.01 * rest_density * sound_speed * sound_speed {
            return Err(Error::usage(
                "a `background_pressure` this high would squeeze fluid through the outflow; use `shifting=1` in its place",
            ));
        }
        (self.particles, self.zones) = self.layout.lay_out(&self.settings)?;
        (self.solver, self.forced) =
            (crate::equations::Solver { max_step: self.solver.max_step, ..Family::SPH.solver() }, false);
        self.take_step(self.laws(), 0.0, ctx.time(), ctx)
    }

    /// Takes the solver steps of this time step that end by `until`. The steps are the same whatever `until` is.
    pub(super) fn advance(&mut self, ctx: &mut Context, until: f64) -> Result {
        let (laws, end) = (self.laws(), ctx.end_time());
        if !(ctx.is_lookahead() && self.step == ctx.step()) {
            (self.step, self.left) = (ctx.step(), ctx.dt());
            self.spread_forces()?;
            // Any variable may have been written since the last time step, so a step of length 0 recomputes the forces.
            self.take_step(laws, 0.0, ctx.time(), ctx)?;
        }
        while self.left > 0.0 {
            let longest = self.solver.max_step.map_or(self.solver.step_size, |most| most.min(self.solver.step_size));
            let count = (self.left / longest * (1.0 - 1e-12)).ceil();
            let left = self.left - self.left / count;
            if count > MOST_STEPS {
                return Err(Error::new(format!(
                    "the time step would take {count:.0e} steps of {longest:.1e}; check the units of `spacing`, `sound_speed`, `viscosity` and `timestep`"
                )));
            } else if end - left > until {
                return Ok(());
            }
            self.take_step(laws, self.left - left, end - left, ctx)?;
            (self.left, self.solver.steps) = (left, self.solver.steps + 1);
        }
        let share = self.fastest() / self.settings.sound_speed;
        if share > FAST
            && let Some(name) = ctx.claim_warning()
        {
            crate::log!(
                crate::base::board::LogType::Warning,
                "in `{name}` the fluid has reached {share:.2} of `sound_speed`, so it is too compressible; raise that"
            );
        }
        Ok(())
    }

    pub(super) fn fastest(&self) -> f64 {
        self.particles.max(|particle| V::plain(particle).velocity.length_squared()).unwrap_or(0.0).sqrt()
    }

    /// Takes one solver step, which ends at `time`.
    fn take_step(&mut self, laws: SphConstants<V>, dt: f64, time: f64, ctx: &mut Context) -> Result {
        V::step(&mut self.particles, SphConstants { dt: real(dt), ..laws }, &self.zones, ctx)?;
        let greater = |a: f64, b: f64| if b > a { b } else { a };
        let pace = self.particles.fold(0.0, |particle| V::plain(particle).pace, greater);
        let least = self.settings.sound_speed / laws.h.into();
        self.solver.step_size = self.settings.cfl / pace.max(least).max(laws.damping);
        self.solver.evaluations += 1;
        if pace.is_finite() { Ok(()) } else { Err(self.explain().within(format_args!("at its own time {time}"))) }
    }

    #[cold]
    fn explain(&self) -> Error {
        let settings = &self.settings;
        let least = if settings.density_by == DensityBy::Summation { -1.0 } else { -0.5 };
        let is_intact =
            |it: &Plain| it.velocity.length() < settings.sound_speed && (least..0.5).contains(&it.compression);
        // A blow-up is reported first, since it causes leaks and overlaps.
        let faulty = self.particles.iter().map(V::plain).filter(|it| !it.pace.is_finite());
        let it = faulty.min_by_key(|it| (is_intact(it), it.part == Part::Fluid)).expect("one has no finite pace");
        let place = place::<V>(it.position);
        let has = |part| self.zones.iter().any(|zone| zone.part == part);
        let fix = if settings.cfl > 1.0 {
            "lower `cfl` to 0.5"
        } else if has(Part::Inflow) && !has(Part::Outflow) {
            "add an `outflow` if the tank is full, or else raise `sound_speed`"
        } else if self.forced {
            "shorten the `timestep` if `forces` are strong, or else raise `sound_speed`"
        } else {
            "raise `sound_speed` to ten times the fastest flow"
        };
        Error::new(if !is_intact(&it) {
            let [speed, density] =
                [it.velocity.length(), (1.0 + it.compression) * settings.rest_density].map(|x| x as f32);
            format!("the fluid blew up at {place}, with a speed of {speed} and a density of {density}; {fix}")
        } else if it.part != Part::Fluid {
            format!("fluid has leaked into the wall at {place}; {fix}")
        } else {
            format!("two particles overlap at {place}; unless a write to `position` put them there, {fix}")
        })
    }
}
