//! Training: the examples of a step come from several pieces, and in DBOW each from its own.
//!
//! The tables are the tags', the words' if they are trained, and then those of the losses.

use std::mem::swap;
use std::ops::Range;

use super::examples::{DM_BATCHES, Dm, Examples, Stretch, Text, reach, targets_at_once};
use super::pieces::{Documents, Pieces};
use crate::error::Result;
use crate::math::LINE;
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::math::prefetch::prefetch;
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::LossTotals;
use crate::train::objective::{Objective, Table, Worker};
use crate::train::replica::RowStore;
use crate::train::schedule::{CHUNK_TOKENS, Task};
use crate::train::sgd::Plan;
use crate::train::write_frequency::WriteFrequency;
use crate::word2vec::batch::Batch;
use crate::word2vec::losses::Loss;
use crate::word2vec::losses::noise::Recycling;
use crate::word2vec::subsampling::{SubsampledChunk, Subsampler, keep_chance};
use crate::word2vec::{self, Model, Settings, Stream};

struct ParagraphVectors {
    settings: Settings,
    stream: Stream,
    subsampler: Subsampler,
    losses: Vec<Box<dyn Loss>>,
    pieces: Pieces,
    /// Every document's rows in the table of tags, end to end.
    tags: Buffer<u32>,
    /// For DBOW, how many words each row predicts at once.
    targets: Buffer<u8>,
    dm: Option<Dm>,
    /// The words' own objective, where they are trained beside DBOW.
    skipgram: Option<Box<dyn Objective>>,
}

pub struct Setup {
    pub words: word2vec::Setup,
    pub documents: Documents,
    /// For the same stream and losses, to train beside DBOW on its output rows.
    pub skipgram: Option<word2vec::Setup>,
}

pub fn plan(Setup { words, documents, skipgram }: Setup) -> Result<Plan> {
    let word2vec::Setup { settings, stream, counts, tree, .. } = words;
    let is_dbow = settings.model == Model::Skipgram;
    let pieces = Pieces::new(&documents, is_dbow, Random::new(settings.sgd.seed).fork(3))?;
    let total = counts.iter().sum();
    let kept = Buffer::collect(counts.iter().map(|&c| keep_chance(c, total, settings.sample)))?;
    let losses = settings.losses.build(&counts, &tree)?;

    // A tag with much of the corpus is in several examples of a batch, which share its targets.
    let (shares, most) = (pieces.shares(&documents)?, targets_at_once(&losses) as f64);
    let crowding = |share: &f64| 1.0 + share * (MAX_EXAMPLES - 1) as f64;
    let targets = shares.0.iter().map(|share| (most / crowding(share)).round().max(1.0) as u8);
    let targets = Buffer::collect(targets)?;

    let radius = 1.0 / settings.sgd.dim as f32;
    let (tag_overlap, mut dm) = (shares.overlap(1.0), None);
    let mut tables = vec![Table { name: "documents", radius, writes: shares }];
    let (skipgram, its_tables) =
        skipgram.map(word2vec::plan).transpose()?.map(Plan::into_parts).unzip();
    if let Some(its_tables) = its_tables {
        tables.extend(its_tables);
    } else {
        let trained = counts.iter().zip(&kept).map(|(&c, kept)| c as f64 * kept / total as f64);
        let words = WriteFrequency(Buffer::collect(trained)?);
        let outputs = losses.iter().map(|loss| loss.table(&words, 1.0 / MAX_EXAMPLES as f64));
        let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
        dm = (!is_dbow).then(|| choose_dm(&settings, words.overlap(words.total()), tag_overlap));
        tables.extend((!is_dbow).then_some(Table { name: "words", radius, writes: words }));
        tables.extend(outputs);
    }
    let (sgd, subsampler) = (settings.sgd.clone(), Subsampler::new(&stream.rows, &kept)?);
    let tags = documents.tags.rows;
    let objective = ParagraphVectors {
        settings,
        stream,
        subsampler,
        losses,
        pieces,
        tags,
        targets,
        dm,
        skipgram,
    };
    Ok(Plan::new(sgd, Box::new(objective), tables))
}

/// The overlaps are the chances that two tokens have the same word, and the same tag.
fn choose_dm(settings: &Settings, word_overlap: f64, tag_overlap: f64) -> Dm {
    let shared = word_overlap * settings.span() as f64 + tag_overlap / 2.0;
    let (batches, run) =
        Dm::longest_run(settings.sgd.learning_rate, shared).map_or((1, 1), |run| (DM_BATCHES, run));
    Dm { batches, run, is_mean: settings.model == Model::CbowMean, trains_words: true }
}

impl Objective for ParagraphVectors {
    fn tokens(&self) -> usize {
        self.pieces.tokens()
    }

    fn scratch_rows(&self) -> usize {
        self.skipgram.as_ref().map_or(0, |words| words.scratch_rows())
    }

    fn bytes(&self) -> (usize, usize) {
        let lists = self.pieces.bytes() + size_of_val(&self.tags[..]) + self.targets.len();
        let own = (lists + 3 * size_of_val(&self.stream.rows[..]), 64 * CHUNK_TOKENS);
        let others = self.losses.iter().map(|loss| loss.bytes());
        let others = others.chain(self.skipgram.iter().map(|words| words.bytes()));
        others.fold(own, |sum, each| (sum.0 + each.0, sum.1 + each.1))
    }

    fn worker<'a>(&'a self, kernel: Kernel, scratch: SharedRows<'a>) -> Box<dyn Worker<'a> + 'a> {
        let documents = DocumentWorker {
            model: self,
            batch: Batch::new(kernel, &self.losses, scratch.dim()),
            task: TaskState::default(),
        };
        let Some(skipgram) = &self.skipgram else { return Box::new(documents) };
        let words = skipgram.worker(kernel, scratch);
        Box::new(WithWords { documents, words, left: [0; 2], word_tokens: 0 })
    }
}

struct DocumentWorker<'a> {
    model: &'a ParagraphVectors,
    batch: Batch<'a>,
    task: TaskState<'a>,
}

#[derive(Default)]
struct TaskState<'a> {
    /// The task's length in tokens, and its learning rates.
    tokens: usize,
    rates: Range<f32>,
    radii: Random,
    chunk: SubsampledChunk,
    text: Text<'a>,
    /// The rows that the stretches' `tags` point to, and how many targets each takes at once.
    tags: Buffer<Row<'a>>,
    targets: Buffer<u8>,
    /// The stretches that are being trained, and the next to begin.
    open: Vec<Stretch>,
    next: usize,
    /// How many words there are to predict, and how many have been.
    words: usize,
    done: usize,
    /// Examples wait for one step, while their rows are fetched.
    ready: Examples<'a>,
    coming: Examples<'a>,
}

impl<'a> DocumentWorker<'a> {
    /// Takes the next words of each open stretch, and queues the rows that they need.
    fn prepare(&mut self, outputs: &[RowStore<'a>]) {
        let TaskState { text, tags, targets, open, next, coming, radii, .. } = &mut self.task;
        let (settings, queue) = (&self.model.settings, self.batch.queue());
        queue.fetch_all();
        open.retain(|stretch| !stretch.centres.is_empty());
        let (dm, reach) = (self.model.dm, settings.draw_reach(radii));
        let (mut room, mut at) = (dm.map_or(MAX_EXAMPLES, Dm::examples), 0);
        while room > 0 {
            if at == open.len() {
                let Some(stretch) = text.stretches.get(*next) else { break };
                queue.extend(tags[stretch.tags.clone()].iter().copied());
                let reached = stretch.sentence.end.min(stretch.centres.start + settings.reach.1);
                let rows = text.rows.get(stretch.sentence.start..reached).unwrap_or_default();
                queue.extend(rows.iter().copied());
                open.push(stretch.clone());
                *next += 1;
            }
            let stretch = &mut open[at];
            let Range { start, end } = stretch.centres;
            if let Some(Dm { run, .. }) = dm {
                let count = run.min(room).min(end - start);
                let entering = text.rows.get(start + settings.reach.1..).unwrap_or_default();
                queue.extend(entering.iter().take(count).copied());
                let tags = &tags[stretch.tags.clone()];
                coming.push_run((text, stretch), (count, reach), (tags, 1.0));
                room -= count;
            } else {
                let tag = stretch.tags.start;
                stretch.centres.start = end.min(start + usize::from(targets[tag]));
                coming.push_words(tags[tag], &text.words[start..stretch.centres.start], 1.0);
                room -= 1;
            }
            at += 1;
        }
        self.batch.prefetch(&coming.targets, outputs);
    }
}

impl<'a> Worker<'a> for DocumentWorker<'a> {
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()> {
        let (model, state) = (self.model, &mut self.task);
        let ParagraphVectors { settings, stream, subsampler, .. } = model;
        state.text.clear();
        state.tags.clear();
        state.targets.clear();
        // Pieces lie all over the corpus.
        for piece in model.pieces.within(task.tokens.clone()) {
            stream.ids[piece.tokens].iter().step_by(LINE).for_each(|id| prefetch(id));
        }
        for piece in model.pieces.within(task.tokens.clone()) {
            let (first, tags) = (state.tags.len(), &model.tags[piece.tags]);
            state.tags.extend(tags.iter().map(|&row| tables[0].row(row)))?;
            state.targets.extend(tags.iter().map(|&row| model.targets[row as usize]))?;
            let random = task.subsampling;
            state.chunk.load(stream, subsampler, piece.tokens, reach(settings), random)?;
            let inputs = (settings.model != Model::Skipgram).then(|| &mut tables[1]);
            state.text.append(&state.chunk, first..state.tags.len(), inputs)?;
        }
        state.words = state.text.stretches.iter().map(|stretch| stretch.centres.len()).sum();
        (state.tokens, state.rates) = (task.tokens.len(), task.rates.clone());
        (state.next, state.done, state.radii) = (0, 0, task.random.fork(2));
        self.batch.reseed(task.random.fork(3), Recycling::NONE);
        Ok(())
    }

    fn step(&mut self, tables: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        let inputs = tables.len() - self.model.losses.len();
        let outputs = &mut tables[inputs..];
        self.prepare(outputs);
        let TaskState { tokens, rates, open, ready, coming, words, done, .. } = &mut self.task;
        let rate = rates.start + (rates.end - rates.start) * *done as f32 / (*words).max(1) as f32;
        let trained = ready.train(self.model.dm, &mut self.batch, outputs, rate);
        swap(ready, coming);
        *done += trained.predictions as usize;
        *totals += LossTotals { tokens: trained.predictions, ..trained };
        if open.is_empty() { 0 } else { ((*words - *done) * *tokens / *words).max(1) }
    }
}

/// DBOW and skip-gram take turns, so that neither gets ahead in its task.
struct WithWords<'a> {
    documents: DocumentWorker<'a>,
    words: Box<dyn Worker<'a> + 'a>,
    /// What each has left, in the tokens of DBOW's task, and the length of skip-gram's.
    left: [usize; 2],
    word_tokens: usize,
}

impl<'a> Worker<'a> for WithWords<'a> {
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()> {
        // With several tags to a document, DBOW's epoch is longer than the corpus.
        let model = self.documents.model;
        let (corpus, epoch) = (model.stream.ids.len() as u128, model.tokens() as u128);
        let scaled = |position: usize| (position as u128 * corpus / epoch) as usize;
        let tokens = scaled(task.tokens.start)..scaled(task.tokens.end);
        self.word_tokens = tokens.len();
        self.left = [task.tokens.len(), if tokens.is_empty() { 0 } else { task.tokens.len() }];
        if !tokens.is_empty() {
            let (rates, subsampling) = (task.rates.clone(), task.subsampling);
            let task = Task { tokens, rates, random: task.random, subsampling };
            self.words.start(&task, &mut tables[1..])?;
        }
        self.documents.start(task, tables)
    }

    fn step(&mut self, tables: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize {
        if self.left[0] >= self.left[1] {
            self.left[0] = self.documents.step(tables, totals);
        } else {
            let mut own = LossTotals::default();
            let left = self.words.step(&mut tables[1..], &mut own);
            self.left[1] = (left * self.documents.task.tokens).div_ceil(self.word_tokens);
            *totals += LossTotals { tokens: 0, ..own };
        }
        self.left[0].max(self.left[1])
    }
}
