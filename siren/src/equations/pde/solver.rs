//! A PDE's side of a time step: checking its fields, gathering what acts on them, and giving it the solver's results.

use super::exchange::Terms;
use super::operator::{Fields, PdeSystem};
use super::stepper::Stepper;
use super::transport::Coefficient;
use super::vectors::{States, add_scaled};
use super::{Pde, Typed};
use crate::agents::context::{Context, PassSettings};
use crate::base::error::{Error, Result};
use crate::equations::engine::{Segment, SegmentSolver};
use crate::equations::failure::SolverFailure;
use crate::equations::pulses::{Probes, Window};
use crate::geometry::mesh::Samples;

/// The segment solver of a PDE with `N` states, whose cells are given `M` values and derivatives.
#[derive(Default)]
pub struct PdeSolver<const N: usize, const M: usize>(AnySolver);

/// The part of a [`PdeSolver`] that does not depend on the PDE's type.
#[derive(Default)]
struct AnySolver {
    stepper: Stepper,
    terms: Vec<Terms>,
    /// The pass settings and the number of the time step.
    opened: Option<(PassSettings, u64)>,
    may_read_time: bool,
    /// What each exchange had counted at the start of the segment: its time, and its exposure.
    counted: Vec<(f64, Option<Samples>)>,
    /// For a steady PDE, its states at the start of the segment, and the time for which the stepper has its steady state.
    start: States,
    steady_at: Option<f64>,
}

type Outcome<T = ()> = Result<Result<T, SolverFailure>>;

fn check_meshes(pde: &dyn Fields) -> Result {
    let ([states, fields], (first, Samples { layout, .. })) = (pde.counts(), pde.field(0));
    for (k, (name, Samples { layout: own, .. })) in (0..fields).map(|k| (k, pde.field(k))) {
        if own.len() == 0 && k < states {
            return Err(Error::usage(format!(
                "`{name}` has no mesh; give it one in `init`, as with `Mesh::new(..)?.fill(0.0)`"
            )));
        } else if own.len() > 0 && own != layout {
            return Err(Error::usage(format!(
                "`{name}` is on {own}, but `{first}` is on {layout}; a PDE has one mesh, and `maps::resample` moves a field to it"
            )));
        }
    }
    Ok(())
}

/// Adds to `cells` those that a mask names, each with its value. Returns false if they are on another mesh than `state`.
fn list_held(state: &Samples, mask: &Samples, value: Coefficient<'_>, cells: &mut Vec<(usize, f64)>) -> bool {
    let fits = (mask.values.is_empty() || mask.layout == state.layout) && value.fits(&state.layout);
    let named = mask.values.iter().enumerate().filter(|&(_, &mask)| fits && mask != 0.0);
    cells.extend(named.map(|(place, _)| (place, value.at(place))));
    fits
}

impl AnySolver {
    fn system<'a>(&'a mut self, pde: &'a mut dyn Fields, window: Window) -> (PdeSystem<'a>, &'a mut Stepper) {
        let ((pass_settings, time_step), may_read_time) =
            (self.opened.expect("the time step has been opened"), self.may_read_time);
        (PdeSystem { pde, pass_settings, window, terms: &self.terms, may_read_time, time_step }, &mut self.stepper)
    }

    fn begin(&mut self, pde: &mut dyn Fields, segment: &mut Segment, is_steady: bool) -> Result {
        let (layout, states, mut outcome) = (pde.field(0).1.layout, pde.counts()[0], Ok(()));
        self.counted.clear();
        pde.exchanges(&mut |state, name, agents| {
            let included = self.terms[state].include(agents, &layout);
            outcome = outcome.clone().and(included.map_err(|error| error.within(format_args!("`{name}`"))));
            self.counted.push((agents.elapsed, agents.exposure.clone().filter(|it| it.layout == layout)));
        });
        outcome?;
        segment.scales.peaks.resize(states, 0.0);
        if is_steady {
            (self.start, self.steady_at) = ((0..states).map(|k| pde.field(k).1.values.clone()).collect(), None);
            self.stepper.time = segment.from;
            return Ok(());
        }
        let (system, stepper) = self.system(pde, segment.window);
        let values: Vec<_> = (0..states).map(|k| &system.pde.field(k).1.values[..]).collect();
        stepper.start(&system, &values, &segment.scales.peaks, segment.from)
    }

    /// Takes the component's states to `time`, or to an earlier hit of the root finder.
    fn reach(&mut self, pde: &mut dyn Fields, segment: &mut Segment, time: f64) -> Outcome {
        let (mut system, stepper) = self.system(pde, segment.window);
        let Segment { to, solver, root_finder, scales, .. } = segment;
        while stepper.time < time && root_finder.hit.is_none() {
            if let Err(failure) = stepper.step(&mut system, *to, solver, !root_finder.is_idle())? {
                return Ok(Err(failure));
            }
            scales.peaks.copy_from_slice(&stepper.peaks());
            if !root_finder.is_idle() {
                root_finder.inspect(stepper.last_time, stepper.time, &mut |t, event_functions| {
                    stepper.interpolate(&mut system, t);
                    system.pde.event_functions(t, event_functions);
                });
            }
        }
        let time = root_finder.hit.map_or(time, |hit| hit.min(time));
        Ok(stepper.sample(&mut system, time, solver)?.map(|exposure| self.count(pde, time - segment.from, &exposure)))
    }

    /// Tells each exchange how long its agents have acted in this segment, and the integral of its state over that time.
    fn count(&self, pde: &mut dyn Fields, elapsed: f64, exposure: &States) {
        let (layout, mut counted) = (pde.field(0).1.layout, self.counted.iter());
        pde.exchanges(&mut |state, _, agents| {
            if let Some((before, earlier)) = counted.next().filter(|_| agents.is_counted()) {
                let mut values = exposure[state].clone();
                earlier.iter().for_each(|earlier| add_scaled(&mut values, 1.0, &earlier.values));
                (agents.elapsed, agents.exposure) = (before + elapsed, Some(Samples { layout, values }));
            }
        });
    }

    /// Gives the component its steady state for `time`. Each is sought from the states at the start of the segment, so
    /// that looking at one time changes no other.
    fn rest_at(
        &mut self,
        pde: &mut dyn Fields,
        peaks: &[f64],
        solver: &mut crate::equations::Solver,
        window: Window,
        time: f64,
    ) -> Outcome {
        if self.steady_at.is_none_or(|solved| self.may_read_time && solved != time) {
            let (start, reached) = (std::mem::take(&mut self.start), self.stepper.time);
            let (mut system, stepper) = self.system(pde, window.held_at(time));
            system.may_read_time = false;
            stepper.start(&system, &Vec::from_iter(start.iter().map(Vec::as_slice)), peaks, time)?;
            let outcome = stepper.come_to_rest(&mut system, solver);
            (self.start, self.stepper.time) = (start, reached);
            if let Err(failure) = outcome.map_err(|error| error.within(format_args!("at its own time {time}")))? {
                return Ok(Err(SolverFailure { time, ..failure }));
            }
            self.steady_at = Some(time);
        }
        pde.swap(&mut self.stepper.state.clone());
        Ok(Ok(()))
    }

    /// [`reach`](Self::reach) for a steady PDE.
    fn reach_steadily(&mut self, pde: &mut dyn Fields, segment: &mut Segment, time: f64) -> Outcome {
        let Segment { from, to, solver, root_finder, scales, window, .. } = segment;
        let mut outcome = Ok(Ok(()));
        if std::mem::replace(&mut self.stepper.time, *to) < *to && !root_finder.is_idle() {
            root_finder.inspect(*from, *to, &mut |t, event_functions| {
                if matches!(outcome, Ok(Ok(()))) {
                    outcome = self.rest_at(pde, &scales.peaks, solver, *window, t);
                }
                pde.event_functions(t, event_functions);
            });
        }
        let time = root_finder.hit.map_or(time, |hit| hit.min(time));
        if let Err(failure) = outcome?.and(self.rest_at(pde, &scales.peaks, solver, *window, time)?) {
            return Ok(Err(failure));
        }
        let over_time = |(state, terms): (&Vec<f64>, &Terms)| {
            state.iter().filter(|_| terms.is_counted).map(|value| value * (time - *from)).collect()
        };
        self.count(pde, time - *from, &self.stepper.state.iter().zip(&self.terms).map(over_time).collect());
        Ok(Ok(()))
    }
}

impl<C: Pde, const N: usize, const M: usize> SegmentSolver<C> for PdeSolver<N, M> {
    const PEAKS_BY_FIELD: bool = true;

    fn cuts(&mut self, pde: &mut C, probes: Probes) -> Vec<f64> {
        // Fields that do not fit are reported when the segment begins.
        if C::IS_STEADY || self.0.opened.is_none() || self.settle(pde, 0.0).is_err() {
            return Vec::new();
        }
        self.0.system(&mut Typed::<C, N, M>(pde), Window::ALL_TIME).0.cuts(probes)
    }

    fn horizon(&self, _: &Segment, _: f64) -> f64 {
        self.0.stepper.time
    }

    /// Checks that the fields share a mesh, and gives held cells their values.
    fn settle(&mut self, pde: &mut C, _: f64) -> Result {
        check_meshes(&Typed::<C, N, M>(pde))?;
        self.0.terms.resize_with(N, Terms::default);
        for (k, terms) in self.0.terms.iter_mut().enumerate() {
            let (mut cells, mut fits, mut has_mask) = (Vec::new(), true, false);
            pde.held(k, &mut |mask, value| {
                has_mask |= !mask.values.is_empty();
                fits &= list_held(pde.field(k), mask, value, &mut cells);
            });
            if !fits {
                return Err(Error::usage(format!("the `held` of `{}` has a field on another mesh", C::FIELDS[k])));
            } else if has_mask && cells.is_empty() && self.0.opened.is_none() {
                crate::log!(
                    crate::base::board::LogType::Warning,
                    "the `held` of `{}` names no cell at the start; a shape that has no cell's centre in it needs a finer mesh",
                    C::FIELDS[k]
                );
            }
            terms.clear();
            cells.iter().for_each(|&(place, value)| pde.state_mut(k).values[place] = value);
            terms.set_held(&pde.field(k).layout, cells.iter().map(|cell| cell.0));
        }
        Ok(())
    }

    fn open(&mut self, ctx: &Context) {
        (self.0.opened, self.0.may_read_time) = (Some((ctx.pass_settings(), ctx.step())), C::MAY_READ_TIME);
    }

    fn begin(&mut self, pde: &mut C, segment: &mut Segment) -> Result {
        self.settle(pde, segment.from)?;
        self.0.begin(&mut Typed::<C, N, M>(pde), segment, C::IS_STEADY)
    }

    fn reach(&mut self, pde: &mut C, segment: &mut Segment, time: f64) -> Result {
        let reach = if C::IS_STEADY { AnySolver::reach_steadily } else { AnySolver::reach };
        reach(&mut self.0, &mut Typed::<C, N, M>(pde), segment, time)?
            .map_err(|failure| failure.explain(pde, &segment.solver))
    }
}
