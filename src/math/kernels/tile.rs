//! Every example of a batch against a few output rows, and each against a row of its own.
//!
//! With hidden vectors H and shared output rows U, the scores are U Hᵀ. Given steps G in their
//! place, the gradients gain Gᵀ U and the output rows gain G H, both from the old values. The shared
//! rows are bound by multiplications and the own rows by loads and stores, so the two overlap.
#![allow(unsafe_code)]

use super::panel::{Column, GRADIENT, HIDDEN, MAX_EXAMPLES, Panel};
use super::{Line, add_scaled};
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// With the own rows, the sums of four examples then take 24 of 32 registers, or of two 12 of 16.
pub const MAX_SHARED: usize = 5;

/// No row is shorter than `dim`, which is what makes the loads and stores below safe.
pub struct Tile<'a> {
    own: Option<&'a [Row<'a>; MAX_EXAMPLES]>,
    shared: &'a [Row<'a>],
    dim: usize,
}

impl<'a> Tile<'a> {
    #[inline(always)]
    pub fn new(own: Option<&'a [Row<'a>; MAX_EXAMPLES]>, shared: &'a [Row<'a>]) -> Self {
        let dim = shared[0].dim();
        assert!(shared.iter().all(|row| row.dim() == dim));
        assert!(own.is_none_or(|own| own.iter().all(|row| row.dim() == dim)));
        Self { own, shared, dim }
    }

    /// A line of cells for each shared row, and then one for the own rows.
    pub fn lines(&self) -> usize {
        self.shared.len() + usize::from(self.own.is_some())
    }

    /// Lanes beyond the panel's examples are left with arbitrary scores.
    pub fn score(
        &self,
        kernel: Kernel,
        panel: &mut Panel,
        cells: &mut [Line],
        queue: &mut PrefetchQueue,
    ) {
        unrolled!(self.shared.len(), K in [1 2 3 4 5], vectorized!(kernel, |simd| {
            Unrolled::<_, K>::new(simd, self, panel).score(panel, cells, queue)
        }))
    }

    /// Takes the steps, which must be 0 beyond the panel's examples. A row that is in the tile twice
    /// gets both changes. Without `trains_outputs`, only the gradients change.
    pub fn update(
        &self,
        kernel: Kernel,
        panel: &mut Panel,
        steps: &[Line],
        trains_outputs: bool,
        queue: &mut PrefetchQueue,
    ) {
        unrolled!(self.shared.len(), K in [1 2 3 4 5], vectorized!(kernel, |simd| {
            let tile = Unrolled::<_, K>::new(simd, self, panel);
            if trains_outputs {
                tile.update::<true>(panel, steps, queue)
            } else {
                tile.update::<false>(panel, steps, queue)
            }
        }))
    }
}

/// A tile of K shared rows, which are as long as the panel's vectors.
struct Unrolled<'a, S, const K: usize> {
    simd: S,
    own: Option<&'a [Row<'a>; MAX_EXAMPLES]>,
    shared: &'a [Row<'a>; K],
}

impl<'a, S: Lanes, const K: usize> Unrolled<'a, S, K> {
    #[inline(always)]
    fn new(simd: S, tile: &Tile<'a>, panel: &Panel) -> Self {
        assert!(tile.dim == panel.dim());
        Self { simd, own: tile.own, shared: tile.shared.try_into().expect("there are K rows") }
    }

    #[inline(always)]
    fn score(&self, panel: &mut Panel, cells: &mut [Line], queue: &mut PrefetchQueue) {
        let (simd, examples, columns) = (self.simd, panel.examples, panel.columns::<S>());
        let mut quads = [[simd.splat_f32s(0.0); 4]; MAX_SHARED + 1];
        for quad in 0..examples.div_ceil(4).min(4) {
            let mut sums;
            if S::REGISTER_COUNT >= 32 {
                sums = self.dot_products::<4>(columns, 4 * quad);
            } else {
                sums = self.dot_products::<2>(columns, 4 * quad);
                let later = self.dot_products::<2>(columns, 4 * quad + 2);
                for k in 0..K + 1 {
                    sums[k] = simd.add_pairs(sums[k], later[k]);
                }
            }
            for k in 0..K + 1 {
                quads[k][quad] = sums[k];
            }
            queue.fetch_one();
        }
        for k in 0..K + usize::from(self.own.is_some()) {
            cells[k] = Line(simd.add_quads(quads[k]));
        }
    }

    /// For each line of cells, the products of E examples from `first`, with their lanes added in
    /// pairs until they are one vector.
    #[inline(always)]
    fn dot_products<const E: usize>(
        &self,
        columns: &[Column<S>],
        first: usize,
    ) -> [S::f32s; MAX_SHARED + 1] {
        let (simd, zero) = (self.simd, self.simd.splat_f32s(0.0));
        let mut sums = [[zero; E]; MAX_SHARED + 1];
        for column in 0..columns.len() {
            let (at, hidden) = (column * S::F32_LANES, &columns[column][HIDDEN]);
            for k in 0..K {
                // SAFETY: the panel's columns start within the common `dim`.
                let u = unsafe { self.shared[k].load_at::<S>(at) };
                for e in 0..E {
                    sums[k][e] = simd.multiply_add(hidden[first + e], u, sums[k][e]);
                }
            }
            if let Some(own) = self.own {
                for e in 0..E {
                    // SAFETY: as above.
                    let u = unsafe { own[first + e].load_at::<S>(at) };
                    sums[K][e] = simd.multiply_add(hidden[first + e], u, sums[K][e]);
                }
            }
        }
        let mut folded = [zero; MAX_SHARED + 1];
        for k in 0..K + 1 {
            folded[k] = simd.add_pairs(sums[k][0], sums[k][1]);
            if E == 4 {
                folded[k] =
                    simd.add_pairs(folded[k], simd.add_pairs(sums[k][E - 2], sums[k][E - 1]));
            }
        }
        folded
    }

    #[inline(always)]
    fn update<const TRAINS_OUTPUTS: bool>(
        &self,
        panel: &mut Panel,
        lines: &[Line],
        queue: &mut PrefetchQueue,
    ) {
        let shared = lines.first_chunk().expect("each row has its steps");
        let steps = (shared, &lines[K - usize::from(self.own.is_none())]);
        let (columns, mut first) = (panel.vectors::<S>(), 0);
        // Two columns share each step's load, where the registers can hold them.
        while 4 * K + 6 <= S::REGISTER_COUNT && first + 2 <= columns {
            self.update_columns::<2, TRAINS_OUTPUTS>(panel, first, steps);
            queue.fetch_one();
            first += 2;
        }
        while first < columns {
            self.update_columns::<1, TRAINS_OUTPUTS>(panel, first, steps);
            queue.fetch_one();
            first += 1;
        }
        panel.has_gradients = true;
    }

    /// The shared rows' values and changes stay in registers while the examples pass.
    #[inline(always)]
    fn update_columns<const C: usize, const TRAINS_OUTPUTS: bool>(
        &self,
        panel: &mut Panel,
        column: usize,
        (steps, own_steps): (&[Line; K], &Line),
    ) {
        let (simd, zero, at) = (self.simd, self.simd.splat_f32s(0.0), column * S::F32_LANES);
        let (examples, has_gradients) = (panel.examples, panel.has_gradients);
        let mut group = panel.group::<S, C>(column);
        // SAFETY: the panel has these columns, and they start within the common `dim`.
        unsafe {
            let (mut u, mut changes) = ([[zero; C]; K], [[zero; C]; K]);
            for k in 0..K {
                u[k] = self.shared[k].load_many_at::<S, C>(at);
            }
            for example in 0..examples.min(MAX_EXAMPLES) {
                let hidden = group.load(HIDDEN, example);
                let mut gradient =
                    if has_gradients { group.load(GRADIENT, example) } else { [zero; C] };
                if let Some(own) = self.own {
                    let (row, step) = (own[example], own_steps.0[example]);
                    let old = row.load_many_at::<S, C>(at);
                    gradient = add_scaled(simd, gradient, step, old);
                    if TRAINS_OUTPUTS {
                        row.store_many_at::<S, C>(at, add_scaled(simd, old, step, hidden));
                    }
                }
                for k in 0..K {
                    gradient = add_scaled(simd, gradient, steps[k].0[example], u[k]);
                    if TRAINS_OUTPUTS {
                        changes[k] = add_scaled(simd, changes[k], steps[k].0[example], hidden);
                    }
                }
                group.store(GRADIENT, example, gradient);
            }
            if TRAINS_OUTPUTS {
                for k in 0..K {
                    self.shared[k].add_many_at(simd, at, changes[k]);
                }
            }
        }
    }
}
