//! Adds up the rows of a co-occurrence matrix, one at a time in a dense array.
//!
//! Sums are integers, so they do not depend on how the corpus was cut or in what order it is added.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::Pod;
use rayon::prelude::*;

use super::sparse::{Band, Sparse, SparseWriter, cut_bands};
use super::spool::in_waves;
use crate::error::Result;
use crate::run::Crew;

/// Additions in one task: about a millisecond.
const TASK: usize = 1 << 18;

/// One of several matrices to add together.
pub trait Term: Sync {
    /// About how many additions the row takes.
    fn additions(&self, row: usize) -> usize;

    fn add_row(&self, crew: &Crew, row: usize, sums: &mut RowSums) -> Result<()>;
}

impl Term for Sparse<'_, u64> {
    fn additions(&self, row: usize) -> usize {
        self.row(row).len()
    }

    fn add_row(&self, _: &Crew, row: usize, sums: &mut RowSums) -> Result<()> {
        sums.add(self.row(row));
        Ok(())
    }
}

pub struct RowSums {
    sums: Vec<u64>,
    /// The first `filled` are the columns whose sum is not zero.
    touched: Vec<u32>,
    filled: usize,
    marks: Vec<u64>,
}

impl RowSums {
    fn new(words: usize) -> Self {
        let marks = vec![0; words.div_ceil(64)];
        Self { sums: vec![0; words], touched: vec![0; words + 1], filled: 0, marks }
    }

    /// Adds positive amounts to columns.
    #[inline(always)]
    pub fn add(&mut self, cells: impl Iterator<Item = (u32, u64)>) {
        let (sums, touched, mut filled) = (&mut self.sums[..], &mut self.touched[..], self.filled);
        for (column, amount) in cells {
            let sum = &mut sums[column as usize];
            // Written every time and kept only the first, since a branch here is unpredictable.
            touched[filled] = column;
            filled += usize::from(*sum == 0);
            *sum = sum.saturating_add(amount);
        }
        self.filled = filled;
    }

    /// Gives up the cells by ascending column, which leaves every sum zero.
    fn drain(&mut self, mut take: impl FnMut(u32, u64)) {
        let touched = &mut self.touched[..std::mem::take(&mut self.filled)];
        let mut give = |column: u32| take(column, std::mem::take(&mut self.sums[column as usize]));
        if touched.len() * 8 < self.marks.len() {
            touched.sort_unstable();
            return touched.iter().copied().for_each(give);
        }
        touched.iter().for_each(|&column| self.marks[column as usize / 64] |= 1 << (column % 64));
        for (index, marks) in self.marks.iter_mut().enumerate() {
            while *marks != 0 {
                give(index as u32 * 64 + marks.trailing_zeros());
                *marks &= *marks - 1;
            }
        }
    }
}

/// Writes the sum of the terms, each cell through `convert`. `done(rows)` follows each band.
pub fn add_up<T: Pod + Default + Send + Sync>(
    crew: &Crew,
    terms: &[impl Term],
    words: usize,
    working: usize,
    convert: impl Fn(u64) -> T + Sync,
    done: impl Fn(Range<usize>) + Sync,
    writer: &mut SparseWriter<'_, T>,
) -> Result<()> {
    let scratch: Vec<_> = (0..crew.workers()).map(|_| Mutex::new(None)).collect();
    // No task waits for another while it holds its thread's sums.
    let with_sums = |job: &mut dyn FnMut(&mut RowSums) -> Result<()>| {
        let thread = rayon::current_thread_index().unwrap_or(0) % scratch.len();
        let mut sums = scratch[thread].lock().expect("a panic ends the count");
        crew.check()?;
        job(sums.get_or_insert_with(|| RowSums::new(words)))
    };
    let additions: Vec<usize> = (0..words)
        .into_par_iter()
        .map(|row| 1 + terms.iter().map(|term| term.additions(row)).sum::<usize>())
        .collect();
    // One word can be a twentieth of the text, so the terms of its row are shared among threads.
    let shares = |row: usize| (additions[row] / TASK.max(4 * words)).clamp(1, crew.workers());
    let add_share = |row: usize, terms: &[_]| {
        let mut cells = Vec::new();
        with_sums(&mut |sums| {
            terms.iter().try_for_each(|term| Term::add_row(term, crew, row, sums))?;
            sums.drain(|column, sum| cells.push((column, sum)));
            Ok(())
        })?;
        Ok(cells)
    };
    let make = |rows: &Range<usize>| {
        let mut shared = Vec::new();
        if shares(rows.start) > 1 {
            let groups = terms.par_chunks(terms.len().div_ceil(shares(rows.start)));
            shared = groups.map(|terms| add_share(rows.start, terms)).collect::<Result<_>>()?;
        }
        let mut band = Band::default();
        with_sums(&mut |sums| {
            for row in rows.clone() {
                if shared.is_empty() {
                    terms.iter().try_for_each(|term| term.add_row(crew, row, sums))?;
                }
                shared.drain(..).for_each(|cells| sums.add(cells.into_iter()));
                sums.drain(|column, sum| band.push(column, convert(sum)));
                band.end_row();
            }
            Ok(())
        })?;
        done(rows.clone());
        Ok(band)
    };
    let mut bands = cut_bands(additions.iter().copied(), TASK);
    for (rows, cost) in &mut bands {
        // A cell takes up to 16 bytes, in vectors that grow by doubling.
        *cost = 32 * (*cost).min(rows.len() * words * shares(rows.start));
    }
    in_waves(&bands, working, make, |band| writer.append(band))
}
