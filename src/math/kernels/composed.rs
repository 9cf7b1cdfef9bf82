//! Words as means of their own rows and their n-grams', each of which takes the whole change.

use std::ops::Range;

use crate::math::fixed::{Format, Rounding, Turn, fixed_factor};
use crate::math::prefetch::{PrefetchQueue, prefetch_floats};
use crate::math::shared::Row;
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Long lists of rows would not stay in the first-level cache if they were fetched earlier.
const ROWS_AHEAD: usize = 32;

#[derive(Clone, Copy)]
pub struct Composed<'a> {
    /// Of the rows, and of their means, whose unit may be finer.
    pub formats: (Format, Format),
    pub rows: &'a [Row<'a>],
    /// For each mean: its places among the rows, a row that is trained in their stead, and a copy
    /// of what that was at first.
    pub members: &'a [Range<usize>],
    pub values: &'a [Row<'a>],
    pub starts: &'a [Row<'a>],
}

impl<'a> Composed<'a> {
    /// Makes each value and start the mean of its rows.
    pub fn gather(&self, kernel: Kernel, queue: &mut PrefetchQueue) {
        match self.formats.0 {
            Format::Float => vectorized!(kernel, |simd| self.gather_with::<_, false>(simd, queue)),
            _ => vectorized!(kernel, |simd| self.gather_with::<_, true>(simd, queue)),
        }
    }

    /// Adds each value's change to its rows, times their `shares`. An empty list means ones.
    pub fn scatter(
        &self,
        kernel: Kernel,
        shares: &[f32],
        turn: &mut Turn,
        queue: &mut PrefetchQueue,
    ) {
        match self.formats.0 {
            Format::Float => {
                vectorized!(kernel, |s| self.scatter_with::<_, false>(s, shares, turn, queue))
            }
            _ => {
                vectorized!(kernel, |simd| self.scatter_with::<_, true>(simd, shares, turn, queue))
            }
        }
    }

    /// The rows' unit is 2 to this power times the means'.
    fn coarseness(&self) -> u32 {
        match self.formats {
            (Format::Fixed { unit }, Format::Fixed { unit: finer }) => {
                ((unit / finer) as u32).ilog2()
            }
            _ => 0,
        }
    }

    #[inline(always)]
    fn gather_with<S: Lanes, const FIXED: bool>(self, simd: S, queue: &mut PrefetchQueue) {
        let coarseness = self.coarseness();
        for (nth, members) in self.members.iter().enumerate() {
            let (value, start) = (self.values[nth], self.starts[nth]);
            // A fixed share is at most 1, so a mean of few rows is doubled afterwards.
            let doublings = coarseness.saturating_sub(members.len().ilog2());
            let share = (1 << (coarseness - doublings)) as f32 / members.len() as i32 as f32;
            let share = match FIXED {
                true => simd.splat_fixed(fixed_factor(share)),
                false => simd.splat_f32s(share),
            };
            for_columns!(first, C in [1 2 3 4 5 6 7 8], value.vectors::<S>(), 8, {
                let mut mean = [simd.splat_f32s(0.0); C];
                for at in members.clone() {
                    if let Some(&later) = self.rows.get(at + ROWS_AHEAD) {
                        prefetch_floats(later, first * S::F32_LANES, C * S::F32_LANES);
                    }
                    let row = self.rows[at].load::<S, C>(first);
                    for c in 0..C {
                        mean[c] = match FIXED {
                            true => simd.saturating_add_fixed(mean[c], simd.scale_fixed(row[c], share)),
                            false => simd.multiply_add(share, row[c], mean[c]),
                        };
                    }
                }
                for _ in 0..if FIXED { doublings } else { 0 } {
                    for c in 0..C {
                        mean[c] = simd.saturating_add_fixed(mean[c], mean[c]);
                    }
                }
                value.store::<S, C>(first, mean);
                start.store::<S, C>(first, mean);
            });
            queue.fetch_one();
        }
    }

    #[inline(always)]
    fn scatter_with<S: Lanes, const FIXED: bool>(
        self,
        simd: S,
        shares: &[f32],
        turn: &mut Turn,
        queue: &mut PrefetchQueue,
    ) {
        let whole = ((1 << self.coarseness()) as f32).recip();
        for (nth, members) in self.members.iter().enumerate() {
            let (value, start, turn) = (self.values[nth], self.starts[nth], turn.next());
            for_columns!(first, C in [1 2 3 4 5 6 7 8], value.vectors::<S>(), 8, {
                let change = Change::<S, C, FIXED> { simd, value, start, first, turn };
                let all = change.times(whole);
                for at in members.clone() {
                    match shares.get(at) {
                        None | Some(1.0) => change.add(self.rows[at], all),
                        Some(share) => change.add(self.rows[at], change.times(share * whole)),
                    }
                }
            });
            queue.fetch_one();
        }
    }
}

/// C vectors of a mean's change, from number `first`.
struct Change<'a, S, const C: usize, const FIXED: bool> {
    simd: S,
    value: Row<'a>,
    start: Row<'a>,
    first: usize,
    turn: f32,
}

impl<S: Lanes, const C: usize, const FIXED: bool> Change<'_, S, C, FIXED> {
    #[inline(always)]
    fn times(&self, factor: f32) -> [S::f32s; C] {
        let Self { simd, value, start, first, turn } = *self;
        let (mut change, old) = (value.load::<S, C>(first), start.load::<S, C>(first));
        let rounding = Rounding::new(factor, turn);
        for c in 0..C {
            change[c] = if FIXED {
                let whole = simd.saturating_sub_fixed(change[c], old[c]);
                let dithered = simd.saturating_add_fixed(whole, simd.splat_fixed(rounding.dither));
                simd.scale_fixed(dithered, simd.splat_fixed(rounding.factor))
            } else {
                simd.mul_f32s(simd.sub_f32s(change[c], old[c]), simd.splat_f32s(factor))
            };
        }
        change
    }

    #[inline(always)]
    fn add(&self, row: Row, change: [S::f32s; C]) {
        let mut sum = row.load::<S, C>(self.first);
        for c in 0..C {
            sum[c] = match FIXED {
                true => self.simd.saturating_add_fixed(sum[c], change[c]),
                false => self.simd.add_f32s(sum[c], change[c]),
            };
        }
        row.store::<S, C>(self.first, sum);
    }
}
