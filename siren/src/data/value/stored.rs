//! A [`Value`] as bytes: a tag, and then what it holds.

use super::Value;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer};

impl Stored for Value {
    fn layout(layout: &mut Layout) {
        layout.name("Value");
    }

    fn store(&self, out: &mut Writer) {
        fn tagged(tag: u8, contents: &impl Stored, out: &mut Writer) {
            out.put(&tag);
            out.put(contents);
        }
        match self {
            Self::Missing => tagged(0, &(), out),
            Self::Bool(flag) => tagged(1, flag, out),
            Self::Int(number) => tagged(2, number, out),
            Self::Float(number) => tagged(3, number, out),
            Self::Id(id) => tagged(4, id, out),
            Self::Text(text) => tagged(5, text, out),
            Self::List(items) => tagged(6, items, out),
            Self::ById(items) => tagged(7, items, out),
            Self::Grid(grid) => tagged(8, grid, out),
            Self::Field(field) => tagged(9, field, out),
            Self::Strata(items) => tagged(10, items, out),
            Self::Object(_) => out.fail(Error::usage("an object, such as `#model`, cannot be stored as a value")),
        }
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        match from.take::<u8>()? {
            0 => Ok(Self::Missing),
            1 => from.take().map(Self::Bool),
            2 => from.take().map(Self::Int),
            3 => from.take().map(Self::Float),
            4 => from.take().map(Self::Id),
            5 => from.take().map(Self::Text),
            6 => from.nested().map(Self::List),
            7 => from.nested().map(Self::ById),
            8 => from.nested().map(Self::Grid),
            9 => from.take().map(Self::Field),
            10 => from.nested().map(Self::Strata),
            _ => Err(Reader::invalid_data()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_nesting_is_refused() {
        let opening = [&[6][..], &1_u64.to_le_bytes()].concat();
        let nested = |depth| Reader::whole::<Value>(&[opening.repeat(depth), vec![0]].concat());
        assert_eq!(nested(2).unwrap(), Value::List(vec![Value::List(vec![Value::Missing])]));
        assert!(nested(1_000_000).is_err());
    }
}
