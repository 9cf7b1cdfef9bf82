//! Chosen documents of ids that exist already, as an id stream with its own counts and order.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;

use super::encoder::END_OF_SENTENCE;
use super::word_table::{Word, mix};
use super::{BLOCK_TOKENS, IdStream, RESIDENT_BYTES};
use crate::error::{Error, Result};
use crate::keys::{Keys, RawKeys};
use crate::memory::{Buffer, Held};
use crate::parallel::ThreadPool;
use crate::spill::SpillBuffer;

/// Stands in the fingerprint for the hash of any word that was dropped.
const DROPPED_WORD: u64 = 0xD20B_BED0_3026_D5A1;

pub struct Selection<'a> {
    /// In any order. An id past the last is a dropped word.
    pub keys: Keys<'a>,
    /// How many different words were dropped.
    pub dropped_words: u64,
    pub ids: &'a [u32],
    pub sentence_ends: &'a [u64],
    pub document_ends: &'a [u64],
    /// The documents to take, in order, or all of them.
    pub documents: Option<&'a [i64]>,
}

impl Selection<'_> {
    /// The stream that reading these documents would give.
    pub fn encode(&self, temp_dir: &Path, pool: &ThreadPool) -> Result<IdStream> {
        let dropped = self.keys.count();
        let (old_counts, order) = self.count(pool)?;
        let mut words = RawKeys::default();
        // The new id and the hash of each old id.
        let mut renamed = Buffer::filled((order.len() as u32, DROPPED_WORD), dropped + 1)?;
        for (new, &old) in order.iter().enumerate() {
            let key = self.keys.get(old)?;
            words.push(key)?;
            renamed[old] = (new as u32, Word::new(key).hash());
        }

        let mut ids = Appender::new(temp_dir);
        let (mut sentence_ends, mut document_ends) =
            (Appender::new(temp_dir), Appender::new(temp_dir));
        let (mut position, mut fingerprint) = (0u64, 0u64);
        // The first sentence that ends after the token `reached`.
        let (mut sentence, mut reached) = (0, 0);
        for tokens in self.spans() {
            let tokens = tokens?;
            if tokens.start != reached {
                sentence = self.sentence_ends.partition_point(|&end| end as usize <= tokens.start);
                reached = tokens.start;
            }
            while reached < tokens.end {
                pool.check()?;
                while self.sentence_ends.get(sentence).is_some_and(|&end| end as usize <= reached) {
                    sentence += 1;
                }
                let end = self.sentence_ends.get(sentence).map_or(usize::MAX, |&end| end as usize);
                for &old in &self.ids[reached..end.min(tokens.end)] {
                    let (new, hash) = renamed[dropped.min(old as usize)];
                    ids.push(new)?;
                    fingerprint = fingerprint.wrapping_add(mix(hash, position));
                    position += 1;
                }
                reached = end.min(tokens.end);
                sentence_ends.push(position)?;
                fingerprint = fingerprint.wrapping_add(mix(END_OF_SENTENCE, position));
            }
            document_ends.push(position)?;
        }
        Ok(IdStream {
            words: words.bytes,
            offsets: words.offsets,
            counts: Buffer::collect(order.iter().map(|&old| old_counts[old] as i64))?,
            ids: ids.finish()?,
            sentence_ends: sentence_ends.finish()?,
            document_ends: document_ends.finish()?,
            distinct: order.len() as u64 + self.dropped_words.min(old_counts[dropped]),
            highest_count: order.first().map_or(0, |&old| old_counts[old]),
            fingerprint,
        })
    }

    /// The count of each id and then of dropped words, and the ids that occur in their new order.
    fn count(&self, pool: &ThreadPool) -> Result<(Buffer<u64>, Buffer<usize>)> {
        let dropped = self.keys.count();
        let (mut counts, mut seen) = (Buffer::<u64>::zeros(dropped + 1)?, Buffer::new());
        for tokens in self.spans() {
            for ids in self.ids[tokens?].chunks(BLOCK_TOKENS) {
                pool.check()?;
                for id in ids.iter().map(|&id| dropped.min(id as usize)) {
                    counts[id] += 1;
                    if counts[id] == 1 && id < dropped {
                        seen.push((seen.len(), id))?;
                    }
                }
            }
        }
        seen.sort_unstable_by_key(|&(first, id)| (Reverse(counts[id]), first));
        let order = Buffer::collect(seen.into_iter().map(|(_, id)| id))?;
        Ok((counts, order))
    }

    /// The tokens of each document that is taken.
    fn spans(&self) -> impl Iterator<Item = Result<Range<usize>>> {
        let ends = self.document_ends;
        let span = move |document: usize| {
            let end = *ends.get(document)? as usize;
            let start = document.checked_sub(1).map_or(0, |before| ends[before] as usize);
            (start <= end && end <= self.ids.len()).then_some(start..end)
        };
        (0..self.documents.map_or(ends.len(), <[i64]>::len)).map(move |index| {
            let document = self.documents.map_or(index, |chosen| chosen[index] as usize);
            span(document).ok_or_else(|| Error::Invalid(format!("document {document} is corrupt")))
        })
    }
}

/// Takes values one at a time, and passes them to a spill buffer by the block.
struct Appender<T> {
    pending: Buffer<T>,
    buffer: SpillBuffer<T>,
}

impl<T: Pod + Send + Sync> Appender<T> {
    fn new(temp_dir: &Path) -> Self {
        Self { pending: Buffer::new(), buffer: SpillBuffer::new(RESIDENT_BYTES, temp_dir) }
    }

    #[inline(always)]
    fn push(&mut self, value: T) -> Result<()> {
        if self.pending.len() == BLOCK_TOKENS {
            self.buffer.append(&self.pending)?;
            self.pending.clear();
        }
        self.pending.push(value)
    }

    fn finish(mut self) -> Result<Held<T>> {
        self.buffer.append(&self.pending)?;
        self.buffer.finish()
    }
}
