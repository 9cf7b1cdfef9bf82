//! The features of many documents, in parallel: counted, stored as examples, or summed.

use std::iter::from_fn;
use std::ops::Range;
use std::path::Path;

use super::features::{Bags, Featurizer};
use super::hidden::sum_rows;
use crate::corpus::MAX_TOKEN_BYTES;
use crate::corpus::tokenizer::{TokenSink, Tokenizer, is_space};
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Held};
use crate::parallel::{self, ThreadPool};
use crate::spill::SpillBuffer;
use memchr::memmem::Finder;

/// One thread takes this many documents at a time.
pub const BLOCK_DOCUMENTS: usize = 64;
/// Fewer, if they have about this many tokens, so that long texts take no more memory.
const BLOCK_TOKENS: usize = 8192;
const BYTES_PER_TOKEN: usize = 6;
const BLOCKS_PER_THREAD: usize = 8;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub enum Documents<'a> {
    /// The finder is of the prefix that marks a word as a label, which is no part of its text.
    Texts(&'a [&'a [u8]], Tokenizer, &'a Finder<'a>),
    /// Token ids, the position after each document, and the word of each id.
    Encoded(&'a [u32], &'a [u64], Keys<'a>),
}

/// Each training document's rows and weights, end to end, and the bounds between documents.
pub struct Examples {
    pub rows: Held<u32>,
    pub weights: Held<f32>,
    pub starts: Buffer<usize>,
}

impl Documents<'_> {
    pub fn count(&self) -> usize {
        match self {
            Self::Texts(texts, ..) => texts.len(),
            Self::Encoded(_, ends, _) => ends.len(),
        }
    }

    /// Cuts documents into runs, each of `blocks` blocks.
    fn runs(&self, mut left: Range<usize>, blocks: usize) -> impl Iterator<Item = Range<usize>> {
        let tokens_of = move |at: usize| match *self {
            Self::Texts(texts, ..) => texts[at].len() / BYTES_PER_TOKEN,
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

    fn bags<'f>(&self, mut bags: Bags<'f>, documents: Range<usize>) -> Result<Bags<'f>> {
        for at in documents {
            match *self {
                Self::Texts(texts, tokenizer, prefix) => {
                    for part in between_labels(texts[at], prefix) {
                        if !bags.split(tokenizer, part)? {
                            let fault = format!("a token is longer than {MAX_TOKEN_BYTES} bytes");
                            return Err(Error::Invalid(fault));
                        }
                    }
                }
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
            bags.end_text()?;
        }
        Ok(bags)
    }

    /// Visits blocks of documents in order.
    fn for_each_block(
        &self,
        featurizer: &Featurizer,
        pool: &ThreadPool,
        mut visit: impl FnMut(&Bags) -> Result<()>,
    ) -> Result<()> {
        for run in self.runs(0..self.count(), BLOCKS_PER_THREAD * pool.workers()) {
            pool.check()?;
            let bags = |block| self.bags(Bags::new(featurizer), block);
            parallel::map(self.runs(run.clone(), 1), bags)?.iter().try_for_each(&mut visit)?;
            pool.advance(run.len() as u64);
        }
        Ok(())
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

    /// Writes the hidden vector of every document to `hidden`.
    pub fn embed_all(
        &self,
        kernel: Kernel,
        featurizer: &Featurizer,
        (inputs, dim): (&[f32], usize),
        hidden: &mut [f32],
        pool: &ThreadPool,
    ) -> Result<()> {
        // A long block keeps the table of words in the cache while it is looked up.
        let blocks = self.count().div_ceil(BLOCK_DOCUMENTS);
        let size = BLOCK_DOCUMENTS * (blocks / (4 * pool.workers())).clamp(1, 8);
        parallel::for_each(hidden.chunks_mut(size * dim).enumerate(), |(block, hidden)| {
            pool.check()?;
            self.embed(kernel, featurizer, (inputs, dim), block * size, hidden)
        })
    }

    /// Writes the hidden vectors of a block of documents to `hidden`, whose length says how many.
    pub fn embed(
        &self,
        kernel: Kernel,
        featurizer: &Featurizer,
        (inputs, dim): (&[f32], usize),
        first: usize,
        hidden: &mut [f32],
    ) -> Result<()> {
        for run in self.runs(first..first + hidden.len() / dim, BLOCKS_PER_THREAD) {
            let sums = hidden[(run.start - first) * dim..].chunks_exact_mut(dim);
            let bags = self.bags(Bags::for_one_sum(featurizer), run)?;
            for ((rows, weights), sum) in bags.texts().zip(sums) {
                sum_rows(kernel, inputs, rows, weights, sum);
            }
        }
        Ok(())
    }
}

/// The parts of a text around the words that start with the prefix.
fn between_labels<'t>(text: &'t [u8], prefix: &Finder) -> impl Iterator<Item = &'t [u8]> {
    let mut rest = Some(text);
    from_fn(move || {
        let (text, mut from) = (rest.take()?, 0);
        while let Some(start) = text.get(from..).and_then(|after| prefix.find(after)) {
            let (before, label) = text.split_at(from + start);
            if before.last().is_none_or(|&byte| is_space(byte)) || before.ends_with(BYTE_ORDER_MARK)
            {
                let name = &label[prefix.needle().len()..];
                rest = name.iter().position(|&byte| is_space(byte)).map(|end| &name[end..]);
                return Some(before);
            }
            from += start + 1;
        }
        Some(text)
    })
}
