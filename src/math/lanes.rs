//! pulp's portable vector operations, and the few that it lacks.
#![allow(clippy::needless_range_loop)]

use super::fixed::FixedLanes;

pub trait Lanes: FixedLanes {
    /// `a * b + c`, fused where the processor can.
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.mul_add_e_f32s(a, b, c)
    }

    /// About `1 / sqrt(x)`, to 11 bits or better.
    #[inline(always)]
    fn reciprocal_root(self, x: Self::f32s) -> Self::f32s {
        self.div_f32s(self.splat_f32s(1.0), self.sqrt_f32s(x))
    }

    /// Within each four lanes, the sums of the two pairs of `a`, and then those of `b`.
    fn add_pairs(self, a: Self::f32s, b: Self::f32s) -> Self::f32s;

    /// Within each four lanes, the sum of each vector's.
    #[inline(always)]
    fn add_fours(self, [a, b, c, d]: [Self::f32s; 4]) -> Self::f32s {
        self.add_pairs(self.add_pairs(a, b), self.add_pairs(c, d))
    }

    /// For each vector, the sum of its groups of four lanes.
    #[inline(always)]
    fn add_quads(self, vectors: [Self::f32s; 4]) -> [f32; 16] {
        bytemuck::cast(vectors)
    }

    /// The sum of each of sixteen vectors. Adding them while transposing takes a quarter of the
    /// shuffles that sixteen separate sums would.
    #[inline(always)]
    fn sum_each(self, vectors: [[Self::f32s; 8]; 2]) -> [[f32; 8]; 2] {
        let mut quads = [vectors[0][0]; 4];
        for at in 0..4 {
            let v = &vectors[at / 2][at % 2 * 4..];
            quads[at] = self.add_fours([v[0], v[1], v[2], v[3]]);
        }
        bytemuck::must_cast(self.add_quads(quads))
    }
}

impl Lanes for pulp::Scalar128b {
    /// pulp's own calls `fmaf` for each lane, which is twenty times slower.
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        pulp::Simd::add_f32s(self, pulp::Simd::mul_f32s(self, a, b), c)
    }

    #[inline(always)]
    fn add_pairs(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
        let [a, b]: [[f32; 4]; 2] = pulp::cast([a, b]);
        pulp::cast([a[0] + a[1], a[2] + a[3], b[0] + b[1], b[2] + b[3]])
    }
}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {
    #[inline(always)]
    fn add_pairs(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
        pulp::cast(self.neon.vpaddq_f32(pulp::cast(a), pulp::cast(b)))
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m512};

    use pulp::cast;
    use pulp::x86::{V3, V4};

    use super::Lanes;

    /// Adds two selections from the same two vectors.
    macro_rules! fold {
        ($set:expr, $add:ident, $select:ident, $first:literal, $second:literal, $a:expr, $b:expr) => {{
            let (a, b) = ($a, $b);
            $set.$add($set.$select::<$first>(a, b), $set.$select::<$second>(a, b))
        }};
    }

    impl Lanes for V3 {
        #[inline(always)]
        fn reciprocal_root(self, x: Self::f32s) -> Self::f32s {
            cast(self.avx._mm256_rsqrt_ps(cast(x)))
        }

        #[inline(always)]
        fn add_pairs(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
            cast(fold!(self.avx, _mm256_add_ps, _mm256_shuffle_ps, 0x88, 0xDD, cast(a), cast(b)))
        }

        /// By other shuffles, which the compiler does not turn into the slow `vhaddps`.
        #[inline(always)]
        fn add_fours(self, vectors: [Self::f32s; 4]) -> Self::f32s {
            let ([a, b, c, d], set): ([__m256; 4], _) = (cast(vectors), self.avx);
            let ab = set._mm256_add_ps(set._mm256_unpacklo_ps(a, b), set._mm256_unpackhi_ps(a, b));
            let cd = set._mm256_add_ps(set._mm256_unpacklo_ps(c, d), set._mm256_unpackhi_ps(c, d));
            cast(fold!(set, _mm256_add_ps, _mm256_shuffle_ps, 0x44, 0xEE, ab, cd))
        }

        #[inline(always)]
        fn add_quads(self, vectors: [Self::f32s; 4]) -> [f32; 16] {
            macro_rules! quads {
                ($a:expr, $b:expr) => {
                    fold!(self.avx, _mm256_add_ps, _mm256_permute2f128_ps, 0x20, 0x31, $a, $b)
                };
            }
            let [a, b, c, d]: [__m256; 4] = cast(vectors);
            cast([quads!(a, b), quads!(c, d)])
        }
    }

    impl Lanes for V4 {
        #[inline(always)]
        fn reciprocal_root(self, x: Self::f32s) -> Self::f32s {
            cast(self.avx512f._mm512_rsqrt14_ps(cast(x)))
        }

        #[inline(always)]
        fn add_pairs(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
            let (a, b) = (cast(a), cast(b));
            cast(fold!(self.avx512f, _mm512_add_ps, _mm512_shuffle_ps, 0x88, 0xDD, a, b))
        }

        #[inline(always)]
        fn add_quads(self, vectors: [Self::f32s; 4]) -> [f32; 16] {
            macro_rules! quads {
                ($a:expr, $b:expr) => {
                    fold!(self.avx512f, _mm512_add_ps, _mm512_shuffle_f32x4, 0x88, 0xDD, $a, $b)
                };
            }
            let [a, b, c, d]: [__m512; 4] = cast(vectors);
            cast(quads!(quads!(a, b), quads!(c, d)))
        }
    }
}
