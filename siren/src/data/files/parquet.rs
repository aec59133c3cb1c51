//! Tables as Parquet, a row group at a time.

use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::to_json;
use super::writer::Sink;
use crate::data::value::{Array, Column, Form, Value};

/// About how many bytes are held before a row group is written.
const GROUP_BYTES: usize = 8 << 20;

pub(super) struct Encoder {
    file: SerializedFileWriter<Sink>,
    columns: Vec<(Form, Array)>,
    held: usize,
}

impl Encoder {
    pub(super) fn new(sink: Sink, columns: &[Column]) -> Result<Self> {
        let field = |column: &Column| {
            let (physical, converted) = match column.form {
                Form::Bool => (Physical::BOOLEAN, ConvertedType::NONE),
                Form::Int => (Physical::INT64, ConvertedType::NONE),
                Form::Unsigned => (Physical::INT64, ConvertedType::UINT_64),
                Form::Single => (Physical::FLOAT, ConvertedType::NONE),
                Form::Double => (Physical::DOUBLE, ConvertedType::NONE),
                Form::Text => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
            };
            let builder = Type::primitive_type_builder(&column.name, physical).with_converted_type(converted);
            builder.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let schema = Type::group_type_builder("table").with_fields(columns.iter().map(field).collect::<Result<_>>()?);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(sink, Arc::new(schema.build()?), Arc::new(properties))?;
        Ok(Self { file, columns: columns.iter().map(|column| (column.form, column.form.array())).collect(), held: 0 })
    }

    pub(super) fn push(&mut self, row: &[Value]) -> Result<()> {
        for ((form, cells), value) in self.columns.iter_mut().zip(row) {
            let cell = match (form, value) {
                (_, Value::Object(_)) => Value::Missing,
                (Form::Text, Value::Missing | Value::Text(_)) => value.clone(),
                (Form::Text, _) => Value::Text(to_json(value).to_string()),
                _ => value.clone(),
            };
            self.held += if let Value::Text(text) = &cell { size_of::<Value>() + text.len() } else { size_of::<f64>() };
            cells.push(&cell);
        }
        if self.held >= GROUP_BYTES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for (form, cells) in &mut self.columns {
            let Some(column) = group.next_column()? else { break };
            match form {
                Form::Bool => write::<BoolType>(column, cells, |cell| cell.to().ok()),
                // An unsigned number keeps its bits, and the column's type says how to read them.
                Form::Int | Form::Unsigned => write::<Int64Type>(column, cells, |cell| match *cell {
                    Value::Int(number) => Some(number as i64),
                    Value::Id(id) => Some(id.get() as i64),
                    _ => None,
                }),
                Form::Single => write::<FloatType>(column, cells, |cell| cell.as_f64().map(|x| x as f32)),
                Form::Double => write::<DoubleType>(column, cells, Value::as_f64),
                Form::Text => write::<ByteArrayType>(column, cells, |cell| match cell {
                    Value::Text(text) => Some(ByteArray::from(text.as_str())),
                    _ => None,
                }),
            }?;
            cells.clear();
        }
        self.held = 0;
        group.close().map(drop)
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if self.held > 0 {
            self.write_group()?;
        }
        self.file.finish().map(drop)
    }
}

fn write<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    cells: &Array,
    plain: impl Fn(&Value) -> Option<T::T>,
) -> Result<()> {
    let mut values = Vec::with_capacity(cells.len());
    let defined: Vec<_> =
        cells.iter().map(|cell| plain(&cell).map(|value| values.push(value)).map_or(0, |()| 1)).collect();
    column.typed::<T>().write_batch(&values, Some(&defined), None)?;
    column.close()
}
