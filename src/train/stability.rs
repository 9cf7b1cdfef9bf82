//! How much may be trained at once, by one argument: the change that a row takes unseen is bounded.
//!
//! A step corrects the error that it sees. Steps that are taken from the same start do not see each
//! other, so n of them that push a row the same way act as one step at n times the learning rate,
//! and overshoot. That product of the rate and the pushes is the *pressure* on the row. Speed comes
//! from taking steps together: in a batch, through a composed word, or on another thread's copy.
//! Each function here says how far one of those may go. The bounds are measured, and differ with
//! how well the pushes agree.

use crate::math::kernels::panel::{MAX_BATCHES, MAX_EXAMPLES};

// Pushes that are limited at any rate.

/// An example's targets all push its hidden vector. The window kernel takes as many inputs.
pub const MOST_TARGETS: usize = 12;
/// Half of that for a document's tag, since a batch may have two pieces of one document.
pub const MOST_TARGETS_OF_A_TAG: usize = MOST_TARGETS / 2;
/// Under hierarchical softmax, every target pushes the root.
pub const MOST_TARGETS_AT_THE_ROOT: usize = 8;
/// Under the full softmax, every target of a batch pushes every output row.
const MOST_SOFTMAX_TARGETS: f64 = 48.0;
/// Each occurrence of a word in a batch pushes its rows.
const MOST_REPEATS: usize = 3;

pub fn softmax_examples(targets_each: f64) -> usize {
    ((MOST_SOFTMAX_TARGETS / targets_each) as usize).clamp(1, MAX_EXAMPLES)
}

/// A batch should hold a busy row about once, if a token has it with the chance `repeats`.
pub fn batch_examples(repeats: f64) -> usize {
    ((1.0 / repeats) as usize).clamp(4, MAX_EXAMPLES)
}

/// The rate for a batch in which a word occurs `repeats` times, as in a text that repeats itself.
pub fn rate_for_repeats(rate: f32, repeats: usize) -> f32 {
    rate * MOST_REPEATS as f32 / repeats.max(MOST_REPEATS) as f32
}

// Pressures.

/// Windows that push an input along different noise, as those of a running sum do.
const ALONG_OWN_NOISE: f64 = 0.5;
/// Windows that push an input along the noise that they share. CBOW diverges at about twice this.
const ALONG_SHARED_NOISE: f64 = 0.32;
/// A full batch's windows, on the noise rows that they share. More costs points of analogy accuracy.
const ON_SHARED_NOISE: f64 = 0.4;
/// Composed words, on the rows that they share, as keys with a long common prefix do.
const ON_SHARED_PARTS: f64 = 0.075;
/// The labels of one-vs-all, on a hidden vector. The rate enters twice, as the push moves the
/// output rows and they then move the inputs.
const OF_ALL_LABELS: f32 = 5.0;

/// Whether this many windows of a running sum may push one row.
pub fn allows_running_sums(rate: f64, pushes: f64) -> bool {
    rate * pushes <= ALONG_OWN_NOISE
}

/// The longest run of words that may push their document's tag, if any. Each other example of the
/// step pushes it too, with the chance `shared`.
pub fn longest_run(rate: f64, shared: f64) -> Option<usize> {
    let others = (MAX_BATCHES * MAX_EXAMPLES) as f64 * shared;
    let runs = [4, 2, 1].map(|laps| laps * MAX_BATCHES);
    runs.into_iter().find(|&run| allows_running_sums(rate, run as f64 + others))
}

/// Whether this many windows of one batch may hold the same input.
pub fn allows_overlap(rate: f64, pushes: f64) -> bool {
    rate * pushes <= ALONG_SHARED_NOISE
}

pub fn allows_shared_noise(rate: f64) -> bool {
    rate <= ON_SHARED_NOISE / MAX_EXAMPLES as f64
}

/// Whether this many words that are composed at once may share a given part.
pub fn allows_shared_parts(rate: f64, pushes: f64) -> bool {
    rate * pushes <= ON_SHARED_PARTS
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
