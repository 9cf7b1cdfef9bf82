//! GloVe's AdaGrad steps, one cell after another.
//!
//! A cell's error is e = w·w̃ + b + b̃ − ln X, and its loss is ½ f(X) e². Each parameter p with
//! gradient g takes u = rate × g, then p −= u / √G and G += u², where G starts at 1. A bias has the
//! rate 1. Both sides step from the other's old values.
//!
//! A word's row is (b, 1, w) and a context's is (1, b̃, w̃), so one dot product holds the biases and
//! one update moves them; the constant has the rate 0. The row's second half is its G.

use bytemuck::{Pod, Zeroable};

use crate::math::matrix::LINE;
use crate::math::random::Random;
use crate::math::shared::prefetch;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Floats before a row's vector.
pub const HEAD: usize = 2;
/// How many cells ahead rows are fetched.
const AHEAD: usize = 6;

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

/// Rows that one thread has to itself, aligned to a cache line, and each one's learning rate.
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
    /// f(X) = min(1, (X / x_max)^power), to five digits, in operations that vectorise.
    #[inline(always)]
    fn of(self, log_count: f32) -> f32 {
        // Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
        const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
        let log = (self.power * (log_count - self.log_x_max)).clamp(-80.0, 0.0);
        let rounded = log * std::f32::consts::LOG2_E + ROUNDER;
        let rest = log - (rounded - ROUNDER) * std::f32::consts::LN_2;
        let terms = [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
        let series = terms.into_iter().fold(1.0 / 120.0, |sum, term| sum * rest + term);
        series * f32::from_bits(rounded.to_bits() << 23)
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
    vectorized!(kernel, |simd| {
        let words = Rows::new(words, Side::Word, dim);
        train_with(simd, cells, weighting, words, Rows::new(contexts, Side::Context, dim))
    })
}

#[inline(always)]
fn train_with<S: Lanes>(
    simd: S,
    cells: &[Cell],
    weighting: Weighting,
    mut words: Rows<'_, S>,
    mut contexts: Rows<'_, S>,
) -> f64 {
    let mut weights = vec![0.0; cells.len()];
    for (weight, cell) in weights.iter_mut().zip(cells) {
        *weight = weighting.of(cell.log_count);
    }
    let Some(&first) = cells.first() else { return 0.0 };
    let mut next_error = error_of(simd, first, &words, &contexts);
    let mut loss = 0.0;
    for (at, (&cell, &weight)) in cells.iter().zip(&weights).enumerate() {
        if let Some(later) = cells.get(at + AHEAD) {
            words.prefetch(later.word);
            contexts.prefetch(later.context);
        }
        // The next dot product is started before this step, which hides its latency. If the two
        // cells share a row, it is taken again afterwards.
        let (error, next) = (next_error, cells.get(at + 1).copied().unwrap_or(cell));
        next_error = error_of(simd, next, &words, &contexts);
        loss += f64::from(weight * error * error);
        step(simd, cell, weight * error, &mut words, &mut contexts);
        if next.word == cell.word || next.context == cell.context {
            next_error = error_of(simd, next, &words, &contexts);
        }
    }
    0.5 * loss
}

/// A block, as vectors.
struct Rows<'a, S: Lanes> {
    vectors: &'a mut [S::f32s],
    rates: &'a [f32],
    /// Vectors in half a row, and how many of them hold more than padding.
    half: usize,
    used: usize,
    /// For a row's first vector: ones in the lanes of w, and a one in the lane of the bias.
    vector_lanes: S::f32s,
    bias_lane: S::f32s,
}

impl<'a, S: Lanes> Rows<'a, S> {
    #[inline(always)]
    fn new(block: Block<'a>, side: Side, dim: usize) -> Self {
        let (mut vector_lanes, mut bias_lane) = ([1.0f32; LINE], [0.0f32; LINE]);
        vector_lanes[..HEAD].fill(0.0);
        bias_lane[side as usize] = 1.0;
        let load = |lanes: &[f32]| {
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&lanes[..S::F32_LANES]))
        };
        Self {
            vectors: bytemuck::cast_slice_mut(block.rows),
            rates: block.rates,
            half: row_width(dim) / 2 / S::F32_LANES,
            used: (HEAD + dim).div_ceil(S::F32_LANES),
            vector_lanes: load(&vector_lanes),
            bias_lane: load(&bias_lane),
        }
    }

    #[inline(always)]
    fn parameters(&self, row: u16) -> &[S::f32s] {
        &self.vectors[2 * self.half * usize::from(row)..][..self.used]
    }

    #[inline(always)]
    fn parameters_and_accumulators(&mut self, row: u16) -> (&mut [S::f32s], &mut [S::f32s]) {
        let (first, second) =
            self.vectors[2 * self.half * usize::from(row)..].split_at_mut(self.half);
        (&mut first[..self.used], &mut second[..self.used])
    }

    /// `slope` times the rate: in the lanes of the row's first vector, and in those of the others.
    #[inline(always)]
    fn scales(&self, simd: S, row: u16, slope: f32) -> (S::f32s, S::f32s) {
        let (slope, rate) = (simd.splat_f32s(slope), simd.splat_f32s(self.rates[usize::from(row)]));
        let first_rates = simd.mul_add_e_f32s(rate, self.vector_lanes, self.bias_lane);
        (simd.mul_f32s(slope, first_rates), simd.mul_f32s(slope, rate))
    }

    #[inline(always)]
    fn prefetch(&self, row: u16) {
        let width = 2 * self.half * S::F32_LANES;
        let start = self.vectors.as_ptr().cast::<f32>().wrapping_add(width * usize::from(row));
        for line in 0..width / LINE {
            prefetch(start.wrapping_add(line * LINE));
        }
    }
}

#[inline(always)]
fn error_of<S: Lanes>(simd: S, cell: Cell, words: &Rows<'_, S>, contexts: &Rows<'_, S>) -> f32 {
    let mut sum = simd.splat_f32s(0.0);
    for (&w, &c) in words.parameters(cell.word).iter().zip(contexts.parameters(cell.context)) {
        sum = simd.mul_add_e_f32s(w, c, sum);
    }
    simd.reduce_sum_f32s(sum) - cell.log_count
}

/// `slope` is f(X) e, the loss's derivative by the dot product.
#[inline(always)]
fn step<S: Lanes>(
    simd: S,
    cell: Cell,
    slope: f32,
    words: &mut Rows<'_, S>,
    contexts: &mut Rows<'_, S>,
) {
    let (mut word_scale, word_rest) = words.scales(simd, cell.word, slope);
    let (mut context_scale, context_rest) = contexts.scales(simd, cell.context, slope);
    let (word, word_sums) = words.parameters_and_accumulators(cell.word);
    let (context, context_sums) = contexts.parameters_and_accumulators(cell.context);
    let (word, context) = (word.iter_mut().zip(word_sums), context.iter_mut().zip(context_sums));
    for ((w, w_sum), (c, c_sum)) in word.zip(context) {
        let (w_step, c_step) = (simd.mul_f32s(word_scale, *c), simd.mul_f32s(context_scale, *w));
        descend(simd, w, w_sum, w_step);
        descend(simd, c, c_sum, c_step);
        (word_scale, context_scale) = (word_rest, context_rest);
    }
}

#[inline(always)]
fn descend<S: Lanes>(simd: S, parameter: &mut S::f32s, sum: &mut S::f32s, step: S::f32s) {
    *parameter = simd.negate_mul_add_e_f32s(step, simd.reciprocal_root(*sum), *parameter);
    *sum = simd.mul_add_e_f32s(step, step, *sum);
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

    #[test]
    fn the_weight_is_the_capped_power() {
        for log_count in (-400..400).map(|tenths| tenths as f32 / 10.0) {
            let exact = (0.75 * (f64::from(log_count) - 2.3)).exp().min(1.0);
            assert!((f64::from(WEIGHTING.of(log_count)) / exact - 1.0).abs() < 1e-5);
        }
        assert_eq!(WEIGHTING.of(50.0), 1.0);
    }
}
