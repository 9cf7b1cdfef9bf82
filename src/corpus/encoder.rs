//! Turns the chunks of a source, in order, into an id stream.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use rayon::prelude::*;

use super::array::ArrayChunk;
use super::block::{BLOCK_TOKENS, Block, blocks_at_once};
use super::column::{self, ColumnReader, ColumnView};
use super::counter::{Counter, PARTITIONS};
use super::phrases::PhraseJoiner;
use super::text::{self, TextChunk, TextError};
use super::tokenizer::Tokenizer;
use super::tokens::TokenChunk;
use super::vocabulary::{Pruning, Vocabulary};
use super::word_table::{Word, WordTable, mix};
use super::{IdStream, RESIDENT_BYTES};
use crate::error::Result;
use crate::keys::RawKeys;
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};
use crate::spill::SpillBuffer;

/// Sets the hashes of sentence ends apart from those of tokens.
pub(super) const END_OF_SENTENCE: u64 = 0x5EED_0FE0_D5E7_1E7C;

pub struct Encoder {
    counter: Counter,
    ids: SpillBuffer<u32>,
    sentence_ends: SpillBuffer<u64>,
    document_ends: SpillBuffer<u64>,
    stop_words: WordTable,
    /// The token at which each generation of the counter starts.
    generation_starts: Vec<u64>,
    blocks: Vec<Block>,
    pub blocks_at_once: usize,
    pub tokens: u64,
    last_end: u64,
    /// The sum of a hash of each token with its position, and of each sentence end. A sum does
    /// not depend on where the blocks were cut.
    fingerprint: u64,
}

/// Where a block goes.
struct Place {
    first_token: u64,
    first_sentence: usize,
    first_document: usize,
}

impl Encoder {
    pub fn new(workers: usize, memory: usize, temp_dir: &Path) -> Self {
        Self {
            counter: Counter::new(memory, temp_dir),
            ids: SpillBuffer::new(RESIDENT_BYTES, temp_dir),
            sentence_ends: SpillBuffer::new(RESIDENT_BYTES, temp_dir),
            document_ends: SpillBuffer::new(RESIDENT_BYTES, temp_dir),
            stop_words: WordTable::default(),
            generation_starts: vec![0],
            blocks: Vec::new(),
            blocks_at_once: blocks_at_once(workers, memory),
            tokens: 0,
            last_end: 0,
            fingerprint: 0,
        }
    }

    /// Leaves the word out of all that is added from now on.
    pub fn add_stop_word(&mut self, word: &[u8]) -> Result<()> {
        self.stop_words.intern(Word::new(word)).map(drop)
    }

    pub fn documents(&self) -> usize {
        self.document_ends.end()
    }

    /// Returns the first error in the text, if it has any. `strict` makes invalid UTF-8 one.
    pub fn add_text(
        &mut self,
        chunks: &[TextChunk],
        tokenizer: Tokenizer,
        strict: bool,
        pool: &ThreadPool,
    ) -> Result<Option<TextError>> {
        self.add_checked(&text::cut_into_blocks(chunks, tokenizer)?, pool, |spans, block| {
            text::fill(chunks, spans, tokenizer, strict, block)
        })
    }

    /// Returns the first error in the records, if they have any.
    pub fn add_columns(
        &mut self,
        columns: &[ColumnView],
        reader: ColumnReader,
        pool: &ThreadPool,
    ) -> Result<Option<TextError>> {
        let blocks = column::cut_into_blocks(columns, reader.tokenizer)?;
        self.add_checked(&blocks, pool, |spans, block| reader.fill(columns, spans, block))
    }

    fn add_checked<P: Sync>(
        &mut self,
        parts: &[P],
        pool: &ThreadPool,
        fill: impl Fn(&P, &mut Block) -> Result<Option<TextError>> + Sync,
    ) -> Result<Option<TextError>> {
        let errors = Mutex::new(Buffer::new());
        self.add_blocks(parts, pool, |part, block| {
            let error = fill(part, block)?;
            errors.lock().expect("no holder panics").extend(error)
        })?;
        Ok(errors.into_inner().expect("no holder panics").into_iter().min())
    }

    pub fn add_tokens(
        &mut self,
        chunks: &[TokenChunk],
        lowercase: bool,
        pool: &ThreadPool,
    ) -> Result<()> {
        self.add_blocks(chunks, pool, |chunk, block| {
            chunk.fill(lowercase, block).map(|()| pool.advance(block.rows.len() as u64))
        })
    }

    pub fn add_array(&mut self, chunk: ArrayChunk, pool: &ThreadPool) -> Result<()> {
        self.add_blocks(&Buffer::collect(chunk.cut_into_blocks())?, pool, |chunk, block| {
            chunk.fill(block).map(|()| pool.advance(block.rows.len() as u64))
        })
    }

    /// Adds an id stream with its phrases joined.
    pub fn add_joined(&mut self, joiner: &PhraseJoiner, pool: &ThreadPool) -> Result<()> {
        self.add_blocks(&joiner.cut_into_blocks(pool)?, pool, |tokens, block| {
            joiner.fill(tokens.clone(), block).map(|()| pool.advance(tokens.len() as u64))
        })
    }

    /// Appends one block for each of `parts`, which `fill` reads on the pool's threads.
    fn add_blocks<P: Sync>(
        &mut self,
        parts: &[P],
        pool: &ThreadPool,
        fill: impl Fn(&P, &mut Block) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut blocks = std::mem::take(&mut self.blocks);
        for batch in parts.chunks(self.blocks_at_once) {
            if self.counter.spill_if_full(pool)? {
                self.generation_starts.push(self.tokens);
            }
            blocks.resize_with(batch.len(), Block::default);
            parallel::for_each(blocks.iter_mut().zip(batch), |(block, part)| {
                block.clear();
                fill(part, block)?;
                if self.stop_words.len() > 0 {
                    block.remove(&self.stop_words)?;
                }
                pool.check()
            })?;
            let places: Vec<Place> =
                blocks.iter_mut().map(|block| self.place(block)).collect::<Result<_>>()?;
            let placed = blocks.iter_mut().zip(places);
            let hashes = parallel::map(placed, |(block, place)| self.store(block, place))?;
            self.fingerprint = hashes.into_iter().fold(self.fingerprint, u64::wrapping_add);
        }
        self.blocks = blocks;
        Ok(())
    }

    fn place(&mut self, block: &mut Block) -> Result<Place> {
        let first_token = self.tokens;
        if block.ends.first() == Some(&0) && self.last_end == first_token {
            block.ends.drain(..1);
        }
        if let Some(&end) = block.ends.last() {
            self.last_end = first_token + u64::from(end);
        }
        self.tokens += block.rows.len() as u64;
        self.ids.grow(block.rows.len())?;
        Ok(Place {
            first_token,
            first_sentence: self.sentence_ends.grow(block.ends.len())?,
            first_document: self.document_ends.grow(block.document_ends.len())?,
        })
    }

    /// Counts and writes a block, and returns its part of the fingerprint.
    fn store(&self, block: &mut Block, place: Place) -> Result<u64> {
        let ids = self.counter.add(&block.words, &block.counts()?, place.first_token)?;
        let hashes = Buffer::collect((0..ids.len()).map(|row| block.words.word(row).hash()))?;
        let mut sum = 0u64;
        for (position, row) in (place.first_token..).zip(&mut block.rows) {
            sum = sum.wrapping_add(mix(hashes[*row as usize], position));
            *row = ids[*row as usize];
        }
        self.ids.write(place.first_token as usize, &block.rows)?;

        let positions = |ends: &[u32]| {
            Buffer::collect(ends.iter().map(|&end| place.first_token + u64::from(end)))
        };
        self.document_ends.write(place.first_document, &positions(&block.document_ends)?)?;
        let ends = positions(&block.ends)?;
        self.sentence_ends.write(place.first_sentence, &ends)?;
        Ok(ends.iter().fold(sum, |sum, &end| sum.wrapping_add(mix(END_OF_SENTENCE, end))))
    }

    pub fn finish(mut self, pruning: Pruning, pool: &ThreadPool) -> Result<IdStream> {
        if self.last_end < self.tokens {
            self.add_blocks(&[()], pool, |_, block| block.end_sentence())?;
        }
        self.blocks = Vec::new();
        let vocabulary = Vocabulary::new(&self.counter, pruning, pool)?;
        self.generation_starts.push(self.tokens);
        for (generation, bounds) in self.generation_starts.windows(2).enumerate() {
            self.renumber(generation, bounds[0]..bounds[1], &vocabulary, pool)?;
        }
        drop(self.counter);

        let (mut words, mut counts) =
            (RawKeys::default(), Buffer::with_capacity(vocabulary.len())?);
        for (bytes, count) in (0..vocabulary.len()).map(|id| vocabulary.get(id)) {
            pool.check()?;
            words.push(bytes)?;
            counts.push(count as i64)?;
        }
        Ok(IdStream {
            words: words.bytes,
            offsets: words.offsets,
            counts,
            ids: self.ids.finish()?,
            sentence_ends: self.sentence_ends.finish()?,
            document_ends: self.document_ends.finish()?,
            distinct: vocabulary.distinct,
            highest_count: vocabulary.highest_count,
            fingerprint: self.fingerprint,
        })
    }

    /// Replaces the provisional ids of one generation with those of the vocabulary.
    fn renumber(
        &self,
        generation: usize,
        tokens: Range<u64>,
        vocabulary: &Vocabulary,
        pool: &ThreadPool,
    ) -> Result<()> {
        let dropped = vocabulary.len() as u32;
        let new_ids_in = |partition| {
            pool.check()?;
            let mut new_ids = Buffer::new();
            self.counter.visit(generation, partition, |word, _| {
                new_ids.push(vocabulary.id(word).unwrap_or(dropped))
            })?;
            Ok(new_ids)
        };
        let new_ids = parallel::map(0..PARTITIONS, new_ids_in)?;
        let starts = Buffer::collect(tokens.clone().step_by(BLOCK_TOKENS))?;
        starts.par_iter().try_for_each_init(Buffer::<u32>::new, |ids, &start| {
            pool.check()?;
            ids.resize((tokens.end - start).min(BLOCK_TOKENS as u64) as usize, 0)?;
            self.ids.read(start as usize, ids)?;
            ids.iter_mut()
                .for_each(|id| *id = new_ids[*id as usize % PARTITIONS][*id as usize / PARTITIONS]);
            self.ids.write(start as usize, ids)
        })
    }
}
