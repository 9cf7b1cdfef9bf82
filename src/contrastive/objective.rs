//! A step on one batch, which moves only the rows of the batch's words.
//!
//! A word's gradient is divided by the root of the summed squares of its terms, one from each text
//! that has it. So a step is about as long for a frequent word as for a rare one, as under AdaGrad,
//! and yet the table is the whole state.

use super::examples::{Batch, Examples};
use super::loss::Loss;
use super::{Settings, Setup, Words};
use crate::error::{Error, Result};
use crate::math::LINE;
use crate::math::kernels::contrast::{Block, Word, dot};
use crate::math::matrix::Matrix;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::LossTotals;
use crate::train::objective::{Objective, Table, Worker};
use crate::train::replica::RowStore;
use crate::train::schedule::{CHUNK_TOKENS, Task};
use crate::train::sgd::Plan;
use crate::train::write_frequency::WriteFrequency;

/// A batch stands for one chunk of the schedule, and is trained by the task that has its start.
struct Contrastive {
    examples: Examples,
    words: Words,
    settings: Settings,
    dim: usize,
}

pub fn plan(Setup { texts, words, settings, sgd }: Setup) -> Result<Plan> {
    let (parts, dim) = (&words.parts, sgd.dim);
    let fits =
        |level: &super::Level| level.dim == dim || (level.dim < dim && level.dim % LINE == 0);
    let is_whole = parts.starts.len() == words.weights.len() + 1
        && parts.starts.is_sorted()
        && [words.shares.len(), words.steps.len(), parts.starts[words.weights.len()] as usize]
            == [parts.rows.len(); 3]
        && parts.rows.iter().all(|&row| (row as usize) < words.writes.len());
    if !is_whole || !settings.levels.iter().all(fits) {
        return Err(Error::Invalid("the words' parts or the levels do not fit the table".into()));
    }
    let writes =
        words.writes.iter().map(|&writes| f64::from(writes.min(1.0)) / CHUNK_TOKENS as f64);
    // Rows start at a length of about 1.
    let radius = (3.0 / dim as f32).sqrt();
    let table = Table { name: "rows", radius, writes: WriteFrequency(Buffer::collect(writes)?) };
    let examples = Examples::new(texts, words.weights.len(), settings.passage)?;
    Ok(Plan::new(sgd, Box::new(Contrastive { examples, words, settings, dim }), vec![table]))
}

impl Objective for Contrastive {
    fn tokens(&self) -> usize {
        self.examples.batches(&self.settings) * CHUNK_TOKENS
    }

    fn bytes(&self) -> (usize, usize) {
        let Settings { batch, passage, .. } = self.settings;
        let dense = batch * (7 * Matrix::row_bytes(self.dim) + Matrix::row_bytes(batch));
        (self.examples.bytes() + self.words.parts.bytes(), dense + batch * passage * 32)
    }

    fn worker<'a>(&'a self, kernel: Kernel, _: SharedRows<'a>) -> Box<dyn Worker<'a> + 'a> {
        Box::new(Stepper {
            objective: self,
            kernel,
            work: Work::default(),
            totals: LossTotals::default(),
        })
    }
}

struct Stepper<'a> {
    objective: &'a Contrastive,
    kernel: Kernel,
    work: Work<'a>,
    totals: LossTotals,
}

#[derive(Default)]
struct Work<'a> {
    batch: Batch,
    /// The parts of the batch's words, end to end.
    rows: Buffer<Row<'a>>,
    texts: Block,
    /// The negative gradient of each text.
    pulls: Block,
    loss: Loss,
    /// Each word's summed squares, and the task's learning rate.
    squares: Buffer<f32>,
    rate: f32,
}

impl Words {
    fn places(&self, word: u32) -> std::ops::Range<usize> {
        self.parts.starts[word as usize] as usize..self.parts.starts[word as usize + 1] as usize
    }
}

impl<'a> Worker<'a> for Stepper<'a> {
    /// Everything that can fail: the batch, its vectors and their gradients.
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()> {
        let (Contrastive { examples, words, settings, dim }, on) = (self.objective, self.kernel);
        let Work { batch, rows, texts, pulls, loss, squares, rate } = &mut self.work;
        if !task.tokens.start.is_multiple_of(CHUNK_TOKENS) {
            return Ok(());
        }
        examples.draw(settings, task.subsampling, task.tokens.start / CHUNK_TOKENS, batch)?;
        batch.count(&words.weights, settings.sublinear)?;
        rows.clear();
        for &(word, _) in &batch.words {
            let parts = words.parts.of(word);
            tables[0].find(parts.iter().copied(), rows.reserve(parts.len())?);
        }
        let size = batch.sources.len();
        for block in [&mut *texts, &mut *pulls] {
            block.reshape(2 * size, *dim)?;
            block.clear();
        }
        let mut later = &rows[..];
        for (word, cells) in batch.by_word() {
            let shares = &words.shares[words.places(word)];
            Word { rows: later, shares, texts: cells }.forward(on, texts);
            later = &later[shares.len()..];
        }
        let loss = loss.of(on, settings, &batch.sources, texts, pulls)?.into();
        self.totals =
            LossTotals { loss, predictions: size as u64, tokens: batch.tokens.len() as u64 };

        let of_texts: Vec<_> =
            (0..2 * size).map(|text| dot(on, pulls.row(text), pulls.row(text))).collect();
        let square = |&(text, weight): &(u32, f32)| weight * weight * of_texts[text as usize];
        squares.clear();
        *rate = task.rates.start;
        squares.extend(batch.by_word().map(|(_, cells)| cells.iter().map(square).sum::<f32>()))
    }

    fn step(&mut self, _: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        let (Contrastive { words, settings, .. }, work) = (self.objective, &mut self.work);
        let mean = work.squares.iter().sum::<f32>() / work.squares.len() as f32;
        let mut later = &work.rows[..];
        for ((word, texts), square) in work.batch.by_word().zip(work.squares.drain(..)) {
            let shares = &words.steps[words.places(word)];
            let scale = work.rate / (square + settings.damping * mean + LEAST_SQUARE).sqrt();
            Word { rows: later, shares, texts }.backward(self.kernel, scale, &work.pulls);
            later = &later[shares.len()..];
        }
        *totals += std::mem::take(&mut self.totals);
        0
    }
}

/// Keeps rounding errors from being scaled up to whole steps, in a batch with nothing to learn.
const LEAST_SQUARE: f32 = 1e-10;
