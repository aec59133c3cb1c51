//! The ranks of an MPI job. The first rank keeps the queue and the files, and every thread of every rank asks it for
//! runs.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mpi::datatype::Equivalence;
use mpi::environment::{Threading, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::workers::{Exchange, Work, serve};
use crate::base::error::{Error, Result, guarded};
use crate::base::store::{Reader, Stored, Writer};

/// The processes that `mpirun` or `srun` started, for [`Study::on`](crate::Study::on).
///
/// Make the cluster in `main`, and keep it there: MPI ends when the last clone is dropped, which must happen on the
/// thread that made the cluster.
///
/// If one rank returns or panics, the others get an error at their next study, and so the job ends.
///
/// ```no_run
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// let cluster = siren::Cluster::join()?;
/// let study = Study::new(Walk::default(), Run::steps(100).seed(1)).replicates(1_000).on(&cluster);
/// let swept = study.sweep(&Sweep::default())?;
/// assert_eq!(swept.tally.done, 1_000);
/// if cluster.is_leader() {
///     swept.summary.save("summary.csv")?;
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Cluster {
    _membership: Arc<Membership>,
    rank: i32,
    ranks: i32,
}

/// The statuses that a rank can report in a [`roll_call`].
const READY: u8 = 0;
const FAILED: u8 = 1;
const LEAVING: u8 = 2;

/// Sends this rank's status to all ranks, waits for theirs, and returns the statuses in order of rank.
fn roll_call(own: u8) -> Vec<u8> {
    let world = SimpleCommunicator::world();
    let mut all = vec![READY; world.size() as usize];
    world.all_gather_into(&own, &mut all[..]);
    all
}

struct Membership {
    _universe: Universe,
}

/// `MPI_Finalize` waits for every rank, and the others might be waiting for this one in a [`roll_call`]. So a rank that
/// leaves answers roll calls until all the others are leaving too.
impl Drop for Membership {
    fn drop(&mut self) {
        while roll_call(LEAVING).iter().any(|&answer| answer != LEAVING) {}
    }
}

/// Ends every rank, after an error that cannot be sent to the other ranks.
fn abort(error: &Error) -> ! {
    let world = SimpleCommunicator::world();
    eprintln!("error: on rank {}: {error:?}", world.rank());
    world.abort(1)
}

/// Does `work`, and aborts the job if it panics, since the other ranks would wait for ever.
fn or_abort(work: impl FnOnce()) {
    let outcome = guarded(|| {
        work();
        Ok(())
    });
    outcome.unwrap_or_else(|error| abort(&error));
}

/// The size in bytes of each piece of a message, which is split because MPI counts in 32 bits. The last piece is
/// shorter, and may be empty.
const PIECE: usize = 1 << 24;

fn send(rank: i32, message: &impl Stored) {
    let (bytes, world) = (Writer::whole(message).unwrap_or_else(|error| abort(&error)), SimpleCommunicator::world());
    for start in (0..=bytes.len()).step_by(PIECE) {
        world.process_at_rank(rank).send(&bytes[start..bytes.len().min(start + PIECE)]);
    }
}

/// The next message from one rank or from any, and its sender. MPI's own wait would keep a core busy.
fn receive<T: Stored>(mut from: Option<i32>) -> (T, i32) {
    let (world, mut pause, mut bytes) = (SimpleCommunicator::world(), Duration::from_micros(10), Vec::new());
    loop {
        let waiting = match from {
            Some(rank) => world.process_at_rank(rank).immediate_matched_probe(),
            None => world.any_process().immediate_matched_probe(),
        };
        let Some((message, status)) = waiting else {
            std::thread::sleep(pause);
            pause = (pause + pause / 4).min(Duration::from_millis(2));
            continue;
        };
        let (start, length) = (bytes.len(), status.count(u8::equivalent_datatype()) as usize);
        bytes.resize(start + length, 0_u8);
        message.matched_receive_into(&mut bytes[start..]);
        from = Some(status.source_rank());
        if length < PIECE {
            let unlike = |_| {
                abort(&Error::new(
                    "a message makes no sense; every rank must run the same program, with the same calls",
                ))
            };
            return (Reader::whole(&bytes).unwrap_or_else(unlike), status.source_rank());
        }
    }
}

/// Refuses a world of one rank that is one of several tasks, as when `srun` has no plug-in for this MPI library.
fn check_world(ranks: i32) -> Result {
    let tasks = |name| std::env::var(name).ok()?.parse::<u32>().ok().map(|count| (name, count));
    match ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"].into_iter().find_map(tasks) {
        Some((name, count @ 2..)) if ranks == 1 => Err(Error::usage(format!(
            "`{name}` says that this is one of {count} tasks, but MPI sees no other, so each would do all the work; start them with \
             this library's `mpirun`, or with `srun --mpi=pmix`"
        ))),
        _ => Ok(()),
    }
}

impl Cluster {
    /// Starts MPI. With no `mpirun`, the cluster is this process alone.
    ///
    /// See [`Cluster`] for an example.
    ///
    /// # Errors
    /// If MPI has been started before, does not support `MPI_THREAD_SERIALIZED`, or sees only this one of the job's
    /// several tasks.
    pub fn join() -> Result<Self> {
        let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized)
            .ok_or_else(|| Error::usage("MPI has already been started in this process"))?;
        if threading < Threading::Serialized {
            return Err(Error::new("this MPI library does not support MPI_THREAD_SERIALIZED"));
        }
        let (rank, ranks) = (universe.world().rank(), universe.world().size());
        check_world(ranks).map(|()| Self { _membership: Arc::new(Membership { _universe: universe }), rank, ranks })
    }

    /// Whether this is the first rank. Every rank gets a study's results, and only the first should print or save them.
    ///
    /// See [`Cluster`] for an example.
    pub fn is_leader(&self) -> bool {
        self.rank == 0
    }

    /// Returns `outcome` if all ranks succeeded. Otherwise it fails on every rank, with the error of the first rank
    /// that failed or the news that a rank has left.
    pub(crate) fn fail_on_all_ranks<T>(&self, outcome: Result<T>) -> Result<T> {
        let answers = roll_call(if outcome.is_ok() { READY } else { FAILED });
        let first = |wanted: u8| answers.iter().position(|&answer| answer == wanted).map(|rank| rank as i32);
        match (first(FAILED), first(LEAVING)) {
            (Some(first), _) if first == self.rank => {
                let failure = outcome.as_ref().map(drop).map_err(Error::clone);
                let others = (0..self.ranks).filter(|&rank| rank != first && answers[rank as usize] != LEAVING);
                others.for_each(|rank| send(rank, &failure));
                outcome
            }
            (Some(first), _) => {
                receive::<Result>(Some(first)).0.map_err(|error| error.within(format!("on rank {first}"))).and(outcome)
            }
            (None, Some(first)) => Err(Error::new(format!("rank {first} has left the job"))),
            (None, None) => outcome,
        }
    }

    /// Calls `lead` on the first rank while the other ranks do `work` for it, and returns its outcome on every rank.
    ///
    /// The leader sends the others `false` for each queue that it opens, and at the end `true` and the outcome.
    pub(super) fn lead<J: Stored, R: Stored, T: Stored>(
        &self,
        work: Work<'_, J, R>,
        lead: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.fail_on_all_ranks(Ok(()))?;
        if self.is_leader() {
            let outcome = guarded(lead);
            for rank in 1..self.ranks {
                send(rank, &true);
                send(rank, &outcome);
            }
            return outcome;
        }
        loop {
            if let (true, _) = receive(Some(0)) {
                return receive(Some(0)).0;
            }
            let turn = Mutex::new(());
            or_abort(|| {
                serve(work, &|done| {
                    let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
                    send(0, &Some(done));
                    receive(Some(0)).0
                })
            });
            send(0, &None::<()>);
        }
    }

    /// On the leader, works on a queue, and hands jobs to the other ranks until each has said that it is done.
    pub(super) fn direct<J: Stored, R: Stored>(&self, work: Work<'_, J, R>, exchange: Exchange<'_, J, R>) {
        (1..self.ranks).for_each(|rank| send(rank, &false));
        let mut busy = self.ranks - 1;
        std::thread::scope(|scope| {
            scope.spawn(move || {
                or_abort(|| {
                    while busy > 0 {
                        match receive(None) {
                            (Some(done), rank) => send(rank, &exchange(done)),
                            (None, _) => busy -= 1,
                        }
                    }
                })
            });
            serve(work, exchange);
        });
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster(rank {} of {})", self.rank, self.ranks)
    }
}
