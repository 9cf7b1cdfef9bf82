//! Matrices, rows that threads share, random numbers and the vector kernels.

pub mod fixed;
pub mod kernels;
mod lanes;
pub mod matrix;
mod packing;
pub mod prefetch;
pub mod random;
pub mod shared;
pub mod simd;

/// Floats in a cache line, and in the widest vector.
pub const LINE: usize = 16;
