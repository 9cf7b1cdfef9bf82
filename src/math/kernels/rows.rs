//! Sums, copies and merges of whole rows.

use super::add_scaled;
use super::panel::{GRADIENT, HIDDEN, Panel};
use crate::math::fixed::Format;
use crate::math::prefetch::{PrefetchQueue, prefetch_floats};
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// `scale` times the sum of `count` rows of a list, from number `first`.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: usize,
    pub count: usize,
    pub scale: f32,
}

impl Span {
    #[inline(always)]
    pub fn new(rows: std::ops::Range<usize>, scale: f32) -> Self {
        Self { first: rows.start, count: rows.len(), scale }
    }
}

/// Several sums over one list of rows. Each row may have a weight; an empty list means ones.
#[derive(Clone, Copy)]
pub struct Sums<'a> {
    pub rows: &'a [Row<'a>],
    pub weights: &'a [f32],
    pub spans: &'a [Span],
}

/// Makes each sum the hidden vector of an example.
pub fn gather(kernel: Kernel, sums: &Sums, panel: &mut Panel, queue: &mut PrefetchQueue) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, sums: Sums, panel: &mut Panel, queue: &mut PrefetchQueue) {
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), 8, {
            let mut group = panel.group::<S, C>(first);
            for (at, span) in sums.spans.iter().enumerate() {
                group.store(HIDDEN, at, sums.sum(simd, span, first));
                queue.fetch_one();
            }
        });
    }
    vectorized!(kernel, |simd| run(simd, *sums, panel, queue))
}

/// The reverse: adds each example's gradient to the rows of its sum, times their weight and its scale.
pub fn scatter(kernel: Kernel, panel: &mut Panel, sums: &Sums, queue: &mut PrefetchQueue) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, panel: &mut Panel, sums: Sums, queue: &mut PrefetchQueue) {
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), 8, {
            let group = panel.group::<S, C>(first);
            for (at, span) in sums.spans.iter().enumerate() {
                sums.add(simd, span, first, group.load(GRADIENT, at));
                queue.fetch_one();
            }
        });
    }
    vectorized!(kernel, |simd| run(simd, panel, *sums, queue))
}

impl<'a> Sums<'a> {
    /// A row of the list. C vectors of a later one are fetched meanwhile, since long lists of rows
    /// would not stay in the first-level cache if they were fetched earlier.
    #[inline(always)]
    fn row<S: Lanes, const C: usize>(&self, at: usize, first: usize) -> Row<'a> {
        const AHEAD: usize = 8;
        if let Some(&later) = self.rows.get(at + AHEAD) {
            prefetch_floats(later, first * S::F32_LANES, C * S::F32_LANES);
        }
        self.rows[at]
    }

    /// C vectors of one of the sums, from number `first`.
    #[inline(always)]
    fn sum<S: Lanes, const C: usize>(&self, simd: S, span: &Span, first: usize) -> [S::f32s; C] {
        let zeros = [simd.splat_f32s(0.0); C];
        let mut sum = zeros;
        if self.weights.is_empty() {
            for nth in 0..span.count {
                sum = add_scaled(
                    simd,
                    sum,
                    1.0,
                    self.row::<S, C>(span.first + nth, first).load::<S, C>(first),
                );
            }
        } else {
            for nth in 0..span.count {
                let at = span.first + nth;
                sum = add_scaled(
                    simd,
                    sum,
                    self.weights[at],
                    self.row::<S, C>(at, first).load::<S, C>(first),
                );
            }
        }
        add_scaled(simd, zeros, span.scale, sum)
    }

    #[inline(always)]
    fn add<S: Lanes, const C: usize>(
        &self,
        simd: S,
        span: &Span,
        first: usize,
        change: [S::f32s; C],
    ) {
        if self.weights.is_empty() {
            for nth in 0..span.count {
                self.row::<S, C>(span.first + nth, first).add(simd, first, span.scale, change);
            }
        } else {
            for nth in 0..span.count {
                let at = span.first + nth;
                self.row::<S, C>(at, first).add(simd, first, span.scale * self.weights[at], change);
            }
        }
    }
}

pub fn copy(kernel: Kernel, from: Row, to: Row) {
    #[inline(always)]
    fn run<S: Lanes>(_: S, from: Row, to: Row) {
        for at in 0..from.vectors::<S>() {
            to.store::<S, 1>(at, from.load::<S, 1>(at));
        }
    }
    vectorized!(kernel, |simd| run(simd, from, to))
}

/// Merges two rows that each moved away from the first, into the last.
///
/// Changes a and b become (1 - a·b / 2‖a‖²) a + (1 - a·b / 2‖b‖²) b (AdaSum): their sum where they
/// are orthogonal and their mean where they agree. Plain sums diverge on many replicas; means stall.
///
/// A busy row's change is mostly the noise of its last steps. One thread would correct that as it
/// went, but the noise of many replicas is orthogonal, and adds up. So the result is no longer than
/// the longer of a and b, unless its squared length is within `slack`.
pub fn merge(kernel: Kernel, format: Format, rows: [Row; 3], slack: f32) {
    match format {
        Format::Float => vectorized!(kernel, |simd| merge_with::<_, 1>(simd, rows, slack)),
        Format::Fixed { unit } => {
            vectorized!(kernel, |simd| merge_with::<_, 2>(simd, rows, slack / (unit * unit)))
        }
    }
}

/// A vector of a row holds C vectors of numbers.
#[inline(always)]
fn merge_with<S: Lanes, const C: usize>(simd: S, [start, other, kept]: [Row; 3], slack: f32) {
    #[inline(always)]
    fn numbers<S: Lanes, const C: usize>(simd: S, row: Row, at: usize) -> [S::f32s; 2] {
        let [vector] = row.load::<S, 1>(at);
        if C == 2 { simd.widen(vector) } else { [vector; 2] }
    }
    let [mut aa, mut ab, mut bb] = [simd.splat_f32s(0.0); 3];
    for at in 0..start.vectors::<S>() {
        let (origin, ours) = (numbers::<S, C>(simd, start, at), numbers::<S, C>(simd, kept, at));
        let theirs = numbers::<S, C>(simd, other, at);
        for c in 0..C {
            let (a, b) = (simd.sub_f32s(ours[c], origin[c]), simd.sub_f32s(theirs[c], origin[c]));
            aa = simd.multiply_add(a, a, aa);
            ab = simd.multiply_add(a, b, ab);
            bb = simd.multiply_add(b, b, bb);
        }
    }
    let (aa, ab, bb) =
        (simd.reduce_sum_f32s(aa), simd.reduce_sum_f32s(ab), simd.reduce_sum_f32s(bb));
    let of_a = 1.0 - 0.5 * ab / aa.max(f32::MIN_POSITIVE);
    let of_b = 1.0 - 0.5 * ab / bb.max(f32::MIN_POSITIVE);
    let length = of_a * of_a * aa + 2.0 * of_a * of_b * ab + of_b * of_b * bb;
    let limit = aa.max(bb).max(slack);
    let clip = if length > limit { (limit / length).sqrt() } else { 1.0 };
    let (less_a, with_b) = (simd.splat_f32s(clip * of_a - 1.0), simd.splat_f32s(clip * of_b));
    for at in 0..start.vectors::<S>() {
        let (origin, mut ours) =
            (numbers::<S, C>(simd, start, at), numbers::<S, C>(simd, kept, at));
        let theirs = numbers::<S, C>(simd, other, at);
        for c in 0..C {
            let merged = simd.multiply_add(less_a, simd.sub_f32s(ours[c], origin[c]), ours[c]);
            ours[c] = simd.multiply_add(with_b, simd.sub_f32s(theirs[c], origin[c]), merged);
        }
        kept.store::<S, 1>(at, [if C == 2 { simd.narrow(ours) } else { ours[0] }]);
    }
}
