//! Keys as a file stores them: bytes in any encoding, perhaps repeated.

use crate::error::{Error, Result};
use crate::memory::{Buffer, Map};

pub fn split<'a>(bytes: &'a [u8], offsets: &[u64]) -> Result<Buffer<&'a [u8]>> {
    let key = |bounds: &[u64]| bytes.get(bounds[0] as usize..bounds[1] as usize);
    let corrupt = || Error::Invalid("a key's offsets are corrupt".into());
    Buffer::try_collect(offsets.windows(2).map(|bounds| key(bounds).ok_or_else(corrupt)))
}

/// Whether the keys can be a vocabulary as they stand.
pub fn are_distinct_utf8(keys: &[&[u8]]) -> Result<bool> {
    let mut seen = Map::with_capacity(keys.len())?;
    for &key in keys {
        seen.entry(key)?.or_insert(());
    }
    Ok(seen.len() == keys.len() && keys.iter().all(|key| simdutf8::basic::from_utf8(key).is_ok()))
}
