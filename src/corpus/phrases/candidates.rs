//! Counts the pairs of words that may be phrases.
//!
//! Words and pairs that are spelled alike are one entry: the token `new_york` and the pair
//! `new york`, or the pairs `new_york times` and `new york_times`. That is how gensim counts, and
//! its scores depend on it. Most pairs are two neighbouring *plain* words, which are no connectors
//! and hold no delimiter. Only a token can share such a pair's spelling, so these are counted by
//! their ids, which is several times faster. All other pairs are counted by their spelling.

use std::ops::Range;
use std::path::Path;

use memchr::memmem;
use rayon::prelude::*;

use super::Delimiter;
use super::adjacent::{Pair, PairBuckets, PairCounts};
use crate::corpus::IdStreamView;
use crate::corpus::block::{BLOCK_TOKENS, Block, blocks_at_once};
use crate::corpus::counter::Counter;
use crate::corpus::vocabulary::{Pruning, Vocabulary};
use crate::corpus::word_table::{Word, WordTable};
use crate::error::Result;
use crate::memory::Buffer;
use crate::parallel::ThreadPool;

/// The most tokens that one pass joins, connectors included. It bounds the recursion.
const MAX_PHRASE_WORDS: usize = 256;

#[derive(Default)]
pub struct Candidates {
    /// The ids of each candidate's words, end to end, and how many each has.
    pub ids: Buffer<u32>,
    pub lengths: Buffer<u32>,
    /// For each candidate: the counts of its first word, of its last word and of itself.
    pub counts: Buffer<[u64; 3]>,
    /// Distinct words and pairs, of any count.
    pub distinct: u64,
}

impl Candidates {
    /// Finds the pairs seen at least `min_count` times. `connectors` has a flag for each word.
    pub fn count(
        stream: &IdStreamView,
        connectors: &[bool],
        delimiter: &str,
        min_count: u64,
        memory: usize,
        temp_dir: &Path,
        pool: &ThreadPool,
    ) -> Result<Self> {
        let pairs = Pairs::new(stream, connectors, delimiter, pool)?;
        let mut buckets = PairBuckets::new(stream, &pairs.plain, temp_dir, pool)?;
        let mut counter = Counter::new(memory, temp_dir);
        let tokens_like_pairs = pairs.count_tokens(&mut buckets, &counter)?;
        let adjacent = buckets.count(min_count, memory, pool)?;
        drop(buckets);
        if pairs.plain.contains(&false) {
            pairs.count_spelled(&mut counter, pool)?;
        }
        let spelled =
            Vocabulary::new(&counter, Pruning { min_count, max_vocab: usize::MAX }, pool)?;
        drop(counter);

        let totals = pairs.totals(&tokens_like_pairs, &adjacent, &spelled)?;
        let plain_words = pairs.plain.iter().filter(|&&plain| plain).count() as u64;
        let distinct = plain_words + adjacent.distinct + spelled.distinct;
        let mut candidates = Self { distinct, ..Self::default() };
        let mut add = |ids: &[u32], count: u64| {
            candidates.ids.extend_from_slice(ids)?;
            candidates.lengths.push(ids.len() as u32)?;
            let total = |at: usize| totals[ids[at] as usize];
            candidates.counts.push([total(0), total(ids.len() - 1), count])
        };
        adjacent.frequent.iter().try_for_each(|(pair, count)| add(pair, *count))?;
        let mut ids = Buffer::new();
        for (spelling, count) in (0..spelled.len()).map(|id| spelled.get(id)) {
            pool.check()?;
            pairs.read(spelling, &mut ids, &mut |ids| add(ids, count))?;
        }
        Ok(candidates)
    }
}

struct Pairs<'a> {
    stream: &'a IdStreamView<'a>,
    connectors: &'a [bool],
    plain: Buffer<bool>,
    delimiter: Delimiter<'a>,
    finder: memmem::Finder<'a>,
    /// The stream's words, in the rows of their ids.
    words: WordTable,
}

impl<'a> Pairs<'a> {
    fn new(
        stream: &'a IdStreamView,
        connectors: &'a [bool],
        delimiter: &'a str,
        pool: &ThreadPool,
    ) -> Result<Self> {
        let finder = memmem::Finder::new(delimiter);
        // A longer delimiter may overlap the ends of the words beside it.
        let is_single = delimiter.chars().count() == 1;
        let (mut words, mut plain) =
            (WordTable::default(), Buffer::with_capacity(connectors.len())?);
        for (word, &is_connector) in stream.vocabulary().zip(connectors) {
            pool.check()?;
            words.push(Word::new(word))?;
            plain.push(is_single && !is_connector && finder.find(word).is_none())?;
        }
        let delimiter = Delimiter::new(delimiter.as_bytes());
        Ok(Self { stream, connectors, plain, delimiter, finder, words })
    }

    /// The tokens whose spelling a pair may share.
    fn compounds(&self) -> impl Iterator<Item = usize> {
        (0..self.words.len()).filter(|&id| !self.plain[id] && !self.connectors[id])
    }

    /// Counts each compound beside the pairs spelled like it. Returns those that are plain pairs.
    fn count_tokens(
        &self,
        buckets: &mut PairBuckets,
        counter: &Counter,
    ) -> Result<Buffer<(usize, Pair)>> {
        let plain = |word| self.words.find(Word::new(word)).filter(|&id| self.plain[id as usize]);
        let (mut tokens_like_pairs, mut words, mut counts) =
            (Buffer::new(), WordTable::default(), Buffer::new());
        for id in self.compounds() {
            let (bytes, count) = (self.words.bytes(id), self.stream.counts[id] as u64);
            if let Some(at) = self.finder.find(bytes)
                && let Some(first) = plain(&bytes[..at])
                && let Some(last) = plain(&bytes[at + self.delimiter.bytes.len()..])
            {
                buckets.start_from([first, last], count)?;
                tokens_like_pairs.push((id, [first, last]))?;
            } else {
                words.push(self.words.word(id))?;
                counts.push(count)?;
            }
        }
        counter.add(&words, &counts, 0)?;
        Ok(tokens_like_pairs)
    }

    /// Each word's count, with that of any frequent pair that is spelled like it.
    fn totals(
        &self,
        tokens_like_pairs: &[(usize, Pair)],
        adjacent: &PairCounts,
        spelled: &Vocabulary,
    ) -> Result<Buffer<u64>> {
        let mut totals = Buffer::collect(self.stream.counts.iter().map(|&count| count as u64))?;
        for id in self.compounds() {
            if let Some(entry) = spelled.id(self.words.word(id)) {
                totals[id] = spelled.get(entry as usize).1;
            }
        }
        for &(id, pair) in tokens_like_pairs {
            if let Ok(at) = adjacent.frequent.binary_search_by_key(&pair, |each| each.0) {
                totals[id] = adjacent.frequent[at].1;
            }
        }
        Ok(totals)
    }

    fn count_spelled(&self, counter: &mut Counter, pool: &ThreadPool) -> Result<()> {
        let length = self.stream.ids.len();
        let starts = Buffer::collect((0..length).step_by(BLOCK_TOKENS))?;
        for batch in starts.chunks(blocks_at_once(pool.workers(), counter.memory)) {
            counter.spill_if_full(pool)?;
            batch.par_iter().try_for_each_init(Block::default, |block, &start| {
                self.fill(start..length.min(start + BLOCK_TOKENS), block)?;
                counter.add(&block.words, &block.counts()?, (self.words.len() + start) as u64)?;
                pool.advance(block.rows.len() as u64);
                pool.check()
            })?;
        }
        Ok(())
    }

    /// Fills the block with the pairs that are not plain and whose last word is in `tokens`.
    fn fill(&self, tokens: Range<usize>, block: &mut Block) -> Result<()> {
        let is_word = |&at: &usize| !self.connectors[self.stream.ids[at] as usize];
        let is_plain = |at: usize| self.plain[self.stream.ids[at] as usize];
        let mut joined = Buffer::new();
        block.clear();
        for sentence in self.stream.sentences(tokens.clone()) {
            let start = sentence.start.max(tokens.start);
            let mut previous = (sentence.start..start).rfind(is_word);
            for last in (start..sentence.end.min(tokens.end)).filter(is_word) {
                if let Some(first) = previous.replace(last)
                    && !(last == first + 1 && is_plain(first) && is_plain(last))
                {
                    block.push(self.delimiter.join(
                        self.stream,
                        first..last + 1,
                        &mut joined,
                    )?)?;
                }
            }
        }
        Ok(())
    }

    /// Visits each way to read `rest` as what follows `ids` in a word, connectors and a word.
    fn read(
        &self,
        rest: &[u8],
        ids: &mut Buffer<u32>,
        visit: &mut impl FnMut(&[u32]) -> Result<()>,
    ) -> Result<()> {
        let find = |word, connector: bool| {
            let id = self.words.find(Word::new(word));
            id.filter(|&id| self.connectors[id as usize] == connector)
        };
        if !ids.is_empty()
            && let Some(last) = find(rest, false)
        {
            ids.push(last)?;
            visit(ids)?;
            ids.pop();
        }
        if ids.len() + 2 > MAX_PHRASE_WORDS {
            return Ok(());
        }
        // Occurrences of the delimiter may overlap.
        let next_from = |from: usize| Some(from + self.finder.find(rest.get(from..)?)?);
        for at in std::iter::successors(next_from(0), |&at| next_from(at + 1)) {
            if let Some(id) = find(&rest[..at], !ids.is_empty()) {
                ids.push(id)?;
                self.read(&rest[at + self.delimiter.bytes.len()..], ids, visit)?;
                ids.pop();
            }
        }
        Ok(())
    }
}
