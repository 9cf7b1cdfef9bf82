//! Square matrices as compressed sparse rows: reading them, and writing them a band at a time.

use std::ops::Range;

use bytemuck::Pod;

use super::budget::{Budget, map_in_batches};
use crate::error::{Error, Result};
use crate::memory::{Buffer, Held};
use crate::parallel::ThreadPool;
use crate::spill::SpillBuffer;

/// Marks a word that has no row.
pub const ABSENT: u32 = u32::MAX;

/// Row `r` holds the cells `starts[r]..starts[r + 1]`, by ascending column.
#[derive(Clone, Copy)]
pub struct SparseView<'a, T> {
    pub starts: &'a [u64],
    pub columns: &'a [u32],
    pub values: &'a [T],
}

impl<'a, T: Copy> SparseView<'a, T> {
    pub fn words(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (u32, T)> + use<'a, T> {
        let cells = self.starts[row] as usize..self.starts[row + 1] as usize;
        self.columns[cells.clone()].iter().copied().zip(self.values[cells].iter().copied())
    }
}

pub struct SparseMatrix<T> {
    pub starts: Buffer<u64>,
    pub columns: Held<u32>,
    pub values: Held<T>,
}

impl<T> SparseMatrix<T> {
    pub fn view(&self) -> SparseView<'_, T> {
        let (columns, values) = (&*self.columns, &*self.values);
        SparseView { starts: &self.starts, columns, values }
    }
}

/// Some consecutive rows, as one task makes them.
#[derive(Default)]
pub struct Band<T> {
    ends: Buffer<usize>,
    columns: Buffer<u32>,
    values: Buffer<T>,
}

impl<T> Band<T> {
    #[inline]
    pub fn push(&mut self, column: u32, value: T) -> Result<()> {
        self.columns.push(column)?;
        self.values.push(value)
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.ends.push(self.columns.len())
    }
}

/// Cuts rows into bands that cost about `target`, each with its cost. A dearer row stands alone.
pub fn cut_bands(
    costs: impl Iterator<Item = usize>,
    target: usize,
) -> Result<Buffer<(Range<usize>, usize)>> {
    let mut bands: Buffer<(Range<usize>, usize)> = Buffer::new();
    for (row, cost) in costs.enumerate() {
        match bands.last_mut() {
            Some((rows, total)) if *total + cost <= target => {
                rows.end += 1;
                *total += cost;
            }
            _ => bands.push((row..row + 1, cost))?,
        }
    }
    Ok(bands)
}

pub struct SparseWriter<T> {
    /// Where each row written since the last `take_starts` begins, and where the last one ends.
    starts: Buffer<u64>,
    columns: SpillBuffer<u32>,
    values: SpillBuffer<T>,
}

impl<T: Pod + Send + Sync> SparseWriter<T> {
    pub fn new(budget: Budget<'_>) -> Self {
        Self {
            starts: vec![0].into(),
            columns: SpillBuffer::new(budget.resident / 2, budget.temp_dir),
            values: SpillBuffer::new(budget.resident / 2, budget.temp_dir),
        }
    }

    pub fn append(&mut self, band: Band<T>) -> Result<()> {
        let before = self.columns.end();
        self.starts.extend(band.ends.iter().map(|end| (before + end) as u64))?;
        self.columns.append(&band.columns)?;
        self.values.append(&band.values)
    }

    /// Ends one matrix, so that another can follow it in the same files.
    pub fn take_starts(&mut self) -> Buffer<u64> {
        std::mem::replace(&mut self.starts, vec![self.columns.end() as u64].into())
    }

    pub fn finish(self) -> Result<SparseMatrix<T>> {
        let Self { starts, columns, values } = self;
        Ok(SparseMatrix { starts, columns: columns.finish()?, values: values.finish()? })
    }
}

/// The same cells among `words` words, where the old word `i` is now `places[i]`.
pub fn reindex(
    pool: &ThreadPool,
    old: SparseView<'_, f32>,
    places: &[u32],
    words: usize,
    budget: Budget<'_>,
) -> Result<SparseMatrix<f32>> {
    if places.len() != old.words() || places.iter().any(|&place| place as usize >= words) {
        return Err(Error::Invalid("the new vocabulary lacks a counted word".into()));
    }
    let mut sources = Buffer::filled(None, words)?;
    places.iter().enumerate().for_each(|(row, &place)| sources[place as usize] = Some(row));
    let bytes = sources.iter().map(|source| 16 * source.map_or(1, |row| 1 + old.row(row).len()));
    let make = |rows: &Range<usize>| {
        pool.check()?;
        let (mut band, mut cells) = (Band::default(), Buffer::new());
        for source in &sources[rows.clone()] {
            let row = source.iter().flat_map(|&row| old.row(row));
            cells.extend(row.map(|(column, count)| (places[column as usize], count)))?;
            cells.sort_unstable_by_key(|cell| cell.0);
            cells.drain(..).try_for_each(|(column, count)| band.push(column, count))?;
            band.end_row()?;
        }
        Ok(band)
    };
    let mut writer = SparseWriter::new(budget);
    map_in_batches(&cut_bands(bytes, 1 << 21)?, budget.working, make, |band| writer.append(band))?;
    writer.finish()
}
