//! The likeliest of the labels that are offered.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::error::Result;
use crate::memory::Buffer;

/// Of two labels with one probability, the lower comes first. Or else their order is fastText's,
/// which is whatever a binary heap makes of them: the standard ones of C++ and Rust move alike.
pub struct Likeliest {
    /// The least likely is on top.
    heap: BinaryHeap<Entry>,
    k: usize,
    threshold: f64,
    /// A label must be at least so likely to get in.
    pub least: f64,
    as_fasttext: bool,
}

struct Entry {
    /// From the top: the bits of the probability, which rise with it, and what breaks a tie.
    key: u128,
    label: u32,
}

impl Entry {
    fn chance(&self) -> f64 {
        f64::from_bits((self.key >> 64) as u64)
    }
}

impl Likeliest {
    pub fn new(k: usize, threshold: f64, as_fasttext: bool) -> Result<Self> {
        let heap = Buffer::with_capacity(k + 1)?.into_vec().into();
        Ok(Self { heap, k, threshold, least: threshold, as_fasttext })
    }

    #[inline(always)]
    pub fn offer(&mut self, label: u32, chance: f64) {
        if chance >= self.least {
            self.push(label, chance);
        }
    }

    fn push(&mut self, label: u32, chance: f64) {
        let tie = if self.as_fasttext { 0 } else { !label };
        let key = u128::from(chance.to_bits()) << 64 | u128::from(tie);
        self.heap.push(Entry { key, label });
        if self.heap.len() > self.k {
            self.heap.pop();
        }
        if let Some(last) = self.heap.peek().filter(|_| self.heap.len() == self.k) {
            self.least = last.chance();
        }
    }

    /// Appends the labels and their probabilities, likeliest first, and starts again.
    pub fn drain(&mut self, labels: &mut Buffer<u32>, chances: &mut Buffer<f64>) -> Result<()> {
        let (first, end) = (labels.len(), labels.len() + self.heap.len());
        labels.resize(end, 0)?;
        chances.resize(end, 0.0)?;
        for (at, entry) in (first..end).rev().zip(std::iter::from_fn(|| self.heap.pop())) {
            (labels[at], chances[at]) = (entry.label, entry.chance());
        }
        self.least = self.threshold;
        Ok(())
    }
}

impl Ord for Entry {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for Entry {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    /// The heap's one comparison, as one of numbers, which needs no branch.
    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        self.key >= other.key
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Entry {}
