//! Exact counts of any number of distinct words, in bounded memory, from many threads.
//!
//! Words are spread by hash over partitions with a lock each. When these outgrow their share of
//! the budget they are written to a temporary file and emptied, which ends a *generation*. A word
//! falls in the same partition in every generation, so totals are added up a partition at a time.

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use super::RESIDENT_BYTES;
use super::word_table::{Word, WordTable};
use crate::error::Result;
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};
use crate::spill::SpillBuffer;

pub const PARTITIONS: usize = 256;
/// Keeps a partition's rows within the 24 bits that a provisional id has for them.
const MOST_TABLE_BYTES: usize = 32 << 30;

/// Uses bits that the tables themselves do not.
#[inline]
pub fn partition_of(hash: u64) -> usize {
    (hash >> 56) as usize % PARTITIONS
}

/// A provisional id names a partition and a row of it, within one generation.
#[inline]
pub fn provisional_id(partition: usize, row: usize) -> u32 {
    (row * PARTITIONS + partition) as u32
}

#[derive(Clone, Copy)]
pub struct WordCount {
    pub count: u64,
    /// Orders words as their first occurrences do.
    pub first: u64,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Partition {
    pub words: WordTable,
    pub counts: Buffer<WordCount>,
}

impl Partition {
    #[inline(always)]
    pub fn add(&mut self, word: Word, seen: WordCount) -> Result<usize> {
        let row = self.words.intern(word)? as usize;
        match self.counts.get_mut(row) {
            Some(total) => {
                total.count += seen.count;
                total.first = total.first.min(seen.first);
            }
            None => self.counts.push(seen)?,
        }
        Ok(row)
    }

    pub fn allocated(&self) -> usize {
        self.words.allocated() + size_of::<WordCount>() * self.counts.capacity()
    }

    /// Each word as three numbers (count, first, length) and its bytes.
    fn to_records(&self) -> Result<Buffer<u8>> {
        let mut records = Buffer::with_capacity(self.record_bytes())?;
        for (row, seen) in self.counts.iter().enumerate() {
            let bytes = self.words.bytes(row);
            let numbers = [seen.count, seen.first, bytes.len() as u64];
            records.extend_from_slice(bytemuck::bytes_of(&numbers))?;
            records.extend_from_slice(bytes)?;
        }
        Ok(records)
    }

    fn record_bytes(&self) -> usize {
        (0..self.words.len()).map(|row| 24 + self.words.bytes(row).len()).sum()
    }
}

pub struct Counter {
    partitions: Vec<Mutex<Partition>>,
    spill: SpillBuffer<u8>,
    /// For each finished generation, where each partition lies in `spill`.
    spilled: Buffer<Vec<Range<usize>>>,
    pub memory: usize,
}

impl Counter {
    pub fn new(memory: usize, temp_dir: &Path) -> Self {
        let partitions = (0..PARTITIONS).map(|_| Mutex::default()).collect();
        Self {
            partitions,
            spill: SpillBuffer::new(RESIDENT_BYTES, temp_dir),
            spilled: Buffer::new(),
            memory,
        }
    }

    /// The partition as it is in the current generation.
    pub fn partition(&self, partition: usize) -> MutexGuard<'_, Partition> {
        self.partitions[partition].lock().expect("no counting thread panics")
    }

    /// Adds the words of a block that starts at token `start`, and returns their provisional ids.
    pub fn add(&self, words: &WordTable, counts: &[u64], start: u64) -> Result<Buffer<u32>> {
        let hashes = Buffer::collect((0..words.len()).map(|row| words.word(row).hash()))?;
        let mut starts = [0; PARTITIONS + 1];
        hashes.iter().for_each(|&hash| starts[partition_of(hash) + 1] += 1);
        (0..PARTITIONS).for_each(|partition| starts[partition + 1] += starts[partition]);
        let (mut rows, mut low_hashes) =
            (Buffer::<u32>::zeros(words.len())?, Buffer::<u32>::zeros(words.len())?);
        let mut next = starts;
        for (row, &hash) in hashes.iter().enumerate() {
            let place = &mut next[partition_of(hash)];
            (rows[*place], low_hashes[*place]) = (row as u32, hash as u32);
            *place += 1;
        }

        let mut ids = Buffer::<u32>::zeros(words.len())?;
        // Threads set out from different partitions, so that they do not queue behind one another.
        let origin = rayon::current_thread_index().unwrap_or(0) * 157;
        for index in (0..PARTITIONS).map(|step| (origin + step) % PARTITIONS) {
            let (mut partition, places) = (self.partition(index), starts[index]..starts[index + 1]);
            partition.words.prefetch(&low_hashes[places.clone()], &partition.counts);
            for row in rows[places].iter().map(|&row| row as usize) {
                let seen = WordCount { count: counts[row], first: start + row as u64 };
                ids[row] = provisional_id(index, partition.add(words.word(row), seen)?);
            }
        }
        Ok(ids)
    }

    /// Ends the generation if the tables are full, and says whether it did.
    pub fn spill_if_full(&mut self, pool: &ThreadPool) -> Result<bool> {
        // Tables double, all at about the same time, so an eighth of the budget can turn into a
        // quarter. The allocator may keep that from whatever runs next.
        let allocated: usize =
            (0..PARTITIONS).map(|partition| self.partition(partition).allocated()).sum();
        if allocated <= (self.memory / 8).min(MOST_TABLE_BYTES) {
            return Ok(false);
        }
        let sizes = parallel::map(0..PARTITIONS, |at| Ok(self.partition(at).record_bytes()))?;
        let places: Vec<Range<usize>> = sizes
            .iter()
            .map(|&size| self.spill.grow(size).map(|start| start..start + size))
            .collect::<Result<_>>()?;
        parallel::for_each(places.iter().enumerate(), |(partition, place)| {
            pool.check()?;
            self.spill
                .write(place.start, &std::mem::take(&mut *self.partition(partition)).to_records()?)
        })?;
        self.spilled.push(places)?;
        Ok(true)
    }

    pub fn generations(&self) -> usize {
        self.spilled.len() + 1
    }

    pub fn spilled_bytes(&self, partition: usize) -> usize {
        self.spilled.iter().map(|places| places[partition].len()).sum()
    }

    /// Visits the words that a partition had in one generation, in the order of their rows.
    pub fn visit(
        &self,
        generation: usize,
        partition: usize,
        mut visit: impl FnMut(Word, WordCount) -> Result<()>,
    ) -> Result<()> {
        let Some(places) = self.spilled.get(generation) else {
            let partition = self.partition(partition);
            for (row, &seen) in partition.counts.iter().enumerate() {
                visit(partition.words.word(row), seen)?;
            }
            return Ok(());
        };
        let mut records = Buffer::zeros(places[partition].len())?;
        self.spill.read(places[partition].start, &mut records)?;
        let mut rest = &records[..];
        while let Some((numbers, after)) = rest.split_first_chunk::<24>() {
            let [count, first, length]: [u64; 3] = bytemuck::pod_read_unaligned(numbers);
            visit(Word::prefix(after, length as usize), WordCount { count, first })?;
            rest = &after[length as usize..];
        }
        Ok(())
    }
}
