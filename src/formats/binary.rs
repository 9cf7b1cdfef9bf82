//! A word2vec binary row: a key, a space, then little-endian float32s.

use super::{Fault, MAX_KEY_BYTES, key_too_long, quoted};

/// The length of the row that starts `bytes`, if all of it is there.
pub(super) fn row_length(bytes: &[u8], dim: usize) -> Result<Option<usize>, Fault> {
    match memchr::memchr(b' ', bytes) {
        Some(key) => Ok(Some(key + 1 + 4 * dim).filter(|&length| length <= bytes.len())),
        None if bytes.len() > MAX_KEY_BYTES => Err(key_too_long()),
        None => Ok(None),
    }
}

/// Fills `row` from exactly one row's bytes, and returns the key.
pub(super) fn parse_row<'a>(bytes: &'a [u8], row: &mut [f32]) -> Result<&'a [u8], Fault> {
    let (key, numbers) = bytes.split_at(bytes.len() - 4 * row.len());
    let key = &key[..key.len() - 1];
    // The format has no other redundancy by which to notice that rows have slipped.
    if key.iter().any(|byte| matches!(byte, b'\0' | b'\n')) {
        return Err(format!("{} is not a key: the file or its header is corrupt", quoted(key)));
    }
    let mut finite = true;
    for (value, number) in row.iter_mut().zip(numbers.as_chunks().0) {
        *value = f32::from_le_bytes(*number);
        finite &= value.is_finite();
    }
    if finite { Ok(key) } else { Err(format!("the vector of {} is not finite", quoted(key))) }
}
