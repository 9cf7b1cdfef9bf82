//! A window's few input rows against a few output rows, in place and in one pass: scores, errors
//! and both updates. All of it stays in registers and the first-level cache.
//!
//! With s = v·u and a label y = ±1, the loss is log(1 + e^(-ys)). Its step is
//! g = rate · y · e^(-ys) / (1 + e^(-ys)), and from their old values v += Σ g u and u += Σ g v.
#![allow(unsafe_code)]

use super::activation::exp;
use super::log_product::LogProduct;
use super::products::{Exact, Products};
use crate::math::LINE;
use crate::math::prefetch::{PrefetchQueue, prefetch_lines};
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// No more may push an output from the same start; see `train::stability`.
pub const MAX_INPUTS: usize = 12;
pub const MAX_OUTPUTS: usize = 8;
const PREFETCHED_ROWS: usize = 5;

/// One number for each input and output of a window.
#[derive(Default)]
#[repr(align(64))]
struct Cells([[f32; MAX_OUTPUTS]; MAX_INPUTS]);

/// The cells of two inputs: a whole number of vectors of any width.
type PairCells = [f32; 2 * MAX_OUTPUTS];

impl Cells {
    #[inline(always)]
    fn pairs(&mut self) -> &mut [PairCells; MAX_INPUTS / 2] {
        bytemuck::must_cast_mut(&mut self.0)
    }
}

/// What a thread carries from window to window.
#[derive(Default)]
pub struct WindowScratch {
    scores: Cells,
    packed: [Cells; 2],
    pub loss: LogProduct,
}

/// The most outputs whose values and changes stay in registers together.
pub fn most_outputs(kernel: Kernel) -> usize {
    if kernel.registers() >= 32 { MAX_OUTPUTS } else { 6 }
}

/// One step of logistic regression. Bit j of `labels` says that output j is a positive example.
#[inline(always)]
pub fn train(
    kernel: Kernel,
    inputs: &[Row],
    outputs: &[Row],
    labels: u32,
    rate: f32,
    scratch: &mut WindowScratch,
    queue: &mut PrefetchQueue,
) {
    let upcoming = queue.take(PREFETCHED_ROWS);
    unrolled!(outputs.len(), N in [1 2 3 4 5 6 7 8], {
        #[cfg(target_arch = "x86_64")]
        if let (Kernel::Avx512(simd, Some(pairs)), 0) = (kernel, inputs.len() % 2) {
            return vectorized!(@on simd, {
                Window::<_, N>::new(simd, inputs, outputs).train(pairs, labels, rate, scratch, upcoming)
            });
        }
        vectorized!(kernel, |simd| {
            Window::<_, N>::new(simd, inputs, outputs).train(Exact(simd), labels, rate, scratch, upcoming)
        })
    })
}

/// No row is shorter than `dim`, which is what makes the loads and stores below safe.
struct Window<'a, S, const N: usize> {
    simd: S,
    inputs: &'a [Row<'a>],
    outputs: [Row<'a>; N],
    dim: usize,
}

impl<'a, S: Lanes, const N: usize> Window<'a, S, N> {
    #[inline(always)]
    fn new(simd: S, inputs: &'a [Row<'a>], given: &[Row<'a>]) -> Self {
        assert!(inputs.len() <= MAX_INPUTS && given.len() == N);
        let (mut outputs, dim) = ([given[0]; N], given[0].dim());
        for j in 1..N {
            outputs[j] = given[j];
            // One vector load of all the lengths would wait for the stores that just wrote them.
            assert!(std::hint::black_box(given[j].dim()) == dim);
        }
        for row in inputs {
            assert!(row.dim() == dim);
        }
        Self { simd, inputs, outputs, dim }
    }

    #[inline(always)]
    fn train<P: Products<S>>(
        &self,
        products: P,
        labels: u32,
        rate: f32,
        scratch: &mut WindowScratch,
        upcoming: &[Row],
    ) {
        let (pairs, last) = self.inputs.as_chunks::<2>();
        // Each loop's turns are independent and short, so the processor overlaps them.
        let mut at = 0;
        while 4 * N + 5 <= S::REGISTER_COUNT && at + 2 <= pairs.len() {
            let [[a, b], [c, d]] = [pairs[at], pairs[at + 1]];
            let sums = self.dot_products(&[a, b, c, d]);
            scratch.scores.pairs()[at] = self.add_lanes(sums[0], sums[1]);
            scratch.scores.pairs()[at + 1] = self.add_lanes(sums[2], sums[3]);
            at += 2;
        }
        for at in at..pairs.len() {
            let sums = self.dot_products(&pairs[at]);
            scratch.scores.pairs()[at] = self.add_lanes(sums[0], sums[1]);
        }
        for at in 0..pairs.len() {
            let scores = scratch.scores.pairs()[at];
            self.scores_to_steps::<P, 2>(products, scores, labels, rate, at, scratch);
        }
        if let (&[input], 1) = (last, P::TERMS) {
            let [sums] = self.dot_products(&[input]);
            let scores = self.add_lanes(sums, sums);
            self.scores_to_steps::<P, 1>(products, scores, labels, rate, pairs.len(), scratch);
        }
        let steps = [&scratch.packed[0], &scratch.packed[P::TERMS - 1]];
        self.update(products, steps, upcoming);
    }

    /// The dot products of some inputs with every output, before their lanes are added.
    #[inline(always)]
    fn dot_products<const M: usize>(&self, inputs: &[Row; M]) -> [[S::f32s; N]; M] {
        let simd = self.simd;
        let zero = simd.splat_f32s(0.0);
        let mut sums = [[zero; N]; M];
        let mut at = 0;
        while at < self.dim {
            let mut v = [zero; M];
            for i in 0..M {
                // SAFETY: `at` is a multiple of the vector length below the common `dim`.
                v[i] = unsafe { inputs[i].load_at::<S>(at) };
            }
            for j in 0..N {
                // SAFETY: as above.
                let u = unsafe { self.outputs[j].load_at::<S>(at) };
                for i in 0..M {
                    sums[i][j] = simd.multiply_add(v[i], u, sums[i][j]);
                }
            }
            at += S::F32_LANES;
        }
        sums
    }

    /// Spare cells hold repeats.
    #[inline(always)]
    fn add_lanes(&self, first: [S::f32s; N], second: [S::f32s; N]) -> PairCells {
        // Repeating whole pairs lets the compiler drop the additions that only fill spare cells.
        let mut padded = [[first[0]; MAX_OUTPUTS]; 2];
        for j in 0..MAX_OUTPUTS {
            let from = (j % N.next_multiple_of(2)).min(N - 1);
            (padded[0][j], padded[1][j]) = (first[from], second[from]);
        }
        bytemuck::must_cast(self.simd.sum_each(padded))
    }

    /// For the M inputs of pair `pair`. Spare cells get a step of zero, and add nothing to the loss.
    #[inline(always)]
    fn scores_to_steps<P: Products<S>, const M: usize>(
        &self,
        products: P,
        scores: PairCells,
        labels: u32,
        rate: f32,
        pair: usize,
        scratch: &mut WindowScratch,
    ) {
        const BIT: [u32; 16] =
            [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];
        let simd = self.simd;
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        let ((bits, _), (scores, _)) = (S::as_simd_u32s(&BIT), S::as_simd_f32s(&scores));
        let cells = simd.splat_u32s(((1 << N) - 1) * if M == 2 { 0x101 } else { 1 });
        for index in 0..((M - 1) * MAX_OUTPUTS + N).div_ceil(S::F32_LANES) {
            let bit = bits[index];
            let live = simd.equal_u32s(simd.and_u32s(cells, bit), bit);
            let positive =
                simd.equal_u32s(simd.and_u32s(simd.splat_u32s(labels * 0x101), bit), bit);
            let minus_y = simd.select_f32s(positive, simd.splat_f32s(-1.0), one);
            let odds =
                simd.select_f32s(live, exp(simd, simd.mul_f32s(minus_y, scores[index])), zero);
            let factor = simd.add_f32s(one, odds);
            let signed_rate = simd.mul_f32s(minus_y, simd.splat_f32s(-rate));
            let packed =
                products.pack_window_steps(simd.div_f32s(simd.mul_f32s(odds, signed_rate), factor));
            for way in 0..P::TERMS {
                S::as_mut_simd_f32s(&mut scratch.packed[way].pairs()[pair]).0[index] = packed[way];
            }
            scratch.loss.multiply(simd, factor);
        }
    }

    /// `steps` are as [`Products::pack_window_steps`] gives them.
    #[inline(always)]
    fn update<P: Products<S>>(&self, products: P, steps: [&Cells; 2], upcoming: &[Row]) {
        // Each input's new value is a chain of dependent operations. Two columns at once keep the
        // multipliers busy, where the registers can hold them.
        let two_fit = 2 * (N + N.div_ceil(P::TERMS) + 2) < S::REGISTER_COUNT;
        let mut at = 0;
        while two_fit && at + S::F32_LANES < self.dim {
            self.update_columns::<P, 2>(products, steps, upcoming, at);
            at += 2 * S::F32_LANES;
        }
        while at < self.dim {
            self.update_columns::<P, 1>(products, steps, upcoming, at);
            at += S::F32_LANES;
        }
    }

    /// Updates C vectors of every row, from offset `at`.
    #[inline(always)]
    fn update_columns<P: Products<S>, const C: usize>(
        &self,
        products: P,
        steps: [&Cells; 2],
        upcoming: &[Row],
        at: usize,
    ) {
        let (simd, zero) = (self.simd, self.simd.splat_f32s(0.0));
        assert!(at + (C - 1) * S::F32_LANES < self.dim);
        if at.is_multiple_of(LINE) {
            prefetch_lines(upcoming, at, (C * S::F32_LANES).div_ceil(LINE));
        }
        let groups = N.div_ceil(P::TERMS);
        // SAFETY: the columns were just checked against the common `dim`.
        unsafe {
            let (mut u, mut change) = ([[zero; C]; N], [[zero; C]; N]);
            for group in 0..groups {
                let (j, next) = (group * P::TERMS, (group * P::TERMS + 1).min(N - 1));
                u[group] = pack::<S, P, C>(products, self.outputs[j], self.outputs[next], at);
            }
            for first in 0..self.inputs.len() / P::TERMS {
                let first = first * P::TERMS;
                let inputs = &self.inputs[first..first + P::TERMS];
                let old = pack::<S, P, C>(products, inputs[0], inputs[P::TERMS - 1], at);
                // One after the other, so that a word which occurs twice gets both changes.
                for i in 0..P::TERMS {
                    let mut new = inputs[i].load_many_at::<S, C>(at);
                    for j in 0..N {
                        if j % P::TERMS == 0 {
                            let step = steps[0].0[first + i][j];
                            new = products.add_scaled(simd, new, step, u[j / P::TERMS]);
                        }
                        if i == 0 {
                            let step = steps[1].0[first][j];
                            change[j] = products.add_scaled(simd, change[j], step, old);
                        }
                    }
                    inputs[i].store_many_at::<S, C>(at, new);
                }
            }
            // Loaded again, for the same reason.
            for j in 0..N {
                self.outputs[j].add_many_at(simd, at, change[j]);
            }
        }
    }
}

/// # Safety
/// C vectors from `at` must lie within both rows.
#[inline(always)]
unsafe fn pack<S: Lanes, P: Products<S>, const C: usize>(
    products: P,
    first: Row,
    second: Row,
    at: usize,
) -> [S::f32s; C] {
    // SAFETY: the caller keeps the vectors inside the rows.
    unsafe { products.pack_each(first.load_many_at::<S, C>(at), second.load_many_at::<S, C>(at)) }
}
