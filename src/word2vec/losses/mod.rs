//! How a hidden vector predicts a target. Each loss has a table of output rows.

pub(super) mod alias;
mod all_outputs;
mod hierarchical;
mod negative_sampling;
pub mod noise;
mod one_vs_all;
mod softmax;

pub use hierarchical::HierarchicalSoftmax;
pub use negative_sampling::NegativeSampling;
pub use one_vs_all::{BinaryLoss, OneVsAll};
pub use softmax::Softmax;

use std::ops::Range;

use self::noise::Noise;
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::panel::{MAX_EXAMPLES, Panel};
use crate::math::kernels::window::{Window, WindowScratch};
use crate::math::prefetch::PrefetchQueue;
use crate::math::shared::Row;
use crate::math::simd::Kernel;
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::stability::MOST_PUSHES;
use crate::train::write_frequency::WriteFrequency;

/// What a loss sees of a batch.
pub struct Examples<'b> {
    pub kernel: Kernel,
    /// The loss adds each hidden vector's step to its gradient.
    pub panel: &'b mut Panel,
    /// Every example's targets, end to end, and where each one's end.
    pub targets: &'b [u32],
    pub ends: &'b [usize],
    /// What each target's output should be, unless all should be 1. Only the losses that score
    /// every output row read them.
    pub values: &'b [f32],
    pub rate: f32,
    pub trains_outputs: bool,
}

impl<'b> Examples<'b> {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Every target, after its example and before its value.
    pub fn valued_targets(&self) -> impl Iterator<Item = (usize, usize, f32)> + use<'b> {
        let Self { targets, ends, values, .. } = *self;
        (0..ends.len()).flat_map(move |example| {
            let start = if example == 0 { 0 } else { ends[example - 1] };
            (start..ends[example])
                .map(move |at| (example, targets[at] as usize, *values.get(at).unwrap_or(&1.0)))
        })
    }

    #[inline(always)]
    pub fn targets_of(&self, example: usize) -> &'b [u32] {
        let start = if example == 0 { 0 } else { self.ends[example - 1] };
        &self.targets[start..self.ends[example]]
    }
}

pub trait Loss: Send + Sync {
    /// The table of output rows, if a token of the corpus has these targets on average, and there
    /// are `batches` for each target.
    fn table(&self, targets: &WriteFrequency, batches: f64) -> Result<Table>;

    fn most_targets(&self) -> usize {
        MOST_PUSHES
    }

    /// The examples of a batch push an output row from one start.
    fn most_examples(&self, _targets_each: f64) -> usize {
        MAX_EXAMPLES
    }

    /// The loss as it trains windows in place, if it can.
    fn on_windows(&self) -> Option<&dyn WindowLoss> {
        None
    }

    /// The memory that the loss holds, and that it takes in each worker.
    fn bytes(&self) -> (usize, usize);

    /// Queues the rows that these targets will need.
    fn prefetch<'a>(
        &self,
        _targets: &[u32],
        _table: &RowStore<'a>,
        _queue: &mut PrefetchQueue<'a>,
    ) {
    }

    /// Takes one step on the output rows, adds to the examples' gradients, and returns the loss.
    fn train<'a>(
        &self,
        examples: &mut Examples,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) -> f32;
}

/// A loss that is a few logistic regressions for each target, which the window kernel can take.
pub trait WindowLoss: Send + Sync {
    /// Whether windows seldom have an output in common.
    fn keeps_apart(&self) -> bool {
        false
    }

    /// Adds the windows in which these inputs predict their target to `scratch`.
    fn add_windows<'a>(
        &self,
        predictions: &[Prediction],
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    );
}

/// Some places in a list of input rows, each of which is to predict the target.
pub type Prediction = (Range<usize>, u32);

/// The first part of `count`, when it is cut into the fewest even parts of at most `most`.
#[inline(always)]
pub fn even_part(count: usize, most: usize) -> usize {
    if count <= most {
        count
    } else {
        (count as u32).div_ceil((count as u32).div_ceil(most as u32)) as usize
    }
}

/// What a thread carries from batch to batch.
#[derive(Default)]
pub struct Scratch<'a> {
    pub queue: PrefetchQueue<'a>,
    pub noise: Noise<'a>,
    pub window: WindowScratch,
    pub windows: Vec<Window>,
    /// A batch's output rows, and their scores.
    pub outputs: Vec<Row<'a>>,
    pub cells: Vec<Line>,
}

#[derive(Clone, Debug)]
pub struct LossSettings {
    /// Noise words for each target; 0 turns negative sampling off.
    pub negative: usize,
    pub ns_exponent: f64,
    pub softmax: bool,
}

impl LossSettings {
    /// The losses over targets with these counts. A `tree` adds hierarchical softmax.
    pub fn build(&self, counts: &[u64], tree: &[[i64; 2]]) -> Result<Vec<Box<dyn Loss>>> {
        let mut losses: Vec<Box<dyn Loss>> = Vec::new();
        if self.negative > 0 {
            losses.push(Box::new(NegativeSampling::new(counts, self.negative, self.ns_exponent)?));
        }
        if self.softmax {
            losses.push(Box::new(Softmax { targets: counts.len() }));
        }
        if !tree.is_empty() || losses.is_empty() {
            losses.push(Box::new(HierarchicalSoftmax::new(tree)?));
        }
        Ok(losses)
    }
}
