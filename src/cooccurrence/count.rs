//! Counts co-occurrences by rows: for each word, visit its occurrences and add up their neighbours.
//!
//! That needs no hash table and no sort of pairs, only an index of 8 bytes a token. When the index
//! would not fit, the corpus is counted in segments whose sums go to disk, and are then added up.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::budget::Budget;
use super::context::Context;
use super::index::PositionIndex;
use super::row_sums::add_up;
use super::sparse::{ABSENT, SparseMatrix, SparseView, SparseWriter};
use super::tokens::Tokens;
use crate::error::{Error, Result};
use crate::memory::Buffer;
use crate::parallel::{self, ThreadPool};
use crate::spill::SpillBuffer;

/// Counting a basket takes time as the square of its tokens, and memory as that of its words.
const MAX_BASKET_TOKENS: usize = 100_000;
const MAX_BASKET_WORDS: usize = 10_000;
/// Keeps an index's positions well within 32 bits.
const LONGEST_INDEX: usize = 1 << 28;
const SHORTEST_INDEX: usize = 1 << 12;

/// How many tokens can be indexed at once. A quarter of the working memory is for finished rows.
pub fn segment_length(tokens: usize, sentences: usize, working: usize) -> usize {
    let bytes_per_token = 8.0 + 4.0 * sentences as f64 / tokens.max(1) as f64;
    let longest = ((0.75 * working as f64 / bytes_per_token) as usize).max(1);
    tokens.div_ceil(tokens.div_ceil(longest).max(1)).max(1)
}

/// The counts, whatever the pool and the budget. The pool advances by one for each token.
pub fn count(
    pool: &ThreadPool,
    corpus: Tokens,
    context: &Context,
    budget: Budget,
) -> Result<SparseMatrix<f32>> {
    check(corpus, context)?;
    let (tokens, words) = (corpus.ids.len(), corpus.words);
    let length = segment_length(tokens, corpus.sentence_ends.len(), budget.working);
    let to_count = |sum| context.to_count(sum);
    let mut counts = SparseWriter::new(budget);
    if length >= tokens {
        count_segment(pool, corpus, 0..tokens, context, budget, to_count, &mut counts)?;
        return counts.finish();
    }

    // Every segment goes to the same three files.
    let mut sums = SparseWriter::new(Budget { resident: 0, ..budget });
    let mut starts = SpillBuffer::new(0, budget.temp_dir);
    for start in (0..tokens).step_by(length) {
        let segment = start..tokens.min(start + length);
        count_segment(pool, corpus, segment, context, budget, |sum| sum, &mut sums)?;
        starts.append(&sums.take_starts())?;
    }
    let (starts, sums) = (starts.finish()?, sums.finish()?);
    let each_starts = starts.chunks(words + 1);
    let segments = Buffer::collect(each_starts.map(|starts| SparseView { starts, ..sums.view() }))?;
    add_up(pool, &segments, words, budget.working / 4, to_count, drop, &mut counts)?;
    counts.finish()
}

fn count_segment<T: Pod + Default + Send + Sync>(
    pool: &ThreadPool,
    corpus: Tokens,
    tokens: Range<usize>,
    context: &Context,
    budget: Budget,
    convert: impl Fn(u64) -> T + Sync,
    writer: &mut SparseWriter<T>,
) -> Result<()> {
    let length = tokens.len().div_ceil(pool.workers()).clamp(SHORTEST_INDEX, LONGEST_INDEX);
    let indexes = parallel::map(tokens.clone().step_by(length), |start| {
        PositionIndex::new(pool, corpus, start..tokens.end.min(start + length), context)
    })?;
    let occurrences = |rows: Range<usize>| -> usize {
        indexes.iter().map(|index| index.occurrences(rows.clone())).sum()
    };
    pool.advance((tokens.len() - occurrences(0..corpus.words)) as u64);
    let done = |rows| pool.advance(occurrences(rows) as u64);
    add_up(pool, &indexes, corpus.words, budget.working / 4, convert, done, writer)
}

fn check(corpus: Tokens, context: &Context) -> Result<()> {
    let ends = corpus.sentence_ends;
    let outside = |&row: &u32| row != ABSENT && row as usize >= corpus.words;
    if ends.last().map_or(0, |&end| end as usize) != corpus.ids.len()
        || !ends.par_windows(2).all(|pair| pair[0] <= pair[1])
        || corpus.rows.par_iter().any(outside)
    {
        return Err(Error::Invalid("the corpus's sentences or rows do not fit its tokens".into()));
    }
    if let Context::Sentence = context { check_baskets(corpus) } else { Ok(()) }
}

fn check_baskets(corpus: Tokens) -> Result<()> {
    let too_many = |most: &str, found: usize| {
        Error::Invalid(format!(
            "context='sentence' pairs every token of a sentence with every other, and takes \
             sentences of up to {most}, and one has {found}; split it, or use a window"
        ))
    };
    let mut start = 0;
    for &end in corpus.sentence_ends {
        let basket = std::mem::replace(&mut start, end as usize)..end as usize;
        if basket.len() > MAX_BASKET_TOKENS {
            return Err(too_many("100,000 tokens", basket.len()));
        }
        if basket.len().min(corpus.words) > MAX_BASKET_WORDS {
            let mut words = Buffer::collect(corpus.kept(basket))?;
            words.sort_unstable();
            words.dedup();
            if words.len() > MAX_BASKET_WORDS {
                return Err(too_many("10,000 different words", words.len()));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    fn plain_counts(corpus: Tokens, context: &Context) -> Vec<f32> {
        let mut sums = vec![0; corpus.words * corpus.words];
        let (left, right) = context.sides();
        let mut start = 0;
        for &end in corpus.sentence_ends {
            let sentence: Vec<u32> = corpus.kept(start..end as usize).collect();
            for (i, &word) in sentence.iter().enumerate() {
                let (from, to) = (i.saturating_sub(context.reach()), sentence.len());
                for j in (from..to).take_while(|&j| j.abs_diff(i) <= context.reach()) {
                    if (j < i && left) || (j > i && right) {
                        sums[word as usize * corpus.words + sentence[j] as usize] += match context {
                            Context::Window { weights, .. } => weights[i.abs_diff(j) - 1],
                            Context::Sentence => 1,
                        };
                    }
                }
            }
            start = end as usize;
        }
        sums.into_iter().map(|sum| context.to_count(sum)).collect()
    }

    #[test]
    fn any_pool_and_any_budget_give_the_plain_counts() {
        let mut random = Random::new(7);
        // Half the tokens are one word, so that its row is shared among threads.
        let ids: Vec<u32> =
            (0..60_000).map(|_| (random.below(2) * random.below(700)) as u32).collect();
        let mut ends: Vec<u64> = (0..400).map(|_| 1 + random.below(ids.len()) as u64).collect();
        ends.extend([20_000, ids.len() as u64]);
        ends.sort_unstable();
        ends.dedup();
        let rows: Vec<u32> =
            (0..650).map(|id| if id % 7 == 3 { ABSENT } else { 649 - id }).collect();
        let corpus = Tokens { ids: &ids, sentence_ends: &ends, rows: &rows, words: 650 };
        let folder = std::env::temp_dir();
        for context in [
            Context::window(20, true, true).unwrap(),
            Context::window(3, true, false).unwrap(),
            Context::window(300, false, true).unwrap(),
            Context::Sentence,
        ] {
            let expected = plain_counts(corpus, &context);
            for (workers, working) in [(1, 1 << 30), (3, 1 << 30), (2, 200_000), (5, 3_000)] {
                let pool = ThreadPool::new(workers).unwrap();
                let budget = Budget { working, resident: working, temp_dir: &folder };
                let counts = pool.run(|| count(&pool, corpus, &context, budget), || ()).unwrap();
                let mut dense = vec![0.0; expected.len()];
                for row in 0..corpus.words {
                    assert!(counts.view().row(row).is_sorted_by(|a, b| a.0 < b.0));
                    for (column, count) in counts.view().row(row) {
                        dense[row * corpus.words + column as usize] = count;
                    }
                }
                assert!(dense == expected, "{workers} workers, {working} bytes");
                assert_eq!(pool.take_progress().0, ids.len() as u64);
            }
        }
    }
}
