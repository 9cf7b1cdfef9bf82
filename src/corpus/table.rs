//! A hash table that numbers words in the order of their arrival.

use hashbrown::HashTable;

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

    #[inline]
    pub fn hash(&self) -> u64 {
        hash_of(self.head)
    }
}

#[inline]
fn hash_of(head: u128) -> u64 {
    if head >= LONG { head as u64 } else { mix(head as u64, (head >> 64) as u64) }
}

#[derive(Default)]
pub struct WordTable {
    rows: HashTable<u32>,
    /// Each row's head. A long word's also holds, from bit 64, its place in `long_words`.
    heads: Vec<[u8; 16]>,
    /// Each long word, after its length in four bytes.
    long_words: Vec<u8>,
}

impl WordTable {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn allocated(&self) -> usize {
        self.rows.allocation_size() + 16 * self.heads.capacity() + self.long_words.capacity()
    }

    pub fn clear(&mut self) {
        self.rows.clear();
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

    pub fn bytes(&self, row: usize) -> &[u8] {
        let head = &self.heads[row];
        head.get(..usize::from(head[SHORT])).unwrap_or_else(|| self.word(row).long)
    }

    #[inline(always)]
    pub fn find(&self, word: Word) -> Option<u32> {
        let found = if word.head < LONG {
            let same = |&row: &u32| u128::from_le_bytes(self.heads[row as usize]) == word.head;
            self.rows.find(word.hash(), same)
        } else {
            self.rows.find(word.hash(), |&row| self.word(row as usize).long == word.long)
        };
        found.copied()
    }

    /// The word's row, which is a new last row if the word was absent.
    #[inline(always)]
    pub fn intern(&mut self, word: Word) -> u32 {
        match self.find(word) {
            Some(row) => row,
            None => self.push(word),
        }
    }

    /// Adds a word that is known to be absent.
    #[inline(never)]
    pub fn push(&mut self, word: Word) -> u32 {
        let mut head = word.head;
        if head >= LONG {
            head |= (self.long_words.len() as u128) << 64;
            self.long_words.extend((word.long.len() as u32).to_le_bytes());
            self.long_words.extend(word.long);
        }
        let row = self.heads.len() as u32;
        self.heads.push(head.to_le_bytes());
        let rehash = |&row: &u32| hash_of(u128::from_le_bytes(self.heads[row as usize]));
        self.rows.insert_unique(word.hash(), row, rehash);
        row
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
                assert_eq!(table.intern(Word::new(&text[..length])), length as u32);
            }
            for length in 0..40 {
                assert_eq!(table.find(Word::prefix(&text, length)), Some(length as u32));
                assert_eq!(table.bytes(length), &text[..length]);
            }
        }
    }
}
