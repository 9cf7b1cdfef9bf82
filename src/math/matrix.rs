//! A float32 matrix whose rows are padded with zeros to whole cache lines.

use memmap2::MmapMut;
use rayon::prelude::*;

use super::LINE;
use super::random::Random;
use super::shared::SharedRows;
use crate::error::{Error, Result};
use crate::memory;

pub struct Matrix {
    // An anonymous mapping is aligned, zeroed on first use, and may fail without aborting.
    memory: MmapMut,
    rows: usize,
    dim: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, dim: usize) -> Result<Self> {
        let too_big = || Error::Memory(format!("no memory for a matrix of {rows} x {dim} floats"));
        let row_bytes = Self::row_bytes(dim);
        let bytes = rows.checked_mul(row_bytes).ok_or_else(too_big)?;
        let memory = memory::allocate(bytes, || MmapMut::map_anon(bytes.max(row_bytes)));
        let memory = memory.map_err(|_| too_big())?;
        // Rows are visited at random, so small pages thrash the TLB. The advice may be refused.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory, rows, dim })
    }

    /// Uniform in `[-radius, radius)`. The values do not depend on the number of threads.
    pub fn uniform(rows: usize, dim: usize, radius: f32, random: Random) -> Result<Self> {
        let mut matrix = Self::zeros(rows, dim)?;
        matrix.par_rows_mut().enumerate().for_each(|(index, row)| {
            let mut random = random.fork(index as u64);
            row.fill_with(|| random.within(radius));
        });
        Ok(matrix)
    }

    /// The memory that a row takes, with its padding.
    pub fn row_bytes(dim: usize) -> usize {
        dim.next_multiple_of(LINE) * size_of::<f32>()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Floats from one row to the next.
    pub fn stride(&self) -> usize {
        self.dim.next_multiple_of(LINE)
    }

    /// Every row with its padding.
    pub fn padded(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.memory)[..self.rows * self.stride()]
    }

    pub fn padded_mut(&mut self) -> &mut [f32] {
        let len = self.rows * self.stride();
        &mut bytemuck::cast_slice_mut(&mut self.memory)[..len]
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.padded()[index * self.stride()..][..self.dim]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        let (stride, dim) = (self.stride(), self.dim);
        &mut self.padded_mut()[index * stride..][..dim]
    }

    pub fn par_rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        let (dim, stride) = (self.dim, self.stride());
        self.padded_mut().par_chunks_exact_mut(stride).map(move |row| &mut row[..dim])
    }

    pub fn all(&self, test: impl Fn(f32) -> bool + Sync) -> bool {
        let passes = |block: &[f32]| block.iter().fold(true, |all, &value| all & test(value));
        self.padded().par_chunks(1 << 16).all(passes)
    }

    /// Opens the rows to many threads at once.
    pub fn share(&mut self) -> SharedRows<'_> {
        let dim = self.dim;
        SharedRows::new(self.padded_mut(), dim)
    }

    /// Removes the padding in place.
    pub fn into_unpadded(mut self) -> Unpadded {
        let (rows, stride, dim) = (self.rows, self.stride(), self.dim);
        if stride != dim {
            let values = self.padded_mut();
            for row in 1..rows {
                values.copy_within(row * stride..row * stride + dim, row * dim);
            }
        }
        self.assume_unpadded()
    }

    pub(super) fn assume_unpadded(self) -> Unpadded {
        Unpadded { memory: self.memory, shape: (self.rows, self.dim) }
    }
}

/// The first floats of `memory` are a matrix of this shape.
pub struct Unpadded {
    pub memory: MmapMut,
    pub shape: (usize, usize),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_the_padding_keeps_every_row() {
        let matrix = Matrix::uniform(7, 19, 1.0, Random::new(1)).unwrap();
        let expected: Vec<f32> = (0..7).flat_map(|row| matrix.row(row).to_vec()).collect();
        assert_eq!(
            bytemuck::cast_slice::<u8, f32>(&matrix.into_unpadded().memory)[..7 * 19],
            expected
        );
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        assert!(matches!(Matrix::zeros(1 << 45, 1 << 12), Err(Error::Memory(_))));
        assert!(matches!(Matrix::zeros(usize::MAX, 100), Err(Error::Memory(_))));
    }
}
