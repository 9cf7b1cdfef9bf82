//! Skip-gram and CBOW, with every loss, on words or subwords.
//!
//! In both, a mean of input rows predicts some targets: in skip-gram a word predicts its neighbours,
//! and in CBOW they predict the word. `worker` is the loop that finds those examples, `inputs` says
//! which rows stand for a word, and `batch` trains examples under the `losses`, in the
//! groups that `shape` chooses. Read `reference` first: it is the whole method in plain code.

pub mod batch;
pub mod inputs;
pub mod losses;
pub mod ngrams;
mod objective;
#[cfg(test)]
mod reference;
mod shape;
pub mod subsampling;
#[cfg(test)]
mod tests;
pub mod tree;
#[cfg(test)]
mod twins;
mod worker;

pub use objective::{Setup, plan};
pub use subsampling::Stream;

use crate::math::random::Random;
use crate::memory::Buffer;
use crate::train::sgd::SgdSettings;

#[derive(Clone, Debug)]
pub struct Settings {
    pub model: Model,
    /// How far before and after a word its context reaches.
    pub reach: (usize, usize),
    pub shrink_windows: bool,
    pub sample: f64,
    pub losses: losses::LossSettings,
    pub sgd: SgdSettings,
}

impl Settings {
    /// The most neighbours that a word can have.
    pub fn span(&self) -> usize {
        self.reach.0 + self.reach.1
    }

    /// About how many it has, on average.
    pub fn mean_span(&self) -> f64 {
        let radius = self.reach.0.max(self.reach.1) as f64;
        self.span() as f64 * if self.shrink_windows { (radius + 1.0) / radius / 2.0 } else { 1.0 }
    }

    /// Input rows start within this distance of zero, in each dimension. A window's mean is shorter
    /// than its rows, and training waits at the saddle of zero for as long as it is short.
    pub fn first_radius(&self) -> f32 {
        let dim = self.sgd.dim as f32;
        let averaged = if self.model == Model::CbowMean { self.mean_span().min(16.0) } else { 0.0 };
        dim.recip().max(0.1 * averaged as f32 / dim.sqrt())
    }

    /// The reach of some windows that are trained together. Each radius is as likely as if every
    /// window drew its own, but the loops over their rows are of a length that can be predicted.
    pub fn draw_reach(&self, radii: &mut Random) -> (usize, usize) {
        let (before, after) = self.reach;
        let radius =
            if self.shrink_windows { 1 + radii.below(before.max(after)) } else { usize::MAX };
        (before.min(radius), after.min(radius))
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
    pub rows: Buffer<u32>,
    pub starts: Buffer<u64>,
}

impl RowLists {
    #[inline(always)]
    pub fn of(&self, word: u32) -> &[u32] {
        &self.rows[self.starts[word as usize] as usize..self.starts[word as usize + 1] as usize]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.starts[..])
    }
}
