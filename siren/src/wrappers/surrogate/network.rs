//! The default regressor. candle trains it, and plain loops predict, so that no result depends on the batch.

use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::seq::SliceRandom;

use super::{Lesson, Predictor, Regressor};
use crate::error::{Error, Result};
use crate::random::Random;

const BATCH: usize = 100;
const FIRST_RATE: f64 = 0.02;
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
    pub fn new(hidden: impl Into<Vec<usize>>) -> Self {
        Self { hidden: hidden.into() }
    }

    /// How many numbers each layer takes and gives.
    fn layers(&self, inputs: usize, outputs: usize) -> Result<Vec<(usize, usize)>> {
        if self.hidden.iter().any(|units| !(1..=MOST_UNITS).contains(units)) {
            return Err(Error::usage(format!("a hidden layer has from 1 to {MOST_UNITS} units")));
        }
        let widths = [&[inputs], &self.hidden[..], &[outputs]].concat();
        Ok(widths.windows(2).map(|pair| (pair[0], pair[1])).collect())
    }
}

fn train(layers: &[(usize, usize)], lesson: &mut Lesson<'_>) -> candle_core::Result<Vec<f64>> {
    let mut parameters = Vec::new();
    for &(from, to) in layers {
        let limit = (3.0 / from as f32).sqrt();
        for (rows, limit) in [(from, limit), (1, 0.5)] {
            let values: Vec<f32> = (0..rows * to).map(|_| lesson.rng.uniform(-limit, limit)).collect();
            parameters.push(Var::from_vec(values, (rows, to), &Device::Cpu)?);
        }
    }
    let settings = ParamsAdamW { beta2: 0.99, weight_decay: 0.0, ..ParamsAdamW::default() };
    let (mut adam, mut order) = (AdamW::new(parameters.clone(), settings)?, Vec::from_iter(0..lesson.inputs.len()));
    let table = |rows: &[Vec<f64>], chosen: &[usize]| {
        let values: Vec<f32> = chosen.iter().flat_map(|&row| &rows[row]).map(|&value| value as f32).collect();
        Tensor::from_vec(values, (chosen.len(), rows[0].len()), &Device::Cpu)
    };
    for epoch in 0..lesson.epochs {
        let left = 1.0 - epoch as f64 / lesson.epochs as f64;
        adam.set_learning_rate(FIRST_RATE * left * left);
        order.shuffle(&mut lesson.rng);
        for batch in order.chunks(order.len().div_ceil(order.len().div_ceil(BATCH))) {
            let (mut values, ones) = (
                table(lesson.inputs, batch)?,
                Tensor::from_vec(vec![1_f32; batch.len()], (batch.len(), 1), &Device::Cpu)?,
            );
            for (k, pair) in parameters.chunks(2).enumerate() {
                if k > 0 {
                    values = (&values / (values.sqr()? + 1.0)?.sqrt()?)?;
                }
                // As a product, the biases and their gradient cost far less than as a broadcast.
                values = (values.matmul(&pair[0])? + ones.matmul(&pair[1])?)?;
            }
            adam.backward_step(&candle_nn::loss::mse(&values, &table(lesson.targets, batch)?)?)?;
        }
        lesson.finish_epoch();
    }
    let each = parameters.iter().map(|parameter| parameter.flatten_all()?.to_vec1::<f32>());
    Ok(each.collect::<candle_core::Result<Vec<_>>>()?.concat().into_iter().map(f64::from).collect())
}

impl Regressor for FeedForward {
    fn name(&self) -> String {
        format!("a feed-forward network with the hidden layers {:?}", self.hidden)
    }

    fn fit(&self, lesson: &mut Lesson<'_>) -> Result<Vec<f64>> {
        train(&self.layers(lesson.inputs[0].len(), lesson.targets[0].len())?, lesson).map_err(Error::new)
    }

    fn predictor(&self, weights: &[f64], inputs: usize, outputs: usize) -> Result<Predictor> {
        let layers = self.layers(inputs, outputs)?;
        crate::value::check_length(weights.len(), layers.iter().map(|(from, to)| (from + 1) * to).sum())?;
        let weights: Vec<f32> = weights.iter().map(|&weight| weight as f32).collect();
        Ok(Box::new(move |rows, answers| {
            let (mut values, mut sums) = (Vec::new(), Vec::new());
            for (row, answer) in rows.chunks(inputs).zip(answers.chunks_mut(outputs)) {
                let mut rest = &weights[..];
                values.clear();
                values.extend(row.iter().map(|&value| value as f32));
                for &(from, to) in &layers {
                    let (matrix, biases);
                    (matrix, rest) = rest.split_at(from * to);
                    (biases, rest) = rest.split_at(to);
                    sums.clear();
                    sums.extend_from_slice(biases);
                    for (value, line) in values.iter().zip(matrix.chunks_exact(to)) {
                        sums.iter_mut().zip(line).for_each(|(sum, weight)| *sum += value * weight);
                    }
                    values.clear();
                    values.extend(sums.iter().map(|x| x / (1.0 + x * x).sqrt()));
                }
                answer.iter_mut().zip(&sums).for_each(|(answer, &sum)| *answer = sum.into());
            }
        }))
    }
}
