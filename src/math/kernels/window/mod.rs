//! A few input rows against a few output rows, where they lie: scores, errors and both updates.
//! All of it stays in registers and the first-level cache.
//!
//! With s = v·u and a label y = ±1, the loss is log(1 + e^(-ys)). Its step is
//! g = rate · y · e^(-ys) / (1 + e^(-ys)), and all are found first. Then each input in turn takes
//! v += Σ g u, and gives each output u += g v.
#![allow(unsafe_code)]

mod example;

use std::sync::atomic::{Ordering, compiler_fence};

use super::activation::exp;
use super::log_product::LogProduct;
use super::{Line, add_scaled};
use crate::math::LINE;
use crate::math::prefetch::{PrefetchQueue, prefetch_lines};
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

pub const MAX_INPUTS: usize = 12;
pub const MAX_OUTPUTS: usize = 24;
const PREFETCHED_ROWS: usize = 5;

/// One number for each input and output, and room to write a whole line after any of them.
#[repr(align(64))]
struct Cells([f32; MAX_INPUTS * MAX_OUTPUTS + LINE]);

impl Default for Cells {
    fn default() -> Self {
        Self([0.0; _])
    }
}

impl Cells {
    #[inline(always)]
    fn line(&mut self, first: usize) -> &mut [f32; LINE] {
        self.0[first..].first_chunk_mut().expect("there is a spare line")
    }
}

/// What a thread carries from window to window.
#[derive(Default)]
pub struct WindowScratch {
    /// Scores, and then steps.
    cells: Cells,
    /// Minus each cell's y.
    signs: Cells,
    /// A single input's dot products, before their lanes are added.
    products: [Line; MAX_OUTPUTS.next_multiple_of(LINE)],
    pub loss: LogProduct,
}

/// Output rows, each of which is a logistic regression for every input.
#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    pub rows: &'a [Row<'a>],
    /// Bit j says that row j is a positive example.
    pub labels: u32,
    /// This is added to every score.
    pub bias: f32,
    pub rate: f32,
}

impl Outputs<'_> {
    pub fn train(
        &self,
        kernel: Kernel,
        inputs: &[Row],
        scratch: &mut WindowScratch,
        queue: &mut PrefetchQueue,
    ) {
        vectorized!(kernel, |simd| self.train_with(simd, inputs, scratch, queue))
    }

    #[inline(always)]
    fn train_with<S: Lanes>(
        &self,
        simd: S,
        inputs: &[Row],
        scratch: &mut WindowScratch,
        queue: &mut PrefetchQueue,
    ) {
        let outputs = self.rows;
        assert!(inputs.len() <= MAX_INPUTS && outputs.len() <= MAX_OUTPUTS);
        let dim = inputs[0].dim();
        // One vector load of all the lengths would wait for the stores that just wrote them.
        let fits = |row: &Row| std::hint::black_box(row.dim()) == dim;
        assert!(inputs.iter().all(fits) && outputs.iter().all(fits));
        // The outputs go in groups that fit in registers.
        let (mut ends, mut first) = (0u32, 0);
        while first < outputs.len() {
            let mut count = (outputs.len() - first).min(most_outputs::<S>());
            // A row that is in a group twice would take only one of its changes.
            let labels = self.labels >> first;
            while !unrolled!(count, N in [1 2 3 4 5 6 7 8], N <= most_outputs::<S>() && {
                Group::<S, N>::new(simd, inputs, outputs, first).score_if_distinct(labels, scratch)
            }) {
                count -= 1;
            }
            first += count;
            ends |= 1 << first;
        }
        self.scores_to_steps(simd, inputs.len() * outputs.len(), scratch);
        first = 0;
        while ends != 0 {
            let (end, upcoming) = (ends.trailing_zeros() as usize, queue.take(PREFETCHED_ROWS));
            unrolled!(end - first, N in [1 2 3 4 5 6 7 8], if N <= most_outputs::<S>() {
                Group::<S, N>::new(simd, inputs, outputs, first).update(&scratch.cells, upcoming)
            });
            (first, ends) = (end, ends & (ends - 1));
        }
    }

    #[inline(always)]
    fn scores_to_steps<S: Lanes>(&self, simd: S, count: usize, scratch: &mut WindowScratch) {
        let WindowScratch { cells, signs, loss, .. } = scratch;
        // A spare cell is a negative that is scored so low that it has no loss.
        (*cells.line(count), *signs.line(count)) = ([f32::MIN; LINE], [1.0; LINE]);
        let (cells, signs) = (S::as_mut_simd_f32s(&mut cells.0).0, S::as_simd_f32s(&signs.0).0);
        let (bias, rate) = (simd.splat_f32s(self.bias), simd.splat_f32s(-self.rate));
        let vectors = count.div_ceil(S::F32_LANES);
        // In two passes: one long chain of dependent operations would leave the processor idle.
        for at in 0..vectors {
            cells[at] = exp(simd, simd.mul_f32s(signs[at], simd.add_f32s(cells[at], bias)));
        }
        for at in 0..vectors {
            let factor = simd.add_f32s(simd.splat_f32s(1.0), cells[at]);
            let step = simd.mul_f32s(cells[at], simd.mul_f32s(signs[at], rate));
            cells[at] = simd.div_f32s(step, factor);
            loss.multiply(simd, factor);
        }
    }
}

/// Which of `count` sums a cell holds. Repeating whole fours lets the compiler drop their additions.
const fn source(cell: usize, count: usize) -> usize {
    let cell = cell % count.next_multiple_of(4);
    if cell < count { cell } else { count - 1 }
}

/// Minus y, for a line of cells in which N outputs repeat.
#[inline(always)]
fn signs_of<const N: usize>(labels: u32) -> [f32; LINE] {
    let mut signs = [0.0; LINE];
    for lane in 0..LINE {
        signs[lane] = if labels & (1 << (lane % N)) != 0 { -1.0 } else { 1.0 };
    }
    signs
}

const fn most_outputs<S: Lanes>() -> usize {
    if S::REGISTER_COUNT >= 32 { 8 } else { 6 }
}

/// N of the outputs. No row is shorter than `dim`, which makes the loads and stores below safe.
struct Group<'a, S, const N: usize> {
    simd: S,
    inputs: &'a [Row<'a>],
    outputs: [Row<'a>; N],
    /// From here, each input has N cells.
    first_cell: usize,
    dim: usize,
}

impl<'a, S: Lanes, const N: usize> Group<'a, S, N> {
    #[inline(always)]
    fn new(simd: S, inputs: &'a [Row<'a>], all: &[Row<'a>], first: usize) -> Self {
        let outputs = *all[first..].first_chunk().expect("there are N outputs");
        let (first_cell, dim) = (first * inputs.len(), inputs[0].dim());
        Self { simd, inputs, outputs, first_cell, dim }
    }

    #[inline(always)]
    fn score_if_distinct(&self, labels: u32, scratch: &mut WindowScratch) -> bool {
        let mut repeats = false;
        for j in 0..N {
            for earlier in 0..N {
                repeats |= earlier < j && self.outputs[j].is(self.outputs[earlier]);
            }
        }
        if !repeats {
            self.score(labels, scratch);
        }
        !repeats
    }

    #[inline(always)]
    fn score(&self, labels: u32, WindowScratch { cells, signs, .. }: &mut WindowScratch) {
        let pattern = signs_of::<N>(labels);
        let (mut inputs, mut at) = (self.inputs, self.first_cell);
        let mut store = |sums: [f32; LINE], count: usize| {
            (*cells.line(at), *signs.line(at)) = (sums, pattern);
            at += count * N;
        };
        while let (true, Some((four, rest))) =
            (4 * N + 5 <= S::REGISTER_COUNT, inputs.split_first_chunk())
        {
            let [a, b, c, d] = self.dot_products::<4>(four);
            store(self.add_lanes([a, b]), 2);
            store(self.add_lanes([c, d]), 2);
            inputs = rest;
        }
        while let Some((two, rest)) = inputs.split_first_chunk() {
            store(self.add_lanes(self.dot_products::<2>(two)), 2);
            inputs = rest;
        }
        if let Some(one) = inputs.first_chunk() {
            store(self.add_lanes(self.dot_products::<1>(one)), 1);
        }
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

    #[inline(always)]
    fn add_lanes<const M: usize>(&self, sums: [[S::f32s; N]; M]) -> [f32; LINE] {
        // Written out, since a loop would not be unrolled, and would put the sums in memory.
        macro_rules! pick {
            ($($cell:literal)*) => {
                [$(sums[const { source($cell, M * N) / N }][const { source($cell, M * N) % N }]),*]
            };
        }
        let padded = [pick!(0 1 2 3 4 5 6 7), pick!(8 9 10 11 12 13 14 15)];
        bytemuck::must_cast(self.simd.sum_each(padded))
    }

    #[inline(always)]
    fn update(&self, cells: &Cells, upcoming: &[Row]) {
        let inputs = self.inputs;
        let steps = &cells.0[self.first_cell..].as_chunks().0[..inputs.len()];
        // Each input's new value is a chain of dependent operations. Two columns at once keep the
        // multipliers busy.
        let mut at = 0;
        while at + S::F32_LANES < self.dim {
            self.update_columns::<2>(steps, inputs, upcoming, at);
            at += 2 * S::F32_LANES;
        }
        while at < self.dim {
            self.update_columns::<1>(steps, inputs, upcoming, at);
            at += S::F32_LANES;
        }
    }

    /// Updates C vectors of every row, from offset `at`.
    #[inline(always)]
    fn update_columns<const C: usize>(
        &self,
        steps: &[[f32; N]],
        inputs: &[Row],
        upcoming: &[Row],
        at: usize,
    ) {
        let simd = self.simd;
        assert!(at + (C - 1) * S::F32_LANES < self.dim);
        if at.is_multiple_of(LINE) {
            prefetch_lines(upcoming, at, (C * S::F32_LANES).div_ceil(LINE));
        }
        // SAFETY: the columns were just checked against the common `dim`.
        unsafe {
            let mut u = [[simd.splat_f32s(0.0); C]; N];
            for j in 0..N {
                u[j] = self.outputs[j].load_many_at::<S, C>(at);
            }
            // One input after the other, so that a word which occurs twice gets both changes.
            for i in 0..steps.len().min(inputs.len()) {
                let input = inputs[i];
                let mut sum = input.load_many_at::<S, C>(at);
                for j in 0..N {
                    let step = steps[i][j];
                    sum = add_scaled(simd, sum, step, u[j]);
                    if (N + 2) * C >= S::REGISTER_COUNT {
                        // No register can hold the input, and this has it loaded each time.
                        compiler_fence(Ordering::SeqCst);
                    }
                    u[j] = add_scaled(simd, u[j], step, input.load_many_at::<S, C>(at));
                }
                input.store_many_at::<S, C>(at, sum);
            }
            for j in 0..N {
                self.outputs[j].store_many_at::<S, C>(at, u[j]);
            }
        }
    }
}
