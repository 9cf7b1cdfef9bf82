//! The hidden vectors of a batch and their gradients, packed for the kernels.
//!
//! As in any fast matrix product, the operand that is used again and again is laid out in the order
//! in which it is read: one vector of every example, and then the next. Its addresses are then
//! constant offsets from one pointer, whatever the dimension.

use super::Line;
use crate::math::LINE;
use crate::math::simd::Lanes;

/// A line of scores has a lane for each example.
pub const MAX_EXAMPLES: usize = LINE;

/// One vector of each example: `[HIDDEN]` of its hidden vector, and `[GRADIENT]` of its gradient.
pub(super) type Column<S> = [[<S as pulp::Simd>::f32s; MAX_EXAMPLES]; 2];
pub(super) const HIDDEN: usize = 0;
pub(super) const GRADIENT: usize = 1;

/// The most batches whose hidden vectors are made at once.
pub const MAX_BATCHES: usize = 8;

/// The layout depends on the width of a vector, so a panel serves one kernel. Of its batches, one at
/// a time is trained.
pub struct Panel {
    lines: Vec<Line>,
    dim: usize,
    batch: usize,
    pub(super) examples: usize,
    /// Until then the batch's gradients stand for zeros, whatever they hold.
    pub(super) has_gradients: bool,
}

impl Panel {
    pub fn new(dim: usize) -> Self {
        let lines = vec![Line::default(); Self::bytes(dim) / size_of::<Line>()];
        Self { lines, dim, batch: 0, examples: 0, has_gradients: false }
    }

    pub fn bytes(dim: usize) -> usize {
        MAX_BATCHES * dim.div_ceil(LINE) * 2 * MAX_EXAMPLES * size_of::<Line>()
    }

    /// Turns to a batch of this many examples.
    pub fn begin(&mut self, batch: usize, examples: usize) {
        assert!(batch < MAX_BATCHES && examples <= MAX_EXAMPLES);
        (self.batch, self.examples, self.has_gradients) = (batch, examples, false);
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    /// How many vectors cover a row.
    #[inline(always)]
    pub(super) fn vectors<S: Lanes>(&self) -> usize {
        self.dim.div_ceil(S::F32_LANES)
    }

    /// Every column starts within `dim`.
    #[inline(always)]
    pub(super) fn columns<S: Lanes>(&mut self) -> &mut [Column<S>] {
        let count = self.vectors::<S>();
        &mut bytemuck::cast_slice_mut(&mut self.lines)[self.batch * count..][..count]
    }

    /// For a kernel that adds to only some of the gradients.
    #[inline(always)]
    pub(super) fn ensure_gradients<S: Lanes>(&mut self) {
        if !std::mem::replace(&mut self.has_gradients, true) {
            let examples = self.examples;
            for column in self.columns::<S>() {
                column[GRADIENT][..examples].fill(bytemuck::Zeroable::zeroed());
            }
        }
    }

    /// C columns from number `first`, of examples that are dealt in turn to some batches.
    #[inline(always)]
    pub(super) fn dealt<S: Lanes, const C: usize>(
        &mut self,
        first: usize,
        batches: usize,
    ) -> Dealt<'_, S, C> {
        assert!(batches.is_power_of_two());
        let (stride, shift) = (self.vectors::<S>(), batches.ilog2());
        Dealt { columns: &mut bytemuck::cast_slice_mut(&mut self.lines)[first..], stride, shift }
    }

    /// C columns from number `first`.
    #[inline(always)]
    pub(super) fn group<S: Lanes, const C: usize>(&mut self, first: usize) -> Group<'_, S, C> {
        Group(self.columns::<S>()[first..].first_chunk_mut().expect("the panel has the columns"))
    }
}

pub(super) struct Group<'p, S: Lanes, const C: usize>(&'p mut [Column<S>; C]);

impl<S: Lanes, const C: usize> Group<'_, S, C> {
    /// `part` is [`HIDDEN`] or [`GRADIENT`].
    #[inline(always)]
    pub fn load(&self, part: usize, example: usize) -> [S::f32s; C] {
        let mut values = [bytemuck::Zeroable::zeroed(); C];
        for c in 0..C {
            values[c] = self.0[c][part][example];
        }
        values
    }

    #[inline(always)]
    pub fn store(&mut self, part: usize, example: usize, values: [S::f32s; C]) {
        for c in 0..C {
            self.0[c][part][example] = values[c];
        }
    }
}

pub(super) struct Dealt<'p, S: Lanes, const C: usize> {
    columns: &'p mut [Column<S>],
    /// From one batch's columns to the next's.
    stride: usize,
    shift: u32,
}

impl<S: Lanes, const C: usize> Dealt<'_, S, C> {
    /// The example's batch, and its place there.
    #[inline(always)]
    fn find(&mut self, example: usize) -> (Group<'_, S, C>, usize) {
        let first = (example & ((1 << self.shift) - 1)) * self.stride;
        let columns = self.columns[first..].first_chunk_mut().expect("the panel has the batch");
        (Group(columns), example >> self.shift)
    }

    #[inline(always)]
    pub fn load(&mut self, part: usize, example: usize) -> [S::f32s; C] {
        let (group, place) = self.find(example);
        group.load(part, place)
    }

    #[inline(always)]
    pub fn store(&mut self, part: usize, example: usize, values: [S::f32s; C]) {
        let (mut group, place) = self.find(example);
        group.store(part, place, values);
    }
}
