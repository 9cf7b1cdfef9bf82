//! Scores: the products of hidden vectors with the output rows.
//!
//! Each is added up in the order of the columns, so a text gets the same bits alone as in a list.
// An iterator adapter that is not inlined would force every vector out to memory.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy)]

use crate::error::Result;
use crate::math::LINE;
use crate::math::kernels::Line;
use crate::math::simd::{Kernel, Lanes};
use crate::memory::Buffer;
use crate::vectorized;

/// The sums of this many texts with a line of output rows fit in registers.
const TEXTS_PER_TILE: usize = 6;

pub struct Outputs {
    /// A panel for every 16 rows, with a line for each of their columns.
    panels: Buffer<Line>,
    dim: usize,
    pub rows: usize,
}

impl Outputs {
    pub fn new(matrix: &[f32], dim: usize) -> Result<Self> {
        let rows = matrix.len() / dim;
        let mut panels = Buffer::filled(Line::default(), rows.div_ceil(LINE) * dim)?;
        for (row, values) in matrix.chunks_exact(dim).enumerate() {
            let panel = &mut panels[row / LINE * dim..];
            panel.iter_mut().zip(values).for_each(|(line, &value)| line.0[row % LINE] = value);
        }
        Ok(Self { panels, dim, rows })
    }

    /// How far apart the scores of two texts lie.
    pub fn stride(&self) -> usize {
        self.rows.next_multiple_of(LINE)
    }

    pub fn score(&self, kernel: Kernel, hidden: &[f32], scores: &mut [f32]) {
        vectorized!(kernel, |simd| self.score_with(simd, hidden, scores))
    }

    #[inline(always)]
    fn score_with<S: Lanes>(&self, simd: S, hidden: &[f32], scores: &mut [f32]) {
        let (dim, stride, texts) = (self.dim, self.stride(), hidden.len() / self.dim);
        for first in (0..stride).step_by(LINE) {
            let (panel, mut text) = (&self.panels[first / LINE * dim..][..dim], 0);
            while text < texts {
                let (hidden, scores) =
                    (&hidden[text * dim..], &mut scores[text * stride + first..]);
                text += if texts - text >= TEXTS_PER_TILE {
                    tile::<S, TEXTS_PER_TILE>(simd, panel, hidden, scores, stride)
                } else {
                    tile::<S, 1>(simd, panel, hidden, scores, stride)
                };
            }
        }
    }
}

/// Returns how many texts it has scored.
#[inline(always)]
fn tile<S: Lanes, const TEXTS: usize>(
    simd: S,
    panel: &[Line],
    hidden: &[f32],
    scores: &mut [f32],
    stride: usize,
) -> usize {
    let (dim, per_line) = (panel.len(), LINE / S::F32_LANES);
    let (mut sums, mut texts) = ([[simd.splat_f32s(0.0); LINE / 4]; TEXTS], [hidden; TEXTS]);
    for text in 0..TEXTS {
        texts[text] = &hidden[text * dim..][..dim];
    }
    for column in 0..dim {
        let line = S::as_simd_f32s(&panel[column].0).0;
        for text in 0..TEXTS {
            let value = simd.splat_f32s(texts[text][column]);
            for part in 0..per_line {
                sums[text][part] = simd.multiply_add(value, line[part], sums[text][part]);
            }
        }
    }
    for text in 0..TEXTS {
        let line = S::as_mut_simd_f32s(&mut scores[text * stride..][..LINE]).0;
        for part in 0..per_line {
            line[part] = sums[text][part];
        }
    }
    TEXTS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_give_the_plain_products() {
        let (dim, rows, texts) = (5, 19, TEXTS_PER_TILE + 2);
        let numbers = |count: usize| (0..count).map(|at| (at * at % 13) as f32 - 6.0).collect();
        let (matrix, hidden): (Vec<_>, Vec<_>) = (numbers(rows * dim), numbers(texts * dim));
        let outputs = Outputs::new(&matrix, dim).unwrap();
        for kernel in Kernel::available() {
            let mut scores = vec![f32::NAN; texts * outputs.stride()];
            outputs.score(kernel, &hidden, &mut scores);
            for (text, scores) in hidden.chunks(dim).zip(scores.chunks(outputs.stride())) {
                for (row, &score) in matrix.chunks(dim).zip(scores) {
                    assert_eq!(score, row.iter().zip(text).map(|(a, b)| a * b).sum::<f32>());
                }
            }
        }
    }
}
