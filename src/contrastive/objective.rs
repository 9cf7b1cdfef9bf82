//! A step on one batch, which moves only the rows of the batch's words.
//!
//! A word's gradient is a sum with a term for each text that has it. Its step is the gradient over
//! √(s + m), where s is the terms' summed squares and m the mean of s over the batch's words. So a
//! frequent word moves no further than a rare one, as under AdaGrad, and a word whose texts are
//! already found moves little. Yet the table is the whole state.

use super::examples::{Batch, Examples};
use super::loss::Loss;
use super::{Level, Settings, Setup};
use crate::error::{Error, Result};
use crate::math::LINE;
use crate::math::kernels::contrast::{Bags, Block, dot};
use crate::math::matrix::Matrix;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Held};
use crate::train::LossTotals;
use crate::train::objective::{Objective, Table, Worker};
use crate::train::replica::RowStore;
use crate::train::schedule::{CHUNK_TOKENS, Task};
use crate::train::sgd::Plan;
use crate::train::write_frequency::WriteFrequency;

/// A batch stands for one chunk of the schedule, and is trained by the task that has its start.
struct Contrastive {
    examples: Examples,
    weights: Held<f32>,
    settings: Settings,
    dim: usize,
}

pub fn plan(Setup { texts, weights, chances, settings, sgd }: Setup) -> Result<Plan> {
    let dim = sgd.dim;
    let fits =
        |level: &Level| level.dim == dim || (level.dim < dim && level.dim.is_multiple_of(LINE));
    if weights.len() != chances.len() || !settings.levels.iter().all(fits) {
        return Err(Error::Invalid("the weights or the levels do not fit the table".into()));
    }
    let writes = chances.iter().map(|&chance| f64::from(chance) / CHUNK_TOKENS as f64);
    let table =
        Table { name: "words", radius: 0.0, writes: WriteFrequency(Buffer::collect(writes)?) };
    let examples = Examples::new(texts, weights.len(), settings.passage)?;
    Ok(Plan::new(sgd, Box::new(Contrastive { examples, weights, settings, dim }), vec![table]))
}

impl Objective for Contrastive {
    fn tokens(&self) -> usize {
        self.examples.batches(&self.settings) * CHUNK_TOKENS
    }

    fn bytes(&self) -> (usize, usize) {
        let Settings { batch, passage, .. } = self.settings;
        let dense = batch * (7 * Matrix::row_bytes(self.dim) + Matrix::row_bytes(batch));
        (self.examples.bytes(), dense + batch * passage * 16)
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
    /// Those of the batch's words.
    rows: Buffer<Row<'a>>,
    texts: Block,
    /// The negative gradient of each text.
    pulls: Block,
    loss: Loss,
    /// What each word's gradient is multiplied by. It is empty once the step is taken.
    scales: Buffer<f32>,
}

impl<'a> Worker<'a> for Stepper<'a> {
    /// All that can fail: the batch, its vectors and their gradients.
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()> {
        let (Contrastive { examples, weights, settings, dim }, on) = (self.objective, self.kernel);
        let Work { batch, rows, texts, pulls, loss, scales } = &mut self.work;
        if !task.tokens.start.is_multiple_of(CHUNK_TOKENS) {
            return Ok(());
        }
        examples.draw(settings, task.subsampling, task.tokens.start / CHUNK_TOKENS, batch)?;
        batch.count(weights, settings.sublinear)?;
        rows.clear();
        tables[0].find(batch.words.iter().copied(), rows.reserve(batch.words.len())?);
        let (bags, size) =
            (Bags { rows, ends: &batch.ends, cells: &batch.cells }, batch.sources.len());
        for block in [&mut *texts, &mut *pulls] {
            block.reshape(2 * size, *dim)?;
            block.clear();
        }
        bags.forward(on, texts);
        let loss = loss.of(on, &settings.levels, &batch.sources, texts, pulls)?.into();
        self.totals =
            LossTotals { loss, predictions: size as u64, tokens: batch.tokens.len() as u64 };

        let squares =
            Buffer::collect((0..2 * size).map(|at| dot(on, pulls.row(at), pulls.row(at))))?;
        let square = |&(text, weight): &(u32, f32)| weight * weight * squares[text as usize];
        scales.extend((0..rows.len()).map(|word| bags.cells_of(word).iter().map(square).sum()))?;
        let mean = scales.iter().sum::<f32>() / scales.len() as f32 + LEAST_SQUARE;
        scales.iter_mut().for_each(|sum| *sum = task.rates.start / (*sum + mean).sqrt());
        Ok(())
    }

    fn step(&mut self, _: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        let Work { batch, rows, pulls, scales, .. } = &mut self.work;
        let bags = Bags { rows: &rows[..scales.len()], ends: &batch.ends, cells: &batch.cells };
        bags.backward(self.kernel, scales, pulls);
        scales.clear();
        *totals += std::mem::take(&mut self.totals);
        0
    }
}

/// Keeps rounding errors from being scaled up to whole steps, in a batch with nothing to learn.
const LEAST_SQUARE: f32 = 1e-8;
