//! GloVe's AdaGrad steps, one cell after another.
//!
//! A cell's error is e = w·w̃ + b + b̃ − ln X, and its loss is ½ f(X) e². Each parameter p with
//! gradient g takes u = rate × g, then p −= u / √G and G += u², where G starts at 1. A bias has the
//! rate 1. Both sides step from the other's old values.
//!
//! A word's row is (b, 1, w) and a context's is (1, b̃, w̃), so one dot product holds the biases and
//! one update moves them; the constant has the rate 0. The row's second half is its G.
#![allow(unsafe_code)]

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::activation::exp;
use crate::math::LINE;
use crate::math::prefetch::prefetch;
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Floats before a row's vector.
pub const HEAD: usize = 2;
/// How many cells ahead rows are fetched.
const AHEAD: usize = 8;

/// The discriminant is the place of the side's bias.
#[derive(Clone, Copy)]
pub enum Side {
    Word = 0,
    Context = 1,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Cell {
    pub word: u16,
    pub context: u16,
    pub log_count: f32,
}

// SAFETY: a cell has no padding, and any bits are valid in each of its fields.
unsafe impl Pod for Cell {}
// SAFETY: as above.
unsafe impl Zeroable for Cell {}

/// Rows that one thread has to itself, and each one's learning rate.
pub struct Block<'a> {
    pub rows: &'a mut [f32],
    pub rates: &'a [f32],
}

#[derive(Clone, Copy)]
pub struct Weighting {
    pub log_x_max: f32,
    pub power: f32,
}

impl Weighting {
    /// Each cell's f(X) = min(1, (X / x_max)^power).
    #[inline(always)]
    fn of<S: Lanes>(self, simd: S, cells: &[Cell]) -> Vec<f32> {
        let mut weights = vec![0.0; cells.len().next_multiple_of(LINE)];
        for at in 0..cells.len() {
            weights[at] = (self.power * (cells[at].log_count - self.log_x_max)).min(0.0);
        }
        for logs in S::as_mut_simd_f32s(&mut weights).0 {
            *logs = exp(simd, *logs);
        }
        weights
    }
}

/// Floats in a row: the parameters, then their accumulators, each padded to whole cache lines.
pub fn row_width(dim: usize) -> usize {
    2 * (HEAD + dim).next_multiple_of(LINE)
}

/// Gives a row of zeros its starting values.
pub fn start_row(row: &mut [f32], side: Side, dim: usize, mut random: Random) {
    let (parameters, accumulators) = row.split_at_mut(row.len() / 2);
    parameters[..HEAD + dim].fill_with(|| random.within(0.5 / dim as f32));
    parameters[1 - side as usize] = 1.0;
    accumulators.fill(1.0);
}

/// Steps through the cells in order, and returns their summed loss.
pub fn train(
    kernel: Kernel,
    dim: usize,
    cells: &[Cell],
    weighting: Weighting,
    words: Block<'_>,
    contexts: Block<'_>,
) -> f64 {
    vectorized!(kernel, |simd| train_with(simd, cells, weighting, Tile::new(dim, words, contexts)))
}

#[inline(always)]
fn train_with<S: Lanes>(simd: S, cells: &[Cell], weighting: Weighting, tile: Tile<'_, S>) -> f64 {
    let weights = weighting.of(simd, cells);
    let Some(last) = cells.len().checked_sub(1) else { return 0.0 };
    let (mut error, mut next_error) =
        (tile.error(simd, cells[0]), tile.error(simd, cells[last.min(1)]));
    let mut loss = 0.0;
    for at in 0..cells.len() {
        let (cell, next) = (cells[at], cells[last.min(at + 1)]);
        let slope = weights[at] * error;
        loss += f64::from(slope * error);
        // Each step also takes the dot product of the cell after next, which hides its latency.
        // That misses one step, so it is taken again if that step changes one of its rows.
        let ahead = [cells[last.min(at + 2)], cells[last.min(at + AHEAD)]];
        (error, next_error) = (next_error, tile.step(simd, cell, slope, ahead));
        if (next.word == cell.word) | (next.context == cell.context) {
            error = tile.error(simd, next);
        }
    }
    0.5 * loss
}

/// A block of words and a block of contexts. Pairs of anything are in that order.
struct Tile<'a, S: Lanes> {
    rows: [SharedRows<'a>; 2],
    rates: [&'a [f32]; 2],
    /// Floats in half a row, and how many of them are in vectors with more than padding.
    half: usize,
    used: usize,
    /// For a row's first vector: ones in the lanes of w, and a one in the lane of the bias.
    vector_lanes: S::f32s,
    bias_lane: [S::f32s; 2],
}

impl<'a, S: Lanes> Tile<'a, S> {
    #[inline(always)]
    fn new(dim: usize, words: Block<'a>, contexts: Block<'a>) -> Self {
        let ones_in = |lanes: Range<usize>| {
            let mut values = [0.0f32; LINE];
            values[lanes].fill(1.0);
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..S::F32_LANES]))
        };
        let width = row_width(dim);
        Self {
            rows: [SharedRows::new(words.rows, width), SharedRows::new(contexts.rows, width)],
            rates: [words.rates, contexts.rates],
            half: width / 2,
            used: (HEAD + dim).next_multiple_of(S::F32_LANES),
            vector_lanes: ones_in(HEAD..LINE),
            bias_lane: [ones_in(0..1), ones_in(1..2)],
        }
    }

    #[inline(always)]
    fn rows_of(&self, cell: Cell) -> (Row<'a>, Row<'a>) {
        (self.rows[0].row(cell.word.into()), self.rows[1].row(cell.context.into()))
    }

    #[inline(always)]
    fn error(&self, simd: S, cell: Cell) -> f32 {
        let (word, context) = self.rows_of(cell);
        let (mut dot, mut at) = (simd.splat_f32s(0.0), 0);
        while at < self.used {
            // SAFETY: `used` is a whole number of vectors, and at most half a row.
            dot =
                unsafe { simd.multiply_add(word.load_at::<S>(at), context.load_at::<S>(at), dot) };
            at += S::F32_LANES;
        }
        simd.reduce_sum_f32s(dot) - cell.log_count
    }

    /// `slope` times the rate: in the lanes of a row's first vector, and in those of the others.
    #[inline(always)]
    fn scales(&self, simd: S, side: Side, row: u16, slope: f32) -> (S::f32s, S::f32s) {
        let rate = simd.splat_f32s(self.rates[side as usize][usize::from(row)]);
        let first = simd.multiply_add(rate, self.vector_lanes, self.bias_lane[side as usize]);
        (simd.mul_f32s(simd.splat_f32s(slope), first), simd.mul_f32s(simd.splat_f32s(slope), rate))
    }

    /// Updates the cell's rows by `slope`, which is f(X) e. In the same pass it fetches the rows of
    /// `fetched`, and finds the error that `scored` has afterwards.
    #[inline(always)]
    fn step(&self, simd: S, cell: Cell, slope: f32, [scored, fetched]: [Cell; 2]) -> f32 {
        let (mut word_scale, word_rest) = self.scales(simd, Side::Word, cell.word, slope);
        let (mut context_scale, context_rest) =
            self.scales(simd, Side::Context, cell.context, slope);
        let ((word, context), ahead) = (self.rows_of(cell), self.rows_of(scored));
        let fetched = self.rows_of(fetched);
        let (mut dot, mut at) = (simd.splat_f32s(0.0), 0);
        while at < self.used {
            let sums = self.half + at;
            if at.is_multiple_of(LINE) {
                prefetch(fetched.0.address(at));
                prefetch(fetched.0.address(sums));
                prefetch(fetched.1.address(at));
                prefetch(fetched.1.address(sums));
            }
            // SAFETY: `used` is a whole number of vectors, and at most half a row.
            unsafe {
                let (w, w_sum) = (word.load_at::<S>(at), word.load_at::<S>(sums));
                let (c, c_sum) = (context.load_at::<S>(at), context.load_at::<S>(sums));
                let (w_step, c_step) =
                    (simd.mul_f32s(word_scale, c), simd.mul_f32s(context_scale, w));
                word.store_at::<S>(at, descend(simd, w, w_step, w_sum));
                word.store_at::<S>(sums, simd.multiply_add(w_step, w_step, w_sum));
                context.store_at::<S>(at, descend(simd, c, c_step, c_sum));
                context.store_at::<S>(sums, simd.multiply_add(c_step, c_step, c_sum));
                dot = simd.multiply_add(ahead.0.load_at::<S>(at), ahead.1.load_at::<S>(at), dot);
            }
            (word_scale, context_scale) = (word_rest, context_rest);
            at += S::F32_LANES;
        }
        simd.reduce_sum_f32s(dot) - scored.log_count
    }
}

#[inline(always)]
fn descend<S: Lanes>(simd: S, parameter: S::f32s, step: S::f32s, sum: S::f32s) -> S::f32s {
    simd.multiply_add(simd.neg_f32s(step), simd.reciprocal_root(sum), parameter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::matrix::Matrix;

    const WEIGHTING: Weighting = Weighting { log_x_max: 2.3, power: 0.75 };

    fn table(side: Side, dim: usize) -> Matrix {
        let mut table = Matrix::zeros(5, row_width(dim)).unwrap();
        for row in 0..5 {
            let (row, random) = (table.row_mut(row), Random::new(row as u64).fork(side as u64));
            start_row(row, side, dim, random);
            row[HEAD..HEAD + dim].iter_mut().for_each(|value| *value *= (dim as f32).sqrt());
        }
        table
    }

    fn plain_step(cell: Cell, dim: usize, rates: [f32; 2], rows: [&mut [f32]; 2]) -> f64 {
        let old = [rows[0].to_vec(), rows[1].to_vec()];
        let dot: f32 = (HEAD..HEAD + dim).map(|k| old[0][k] * old[1][k]).sum();
        let error = dot + old[0][0] + old[1][1] - cell.log_count;
        let weight = (cell.log_count - WEIGHTING.log_x_max).exp().powf(WEIGHTING.power).min(1.0);
        for (side, row) in rows.into_iter().enumerate() {
            let vector = (HEAD..HEAD + dim).map(|k| (k, rates[side] * old[1 - side][k]));
            for (k, factor) in vector.chain([(side, 1.0)]) {
                let (step, sum) = (weight * error * factor, row.len() / 2 + k);
                row[k] -= step / row[sum].sqrt();
                row[sum] += step * step;
            }
        }
        f64::from(0.5 * weight * error * error)
    }

    #[test]
    fn every_kernel_agrees_with_the_plain_steps() {
        let mut random = Random::new(3);
        let mut cell = || Cell {
            word: random.below(5) as u16,
            context: random.below(5) as u16,
            log_count: 1.0 + random.within(3.0),
        };
        let cells: Vec<_> = (0..60).map(|_| cell()).collect();
        let rates = &[0.05, 0.1, 0.0, 0.05, 0.2];
        for kernel in Kernel::available() {
            for dim in [1, 2, 14, 15, 16, 100] {
                let start = || [table(Side::Word, dim), table(Side::Context, dim)];
                let (mut fast, mut plain) = (start(), start());
                let [words, contexts] =
                    fast.each_mut().map(|table| Block { rows: table.padded_mut(), rates });
                let loss = train(kernel, dim, &cells, WEIGHTING, words, contexts);
                let mut expected = 0.0;
                for &cell in &cells {
                    let (i, j) = (usize::from(cell.word), usize::from(cell.context));
                    let [words, contexts] = &mut plain;
                    let rows = [words.row_mut(i), contexts.row_mut(j)];
                    expected += plain_step(cell, dim, [rates[i], rates[j]], rows);
                }
                assert!((loss / expected - 1.0).abs() < 1e-3, "{kernel:?}, dim {dim}");
                for ((fast, plain), start) in fast.iter().zip(&plain).zip(start()) {
                    for (a, b) in fast.padded().iter().zip(plain.padded()) {
                        assert!((a - b).abs() < 3e-3 * b.abs().max(1.0), "{kernel:?}, dim {dim}");
                    }
                    assert_eq!(fast.row(2)[HEAD..HEAD + dim], start.row(2)[HEAD..HEAD + dim]);
                }
            }
        }
    }
}
