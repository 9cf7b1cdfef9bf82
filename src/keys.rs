//! A vocabulary's keys as flat arrays, with a hash index that can be stored beside them.
//!
//! The arrays may come from a damaged file, so nothing here trusts an offset or a slot.

use std::ops::Range;

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::error::{Error, Result};
use crate::memory::Buffer;

/// A slot holds a row plus one, in 32 bits.
pub const MAX_KEYS: usize = u32::MAX as usize - 1;
const EMPTY: u32 = 0;
/// Longer words get no suggestions: edit distance is quadratic.
const LONGEST_SPELLING: usize = 64;

/// Keys end to end. Key `i` is `bytes[offsets[i]..offsets[i + 1]]`.
pub struct RawKeys {
    pub bytes: Buffer<u8>,
    pub offsets: Buffer<u64>,
}

impl Default for RawKeys {
    fn default() -> Self {
        Self { bytes: Buffer::new(), offsets: vec![0].into() }
    }
}

impl RawKeys {
    #[inline]
    pub fn push(&mut self, key: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(key)?;
        self.offsets.push(self.bytes.len() as u64)
    }

    pub fn truncate(&mut self, count: usize) {
        self.bytes.truncate(self.offsets[count] as usize);
        self.offsets.truncate(count + 1);
    }

    pub fn view(&self) -> Keys<'_> {
        Keys { bytes: &self.bytes, offsets: Some(&self.offsets) }
    }
}

#[derive(Clone, Copy)]
pub struct Keys<'a> {
    pub bytes: &'a [u8],
    /// Key r is `bytes[offsets[r]..offsets[r + 1]]`. Without offsets, each is an 8-byte integer.
    pub offsets: Option<&'a [u64]>,
}

impl<'a> Keys<'a> {
    pub fn count(&self) -> usize {
        self.offsets.map_or(self.bytes.len() / 8, |offsets| offsets.len().saturating_sub(1))
    }

    #[inline]
    pub fn get(&self, row: usize) -> Result<&'a [u8]> {
        self.run(row..row.wrapping_add(1))
    }

    /// The bytes of consecutive keys.
    #[inline]
    pub fn run(&self, Range { start: row, end }: Range<usize>) -> Result<&'a [u8]> {
        let bounds = (row <= end && end <= self.count()).then(|| match self.offsets {
            Some([]) => 0..0,
            Some(offsets) => offsets[row] as usize..offsets[end] as usize,
            None => row * 8..end * 8,
        });
        bounds
            .and_then(|bounds| self.bytes.get(bounds))
            .ok_or_else(|| Error::Invalid(format!("the keys are corrupt at row {row}")))
    }

    /// A power of two of slots, at most two thirds full. A repeated key keeps its first row.
    pub fn build_index(&self) -> Result<Buffer<u32>> {
        if self.count() > MAX_KEYS {
            return Err(Error::Invalid(format!("a vocabulary holds at most {MAX_KEYS} keys")));
        }
        let size = (self.count() + self.count() / 2 + 1).next_power_of_two();
        let mut index = Buffer::filled(EMPTY, size)?;
        for row in 0..self.count() {
            let slot = self.slot_of(&index, self.get(row)?)?;
            if index[slot] == EMPTY {
                index[slot] = row as u32 + 1;
            }
        }
        Ok(index)
    }

    pub fn find(&self, index: &[u32], key: &[u8]) -> Result<Option<usize>> {
        Ok((index[self.slot_of(index, key)?] as usize).checked_sub(1))
    }

    /// Probes linearly from the key's hash, to the slot that holds it or to an empty one.
    fn slot_of(&self, index: &[u32], key: &[u8]) -> Result<usize> {
        let hash = xxh3_64(key) as usize;
        for step in 0..index.len() {
            let slot = hash.wrapping_add(step) & (index.len() - 1);
            if index[slot] == EMPTY || self.get(index[slot] as usize - 1)? == key {
                return Ok(slot);
            }
        }
        Err(Error::Invalid("the index of the keys is corrupt".into()))
    }

    /// Covers the bytes, the offsets and the index, where damage would hide or misname a key.
    pub fn checksum(&self, index: &[u32]) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.update(self.bytes);
        hasher.update(bytemuck::cast_slice(self.offsets.unwrap_or_default()));
        hasher.update(bytemuck::cast_slice(index));
        hasher.digest()
    }

    pub fn take(&self, rows: &[i64]) -> Result<RawKeys> {
        let mut taken = RawKeys::default();
        rows.iter().try_for_each(|&row| taken.push(self.get(row as usize)?))?;
        Ok(taken)
    }

    /// Rows within an edit or two of `word`, case aside: fewest edits first, then lowest row.
    pub fn spelled_like(&self, word: &str, limit: usize) -> Result<Vec<usize>> {
        let word = word.to_lowercase();
        let (length, letters) = outline(word.chars());
        let mut most_edits = if length > 4 { 2 } else { 1 };
        let mut found = Vec::new();
        if length > LONGEST_SPELLING {
            return Ok(Vec::new());
        }
        for row in 0..self.count() {
            let key = self.get(row)?;
            let (key_length, key_letters) = if key.is_ascii() {
                outline(key.iter().map(|byte| byte.to_ascii_lowercase().into()))
            } else {
                outline(String::from_utf8_lossy(key).chars().flat_map(char::to_lowercase))
            };
            // An edit changes the length by one at most, and adds and removes one letter at most.
            let unshared =
                (letters & !key_letters).count_ones().max((key_letters & !letters).count_ones());
            if key_length.abs_diff(length).max(unshared as usize) > most_edits {
                continue;
            }
            let edits = strsim::osa_distance(&word, &String::from_utf8_lossy(key).to_lowercase());
            if edits <= most_edits {
                found.push((edits, row));
                found.sort_unstable();
                found.truncate(limit);
                if let Some(&(worst, _)) = found.last().filter(|_| found.len() == limit) {
                    most_edits = worst.saturating_sub(1);
                }
            }
        }
        Ok(found.into_iter().map(|(_, row)| row).collect())
    }
}

/// A word's length, and its letters as a set of 64 bits.
fn outline(letters: impl Iterator<Item = char>) -> (usize, u64) {
    letters.fold((0, 0), |(length, set), letter| (length + 1, set | 1 << (letter as u32 % 64)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORDS: Keys = Keys { bytes: b"catcartCatcatdog", offsets: Some(&[0, 3, 7, 10, 13, 16]) };

    #[test]
    fn a_repeated_key_keeps_its_first_row() {
        let index = WORDS.build_index().unwrap();
        let rows = [&b"cat"[..], b"dog", b"ca", b""].map(|key| WORDS.find(&index, key).unwrap());
        assert_eq!(rows, [Some(0), Some(4), None, None]);
    }

    #[test]
    fn damaged_arrays_are_errors() {
        for index in [&[][..], &[1, 1], &[9, 9, 9], &[u32::MAX]] {
            assert!(WORDS.find(index, b"dog").is_err());
        }
        for offsets in [[2, 1], [0, 99], [u64::MAX, 0]] {
            assert!(Keys { bytes: b"cat", offsets: Some(&offsets) }.build_index().is_err());
        }
    }

    #[test]
    fn spellings_come_by_edits_and_then_by_row() {
        assert_eq!(WORDS.spelled_like("CAT", 9).unwrap(), [0, 2, 3, 1]);
        assert_eq!(WORDS.spelled_like("dgo", 1).unwrap(), [4]);
    }
}
