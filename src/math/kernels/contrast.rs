//! The arithmetic of an in-batch softmax: matrix products, and rows that are summed and spread.
#![allow(unsafe_code)]

use super::activation::exp;
use super::{Line, vectors, vectors_mut};
use crate::error::Result;
use crate::math::LINE;
use crate::math::prefetch::prefetch_floats;
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::memory::Buffer;
use crate::vectorized;

/// A tile of a product is this many rows by one line: twelve sums, which fit AVX2's registers.
const TILE_ROWS: usize = 6;
/// The vectors in a line, at the narrowest width.
const MOST_PARTS: usize = 4;
/// How many rows ahead a table is fetched.
const AHEAD: usize = 12;

/// A thread's own matrix. Its rows are whole lines.
#[derive(Default)]
pub struct Block {
    lines: Buffer<Line>,
    rows: usize,
    columns: usize,
    /// Odd, so that a column does not fall into a few sets of the cache.
    stride: usize,
}

impl Block {
    /// Takes a new shape, and keeps whatever values its memory had.
    pub fn reshape(&mut self, rows: usize, columns: usize) -> Result<()> {
        (self.rows, self.columns, self.stride) = (rows, columns, columns.div_ceil(LINE) | 1);
        self.lines.resize(self.lines.len().max(rows * self.stride), Line::default())
    }

    pub fn clear(&mut self) {
        self.lines[..self.rows * self.stride].fill(Line::default());
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[Line] {
        &self.lines[index * self.stride..][..self.columns.div_ceil(LINE)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, index: usize) -> &mut [Line] {
        &mut self.lines[index * self.stride..][..self.columns.div_ceil(LINE)]
    }

    /// A row without its padding.
    pub fn floats_mut(&mut self, index: usize) -> &mut [f32] {
        let columns = self.columns;
        &mut bytemuck::cast_slice_mut(self.row_mut(index))[..columns]
    }

    /// Becomes the transpose of `other`, padded with zeros.
    pub fn transpose(&mut self, other: &Self) -> Result<()> {
        self.reshape(other.columns, other.rows)?;
        self.clear();
        for row in 0..other.rows {
            let values: &[f32] = bytemuck::cast_slice(other.row(row));
            let places = self.lines[row / LINE..].iter_mut().step_by(self.stride);
            places.zip(&values[..self.rows]).for_each(|(to, &value)| to.0[row % LINE] = value);
        }
        Ok(())
    }

    /// Becomes `left` times `right`, or with `transposed`, the transpose of `left` times `right`.
    pub fn multiply(
        &mut self,
        on: Kernel,
        left: &Self,
        transposed: bool,
        right: &Self,
    ) -> Result<()> {
        let (rows, depth, steps) = match transposed {
            true => (left.columns, left.rows, (1, left.stride * LINE)),
            false => (left.rows, left.columns, (left.stride * LINE, 1)),
        };
        assert_eq!(depth, right.rows);
        self.reshape(rows, right.columns)?;
        let mut panel = Buffer::<Line>::zeros(depth)?;
        let (left, panel) = (bytemuck::cast_slice(&left.lines), &mut panel[..]);
        vectorized!(on, |simd| self.fill_with_product(simd, left, steps, right, panel));
        Ok(())
    }

    /// Cell (i, k) of the left factor is `left[i * steps.0 + k * steps.1]`.
    #[inline(always)]
    fn fill_with_product<S: Lanes>(
        &mut self,
        simd: S,
        left: &[f32],
        steps: (usize, usize),
        right: &Self,
        panel: &mut [Line],
    ) {
        let (parts, depth, last) = (LINE / S::F32_LANES, panel.len(), self.rows - 1);
        assert!(last * steps.0 + (depth - 1) * steps.1 < left.len());
        for line in 0..self.columns.div_ceil(LINE) {
            for k in 0..depth {
                panel[k] = right.lines[k * right.stride + line];
            }
            for first in (0..self.rows).step_by(TILE_ROWS) {
                // The last row stands in for those beyond it.
                let mut starts = [0; TILE_ROWS];
                for row in 0..TILE_ROWS {
                    starts[row] = last.min(first + row) * steps.0;
                }
                let mut sums = [[simd.splat_f32s(0.0); MOST_PARTS]; TILE_ROWS];
                for k in 0..depth {
                    let values = vectors::<S>(std::slice::from_ref(&panel[k]));
                    for row in 0..TILE_ROWS {
                        // SAFETY: the assertion above covers the last row and the last k.
                        let scale = unsafe { *left.get_unchecked(starts[row] + k * steps.1) };
                        for part in 0..parts {
                            let sum = &mut sums[row][part];
                            *sum = simd.multiply_add(simd.splat_f32s(scale), values[part], *sum);
                        }
                    }
                }
                for row in 0..TILE_ROWS {
                    let place = &mut self.lines[last.min(first + row) * self.stride + line];
                    for part in 0..parts {
                        vectors_mut::<S>(std::slice::from_mut(place))[part] = sums[row][part];
                    }
                }
            }
        }
    }

    /// Each cosine c becomes e^(scale · (c - 1)), which cannot overflow.
    pub fn exponentiate(&mut self, on: Kernel, scale: f32) {
        #[inline(always)]
        fn run<S: Lanes>(simd: S, lines: &mut [Line], scale: f32) {
            let (scale, shift) = (simd.splat_f32s(scale), simd.splat_f32s(-scale));
            for value in vectors_mut::<S>(lines) {
                *value = exp(simd, simd.multiply_add(*value, scale, shift));
            }
        }
        let lines = &mut self.lines[..self.rows * self.stride];
        vectorized!(on, |simd| run(simd, lines, scale))
    }
}

pub fn dot(on: Kernel, a: &[Line], b: &[Line]) -> f32 {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, a: &[Line], b: &[Line]) -> f32 {
        let (a, b, mut sum) = (vectors::<S>(a), vectors::<S>(b), simd.splat_f32s(0.0));
        for at in 0..a.len().min(b.len()) {
            sum = simd.multiply_add(a[at], b[at], sum);
        }
        simd.reduce_sum_f32s(sum)
    }
    vectorized!(on, |simd| run(simd, a, b))
}

/// Adds `scale` times `from`, as far as both reach.
pub fn add(on: Kernel, to: &mut [Line], scale: f32, from: &[Line]) {
    vectorized!(on, |simd| add_to(simd, to, scale, from))
}

#[inline(always)]
fn add_to<S: Lanes>(simd: S, to: &mut [Line], scale: f32, from: &[Line]) {
    let (to, from, scale) = (vectors_mut::<S>(to), vectors::<S>(from), simd.splat_f32s(scale));
    for at in 0..to.len().min(from.len()) {
        to[at] = simd.multiply_add(scale, from[at], to[at]);
    }
}

/// A sparse matrix of words by texts. Word w has the row `rows[w]`, and its cells end at `ends[w]`.
/// A cell is a text, and the word's weight there.
#[derive(Clone, Copy)]
pub struct Bags<'a> {
    pub rows: &'a [Row<'a>],
    pub ends: &'a [usize],
    pub cells: &'a [(u32, f32)],
}

// Both take a few columns at a time, so that the texts stay in the cache while the words stream by.
impl<'a> Bags<'a> {
    /// Adds each word to its texts.
    pub fn forward(self, on: Kernel, texts: &mut Block) {
        #[inline(always)]
        fn run<S: Lanes>(simd: S, bags: Bags, texts: &mut Block) {
            for_columns!(first, C in [1 2 3 4 5 6 7 8], texts.columns.div_ceil(S::F32_LANES), 8, {
                for word in 0..bags.rows.len() {
                    let values = bags.row::<S, C>(word, first).load::<S, C>(first);
                    for &(text, weight) in bags.cells_of(word) {
                        let to = &mut vectors_mut::<S>(texts.row_mut(text as usize))[first..first + C];
                        for c in 0..C {
                            to[c] = simd.multiply_add(simd.splat_f32s(weight), values[c], to[c]);
                        }
                    }
                }
            });
        }
        vectorized!(on, |simd| run(simd, self, texts))
    }

    /// The reverse: adds its texts to each word, times the word's entry in `scales`.
    pub fn backward(self, on: Kernel, scales: &[f32], texts: &Block) {
        #[inline(always)]
        fn run<S: Lanes>(simd: S, bags: Bags, scales: &[f32], texts: &Block) {
            for_columns!(first, C in [1 2 3 4 5 6 7 8], texts.columns.div_ceil(S::F32_LANES), 8, {
                for word in 0..bags.rows.len() {
                    let (row, mut sum) = (bags.row::<S, C>(word, first), [simd.splat_f32s(0.0); C]);
                    for &(text, weight) in bags.cells_of(word) {
                        let from = &vectors::<S>(texts.row(text as usize))[first..first + C];
                        for c in 0..C {
                            sum[c] = simd.multiply_add(simd.splat_f32s(weight), from[c], sum[c]);
                        }
                    }
                    row.add(simd, first, scales[word], sum);
                }
            });
        }
        vectorized!(on, |simd| run(simd, self, scales, texts))
    }

    #[inline(always)]
    pub fn cells_of(self, word: usize) -> &'a [(u32, f32)] {
        &self.cells[if word == 0 { 0 } else { self.ends[word - 1] }..self.ends[word]]
    }

    /// C vectors of a later word are fetched meanwhile.
    #[inline(always)]
    fn row<S: Lanes, const C: usize>(self, word: usize, first: usize) -> Row<'a> {
        if let Some(&later) = self.rows.get(word + AHEAD) {
            prefetch_floats(later, first * S::F32_LANES, C * S::F32_LANES);
        }
        self.rows[word]
    }
}
