//! From scores to steps: the logistic function and the softmax, with their losses.

use super::{Line, vectors, vectors_mut};
use crate::math::LINE;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

pub(super) const MANTISSA_BITS: u32 = 23;

/// e^x to about six digits, with x clamped to [-40, 80]. Then 2 (1 + e^x) is finite, and later
/// products stay out of the subnormal range, which is very slow.
#[inline(always)]
pub(super) fn exp<S: Lanes>(simd: S, x: S::f32s) -> S::f32s {
    // e^x = 2^n 2^f. Adding 1.5 * 2^23 rounds n into the low bits of a float.
    let rounder = simd.splat_f32s(12_582_912.0);
    let x = simd.min_f32s(simd.max_f32s(x, simd.splat_f32s(-40.0)), simd.splat_f32s(80.0));
    let log2_e = simd.splat_f32s(std::f32::consts::LOG2_E);
    let n = simd.multiply_add(x, log2_e, rounder);
    let f = simd.multiply_add(x, log2_e, simd.sub_f32s(rounder, n));
    // 2^f on [-1/2, 1/2], as a polynomial that is exact at 0.
    let mut power = simd.splat_f32s(0.009_582_85);
    for coefficient in [0.055_906_42, 0.240_240_99, 0.693_124_2, 1.0] {
        power = simd.multiply_add(power, f, simd.splat_f32s(coefficient));
    }
    let exponent =
        simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(n), simd.splat_u32s(MANTISSA_BITS));
    simd.transmute_f32s_u32s(simd.add_u32s(simd.transmute_u32s_f32s(power), exponent))
}

/// Turns scores into steps of logistic regression, in place, and returns the loss.
///
/// A score s stands for `trials` examples, of which `positives` are positive. Its loss is
/// trials · log(1 + e^s) - positives · s, and its step is rate · (positives - trials · σ(s)).
/// Only the last lines have `positives`. Their trials are `trials[1]`, and the others' `trials[0]`.
pub fn logistic(
    kernel: Kernel,
    scores: &mut [Line],
    positives: &[Line],
    trials: &[Line; 2],
    rate: f32,
) -> f32 {
    const AT_ONCE: usize = 16;
    const LOG_1P: [f32; 5] =
        [0.084_183_47, -0.192_223_41, 0.316_871_05, -0.497_701_64, 0.999_888_84];
    #[inline(always)]
    fn run<S: Lanes>(
        simd: S,
        scores: &mut [S::f32s],
        positives: &[S::f32s],
        trials: &[S::f32s],
        rate: f32,
    ) -> f32 {
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        let (mut loss, negatives) = (zero, scores.len() - positives.len());
        let per_line = LINE / S::F32_LANES;
        let trials_of = |at: usize| usize::from(at >= negatives) * per_line + at % per_line;
        // In three passes: one long chain of dependent operations would leave the processor idle.
        for first in (0..scores.len()).step_by(AT_ONCE) {
            let (count, mut odds) = (AT_ONCE.min(scores.len() - first), [zero; AT_ONCE]);
            let scores = &mut scores[first..][..count];
            for at in 0..count {
                odds[at] = exp(simd, simd.min_f32s(scores[at], simd.sub_f32s(zero, scores[at])));
            }
            for at in 0..count {
                // log(1 + e^s) = max(s, 0) + log(1 + odds), and odds lie in [0, 1].
                let mut series = simd.splat_f32s(-0.017_872_293);
                for coefficient in LOG_1P {
                    series = simd.multiply_add(series, odds[at], simd.splat_f32s(coefficient));
                }
                let softplus = simd.multiply_add(series, odds[at], simd.max_f32s(zero, scores[at]));
                loss = simd.multiply_add(trials[trials_of(first + at)], softplus, loss);
            }
            for at in 0..count {
                let above =
                    simd.select_f32s(simd.greater_than_f32s(scores[at], zero), one, odds[at]);
                let chance = simd.div_f32s(above, simd.add_f32s(one, odds[at]));
                let mut error = simd.mul_f32s(trials[trials_of(first + at)], chance);
                if let Some(&positives) = positives.get((first + at).wrapping_sub(negatives)) {
                    error = simd.sub_f32s(error, positives);
                    loss = simd.sub_f32s(loss, simd.mul_f32s(positives, scores[at]));
                }
                scores[at] = simd.mul_f32s(error, simd.splat_f32s(-rate));
            }
        }
        simd.reduce_sum_f32s(loss)
    }
    #[inline(always)]
    fn on_lines<S: Lanes>(
        simd: S,
        scores: &mut [Line],
        labels: (&[Line], &[Line; 2]),
        rate: f32,
    ) -> f32 {
        let trials = vectors::<S>(labels.1);
        run(simd, vectors_mut::<S>(scores), vectors::<S>(labels.0), trials, rate)
    }
    vectorized!(kernel, |simd| on_lines(simd, scores, (positives, trials), rate))
}

/// Turns each lane's scores, one in every line, into `scales` times their softmax, in place.
/// Returns each lane's log Σ e^s.
pub fn softmax(kernel: Kernel, scores: &mut [Line], scales: &Line) -> Line {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, scores: &mut [Line], scales: &Line) -> Line {
        let (scores, per_line) = (vectors_mut::<S>(scores), LINE / S::F32_LANES);
        let lines = scores.len() / per_line;
        let (mut highests, mut totals) = ([Line::default()], [Line::default()]);
        for part in 0..per_line {
            let (mut highest, mut total) = (scores[part], simd.splat_f32s(0.0));
            for line in 0..lines {
                highest = simd.max_f32s(highest, scores[line * per_line + part]);
            }
            for line in 0..lines {
                let score = &mut scores[line * per_line + part];
                *score = exp(simd, simd.sub_f32s(*score, highest));
                total = simd.add_f32s(total, *score);
            }
            let scale = simd.div_f32s(vectors::<S>(std::slice::from_ref(scales))[part], total);
            for line in 0..lines {
                let score = &mut scores[line * per_line + part];
                *score = simd.mul_f32s(*score, scale);
            }
            vectors_mut::<S>(&mut highests)[part] = highest;
            vectors_mut::<S>(&mut totals)[part] = total;
        }
        Line(std::array::from_fn(|lane| highests[0].0[lane] + totals[0].0[lane].ln()))
    }
    vectorized!(kernel, |simd| run(simd, scores, scales))
}
