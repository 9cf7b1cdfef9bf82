//! A hash map whose every allocation can fail.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::ops::Deref;

use foldhash::HashMap;

use super::allocate;
use crate::error::Result;

/// A map that grows starts with room for this many, which saves it the first doublings.
const FIRST_CAPACITY: usize = 512;

/// It is read as a `HashMap`, and written through [`Self::entry`].
pub struct Map<K, V>(HashMap<K, V>);

impl<K: Eq + Hash, V> Map<K, V> {
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let mut map = Self::default();
        map.grow_to(capacity)?;
        Ok(map)
    }

    #[inline(always)]
    pub fn entry(&mut self, key: K) -> Result<Entry<'_, K, V>> {
        if self.len() == self.capacity() {
            self.grow_to((2 * self.len()).max(FIRST_CAPACITY))?;
        }
        Ok(self.0.entry(key))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[cold]
    fn grow_to(&mut self, capacity: usize) -> Result<()> {
        // A slot has a byte beside its entry, and their number is a power of two, 7/8 of it in use.
        let slots = (capacity.saturating_mul(8) / 7).next_power_of_two();
        let more = capacity - self.len();
        allocate(slots.saturating_mul(size_of::<(K, V)>() + 1), || self.0.try_reserve(more))
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K, V> Deref for Map<K, V> {
    type Target = HashMap<K, V>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn a_map_grows_until_it_cannot() {
        let mut map = Map::default();
        for number in 0..6000 {
            *map.entry(number % 3000).unwrap().or_insert(0) += 1;
        }
        assert!(map.len() == 3000 && map.values().all(|&count| count == 2));
        assert!(matches!(Map::<u64, u64>::with_capacity(1 << 55), Err(Error::Memory(_))));
    }
}
