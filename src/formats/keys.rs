//! Keys as a file stores them: bytes in any encoding, perhaps repeated.

use crate::error::Result;
use crate::memory::Map;

/// Whether the keys can be a vocabulary as they stand.
pub fn are_distinct_utf8(keys: &[&[u8]]) -> Result<bool> {
    let mut seen = Map::with_capacity(keys.len())?;
    for &key in keys {
        seen.entry(key)?.or_insert(());
    }
    Ok(seen.len() == keys.len() && keys.iter().all(|key| simdutf8::basic::from_utf8(key).is_ok()))
}
