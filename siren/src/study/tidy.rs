//! A run's rows as tidy tables: one of its variables, one for each population, and one for each set of strata or records.

use std::time::Duration;

use web_time::Instant;

use super::Study;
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
    /// The names of the tables that go beside the output, which are all but the first.
    pub(super) beside: Vec<String>,
    /// The open files. They are opened with the first rows, so that a run that cannot start destroys nothing.
    writers: Vec<TableWriter>,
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

fn parts(Study { problem, run, .. }: &Study) -> Result<Vec<Part>> {
    let time = || Column::new("t", Form::Double);
    let mut parts =
        vec![Part { name: Default::default(), columns: vec![time()], source: Source::Variables(Vec::new()) }];
    for (place, found) in run.save.locate(&problem.plan)?.iter().enumerate() {
        if let Some(each) = found.ty().of_each_stratum() {
            let columns = [vec![time(), Column::new("stratum", Form::Text)], Column::all(found.name.variable(), each)];
            let name = [found.name.component(), found.name.variable()].map(String::from);
            parts.push(Part { name, columns: columns.concat(), source: Source::Strata(place) });
            continue;
        }
        let (name, own) = found.each().map_or_else(|| (Default::default(), found.name.to_string()), |_| home(found));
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
    if parts.len() > 1 && parts[0].columns.len() == 1 {
        parts.remove(0);
    }
    Ok(parts)
}

impl TidyTables {
    pub(super) fn new(study: &Study, output: &Output) -> Result<Self> {
        let (mut parts, with_replicate) = (parts(study)?, study.replicates > 1);
        if output.is_stream() && parts.len() > 1 {
            let left_out: Vec<_> = parts.drain(1..).map(|part| part.name[1].clone()).collect();
            crate::log!(LogType::Warning, "a pipe takes one table, so `{}` is left out", left_out.join("`, `"));
        }
        let name = |Part { name: [component, own], .. }: &Part| match parts
            .iter()
            .filter(|other| other.name[1] == *own)
            .count()
        {
            1 => own.clone(),
            _ => format!("{component}.{own}"),
        };
        let beside: Vec<_> = parts[1..].iter().map(name).collect();
        let files: Vec<_> =
            std::iter::once(output.clone()).chain(beside.iter().map(|name| output.table(name))).collect();
        parts
            .iter_mut()
            .filter(|_| with_replicate)
            .for_each(|part| part.columns.insert(0, Column::new("rep", Form::Int)));
        let parts = parts.into_iter().zip(files).collect();
        Ok(Self { parts, beside, writers: Vec::new(), with_replicate, last: None, next_flush: Instant::now() })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = std::path::PathBuf> {
        self.parts.iter().map(|(_, output)| output.path.clone())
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
        let Some(writers) = reopened.collect::<Option<Vec<_>>>().filter(|all| all.len() == self.parts.len()) else {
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
        Ok(())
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
        self.last = times[first..].last().copied().or(self.last);
        if Instant::now() >= self.next_flush {
            self.next_flush = Instant::now() + Duration::from_secs(1);
            self.writers.iter_mut().try_for_each(TableWriter::flush)?;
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
        self.writers.drain(..).map(TableWriter::finish).collect::<Vec<_>>().into_iter().collect()
    }
}

/// A Parquet file cannot be read without its footer, so the files are finished even after a panic.
impl Drop for TidyTables {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// Every id that any lane has, in order.
fn ids<'a>(lanes: impl Iterator<Item = LaneRef<'a>>) -> Vec<AgentId> {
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

/// Adds to `row` the cells of one agent's value. The value is at index `guess`, unless the lanes select different
/// agents.
fn fill(lane: Option<LaneRef<'_>>, guess: usize, id: AgentId, ty: Type, row: &mut Vec<Value>) {
    let place = |ids: &[AgentId]| if ids.get(guess) == Some(&id) { Some(guess) } else { ids.binary_search(&id).ok() };
    match lane.and_then(|lane| Some((lane, place(lane.ids)?))) {
        Some((lane, at)) => lane.items.fill(lane.start + at, ty, row),
        None => Column::fill(&Value::Missing, ty, row),
    }
}
