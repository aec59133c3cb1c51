//! A run's rows as tidy tables: one of its variables, and one for each population, field, and set of strata or records.

use super::Study;
use super::frames::{Subject, cell_type};
use crate::base::error::Result;
use crate::data::value::{AgentId, Column, Form, LaneRef, Rows, Type, Value};
use crate::run::check::Place;
use crate::run::{Located, Solution};

/// Where the rows of a table come from. Saved variables are known by their place in the solution.
enum Source {
    Variables(Vec<(usize, Type)>),
    Agents(Vec<(usize, Type)>),
    Strata(usize),
    Field(usize),
    Records(usize),
}

pub(super) struct Part {
    /// The component, and the population or the records in it.
    pub(super) name: [String; 2],
    pub(super) columns: Vec<Column>,
    source: Source,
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
pub(super) fn subjects(saved: &[Located]) -> Vec<(String, Subject)> {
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
pub(super) fn parts(
    Study { problem, run, .. }: &Study,
    saved: &[Located],
    shown: &[(String, Subject)],
) -> Result<Vec<Part>> {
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
        let (name, own) = found.each().map_or_else(|| (parts[0].name.clone(), found.heading()), |_| home(found));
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

impl Part {
    /// The table's name, which has its component's only if another of `all` has the same.
    pub(super) fn name_among(&self, all: &[Self]) -> String {
        let [component, own] = &self.name;
        let is_unique = all.iter().filter(|other| other.name[1] == *own).count() == 1;
        if is_unique || component.is_empty() { own.clone() } else { format!("{component}.{own}") }
    }

    /// Writes the rows of a solution from its row `first`, each after the cells in `lead`.
    pub(super) fn write(&self, solution: &Solution, first: usize, lead: &[Value], writer: &mut impl Rows) -> Result {
        let times = solution.times();
        let mut row: Vec<Value> = Vec::new();
        let mut write = |fill: &mut dyn FnMut(&mut Vec<Value>)| {
            row.clear();
            row.extend_from_slice(lead);
            fill(&mut row);
            writer.push(&row)
        };
        match &self.source {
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
                let lanes: Vec<_> = saved.iter().map(|&(place, ty)| (solution.columns[place].lane(k), ty)).collect();
                ids(lanes.iter().filter_map(|&(lane, _)| lane)).into_iter().enumerate().try_for_each(|(at, id)| {
                    write(&mut |row| {
                        row.extend([times[k].into(), id.into()]);
                        lanes.iter().for_each(|&(lane, ty)| fill(lane, at, id, ty, row));
                    })
                })
            })?,
        }
        Ok(())
    }
}

/// The tables of one of a study's solutions, with their names, as [`Study::write`] would write them.
#[cfg(feature = "python")]
pub(crate) fn tables(study: &Study, solution: &Solution) -> Result<Vec<(String, crate::data::value::Table)>> {
    let parts = parts(study, &study.run.save.locate(&study.problem.plan)?, &[])?;
    let table = |part: &Part| {
        let types = match &part.source {
            Source::Records(place) => return Ok(solution.records[*place].table.clone()),
            Source::Variables(saved) | Source::Agents(saved) => saved.iter().map(|&(_, ty)| ty).collect(),
            Source::Strata(_) | Source::Field(_) => Vec::new(),
        };
        let mut table = crate::data::value::Table::ending_with(part.columns.clone(), &types);
        part.write(solution, 0, &[], &mut table).map(|()| table)
    };
    parts.iter().map(|part| Ok((part.name_among(&parts), table(part)?))).collect()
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
