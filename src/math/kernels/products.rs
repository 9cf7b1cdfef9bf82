//! How a tile's update multiplies: one float32 term at a time, or two bfloat16 terms at once.
#![allow(unsafe_code)]

use super::Line;
use crate::math::LINE;
use crate::math::simd::Lanes;

/// Sums of products, `TERMS` to an instruction. Factors are packed into the bits of a vector.
pub trait Products<S: Lanes>: Copy {
    /// One or two.
    const TERMS: usize;

    /// The upper half of each float of `second`, beside that of `first` in the lower half.
    fn pack(self, first: S::f32s, second: S::f32s) -> S::f32s;

    fn mul_add(self, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s;

    /// Packs each of a window's steps with the next output's, and with the next input's.
    #[inline(always)]
    fn pack_window_steps(self, steps: S::f32s) -> [S::f32s; 2] {
        [steps; 2]
    }

    #[inline(always)]
    fn pack_each<const C: usize>(
        self,
        mut first: [S::f32s; C],
        second: [S::f32s; C],
    ) -> [S::f32s; C] {
        for c in 0..C {
            first[c] = self.pack(first[c], second[c]);
        }
        first
    }

    /// `sums + scale · values`, where both factors are packed.
    #[inline(always)]
    fn add_scaled<const C: usize>(
        self,
        simd: S,
        mut sums: [S::f32s; C],
        scale: f32,
        values: [S::f32s; C],
    ) -> [S::f32s; C] {
        for c in 0..C {
            sums[c] = self.mul_add(simd.splat_f32s(scale), values[c], sums[c]);
        }
        sums
    }
}

/// Packs each even line with the next, or with zeros.
#[inline(always)]
pub(super) fn pack_lines<const K: usize>(lines: &[Line; K]) -> [Line; K] {
    let mut packed = *lines;
    for at in (0..K).step_by(2) {
        let next = lines.get(at + 1).copied().unwrap_or_default();
        for lane in 0..LINE {
            packed[at].0[lane] = pack_floats(lines[at].0[lane], next.0[lane]);
        }
    }
    packed
}

/// Packs each even lane with the next.
#[inline(always)]
pub(super) fn pack_lanes<const K: usize>(lines: &[Line; K]) -> [Line; K] {
    let mut packed = *lines;
    for Line(line) in &mut packed {
        for pair in bytemuck::must_cast_mut::<_, [[f32; 2]; LINE / 2]>(line) {
            pair[0] = pack_floats(pair[0], pair[1]);
        }
    }
    packed
}

#[inline(always)]
pub(super) fn pack_floats(first: f32, second: f32) -> f32 {
    f32::from_bits(first.to_bits() >> 16 | second.to_bits() & 0xFFFF_0000)
}

#[derive(Clone, Copy)]
pub struct Exact<S>(pub S);

impl<S: Lanes> Products<S> for Exact<S> {
    const TERMS: usize = 1;

    #[inline(always)]
    fn pack(self, first: S::f32s, _: S::f32s) -> S::f32s {
        first
    }

    #[inline(always)]
    fn mul_add(self, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
        self.0.multiply_add(left, right, sum)
    }
}

#[cfg(target_arch = "x86_64")]
mod bfloat16 {
    use std::arch::x86_64::__m512;

    use pulp::x86::V4;
    use pulp::{cast, f32x16};

    use super::Products;
    use crate::math::simd::Bfloat16;

    impl Products<V4> for Bfloat16 {
        const TERMS: usize = 2;

        #[inline(always)]
        fn pack(self, first: f32x16, second: f32x16) -> f32x16 {
            let upper_halves = cast([[0x0302, 0x0706, 0x0B0A, 0x0F0E_u32]; 4]);
            let (lower_bytes, bytes) = (0x3333_3333_3333_3333, self.0.avx512bw);
            cast(bytes._mm512_mask_shuffle_epi8(
                cast(second),
                lower_bytes,
                cast(first),
                upper_halves,
            ))
        }

        #[inline(always)]
        fn pack_window_steps(self, steps: f32x16) -> [f32x16; 2] {
            let next_output = self.0.avx512f._mm512_movehdup_ps(cast(steps));
            let next_input = self.0.avx512f._mm512_shuffle_f32x4::<0xEE>(cast(steps), cast(steps));
            [self.pack(steps, cast(next_output)), self.pack(steps, cast(next_input))]
        }

        #[inline(always)]
        fn mul_add(self, left: f32x16, right: f32x16, sum: f32x16) -> f32x16 {
            // SAFETY: `self` exists only where the processor has these instructions.
            cast(unsafe { dot_pairs(cast(left), cast(right), cast(sum)) })
        }
    }

    /// Assembly, because the intrinsic would not be inlined into pulp's AVX-512 functions.
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn dot_pairs(left: __m512, right: __m512, mut sum: __m512) -> __m512 {
        // SAFETY: the caller has checked for AVX512-BF16, and only registers are touched.
        unsafe {
            std::arch::asm!(
                "vdpbf16ps {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) left, in(zmm_reg) right,
                options(pure, nomem, nostack, preserves_flags)
            );
        }
        sum
    }
}
