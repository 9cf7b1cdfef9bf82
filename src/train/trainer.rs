//! What the driver of a run needs from a method.

use std::iter::Sum;
use std::ops::AddAssign;

use crate::error::Result;
use crate::math::matrix::{Matrix, Unpadded};
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};

/// Sums over some stretch of training.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LossTotals {
    pub loss: f64,
    /// What the loss is a sum over: pairs, CBOW examples or co-occurrence cells.
    pub predictions: u64,
    /// Tokens that were trained on, after `min_count` and subsampling.
    pub tokens: u64,
}

impl AddAssign for LossTotals {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.predictions += other.predictions;
        self.tokens += other.tokens;
    }
}

impl Sum for LossTotals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// An epoch is a fixed number of steps, taken a round at a time. Between rounds, the tables are the
/// whole state: a trainer made again and given the same tables goes on exactly as this one would.
pub trait Trainer: Send + Sync {
    fn steps_per_epoch(&self) -> usize;

    /// Trains one round from `step`, and returns the step after it. A deterministic trainer that is
    /// interrupted either finishes the round or leaves its tables as they were.
    fn run_round(
        &mut self,
        pool: &ThreadPool,
        epoch: usize,
        step: usize,
    ) -> Result<(usize, LossTotals)>;

    /// Ends rounds at `step` or before, for replicas that must meet there.
    fn pause_at(&mut self, _step: usize) {}

    /// More threads than this would be idle.
    fn most_threads(&self) -> usize {
        usize::MAX
    }

    /// Named figures for the report.
    fn facts(&self) -> &[(&'static str, f64)] {
        &[]
    }

    fn tables(&mut self) -> &mut Vec<(&'static str, Matrix)>;

    /// Gives the tables away. No round may follow.
    fn finish(&mut self) -> Result<Buffer<(&'static str, Unpadded)>> {
        parallel::map(std::mem::take(self.tables()), |(name, table)| {
            Ok((name, table.into_unpadded()))
        })
    }

    /// Whether the tables are sure not to have overflowed.
    fn cannot_overflow(&self) -> bool {
        false
    }
}
