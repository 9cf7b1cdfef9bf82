//! The means of windows of packed rows, each of which is trained in a scratch row.
//!
//! A row is divided by the width of a whole window as it enters or leaves, so the running sum is
//! exact and cannot wrap. A mean is that sum, scaled up again.

use super::{Gradients, Run};
use crate::math::fixed::fixed_factor;
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Each term is rounded, so the mean of more words than this would lose too much.
pub const WIDEST_WINDOW: usize = 48;

#[derive(Clone, Copy)]
pub struct PackedRuns<'a> {
    /// They have no tags.
    pub runs: &'a [Run],
    pub rows: &'a [Row<'a>],
    /// For each centre, its window's mean, and a copy of what that was at first.
    pub values: &'a [Row<'a>],
    pub starts: &'a [Row<'a>],
}

impl PackedRuns<'_> {
    /// Makes each value and start the mean of a window, less its centre.
    pub fn gather(&self, kernel: Kernel, queue: &mut PrefetchQueue) {
        vectorized!(kernel, |simd| self.gather_with(simd, queue))
    }

    /// Adds each value's change to those rows.
    pub fn scatter(&self, kernel: Kernel, queue: &mut PrefetchQueue) {
        vectorized!(kernel, |simd| self.scatter_with(simd, queue))
    }

    #[inline(always)]
    fn gather_with<S: Lanes>(self, simd: S, queue: &mut PrefetchQueue) {
        for_columns!(first, C in [1 2 3 4 5 6 7 8], self.values[0].vectors::<S>(), 8, {
            let mut example = 0;
            for run in self.runs {
                let width = run.reach.0 + run.reach.1 + 1;
                assert!(width <= WIDEST_WINDOW + 1);
                let share = fixed_factor(1.0 / width as i32 as f32);
                let mut sum = [simd.splat_f32s(0.0); C];
                let mut held = run.window(run.centres.start);
                for row in &self.rows[held.clone()] {
                    sum = add_share(simd, sum, share, row.load::<S, C>(first));
                }
                for centre in run.centres.clone() {
                    let window = run.window(centre);
                    if window.start > held.start {
                        sum = add_share(simd, sum, -share, self.rows[held.start].load::<S, C>(first));
                    }
                    if window.end > held.end {
                        sum = add_share(simd, sum, share, self.rows[held.end].load::<S, C>(first));
                    }
                    held = window;
                    let others = add_share(simd, sum, -share, self.rows[centre].load::<S, C>(first));
                    let mean = scale_up(simd, others, width as i32 as f32 * run.share(centre));
                    self.values[example].store::<S, C>(first, mean);
                    self.starts[example].store::<S, C>(first, mean);
                    queue.fetch_one();
                    example += 1;
                }
            }
        });
    }

    #[inline(always)]
    fn scatter_with<S: Lanes>(mut self, simd: S, queue: &mut PrefetchQueue) {
        for_columns!(first, C in [1 2 3 4 5 6 7 8], self.values[0].vectors::<S>(), 8, {
            let mut example = 0;
            for run in self.runs {
                run.scatter::<S, C, _>(simd, self.rows, &mut self, (example, first), queue);
                example += run.centres.len();
            }
        });
    }
}

impl<S: Lanes, const C: usize> Gradients<S, C> for PackedRuns<'_> {
    #[inline(always)]
    fn gradient(&mut self, simd: S, example: usize, first: usize) -> [S::f32s; C] {
        let mut change = self.values[example].load::<S, C>(first);
        let start = self.starts[example].load::<S, C>(first);
        for c in 0..C {
            change[c] = simd.saturating_sub_fixed(change[c], start[c]);
        }
        change
    }

    #[inline(always)]
    fn add(simd: S, mut sums: [S::f32s; C], is_plus: bool, values: [S::f32s; C]) -> [S::f32s; C] {
        for c in 0..C {
            sums[c] = match is_plus {
                true => simd.saturating_add_fixed(sums[c], values[c]),
                false => simd.saturating_sub_fixed(sums[c], values[c]),
            };
        }
        sums
    }
}

/// No product by an odd factor lies halfway, so the opposite share takes away just what one added.
#[inline(always)]
fn add_share<S: Lanes, const C: usize>(
    simd: S,
    mut sums: [S::f32s; C],
    share: i16,
    values: [S::f32s; C],
) -> [S::f32s; C] {
    for c in 0..C {
        sums[c] =
            simd.wrapping_add_fixed(sums[c], simd.scale_fixed(values[c], simd.splat_fixed(share)));
    }
    sums
}

/// `factor` is at least 1, which no fixed factor is.
#[inline(always)]
fn scale_up<S: Lanes, const C: usize>(
    simd: S,
    mut values: [S::f32s; C],
    mut factor: f32,
) -> [S::f32s; C] {
    while factor >= 2.0 {
        for c in 0..C {
            values[c] = simd.saturating_add_fixed(values[c], values[c]);
        }
        factor /= 2.0;
    }
    let excess = simd.splat_fixed(fixed_factor(factor - 1.0));
    for c in 0..C {
        values[c] = simd.saturating_add_fixed(values[c], simd.scale_fixed(values[c], excess));
    }
    values
}
