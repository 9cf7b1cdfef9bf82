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
