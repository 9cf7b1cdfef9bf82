//! Asking for memory before it is needed.
#![allow(unsafe_code)]

use super::LINE;
use super::shared::Row;

/// Rows that will be needed soon. Kernels fetch them one by one between their multiplications,
/// which hides the wait; a burst of prefetches would stall the processor.
pub struct PrefetchQueue<'a> {
    rows: Box<[Row<'a>; CAPACITY]>,
    pushed: usize,
    fetched: usize,
}

const CAPACITY: usize = 1024;

impl Default for PrefetchQueue<'_> {
    fn default() -> Self {
        Self { rows: Box::new([Row::EMPTY; CAPACITY]), pushed: 0, fetched: 0 }
    }
}

impl<'a> PrefetchQueue<'a> {
    /// Only a hint: beyond the capacity, the oldest rows are forgotten.
    #[inline(always)]
    pub fn extend(&mut self, rows: impl IntoIterator<Item = Row<'a>>) {
        let mut pushed = self.pushed;
        for row in rows {
            self.rows[pushed % CAPACITY] = row;
            pushed += 1;
        }
        self.pushed = pushed;
        self.fetched = self.fetched.max(pushed.saturating_sub(CAPACITY));
    }

    #[inline(always)]
    pub fn fetch_one(&mut self) {
        if self.fetched < self.pushed {
            prefetch_row(self.rows[self.fetched % CAPACITY]);
            self.fetched += 1;
        }
    }

    /// Up to `most` rows, for the caller to fetch.
    #[inline(always)]
    pub fn take(&mut self, most: usize) -> &[Row<'a>] {
        let first = self.fetched % CAPACITY;
        let count = most.min(self.pushed - self.fetched).min(CAPACITY - first);
        self.fetched += count;
        &self.rows[first..first + count]
    }

    pub fn fetch_all(&mut self) {
        (self.fetched..self.pushed).for_each(|_| self.fetch_one());
    }
}

#[inline(always)]
pub fn prefetch_row(row: Row) {
    let mut at = 0;
    while at < row.dim() {
        prefetch_to_write(row.address(at));
        at += LINE;
    }
}

/// Fetches the lines that hold these floats of a row.
#[inline(always)]
pub fn prefetch_floats(row: Row, first: usize, count: usize) {
    for line in 0..count.div_ceil(LINE) {
        prefetch_to_write(row.address(first + line * LINE));
    }
    if !first.is_multiple_of(LINE) {
        prefetch_to_write(row.address(first + count - 1));
    }
}

/// Fetches some lines of each row, from float `at`.
#[inline(always)]
pub fn prefetch_lines(rows: &[Row], at: usize, lines: usize) {
    for &row in rows {
        prefetch_floats(row, at, lines * LINE);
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
