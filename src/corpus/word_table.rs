//! A hash table that numbers words in the order of their arrival.

use std::hint::black_box;

use crate::error::Result;
use crate::math::prefetch::prefetch;
use crate::memory::Buffer;

/// Words of up to 15 bytes are held in 16, with the length last, and compared as one number.
const SHORT: usize = 15;
/// The last byte of a longer word's head, whose first eight bytes are the word's hash.
const LONG: u128 = 0xFF << 120;

/// Hashes two numbers. Fingerprints are built on it, so it must stay the same in every release.
#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    fold(fold(a ^ 0xA076_1D64_78BD_642F, b ^ 0xE703_7ED1_A0B4_28DB), 0x9E37_79B9_7F4A_7C15)
}

/// A token, ready to look up. An integer is the word of its eight little-endian bytes.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    head: u128,
    /// All the bytes of a long word; nothing for a short one.
    long: &'a [u8],
}

impl<'a> Word<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        if bytes.len() > SHORT {
            return Self {
                head: LONG | u128::from(xxhash_rust::xxh3::xxh3_64(bytes)),
                long: bytes,
            };
        }
        let mut head = [0; 16];
        head[..bytes.len()].copy_from_slice(bytes);
        head[SHORT] = bytes.len() as u8;
        Self { head: u128::from_le_bytes(head), long: &[] }
    }

    /// The first `length` bytes of `text`. Reading past them and masking avoids a call to memcpy.
    #[inline(always)]
    pub fn prefix(text: &'a [u8], length: usize) -> Self {
        match text.first_chunk::<16>() {
            Some(&bytes) if length <= SHORT => {
                let letters = u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1);
                Self { head: letters | (length as u128) << 120, long: &[] }
            }
            _ => Self::new(&text[..length]),
        }
    }

    #[inline]
    pub fn integer(value: i64) -> Self {
        Self { head: u128::from(value as u64) | 8 << 120, long: &[] }
    }

    /// The two words end to end, if that is a short word too.
    #[inline(always)]
    pub fn followed_by(&self, next: Word) -> Option<Word<'static>> {
        let (length, more) = ((self.head >> 120) as usize, (next.head >> 120) as usize);
        if length + more > SHORT {
            return None;
        }
        let letters = self.head & !LONG | (next.head & !LONG) << (8 * length);
        Some(Word { head: letters | ((length + more) as u128) << 120, long: &[] })
    }

    #[inline]
    pub fn hash(&self) -> u64 {
        hash_of(self.head)
    }
}

/// A word of up to 15 bytes, which can outlive its text.
#[derive(Clone, Copy, Default)]
pub struct ShortWord(u128);

impl ShortWord {
    /// The first `length` bytes of `text`, if they are few enough and 16 can be read there.
    #[inline(always)]
    pub fn prefix(text: &[u8], length: usize) -> Option<Self> {
        const MASKS: [u128; SHORT + 1] = {
            let (mut masks, mut length) = ([0; SHORT + 1], 0);
            while length <= SHORT {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let letters = u128::from_le_bytes(*text.first_chunk()?) & MASKS.get(length)?;
        Some(Self(letters | (length as u128) << 120))
    }
}

#[inline]
fn hash_of(head: u128) -> u64 {
    if head >= LONG { head as u64 } else { mix(head as u64, (head >> 64) as u64) }
}

#[derive(Default)]
pub struct WordTable {
    /// Linear probing over a power of two, at most half full; 0 is empty. A slot holds a row plus
    /// one in as many low bits as a position has, and more bits of the word's hash above them.
    /// Frequent words arrive early and so sit where the search starts, which keeps it predictable.
    slots: Buffer<u32>,
    /// Each row's head. A long word's also holds, from bit 64, its place in `long_words`.
    heads: Buffer<[u8; 16]>,
    /// Each long word, after its length in four bytes.
    long_words: Buffer<u8>,
}

impl WordTable {
    #[inline]
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn allocated(&self) -> usize {
        4 * self.slots.len() + 16 * self.heads.capacity() + self.long_words.capacity()
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.heads.clear();
        self.long_words.clear();
    }

    #[inline]
    pub fn word(&self, row: usize) -> Word<'_> {
        let head = u128::from_le_bytes(self.heads[row]);
        if head < LONG {
            return Word { head, long: &[] };
        }
        let place = ((head ^ LONG) >> 64) as usize;
        let (length, rest) = self.long_words[place..].split_first_chunk().expect("a stored length");
        Word {
            head: LONG | u128::from(head as u64),
            long: &rest[..u32::from_le_bytes(*length) as usize],
        }
    }

    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        let head = &self.heads[row];
        head.get(..usize::from(head[SHORT])).unwrap_or_else(|| self.word(row).long)
    }

    /// The first wanted row among those that may hold a word with this hash.
    #[inline(always)]
    fn probe(&self, hash: u64, mut is_wanted: impl FnMut(usize) -> bool) -> Option<u32> {
        let mask = self.slots.len().wrapping_sub(1);
        let mut at = hash as usize & mask;
        loop {
            let slot = *self.slots.get(at).filter(|&&slot| slot != 0)?;
            let row = (slot as usize & mask) - 1;
            if (slot ^ hash as u32) as usize <= mask && is_wanted(row) {
                return Some(row as u32);
            }
            at = (at + 1) & mask;
        }
    }

    #[inline(always)]
    pub fn find(&self, word: Word) -> Option<u32> {
        if word.head >= LONG {
            return self.find_long(word);
        }
        self.probe(word.hash(), |row| u128::from_le_bytes(self.heads[row]) == word.head)
    }

    /// The word's hash, for a later [`Self::find_short`], whose first load this begins.
    #[inline(always)]
    pub fn expect(&self, word: ShortWord) -> u32 {
        let hash = mix(word.0 as u64, (word.0 >> 64) as u64) as u32;
        prefetch(
            self.slots.as_ptr().wrapping_add(hash as usize & self.slots.len().wrapping_sub(1)),
        );
        hash
    }

    /// Begins the loads of the row that the hash most likely has, here and in `beside`.
    #[inline(always)]
    pub fn expect_row<T>(&self, hash: u32, beside: &[T]) {
        let mask = self.slots.len().wrapping_sub(1);
        let slot = self.slots.get(hash as usize & mask).map_or(0, |&slot| slot as usize);
        let row = (slot & mask).saturating_sub(1);
        prefetch(self.heads.as_ptr().wrapping_add(row));
        prefetch(beside.as_ptr().wrapping_add(row));
    }

    #[inline(always)]
    pub fn find_short(&self, word: ShortWord, hash: u32) -> Option<u32> {
        self.probe(hash.into(), |row| u128::from_le_bytes(self.heads[row]) == word.0)
    }

    #[inline(never)]
    fn find_long(&self, word: Word) -> Option<u32> {
        self.probe(word.hash(), |row| self.word(row).long == word.long)
    }

    /// Loads what lookups of these hashes will read, with the same rows of `beside`. These loops do
    /// not branch on what they load, so their cache misses overlap where the lookups' would not.
    pub fn prefetch<T: Copy>(&self, hashes: &[u32], beside: &[T]) {
        let Some(last) = self.len().checked_sub(1) else { return };
        let mask = self.slots.len() - 1;
        for &hash in hashes {
            black_box(self.slots[hash as usize & mask]);
        }
        for &hash in hashes {
            let slot = self.slots[hash as usize & mask];
            let may_match = usize::from((slot ^ hash) as usize <= mask);
            let row = ((slot as usize & mask).wrapping_sub(1) * may_match).min(last);
            black_box((self.heads[row][0], beside[row]));
        }
    }

    /// The word's row, which is a new last row if the word was absent.
    #[inline(always)]
    pub fn intern(&mut self, word: Word) -> Result<u32> {
        match self.find(word) {
            Some(row) => Ok(row),
            None => self.push(word),
        }
    }

    /// Adds a word that is known to be absent.
    #[inline(never)]
    pub fn push(&mut self, word: Word) -> Result<u32> {
        let mut head = word.head;
        if head >= LONG {
            head |= (self.long_words.len() as u128) << 64;
            self.long_words.extend_from_slice(&(word.long.len() as u32).to_le_bytes())?;
            self.long_words.extend_from_slice(word.long)?;
        }
        let row = self.len();
        self.heads.push(head.to_le_bytes())?;
        if 2 * self.len() <= self.slots.len() {
            self.index(row, word.hash());
        } else {
            self.slots = Buffer::zeros((2 * self.slots.len()).max(8))?;
            for row in 0..self.len() {
                self.index(row, hash_of(u128::from_le_bytes(self.heads[row])));
            }
        }
        Ok(row as u32)
    }

    #[inline(always)]
    fn index(&mut self, row: usize, hash: u64) {
        let mask = self.slots.len() - 1;
        let mut at = hash as usize & mask;
        while self.slots[at] != 0 {
            at = (at + 1) & mask;
        }
        self.slots[at] = hash as u32 & !(mask as u32) | (row as u32 + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_every_length_keep_their_rows_and_bytes() {
        for text in [[0; 60], [0xFF; 60]] {
            let mut table = WordTable::default();
            for length in 0..40 {
                assert_eq!(table.intern(Word::new(&text[..length])).unwrap(), length as u32);
            }
            for length in 0..40 {
                assert_eq!(table.find(Word::prefix(&text, length)), Some(length as u32));
                assert_eq!(table.bytes(length), &text[..length]);
            }
        }
    }
}
