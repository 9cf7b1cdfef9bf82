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

    /// Each query's score for every document. A query is a list of terms, and a term a list of
    /// words that count as one, such as those of one stem.
    pub fn bm25(&self, queries: &[Vec<Vec<usize>>]) -> Result<Buffer<f32>> {
        let count = self.lengths.len();
        let tokens: u64 = self.lengths.iter().map(|&length| u64::from(length)).sum();
        let per_token = K1 * B * count as f32 / tokens as f32;
        let mut all = Buffer::<f32>::zeros(queries.len() * count)?;
        let (mut frequencies, mut holders) = (Buffer::<u32>::zeros(count)?, Buffer::new());
        for (scores, query) in all.chunks_mut(count).zip(queries) {
            for term in query {
                for &word in term {
                    for at in self.places(word)? {
                        let document = self.documents[at] as usize;
                        let frequency = frequencies.get_mut(document).ok_or_else(damaged)?;
                        if *frequency == 0 {
                            holders.push(document)?;
                        }
                        *frequency += u32::from(self.counts[at]);
                    }
                }
                let weight = self.idf(holders.len()) * (K1 + 1.0);
                for document in holders.drain(..) {
                    let times = std::mem::take(&mut frequencies[document]) as f32;
                    let half = K1 * (1.0 - B) + per_token * self.lengths[document] as f32;
                    scores[document] += weight * times / (times + half);
                }
            }
        }
        Ok(all)
    }
}
