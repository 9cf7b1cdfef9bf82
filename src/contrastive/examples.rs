//! The batches of an epoch: queries and answers, as a sparse matrix of words by texts.

use super::{Settings, Texts};
use crate::error::{Error, Result};
use crate::math::random::Random;
use crate::memory::Buffer;

pub struct Examples {
    texts: Texts,
    words: usize,
    /// The first text of each example. A long text is listed once for each of its passages.
    list: Buffer<u32>,
    /// A hash of each text's words, in any order.
    hashes: Buffer<u64>,
}

/// Queries are the texts 0 to n - 1, and their answers n to 2n - 1.
#[derive(Default)]
pub struct Batch {
    /// The hashes of the whole texts that each query and its answer came from.
    pub sources: Vec<[u64; 2]>,
    /// The words, ascending, and where the cells of each end.
    pub words: Buffer<u32>,
    pub ends: Buffer<usize>,
    /// A text, and the word's weight there.
    pub cells: Buffer<(u32, f32)>,
    /// A word in the upper half, and its text in the lower.
    pub tokens: Buffer<u64>,
}

impl Examples {
    pub fn new(texts: Texts, words: usize, passage: usize) -> Result<Self> {
        let (ends, step) = (&texts.ends, 1 + usize::from(texts.are_pairs));
        let is_whole =
            ends.is_sorted() && ends.last().is_some_and(|&end| end as usize <= texts.ids.len());
        if !is_whole || ends.len() % step != 0 || ends.len() > u32::MAX as usize {
            return Err(Error::Invalid("the ends of the texts do not fit their tokens".into()));
        }
        let mut all = Self { texts, words, list: Buffer::new(), hashes: Buffer::new() };
        let hash = |text| {
            let known = all.ids(text).iter().filter(|&&id| (id as usize) < words);
            known.fold(0u64, |sum, &id| sum.wrapping_add(Random::new(0).at(id.into())))
        };
        all.hashes = Buffer::collect((0..all.texts.ends.len()).map(hash))?;
        for text in (0..all.hashes.len()).step_by(step) {
            if !all.hashes[text..text + step].contains(&0) {
                let times = if step == 2 { 1 } else { all.ids(text).len().div_ceil(passage) };
                all.list.resize(all.list.len() + times, text as u32)?;
            }
        }
        Ok(all)
    }

    pub fn batches(&self, settings: &Settings) -> usize {
        self.list.len().div_ceil(settings.batch)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.list[..]) + size_of_val(&self.hashes[..])
    }

    fn ids(&self, text: usize) -> &[u32] {
        let start = text.checked_sub(1).map_or(0, |before| self.texts.ends[before]);
        &self.texts.ids[start as usize..self.texts.ends[text] as usize]
    }

    /// Batch number `nth` of an epoch. Batches differ in size by one at most.
    pub fn draw(
        &self,
        settings: &Settings,
        epoch: Random,
        nth: usize,
        batch: &mut Batch,
    ) -> Result<()> {
        let bound = |nth: usize| nth * self.list.len() / self.batches(settings);
        let (places, mut random) = (bound(nth)..bound(nth + 1), epoch.fork(1).fork(nth as u64));
        let size = places.len();
        batch.sources.clear();
        batch.tokens.clear();
        for (query, place) in places.enumerate() {
            let text = self.list[shuffled(place, self.list.len(), epoch.fork(0))] as usize;
            let answer = text + usize::from(self.texts.are_pairs);
            batch.sources.push([self.hashes[text], self.hashes[answer]]);
            let passage = stretch(self.ids(text), settings.passage, &mut random)[1];
            let [before, asked, after] = if self.texts.are_pairs {
                [stretch(self.ids(answer), settings.passage, &mut random)[1], passage, &[]]
            } else if passage.len() == 1 {
                [passage, passage, &[]]
            } else {
                // The answer loses the query's words, or only exact matches would be learned.
                let (fewest, most) = settings.query;
                let length = (fewest + random.below(most - fewest + 1)).min(passage.len() / 2);
                stretch(passage, length, &mut random)
            };
            for (ids, text) in [(asked, query), (before, size + query), (after, size + query)] {
                let known = ids.iter().filter(|&&id| (id as usize) < self.words);
                batch.tokens.extend(known.map(|&word| u64::from(word) << 32 | text as u64))?;
            }
        }
        Ok(())
    }
}

/// Up to `length` consecutive tokens from a random place, between those before and after them.
fn stretch<'a>(ids: &'a [u32], length: usize, random: &mut Random) -> [&'a [u32]; 3] {
    let length = length.min(ids.len());
    let start = random.below(ids.len() - length + 1);
    [&ids[..start], &ids[start..start + length], &ids[start + length..]]
}

/// Where a random permutation of `0..count` takes `place`. It needs no memory: a bijection of
/// whole bits is applied until the result is in range.
fn shuffled(mut place: usize, count: usize, random: Random) -> usize {
    let mask = count.next_power_of_two() - 1;
    loop {
        for key in [0, 1, 2].map(|round| random.at(round)) {
            place = (place ^ (key >> 32) as usize).wrapping_mul(key as usize | 1) & mask;
            place ^= place >> (mask.count_ones() / 2 + 1);
        }
        if place < count {
            return place;
        }
    }
}

impl Batch {
    /// Turns the tokens into cells.
    pub fn count(&mut self, weights: &[f32], sublinear: bool) -> Result<()> {
        self.tokens.sort_unstable();
        self.ends.clear();
        self.words.clear();
        self.cells.clear();
        for of_word in self.tokens.chunk_by(|a, b| a >> 32 == b >> 32) {
            let word = (of_word[0] >> 32) as u32;
            for same in of_word.chunk_by(|a, b| a == b) {
                let count = same.len() as f32;
                let frequency = if sublinear && count > 1.0 { 1.0 + count.ln() } else { count };
                self.cells.push((same[0] as u32, frequency * weights[word as usize]))?;
            }
            self.words.push(word)?;
            self.ends.push(self.cells.len())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_takes_each_example_once() {
        for count in [1, 2, 3, 64, 65, 1000] {
            let mut places: Vec<_> =
                (0..count).map(|at| shuffled(at, count, Random::new(7))).collect();
            assert!(count < 64 || !places.is_sorted());
            places.sort_unstable();
            assert!(places.into_iter().eq(0..count));
        }
    }
}
