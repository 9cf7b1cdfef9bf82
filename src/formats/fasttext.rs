//! The dictionary of a fastText `.bin`, and the sums of n-gram rows that its vectors are made of.

use crate::error::{Error, Result};
use crate::keys::RawKeys;
use crate::memory::Buffer;

#[derive(Default)]
pub struct Entries {
    pub keys: RawKeys,
    pub counts: Buffer<i64>,
    /// The bytes that these entries took.
    pub length: usize,
}

/// Reads up to `most` whole entries: a key, NUL, a 64-bit count and a byte for word or label.
pub fn entries(bytes: &[u8], most: usize) -> Result<Entries> {
    let mut found = Entries::default();
    while found.counts.len() < most {
        let rest = &bytes[found.length..];
        let Some(end) = memchr::memchr(0, rest) else { break };
        let Some(&[count @ .., _kind]) = rest[end + 1..].first_chunk::<9>() else { break };
        found.keys.push(&rest[..end])?;
        found.counts.push(i64::from_le_bytes(count))?;
        found.length += end + 10;
    }
    Ok(found)
}

/// Row `i` of the result sums the table's `rows[starts[i]..starts[i + 1]]`. Row -1 is zero.
pub fn sum_rows(table: &[f32], dim: usize, rows: &[i64], starts: &[u64]) -> Result<Buffer<f32>> {
    let outside = || Error::Invalid("an n-gram's row is outside its table".into());
    let mut sums = Buffer::<f32>::zeros(starts.len().saturating_sub(1) * dim)?;
    for (sum, bounds) in sums.chunks_exact_mut(dim).zip(starts.windows(2)) {
        let rows = rows.get(bounds[0] as usize..bounds[1] as usize).ok_or_else(outside)?;
        for &row in rows.iter().filter(|&&row| row >= 0) {
            let row = table.chunks_exact(dim).nth(row as usize).ok_or_else(outside)?;
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
    }
    Ok(sums)
}
