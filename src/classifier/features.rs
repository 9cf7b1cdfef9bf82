//! From a text's tokens to its weighted input rows. Words and n-grams are found as fastText does.
//!
//! A *feature* is a word's number in the vocabulary, or the number of words plus a hash bucket,
//! which character n-grams and word n-grams share. A model has rows for some of its features.

use std::collections::hash_map::Entry;

use super::word_queue::{self, WordQueue};
use crate::corpus::tokenizer::{Rule, TokenSink, Tokenizer, space_mask};
use crate::corpus::word_table::{ShortWord, Word, WordTable};
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::memory::{Buffer, Map};
use crate::word2vec::RowLists;
use crate::word2vec::ngrams::{Ngrams, hash};

/// Ends every text, so its row acts as a bias.
const END_OF_TEXT: &[u8] = b"</s>";
const WORD_NGRAM_FACTOR: u64 = 116_049_371;
const NO_ROW: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub struct FeatureRule {
    /// With no buckets, a text has only its words.
    pub subwords: Ngrams,
    pub word_ngrams: usize,
    pub weighting: Weighting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weighting {
    /// The mean over words that have rows and over all n-grams, of which one with no row is zero.
    Mean,
    /// The mean over the features that have rows, as in a pruned fastText model.
    MeanOfKept,
    /// (1 + log count) · idf · the factor for the feature's kind, scaled to a Euclidean norm of 1.
    /// The end of the text is no part of that norm, and its weight is always its figure in `idf`.
    Tfidf { subword: f32, word_ngram: f32 },
}

pub struct Featurizer {
    rule: FeatureRule,
    words: WordTable,
    /// For each word, its own row and then those of its character n-grams.
    word_rows: RowLists,
    /// None if every feature has a row, in order.
    bucket_rows: Option<Map<u32, u32>>,
    idf: Buffer<f32>,
    rows: usize,
    bias_row: u32,
}

impl Featurizer {
    /// Row r belongs to `features[r]`. `idf` has a figure for each row, or none.
    pub fn new(
        rule: FeatureRule,
        keys: Keys,
        features: Option<&[u32]>,
        idf: &[f32],
    ) -> Result<Self> {
        let (count, buckets) = (keys.count(), rule.subwords.buckets as usize);
        let rows = features.map_or(count + buckets, <[u32]>::len);
        if count + buckets >= NO_ROW as usize
            || features.is_some_and(|all| all.iter().any(|&f| f as usize >= count + buckets))
            || matches!(rule.weighting, Weighting::Tfidf { .. }) && idf.len() != rows
        {
            return Err(Error::Invalid("the classifier's features do not fit its rows".into()));
        }
        let (mut own_rows, mut bucket_rows) = (Buffer::collect(0..count as u32)?, None);
        if let Some(features) = features {
            let used = features.iter().filter(|&&feature| feature as usize >= count).count();
            let map = bucket_rows.insert(Map::with_capacity(used)?);
            own_rows.fill(NO_ROW);
            for (&feature, row) in features.iter().zip(0..) {
                match own_rows.get_mut(feature as usize) {
                    Some(own) => *own = row,
                    None => *map.entry(feature - count as u32)?.or_default() = row,
                }
            }
        }
        let (mut words, idf) = (WordTable::default(), Buffer::copy_of(idf)?);
        (0..count).try_for_each(|word| words.push(Word::new(keys.get(word)?)).map(drop))?;
        let bias_row =
            words.find(Word::new(END_OF_TEXT)).map_or(NO_ROW, |at| own_rows[at as usize]);
        let word_rows = RowLists::default();
        let mut this = Self { rule, words, word_rows, bucket_rows, idf, rows, bias_row };
        let mut lists = RowLists { rows: Buffer::new(), starts: vec![0].into() };
        for (word, own) in own_rows.into_iter().enumerate() {
            lists.rows.push(own)?;
            this.subword_rows(keys.get(word)?, |row| lists.rows.push(row))?;
            lists.starts.push(lists.rows.len() as u64)?;
        }
        this.word_rows = lists;
        Ok(this)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    fn bucket_row(&self, bucket: u32) -> u32 {
        match &self.bucket_rows {
            Some(rows) => rows.get(&bucket).copied().unwrap_or(NO_ROW),
            None => self.words.len() as u32 + bucket,
        }
    }

    fn subword_rows(&self, word: &[u8], mut visit: impl FnMut(u32) -> Result<()>) -> Result<()> {
        let rule = self.rule.subwords;
        if rule.max_n == 0 || rule.buckets == 0 || word == END_OF_TEXT {
            return Ok(());
        }
        rule.for_each(word, |_, bucket| visit(self.bucket_row(bucket)))
    }
}

/// The weighted rows of consecutive texts, end to end. It takes the tokens of one at a time.
pub struct Bags<'f> {
    featurizer: &'f Featurizer,
    pub rows: Buffer<u32>,
    pub weights: Buffer<f32>,
    pub ends: Buffer<usize>,
    /// For the present text: each row's place in `counts`, and its count and its kind's factor.
    places: Map<u32, u32>,
    counts: Buffer<(u32, f32)>,
    ngrams_without_rows: usize,
    hashes: Buffer<u32>,
    /// For character n-grams and for word n-grams.
    factors: (f32, f32),
    /// Whether a row is listed each time that it occurs, with no `counts`.
    repeats: bool,
    has_subwords: bool,
    has_word_ngrams: bool,
    /// Words that are yet to be looked up. Only a model without subwords queues them.
    queue: WordQueue,
}

impl<'f> Bags<'f> {
    pub fn new(featurizer: &'f Featurizer) -> Self {
        let FeatureRule { subwords, word_ngrams, .. } = featurizer.rule;
        Self {
            featurizer,
            rows: Buffer::new(),
            weights: Buffer::new(),
            ends: Buffer::new(),
            places: Map::default(),
            counts: Buffer::new(),
            ngrams_without_rows: 0,
            hashes: Buffer::new(),
            repeats: false,
            has_subwords: subwords.max_n > 0,
            has_word_ngrams: word_ngrams > 1 && subwords.buckets > 0,
            queue: WordQueue::default(),
            factors: match featurizer.rule.weighting {
                Weighting::Tfidf { subword, word_ngram } => (subword, word_ngram),
                Weighting::Mean | Weighting::MeanOfKept => (1.0, 1.0),
            },
        }
    }

    /// For a mean that is taken once, adding a row again costs less than counting it.
    pub fn for_one_sum(featurizer: &'f Featurizer) -> Self {
        let repeats = !matches!(featurizer.rule.weighting, Weighting::Tfidf { .. });
        Self { repeats, ..Self::new(featurizer) }
    }

    #[inline(always)]
    fn count(&mut self, row: u32, factor: f32) -> Result<()> {
        if row == NO_ROW {
            self.ngrams_without_rows += 1;
            return Ok(());
        }
        if self.repeats {
            return self.rows.push(row);
        }
        match self.places.entry(row)? {
            Entry::Occupied(place) => self.counts[*place.get() as usize].0 += 1,
            Entry::Vacant(place) => {
                place.insert(self.counts.len() as u32);
                self.counts.push((1, factor))?;
                self.rows.push(row)?;
            }
        }
        Ok(())
    }

    /// Takes the tokens of a text, or of a part of one. False if a token is too long.
    pub fn split(&mut self, tokenizer: Tokenizer, text: &[u8]) -> Result<bool> {
        let is_plain = tokenizer.rule == Rule::Whitespace && !tokenizer.lowercase;
        let mut start = 0;
        if is_plain && !self.has_subwords && !self.has_word_ngrams {
            // Looking its words up is then all that a text needs, and the tokenizer's loop would
            // take as long again. It gets only the unusual words, and the end.
            for (index, bytes) in text.as_chunks().0.iter().enumerate() {
                let (mut spaces, offset) = (space_mask(bytes), 64 * index);
                while spaces != 0 {
                    if self.queue.room() <= 32 {
                        self.count_queued()?;
                    }
                    let words = &self.featurizer.words;
                    (spaces, start) = self.queue.push_words(words, (text, offset), (spaces, start));
                    if spaces != 0 {
                        let end = offset + spaces.trailing_zeros() as usize;
                        if tokenizer.split(&text[start..end], &mut 0, self)?.is_some() {
                            return Ok(false);
                        }
                        (spaces, start) = (spaces & (spaces - 1), end + 1);
                    }
                }
            }
        }
        Ok(tokenizer.split(&text[start..], &mut 0, self)?.is_none())
    }

    #[inline(never)]
    fn count_queued(&mut self) -> Result<()> {
        // Without subwords each word's list has one row.
        let found = self.queue.look_up(&self.featurizer.words, &self.featurizer.word_rows.rows);
        if self.repeats {
            return self.rows.extend_from_slice(found);
        }
        let (mut rows, count) = ([0; word_queue::CAPACITY], found.len());
        rows[..count].copy_from_slice(found);
        rows[..count].iter().try_for_each(|&row| self.count(row, 1.0))
    }

    /// Counts a word and its character n-grams, after the words that came before it.
    #[inline(never)]
    fn count_word(&mut self, text: &[u8], length: usize) -> Result<()> {
        if self.queue.room() < word_queue::CAPACITY {
            self.count_queued()?;
        }
        let (featurizer, factor) = (self.featurizer, self.factors.0);
        let Some(known) = featurizer.words.find(Word::prefix(text, length)) else {
            return featurizer.subword_rows(&text[..length], |row| self.count(row, factor));
        };
        let rows = featurizer.word_rows.of(known);
        if rows[0] != NO_ROW {
            self.count(rows[0], 1.0)?;
        }
        rows[1..].iter().try_for_each(|&row| self.count(row, factor))
    }

    fn count_word_ngrams(&mut self) -> Result<()> {
        let FeatureRule { subwords, word_ngrams, .. } = self.featurizer.rule;
        // fastText widens each hash as a signed number.
        let widened = |hash: u32| hash as i32 as u64;
        for first in 0..self.hashes.len() {
            let mut hash = widened(self.hashes[first]);
            for last in first + 1..self.hashes.len().min(first + word_ngrams) {
                hash = hash.wrapping_mul(WORD_NGRAM_FACTOR);
                hash = hash.wrapping_add(widened(self.hashes[last]));
                let bucket = (hash % u64::from(subwords.buckets)) as u32;
                self.count(self.featurizer.bucket_row(bucket), self.factors.1)?;
            }
        }
        Ok(())
    }

    pub fn end_text(&mut self) -> Result<()> {
        if self.has_word_ngrams {
            self.hashes.push(hash(END_OF_TEXT))?;
        }
        self.count_word(END_OF_TEXT, END_OF_TEXT.len())?;
        self.count_word_ngrams()?;
        let (Featurizer { rule, idf, .. }, start) = (self.featurizer, self.weights.len());
        if let Weighting::Tfidf { .. } = rule.weighting {
            let weight = |(&(count, factor), &row): (&(u32, f32), &u32)| {
                let frequency = if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() };
                frequency * factor * idf[row as usize]
            };
            self.weights.extend(self.counts.iter().zip(&self.rows[start..]).map(weight))?;
            let weights = &mut self.weights[start..];
            let bias = self.places.get(&self.featurizer.bias_row).map(|&place| place as usize);
            bias.iter().for_each(|&place| weights[place] = 0.0);
            let squares: f32 = weights.iter().map(|weight| weight * weight).sum();
            let scale = squares.max(f32::MIN_POSITIVE).sqrt().recip();
            weights.iter_mut().for_each(|weight| *weight *= scale);
            bias.iter().for_each(|&place| weights[place] = idf[self.featurizer.bias_row as usize]);
        } else {
            let zeros =
                if rule.weighting == Weighting::Mean { self.ngrams_without_rows } else { 0 };
            let counted: usize = self.counts.iter().map(|each| each.0 as usize).sum();
            let total = (zeros + counted.max(self.rows.len() - start)) as f32;
            self.weights.extend(self.counts.iter().map(|each| each.0 as f32 / total))?;
            self.weights.resize(self.rows.len(), total.recip())?;
        }
        self.places.clear();
        self.counts.clear();
        self.hashes.clear();
        self.ngrams_without_rows = 0;
        self.ends.push(self.rows.len())
    }

    /// The rows and weights of each text.
    pub fn texts(&self) -> impl Iterator<Item = (&[u32], &[f32])> {
        let bounds = [0].iter().chain(&self.ends).zip(&self.ends);
        bounds.map(|(&start, &end)| (&self.rows[start..end], &self.weights[start..end]))
    }
}

impl TokenSink for Bags<'_> {
    #[inline(always)]
    fn token(&mut self, text: &[u8], length: usize) -> Result<()> {
        if self.has_word_ngrams {
            self.hashes.push(hash(&text[..length]))?;
        }
        match ShortWord::prefix(text, length) {
            Some(word) if !self.has_subwords => {
                self.queue.push(&self.featurizer.words, word);
                if self.queue.room() == 0 { self.count_queued() } else { Ok(()) }
            }
            _ => self.count_word(text, length),
        }
    }
}
