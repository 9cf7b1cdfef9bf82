//! The sampler of negative sampling: a thread's supply of noise rows.

use super::alias::AliasTable;
use crate::math::prefetch::PrefetchQueue;
use crate::math::random::Random;
use crate::math::shared::Row;
use crate::train::replica::RowStore;

/// The most rows that can be taken at once.
pub const MOST_DRAWS: usize = 64;

/// How a thread goes round its draws. Fetching a noise row from memory costs more than training on
/// it, so a draw may be used again while it is still in the cache. A lap must outlast a word's stay
/// in the window, or the word would meet the same noise twice.
#[derive(Clone, Copy)]
pub struct Recycling {
    pub lap: usize,
    /// How many times each draw is taken, a whole lap apart.
    pub uses: usize,
}

impl Recycling {
    pub const NONE: Self = Self { lap: MOST_DRAWS, uses: 1 };
}

/// An endless supply of noise rows, each prefetched before it is needed.
pub struct Noise<'a> {
    recycling: Recycling,
    random: Random,
    /// This lap and the next, so that any few rows in turn are one slice.
    laps: Vec<Row<'a>>,
    lap: usize,
    cursor: usize,
    /// The words for the lap after those, drawn early so that nothing waits for the alias table.
    drawn: Vec<u32>,
}

impl Default for Noise<'_> {
    fn default() -> Self {
        let (random, laps, drawn) = Default::default();
        Self { recycling: Recycling::NONE, random, laps, lap: 0, cursor: 0, drawn }
    }
}

impl<'a> Noise<'a> {
    pub fn restart(&mut self, random: Random, recycling: Recycling) {
        (self.random, self.recycling, self.lap, self.cursor) = (random, recycling, 0, usize::MAX);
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
            self.next_lap(sampler, table, queue);
        }
        self.cursor += count;
        &self.laps[self.cursor - count..]
    }

    /// New draws are prefetched a lap ahead. The rest are still in the second-level cache.
    fn next_lap(
        &mut self,
        sampler: &AliasTable,
        table: &mut RowStore<'a>,
        queue: &mut PrefetchQueue<'a>,
    ) {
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
        let first_due = lap + self.lap % uses;
        let due = self.laps[first_due..].iter_mut().step_by(uses);
        due.zip(&self.drawn).for_each(|(row, &word)| *row = table.row(word));
        queue.extend(self.laps[first_due..].iter().step_by(uses).copied());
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
