//! Noise words, drawn in proportion to a power of their counts.

use crate::math::random::Random;
use crate::math::shared::{Row, Upcoming};
use crate::run::replica::RowStore;

/// Walker's alias method: a uniform slot, then a biased coin between the slot and its alias.
pub struct AliasTable(Vec<(u32, u32)>);

impl AliasTable {
    /// `chances` sum to 1.
    pub fn new(chances: &[f64]) -> Self {
        let mut shares: Vec<f64> =
            chances.iter().map(|chance| chance * chances.len() as f64).collect();
        let mut slots: Vec<(u32, u32)> =
            (0..chances.len() as u32).map(|own| (u32::MAX, own)).collect();
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
            (0..shares.len()).partition(|&slot| shares[slot] < 1.0);
        while let (Some(slot), Some(&donor)) = (light.pop(), heavy.last()) {
            slots[slot] = ((shares[slot] * 2f64.powi(32)) as u32, donor as u32);
            shares[donor] -= 1.0 - shares[slot];
            if shares[donor] < 1.0 {
                light.extend(heavy.pop());
            }
        }
        Self(slots)
    }

    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> u32 {
        // The high half of the product picks the slot, and the low half is the coin.
        let product = u128::from(random.bits()) * self.0.len() as u128;
        let slot = (product >> 64) as u32;
        let (odds, alias) = self.0[slot as usize];
        std::hint::select_unpredictable(((product >> 32) as u32) < odds, slot, alias)
    }
}

/// Each word's chance of being drawn as noise.
pub fn chances(counts: &[u64], exponent: f64) -> Vec<f64> {
    let weight = |&count: &u64| if count == 0 { 0.0 } else { (count as f64).powf(exponent) };
    let total: f64 = counts.iter().map(weight).sum();
    counts.iter().map(|count| weight(count) / total).collect()
}

/// How a thread goes round its pool of noise rows.
#[derive(Clone, Copy)]
pub struct Recycling {
    /// Odd, so that refills at a stride of `uses` reach every slot in turn.
    pub pool: usize,
    /// How many predictions each draw serves, a whole lap apart. A power of two.
    pub uses: usize,
}

impl Recycling {
    const FRESH: Self = Self { pool: 2 * PREFETCH_AHEAD + 1, uses: 1 };

    /// Fetching a noise row from memory costs more than training on it, so a draw is used again
    /// while it is still in the cache. A lap must outlast a word's stay in the window, or the word
    /// would meet the same noise twice; and a table that fits the cache has nothing to gain.
    pub fn choose(draws_per_stay: usize, table_bytes: usize) -> Self {
        if draws_per_stay > 1024 || table_bytes <= 1 << 20 {
            return Self::FRESH;
        }
        Self {
            pool: draws_per_stay.max(crate::knob("POOL", 256.0) as usize) | 1,
            uses: crate::knob("USES", 8.0) as usize,
        }
    }
}

const PREFETCH_AHEAD: usize = 8;
const BATCH: usize = 64;

/// An endless supply of noise rows, each prefetched before it is needed.
pub struct NoisePool<'a> {
    table: &'a AliasTable,
    recycling: Recycling,
    random: Random,
    /// Drawn in batches, so that misses in the alias table overlap.
    drawn: Vec<u32>,
    pool: Vec<Row<'a>>,
    cursor: usize,
    served: usize,
}

impl<'a> NoisePool<'a> {
    pub fn new(table: &'a AliasTable, recycling: Recycling) -> Self {
        Self {
            table,
            recycling,
            random: Random::new(0),
            drawn: Vec::new(),
            pool: Vec::new(),
            cursor: 0,
            served: 0,
        }
    }

    pub fn restart(&mut self, random: Random, store: &mut RowStore<'a>) {
        (self.random, self.cursor, self.served) = (random, 0, 0);
        self.drawn.clear();
        self.pool.clear();
        for _ in 0..self.recycling.pool {
            let row = self.fresh(store);
            self.pool.push(row);
        }
    }

    #[inline(always)]
    pub fn next(&mut self, store: &mut RowStore<'a>, upcoming: &mut Upcoming) -> Row<'a> {
        let (row, slots) = (self.pool[self.cursor], self.pool.len());
        self.served += 1;
        if self.served & (self.recycling.uses - 1) == 0 {
            self.pool[self.cursor] = self.fresh(store);
        }
        let ahead = self.cursor + PREFETCH_AHEAD;
        upcoming.push(self.pool[if ahead < slots { ahead } else { ahead - slots }]);
        self.cursor = if self.cursor + 1 < slots { self.cursor + 1 } else { 0 };
        row
    }

    #[inline]
    fn fresh(&mut self, store: &mut RowStore<'a>) -> Row<'a> {
        if self.drawn.is_empty() {
            self.drawn.extend((0..BATCH).map(|_| self.table.draw(&mut self.random)));
        }
        let word = self.drawn.pop().expect("a batch was just drawn");
        store.row(word)
    }
}
