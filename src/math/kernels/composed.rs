//! Words as means of many rows, most of which are packed to halve their traffic.
//!
//! A packed row holds the upper 16 bits of its floats first, which are bfloat16 values, and their
//! lower bits after those. Training reads and writes only the first half. Nothing is lost by
//! packing, so a row that is not trained comes back as it was.
#![allow(unsafe_code)]

use std::ops::Range;

use super::add_scaled;
use crate::math::prefetch::{PrefetchQueue, prefetch_floats};
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

/// Long lists of rows would not stay in the first-level cache if they were fetched earlier.
const ROWS_AHEAD: usize = 32;
/// The same for rows that were read a moment ago.
const CACHED_ROWS_AHEAD: usize = 4;
/// The vectors of a row that are in registers at once. It is even, since vectors are packed in pairs.
const GROUP: usize = 8;

/// A word's places in a list of rows. The packed ones come last.
#[derive(Clone)]
pub struct Members {
    pub rows: Range<usize>,
    pub first_packed: usize,
}

#[derive(Clone, Copy)]
pub struct Composed<'a> {
    pub rows: &'a [Row<'a>],
    pub words: &'a [Members],
    /// For each word, a row that is trained in its place, and a copy of what that was at first.
    pub values: &'a [Row<'a>],
    pub starts: &'a [Row<'a>],
    /// Then the rows that are not are thread-local, and in the cache.
    pub most_are_packed: bool,
}

/// Runs `$body` for each group of `$count` vectors from number `$first`, which pack into `$half`.
macro_rules! for_groups {
    ($first:ident, $count:ident, $half:ident, $vectors:expr, $body:expr) => {
        for group in 0..$vectors.div_ceil(GROUP) {
            let $first = group * GROUP;
            unrolled!(GROUP.min($vectors - $first), $count in [1 2 3 4 5 6 7 8], {
                const $half: usize = $count.div_ceil(2);
                $body
            });
        }
    };
}

impl<'a> Composed<'a> {
    /// Makes each word's value and start the mean of its rows.
    pub fn gather(&self, kernel: Kernel, queue: &mut PrefetchQueue) {
        vectorized!(kernel, |simd| self.gather_with(simd, queue))
    }

    /// Adds each word's change to its rows, times their `shares`. An empty list means ones.
    pub fn scatter(&self, kernel: Kernel, shares: &[f32], queue: &mut PrefetchQueue) {
        vectorized!(kernel, |simd| self.scatter_with(simd, shares, queue))
    }

    /// A row of the list. Meanwhile, what a later one has of this group is fetched.
    #[inline(always)]
    fn row<S: Lanes, const C: usize>(self, at: usize, first: usize) -> Row<'a> {
        if let Some(&later) = self.rows.get(at + ROWS_AHEAD) {
            if self.most_are_packed {
                prefetch_floats(later, first / 2 * S::F32_LANES, C.div_ceil(2) * S::F32_LANES);
            } else {
                prefetch_floats(later, first * S::F32_LANES, C * S::F32_LANES);
            }
        }
        self.rows[at]
    }

    #[inline(always)]
    fn gather_with<S: Lanes>(self, simd: S, queue: &mut PrefetchQueue) {
        for (word, Members { rows, first_packed }) in self.words.iter().enumerate() {
            let (value, start) = (self.values[word], self.starts[word]);
            for_groups!(first, C, H, value.vectors::<S>(), {
                let zeros = [simd.splat_f32s(0.0); C];
                let mut sum = zeros;
                for at in rows.start..*first_packed {
                    sum =
                        add_scaled(simd, sum, 1.0, self.row::<S, C>(at, first).load::<S, C>(first));
                }
                for at in *first_packed..rows.end {
                    let packed = self.row::<S, C>(at, first).load::<S, H>(first / 2);
                    sum = add_scaled(simd, sum, 1.0, widen(simd, packed));
                }
                let mean = add_scaled(simd, zeros, 1.0 / rows.len() as i32 as f32, sum);
                value.store::<S, C>(first, mean);
                start.store::<S, C>(first, mean);
            });
            queue.fetch_one();
        }
    }

    /// A word's start becomes its change, which each of its rows then takes in one pass.
    #[inline(always)]
    fn scatter_with<S: Lanes>(self, simd: S, shares: &[f32], queue: &mut PrefetchQueue) {
        for (word, Members { rows, first_packed }) in self.words.iter().enumerate() {
            let (value, change) = (self.values[word], self.starts[word]);
            let vectors = value.vectors::<S>();
            for at in 0..vectors {
                let (new, old) = (value.load::<S, 1>(at), change.load::<S, 1>(at));
                change.store::<S, 1>(at, add_scaled(simd, new, -1.0, old));
            }
            // The lower bits of a trained float are as good as random.
            let [first] = value.load::<S, 1>(0);
            let noise = simd.and_u32s(simd.transmute_u32s_f32s(first), simd.splat_u32s(LOWER));
            for at in rows.clone() {
                let (row, share) = (self.rows[at], shares.get(at).copied().unwrap_or(1.0));
                if let Some(&later) = self.rows.get(at + CACHED_ROWS_AHEAD) {
                    prefetch_floats(later, 0, vectors.div_ceil(2) * S::F32_LANES);
                }
                if at < *first_packed {
                    add_row(simd, row, share, change);
                } else {
                    add_to_packed(simd, row, share, change, noise);
                }
            }
            queue.fetch_one();
        }
    }
}

#[inline(always)]
fn add_row<S: Lanes>(simd: S, row: Row, share: f32, change: Row) {
    assert!(row.dim() == change.dim());
    let (share, mut at) = (simd.splat_f32s(share), 0);
    while at < row.dim() {
        // SAFETY: `at` is a multiple of the vector length below the common `dim`.
        unsafe {
            let new = simd.multiply_add(share, change.load_at::<S>(at), row.load_at::<S>(at));
            row.store_at::<S>(at, new);
        }
        at += S::F32_LANES;
    }
}

#[inline(always)]
fn add_to_packed<S: Lanes>(simd: S, row: Row, share: f32, change: Row, noise: S::u32s) {
    assert!(row.dim() == change.dim());
    let mut at = 0;
    // SAFETY: every offset is a multiple of the vector length below the common `dim`.
    unsafe {
        while 2 * at + S::F32_LANES < row.dim() {
            let old = widen::<S, 1, 2>(simd, [row.load_at::<S>(at)]);
            let new = add_scaled(simd, old, share, change.load_many_at::<S, 2>(2 * at));
            row.store_at::<S>(at, narrow(simd, new, noise));
            at += S::F32_LANES;
        }
        if 2 * at < row.dim() {
            let [new] =
                add_scaled(simd, [row.load_at::<S>(at)], share, [change.load_at::<S>(2 * at)]);
            row.store_at::<S>(at, new);
        }
    }
}

const LOWER: u32 = 0xFFFF;

/// The upper halves of `a` and `b` in one vector, and their lower halves in another. Twice is
/// the identity.
#[inline(always)]
fn transpose<S: Lanes>(simd: S, a: S::f32s, b: S::f32s) -> [S::f32s; 2] {
    let (a, b) = (simd.transmute_u32s_f32s(a), simd.transmute_u32s_f32s(b));
    let (lower, upper, half) =
        (simd.splat_u32s(LOWER), simd.splat_u32s(!LOWER), simd.splat_u32s(16));
    let uppers = simd.or_u32s(simd.and_u32s(a, upper), simd.wrapping_dyn_shr_u32s(b, half));
    let lowers = simd.or_u32s(simd.wrapping_dyn_shl_u32s(a, half), simd.and_u32s(b, lower));
    [simd.transmute_f32s_u32s(uppers), simd.transmute_f32s_u32s(lowers)]
}

/// A row's last vector, if it has no pair, stays float32.
#[inline(always)]
fn widen<S: Lanes, const H: usize, const C: usize>(simd: S, packed: [S::f32s; H]) -> [S::f32s; C] {
    let mut values = [packed[H - 1]; C];
    for pair in 0..C / 2 {
        [values[2 * pair], values[2 * pair + 1]] =
            transpose(simd, packed[pair], simd.splat_f32s(0.0));
    }
    values
}

/// Adding uniform `noise` to the bits that are cut rounds without bias, so small steps add up.
#[inline(always)]
fn narrow<S: Lanes>(simd: S, mut pair: [S::f32s; 2], noise: S::u32s) -> S::f32s {
    for c in 0..2 {
        pair[c] = simd.transmute_f32s_u32s(simd.add_u32s(simd.transmute_u32s_f32s(pair[c]), noise));
    }
    transpose(simd, pair[0], pair[1])[0]
}

/// Packs some rows in place, or unpacks them. The layout depends on the kernel.
pub fn set_packed(kernel: Kernel, table: SharedRows, rows: Range<usize>, packs: bool) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, table: SharedRows, rows: Range<usize>, packs: bool) {
        let count = table.dim().div_ceil(S::F32_LANES);
        let mut old = vec![simd.splat_f32s(0.0); count];
        for index in rows {
            let row = table.row(index);
            for at in 0..count {
                [old[at]] = row.load::<S, 1>(at);
            }
            for pair in 0..count.div_ceil(2) {
                let (plain, packed) = ([2 * pair, 2 * pair + 1], [pair, count.div_ceil(2) + pair]);
                let (from, to) = if packs { (plain, packed) } else { (packed, plain) };
                if plain[1] < count {
                    let new = transpose(simd, old[from[0]], old[from[1]]);
                    row.store::<S, 1>(to[0], [new[0]]);
                    row.store::<S, 1>(to[1], [new[1]]);
                } else {
                    row.store::<S, 1>(to[0], [old[from[0]]]);
                }
            }
        }
    }
    vectorized!(kernel, |simd| run(simd, table, rows, packs))
}
