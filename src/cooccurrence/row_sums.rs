//! Adds up the rows of a co-occurrence matrix, one at a time in a dense array.
//!
//! Sums are integers, so they do not depend on how the corpus was cut or in what order it is added.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::Pod;
use rayon::prelude::*;

use super::budget::map_in_batches;
use super::sparse::{Band, SparseView, SparseWriter, cut_bands};
use crate::error::Result;
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};

/// Additions in one task: about a millisecond.
const TASK: usize = 1 << 18;

/// One of several matrices to add together.
pub trait Addend: Sync {
    /// About how many additions the row takes.
    fn additions(&self, row: usize) -> usize;

    fn add_row(&self, pool: &ThreadPool, row: usize, sums: &mut RowSums) -> Result<()>;
}

impl Addend for SparseView<'_, u64> {
    fn additions(&self, row: usize) -> usize {
        self.row(row).len()
    }

    fn add_row(&self, _: &ThreadPool, row: usize, sums: &mut RowSums) -> Result<()> {
        sums.add(self.row(row));
        Ok(())
    }
}

/// A dense row that remembers which cells are in use. The marks are bytes, not bits or a list, so
/// that setting one is a plain store that waits for nothing.
pub struct RowSums {
    sums: Buffer<u64>,
    /// 1 for each column in use, and for each group of 64 columns with one in use.
    marks: Buffer<u8>,
    group_marks: Buffer<u8>,
}

impl RowSums {
    fn new(words: usize) -> Result<Self> {
        let groups = words.div_ceil(64).next_multiple_of(64);
        Ok(Self {
            sums: Buffer::zeros(words)?,
            marks: Buffer::zeros(64 * groups)?,
            group_marks: Buffer::zeros(groups)?,
        })
    }

    #[inline(always)]
    pub fn add(&mut self, cells: impl Iterator<Item = (u32, u64)>) {
        let (sums, marks, groups) = (&mut *self.sums, &mut *self.marks, &mut *self.group_marks);
        for (column, amount) in cells {
            let column = column as usize;
            sums[column] = sums[column].saturating_add(amount);
            marks[column] = 1;
            groups[column / 64] = 1;
        }
    }

    /// Gives up the cells by ascending column, which leaves every sum zero.
    fn drain(&mut self, mut take: impl FnMut(u32, u64) -> Result<()>) -> Result<()> {
        let marks = self.marks.as_chunks_mut().0;
        for (index, groups) in self.group_marks.as_chunks_mut().0.iter_mut().enumerate() {
            for group in take_marked(groups).map(|at| 64 * index + at) {
                for column in take_marked(&mut marks[group]).map(|at| 64 * group + at) {
                    take(column as u32, std::mem::take(&mut self.sums[column]))?;
                }
            }
        }
        Ok(())
    }
}

/// Clears the marks, and gives the places of those that were set.
#[inline(always)]
fn take_marked(marks: &mut [u8; 64]) -> impl Iterator<Item = usize> + use<> {
    // Multiplying by this gathers the low bits of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut bits = 0;
    for at in 0..8 {
        let eight = u64::from_le_bytes(marks.as_chunks().0[at]);
        bits |= eight.wrapping_mul(GATHER) >> 56 << (8 * at);
    }
    marks.fill(0);
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Writes the sum of the addends, each cell through `convert`. `done(rows)` follows each band.
pub fn add_up<T: Pod + Default + Send + Sync>(
    pool: &ThreadPool,
    addends: &[impl Addend],
    words: usize,
    working: usize,
    convert: impl Fn(u64) -> T + Sync,
    done: impl Fn(Range<usize>) + Sync,
    writer: &mut SparseWriter<T>,
) -> Result<()> {
    let sums_by_thread: Vec<_> = (0..pool.workers()).map(|_| Mutex::new(None)).collect();
    // No task waits for another while it holds its thread's sums.
    let with_sums = |job: &mut dyn FnMut(&mut RowSums) -> Result<()>| {
        let thread = rayon::current_thread_index().unwrap_or(0) % sums_by_thread.len();
        let mut sums = sums_by_thread[thread].lock().expect("a panic ends the count");
        pool.check()?;
        match &mut *sums {
            Some(sums) => job(sums),
            none => job(none.insert(RowSums::new(words)?)),
        }
    };
    let mut additions = Buffer::<usize>::zeros(words)?;
    additions.par_iter_mut().enumerate().for_each(|(row, additions)| {
        *additions = 1 + addends.iter().map(|addend| addend.additions(row)).sum::<usize>();
    });
    // One word can be a twentieth of the text, so the addends of its row are shared among threads.
    let shares = |row: usize| (additions[row] / TASK.max(4 * words)).clamp(1, pool.workers());
    let add_share = |row: usize, addends: &[_]| {
        let mut cells = Buffer::new();
        with_sums(&mut |sums| {
            addends.iter().try_for_each(|addend| Addend::add_row(addend, pool, row, sums))?;
            sums.drain(|column, sum| cells.push((column, sum)))
        })?;
        Ok(cells)
    };
    let make = |rows: &Range<usize>| {
        let mut shared = Buffer::new();
        if shares(rows.start) > 1 {
            let groups = addends.chunks(addends.len().div_ceil(shares(rows.start)));
            shared = parallel::map(groups, |addends| add_share(rows.start, addends))?;
        }
        let mut band = Band::default();
        with_sums(&mut |sums| {
            for row in rows.clone() {
                if shared.is_empty() {
                    addends.iter().try_for_each(|addend| addend.add_row(pool, row, sums))?;
                }
                shared.drain(..).for_each(|cells| sums.add(cells.into_iter()));
                sums.drain(|column, sum| band.push(column, convert(sum)))?;
                band.end_row()?;
            }
            Ok(())
        })?;
        done(rows.clone());
        Ok(band)
    };
    let mut bands = cut_bands(additions.iter().copied(), TASK)?;
    for (rows, cost) in &mut bands {
        // A cell takes up to 16 bytes, in vectors that grow by doubling.
        *cost = 32 * (*cost).min(rows.len() * words * shares(rows.start));
    }
    map_in_batches(&bands, working, make, |band| writer.append(band))
}
