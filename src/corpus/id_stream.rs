//! The encoded form of a corpus: a counted vocabulary, an id for each token, and the positions
//! at which sentences and documents end.

use std::ops::Range;

use super::word_table::Word;
use crate::memory::{Buffer, Held};

pub struct IdStream {
    /// The bytes of the words kept, end to end; word i starts at `offsets[i]`.
    pub words: Buffer<u8>,
    pub offsets: Buffer<u64>,
    pub counts: Buffer<i64>,
    /// Every dropped word has the id `counts.len()`.
    pub ids: Held<u32>,
    pub sentence_ends: Held<u64>,
    /// An empty document repeats the end before it.
    pub document_ends: Held<u64>,
    /// How many words were seen, kept or not.
    pub distinct: u64,
    pub highest_count: u64,
    pub fingerprint: u64,
}

/// The arrays of an [`IdStream`] from which no word was dropped.
pub struct IdStreamView<'a> {
    pub words: &'a [u8],
    pub offsets: &'a [u64],
    pub counts: &'a [i64],
    pub ids: &'a [u32],
    pub sentence_ends: &'a [u64],
    pub document_ends: &'a [u64],
}

impl IdStreamView<'_> {
    #[inline]
    pub(super) fn bytes(&self, id: u32) -> &[u8] {
        &self.words[self.offsets[id as usize] as usize..self.offsets[id as usize + 1] as usize]
    }

    #[inline(always)]
    pub(super) fn word(&self, id: u32) -> Word<'_> {
        Word::prefix(&self.words[self.offsets[id as usize] as usize..], self.bytes(id).len())
    }

    /// The bytes of each word, by id.
    pub(super) fn vocabulary(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.counts.len() as u32).map(|id| self.bytes(id))
    }

    /// The whole of each sentence that has a token in `tokens`.
    pub(super) fn sentences(&self, tokens: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let ends = self.sentence_ends;
        let first = ends.partition_point(|&end| end as usize <= tokens.start);
        let start = |index: usize| index.checked_sub(1).map_or(0, |last| ends[last] as usize);
        (first..ends.len())
            .map(move |index| start(index)..ends[index] as usize)
            .take_while(move |sentence| sentence.start < tokens.end)
    }
}
