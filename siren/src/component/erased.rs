//! A component behind a pointer, for the code that treats all components alike.
#![allow(missing_docs, reason = "public only for the macros")]

use std::any::Any;

use super::{Action, Component, Kind, Measure, RecordSink};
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
            fn variables(&self) -> &'static [Variable];
            fn actions(&self) -> &'static [Action];
            fn kind(&self) -> Kind;
            fn records(&self) -> (&'static [Variable], bool);
            fn resume(&mut self, ctx: &Context) -> Result;
            fn follows_time(&self) -> bool;
            fn has_constraints(&self) -> bool;
            /// `other` is a clone of it.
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
            fn variables(&self) -> &'static [Variable] {
                C::VARIABLES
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
            fn follows_time(&self) -> bool {
                C::FOLLOWS_TIME
            }
            fn has_constraints(&self) -> bool {
                C::HAS_CONSTRAINTS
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
    fn timestep(&)(self) -> f64;
    fn get(&)(self, variable: usize) -> Value;
    fn get_default(&)(self, variable: usize) -> Value;
    fn set(&mut)(self, variable: usize, value: &Value) -> Result;
    fn init(&mut)(self, ctx: &mut Context) -> Result;
    fn step(&mut)(self, ctx: &mut Context) -> Result;
    fn act(&mut)(self, action: usize, ctx: &mut Context) -> Result;
    fn seek(&mut)(self, ctx: &mut Context, time: f64) -> Result;
    fn skip_to(&mut)(self, time: f64);
    fn next_change(&)(self, after: f64) -> f64;
    fn changes_smoothly(&)(self) -> bool;
    fn has_timestep(&)(self) -> bool;
    fn measure(&)(self, out: &mut Measure);
    fn settle(&mut)(self);
    fn divides(&)(self) -> bool;
    fn horizon(&)(self) -> Option<f64>;
    fn epoch(&)(self) -> Option<(&str, bool)>;
    fn file_units(&)(self) -> [Option<&str>; 2];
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
