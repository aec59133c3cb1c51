//! A `Duplicated` is an equation or a series if its instances are.

use super::Duplicated;
use crate::component::{Component, Integrated, Measure, Series};
use crate::compute::parallel;

impl<C: Component> Integrated for Duplicated<C> {
    fn has_timestep(&self) -> bool {
        self.default.as_equation().is_none_or(Integrated::has_timestep)
    }

    fn is_timetabled(&self) -> bool {
        self.default.as_equation().is_some_and(Integrated::is_timetabled)
    }

    fn has_constraints(&self) -> bool {
        self.default.as_equation().is_some_and(Integrated::has_constraints)
    }

    fn settle(&mut self) {
        if self.has_constraints() {
            let settle = |some: &mut [C]| some.iter_mut().filter_map(C::as_equation_mut).for_each(Integrated::settle);
            parallel::for_each(self.instances.chunks_mut(16), settle);
        }
    }

    fn measure(&self, out: &mut Measure) {
        // The default instance gives the kind of equation and its tolerances, even while there are no instances.
        let all = std::iter::once(&self.default).chain(&self.instances);
        all.filter_map(C::as_equation).for_each(|instance| instance.measure(out));
    }

    fn horizon(&self) -> Option<f64> {
        None
    }

    fn skip_to(&mut self, time: f64) {
        self.instances.iter_mut().filter_map(C::as_equation_mut).for_each(|instance| instance.skip_to(time));
    }
}

impl<C: Component> Series for Duplicated<C> {
    fn skip_to(&mut self, time: f64) {
        self.instances.iter_mut().filter_map(C::as_series_mut).for_each(|instance| instance.skip_to(time));
    }

    fn next_change(&self, after: f64) -> f64 {
        let changes = self.instances.iter().filter_map(C::as_series).map(|instance| instance.next_change(after));
        changes.fold(f64::INFINITY, f64::min)
    }

    fn changes_smoothly(&self) -> bool {
        self.instances.iter().filter_map(C::as_series).any(Series::changes_smoothly)
    }
}
