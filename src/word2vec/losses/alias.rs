//! The noise distribution of negative sampling: words in proportion to a power of their counts.

use crate::error::Result;
use crate::math::prefetch::prefetch;
use crate::math::random::Random;
use crate::memory::Buffer;

/// Walker's alias method: a uniform slot, then a biased coin between the slot and its alias.
pub struct AliasTable(Buffer<(u32, u32)>);

impl AliasTable {
    /// `chances` sum to 1.
    pub fn new(chances: &[f64]) -> Result<Self> {
        let mut shares = Buffer::collect(chances.iter().map(|each| each * chances.len() as f64))?;
        let mut slots = Buffer::collect((0..chances.len() as u32).map(|own| (u32::MAX, own)))?;
        let (mut light, mut heavy) = (Buffer::new(), Buffer::new());
        for (slot, &share) in shares.iter().enumerate() {
            if share < 1.0 { light.push(slot)? } else { heavy.push(slot)? }
        }
        while let (Some(slot), Some(&donor)) = (light.pop(), heavy.last()) {
            slots[slot] = ((shares[slot] * 2f64.powi(32)) as u32, donor as u32);
            shares[donor] -= 1.0 - shares[slot];
            if shares[donor] < 1.0 {
                light.extend(heavy.pop())?;
            }
        }
        Ok(Self(slots))
    }

    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> u32 {
        let (slot, coin) = self.split(random.bits());
        let (odds, alias) = self.0[slot as usize];
        std::hint::select_unpredictable(coin < odds, slot, alias)
    }

    /// The high half of the product picks the slot, and the low half is the coin.
    #[inline(always)]
    fn split(&self, bits: u64) -> (u32, u32) {
        let product = u128::from(bits) * self.0.len() as u128;
        ((product >> 64) as u32, (product >> 32) as u32)
    }

    /// Starts to fetch the slot that these random bits will pick.
    #[inline(always)]
    pub fn prefetch(&self, bits: u64) {
        prefetch(self.0.as_ptr().wrapping_add(self.split(bits).0 as usize));
    }
}

/// Each word's chance of being drawn as noise.
pub fn chances(counts: &[u64], exponent: f64) -> Result<Buffer<f64>> {
    let weight = |&count: &u64| if count == 0 { 0.0 } else { (count as f64).powf(exponent) };
    let total: f64 = counts.iter().map(weight).sum();
    Buffer::collect(counts.iter().map(|count| weight(count) / total))
}
