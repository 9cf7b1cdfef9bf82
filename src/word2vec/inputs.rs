//! Which row stands for each word of a passage while it is in the window.
//!
//! A plain word is its own row. A word with subwords is composed once, as it enters the window, and
//! its total change is added to its rows once, as it leaves. A frozen word is a copy that is dropped.

use std::ops::Range;

use super::RowLists;
use crate::math::kernels::rows::{Blend, blend, spread};
use crate::math::shared::{Row, SharedRows, Upcoming, prefetch};
use crate::math::simd::Kernel;
use crate::run::replica::RowStore;

const PREFETCH_AHEAD: usize = 2;

/// What words are made of, and which of those rows may not move. Empty lists mean none.
#[derive(Default)]
pub struct Composition {
    pub ngrams: RowLists,
    pub frozen_words: Vec<bool>,
    pub frozen_ngrams: Vec<bool>,
}

impl Composition {
    pub fn is_plain(&self) -> bool {
        self.ngrams.starts.is_empty() && self.frozen_words.is_empty()
    }

    fn ngrams_of(&self, word: u32) -> &[u32] {
        if self.ngrams.starts.is_empty() { &[] } else { self.ngrams.of(word) }
    }
}

pub struct Inputs<'a> {
    kernel: Kernel,
    composition: &'a Composition,
    pub words: RowStore<'a>,
    pub ngrams: RowStore<'a>,
    /// Two rows for each word that can be in the window at once; a power of two.
    ring: SharedRows<'a>,
    /// The row for each position that has entered the window, except for the centre. Those before
    /// the centre have moved up by one, so that its neighbours are one slice.
    rows: Vec<Row<'a>>,
    centre: Row<'a>,
    moved: usize,
    left: usize,
    members: Vec<Row<'a>>,
}

impl<'a> Inputs<'a> {
    pub fn new(
        kernel: Kernel,
        composition: &'a Composition,
        words: RowStore<'a>,
        ngrams: RowStore<'a>,
        ring: SharedRows<'a>,
    ) -> Self {
        Self {
            kernel,
            composition,
            words,
            ngrams,
            ring,
            rows: Vec::new(),
            centre: Row::EMPTY,
            moved: 0,
            left: 0,
            members: Vec::new(),
        }
    }

    /// Moves the window forwards to `window`.
    #[inline(always)]
    pub fn slide(&mut self, passage: &[u32], window: Range<usize>, upcoming: &mut Upcoming) {
        if self.composition.is_plain() {
            for position in self.rows.len()..window.end {
                if let Some(&later) = passage.get(position + PREFETCH_AHEAD) {
                    upcoming.push(self.words.locate(later));
                }
                self.rows.push(self.words.row(passage[position]));
            }
        } else {
            self.slide_blends(passage, window, upcoming);
        }
    }

    /// The rows of a part of the window, without `centre`, which may only move forwards.
    #[inline(always)]
    pub fn around(&mut self, centre: usize, part: Range<usize>) -> &[Row<'a>] {
        while self.moved <= centre {
            std::mem::swap(&mut self.centre, &mut self.rows[self.moved]);
            self.moved += 1;
        }
        &self.rows[part.start + 1..part.end]
    }

    /// Lets the last words of a passage leave.
    pub fn finish(&mut self, passage: &[u32]) {
        let end = self.rows.len();
        self.slide(passage, end..end, &mut Upcoming::default());
        self.rows.clear();
        (self.moved, self.left) = (0, 0);
    }

    fn slide_blends(&mut self, passage: &[u32], window: Range<usize>, upcoming: &mut Upcoming) {
        for position in self.left..window.start.min(self.rows.len()) {
            // Each row gets the whole change, undivided, as in fastText.
            self.gather(passage[position], |frozen| !frozen);
            spread(self.kernel, &self.blend_at(position), 1.0, &self.members);
        }
        self.left = window.start;
        for position in self.rows.len()..window.end {
            let place = self.blend_at(position);
            self.gather(passage[position], |_| true);
            blend(self.kernel, &self.members, 1.0 / self.members.len() as f32, &place);
            self.rows.push(place.value);
            if let Some(&later) = passage.get(position + 1) {
                upcoming.push(self.words.locate(later));
                for &row in self.composition.ngrams_of(later) {
                    upcoming.push(self.ngrams.locate(row));
                }
            }
            if let (Some(&[sooner, later]), starts @ [_, ..]) =
                (passage.get(position + 2..position + 4), &self.composition.ngrams.starts[..])
            {
                prefetch(&starts[later as usize]);
                let list = self.composition.ngrams.of(sooner).as_ptr_range();
                [list.start, list.end].into_iter().for_each(prefetch);
            }
        }
    }

    #[inline(always)]
    fn gather(&mut self, word: u32, wanted: impl Fn(bool) -> bool) {
        let Composition { frozen_words, frozen_ngrams, .. } = self.composition;
        let wanted = |frozen: &[bool], row: u32| wanted(frozen.get(row as usize) == Some(&true));
        self.members.clear();
        if wanted(frozen_words, word) {
            self.members.push(self.words.row(word));
        }
        for &row in self.composition.ngrams_of(word) {
            if wanted(frozen_ngrams, row) {
                self.members.push(self.ngrams.row(row));
            }
        }
    }

    fn blend_at(&self, position: usize) -> Blend<'a> {
        let place = (2 * position) & (self.ring.rows() - 1);
        Blend { value: self.ring.row(place), start: self.ring.row(place + 1) }
    }
}
