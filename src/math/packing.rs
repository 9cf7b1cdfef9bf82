//! A matrix of floats as [fixed-point numbers](super::fixed), in the first half of its own memory.

use std::iter::successors;
use std::ops::Range;

use bytemuck::{cast_slice_mut, must_cast};
use rayon::prelude::*;

use super::LINE;
use super::fixed::ROUNDER;
use super::matrix::{Matrix, Unpadded};
use super::random::Random;

/// The low bits of `value / unit`, rounded.
#[inline(always)]
fn to_fixed(value: f32, unit: f32) -> i16 {
    (value * unit.recip() + ROUNDER).to_bits() as i16
}

impl Matrix {
    /// Whether packing would lose nothing.
    pub fn is_packable(&self, unit: f32) -> bool {
        self.all(|value| (f32::from(to_fixed(value, unit)) * unit).to_bits() == value.to_bits())
    }

    pub fn pack(&mut self, unit: f32) {
        let pack = |floats: &mut [f32], numbers: &mut [i16]| {
            numbers.fill(0);
            numbers.iter_mut().zip(floats).for_each(|(to, from)| *to = to_fixed(*from, unit));
        };
        for run in self.runs(self.stride()) {
            if run.len() > 1 {
                self.for_each_row(run, self.stride(), pack);
            } else {
                let (mut floats, stride) = (self.row(run.start).to_vec(), self.packed_stride());
                pack(
                    &mut floats,
                    &mut cast_slice_mut(self.padded_mut())[run.start * stride..][..stride],
                );
            }
        }
    }

    pub fn unpack(&mut self, unit: f32) {
        self.unpack_to(self.stride(), unit);
    }

    /// In one pass, which never touches the memory that padding would take.
    pub fn into_unpacked(mut self, unit: f32) -> Unpadded {
        if self.dim() < LINE {
            self.unpack(unit);
            return self.into_unpadded();
        }
        self.unpack_to(self.dim(), unit);
        self.assume_unpadded()
    }

    /// `stride` floats take no less room than a packed row.
    fn unpack_to(&mut self, stride: usize, unit: f32) {
        let unpack = |floats: &mut [f32], numbers: &mut [i16]| {
            floats.iter_mut().zip(numbers).for_each(|(to, from)| *to = f32::from(*from) * unit);
        };
        for run in self.runs(stride).into_iter().rev() {
            if run.len() > 1 {
                self.for_each_row(run, stride, unpack);
            } else {
                let mut numbers = self.packed_row(run.start).to_vec();
                numbers.resize(stride, 0);
                unpack(&mut self.padded_mut()[run.start * stride..][..stride], &mut numbers);
            }
        }
    }

    /// Numbers from one packed row to the next.
    fn packed_stride(&self) -> usize {
        self.dim().next_multiple_of(2 * LINE)
    }

    /// Ever longer runs of rows. Each is a single row, or its numbers lie wholly before its floats.
    fn runs(&self, stride: usize) -> Vec<Range<usize>> {
        let end = |start: usize| (2 * start * stride / self.packed_stride()).max(start + 1);
        let from = |start: usize| (start < self.rows()).then(|| start..end(start).min(self.rows()));
        successors(from(0), |run| from(run.end)).collect()
    }

    /// Any caller may ask for floats, and outside a pool rayon would start its global one.
    fn for_each_row(
        &mut self,
        run: Range<usize>,
        stride: usize,
        convert: impl Fn(&mut [f32], &mut [i16]) + Sync,
    ) {
        let packed = self.packed_stride();
        let (before, floats) = self.padded_mut().split_at_mut(run.start * stride);
        let numbers = &mut cast_slice_mut(before)[run.start * packed..run.end * packed];
        let convert = |(floats, numbers)| convert(floats, numbers);
        if rayon::current_thread_index().is_some() {
            floats.par_chunks_mut(stride).zip(numbers.par_chunks_mut(packed)).for_each(convert);
        } else {
            floats.chunks_mut(stride).zip(numbers.chunks_mut(packed)).for_each(convert);
        }
    }

    /// Packed rows, uniform in `-radius..=radius`.
    pub fn fill_packed(&mut self, radius: i16, random: Random) {
        let (dim, choices) = (self.dim(), 2 * radius as u32 + 1);
        let (rows, stride) = (self.rows(), self.packed_stride() / 2);
        let packed = self.padded_mut()[..rows * stride].par_chunks_exact_mut(stride);
        packed.enumerate().for_each(|(index, row)| {
            let (mut random, numbers) = (random.fork(index as u64), cast_slice_mut::<_, i16>(row));
            for four in numbers[..dim.next_multiple_of(4)].as_chunks_mut::<4>().0 {
                *four = must_cast(random.bits());
            }
            for number in &mut numbers[..dim] {
                *number = ((u32::from(*number as u16) * choices) >> 16) as i16 - radius;
            }
            numbers[dim..dim.next_multiple_of(4)].fill(0);
        });
    }

    pub fn packed_row(&self, index: usize) -> &[i16] {
        &bytemuck::cast_slice(self.padded())[index * self.packed_stride()..][..self.dim()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_moves_every_row_and_unpacking_brings_it_back() {
        for (rows, dim) in [0, 1, 2, 3, 50]
            .into_iter()
            .flat_map(|rows| [1, 16, 17, 33, 100].map(|dim| (rows, dim)))
        {
            let mut matrix = Matrix::zeros(rows, dim).unwrap();
            let numbers = |row: usize| (0..dim).map(move |at| (row * dim + at) as i16 - 99);
            for row in 0..rows {
                let floats: Vec<_> = numbers(row).map(|number| f32::from(number) / 8.0).collect();
                matrix.row_mut(row).copy_from_slice(&floats);
            }
            let before = matrix.padded().to_vec();
            matrix.pack(0.125);
            assert!((0..rows).all(|row| numbers(row).eq(matrix.packed_row(row).iter().copied())));
            matrix.unpack(0.125);
            assert_eq!(matrix.padded(), before);
            let floats: Vec<_> = (0..rows).flat_map(|row| matrix.row(row).to_vec()).collect();
            matrix.pack(0.125);
            let memory = matrix.into_unpacked(0.125).memory;
            assert_eq!(bytemuck::cast_slice::<u8, f32>(&memory)[..rows * dim], floats);
        }
    }
}
