//! The full softmax, which scores every output row for every example.

use super::{Examples, Loss, Scratch, all_outputs};
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::activation::softmax;
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::stability::MOST_PUSHES;
use crate::train::write_frequency::WriteFrequency;

pub struct Softmax {
    pub targets: usize,
}

impl Loss for Softmax {
    fn table(&self, targets: &WriteFrequency, batches: f64) -> Result<Table> {
        all_outputs::table(self.targets, targets.total() * batches)
    }

    fn most_examples(&self, targets_each: f64) -> usize {
        // Every target pushes every output row, but most of them hardly at all.
        (((4 * MOST_PUSHES) as f64 / targets_each) as usize).clamp(1, MAX_EXAMPLES)
    }

    fn bytes(&self) -> (usize, usize) {
        all_outputs::bytes(self.targets)
    }

    /// An example with n targets has the loss n log Σ e^s - Σ s(target). The step of an output
    /// row's score is the rate times its count among the targets, less n times its probability.
    /// A target counts as its value.
    fn train<'a>(
        &self,
        examples: &mut Examples,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) -> f32 {
        all_outputs::train(examples, table, scratch, |examples, scores| {
            let mut counts = Line::default();
            examples.valued_targets().for_each(|(example, _, value)| counts.0[example] += value);
            let scales = Line(counts.0.map(|count| -examples.rate * count));
            let log_sums = softmax(examples.kernel, scores, &scales);
            (0..examples.count()).map(|example| counts.0[example] * log_sums.0[example]).sum()
        })
    }
}
