//! A run's agents and fields as a series for ParaView: `run.pvd`, which lists the files in the folder `run.frames`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use super::Study;
use super::tidy::ids;
use crate::base::error::{Error, Result};
use crate::base::inputs::Inputs;
use crate::base::paths::cannot_write;
use crate::data::files::vtk::{self, DataArray};
use crate::data::files::{Claim, Output};
use crate::data::value::{Type, Value};
use crate::run::{Located, Save, Solution};

/// A saved variable: its place in the solution, its name, and the type of its value for one agent or cell.
pub(super) type Saved = (usize, String, Type);

pub(super) enum Subject {
    /// A population's saved lanes, and which of them is the position.
    Agents(Vec<Saved>, usize),
    /// A field or a grid.
    Image(Saved),
}

pub(super) struct Frames {
    pub(super) index: PathBuf,
    folder: PathBuf,
    inputs: Inputs,
    /// Each thing that has a file at each time, with its name.
    subjects: Vec<(String, Subject)>,
    /// The claim on the index, once the run has started.
    claim: Option<Claim>,
    entries: String,
    count: usize,
}

/// The type of a cell's value, if a variable is a field or a grid.
pub(super) fn cell_type(found: &Located) -> Option<Type> {
    match found.ty() {
        Type::Field(_) => Some(Type::Float("f64")),
        Type::Grid(&item) | Type::Grid3D(&item) => Some(item),
        _ => None,
    }
}

impl Study {
    /// The study as it must be to write `output`. Unless it says what to save, a series has all that has a place in space.
    pub(crate) fn saving_for(mut self, output: Option<&Output>) -> Result<Self> {
        if output.is_some_and(Output::is_series) && self.run.save == Save::Default {
            self.run.save = Save::with_spatial(&self.problem.plan)?;
        }
        Ok(self)
    }
}

/// Whether a file is named as a frame is: a name, a number, and VTK's extension.
fn is_frame(name: &str) -> bool {
    let number = name.strip_suffix(".vtp").or(name.strip_suffix(".vti")).and_then(|rest| rest.rsplit_once('.'));
    number.is_some_and(|(_, number)| number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Frames {
    pub(super) fn new(study: &Study, output: &Output, subjects: Vec<(String, Subject)>) -> Result<Self> {
        if study.replicates > 1 {
            return Err(Error::usage("a series for ParaView is of one replicate; choose it with --rep"));
        } else if subjects.is_empty() {
            return Err(Error::usage(
                "a series for ParaView needs a field, a grid of values, or agents with their position among what is saved",
            ));
        }
        let (index, folder, inputs) = (output.path.clone(), output.beside("frames"), study.supervisor.inputs.clone());
        let frames = Self { index, folder, inputs, subjects, claim: None, entries: String::new(), count: 0 };
        output.check_vacant(frames.earlier()).map(|()| frames)
    }

    /// The frames that are in the folder already.
    fn earlier(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let files = self.folder.read_dir().into_iter().flatten().flatten();
        files.filter(|file| file.file_name().to_str().is_some_and(is_frame)).map(|file| file.path())
    }

    /// Once the run has started, makes the folder and clears it of earlier frames. `claim` has the index.
    pub(super) fn open(&mut self, claim: &Claim) -> Result {
        std::fs::create_dir_all(&self.folder).map_err(|error| cannot_write(&self.folder, error).with_usage(true))?;
        for path in Vec::from_iter(self.earlier()) {
            Claim::new([path.clone()], &self.inputs)?.begin(&[path])?;
        }
        self.claim = Some(claim.clone());
        self.flush()
    }

    /// Writes the files for row `k`.
    pub(super) fn append(&mut self, solution: &Solution, k: usize) -> Result {
        for (part, (name, subject)) in self.subjects.iter().enumerate() {
            let file = format!(
                "{name}.{:05}.{}",
                self.count,
                if matches!(subject, Subject::Image(_)) { "vti" } else { "vtp" }
            );
            let path = self.folder.join(&file);
            Claim::new([path.clone()], &self.inputs)?.save(&path, |draft| {
                let mut out = BufWriter::new(draft);
                subject.write(&mut out, solution, k).and_then(|()| out.flush())
            })?;
            let folder = self.folder.file_name().unwrap_or_default().to_string_lossy();
            self.entries += &vtk::entry(solution.times()[k], part, name, &format!("{folder}/{file}"));
        }
        self.count += 1;
        Ok(())
    }

    /// Brings the index up to date. It only ever lists whole files.
    pub(super) fn flush(&self) -> Result {
        self.claim
            .iter()
            .try_for_each(|claim| claim.save(&self.index, |draft| vtk::write_collection(draft, &self.entries)))
    }

    pub(super) fn finish(&mut self) -> Result {
        let flushed = self.flush();
        self.claim = None;
        flushed
    }
}

impl Subject {
    fn write(&self, out: &mut dyn Write, solution: &Solution, k: usize) -> io::Result<()> {
        match self {
            Self::Image((place, name, ty)) => match solution.columns[*place].get(k) {
                Value::Field(field) => {
                    vtk::write_image(out, &field.layout, DataArray::of_floats(name, 1, field.values.iter().copied()))
                }
                Value::Grid(grid) => {
                    vtk::write_image(out, &grid.layout(), DataArray::new(name, *ty, &mut grid.values.iter().cloned()))
                }
                _ => unreachable!("the variable is a field or a grid"),
            },
            Self::Agents(lanes, position) => {
                let lane = |(place, ..): &Saved| solution.columns[*place].lane(k);
                let ids = ids(lane(&lanes[*position]).into_iter());
                let values = |saved: &Saved| {
                    let lane = lane(saved);
                    ids.iter().enumerate().map(move |(at, &id)| {
                        lane.and_then(|it| Some(it.items.get(it.place_of(id, at)?))).unwrap_or(Value::Missing)
                    })
                };
                // An agent on a grid is at the middle of its cell.
                let along = |coordinate: Option<&Value>| match coordinate {
                    Some(&Value::Int(cell)) => cell as f64 + 0.5,
                    other => other.and_then(Value::as_f64).unwrap_or(0.0),
                };
                let point = |value| {
                    if let Value::List(items) = value { [0, 1, 2].map(|axis| along(items.get(axis))) } else { [0.0; 3] }
                };
                let points = DataArray::of_floats("position", 3, values(&lanes[*position]).flat_map(point));
                let others = lanes.iter().enumerate().filter(|(at, _)| at != position);
                let mut data = vec![DataArray::new("id", Type::Id, &mut ids.iter().map(|&id| id.into()))];
                data.extend(others.map(|(_, saved)| DataArray::new(&saved.1, saved.2, &mut values(saved))));
                vtk::write_points(out, ids.len(), points, &data)
            }
        }
    }
}
