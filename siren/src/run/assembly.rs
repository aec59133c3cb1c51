//! A problem's components and the code of its connectors, behind one pointer.
//!
//! `connect!` makes a struct of its components, so each connector is a closure over their own types.
//! The run-time builder uses a list of boxed components in the same way.
#![allow(missing_docs, reason = "public only for the macros")]

use std::sync::Arc;

use super::Clock;
use crate::base::error::Result;
use crate::component::Erased;
use crate::data::value::Value;

/// The components of a problem, in the order declared.
pub trait Parts: Clone + Send + Sync + 'static {
    fn part(&self, index: usize) -> &dyn Erased;
    fn part_mut(&mut self, index: usize) -> &mut dyn Erased;
    fn all_mut(&mut self) -> Vec<&mut dyn Erased>;
}

pub(super) type Boxes = Vec<Box<dyn Erased>>;

impl Parts for Boxes {
    fn part(&self, index: usize) -> &dyn Erased {
        &*self[index]
    }
    fn part_mut(&mut self, index: usize) -> &mut dyn Erased {
        &mut *self[index]
    }
    fn all_mut(&mut self) -> Vec<&mut dyn Erased> {
        self.iter_mut().map(|part| &mut **part).collect()
    }
}

/// How much of a connector to run.
#[derive(Clone, Copy)]
pub enum Phase {
    Whole,
    /// Read and convert, and hold the result.
    Read,
    /// Write the result that `Read` has held, if there is one.
    Write,
}

/// Where a connector puts its outputs, in place of writing them, when it is only being evaluated.
pub type Shown<'a> = Option<&'a mut Vec<Value>>;

/// The code of one connector over the components `P`.
pub trait Link<P>: Send + Sync {
    fn run(&mut self, phase: Phase, parts: &mut P, clocks: &mut [Clock], shown: Shown<'_>) -> Result;
    fn boxed(&self) -> Box<dyn Link<P>>;
}

struct Closures<R, W, T> {
    code: Arc<(R, W)>,
    held: Option<T>,
}

/// A connector that gets a `T` from `read`, and gives it to `write`.
pub fn link<P, T, R, W>(read: R, write: W) -> Option<Box<dyn Link<P>>>
where
    T: Send + Sync + 'static,
    R: Fn(&P, &[Clock]) -> Result<T> + Send + Sync + 'static,
    W: Fn(&mut P, &mut [Clock], T, Shown<'_>) -> Result + Send + Sync + 'static,
{
    Some(Box::new(Closures { code: Arc::new((read, write)), held: None }))
}

impl<P, T, R, W> Link<P> for Closures<R, W, T>
where
    T: Send + Sync + 'static,
    R: Fn(&P, &[Clock]) -> Result<T> + Send + Sync + 'static,
    W: Fn(&mut P, &mut [Clock], T, Shown<'_>) -> Result + Send + Sync + 'static,
{
    fn run(&mut self, phase: Phase, parts: &mut P, clocks: &mut [Clock], shown: Shown<'_>) -> Result {
        let (read, write) = &*self.code;
        let value = match phase {
            Phase::Write => self.held.take(),
            Phase::Whole | Phase::Read => Some(read(parts, clocks)?),
        };
        if let Phase::Read = phase {
            self.held = value;
            return Ok(());
        }
        value.map_or(Ok(()), |value| write(parts, clocks, value, shown))
    }

    fn boxed(&self) -> Box<dyn Link<P>> {
        Box::new(Self { code: Arc::clone(&self.code), held: None })
    }
}

pub(super) trait Assembly: Send + Sync {
    fn boxed(&self) -> Box<dyn Assembly>;
    fn part(&self, index: usize) -> &dyn Erased;
    fn part_mut(&mut self, index: usize) -> &mut dyn Erased;
    fn all_mut(&mut self) -> Vec<&mut dyn Erased>;
    fn run(&mut self, connector: usize, phase: Phase, clocks: &mut [Clock], shown: Shown<'_>) -> Result;
}

pub(super) struct Assembled<P> {
    pub(super) parts: P,
    /// The code of each connector. An implicit connector has none.
    pub(super) links: Vec<Option<Box<dyn Link<P>>>>,
}

impl<P: Parts> Assembly for Assembled<P> {
    fn boxed(&self) -> Box<dyn Assembly> {
        let links = self.links.iter().map(|link| link.as_deref().map(Link::boxed)).collect();
        Box::new(Self { parts: self.parts.clone(), links })
    }
    fn part(&self, index: usize) -> &dyn Erased {
        self.parts.part(index)
    }
    fn part_mut(&mut self, index: usize) -> &mut dyn Erased {
        self.parts.part_mut(index)
    }
    fn all_mut(&mut self) -> Vec<&mut dyn Erased> {
        self.parts.all_mut()
    }
    fn run(&mut self, connector: usize, phase: Phase, clocks: &mut [Clock], shown: Shown<'_>) -> Result {
        self.links[connector].as_mut().map_or(Ok(()), |link| link.run(phase, &mut self.parts, clocks, shown))
    }
}

impl Clone for Box<dyn Assembly> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }
}

/// The components of a [`Builder`](super::Builder): first those of any problem that it started from, and then its own.
#[derive(Clone, Default)]
pub(super) struct Joined {
    pub(super) base: Option<Box<dyn Assembly>>,
    /// How many components `base` has.
    pub(super) inherited: usize,
    pub(super) own: Boxes,
}

impl Parts for Joined {
    fn part(&self, index: usize) -> &dyn Erased {
        match &self.base {
            Some(base) if index < self.inherited => base.part(index),
            _ => &*self.own[index - self.inherited],
        }
    }

    fn part_mut(&mut self, index: usize) -> &mut dyn Erased {
        match &mut self.base {
            Some(base) if index < self.inherited => base.part_mut(index),
            _ => &mut *self.own[index - self.inherited],
        }
    }

    fn all_mut(&mut self) -> Vec<&mut dyn Erased> {
        self.base.iter_mut().flat_map(|base| base.all_mut()).chain(Parts::all_mut(&mut self.own)).collect()
    }
}

/// The connector with this number in the problem that a builder started from.
pub(super) struct Inherited(pub(super) usize);

impl Link<Joined> for Inherited {
    fn run(&mut self, phase: Phase, parts: &mut Joined, clocks: &mut [Clock], shown: Shown<'_>) -> Result {
        parts.base.as_mut().map_or(Ok(()), |base| base.run(self.0, phase, clocks, shown))
    }

    fn boxed(&self) -> Box<dyn Link<Joined>> {
        Box::new(Self(self.0))
    }
}
