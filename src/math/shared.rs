//! Rows that several threads read and write without locks (Hogwild).
//!
//! Two threads may race on a float. That is a data race, and so outside Rust's memory model, which
//! has no vector-wide relaxed atomic to express it. We accept that, because locks or scalar atomics
//! would cost most of the speed, and because the race is fenced in. A [`SharedRows`] borrows its
//! matrix exclusively, so while it lives no reference to those floats exists, and none is ever made
//! from it: values only move by copy, through raw pointers. On every processor that we run on, an
//! aligned 32-bit value is never torn, and any bit pattern is a valid float. No address, length or
//! loop bound depends on a racing value. So a race can lose an update and do nothing else.
#![allow(unsafe_code, clippy::needless_range_loop)]

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::LINE;
use super::fixed::Format;
use super::simd::Lanes;

#[derive(Clone, Copy)]
pub struct SharedRows<'a> {
    first: Row<'a>,
    rows: usize,
    stride: usize,
    format: Format,
}

impl<'a> SharedRows<'a> {
    /// `values` holds rows of `dim` floats, each padded to whole cache lines.
    pub(super) fn new(values: &'a mut [f32], dim: usize) -> Self {
        let stride = dim.next_multiple_of(LINE);
        let first = Row { start: values.as_mut_ptr(), dim, matrix: PhantomData };
        Self { first, rows: values.len() / stride, stride, format: Format::Float }
    }

    /// The same rows, which were taken for floats, as what they hold.
    pub fn in_format(self, format: Format) -> Self {
        let dim = if format == Format::Float { self.dim() } else { self.dim().div_ceil(2) };
        let stride = dim.next_multiple_of(LINE);
        Self { first: Row { dim, ..self.first }, stride, format, ..self }
    }

    #[inline(always)]
    pub fn format(self) -> Format {
        self.format
    }

    #[inline(always)]
    pub fn rows(self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn dim(self) -> usize {
        self.first.dim
    }

    #[inline(always)]
    pub fn row(self, index: usize) -> Row<'a> {
        assert!(index < self.rows);
        Row { start: self.first.start.wrapping_add(index * self.stride), ..self.first }
    }

    /// The row, or its place in `copies` if it is one of the first `copied`. Either is about as
    /// likely, so a branch would often be mispredicted.
    #[inline(always)]
    pub fn row_or_copy(self, index: usize, copies: Self, copied: usize) -> Row<'a> {
        assert!(copied <= copies.rows && copies.dim() == self.dim() && index < self.rows);
        let first = select_unpredictable(index < copied, copies.first.start, self.first.start);
        Row { start: first.wrapping_add(index * self.stride), ..self.first }
    }
}

/// One row, read and written by the vector. It is padded with zeros to a multiple of every vector
/// width, so a vector that starts inside the row lies wholly in its memory.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    start: *mut f32,
    dim: usize,
    matrix: PhantomData<&'a mut [f32]>,
}

// SAFETY: racing access is the purpose of the type; see the module's comment.
unsafe impl Send for Row<'_> {}
// SAFETY: as above.
unsafe impl Sync for Row<'_> {}

impl Row<'_> {
    pub const EMPTY: Self = Self { start: std::ptr::null_mut(), dim: 0, matrix: PhantomData };

    #[inline(always)]
    pub fn dim(self) -> usize {
        self.dim
    }

    /// How many vectors cover the row.
    #[inline(always)]
    pub fn vectors<S: Lanes>(self) -> usize {
        self.dim.div_ceil(S::F32_LANES)
    }

    /// # Safety
    /// `at` must be a multiple of the vector width, and less than the row's `dim`.
    #[inline(always)]
    pub unsafe fn load_at<S: Lanes>(self, at: usize) -> S::f32s {
        debug_assert!(at.is_multiple_of(S::F32_LANES) && at < self.dim);
        // SAFETY: the caller keeps the vector inside the padded row.
        unsafe { self.start.add(at).cast::<S::f32s>().read_unaligned() }
    }

    /// # Safety
    /// As for [`Self::load_at`].
    #[inline(always)]
    pub unsafe fn store_at<S: Lanes>(self, at: usize, values: S::f32s) {
        debug_assert!(at.is_multiple_of(S::F32_LANES) && at < self.dim);
        // SAFETY: the caller keeps the vector inside the padded row.
        unsafe { self.start.add(at).cast::<S::f32s>().write_unaligned(values) }
    }

    /// # Safety
    /// As for [`Self::load_at`], for each of C vectors from `at`.
    #[inline(always)]
    pub unsafe fn load_many_at<S: Lanes, const C: usize>(self, at: usize) -> [S::f32s; C] {
        let mut values = [bytemuck::Zeroable::zeroed(); C];
        for c in 0..C {
            // SAFETY: the caller keeps the vectors inside the row.
            values[c] = unsafe { self.load_at::<S>(at + c * S::F32_LANES) };
        }
        values
    }

    /// # Safety
    /// As for [`Self::load_at`], for each of C vectors from `at`.
    #[inline(always)]
    pub unsafe fn store_many_at<S: Lanes, const C: usize>(self, at: usize, values: [S::f32s; C]) {
        for c in 0..C {
            // SAFETY: the caller keeps the vectors inside the row.
            unsafe { self.store_at::<S>(at + c * S::F32_LANES, values[c]) };
        }
    }

    /// # Safety
    /// As for [`Self::load_at`], for each of C vectors from `at`.
    #[inline(always)]
    pub unsafe fn add_many_at<S: Lanes, const C: usize>(
        self,
        simd: S,
        at: usize,
        values: [S::f32s; C],
    ) {
        for c in 0..C {
            let at = at + c * S::F32_LANES;
            // SAFETY: the caller keeps the vectors inside the row.
            unsafe { self.store_at::<S>(at, simd.add_f32s(self.load_at::<S>(at), values[c])) };
        }
    }

    /// The C vectors from number `first`.
    #[inline(always)]
    pub fn load<S: Lanes, const C: usize>(self, first: usize) -> [S::f32s; C] {
        let (start, mut values) = (self.columns::<S, C>(first), [bytemuck::Zeroable::zeroed(); C]);
        for c in 0..C {
            // SAFETY: `columns` has checked that C vectors are there.
            values[c] = unsafe { start.add(c).read_unaligned() };
        }
        values
    }

    #[inline(always)]
    pub fn store<S: Lanes, const C: usize>(self, first: usize, values: [S::f32s; C]) {
        let start = self.columns::<S, C>(first);
        for c in 0..C {
            // SAFETY: `columns` has checked that C vectors are there.
            unsafe { start.add(c).write_unaligned(values[c]) };
        }
    }

    /// Adds `scale` times the values.
    #[inline(always)]
    pub fn add<S: Lanes, const C: usize>(
        self,
        simd: S,
        first: usize,
        scale: f32,
        values: [S::f32s; C],
    ) {
        let (start, scale) = (self.columns::<S, C>(first), simd.splat_f32s(scale));
        for c in 0..C {
            // SAFETY: `columns` has checked that C vectors are there.
            unsafe {
                let vector = start.add(c);
                vector.write_unaligned(simd.multiply_add(
                    scale,
                    values[c],
                    vector.read_unaligned(),
                ));
            }
        }
    }

    #[inline(always)]
    fn columns<S: Lanes, const C: usize>(self, first: usize) -> *mut S::f32s {
        assert!(first < u32::MAX as usize && (first + C - 1) * S::F32_LANES < self.dim);
        let start = self.start.cast::<S::f32s>().wrapping_add(first);
        // Keeps the sum in one register. Intel's processors split an instruction in two if its
        // address takes two.
        #[cfg(target_arch = "x86_64")]
        #[allow(clippy::pointers_in_nomem_asm_block)]
        let start = {
            let mut start = start;
            // SAFETY: there is no instruction.
            unsafe {
                std::arch::asm!("/* {0} */", inout(reg) start, options(pure, nomem, nostack, preserves_flags));
            }
            start
        };
        start
    }

    #[inline(always)]
    pub(super) fn address(self, at: usize) -> *const f32 {
        self.start.wrapping_add(at)
    }
}
