//! pulp's portable vector operations, and the few that it lacks.

pub trait Lanes: pulp::Simd {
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

    /// The sum of each of sixteen vectors. Adding them while transposing takes a quarter of the
    /// shuffles that sixteen separate sums would.
    #[inline(always)]
    fn sum_each(self, vectors: [[Self::f32s; 8]; 2]) -> [[f32; 8]; 2] {
        let mut sums = [[0.0; 8]; 2];
        for at in 0..16 {
            sums[at / 8][at % 8] = self.reduce_sum_f32s(vectors[at / 8][at % 8]);
        }
        sums
    }
}

impl Lanes for pulp::Scalar128b {
    /// pulp's own calls `fmaf` for each lane, which is twenty times slower.
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        pulp::Simd::add_f32s(self, pulp::Simd::mul_f32s(self, a, b), c)
    }
}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {
    #[inline(always)]
    fn sum_each(self, vectors: [[Self::f32s; 8]; 2]) -> [[f32; 8]; 2] {
        let quads: [[_; 4]; 4] = pulp::cast(vectors);
        let mut sums = quads[0];
        for at in 0..4 {
            let [a, b, c, d] = quads[at];
            sums[at] = self.neon.vpaddq_f32(self.neon.vpaddq_f32(a, b), self.neon.vpaddq_f32(c, d));
        }
        pulp::cast(sums)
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
        fn sum_each(self, vectors: [[Self::f32s; 8]; 2]) -> [[f32; 8]; 2] {
            macro_rules! pairs {
                ($a:expr, $b:expr) => {
                    fold!(self.avx, _mm256_add_ps, _mm256_shuffle_ps, 0x88, 0xDD, $a, $b)
                };
            }
            let eights: [[__m256; 8]; 2] = cast(vectors);
            let mut sums = [eights[0][0]; 2];
            for at in 0..2 {
                let v = eights[at];
                let low = pairs!(pairs!(v[0], v[1]), pairs!(v[2], v[3]));
                let high = pairs!(pairs!(v[4], v[5]), pairs!(v[6], v[7]));
                sums[at] =
                    fold!(self.avx, _mm256_add_ps, _mm256_permute2f128_ps, 0x20, 0x31, low, high);
            }
            cast(sums)
        }
    }

    impl Lanes for V4 {
        #[inline(always)]
        fn reciprocal_root(self, x: Self::f32s) -> Self::f32s {
            cast(self.avx512f._mm512_rsqrt14_ps(cast(x)))
        }

        #[inline(always)]
        fn sum_each(self, vectors: [[Self::f32s; 8]; 2]) -> [[f32; 8]; 2] {
            macro_rules! pairs {
                ($a:expr, $b:expr) => {
                    fold!(self.avx512f, _mm512_add_ps, _mm512_shuffle_ps, 0x88, 0xDD, $a, $b)
                };
            }
            macro_rules! blocks {
                ($a:expr, $b:expr) => {
                    fold!(self.avx512f, _mm512_add_ps, _mm512_shuffle_f32x4, 0x88, 0xDD, $a, $b)
                };
            }
            let eights: [[__m512; 8]; 2] = cast(vectors);
            let mut halves = [eights[0][0]; 2];
            for at in 0..2 {
                let v = eights[at];
                let low = pairs!(pairs!(v[0], v[1]), pairs!(v[2], v[3]));
                let high = pairs!(pairs!(v[4], v[5]), pairs!(v[6], v[7]));
                halves[at] = blocks!(low, high);
            }
            cast(blocks!(halves[0], halves[1]))
        }
    }
}
