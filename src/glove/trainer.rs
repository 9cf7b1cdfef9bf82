//! GloVe's epochs. Tiles on one diagonal share no rows, so threads take them without locks or
//! races, and the result does not depend on the number of threads.

use rayon::prelude::*;

use super::tiles::Tiles;
use crate::error::Result;
use crate::math::kernels::adagrad::{self, Block, Cell, Side, Weighting};
use crate::math::matrix::Matrix;
use crate::math::random::Random;
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};
use crate::train::{LossTotals, Trainer};

/// Cells that stay together when a tile is shuffled. Most share their word, which stays in L1.
const RUN: usize = 8;
/// Runs that are taken in turns, so that a cell seldom waits for the one before it.
const INTERLEAVED: usize = 2;
/// Floats that one thread updates in a round, at most: about a tenth of a second.
const FLOATS_PER_ROUND: usize = 1 << 28;

#[derive(Clone, Copy)]
pub struct Settings {
    pub dim: usize,
    pub x_max: f64,
    pub power: f64,
    pub learning_rate: f32,
    pub seed: u64,
}

pub struct Glove {
    tiles: Tiles,
    /// Words and contexts, in the tiles' layout, with rows as [`adagrad`] describes them.
    tables: Vec<(&'static str, Matrix)>,
    /// The learning rate of each row's vector: zero if it is frozen.
    rates: Buffer<f32>,
    settings: Settings,
    kernel: Kernel,
}

impl Glove {
    pub fn new(tiles: Tiles, settings: Settings, frozen: &[bool]) -> Result<Self> {
        let layout = tiles.layout;
        let rows = layout.blocks * layout.block_rows;
        let mut rates = Buffer::filled(settings.learning_rate, rows)?;
        for word in (0..frozen.len()).filter(|&word| frozen[word]) {
            rates[layout.place(word)] = 0.0;
        }
        let table = |side: Side| -> Result<Matrix> {
            let mut table = Matrix::zeros(rows, adagrad::row_width(settings.dim))?;
            let random = Random::new(settings.seed).fork(0).fork(side as u64);
            table.par_rows_mut().enumerate().for_each(|(place, row)| {
                adagrad::start_row(row, side, settings.dim, random.fork(place as u64));
            });
            Ok(table)
        };
        let tables = vec![("words", table(Side::Word)?), ("contexts", table(Side::Context)?)];
        Ok(Self { tiles, tables, rates, settings, kernel: Kernel::choose()? })
    }

    fn tiles_per_round(&self, workers: usize) -> usize {
        let cells = self.tiles.cells().len() / self.steps_per_epoch() + 1;
        workers * (FLOATS_PER_ROUND / (cells * adagrad::row_width(self.settings.dim))).max(1)
    }
}

impl Trainer for Glove {
    /// A step is a tile.
    fn steps_per_epoch(&self) -> usize {
        self.tiles.layout.blocks.pow(2)
    }

    fn run_round(
        &mut self,
        pool: &ThreadPool,
        epoch: usize,
        step: usize,
    ) -> Result<(usize, LossTotals)> {
        let (blocks, block_rows) = (self.tiles.layout.blocks, self.tiles.layout.block_rows);
        let (diagonal, first) = (step / blocks, step % blocks);
        let count = self.tiles_per_round(pool.workers()).min(blocks - first);
        let Settings { dim, x_max, power, seed, .. } = self.settings;
        let weighting = Weighting { log_x_max: x_max.ln() as f32, power: power as f32 };
        let random = Random::new(seed).fork(1).fork(epoch as u64);
        // A Latin square, drawn anew each epoch, pairs every word block with every context block.
        let shift = permutation(blocks, random.fork(0))?[diagonal];
        let partners = permutation(blocks, random.fork(1))?;

        let [words, contexts] = &mut self.tables[..] else {
            return Ok((step + count, LossTotals::default()));
        };
        let split = |table| blocks_of(table, &self.rates, block_rows);
        let mut contexts: Vec<_> = split(&mut contexts.1).map(Some).collect();
        let pairs =
            split(&mut words.1).enumerate().skip(first).take(count).map(|(block, words)| {
                let partner = (partners[block] + shift) % blocks;
                let contexts = contexts[partner].take().expect("a diagonal has each block once");
                (self.tiles.tile(block, partner), words, contexts)
            });
        let parts = parallel::map(pairs.enumerate(), |(index, (tile, words, contexts))| {
            let cells = shuffled(tile, random.fork(2).fork((step + index) as u64))?;
            let loss = adagrad::train(self.kernel, dim, &cells, weighting, words, contexts);
            Ok(LossTotals { loss, predictions: cells.len() as u64, tokens: 0 })
        })?;
        let totals: LossTotals = parts.into_iter().sum();
        pool.advance(totals.predictions);
        Ok((step + count, totals))
    }

    fn tables(&mut self) -> &mut Vec<(&'static str, Matrix)> {
        &mut self.tables
    }
}

fn blocks_of<'a>(
    table: &'a mut Matrix,
    rates: &'a [f32],
    block_rows: usize,
) -> impl Iterator<Item = Block<'a>> {
    let floats = block_rows * table.stride();
    let blocks = table.padded_mut().chunks_mut(floats).zip(rates.chunks(block_rows));
    blocks.map(|(rows, rates)| Block { rows, rates })
}

fn permutation(len: usize, mut random: Random) -> Result<Buffer<usize>> {
    let mut order = Buffer::collect(0..len)?;
    random.shuffle(&mut order);
    Ok(order)
}

/// The tile's runs in a random order, interleaved.
fn shuffled(tile: &[Cell], random: Random) -> Result<Buffer<Cell>> {
    let (whole, rest) = tile.split_at(tile.len() - tile.len() % (RUN * INTERLEAVED));
    let runs = whole.as_chunks::<RUN>().0;
    let mut cells = Buffer::with_capacity(tile.len())?;
    for group in permutation(runs.len(), random.fork(0))?.as_chunks::<INTERLEAVED>().0 {
        let group = group.map(|run| &runs[run]);
        cells.extend((0..RUN * INTERLEAVED).map(|at| group[at % INTERLEAVED][at / INTERLEAVED]))?;
    }
    cells.extend_from_slice(rest)?;
    random.fork(1).shuffle(&mut cells[whole.len()..]);
    Ok(cells)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shuffle_keeps_every_cell_and_follows_its_seed() {
        for len in [0, 1, 15, 16, 1003] {
            let tile: Vec<_> = (0..len).map(|word| Cell { word, ..Cell::default() }).collect();
            let order = |seed| -> Vec<u16> {
                shuffled(&tile, Random::new(seed)).unwrap().iter().map(|cell| cell.word).collect()
            };
            assert!(len < 1000 || order(1) != order(2));
            let mut sorted = order(1);
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..len));
        }
    }
}
