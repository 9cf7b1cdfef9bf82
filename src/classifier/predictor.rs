//! All that is predicted of new texts, one at a time or in blocks.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use super::bags::Evidence;
use super::documents::{Documents, Embedded};
use super::features::Featurizer;
use super::hidden::Inputs;
use super::likeliest::Likeliest;
use super::link::{Link, normalize};
use super::outputs::Outputs;
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Held};
use crate::parallel::ThreadPool;
use crate::vectorized;

/// fastText adds this to a probability before it takes the logarithm, and so reports the sum.
pub const FASTTEXT_FLOOR: f64 = 1e-5;
/// So many texts are scored at once, while a panel of output rows is in the cache.
const TEXTS_SCORED: usize = 24;
/// Where any number of labels is wanted, a tree of so few numbers is quicker to score whole than
/// to search.
const SMALL_TREE: usize = 1 << 13;

pub struct Predictor {
    pub featurizer: Arc<Featurizer>,
    /// The bytes and the scales of [`Inputs`].
    pub inputs: Held<u8>,
    pub scales: Option<Held<f32>>,
    pub dim: usize,
    /// A row for each label, or for each node of the tree.
    pub outputs: Outputs,
    pub tree: Option<Tree>,
    /// With a tree, it says only that the labels exclude each other.
    pub link: Link,
    /// Whether probabilities have fastText's floor, which can take one past 1, and ties its order.
    pub as_fasttext: bool,
    pub kernel: Kernel,
}

#[derive(Clone, Copy)]
pub enum Wanted {
    Vectors,
    Scores,
    /// Of every label, or of one.
    Probabilities(Option<usize>),
    Likeliest {
        k: usize,
        threshold: f64,
    },
}

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub wanted: Wanted,
    /// The only labels that compete for probability.
    pub among: Option<&'a [u32]>,
}

/// The results of consecutive texts, end to end. A query fills only those that it wants.
#[derive(Default)]
pub struct Found {
    /// Vectors or scores.
    pub floats: Buffer<f32>,
    pub chances: Buffer<f64>,
    pub labels: Buffer<u32>,
    /// How many of the likeliest labels each text has.
    pub counts: Buffer<u32>,
}

impl Predictor {
    pub fn labels(&self) -> usize {
        self.outputs.rows + usize::from(self.tree.is_some())
    }

    fn floor(&self) -> f64 {
        if self.as_fasttext { FASTTEXT_FLOOR } else { 0.0 }
    }

    pub fn predict_all(&self, texts: &Documents, query: Query, pool: &ThreadPool) -> Result<Found> {
        let (mut all, cells) = (Found::default(), texts.count() * self.labels());
        // A large result is written once, from blocks that are small enough to stay in the cache.
        let blocks = match query.wanted {
            Wanted::Vectors => all.floats.grow_to(texts.count() * self.dim).map(|()| 1)?,
            Wanted::Scores => all.floats.grow_to(cells).map(|()| 1)?,
            Wanted::Probabilities(None) if query.among.is_none() => {
                all.chances.grow_to(cells).map(|()| 1)?
            }
            _ => texts.long_run(pool),
        };
        let predict = |block| self.predict(self.embed(texts, block)?, query);
        texts.for_each_run(pool, blocks, predict, |found| {
            all.floats.extend_from_slice(&found.floats)?;
            all.chances.extend_from_slice(&found.chances)?;
            all.labels.extend_from_slice(&found.labels)?;
            all.counts.extend_from_slice(&found.counts)
        })?;
        Ok(all)
    }

    pub fn embed(&self, texts: &Documents, block: Range<usize>) -> Result<Embedded> {
        let rows = self.featurizer.rows();
        let inputs = Inputs::new(&self.inputs, self.scales.as_deref(), self.dim, rows)?;
        let embedded = texts.embed(self.kernel, &self.featurizer, inputs, block)?;
        // Mapped rows cannot be checked beforehand without reading them all.
        if !embedded.hidden.iter().fold(true, |all, value| all & value.is_finite()) {
            let fault = "the classifier is corrupt: its input rows are not all finite";
            return Err(Error::Invalid(fault.into()));
        }
        Ok(embedded)
    }

    pub fn predict(&self, texts: Embedded, Query { wanted, among }: Query) -> Result<Found> {
        let labels = among.map_or(self.labels(), <[u32]>::len);
        let (k, threshold) = match wanted {
            Wanted::Vectors => return Ok(Found { floats: texts.hidden, ..Found::default() }),
            Wanted::Likeliest { k, threshold } => (k.min(labels), threshold),
            _ => (0, 0.0),
        };
        if among.unwrap_or_default().iter().any(|&label| label as usize >= self.labels())
            || matches!(wanted, Wanted::Probabilities(Some(column)) if column >= labels)
        {
            return Err(Error::Invalid("the classifier has no such label".into()));
        }
        let (mut found, mut best) =
            (Found::default(), Likeliest::new(k, threshold, self.as_fasttext)?);
        let is_whole = k == labels && (threshold <= 0.0 || labels * self.dim <= SMALL_TREE);
        if let (Some(tree), Wanted::Likeliest { .. }, None) = (&self.tree, wanted, among)
            && !is_whole
        {
            let mut waiting = Buffer::with_capacity(64)?;
            for hidden in texts.hidden.chunks_exact(self.dim) {
                let (waiting, offered, floor) = (&mut waiting, &mut best, self.floor());
                vectorized!(self.kernel, |_simd| tree.search(hidden, floor, waiting, offered))?;
                found.take(&mut best)?;
            }
            return Ok(found);
        }
        if let Wanted::Probabilities(None) = wanted {
            found.chances.grow_to(texts.evidence.len() * labels)?;
        }
        let (stride, mut scratch) = (self.outputs.stride(), Scratch::new(self)?);
        let mut products = Buffer::zeros(stride * texts.evidence.len().min(TEXTS_SCORED))?;
        let groups = texts.hidden.chunks(TEXTS_SCORED * self.dim);
        for (hidden, evidence) in groups.zip(texts.evidence.chunks(TEXTS_SCORED)) {
            self.outputs.score(self.kernel, hidden, &mut products);
            for (text, &evidence) in evidence.iter().enumerate() {
                let products = &products[text * stride..][..self.outputs.rows];
                if let Wanted::Scores = wanted {
                    scratch.add_scores(products, &mut found.floats)?;
                    continue;
                }
                let chances = scratch.probabilities(products, evidence, among)?;
                match wanted {
                    Wanted::Probabilities(None) => found.chances.extend_from_slice(chances)?,
                    Wanted::Probabilities(Some(column)) => found.chances.push(chances[column])?,
                    _ => {
                        for (at, &chance) in chances.iter().enumerate() {
                            best.offer(among.map_or(at as u32, |among| among[at]), chance);
                        }
                        found.take(&mut best)?;
                    }
                }
            }
        }
        Ok(found)
    }
}

impl Found {
    fn take(&mut self, best: &mut Likeliest) -> Result<()> {
        let before = self.labels.len();
        best.drain(&mut self.labels, &mut self.chances)?;
        self.counts.push((self.labels.len() - before) as u32)
    }
}

/// Room to turn one text's products with the output rows into scores and probabilities.
struct Scratch<'p> {
    predictor: &'p Predictor,
    chances: Buffer<f64>,
    chosen: Buffer<f64>,
    nodes: Buffer<f64>,
}

impl<'p> Scratch<'p> {
    fn new(predictor: &'p Predictor) -> Result<Self> {
        let labels = predictor.labels();
        let nodes = Buffer::zeros(if predictor.tree.is_some() { 3 * labels } else { 0 })?;
        Ok(Self { predictor, chances: Buffer::zeros(labels)?, chosen: Buffer::new(), nodes })
    }

    /// A tree scores a label by the logarithm of its probability.
    fn add_scores(&mut self, products: &[f32], scores: &mut Buffer<f32>) -> Result<()> {
        let Some(tree) = &self.predictor.tree else { return scores.extend_from_slice(products) };
        tree.log_probabilities(products, &mut self.nodes, &mut self.chances);
        scores.extend(self.chances.iter().map(|&log| log as f32))
    }

    fn probabilities(
        &mut self,
        products: &[f32],
        evidence: Evidence,
        among: Option<&[u32]>,
    ) -> Result<&[f64]> {
        let Predictor { tree, link, kernel, .. } = self.predictor;
        let (mut chances, mut floor) = (&mut self.chances[..], self.predictor.floor());
        if let Some(tree) = tree {
            let at_each_turn = if among.is_none() { take(&mut floor) } else { 0.0 };
            let (nodes, out) = (&mut self.nodes[..], &mut *chances);
            vectorized!(*kernel, |_simd| tree.probabilities(products, at_each_turn, nodes, out));
        } else {
            let out = &mut *chances;
            vectorized!(*kernel, |_simd| link.probabilities(products, evidence, out));
        }
        if let Some(among) = among {
            self.chosen.clear();
            let chance = |&label: &u32| chances[label as usize].max(f64::MIN_POSITIVE);
            self.chosen.extend(among.iter().map(chance))?;
            chances = &mut self.chosen;
            if link.is_exclusive() {
                normalize(chances);
            }
        }
        if floor > 0.0 {
            chances.iter_mut().for_each(|chance| *chance += floor);
        }
        Ok(chances)
    }
}
