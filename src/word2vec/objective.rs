//! What a word2vec run trains: its tables, its losses and the shape of its batches.

use std::iter::repeat_n;

use super::inputs::{Composition, Inputs};
use super::shape::{Form, MEANS_AT_ONCE, Shape};
use super::subsampling::{Stream, Subsampler, keep_chance};
use super::worker::{WindowWorker, Word2Vec};
use super::{Model, RowLists, Settings};
use crate::error::Result;
use crate::math::fixed::Format;
use crate::math::kernels::sliding::fixed::WIDEST_WINDOW;
use crate::math::kernels::window::fixed::most_inputs;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::objective::{Objective, Packing, Table, Worker};
use crate::train::schedule::CHUNK_TOKENS;
use crate::train::sgd::Plan;
use crate::train::stability::{MOST_PUSHES, most_pushes};
use crate::train::write_frequency::WriteFrequency;

/// A busy n-gram's row grows far longer than the words that it is averaged into.
const COARSER_PARTS: f32 = 8.0;
/// The steps of a hidden vector whose numbers are all smaller round to nothing.
const LEAST_UNITS: f32 = 16.0;
/// Packing pays from so many numbers where it speeds up the arithmetic or the sums of parts.
const LEAST_PACKED: usize = 1 << 20;
/// Elsewhere it saves only the traffic of rows that no cache holds.
const UNCACHED: usize = 1 << 26;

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

/// Packed, skip-gram's numbers lie within ±8. CBOW's grow larger, and early in a run the row of the
/// commonest word passes 12, unless it is a mean of parts.
pub(super) fn unit(model: Model, has_parts: bool) -> f32 {
    match (model, has_parts) {
        (Model::Skipgram, _) => 1.0 / 4096.0,
        (_, true) => 1.0 / 2048.0,
        (_, false) => 1.0 / 1024.0,
    }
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
    let unit = unit(settings.model, composition.has_parts());
    let [shape, packed_shape] = [Format::Float, Format::Fixed { unit }].map(|format| {
        Shape::choose(&settings, &losses, counts.len(), composition.has_parts(), repeats, format)
    });
    if shape.form == Form::NeighboursPredictCentre {
        // The centre is then in its neighbours' context.
        settings.reach = (settings.reach.1, settings.reach.0);
    }
    // Composed vectors do not see each other's changes, so the busiest parts may have to take less.
    // Each word does see its own windows' pushes, so only the first few of those count.
    let at_once = shape.segment.max(packed_shape.segment).max(settings.span()) as f64;
    let pushes = at_once * settings.span().min(MOST_PUSHES) as f64;
    let is_calm = |overlap: f64| pushes * overlap <= most_pushes(settings.sgd.learning_rate);
    if !is_calm(overlap) {
        let mut limits = (0..200).map(|turn| words.total() * 0.8f64.powi(turn));
        let limit = limits.find(|&most| is_calm(parts.overlap_within(most, words.total())));
        composition.damp(&parts, limit.unwrap_or(0.0))?;
    }

    let outputs = losses.iter().map(|loss| loss.table(&words, shape.shared_writes));
    let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
    let radius = settings.first_radius();
    let mut tables = vec![Table { name: "words", radius, writes: words }];
    tables.extend(composition.has_parts().then_some(Table {
        name: "ngrams",
        radius,
        writes: parts,
    }));
    tables.extend(outputs);
    let (sgd, subsampler) = (settings.sgd.clone(), Subsampler::new(&stream.rows, &kept)?);
    let rows = tables.iter().map(|table| table.writes.0.len()).sum();
    let objective = Word2Vec {
        settings,
        stream,
        subsampler,
        composition,
        losses,
        shape,
        packed_shape,
        unit,
        rows,
    };
    Ok(Plan::new(sgd, Box::new(objective), tables))
}

impl Objective for Word2Vec {
    fn tokens(&self) -> usize {
        self.stream.ids.len()
    }

    fn scratch_rows(&self) -> usize {
        let (before, after) = self.input_reach();
        let segment = self.shape.segment.max(self.packed_shape.segment);
        let words = (before + segment + after).min(self.tokens());
        2 * MEANS_AT_ONCE + Inputs::scratch_rows(&self.composition, words)
    }

    fn packing(&self, kernel: Kernel, rate: f64) -> Option<Packing> {
        let Self { settings, composition, unit, .. } = self;
        let (window, is_faster) = match (self.packed_shape.form, settings.model) {
            (Form::NeighboursPredictCentre, _) => (1.0, kernel.favours_integers()),
            (Form::MeanPredictsCentre, Model::CbowMean) if settings.span() <= WIDEST_WINDOW => {
                (settings.mean_span(), false)
            }
            _ => return None,
        };
        let least = if is_faster || composition.has_parts() { LEAST_PACKED } else { UNCACHED };
        let pays = self.rows * settings.sgd.dim >= least;

        let averaged = window * (1 + composition.parts_per_word()) as f64;
        let least_radius = LEAST_UNITS * unit * averaged.sqrt() as f32;
        let coarse = if composition.has_parts() { unit * COARSER_PARTS } else { *unit };
        let units =
            repeat_n(coarse, composition.tables()).chain(repeat_n(*unit, self.losses.len()));
        (pays && most_inputs(rate as f32) > 0)
            .then(|| Packing { units: units.collect(), least_radius })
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
