//! A stretch of the corpus, encoded against a table of its own that fits a core's cache.

use super::table::{Word, WordTable};

/// How much text makes a block, and about as many tokens.
pub const BLOCK_BYTES: usize = 1 << 19;
pub const BLOCK_TOKENS: usize = 1 << 17;
/// What a block and its input take at worst, when no token repeats.
pub const BLOCK_MEMORY: usize = 8 << 20;

/// Neighbours in an array are filled by different threads, so each gets its own cache lines.
#[derive(Default)]
#[repr(align(128))]
pub struct Block {
    pub words: WordTable,
    /// Each token's row in `words`.
    pub rows: Vec<u32>,
    /// Where sentences end. A leading 0 ends the sentence that an earlier block left open.
    pub ends: Vec<u32>,
}

impl Block {
    pub fn clear(&mut self) {
        self.words.clear();
        self.rows.clear();
        self.ends.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, word: Word) {
        let row = self.words.intern(word);
        self.rows.push(row);
    }

    #[inline]
    pub fn end_sentence(&mut self) {
        let end = self.rows.len() as u32;
        if self.ends.last() != Some(&end) {
            self.ends.push(end);
        }
    }

    pub fn counts(&self) -> Vec<u64> {
        let mut counts = vec![0; self.words.len()];
        self.rows.iter().for_each(|&row| counts[row as usize] += 1);
        counts
    }
}
