//! A window of one input, which is an example of a batch. Here it is the input that stays in
//! registers, while the outputs pass.

use super::{Cells, MAX_OUTPUTS, WindowScratch, signs_of};
use crate::math::LINE;
use crate::math::kernels::panel::{GRADIENT, HIDDEN, Panel};
use crate::math::kernels::{add_scaled, vectors_mut};
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    pub rows: &'a [Row<'a>],
    /// Bit j says that row j is a positive example.
    pub labels: u32,
    pub rate: f32,
}

impl Outputs<'_> {
    /// The example's change goes to its gradient.
    pub fn train_example(
        &self,
        kernel: Kernel,
        (panel, example): (&mut Panel, usize),
        trains_outputs: bool,
        scratch: &mut WindowScratch,
        queue: &mut PrefetchQueue,
    ) {
        assert!(self.rows.len() <= MAX_OUTPUTS);
        vectorized!(kernel, |simd| {
            self.score_example(simd, panel, example, scratch, queue);
            scratch.scores_to_steps::<_, false>(simd, self.rows.len(), 1.0, self.rate);
            self.update_example(simd, (panel, example), &scratch.cells, trains_outputs, queue)
        })
    }

    #[inline(always)]
    fn score_example<S: Lanes>(
        &self,
        simd: S,
        panel: &mut Panel,
        example: usize,
        WindowScratch { cells, signs, products, .. }: &mut WindowScratch,
        queue: &mut PrefetchQueue,
    ) {
        let products = vectors_mut::<S>(products);
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), 8, {
            let hidden = panel.group::<S, C>(first).load(HIDDEN, example);
            for j in 0..self.rows.len() {
                let u = self.rows[j].load::<S, C>(first);
                // Two short chains of additions overlap better than one long one.
                let zero = simd.splat_f32s(0.0);
                let mut sums = [if first > 0 { products[j] } else { zero }, zero];
                for c in 0..C {
                    sums[c % 2] = simd.multiply_add(hidden[c], u[c], sums[c % 2]);
                }
                products[j] = simd.add_f32s(sums[0], sums[1]);
            }
            queue.fetch_one();
        });
        for first in (0..self.rows.len()).step_by(LINE) {
            let products = products[first..].as_chunks().0;
            *cells.line(first) = bytemuck::must_cast(simd.sum_each([products[0], products[1]]));
            *signs.line(first) = signs_of::<LINE>(self.labels >> first);
        }
    }

    #[inline(always)]
    fn update_example<S: Lanes>(
        &self,
        simd: S,
        (panel, example): (&mut Panel, usize),
        Cells(steps): &Cells,
        trains_outputs: bool,
        queue: &mut PrefetchQueue,
    ) {
        panel.ensure_gradients::<S>();
        let most = (S::REGISTER_COUNT / 2 - 1).min(8);
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), most, {
            let mut group = panel.group::<S, C>(first);
            let (hidden, mut gradient) = (group.load(HIDDEN, example), group.load(GRADIENT, example));
            for j in 0..self.rows.len() {
                let u = self.rows[j].load::<S, C>(first);
                gradient = add_scaled(simd, gradient, steps[j], u);
                if trains_outputs {
                    self.rows[j].store::<S, C>(first, add_scaled(simd, u, steps[j], hidden));
                }
            }
            group.store(GRADIENT, example, gradient);
            queue.fetch_one();
            queue.fetch_one();
        });
    }
}
