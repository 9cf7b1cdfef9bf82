//! Dot products of 16-bit and 8-bit integers, on each instruction set.

// Under other target features `zip` is not always inlined, and would cost a call for every row.
#![allow(clippy::needless_range_loop)]

use crate::math::simd::Lanes;

/// Kernels take this many numbers at a time.
pub const STEP: usize = 32;

#[inline(always)]
pub fn plain_dot(query: &[i16], row: &[i8]) -> i32 {
    let mut sum = 0;
    for at in 0..query.len().min(row.len()) {
        sum += i32::from(query[at]) * i32::from(row[at]);
    }
    sum
}

/// The integer operations that [`Lanes`] lacks.
pub trait IntegerLanes: Lanes {
    /// The compiler turns this into widening multiplications on NEON and SSE2.
    #[inline(always)]
    fn integer_dot(self, query: &[[i16; STEP]], row: &[[i8; STEP]]) -> i32 {
        plain_dot(query.as_flattened(), row.as_flattened())
    }
}

impl IntegerLanes for pulp::Scalar128b {}

#[cfg(target_arch = "aarch64")]
impl IntegerLanes for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m128i, __m256i};

    use pulp::cast;
    use pulp::x86::{V3, V4};

    use super::{IntegerLanes, STEP};

    impl IntegerLanes for V3 {
        #[inline(always)]
        fn integer_dot(self, query: &[[i16; STEP]], row: &[[i8; STEP]]) -> i32 {
            let mut sums = cast([0i32; 8]);
            for at in 0..query.len().min(row.len()) {
                let (query, row): ([__m256i; 2], [__m128i; 2]) = (cast(query[at]), cast(row[at]));
                for half in 0..2 {
                    let wide = self.avx2._mm256_cvtepi8_epi16(row[half]);
                    let pairs = self.avx2._mm256_madd_epi16(query[half], wide);
                    sums = self.avx2._mm256_add_epi32(sums, pairs);
                }
            }
            let [a, b, c, d, e, f, g, h]: [i32; 8] = cast(sums);
            a + b + c + d + e + f + g + h
        }
    }

    impl IntegerLanes for V4 {
        #[inline(always)]
        fn integer_dot(self, query: &[[i16; STEP]], row: &[[i8; STEP]]) -> i32 {
            let mut sums = cast([0i32; 16]);
            for at in 0..query.len().min(row.len()) {
                let wide = self.avx512bw._mm512_cvtepi8_epi16(cast(row[at]));
                let pairs = self.avx512bw._mm512_madd_epi16(cast(query[at]), wide);
                sums = self.avx512f._mm512_add_epi32(sums, pairs);
            }
            self.avx512f._mm512_reduce_add_epi32(sums)
        }
    }
}
