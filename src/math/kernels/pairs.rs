//! Examples against output rows of their own: their paths down a tree, or their own noise.

use super::activation::logistic;
use super::panel::{GRADIENT, HIDDEN, Panel};
use super::{Line, add_scaled, vectors_mut};
use crate::math::LINE;
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// A list of logistic regressions. Each pairs an example's hidden vector with a labelled output row.
#[derive(Default)]
pub struct Pairs<'a> {
    pub outputs: Vec<Row<'a>>,
    /// 1 or 0 for each output row.
    pub labels: Vec<f32>,
    /// Each example, with where its output rows end.
    pub examples: Vec<(usize, usize)>,
    /// Each dot product before its lanes are summed.
    products: Vec<Line>,
    positives: Vec<Line>,
    steps: Vec<Line>,
}

impl Pairs<'_> {
    pub fn clear(&mut self) {
        self.outputs.clear();
        self.labels.clear();
        self.examples.clear();
    }

    /// Gives `example` the output rows that were added since the last one.
    #[inline(always)]
    pub fn end_example(&mut self, example: usize) {
        self.examples.push((example, self.outputs.len()));
    }

    /// Finds each pair's step, and returns the loss.
    pub fn score(
        &mut self,
        kernel: Kernel,
        panel: &mut Panel,
        rate: f32,
        queue: &mut PrefetchQueue,
    ) -> f32 {
        let (pairs, lines) = (self.outputs.len(), self.outputs.len().div_ceil(LINE));
        if self.steps.len() < lines {
            self.products.resize(lines * LINE, Line::default());
            self.positives.resize(lines, Line::default());
            self.steps.resize(lines, Line::default());
        }
        let this = &mut *self;
        vectorized!(kernel, |simd| this.dot_products(simd, panel, queue));
        // A spare lane is a negative that is scored so low that it has no loss.
        self.labels.resize(lines * LINE, 0.0);
        let (steps, positives) = (&mut self.steps[..lines], &mut self.positives[..lines]);
        bytemuck::cast_slice_mut(steps)[pairs..].fill(f32::MIN);
        bytemuck::cast_slice_mut(positives).copy_from_slice(&self.labels);
        logistic(kernel, steps, positives, &[Line([1.0; LINE]); 2], rate)
    }

    #[inline(always)]
    fn dot_products<S: Lanes>(&mut self, simd: S, panel: &mut Panel, queue: &mut PrefetchQueue) {
        let products = vectors_mut::<S>(&mut self.products);
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), 8, {
            let (group, mut start) = (panel.group::<S, C>(first), 0);
            for &(example, end) in &self.examples {
                let h = group.load(HIDDEN, example);
                let (outputs, products) = (&self.outputs[start..end], &mut products[start..end]);
                for at in 0..outputs.len() {
                    let u = outputs[at].load::<S, C>(first);
                    // Two short chains of additions overlap better than one long one.
                    let mut sums = [simd.splat_f32s(0.0); 2];
                    if first > 0 {
                        sums[0] = products[at];
                    }
                    for c in 0..C {
                        sums[c % 2] = simd.multiply_add(h[c], u[c], sums[c % 2]);
                    }
                    products[at] = simd.add_f32s(sums[0], sums[1]);
                }
                queue.fetch_one();
                start = end;
            }
        });
        let (products, _) = products.as_chunks::<8>();
        for line in 0..self.outputs.len().div_ceil(LINE) {
            let sums = simd.sum_each([products[2 * line], products[2 * line + 1]]);
            self.steps[line] = Line(bytemuck::must_cast(sums));
            queue.fetch_one();
        }
    }

    /// Takes the steps: each gradient gains Σ step · output, and each output step · hidden. Output
    /// rows stay as they are without `trains_outputs`.
    pub fn update(
        &self,
        kernel: Kernel,
        panel: &mut Panel,
        trains_outputs: bool,
        queue: &mut PrefetchQueue,
    ) {
        vectorized!(kernel, |simd| self.take_steps(simd, panel, trains_outputs, queue))
    }

    #[inline(always)]
    fn take_steps<S: Lanes>(
        &self,
        simd: S,
        panel: &mut Panel,
        trains_outputs: bool,
        queue: &mut PrefetchQueue,
    ) {
        let steps: &[f32] = bytemuck::cast_slice(&self.steps);
        panel.ensure_gradients::<S>();
        // The hidden vector and its gradient both stay in registers.
        let most = (S::REGISTER_COUNT / 2 - 1).min(8);
        for_columns!(first, C in [1 2 3 4 5 6 7 8], panel.vectors::<S>(), most, {
            let (mut group, mut start) = (panel.group::<S, C>(first), 0);
            for &(example, end) in &self.examples {
                let mut gradient = group.load(GRADIENT, example);
                let (outputs, steps) = (&self.outputs[start..end], &steps[start..end]);
                if trains_outputs {
                    let h = group.load(HIDDEN, example);
                    for at in 0..outputs.len() {
                        let u = outputs[at].load::<S, C>(first);
                        gradient = add_scaled(simd, gradient, steps[at], u);
                        outputs[at].store::<S, C>(first, add_scaled(simd, u, steps[at], h));
                    }
                } else {
                    for at in 0..outputs.len() {
                        let u = outputs[at].load::<S, C>(first);
                        gradient = add_scaled(simd, gradient, steps[at], u);
                    }
                }
                group.store(GRADIENT, example, gradient);
                queue.fetch_one();
                start = end;
            }
        });
    }
}
