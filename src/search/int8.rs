//! Integer dot products with int8 rows.
//!
//! The query is rounded to 16 bits, so that nearly all of a product's error is the row's own. Sums
//! of integers are exact, so every instruction set gives the same score.

use super::integer_lanes::{IntegerLanes, STEP, plain_dot};
use super::scan::Query;
use crate::error::Result;
use crate::memory::Buffer;

pub struct Int8Query {
    /// Padded with zeros to whole steps, which cancel the start of the next row.
    values: Buffer<i16>,
    /// What an integer of 1 stands for.
    unit: f32,
}

impl Int8Query {
    pub fn new(query: &[f32]) -> Result<Self> {
        let sizes = query.iter().map(|&value| f64::from(value.abs()));
        let (largest, total) = (sizes.clone().fold(0.0, f64::max), sizes.sum::<f64>());
        // No sum of products can leave an i32: a code is at most 128 in size, and rounding a number
        // to an integer at most doubles it.
        let unit = (largest / f64::from(i16::MAX)).max(total * 256.0 / f64::from(i32::MAX));
        let mut values = Buffer::zeros(query.len().next_multiple_of(STEP))?;
        if unit > 0.0 {
            for (value, &real) in values.iter_mut().zip(query) {
                *value = (f64::from(real) / unit).round() as i16;
            }
        }
        Ok(Self { values, unit: unit as f32 })
    }
}

impl Query for Int8Query {
    type Element = i8;

    #[inline(always)]
    fn dot<S: IntegerLanes>(&self, simd: S, rows: &[i8]) -> f32 {
        let sum = match rows.get(..self.values.len()) {
            Some(row) => simd.integer_dot(self.values.as_chunks().0, row.as_chunks().0),
            None => plain_dot(&self.values, rows),
        };
        sum as f32 * self.unit
    }
}

#[cfg(test)]
mod tests {
    use super::super::scan::tests::assert_products;
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn integer_products_are_close_to_plain_ones() {
        let mut random = Random::new(1);
        for (rows, dim) in [(1, 1), (5000, 3), (9, 32), (9, 33), (9, 300)] {
            let codes: Vec<_> = (0..rows * dim).map(|_| random.bits() as i8).collect();
            let mut reals: Vec<_> = (0..3 * dim).map(|_| random.within(1.0)).collect();
            reals[..dim].fill(0.0);
            let queries: Vec<_> = reals.chunks(dim).map(|q| Int8Query::new(q).unwrap()).collect();
            assert_products(&queries, &codes, dim, 0.1, |query, row| {
                row.iter().zip(&reals[query * dim..]).map(|(&a, b)| f32::from(a) * b).sum()
            });
        }
    }

    #[test]
    fn the_largest_sum_does_not_overflow() {
        let dim = 5000;
        let queries = [Int8Query::new(&vec![1.0; dim]).unwrap()];
        assert_products(&queries, &vec![-128; 2 * dim], dim, 640.0, |_, _| -128.0 * dim as f32);
    }
}
