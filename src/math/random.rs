//! Counter-based random numbers (SplitMix64).
//!
//! Kept here, not taken from a library, because repeatable runs and checkpoints depend on the exact
//! sequence, and because subsampling needs the n-th number without the ones before it.

const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy, Debug, Default)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// An independent sequence, named by `label`: `Random::new(seed).fork(epoch).fork(chunk)`.
    pub fn fork(self, label: u64) -> Self {
        Self(self.at(label))
    }

    /// The number `index` places ahead.
    #[inline(always)]
    pub fn at(self, index: u64) -> u64 {
        let mut z = self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(STEP));
        z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        let bits = self.at(0);
        self.0 = self.0.wrapping_add(STEP);
        bits
    }

    /// Uniform in `0..bound`.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        ((self.bits() as u128 * bound as u128) >> 64) as usize
    }

    /// Uniform in `[-radius, radius)`.
    #[inline(always)]
    pub fn within(&mut self, radius: f32) -> f32 {
        ((self.bits() >> 40) as f32 / (1 << 23) as f32 - 1.0) * radius
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
