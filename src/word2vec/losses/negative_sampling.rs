//! Negative sampling: tell each target from noise words, by logistic regression.
//!
//! A window's rows, or a batch's examples, share their noise words, which makes most of the work one matrix product.
//! An example with n targets is owed n · `negative` draws. The batch draws K, about the mean of what
//! its examples are owed, and weights each by n · `negative` / K, so the expected gradient is the same.

use super::alias::{AliasTable, chances};
use super::noise::MOST_DRAWS;
use super::{Examples, Loss, Prediction, Scratch, WindowLoss, even_part};
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::activation::logistic;
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::math::kernels::tile::{MAX_SHARED, Tile};
use crate::math::kernels::window::Window;
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::memory::Buffer;
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::stability::MOST_PUSHES;
use crate::train::write_frequency::WriteFrequency;

const MANY_WORDS: usize = 1024;

pub struct NegativeSampling {
    negative: usize,
    chances: Buffer<f64>,
    sampler: AliasTable,
}

impl NegativeSampling {
    pub fn new(counts: &[u64], negative: usize, exponent: f64) -> Result<Self> {
        let chances = chances(counts, exponent)?;
        Ok(Self { negative, sampler: AliasTable::new(&chances)?, chances })
    }
}

impl Loss for NegativeSampling {
    fn table(&self, targets: &WriteFrequency, batches: f64) -> Result<Table> {
        let draws = targets.total() * self.negative as f64 * batches;
        let writes = targets.0.iter().zip(&self.chances).map(|(own, chance)| own + draws * chance);
        Ok(Table {
            name: "contexts",
            radius: 0.0,
            writes: WriteFrequency(Buffer::collect(writes)?),
        })
    }

    fn most_targets(&self) -> usize {
        (MOST_DRAWS / self.negative).clamp(1, MOST_PUSHES)
    }

    fn on_windows(&self) -> Option<&dyn WindowLoss> {
        Some(self)
    }

    fn bytes(&self) -> (usize, usize) {
        (2 * size_of_val(&self.chances[..]), 0)
    }

    fn prefetch<'a>(&self, targets: &[u32], table: &RowStore<'a>, queue: &mut PrefetchQueue<'a>) {
        queue.extend(table.locate_each(targets.iter().copied()));
    }

    fn train<'a>(
        &self,
        examples: &mut Examples,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) -> f32 {
        let &mut Examples { kernel, targets, ends, rate, trains_outputs, .. } = examples;
        let Scratch { noise, outputs, queue, .. } = scratch;
        outputs.clear();
        table.find(targets.iter().copied(), outputs);
        let (mut counts, mut starts) = (Line::default(), [0; MAX_EXAMPLES]);
        let (mut most, mut start) = (0, 0);
        for ((count, own_start), &end) in counts.0.iter_mut().zip(&mut starts).zip(ends) {
            (*count, *own_start) = ((end - start) as i32 as f32, start);
            (most, start) = (most.max(end - start), end);
        }
        let mean_owed = (targets.len() * self.negative).div_ceil(ends.len());
        let draws = mean_owed.max((most * self.negative).div_ceil(2)).max(most);
        let weight = self.negative as f32 / draws as f32;
        let mut trials = [Line(counts.0.map(|count| count * weight)); 2];

        // Tile j has each example's target j, and its part of the noise.
        let (tiles, mut undrawn, mut loss) = (most.max(draws.div_ceil(MAX_SHARED)), draws, 0.0);
        let (mut cells, mut picked) =
            ([Line::default(); MAX_SHARED + 1], [Row::EMPTY; MAX_EXAMPLES]);
        for j in 0..tiles {
            let count = (undrawn as u32 / (tiles - j) as u32) as usize;
            undrawn -= count;
            let has_targets = j < most;
            let own = match outputs.first_chunk() {
                _ if !has_targets => None,
                Some(rows) if most == 1 => Some(rows),
                // An example that has run out takes any row, with no trials.
                _ => {
                    for (row, start) in picked.iter_mut().zip(&starts) {
                        *row = outputs[(start + j).min(outputs.len() - 1)];
                    }
                    Some(&picked)
                }
            };
            for (trial, &count) in trials[1].0.iter_mut().zip(&counts.0) {
                *trial = f32::from((j as i32 as f32) < count);
            }
            let shared = &noise.take(count, &self.sampler, table, queue)[..count];
            let tile = Tile::new(own, shared);
            let cells = &mut cells[..tile.lines()];
            tile.score(kernel, examples.panel, cells, queue);
            let positives = &trials[1..][..usize::from(has_targets)];
            loss += logistic(kernel, cells, positives, &trials, rate);
            tile.update(kernel, examples.panel, cells, trains_outputs, queue);
        }
        loss
    }
}

impl WindowLoss for NegativeSampling {
    fn keeps_apart(&self) -> bool {
        self.chances.len() >= MANY_WORDS
    }

    fn add_windows<'a>(
        &self,
        predictions: &[Prediction],
        table: &mut RowStore<'a>,
        Scratch { noise, outputs, windows, queue, .. }: &mut Scratch<'a>,
    ) {
        for (inputs, target) in predictions {
            let (mut first, mut labels, mut remaining) = (outputs.len(), 1, 1 + self.negative);
            outputs.push(table.row(*target));
            while remaining > 0 {
                let count = even_part(remaining, MOST_PUSHES);
                let noise = noise.take(count - labels as usize, &self.sampler, table, queue);
                // A copy of a fixed length is quicker.
                match count <= MOST_PUSHES / 2 {
                    true => outputs.extend_from_slice(&noise[..MOST_PUSHES / 2]),
                    false => outputs.extend_from_slice(&noise[..MOST_PUSHES]),
                }
                outputs.truncate(first + count);
                windows.push(Window {
                    inputs: inputs.clone(),
                    outputs: first..first + count,
                    labels,
                });
                (first, labels, remaining) = (first + count, 0, remaining - count);
            }
        }
    }
}
