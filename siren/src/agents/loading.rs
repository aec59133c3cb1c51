//! Agents and edges from CSV files.

use std::fmt::Display;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::{Agent, Population, Space};
use crate::agents::space::{Label, Link, Network};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::parsed::read_once;
use crate::data::files::{Cells, Line, Place, Sheet, Source, places};
use crate::data::value::{AgentId, Type, Value, Variable};

const BATCH: usize = 512;
const FROM: [&str; 2] = ["from", "source"];
const TO: [&str; 2] = ["to", "target"];
const LABEL: [&str; 2] = ["label", "layer"];

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Adds an agent for each row of a CSV file. A column `id`, or `farm id` for a `Farm`, gives the agents' ids, which
    /// otherwise count up.
    ///
    /// Each field is read from the column with its name, or with that in its `#[agent(column = "..")]`. A vector
    /// takes columns such as `vel.x` and `vel.y`, and the position also plain `x` and `y`. A field that is an `Option`
    /// or has an `#[agent(default)]` needs no column, and its cells may be empty. `docs/running/files.md` has the
    /// format.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Farm { cattle: u32 }
    /// # let path = std::env::temp_dir().join(format!("siren-farms-{}.csv", std::process::id()));
    /// std::fs::write(&path, "id,cattle\n7,120\n9,45\n").unwrap();
    /// let mut farms = Population::<Farm>::default();
    /// farms.load(&path)?;
    /// assert_eq!(farms.get(AgentId::new(9)).unwrap().cattle, 45);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If anything in the file is wrong or ambiguous. The message has its file, line and column, and the agents of
    /// earlier rows stay added.
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result {
        if !self.is_empty() || self.acting().is_some() {
            return self.read_file(path.as_ref());
        }
        read_once(path.as_ref(), &self.clone(), self, |agents| agents.read_file(path.as_ref()))
    }

    fn read_file(&mut self, path: &Path) -> Result {
        let AgentFile { sheet, ids, places } = AgentFile::open(path, A::NAME, A::SOURCES, A::LANES)?;
        let Some(column) = ids else {
            return sheet.each(|line| {
                let agent = A::from_row(&Cells { line, places: &places })?;
                self.spawn(agent).map(drop).map_err(|error| sheet.error(line.at(), None, error))
            });
        };
        // Ids are claimed in batches, so that their cache misses overlap.
        let mut batch = Vec::with_capacity(BATCH);
        let outcome = sheet.each(|line| {
            batch.push((line.at(), line.get(column)?, A::from_row(&Cells { line, places: &places })?));
            if batch.len() == BATCH { self.enrol(&mut batch, &sheet, column) } else { Ok(()) }
        });
        self.enrol(&mut batch, &sheet, column).and(outcome)
    }

    /// Adds a batch of agents. Each comes with the offset of its row, for error messages, and its id.
    fn enrol(&mut self, batch: &mut Vec<(usize, AgentId, A)>, sheet: &Sheet, column: usize) -> Result {
        let refused = batch
            .iter()
            .enumerate()
            .find_map(|(k, &(at, id, _))| Some((k, sheet.error(at, Some(column), self.issued.claim(id).err()?))));
        batch.truncate(refused.as_ref().map_or(batch.len(), |&(k, _)| k));
        for (at, id, agent) in batch.drain(..) {
            self.reserve(1)?;
            self.prepare();
            self.space
                .admit(&agent)
                .and_then(|()| self.insert(id, None, agent))
                .map_err(|error| sheet.error(at, None, error))?;
        }
        refused.map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl<A: Agent, L: Label> Population<A, Network<L>> {
    /// Adds an edge for each row of a CSV file, whose columns `from` and `to`, or `source` and `target`, are ids.
    ///
    /// A column `weight` is optional. If edges have labels, they are in the column `label` or `layer`. An edge may be listed
    /// again, such as from its other end, with the same weight and label. Such a repeat is dropped, as is an edge from
    /// a node to itself, and the log says how many were.
    ///
    /// Lines that start with `#` or `%` are comments. With no header, the first two columns are the ends, and a third
    /// that no comment names is the weight.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// # let path = std::env::temp_dir().join(format!("siren-contacts-{}.csv", std::process::id()));
    /// std::fs::write(&path, "from,to,weight\n0,1,2.5\n1,2,0.5\n").unwrap();
    /// town.load_edges(&path)?;
    /// assert_eq!(town.link_between(AgentId::new(0), AgentId::new(1)).unwrap().weight, 2.5);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If anything in the file is wrong, such as an edge to an unknown id. The message has its file, line and column.
    pub fn load_edges(&mut self, path: impl AsRef<Path>) -> Result {
        let (before, mut graph) = ((self.space, self.index.clone(), self.ids.clone()), std::mem::take(&mut self.index));
        let outcome = read_once(path.as_ref(), &before, &mut graph, |graph| {
            std::mem::swap(graph, &mut self.index);
            let outcome = self.read_edges(path.as_ref());
            std::mem::swap(graph, &mut self.index);
            outcome
        });
        self.index = graph;
        outcome.map(|()| self.tidy())
    }

    fn read_edges(&mut self, path: &Path) -> Result {
        let (file, mut repeats) = (EdgeFile::open(path, L::LABEL)?, 0);
        let loops = file.each(|line, [a, b], link: Link<L>| {
            file.check_ends(line, [a, b], |id| self.find(id).map(drop))?;
            let said = (link.weight, link.label.label_value());
            if self.link_with(a, b, link).map_err(|error| file.error(line, error))? {
                return Ok(());
            } else if self.link_between(a, b).is_some_and(|link| (link.weight, link.label.label_value()) != said) {
                let advice =
                    if L::LABEL.is_some() { "; for a pair that meets in several layers, use `Contacts`" } else { "" };
                return Err(
                    file.error(line, format!("{a} and {b} are already linked, with another weight or label{advice}"))
                );
            }
            repeats += 1;
            Ok(())
        })?;
        file.report(loops, repeats);
        Ok(())
    }
}

/// A list of agents, and which of its columns hold their ids and their fields.
struct AgentFile {
    sheet: Sheet,
    ids: Option<usize>,
    places: Vec<Place>,
}

impl AgentFile {
    fn open(path: &Path, name: &str, sources: &[Source], lanes: &[Variable]) -> Result<Self> {
        let headers: Vec<_> = sources.iter().zip(lanes).flat_map(|(source, lane)| source.headers(lane)).collect();
        let own_id = format!("{} id", name.to_lowercase());
        let id_headers = ["id", &own_id];
        let sheet = Sheet::open(path, &headers.iter().map(String::as_str).chain(id_headers).collect::<Vec<_>>())?;
        let ids = sheet.find(&id_headers)?;
        let places = places(sources, lanes, &sheet, "mark the field `#[agent(default)]`")?;
        if ids.is_none() {
            sheet.warn_of_absent("id", |header| header.ends_with("id"));
        }
        Ok(Self { sheet, ids, places })
    }
}

/// A list of edges, and which of its columns hold what.
pub(super) struct EdgeFile<'a> {
    path: &'a Path,
    sheet: Sheet,
    ends: [usize; 2],
    weights: Option<usize>,
    labels: Option<(usize, Type)>,
}

impl<'a> EdgeFile<'a> {
    pub(super) fn open(path: &'a Path, label: Option<Type>) -> Result<Self> {
        let sheet = Sheet::open_edges(path, &[&FROM[..], &TO, &["weight"], &LABEL].concat())?;
        let (ends, weights) = ([sheet.require(&FROM)?, sheet.require(&TO)?], sheet.find(&["weight"])?);
        let labels = label.map(|ty| sheet.require(&LABEL).map(|column| (column, ty))).transpose()?;
        if weights.is_none() {
            sheet.warn_of_absent("weight", |_| true);
        }
        if sheet.lacks_header() && sheet.headers().len() > 2 {
            let rest =
                if weights.is_some() { "the third is taken for the weight" } else { "only the first two are read" };
            crate::log!(LogType::Info, "`{}` has no header above its columns, and {rest}", path.display());
        }
        Ok(Self { path, sheet, ends, weights, labels })
    }

    /// Visits each edge, and returns how many it left out because they go from a node to itself.
    pub(super) fn each<L: Label>(
        &self,
        mut visit: impl FnMut(&Line<'_>, [AgentId; 2], Link<L>) -> Result,
    ) -> Result<usize> {
        // A file has few labels, so each spelling is interpreted once.
        let (mut loops, mut known) = (0, FxHashMap::<String, L>::default());
        self.sheet.each(|line| {
            let ends = [line.get(self.ends[0])?, line.get(self.ends[1])?];
            if ends[0] == ends[1] {
                loops += 1;
                return Ok(());
            }
            let weight = self.weights.map_or(Ok(1.0), |column| line.get(column))?;
            let label = match self.labels {
                None => L::from_label(&Value::Missing)?,
                Some((column, ty)) => match known.get(line.text(column)) {
                    Some(label) => label.clone(),
                    None => {
                        let label =
                            L::from_label(&line.value(column, ty)?).map_err(|error| line.error(column, error))?;
                        known.extend((known.len() < 256).then(|| (line.text(column).to_owned(), label.clone())));
                        label
                    }
                },
            };
            visit(line, ends, Link { weight, label })
        })?;
        Ok(loops)
    }

    /// Fails at the cell of the first end that `check` refuses.
    #[inline]
    pub(super) fn check_ends(&self, line: &Line<'_>, ends: [AgentId; 2], check: impl Fn(AgentId) -> Result) -> Result {
        ends.into_iter()
            .zip(self.ends)
            .try_for_each(|(id, column)| check(id).map_err(|error| line.error(column, error)))
    }

    pub(super) fn error(&self, line: &Line<'_>, message: impl Display) -> Error {
        line.error(self.ends[1], message)
    }

    /// Logs what has been left out.
    pub(super) fn report(&self, loops: usize, repeats: usize) {
        let dropped =
            [(loops, "from a node to itself"), (repeats, "listed again")].into_iter().filter(|&(count, _)| count > 0);
        let dropped: Vec<_> =
            dropped.map(|(count, why)| format!("{count} edge{} {why}", if count == 1 { "" } else { "s" })).collect();
        if !dropped.is_empty() {
            crate::log!(LogType::Info, "`{}`: dropped {}", self.path.display(), dropped.join(" and "));
        }
        self.sheet.mention_totals();
    }
}
