//! Top-k selection: the k highest of a stream of scores.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::error::Result;
use crate::memory::Buffer;

/// This many scores are compared with the threshold at once, without a branch between them.
const SCORES_PER_TEST: usize = 32;

/// Rows must come in ascending order, and ties go to the lower. NaN and -inf never qualify.
///
/// Entries gather until there are 2k, and a selection then drops the worse half. So an entry costs
/// a constant time whatever k is, and nearly every score only a comparison with the threshold.
pub struct TopK {
    k: usize,
    threshold: f64,
    /// Never more than the 2k for which it is made.
    entries: Vec<(usize, f64)>,
    /// The rows that never qualify, ascending: this query's own, and those of every query.
    excluded: Buffer<i64>,
    excluded_for_all: Arc<Buffer<i64>>,
}

impl TopK {
    /// `k` is at least 1.
    pub fn new(k: usize) -> Result<Self> {
        Self::excluding(k, Buffer::new(), Arc::default())
    }

    /// `excluded_for_all` is ascending.
    pub fn excluding(
        k: usize,
        mut excluded: Buffer<i64>,
        excluded_for_all: Arc<Buffer<i64>>,
    ) -> Result<Self> {
        let entries = Buffer::with_capacity(k.saturating_mul(2))?.into_vec();
        excluded.sort_unstable();
        Ok(Self { k, threshold: f64::NEG_INFINITY, entries, excluded, excluded_for_all })
    }

    #[inline]
    fn allows(&self, row: usize) -> bool {
        let lacks = |rows: &[i64]| rows.binary_search(&(row as i64)).is_err();
        lacks(&self.excluded) && lacks(&self.excluded_for_all)
    }

    pub fn k(&self) -> usize {
        self.k
    }

    /// The score to beat, which is -inf or one of those offered.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    #[inline]
    pub fn offer(&mut self, row: usize, score: f64) {
        if score > self.threshold && self.allows(row) {
            self.entries.push((row, score));
            if self.entries.len() == 2 * self.k {
                self.keep_best();
            }
        }
    }

    #[inline(never)]
    fn keep_best(&mut self) {
        self.threshold = self.entries.select_nth_unstable_by(self.k - 1, best_first).1.1;
        self.entries.truncate(self.k);
    }

    /// Offer the scores of consecutive rows. `narrow` turns a threshold back into their type.
    pub fn offer_all<T>(&mut self, first_row: usize, scores: &[T], narrow: impl Fn(f64) -> T)
    where
        T: Copy + PartialOrd + Into<f64>,
    {
        for (first, run) in
            (first_row..).step_by(SCORES_PER_TEST).zip(scores.chunks(SCORES_PER_TEST))
        {
            let threshold = narrow(self.threshold);
            if run.iter().fold(false, |any, &score| any | (score > threshold)) {
                (first..).zip(run).for_each(|(row, &score)| self.offer(row, score.into()));
            }
        }
    }

    /// At most k rows with their scores, best first.
    pub fn sorted(&mut self) -> &[(usize, f64)] {
        if self.entries.len() > self.k {
            self.keep_best();
        }
        self.entries.sort_unstable_by(best_first);
        &self.entries
    }
}

fn best_first(a: &(usize, f64), b: &(usize, f64)) -> Ordering {
    // Without short circuits, the partitions that compare entries need no branches.
    let precedes = |a: &(usize, f64), b: &(usize, f64)| (a.1 > b.1) | ((a.1 == b.1) & (a.0 < b.0));
    precedes(b, a).cmp(&precedes(a, b))
}
