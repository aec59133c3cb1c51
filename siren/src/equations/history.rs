//! The course of a solution, for delays to look back at.

use std::sync::Arc;

use super::pulses::margin;
use crate::base::error::Result;
use crate::base::store::stored;

/// A solver's step is a polynomial of degree 4 or less, so this many evenly spaced samples give it exactly.
pub(super) const SAMPLES: usize = 5;
const PIECES_IN_CHUNK: usize = 64;
/// A segment looks back over at most this many of the solver's steps, so that it misses nothing that they resolved.
const MOST_PIECES: usize = 4;
/// The shortest segments, as shares of the time step, for a delay that is tiny and for one that is zero.
const SHORTEST_SHARES: [f64; 2] = [1e-5, 1e-3];

/// One solver step: its start and end, and each sample of all the columns in turn.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub(super) times: [f64; 2],
    pub(super) samples: Vec<f64>,
}

impl Piece {
    /// Has `sample` append the columns at each of the piece's times.
    pub(super) fn new([from, to]: [f64; 2], mut sample: impl FnMut(f64, &mut Vec<f64>) -> Result) -> Result<Self> {
        let mut samples = Vec::new();
        for k in 0..SAMPLES - 1 {
            sample(from + (to - from) * k as f64 / (SAMPLES - 1) as f64, &mut samples)?;
        }
        sample(to, &mut samples).map(|()| Self { times: [from, to], samples })
    }

    /// The columns at one of the sampled times.
    pub(super) fn sample(&self, k: usize) -> &[f64] {
        let width = self.samples.len() / SAMPLES;
        &self.samples[k * width..][..width]
    }

    /// What a column held at a time before `now`. Past the piece's end, it goes straight to its `present` value.
    pub(super) fn at(&self, column: usize, time: f64, [now, present]: [f64; 2]) -> f64 {
        let ([from, to], mut terms): (_, [f64; SAMPLES]) =
            (self.times, std::array::from_fn(|k| self.sample(k)[column]));
        if time >= to {
            return terms[SAMPLES - 1] + (present - terms[SAMPLES - 1]) * (time - to) / (now - to);
        }
        // Newton's forward differences.
        for order in 1..SAMPLES {
            (order..SAMPLES).rev().for_each(|k| terms[k] = (terms[k] - terms[k - 1]) / order as f64);
        }
        let at = (time - from) / (to - from) * (SAMPLES - 1) as f64;
        (0..SAMPLES).rev().fold(0.0, |value, k| terms[k] + value * (at - k as f64))
    }
}

/// Pieces in the order of time. Clones share all but their latest.
#[derive(Clone, Debug, Default)]
pub(super) struct History(Vec<Arc<Vec<Piece>>>);

impl History {
    pub(super) fn push(&mut self, piece: Piece) {
        match self.0.last_mut().filter(|chunk| chunk.len() < PIECES_IN_CHUNK) {
            Some(chunk) => Arc::make_mut(chunk).push(piece),
            None => self.0.push(Arc::new(vec![piece])),
        }
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }

    /// The chunk of the last piece that starts by `time`, and its place there.
    fn find(&self, time: f64) -> Option<(usize, usize)> {
        let chunk = self.0.partition_point(|chunk| chunk[0].times[0] <= time).checked_sub(1)?;
        Some((chunk, self.0[chunk].partition_point(|piece| piece.times[0] <= time) - 1))
    }

    /// The last piece that starts by `time`.
    pub(super) fn piece(&self, time: f64) -> Option<&Piece> {
        self.find(time).map(|(chunk, place)| &self.0[chunk][place])
    }

    /// The pieces that start after `time`.
    fn after(&self, time: f64) -> impl Iterator<Item = &Piece> {
        let (chunk, place) = self.find(time).map_or((0, 0), |(chunk, place)| (chunk, place + 1));
        self.0[chunk..].iter().flat_map(|chunk| chunk.iter()).skip(place)
    }

    /// How far a segment from `from` may go with one delay. It stops where the delay reaches a jump in the solution.
    pub(super) fn segment_end(&self, from: f64, delay: f64, timestep: f64) -> f64 {
        let longest = (0.5 * delay).max(SHORTEST_SHARES[usize::from(delay == 0.0)] * timestep);
        let looked_at = from - delay + 4.0 * margin(from, delay);
        let mut before = self.piece(looked_at);
        let stop = self.after(looked_at).enumerate().find(|&(k, piece)| {
            let is_joined = before.replace(piece).is_some_and(|before| {
                let mut ends = before.sample(SAMPLES - 1).iter().zip(piece.sample(0));
                ends.all(|(left, right)| (left - right).abs() <= 1e-9 * left.abs())
            });
            !is_joined || k + 1 == MOST_PIECES
        });
        stop.map_or(f64::INFINITY, |(_, piece)| piece.times[0] + delay).min(from + longest)
    }

    /// Drops the whole chunks before the one that has `time`.
    pub(super) fn forget(&mut self, time: f64) {
        self.0.drain(..self.find(time).map_or(0, |(chunk, _)| chunk));
    }
}

impl FromIterator<Piece> for History {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        let mut history = Self::default();
        pieces.into_iter().for_each(|piece| history.push(piece));
        history
    }
}

stored!("Piece" for Piece { times, samples });
