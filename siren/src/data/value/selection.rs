//! The indices inside a variable's square brackets.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::base::text::Message;

/// Which items of a variable are meant. They count from 0, and on a lane they are agent ids.
///
/// It parses from `2`, `1, 3`, `[1, 3]`, any Rust range, and the inclusive `1:5`.
///
/// ```
/// # use siren::Selection;
/// assert_eq!("1:5".parse::<Selection>()?, Selection::Range(1, Some(6)));
/// assert_eq!("1, 3".parse::<Selection>()?, Selection::List(vec![1, 3].into()));
/// # Ok::<(), siren::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Selection {
    /// One item, by itself.
    One(u64),
    /// The items from the first number up to but not including the second, or to the end.
    Range(u64, Option<u64>),
    /// The listed items.
    List(Cow<'static, [u64]>),
}

impl Selection {
    const fn listed(&self) -> &[u64] {
        match self {
            Self::One(index) => std::slice::from_ref(index),
            Self::Range(..) => &[],
            Self::List(Cow::Borrowed(list)) => list,
            Self::List(Cow::Owned(list)) => list.as_slice(),
        }
    }

    pub(crate) const fn contains(&self, index: u64) -> bool {
        if let Self::Range(start, end) = *self {
            return start <= index && !matches!(end, Some(end) if end <= index);
        }
        let (list, mut i) = (self.listed(), 0);
        while i < list.len() && list[i] != index {
            i += 1;
        }
        i < list.len()
    }

    pub(crate) const fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Range(a, _), Self::Range(b, _)) => {
                let first = if *a > *b { *a } else { *b };
                self.contains(first) && other.contains(first)
            }
            (Self::Range(..), _) => other.overlaps(self),
            _ => {
                let (list, mut i) = (self.listed(), 0);
                while i < list.len() && !other.contains(list[i]) {
                    i += 1;
                }
                i < list.len()
            }
        }
    }

    /// The highest index that must exist, or `None` if nothing is selected.
    pub(crate) const fn highest(&self) -> Option<u64> {
        match *self {
            Self::Range(start, None) => Some(start),
            Self::Range(start, Some(end)) if start < end => Some(end - 1),
            _ => {
                let (list, mut highest, mut i) = (self.listed(), None, 0);
                while i < list.len() {
                    if !matches!(highest, Some(so_far) if so_far > list[i]) {
                        highest = Some(list[i]);
                    }
                    i += 1;
                }
                highest
            }
        }
    }

    /// The selected indices, or `None` for a range with no end.
    pub(crate) fn indices(&self) -> Option<impl Iterator<Item = u64>> {
        let range = match *self {
            Self::Range(start, end) => start..end?,
            _ => 0..0,
        };
        Some(range.chain(self.listed().iter().copied()))
    }

    /// Writes the form that [`FromStr`] reads, without brackets.
    pub(crate) const fn write(&self, message: &mut Message) {
        match *self {
            Self::Range(start, None) => message.number(start).push(".."),
            Self::Range(start, Some(end)) if start < end => message.number(start).push(":").number(end - 1),
            Self::Range(start, Some(end)) => message.number(start).push("..").number(end),
            Self::One(index) => message.number(index),
            Self::List(_) => {
                let (list, mut i) = (self.listed(), 0);
                while i < list.len() {
                    message.push(if i == 0 { "" } else { ", " }).number(list[i]);
                    i += 1;
                }
                message.push(if list.len() == 1 { "," } else { "" })
            }
        };
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [first, rest @ ..] = self.listed()
            && !rest.is_empty()
        {
            // A list can be longer than a `Message`.
            write!(f, "{first}")?;
            return rest.iter().try_for_each(|index| write!(f, ", {index}"));
        }
        let mut message = Message::new();
        self.write(&mut message);
        f.write_str(message.as_str())
    }
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let wrong = || Error::usage(format!("`{text}` is not an index such as `2`, `1:5`, `1..6` or `1, 3`"));
        let number = |part: &str| part.trim().parse::<u64>().map_err(|_| wrong());
        let optional = |part: &str| if part.trim().is_empty() { Ok(None) } else { number(part).map(Some) };
        let list = |items: &str| items.trim().split_terminator(',').map(number).collect::<Result<_>>().map(Self::List);
        let selection = if let Some(items) = text.strip_prefix('[') {
            list(items.strip_suffix(']').ok_or_else(wrong)?)?
        } else if text.contains(',') {
            list(text)?
        } else if let Some((start, last)) = text.split_once("..=").or_else(|| text.split_once(':')) {
            Self::Range(optional(start)?.unwrap_or(0), Some(number(last)?.checked_add(1).ok_or_else(wrong)?))
        } else if let Some((start, end)) = text.split_once("..") {
            Self::Range(optional(start)?.unwrap_or(0), optional(end)?)
        } else {
            Self::One(number(text)?)
        };
        match selection.highest() {
            Some(_) => Ok(selection),
            None => Err(Error::usage(format!("the index `{text}` selects nothing"))),
        }
    }
}
