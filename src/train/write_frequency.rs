//! How often each row is written, which decides the rows that threads keep copies of.

use crate::error::Result;
use crate::memory::Buffer;

/// How many of a table's busiest rows the report follows.
const HOT_ROWS: usize = 100;

/// For each row of a table, how many times an average token of the corpus takes it up to write.
/// Tables put their busiest rows first.
pub struct WriteFrequency(pub Buffer<f64>);

impl WriteFrequency {
    /// The frequency of a table of `rows` rows, if each write of ours goes to the rows in `list`.
    pub fn through<L: Iterator<Item = u32>>(
        &self,
        list: impl Fn(u32) -> L,
        rows: usize,
    ) -> Result<Self> {
        let mut writes = Buffer::<f64>::zeros(rows)?;
        for (&ours, index) in self.0.iter().zip(0..) {
            list(index).for_each(|row| writes[row as usize] += ours);
        }
        Ok(Self(writes))
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    /// The chance that a row of one trained token is also a row of another, where `trained` is the
    /// share of tokens that are trained on.
    pub fn overlap(&self, trained: f64) -> f64 {
        self.overlap_within(f64::INFINITY, trained)
    }

    /// The overlap, if no row counted for more than `most` writes.
    pub fn overlap_within(&self, most: f64, trained: f64) -> f64 {
        let collisions: f64 = self.0.iter().map(|writes| writes * writes.min(most)).sum();
        collisions / (self.total() * trained).max(f64::MIN_POSITIVE)
    }

    /// How many leading rows gain most from copies that each cost `cost` writes. The order is only
    /// rough: subsampling leaves the n-grams of "the" fewer writes than many that follow them.
    pub fn leading(&self, cost: f64) -> usize {
        let (mut gain, mut most, mut rows) = (0.0, 0.0, 0);
        for (row, writes) in self.0.iter().enumerate() {
            gain += writes - cost;
            if gain >= most {
                (most, rows) = (gain, row + 1);
            }
        }
        rows
    }

    /// About how many rows this many tokens touch, at most.
    pub fn touched_by(&self, tokens: usize) -> usize {
        self.0.iter().map(|writes| (writes * tokens as f64).min(1.0)).sum::<f64>().ceil() as usize
    }

    /// Writes per token to the hot rows in shared memory, if each of the `local` leading rows is
    /// written once in `period` tokens.
    pub fn on_hot_rows(&self, local: usize, period: usize) -> f64 {
        let shared = |(row, &writes)| if row < local { 1.0 / period as f64 } else { writes };
        self.0.iter().enumerate().take(HOT_ROWS).map(shared).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_row_does_not_hide_the_busy_ones_behind_it() {
        let writes = WriteFrequency(vec![9.0, 1.0, 8.0, 5.0, 1.0, 1.0, 4.5].into());
        assert_eq!([10.0, 8.5, 4.0, 0.5].map(|cost| writes.leading(cost)), [0, 1, 4, 7]);
    }
}
