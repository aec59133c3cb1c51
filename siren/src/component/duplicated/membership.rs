//! Which instances a `Duplicated` has, and what new ones start as.

use super::{Duplicated, in_instance};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::component::{Component, numbers};
use crate::data::value::{AgentId, ById, Highest, sort_ids};

/// The ids and parents of a `Duplicated`'s instances, and what new instances need.
#[derive(Clone, Default)]
pub(super) struct Membership {
    /// The instances' ids, in ascending order, which is also the order of the instances.
    pub(super) ids: Vec<AgentId>,
    pub(super) parents: Vec<Option<AgentId>>,
    /// How many instances were asked for at the start.
    pub(super) count: usize,
    pub(super) init_states: ById<Vec<f64>>,
    /// The ids of the instances that have not yet stepped.
    fresh: Vec<AgentId>,
    highest: Highest,
    /// The context for the `init` of new instances, once the run has started.
    ctx: Option<Context>,
}

impl Membership {
    pub(super) fn stepped(&mut self, ctx: &Context) {
        self.fresh.clear();
        self.resume(ctx);
    }

    pub(super) fn resume(&mut self, ctx: &Context) {
        self.ctx = Some(ctx.for_newcomers());
    }

    /// The index of an instance, or `None` if it has been removed. The index `near` is tried first, and is then moved
    /// past the result.
    #[inline]
    pub(super) fn place(&self, id: AgentId, near: &mut usize) -> Result<Option<usize>> {
        match if self.ids.get(*near) == Some(&id) { Ok(*near) } else { self.ids.binary_search(&id) } {
            Ok(place) => {
                *near = place + 1;
                Ok(Some(place))
            }
            Err(_) if self.highest.covers(id) => Ok(None),
            Err(_) => Err(Error::new(format!(
                "there is no instance with id {id}; if it is a new agent's, put the connector to `#ids` or `#parents` first"
            ))),
        }
    }
}

impl<C: Component> Duplicated<C> {
    pub(super) fn resize(&mut self, count: usize) -> Result {
        self.membership.count = count;
        let bytes = count as u128 * (size_of::<C>() as u128 + 48);
        crate::base::memory::check(bytes, format_args!("{count} instances of `{}`", C::NAME))?;
        self.set_members((0..count as u64).map(AgentId::new).collect(), vec![None; count])
    }

    pub(super) fn set_ids(&mut self, mut ids: Vec<AgentId>) -> Result {
        sort_ids(&mut ids);
        if let Some(pair) = ids.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::new(format!("the id {} is there twice", pair[0])));
        }
        let parents = vec![None; ids.len()];
        self.set_members(ids, parents)
    }

    /// Keeps the instances that are among `ids`, which must ascend, removes the others, and creates those that are new.
    pub(super) fn set_members(&mut self, ids: Vec<AgentId>, parents: Vec<Option<AgentId>>) -> Result {
        if ids != self.membership.ids {
            // Daughters are made first, since their mothers may be leaving.
            let (mut born, mut known) = (Vec::new(), self.membership.ids.clone().into_iter().peekable());
            for (&id, &parent) in ids.iter().zip(&parents) {
                while known.next_if(|&old| old < id).is_some() {}
                if known.peek() != Some(&id) {
                    let instance = self.newcomer(id, parent, &mut born).map_err(in_instance(id))?;
                    born.push((id, instance));
                }
            }
            self.membership.fresh.extend(born.iter().map(|(id, _)| id));
            sort_ids(&mut self.membership.fresh);
            born.iter().for_each(|(id, _)| self.membership.highest.raise(*id));
            self.merge(&ids, born);
        }
        (self.membership.ids, self.membership.parents) = (ids, parents);
        Ok(())
    }

    /// Leaves exactly one instance for each of `ids`. New ids are usually the highest, and then no other instance
    /// moves.
    fn merge(&mut self, ids: &[AgentId], born: Vec<(AgentId, C)>) {
        let (mut old, mut wanted, mut kept) = (self.membership.ids.iter(), ids.iter().peekable(), Vec::new());
        self.instances.retain(|_| {
            let id = old.next().expect("each instance has an id");
            while wanted.next_if(|&other| other < id).is_some() {}
            kept.extend(wanted.next_if_eq(&id));
            kept.last() == Some(id)
        });
        let settled = born.first().map_or(kept.len(), |(first, _)| kept.partition_point(|id| id < first));
        let later: ById<C> = kept.drain(settled..).zip(self.instances.drain(settled..)).chain(born).collect();
        self.instances.extend(later.into_values());
    }

    fn newcomer(&mut self, id: AgentId, parent: Option<AgentId>, born: &mut [(AgentId, C)]) -> Result<C> {
        let Some(ctx) = &mut self.membership.ctx else { return Ok(self.default.clone()) };
        ctx.enter(id);
        let mother = parent.and_then(|parent| match self.membership.ids.binary_search(&parent) {
            Ok(place) => Some(&mut self.instances[place]),
            Err(_) => born.binary_search_by_key(&parent, |(id, _)| *id).ok().map(|place| &mut born[place].1),
        });
        let mut instance = mother.as_deref().unwrap_or(&self.default).clone();
        match (mother, &self.division) {
            (Some(mother), Some(divide)) => divide(mother, &mut instance, ctx),
            (Some(_), None) => {}
            (None, _) => instance.init(ctx)?,
        }
        self.membership.init_states.get(id).map_or(Ok(()), |states| numbers::set(&mut instance, states))?;
        Ok(instance)
    }

    pub(super) fn set_init_states(&mut self, states: ById<Vec<f64>>) -> Result {
        self.membership.init_states = states;
        if self.membership.ctx.is_some() { self.apply_init_states() } else { Ok(()) }
    }

    fn apply_init_states(&mut self) -> Result {
        for &id in &self.membership.fresh {
            if let (Some(states), Ok(place)) =
                (self.membership.init_states.get(id), self.membership.ids.binary_search(&id))
            {
                numbers::set(&mut self.instances[place], states).map_err(in_instance(id))?;
            }
        }
        Ok(())
    }

    /// Initialises the instances that were made before the run.
    pub(super) fn start(&mut self, ctx: &mut Context) -> Result {
        if self.is_empty() && self.membership.count > 0 {
            self.resize(self.membership.count)?;
        }
        self.default.prepare(ctx, None)?;
        let mut own = ctx.for_newcomers();
        for (&id, instance) in self.membership.ids.iter().zip(&mut self.instances) {
            own.enter(id);
            instance
                .prepare(ctx, Some(&self.default))
                .and_then(|()| instance.init(&mut own))
                .map_err(in_instance(id))?;
        }
        if own.is_stopped() {
            ctx.stop();
        }
        (self.membership.ctx, self.membership.fresh) = (Some(own), self.membership.ids.clone());
        self.apply_init_states()
    }
}

stored!("Roll" for Membership { ids, parents, count, init_states, fresh, highest } with { ctx: None });
