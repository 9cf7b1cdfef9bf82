//! Collocations: two words, with only connector words between them, that become one token.

mod adjacent;
mod candidates;
mod joining;

use std::ops::Range;

use super::IdStreamView;
use super::word_table::Word;
use crate::error::Result;
use crate::memory::Buffer;
pub use candidates::Candidates;
pub use joining::{PhraseJoiner, PhraseTable};

/// What stands between the words of a phrase.
struct Delimiter<'a> {
    bytes: &'a [u8],
    word: Word<'a>,
}

impl<'a> Delimiter<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, word: Word::new(bytes) }
    }

    /// The tokens in `span` as one word. A long one is spelled out in `buffer`.
    #[inline(always)]
    fn join<'b>(
        &self,
        stream: &IdStreamView,
        span: Range<usize>,
        buffer: &'b mut Buffer<u8>,
    ) -> Result<Word<'b>> {
        if let [first, last] = stream.ids[span.clone()]
            && let Some(start) = stream.word(first).followed_by(self.word)
            && let Some(joined) = start.followed_by(stream.word(last))
        {
            return Ok(joined);
        }
        buffer.clear();
        for &id in &stream.ids[span] {
            buffer.extend_from_slice(stream.bytes(id))?;
            buffer.extend_from_slice(self.bytes)?;
        }
        Ok(Word::prefix(buffer, buffer.len() - self.bytes.len()))
    }
}
