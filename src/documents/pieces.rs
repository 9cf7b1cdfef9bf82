//! The order of an epoch: short pieces of documents, shuffled.
//!
//! The examples of a batch share their noise, and all step from the same start. In corpus order
//! they would often be one long document's, whose vector would overshoot.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::math::random::Random;
use crate::memory::{Buffer, Held};
use crate::train::write_frequency::WriteFrequency;
use crate::word2vec::RowLists;

const PIECE_TOKENS: usize = 64;

/// Where documents end in the id stream, and each one's rows in a table of `rows` tags.
pub struct Documents {
    pub ends: Held<u64>,
    pub tags: RowLists,
    pub rows: usize,
}

#[derive(Clone)]
pub struct Piece {
    pub tokens: Range<usize>,
    /// Places in the list of all documents' tags.
    pub tags: Range<usize>,
}

pub struct Pieces {
    pieces: Buffer<Piece>,
    /// The position in the epoch after each piece.
    ends: Buffer<usize>,
}

impl Pieces {
    /// With `tags_apart`, a document is gone through once for each of its tags.
    pub fn new(documents: &Documents, tags_apart: bool, mut random: Random) -> Result<Self> {
        let (ends, RowLists { rows, starts }) = (&*documents.ends, &documents.tags);
        if starts.len() != ends.len() + 1 || rows.iter().any(|&r| r as usize >= documents.rows) {
            return Err(Error::Invalid("the tags do not fit the documents".into()));
        }
        let (mut pieces, mut start) = (Buffer::new(), 0);
        for (&end, bounds) in ends.iter().zip(starts.windows(2)) {
            let (length, tags) = (end as usize - start, bounds[0] as usize..bounds[1] as usize);
            let count = length.div_ceil(PIECE_TOKENS);
            let (copies, each) = if tags_apart { (tags.len(), 1) } else { (1, tags.len()) };
            let bound = |nth: usize| start + nth * length / count;
            for first in (tags.start..).take(copies) {
                let piece =
                    |nth| Piece { tokens: bound(nth)..bound(nth + 1), tags: first..first + each };
                pieces.extend((0..count).map(piece))?;
            }
            start = end as usize;
        }
        random.shuffle(&mut pieces);
        let mut position = 0;
        let ends = Buffer::collect(pieces.iter().map(|piece| {
            position += piece.tokens.len();
            position
        }))?;
        Ok(Self { pieces, ends })
    }

    pub fn tokens(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.pieces[..]) + size_of_val(&self.ends[..])
    }

    /// The share of the epoch's tokens that each row of the tags' table is trained on.
    pub fn shares(&self, documents: &Documents) -> Result<WriteFrequency> {
        let mut shares = Buffer::<f64>::zeros(documents.rows)?;
        for piece in &self.pieces {
            for &row in &documents.tags.rows[piece.tags.clone()] {
                shares[row as usize] += piece.tokens.len() as f64 / self.tokens() as f64;
            }
        }
        Ok(WriteFrequency(shares))
    }

    /// The pieces at these positions of the epoch, cut where they reach beyond them.
    pub fn within(&self, positions: Range<usize>) -> impl Iterator<Item = Piece> {
        let first = self.ends.partition_point(|&end| end <= positions.start);
        self.pieces[first..].iter().zip(&self.ends[first..]).map_while(move |(piece, &end)| {
            let start = end - piece.tokens.len();
            let (head, tail) =
                (positions.start.saturating_sub(start), end.saturating_sub(positions.end));
            (start < positions.end).then(|| Piece {
                tokens: piece.tokens.start + head..piece.tokens.end - tail,
                tags: piece.tags.clone(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_has_each_token_once_for_each_tag_however_it_is_cut() {
        let tags =
            RowLists { rows: vec![0, 1, 2, 0, 3].into(), starts: vec![0, 1, 2, 4, 4, 5].into() };
        let documents = Documents { ends: Held::new(vec![3, 3, 200, 210, 211]), tags, rows: 4 };
        let pieces = Pieces::new(&documents, true, Random::new(1)).unwrap();
        let owed = [(0..3, 0), (3..200, 2), (3..200, 3), (210..211, 4)];
        let mut owed: Vec<_> =
            owed.into_iter().flat_map(|(tokens, tag)| tokens.map(move |at| (at, tag))).collect();
        owed.sort_unstable();
        for length in [1, 7, 64, 1000] {
            let tasks = (0..pieces.tokens()).step_by(length).map(|start| start..start + length);
            let mut seen: Vec<_> = tasks
                .flat_map(|task| pieces.within(task))
                .flat_map(|Piece { tokens, tags }| tokens.map(move |at| (at, tags.start)))
                .collect();
            seen.sort_unstable();
            assert_eq!(seen, owed);
        }
    }
}
