//! A component behind a pointer, for the code that treats all components alike.
#![allow(missing_docs, reason = "public only for the macros")]

use std::any::Any;

use super::{Action, Component, Integrated, Kind, RecordSink, Series};
use crate::agents::AgentSet;
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Writer};
use crate::data::scene::Scene;
use crate::data::value::{Digest, Value, Variable};

macro_rules! erased {
    ($(fn $name:ident($($receiver:tt)*) ($this:ident $(, $arg:ident: $ty:ty)*) $(-> $result:ty)?;)*) => {
        pub trait Erased: Any + Send + Sync {
            fn boxed(&self) -> Box<dyn Erased>;
            fn description(&self) -> &'static str;
            fn actions(&self) -> &'static [Action];
            fn kind(&self) -> Kind;
            fn records(&self) -> (&'static [Variable], bool);
            fn resume(&mut self, ctx: &Context) -> Result;
            /// Swaps the contents of two components. `other` must be of the same type, as a clone is.
            fn swap(&mut self, other: &mut dyn Erased);
            $(fn $name($($receiver)* $this $(, $arg: $ty)*) $(-> $result)?;)*
        }

        impl<C: Component> Erased for C {
            fn boxed(&self) -> Box<dyn Erased> {
                Box::new(self.clone())
            }
            fn description(&self) -> &'static str {
                C::DESCRIPTION
            }
            fn actions(&self) -> &'static [Action] {
                C::ACTIONS
            }
            fn kind(&self) -> Kind {
                C::KIND
            }
            fn records(&self) -> (&'static [Variable], bool) {
                (C::RECORDS, C::INSTANCES)
            }
            fn swap(&mut self, other: &mut dyn Erased) {
                std::mem::swap(self, (other as &mut dyn Any).downcast_mut().expect("a clone has the same type"));
            }
            fn resume(&mut self, ctx: &Context) -> Result {
                Component::resume(self, ctx, None)
            }
            $(fn $name($($receiver)* $this $(, $arg: $ty)*) $(-> $result)? {
                Component::$name($this $(, $arg)*)
            })*
        }
    };
}

erased! {
    fn variables(&)(self) -> &'static [Variable];
    fn as_equation(&)(self) -> Option<&dyn Integrated>;
    fn as_equation_mut(&mut)(self) -> Option<&mut dyn Integrated>;
    fn as_series(&)(self) -> Option<&dyn Series>;
    fn as_series_mut(&mut)(self) -> Option<&mut dyn Series>;
    fn timestep(&)(self) -> f64;
    fn get(&)(self, variable: usize) -> Value;
    fn get_default(&)(self, variable: usize) -> Value;
    fn set(&mut)(self, variable: usize, value: &Value) -> Result;
    fn init(&mut)(self, ctx: &mut Context) -> Result;
    fn step(&mut)(self, ctx: &mut Context) -> Result;
    fn act(&mut)(self, action: usize, ctx: &mut Context) -> Result;
    fn seek(&mut)(self, ctx: &mut Context, time: f64) -> Result;
    fn divides(&)(self) -> bool;
    fn view(&)(self, scene: &mut Scene);
    fn digest(&)(self, digest: &mut Digest);
    fn digest_variable(&)(self, variable: usize, digest: &mut Digest);
    fn layout(&)(self, layout: &mut Layout);
    fn store(&)(self, out: &mut Writer);
    fn restore(&mut)(self, from: &mut Reader<'_>) -> Result;
    fn take_records(&mut)(self, sink: &mut RecordSink<'_>);
    fn agent_set(&)(self, variable: usize) -> Option<&dyn AgentSet>;
    fn agent_set_mut(&mut)(self, variable: usize) -> Option<&mut dyn AgentSet>;
}

impl dyn Erased {
    /// Whether the component is an equation whose time step Siren may choose.
    pub(crate) fn lacks_timestep(&self) -> bool {
        self.as_equation().is_some_and(|equation| !equation.has_timestep())
    }

    /// Brings any states that follow from other variables up to date.
    pub(crate) fn settle(&mut self) {
        self.as_equation_mut().into_iter().for_each(Integrated::settle);
    }

    /// Moves the component to `time` if it is a time series, and otherwise does nothing.
    pub(crate) fn follow_time(&mut self, time: f64) {
        self.as_series_mut().into_iter().for_each(|series| series.skip_to(time));
    }
}

/// A coercion to `dyn Erased`. `connect!` computes `N` from its table of components, so that if a type
/// is not a component, rustc says so once, at the table.
pub trait Erase<const N: usize> {
    fn erase(&self) -> &dyn Erased;
    fn erase_mut(&mut self) -> &mut dyn Erased;
}

impl<C: Component, const N: usize> Erase<N> for C {
    inline! {
        fn erase(&self) -> &dyn Erased { self }
        fn erase_mut(&mut self) -> &mut dyn Erased { self }
    }
}

impl Clone for Box<dyn Erased> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }
}
