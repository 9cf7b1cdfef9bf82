//! One thread's view of a table.
//!
//! A lock-free thread writes most rows in place. It keeps local copies of the few leading rows that
//! every thread would otherwise fight over, and publishes them from time to time. A deterministic
//! thread copies every row that it touches, and all copies are merged after each round.

use std::collections::hash_map::Entry;
use std::slice::IterMut;

use super::threads::Threads;
use crate::error::{Error, Result};
use crate::math::fixed::Format;
use crate::math::kernels::rows::{copy, merge};
use crate::math::matrix::Matrix;
use crate::math::prefetch::prefetch_row;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Map};

/// Room for touched rows is taken this many at a time.
const BLOCK_ROWS: usize = 256;

/// The memory of a thread's copies, which lasts for the run.
pub struct Replica {
    leading: usize,
    /// The leading rows. Then, if lock-free, what they were when they were copied.
    local: Matrix,
    /// For the other rows that a deterministic thread touches.
    blocks: Option<Buffer<Option<Matrix>>>,
    shards: usize,
    dim: usize,
}

impl Replica {
    pub fn new((rows, dim): (usize, usize), leading: usize, threads: &Threads) -> Result<Self> {
        let blocks = (leading..rows).step_by(BLOCK_ROWS).map(|_| None);
        let local = if threads.deterministic { leading + 1 } else { 2 * leading };
        Ok(Self {
            leading,
            local: Matrix::zeros(local, dim)?,
            blocks: threads.deterministic.then(|| Buffer::collect(blocks)).transpose()?,
            shards: (2 * threads.count).next_power_of_two().max(16),
            dim,
        })
    }

    /// Call [`RowStore::refresh`] before training.
    pub fn open<'a>(&'a mut self, kernel: Kernel, shared: SharedRows<'a>) -> RowStore<'a> {
        let touched = self.blocks.as_mut().map(|blocks| Touched {
            copies: Map::default(),
            shards: (0..self.shards).map(|_| Buffer::new()).collect(),
            blocks: Vec::new(),
            spare_blocks: blocks.iter_mut(),
            dim: self.dim,
            failure: None,
        });
        let local = self.local.share().in_format(shared.format());
        RowStore { kernel, shared, local, leading: self.leading, touched }
    }
}

/// Where a thread finds the rows of a table.
pub struct RowStore<'a> {
    kernel: Kernel,
    pub(super) shared: SharedRows<'a>,
    pub(super) local: SharedRows<'a>,
    pub(super) leading: usize,
    touched: Option<Touched<'a>>,
}

struct Touched<'a> {
    copies: Map<u32, Row<'a>>,
    /// The same, dealt out by the row's number, so that shards can be merged side by side.
    shards: Vec<Buffer<(u32, Row<'a>)>>,
    blocks: Vec<SharedRows<'a>>,
    spare_blocks: IterMut<'a, Option<Matrix>>,
    dim: usize,
    failure: Option<Error>,
}

impl<'a> RowStore<'a> {
    /// Keeps copies of only this part of the leading rows.
    pub(super) fn copying(self, part: f64) -> Self {
        Self { leading: (self.leading as f64 * part).ceil() as usize, ..self }
    }

    pub fn rows(&self) -> usize {
        self.shared.rows()
    }

    pub fn format(&self) -> Format {
        self.shared.format()
    }

    #[inline(always)]
    pub fn row(&mut self, index: u32) -> Row<'a> {
        if self.touched.is_some() && index as usize >= self.leading {
            return self.touch(index);
        }
        self.locate(index)
    }

    /// Appends the rows with these numbers.
    #[inline(always)]
    pub fn find(&mut self, indices: impl Iterator<Item = u32>, rows: &mut Vec<Row<'a>>) {
        if self.touched.is_some() {
            rows.extend(indices.map(|index| self.row(index)));
        } else {
            rows.extend(self.locate_each(indices));
        }
    }

    /// Where rows are until they are touched, which is good enough to prefetch them.
    #[inline(always)]
    pub fn locate_each<I: Iterator<Item = u32>>(
        &self,
        indices: I,
    ) -> impl Iterator<Item = Row<'a>> + use<'a, I> {
        let (shared, local, leading) = (self.shared, self.local, self.leading);
        indices.map(move |index| shared.row_or_copy(index as usize, local, leading))
    }

    #[inline(always)]
    fn locate(&self, index: u32) -> Row<'a> {
        self.shared.row_or_copy(index as usize, self.local, self.leading)
    }

    /// A thread that is out of memory trains on a spare row until its next [`Self::check`].
    fn touch(&mut self, index: u32) -> Row<'a> {
        let touched = self.touched.as_mut().expect("the run is deterministic");
        touched.copy_of(self.kernel, self.shared, index).unwrap_or_else(|error| {
            touched.failure = Some(error);
            self.local.row(self.leading)
        })
    }

    pub(super) fn check(&mut self) -> Result<()> {
        self.touched.as_mut().and_then(|touched| touched.failure.take()).map_or(Ok(()), Err)
    }

    pub(super) fn shards(&self) -> &[Buffer<(u32, Row<'a>)>] {
        self.touched.as_ref().map_or(&[], |touched| &touched.shards)
    }

    /// Drops every copy, and starts again from the table's present values.
    pub(super) fn refresh(&mut self) {
        (0..self.leading).for_each(|index| self.refresh_row(index));
        if let Some(touched) = &mut self.touched {
            touched.copies.clear();
            touched.shards.iter_mut().for_each(Buffer::clear);
        }
    }

    /// Merges a lock-free thread's local rows with whatever others have made of them meanwhile.
    pub(super) fn publish(&self, slack: f32) {
        for index in 0..self.leading {
            prefetch_row(self.shared.row((index + 4).min(self.leading - 1)));
            let start = self.local.row(self.leading + index);
            let rows = [start, self.local.row(index), self.shared.row(index)];
            merge(self.kernel, self.format(), rows, slack);
            self.refresh_row(index);
        }
    }

    fn refresh_row(&self, index: usize) {
        copy(self.kernel, self.shared.row(index), self.local.row(index));
        if self.touched.is_none() {
            copy(self.kernel, self.local.row(index), self.local.row(self.leading + index));
        }
    }
}

impl<'a> Touched<'a> {
    #[inline(always)]
    fn copy_of(&mut self, kernel: Kernel, table: SharedRows<'a>, index: u32) -> Result<Row<'a>> {
        let slot = self.copies.len();
        let entry = match self.copies.entry(index)? {
            Entry::Occupied(found) => return Ok(*found.get()),
            Entry::Vacant(entry) => entry,
        };
        if slot == self.blocks.len() * BLOCK_ROWS {
            let is_new = self.spare_blocks.as_slice()[0].is_none();
            let new = is_new.then(|| Matrix::zeros(BLOCK_ROWS, self.dim)).transpose()?;
            let block = self.spare_blocks.next().expect("there is room for every row");
            let block = block.get_or_insert_with(|| new.expect("it is new"));
            self.blocks.push(block.share().in_format(table.format()));
        }
        let row = self.blocks[slot / BLOCK_ROWS].row(slot % BLOCK_ROWS);
        copy(kernel, table.row(index as usize), row);
        let shard = index as usize & (self.shards.len() - 1);
        self.shards[shard].push((index, row))?;
        Ok(*entry.insert(row))
    }
}
