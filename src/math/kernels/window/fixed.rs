//! The update of a window of packed rows.
//!
//! A step g moves a number by about one unit, so rounding each term would lose most of it. A row's
//! terms are summed at a larger scale, as G = g / factor, and the sum is multiplied by `factor`
//! once. Each G is under 1 / (terms + 1), so no sum can wrap. It starts from the dither of
//! that one [`Rounding`].

use super::Group;
use crate::math::LINE;
use crate::math::fixed::{ONE, Rounding, Turn};
use crate::math::prefetch::prefetch_lines;
use crate::math::shared::Row;
use crate::math::simd::Lanes;

pub(super) const MOST_OUTPUTS: usize = 6;
/// A lower one would need a dither that leaves the sums no room.
const LEAST_FACTOR: f32 = 1.0 / 1024.0;

/// How many inputs a window may have at this rate, or 0 if it is too high for packed rows.
pub fn most_inputs(rate: f32) -> usize {
    let most = (0.999 / rate - 1.0) as usize;
    if most < MOST_OUTPUTS { 0 } else { most }
}

impl Rounding {
    /// For rows that take up to `terms` steps.
    #[inline(always)]
    pub(super) fn for_steps(rate: f32, terms: usize, turn: &mut Turn) -> Self {
        let factor = (rate * (terms as i32 + 1) as f32).max(LEAST_FACTOR);
        assert!(factor < 1.0);
        Self::new(factor, turn.next())
    }

    /// The rate that gives G in place of g.
    #[inline(always)]
    pub(super) fn scaled(self, rate: f32) -> f32 {
        rate * ONE * ONE / f32::from(self.factor)
    }
}

impl<S: Lanes, const N: usize> Group<'_, S, N> {
    /// Each cell holds its G twice.
    #[inline(always)]
    pub(super) fn update_fixed(&self, cells: &[f32], rounding: Rounding, upcoming: &[Row]) {
        match (self.inputs, &cells.as_chunks().0[..self.inputs.len()]) {
            // The same code, in which a single input's steps stay in registers.
            (&[input], &[steps]) => self.update_rows(&[input], &[steps], rounding, upcoming),
            (inputs, steps) => self.update_rows(inputs, steps, rounding, upcoming),
        }
    }

    #[inline(always)]
    fn update_rows(
        &self,
        inputs: &[Row],
        steps: &[[f32; N]],
        rounding: Rounding,
        upcoming: &[Row],
    ) {
        let simd = self.simd;
        let (factor, dither) =
            (simd.splat_fixed(rounding.factor), simd.splat_fixed(rounding.dither));
        let mut at = 0;
        while at < self.dim {
            if at.is_multiple_of(LINE) {
                prefetch_lines(upcoming, at, 1);
            }
            // SAFETY: `at` is a multiple of the vector length below the common `dim`.
            unsafe {
                let (mut u, mut changes) = ([dither; N], [dither; N]);
                for j in 0..N {
                    u[j] = self.outputs[j].load_at::<S>(at);
                }
                for i in 0..steps.len().min(inputs.len()) {
                    let (input, mut sum) = (inputs[i], dither);
                    let v = input.load_at::<S>(at);
                    for j in 0..N {
                        let step = simd.splat_f32s(steps[i][j]);
                        sum = simd.wrapping_add_fixed(sum, simd.scale_fixed(u[j], step));
                        changes[j] = simd.wrapping_add_fixed(changes[j], simd.scale_fixed(v, step));
                    }
                    let change = simd.scale_fixed(sum, factor);
                    input.store_at::<S>(at, simd.saturating_add_fixed(v, change));
                }
                for j in 0..N {
                    let (row, change) = (self.outputs[j], simd.scale_fixed(changes[j], factor));
                    row.store_at::<S>(at, simd.saturating_add_fixed(row.load_at::<S>(at), change));
                }
            }
            at += S::F32_LANES;
        }
    }
}
