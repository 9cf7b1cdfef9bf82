//! Counts the pairs of words that may be phrases.
//!
//! Words and pairs are counted together by their spelling, so the token `new_york` and the pair
//! `new york` are one entry. That is how gensim counts, and its scores depend on it.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::{Delimiter, Stream};
use crate::corpus::block::{BLOCK_TOKENS, Block};
use crate::corpus::counter::Counter;
use crate::corpus::encoder::blocks_at_once;
use crate::corpus::ranking::{Cut, Ranking};
use crate::corpus::table::{Word, WordTable};
use crate::error::Result;
use crate::run::Crew;

/// The most tokens that one pass joins, connectors included. It bounds the recursion.
const MAX_PHRASE_WORDS: usize = 256;

#[derive(Default)]
pub struct Candidates {
    /// The ids of each candidate's words, end to end, and how many each has.
    pub ids: Vec<u32>,
    pub lengths: Vec<u32>,
    /// For each candidate: the counts of its first word, of its last word and of itself.
    pub counts: Vec<[u64; 3]>,
    /// Distinct words and pairs, of any count.
    pub distinct: u64,
}

impl Candidates {
    /// Finds the pairs seen at least `min_count` times. `connectors` has a flag for each word.
    pub fn count(
        stream: &Stream,
        connectors: &[bool],
        delimiter: &[u8],
        min_count: u64,
        memory: usize,
        temp_dir: &Path,
        crew: &Crew,
    ) -> Result<Self> {
        let mut words = WordTable::default();
        for word in stream.words() {
            words.push(Word::new(word));
        }
        let pairs = Pairs { stream, connectors, delimiter: Delimiter::new(delimiter), words };
        let mut counter = Counter::new(memory, temp_dir);
        pairs.count_words(&counter);
        let starts: Vec<usize> = (0..stream.ids.len()).step_by(BLOCK_TOKENS).collect();
        for batch in starts.chunks(blocks_at_once(crew.workers(), memory)) {
            counter.spill_if_full(crew)?;
            batch.par_iter().try_for_each_init(Block::default, |block, &start| {
                let tokens = start..stream.ids.len().min(start + BLOCK_TOKENS);
                crew.advance(tokens.len() as u64);
                pairs.fill(tokens, block);
                counter.add(&block.words, &block.counts(), (stream.counts.len() + start) as u64);
                crew.check()
            })?;
        }
        let ranking = Ranking::new(&counter, Cut { min_count, max_vocab: usize::MAX }, crew)?;
        drop(counter);
        pairs.candidates(&ranking, crew)
    }
}

struct Pairs<'a> {
    stream: &'a Stream<'a>,
    connectors: &'a [bool],
    delimiter: Delimiter<'a>,
    /// The stream's words, in the rows of their ids.
    words: WordTable,
}

impl Pairs<'_> {
    fn count_words(&self, counter: &Counter) {
        let (mut words, mut counts) = (WordTable::default(), Vec::new());
        for id in (0..self.words.len()).filter(|&id| !self.connectors[id]) {
            words.push(self.words.word(id));
            counts.push(self.stream.counts[id] as u64);
        }
        counter.add(&words, &counts, 0);
    }

    /// Fills the block with the pairs whose last word is in `tokens`.
    fn fill(&self, tokens: Range<usize>, block: &mut Block) {
        let is_word = |&at: &usize| !self.connectors[self.stream.ids[at] as usize];
        let mut joined = Vec::new();
        block.clear();
        for sentence in self.stream.sentences(tokens.clone()) {
            let start = sentence.start.max(tokens.start);
            let mut previous = (sentence.start..start).rfind(is_word);
            for last in (start..sentence.end.min(tokens.end)).filter(is_word) {
                if let Some(first) = previous.replace(last) {
                    block.push(self.stream.join(first..last + 1, &self.delimiter, &mut joined));
                }
            }
        }
    }

    fn candidates(&self, ranking: &Ranking, crew: &Crew) -> Result<Candidates> {
        let count_of = |id: u32| match ranking.rank(self.words.word(id as usize)) {
            Some(rank) => ranking.get(rank as usize).1,
            None => self.stream.counts[id as usize] as u64,
        };
        let parts = (0..ranking.len()).into_par_iter().chunks(1 << 13).map(|ranks| {
            let (mut found, mut ids) = (Candidates::default(), Vec::new());
            for rank in ranks {
                let (spelling, count) = ranking.get(rank);
                self.read(spelling, &mut ids, &mut |ids| {
                    found.ids.extend(ids);
                    found.lengths.push(ids.len() as u32);
                    found.counts.push([count_of(ids[0]), count_of(ids[ids.len() - 1]), count]);
                });
            }
            crew.check().map(|()| found)
        });
        let mut all = Candidates { distinct: ranking.distinct, ..Candidates::default() };
        for part in parts.collect::<Result<Vec<_>>>()? {
            all.ids.extend(part.ids);
            all.lengths.extend(part.lengths);
            all.counts.extend(part.counts);
        }
        Ok(all)
    }

    /// Visits each way to read `rest` as what follows `ids` in a word, connectors and a word.
    fn read(&self, rest: &[u8], ids: &mut Vec<u32>, visit: &mut impl FnMut(&[u32])) {
        let find = |word, connector: bool| {
            let id = self.words.find(Word::new(word));
            id.filter(|&id| self.connectors[id as usize] == connector)
        };
        if !ids.is_empty()
            && let Some(last) = find(rest, false)
        {
            ids.push(last);
            visit(ids);
            ids.pop();
        }
        if ids.len() + 2 > MAX_PHRASE_WORDS {
            return;
        }
        for at in memchr::memmem::find_iter(rest, self.delimiter.bytes) {
            if let Some(id) = find(&rest[..at], !ids.is_empty()) {
                ids.push(id);
                self.read(&rest[at + self.delimiter.bytes.len()..], ids, visit);
                ids.pop();
            }
        }
    }
}
