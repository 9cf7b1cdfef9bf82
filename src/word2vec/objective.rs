//! What a word2vec run trains: its tables, its losses and the shape of its batches.

use super::inputs::{Composition, Inputs};
use super::shape::{Form, Shape};
use super::subsampling::{Stream, Subsampler, keep_chance};
use super::worker::{WindowWorker, Word2Vec};
use super::{RowLists, Settings};
use crate::error::Result;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::objective::{Objective, Table, Worker};
use crate::train::schedule::CHUNK_TOKENS;
use crate::train::sgd::Plan;
use crate::train::stability::{MOST_PUSHES, most_pushes};
use crate::train::write_frequency::WriteFrequency;

/// All that a run is made from. Empty lists mean none.
pub struct Setup {
    pub settings: Settings,
    pub stream: Stream,
    /// The counts that noise and subsampling go by.
    pub counts: Buffer<u64>,
    pub frozen: Buffer<bool>,
    /// Each word's rows in the n-gram table, which has `ngram_rows` of them, busiest first.
    pub ngrams: Option<RowLists>,
    pub ngram_rows: usize,
    /// For hierarchical softmax.
    pub tree: Buffer<[i64; 2]>,
}

pub fn plan(setup: Setup) -> Result<Plan> {
    let Setup { mut settings, stream, counts, frozen, ngrams, ngram_rows, tree } = setup;
    let total = counts.iter().sum();
    let kept = Buffer::collect(counts.iter().map(|&c| keep_chance(c, total, settings.sample)))?;
    let trained = counts.iter().zip(&kept).map(|(&count, kept)| count as f64 * kept / total as f64);
    let words = WriteFrequency(Buffer::collect(trained)?);
    let mut composition = Composition::new(ngrams.unwrap_or_default(), ngram_rows, frozen)?;
    let parts = words.through(|word| composition.parts_of(word).iter().copied(), ngram_rows)?;
    let losses = settings.losses.build(&counts, &tree)?;

    let overlap = parts.overlap(words.total());
    let repeats = overlap.max(words.0.iter().copied().fold(0.0, f64::max) / words.total());
    let shape = Shape::choose(&settings, &losses, counts.len(), composition.has_parts(), repeats);
    if shape.form == Form::NeighboursPredictCentre {
        // The centre is then in its neighbours' context.
        settings.reach = (settings.reach.1, settings.reach.0);
    }
    // Composed vectors do not see each other's changes, so the busiest parts may have to take less.
    // Each word does see its own windows' pushes, so only the first few of those count.
    let at_once = shape.segment.max(settings.span()) as f64;
    let pushes = at_once * settings.mean_span().min(MOST_PUSHES as f64);
    let is_calm = |overlap: f64| pushes * overlap <= most_pushes(settings.sgd.learning_rate);
    if !is_calm(overlap) {
        let mut limits = (0..200).map(|turn| words.total() * 0.8f64.powi(turn));
        let limit = limits.find(|&most| is_calm(parts.overlap_within(most, words.total())));
        composition.damp(&parts, limit.unwrap_or(0.0))?;
    }

    let outputs = losses.iter().map(|loss| loss.table(&words, shape.shared_writes));
    let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
    let radius = 1.0 / settings.sgd.dim as f32;
    let mut tables = vec![Table { name: "words", radius, writes: words }];
    tables.extend(composition.has_parts().then_some(Table {
        name: "ngrams",
        radius,
        writes: parts,
    }));
    tables.extend(outputs);
    let (sgd, subsampler) = (settings.sgd.clone(), Subsampler::new(&stream.rows, &kept)?);
    let objective = Word2Vec { settings, stream, subsampler, composition, losses, shape };
    Ok(Plan::new(sgd, Box::new(objective), tables))
}

impl Objective for Word2Vec {
    fn tokens(&self) -> usize {
        self.stream.ids.len()
    }

    fn scratch_rows(&self) -> usize {
        let (before, after) = self.input_reach();
        let words = (before + self.shape.segment + after).min(self.tokens());
        Inputs::scratch_rows(&self.composition, words)
    }

    fn packable_tables(&self) -> usize {
        if self.composition.has_parts() { self.composition.tables() } else { 0 }
    }

    fn bytes(&self) -> (usize, usize) {
        let lists = self.composition.bytes() + 3 * size_of_val(&self.stream.rows[..]);
        let losses = self.losses.iter().map(|loss| loss.bytes());
        // A chunk's words, and a list of rows for each word of a stretch, in vectors that double.
        let per_word = 2 * size_of::<Row>() * (1 + self.composition.parts_per_word());
        let per_worker =
            16 * CHUNK_TOKENS + per_word * (2 * self.shape.segment + self.settings.span());
        losses.fold((lists, per_worker), |sum, each| (sum.0 + each.0, sum.1 + each.1))
    }

    fn worker<'a>(&'a self, kernel: Kernel, scratch: SharedRows<'a>) -> Box<dyn Worker<'a> + 'a> {
        Box::new(WindowWorker::new(self, kernel, scratch))
    }
}
