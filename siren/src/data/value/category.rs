//! Labels that come from data, and are as cheap to copy and compare as a number.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use super::{Data, Digest, Type, Value};
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer};

/// A label that many agents share, such as the name of a district in a file. It is like a `String` that is `Copy`.
///
/// Each distinct text is kept once, for as long as the process runs. If the labels are known when the model is written,
/// prefer an enum that derives [`Choice`](crate::Choice), which kernels can use too.
///
/// ```
/// # use siren::prelude::*;
/// let district = Category::new("Harbour");
/// assert!(district == Category::from("Harbour") && district == "Harbour");
/// assert_eq!(district.as_str(), "Harbour");
/// ```
#[derive(Clone, Copy)]
pub struct Category(&'static Text);

#[derive(PartialEq, Eq, Hash)]
struct Text(Box<str>);

impl Borrow<str> for &Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Category {
    /// The label with this text.
    ///
    /// See [`Category`] for an example.
    pub fn new(text: &str) -> Self {
        static ALL: LazyLock<Mutex<std::collections::HashSet<&'static Text>>> = LazyLock::new(Mutex::default);
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        Self(all.get(text).copied().unwrap_or_else(|| {
            let new = &*Box::leak(Box::new(Text(text.into())));
            all.insert(new);
            new
        }))
    }

    /// The label's text.
    ///
    /// See [`Category`] for an example.
    #[inline]
    pub fn as_str(self) -> &'static str {
        &self.0.0
    }
}

impl Default for Category {
    fn default() -> Self {
        Self::new("")
    }
}

impl From<&str> for Category {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl Deref for Category {
    type Target = str;

    inline! { fn deref(&self) -> &str { self.as_str() } }
}

impl PartialEq for Category {
    inline! { fn eq(&self, other: &Self) -> bool { std::ptr::eq(self.0, other.0) } }
}

impl Eq for Category {}

impl PartialEq<&str> for Category {
    inline! { fn eq(&self, other: &&str) -> bool { self.as_str() == *other } }
}

/// The hash is of the text, so that it is the same in every process.
impl Hash for Category {
    inline! { fn hash<H: Hasher>(&self, state: &mut H) { self.as_str().hash(state) } }
}

impl Ord for Category {
    inline! { fn cmp(&self, other: &Self) -> Ordering { if self == other { Ordering::Equal } else { self.as_str().cmp(other) } } }
}

impl PartialOrd for Category {
    inline! { fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(self.cmp(other)) } }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Data for Category {
    const TYPE: Type = Type::Text;

    fn to_value(&self) -> Value {
        self.as_str().into()
    }
    fn from_value(value: &Value) -> Result<Self> {
        value.to::<String>().map(|text| Self::new(&text))
    }
    fn has_nan(&self) -> bool {
        false
    }
    inline! { fn to_category(&self) -> Self { *self } }
    fn add_to(&self, digest: &mut Digest) {
        digest.text(self);
    }
}

impl Stored for Category {
    fn layout(layout: &mut Layout) {
        String::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        out.blob(self.as_bytes());
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        str::from_utf8(from.blob()?).map(Self::new).map_err(|_| Reader::invalid_data())
    }
}
