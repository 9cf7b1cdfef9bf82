//! Skip-gram and CBOW, with every loss, on words or subwords.
//!
//! `windows` is the one loop. `inputs` says which rows stand for a word, `outputs` which labelled
//! rows a prediction has, and the tile kernel multiplies the two.

mod blends;
mod inputs;
pub mod ngrams;
mod noise;
mod outputs;
mod passage;
#[cfg(test)]
mod tests;
mod traffic;
mod trainer;
pub mod tree;
mod windows;

pub use passage::Stream;
pub use trainer::{Lexicon, Word2Vec};

#[derive(Clone, Debug, serde::Deserialize)]
pub struct Settings {
    pub dim: usize,
    pub model: Model,
    /// Noise words per prediction; 0 turns negative sampling off.
    pub negative: usize,
    pub ns_exponent: f64,
    pub softmax: bool,
    /// How far before and after a predicted word its inputs lie.
    pub reach: (usize, usize),
    pub shrink_windows: bool,
    pub sample: f64,
    pub learning_rate: f64,
    pub min_learning_rate: f64,
    pub epochs: usize,
    pub seed: u64,
    pub workers: usize,
    pub deterministic: bool,
}

impl Settings {
    /// The most neighbours that a word can have.
    fn span(&self) -> usize {
        self.reach.0 + self.reach.1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Skipgram,
    CbowMean,
    CbowSum,
}

/// A list of table rows for each word, end to end.
#[derive(Default)]
pub struct RowLists {
    pub rows: Vec<u32>,
    pub starts: Vec<u64>,
}

impl RowLists {
    #[inline(always)]
    pub fn of(&self, word: u32) -> &[u32] {
        &self.rows[self.starts[word as usize] as usize..self.starts[word as usize + 1] as usize]
    }
}
