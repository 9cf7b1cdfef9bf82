//! What the driver of a run needs from a method.

use std::iter::Sum;
use std::ops::AddAssign;

use super::Crew;
use crate::error::Result;
use crate::math::matrix::Matrix;

/// Sums over some stretch of training.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub loss: f64,
    /// What the loss is a sum over: pairs, CBOW examples or co-occurrence cells.
    pub predictions: u64,
    /// Tokens that were trained on, after `min_count` and subsampling.
    pub tokens: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.predictions += other.predictions;
        self.tokens += other.tokens;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total += tally);
        total
    }
}

/// An epoch is a fixed number of steps, taken a round at a time. Between rounds, the tables are the
/// whole state: a trainer made again and given the same tables goes on exactly as this one would.
pub trait Trainer: Send + Sync {
    fn steps_per_epoch(&self) -> usize;

    /// Trains one round from `step`, and returns the step after it. A deterministic trainer that is
    /// interrupted either finishes the round or leaves its tables as they were.
    fn run_round(&mut self, crew: &Crew, epoch: usize, step: usize) -> Result<(usize, Tally)>;

    /// Ends rounds at `step` or before, for replicas that must meet there.
    fn pause_at(&mut self, _step: usize) {}

    /// Named figures for the report.
    fn facts(&self) -> &[(&'static str, f64)] {
        &[]
    }

    fn tables(&mut self) -> &mut Vec<(&'static str, Matrix)>;
}
