//! How much may be trained at once, by one argument: the change that a row takes unseen is bounded.
//!
//! A step corrects the error that it sees. Steps that are taken from the same start do not see each
//! other, so n of them that push a row the same way act as one step at n times the learning rate,
//! and overshoot. That product of the rate and the pushes is the *pressure* on the row. Speed comes
//! from taking steps together: in a batch, through a composed word, or on another thread's copy.
//! Whoever groups steps counts the pushes, and asks here how many there may be. The bounds are
//! measured.

/// At about twice this pressure, CBOW diverges.
const PRESSURE: f64 = 0.5;
/// However low the rate, a row's own example pushes it no more often than this.
pub const MOST_PUSHES: usize = 12;
/// The occurrences of one word in a batch push its rows in much the same direction.
const MOST_REPEATS: usize = 3;
/// The labels of one-vs-all, on a hidden vector. The rate enters twice, as the push moves the
/// output rows and they then move the inputs.
const OF_ALL_LABELS: f32 = 5.0;

/// How many examples may push a row from one start.
pub fn most_pushes(rate: f64) -> f64 {
    PRESSURE / rate
}

/// The rate for a batch in which a word occurs `repeats` times, as in a text that repeats itself.
pub fn rate_for_repeats(rate: f32, repeats: usize) -> f32 {
    rate * MOST_REPEATS as f32 / repeats.max(MOST_REPEATS) as f32
}

/// The most that an example's steps may add up to under one-vs-all. It is well above the pull of
/// its `targets`, so that scores which are too high can fall.
pub fn most_push(rate: f32, targets: usize) -> f32 {
    (rate * (2 * targets + 2) as f32).max(OF_ALL_LABELS / rate)
}

// Copies of rows. Each thread corrects the same errors, and none builds on what the others have
// learned, so what counts is the change that is out of sight summed over all threads.

/// All threads together hold back at most this part of the run, and of the work done so far.
const MERGES_PER_RUN: usize = 64;
const DONE_PER_UNMERGED: usize = 16;

/// The most tokens that each thread may ever hold back, in a run of `tokens` in all.
pub fn unmerged_in_run(tokens: usize, threads: usize) -> usize {
    tokens / (MERGES_PER_RUN * threads)
}

/// The same when the run has done `done` tokens. The vectors change fastest at the start.
pub fn unmerged_after(done: usize, threads: usize) -> usize {
    done / (DONE_PER_UNMERGED * threads)
}

/// The squared distance at which a row wanders about its optimum, which goes with the learning
/// rate in each dimension. Changes that add up to less do no harm, and a merge leaves them whole.
pub fn merge_slack(rate: f32, dim: usize) -> f32 {
    0.25 * rate * dim as f32
}

/// Merging whole replicas acts as a lower learning rate, the more so the more of them there are.
/// This factor makes up for it.
pub fn merge_compensation(replicas: usize) -> f64 {
    (1.0 + 0.25 * (replicas as f64).log2()).min(1.8)
}

/// A classifier's run, whose examples are texts. `src/classifier/objective.rs` has the terms.
pub struct Labelling {
    pub rate: f64,
    pub labels: usize,
    pub dim: usize,
    /// The chance that two examples have the same label.
    pub same_label: f64,
    /// Whether it learns its output rows, for a plain mean of inputs.
    pub is_mean: bool,
    pub is_one_vs_all: bool,
}

/// Labels for each dimension, beyond which fixed output rows push a feature too often.
const MOST_CROWDING: f64 = 3.0;
/// For the threads times their batch, the rate and the crowding. At twice this, runs oscillate.
const MOST_IN_FLIGHT: f64 = 750.0;
/// Beyond these, a raised rate no longer makes up for merging them.
const MOST_REPLICAS: usize = 8;
/// One-vs-all takes a rate of this over √labels with ease, and twice as much at a risk.
const EASY_PUSH: f64 = 3.0;

impl Labelling {
    /// Merging raises the rate of a mean, so there may be only as many replicas as leave it stable.
    pub fn most_replicas(&self, workers: usize) -> usize {
        let highest = if self.is_one_vs_all { (2.0 * self.easy_rate()).min(1.0) } else { 1.0 };
        let is_stable = |&count: &usize| self.raised_rate(count) <= highest;
        match self.is_mean {
            true => (1..=workers.min(MOST_REPLICAS)).rfind(is_stable).unwrap_or(1),
            false => workers,
        }
    }

    /// In a batch, where those with the same label push its row. Under one-vs-all, every example
    /// also pushes all the labels that it lacks.
    pub fn most_examples(&self, replicas: usize) -> f64 {
        let rate = self.raised_rate(replicas);
        let most = most_pushes(rate) / 2.0 / self.same_label;
        match self.is_one_vs_all && self.is_mean {
            true => most.min(if rate <= self.easy_rate() { 1.0 } else { 0.5 } / rate / rate),
            false => most,
        }
    }

    /// The share of a quadratic loss's step to take. Dropout scales up the features that it keeps.
    pub fn damping(&self, dropout: f64) -> f64 {
        (MOST_CROWDING / self.crowding()).min(1.0) * (2.0 * (1.0 - dropout)).min(1.0)
    }

    /// Whatever their labels, examples push the features that they share, by `push` at a rate of 1.
    /// This gives the most in a batch, and in the batches of all threads.
    pub fn most_sharing(&self, push: f64) -> (f64, f64) {
        let alone = 2.0 / (self.rate * push * self.crowding());
        (alone, MOST_IN_FLIGHT / (self.rate * self.crowding().min(MOST_CROWDING)))
    }

    fn raised_rate(&self, replicas: usize) -> f64 {
        self.rate * if self.is_mean { merge_compensation(replicas) } else { 1.0 }
    }

    fn easy_rate(&self) -> f64 {
        EASY_PUSH / (self.labels as f64).sqrt()
    }

    /// Labels that share the directions of fixed output rows add up their gradients.
    fn crowding(&self) -> f64 {
        (self.labels as f64 / self.dim as f64).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowded_labels_shorten_the_steps_and_the_batches_of_all_threads() {
        let run = |labels, rate| Labelling {
            rate,
            labels,
            dim: 16,
            same_label: 0.0,
            is_mean: false,
            is_one_vs_all: true,
        };
        assert_eq!([run(16, 1.0).damping(0.1), run(96, 1.0).damping(0.75)], [1.0, 0.25]);
        assert_eq!(run(16, 1.0).most_sharing(0.5), (4.0, 750.0));
        assert_eq!(run(96, 2.0).most_sharing(0.5).1, 125.0);
    }
}
