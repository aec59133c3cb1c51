//! What the edges of networks and hypergraphs carry.

use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::data::value::{Data, Digestible, Type, Value};

/// What an edge can be labelled with: `()`, or any [`Data`], such as an enum that derives `Choice`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot label an edge",
    note = "use a number, a `String` or an enum that derives `Choice`"
)]
pub trait Label: Digestible + Clone + Send + Sync + 'static {
    #[doc(hidden)]
    const LABEL: Option<Type>;

    #[doc(hidden)]
    fn label_value(&self) -> Value;
    #[doc(hidden)]
    fn from_label(value: &Value) -> Result<Self>;
}

impl Label for () {
    const LABEL: Option<Type> = None;

    fn label_value(&self) -> Value {
        Value::Missing
    }
    fn from_label(_: &Value) -> Result {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Data> Label for T {
    const LABEL: Option<Type> = Some(T::TYPE);

    fn label_value(&self) -> Value {
        self.to_value()
    }
    fn from_label(value: &Value) -> Result<Self> {
        value.to()
    }
}

/// The weight and label that an edge or a hyperedge carries.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Person { age: u8 }
/// let mut town = Population::<Person, Network<String>>::default();
/// # let [ann, bob] = [70, 40].map(|age| town.spawn(Person { age }).unwrap());
/// town.link_with(ann, bob, Link { weight: 2.0, label: "work".to_owned() })?;
/// assert_eq!(town.link_between(ann, bob).unwrap().label, "work");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link<L = ()> {
    /// The edge's strength or length: by default 1.
    pub weight: f64,
    /// The edge's label.
    pub label: L,
}

impl<L: Default> Default for Link<L> {
    fn default() -> Self {
        Self { weight: 1.0, label: L::default() }
    }
}

/// A weight, with the default label.
impl<L: Default> From<f64> for Link<L> {
    fn from(weight: f64) -> Self {
        Self { weight, label: L::default() }
    }
}

impl<L: Label> Stored for Link<L> {
    fn layout(layout: &mut Layout) {
        L::LABEL.into_iter().for_each(|ty| layout.name(&ty.to_string()));
    }
    fn store(&self, out: &mut Writer) {
        out.put(&(self.weight, self.label.label_value()));
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { weight: from.take()?, label: L::from_label(&from.take()?)? })
    }
}
