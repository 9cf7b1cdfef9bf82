//! A static encoder, trained by contrast: in a batch, each query must pick its own answer by a
//! softmax over cosines.
//!
//! A text is a weighted sum of words, and a word a weighted sum of table rows. `examples` draws the
//! batches, `loss` gives the gradients of their texts, and `objective` moves the rows.

mod examples;
mod loss;
mod objective;

pub use objective::plan;

use crate::memory::Held;
use crate::train::sgd::SgdSettings;
use crate::word2vec::RowLists;

pub struct Setup {
    pub texts: Texts,
    pub words: Words,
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

pub struct Words {
    /// Each word's rows of the table. `shares` and `steps` have an entry for each of those.
    pub parts: RowLists,
    /// What the row is multiplied by in the word, and what the word's step is in the row.
    pub shares: Held<f32>,
    pub steps: Held<f32>,
    /// What a word is multiplied by in a text.
    pub weights: Held<f32>,
    /// For each row of the table, about how many times a batch writes it.
    pub writes: Held<f32>,
}

#[derive(Default)]
pub struct Settings {
    pub batch: usize,
    pub levels: Vec<Level>,
    /// The share of the loss in which each answer picks its query.
    pub reverse: f32,
    /// Whether a word that a text has n times counts as 1 + ln n.
    pub sublinear: bool,
    /// How far a word's gradient is below the batch's mean square before its step shrinks with it.
    pub damping: f32,
    /// An example takes at most this many consecutive tokens of a text.
    pub passage: usize,
    /// The fewest and the most tokens of a query that is cut from a passage.
    pub query: (usize, usize),
    /// The chance that those lie anywhere in the passage, and not side by side.
    pub scattered: f32,
    /// The chance that the passage keeps them.
    pub kept: f32,
    /// The chance that a token of an answer is left out.
    pub dropout: f32,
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
