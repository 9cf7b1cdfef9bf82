//! The arithmetic of training, written once over [`Lanes`].
//!
//! Two kernels multiply input rows with output rows. `window` trains a few of each where they lie.
//! `tile` takes a batch, whose hidden vectors are in a `panel`, and `activation` turns its scores
//! into steps. `rows` sums input rows into that panel, and adds their gradients back; `sliding` does
//! the same for overlapping windows. `composed` makes words of their subwords. `adagrad` is GloVe's.
// An iterator adapter that is not inlined would force every vector out to memory.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy)]

/// Runs `$body` with a small count as a constant, so that loops over it unroll into registers.
macro_rules! unrolled {
    ($count:expr, $constant:ident in [$($each:literal)*], $body:expr) => {
        match $count {
            $($each => {
                const $constant: usize = $each;
                $body
            })*
            count => unreachable!("cannot unroll {count} times"),
        }
    };
}

/// Runs `$body` for groups of columns that cover `$vectors` vectors: `$count` of them from number
/// `$first`, and at most `$most`. A group of one row stays in registers.
macro_rules! for_columns {
    ($first:ident, $count:ident in $counts:tt, $vectors:expr, $most:expr, $body:expr) => {{
        let (mut $first, vectors) = (0, $vectors);
        while $first < vectors {
            let rest = vectors - $first;
            // Two even groups do better than a full one and a sliver.
            let count = if rest <= $most { rest } else { rest.div_ceil(2).min($most) };
            unrolled!(count, $count in $counts, if $count <= $most { $body });
            $first += count;
        }
    }};
}

pub mod activation;
pub mod adagrad;
pub mod composed;
pub mod contrast;
mod log_product;
pub mod panel;
pub mod rows;
pub mod sliding;
pub mod tile;
#[cfg(test)]
mod twins;
pub mod window;

use super::LINE;
use super::simd::Lanes;

/// A cache line of floats, which is a whole number of vectors of any width.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Line(pub [f32; LINE]);

#[allow(unsafe_code)]
// SAFETY: sixteen floats fill the type, with no padding, and any bits are a float.
unsafe impl bytemuck::Zeroable for Line {}
#[allow(unsafe_code)]
// SAFETY: as above.
unsafe impl bytemuck::Pod for Line {}

#[inline(always)]
fn vectors<S: Lanes>(lines: &[Line]) -> &[S::f32s] {
    bytemuck::cast_slice(lines)
}

#[inline(always)]
fn vectors_mut<S: Lanes>(lines: &mut [Line]) -> &mut [S::f32s] {
    bytemuck::cast_slice_mut(lines)
}

/// `sums + scale · values`, for a group of columns.
#[inline(always)]
fn add_scaled<S: Lanes, const C: usize>(
    simd: S,
    mut sums: [S::f32s; C],
    scale: f32,
    values: [S::f32s; C],
) -> [S::f32s; C] {
    for c in 0..C {
        sums[c] = simd.multiply_add(simd.splat_f32s(scale), values[c], sums[c]);
    }
    sums
}
