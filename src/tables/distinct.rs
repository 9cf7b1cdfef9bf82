//! Numbers the different values of a column, in the order of their arrival.

use crate::corpus::word_table::{Word, WordTable};
use crate::error::{Error, Result};
use crate::keys::{Keys, RawKeys};
use crate::memory::Buffer;

/// Lookups of this many values are begun together, so that their cache misses overlap.
const AHEAD: usize = 64;

#[derive(Default)]
pub struct Distinct(WordTable);

impl Distinct {
    /// The number of each value.
    pub fn add(&mut self, values: Keys) -> Result<Buffer<i32>> {
        let count = values.count();
        if self.0.len() + count > i32::MAX as usize {
            return Err(Error::Invalid(format!("a column holds at most {} ids", i32::MAX)));
        }
        let corrupt = || Error::Invalid("the offsets of the column are corrupt".into());
        let mut numbers = Buffer::zeros(count)?;
        let (mut words, mut hashes) = ([Word::integer(0); AHEAD], [0; AHEAD]);
        for (numbers, first) in numbers.chunks_mut(AHEAD).zip((0..).step_by(AHEAD)) {
            for at in 0..numbers.len() {
                words[at] = word_at(values, first + at).ok_or_else(corrupt)?;
                hashes[at] = words[at].hash() as u32;
            }
            for &hash in &hashes[..numbers.len()] {
                self.0.expect_row::<u8>(hash, &[]);
            }
            for (number, &word) in numbers.iter_mut().zip(&words) {
                *number = self.0.intern(word)? as i32;
            }
        }
        Ok(numbers)
    }

    pub fn values(&self) -> Result<RawKeys> {
        let mut values = RawKeys::default();
        (0..self.0.len()).try_for_each(|row| values.push(self.0.bytes(row)))?;
        Ok(values)
    }
}

#[inline(always)]
fn word_at(values: Keys<'_>, row: usize) -> Option<Word<'_>> {
    let Some(offsets) = values.offsets else {
        let bytes = values.bytes.get(8 * row..)?.first_chunk()?;
        return Some(Word::integer(i64::from_le_bytes(*bytes)));
    };
    let rest = values.bytes.get(offsets[row] as usize..)?;
    let length = offsets[row + 1].checked_sub(offsets[row])? as usize;
    (length <= rest.len()).then(|| Word::prefix(rest, length))
}
