//! Words wait here to be looked up together, so that their cache misses overlap.

use std::mem::take;

use crate::corpus::word_table::{ShortWord, WordTable};

pub const CAPACITY: usize = 256;
/// How many lookups ahead a word's row is prefetched.
const AHEAD: usize = 12;

pub struct WordQueue {
    words: [ShortWord; CAPACITY],
    hashes: [u32; CAPACITY],
    len: usize,
}

impl Default for WordQueue {
    fn default() -> Self {
        Self { words: [ShortWord::default(); CAPACITY], hashes: [0; CAPACITY], len: 0 }
    }
}

impl WordQueue {
    pub fn room(&self) -> usize {
        CAPACITY - self.len
    }

    /// There must be room.
    #[inline(always)]
    pub fn push(&mut self, table: &WordTable, word: ShortWord) {
        let at = self.len % CAPACITY;
        (self.words[at], self.hashes[at]) = (word, table.expect(word));
        self.len += 1;
    }

    /// Pushes the words of `text` that end at the bits of `spaces`, counted from `offset`. The
    /// first begins at `start`. It stops before a word that is not short or may have a byte-order
    /// mark, and returns the bits that are left, and the next start. There must be room for 32.
    #[inline(always)]
    pub fn push_words(
        &mut self,
        table: &WordTable,
        (text, offset): (&[u8], usize),
        (mut spaces, mut start): (u64, usize),
    ) -> (u64, usize) {
        let mut len = self.len;
        while spaces != 0 {
            let end = offset + spaces.trailing_zeros() as usize;
            if end > start {
                let rest = &text[start..];
                let word = ShortWord::prefix(rest, end - start).filter(|_| rest[0] != 0xEF);
                let Some(word) = word else { break };
                (self.words[len % CAPACITY], self.hashes[len % CAPACITY]) =
                    (word, table.expect(word));
                len += 1;
            }
            (spaces, start) = (spaces & (spaces - 1), end + 1);
        }
        self.len = len;
        (spaces, start)
    }

    /// Empties the queue, and gives the value of each word that has one other than `u32::MAX`.
    /// `values` has one for each word of the table.
    #[inline(never)]
    pub fn look_up(&mut self, table: &WordTable, values: &[u32]) -> &[u32] {
        let mut found = 0;
        for at in 0..take(&mut self.len).min(CAPACITY) {
            table.expect_row(self.hashes[(at + AHEAD) % CAPACITY], values);
            let word = table.find_short(self.words[at], self.hashes[at]);
            let value = word.map_or(u32::MAX, |word| values[word as usize]);
            // The hashes up to here are done with.
            self.hashes[found % CAPACITY] = value;
            found += usize::from(value != u32::MAX);
        }
        &self.hashes[..found]
    }
}
