//! Inspecting one agent: finding it, and listing its values.

use glam::DVec3;

use crate::agents::AgentSet;
use crate::data::scene::Place;
use crate::data::value::{AgentId, Role, Selection, Value};
use crate::run::{Integrator, Located, Plan};

/// Where the user has pointed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pick {
    /// A place in the scene, and the furthest that an agent may be from it.
    Near(Place, f64),
    /// A node of a network. The viewer picks it, since only the viewer knows where nodes are drawn.
    Node(AgentId),
}

#[derive(Clone, Copy)]
pub(super) struct Chosen {
    component: usize,
    set: usize,
    id: AgentId,
}

pub(crate) struct Inspected {
    pub(crate) title: String,
    pub(crate) id: AgentId,
    pub(crate) spot: Option<DVec3>,
    /// The name and value of each thing that belongs to the agent. It is empty if the agent has died.
    pub(crate) rows: Vec<(String, Value)>,
}

fn lane(agents: &dyn AgentSet, lane: usize, id: AgentId) -> Option<Value> {
    agents.values(lane, Some(&Selection::One(id.get()))).into_values().pop()
}

impl Pick {
    pub(super) fn choose(self, run: &Integrator, plan: &Plan) -> Option<Chosen> {
        let sets =
            plan.entries.iter().enumerate().flat_map(|(i, entry)| (0..entry.variables.len()).map(move |k| (i, k)));
        let candidates = sets.filter_map(|(component, set)| {
            let agents = run.agent_set(component, set)?;
            let (distance, id) = match self {
                Self::Near(place, reach) => agents.nearest(place, reach)?,
                Self::Node(id) if agents.spot(id).is_some() => return None,
                Self::Node(id) => (0.0, lane(agents, 0, id).and(Some(id))?),
            };
            Some((distance, Chosen { component, set, id }))
        });
        candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, chosen)| chosen)
    }
}

impl Chosen {
    pub(super) fn inspect(self, run: &Integrator, plan: &Plan) -> Option<Inspected> {
        let Self { component, set, id } = self;
        let (agents, declaration) = (run.agent_set(component, set)?, &plan.entries[component].variables[set]);
        let lanes = declaration.lanes.iter().enumerate();
        let mut rows: Vec<_> = lanes.filter_map(|(k, it)| Some((it.name.to_owned(), lane(agents, k, id)?))).collect();
        // A `Duplicated` whose ids come from the agent's component has an instance for the agent.
        let follows = |other: usize| {
            let is_roll =
                |end: &Located| end.component == other && ["#ids", "#parents"].contains(&end.declaration.name);
            let mut connections = plan.connections.iter();
            connections
                .any(|it| it.outputs.iter().any(is_roll) && it.inputs.iter().any(|end| end.component == component))
        };
        for found in plan.variables() {
            let is_own =
                matches!(found.declaration.role, Role::State | Role::Output) && !found.declaration.is_special();
            if is_own
                && found.declaration.of_instances.is_some()
                && follows(found.component)
                && let Ok(Value::ById(each)) = run.read(&found)
            {
                rows.extend(each.get(id).map(|value| (found.name.to_string(), value.clone())));
            }
        }
        Some(Inspected { title: format!("{}[{}]", declaration.name, id.get()), id, spot: agents.spot(id), rows })
    }
}
