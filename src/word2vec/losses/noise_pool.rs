//! A thread's supply of noise rows.

use super::noise::AliasTable;
use crate::math::prefetch::PrefetchQueue;
use crate::math::random::Random;
use crate::math::shared::Row;
use crate::train::replica::RowStore;

/// The most rows that can be taken at once.
pub const MOST_DRAWS: usize = 64;
const PREFETCH_AHEAD: usize = 10;

/// How a thread goes round its pool. Fetching a noise row from memory costs more than training on
/// it, so a draw may be used again while it is still in the cache. A lap must outlast a word's stay
/// in the window, or the word would meet the same noise twice.
#[derive(Clone, Copy)]
pub struct Recycling {
    pub lap: usize,
    /// How many times each draw is taken, a whole lap apart.
    pub uses: usize,
}

impl Recycling {
    pub const NONE: Self = Self { lap: 2 * MOST_DRAWS, uses: 1 };
}

/// An endless supply of noise rows, each prefetched before it is needed.
pub struct NoisePool<'a> {
    recycling: Recycling,
    random: Random,
    /// This lap and the next, so that any few rows in turn are one slice.
    laps: Vec<Row<'a>>,
    lap: usize,
    cursor: usize,
    /// The words for the lap after those, drawn early so that nothing waits for the alias table.
    drawn: Vec<u32>,
}

impl Default for NoisePool<'_> {
    fn default() -> Self {
        let (random, laps, drawn) = Default::default();
        Self { recycling: Recycling::NONE, random, laps, lap: 0, cursor: 0, drawn }
    }
}

impl<'a> NoisePool<'a> {
    pub fn restart(&mut self, random: Random, recycling: Recycling) {
        (self.random, self.recycling, self.lap, self.cursor) = (random, recycling, 0, usize::MAX);
    }

    pub fn recycles(&self) -> bool {
        self.recycling.uses > 1
    }

    /// The first `count` rows of those returned are taken.
    #[inline(always)]
    pub fn take(
        &mut self,
        count: usize,
        sampler: &AliasTable,
        table: &mut RowStore<'a>,
        queue: &mut PrefetchQueue<'a>,
    ) -> &[Row<'a>] {
        if self.cursor >= self.recycling.lap {
            self.next_lap(sampler, table);
        }
        let rows = &self.laps[self.cursor..];
        self.cursor += count;
        queue.extend_first(&rows[PREFETCH_AHEAD.max(count)..][..count]);
        rows
    }

    /// Takes up to a lap of rows. Only new draws are prefetched, a lap ahead: the rest are still in
    /// the second-level cache.
    #[inline(always)]
    pub fn take_cached(
        &mut self,
        count: usize,
        sampler: &AliasTable,
        table: &mut RowStore<'a>,
        queue: &mut PrefetchQueue<'a>,
    ) -> &[Row<'a>] {
        let Recycling { lap, uses } = self.recycling;
        if self.cursor >= lap {
            let first_new = lap + self.lap % uses;
            self.next_lap(sampler, table);
            queue.extend(self.laps[first_new..].iter().step_by(uses).copied());
        }
        self.cursor += count;
        &self.laps[self.cursor - count..self.cursor]
    }

    fn next_lap(&mut self, sampler: &AliasTable, table: &mut RowStore<'a>) {
        let Recycling { lap, uses } = self.recycling;
        if self.cursor == usize::MAX {
            self.draw(lap, sampler);
            self.laps.clear();
            table.find(self.drawn.iter().copied(), &mut self.laps);
            self.laps.extend_from_within(..);
            self.draw(lap.div_ceil(uses), sampler);
            self.cursor = lap;
        }
        self.laps.copy_within(lap.., 0);
        let due = self.laps[lap + self.lap % uses..].iter_mut().step_by(uses);
        due.zip(&self.drawn).for_each(|(row, &word)| *row = table.row(word));
        (self.lap, self.cursor) = (self.lap + 1, self.cursor - lap);
        self.draw(self.drawn.len(), sampler);
    }

    fn draw(&mut self, count: usize, sampler: &AliasTable) {
        let mut random = self.random;
        self.drawn.resize(count, 0);
        for word in &mut self.drawn {
            sampler.prefetch(random.at(count as u64));
            *word = sampler.draw(&mut random);
        }
        self.random = random;
    }
}
