//! A stretch of the corpus, encoded against a table of its own that fits a core's cache.

use super::word_table::{Word, WordTable};
use crate::error::Result;
use crate::memory::Buffer;

/// How much text makes a block, and about as many tokens.
pub const BLOCK_BYTES: usize = 1 << 19;
pub const BLOCK_TOKENS: usize = 1 << 17;
/// What a block and its input take at worst, when no token repeats.
const BLOCK_MEMORY: usize = 8 << 20;

/// How many blocks are filled side by side: enough to even out the threads, within the budget.
pub fn blocks_at_once(workers: usize, memory: usize) -> usize {
    (memory / 4 / BLOCK_MEMORY).clamp(1, 6 * workers)
}

/// Neighbours in an array are filled by different threads, so each gets its own cache lines.
#[derive(Default)]
#[repr(align(128))]
pub struct Block {
    pub words: WordTable,
    /// Each token's row in `words`.
    pub rows: Buffer<u32>,
    /// Where sentences end. A leading 0 ends the sentence that an earlier block left open.
    pub ends: Buffer<u32>,
    /// Where documents end. An empty one repeats the end before it.
    pub document_ends: Buffer<u32>,
    /// Whether each line of the text that is being added is a document.
    pub lines_are_documents: bool,
}

impl Block {
    pub fn clear(&mut self) {
        self.words.clear();
        self.rows.clear();
        self.ends.clear();
        self.document_ends.clear();
        self.lines_are_documents = false;
    }

    #[inline(always)]
    pub fn push(&mut self, word: Word) -> Result<()> {
        let row = self.words.intern(word)?;
        self.rows.push(row)
    }

    #[inline]
    pub fn end_sentence(&mut self) -> Result<()> {
        let end = self.rows.len() as u32;
        if self.ends.last() == Some(&end) { Ok(()) } else { self.ends.push(end) }
    }

    #[inline]
    pub fn end_document(&mut self) -> Result<()> {
        self.document_ends.push(self.rows.len() as u32)
    }

    /// Leaves the block as if these words had never been pushed.
    pub fn remove(&mut self, stop_words: &WordTable) -> Result<()> {
        let mut kept = WordTable::default();
        let words = (0..self.words.len()).map(|row| self.words.word(row));
        let new_rows = Buffer::try_collect(words.map(|word| match stop_words.find(word) {
            Some(_) => Ok(None),
            None => kept.push(word).map(Some),
        }))?;
        self.words = kept;

        for ends in [&mut self.ends, &mut self.document_ends] {
            let (mut start, mut length) = (0, 0);
            for end in ends {
                let rows = &self.rows[std::mem::replace(&mut start, *end as usize)..*end as usize];
                length += rows.iter().filter(|&&row| new_rows[row as usize].is_some()).count();
                *end = length as u32;
            }
        }
        self.ends.dedup();
        self.rows.retain_mut(|row| new_rows[*row as usize].inspect(|&new| *row = new).is_some());
        Ok(())
    }

    pub fn counts(&self) -> Result<Buffer<u64>> {
        let mut counts = Buffer::zeros(self.words.len())?;
        self.rows.iter().for_each(|&row| counts[row as usize] += 1);
        Ok(counts)
    }
}
