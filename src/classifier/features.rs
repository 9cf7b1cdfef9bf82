//! Which input rows a word or an n-gram has. Words and n-grams are found as fastText does.
//!
//! A *feature* is a word's number in the vocabulary, or the number of words plus a hash bucket,
//! which character n-grams and word n-grams share. A model has rows for some of its features.

use crate::corpus::word_table::{Word, WordTable};
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::memory::Buffer;
use crate::word2vec::RowLists;
use crate::word2vec::ngrams::Ngrams;

/// Ends every text, so its row acts as a bias.
pub const END_OF_TEXT: &[u8] = b"</s>";
pub const NO_ROW: u32 = u32::MAX;
/// The most frequent words have their n-grams' rows listed, up to about this many in all. Every
/// process holds the lists, and they would save little time for rarer words.
const LISTED_ROWS: usize = 1 << 20;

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
    pub(super) rule: FeatureRule,
    pub(super) words: WordTable,
    pub(super) word_rows: Buffer<u32>,
    /// For each of the first words: how many of its character n-grams have no row, and then the
    /// rows of the others.
    subword_rows: RowLists,
    /// None if every feature has a row, in order.
    bucket_rows: Option<BucketRows>,
    pub(super) idf: Buffer<f32>,
    rows: usize,
    pub(super) bias_row: u32,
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
        let (mut word_rows, mut bucket_rows) = (Buffer::collect(0..count as u32)?, None);
        if let Some(features) = features {
            word_rows.fill(NO_ROW);
            for (&feature, row) in features.iter().zip(0..) {
                word_rows.get_mut(feature as usize).into_iter().for_each(|own| *own = row);
            }
            bucket_rows = Some(BucketRows::new(features, count as u32, buckets)?);
        }
        let (mut words, idf) = (WordTable::default(), Buffer::copy_of(idf)?);
        (0..count).try_for_each(|word| words.push(Word::new(keys.get(word)?)).map(drop))?;
        let bias_row =
            words.find(Word::new(END_OF_TEXT)).map_or(NO_ROW, |at| word_rows[at as usize]);
        let subword_rows = RowLists::default();
        let mut this =
            Self { rule, words, word_rows, subword_rows, bucket_rows, idf, rows, bias_row };
        this.subword_rows = this.list_subwords(keys)?;
        Ok(this)
    }

    fn list_subwords(&self, keys: Keys) -> Result<RowLists> {
        let mut lists = RowLists { rows: Buffer::new(), starts: vec![0].into() };
        for word in 0..if self.has_subwords() { keys.count() } else { 0 } {
            let start = lists.rows.len();
            if start > LISTED_ROWS {
                break;
            }
            lists.rows.push(0)?;
            self.subword_buckets(keys.get(word)?, |bucket| lists.rows.push(bucket))?;
            lists.rows[start] = self.buckets_to_rows(&mut lists.rows, start + 1) as u32;
            lists.starts.push(lists.rows.len() as u64)?;
        }
        Ok(lists)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn has_subwords(&self) -> bool {
        self.rule.subwords.max_n > 0 && self.rule.subwords.buckets > 0
    }

    /// How many of a word's character n-grams have no row, and the others' rows, if it is listed.
    #[inline(always)]
    pub(super) fn listed_subwords(&self, word: u32) -> Option<(&u32, &[u32])> {
        let is_listed = word as usize + 1 < self.subword_rows.starts.len();
        is_listed.then(|| self.subword_rows.of(word))?.split_first()
    }

    #[inline(always)]
    pub(super) fn subword_buckets(
        &self,
        word: &[u8],
        mut visit: impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        if !self.has_subwords() || word == END_OF_TEXT {
            return Ok(());
        }
        self.rule.subwords.for_each(word, |_, bucket| visit(bucket))
    }

    /// Replaces the buckets from `first` on with their rows, and returns how many had none. No
    /// branch depends on a lookup, so that their cache misses overlap.
    pub(super) fn buckets_to_rows(&self, values: &mut Buffer<u32>, first: usize) -> usize {
        let buckets = &mut values[first..];
        let Some(table) = &self.bucket_rows else {
            buckets.iter_mut().for_each(|bucket| *bucket += self.words.len() as u32);
            return 0;
        };
        let mut kept = 0;
        for at in 0..buckets.len() {
            let bucket = buckets[at];
            buckets[kept] = bucket;
            kept += usize::from(table.has_row(bucket));
        }
        buckets[..kept].iter_mut().for_each(|bucket| *bucket = table.rows[table.rank(*bucket)]);
        let without_rows = buckets.len() - kept;
        values.truncate(first + kept);
        without_rows
    }
}

/// The rows of the buckets that have one, in two bits a bucket and four bytes a row.
struct BucketRows {
    /// For every 32 buckets: a bit for each that has a row, and how many before them have one.
    groups: Buffer<[u32; 2]>,
    /// In the order of their buckets.
    rows: Buffer<u32>,
}

impl BucketRows {
    fn new(features: &[u32], words: u32, buckets: usize) -> Result<Self> {
        let used = features.iter().zip(0..).filter(|&(&feature, _)| feature >= words);
        let used = used.map(|(feature, row)| (feature - words, row));
        let (mut groups, mut count) = (Buffer::<[u32; 2]>::zeros(buckets.div_ceil(32))?, 0);
        used.clone().for_each(|(bucket, _)| groups[bucket as usize / 32][0] |= 1 << (bucket % 32));
        for [bits, before] in groups.iter_mut().filter(|group| group[0] != 0) {
            *before = count;
            count += bits.count_ones();
        }
        let mut this = Self { groups, rows: Buffer::zeros(count as usize)? };
        for (bucket, row) in used {
            let rank = this.rank(bucket);
            this.rows[rank] = row;
        }
        Ok(this)
    }

    #[inline(always)]
    fn has_row(&self, bucket: u32) -> bool {
        self.groups[bucket as usize / 32][0] >> (bucket % 32) & 1 != 0
    }

    /// The place in `rows` of a bucket that has one.
    #[inline(always)]
    fn rank(&self, bucket: u32) -> usize {
        let [bits, before] = self.groups[bucket as usize / 32];
        (before + (bits & ((1 << (bucket % 32)) - 1)).count_ones()) as usize
    }
}
