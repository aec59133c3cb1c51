//! What a run looked like between two steps.

use std::time::Duration;

use web_time::Instant;

use super::catalogue::Catalogue;
use super::inspect::Inspected;
use super::link::ViewRequest;
use super::plots::histogram;
use crate::data::scene::Scene;
use crate::data::value::Value;
use crate::run::{Integrator, Located};
use crate::view::chart::Chart;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Starting,
    Running,
    /// The run is paused between two steps.
    Held,
    /// The study has finished, and this is the last run's digest.
    Finished(u64),
    Failed(String),
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) phase: Phase,
    pub(crate) replicate: u64,
    pub(crate) steps: u64,
    pub(crate) time: f64,
    /// The progress of the whole study, from 0 to 1.
    pub(crate) progress: f64,
    /// Steps since the viewer opened, and when they were counted.
    pub(crate) total_steps: Option<(u64, Instant)>,
    /// The default speed in steps a second, which applies unless the user chooses another.
    pub(crate) pace: f64,
    pub(crate) engine: String,
    /// The value of each variable in [`Catalogue::results`].
    pub(crate) results: Vec<Value>,
    /// Each parameter's value, and the value that it will have after a restart if that differs.
    pub(crate) knobs: Vec<(Value, Option<Value>)>,
    /// Each component's time, time step and timescale, and how long it has taken.
    pub(crate) clocks: Vec<([f64; 3], Duration)>,
    pub(crate) scene: Option<Scene>,
    /// The histogram that is showing, with the index of its source.
    pub(crate) histogram: Option<(usize, Chart)>,
    pub(crate) inspected: Option<Inspected>,
}

impl Snapshot {
    /// A snapshot with the fields that come from the run alone, and are cheap to read.
    pub(super) fn of(run: &mut Integrator, catalogue: &Catalogue, wish: &ViewRequest) -> Self {
        let (costs, threads) = (run.costs().to_vec(), rayon::current_num_threads());
        let value = |found: &Located| run.read(found).unwrap_or(Value::Missing);
        let spread = wish.charted.iter().find(|&&k| catalogue.sources.get(k).is_some_and(|source| source.is_spread));
        let (seed, plural) = (run.solution().seed(), if threads == 1 { "" } else { "s" });
        Self {
            steps: run.steps(),
            time: run.time(),
            engine: format!(
                "seed {seed}, {}, {threads} thread{plural}",
                if run.is_on_gpu() { "GPU" } else { run.simd().name() }
            ),
            knobs: catalogue.knobs.iter().map(|knob| (value(&knob.found), None)).collect(),
            clocks: (0..).map(|i| run.clock(i)).take(costs.len()).zip(costs).collect(),
            scene: wish.scene.map(|focus| run.scene_in(focus)),
            histogram: spread.map(|&k| (k, histogram(&catalogue.sources[k], catalogue.sources[k].sample(run)))),
            ..Self::default()
        }
    }
}
