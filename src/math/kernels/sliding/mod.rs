//! The windows of consecutive centres, as running sums.
//!
//! A window differs from the last by a row that enters and one that leaves, however wide it is. In
//! reverse, so do the gradients that a row takes, and it is written once instead of once a window.

pub mod fixed;

use std::ops::Range;

use super::add_scaled;
use super::panel::{Dealt, GRADIENT, HIDDEN, Panel};
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Consecutive centres of one sentence, as positions in a list of rows.
#[derive(Clone)]
pub struct Run {
    pub centres: Range<usize>,
    /// The rows that their windows may reach, and how far before and after a centre they do.
    pub sentence: Range<usize>,
    pub reach: (usize, usize),
    /// Places in a second list, of rows that are in every window.
    pub tags: Range<usize>,
    /// What the tags' gradients are multiplied by.
    pub tag_scale: f32,
}

impl Run {
    /// The rows of the centre's window, with its own.
    #[inline(always)]
    pub fn window(&self, centre: usize) -> Range<usize> {
        let first = centre.saturating_sub(self.reach.0).max(self.sentence.start);
        first..(centre + self.reach.1 + 1).min(self.sentence.end)
    }

    /// The weight of a row in the mean of a window.
    #[inline(always)]
    fn share(&self, centre: usize) -> f32 {
        1.0 / (self.window(centre).len() - 1 + self.tags.len()).max(1) as i32 as f32
    }
}

/// Each centre is an example. They are dealt in turn to the first `batches` of a panel.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub runs: &'a [Run],
    pub rows: &'a [Row<'a>],
    pub tags: &'a [Row<'a>],
    /// A power of two.
    pub batches: usize,
    /// Under the mean, each row takes a window's whole gradient; under the sum, its share.
    pub is_mean: bool,
    /// Off, only the tags take gradients.
    pub trains_rows: bool,
}

impl Runs<'_> {
    /// Makes each example's hidden vector from its window, less its centre, and its tags.
    pub fn gather(&self, kernel: Kernel, panel: &mut Panel, queue: &mut PrefetchQueue) {
        vectorized!(kernel, |simd| self.gather_with(simd, panel, queue))
    }

    /// Adds each example's gradient to those rows.
    pub fn scatter(&self, kernel: Kernel, panel: &mut Panel, queue: &mut PrefetchQueue) {
        vectorized!(kernel, |simd| self.scatter_with(simd, panel, queue))
    }

    #[inline(always)]
    fn gather_with<S: Lanes>(self, simd: S, panel: &mut Panel, queue: &mut PrefetchQueue) {
        let rows = self.rows;
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), 8, {
            let (mut dealt, mut example) = (panel.dealt::<S, C>(first, self.batches), 0);
            let zeros = [simd.splat_f32s(0.0); C];
            for run in self.runs {
                let (mut sum, Range { mut start, mut end }) = (zeros, run.window(run.centres.start));
                for list in [&self.tags[run.tags.clone()], &rows[start..end]] {
                    for row in list {
                        sum = add_scaled(simd, sum, 1.0, row.load::<S, C>(first));
                    }
                }
                for centre in run.centres.clone() {
                    let window = run.window(centre);
                    if window.start > start {
                        sum = add_scaled(simd, sum, -1.0, rows[start].load::<S, C>(first));
                    }
                    if window.end > end {
                        sum = add_scaled(simd, sum, 1.0, rows[end].load::<S, C>(first));
                    }
                    Range { start, end } = window;
                    let others = add_scaled(simd, sum, -1.0, rows[centre].load::<S, C>(first));
                    let scale = if self.is_mean { run.share(centre) } else { 1.0 };
                    dealt.store(HIDDEN, example, add_scaled(simd, zeros, scale, others));
                    queue.fetch_one();
                    example += 1;
                }
            }
        });
    }

    #[inline(always)]
    fn scatter_with<S: Lanes>(self, simd: S, panel: &mut Panel, queue: &mut PrefetchQueue) {
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), 8, {
            let (mut dealt, mut example) = (panel.dealt::<S, C>(first, self.batches), 0);
            let zeros = [simd.splat_f32s(0.0); C];
            for run in self.runs {
                if !self.is_mean || !run.tags.is_empty() {
                    let mut total = zeros;
                    for nth in 0..run.centres.len() {
                        let mut gradient = dealt.load(GRADIENT, example + nth);
                        if !self.is_mean {
                            let share = run.share(run.centres.start + nth);
                            gradient = add_scaled(simd, zeros, share, gradient);
                            dealt.store(GRADIENT, example + nth, gradient);
                        }
                        total = add_scaled(simd, total, 1.0, gradient);
                    }
                    for tag in &self.tags[run.tags.clone()] {
                        tag.add(simd, first, run.tag_scale, total);
                    }
                }
                if self.trains_rows {
                    run.scatter(simd, self.rows, &mut dealt, (example, first), queue);
                }
                example += run.centres.len();
            }
        });
    }
}

/// Where the examples' gradients are, and how their numbers add up.
trait Gradients<S: Lanes, const C: usize> {
    /// C vectors of it, from number `first`.
    fn gradient(&mut self, simd: S, example: usize, first: usize) -> [S::f32s; C];
    fn add(simd: S, sums: [S::f32s; C], is_plus: bool, values: [S::f32s; C]) -> [S::f32s; C];
}

impl<S: Lanes, const C: usize> Gradients<S, C> for Dealt<'_, S, C> {
    #[inline(always)]
    fn gradient(&mut self, _: S, example: usize, _: usize) -> [S::f32s; C] {
        self.load(GRADIENT, example)
    }

    #[inline(always)]
    fn add(simd: S, sums: [S::f32s; C], is_plus: bool, values: [S::f32s; C]) -> [S::f32s; C] {
        add_scaled(simd, sums, if is_plus { 1.0 } else { -1.0 }, values)
    }
}

impl Run {
    /// Adds the gradients from number `example` to C vectors of the rows, from number `first`.
    #[inline(always)]
    fn scatter<S: Lanes, const C: usize, G: Gradients<S, C>>(
        &self,
        simd: S,
        rows: &[Row],
        from: &mut G,
        (example, first): (usize, usize),
        queue: &mut PrefetchQueue,
    ) {
        let (Range { start, end }, (before, after)) = (self.centres.clone(), self.reach);
        let reached = self.window(start).start..self.window(end - 1).end;
        let (mut sum, count) = ([simd.splat_f32s(0.0); C], end - start);
        for nth in 0..(reached.start + before - start).min(count) {
            sum = G::add(simd, sum, true, from.gradient(simd, example + nth, first));
        }
        for at in reached {
            // A row is in the windows of the centres from `after` behind it to `before` ahead.
            let own = at.wrapping_sub(start);
            let (entering, leaving) = (own.wrapping_add(before), own.wrapping_sub(after));
            if entering < count {
                sum = G::add(simd, sum, true, from.gradient(simd, example + entering, first));
            }
            let mut change = sum;
            if own < count {
                change = G::add(simd, change, false, from.gradient(simd, example + own, first));
            }
            rows[at].store::<S, C>(first, G::add(simd, rows[at].load::<S, C>(first), true, change));
            if leaving < count {
                sum = G::add(simd, sum, false, from.gradient(simd, example + leaving, first));
            }
            queue.fetch_one();
        }
    }
}
