//! From subsampled text to the examples of a batch, for training and for inference alike.

use std::ops::Range;

use crate::error::Result;
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::math::kernels::rows::{Span, Sums};
use crate::math::kernels::sliding::{Run, Runs};
use crate::math::shared::Row;
use crate::memory::Buffer;
use crate::train::LossTotals;
use crate::train::replica::RowStore;
use crate::train::stability::{MOST_PUSHES, most_pushes};
use crate::word2vec::batch::Batch;
use crate::word2vec::losses::Loss;
use crate::word2vec::subsampling::SubsampledChunk;
use crate::word2vec::{Model, Settings};

/// How many words a tag predicts at once in DBOW. They all push it from the same start, and a
/// batch may have two pieces of its document.
pub fn targets_at_once(losses: &[Box<dyn Loss>]) -> usize {
    losses.iter().map(|loss| loss.most_targets()).fold(MOST_PUSHES / 2, usize::min)
}

/// DBOW has no windows.
pub fn reach(settings: &Settings) -> (usize, usize) {
    if settings.model == Model::Skipgram { (0, 0) } else { settings.reach }
}

/// Words of one document that are yet to be predicted, as positions in a [`Text`].
#[derive(Clone, Default)]
pub struct Stretch {
    pub centres: Range<usize>,
    /// How far their windows may reach.
    pub sentence: Range<usize>,
    pub tags: Range<usize>,
}

/// Subsampled stretches, end to end.
#[derive(Default)]
pub struct Text<'a> {
    pub words: Buffer<u32>,
    /// For DM, each word's input row.
    pub rows: Buffer<Row<'a>>,
    pub stretches: Buffer<Stretch>,
}

impl<'a> Text<'a> {
    pub fn clear(&mut self) {
        self.words.clear();
        self.rows.clear();
        self.stretches.clear();
    }

    /// Adds a chunk of one document. With the words' `inputs`, each sentence is a stretch.
    pub fn append(
        &mut self,
        chunk: &SubsampledChunk,
        tags: Range<usize>,
        inputs: Option<&mut RowStore<'a>>,
    ) -> Result<()> {
        let origin = self.words.len();
        self.words.extend_from_slice(&chunk.words)?;
        let mut ends = &[chunk.words.len()][..];
        if let Some(inputs) = inputs {
            inputs.find(chunk.words.iter().copied(), self.rows.reserve(chunk.words.len())?);
            ends = &chunk.ends;
        }
        let mut start = 0;
        for &end in ends {
            let centres =
                origin + start.max(chunk.centres.start)..origin + end.min(chunk.centres.end);
            if !centres.is_empty() {
                let sentence = origin + start..origin + end;
                self.stretches.push(Stretch { centres, sentence, tags: tags.clone() })?;
            }
            start = end;
        }
        Ok(())
    }
}

/// The examples of one step: a batch of DBOW, or several of DM.
#[derive(Default)]
pub struct Examples<'a> {
    pub targets: Vec<u32>,
    tags: Vec<Row<'a>>,
    /// For DBOW, where each example's targets end, and its tag with two scales.
    ends: Vec<usize>,
    inputs: Vec<Span>,
    trained: Vec<Span>,
    /// For DM.
    runs: Vec<Run>,
    rows: Vec<Row<'a>>,
}

/// The most batches in a step of DM.
pub const DM_BATCHES: usize = 4;

/// How DM's examples are trained.
#[derive(Clone, Copy)]
pub struct Dm {
    /// How many batches a step has, and the most consecutive words that it takes from a stretch.
    pub batches: usize,
    pub run: usize,
    pub is_mean: bool,
    pub trains_words: bool,
}

impl Dm {
    /// The longest run of words that may push their document's tag, if any. Each other example of
    /// the step pushes it too, with the chance `shared`.
    pub fn longest_run(rate: f64, shared: f64) -> Option<usize> {
        let others = (DM_BATCHES * MAX_EXAMPLES) as f64 * shared;
        let runs = [4, 2, 1].map(|laps| laps * DM_BATCHES);
        runs.into_iter().find(|&run| run as f64 + others <= most_pushes(rate))
    }

    pub fn examples(self) -> usize {
        self.batches * MAX_EXAMPLES
    }
}

impl<'a> Examples<'a> {
    /// DBOW: a tag predicts some words. It takes `scale` times its gradient.
    #[inline(always)]
    pub fn push_words(&mut self, tag: Row<'a>, words: &[u32], scale: f32) {
        self.targets.extend_from_slice(words);
        self.ends.push(self.targets.len());
        let row = self.tags.len()..self.tags.len() + 1;
        self.tags.push(tag);
        self.inputs.push(Span::new(row.clone(), 1.0));
        self.trained.push(Span::new(row, scale));
    }

    /// DM: each of the stretch's next words, up to `most`, is predicted by its neighbours and the
    /// tags, which take `tag_scale` times their gradient.
    #[inline(always)]
    pub fn push_run(
        &mut self,
        (text, stretch): (&Text<'a>, &mut Stretch),
        (most, reach): (usize, (usize, usize)),
        (tags, tag_scale): (&[Row<'a>], f32),
    ) {
        let (start, end) =
            (stretch.centres.start, stretch.centres.end.min(stretch.centres.start + most));
        stretch.centres.start = end;
        let first = start.saturating_sub(reach.0).max(stretch.sentence.start);
        let (origin, first_tag) = (self.rows.len(), self.tags.len());
        self.targets.extend(text.words[start..end].iter().copied());
        self.rows.extend_from_slice(&text.rows[first..stretch.sentence.end.min(end + reach.1)]);
        self.tags.extend(tags.iter().copied());
        let centres = origin + start - first..origin + end - first;
        let (sentence, tags) = (origin..self.rows.len(), first_tag..self.tags.len());
        self.runs.push(Run { centres, sentence, reach, tags, tag_scale });
    }

    /// Fills DM's step up to `count` examples, with ones that have no tags.
    pub fn repeat_last_word(&mut self, count: usize) {
        while self.targets.len() < count {
            let last = self.runs.last().expect("there is a run").clone();
            self.runs.push(Run {
                centres: last.centres.end - 1..last.centres.end,
                tags: 0..0,
                ..last
            });
            self.targets.extend_from_within(self.targets.len() - 1..);
        }
    }

    /// Takes one step, and forgets the examples.
    pub fn train(
        &mut self,
        dm: Option<Dm>,
        batch: &mut Batch<'a>,
        outputs: &mut [RowStore<'a>],
        rate: f32,
    ) -> LossTotals {
        let totals = if let Some(Dm { batches, is_mean, trains_words: trains_rows, .. }) = dm {
            let Self { runs, rows, tags, targets, .. } = self;
            batch.train_runs(
                &Runs { runs, rows, tags, batches, is_mean, trains_rows },
                targets,
                outputs,
                rate,
            )
        } else {
            batch.push_all(&self.targets, &self.ends);
            let sums = |spans| Sums { rows: &self.tags, weights: &[], spans };
            batch.train(&sums(&self.inputs), &sums(&self.trained), outputs, rate)
        };
        self.targets.clear();
        self.tags.clear();
        self.ends.clear();
        self.inputs.clear();
        self.trained.clear();
        self.runs.clear();
        self.rows.clear();
        totals
    }
}
