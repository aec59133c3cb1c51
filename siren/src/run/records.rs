//! Collecting the rows that components have pushed to their records.

use super::plan::Plan;
use super::{ConnectedVariable, Save, SaveAt};
use crate::base::error::Result;
use crate::data::value::{Table, Type, Value, Variable};

/// One `#[records]` field, and the rows that have been taken from it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SavedRecords {
    pub(crate) name: ConnectedVariable,
    pub(crate) table: Table,
    /// The position of the component, and of the table among that component's records.
    pub(super) source: [usize; 2],
    types: Vec<Type>,
}

impl SavedRecords {
    pub(super) fn push(&mut self, time: f64, values: &[Value]) {
        self.table.push_record(time, values, &self.types);
    }
}

impl Plan {
    /// Every table of records, with no rows.
    pub(super) fn records(&self) -> Vec<SavedRecords> {
        const INSTANCE: Variable =
            Variable::new::<crate::data::value::AgentId>("instance", crate::data::value::Role::Output);
        let mut all = Vec::new();
        for (i, entry) in self.entries.iter().enumerate() {
            let (tables, of_instances) = entry.records;
            for (k, declared) in tables.iter().enumerate() {
                let fields =
                    Vec::from_iter(of_instances.then_some(&INSTANCE).into_iter().chain(declared.lanes).copied());
                all.push(SavedRecords {
                    name: ConnectedVariable::new(&entry.name, declared.name),
                    table: Table::of_records(&fields),
                    source: [i, k],
                    types: fields.iter().map(|field| field.ty).collect(),
                });
            }
        }
        all
    }
}

/// The position in `all` of `component.table`, or of `table` where that is unique.
pub(super) fn find(all: &[SavedRecords], text: &str) -> Result<Option<usize>> {
    let position = |name: &ConnectedVariable| all.iter().position(|kept| kept.name == *name);
    let found = ConnectedVariable::resolve(text, all.iter().map(|kept| kept.name.component()), |name| {
        position(name).is_some()
    })?;
    Ok(found.as_ref().and_then(position))
}

impl Save {
    /// The records that a run keeps.
    pub(crate) fn records(&self, when: &SaveAt, plan: &Plan) -> Result<Vec<SavedRecords>> {
        let all = plan.records();
        match (self, when) {
            (Self::Only(names), _) => {
                let named = names.iter().map(|name| find(&all, name)).collect::<Result<Vec<_>>>()?;
                Ok(all
                    .into_iter()
                    .enumerate()
                    .filter(|(k, _)| named.contains(&Some(*k)))
                    .map(|(_, kept)| kept)
                    .collect())
            }
            (Self::None, _) | (_, SaveAt::Never) => Ok(Vec::new()),
            _ => Ok(all),
        }
    }
}
