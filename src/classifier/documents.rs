//! The features of many documents, in parallel: counted, stored as examples, or summed.

use std::iter::from_fn;
use std::ops::Range;
use std::path::Path;

use super::bags::{Bags, Evidence};
use super::features::Featurizer;
use super::hidden::Inputs;
use super::splitting::Splitting;
use crate::corpus::tokenizer::TokenSink;
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Held};
use crate::parallel::{self, ThreadPool};
use crate::spill::SpillBuffer;

/// One thread takes this many documents at a time.
const BLOCK_DOCUMENTS: usize = 64;
/// Fewer, if they have about this many tokens, so that long texts take no more memory.
const BLOCK_TOKENS: usize = 8192;
const BYTES_PER_TOKEN: usize = 6;
const RUNS_PER_THREAD: usize = 8;
const LONGEST_RUN: usize = 8;

pub enum Documents<'a> {
    Texts(&'a [&'a [u8]], &'a Splitting),
    /// One text that no line break ends, to which fastText adds no end mark.
    Unended(&'a [u8], &'a Splitting),
    /// Token ids, the position after each document, and the word of each id.
    Encoded(&'a [u32], &'a [u64], Keys<'a>),
}

/// Each training document's rows and weights, end to end, and the bounds between documents.
pub struct Examples {
    pub rows: Held<u32>,
    pub weights: Held<f32>,
    pub starts: Buffer<usize>,
}

/// The hidden vectors of some documents, end to end.
pub struct Embedded {
    pub hidden: Buffer<f32>,
    pub evidence: Buffer<Evidence>,
    /// Whether the first has no row at all, not even the end mark's.
    pub is_first_empty: bool,
}

impl Documents<'_> {
    pub fn count(&self) -> usize {
        match self {
            Self::Texts(texts, ..) => texts.len(),
            Self::Unended(..) => 1,
            Self::Encoded(_, ends, _) => ends.len(),
        }
    }

    /// Cuts documents into runs, each of `blocks` blocks.
    fn runs(&self, mut left: Range<usize>, blocks: usize) -> impl Iterator<Item = Range<usize>> {
        let tokens_of = move |at: usize| match *self {
            Self::Texts(texts, ..) => texts[at].len() / BYTES_PER_TOKEN,
            Self::Unended(text, _) => text.len() / BYTES_PER_TOKEN,
            Self::Encoded(_, ends, _) => {
                ends[at].saturating_sub(if at == 0 { 0 } else { ends[at - 1] }) as usize
            }
        };
        from_fn(move || {
            let (first, mut tokens) = (left.start, 0);
            for at in left.by_ref().take(blocks * BLOCK_DOCUMENTS) {
                tokens += tokens_of(at);
                if tokens >= blocks * BLOCK_TOKENS {
                    break;
                }
            }
            (first < left.start).then_some(first..left.start)
        })
    }

    fn bags<'f>(&'f self, mut bags: Bags<'f>, documents: Range<usize>) -> Result<Bags<'f>> {
        for at in documents {
            let mut is_marked = true;
            match *self {
                Self::Texts(texts, splitting) => _ = splitting.split(texts[at], &mut bags)?,
                Self::Unended(text, splitting) => is_marked = splitting.split(text, &mut bags)?,
                Self::Encoded(ids, ends, keys) => {
                    let start = if at == 0 { 0 } else { ends[at - 1] };
                    let ids = ids.get(start as usize..ends[at] as usize);
                    let ids = ids.ok_or_else(|| Error::Invalid("the corpus is corrupt".into()))?;
                    for id in ids.iter().map(|&id| id as usize).filter(|&id| id < keys.count()) {
                        // The bytes after a word let it be read without a copy.
                        bags.token(keys.run(id..keys.count())?, keys.get(id)?.len())?;
                    }
                }
            }
            bags.end_text(is_marked)?;
        }
        Ok(bags)
    }

    /// Does `job` on every thread, on runs of so many blocks, and visits the results in order. Only
    /// a few for each thread are held at once.
    pub fn for_each_run<T: Send>(
        &self,
        pool: &ThreadPool,
        blocks: usize,
        job: impl Fn(Range<usize>) -> Result<T> + Sync,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        for round in self.runs(0..self.count(), blocks * RUNS_PER_THREAD * pool.workers()) {
            pool.check()?;
            let results = parallel::map(self.runs(round.clone(), blocks), &job)?;
            results.into_iter().try_for_each(&mut visit)?;
            pool.advance(round.len() as u64);
        }
        Ok(())
    }

    fn for_each_block(
        &self,
        featurizer: &Featurizer,
        pool: &ThreadPool,
        mut visit: impl FnMut(&Bags) -> Result<()>,
    ) -> Result<()> {
        let bags = |block| self.bags(Bags::new(featurizer), block);
        self.for_each_run(pool, 1, bags, |bags| visit(&bags))
    }

    /// How many documents have each row.
    pub fn frequencies(&self, featurizer: &Featurizer, pool: &ThreadPool) -> Result<Buffer<u32>> {
        let mut counts = Buffer::<u32>::zeros(featurizer.rows())?;
        self.for_each_block(featurizer, pool, |bags| {
            for &row in &bags.rows {
                counts[row as usize] = counts[row as usize].saturating_add(1);
            }
            Ok(())
        })?;
        Ok(counts)
    }

    /// Beyond `resident` bytes, the examples move to files in `temp_dir`.
    pub fn examples(
        &self,
        featurizer: &Featurizer,
        pool: &ThreadPool,
        (resident, temp_dir): (usize, &Path),
    ) -> Result<Examples> {
        let mut rows = SpillBuffer::new(resident / 2, temp_dir);
        let (mut weights, mut starts) =
            (SpillBuffer::new(resident / 2, temp_dir), Buffer::<usize>::zeros(1)?);
        self.for_each_block(featurizer, pool, |bags| {
            starts.extend(bags.ends.iter().map(|end| rows.end() + end))?;
            rows.append(&bags.rows)?;
            weights.append(&bags.weights)
        })?;
        Ok(Examples { rows: rows.finish()?, weights: weights.finish()?, starts })
    }

    /// Does `job` on blocks of documents, on every thread, and keeps their order.
    pub fn in_blocks<T: Send>(
        &self,
        pool: &ThreadPool,
        job: impl Fn(Range<usize>) -> Result<T> + Sync,
    ) -> Result<Buffer<T>> {
        let mut results = Buffer::new();
        self.for_each_run(pool, self.long_run(pool), job, |result| results.push(result))?;
        Ok(results)
    }

    /// The blocks in a run that keeps the table of words in the cache, and leaves no thread idle.
    pub fn long_run(&self, pool: &ThreadPool) -> usize {
        (self.runs(0..self.count(), 1).count() / (4 * pool.workers())).clamp(1, LONGEST_RUN)
    }

    /// Whether they are so little work that starting a thread would take longer.
    pub fn are_few(&self) -> bool {
        self.runs(0..self.count(), 1).nth(1).is_none()
    }

    pub fn embed(
        &self,
        kernel: Kernel,
        featurizer: &Featurizer,
        inputs: Inputs,
        block: Range<usize>,
    ) -> Result<Embedded> {
        let mut hidden = Buffer::<f32>::zeros(block.len() * inputs.dim)?;
        let mut bags = self.bags(Bags::for_one_sum(featurizer), block)?;
        inputs.scale(&bags.rows, &mut bags.weights);
        for ((rows, weights), sum) in bags.texts().zip(hidden.chunks_exact_mut(inputs.dim)) {
            inputs.sum_rows(kernel, rows, weights, sum);
        }
        Ok(Embedded {
            hidden,
            is_first_empty: bags.ends.first() == Some(&0),
            evidence: bags.evidence,
        })
    }
}
