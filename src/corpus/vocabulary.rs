//! From a counter to a vocabulary: the words kept, most frequent first, ties by first occurrence.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::counter::{Counter, PARTITIONS, Partition, WordCount, partition_of, provisional_id};
use super::word_table::Word;
use crate::error::{Error, Result};
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};

/// What a kept word takes beyond its partition: its place in the sort, its id, offset and count.
const BYTES_TO_SORT: usize = 48;

/// Which words are kept.
#[derive(Clone, Copy)]
pub struct Pruning {
    pub min_count: u64,
    pub max_vocab: usize,
}

/// More frequent words sort first, and then earlier ones.
type SortKey = (Reverse<u64>, u64);

fn sort_key(seen: &WordCount) -> SortKey {
    (Reverse(seen.count), seen.first)
}

#[derive(Default)]
pub(super) struct Vocabulary {
    kept: Vec<Partition>,
    /// The kept words from first to last, each as its partition and row in `kept`.
    order: Buffer<u32>,
    /// The inverse of `order`.
    ids: Buffer<u32>,
    /// How many words were seen, kept or not.
    pub distinct: u64,
    pub highest_count: u64,
}

impl Vocabulary {
    pub fn new(counter: &Counter, pruning: Pruning, pool: &ThreadPool) -> Result<Self> {
        // A table takes up to about three times its records, and gets a quarter of the budget.
        let largest =
            3 * (0..PARTITIONS).map(|at| counter.spilled_bytes(at)).max().unwrap_or(0) + 1;
        let share = (counter.memory / 4).max(1 << 20);
        let at_once = (share / largest).clamp(1, (4 * pool.workers()).clamp(16, PARTITIONS));
        let passes = largest.div_ceil(share) as u64;

        let mut vocabulary = Self::default();
        let mut worst = (Reverse(pruning.min_count), u64::MAX);
        for start in (0..PARTITIONS).step_by(at_once) {
            let totals = parallel::map(start..PARTITIONS.min(start + at_once), |partition| {
                PartitionTotals::of(counter, partition, passes, worst, pool)
            })?;
            for total in totals {
                vocabulary.distinct += total.distinct;
                vocabulary.highest_count = vocabulary.highest_count.max(total.highest_count);
                vocabulary.kept.push(total.kept);
            }
            let is_last = vocabulary.kept.len() == PARTITIONS;
            if vocabulary.len() > pruning.max_vocab.saturating_mul(if is_last { 1 } else { 2 }) {
                worst = vocabulary.keep_best(pruning.max_vocab)?;
            }
            vocabulary.check_size(counter.memory)?;
        }
        vocabulary.sort()?;
        Ok(vocabulary)
    }

    /// Drops all but the best `words`, and returns the sort key of the last of those.
    fn keep_best(&mut self, words: usize) -> Result<SortKey> {
        let mut all = Buffer::with_capacity(self.len())?;
        all.extend(self.kept.iter().flat_map(|partition| &partition.counts).map(sort_key))?;
        let worst = *all.select_nth_unstable(words - 1).1;
        parallel::for_each(&mut self.kept, |partition| {
            let whole = std::mem::take(partition);
            copy_best(&whole, worst, partition)
        })?;
        Ok(worst)
    }

    fn check_size(&self, memory: usize) -> Result<()> {
        let size =
            self.kept.iter().map(Partition::allocated).sum::<usize>() + BYTES_TO_SORT * self.len();
        if size <= memory / 4 * 3 && self.len() < 1 << 31 {
            return Ok(());
        }
        let whole = |part: usize| part * PARTITIONS / self.kept.len();
        Err(Error::Memory(format!(
            "a vocabulary of about {} entries needs about {:.1} MB, and {:.1} MB may be used; \
             raise min_count, set max_vocab, or allow more with memory=",
            whole(self.len()),
            whole(size) as f64 / 0.75e6,
            memory as f64 / 1e6
        )))
    }

    fn sort(&mut self) -> Result<()> {
        let mut order = Buffer::with_capacity(self.len())?;
        for (index, partition) in self.kept.iter().enumerate() {
            let counts = partition.counts.iter().enumerate();
            order.extend(counts.map(|(row, seen)| (sort_key(seen), provisional_id(index, row))))?;
        }
        order.par_sort_unstable();
        self.order = Buffer::collect(order.iter().map(|&(_, place)| place))?;
        self.ids = Buffer::zeros(self.order.iter().max().map_or(0, |&last| last as usize + 1))?;
        for (id, &place) in self.order.iter().enumerate() {
            self.ids[place as usize] = id as u32;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.kept.iter().map(|partition| partition.counts.len()).sum()
    }

    pub fn id(&self, word: Word) -> Option<u32> {
        let partition = partition_of(word.hash());
        let row = self.kept[partition].words.find(word)?;
        Some(self.ids[provisional_id(partition, row as usize) as usize])
    }

    /// The bytes and the count of the word with this id.
    pub fn get(&self, id: usize) -> (&[u8], u64) {
        let place = self.order[id] as usize;
        let (partition, row) = (&self.kept[place % PARTITIONS], place / PARTITIONS);
        (partition.words.bytes(row), partition.counts[row].count)
    }
}

/// One partition, added up over all generations.
#[derive(Default)]
struct PartitionTotals {
    kept: Partition,
    distinct: u64,
    highest_count: u64,
}

impl PartitionTotals {
    /// A partition that is too large to hold is added up in several passes, each over a part of it.
    fn of(
        counter: &Counter,
        partition: usize,
        passes: u64,
        worst: SortKey,
        pool: &ThreadPool,
    ) -> Result<Self> {
        let mut total = Self::default();
        if counter.generations() == 1 {
            pool.check()?;
            total.add(&counter.partition(partition), worst)?;
            return Ok(total);
        }
        for pass in 0..passes {
            let mut sum = Partition::default();
            for generation in 0..counter.generations() {
                pool.check()?;
                counter.visit(generation, partition, |word, seen| {
                    if (word.hash() >> 32 & 0xFF_FFFF) % passes == pass {
                        sum.add(word, seen)?;
                    }
                    Ok(())
                })?;
            }
            total.add(&sum, worst)?;
        }
        Ok(total)
    }

    fn add(&mut self, sum: &Partition, worst: SortKey) -> Result<()> {
        self.distinct += sum.counts.len() as u64;
        self.highest_count = sum.counts.iter().fold(self.highest_count, |a, b| a.max(b.count));
        copy_best(sum, worst, &mut self.kept)
    }
}

fn copy_best(from: &Partition, worst: SortKey, to: &mut Partition) -> Result<()> {
    for (row, seen) in from.counts.iter().enumerate() {
        if sort_key(seen) <= worst {
            to.words.push(from.words.word(row))?;
            to.counts.push(*seen)?;
        }
    }
    Ok(())
}
