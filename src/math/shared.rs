//! Rows that several threads read and write without locks (Hogwild).
//!
//! The argument: a [`SharedRows`] borrows its matrix exclusively, so while it lives no reference to
//! those floats exists, and none is ever made from it. Values only move by copy, between memory and
//! registers, through raw pointers. Two threads may still race on a float. Rust's memory model has
//! no vector-wide relaxed atomic to express that, so this rests on the hardware: an aligned 32-bit
//! value is never torn, and any bit pattern is a valid float. No address, length or loop bound
//! depends on a racing value, so a race can lose an update and do nothing else.
#![allow(unsafe_code, clippy::needless_range_loop)]

use std::marker::PhantomData;

use super::matrix::LINE;
use super::simd::Lanes;

#[derive(Clone, Copy)]
pub struct SharedRows<'a> {
    start: *mut f32,
    rows: usize,
    stride: usize,
    matrix: PhantomData<&'a mut [f32]>,
}

// SAFETY: racing access is the purpose of the type; see the module's comment.
unsafe impl Send for SharedRows<'_> {}
// SAFETY: as above.
unsafe impl Sync for SharedRows<'_> {}

impl<'a> SharedRows<'a> {
    pub(super) fn new(values: &'a mut [f32], stride: usize) -> Self {
        assert!(stride.is_multiple_of(LINE));
        let rows = values.len() / stride;
        Self { start: values.as_mut_ptr(), rows, stride, matrix: PhantomData }
    }

    pub fn rows(self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn row(self, index: usize) -> Row<'a> {
        assert!(index < self.rows);
        let start = self.start.wrapping_add(index * self.stride);
        Row { start, width: self.stride, matrix: PhantomData }
    }
}

/// One padded row. Its width is a multiple of every vector width.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    start: *mut f32,
    width: usize,
    matrix: PhantomData<&'a mut [f32]>,
}

impl Row<'_> {
    pub const EMPTY: Self = Self { start: std::ptr::null_mut(), width: 0, matrix: PhantomData };

    #[inline(always)]
    pub fn width(self) -> usize {
        self.width
    }

    /// # Safety
    /// `at + S::F32_LANES` must not exceed the row's width.
    #[inline(always)]
    pub unsafe fn load<S: Lanes>(self, at: usize) -> S::f32s {
        debug_assert!(at + S::F32_LANES <= self.width);
        // SAFETY: the caller keeps the vector inside the row.
        unsafe { self.start.add(at).cast::<S::f32s>().read_unaligned() }
    }

    /// # Safety
    /// `at + S::F32_LANES` must not exceed the row's width.
    #[inline(always)]
    pub unsafe fn store<S: Lanes>(self, at: usize, values: S::f32s) {
        debug_assert!(at + S::F32_LANES <= self.width);
        // SAFETY: the caller keeps the vector inside the row.
        unsafe { self.start.add(at).cast::<S::f32s>().write_unaligned(values) }
    }

    /// # Safety
    /// C vectors from `at` must lie within the row.
    #[inline(always)]
    pub unsafe fn load_many<S: Lanes, const C: usize>(self, at: usize) -> [S::f32s; C] {
        let mut values = [bytemuck::Zeroable::zeroed(); C];
        for c in 0..C {
            // SAFETY: the caller keeps the vectors inside the row.
            values[c] = unsafe { self.load::<S>(at + c * S::F32_LANES) };
        }
        values
    }

    /// # Safety
    /// C vectors from `at` must lie within the row.
    #[inline(always)]
    pub unsafe fn store_many<S: Lanes, const C: usize>(self, at: usize, values: [S::f32s; C]) {
        for c in 0..C {
            // SAFETY: the caller keeps the vectors inside the row.
            unsafe { self.store::<S>(at + c * S::F32_LANES, values[c]) };
        }
    }

    /// # Safety
    /// C vectors from `at` must lie within the row.
    #[inline(always)]
    pub unsafe fn add_many<S: Lanes, const C: usize>(
        self,
        simd: S,
        at: usize,
        values: [S::f32s; C],
    ) {
        for c in 0..C {
            let at = at + c * S::F32_LANES;
            // SAFETY: the caller keeps the vectors inside the row.
            unsafe { self.store::<S>(at, simd.add_f32s(self.load::<S>(at), values[c])) };
        }
    }

    /// Starts to bring the line that holds float `at` into the cache.
    #[inline(always)]
    pub fn prefetch_line(self, at: usize) {
        prefetch(self.start.wrapping_add(at));
    }

    /// Starts to bring the row into the cache.
    #[inline(always)]
    pub fn prefetch(self) {
        for at in (0..self.width).step_by(LINE) {
            prefetch_to_write(self.start.wrapping_add(at));
        }
    }
}

/// Rows that will be needed soon. A kernel fetches them a line at a time between its
/// multiplications, which hides the wait; a burst of prefetches would stall the processor.
pub struct Upcoming {
    starts: [*const f32; Self::CAPACITY],
    len: usize,
}

impl Default for Upcoming {
    fn default() -> Self {
        Self { starts: [std::ptr::null(); Self::CAPACITY], len: 0 }
    }
}

impl Upcoming {
    const CAPACITY: usize = 64;

    /// Only a hint: beyond the capacity, rows are forgotten.
    #[inline(always)]
    pub fn push(&mut self, row: Row) {
        self.starts[self.len % Self::CAPACITY] = row.start;
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, rows: &[Row]) {
        let len = self.len;
        for at in 0..rows.len() {
            self.starts[(len + at) % Self::CAPACITY] = rows[at].start;
        }
        self.len = len + rows.len();
    }

    /// Fetches some lines of each row, from float `at`.
    #[inline(always)]
    pub(super) fn prefetch(&self, at: usize, lines: usize) {
        for start in &self.starts[..self.len.min(Self::CAPACITY)] {
            for line in 0..lines {
                prefetch_to_write(start.wrapping_add(at + line * LINE));
            }
        }
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.len = 0;
    }
}

/// Hints that the cache line at `address` will soon be written. Asking only to read a line that
/// another core has changed would cost a second trip to own it.
#[inline(always)]
fn prefetch_to_write(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing that the program can see, and never faults.
    unsafe {
        std::arch::asm!("prefetchw [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}

/// Hints that the cache line at `address` is needed soon.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
