//! Hierarchical softmax: a target's probability is that of each turn on its path down a tree.

use super::{Examples, Loss, Prediction, Scratch, WindowLoss};
use crate::error::Result;
use crate::math::kernels::window::example::Outputs;
use crate::math::kernels::window::{MAX_OUTPUTS, Window};
use crate::math::prefetch::{PrefetchQueue, prefetch};
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::write_frequency::WriteFrequency;
use crate::word2vec::RowLists;
use crate::word2vec::tree::{LEFT, paths};

/// The first nodes of any path are in the cache already.
const CACHED_DEPTH: usize = 7;

pub struct HierarchicalSoftmax {
    paths: RowLists,
    nodes: usize,
}

impl HierarchicalSoftmax {
    pub fn new(tree: &[[i64; 2]]) -> Result<Self> {
        Ok(Self { paths: paths(tree)?, nodes: tree.len() })
    }
}

/// A left turn is a positive example.
#[inline(always)]
fn labels(path: &[u32]) -> u32 {
    path.iter().rev().fold(0, |labels, step| labels << 1 | (step / LEFT))
}

#[inline(always)]
fn nodes(path: &[u32]) -> impl Iterator<Item = u32> {
    path.iter().map(|step| step & !LEFT)
}

impl Loss for HierarchicalSoftmax {
    fn table(&self, targets: &WriteFrequency, _: f64) -> Result<Table> {
        let writes = targets.through(|target| nodes(self.paths.of(target)), self.nodes)?;
        Ok(Table { name: "nodes", radius: 0.0, writes })
    }

    fn on_windows(&self) -> Option<&dyn WindowLoss> {
        Some(self)
    }

    fn bytes(&self) -> (usize, usize) {
        (self.paths.bytes(), 0)
    }

    fn prefetch<'a>(&self, targets: &[u32], table: &RowStore<'a>, queue: &mut PrefetchQueue<'a>) {
        // In passes, so that the waits for memory overlap.
        targets.iter().for_each(|&target| prefetch(&self.paths.starts[target as usize]));
        targets.iter().for_each(|&target| prefetch(self.paths.of(target).as_ptr_range().end));
        for &target in targets {
            let deep = self.paths.of(target).get(CACHED_DEPTH..).unwrap_or_default();
            queue.extend(table.locate_each(nodes(deep)));
        }
    }

    fn train<'a>(
        &self,
        examples: &mut Examples,
        table: &mut RowStore<'a>,
        Scratch { window: scratch, outputs, queue, .. }: &mut Scratch<'a>,
    ) -> f32 {
        let &mut Examples { kernel, rate, trains_outputs, .. } = examples;
        for example in 0..examples.count() {
            for &target in examples.targets_of(example) {
                for path in self.paths.of(target).chunks(MAX_OUTPUTS) {
                    outputs.clear();
                    table.find(nodes(path), outputs);
                    let nodes = Outputs { rows: outputs, labels: labels(path), rate };
                    let example = (&mut *examples.panel, example);
                    nodes.train_example(kernel, example, trains_outputs, scratch, queue);
                }
            }
        }
        scratch.loss.take() as f32
    }
}

impl WindowLoss for HierarchicalSoftmax {
    fn add_windows<'a>(
        &self,
        predictions: &[Prediction],
        table: &mut RowStore<'a>,
        Scratch { outputs, windows, .. }: &mut Scratch<'a>,
    ) {
        for (inputs, target) in predictions {
            for path in self.paths.of(*target).chunks(MAX_OUTPUTS) {
                let (inputs, first) = (inputs.clone(), outputs.len());
                table.find(nodes(path), outputs);
                windows.push(Window {
                    inputs,
                    outputs: first..outputs.len(),
                    labels: labels(path),
                });
            }
        }
    }
}
