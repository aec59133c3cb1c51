//! Training a feed-forward network: backpropagation, and Adam (Kingma and Ba, 2015).
//!
//! Every sum is taken in a fixed order, so the weights have the same bits on every system.

use super::Lesson;
use super::network::Layer;
use crate::compute::random::Random;

const BATCH: usize = 100;
const FIRST_RATE: f64 = 0.02;
/// How much of Adam's running means of the gradient, and of its square, is kept at each step.
const DECAY: [f32; 2] = [0.9, 0.99];

/// Trains a network from random weights, and returns the weights of each layer in turn.
pub(super) fn train(layers: &[Layer], lesson: &mut Lesson<'_>) -> Vec<f32> {
    let mut weights = Vec::new();
    for layer in layers {
        let limit = (3.0 / layer.from as f32).sqrt();
        weights.extend((0..layer.from * layer.to).map(|_| lesson.rng.uniform(-limit, limit)));
        weights.extend((0..layer.to).map(|_| lesson.rng.uniform(-0.5, 0.5)));
    }
    let (mut adam, mut order) = (Adam::new(weights.len()), Vec::from_iter(0..lesson.inputs.len()));
    let table = |rows: &[Vec<f64>], chosen: &[usize]| -> Vec<f32> {
        chosen.iter().flat_map(|&row| &rows[row]).map(|&value| value as f32).collect()
    };
    for epoch in 0..lesson.epochs {
        let left = 1.0 - epoch as f64 / lesson.epochs as f64;
        lesson.rng.shuffle(&mut order);
        for batch in order.chunks(order.len().div_ceil(order.len().div_ceil(BATCH))) {
            let gradient = gradient(layers, &weights, table(lesson.inputs, batch), &table(lesson.targets, batch));
            adam.step(&mut weights, &gradient, (FIRST_RATE * left * left) as f32);
        }
        lesson.finish_epoch();
    }
    weights
}

/// The gradient of the mean squared error over a batch, whose rows lie end to end.
fn gradient(layers: &[Layer], weights: &[f32], inputs: Vec<f32>, targets: &[f32]) -> Vec<f32> {
    // Each layer's inputs, and the slope of the activation that made each of those inputs.
    let (mut taken, mut slopes, mut sums) = (vec![inputs], vec![Vec::new()], Vec::new());
    for (k, layer) in layers.iter().enumerate() {
        if k > 0 {
            let scales: Vec<f32> = sums.iter().map(|x: &f32| 1.0 / (1.0 + x * x).sqrt()).collect();
            taken.push(sums.iter().zip(&scales).map(|(x, scale)| x * scale).collect());
            slopes.push(scales.iter().map(|scale| scale * scale * scale).collect());
        }
        sums.clear();
        taken[k].chunks_exact(layer.from).for_each(|row| layer.append_sums(weights, row, &mut sums));
    }

    let share = 2.0 / targets.len() as f32;
    let mut errors: Vec<f32> = sums.iter().zip(targets).map(|(sum, target)| share * (sum - target)).collect();
    let mut gradient = vec![0.0; weights.len()];
    for (k, layer) in layers.iter().enumerate().rev() {
        let (matrix, biases) = gradient[layer.weights()].split_at_mut(layer.from * layer.to);
        for (row, errors) in taken[k].chunks_exact(layer.from).zip(errors.chunks_exact(layer.to)) {
            add_scaled(biases, 1.0, errors);
            matrix.chunks_exact_mut(layer.to).zip(row).for_each(|(line, &value)| add_scaled(line, value, errors));
        }
        if k > 0 {
            errors = errors_before(layer, &weights[layer.weights()], &errors);
            errors.iter_mut().zip(&slopes[k]).for_each(|(error, slope)| *error *= slope);
        }
    }
    gradient
}

/// The derivatives of the loss with respect to a layer's inputs, from those with respect to its weighted sums.
fn errors_before(layer: &Layer, own: &[f32], errors: &[f32]) -> Vec<f32> {
    // With the matrix transposed, the inner loop is not a reduction, and so can use SIMD.
    let transposed: Vec<f32> =
        (0..layer.to).flat_map(|j| (0..layer.from).map(move |i| own[i * layer.to + j])).collect();
    let mut before = vec![0.0; errors.len() / layer.to * layer.from];
    for (before, errors) in before.chunks_exact_mut(layer.from).zip(errors.chunks_exact(layer.to)) {
        transposed.chunks_exact(layer.from).zip(errors).for_each(|(line, &error)| add_scaled(before, error, line));
    }
    before
}

#[inline]
pub(super) fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

struct Adam {
    means: Vec<f32>,
    squares: Vec<f32>,
    /// Each of [`DECAY`] to the power of the steps so far, which corrects the means for starting at zero.
    powers: [f32; 2],
}

impl Adam {
    fn new(len: usize) -> Self {
        Self { means: vec![0.0; len], squares: vec![0.0; len], powers: [1.0; 2] }
    }

    fn step(&mut self, weights: &mut [f32], gradient: &[f32], rate: f32) {
        self.powers = [0, 1].map(|k| if self.powers[k] > 1e-10 { self.powers[k] * DECAY[k] } else { 0.0 });
        let [for_mean, for_square] = self.powers.map(|power| 1.0 / (1.0 - power));
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, slope), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
            *mean = DECAY[0] * *mean + (1.0 - DECAY[0]) * slope;
            *square = DECAY[1] * *square + (1.0 - DECAY[1]) * slope * slope;
            *weight -= rate * *mean * for_mean / ((*square * for_square).sqrt() + 1e-8);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::network::{FeedForward, predict};
    use super::*;

    #[test]
    fn the_gradient_matches_central_differences() {
        let layers = FeedForward::new([4, 3]).layers(2, 2).unwrap();
        let wave = |len: usize, step: f32| Vec::from_iter((0..len).map(|k| (step * k as f32 + 0.3).sin()));
        let (weights, inputs, targets) = (wave(layers[2].weights().end, 1.7), wave(10, 0.9), wave(10, 2.3));
        let loss = |weights: &[f32]| {
            let mut outputs = [0.0; 10];
            predict(&layers, weights, &Vec::from_iter(inputs.iter().map(|&x| f64::from(x))), &mut outputs);
            outputs.iter().zip(&targets).map(|(output, &target)| (output - f64::from(target)).powi(2)).sum::<f64>()
                / 10.0
        };
        for (k, slope) in gradient(&layers, &weights, inputs.clone(), &targets).into_iter().enumerate() {
            let [above, below] = [0.01, -0.01].map(|nudge| {
                let mut weights = weights.clone();
                weights[k] += nudge;
                loss(&weights)
            });
            assert!(((above - below) / 0.02 - f64::from(slope)).abs() < 3e-4, "weight {k}");
        }
    }
}
