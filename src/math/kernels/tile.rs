//! A few input rows against a few output rows: scores, errors and both updates.
//!
//! With s = v·u and a label y = ±1, the loss is log(1 + e^(-ys)). Its step is
//! g = rate · y · e^(-ys) / (1 + e^(-ys)), and from their old values v += Σ g u and u += Σ g v.

use super::exp::{LogProduct, exp};
use super::rows::common_width;
use crate::math::matrix::LINE;
use crate::math::shared::{Row, Upcoming, prefetch_to_write};
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// All of a tile's inputs push an output from the same start, so more of them would overshoot.
pub const MAX_INPUTS: usize = 12;
pub const MAX_OUTPUTS: usize = 8;

/// One number for each input and output of a tile.
#[derive(Default)]
#[repr(align(64))]
pub struct Cells(pub [[f32; MAX_OUTPUTS]; MAX_INPUTS]);

/// What a thread carries from tile to tile.
#[derive(Default)]
pub struct Scratch {
    pub cells: Cells,
    pub loss: LogProduct,
    pub upcoming: Upcoming,
}

/// The most outputs whose values and changes stay in registers together.
pub fn outputs_per_tile(kernel: Kernel) -> usize {
    if kernel.registers() >= 32 { MAX_OUTPUTS } else { 6 }
}

/// Runs `$body` with `$outputs` as an array, so that loops over it unroll into registers.
macro_rules! unrolled {
    ($kernel:expr, $outputs:ident, |$simd:ident| $body:expr) => {
        unrolled!($kernel, $outputs, |$simd| $body, 1 2 3 4 5 6 7 8)
    };
    ($kernel:expr, $outputs:ident, |$simd:ident| $body:expr, $($count:literal)*) => {
        match $outputs.len() {
            $($count => {
                let $outputs: &[Row; $count] = $outputs.try_into().expect("the length was matched");
                vectorized!($kernel, |$simd| $body)
            })*
            count => panic!("a tile of {count} outputs"),
        }
    };
}

/// One step of logistic regression. Bit j of `labels` says that output j is a positive example.
#[inline]
pub fn train(
    kernel: Kernel,
    inputs: &[Row],
    outputs: &[Row],
    labels: u32,
    rate: f32,
    scratch: &mut Scratch,
) {
    unrolled!(kernel, outputs, |simd| {
        let tile = Tile::new(simd, inputs, outputs);
        tile.score(&mut scratch.cells);
        tile.scores_to_steps(&mut scratch.cells, labels, rate, &mut scratch.loss);
        tile.update(&scratch.cells, scratch.upcoming.take());
    })
}

pub fn score(kernel: Kernel, inputs: &[Row], outputs: &[Row], scores: &mut Cells) {
    unrolled!(kernel, outputs, |simd| Tile::new(simd, inputs, outputs).score(scores))
}

pub fn update(kernel: Kernel, inputs: &[Row], outputs: &[Row], steps: &Cells) {
    unrolled!(kernel, outputs, |simd| Tile::new(simd, inputs, outputs).update(steps, &[]))
}

/// Every row is `width` floats wide, which is what makes the loads and stores below safe.
struct Tile<'a, S, const N: usize> {
    simd: S,
    inputs: &'a [Row<'a>],
    outputs: [Row<'a>; N],
    width: usize,
}

// Indexed loops, because an iterator adapter that is not inlined forces every vector out to memory.
#[allow(clippy::needless_range_loop)]
impl<'a, S: Lanes, const N: usize> Tile<'a, S, N> {
    #[inline(always)]
    fn new(simd: S, inputs: &'a [Row<'a>], outputs: &[Row<'a>; N]) -> Self {
        assert!(inputs.len() <= MAX_INPUTS);
        let width = common_width(outputs[0], outputs);
        Self { simd, inputs, outputs: *outputs, width: width.min(common_width(outputs[0], inputs)) }
    }

    #[inline(always)]
    fn score(&self, scores: &mut Cells) {
        let (pairs, last) = self.inputs.as_chunks::<2>();
        let (cells, _) = scores.0.as_chunks_mut::<2>();
        for at in 0..pairs.len() {
            cells[at] = self.products(pairs[at]);
        }
        if let &[input] = last {
            cells[pairs.len()] = self.products([input]);
        }
    }

    /// The dot products of one or two inputs with every output. Spare cells hold repeats.
    #[inline(always)]
    fn products<const M: usize>(&self, inputs: [Row; M]) -> [[f32; MAX_OUTPUTS]; 2] {
        let simd = self.simd;
        let zero = simd.splat_f32s(0.0);
        let mut sums = [[zero; N]; M];
        let mut at = 0;
        while at < self.width {
            let mut v = [zero; M];
            for i in 0..M {
                // SAFETY: `at` is a multiple of the vector length below the common width.
                v[i] = unsafe { inputs[i].load::<S>(at) };
            }
            for j in 0..N {
                // SAFETY: as above.
                let u = unsafe { self.outputs[j].load::<S>(at) };
                for i in 0..M {
                    sums[i][j] = simd.mul_add_e_f32s(v[i], u, sums[i][j]);
                }
            }
            at += S::F32_LANES;
        }
        // Repeating whole pairs lets the compiler drop the additions that only fill spare cells.
        let mut padded = [[zero; MAX_OUTPUTS]; 2];
        for i in 0..2 {
            for j in 0..MAX_OUTPUTS {
                padded[i][j] = sums[i % M][(j % N.next_multiple_of(2)).min(N - 1)];
            }
        }
        simd.sum_each(padded)
    }

    #[inline(always)]
    fn scores_to_steps(&self, cells: &mut Cells, labels: u32, rate: f32, loss: &mut LogProduct) {
        const BIT: [u32; 16] =
            [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];
        let simd = self.simd;
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        let (bits, _) = S::as_simd_u32s(&BIT);
        let (vectors, _) = S::as_mut_simd_f32s(bytemuck::cast_mut::<
            _,
            [f32; MAX_INPUTS * MAX_OUTPUTS],
        >(&mut cells.0));
        let used = self.inputs.len() * MAX_OUTPUTS;
        for index in 0..used.div_ceil(S::F32_LANES) {
            let vector = &mut vectors[index];
            // Sixteen cells cover two inputs, of which the second may not exist.
            let both = if index * S::F32_LANES / 16 * 16 + MAX_OUTPUTS < used { 0x101 } else { 1 };
            let bit = bits[index % bits.len()];
            let live =
                simd.equal_u32s(simd.and_u32s(simd.splat_u32s(((1 << N) - 1) * both), bit), bit);
            let positive =
                simd.equal_u32s(simd.and_u32s(simd.splat_u32s(labels * 0x101), bit), bit);
            let against = simd.select_f32s(positive, simd.sub_f32s(zero, *vector), *vector);
            let odds = simd.select_f32s(
                live,
                exp(simd, simd.max_f32s(against, simd.splat_f32s(-30.0))),
                zero,
            );
            let factor = simd.add_f32s(one, odds);
            loss.multiply(simd, factor);
            let signed_rate =
                simd.select_f32s(positive, simd.splat_f32s(rate), simd.splat_f32s(-rate));
            *vector = simd.div_f32s(simd.mul_f32s(odds, signed_rate), factor);
        }
    }

    #[inline(always)]
    fn update(&self, steps: &Cells, upcoming: &[*const f32]) {
        // Each input's new value is a chain of N dependent operations. Two columns at once keep the
        // multipliers busy, where the registers can hold them.
        let mut at = 0;
        while 4 * N + 5 <= S::REGISTER_COUNT && at + 2 * S::F32_LANES <= self.width {
            self.update_columns::<2>(steps, upcoming, at);
            at += 2 * S::F32_LANES;
        }
        while at < self.width {
            self.update_columns::<1>(steps, upcoming, at);
            at += S::F32_LANES;
        }
    }

    /// Updates C vectors of every row, from offset `at`.
    #[inline(always)]
    fn update_columns<const C: usize>(&self, steps: &Cells, upcoming: &[*const f32], at: usize) {
        let (simd, zero) = (self.simd, self.simd.splat_f32s(0.0));
        assert!(at + C * S::F32_LANES <= self.width);
        if at.is_multiple_of(LINE) {
            for start in upcoming {
                for line in 0..(C * S::F32_LANES).div_ceil(LINE) {
                    prefetch_to_write(start.wrapping_add(at + line * LINE));
                }
            }
        }
        let column = |c: usize| at + c * S::F32_LANES;
        // SAFETY: the columns were just checked against the common width.
        unsafe {
            let (mut u, mut change) = ([[zero; C]; N], [[zero; C]; N]);
            for j in 0..N {
                for c in 0..C {
                    u[j][c] = self.outputs[j].load::<S>(column(c));
                }
            }
            for i in 0..self.inputs.len() {
                let (input, mut old) = (self.inputs[i], [zero; C]);
                for c in 0..C {
                    old[c] = input.load::<S>(column(c));
                }
                let mut new = old;
                for j in 0..N {
                    let step = simd.splat_f32s(steps.0[i][j]);
                    for c in 0..C {
                        new[c] = simd.mul_add_e_f32s(step, u[j][c], new[c]);
                        change[j][c] = simd.mul_add_e_f32s(step, old[c], change[j][c]);
                    }
                }
                for c in 0..C {
                    input.store::<S>(column(c), new[c]);
                }
            }
            // Loaded again, so that a row which is drawn twice gets both changes.
            for j in 0..N {
                for c in 0..C {
                    let sum = simd.add_f32s(self.outputs[j].load::<S>(column(c)), change[j][c]);
                    self.outputs[j].store::<S>(column(c), sum);
                }
            }
        }
    }
}
