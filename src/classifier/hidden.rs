//! A text's hidden vector, for prediction.
//!
//! The rows are read where they lie, which may be at any byte of a mapped file. So the kernels of
//! training, whose rows are padded and aligned, do not fit them.
#![allow(clippy::needless_range_loop)] // an iterator adapter may not be inlined

use crate::error::{Error, Result};
use crate::math::LINE;
use crate::math::prefetch::prefetch;
use crate::math::simd::Kernel;
use crate::vectorized;

/// How many rows ahead to prefetch.
const AHEAD: usize = 12;
/// The widest panel of columns whose sums stay in registers.
const PANEL: usize = 8 * LINE;
const CACHE_LINE_BYTES: usize = 64;

/// The input matrix: rows of float32, or with a scale for each, of int8.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    bytes: &'a [u8],
    scales: Option<&'a [f32]>,
    pub dim: usize,
}

impl<'a> Inputs<'a> {
    pub fn new(
        bytes: &'a [u8],
        scales: Option<&'a [f32]>,
        dim: usize,
        rows: usize,
    ) -> Result<Self> {
        let size = if scales.is_some() { 1 } else { size_of::<f32>() };
        if dim == 0 || bytes.len() != rows * dim * size || scales.is_some_and(|s| s.len() != rows) {
            return Err(Error::Invalid("the input rows do not fit the features".into()));
        }
        Ok(Self { bytes, scales, dim })
    }

    /// Multiplies each row's weight by its scale, as `sum_rows` needs.
    pub fn scale(&self, rows: &[u32], weights: &mut [f32]) {
        if let Some(scales) = self.scales {
            rows.iter().zip(weights).for_each(|(&row, weight)| *weight *= scales[row as usize]);
        }
    }

    /// Sets `sum` to the weighted sum of the rows. Each column is added up in their order.
    pub fn sum_rows(&self, kernel: Kernel, rows: &[u32], weights: &[f32], sum: &mut [f32]) {
        let weights = &weights[..rows.len()];
        match self.scales {
            Some(_) => sum_rows::<1>(kernel, self.bytes, rows, weights, sum),
            None => sum_rows::<4>(kernel, self.bytes, rows, weights, sum),
        }
    }
}

/// `SIZE` is the bytes of a number.
fn sum_rows<const SIZE: usize>(
    kernel: Kernel,
    bytes: &[u8],
    rows: &[u32],
    weights: &[f32],
    sum: &mut [f32],
) {
    let (dim, inputs) = (sum.len(), bytes.as_chunks::<SIZE>().0);
    if dim <= 4 {
        return sum_narrow::<SIZE, 4>(inputs, rows, weights, sum);
    } else if dim < LINE {
        return vectorized!(kernel, |_simd| sum_narrow::<SIZE, LINE>(inputs, rows, weights, sum));
    }
    for first in (0..dim).step_by(PANEL) {
        let columns = first.min(dim - LINE)..dim.min(first + PANEL);
        let (inputs, sum) = (&inputs[columns.start.min(inputs.len())..], &mut sum[columns]);
        macro_rules! by_lines {
            ($($lines:literal)*) => {
                match (sum.len() - 1) / LINE {
                    $($lines => vectorized!(kernel, |_simd| {
                        sum_panel::<SIZE, $lines>(inputs, dim, rows, weights, sum)
                    }),)*
                    _ => unreachable!("a panel has at most eight lines"),
                }
            };
        }
        by_lines!(0 1 2 3 4 5 6 7);
    }
}

/// A row is read together with what follows it, `WIDTH` numbers in all, and those sums are dropped.
#[inline(always)]
fn sum_narrow<const SIZE: usize, const WIDTH: usize>(
    inputs: &[[u8; SIZE]],
    rows: &[u32],
    weights: &[f32],
    sum: &mut [f32],
) {
    let (dim, mut sums) = (sum.len(), [0.0; WIDTH]);
    for at in 0..rows.len() {
        let next = rows[(at + AHEAD).min(rows.len() - 1)] as usize;
        prefetch(inputs.as_ptr().wrapping_add(next * dim));
        let (mut values, mut last) = (&inputs[rows[at] as usize * dim..], [[0; SIZE]; WIDTH]);
        if values.len() < WIDTH {
            last[..values.len()].copy_from_slice(values);
            values = &last;
        }
        sums = add(sums, weights[at], values);
    }
    let sums = sums;
    sum.copy_from_slice(&sums[..dim]);
}

/// The panel is `LINES` lines and then its last 16 columns, which may overlap them.
#[inline(always)]
fn sum_panel<const SIZE: usize, const LINES: usize>(
    inputs: &[[u8; SIZE]],
    dim: usize,
    rows: &[u32],
    weights: &[f32],
    sum: &mut [f32],
) {
    let (width, mut sums, mut last) = (sum.len(), [[0.0; LINE]; LINES], [0.0; LINE]);
    assert!(width > LINES * LINE && width >= LINE);
    for at in 0..rows.len() {
        let next = rows[(at + AHEAD).min(rows.len() - 1)] as usize;
        let next = inputs.as_ptr().wrapping_add(next * dim);
        for column in (0..(LINES + 1) * LINE).step_by(CACHE_LINE_BYTES / SIZE) {
            prefetch(next.wrapping_add(column));
        }
        prefetch(next.wrapping_add(width - 1));
        let values = &inputs[rows[at] as usize * dim..][..width];
        for line in 0..LINES {
            sums[line] = add(sums[line], weights[at], &values[line * LINE..]);
        }
        last = add(last, weights[at], &values[width - LINE..]);
    }
    // By value: a reference to the sums would keep them in memory.
    for line in 0..LINES {
        *sum[line * LINE..].first_chunk_mut().expect("the line is in the panel") = sums[line];
    }
    *sum.last_chunk_mut().expect("the panel has a line") = last;
}

#[inline(always)]
fn add<const SIZE: usize, const WIDTH: usize>(
    mut sum: [f32; WIDTH],
    weight: f32,
    values: &[[u8; SIZE]],
) -> [f32; WIDTH] {
    let values: &[[u8; SIZE]; WIDTH] = values.first_chunk().expect("so many numbers are left");
    for lane in 0..WIDTH {
        let value = match values[lane].first_chunk() {
            Some(&bytes) => f32::from_ne_bytes(bytes),
            None => f32::from(values[lane][0] as i8),
        };
        sum[lane] += weight * value;
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_and_type_gives_the_plain_sum() {
        let (rows, weights) = ([2, 0, 2, 1], [0.5, -3.0, 0.1, 7.0]);
        for dim in 1..300 {
            let codes: Vec<_> = (0..3 * dim).map(|at| (at * 37) as u8).collect();
            let value = |at: usize| f32::from(codes[at] as i8);
            let floats = (0..3 * dim).flat_map(|at| value(at).to_ne_bytes());
            let unaligned: Vec<_> = [0].into_iter().chain(floats).collect();
            for (bytes, scales) in [(&unaligned[1..], None), (&codes, Some(&[1.0; 3][..]))] {
                let mut sum = vec![f32::NAN; dim];
                let inputs = Inputs::new(bytes, scales, dim, 3).unwrap();
                inputs.sum_rows(Kernel::choose().unwrap(), &rows, &weights, &mut sum);
                for (column, sum) in sum.into_iter().enumerate() {
                    let term = |at: usize| weights[at] * value(rows[at] as usize * dim + column);
                    assert_eq!(sum, (0..4).map(term).sum::<f32>());
                }
            }
        }
    }
}
