//! The rows with the highest scaled dot products, for many queries at once.
//!
//! With a matrix library, writing every score out and reading it back costs as much as computing
//! it. Here a score is compared with its query's threshold while it is still in a register.

// Iterator adapters that are not inlined would push the sums out of their registers.
#![allow(clippy::needless_range_loop)]

use super::TopK;
use crate::error::Result;
use crate::math::simd::{Kernel, Lanes};
use crate::parallel::{self, ThreadPool};

/// A tile is `VECTORS` vectors of queries by `ROWS` rows: twelve sums, which fit AVX2's registers.
const VECTORS: usize = 3;
const ROWS: usize = 4;
/// A whole number of tiles at every vector width.
const QUERIES_PER_TASK: usize = 48;
const ROWS_PER_BLOCK: usize = 1024;

/// Row `r` scores `scales[r]` times its dot product with a query. There are `scales.len()` rows.
pub struct Candidates<'a> {
    pub vectors: &'a [f32],
    pub scales: &'a [f32],
    pub dim: usize,
    /// The number under which the first row is offered.
    pub first_row: usize,
}

impl Candidates<'_> {
    /// Offer every row's score for each query to that query's `TopK`.
    pub fn rank(
        &self,
        queries: &[f32],
        tops: &mut [TopK],
        on: Kernel,
        pool: &ThreadPool,
    ) -> Result<()> {
        let tasks = queries.chunks(QUERIES_PER_TASK * self.dim);
        parallel::for_each(tasks.zip(tops.chunks_mut(QUERIES_PER_TASK)), |(queries, tops)| {
            crate::vectorized!(on, |simd| self.scan(simd, queries, tops, pool))
        })
    }

    #[inline(always)]
    fn scan<S: Lanes>(
        &self,
        simd: S,
        queries: &[f32],
        tops: &mut [TopK],
        pool: &ThreadPool,
    ) -> Result<()> {
        let width = VECTORS * S::F32_LANES;
        let mut tiles: Vec<_> = (queries.chunks(width * self.dim).zip(tops.chunks_mut(width)))
            .map(|(queries, tops)| Tile::new(simd, queries, tops))
            .collect();
        let rows = self.scales.len();
        for start in (0..rows).step_by(ROWS_PER_BLOCK) {
            pool.check()?;
            for tile in &mut tiles {
                for first in (start..rows.min(start + ROWS_PER_BLOCK)).step_by(ROWS) {
                    let sums = self.products(simd, &tile.columns, first);
                    for row in first..rows.min(first + ROWS) {
                        tile.offer(simd, self.first_row + row, sums[row - first], self.scales[row]);
                    }
                }
            }
        }
        Ok(())
    }

    /// A tile's dot products with `ROWS` rows. The last row stands in for those beyond it.
    #[inline(always)]
    fn products<S: Lanes>(&self, simd: S, columns: &[Wide<S>], first: usize) -> [Wide<S>; ROWS] {
        let (dim, last) = (columns.len(), self.scales.len() - 1);
        let mut rows = [&self.vectors[..dim]; ROWS];
        for row in 0..ROWS {
            rows[row] = &self.vectors[last.min(first + row) * dim..][..dim];
        }
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for at in 0..dim {
            for row in 0..ROWS {
                let value = simd.splat_f32s(rows[row][at]);
                for part in 0..VECTORS {
                    sums[row][part] = simd.multiply_add(value, columns[at][part], sums[row][part]);
                }
            }
        }
        sums
    }
}

/// A number for each query of a tile.
type Wide<S> = [<S as pulp::Simd>::f32s; VECTORS];

struct Tile<'a, S: Lanes> {
    /// The queries, transposed: one entry for each dimension.
    columns: Vec<Wide<S>>,
    /// The scores to beat. A lane without a query has an infinite one.
    thresholds: Wide<S>,
    tops: &'a mut [TopK],
}

impl<'a, S: Lanes> Tile<'a, S> {
    fn new(simd: S, queries: &[f32], tops: &'a mut [TopK]) -> Self {
        let dim = queries.len() / tops.len();
        let mut columns = vec![[simd.splat_f32s(0.0); VECTORS]; dim];
        let mut thresholds = [simd.splat_f32s(f32::INFINITY); VECTORS];
        for (lane, query) in queries.chunks(dim).enumerate() {
            lanes::<S>(&mut thresholds)[lane] = tops[lane].threshold() as f32;
            for (column, &value) in columns.iter_mut().zip(query) {
                lanes::<S>(column)[lane] = value;
            }
        }
        Self { columns, thresholds, tops }
    }

    #[inline(always)]
    fn offer(&mut self, simd: S, row: usize, mut scores: Wide<S>, scale: f32) {
        let mut margin = simd.splat_f32s(0.0);
        for part in 0..VECTORS {
            scores[part] = simd.mul_f32s(scores[part], simd.splat_f32s(scale));
            margin = simd.max_f32s(margin, simd.sub_f32s(scores[part], self.thresholds[part]));
        }
        if simd.reduce_max_f32s(margin) > 0.0 {
            self.admit(row, scores);
        }
    }

    #[inline(always)]
    fn admit(&mut self, row: usize, mut scores: Wide<S>) {
        let (scores, thresholds) = (lanes::<S>(&mut scores), lanes::<S>(&mut self.thresholds));
        // A bit for each lane, since a branch for each would often be mispredicted.
        let mut winners = 0u64;
        for lane in 0..scores.len() {
            winners |= u64::from(scores[lane] > thresholds[lane]) << lane;
        }
        while winners != 0 {
            let lane = winners.trailing_zeros() as usize;
            self.tops[lane].offer(row, scores[lane].into());
            thresholds[lane] = self.tops[lane].threshold() as f32;
            winners &= winners - 1;
        }
    }
}

fn lanes<S: Lanes>(wide: &mut Wide<S>) -> &mut [f32] {
    bytemuck::cast_slice_mut(wide)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, so that every sum is exact and many are equal.
    fn numbers(count: usize, step: usize) -> Vec<f32> {
        (0..count).map(|at| (at * at * step % 1009 % 7) as f32 - 3.0).collect()
    }

    #[test]
    fn every_kernel_agrees_with_a_stable_sort() {
        let pool = ThreadPool::new(2).unwrap();
        for (rows, dim, queries, k) in [(1, 1, 1, 1), (3, 5, 49, 9), (1030, 17, 101, 10)] {
            let (vectors, scales) = (numbers(rows * dim, 5), numbers(rows, 11));
            let queries = numbers(queries * dim, 13);
            let sorted = |query: &[f32]| {
                let dot = |row: &[f32]| row.iter().zip(query).map(|(a, b)| a * b).sum::<f32>();
                let scores = vectors.chunks(dim).zip(&scales).map(|(row, scale)| dot(row) * scale);
                let mut all: Vec<_> = scores.map(f64::from).enumerate().collect();
                all.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap());
                all.truncate(k);
                all
            };
            let expected: Vec<_> = queries.chunks(dim).map(sorted).collect();
            let candidates = Candidates { vectors: &vectors, scales: &scales, dim, first_row: 0 };
            for kernel in Kernel::available() {
                let mut tops: Vec<_> = expected.iter().map(|_| TopK::new(k).unwrap()).collect();
                pool.run(|| candidates.rank(&queries, &mut tops, kernel, &pool), || ()).unwrap();
                let found: Vec<_> = tops.iter_mut().map(|top| top.sorted().to_vec()).collect();
                assert_eq!(found, expected, "{}", kernel.name());
            }
        }
    }
}
