//! Which tokens are a word's context, and what each of them counts.

use crate::error::Result;
use crate::memory::Buffer;

/// A count of 1 in fixed point. It is a multiple of 1 to 16, so those distances weigh exactly.
const ONE: u64 = 720_720 * 64;

pub enum Context {
    /// `weights[d - 1]` is 1/d in fixed point.
    Window { weights: Buffer<u64>, left: bool, right: bool },
    /// Every other token of the sentence counts 1.
    Sentence,
}

impl Context {
    pub fn window(radius: usize, left: bool, right: bool) -> Result<Self> {
        let weights = Buffer::collect((1..=radius as u64).map(|d| ((ONE + d / 2) / d).max(1)))?;
        Ok(Self::Window { weights, left, right })
    }

    pub(super) fn reach(&self) -> usize {
        match self {
            Self::Window { weights, .. } => weights.len(),
            Self::Sentence => usize::MAX,
        }
    }

    pub(super) fn sides(&self) -> (bool, bool) {
        match *self {
            Self::Window { left, right, .. } => (left, right),
            Self::Sentence => (true, true),
        }
    }

    /// The most neighbours that a token has in a sentence of `length`.
    pub(super) fn neighbours(&self, length: usize) -> usize {
        length.min(self.reach().saturating_mul(2))
    }

    pub(super) fn to_count(&self, sum: u64) -> f32 {
        match self {
            Self::Window { .. } => (sum as f64 / ONE as f64) as f32,
            Self::Sentence => sum as f32,
        }
    }
}
