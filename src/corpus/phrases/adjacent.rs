//! Counts pairs of neighbouring words by their ids, without spelling them.
//!
//! A table of all pairs would miss the cache at every token. So the pairs are first sorted by hash
//! into buckets in a temporary file, and each bucket is then counted in a table that fits.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::corpus::block::BLOCK_TOKENS;
use crate::corpus::word_table::{Word, WordTable};
use crate::corpus::{IdStreamView, RESIDENT_BYTES};
use crate::error::{Error, Result};
use crate::memory::{Buffer, Held};
use crate::parallel::ThreadPool;
use crate::spill::SpillBuffer;

const BUCKETS: usize = 256;
/// What a distinct pair takes while its bucket is counted, at worst.
const BYTES_PER_PAIR: usize = 64;
/// What a frequent pair takes until it has been scored.
const BYTES_PER_CANDIDATE: usize = 100;

pub type Pair = [u32; 2];

#[inline(always)]
fn number(pair: Pair) -> u64 {
    u64::from(pair[0]) << 32 | u64::from(pair[1])
}

#[inline(always)]
fn bucket_of(pair: Pair) -> usize {
    (number(pair).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize
}

#[derive(Default)]
pub struct PairCounts {
    /// In ascending order.
    pub frequent: Buffer<(Pair, u64)>,
    pub distinct: u64,
}

pub struct PairBuckets {
    /// Block b has room for its pairs from `b * BLOCK_TOKENS`.
    pairs: Held<Pair>,
    /// For each block, where each bucket starts within it.
    starts: Buffer<[u32; BUCKETS + 1]>,
    /// Counts that pairs start from.
    initial_counts: [Buffer<(Pair, u64)>; BUCKETS],
}

impl PairBuckets {
    /// Sorts into buckets every two neighbours in a sentence that are both `wanted`.
    pub fn new(
        stream: &IdStreamView,
        wanted: &[bool],
        temp_dir: &Path,
        pool: &ThreadPool,
    ) -> Result<Self> {
        let mut buffer = SpillBuffer::new(RESIDENT_BYTES, temp_dir);
        buffer.grow(stream.ids.len())?;
        let sort_block =
            |(pairs, sorted): &mut (Buffer<Pair>, Buffer<Pair>),
             (block, starts): (usize, &mut [u32; BUCKETS + 1])| {
                pool.check()?;
                let tokens = block * BLOCK_TOKENS..stream.ids.len().min((block + 1) * BLOCK_TOKENS);
                pairs.resize(tokens.len(), [0; 2])?;
                let mut found = 0;
                for sentence in stream.sentences(tokens.clone()) {
                    let span = sentence.start.max(tokens.start)..sentence.end.min(tokens.end + 1);
                    for pair in stream.ids[span].windows(2) {
                        pairs[found] = [pair[0], pair[1]];
                        found += usize::from(wanted[pair[0] as usize] & wanted[pair[1] as usize]);
                    }
                }
                pairs[..found].iter().for_each(|&pair| starts[bucket_of(pair) + 1] += 1);
                (0..BUCKETS).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
                sorted.resize(found, [0; 2])?;
                let mut next = *starts;
                for &pair in &pairs[..found] {
                    sorted[next[bucket_of(pair)] as usize] = pair;
                    next[bucket_of(pair)] += 1;
                }
                buffer.write(tokens.start, sorted)
            };
        let mut starts = Buffer::filled([0; BUCKETS + 1], stream.ids.len().div_ceil(BLOCK_TOKENS))?;
        starts.par_iter_mut().enumerate().try_for_each_init(Default::default, sort_block)?;
        let initial_counts = std::array::from_fn(|_| Buffer::new());
        Ok(Self { pairs: buffer.finish()?, starts, initial_counts })
    }

    pub fn start_from(&mut self, pair: Pair, count: u64) -> Result<()> {
        self.initial_counts[bucket_of(pair)].push((pair, count))
    }

    pub fn count(&self, min_count: u64, memory: usize, pool: &ThreadPool) -> Result<PairCounts> {
        let share = (memory / 4 / pool.workers()).max(1 << 16);
        let frequent = AtomicUsize::new(0);
        let count_bucket = |(table, counts): &mut (WordTable, Buffer<u64>), bucket: usize| {
            let runs = self.starts.iter().enumerate().filter_map(|(block, starts)| {
                let place = |bucket: usize| block * BLOCK_TOKENS + starts[bucket] as usize;
                self.pairs.get(place(bucket)..place(bucket + 1))
            });
            // A bucket that may not fit is counted in several passes, each over a part of it.
            let size: usize = runs.clone().map(<[Pair]>::len).sum();
            let passes = (BYTES_PER_PAIR * size + 1).div_ceil(share) as u64;
            let mut counted = PairCounts::default();
            for pass in 0..passes {
                table.clear();
                counts.clear();
                let mut add = |pair: Pair, count: u64| -> Result<()> {
                    let word = Word::integer(bytemuck::cast(pair));
                    if ((word.hash() >> 32) * passes) >> 32 == pass {
                        match counts.get_mut(table.intern(word)? as usize) {
                            Some(total) => *total += count,
                            None => counts.push(count)?,
                        }
                    }
                    Ok(())
                };
                self.initial_counts[bucket]
                    .iter()
                    .try_for_each(|&(pair, count)| add(pair, count))?;
                for run in runs.clone() {
                    pool.check()?;
                    run.iter().try_for_each(|&pair| add(pair, 1))?;
                }
                counted.distinct += counts.len() as u64;
                for (row, &count) in counts.iter().enumerate().filter(|each| *each.1 >= min_count) {
                    let number = table.bytes(row).try_into().expect("an integer's eight bytes");
                    counted.frequent.push((bytemuck::cast(i64::from_le_bytes(number)), count))?;
                }
            }
            let more = counted.frequent.len();
            if (frequent.fetch_add(more, Relaxed) + more) * BYTES_PER_CANDIDATE > memory {
                return Err(Error::Memory(format!(
                    "the pairs seen {min_count} times or more need over {:.1} MB; \
                     raise min_count, or allow more with memory=",
                    memory as f64 / 1e6
                )));
            }
            pool.advance(size as u64);
            Ok(counted)
        };
        let buckets = (0..BUCKETS).into_par_iter().map_init(Default::default, count_bucket);
        let mut all = PairCounts::default();
        for counted in buckets.collect::<Result<Vec<_>>>()? {
            all.frequent.extend(counted.frequent)?;
            all.distinct += counted.distinct;
        }
        all.frequent.par_sort_unstable_by_key(|&(pair, _)| number(pair));
        Ok(all)
    }
}
