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
    Avx512(V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Portable(pulp::Scalar128b),
}

impl Kernel {
    /// Every kernel that can run here, fastest first.
    pub fn available() -> Vec<Self> {
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            kernels.extend(V4::try_new().map(Self::Avx512));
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

    /// Whether 16-bit integers are multiplied and added faster than floats. With 512 bits or NEON
    /// they are not, nor by AMD's processors before Zen 3, which have SSE4a and lack VAES.
    pub fn favours_integers(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => is_x86_feature_detected!("vaes") || !is_x86_feature_detected!("sse4a"),
            _ => false,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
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
            $crate::math::simd::Kernel::Avx512($simd) => $crate::vectorized!(@on $simd, $body),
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
