//! One-vs-all: a yes or no for each output row, so an example may have any number of targets.

use super::{Examples, Loss, Scratch, all_outputs};
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::activation::logistic;
use crate::math::simd::Kernel;
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::stability::most_push;
use crate::train::write_frequency::WriteFrequency;
use crate::vectorized;

pub struct OneVsAll {
    pub targets: usize,
    pub binary: BinaryLoss,
    /// The most targets that any example has.
    pub most_per_example: usize,
}

/// A score s costs f(s) - y s + a constant, where y is 0 for a no and the target's value for a yes.
/// So it is best where f'(s) is the mean of y.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryLoss {
    /// f(s) = log(1 + e^s).
    Logistic,
    /// Zhang's (2004) modified Huber loss, a squared hinge that turns linear. Its margins are at 0
    /// and 1, and f'(s) is s clamped between them.
    Hinge,
    /// f(s) = s² / 2. This is least squares, for any real y.
    Squared,
}

/// Turns scores into the steps for a no, in place, and returns the loss. `trials` masks the lanes.
/// f'(s) is s, clamped between the two `ends`.
fn quadratic(kernel: Kernel, scores: &mut [Line], trials: &Line, rate: f32, ends: [f32; 2]) -> f32 {
    #[inline(always)]
    fn run(scores: &mut [Line], trials: Line, rate: f32, [least, most]: [f32; 2]) -> f32 {
        let mut losses = Line::default();
        for line in scores {
            for ((score, loss), trial) in line.0.iter_mut().zip(&mut losses.0).zip(&trials.0) {
                let slope = score.clamp(least, most) * trial;
                *loss += slope * (*score - 0.5 * slope);
                *score = -rate * slope;
            }
        }
        losses.0.iter().sum()
    }
    vectorized!(kernel, |_simd| run(scores, *trials, rate, ends))
}

/// Scales down the steps of each example whose steps add up to more than `most`.
///
/// Every label pushes the hidden vector by its probability, and all push the same way. Hundreds at
/// even odds overshoot, and that is how this loss diverges where softmax, whose probabilities sum
/// to 1, does not. Those of a good model sum to the number of targets, so the optimum is unchanged.
fn limit_push(kernel: Kernel, steps: &mut [Line], most: f32) {
    #[inline(always)]
    fn run(steps: &mut [Line], most: f32) {
        let mut pushes = Line::default();
        for line in &*steps {
            pushes.0.iter_mut().zip(&line.0).for_each(|(push, step)| *push -= step);
        }
        if pushes.0.iter().any(|&push| push > most) {
            let scales = pushes.0.map(|push| most / push.max(most));
            for line in steps {
                line.0.iter_mut().zip(&scales).for_each(|(step, scale)| *step *= scale);
            }
        }
    }
    vectorized!(kernel, |_simd| run(steps, most))
}

impl Loss for OneVsAll {
    fn table(&self, targets: &WriteFrequency, batches: f64) -> Result<Table> {
        all_outputs::table(self.targets, targets.total() * batches)
    }

    fn most_targets(&self) -> usize {
        self.targets
    }

    fn bytes(&self) -> (usize, usize) {
        all_outputs::bytes(self.targets)
    }

    /// Every row is scored as a negative. A target then takes y s off the loss, and adds y times
    /// the rate to its step.
    fn train<'a>(
        &self,
        examples: &mut Examples,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) -> f32 {
        all_outputs::train(examples, table, scratch, |examples, scores| {
            let (&Examples { kernel, rate, .. }, mut trials) = (examples, Line::default());
            trials.0[..examples.count()].fill(1.0);
            let ends = match self.binary {
                BinaryLoss::Logistic => {
                    let loss = logistic(kernel, scores, &[], &[trials; 2], rate);
                    limit_push(kernel, scores, most_push(rate, self.most_per_example));
                    return loss;
                }
                BinaryLoss::Hinge => [0.0, 1.0],
                BinaryLoss::Squared => [f32::MIN, f32::MAX],
            };
            let squares: f32 = examples.valued_targets().map(|(.., value)| value * value).sum();
            quadratic(kernel, scores, &trials, rate, ends) + 0.5 * squares
        })
    }
}
