//! VTK's XML files, which ParaView opens: points, images, and the collection that lists them in time.
//!
//! The numbers follow the XML as raw bytes, each array after its length. See "VTK File Formats" in VTK's manual.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::to_json;
use crate::data::value::{Type, Value};
use crate::geometry::mesh::Layout;

/// Escapes text for an attribute.
fn escaped(text: &str) -> String {
    let escape =
        |c: char| if "&<>\"'".contains(c) || c.is_control() { format!("&#{};", u32::from(c)) } else { c.into() };
    text.chars().map(escape).collect()
}

/// One value for each point or cell.
pub(crate) struct DataArray {
    name: String,
    /// VTK's name for the type of a number, and how many numbers make a value.
    kind: &'static str,
    components: usize,
    bytes: Vec<u8>,
}

/// VTK's type for a value of the type `ty`, and how many of those it takes. A plane vector gains a `z`, so that it can be
/// drawn as an arrow.
fn shape(ty: Type) -> (&'static str, usize) {
    match ty {
        Type::Bool | Type::Choice(..) => ("UInt8", 1),
        Type::Int("u64" | "usize") => ("UInt64", 1),
        Type::Int(_) | Type::Id | Type::Optional(Type::Id) => ("Int64", 1),
        Type::Float("f32") => ("Float32", 1),
        Type::Float(_) | Type::Optional(Type::Bool | Type::Choice(..) | Type::Int(_) | Type::Float(_)) => {
            ("Float64", 1)
        }
        Type::Vector(_, &item, _) => (shape(item).0, 3),
        Type::Array(&item, len @ 1..) if shape(item).0 != "String" => (shape(item).0, len * shape(item).1),
        _ => ("String", 1),
    }
}

impl DataArray {
    /// An array of values of the type `ty`. A choice becomes its variant's number. A missing number is NaN, a missing id
    /// -1, and what is neither numbers nor text becomes JSON.
    pub(crate) fn new(name: &str, ty: Type, values: &mut dyn Iterator<Item = Value>) -> Self {
        let (kind, components) = shape(ty);
        let mut array = Self { name: name.to_owned(), kind, components, bytes: Vec::new() };
        values.for_each(|value| array.push(ty, &value));
        array
    }

    pub(crate) fn of_floats(name: &str, components: usize, values: impl Iterator<Item = f64>) -> Self {
        Self { name: name.to_owned(), kind: "Float64", components, bytes: values.flat_map(f64::to_le_bytes).collect() }
    }

    fn push(&mut self, ty: Type, value: &Value) {
        let items = if let Value::List(items) = value { &items[..] } else { &[] };
        let whole = match (ty, value) {
            _ if self.kind == "String" => {
                let text = if let Value::Text(text) = value { text.clone() } else { to_json(value).to_string() };
                return self.bytes.extend(text.replace('\0', "\u{fffd}").bytes().chain([0]));
            }
            (Type::Vector(_, &item, _), _) => {
                return (0..3).for_each(|k| self.push(item, items.get(k).unwrap_or(&Value::Int(0))));
            }
            (Type::Array(&item, len), _) => {
                return (0..len).for_each(|k| self.push(item, items.get(k).unwrap_or(&Value::Missing)));
            }
            (Type::Choice(_, names) | Type::Optional(&Type::Choice(_, names)), Value::Text(name)) => {
                names.iter().position(|own| own == name).map(|number| number as i128)
            }
            (_, &Value::Int(number)) => Some(number),
            (_, &Value::Bool(flag)) => Some(flag.into()),
            (_, &Value::Id(id)) => Some(id.get().into()),
            _ => None,
        };
        let float = value.as_f64().or(whole.map(|whole| whole as f64)).unwrap_or(f64::NAN);
        match self.kind {
            "Float32" => self.bytes.extend((float as f32).to_le_bytes()),
            "Float64" => self.bytes.extend(float.to_le_bytes()),
            "UInt8" => self.bytes.push(whole.unwrap_or(-1) as u8),
            _ => self.bytes.extend((whole.unwrap_or(-1) as i64).to_le_bytes()),
        }
    }
}

/// Writes a file of one piece, with these attributes for the data set and for the piece. Each section has some arrays.
fn write_file(
    out: &mut dyn Write,
    kind: &str,
    attributes: [&str; 2],
    sections: &[(&str, &[DataArray])],
) -> io::Result<()> {
    let ([whole, piece], mut offset) = (attributes, 0);
    let mut xml = format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"{kind}\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n<{kind} {whole}>\n<Piece {piece}>\n"
    );
    for (section, arrays) in sections {
        // Writing to a string cannot fail.
        let _ = writeln!(xml, "<{section}>");
        for DataArray { name, kind, components, bytes } in *arrays {
            let (tag, name) = (if *kind == "String" { "Array" } else { "DataArray" }, escaped(name));
            let _ = writeln!(
                xml,
                r#"<{tag} type="{kind}" Name="{name}" NumberOfComponents="{components}" format="appended" offset="{offset}"/>"#
            );
            offset += 8 + bytes.len();
        }
        let _ = writeln!(xml, "</{section}>");
    }
    write!(out, "{xml}</Piece>\n</{kind}>\n<AppendedData encoding=\"raw\">\n_")?;
    for DataArray { bytes, .. } in sections.iter().flat_map(|(_, arrays)| *arrays) {
        out.write_all(&(bytes.len() as u64).to_le_bytes()).and_then(|()| out.write_all(bytes))?;
    }
    out.write_all(b"\n</AppendedData>\n</VTKFile>\n")
}

/// Writes a `.vtp` file of `count` points, each a vertex with a value in every one of `data`.
pub(crate) fn write_points(out: &mut dyn Write, count: usize, points: DataArray, data: &[DataArray]) -> io::Result<()> {
    let numbers = |name: &str, first: i64| {
        let bytes = (first..).take(count).flat_map(i64::to_le_bytes).collect();
        DataArray { name: name.to_owned(), kind: "Int64", components: 1, bytes }
    };
    let (vertices, piece) = (
        [numbers("connectivity", 0), numbers("offsets", 1)],
        format!(r#"NumberOfPoints="{count}" NumberOfVerts="{count}""#),
    );
    write_file(out, "PolyData", ["", &piece], &[("PointData", data), ("Points", &[points]), ("Verts", &vertices)])
}

/// Writes a `.vti` file with a value in each cell of a mesh.
pub(crate) fn write_image(out: &mut dyn Write, layout: &Layout, data: DataArray) -> io::Result<()> {
    let listed = |part: &dyn Fn(usize) -> String| [0, 1, 2].map(part).join(" ");
    let extent = listed(&|axis| format!("0 {}", if axis < layout.dimensions { layout.cells[axis] } else { 0 }));
    let (origin, spacing) =
        (listed(&|axis| layout.origin[axis].to_string()), listed(&|axis| layout.spacing(axis).to_string()));
    let whole = format!(r#"WholeExtent="{extent}" Origin="{origin}" Spacing="{spacing}""#);
    write_file(out, "ImageData", [&whole, &format!(r#"Extent="{extent}""#)], &[("CellData", &[data])])
}

/// The line of a collection for one file, which is part number `part` at its time.
pub(crate) fn entry(time: f64, part: usize, name: &str, file: &str) -> String {
    format!("<DataSet timestep=\"{time}\" part=\"{part}\" name=\"{}\" file=\"{}\"/>\n", escaped(name), escaped(file))
}

/// Writes a `.pvd` file of some lines from [`entry`].
pub(crate) fn write_collection(out: &mut dyn Write, entries: &str) -> io::Result<()> {
    let start = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
    [start, entries, "</Collection>\n</VTKFile>\n"].iter().try_for_each(|part| out.write_all(part.as_bytes()))
}
