//! Rows of 16-bit fixed-point numbers, which take half the bytes and half the multiplications.
//!
//! [`Row`](super::shared::Row) moves bits, so it takes a packed row for half as many floats, and
//! [`FixedLanes`] takes a vector of floats for twice as many integers.
#![allow(clippy::needless_range_loop)]

use bytemuck::must_cast;

/// How a table holds its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Float,
    /// As whole multiples of `unit`, a power of two.
    Fixed { unit: f32 },
}

/// What stands for 1 in a factor of [`FixedLanes::scale_fixed`], which must be less.
pub const ONE: f32 = 32768.0;
/// Adding this rounds a float into the low bits of the sum.
pub(super) const ROUNDER: f32 = 12_582_912.0;

/// An odd factor leaves no product halfway, where rounding would always go up and make rows drift.
#[inline(always)]
pub fn fixed_factor(factor: f32) -> i16 {
    (factor * ONE) as i16 | i16::from(factor > 0.0)
}

/// Scaling with no bias: (x + dither) · factor is rounded to the nearest, where the dither is
/// uniform over half a unit of the result either way. So changes of less than a unit add up.
#[derive(Clone, Copy, Default)]
pub struct Rounding {
    pub factor: i16,
    pub dither: i16,
}

impl Rounding {
    /// `factor` is at most 1, and `turn` within ±1/2.
    #[inline(always)]
    pub fn new(factor: f32, turn: f32) -> Self {
        let factor = fixed_factor(factor);
        // Rounded towards zero, so that no change moves nothing.
        Self { factor, dither: (turn * ONE / f32::from(factor.max(2))) as i16 }
    }
}

/// Multiples of the golden ratio, modulo 1, which spread more evenly than random numbers.
#[derive(Clone, Copy, Default)]
pub struct Turn(pub i32);

impl Turn {
    #[inline(always)]
    pub(super) fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x61C8_8647);
        ((self.0 >> 16) as f32 + 0.5) / (2.0 * ONE)
    }
}

pub trait FixedLanes: pulp::Simd {
    fn wrapping_add_fixed(self, a: Self::f32s, b: Self::f32s) -> Self::f32s;
    fn saturating_add_fixed(self, a: Self::f32s, b: Self::f32s) -> Self::f32s;
    fn saturating_sub_fixed(self, a: Self::f32s, b: Self::f32s) -> Self::f32s;
    /// `a * factors / ONE`, rounded to the nearest.
    fn scale_fixed(self, a: Self::f32s, factors: Self::f32s) -> Self::f32s;
    /// Adds two of the products to each of the 32-bit integers in `sums`.
    fn add_products_fixed(self, a: Self::f32s, b: Self::f32s, sums: Self::f32s) -> Self::f32s;
    /// 32-bit integers as floats.
    fn convert(self, integers: Self::f32s) -> Self::f32s;

    #[inline(always)]
    fn splat_fixed(self, value: i16) -> Self::f32s {
        self.splat_f32s(must_cast([value; 2]))
    }

    /// The even and the odd numbers, as floats.
    #[inline(always)]
    fn widen(self, numbers: Self::f32s) -> [Self::f32s; 2] {
        let (bits, scale) = (self.transmute_u32s_f32s(numbers), self.splat_f32s(0.5 / ONE));
        let even = self.wrapping_dyn_shl_u32s(bits, self.splat_u32s(16));
        let odd = self.and_u32s(bits, self.splat_u32s(0xFFFF_0000));
        [
            self.mul_f32s(self.convert(self.transmute_f32s_u32s(even)), scale),
            self.mul_f32s(self.convert(self.transmute_f32s_u32s(odd)), scale),
        ]
    }

    /// The reverse, to the nearest numbers that fit.
    #[inline(always)]
    fn narrow(self, floats: [Self::f32s; 2]) -> Self::f32s {
        let (least, most) = (self.splat_f32s(-ONE), self.splat_f32s(ONE - 1.0));
        self.narrow_within([
            self.min_f32s(self.max_f32s(floats[0], least), most),
            self.min_f32s(self.max_f32s(floats[1], least), most),
        ])
    }

    /// The same for floats that are known to fit.
    #[inline(always)]
    fn narrow_within(self, floats: [Self::f32s; 2]) -> Self::f32s {
        let mut bits = [self.splat_u32s(0); 2];
        for at in 0..2 {
            bits[at] =
                self.transmute_u32s_f32s(self.add_f32s(floats[at], self.splat_f32s(ROUNDER)));
        }
        let even = self.and_u32s(bits[0], self.splat_u32s(0xFFFF));
        let odd = self.wrapping_dyn_shl_u32s(bits[1], self.splat_u32s(16));
        self.transmute_f32s_u32s(self.or_u32s(even, odd))
    }
}

/// Each operation by an intrinsic, or by an expression of its arguments.
macro_rules! fixed_lanes {
    ($simd:ty, $self:ident; $($name:ident($($argument:ident),*) = $body:expr;)*) => {
        impl FixedLanes for $simd {$(
            #[inline(always)]
            fn $name($self, $($argument: Self::f32s),*) -> Self::f32s {
                $(let $argument = pulp::cast($argument);)*
                pulp::cast($body)
            }
        )*}
    };
}

#[cfg(target_arch = "x86_64")]
fixed_lanes! { pulp::x86::V3, self;
    wrapping_add_fixed(a, b) = self.avx2._mm256_add_epi16(a, b);
    saturating_add_fixed(a, b) = self.avx2._mm256_adds_epi16(a, b);
    saturating_sub_fixed(a, b) = self.avx2._mm256_subs_epi16(a, b);
    scale_fixed(a, b) = self.avx2._mm256_mulhrs_epi16(a, b);
    add_products_fixed(a, b, c) = self.avx2._mm256_add_epi32(self.avx2._mm256_madd_epi16(a, b), c);
    convert(a) = self.avx._mm256_cvtepi32_ps(a);
}

#[cfg(target_arch = "x86_64")]
fixed_lanes! { pulp::x86::V4, self;
    wrapping_add_fixed(a, b) = self.avx512bw._mm512_add_epi16(a, b);
    saturating_add_fixed(a, b) = self.avx512bw._mm512_adds_epi16(a, b);
    saturating_sub_fixed(a, b) = self.avx512bw._mm512_subs_epi16(a, b);
    scale_fixed(a, b) = self.avx512bw._mm512_mulhrs_epi16(a, b);
    add_products_fixed(a, b, c) =
        self.avx512f._mm512_add_epi32(self.avx512bw._mm512_madd_epi16(a, b), c);
    convert(a) = self.avx512f._mm512_cvtepi32_ps(a);
}

#[cfg(target_arch = "aarch64")]
fixed_lanes! { pulp::aarch64::Neon, self;
    wrapping_add_fixed(a, b) = self.neon.vaddq_s16(a, b);
    saturating_add_fixed(a, b) = self.neon.vqaddq_s16(a, b);
    saturating_sub_fixed(a, b) = self.neon.vqsubq_s16(a, b);
    scale_fixed(a, b) = self.neon.vqrdmulhq_s16(a, b);
    add_products_fixed(a, b, c) = {
        let low = self.neon.vmlal_s16(c, self.neon.vget_low_s16(a), self.neon.vget_low_s16(b));
        self.neon.vmlal_high_s16(low, a, b)
    };
    convert(a) = self.neon.vcvtq_f32_s32(a);
}

fixed_lanes! { pulp::Scalar128b, self;
    wrapping_add_fixed(a, b) = pairwise(a, b, i16::wrapping_add);
    saturating_add_fixed(a, b) = pairwise(a, b, i16::saturating_add);
    saturating_sub_fixed(a, b) = pairwise(a, b, i16::saturating_sub);
    scale_fixed(a, b) = pairwise(a, b, |a, b| ((product(a, b) + (1 << 14)) >> 15) as i16);
    add_products_fixed(a, b, c) = add_products(a, b, c);
    convert(a) = <[i32; 4]>::map(a, |integer| integer as f32);
}

#[inline(always)]
fn pairwise(a: [i16; 8], b: [i16; 8], operation: impl Fn(i16, i16) -> i16) -> [i16; 8] {
    std::array::from_fn(|at| operation(a[at], b[at]))
}

#[inline(always)]
fn product(a: i16, b: i16) -> i32 {
    i32::from(a) * i32::from(b)
}

#[inline(always)]
fn add_products(a: [i16; 8], b: [i16; 8], sums: [i32; 4]) -> [i32; 4] {
    let term = |at: usize| product(a[at], b[at]);
    std::array::from_fn(|at| sums[at].wrapping_add(term(2 * at).wrapping_add(term(2 * at + 1))))
}
