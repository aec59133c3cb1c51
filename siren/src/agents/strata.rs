//! The members, counts, sums and means of a population by stratum.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Agent, Population, Space};
use crate::compute::{Summable, reduce};
use crate::data::value::{AgentId, Strata, Stratum};

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// The sum of `value` in each stratum, with the number of its agents, in the order of the keys.
    fn totals<'a, K: Stratum, V: Summable>(
        &'a self,
        stratum: impl Fn(A::Ref<'a>) -> K + Sync,
        value: impl Fn(A::Ref<'a>) -> V + Sync,
    ) -> Strata<(V::Sum, usize)> {
        let add = |mut all: FxHashMap<K, (V::Sum, usize)>, (key, (sum, count))| {
            let total = all.entry(key).or_default();
            *total = (total.0 + sum, total.1 + count);
            all
        };
        let chunk = |slots| {
            self.items(slots).map(|agent| (stratum(agent), (value(agent).widen(), 1))).fold(FxHashMap::default(), add)
        };
        let all = reduce(self.len(), chunk, |all, more| more.into_iter().fold(all, add));
        all.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect()
    }

    /// The ids of the agents that have each `key`, in id order. `None` is in no group. Agents of another population can use
    /// it to find those of their own household or place.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { household: u32 }
    /// # let mut people = Population::<Person>::default();
    /// people.spawn_all([7, 3, 7].map(|household| Person { household }))?;
    /// assert_eq!(people.group_by(|person| Some(person.household))[&7], [0, 2].map(AgentId::new));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn group_by<'a, K: Ord + Hash>(&'a self, key: impl Fn(A::Ref<'a>) -> Option<K>) -> BTreeMap<K, Vec<AgentId>> {
        let mut groups = FxHashMap::<K, Vec<AgentId>>::default();
        for (id, agent) in self.ids().into_iter().zip(self.iter()) {
            key(agent).into_iter().for_each(|key| groups.entry(key).or_default().push(id));
        }
        groups.into_iter().collect()
    }

    /// How many agents of each `stratum` pass `test`. Every stratum that has an agent is there, in the order of the keys.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8, is_ill: bool }
    /// # let mut people = Population::<Person>::default();
    /// people.spawn_all([(7, true), (9, true), (34, false)].map(|(age, is_ill)| Person { age, is_ill }))?;
    /// let by_decade = people.count_by(|person| person.age / 10 * 10, |person| person.is_ill);
    /// assert_eq!((by_decade.get(0), by_decade.get(30)), (Some(&2), Some(&0)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn count_by<'a, K: Stratum>(
        &'a self,
        stratum: impl Fn(A::Ref<'a>) -> K + Sync,
        test: impl Fn(A::Ref<'a>) -> bool + Sync,
    ) -> Strata<usize> {
        self.totals(stratum, test).map(|&(sum, _)| sum as usize)
    }

    /// Like [`count_by`](Self::count_by), for the [`sum`](Self::sum) of `value`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Farm { county: Category, cattle: u32 }
    /// # let mut farms = Population::<Farm>::default();
    /// farms.spawn_all([40, 60].map(|cattle| Farm { county: "Kent".into(), cattle }))?;
    /// assert_eq!(farms.sum_by(|farm| farm.county, |farm| farm.cattle).get("Kent"), Some(&100));
    /// assert_eq!(farms.mean_by(|farm| farm.county, |farm| farm.cattle).get("Kent"), Some(&Some(50.0)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sum_by<'a, K: Stratum, V: Summable>(
        &'a self,
        stratum: impl Fn(A::Ref<'a>) -> K + Sync,
        value: impl Fn(A::Ref<'a>) -> V + Sync,
    ) -> Strata<V::Sum> {
        self.totals(stratum, value).map(|&(sum, _)| sum)
    }

    /// Like [`count_by`](Self::count_by), for the [`mean`](Self::mean) of `value`. Each is `Some`, so that a stratum that
    /// has died out counts as missing and not as 0.
    ///
    /// See [`sum_by`](Self::sum_by) for an example.
    pub fn mean_by<'a, K: Stratum, V: Summable>(
        &'a self,
        stratum: impl Fn(A::Ref<'a>) -> K + Sync,
        value: impl Fn(A::Ref<'a>) -> V + Sync,
    ) -> Strata<Option<V::Mean>> {
        self.totals(stratum, value).map(|&(sum, count)| Some(V::mean(sum, count)))
    }
}
