//! Collocations: two words, with only connector words between them, that become one token.

mod adjacent;
mod candidates;
mod merging;

use std::ops::Range;

use super::table::Word;
pub use candidates::Candidates;
pub use merging::PhraseTable;

/// A corpus of text from which no word was dropped.
pub struct Stream<'a> {
    pub utf8: &'a [u8],
    pub offsets: &'a [u64],
    pub counts: &'a [i64],
    pub ids: &'a [u32],
    pub ends: &'a [u64],
}

impl Stream<'_> {
    #[inline]
    fn word(&self, id: u32) -> &[u8] {
        &self.utf8[self.offsets[id as usize] as usize..self.offsets[id as usize + 1] as usize]
    }

    #[inline(always)]
    fn key(&self, id: u32) -> Word<'_> {
        Word::prefix(&self.utf8[self.offsets[id as usize] as usize..], self.word(id).len())
    }

    fn words(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.counts.len() as u32).map(|id| self.word(id))
    }

    /// The whole of each sentence that has a token in `tokens`.
    fn sentences(&self, tokens: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.ends.partition_point(|&end| end as usize <= tokens.start);
        let start = |index: usize| index.checked_sub(1).map_or(0, |last| self.ends[last] as usize);
        (first..self.ends.len())
            .map(move |index| start(index)..self.ends[index] as usize)
            .take_while(move |sentence| sentence.start < tokens.end)
    }

    /// The tokens in `span` as one word. A long one is spelled out in `buffer`.
    #[inline(always)]
    fn join<'b>(
        &self,
        span: Range<usize>,
        delimiter: &Delimiter,
        buffer: &'b mut Vec<u8>,
    ) -> Word<'b> {
        if let [first, last] = self.ids[span.clone()]
            && let Some(start) = self.key(first).followed_by(delimiter.word)
            && let Some(joined) = start.followed_by(self.key(last))
        {
            return joined;
        }
        buffer.clear();
        for &id in &self.ids[span] {
            buffer.extend_from_slice(self.word(id));
            buffer.extend_from_slice(delimiter.bytes);
        }
        Word::prefix(buffer, buffer.len() - delimiter.bytes.len())
    }
}

struct Delimiter<'a> {
    bytes: &'a [u8],
    word: Word<'a>,
}

impl<'a> Delimiter<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, word: Word::new(bytes) }
    }
}
