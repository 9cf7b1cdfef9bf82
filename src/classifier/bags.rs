//! From a text's tokens to its weighted input rows.

use std::collections::hash_map::Entry;
use std::mem::take;

use super::features::{END_OF_TEXT, FeatureRule, Featurizer, NO_ROW, Weighting};
use super::word_queue::{self, WordQueue};
use crate::corpus::tokenizer::{Rule, TokenSink, Tokenizer, is_space, space_mask};
use crate::corpus::word_table::{ShortWord, Word, WordTable};
use crate::error::Result;
use crate::memory::{Buffer, Map};
use crate::word2vec::ngrams::hash;

const WORD_NGRAM_FACTOR: u64 = 116_049_371;
/// About this many n-grams are looked up at once.
const MOST_WAITING: usize = 1024;

/// How many of a text's words and n-grams have a row and how many have none, repeats included and
/// the end mark left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    pub known_words: u32,
    pub unknown_words: u32,
    pub known_ngrams: u32,
    pub unknown_ngrams: u32,
}

/// The weighted rows of consecutive texts, end to end. It takes the tokens of one at a time.
pub struct Bags<'f> {
    featurizer: &'f Featurizer,
    pub rows: Buffer<u32>,
    pub weights: Buffer<f32>,
    pub ends: Buffer<usize>,
    pub evidence: Buffer<Evidence>,
    /// For the present text: each row's place in `counts`, and its count and its kind's factor.
    places: Map<u32, u32>,
    counts: Buffer<(u32, f32)>,
    seen: Evidence,
    /// The n-grams that are yet to be looked up.
    buckets: Buffer<u32>,
    hashes: Buffer<u32>,
    /// For character n-grams and for word n-grams.
    factors: (f32, f32),
    /// Whether a row is listed each time that it occurs, with no `counts`.
    repeats: bool,
    has_subwords: bool,
    has_word_ngrams: bool,
    /// Words that are yet to be looked up. Only a model without subwords queues them.
    queue: WordQueue,
    /// Tokens that are no part of a text.
    pub dropped: Option<&'f WordTable>,
}

impl<'f> Bags<'f> {
    pub fn new(featurizer: &'f Featurizer) -> Self {
        let FeatureRule { subwords, word_ngrams, .. } = featurizer.rule;
        Self {
            featurizer,
            rows: Buffer::new(),
            weights: Buffer::new(),
            ends: Buffer::new(),
            evidence: Buffer::new(),
            places: Map::default(),
            counts: Buffer::new(),
            seen: Evidence::default(),
            buckets: Buffer::new(),
            dropped: None,
            hashes: Buffer::new(),
            repeats: false,
            has_subwords: featurizer.has_subwords(),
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
        // Growing these from nothing would take a good part of the time of one short text.
        let room = || Vec::with_capacity(MOST_WAITING).into();
        Self { repeats, rows: room(), buckets: room(), ..Self::new(featurizer) }
    }

    #[inline(always)]
    fn count(&mut self, rows: &[u32], factor: f32) -> Result<()> {
        if self.repeats {
            return self.rows.extend_from_slice(rows);
        }
        for &row in rows {
            match self.places.entry(row)? {
                Entry::Occupied(place) => self.counts[*place.get() as usize].0 += 1,
                Entry::Vacant(place) => {
                    place.insert(self.counts.len() as u32);
                    self.counts.push((1, factor))?;
                    self.rows.push(row)?;
                }
            }
        }
        Ok(())
    }

    fn count_buckets(&mut self, factor: f32) -> Result<()> {
        let mut buckets = take(&mut self.buckets);
        self.seen.unknown_ngrams += self.featurizer.buckets_to_rows(&mut buckets, 0) as u32;
        self.seen.known_ngrams += buckets.len() as u32;
        self.count(&buckets, factor)?;
        buckets.clear();
        self.buckets = buckets;
        Ok(())
    }

    /// Takes the tokens of a text, or of a part of one. With no tokenizer they are the runs between
    /// spaces, whatever those hold.
    pub fn split(&mut self, tokenizer: Option<Tokenizer>, text: &[u8]) -> Result<()> {
        // Where looking its words up is all that a text needs, the tokenizer's loop would take as
        // long again. It then gets only the unusual words.
        let is_queued = !self.has_subwords && !self.has_word_ngrams && self.dropped.is_none();
        if let Some(tokenizer) = tokenizer
            && (!is_queued || tokenizer.rule != Rule::Whitespace || tokenizer.lowercase)
        {
            return self.tokenize(tokenizer, text);
        }
        let (whole, rest) = text.as_chunks();
        let (mut last, mut start) = ([b' '; 64], 0);
        last[..rest.len()].copy_from_slice(rest);
        for index in 0..=whole.len() {
            let (mut spaces, offset) = (space_mask(whole.get(index).unwrap_or(&last)), 64 * index);
            if index == whole.len() {
                spaces &= u64::MAX >> (63 - rest.len());
            }
            while spaces != 0 {
                if is_queued {
                    if self.queue.room() <= 32 {
                        self.count_queued()?;
                    }
                    let words = &self.featurizer.words;
                    (spaces, start) = self.queue.push_words(words, (text, offset), (spaces, start));
                    if spaces == 0 {
                        break;
                    }
                }
                let end = offset + spaces.trailing_zeros() as usize;
                match tokenizer {
                    Some(tokenizer) => self.tokenize(tokenizer, &text[start..end])?,
                    None if end > start => self.token(&text[start..], end - start)?,
                    None => {}
                }
                (spaces, start) = (spaces & (spaces - 1), end + 1);
            }
        }
        Ok(())
    }

    /// A token that is too long for a corpus is one more word that the model does not know.
    fn tokenize(&mut self, tokenizer: Tokenizer, mut text: &[u8]) -> Result<()> {
        while let Some(start) = tokenizer.split(text, &mut 0, self)? {
            self.seen.unknown_words += 1;
            let length = text[start..].iter().take_while(|&&byte| !is_space(byte)).count();
            text = &text[start + length..];
        }
        Ok(())
    }

    #[inline(never)]
    fn count_queued(&mut self) -> Result<()> {
        let queued = word_queue::CAPACITY - self.queue.room();
        let found = self.queue.look_up(&self.featurizer.words, &self.featurizer.word_rows);
        self.seen.known_words += found.len() as u32;
        self.seen.unknown_words += (queued - found.len()) as u32;
        if self.repeats {
            return self.rows.extend_from_slice(found);
        }
        let (mut rows, count) = ([0; word_queue::CAPACITY], found.len());
        rows[..count].copy_from_slice(found);
        self.count(&rows[..count], 1.0)
    }

    /// Counts a word and its character n-grams, after the words that came before it.
    #[inline(never)]
    fn count_word(&mut self, text: &[u8], length: usize) -> Result<()> {
        if self.queue.room() < word_queue::CAPACITY {
            self.count_queued()?;
        }
        let (featurizer, factor) = (self.featurizer, self.factors.0);
        let word = featurizer.words.find(Word::prefix(text, length));
        match word.map_or(NO_ROW, |word| featurizer.word_rows[word as usize]) {
            NO_ROW => self.seen.unknown_words += 1,
            row => {
                self.seen.known_words += 1;
                self.count(&[row], 1.0)?;
            }
        }
        if let Some((&without_rows, rows)) = word.and_then(|word| featurizer.listed_subwords(word))
        {
            self.seen.known_ngrams += rows.len() as u32;
            self.seen.unknown_ngrams += without_rows;
            return self.count(rows, factor);
        }
        featurizer.subword_buckets(&text[..length], |bucket| self.buckets.push(bucket))?;
        // Training gets the rows in the order of the words, whichever of those are listed.
        if self.repeats && self.buckets.len() < MOST_WAITING {
            return Ok(());
        }
        self.count_buckets(factor)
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
                self.buckets.push((hash % u64::from(subwords.buckets)) as u32)?;
            }
            if self.buckets.len() >= MOST_WAITING {
                self.count_buckets(self.factors.1)?;
            }
        }
        self.count_buckets(self.factors.1)
    }

    /// `is_marked` says whether the text has the end mark, which only fastText's lines can lack.
    pub fn end_text(&mut self, is_marked: bool) -> Result<()> {
        let (Featurizer { rule, idf, bias_row, .. }, start) = (self.featurizer, self.weights.len());
        self.count_queued()?;
        let has_bias = is_marked && *bias_row != NO_ROW;
        if has_bias {
            self.count(&[*bias_row], 1.0)?;
        }
        if is_marked && self.has_word_ngrams {
            self.hashes.push(hash(END_OF_TEXT))?;
        }
        self.count_word_ngrams()?;
        let seen = take(&mut self.seen);
        self.evidence.push(seen)?;
        if let Weighting::Tfidf { .. } = rule.weighting {
            let weight = |(&(count, factor), &row): (&(u32, f32), &u32)| {
                let frequency = if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() };
                frequency * factor * idf[row as usize]
            };
            self.weights.extend(self.counts.iter().zip(&self.rows[start..]).map(weight))?;
            let weights = &mut self.weights[start..];
            let bias = self.places.get(bias_row).map(|&place| place as usize);
            bias.iter().for_each(|&place| weights[place] = 0.0);
            let squares: f32 = weights.iter().map(|weight| weight * weight).sum();
            let scale = squares.max(f32::MIN_POSITIVE).sqrt().recip();
            weights.iter_mut().for_each(|weight| *weight *= scale);
            bias.iter().for_each(|&place| weights[place] = idf[*bias_row as usize]);
        } else {
            let zeros = if rule.weighting == Weighting::Mean { seen.unknown_ngrams } else { 0 };
            let total = (seen.known_words + seen.known_ngrams + zeros + u32::from(has_bias)) as f32;
            self.weights.extend(self.counts.iter().map(|each| each.0 as f32 / total))?;
            self.weights.resize(self.rows.len(), total.recip())?;
        }
        self.places.clear();
        self.counts.clear();
        self.hashes.clear();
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
        if self.dropped.is_some_and(|words| words.find(Word::prefix(text, length)).is_some()) {
            return Ok(());
        }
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
