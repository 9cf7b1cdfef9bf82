//! The input row of each word in a stretch of text.
//!
//! A plain word has its own row of the table. A word with subwords has the mean of several, and a
//! frozen word's may not move. Each of those is composed once, as it enters the stretch, and trained
//! in its place. As it leaves, its total change is added to the rows that it is made of.

use std::ops::Range;

use super::RowLists;
use crate::error::Result;
use crate::math::fixed::{Format, Turn};
use crate::math::kernels::composed::Composed;
use crate::math::prefetch::{PrefetchQueue, prefetch};
use crate::math::shared::Row;
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::replica::RowStore;
use crate::train::write_frequency::WriteFrequency;

/// What words are made of, and how far those rows may move. Empty lists mean none.
pub struct Composition {
    /// Each word's rows in a second table, in order: its n-grams, or any other features.
    parts: RowLists,
    frozen_words: Buffer<bool>,
    /// The share of a composed vector's change that each part takes, unless all take the whole.
    /// The last serves all later parts too, so that the list is usually a few cache lines.
    part_shares: Buffer<f32>,
}

impl Composition {
    /// The second table has `part_rows` rows. Those of a frozen word are frozen too.
    pub fn new(mut parts: RowLists, part_rows: usize, frozen_words: Buffer<bool>) -> Result<Self> {
        // The damped parts then come first, and a branch on them can be predicted.
        for list in parts.starts.windows(2) {
            parts.rows[list[0] as usize..list[1] as usize].sort_unstable();
        }
        let mut part_shares =
            Buffer::filled(1.0, if frozen_words.is_empty() { 0 } else { part_rows })?;
        for word in (0..frozen_words.len()).filter(|&word| part_rows > 0 && frozen_words[word]) {
            parts.of(word as u32).iter().for_each(|&row| part_shares[row as usize] = 0.0);
        }
        Ok(Self { parts, frozen_words, part_shares })
    }

    /// A part that is written more often than `most` takes only that many writes' worth.
    pub fn damp(&mut self, writes: &WriteFrequency, most: f64) -> Result<()> {
        if self.part_shares.is_empty() {
            self.part_shares = Buffer::filled(1.0, writes.0.len())?;
        }
        for (share, writes) in self.part_shares.iter_mut().zip(&writes.0) {
            *share *= (most / writes).min(1.0) as f32;
        }
        let damped =
            self.part_shares.iter().rposition(|&share| share != 1.0).map_or(0, |at| at + 1);
        self.part_shares.truncate(damped + 1);
        Ok(())
    }

    pub fn has_parts(&self) -> bool {
        !self.parts.starts.is_empty()
    }

    pub fn is_plain(&self) -> bool {
        !self.has_parts() && self.frozen_words.is_empty()
    }

    /// How many of a worker's tables are inputs: the words', and then the parts'.
    pub fn tables(&self) -> usize {
        1 + usize::from(self.has_parts())
    }

    pub fn parts_per_word(&self) -> usize {
        self.parts.rows.len().div_ceil(self.parts.starts.len().max(1))
    }

    pub fn bytes(&self) -> usize {
        self.parts.bytes() + self.frozen_words.len() + size_of_val(&self.part_shares[..])
    }

    /// Fetches the lists of the first `count` words, and for as many more where their lists are.
    fn prefetch_lists(&self, words: &[u32], count: usize) {
        if self.has_parts() {
            for list in words.iter().take(count).map(|&word| self.parts.of(word).as_ptr_range()) {
                prefetch(list.start);
                prefetch(list.end);
            }
            for &word in words.iter().skip(count).take(count) {
                prefetch(&self.parts.starts[word as usize]);
            }
        }
    }

    #[inline(always)]
    pub fn parts_of(&self, word: u32) -> &[u32] {
        if self.has_parts() { self.parts.of(word) } else { &[] }
    }
}

/// The words of a stretch that slides along a chunk, and those that come next.
pub struct Inputs<'a> {
    kernel: Kernel,
    composition: &'a Composition,
    /// The positions of the stretch, and the end of the words whose rows have been found.
    stretch: Range<usize>,
    found: usize,
    /// Scratch rows for each composed word: its value, and its value at first.
    values: Vec<Row<'a>>,
    starts: Vec<Row<'a>>,
    /// The rows of plain words; or those of every composed word, end to end.
    members: Vec<Row<'a>>,
    /// The share of its word's change that each takes, unless all take the whole.
    shares: Vec<f32>,
    words: Vec<Range<usize>>,
    /// Of the tables, and of the scratch rows.
    formats: (Format, Format),
    turn: Turn,
}

impl<'a> Inputs<'a> {
    /// How many scratch rows a stretch of this many words needs.
    pub fn scratch_rows(composition: &Composition, words: usize) -> usize {
        if composition.is_plain() { 0 } else { 2 * words }
    }

    /// `values` are the scratch rows.
    pub fn new(
        kernel: Kernel,
        composition: &'a Composition,
        format: Format,
        mut values: Vec<Row<'a>>,
    ) -> Self {
        let starts = values.split_off(values.len() / 2);
        let (stretch, found, members, shares, words, turn) = Default::default();
        let formats = (format, format);
        Self {
            kernel,
            composition,
            stretch,
            found,
            values,
            starts,
            members,
            shares,
            words,
            formats,
            turn,
        }
    }

    /// The position of the first of [`Self::rows`].
    pub fn origin(&self) -> usize {
        self.stretch.start
    }

    /// One row for each word of the stretch.
    pub fn rows(&mut self) -> &mut [Row<'a>] {
        let rows = if self.composition.is_plain() { &mut self.members } else { &mut self.values };
        &mut rows[..self.stretch.len()]
    }

    /// Starts with no words, at this position of a new chunk.
    pub fn restart(&mut self, position: usize, table: &RowStore, turn: Turn) {
        (self.formats.0, self.turn) = (table.format(), turn);
        (self.stretch, self.found) = (position..position, position);
        self.members.clear();
        self.shares.clear();
        self.words.clear();
    }

    /// Finds the rows of the words before position `end`, and queues those of plain words.
    pub fn look_ahead(
        &mut self,
        words: &[u32],
        end: usize,
        tables: &mut [RowStore<'a>],
        queue: &mut PrefetchQueue<'a>,
    ) {
        let (new, known) = (&words[self.found..end.max(self.found)], self.members.len());
        self.found += new.len();
        if self.composition.is_plain() {
            tables[0].find(new.iter().copied(), &mut self.members);
            queue.extend(self.members[known..].iter().copied());
        } else {
            self.find_members(new, tables);
            self.composition.prefetch_lists(&words[self.found..], new.len());
        }
    }

    fn find_members(&mut self, words: &[u32], tables: &mut [RowStore<'a>]) {
        let Composition { frozen_words, part_shares, .. } = self.composition;
        for &word in words {
            let (first, parts) = (self.members.len(), self.composition.parts_of(word));
            self.members.push(tables[0].row(word));
            if !parts.is_empty() {
                tables[1].find(parts.iter().copied(), &mut self.members);
            }
            if !(frozen_words.is_empty() && part_shares.is_empty()) {
                self.shares.push(f32::from(frozen_words.get(word as usize) != Some(&true)));
                let last = part_shares.len().saturating_sub(1);
                self.shares.extend(parts.iter().map(|&row| part_shares[last.min(row as usize)]));
            }
            self.words.push(first..self.members.len());
        }
    }

    fn composed(&self, words: Range<usize>) -> Composed<'_> {
        let (values, starts) = (&self.values[words.clone()], &self.starts[words.clone()]);
        let (formats, rows) = (self.formats, &self.members);
        Composed { formats, rows, members: &self.words[words], values, starts }
    }

    /// Takes in the words before position `end`, whose rows must have been found.
    pub fn enter(&mut self, end: usize, queue: &mut PrefetchQueue<'a>) {
        let new = self.stretch.len()..end - self.stretch.start;
        self.stretch.end = end;
        if !self.composition.is_plain() {
            self.composed(new).gather(self.kernel, queue);
        }
    }

    /// Lets go of the words before position `start`, and passes their changes on to the tables.
    pub fn leave(&mut self, start: usize, queue: &mut PrefetchQueue<'a>) {
        let count = start - self.stretch.start;
        self.stretch.start = start;
        if self.composition.is_plain() {
            self.members.drain(..count);
            return;
        }
        // As in fastText, each row takes the whole change, though the word is their mean.
        let mut turn = self.turn;
        self.composed(0..count).scatter(self.kernel, &self.shares, &mut turn, queue);
        self.turn = turn;

        self.words.drain(..count);
        let gone = self.words.first().map_or(self.members.len(), |word| word.start);
        self.words.iter_mut().for_each(|rows| *rows = rows.start - gone..rows.end - gone);
        self.members.drain(..gone);
        self.shares.drain(..gone.min(self.shares.len()));
        for rows in [&mut self.values, &mut self.starts] {
            rows[..count + self.stretch.len()].rotate_left(count);
        }
    }
}
