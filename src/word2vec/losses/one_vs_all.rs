//! One-vs-all: a yes or no for each output row, so an example may have any number of targets.

use super::{Loss, Scratch, all_outputs};
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::activation::logistic;
use crate::math::simd::Kernel;
use crate::train::replica::RowStore;
use crate::train::sgd::Table;
use crate::train::write_frequency::WriteFrequency;
use crate::vectorized;
use crate::word2vec::batch::Examples;

pub struct OneVsAll {
    pub targets: usize,
    pub binary: BinaryLoss,
}

/// A score s costs f(s) for a no, and f(s) - s + a constant for a yes.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryLoss {
    /// f(s) = log(1 + e^s).
    Logistic,
    /// Zhang's (2004) modified Huber loss, a squared hinge that turns linear. Its margins are at 0
    /// and 1, and f'(s) is s clamped between them.
    Hinge,
}

/// Turns scores into the steps for a no, in place, and returns the loss. `trials` masks the lanes.
fn hinge(kernel: Kernel, scores: &mut [Line], trials: &Line, rate: f32) -> f32 {
    #[inline(always)]
    fn run(scores: &mut [Line], trials: Line, rate: f32) -> f32 {
        let mut losses = Line::default();
        for line in scores {
            for ((score, loss), trial) in line.0.iter_mut().zip(&mut losses.0).zip(&trials.0) {
                let slope = score.clamp(0.0, 1.0) * trial;
                *loss += slope * (*score - 0.5 * slope);
                *score = -rate * slope;
            }
        }
        losses.0.iter().sum()
    }
    vectorized!(kernel, |_simd| run(scores, *trials, rate))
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

    /// Every row is scored as a negative. A target then takes s off the loss, and adds the rate to
    /// its step.
    fn train<'a>(
        &self,
        examples: &mut Examples,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) -> f32 {
        all_outputs::train(examples, table, scratch, |examples, scores| {
            let (&Examples { kernel, targets, rate, .. }, mut trials) = (examples, Line::default());
            trials.0[..examples.count()].fill(1.0);
            match self.binary {
                BinaryLoss::Logistic => logistic(kernel, scores, &[], &[trials; 2], rate),
                BinaryLoss::Hinge => {
                    hinge(kernel, scores, &trials, rate) + 0.5 * targets.len() as f32
                }
            }
        })
    }
}
