//! Sums, copies and merges of whole rows.

use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// The width of `first`, having checked that the other rows share it.
#[inline(always)]
pub(super) fn common_width(first: Row, others: &[Row]) -> usize {
    for row in others {
        assert!(row.width() == first.width());
    }
    first.width()
}

/// Repeats `$body` for each vector of a row, with `$at` as its offset.
macro_rules! across {
    ($at:ident in $width:expr, $body:block) => {{
        let (mut $at, width) = (0, $width);
        while $at < width {
            // SAFETY: the offset is a multiple of the vector length below the rows' common width.
            unsafe { $body }
            $at += S::F32_LANES;
        }
    }};
}

/// A stand-in for the sum of several rows: it is trained in their place, and then [`spread`] passes
/// its change on to them.
#[derive(Clone, Copy)]
pub struct Blend<'a> {
    pub value: Row<'a>,
    pub start: Row<'a>,
}

/// Repeats `$body` for groups of `$vectors` vectors that cover a row, with `$at` as the offset. A
/// group stays in registers, so a list of rows is walked once at the usual widths.
macro_rules! in_groups {
    ($at:ident, $vectors:ident in $width:expr, $body:block) => {{
        let (mut $at, width) = (0, $width);
        while $at < width {
            let vectors = ((width - $at) / S::F32_LANES).min(8);
            // SAFETY: the group ends within the rows' common width.
            unrolled!(vectors, |$vectors| unsafe { $body });
            $at += vectors * S::F32_LANES;
        }
    }};
}

/// Sets the blend to `scale` times the sum of `rows`.
#[inline(always)]
pub fn blend(kernel: Kernel, rows: &[Row], scale: f32, blend: &Blend) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, rows: &[Row], scale: f32, &Blend { value, start }: &Blend) {
        in_groups!(at, C in common_width(value, &[start]), {
            let mut sums = [simd.splat_f32s(0.0); C];
            for &row in rows {
                common_width(value, &[row]);
                let values = row.load_many::<S, C>(at);
                for c in 0..C {
                    sums[c] = simd.multiply_add(values[c], simd.splat_f32s(scale), sums[c]);
                }
            }
            value.store_many::<S, C>(at, sums);
            start.store_many::<S, C>(at, sums);
        });
    }
    vectorized!(kernel, |simd| run(simd, rows, scale, blend))
}

/// Adds `scale` times the blend's change to each of `rows`.
#[inline(always)]
pub fn spread(kernel: Kernel, blend: &Blend, scale: f32, rows: &[Row]) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, &Blend { value, start }: &Blend, scale: f32, rows: &[Row]) {
        in_groups!(at, C in common_width(value, &[start]), {
            let (mut change, old) = (value.load_many::<S, C>(at), start.load_many::<S, C>(at));
            for c in 0..C {
                change[c] = simd.mul_f32s(simd.sub_f32s(change[c], old[c]), simd.splat_f32s(scale));
            }
            for &row in rows {
                common_width(value, &[row]);
                row.add_many(simd, at, change);
            }
        });
    }
    vectorized!(kernel, |simd| run(simd, blend, scale, rows))
}

#[inline]
pub fn copy(kernel: Kernel, from: Row, to: Row) {
    #[inline(always)]
    fn run<S: Lanes>(_: S, from: Row, to: Row) {
        across!(at in common_width(from, &[to]), { to.store::<S>(at, from.load::<S>(at)) });
    }
    vectorized!(kernel, |simd| run(simd, from, to))
}

/// Merges two rows that each moved away from `start`, into `kept` (AdaSum).
///
/// Changes a and b become (1 - a·b / 2‖a‖²) a + (1 - a·b / 2‖b‖²) b: their sum where they are
/// orthogonal and their mean where they agree. Plain sums diverge on many replicas; means stall.
#[inline]
pub fn merge(kernel: Kernel, start: Row, other: Row, kept: Row) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, start: Row, other: Row, kept: Row) {
        let width = common_width(start, &[other, kept]);
        let [mut aa, mut ab, mut bb] = [simd.splat_f32s(0.0); 3];
        across!(at in width, {
            let a = simd.sub_f32s(kept.load::<S>(at), start.load::<S>(at));
            let b = simd.sub_f32s(other.load::<S>(at), start.load::<S>(at));
            aa = simd.multiply_add(a, a, aa);
            ab = simd.multiply_add(a, b, ab);
            bb = simd.multiply_add(b, b, bb);
        });
        let overlap = -0.5 * simd.reduce_sum_f32s(ab);
        let less_a = simd.splat_f32s(overlap / simd.reduce_sum_f32s(aa).max(f32::MIN_POSITIVE));
        let with_b =
            simd.splat_f32s(1.0 + overlap / simd.reduce_sum_f32s(bb).max(f32::MIN_POSITIVE));
        across!(at in width, {
            let (start, value) = (start.load::<S>(at), kept.load::<S>(at));
            let merged = simd.multiply_add(less_a, simd.sub_f32s(value, start), value);
            let b = simd.sub_f32s(other.load::<S>(at), start);
            kept.store::<S>(at, simd.multiply_add(with_b, b, merged));
        });
    }
    vectorized!(kernel, |simd| run(simd, start, other, kept))
}
