//! A chunk of the id stream, with frequent words subsampled, and with enough of its surroundings
//! to fill every window.

use std::ops::Range;

use crate::error::Result;
use crate::math::random::Random;
use crate::memory::{Buffer, Held};

/// A corpus as the trainer sees it.
pub struct Stream {
    pub ids: Held<u32>,
    pub sentence_ends: Held<u64>,
    /// The model's row for each id. Ids beyond it, and rows beyond the model, are dropped.
    pub rows: Buffer<u32>,
}

/// The chance that subsampling keeps a token: min(1, √(t/f) + t/f).
pub fn keep_chance(count: u64, total: u64, sample: f64) -> f64 {
    let ratio = sample * total as f64 / count as f64;
    if sample > 0.0 { (ratio.sqrt() + ratio).min(1.0) } else { 1.0 }
}

/// Which tokens are kept, and in which rows.
pub struct Subsampler {
    /// For each id, its row less the id, and its chance of being kept, out of 2^31. The last entry
    /// serves all later ids too, so that the table is usually a few cache lines.
    entries: Buffer<(u32, u32)>,
    ids: usize,
}

impl Subsampler {
    pub fn new(rows: &[u32], chances: &[f64]) -> Result<Self> {
        let odds = |row: u32| {
            chances.get(row as usize).map_or(0, |chance| (chance * 2f64.powi(31)) as u32)
        };
        let known = rows.iter().rposition(|&row| (row as usize) < chances.len());
        let rows = &rows[..known.map_or(0, |last| last + 1)];
        let entry = |(&row, id): (&u32, u32)| (row.wrapping_sub(id), odds(row));
        let mut entries = Buffer::collect(rows.iter().zip(0..).map(entry))?;
        let last = entries.last().copied().unwrap_or_default();
        entries.truncate(entries.iter().rposition(|&entry| entry != last).map_or(0, |at| at + 1));
        entries.push(last)?;
        Ok(Self { entries, ids: rows.len() })
    }

    /// The row of the token at `position`, and whether it is kept.
    #[inline(always)]
    pub fn draw(&self, id: u32, position: usize, random: Random) -> (u32, bool) {
        let (shift, odds) = self.entries[(id as usize).min(self.entries.len() - 1)];
        let lucky = ((random.at(position as u64) >> 33) as u32) < odds;
        (id.wrapping_add(shift), lucky & ((id as usize) < self.ids))
    }
}

#[derive(Default)]
pub struct SubsampledChunk {
    /// The rows of the tokens that were kept.
    pub words: Buffer<u32>,
    /// Where each sentence ends in `words`.
    pub ends: Buffer<usize>,
    /// The words of the chunk itself. Those around them belong to its neighbours, and are only inputs.
    pub centres: Range<usize>,
}

impl SubsampledChunk {
    pub fn load(
        &mut self,
        stream: &Stream,
        subsampler: &Subsampler,
        tokens: Range<usize>,
        reach: (usize, usize),
        random: Random,
    ) -> Result<()> {
        let (ids, sentence_ends) = (&*stream.ids, &*stream.sentence_ends);
        let kept = |position: usize| {
            let (row, keep) = subsampler.draw(ids[position], position, random);
            keep.then_some(row)
        };
        let first = sentence_ends.partition_point(|&end| end as usize <= tokens.start);
        let sentence_start =
            first.checked_sub(1).map_or(0, |before| sentence_ends[before] as usize);
        self.ends.clear();
        self.words.clear();
        self.words.extend((sentence_start..tokens.start).rev().filter_map(kept).take(reach.0))?;
        self.words.reverse();

        let lead = self.words.len();
        self.words.grow_to(lead + tokens.len() + 16)?;
        self.words.resize(lead + tokens.len(), 0)?;
        let (mut filled, mut from, mut sentence_end) = (lead, tokens.start, tokens.start);
        for &end in &sentence_ends[first..] {
            sentence_end = end as usize;
            let to = sentence_end.min(tokens.end);
            for (&id, position) in ids[from..to].iter().zip(from..) {
                // Written and then maybe overwritten: a branch here would be a coin toss.
                let (row, keep) = subsampler.draw(id, position, random);
                self.words[filled] = row;
                filled += usize::from(keep);
            }
            if to == tokens.end {
                break;
            }
            self.ends.push(filled)?;
            from = to;
        }
        self.words.truncate(filled);
        self.centres = lead..filled;
        self.words.extend((tokens.end..sentence_end).filter_map(kept).take(reach.1))?;
        self.ends.push(self.words.len())
    }
}
