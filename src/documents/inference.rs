//! Vectors for new texts: the steps of training, with every other row held still.
//!
//! A text's vector does not depend on the texts beside it. Those of a batch start together, every
//! example has the same number of targets, and the noise and the window of a step depend on its
//! number alone. So each text meets the noise that it would meet by itself.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::examples::{DM_BATCHES, Dm, Examples, Stretch, Text, reach, targets_at_once};
use crate::error::{Error, Result};
use crate::math::kernels::panel::{MAX_EXAMPLES, Panel};
use crate::math::matrix::Matrix;
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::{self, Buffer, Held};
use crate::parallel::{self, ThreadPool};
use crate::train::replica::{Replica, RowStore};
use crate::train::stability::MOST_PUSHES;
use crate::train::threads::Threads;
use crate::word2vec::batch::Batch;
use crate::word2vec::losses::Loss;
use crate::word2vec::losses::noise::Recycling;
use crate::word2vec::subsampling::{SubsampledChunk, Subsampler, keep_chance};
use crate::word2vec::{Model, Settings, Stream};

/// The learning rate falls linearly over each text's epochs.
pub struct InferenceSchedule {
    pub epochs: usize,
    pub rates: Range<f32>,
}

/// A trained model.
pub struct Inference {
    settings: Settings,
    kept: Buffer<f64>,
    losses: Vec<Box<dyn Loss>>,
    tables: Vec<Matrix>,
}

impl Inference {
    /// `tables` are the words' input rows, for DM alone, and then one for each loss.
    pub fn new(
        settings: Settings,
        counts: &[u64],
        tree: &[[i64; 2]],
        tables: Vec<Matrix>,
    ) -> Result<Self> {
        let (total, losses) = (counts.iter().sum(), settings.losses.build(counts, tree)?);
        if tables.len() != losses.len() + usize::from(settings.model != Model::Skipgram)
            || tables.iter().any(|table| table.dim() != settings.sgd.dim)
        {
            return Err(Error::Invalid("the model's tables do not fit its options".into()));
        }
        let kept = Buffer::collect(counts.iter().map(|&c| keep_chance(c, total, settings.sample)))?;
        Ok(Self { settings, kept, losses, tables })
    }

    /// A row for each document. Every end of a document must also be the end of a sentence.
    pub fn infer(
        &mut self,
        kernel: Kernel,
        pool: &ThreadPool,
        (stream, ends): (&Stream, &[u64]),
        schedule: InferenceSchedule,
    ) -> Result<Matrix> {
        let tokens = |at: usize| if at == 0 { 0 } else { ends[at - 1] as usize }..ends[at] as usize;
        // Texts of like length end together, which keeps their batches full.
        let mut order = Buffer::collect((0..ends.len()).filter(|&at| !tokens(at).is_empty()))?;
        order.sort_unstable_by_key(|&at| Reverse(tokens(at).len()));

        let Self { settings, kept, losses, tables } = self;
        let dm = (settings.model != Model::Skipgram).then(|| Dm {
            batches: DM_BATCHES,
            run: Dm::longest_run(schedule.rates.start.into(), 0.0).unwrap_or(DM_BATCHES),
            is_mean: settings.model == Model::CbowMean,
            trains_words: false,
        });
        let (words, most) = dm
            .map_or((targets_at_once(losses), MAX_EXAMPLES), |dm| (dm.run, dm.examples() / dm.run));
        let size = order.len().div_ceil(pool.workers()).clamp(1, most);
        let (mut vectors, next) =
            (Matrix::zeros(ends.len(), settings.sgd.dim)?, AtomicUsize::new(0));
        let (rows, threads) = (vectors.share(), Threads::plan(1, false, 0, 0, 0));
        let replicas = |_| {
            tables
                .iter()
                .map(|table| Replica::new((table.rows(), table.dim()), 0, &threads))
                .collect()
        };
        let replicas = (0..pool.workers().min(order.len())).map(replicas);
        let replicas: Vec<Vec<Replica>> = replicas.collect::<Result<_>>()?;
        let shared: Vec<SharedRows> = tables.iter_mut().map(Matrix::share).collect();
        let subsampler = Subsampler::new(&stream.rows, kept)?;
        let call = Call { settings, subsampler, schedule, dm, words, pool };
        parallel::for_each(replicas, |mut replicas| {
            memory::require(Panel::bytes(call.settings.sgd.dim))?;
            let stores = replicas.iter_mut().zip(&shared).map(|(own, &all)| own.open(kernel, all));
            let mut stores: Vec<_> = stores.collect();
            let mut batch = Batch::new(kernel, losses, call.settings.sgd.dim);
            batch.trains_outputs = false;
            while let Some(group) = order.chunks(size).nth(next.fetch_add(1, Relaxed)) {
                let texts = group.iter().map(|&at| NewText::new(stream, tokens(at), rows.row(at)));
                call.fit(texts.collect::<Result<_>>()?, &mut batch, &mut stores)?;
                pool.advance(group.iter().map(|&at| tokens(at).len() as u64).sum());
            }
            Ok(())
        })?;
        Ok(vectors)
    }
}

/// What the threads of one call share.
struct Call<'c> {
    settings: &'c Settings,
    subsampler: Subsampler,
    schedule: InferenceSchedule,
    dm: Option<Dm>,
    /// How many words of each text a step predicts.
    words: usize,
    pool: &'c ThreadPool,
}

impl Call<'_> {
    fn random(&self) -> Random {
        Random::new(self.settings.sgd.seed).fork(4)
    }

    fn fit<'a>(
        &self,
        mut texts: Vec<NewText<'a>>,
        batch: &mut Batch<'a>,
        tables: &mut [RowStore<'a>],
    ) -> Result<()> {
        let (inputs, outputs) = tables.split_at_mut(usize::from(self.dm.is_some()));
        let (mut examples, mut radii) = (Examples::default(), self.random().fork(0).fork(0));
        batch.reseed(self.random().fork(0), Recycling::NONE);
        loop {
            self.pool.check()?;
            let reach = self.settings.draw_reach(&mut radii);
            for text in &mut texts {
                if !text.advance(self, inputs.first_mut())? {
                    continue;
                }
                let rate = text.rate(&self.schedule);
                if self.dm.is_none() {
                    text.push_words(self, rate, &mut examples)?;
                } else {
                    text.push_runs(self, (reach, rate), &mut inputs[0], &mut examples)?;
                }
                text.prefetch(self, batch, outputs);
            }
            if examples.targets.is_empty() {
                return Ok(());
            }
            // Each text has a rate of its own, which scales its gradient.
            examples.train(self.dm, batch, outputs, 1.0);
        }
    }
}

/// A text, and how far its training has got.
struct NewText<'a> {
    /// The text alone, so that its positions, on which subsampling depends, count from 0.
    stream: Stream,
    row: Row<'a>,
    epochs_begun: usize,
    chunk: SubsampledChunk,
    text: Text<'a>,
    stretch: Stretch,
    next: usize,
}

impl<'a> NewText<'a> {
    fn new(all: &Stream, tokens: Range<usize>, row: Row<'a>) -> Result<Self> {
        let (ends, start) = (&*all.sentence_ends, tokens.start as u64);
        let ends = ends[ends.partition_point(|&end| end <= start)..].iter();
        let ends = ends.take_while(|&&end| end <= tokens.end as u64).map(|end| end - start);
        let stream = Stream {
            sentence_ends: Held::new(Buffer::collect(ends)?),
            ids: Held::new(Buffer::copy_of(&all.ids[tokens])?),
            rows: Buffer::new(),
        };
        let (chunk, text, stretch) = Default::default();
        Ok(Self { stream, row, epochs_begun: 0, chunk, text, stretch, next: 0 })
    }

    /// Moves on to a word to predict, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self, call: &Call, mut inputs: Option<&mut RowStore<'a>>) -> Result<bool> {
        while self.stretch.centres.is_empty() {
            if let Some(stretch) = self.text.stretches.get(self.next) {
                (self.stretch, self.next) = (stretch.clone(), self.next + 1);
            } else if self.epochs_begun < call.schedule.epochs {
                self.begin_epoch(call, inputs.as_deref_mut())?;
            } else {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn begin_epoch(&mut self, call: &Call, inputs: Option<&mut RowStore<'a>>) -> Result<()> {
        self.epochs_begun += 1;
        let (random, tokens) =
            (call.random().fork(self.epochs_begun as u64), self.stream.ids.len());
        let (subsampler, reach) = (&call.subsampler, reach(call.settings));
        self.chunk.load(&self.stream, subsampler, 0..tokens, reach, random.fork(0))?;
        // Subsampling may leave no stretch to take the place of the last epoch's.
        (self.stretch, self.next) = Default::default();
        self.text.clear();
        self.text.append(&self.chunk, 0..1, inputs)
    }

    fn rate(&self, InferenceSchedule { epochs, rates }: &InferenceSchedule) -> f32 {
        let within = self.stretch.centres.start as f32 / self.text.words.len() as f32;
        let done = ((self.epochs_begun - 1) as f32 + within) / *epochs as f32;
        rates.start + (rates.end - rates.start) * done
    }

    /// Queues the rows of the next step, as far as this epoch has it.
    #[inline(always)]
    fn prefetch(&self, call: &Call, batch: &mut Batch<'a>, outputs: &[RowStore<'a>]) {
        let (Text { words, rows, .. }, next) = (&self.text, self.stretch.centres.start);
        batch.prefetch(&words[next..words.len().min(next + call.words)], outputs);
        let entering = rows.get(next + call.settings.reach.1..).unwrap_or_default();
        batch.queue().extend(entering.iter().take(call.words).copied());
    }

    /// Past its end a text takes no gradient, but keeps its place.
    #[inline(always)]
    fn push_runs(
        &mut self,
        call: &Call,
        (reach, rate): ((usize, usize), f32),
        inputs: &mut RowStore<'a>,
        examples: &mut Examples<'a>,
    ) -> Result<()> {
        let full = examples.targets.len() + call.words;
        while examples.targets.len() < full && self.advance(call, Some(inputs))? {
            let wanted = (full - examples.targets.len(), reach);
            examples.push_run((&self.text, &mut self.stretch), wanted, (&[self.row], rate));
        }
        examples.repeat_last_word(full);
        Ok(())
    }

    /// An example runs on into the next epoch. The last one is filled up by repeating its words,
    /// and its step is cut to make up for that.
    #[inline(always)]
    fn push_words(&mut self, call: &Call, rate: f32, examples: &mut Examples<'a>) -> Result<()> {
        let (start, wanted) = (self.stretch.centres.start, call.words);
        if self.stretch.centres.len() >= wanted {
            self.stretch.centres.start += wanted;
            examples.push_words(self.row, &self.text.words[start..start + wanted], rate);
            return Ok(());
        }
        let (mut words, mut found) = ([0; MOST_PUSHES], 0);
        while found < wanted && self.advance(call, None)? {
            words[found] = self.text.words[self.stretch.centres.start];
            (found, self.stretch.centres.start) = (found + 1, self.stretch.centres.start + 1);
        }
        (found..wanted).for_each(|at| words[at] = words[at - found]);
        examples.push_words(self.row, &words[..wanted], rate * found as f32 / wanted as f32);
        Ok(())
    }
}
