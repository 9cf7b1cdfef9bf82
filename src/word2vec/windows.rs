//! The loop: a window slides over a chunk, and each centre with its neighbours makes an example.
//!
//! Centres are taken a segment at a time. The segment's input rows are found once, its examples are
//! trained a few at a time, and meanwhile the next segment's rows are fetched.

use std::mem::take;
use std::ops::Range;

use super::batch::Batch;
use super::inputs::{Composition, Inputs};
use super::losses::{Loss, Window, Windows, even_part};
use super::shape::{Form, Shape};
use super::subsampling::{Stream, SubsampledChunk, Subsampler};
use super::{Model, Settings};
use crate::error::Result;
use crate::math::kernels::panel::{MAX_BATCHES, MAX_EXAMPLES};
use crate::math::kernels::rows::{Span, Sums};
use crate::math::kernels::sliding::{Run, Runs};
use crate::math::random::Random;
use crate::math::shared::SharedRows;
use crate::math::simd::Kernel;
use crate::train::LossTotals;
use crate::train::objective::Worker;
use crate::train::replica::RowStore;
use crate::train::schedule::Task;
use crate::train::stability::{allows_running_sums, rate_for_repeats};

/// What all workers read.
pub struct Word2Vec {
    pub settings: Settings,
    pub stream: Stream,
    pub subsampler: Subsampler,
    pub composition: Composition,
    pub losses: Vec<Box<dyn Loss>>,
    pub shape: Shape,
}

impl Word2Vec {
    /// How far before and after a centre the inputs of its examples lie.
    pub fn input_reach(&self) -> (usize, usize) {
        if self.shape.form == Form::CentrePredictsNeighbours { (0, 0) } else { self.settings.reach }
    }
}

pub struct WindowWorker<'a> {
    kernel: Kernel,
    model: &'a Word2Vec,
    inputs: Inputs<'a>,
    batch: Batch<'a>,
    chunk: SubsampledChunk,
    /// The task's length in tokens, and its learning rates.
    tokens: usize,
    rates: Range<f32>,
    radii: Random,
    /// The segment's centres, and the sentence of the first.
    segment: Range<usize>,
    sentence: usize,
    /// The segment's centres in each sentence, as positions in the stretch of inputs.
    runs: Vec<Run>,
    /// Their words, if the segment is trained by running sums and in one step.
    centres: Vec<u32>,
    /// Otherwise its windows that have neighbours left to train on, and the next one to take.
    windows: Vec<Window>,
    next: usize,
    /// Counted only if it is trained in batches.
    repeats: Repeats,
}

impl<'a> WindowWorker<'a> {
    pub fn new(model: &'a Word2Vec, kernel: Kernel, scratch: SharedRows<'a>) -> Self {
        Self {
            kernel,
            model,
            inputs: Inputs::new(kernel, &model.composition, scratch),
            batch: Batch::new(kernel, &model.losses, scratch.dim()),
            chunk: SubsampledChunk::default(),
            tokens: 0,
            rates: 0.0..0.0,
            radii: Random::default(),
            segment: 0..0,
            sentence: 0,
            runs: Vec::new(),
            centres: Vec::new(),
            windows: Vec::new(),
            next: 0,
            repeats: Repeats::default(),
        }
    }

    /// The segment that follows.
    fn after(&self, segment: &Range<usize>) -> Range<usize> {
        segment.end..self.chunk.centres.end.min(segment.end + self.model.shape.segment)
    }

    /// The positions of a segment's inputs.
    fn stretch(&self, segment: &Range<usize>) -> Range<usize> {
        let (before, after) = self.model.input_reach();
        segment.start.saturating_sub(before)..(segment.end + after).min(self.chunk.words.len())
    }

    fn begin_segment(&mut self, tables: &mut [RowStore<'a>]) {
        self.segment = self.after(&self.segment);
        self.find_examples();
        let (words, next) = (&self.chunk.words, self.after(&self.segment));
        let (stretch, found) = (self.stretch(&self.segment), self.stretch(&next).end);
        let (input_tables, outputs) = tables.split_at_mut(self.model.composition.tables());
        self.inputs.leave(stretch.start, self.batch.queue());
        self.batch.queue().fetch_all();
        self.inputs.look_ahead(words, found, input_tables, self.batch.queue());
        // Where the neighbours are the targets, they run ahead of the centres.
        let lead = self.model.settings.reach.1 - self.model.input_reach().1;
        let targets = words.get(next.start + lead.min(next.len())..).unwrap_or_default();
        self.batch.prefetch(&targets[..next.len().min(targets.len())], outputs);
        self.inputs.enter(stretch.end, self.batch.queue());
    }

    fn find_examples(&mut self) {
        let (shape, reach) = (self.model.shape, self.model.settings.draw_reach(&mut self.radii));
        let skipped = self.chunk.ends[self.sentence..].iter();
        self.sentence += skipped.take_while(|&&end| end <= self.segment.start).count();
        self.windows.clear();
        self.centres.clear();
        self.next = 0;
        if shape.form != Form::NeighboursPredictCentre {
            self.repeats = Repeats::count(&self.chunk.words[self.segment.clone()]);
        }
        let pushes = (reach.0 + reach.1) as f32 * self.repeats.mean;
        if shape.form == Form::WindowPredictsCentre
            && shape.stride <= MAX_BATCHES
            && allows_running_sums(self.rate().into(), pushes.into())
        {
            return self.find_runs(reach);
        }
        for first in self.segment.clone().take(shape.stride) {
            let reach = if first == self.segment.start {
                reach
            } else {
                self.model.settings.draw_reach(&mut self.radii)
            };
            self.find_windows(first, reach);
        }
    }

    fn find_runs(&mut self, reach: (usize, usize)) {
        let (SubsampledChunk { words, ends, .. }, stretch) =
            (&self.chunk, self.stretch(&self.segment));
        let mut opening = if self.sentence == 0 { 0 } else { ends[self.sentence - 1] };
        self.runs.clear();
        for &closing in &ends[self.sentence..] {
            // The first or last word of a sentence has no neighbours if windows reach only one way.
            let start = self.segment.start.max(opening + usize::from(reach.1 == 0));
            let end = self.segment.end.min(closing.saturating_sub(usize::from(reach.0 == 0)));
            if start < end && closing - opening > 1 {
                self.centres.extend_from_slice(&words[start..end]);
                let centres = start - stretch.start..end - stretch.start;
                let sentence = opening.saturating_sub(stretch.start)..closing - stretch.start;
                self.runs.push(Run { centres, sentence, reach, tags: 0..0, tag_scale: 0.0 });
            }
            if closing >= self.segment.end {
                break;
            }
            opening = closing;
        }
    }

    /// Those a stride apart, from this centre.
    fn find_windows(&mut self, mut centre: usize, (before, after): (usize, usize)) {
        let (ends, mut sentence) = (&self.chunk.ends, self.sentence);
        while centre < self.segment.end {
            while ends[sentence] <= centre {
                sentence += 1;
            }
            let opening = if sentence == 0 { 0 } else { ends[sentence - 1] };
            let first = centre.saturating_sub(before).max(opening);
            let count = (centre + after + 1).min(ends[sentence]) - first - 1;
            if count > 0 {
                self.windows.push(Window { centre, first, count });
            }
            centre += self.model.shape.stride;
        }
    }

    /// Each centre predicts its neighbours, or as many of them as an example may have.
    fn skipgram(&mut self, taken: Range<usize>, outputs: &mut [RowStore<'a>]) -> LossTotals {
        let (rate, most, words) = (self.rate(), self.model.shape.targets, &self.chunk.words);
        let origin = self.inputs.origin();
        let mut spans = [Span::new(0..0, 1.0); MAX_EXAMPLES];
        for (window, span) in self.windows[taken.clone()].iter_mut().zip(&mut spans) {
            let Window { centre, first, count } = *window;
            let now = even_part(count, most);
            let before = centre.saturating_sub(first).min(now);
            let rest = first + before + usize::from(first + before == centre);
            self.batch.push_parts(&words[first..][..before], &words[rest..][..now - before]);
            *window = Window { centre, first: rest + now - before, count: count - now };
            *span = Span::new(centre - origin..centre - origin + 1, 1.0);
        }
        let centres = Sums { rows: self.inputs.rows(), weights: &[], spans: &spans[..taken.len()] };
        self.batch.train(&centres, &centres, outputs, rate)
    }

    /// Each neighbour predicts the centre.
    fn skipgram_by_target(
        &mut self,
        taken: Range<usize>,
        outputs: &mut [RowStore<'a>],
    ) -> LossTotals {
        let (kernel, rate, origin) = (self.kernel, self.rate(), self.inputs.origin());
        let (windows, words) = (&mut self.windows[taken], &self.chunk.words);
        let rows = self.inputs.rows();
        self.batch
            .train_windows(&mut Windows { kernel, windows, words, rows, origin, rate }, outputs);
        let predictions = windows.iter_mut().map(|window| take(&mut window.count) as u64).sum();
        LossTotals { predictions, ..LossTotals::default() }
    }

    /// The neighbours together predict their centre. Under the mean, each gets the whole gradient;
    /// under the sum, its share.
    fn cbow(&mut self, taken: Range<usize>, outputs: &mut [RowStore<'a>]) -> LossTotals {
        let (rate, origin, rows) = (self.rate(), self.inputs.origin(), &*self.inputs.rows());
        let [mut means, mut sums] = [[Span::new(0..0, 1.0); MAX_EXAMPLES]; 2];
        for (at, window) in self.windows[taken.clone()].iter_mut().enumerate() {
            self.batch.push(&[self.chunk.words[window.centre]]);
            let (first, skip) = (window.first - origin, window.centre - origin);
            sums[at] = Span { first, count: take(&mut window.count), skip, scale: 1.0 };
            means[at] = Span { scale: 1.0 / sums[at].count as f32, ..sums[at] };
        }
        let [means, sums] =
            [&means, &sums].map(|spans| Sums { rows, weights: &[], spans: &spans[..taken.len()] });
        match self.model.settings.model {
            Model::CbowSum => self.batch.train(&sums, &means, outputs, rate),
            _ => self.batch.train(&means, &sums, outputs, rate),
        }
    }

    fn cbow_by_running_sums(&mut self, outputs: &mut [RowStore<'a>]) -> LossTotals {
        let (rate, batches) = (self.rate(), self.model.shape.stride);
        let (runs, rows) = (&self.runs, self.inputs.rows());
        let is_mean = self.model.settings.model == Model::CbowMean;
        let runs = Runs { runs, rows, tags: &[], batches, is_mean, trains_rows: true };
        self.batch.train_runs(&runs, &self.centres, outputs, rate)
    }

    fn rate(&self) -> f32 {
        let centres = &self.chunk.centres;
        let done = (self.segment.start - centres.start) as f32 / centres.len() as f32;
        let rate = self.rates.start + (self.rates.end - self.rates.start) * done;
        rate_for_repeats(rate, self.repeats.most / self.model.shape.stride)
    }
}

/// How often the words of a segment occur in it, or a little more.
#[derive(Default)]
struct Repeats {
    most: usize,
    /// Over its tokens.
    mean: f32,
}

impl Repeats {
    fn count(words: &[u32]) -> Self {
        let (mut counts, mut most, mut pairs) = ([0u8; 512], 0, 0);
        for &word in words {
            let count = &mut counts[word as usize % 512];
            (most, pairs) = (most.max(*count), pairs + u32::from(*count));
            *count = count.saturating_add(1);
        }
        Self { most: 1 + usize::from(most), mean: 1.0 + 2.0 * pairs as f32 / words.len() as f32 }
    }
}

impl<'a> Worker<'a> for WindowWorker<'a> {
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()> {
        let Word2Vec { stream, subsampler, settings, .. } = self.model;
        self.chunk.load(
            stream,
            subsampler,
            task.tokens.clone(),
            settings.reach,
            task.subsampling,
        )?;
        (self.tokens, self.rates) = (task.tokens.len(), task.rates.clone());
        self.radii = task.random.fork(0);
        self.batch.reseed(task.random.fork(1), self.model.shape.recycling);
        (self.segment, self.sentence) = (0..self.chunk.centres.start, 0);
        let stretch = self.stretch(&self.after(&self.segment));
        self.inputs.restart(stretch.start);
        self.inputs.look_ahead(&self.chunk.words, stretch.end, tables, self.batch.queue());
        self.begin_segment(tables);
        Ok(())
    }

    fn step(&mut self, tables: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        let (shape, outputs) = (self.model.shape, &mut tables[self.model.composition.tables()..]);
        let taken = self.next..self.windows.len().min(self.next + shape.windows);
        self.next = taken.end;
        *totals += match shape.form {
            Form::CentrePredictsNeighbours => self.skipgram(taken, outputs),
            Form::NeighboursPredictCentre => self.skipgram_by_target(taken, outputs),
            Form::WindowPredictsCentre if self.centres.is_empty() => self.cbow(taken, outputs),
            Form::WindowPredictsCentre => self.cbow_by_running_sums(outputs),
        };
        if self.next == self.windows.len() {
            self.windows.retain(|window| window.count > 0);
            self.next = 0;
        }
        if self.windows.is_empty() {
            totals.tokens += self.segment.len() as u64;
            if self.segment.end == self.chunk.centres.end {
                self.inputs.leave(self.stretch(&self.segment).end, self.batch.queue());
                totals.loss += self.batch.take_window_loss();
                return 0;
            }
            self.begin_segment(tables);
        }
        let centres = &self.chunk.centres;
        ((centres.end - self.segment.start) * self.tokens).div_ceil(centres.len())
    }
}
