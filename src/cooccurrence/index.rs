//! A stretch of the corpus with the positions of each word, so that a row can be counted at once.

use std::iter::repeat;
use std::ops::Range;

use super::context::Context;
use super::row_sums::{Addend, RowSums};
use super::sparse::ABSENT;
use super::tokens::Tokens;
use crate::error::Result;
use crate::math::prefetch::prefetch;
use crate::memory::Buffer;
use crate::parallel::ThreadPool;

/// Stands between sentences, and at both ends of the stretch.
const BREAK: u32 = ABSENT;
const TOKENS_BETWEEN_CHECKS: usize = 1 << 20;
/// Occurrences are far apart in memory, so their surroundings are fetched this many ahead.
const AHEAD: usize = 12;

pub struct PositionIndex<'a> {
    /// The kept words. Those at either end may be only context, and belong to another stretch.
    stream: Buffer<u32>,
    /// Word `w` is a centre at `positions[starts[w]..starts[w + 1]]`.
    starts: Buffer<u32>,
    positions: Buffer<u32>,
    context: &'a Context,
    /// About how many neighbours a centre has.
    neighbours: usize,
}

impl<'a> PositionIndex<'a> {
    pub fn new(
        pool: &ThreadPool,
        corpus: Tokens,
        tokens: Range<usize>,
        context: &'a Context,
    ) -> Result<Self> {
        let ends = corpus.sentence_ends;
        let first = ends.partition_point(|&end| end as usize <= tokens.start);
        let last = ends.partition_point(|&end| (end as usize) < tokens.end);
        let opening = first.checked_sub(1).map_or(0, |before| ends[before] as usize);

        let mut stream = Buffer::copy_of(&[BREAK])?;
        stream.extend(corpus.kept(opening..tokens.start).rev().take(context.reach()))?;
        stream[1..].reverse();
        let after = corpus.kept(tokens.end..ends[last] as usize).take(context.reach());
        let after = Buffer::collect(after)?;
        stream.grow_to(stream.len() + tokens.len() + (last - first) + after.len() + 1)?;

        let (centres_start, mut at, mut pairs) = (stream.len(), tokens.start, 0);
        for (&end, sentence) in ends[first..=last].iter().zip(first..) {
            let end = tokens.end.min(end as usize);
            pairs += (end - at) * context.neighbours(end - at);
            while at < end {
                pool.check()?;
                let stop = end.min(at + TOKENS_BETWEEN_CHECKS);
                stream.extend(corpus.kept(at..stop))?;
                at = stop;
            }
            stream.extend((sentence < last).then_some(BREAK))?;
        }
        let centres = centres_start..stream.len();
        stream.extend(after.into_iter().chain([BREAK]))?;

        let (starts, positions) = sort_positions(pool, &stream, centres, corpus.words)?;
        Ok(Self { stream, starts, positions, context, neighbours: pairs.div_ceil(tokens.len()) })
    }

    pub fn occurrences(&self, rows: Range<usize>) -> usize {
        (self.starts[rows.end] - self.starts[rows.start]) as usize
    }

    #[inline(always)]
    fn add_side<'s>(&self, outwards: impl Iterator<Item = &'s u32>, sums: &mut RowSums) {
        let words = outwards.copied().take_while(|&word| word != BREAK);
        match self.context {
            Context::Window { weights, .. } => sums.add(words.zip(weights.iter().copied())),
            Context::Sentence => sums.add(words.zip(repeat(1))),
        }
    }
}

/// Sorts the positions in `centres` by their word, by counting.
fn sort_positions(
    pool: &ThreadPool,
    stream: &[u32],
    centres: Range<usize>,
    words: usize,
) -> Result<(Buffer<u32>, Buffer<u32>)> {
    // Counted two places along, so that after filling, `starts[w + 1]` is where word w ends.
    let mut starts = Buffer::<u32>::zeros(words + 2)?;
    for chunk in stream[centres.clone()].chunks(TOKENS_BETWEEN_CHECKS) {
        pool.check()?;
        chunk.iter().filter(|&&word| word != BREAK).for_each(|&w| starts[w as usize + 2] += 1);
    }
    (1..starts.len()).for_each(|word| starts[word] += starts[word - 1]);
    let mut positions = Buffer::zeros(starts[words + 1] as usize)?;
    for position in centres {
        if position % TOKENS_BETWEEN_CHECKS == 0 {
            pool.check()?;
        }
        if stream[position] != BREAK {
            let next = &mut starts[stream[position] as usize + 1];
            positions[*next as usize] = position as u32;
            *next += 1;
        }
    }
    Ok((starts, positions))
}

impl Addend for PositionIndex<'_> {
    fn additions(&self, row: usize) -> usize {
        self.occurrences(row..row + 1) * self.neighbours
    }

    fn add_row(&self, pool: &ThreadPool, row: usize, sums: &mut RowSums) -> Result<()> {
        let (left, right) = self.context.sides();
        for index in self.starts[row] as usize..self.starts[row + 1] as usize {
            pool.check()?;
            if let Some(&later) = self.positions.get(index + AHEAD) {
                let centre = self.stream.as_ptr().wrapping_add(later as usize);
                [-10, 0, 10].into_iter().for_each(|by| prefetch(centre.wrapping_offset(by)));
            }
            let position = self.positions[index] as usize;
            if left {
                self.add_side(self.stream[..position].iter().rev(), sums);
            }
            if right {
                self.add_side(self.stream[position + 1..].iter(), sums);
            }
        }
        Ok(())
    }
}
