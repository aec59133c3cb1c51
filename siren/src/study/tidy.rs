//! A run's rows as tidy tables: one of its variables, and one for each population, field, and set of strata or records.

use std::time::Duration;

use web_time::Instant;

use super::Study;
use super::frames::{Frames, Subject, cell_type};
use crate::base::board::LogType;
use crate::base::error::Result;
use crate::data::files::{Bookmark, Claim, Output, TableWriter};
use crate::data::value::{AgentId, Column, Form, LaneRef, Rows, Type, Value};
use crate::run::check::Place;
use crate::run::{Located, Solution, Tolerance};

/// Where the rows of a table come from. Saved variables are known by their place in the solution.
enum Source {
    Variables(Vec<(usize, Type)>),
    Agents(Vec<(usize, Type)>),
    Strata(usize),
    Field(usize),
    Records(usize),
}

struct Part {
    /// The component, and the population or the records in it.
    name: [String; 2],
    columns: Vec<Column>,
    source: Source,
}

pub(super) struct TidyTables {
    parts: Vec<(Part, Output)>,
    /// The names of the tables that go beside the output, which are usually all but the first.
    pub(super) beside: Vec<String>,
    /// The open files. They are opened with the first rows, so that a run that cannot start destroys nothing.
    writers: Vec<TableWriter>,
    /// The agents and fields, if the output is a series for ParaView. All the tables then go beside it.
    frames: Option<Frames>,
    with_replicate: bool,
    /// The time of the latest row.
    pub(super) last: Option<f64>,
    /// When the files are next flushed. A slow run's rows reach the file within a second or a sync, so that it can be
    /// read meanwhile.
    next_flush: Instant,
}

/// The table that a variable with a value for each agent or instance belongs in, and its name there.
fn home(found: &Located) -> ([String; 2], String) {
    let (component, variable) = (found.name.component(), found.name.variable());
    let (group, name) =
        variable.split_once('.').filter(|_| matches!(found.place, Place::Lane(..))).unwrap_or((component, variable));
    let index = found.name.selections().1.map(|index| format!("[{index}]")).unwrap_or_default();
    ([component, group].map(String::from), format!("{name}{index}"))
}

/// Each of the `saved` variables that a series for ParaView can show, gathered by population.
fn subjects(saved: &[Located]) -> Vec<(String, Subject)> {
    let lanes_of = |position: &Located| {
        let lanes = saved
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it.place, Place::Lane(..)) && home(it).0 == home(position).0);
        lanes.filter_map(|(place, lane)| Some((place, home(lane).1, lane.each()?))).collect::<Vec<_>>()
    };
    let subject = |(place, found): (usize, &Located)| {
        let (component, variable) = (found.name.component(), found.name.variable());
        if let Some(ty) = cell_type(found) {
            return Some((format!("{component}.{variable}"), Subject::Image((place, variable.to_owned(), ty))));
        }
        let lanes =
            (found.declaration.is_position && matches!(found.each()?, Type::Vector(..))).then(|| lanes_of(found))?;
        let position = lanes.iter().position(|lane| lane.0 == place)?;
        Some((home(found).0.join("."), Subject::Agents(lanes, position)))
    };
    let mut names = rustc_hash::FxHashSet::default();
    saved.iter().enumerate().filter_map(subject).filter(|(name, _)| names.insert(name.clone())).collect()
}

/// The tables of the `saved` variables, but for those that are among the `shown`.
fn parts(Study { problem, run, .. }: &Study, saved: &[Located], shown: &[(String, Subject)]) -> Result<Vec<Part>> {
    let time = || Column::new("t", Form::Double);
    let mut parts = vec![Part {
        name: [String::new(), "variables".into()],
        columns: vec![time()],
        source: Source::Variables(Vec::new()),
    }];
    let is_shown = |place: usize| {
        shown.iter().any(|(_, subject)| match subject {
            Subject::Agents(lanes, _) => lanes.iter().any(|lane| lane.0 == place),
            Subject::Image(saved) => saved.0 == place,
        })
    };
    for (place, found) in saved.iter().enumerate().filter(|(place, _)| !is_shown(*place)) {
        if let Type::Field(dimensions) = found.ty() {
            let (name, axes) =
                ([found.name.component(), found.name.variable()].map(String::from), &["x", "y", "z"][..dimensions]);
            let columns = ["t"]
                .into_iter()
                .chain(axes.iter().copied())
                .chain([found.name.variable()])
                .map(|name| Column::new(name, Form::Double));
            parts.push(Part { name, columns: columns.collect(), source: Source::Field(place) });
            continue;
        }
        if let Some(each) = found.ty().of_each_stratum() {
            let columns = [vec![time(), Column::new("stratum", Form::Text)], Column::all(found.name.variable(), each)];
            let name = [found.name.component(), found.name.variable()].map(String::from);
            parts.push(Part { name, columns: columns.concat(), source: Source::Strata(place) });
            continue;
        }
        let (name, own) = found.each().map_or_else(|| (parts[0].name.clone(), found.name.to_string()), |_| home(found));
        let at = parts.iter().position(|part| part.name == name).unwrap_or_else(|| {
            parts.push(Part {
                name,
                columns: vec![time(), Column::new("id", Form::Int)],
                source: Source::Agents(Vec::new()),
            });
            parts.len() - 1
        });
        let ty = found.each().unwrap_or(found.ty());
        if let Part { columns, source: Source::Variables(saved) | Source::Agents(saved), .. } = &mut parts[at] {
            columns.extend(Column::all(&own, ty));
            saved.push((place, ty));
        }
    }
    for (place, kept) in run.save.records(&run.save_at, &problem.plan)?.into_iter().enumerate() {
        let name = [kept.name.component(), kept.name.variable()].map(String::from);
        parts.push(Part { name, columns: kept.table.columns, source: Source::Records(place) });
    }
    if parts.len() + shown.len() > 1 && parts[0].columns.len() == 1 {
        parts.remove(0);
    }
    Ok(parts)
}

impl TidyTables {
    pub(super) fn new(study: &Study, output: &Output) -> Result<Self> {
        let saved = study.run.save.locate(&study.problem.plan)?;
        let shown = if output.is_series() { subjects(&saved) } else { Vec::new() };
        let (mut parts, with_replicate) = (parts(study, &saved, &shown)?, study.replicates > 1);
        let frames = output.is_series().then(|| Frames::new(study, output, shown)).transpose()?;
        if output.is_stream() && parts.len() > 1 {
            let left_out: Vec<_> = parts.drain(1..).map(|part| part.name[1].clone()).collect();
            crate::log!(LogType::Warning, "a pipe takes one table, so `{}` is left out", left_out.join("`, `"));
        }
        let name = |Part { name: [component, own], .. }: &Part| match parts
            .iter()
            .filter(|other| other.name[1] == *own)
            .count()
        {
            count if count == 1 || component.is_empty() => own.clone(),
            _ => format!("{component}.{own}"),
        };
        let beside: Vec<_> = parts[usize::from(frames.is_none())..].iter().map(name).collect();
        let files: Vec<_> = frames
            .is_none()
            .then(|| output.clone())
            .into_iter()
            .chain(beside.iter().map(|name| output.table(name)))
            .collect();
        parts
            .iter_mut()
            .filter(|_| with_replicate)
            .for_each(|part| part.columns.insert(0, Column::new("rep", Form::Int)));
        let parts = parts.into_iter().zip(files).collect();
        Ok(Self { parts, beside, writers: Vec::new(), frames, with_replicate, last: None, next_flush: Instant::now() })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = std::path::PathBuf> {
        self.frames
            .iter()
            .map(|frames| frames.index.clone())
            .chain(self.parts.iter().map(|(_, output)| output.path.clone()))
    }

    /// The names of all columns, by which to tell that a run saves what an earlier one did.
    pub(super) fn headers(&self) -> Vec<String> {
        self.parts.iter().flat_map(|(part, _)| &part.columns).map(|column| column.name.clone()).collect()
    }

    /// Reopens the files at their positions in a checkpoint. Returns `false` if they have changed before those
    /// positions.
    pub(super) fn reopen(&mut self, claim: &Claim, bookmarks: &[Bookmark], last: Option<f64>) -> bool {
        let reopened =
            self.parts.iter().zip(bookmarks).map(|((_, output), &at)| TableWriter::reopen(claim, &output.path, at));
        let Some(writers) =
            reopened.collect::<Option<Vec<_>>>().filter(|all| all.len() == self.parts.len() && self.frames.is_none())
        else {
            return false;
        };
        (self.writers, self.last) = (writers, last);
        true
    }

    /// Once the run has started, cuts reopened files back to their checkpoint, and creates the other files.
    pub(super) fn open(&mut self, claim: &Claim) -> Result {
        self.writers.iter_mut().try_for_each(TableWriter::cut)?;
        for (part, output) in &self.parts[self.writers.len()..] {
            self.writers.push(TableWriter::growing(claim, output, &part.columns)?);
        }
        self.frames.iter_mut().try_for_each(|frames| frames.open(claim))
    }

    pub(super) fn append(&mut self, solution: &Solution) -> Result {
        let (times, lead) =
            (solution.times(), Vec::from_iter(self.with_replicate.then(|| solution.replicate().into())));
        // A run that is resumed saves again the row that it starts on.
        let first =
            self.last.map_or(0, |last| times.partition_point(|&time| !Tolerance { start: 0.0 }.before(last, time)));
        let mut row: Vec<Value> = Vec::new();
        for ((part, _), writer) in self.parts.iter().zip(&mut self.writers) {
            let mut write = |fill: &mut dyn FnMut(&mut Vec<Value>)| {
                row.clone_from(&lead);
                fill(&mut row);
                writer.push(&row)
            };
            match &part.source {
                Source::Records(place) => {
                    // In the last stretch of a run, the records are out of the solution.
                    solution
                        .records
                        .get(*place)
                        .into_iter()
                        .flat_map(|kept| kept.table.rows())
                        .try_for_each(|cells| write(&mut |row| row.extend_from_slice(&cells)))?;
                }
                Source::Variables(saved) => (first..times.len()).try_for_each(|k| {
                    write(&mut |row| {
                        row.push(times[k].into());
                        saved.iter().for_each(|&(place, ty)| solution.columns[place].fill(k, ty, row));
                    })
                })?,
                Source::Strata(place) => (first..times.len()).try_for_each(|k| {
                    let Value::Strata(strata) = solution.columns[*place].get(k) else { return Ok(()) };
                    let mut strata = strata.iter();
                    strata.try_for_each(|(label, value)| {
                        write(&mut |row| row.extend([times[k].into(), label.into(), value.clone()]))
                    })
                })?,
                Source::Field(place) => (first..times.len()).try_for_each(|k| {
                    let Value::Field(field) = solution.columns[*place].get(k) else { return Ok(()) };
                    field.values.iter().enumerate().try_for_each(|(at, &value)| {
                        let center = field.layout.center(field.layout.cell(at));
                        let cells = [&[times[k]], &center[..field.layout.dimensions], &[value]];
                        write(&mut |row| row.extend(cells.into_iter().flatten().map(|&cell| Value::Float(cell))))
                    })
                })?,
                Source::Agents(saved) => (first..times.len()).try_for_each(|k| {
                    let lanes: Vec<_> =
                        saved.iter().map(|&(place, ty)| (solution.columns[place].lane(k), ty)).collect();
                    ids(lanes.iter().filter_map(|&(lane, _)| lane)).into_iter().enumerate().try_for_each(|(at, id)| {
                        write(&mut |row| {
                            row.extend([times[k].into(), id.into()]);
                            lanes.iter().for_each(|&(lane, ty)| fill(lane, at, id, ty, row));
                        })
                    })
                })?,
            }
        }
        self.frames
            .iter_mut()
            .try_for_each(|frames| (first..times.len()).try_for_each(|k| frames.append(solution, k)))?;
        self.last = times[first..].last().copied().or(self.last);
        if Instant::now() >= self.next_flush {
            self.next_flush = Instant::now() + Duration::from_secs(1);
            self.writers.iter_mut().try_for_each(TableWriter::flush)?;
            self.frames.iter().try_for_each(Frames::flush)?;
        }
        Ok(())
    }

    /// Each file's current position, for a checkpoint. It is empty unless all are CSV files, since only those can be
    /// resumed.
    pub(super) fn bookmarks(&mut self) -> Result<Vec<Bookmark>> {
        let lasting = self.parts.iter().all(|(_, output)| !output.is_parquet() && !output.is_stream());
        self.writers.iter_mut().filter(|_| lasting).map(TableWriter::bookmark).collect()
    }

    /// Finishes every file, even if one fails.
    pub(super) fn finish(&mut self) -> Result {
        let frames = self.frames.iter_mut().map(Frames::finish);
        self.writers.drain(..).map(TableWriter::finish).chain(frames).collect::<Vec<_>>().into_iter().collect()
    }
}

/// A Parquet file cannot be read without its footer, so the files are finished even after a panic.
impl Drop for TidyTables {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// Every id that any lane has, in order.
pub(super) fn ids<'a>(lanes: impl Iterator<Item = LaneRef<'a>>) -> Vec<AgentId> {
    let mut all: Vec<AgentId> = Vec::new();
    for lane in lanes {
        if all != lane.ids {
            all.extend(lane.ids);
            all.sort();
            all.dedup();
        }
    }
    all
}

/// Adds to `row` the cells of one agent's value. `guess` is its likely index in the lane.
fn fill(lane: Option<LaneRef<'_>>, guess: usize, id: AgentId, ty: Type, row: &mut Vec<Value>) {
    match lane.and_then(|lane| Some((lane, lane.place_of(id, guess)?))) {
        Some((lane, at)) => lane.items.fill(at, ty, row),
        None => Column::fill(&Value::Missing, ty, row),
    }
}
