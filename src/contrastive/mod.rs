//! A static encoder, trained by contrast: in a batch, each query must pick its own answer by a
//! softmax over cosines.
//!
//! A text is a weighted sum of its words' rows. `examples` draws the batches, `loss` gives the
//! gradients of their texts, and `objective` moves the rows.

mod examples;
mod loss;
mod objective;

pub use objective::plan;

use crate::error::Result;
use crate::math::random::Random;
use crate::memory::{Buffer, Held};
use crate::train::sgd::SgdSettings;

pub struct Setup {
    pub texts: Texts,
    /// What each word is multiplied by in a text.
    pub weights: Held<f32>,
    /// The chance that a batch has each word.
    pub chances: Held<f32>,
    pub settings: Settings,
    pub sgd: SgdSettings,
}

pub struct Texts {
    /// An id beyond the words is passed over.
    pub ids: Held<u32>,
    pub ends: Held<u64>,
    /// Whether queries and their answers take turns. Otherwise queries are cut from each text.
    pub are_pairs: bool,
}

pub struct Settings {
    pub batch: usize,
    pub levels: Vec<Level>,
    /// Whether a word that a text has n times counts as 1 + ln n.
    pub sublinear: bool,
    /// An example takes at most this many consecutive tokens of a text.
    pub passage: usize,
    /// The fewest and the most tokens of a query that is cut from a passage.
    pub query: (usize, usize),
}

/// The loss is a weighted sum over leading parts of the vectors, so that each works alone
/// (Matryoshka representations, Kusupati et al., 2022).
#[derive(Clone, Copy)]
pub struct Level {
    /// Whole cache lines, or else the full dimension.
    pub dim: usize,
    /// What the cosines are multiplied by.
    pub scale: f32,
    pub weight: f32,
}

/// For each label, a row of length 1 that depends only on the label and the seed. Stored encoders
/// make the rows of unseen n-grams by this, so it must never change.
pub fn random_signs(labels: &[u32], dim: usize, seed: u64) -> Result<Buffer<f32>> {
    let (mut rows, size) = (Buffer::<f32>::zeros(labels.len() * dim)?, (dim as f32).sqrt().recip());
    for (row, &label) in rows.chunks_mut(dim).zip(labels) {
        let mut random = Random::new(seed).fork(label.into());
        for values in row.chunks_mut(32) {
            let bits = random.bits() as u32;
            for (at, value) in values.iter_mut().enumerate() {
                *value = f32::from_bits(size.to_bits() | (bits >> at) << 31);
            }
        }
    }
    Ok(rows)
}
