//! Keys as a file stores them: bytes in any encoding, perhaps repeated.

use std::collections::HashSet;

use foldhash::fast::RandomState;

use crate::error::{Error, Result};

/// Keys end to end. Key `i` is `bytes[offsets[i]..offsets[i + 1]]`.
pub struct RawKeys {
    pub bytes: Vec<u8>,
    pub offsets: Vec<u64>,
}

impl Default for RawKeys {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0] }
    }
}

impl RawKeys {
    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.offsets.push(self.bytes.len() as u64);
    }
}

pub fn split<'a>(bytes: &'a [u8], offsets: &[u64]) -> Result<Vec<&'a [u8]>> {
    let key = |bounds: &[u64]| bytes.get(bounds[0] as usize..bounds[1] as usize);
    let keys: Option<_> = offsets.windows(2).map(key).collect();
    keys.ok_or_else(|| Error::Invalid("a key's offsets are corrupt".into()))
}

/// Whether the keys can be a vocabulary as they stand.
pub fn are_distinct_utf8(keys: &[&[u8]]) -> bool {
    let mut seen = HashSet::with_capacity_and_hasher(keys.len(), RandomState::default());
    keys.iter().all(|key| simdutf8::basic::from_utf8(key).is_ok() && seen.insert(*key))
}
