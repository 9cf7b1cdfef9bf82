//! The instruction sets, and the choice between them at run time.

#[cfg(target_arch = "aarch64")]
use pulp::aarch64::Neon;
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

use crate::error::{Error, Result};

pub use super::lanes::Lanes;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    #[cfg(target_arch = "x86_64")]
    Avx512(V4, Option<Bfloat16>),
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Portable(pulp::Scalar128b),
}

/// Factors keep their upper 16 bits, so a step is right to 1%. Rows and sums stay float32, so
/// however small a step is, it is not lost.
#[derive(Clone, Copy, Debug)]
#[cfg(target_arch = "x86_64")]
pub struct Bfloat16(pub(super) V4);

#[cfg(target_arch = "x86_64")]
impl Bfloat16 {
    /// Only on AMD, where the instruction takes as long as one float32 multiply-add.
    fn try_new(simd: V4) -> Option<Self> {
        // SAFETY: every x86-64 processor has `cpuid`.
        #[allow(unused_unsafe, unsafe_code)]
        let is_amd = unsafe { std::arch::x86_64::__cpuid(0) }.ebx == u32::from_le_bytes(*b"Auth");
        (is_amd && is_x86_feature_detected!("avx512bf16")).then_some(Self(simd))
    }
}

impl Kernel {
    /// Every kernel that can run here, fastest first.
    pub fn available() -> Vec<Self> {
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            if let Some(simd) = V4::try_new() {
                kernels
                    .extend(Bfloat16::try_new(simd).map(|pairs| Self::Avx512(simd, Some(pairs))));
                kernels.push(Self::Avx512(simd, None));
            }
            kernels.extend(V3::try_new().map(Self::Avx2));
        }
        #[cfg(target_arch = "aarch64")]
        kernels.extend(Neon::try_new().map(Self::Neon));
        kernels.push(Self::Portable(pulp::Scalar128b));
        kernels
    }

    /// The kernel that `WORDVEC_RS_SIMD` names, or else the fastest.
    pub fn choose() -> Result<Self> {
        let kernels = Self::available();
        let wanted = std::env::var("WORDVEC_RS_SIMD").unwrap_or_default();
        let fits =
            |kernel: &&Self| wanted.is_empty() || kernel.name().eq_ignore_ascii_case(&wanted);
        kernels.iter().find(fits).copied().ok_or_else(|| {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name()).collect();
            Error::Invalid(format!(
                "WORDVEC_RS_SIMD={wanted}: this processor runs {}",
                names.join(", ")
            ))
        })
    }

    /// How many vectors fit in registers.
    pub fn registers(self) -> usize {
        fn count<S: Lanes>(_: S) -> usize {
            S::REGISTER_COUNT
        }
        crate::vectorized!(self, |simd| count(simd))
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_, Some(_)) => "avx512-bf16",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_, None) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable(_) => "portable",
        }
    }
}

/// Makes a closure `FnOnce` alone. Any other is called through a shim that may not be inlined, and
/// outside the vectorised function every intrinsic becomes a call, a hundred times slower.
#[inline(always)]
pub fn once<T, F: FnOnce() -> T>(body: F) -> F {
    body
}

/// Keeps the portable code out of its caller, as the others are.
#[inline(never)]
pub fn apart<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Compiles `$body` once for each instruction set, with `$simd` as its [`Lanes`], and runs the one
/// that `$kernel` names. Whatever the body calls with vectors must be `#[inline(always)]`.
#[macro_export]
macro_rules! vectorized {
    ($kernel:expr, |$simd:ident| $body:expr) => {
        match $kernel {
            #[cfg(target_arch = "x86_64")]
            $crate::math::simd::Kernel::Avx512($simd, _) => $crate::vectorized!(@on $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::math::simd::Kernel::Avx2($simd) => $crate::vectorized!(@on $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::math::simd::Kernel::Neon($simd) => $crate::vectorized!(@on $simd, $body),
            $crate::math::simd::Kernel::Portable($simd) => $crate::math::simd::apart(move || $body),
        }
    };
    (@on $simd:ident, $body:expr) => {
        $simd.vectorize($crate::math::simd::once(#[inline(always)] move || $body))
    };
}
