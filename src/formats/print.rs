//! Rows as bytes to write.

use crate::error::Result;
use crate::memory::Buffer;

/// The longest float32 that is printed, such as -0.0000012345678, with its separator.
const NUMBER_BYTES: usize = 17;

/// The bytes that the keys take, with `extra` more for each.
fn key_bytes(keys: &[&[u8]], extra: usize) -> usize {
    keys.iter().map(|key| key.len() + extra).sum()
}

/// Each number is the shortest decimal that reads back as the same float32.
pub fn text_rows(
    keys: Option<&[&[u8]]>,
    values: &[f32],
    dim: usize,
    separator: u8,
) -> Result<Buffer<u8>> {
    let most = values.len() * NUMBER_BYTES + key_bytes(keys.unwrap_or_default(), 1);
    let (mut text, mut digits) = (Buffer::with_capacity(most)?, ryu::Buffer::new());
    for (index, row) in values.chunks_exact(dim).enumerate() {
        if let Some(keys) = keys {
            text.extend_from_slice(keys[index])?;
            text.push(separator)?;
        }
        for &value in row {
            text.extend_from_slice(digits.format(value).as_bytes())?;
            text.push(separator)?;
        }
        text.pop();
        text.push(b'\n')?;
    }
    Ok(text)
}

/// Rows end with a newline, as in word2vec.c: some readers need it, and the rest skip it.
pub fn binary_rows(keys: &[&[u8]], values: &[f32], dim: usize) -> Result<Buffer<u8>> {
    let mut bytes = Buffer::with_capacity(values.len() * 4 + key_bytes(keys, 2))?;
    for (key, row) in keys.iter().zip(values.chunks_exact(dim)) {
        bytes.extend_from_slice(key)?;
        bytes.push(b' ')?;
        bytes.extend(row.iter().flat_map(|value| value.to_le_bytes()))?;
        bytes.push(b'\n')?;
    }
    Ok(bytes)
}
