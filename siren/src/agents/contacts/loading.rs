//! Layers of edges from a CSV file.

use std::path::Path;
use std::sync::Arc;

use super::{Builder, Clash, Contacts, Edges, Setting};
use crate::agents::loading::EdgeFile;
use crate::agents::{Agent, Population, Space};
use crate::base::error::{Error, Result};
use crate::base::parsed::read_once;
use crate::data::value::AgentId;

impl<L: Setting> Contacts<L> {
    /// Adds an edge for each row of a CSV file, whose columns `from` and `to` are the ids of `agents`, and whose column
    /// `layer` names the layer. A pair can be in several layers. The rest is as for [`Population::load_edges`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Choice, Clone, Copy, PartialEq)] enum Setting { Home, Work }
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut people = Population::<Person>::default();
    /// # people.spawn_batch(3, || Person { age: 30 })?;
    /// # let path = std::env::temp_dir().join(format!("siren-layers-{}.csv", std::process::id()));
    /// std::fs::write(&path, "from,to,layer\n0,1,home\n0,1,work\n1,2,work\n").unwrap();
    /// let mut contacts = Contacts::<Setting>::default();
    /// contacts.load(&path, &people)?;
    /// assert_eq!(contacts.edges().count(), 3);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If anything in the file is wrong, such as an edge to an unknown id. The message has its file, line and column, and
    /// no edge is added.
    pub fn load<A: Agent, S: Space<A>>(&mut self, path: impl AsRef<Path>, agents: &Population<A, S>) -> Result {
        self.load_among(path.as_ref(), agents.ids())
    }

    fn load_among(&mut self, path: &Path, ids: Vec<AgentId>) -> Result {
        let (before, mut edges) = ((self.is_directed, Arc::clone(&self.edges), ids), Arc::clone(&self.edges));
        read_once(path, &before, &mut edges, |edges| self.read(path, &before.2).map(|read| *edges = Arc::new(read)))?;
        self.edges = edges;
        Ok(())
    }

    fn read(&self, path: &Path, ids: &[AgentId]) -> Result<Edges<L>> {
        let (file, mut builder) = (EdgeFile::open(path, L::LABEL)?, Builder::new(self, ids.to_vec())?);
        let loops = file.each(|line, [from, to], link| {
            file.check_ends(line, [from, to], |id| builder.row(id).map(drop))?;
            builder.add(from, to, link).map_err(|error| file.error(line, error))
        })?;
        let listed = builder.batch.len();
        let edges = builder.finish().map_err(|clash| self.locate(&file, &clash))?;
        file.report(loops, listed - edges.len() / if self.is_directed { 1 } else { 2 });
        Ok(edges)
    }

    /// The error for the first row that gives the pair of a clash a second weight in some layer.
    fn locate(&self, file: &EdgeFile<'_>, clash: &Clash) -> Error {
        let mut pair = Self { is_directed: self.is_directed, ..Self::default() };
        let found = file.each(|line, [from, to], link| {
            if !(clash.ends.contains(&from) && clash.ends.contains(&to)) {
                return Ok(());
            }
            match self.link_between(from, to, link.label).or(pair.link_between(from, to, link.label)) {
                Some(known) if known.weight != link.weight => Err(file.error(line, clash.message())),
                _ => pair.link_with(from, to, link).map(drop),
            }
        });
        found.err().unwrap_or_else(|| Error::new(clash.message()))
    }
}
