//! A text's hidden vector, for prediction.
//!
//! The rows are NumPy's, unpadded and perhaps mapped, so the kernels of training do not fit them.
#![allow(clippy::needless_range_loop)] // an iterator adapter may not be inlined

use crate::math::LINE;
use crate::math::prefetch::prefetch;
use crate::math::simd::Kernel;
use crate::vectorized;

/// How many rows ahead to prefetch.
const AHEAD: usize = 12;
/// The widest panel of columns whose sums stay in registers.
const PANEL: usize = 8 * LINE;

/// Sets `sum` to the weighted sum of the rows. Each column is added up in the order of the rows.
pub fn sum_rows(kernel: Kernel, inputs: &[f32], rows: &[u32], weights: &[f32], sum: &mut [f32]) {
    let (dim, weights) = (sum.len(), &weights[..rows.len()]);
    if dim < LINE {
        sum.fill(0.0);
        for (&row, weight) in rows.iter().zip(weights) {
            let values = &inputs[row as usize * dim..][..dim];
            sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
        return;
    }
    for first in (0..dim).step_by(PANEL) {
        let columns = first.min(dim - LINE)..dim.min(first + PANEL);
        let (inputs, sum) = (&inputs[columns.start.min(inputs.len())..], &mut sum[columns]);
        macro_rules! by_lines {
            ($($lines:literal)*) => {
                match (sum.len() - 1) / LINE {
                    $($lines => vectorized!(kernel, |_simd| {
                        sum_panel::<$lines>(inputs, dim, rows, weights, sum)
                    }),)*
                    _ => unreachable!("a panel has at most eight lines"),
                }
            };
        }
        by_lines!(0 1 2 3 4 5 6 7);
    }
}

/// The panel is `LINES` lines and then its last 16 columns, which may overlap them.
#[inline(always)]
fn sum_panel<const LINES: usize>(
    inputs: &[f32],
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
        for line in 0..LINES + 1 {
            prefetch(next.wrapping_add(line * LINE));
        }
        prefetch(next.wrapping_add(width - 1));
        let values = &inputs[rows[at] as usize * dim..][..width];
        for line in 0..LINES {
            sums[line] = add_line(sums[line], weights[at], &values[line * LINE..]);
        }
        last = add_line(last, weights[at], &values[width - LINE..]);
    }
    // By value: a reference to the sums would keep them in memory.
    for line in 0..LINES {
        *sum[line * LINE..].first_chunk_mut().expect("the line is in the panel") = sums[line];
    }
    *sum.last_chunk_mut().expect("the panel has a line") = last;
}

#[inline(always)]
fn add_line(mut sum: [f32; LINE], weight: f32, values: &[f32]) -> [f32; LINE] {
    let values: [f32; LINE] = *values.first_chunk().expect("a whole line is left");
    for lane in 0..LINE {
        sum[lane] += weight * values[lane];
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_gives_the_plain_sum() {
        let (rows, weights) = ([2, 0, 2, 1], [0.5, -3.0, 0.1, 7.0]);
        for dim in 1..300 {
            let inputs: Vec<_> = (0..3 * dim).map(|at| (at as f32).sin()).collect();
            let mut sum = vec![f32::NAN; dim];
            sum_rows(Kernel::choose().unwrap(), &inputs, &rows, &weights, &mut sum);
            for (column, sum) in sum.into_iter().enumerate() {
                let term = |at: usize| weights[at] * inputs[rows[at] as usize * dim + column];
                assert_eq!(sum, (0..4).map(term).sum::<f32>());
            }
        }
    }
}
