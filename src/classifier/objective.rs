//! Training: each epoch takes the examples in a new order, and trains them in batches.

use std::iter::repeat_n;
use std::mem::swap;
use std::ops::Range;
use std::sync::Arc;

use super::documents::Examples;
use crate::error::{Error, Result};
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::math::kernels::rows::{Span, Sums};
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::LossTotals;
use crate::train::objective::{Objective, Table, Worker};
use crate::train::replica::RowStore;
use crate::train::schedule::Task;
use crate::train::sgd::{Plan, SgdSettings};
use crate::train::stability::{Labelling, merge_compensation};
use crate::train::write_frequency::WriteFrequency;
use crate::word2vec::RowLists;
use crate::word2vec::batch::Batch;
use crate::word2vec::losses::noise::Recycling;
use crate::word2vec::losses::{BinaryLoss, Loss, LossSettings, OneVsAll};

/// A batch ends once it has this many input rows, which then stay in the cache until their update.
const BATCH_ROWS: usize = 768;
/// The row of the word that ends every text, which dropout spares.
const BIAS_ROW: u32 = 0;

#[derive(Clone, Debug)]
pub struct Settings {
    pub one_vs_all: Option<BinaryLoss>,
    /// The chance that a feature is left out of an example.
    pub dropout: f32,
    /// An example with more labels than this trains on a random run of them.
    pub most_labels: usize,
    /// For a quadratic loss, about the mean product of two examples' weights.
    pub overlap: Option<f64>,
    /// How many of the schedule's tokens an example counts as.
    pub example_tokens: usize,
    pub input_radius: f32,
    /// What the learning rate is multiplied by, for each table. The outputs' may be 0.
    pub input_rate: f32,
    pub output_rate: f32,
    pub losses: LossSettings,
    pub sgd: SgdSettings,
}

pub struct Labels {
    /// Each example's labels. Under one-vs-all it may have none.
    pub lists: RowLists,
    /// For each label in the lists: its probability, or the number to predict. Empty if all are 1.
    pub values: Buffer<f32>,
    /// Each example's weight. Empty if all are 1.
    pub weights: Buffer<f32>,
    pub counts: Buffer<u64>,
    /// The chance that two examples have the same label.
    pub same_label: f64,
    pub tree: Buffer<[i64; 2]>,
}

struct Classifier {
    settings: Settings,
    examples: Arc<Examples>,
    labels: RowLists,
    values: Buffer<f32>,
    /// The share of a step that each visit to an example takes. Empty if all take the whole.
    shares: Buffer<f32>,
    /// An epoch's visits to the examples. Files are often sorted by label.
    shuffled: Buffer<u32>,
    batch_examples: usize,
    most_rows: usize,
    losses: Vec<Box<dyn Loss>>,
}

/// `frequencies` says how many examples have each input row.
pub fn plan(
    mut settings: Settings,
    examples: Arc<Examples>,
    frequencies: &[u32],
    Labels { lists: labels, values, weights, counts, same_label, tree }: Labels,
) -> Result<Plan> {
    let count = examples.starts.len() - 1;
    if labels.starts.len() != count + 1
        || ![0, count].contains(&weights.len())
        || ![0, labels.rows.len()].contains(&values.len())
        || u32::try_from(count).is_err()
    {
        return Err(Error::Invalid("each example, of fewer than 2**32, needs its labels".into()));
    }
    let (mut shuffled, shares) = visits(count, weights)?;
    let losses: Vec<Box<dyn Loss>> = if let Some(binary) = settings.one_vs_all {
        let most_per_example = (0..count as u32).map(|at| labels.of(at).len()).max().unwrap_or(0);
        vec![Box::new(OneVsAll { targets: counts.len(), binary, most_per_example })]
    } else {
        settings.losses.build(&counts, &tree)?
    };
    let tokens = shuffled.len() * settings.example_tokens;
    let batch_examples =
        stabilize(&mut settings, same_label, counts.len(), (tokens, frequencies.len()));

    let tokens = (count * settings.example_tokens) as f64;
    let writes = WriteFrequency(Buffer::collect(frequencies.iter().map(|&n| n as f64 / tokens))?);
    let targets = WriteFrequency(Buffer::collect(counts.iter().map(|&n| n as f64 / tokens))?);
    let batches = count.div_ceil(batch_examples);
    let mut outputs = losses[0].table(&targets, batches as f64 / labels.rows.len() as f64)?;
    if settings.output_rate == 0.0 {
        outputs.writes.0.fill(0.0);
    }
    let tables = vec![Table { name: "inputs", radius: settings.input_radius, writes }, outputs];

    let sgd = settings.sgd.clone();
    Random::new(sgd.seed).fork(3).shuffle(&mut shuffled);
    let longest = examples.starts.windows(2).map(|bounds| bounds[1] - bounds[0]).max();
    let most_rows = BATCH_ROWS + longest.unwrap_or(0);
    let objective = Classifier {
        settings,
        examples,
        labels,
        values,
        shares,
        shuffled,
        batch_examples,
        most_rows,
        losses,
    };
    Ok(Plan::new(sgd, Box::new(objective), tables))
}

/// Lowers the workers and the input rate to what is stable, and gives the examples in a batch.
fn stabilize(
    settings: &mut Settings,
    same_label: f64,
    labels: usize,
    (tokens, features): (usize, usize),
) -> usize {
    let SgdSettings { learning_rate: rate, dim, deterministic, .. } = settings.sgd;
    let is_one_vs_all = settings.one_vs_all.is_some();
    let is_mean = settings.output_rate > 0.0;
    let run = Labelling { rate, labels, dim, same_label, is_mean, is_one_vs_all };
    if deterministic {
        settings.sgd.workers = run.most_replicas(settings.sgd.workers);
    }
    let mut most = run.most_examples(if deterministic { settings.sgd.workers } else { 1 });
    if let Some(overlap) = settings.overlap {
        settings.input_rate *= run.damping(settings.dropout.into()) as f32;
        let (alone, in_flight) = run.most_sharing(f64::from(settings.input_rate) * overlap);
        let threads = settings.sgd.threads(tokens, features + labels);
        let sharing = if deterministic { 1 } else { threads.count };
        most = most.min(alone).min(in_flight / sharing as f64);
    }
    (most as usize).clamp(1, MAX_EXAMPLES)
}

/// An epoch visits an example of weight w ⌈w⌉ times, each with w / ⌈w⌉ of a step, since one long
/// step would overshoot. This gives the visits, and those shares.
fn visits(count: usize, mut weights: Buffer<f32>) -> Result<(Buffer<u32>, Buffer<f32>)> {
    let mut visits = Buffer::with_capacity(count)?;
    for example in 0..count {
        let times = weights.get(example).map_or(1, |weight| weight.ceil() as usize);
        visits.extend(repeat_n(example as u32, times))?;
    }
    if visits.is_empty() || u32::try_from(visits.len()).is_err() {
        return Err(Error::Invalid("the weights must sum to between 0 and 2**32".into()));
    }
    weights.iter_mut().for_each(|weight| *weight /= weight.ceil().max(1.0));
    Ok((visits, weights))
}

impl Objective for Classifier {
    fn tokens(&self) -> usize {
        self.shuffled.len() * self.settings.example_tokens
    }

    /// Over fixed outputs the problem is convex, and its rate near the highest that one thread can
    /// take. Two tables that grow together from a small start are held back by merging.
    fn rate_factor(&self, replicas: usize) -> f64 {
        if self.settings.output_rate == 0.0 { 1.0 } else { merge_compensation(replicas) }
    }

    fn bytes(&self) -> (usize, usize) {
        let (shared, per_worker) = self.losses[0].bytes();
        let labels = self.labels.bytes() + 4 * (self.values.len() + self.shares.len());
        (shared + labels + 12 * self.shuffled.len(), per_worker + 32 * self.most_rows)
    }

    fn worker<'a>(&'a self, kernel: Kernel, scratch: SharedRows<'a>) -> Box<dyn Worker<'a> + 'a> {
        let mut batch = Batch::new(kernel, &self.losses, scratch.dim());
        batch.trains_outputs = self.settings.output_rate > 0.0;
        Box::new(ExampleWorker {
            model: self,
            batch,
            order: Order::default(),
            task: 0..0,
            taken: 0,
            rates: 0.0..0.0,
            random: Random::default(),
            present: Drawn::default(),
            next: Drawn::default(),
            rows: Vec::new(),
        })
    }
}

/// The permutation i -> (step · i + offset) mod count, which takes no memory for each epoch.
#[derive(Default)]
struct Order {
    step: u64,
    offset: u64,
    count: u64,
}

impl Order {
    fn new(count: usize, mut random: Random) -> Self {
        fn gcd(a: usize, b: usize) -> usize {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        let offset = random.below(count) as u64;
        let step = (random.below(count)..).find(|&step| gcd(step, count) == 1).unwrap_or(1);
        Self { step: step as u64, offset, count: count as u64 }
    }

    fn at(&self, place: usize) -> usize {
        ((self.step * place as u64 + self.offset) % self.count) as usize
    }
}

/// The examples of one batch, with the input rows that dropout left them.
#[derive(Default)]
struct Drawn {
    examples: Vec<u32>,
    spans: Vec<Span>,
    rows: Vec<u32>,
    weights: Vec<f32>,
}

struct ExampleWorker<'a> {
    model: &'a Classifier,
    batch: Batch<'a>,
    order: Order,
    /// The task's places in the epoch's order, and the first that is in neither batch.
    task: Range<usize>,
    taken: usize,
    rates: Range<f32>,
    random: Random,
    /// The next batch's rows are fetched while the present one trains.
    present: Drawn,
    next: Drawn,
    rows: Vec<Row<'a>>,
}

impl<'a> ExampleWorker<'a> {
    fn draw_next(&mut self, inputs: &RowStore<'a>) {
        let Classifier { settings, examples: all, shuffled, shares, .. } = self.model;
        let (all_rows, all_weights) = (&*all.rows, &*all.weights);
        let Drawn { examples, spans, rows, weights } = &mut self.next;
        examples.clear();
        spans.clear();
        rows.clear();
        weights.clear();
        let dropped = (f64::from(settings.dropout) * 2f64.powi(64)) as u64;
        let most = self.model.batch_examples;
        while self.taken < self.task.end && examples.len() < most && rows.len() < BATCH_ROWS {
            let (example, first) = (shuffled[self.order.at(self.taken)], rows.len());
            self.taken += 1;
            // A loss moves its output rows by whole steps, so there a share is a chance.
            if let Some(&share) = shares.get(example as usize)
                && settings.output_rate > 0.0
                && self.random.bits() > (f64::from(share) * 2f64.powi(64)) as u64
            {
                continue;
            }
            let own = all.starts[example as usize]..all.starts[example as usize + 1];
            rows.extend_from_slice(&all_rows[own.clone()]);
            weights.extend_from_slice(&all_weights[own]);
            if dropped > 0 {
                let mut end = first;
                for at in first..rows.len() {
                    (rows[end], weights[end]) = (rows[at], weights[at]);
                    end += usize::from((self.random.bits() >= dropped) | (rows[end] == BIAS_ROW));
                }
                rows.truncate(end);
                weights.truncate(end);
                let scale = 1.0 / (1.0 - settings.dropout);
                for (weight, &row) in weights[first..].iter_mut().zip(&rows[first..]) {
                    *weight *= if row == BIAS_ROW { 1.0 } else { scale };
                }
            }
            examples.push(example);
            spans.push(Span::new(first..rows.len(), 1.0));
        }
        self.batch.queue().extend(inputs.locate_each(rows.iter().copied()));
    }
}

impl<'a> Worker<'a> for ExampleWorker<'a> {
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()> {
        let Classifier { settings, shuffled, most_rows, .. } = self.model;
        // A step cannot report a failure, so the room that it may need is taken before the first.
        if self.rows.capacity() < *most_rows {
            for drawn in [&mut self.present, &mut self.next] {
                drawn.rows = Buffer::with_capacity(*most_rows)?.into_vec();
                drawn.weights = Buffer::with_capacity(*most_rows)?.into_vec();
            }
            self.rows = Buffer::with_capacity(*most_rows)?.into_vec();
        }
        let place = |token: usize| token.div_ceil(settings.example_tokens);
        self.task = place(task.tokens.start)..place(task.tokens.end);
        (self.taken, self.rates) = (self.task.start, task.rates.clone());
        self.order = Order::new(shuffled.len(), task.subsampling);
        self.random = task.random.fork(0);
        self.batch.reseed(task.random.fork(1), Recycling::NONE);
        self.draw_next(&tables[0]);
        Ok(())
    }

    fn step(&mut self, tables: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        let Classifier { settings, labels, values, shares, .. } = self.model;
        let (inputs, outputs) = tables.split_first_mut().expect("there are two tables");
        swap(&mut self.present, &mut self.next);
        let done = self.taken - self.present.examples.len() - self.task.start;
        let done = done as f32 / self.task.len().max(1) as f32;
        let rate = self.rates.start + (self.rates.end - self.rates.start) * done;
        let left = self.task.end - self.taken;
        self.draw_next(inputs);

        let Drawn { examples, spans, rows, weights } = &self.present;
        // The loss takes one rate, which the gradients then hold.
        let factor = if self.batch.trains_outputs { settings.output_rate } else { 1.0 };
        let mut trained = [Span::new(0..0, 1.0); MAX_EXAMPLES];
        for ((&example, span), trained) in examples.iter().zip(spans).zip(&mut trained) {
            let own = labels.of(example);
            let count = own.len().min(settings.most_labels);
            let first = self.random.below(own.len() - count + 1);
            self.batch.push(&own[first..][..count]);
            if !values.is_empty() {
                let first = first + labels.starts[example as usize] as usize;
                self.batch.values.extend_from_slice(&values[first..][..count]);
            }
            let share = shares.get(example as usize).filter(|_| !self.batch.trains_outputs);
            *trained =
                Span { scale: share.unwrap_or(&1.0) * settings.input_rate / factor, ..*span };
        }
        self.rows.clear();
        inputs.find(rows.iter().copied(), &mut self.rows);
        let sums = Sums { rows: &self.rows, weights, spans };
        let trained = Sums { spans: &trained[..spans.len()], ..sums };
        *totals += self.batch.train(&sums, &trained, outputs, rate * factor);
        totals.tokens += examples.len() as u64;
        left * settings.example_tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_takes_each_example_once() {
        for count in 1..200 {
            let order = Order::new(count, Random::new(count as u64));
            let mut seen: Vec<_> = (0..count).map(|place| order.at(place)).collect();
            seen.sort_unstable();
            assert!(seen.into_iter().eq(0..count));
        }
    }
}
