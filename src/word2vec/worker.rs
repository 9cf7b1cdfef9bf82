//! The loop: a window slides over a chunk, and each centre with its neighbours makes an example.
//!
//! Centres are taken a segment at a time. The segment's input rows are found once, its examples are
//! trained a few at a time, and meanwhile the next segment's rows are fetched.

use std::mem::take;
use std::ops::Range;

use super::batch::Batch;
use super::inputs::{Composition, Inputs};
use super::losses::{Loss, Prediction, even_part};
use super::shape::{Form, MEANS_AT_ONCE, Shape};
use super::subsampling::{Stream, SubsampledChunk, Subsampler};
use super::{Model, Settings};
use crate::error::Result;
use crate::math::fixed::{Format, Turn};
use crate::math::kernels::panel::{MAX_BATCHES, MAX_EXAMPLES};
use crate::math::kernels::rows::{Span, Sums};
use crate::math::kernels::sliding::fixed::PackedRuns;
use crate::math::kernels::sliding::{Run, Runs};
use crate::math::kernels::window::{MAX_INPUTS, fixed};
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::train::LossTotals;
use crate::train::objective::Worker;
use crate::train::replica::RowStore;
use crate::train::schedule::Task;
use crate::train::stability::{most_pushes, rate_for_repeats};

/// What all workers read.
pub struct Word2Vec {
    pub settings: Settings,
    pub stream: Stream,
    pub subsampler: Subsampler,
    pub composition: Composition,
    pub losses: Vec<Box<dyn Loss>>,
    pub shape: Shape,
    pub packed_shape: Shape,
    /// Of packed numbers.
    pub unit: f32,
    /// Of all tables.
    pub rows: usize,
}

impl Word2Vec {
    /// How far before and after a centre the inputs of its examples lie.
    pub fn input_reach(&self) -> (usize, usize) {
        if self.shape.form == Form::CentrePredictsNeighbours { (0, 0) } else { self.settings.reach }
    }
}

/// Windows that draw their radius together.
const WINDOWS_PER_RADIUS: usize = 2;

/// A position in a chunk, with `count` of its neighbours from position `first`.
#[derive(Clone, Copy)]
struct Neighbours {
    centre: usize,
    first: usize,
    count: usize,
}

pub struct WindowWorker<'a> {
    kernel: Kernel,
    model: &'a Word2Vec,
    format: Format,
    shape: Shape,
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
    /// Its windows that have neighbours left to train on, and the next one to take.
    windows: Vec<Neighbours>,
    /// For CBOW this is the place of the next runs within their strides.
    next: usize,
    /// For CBOW, the reach of the segment's windows, and a step's runs and their words.
    reach: (usize, usize),
    runs: Vec<Run>,
    centres: Vec<u32>,
    /// A step's windows that are trained in place: their rows, end to end, and each one's places.
    neighbours: Vec<Row<'a>>,
    places: Vec<Range<usize>>,
    predictions: Vec<Prediction>,
    /// Two scratch rows for each window's mean.
    means: Vec<Row<'a>>,
    /// Counted only if it is trained in batches.
    repeats: Repeats,
}

impl<'a> WindowWorker<'a> {
    pub fn new(model: &'a Word2Vec, kernel: Kernel, scratch: SharedRows<'a>) -> Self {
        let format = scratch.format();
        let mut means: Vec<_> = (0..scratch.rows()).map(|at| scratch.row(at)).collect();
        let for_inputs = means.split_off(2 * MEANS_AT_ONCE);
        Self {
            kernel,
            model,
            format,
            shape: if format == Format::Float { model.shape } else { model.packed_shape },
            inputs: Inputs::new(kernel, &model.composition, format, for_inputs),
            neighbours: Vec::new(),
            places: Vec::new(),
            predictions: Vec::new(),
            means,
            batch: Batch::new(kernel, &model.losses, scratch.dim()),
            chunk: SubsampledChunk::default(),
            tokens: 0,
            rates: 0.0..0.0,
            radii: Random::default(),
            segment: 0..0,
            sentence: 0,
            reach: (0, 0),
            runs: Vec::new(),
            centres: Vec::new(),
            windows: Vec::new(),
            next: 0,
            repeats: Repeats::default(),
        }
    }

    /// The segment that follows.
    fn after(&self, segment: &Range<usize>) -> Range<usize> {
        segment.end..self.chunk.centres.end.min(segment.end + self.shape.segment)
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
        let skipped = self.chunk.ends[self.sentence..].iter();
        self.sentence += skipped.take_while(|&&end| end <= self.segment.start).count();
        let form = self.shape.form;
        if form != Form::NeighboursPredictCentre {
            self.repeats = Repeats::count(&self.chunk.words[self.segment.clone()]);
        }
        self.next = 0;
        match form {
            Form::WindowPredictsCentre => {
                self.reach = self.model.settings.draw_reach(&mut self.radii)
            }
            Form::MeanPredictsCentre => {}
            _ => self.find_windows(),
        }
    }

    fn find_windows(&mut self) {
        let (ends, mut sentence, mut reach) = (&self.chunk.ends, self.sentence, (0, 0));
        for (nth, centre) in self.segment.clone().enumerate() {
            if nth.is_multiple_of(WINDOWS_PER_RADIUS) {
                reach = self.model.settings.draw_reach(&mut self.radii);
            }
            while ends[sentence] <= centre {
                sentence += 1;
            }
            let opening = if sentence == 0 { 0 } else { ends[sentence - 1] };
            let first = centre.saturating_sub(reach.0).max(opening);
            let count = (centre + reach.1 + 1).min(ends[sentence]) - first - 1;
            if count > 0 {
                self.windows.push(Neighbours { centre, first, count });
            }
        }
    }

    /// Trains the next few windows, and says whether the segment has more.
    fn train_windows(&mut self, outputs: &mut [RowStore<'a>], totals: &mut LossTotals) -> bool {
        let taken = self.next..self.windows.len().min(self.next + self.shape.windows);
        self.next = taken.end;
        *totals += match self.shape.form {
            Form::CentrePredictsNeighbours => self.by_input(taken, outputs),
            _ => self.by_target(taken, outputs),
        };
        if self.next == self.windows.len() {
            self.windows.retain(|window| window.count > 0);
            self.next = 0;
        }
        !self.windows.is_empty()
    }

    /// Each centre predicts its neighbours, or as many of them as an example may have.
    fn by_input(&mut self, taken: Range<usize>, outputs: &mut [RowStore<'a>]) -> LossTotals {
        let (rate, most, words) = (self.rate(), self.shape.targets, &self.chunk.words);
        let origin = self.inputs.origin();
        let mut spans = [Span::new(0..0, 1.0); MAX_EXAMPLES];
        for (window, span) in self.windows[taken.clone()].iter_mut().zip(&mut spans) {
            let Neighbours { centre, first, count } = *window;
            let now = even_part(count, most);
            let before = centre.saturating_sub(first).min(now);
            let rest = first + before + usize::from(first + before == centre);
            self.batch.push_parts(&words[first..][..before], &words[rest..][..now - before]);
            *window = Neighbours { centre, first: rest + now - before, count: count - now };
            *span = Span::new(centre - origin..centre - origin + 1, 1.0);
        }
        let centres = Sums { rows: self.inputs.rows(), weights: &[], spans: &spans[..taken.len()] };
        self.batch.train(&centres, &centres, outputs, rate)
    }

    /// Each neighbour predicts the centre.
    fn by_target(&mut self, taken: Range<usize>, outputs: &mut [RowStore<'a>]) -> LossTotals {
        let rate = self.rate();
        let most = if self.format == Format::Float { MAX_INPUTS } else { fixed::most_inputs(rate) };
        self.list_neighbours(taken.clone());
        for (places, window) in self.places.iter().zip(&self.windows[taken]) {
            // The kernel is faster on an even number of inputs.
            let part = even_part(places.len(), most.min(MAX_INPUTS) / 2 * 2).next_multiple_of(2);
            let (mut first, target) = (places.start, self.chunk.words[window.centre]);
            while first < places.end {
                self.predictions.push((first..places.end.min(first + part), target));
                first += part;
            }
        }
        self.batch.train_windows(&self.neighbours, &self.predictions, outputs, rate);
        LossTotals { predictions: self.neighbours.len() as u64, ..LossTotals::default() }
    }

    fn list_neighbours(&mut self, taken: Range<usize>) {
        const AT_ONCE: usize = 6;
        self.neighbours.clear();
        self.places.clear();
        self.predictions.clear();
        let (origin, rows) = (self.inputs.origin(), self.inputs.rows());
        for window in &mut self.windows[taken] {
            let (centre, first) = (window.centre - origin, window.first - origin);
            let (start, count) = (self.neighbours.len(), take(&mut window.count));
            for side in [first..centre, centre + 1..first + count + 1] {
                let end = self.neighbours.len() + side.len();
                // A copy of a fixed length is quicker.
                match rows[side.start..].first_chunk::<AT_ONCE>() {
                    Some(some) if side.len() <= AT_ONCE => self.neighbours.extend_from_slice(some),
                    _ => self.neighbours.extend_from_slice(&rows[side]),
                }
                self.neighbours.truncate(end);
            }
            self.places.push(start..start + count);
        }
    }

    /// Trains the next run of centres in each stride, and says whether the segment has more.
    fn train_runs(&mut self, outputs: &mut [RowStore<'a>], totals: &mut LossTotals) -> bool {
        let (rate, stride) = (self.rate(), self.shape.stride);
        // An input is pushed by its windows in the nearest run, and in every run if they are wide.
        let width = (self.reach.0 + self.reach.1) as f32;
        let pushes = |run: f32| run.min(width).max(run * width / stride as f32) * self.repeats.mean;
        let mut run = stride.min(MAX_BATCHES);
        while run > 1 && f64::from(pushes(run as f32)) > most_pushes(rate.into()) {
            run /= 2;
        }
        self.find_runs(run, stride);
        self.next += run;
        let is_mean = self.model.settings.model == Model::CbowMean;
        let (runs, rows) = (&self.runs, self.inputs.rows());
        let runs = Runs { runs, rows, tags: &[], batches: run, is_mean, trains_rows: true };
        *totals += self.batch.train_runs(&runs, &self.centres, outputs, rate);
        self.next < stride
    }

    /// The same for packed rows. The means of a few centres in a row are trained in place.
    fn train_means(&mut self, outputs: &mut [RowStore<'a>], totals: &mut LossTotals) -> bool {
        let (kernel, rate, Shape { windows, segment, .. }) = (self.kernel, self.rate(), self.shape);
        self.reach = self.model.settings.draw_reach(&mut self.radii);
        self.find_runs(windows, segment);
        self.next += windows;
        self.predictions.clear();
        self.predictions
            .extend(self.centres.iter().enumerate().map(|(at, &word)| (at..at + 1, word)));
        let (values, starts) = self.means.split_at(MEANS_AT_ONCE);
        let runs = PackedRuns { runs: &self.runs, rows: self.inputs.rows(), values, starts };
        runs.gather(kernel, self.batch.queue());
        self.batch.train_windows(values, &self.predictions, outputs, rate);
        runs.scatter(kernel, self.batch.queue());
        totals.predictions += self.centres.len() as u64;
        self.next < self.segment.len()
    }

    /// Runs that fill their strides are joined, and all are cut where a sentence ends.
    fn find_runs(&mut self, run: usize, stride: usize) {
        let (SubsampledChunk { words, ends, .. }, reach) = (&self.chunk, self.reach);
        let segment = self.shape.segment;
        let (run, stride) = if run == stride { (segment, segment) } else { (run, stride) };
        let origin = self.inputs.origin();
        let mut opening = if self.sentence == 0 { 0 } else { ends[self.sentence - 1] };
        self.runs.clear();
        self.centres.clear();
        for &closing in &ends[self.sentence..] {
            // The first or last word of a sentence has no neighbours if windows reach only one way.
            let start = opening + usize::from(reach.1 == 0);
            let end = self.segment.end.min(closing.saturating_sub(usize::from(reach.0 == 0)));
            for first in (self.segment.start + self.next..end).step_by(stride) {
                let centres = first.max(start)..end.min(first + run);
                if !centres.is_empty() && closing - opening > 1 {
                    self.centres.extend_from_slice(&words[centres.clone()]);
                    let centres = centres.start - origin..centres.end - origin;
                    let sentence = opening.saturating_sub(origin)..closing - origin;
                    self.runs.push(Run { centres, sentence, reach, tags: 0..0, tag_scale: 0.0 });
                }
            }
            if closing >= self.segment.end {
                break;
            }
            opening = closing;
        }
    }

    fn rate(&self) -> f32 {
        let centres = &self.chunk.centres;
        let done = (self.segment.start - centres.start) as f32 / centres.len() as f32;
        let rate = self.rates.start + (self.rates.end - self.rates.start) * done;
        rate_for_repeats(rate, self.repeats.most / self.shape.stride)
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
        self.batch.reseed(task.random.fork(1), self.shape.recycling);
        (self.segment, self.sentence) = (0..self.chunk.centres.start, 0);
        let stretch = self.stretch(&self.after(&self.segment));
        self.inputs.restart(stretch.start, &tables[0], Turn(task.random.at(2) as i32));
        self.inputs.look_ahead(&self.chunk.words, stretch.end, tables, self.batch.queue());
        self.begin_segment(tables);
        Ok(())
    }

    fn step(&mut self, tables: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        if self.segment.is_empty() {
            return 0;
        }
        let outputs = &mut tables[self.model.composition.tables()..];
        let has_more = match self.shape.form {
            Form::WindowPredictsCentre => self.train_runs(outputs, totals),
            Form::MeanPredictsCentre => self.train_means(outputs, totals),
            _ => self.train_windows(outputs, totals),
        };
        if !has_more {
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
