//! An inverted index, and Okapi BM25 over it.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::memory::{Buffer, Held};

/// How soon more occurrences of a word stop counting, and how far long documents are held back.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// Word w is in `documents[starts[w]..starts[w + 1]]`, as often as `counts` says.
pub struct Postings {
    pub starts: Held<u64>,
    pub documents: Held<u32>,
    pub counts: Held<u16>,
    /// The tokens of each document.
    pub lengths: Held<u32>,
}

/// The arrays may be mapped from a file, and are checked only where they are read.
pub(super) fn damaged() -> Error {
    Error::Invalid("the index of the documents' words is damaged".into())
}

impl Postings {
    pub(super) fn places(&self, word: usize) -> Result<Range<usize>> {
        let most = self.documents.len().min(self.counts.len()) as u64;
        match self.starts.get(word..word + 2) {
            Some(&[start, end]) if start <= end && end <= most => Ok(start as usize..end as usize),
            _ => Err(damaged()),
        }
    }

    /// The inverse document frequency of a word that this many documents have.
    pub(super) fn idf(&self, holders: usize) -> f32 {
        ((self.lengths.len() as f64 + 1.0) / (holders as f64 + 0.5)).ln() as f32
    }

    /// Each query's score for every document. Query q is `words[starts[q]..starts[q + 1]]`, in
    /// which a negative word is passed over.
    pub fn bm25(&self, words: &[i64], starts: &[u64]) -> Result<Buffer<f32>> {
        let count = self.lengths.len();
        let tokens: u64 = self.lengths.iter().map(|&length| u64::from(length)).sum();
        let per_token = K1 * B * count as f32 / tokens as f32;
        let mut all = Buffer::<f32>::zeros(starts.len().saturating_sub(1) * count)?;
        for (scores, bounds) in all.chunks_mut(count).zip(starts.windows(2)) {
            let query = &words[bounds[0] as usize..bounds[1] as usize];
            for word in query.iter().filter_map(|&word| usize::try_from(word).ok()) {
                let places = self.places(word)?;
                let weight = self.idf(places.len()) * (K1 + 1.0);
                for (&document, &times) in
                    self.documents[places.clone()].iter().zip(&self.counts[places])
                {
                    let length = *self.lengths.get(document as usize).ok_or_else(damaged)? as f32;
                    let times = f32::from(times);
                    scores[document as usize] +=
                        weight * times / (times + K1 * (1.0 - B) + per_token * length);
                }
            }
        }
        Ok(all)
    }
}
