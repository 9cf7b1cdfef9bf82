//! The counts as training reads them: 8 bytes a cell, in tiles whose rows fit the cache.
//!
//! Word `i` belongs to block `i % blocks`, which deals frequent words out evenly. A tile holds the
//! cells of one block of words with one block of contexts.

use crate::cooccurrence::budget::{Budget, map_in_batches};
use crate::cooccurrence::sparse::SparseView;
use crate::error::{Error, Result};
use crate::math::kernels::adagrad::Cell;
use crate::memory::{Buffer, Held};
use crate::parallel::ThreadPool;
use crate::spill::SpillBuffer;

/// A tile has between a quarter of this and all of it, on average.
const CELLS_PER_TILE: usize = 24_000;
const MOST_BLOCKS: usize = 2048;
/// A cell names its rows within their blocks, in 16 bits.
const LONGEST_BLOCK: usize = 1 << 16;

/// How words are dealt into blocks. It depends on the counts alone, never on the machine.
#[derive(Clone, Copy)]
pub struct Layout {
    pub blocks: usize,
    pub block_rows: usize,
}

impl Layout {
    pub fn new(words: usize, cells: usize) -> Result<Self> {
        let most_words = MOST_BLOCKS * LONGEST_BLOCK;
        if !(1..=most_words).contains(&words) {
            return Err(Error::Invalid(format!(
                "GloVe takes 1 to {most_words} words, not {words}"
            )));
        }
        let fewest = words.div_ceil(LONGEST_BLOCK);
        // A power of two, so that a diagonal's tiles divide evenly among the usual thread counts.
        let blocks =
            (cells / CELLS_PER_TILE).isqrt().clamp(fewest, MOST_BLOCKS).next_power_of_two();
        Ok(Self { blocks, block_rows: words.div_ceil(blocks) })
    }

    /// The word's row in a table, where each block's rows lie together.
    pub fn place(self, word: usize) -> usize {
        word % self.blocks * self.block_rows + word / self.blocks
    }
}

pub struct Tiles {
    pub layout: Layout,
    starts: Buffer<usize>,
    cells: Held<Cell>,
}

impl Tiles {
    /// The pool advances by one for each cell.
    pub fn new(pool: &ThreadPool, counts: SparseView<'_, f32>, budget: Budget<'_>) -> Result<Self> {
        let layout = Layout::new(counts.words(), counts.values.len())?;
        let rows_of = |block: usize| (block..counts.words()).step_by(layout.blocks);
        let bytes_of = |block| rows_of(block).map(|row| counts.row(row).len() * 8).sum();
        let tasks: Vec<_> = (0..layout.blocks).map(|block| (block, bytes_of(block))).collect();
        let blocks = layout.blocks as u32;

        // A counting sort of one word block's cells by their context block.
        let make = |&block: &usize| {
            pool.check()?;
            let mut next = Buffer::<usize>::zeros(layout.blocks + 1)?;
            for (column, _) in rows_of(block).flat_map(|row| counts.row(row)) {
                next[(column % blocks) as usize + 1] += 1;
            }
            (1..next.len()).for_each(|tile| next[tile] += next[tile - 1]);
            let mut cells = Buffer::filled(Cell::default(), next.pop().unwrap_or(0))?;
            for (word, row) in rows_of(block).enumerate() {
                for (column, count) in counts.row(row) {
                    let (word, context) = (word as u16, (column / blocks) as u16);
                    let next = &mut next[(column % blocks) as usize];
                    cells[*next] = Cell { word, context, log_count: count.ln() };
                    *next += 1;
                }
            }
            pool.advance(cells.len() as u64);
            Ok((next, cells))
        };
        let fits = counts.values.len() * size_of::<Cell>() <= budget.resident;
        let mut buffer = SpillBuffer::new(if fits { budget.resident } else { 0 }, budget.temp_dir);
        let mut starts = Buffer::<usize>::zeros(1)?;
        map_in_batches(&tasks, budget.working, make, |(ends, cells)| {
            starts.extend(ends.iter().map(|end| buffer.end() + end))?;
            buffer.append(&cells)
        })?;
        Ok(Self { layout, starts, cells: buffer.finish()? })
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// Sorted by word, then by context.
    pub fn tile(&self, word_block: usize, context_block: usize) -> &[Cell] {
        let tile = word_block * self.layout.blocks + context_block;
        &self.cells()[self.starts[tile]..self.starts[tile + 1]]
    }
}
