//! The default regressor. It predicts row by row, so that no result depends on the batch.

use std::ops::Range;

use super::backpropagation::{add_scaled, train};
use super::{Lesson, Predictor, Regressor};
use crate::base::error::{Error, Result};

const MOST_UNITS: usize = 4096;

/// A feed-forward network for a [`Surrogate`](crate::Surrogate): by default, two hidden layers of 32 units.
///
/// A unit is `x / √(1 + x²)`, which is shaped like `tanh` and has the same bits on every system. Adam trains
/// it on batches of 100, at a rate that falls to nothing.
#[derive(Clone, Debug)]
pub struct FeedForward {
    hidden: Vec<usize>,
}

impl Default for FeedForward {
    fn default() -> Self {
        Self::new([32, 32])
    }
}

impl FeedForward {
    /// A network with these numbers of units in its hidden layers.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn deepen<C: siren::Component>(cell: Surrogate<C>) -> Surrogate<C> {
    /// cell.with_regressor(siren::FeedForward::new([64, 64, 64]))
    /// # }
    /// ```
    pub fn new(hidden: impl Into<Vec<usize>>) -> Self {
        Self { hidden: hidden.into() }
    }

    pub(super) fn layers(&self, inputs: usize, outputs: usize) -> Result<Vec<Layer>> {
        if self.hidden.iter().any(|units| !(1..=MOST_UNITS).contains(units)) {
            return Err(Error::usage(format!("a hidden layer has from 1 to {MOST_UNITS} units")));
        }
        let widths = [&[inputs], &self.hidden[..], &[outputs]].concat();
        let mut first = 0;
        let layer = |pair: &[usize]| {
            let layer = Layer { from: pair[0], to: pair[1], first };
            first = layer.weights().end;
            layer
        };
        Ok(widths.windows(2).map(layer).collect())
    }
}

/// A layer that takes `from` numbers and gives `to`. Its weights are a matrix of `from` rows, and then a row of biases.
pub(super) struct Layer {
    pub(super) from: usize,
    pub(super) to: usize,
    first: usize,
}

impl Layer {
    /// The range of this layer's weights among the network's.
    pub(super) fn weights(&self) -> Range<usize> {
        self.first..self.first + (self.from + 1) * self.to
    }

    /// Appends to `sums` the weighted sum that each of the layer's units gets from one row of `values`.
    pub(super) fn append_sums(&self, weights: &[f32], values: &[f32], sums: &mut Vec<f32>) {
        let ((matrix, biases), start) = (weights[self.weights()].split_at(self.from * self.to), sums.len());
        sums.extend_from_slice(biases);
        let sums = &mut sums[start..];
        values.iter().zip(matrix.chunks_exact(self.to)).for_each(|(&value, line)| add_scaled(sums, value, line));
    }
}

pub(super) fn predict(layers: &[Layer], weights: &[f32], rows: &[f64], answers: &mut [f64]) {
    let (mut values, mut sums) = (Vec::new(), Vec::new());
    for (row, answer) in rows.chunks(layers[0].from).zip(answers.chunks_mut(layers[layers.len() - 1].to)) {
        values.clear();
        values.extend(row.iter().map(|&value| value as f32));
        for layer in layers {
            sums.clear();
            layer.append_sums(weights, &values, &mut sums);
            values.clear();
            values.extend(sums.iter().map(|x| x / (1.0 + x * x).sqrt()));
        }
        answer.iter_mut().zip(&sums).for_each(|(answer, &sum)| *answer = sum.into());
    }
}

impl Regressor for FeedForward {
    fn name(&self) -> String {
        format!("a feed-forward network with the hidden layers {:?}", self.hidden)
    }

    fn fit(&self, lesson: &mut Lesson<'_>) -> Result<Vec<f64>> {
        let layers = self.layers(lesson.inputs[0].len(), lesson.targets[0].len())?;
        Ok(train(&layers, lesson).into_iter().map(f64::from).collect())
    }

    fn predictor(&self, weights: &[f64], inputs: usize, outputs: usize) -> Result<Predictor> {
        let layers = self.layers(inputs, outputs)?;
        crate::data::value::check_length(weights.len(), layers.iter().map(|layer| layer.weights().len()).sum())?;
        let weights: Vec<f32> = weights.iter().map(|&weight| weight as f32).collect();
        Ok(Box::new(move |rows, answers| predict(&layers, &weights, rows, answers)))
    }
}
