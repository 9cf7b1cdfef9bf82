//! The exponential, and what is built on it: softmax and the logarithm of a long product.

use crate::math::matrix::LINE;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

const MANTISSA_BITS: u32 = 23;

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

/// Turns scores into `-rate * (P - [is the target])` in place, and returns `-log P(target)`.
/// The length is a multiple of [`LINE`], with minus infinity in the padding.
pub fn softmax_steps(kernel: Kernel, scores: &mut [f32], target: usize, rate: f32) -> f64 {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, scores: &mut [f32], target: usize, rate: f32) -> f64 {
        let target_score = scores[target];
        let (vectors, _) = S::as_mut_simd_f32s(scores);
        let mut highest = vectors[0];
        for &vector in vectors.iter() {
            highest = simd.max_f32s(highest, vector);
        }
        let highest = simd.reduce_max_f32s(highest);
        let mut total = simd.splat_f32s(0.0);
        for vector in vectors.iter_mut() {
            *vector = exp(simd, simd.sub_f32s(*vector, simd.splat_f32s(highest)));
            total = simd.add_f32s(total, *vector);
        }
        let total = simd.reduce_sum_f32s(total);
        for vector in vectors.iter_mut() {
            *vector = simd.mul_f32s(*vector, simd.splat_f32s(-rate / total));
        }
        scores[target] += rate;
        f64::from(total).ln() + f64::from(highest - target_score)
    }
    assert!(scores.len().is_multiple_of(LINE));
    vectorized!(kernel, |simd| run(simd, scores, target, rate))
}

/// The logarithm of a product of many factors of 1 or more, without a logarithm per factor: each
/// lane keeps a mantissa in [1, 2), and moves what overflows it into an integer exponent.
#[repr(align(64))]
pub struct LogProduct {
    mantissas: [f32; LINE],
    exponents: [u32; LINE],
}

impl Default for LogProduct {
    fn default() -> Self {
        Self { mantissas: [1.0; LINE], exponents: [0; LINE] }
    }
}

impl LogProduct {
    #[inline(always)]
    pub(super) fn multiply<S: Lanes>(&mut self, simd: S, factors: S::f32s) {
        let mantissas = &mut S::as_mut_simd_f32s(&mut self.mantissas).0[0];
        let exponents = &mut S::as_mut_simd_u32s(&mut self.exponents).0[0];
        let one = simd.splat_u32s(1f32.to_bits());
        let bits = simd.transmute_u32s_f32s(simd.mul_f32s(*mantissas, factors));
        let overflow =
            simd.wrapping_dyn_shr_u32s(simd.sub_u32s(bits, one), simd.splat_u32s(MANTISSA_BITS));
        *exponents = simd.add_u32s(*exponents, overflow);
        let fraction = simd.and_u32s(bits, simd.splat_u32s((1 << MANTISSA_BITS) - 1));
        *mantissas = simd.transmute_f32s_u32s(simd.or_u32s(fraction, one));
    }

    /// The logarithm so far, and a fresh start. An exponent holds 2^32 doublings.
    pub fn take(&mut self) -> f64 {
        let Self { mantissas, exponents } = std::mem::take(self);
        let doublings: f64 = exponents.into_iter().map(f64::from).sum();
        doublings * std::f64::consts::LN_2
            + mantissas.into_iter().map(f64::from).product::<f64>().ln()
    }
}
