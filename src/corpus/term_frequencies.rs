//! Products with the matrix of documents by words, which is never stored. Its cells are counts, or
//! sublinear term frequencies: 1 + ln count.

use crate::error::{Error, Result};
use crate::memory::Buffer;

pub struct TermFrequencies<'a> {
    /// Each token's word. A negative one is passed over.
    pub tokens: &'a [i64],
    /// Document d is `tokens[starts[d]..starts[d + 1]]`.
    pub starts: &'a [u64],
    pub sublinear: bool,
}

impl TermFrequencies<'_> {
    /// A document's words come in the order of its tokens, so its sum is the same in any batch.
    fn for_each_cell(&self, words: usize, mut visit: impl FnMut(usize, usize, f32)) -> Result<()> {
        self.for_each_count(words, self.sublinear, |document, word, count| {
            visit(document, word, if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() });
        })
    }

    /// Unless they are `merged`, the tokens of a word are visited one by one.
    fn for_each_count(
        &self,
        words: usize,
        merged: bool,
        mut visit: impl FnMut(usize, usize, u64),
    ) -> Result<()> {
        let outside = || Error::Invalid("a token is outside its table".into());
        let (mut counts, mut seen) = (Buffer::<u64>::zeros(words)?, Buffer::new());
        for (document, bounds) in self.starts.windows(2).enumerate() {
            let own = bounds[0] as usize..bounds[1] as usize;
            for &word in self.tokens.get(own).ok_or_else(outside)? {
                let Ok(word) = usize::try_from(word) else { continue };
                let count = counts.get_mut(word).ok_or_else(outside)?;
                if !merged {
                    visit(document, word, 1);
                    continue;
                }
                *count += 1;
                if *count == 1 {
                    seen.push(word)?;
                }
            }
            for word in seen.drain(..) {
                visit(document, word, std::mem::take(&mut counts[word]));
            }
        }
        Ok(())
    }

    /// For each document, the weighted sum of its words' rows.
    pub fn sum_words(&self, words: &[f32], dim: usize) -> Result<Buffer<f32>> {
        let mut sums = Buffer::<f32>::zeros(self.starts.len().saturating_sub(1) * dim)?;
        self.for_each_cell(words.len() / dim, |document, word, weight| {
            add(&mut sums[document * dim..][..dim], &words[word * dim..][..dim], weight);
        })?;
        Ok(sums)
    }

    /// Adds to each word's entry the number of documents that have it.
    pub fn count_documents(&self, counts: &mut [u64]) -> Result<()> {
        self.for_each_count(counts.len(), true, |_, word, _| counts[word] += 1)
    }

    /// Lists each word's documents, numbered from `first`, with its count in each. `next` has the
    /// place of each word's next entry, and moves on.
    pub fn list_documents(
        &self,
        first: u32,
        next: &mut [u64],
        documents: &mut [u32],
        counts: &mut [u16],
    ) -> Result<()> {
        self.for_each_count(next.len(), true, |document, word, count| {
            let at = next[word] as usize;
            (documents[at], counts[at]) =
                (first + document as u32, count.try_into().unwrap_or(u16::MAX));
            next[word] += 1;
        })
    }

    /// Adds to each word's sum the weighted rows of the documents that have it.
    pub fn add_documents(&self, documents: &[f32], dim: usize, sums: &mut [f32]) -> Result<()> {
        if documents.len() / dim + 1 != self.starts.len() {
            return Err(Error::Invalid("each document needs a row".into()));
        }
        self.for_each_cell(sums.len() / dim, |document, word, weight| {
            add(&mut sums[word * dim..][..dim], &documents[document * dim..][..dim], weight);
        })
    }
}

#[inline]
fn add(sum: &mut [f32], row: &[f32], weight: f32) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
}
