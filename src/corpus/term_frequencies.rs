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
        let outside = || Error::Invalid("a token is outside its table".into());
        let (mut counts, mut seen) = (Buffer::<u64>::zeros(words)?, Buffer::new());
        for (document, bounds) in self.starts.windows(2).enumerate() {
            let own = bounds[0] as usize..bounds[1] as usize;
            for &word in self.tokens.get(own).ok_or_else(outside)? {
                let Ok(word) = usize::try_from(word) else { continue };
                let count = counts.get_mut(word).ok_or_else(outside)?;
                if !self.sublinear {
                    visit(document, word, 1.0);
                    continue;
                }
                *count += 1;
                if *count == 1 {
                    seen.push(word)?;
                }
            }
            for word in seen.drain(..) {
                let count = std::mem::take(&mut counts[word]);
                visit(document, word, if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() });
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
