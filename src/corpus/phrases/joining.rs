//! Joins phrases greedily, from left to right, without overlap.

use std::ops::Range;

use super::Delimiter;
use crate::corpus::IdStreamView;
use crate::corpus::block::{BLOCK_TOKENS, Block};
use crate::corpus::word_table::{Word, WordTable, mix};
use crate::error::Result;
use crate::memory::Buffer;
use crate::parallel::ThreadPool;

/// The row of a word that is in no phrase.
const OTHER: u32 = u32::MAX;

/// The phrases of one pass.
pub struct PhraseTable {
    /// Connectors first, and then the other words of the phrases.
    words: WordTable,
    connectors: u32,
    /// Each phrase as the bytes of its rows in `words`.
    phrases: WordTable,
    /// The most words in a phrase.
    longest: usize,
    /// A sparse bit for the first and last word of each phrase. Few pairs are phrases, and this
    /// turns nearly all the others away with one load and a predictable branch.
    filter: Buffer<u64>,
}

impl PhraseTable {
    /// An empty table that is sized for `phrases` of them.
    pub fn new(phrases: usize, connectors: &[String]) -> Result<Self> {
        let mut words = WordTable::default();
        for connector in connectors {
            words.intern(Word::new(connector.as_bytes()))?;
        }
        Ok(Self {
            connectors: words.len() as u32,
            words,
            phrases: WordTable::default(),
            longest: 0,
            filter: Buffer::zeros(phrases.div_ceil(2).next_power_of_two())?,
        })
    }

    pub fn insert(&mut self, phrase: &[impl AsRef<[u8]>]) -> Result<()> {
        let rows = phrase.iter().map(|word| self.words.intern(Word::new(word.as_ref())));
        let rows = Buffer::try_collect(rows)?;
        if let [first, .., last] = rows[..] {
            let (at, bit) = self.filter_bit(first, last);
            self.filter[at] |= bit;
            self.phrases.intern(Word::new(bytemuck::cast_slice(&rows)))?;
            self.longest = self.longest.max(rows.len());
        }
        Ok(())
    }

    fn row(&self, word: &[u8]) -> u32 {
        self.words.find(Word::new(word)).unwrap_or(OTHER)
    }

    #[inline(always)]
    fn filter_bit(&self, first: u32, last: u32) -> (usize, u64) {
        let hash = mix(first.into(), last.into());
        ((hash >> 6) as usize & (self.filter.len() - 1), 1 << (hash % 64))
    }

    #[inline(always)]
    fn is_phrase(&self, first: usize, last: usize, row_at: impl Fn(usize) -> u32) -> bool {
        let (at, bit) = self.filter_bit(row_at(first), row_at(last));
        let contains =
            |rows: &[u32]| self.phrases.find(Word::new(bytemuck::cast_slice(rows))).is_some();
        if self.filter[at] & bit == 0 || last - first >= self.longest {
            false
        } else if last == first + 1 {
            contains(&[row_at(first), row_at(last)])
        } else {
            contains(&(first..=last).map(row_at).collect::<Vec<u32>>())
        }
    }

    /// How many of a sentence's tokens make each token of the joined sentence.
    pub fn lengths(&self, tokens: &[impl AsRef<[u8]>]) -> Result<Buffer<usize>> {
        let rows = Buffer::collect(tokens.iter().map(|token| self.row(token.as_ref())))?;
        let mut lengths = Buffer::with_capacity(rows.len())?;
        self.divide(0..rows.len(), |at| rows[at], |span| lengths.push(span.len()))?;
        Ok(lengths)
    }

    /// Divides `tokens`, a part of one sentence, into phrases and single tokens.
    fn divide(
        &self,
        tokens: Range<usize>,
        row_at: impl Fn(usize) -> u32,
        mut visit: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut start = tokens.start;
        while start < tokens.end {
            let mut next = start + 1;
            if self.connectors > 0 && row_at(start) >= self.connectors {
                while next < tokens.end && row_at(next) < self.connectors {
                    next += 1;
                }
            }
            let joins = next < tokens.end && self.is_phrase(start, next, &row_at);
            let last = if joins { next } else { start };
            visit(start..last + 1)?;
            start = last + 1;
        }
        Ok(())
    }

    /// The first place from `at` that no phrase spans. `from` is an earlier such place.
    fn next_cut(&self, from: usize, at: usize, end: usize, row_at: impl Fn(usize) -> u32) -> usize {
        let is_word = |&at: &usize| row_at(at) >= self.connectors;
        let Some(word) = (at..end).find(is_word) else { return at };
        // In a chain of overlapping phrases, the first is joined, then the third, and so on.
        let (mut links, mut last) = (0, word);
        while let Some(first) = (from..last).rfind(is_word)
            && self.is_phrase(first, last, &row_at)
        {
            (links, last) = (links + 1, first);
        }
        if links % 2 == 1 { word + 1 } else { at }
    }
}

/// An id stream as a source, with a table's phrases joined.
pub struct PhraseJoiner<'a> {
    table: &'a PhraseTable,
    stream: &'a IdStreamView<'a>,
    delimiter: Delimiter<'a>,
    /// Each id's row in the table.
    rows: Buffer<u32>,
}

impl<'a> PhraseJoiner<'a> {
    pub fn new(
        table: &'a PhraseTable,
        stream: &'a IdStreamView,
        delimiter: &'a [u8],
    ) -> Result<Self> {
        let rows = Buffer::collect(stream.vocabulary().map(|word| table.row(word)))?;
        Ok(Self { table, stream, delimiter: Delimiter::new(delimiter), rows })
    }

    #[inline(always)]
    fn row_at(&self, at: usize) -> u32 {
        self.rows[self.stream.ids[at] as usize]
    }

    /// The tokens of each block. No phrase spans two.
    pub(in crate::corpus) fn cut_into_blocks(
        &self,
        pool: &ThreadPool,
    ) -> Result<Buffer<Range<usize>>> {
        let (mut blocks, mut start, tokens) = (Buffer::new(), 0, self.stream.ids.len());
        while start < tokens {
            pool.check()?;
            let at = start + BLOCK_TOKENS;
            let end = self.stream.sentences(at..at + 1).next().map_or(tokens, |sentence| {
                let from = start.max(sentence.start);
                self.table.next_cut(from, at, sentence.end, |at| self.row_at(at))
            });
            blocks.push(start..end)?;
            start = end;
        }
        Ok(blocks)
    }

    pub(in crate::corpus) fn fill(&self, tokens: Range<usize>, block: &mut Block) -> Result<()> {
        let (stream, mut joined) = (self.stream, Buffer::new());
        // Empty documents before the first token belong to the first block.
        let done = |&end: &u64| tokens.start > 0 && end as usize <= tokens.start;
        let mut documents = &stream.document_ends[stream.document_ends.partition_point(done)..];
        let mut end_documents = |reached: usize, block: &mut Block| -> Result<()> {
            while let [end, rest @ ..] = documents
                && *end as usize <= reached
            {
                block.end_document()?;
                documents = rest;
            }
            Ok(())
        };
        end_documents(tokens.start, block)?;
        for sentence in stream.sentences(tokens.clone()) {
            let part = sentence.start.max(tokens.start)..sentence.end.min(tokens.end);
            let push = |span: Range<usize>| {
                match span.len() {
                    1 => block.push(stream.word(stream.ids[span.start]))?,
                    _ => block.push(self.delimiter.join(stream, span.clone(), &mut joined)?)?,
                }
                end_documents(span.end, block)
            };
            self.table.divide(part, |at| self.row_at(at), push)?;
            if sentence.end <= tokens.end {
                block.end_sentence()?;
            }
        }
        Ok(())
    }
}
