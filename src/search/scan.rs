//! The dot products of a few queries with rows that are read where they lie.
//!
//! Each row is used only a few times, so memory bounds this work, and not arithmetic.

// Under other target features `zip` is not always inlined, and would cost a call for every row.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use super::integer_lanes::IntegerLanes;
use crate::math::prefetch::prefetch;
use crate::math::simd::Kernel;
use crate::memory;

const ROWS_PER_TASK: usize = 4096;
/// Room for a thread's stack and its first allocations.
const BYTES_PER_THREAD: usize = 4 << 20;
const CACHE_LINE: usize = 64;
/// How far ahead rows are fetched. The processor's own prefetcher stops at the end of each page.
const BYTES_AHEAD: usize = 2048;

/// A query, prepared for rows of one type.
pub trait Query: Sync {
    type Element: Sync;

    /// The dot product with the row that `rows` starts with. Later rows may follow it.
    fn dot<S: IntegerLanes>(&self, simd: S, rows: &[Self::Element]) -> f32;
}

pub struct FloatQuery<'a>(pub &'a [f32]);

impl Query for FloatQuery<'_> {
    type Element = f32;

    #[inline(always)]
    fn dot<S: IntegerLanes>(&self, simd: S, rows: &[f32]) -> f32 {
        let (query, query_tail) = S::as_simd_f32s(self.0);
        let (row, row_tail) = S::as_simd_f32s(&rows[..self.0.len()]);
        let mut sum =
            simd.mul_f32s(simd.partial_load_f32s(query_tail), simd.partial_load_f32s(row_tail));
        for at in 0..query.len() {
            sum = simd.multiply_add(query[at], row[at], sum);
        }
        simd.reduce_sum_f32s(sum)
    }
}

/// A unit vector, for rows whose lengths are measured in the same pass over memory.
pub struct CosineQuery<'a>(pub &'a [f32]);

impl Query for CosineQuery<'_> {
    type Element = f32;

    /// NaN for a row whose square is out of float32's range, or is not finite.
    #[inline(always)]
    fn dot<S: IntegerLanes>(&self, simd: S, rows: &[f32]) -> f32 {
        let (query, query_tail) = S::as_simd_f32s(self.0);
        let (row, row_tail) = S::as_simd_f32s(&rows[..self.0.len()]);
        let tail = simd.partial_load_f32s(row_tail);
        let mut sum = simd.mul_f32s(simd.partial_load_f32s(query_tail), tail);
        let mut square = simd.mul_f32s(tail, tail);
        for at in 0..query.len() {
            sum = simd.multiply_add(query[at], row[at], sum);
            square = simd.multiply_add(row[at], row[at], square);
        }
        let (sum, square) = (simd.reduce_sum_f32s(sum), simd.reduce_sum_f32s(square));
        if square > 1e-30 && square < 1e30 {
            sum / square.sqrt()
        } else if sum == 0.0 && square < 1.0 {
            0.0
        } else {
            f32::NAN
        }
    }
}

pub enum Selection<'a> {
    Range(Range<usize>),
    Listed(&'a [i64]),
}

impl Selection<'_> {
    pub fn count(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    pub fn is_within(&self, rows: usize) -> bool {
        match self {
            Self::Range(range) => range.end <= rows,
            Self::Listed(listed) => listed.iter().all(|&row| (row as u64) < rows as u64),
        }
    }

    #[inline(always)]
    fn row(&self, place: usize) -> usize {
        match self {
            Self::Range(range) => range.start + place,
            Self::Listed(rows) => rows[place] as usize,
        }
    }
}

/// `matrix` has `width` elements in a row, and there is at least one query.
pub struct Scan<'a, Q: Query> {
    pub queries: &'a [Q],
    pub matrix: &'a [Q::Element],
    pub width: usize,
    pub selection: Selection<'a>,
}

impl<Q: Query> Scan<'_, Q> {
    /// Fills `products`, which has a row for each selected row and a column for each query.
    ///
    /// The caller is one of the `workers`. A scan takes milliseconds, which is too short for the
    /// system to spread a pool's threads over busy cores, or for Ctrl-C to need checking.
    pub fn run(&self, products: &mut [f32], on: Kernel, workers: usize) {
        let tasks = Mutex::new(products.chunks_mut(ROWS_PER_TASK * self.queries.len()).enumerate());
        let next = || tasks.lock().ok()?.next();
        let work = || {
            while let Some((task, products)) = next() {
                self.run_from(task * ROWS_PER_TASK, products, on);
            }
        };
        thread::scope(|scope| {
            // If a thread cannot start, the others do its share.
            if workers > 1 && memory::require(workers * BYTES_PER_THREAD).is_ok() {
                for _ in 1..workers {
                    drop(thread::Builder::new().spawn_scoped(scope, work));
                }
            }
            work();
        });
    }

    fn run_from(&self, first: usize, products: &mut [f32], on: Kernel) {
        crate::vectorized!(on, |simd| self.fill(simd, first, products))
    }

    #[inline(always)]
    fn fill<S: IntegerLanes>(&self, simd: S, first: usize, products: &mut [f32]) {
        let bytes = self.width * size_of::<Q::Element>();
        let (ahead, count) = (BYTES_AHEAD.div_ceil(bytes), self.selection.count());
        let queries = self.queries;
        for done in 0..products.len() / queries.len() {
            let place = first + done;
            let upcoming = self.selection.row((place + ahead).min(count - 1));
            let start = self.matrix[upcoming * self.width..].as_ptr().cast::<i8>();
            for line in 0..bytes.div_ceil(CACHE_LINE) {
                prefetch(start.wrapping_add(line * CACHE_LINE));
            }
            let rows = &self.matrix[self.selection.row(place) * self.width..];
            for at in 0..queries.len() {
                products[done * queries.len() + at] = queries[at].dot(simd, rows);
            }
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Checks a scan against `plain(query, row)`, on every instruction set and in parallel.
    pub fn assert_products<Q: Query>(
        queries: &[Q],
        matrix: &[Q::Element],
        width: usize,
        tolerance: f32,
        plain: impl Fn(usize, &[Q::Element]) -> f32,
    ) {
        let rows = matrix.len() / width;
        let listed: Vec<i64> = (0..rows as i64).rev().step_by(3).collect();
        for selection in [Selection::Range(rows / 9..rows), Selection::Listed(&listed)] {
            let scan = Scan { queries, matrix, width, selection };
            for kernel in Kernel::available() {
                let mut alone = vec![f32::NAN; scan.selection.count() * queries.len()];
                let mut shared = alone.clone();
                scan.run(&mut alone, kernel, 1);
                scan.run(&mut shared, kernel, 2);
                assert_eq!(alone, shared);
                for (at, found) in alone.iter().enumerate() {
                    let row = &matrix[scan.selection.row(at / queries.len()) * width..][..width];
                    let error = (found - plain(at % queries.len(), row)).abs();
                    assert!(error <= tolerance, "{} at width {width}: {error}", kernel.name());
                }
            }
        }
    }

    #[test]
    fn products_and_cosines_equal_plain_sums() {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        for (rows, dim) in [(1, 1), (5000, 7), (9, 16), (9, 100)] {
            let numbers: Vec<_> =
                (0..(rows + 2) * dim).map(|at| (at * 31 % 17) as f32 - 8.0).collect();
            let queries: Vec<_> = numbers.chunks(dim).take(2).map(FloatQuery).collect();
            assert_products(&queries, &numbers[2 * dim..], dim, 0.0, |query, row| {
                dot(row, queries[query].0)
            });
            let queries: Vec<_> = numbers.chunks(dim).take(2).map(CosineQuery).collect();
            assert_products(&queries, &numbers[2 * dim..], dim, 0.0, |query, row| {
                dot(row, queries[query].0) / dot(row, row).sqrt().max(f32::MIN_POSITIVE)
            });
        }
    }
}
