//! Running jobs on threads.
//!
//! All of Siren's parallel work goes through [`for_each_index`], which is not generic. Rayon's iterators would be
//! compiled again for every closure, and that took a fifth of a model's build.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::base::scope::Scope;

/// How many threads the jobs are shared among.
pub(crate) fn threads() -> usize {
    rayon::current_num_threads()
}

/// Calls `job` with each number below `count`. A lone job runs on the calling thread.
pub(crate) fn for_each_index(count: usize, job: &(dyn Fn(usize) + Sync)) {
    let job = |k| {
        crate::base::cancel::poll();
        job(k);
    };
    if count < 2 || threads() == 1 {
        (0..count).for_each(job);
    } else {
        let scope = Scope::current();
        (0..count).into_par_iter().with_max_len(1).for_each(|k| {
            let _entered = scope.clone().enter();
            job(k);
        });
    }
}

/// Where a job finds its item or leaves its result. No other job looks there, so the lock is never contended.
struct Slot<T>(Mutex<Option<T>>);

impl<T> Slot<T> {
    fn replace(&self, new: Option<T>) -> Option<T> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), new)
    }

    fn take(&self) -> T {
        self.replace(None).expect("each slot is filled once, and then emptied once")
    }
}

/// Makes a job of each item. An item should be at least several microseconds of work.
pub(crate) fn for_each<T: Send>(items: impl IntoIterator<Item = T>, job: impl Fn(T) + Sync) {
    for_each_dyn(&mut items.into_iter(), &job);
}

fn for_each_dyn<T: Send>(items: &mut dyn Iterator<Item = T>, job: &(dyn Fn(T) + Sync)) {
    if items.size_hint().1.is_some_and(|most| most < 2) || threads() == 1 {
        return items.for_each(job);
    }
    let slots: Vec<_> = items.map(|item| Slot(Mutex::new(Some(item)))).collect();
    for_each_index(slots.len(), &|k| job(slots[k].take()));
}

/// Like [`for_each`], and returns the jobs' results in the order of the items.
pub(crate) fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, job: impl Fn(T) -> R + Sync) -> Vec<R> {
    let slots: Vec<_> = items.into_iter().map(|item| Slot(Mutex::new(Some(item)))).collect();
    map_indices(slots.len(), &|k| job(slots[k].take()))
}

/// The result of `job` for each number below `count`, in order.
pub(crate) fn map_indices<R: Send>(count: usize, job: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    let slots: Vec<_> = (0..count).map(|_| Slot(Mutex::new(None))).collect();
    for_each_index(count, &|k| drop(slots[k].replace(Some(job(k)))));
    slots.iter().map(Slot::take).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_done_once_and_results_keep_their_order() {
        for (threads, len) in [(1, 5), (3, 0), (3, 1), (3, 1000)] {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let mut counts = vec![0; len];
                for_each(counts.chunks_mut(7), |chunk| chunk.iter_mut().for_each(|count| *count += 1));
                assert_eq!(counts, vec![1; len]);
                assert_eq!(map(0..len, |k| 2 * k), Vec::from_iter((0..len).map(|k| 2 * k)));
            });
        }
    }
}
