//! A few input rows against a few output rows, where they lie: scores, errors and both updates.
//! All of it stays in registers and the first-level cache.
//!
//! With s = v·u and a label y = ±1, the loss is log(1 + e^(-ys)). Its step is
//! g = rate · y · e^(-ys) / (1 + e^(-ys)), and from their old values v += Σ g u and u += Σ g v.
//! A row that is in a window twice gets both changes.
#![allow(unsafe_code)]

pub mod example;
pub mod fixed;

use std::ops::Range;

use super::activation::exp;
use super::log_product::LogProduct;
use super::{Line, add_scaled};
use crate::math::LINE;
use crate::math::fixed::{Format, Rounding, Turn};
use crate::math::prefetch::{PrefetchQueue, prefetch_lines};
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Of the windows that are scored at once.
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
    /// The groups that have been scored: their inputs and their outputs.
    scored: Vec<(Range<usize>, Range<usize>)>,
    pub loss: LogProduct,
    pub turn: Turn,
}

/// Places in two lists of rows. Each output is a logistic regression for every input.
#[derive(Clone)]
pub struct Window {
    pub inputs: Range<usize>,
    pub outputs: Range<usize>,
    /// Bit j says that output j is a positive example.
    pub labels: u32,
}

#[derive(Clone, Copy)]
pub struct Windows<'a> {
    pub format: Format,
    pub inputs: &'a [Row<'a>],
    pub outputs: &'a [Row<'a>],
    pub windows: &'a [Window],
    /// Whether they seldom share an output, so that a few may be scored at once.
    pub are_apart: bool,
    pub rate: f32,
}

impl<'a> Windows<'a> {
    pub fn train(&self, kernel: Kernel, scratch: &mut WindowScratch, queue: &mut PrefetchQueue) {
        match self.format {
            Format::Float => vectorized!(kernel, |s| self.run::<_, false>(s, 1.0, scratch, queue)),
            Format::Fixed { unit } => {
                vectorized!(kernel, |simd| self.run::<_, true>(simd, unit, scratch, queue))
            }
        }
    }

    #[inline(always)]
    fn run<S: Lanes, const FIXED: bool>(
        self,
        simd: S,
        unit: f32,
        scratch: &mut WindowScratch,
        queue: &mut PrefetchQueue,
    ) {
        let mut windows = self.windows;
        while !windows.is_empty() {
            // The wait for one window's steps is hidden behind the work on the next.
            let (mut cells, mut inputs, mut terms) = (0, 0, fixed::MOST_OUTPUTS);
            while let [window, rest @ ..] = windows
                && (inputs == 0 || self.are_apart && inputs + window.inputs.len() <= MAX_INPUTS)
            {
                (windows, inputs) = (rest, inputs + window.inputs.len());
                cells = self.score::<S, FIXED>(simd, window, cells, scratch);
                terms = terms.max(window.inputs.len());
            }
            let (mut rounding, mut rate) = (Rounding::default(), self.rate);
            if FIXED {
                rounding = Rounding::for_steps(rate, terms, &mut scratch.turn);
                rate = rounding.scaled(rate);
            }
            scratch.scores_to_steps::<S, FIXED>(simd, cells, unit * unit, rate);
            cells = 0;
            for at in 0..scratch.scored.len() {
                let (inputs, outputs) = scratch.scored[at].clone();
                let (inputs, outputs) = (&self.inputs[inputs], &self.outputs[outputs]);
                let (steps, upcoming) = (&scratch.cells.0[cells..], queue.take(PREFETCHED_ROWS));
                unrolled!(outputs.len(), N in [1 2 3 4 5 6 7 8], if N <= most_outputs::<S, FIXED>() {
                    let group = Group::<S, N>::new(simd, inputs, outputs);
                    match FIXED {
                        true => group.update_fixed(steps, rounding, upcoming),
                        false => group.update(steps, upcoming),
                    }
                });
                cells += inputs.len() * outputs.len();
            }
            scratch.scored.clear();
        }
    }

    /// Fills cells from number `cell`, and returns the next. The outputs go in groups that fit in
    /// registers.
    #[inline(always)]
    fn score<S: Lanes, const FIXED: bool>(
        self,
        simd: S,
        window: &Window,
        mut cell: usize,
        scratch: &mut WindowScratch,
    ) -> usize {
        let (inputs, Range { mut start, end }) =
            (&self.inputs[window.inputs.clone()], window.outputs.clone());
        while start < end {
            let count = (end - start).min(most_outputs::<S, FIXED>());
            let labels = window.labels >> (start - window.outputs.start);
            unrolled!(count, N in [1 2 3 4 5 6 7 8], if N <= most_outputs::<S, FIXED>() {
                let group = Group::<S, N>::new(simd, inputs, &self.outputs[start..]);
                group.score::<FIXED>(labels, cell, scratch)
            });
            scratch.scored.push((window.inputs.clone(), start..start + count));
            (start, cell) = (start + count, cell + count * inputs.len());
        }
        cell
    }
}

impl WindowScratch {
    /// A score is its cell times `scale`. A fixed step is there twice, to fill its cell.
    #[inline(always)]
    fn scores_to_steps<S: Lanes, const FIXED: bool>(
        &mut self,
        simd: S,
        count: usize,
        scale: f32,
        rate: f32,
    ) {
        let Self { cells, signs, loss, .. } = self;
        // A spare cell is a negative that is scored so low that it has no loss.
        (*cells.line(count), *signs.line(count)) = ([f32::MIN; LINE], [1.0; LINE]);
        let (cells, signs) = (S::as_mut_simd_f32s(&mut cells.0).0, S::as_simd_f32s(&signs.0).0);
        let (scale, rate) = (simd.splat_f32s(scale), simd.splat_f32s(-rate));
        let vectors = count.div_ceil(S::F32_LANES);
        // In two passes: one long chain of dependent operations would leave the processor idle.
        for at in 0..vectors {
            cells[at] = exp(simd, simd.mul_f32s(simd.mul_f32s(signs[at], scale), cells[at]));
        }
        for at in 0..vectors {
            let factor = simd.add_f32s(simd.splat_f32s(1.0), cells[at]);
            let chance = simd.div_f32s(cells[at], factor);
            let steps = simd.mul_f32s(chance, simd.mul_f32s(signs[at], rate));
            cells[at] = if FIXED { simd.narrow_within([steps; 2]) } else { steps };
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

#[inline(always)]
const fn most_outputs<S: Lanes, const FIXED: bool>() -> usize {
    if S::REGISTER_COUNT >= 32 && !FIXED { 8 } else { fixed::MOST_OUTPUTS }
}

/// N outputs. Scoring checks that no row is shorter than `dim`, and comes before the update. That
/// makes the loads and stores below safe.
struct Group<'a, S, const N: usize> {
    simd: S,
    inputs: &'a [Row<'a>],
    outputs: [Row<'a>; N],
    dim: usize,
}

impl<'a, S: Lanes, const N: usize> Group<'a, S, N> {
    #[inline(always)]
    fn new(simd: S, inputs: &'a [Row<'a>], outputs: &[Row<'a>]) -> Self {
        let outputs: [Row; N] = *outputs.first_chunk().expect("there are N outputs");
        Self { simd, inputs, outputs, dim: outputs[0].dim() }
    }

    /// From cell `at`, each input gets N cells.
    #[inline(always)]
    fn score<const FIXED: bool>(&self, labels: u32, mut at: usize, scratch: &mut WindowScratch) {
        for j in 1..N {
            assert!(self.outputs[j].dim() == self.dim);
        }
        let WindowScratch { cells, signs, .. } = scratch;
        let pattern = signs_of::<N>(labels);
        let mut inputs = self.inputs;
        macro_rules! store {
            ($sums:expr, $inputs:literal) => {
                (*cells.line(at), *signs.line(at)) = (self.add_lanes($sums), pattern);
                at += $inputs * N;
            };
        }
        while let (true, Some((four, rest))) =
            (4 * N + 5 <= S::REGISTER_COUNT, inputs.split_first_chunk())
        {
            let [a, b, c, d] = self.dot_products::<4, FIXED>(four);
            store!([a, b], 2);
            store!([c, d], 2);
            inputs = rest;
        }
        while let Some((two, rest)) = inputs.split_first_chunk() {
            store!(self.dot_products::<2, FIXED>(two), 2);
            inputs = rest;
        }
        if let Some(one) = inputs.first_chunk() {
            (*cells.line(at), *signs.line(at)) =
                (self.add_lanes(self.dot_products::<1, FIXED>(one)), pattern);
        }
    }

    /// The dot products of some inputs with every output, before their lanes are added.
    #[inline(always)]
    fn dot_products<const M: usize, const FIXED: bool>(
        &self,
        inputs: &[Row; M],
    ) -> [[S::f32s; N]; M] {
        let simd = self.simd;
        let zero = simd.splat_f32s(0.0);
        let mut sums = [[zero; N]; M];
        for i in 0..M {
            assert!(inputs[i].dim() == self.dim);
        }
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
                    sums[i][j] = match FIXED {
                        true => simd.add_products_fixed(v[i], u, sums[i][j]),
                        false => simd.multiply_add(v[i], u, sums[i][j]),
                    };
                }
            }
            at += S::F32_LANES;
        }
        for cell in 0..if FIXED { M * N } else { 0 } {
            sums[cell / N][cell % N] = simd.convert(sums[cell / N][cell % N]);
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
    fn update(&self, cells: &[f32], upcoming: &[Row]) {
        let inputs = self.inputs;
        let steps = &cells.as_chunks().0[..inputs.len()];
        // Each input's new value is a chain of dependent operations. Two columns at once keep the
        // multipliers busy, where the registers can hold them.
        let mut at = 0;
        while 4 * N + 4 < S::REGISTER_COUNT && at + S::F32_LANES < self.dim {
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
            let zeros = [[simd.splat_f32s(0.0); C]; N];
            let (mut u, mut changes) = (zeros, zeros);
            for j in 0..N {
                u[j] = self.outputs[j].load_many_at::<S, C>(at);
            }
            for i in 0..steps.len().min(inputs.len()) {
                let v = inputs[i].load_many_at::<S, C>(at);
                let mut sum = v;
                for j in 0..N {
                    sum = add_scaled(simd, sum, steps[i][j], u[j]);
                    changes[j] = add_scaled(simd, changes[j], steps[i][j], v);
                }
                inputs[i].store_many_at::<S, C>(at, sum);
            }
            for j in 0..N {
                self.outputs[j].add_many_at(simd, at, changes[j]);
            }
        }
    }
}
