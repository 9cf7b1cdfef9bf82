//! How many threads a run uses, and how long each may train out of the others' sight.

use super::schedule::CHUNK_TOKENS;
use super::stability::{unmerged_after, unmerged_in_run};
use super::write_frequency::WriteFrequency;

/// With less of an epoch than this, a thread costs more in merging than it brings.
const CHUNKS_PER_THREAD: usize = 15;
const ROWS_PER_THREAD: usize = 64;
/// These bound the rows that all threads copy together. A lock-free thread may hold a chunk anyway.
const MOST_TOKENS_PER_ROUND: usize = 1 << 18;
const MOST_LOCK_FREE_TOKENS: usize = 1 << 17;
/// A thread that merges more often than this spends more on merging than on training.
const LEAST_PERIOD: usize = 256;
/// Merging a local row costs about as much as this many writes to a shared one.
const WRITES_PER_MERGE: f64 = 8.0;

#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub count: usize,
    pub deterministic: bool,
    /// The most tokens that one thread takes between merges.
    longest_period: usize,
}

impl Threads {
    /// Up to `workers`, for `epochs` over `tokens` tokens, and tables of `rows` rows in all.
    pub fn plan(
        workers: usize,
        deterministic: bool,
        tokens: usize,
        epochs: usize,
        rows: usize,
    ) -> Self {
        let chunks = tokens.div_ceil(CHUNK_TOKENS);
        let count = if deterministic {
            chunks / CHUNKS_PER_THREAD
        } else {
            // On a small table, more threads would mostly wait for each other's cache lines.
            (chunks / CHUNKS_PER_THREAD).min(rows / ROWS_PER_THREAD).max((chunks / 4).min(8))
        };
        let count = count.clamp(1, workers.max(1));
        let share = unmerged_in_run(tokens.saturating_mul(epochs), count);
        let most = match deterministic {
            true => MOST_TOKENS_PER_ROUND / count,
            false => (MOST_LOCK_FREE_TOKENS / count).max(CHUNK_TOKENS),
        };
        Self { count, deterministic, longest_period: share.min(most).max(LEAST_PERIOD) }
    }

    /// How many tokens a thread takes until its next merge, when the run has done `done`.
    pub fn period(&self, done: usize) -> usize {
        unmerged_after(done, self.count).clamp(LEAST_PERIOD, self.longest_period)
    }

    /// How many leading rows of a table each thread keeps a copy of.
    pub fn local_rows(&self, table: &WriteFrequency) -> usize {
        match (self.deterministic, self.count) {
            // These would be copied anyway, and are then found without a hash map.
            (true, _) => table.leading(1.0 / self.longest_period as f64),
            (false, 1) => 0,
            (false, _) => table.leading(WRITES_PER_MERGE / self.longest_period as f64),
        }
    }

    /// The part of those rows that is worth its merges when the run has done `done`. By Zipf's law,
    /// it goes with the period.
    pub fn local_part(&self, done: usize) -> f64 {
        match self.deterministic {
            true => 1.0,
            false => {
                (self.period(done).max(CHUNK_TOKENS) as f64 / self.longest_period as f64).min(1.0)
            }
        }
    }

    /// How many rows' worth of memory each thread takes for a table.
    pub fn copied_rows(&self, table: &WriteFrequency) -> usize {
        if self.deterministic {
            table.touched_by(self.longest_period.max(CHUNK_TOKENS / self.count))
        } else {
            2 * self.local_rows(table)
        }
    }

    /// Figures for the report.
    pub fn facts(&self, tables: &[&WriteFrequency]) -> Vec<(&'static str, f64)> {
        let mut facts = vec![("threads", self.count as f64)];
        if self.count > 1 && !self.deterministic {
            let sum = |of: &dyn Fn(&WriteFrequency) -> f64| tables.iter().map(|t| of(t)).sum();
            let on_hot_rows = |t: &WriteFrequency, local| t.on_hot_rows(local, self.longest_period);
            facts.extend([
                ("private_rows", sum(&|table| self.local_rows(table) as f64)),
                ("hot_writes_per_token", sum(&|table| on_hot_rows(table, 0))),
                ("shared_hot_writes_per_token", sum(&|t| on_hot_rows(t, self.local_rows(t)))),
            ]);
        }
        facts
    }
}
