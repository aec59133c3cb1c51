//! The course of the slots that `delay` looks back at.

use std::sync::Arc;

use crate::base::store::stored;

/// A solver's step is a polynomial of degree 4 or less, so this many evenly spaced samples give it exactly.
pub(super) const SAMPLES: usize = 5;
const PIECES_IN_CHUNK: usize = 256;

/// One solver step: its start and end, and each sample of the remembered slots in turn.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub(super) times: [f64; 2],
    pub(super) samples: Vec<f64>,
}

/// Pieces in the order of time. Clones share all but their latest.
#[derive(Clone, Debug, Default)]
pub(super) struct History(pub(super) Vec<Arc<Vec<Piece>>>);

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

    /// What one of the `remembered` slots held at a time. Past the last piece, it goes straight to its value `now`.
    pub(super) fn at(&self, remembered: &[usize], slot: usize, time: f64, [now, present]: [f64; 2]) -> f64 {
        let chunk = self.0.partition_point(|chunk| chunk[0].times[0] <= time).checked_sub(1).map(|at| &self.0[at]);
        let (Some(chunk), Ok(column)) = (chunk.filter(|_| time < now), remembered.binary_search(&slot)) else {
            return present;
        };
        let Piece { times: [from, to], samples } = &chunk[chunk.partition_point(|piece| piece.times[0] <= time) - 1];
        let sample = |k: usize| samples[k * remembered.len() + column];
        if time >= *to {
            return sample(SAMPLES - 1) + (present - sample(SAMPLES - 1)) * (time - to) / (now - to);
        }
        // Newton's forward differences.
        let (mut terms, at): ([f64; SAMPLES], _) =
            (std::array::from_fn(sample), (time - from) / (to - from) * (SAMPLES - 1) as f64);
        for order in 1..SAMPLES {
            (order..SAMPLES).rev().for_each(|k| terms[k] = (terms[k] - terms[k - 1]) / order as f64);
        }
        (0..SAMPLES).rev().fold(0.0, |value, k| terms[k] + value * (at - k as f64))
    }
}

stored!("Piece" for Piece { times, samples });
