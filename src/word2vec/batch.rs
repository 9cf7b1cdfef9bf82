//! A few examples that are trained together. In each, a hidden vector predicts some targets.

use super::losses::noise::Recycling;
use super::losses::{Examples, Loss, Prediction, Scratch, WindowLoss};
use crate::math::fixed::Turn;
use crate::math::kernels::panel::Panel;
use crate::math::kernels::rows::{Sums, gather, scatter};
use crate::math::kernels::sliding::Runs;
use crate::math::kernels::window::Windows;
use crate::math::prefetch::PrefetchQueue;
use crate::math::random::Random;
use crate::math::shared::Row;
use crate::math::simd::Kernel;
use crate::train::LossTotals;
use crate::train::replica::RowStore;

/// `outputs` are always the tables of the losses, one for each.
pub struct Batch<'a> {
    kernel: Kernel,
    losses: &'a [Box<dyn Loss>],
    on_windows: Vec<&'a dyn WindowLoss>,
    panel: Panel,
    targets: Vec<u32>,
    ends: Vec<usize>,
    /// The value of each target that was pushed, or none if all are 1.
    pub values: Vec<f32>,
    scratch: Scratch<'a>,
    /// Off, the output rows stay as they are, as when a vector is inferred.
    pub trains_outputs: bool,
}

impl<'a> Batch<'a> {
    pub fn new(kernel: Kernel, losses: &'a [Box<dyn Loss>], dim: usize) -> Self {
        Self {
            kernel,
            losses,
            on_windows: losses.iter().filter_map(|loss| loss.on_windows()).collect(),
            panel: Panel::new(dim),
            targets: Vec::new(),
            ends: Vec::new(),
            values: Vec::new(),
            scratch: Scratch::default(),
            trains_outputs: true,
        }
    }

    /// From here on, the noise depends on `random` alone.
    pub fn reseed(&mut self, random: Random, recycling: Recycling) {
        self.scratch.window.turn = Turn(random.at(0) as i32);
        self.scratch.noise.restart(random, recycling);
    }

    pub fn queue(&mut self) -> &mut PrefetchQueue<'a> {
        &mut self.scratch.queue
    }

    /// Queues the output rows that these targets will need.
    pub fn prefetch(&mut self, targets: &[u32], outputs: &[RowStore<'a>]) {
        for (loss, table) in self.losses.iter().zip(outputs) {
            loss.prefetch(targets, table, &mut self.scratch.queue);
        }
    }

    /// Adds an example with these targets. There may be up to a panel's worth.
    #[inline(always)]
    pub fn push(&mut self, targets: &[u32]) {
        self.targets.extend_from_slice(targets);
        self.ends.push(self.targets.len());
    }

    /// The same for targets in two parts.
    pub fn push_parts(&mut self, first: &[u32], second: &[u32]) {
        self.targets.extend_from_slice(first);
        self.push(second);
    }

    /// Fills an empty batch with every example's targets, end to end, and where each one's end.
    pub fn push_all(&mut self, targets: &[u32], ends: &[usize]) {
        self.targets.extend_from_slice(targets);
        self.ends.extend_from_slice(ends);
    }

    /// Trains the examples that were pushed, and empties the batch. Their hidden vectors are the
    /// sums of `inputs`. Their gradients, which hold the learning rate, are added to the rows of
    /// `trained`: the same rows, less any frozen ones, with the scales that the method wants.
    pub fn train(
        &mut self,
        inputs: &Sums,
        trained: &Sums,
        outputs: &mut [RowStore<'a>],
        rate: f32,
    ) -> LossTotals {
        let (kernel, count) = (self.kernel, self.ends.len());
        assert!(inputs.spans.len() == count && trained.spans.len() == count);
        if count == 0 {
            return LossTotals::default();
        }
        self.panel.begin(0, count);
        gather(kernel, inputs, &mut self.panel, &mut self.scratch.queue);
        let totals = self.apply_losses(outputs, rate);
        scatter(kernel, &mut self.panel, trained, &mut self.scratch.queue);
        totals
    }

    /// Trains several batches, in which each centre of the runs predicts its one of `targets`. All
    /// take their hidden vectors from the rows as they are now.
    pub fn train_runs(
        &mut self,
        runs: &Runs,
        targets: &[u32],
        outputs: &mut [RowStore<'a>],
        rate: f32,
    ) -> LossTotals {
        let mut totals = LossTotals::default();
        runs.gather(self.kernel, &mut self.panel, &mut self.scratch.queue);
        for batch in 0..runs.batches.min(targets.len()) {
            self.targets.extend(targets[batch..].iter().step_by(runs.batches));
            self.ends.extend(1..self.targets.len() + 1);
            self.panel.begin(batch, self.ends.len());
            totals += self.apply_losses(outputs, rate);
        }
        runs.scatter(self.kernel, &mut self.panel, &mut self.scratch.queue);
        totals
    }

    fn apply_losses(&mut self, outputs: &mut [RowStore<'a>], rate: f32) -> LossTotals {
        let mut examples = Examples {
            kernel: self.kernel,
            panel: &mut self.panel,
            targets: &self.targets,
            ends: &self.ends,
            values: &self.values,
            rate,
            trains_outputs: self.trains_outputs,
        };
        let losses = self.losses.iter().zip(outputs);
        let loss: f32 =
            losses.map(|(loss, table)| loss.train(&mut examples, table, &mut self.scratch)).sum();
        let predictions = self.targets.len() as u64;
        self.targets.clear();
        self.ends.clear();
        self.values.clear();
        LossTotals { loss: f64::from(loss), predictions, tokens: 0 }
    }

    /// Trains the input rows in place. Every loss must be a [`WindowLoss`].
    pub fn train_windows(
        &mut self,
        inputs: &[Row],
        predictions: &[Prediction],
        outputs: &mut [RowStore<'a>],
        rate: f32,
    ) {
        for (loss, table) in self.on_windows.iter().zip(outputs) {
            self.scratch.outputs.clear();
            self.scratch.windows.clear();
            loss.add_windows(predictions, table, &mut self.scratch);
            let Scratch { outputs, windows, window, queue, .. } = &mut self.scratch;
            Windows {
                format: table.format(),
                inputs,
                outputs,
                windows,
                are_apart: loss.keeps_apart(),
                rate,
            }
            .train(self.kernel, window, queue);
        }
    }

    /// The loss of the windows since the last call.
    pub fn take_window_loss(&mut self) -> f64 {
        self.scratch.window.loss.take()
    }
}
