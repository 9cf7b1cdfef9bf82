//! A sum of logistic losses, kept as a product.

use super::activation::MANTISSA_BITS;
use crate::math::LINE;
use crate::math::simd::Lanes;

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
