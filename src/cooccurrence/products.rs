//! A sparse matrix, or its transpose, times a narrow dense one.
//!
//! Each number of the result is summed by one thread, in the order of the cells, so the result does
//! not depend on the number of threads.
// An iterator adapter that is not inlined would force every sum out to memory.
#![allow(clippy::needless_range_loop)]

use super::sparse::SparseView;
use crate::error::{Error, Result};
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};

/// A row of the dense matrix is one cache line, and its sum stays in registers.
pub const WIDTH: usize = 16;
pub type Line = [f32; WIDTH];

const ROWS_PER_TASK: usize = 256;
/// A long row is added up in parts, which loses less to rounding.
const CELLS_PER_SUM: usize = 64;
const COLUMNS_SAMPLED: usize = 4096;

#[inline(always)]
fn add_scaled(sum: &mut Line, scale: f32, line: &Line) {
    let mut at = 0;
    while at < WIDTH {
        sum[at] += scale * line[at];
        at += 1;
    }
}

#[inline(always)]
fn cells_of<'a>(matrix: SparseView<'a, f32>, row: usize) -> (&'a [u32], &'a [f32]) {
    let (start, end) = (matrix.starts[row] as usize, matrix.starts[row + 1] as usize);
    (&matrix.columns[start..end], &matrix.values[start..end])
}

fn misfit() -> Error {
    Error::Invalid("the dense matrix does not fit the sparse one".into())
}

pub fn product(pool: &ThreadPool, matrix: SparseView<f32>, dense: &[Line]) -> Result<Buffer<f32>> {
    let mut result = Buffer::zeros(matrix.words() * WIDTH)?;
    let tasks = result.as_chunks_mut().0.chunks_mut(ROWS_PER_TASK).enumerate();
    parallel::for_each(tasks, |(task, lines)| {
        for (row, line) in (task * ROWS_PER_TASK..).zip(lines) {
            let (columns, values) = cells_of(matrix, row);
            for first in (0..columns.len()).step_by(CELLS_PER_SUM) {
                let mut sum = [0.0; WIDTH];
                for at in first..columns.len().min(first + CELLS_PER_SUM) {
                    let Some(term) = dense.get(columns[at] as usize) else { return Err(misfit()) };
                    add_scaled(&mut sum, values[at], term);
                }
                add_scaled(line, 1.0, &sum);
            }
        }
        pool.check()
    })?;
    Ok(result)
}

/// Each thread takes a range of the `columns` with about as many cells as the others'.
pub fn transposed_product(
    pool: &ThreadPool,
    matrix: SparseView<f32>,
    dense: &[Line],
    columns: usize,
) -> Result<Buffer<f32>> {
    if dense.len() != matrix.words() {
        return Err(misfit());
    }
    let step = matrix.columns.len() / COLUMNS_SAMPLED + 1;
    let mut sample = Buffer::collect(matrix.columns.iter().step_by(step).copied())?;
    sample.sort_unstable();

    let mut result = Buffer::zeros(columns * WIDTH)?;
    let (mut rest, mut first, mut tasks) = (result.as_chunks_mut().0, 0, Buffer::new());
    for part in 1..=pool.workers() {
        let cut = sample.get(part * sample.len() / pool.workers());
        let end = cut.map_or(columns, |&column| column as usize);
        let lines = rest.split_off_mut(..end - first).ok_or_else(misfit)?;
        tasks.push((first, lines))?;
        first = end;
    }
    parallel::for_each(tasks, |(first, lines): (usize, &mut [Line])| {
        for row in 0..dense.len() {
            pool.check()?;
            let ((columns, values), line) = (cells_of(matrix, row), dense[row]);
            for at in columns.partition_point(|&column| column < first as u32)..columns.len() {
                let Some(sum) = lines.get_mut(columns[at] as usize - first) else { break };
                add_scaled(sum, values[at], &line);
            }
        }
        Ok(())
    })?;
    Ok(result)
}
