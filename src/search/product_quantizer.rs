//! Product quantisation (Jégou, Douze and Schmid, 2011): a row is cut into sub-vectors, and each is
//! stored as one byte, the number of the nearest of 256 centroids.

// Iterator adapters that are not inlined would push the sums out of their registers.
#![allow(clippy::needless_range_loop)]

use super::integer_lanes::IntegerLanes;
use super::scan::Query;
use crate::error::{Error, Result};
use crate::math::simd::{Kernel, Lanes};
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};

pub const CENTROIDS: usize = 256;
/// This many vectors of rows meet each centroid together, which hides the latency of their sums.
const VECTORS: usize = 4;
const ROWS_PER_TASK: usize = 256;

pub struct ProductQuantizer<'a> {
    /// (256, dim): row `c` holds centroid `c` of every sub-vector, side by side.
    centroids: &'a [f32],
    /// Sub-vector `s` is the columns `bounds[s]..bounds[s + 1]`.
    bounds: &'a [usize],
    /// The sub-vector of each column.
    owners: Buffer<usize>,
}

impl<'a> ProductQuantizer<'a> {
    pub fn new(centroids: &'a [f32], bounds: &'a [usize]) -> Result<Self> {
        let dim = centroids.len() / CENTROIDS;
        let spans = dim > 0 && bounds.first() == Some(&0) && bounds.last() == Some(&dim);
        if !spans || !bounds.is_sorted_by(|a, b| a < b) {
            return Err(Error::Invalid("the sub-vectors do not divide the columns".into()));
        }
        let owners = (0..dim).map(|column| bounds.partition_point(|&start| start <= column) - 1);
        Ok(Self { centroids, bounds, owners: Buffer::collect(owners)? })
    }

    pub fn dim(&self) -> usize {
        self.owners.len()
    }

    pub fn bytes_per_row(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Adds `weight` times the row that `codes` stand for to `sum`.
    #[inline]
    pub fn add_row(&self, codes: &[u8], weight: f32, sum: &mut [f32]) {
        for (column, (sum, &owner)) in sum.iter_mut().zip(&self.owners).enumerate() {
            *sum += weight * self.centroids[usize::from(codes[owner]) * self.dim() + column];
        }
    }

    /// Writes the nearest centroid of each sub-vector of each row. Ties go to the lower.
    pub fn encode(
        &self,
        rows: &[f32],
        codes: &mut [u8],
        on: Kernel,
        pool: &ThreadPool,
    ) -> Result<()> {
        let mut half_squares = Buffer::<f32>::zeros(self.bytes_per_row() * CENTROIDS)?;
        for (number, centroids) in self.centroids.chunks_exact(self.dim()).enumerate() {
            for (&value, &owner) in centroids.iter().zip(&self.owners) {
                half_squares[owner * CENTROIDS + number] += value * value / 2.0;
            }
        }
        let half_squares = &half_squares[..];
        let tasks = rows.chunks(ROWS_PER_TASK * self.dim());
        let codes = codes.chunks_mut(ROWS_PER_TASK * self.bytes_per_row());
        parallel::for_each(tasks.zip(codes), |(rows, codes)| {
            pool.check()?;
            crate::vectorized!(on, |simd| self.encode_tiles(simd, half_squares, rows, codes))
        })
    }

    /// Each lane holds one row. The nearest centroid c to x has the highest x·c − |c|²/2.
    #[inline(always)]
    fn encode_tiles<S: Lanes>(
        &self,
        simd: S,
        half_squares: &[f32],
        rows: &[f32],
        codes: &mut [u8],
    ) -> Result<()> {
        let (dim, bytes, tile) = (self.dim(), self.bytes_per_row(), VECTORS * S::F32_LANES);
        let mut columns = Buffer::filled([simd.splat_f32s(0.0); VECTORS], dim)?;
        for (rows, codes) in rows.chunks(tile * dim).zip(codes.chunks_mut(tile * bytes)) {
            for (lane, row) in rows.chunks_exact(dim).enumerate() {
                for (column, &value) in columns.iter_mut().zip(row) {
                    bytemuck::cast_slice_mut::<_, f32>(column)[lane] = value;
                }
            }
            for part in 0..bytes {
                let (start, end) = (self.bounds[part], self.bounds[part + 1]);
                let columns = &columns[start..end];
                let mut best = [simd.splat_f32s(f32::NEG_INFINITY); VECTORS];
                let mut nearest = [simd.splat_u32s(0); VECTORS];
                for number in 0..CENTROIDS {
                    let centroid = &self.centroids[number * dim + start..][..columns.len()];
                    let mut sums =
                        [simd.splat_f32s(-half_squares[part * CENTROIDS + number]); VECTORS];
                    for at in 0..columns.len() {
                        let value = simd.splat_f32s(centroid[at]);
                        for v in 0..VECTORS {
                            sums[v] = simd.multiply_add(value, columns[at][v], sums[v]);
                        }
                    }
                    let number = simd.splat_u32s(number as u32);
                    for v in 0..VECTORS {
                        let nearer = simd.greater_than_f32s(sums[v], best[v]);
                        nearest[v] = simd.select_u32s(nearer, number, nearest[v]);
                        best[v] = simd.max_f32s(best[v], sums[v]);
                    }
                }
                let numbers: &[u32] = bytemuck::cast_slice(&nearest);
                for (codes, &number) in codes.chunks_exact_mut(bytes).zip(numbers) {
                    codes[part] = number as u8;
                }
            }
        }
        Ok(())
    }
}

/// A query as its dot product with every centroid of every sub-vector.
pub struct TableQuery(Buffer<[f32; CENTROIDS]>);

impl TableQuery {
    pub fn new(quantizer: &ProductQuantizer<'_>, query: &[f32]) -> Result<Self> {
        let mut tables = Buffer::filled([0.0; CENTROIDS], quantizer.bytes_per_row())?;
        for (number, centroids) in quantizer.centroids.chunks_exact(quantizer.dim()).enumerate() {
            for ((a, b), &owner) in centroids.iter().zip(query).zip(&quantizer.owners) {
                tables[owner][number] += a * b;
            }
        }
        Ok(Self(tables))
    }
}

impl Query for TableQuery {
    type Element = u8;

    #[inline(always)]
    fn dot<S: IntegerLanes>(&self, _: S, rows: &[u8]) -> f32 {
        let (tables, other_tables) = self.0.as_chunks::<4>();
        let (codes, other_codes) = rows[..self.0.len()].as_chunks::<4>();
        let mut sums = [0.0; 4];
        for four in 0..tables.len() {
            for at in 0..4 {
                sums[at] += tables[four][at][usize::from(codes[four][at])];
            }
        }
        for at in 0..other_tables.len() {
            sums[0] += other_tables[at][usize::from(other_codes[at])];
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }
}

#[cfg(test)]
mod tests {
    use super::super::scan::tests::assert_products;
    use super::*;
    use crate::math::random::Random;

    const BOUNDS: [usize; 6] = [0, 3, 6, 7, 9, 10];
    const DIM: usize = 10;

    /// Small whole numbers, so that every sum is exact and many are equal.
    fn numbers(count: usize, seed: u64) -> Vec<f32> {
        let mut random = Random::new(seed);
        (0..count).map(|_| random.below(15) as f32 - 7.0).collect()
    }

    #[test]
    fn every_kernel_finds_the_first_nearest_centroid() {
        let (centroids, rows) = (numbers(CENTROIDS * DIM, 1), numbers(301 * DIM, 2));
        let quantizer = ProductQuantizer::new(&centroids, &BOUNDS).unwrap();
        let nearest = |row: &[f32], span: &[usize]| {
            let square = |c: usize, at: usize| (row[at] - centroids[c * DIM + at]).powi(2) as i32;
            let distance = |&c: &usize| (span[0]..span[1]).map(|at| square(c, at)).sum::<i32>();
            (0..CENTROIDS).min_by_key(distance).unwrap() as u8
        };
        let expected: Vec<_> = (rows.chunks(DIM))
            .flat_map(|row| BOUNDS.windows(2).map(|span| nearest(row, span)))
            .collect();
        let pool = ThreadPool::new(2).unwrap();
        for kernel in Kernel::available() {
            let mut codes = vec![0; expected.len()];
            pool.run(|| quantizer.encode(&rows, &mut codes, kernel, &pool), || ()).unwrap();
            assert_eq!(codes, expected, "{}", kernel.name());
        }
    }

    #[test]
    fn tables_give_the_products_of_decoded_rows() {
        let (centroids, query) = (numbers(CENTROIDS * DIM, 3), numbers(DIM, 4));
        let quantizer = ProductQuantizer::new(&centroids, &BOUNDS).unwrap();
        let codes: Vec<_> = (0..500).map(|at| (at * 37) as u8).collect();
        let queries = [TableQuery::new(&quantizer, &query).unwrap()];
        assert_products(&queries, &codes, 5, 0.0, |_, codes| {
            let mut row = [0.0; DIM];
            quantizer.add_row(codes, 1.0, &mut row);
            row.iter().zip(&query).map(|(a, b)| a * b).sum()
        });
    }

    #[test]
    fn bounds_must_divide_the_columns() {
        for bounds in [&[][..], &[0], &[1, 10], &[0, 9], &[0, 5, 5, 10]] {
            assert!(ProductQuantizer::new(&[0.0; CENTROIDS * DIM], bounds).is_err());
        }
    }
}
