//! Hierarchical softmax: a target's probability is that of each turn on its path down a tree.

use super::{Examples, Loss, Scratch, Window, WindowLoss};
use crate::error::Result;
use crate::math::kernels::window::{MAX_OUTPUTS, Outputs};
use crate::math::prefetch::{PrefetchQueue, prefetch};
use crate::math::shared::Row;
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

    /// Visits the nodes on a target's path. A left turn is a positive example.
    #[inline(always)]
    fn along_path(
        &self,
        target: u32,
        rate: f32,
        table: &mut RowStore,
        mut visit: impl FnMut(Outputs),
    ) {
        let mut rows = [Row::EMPTY; MAX_OUTPUTS];
        for steps in self.paths.of(target).chunks(MAX_OUTPUTS) {
            let mut labels = 0;
            for (at, step) in steps.iter().enumerate() {
                rows[at] = table.row(step & !LEFT);
                labels |= (step / LEFT) << at;
            }
            visit(Outputs { rows: &rows[..steps.len()], labels, bias: 0.0, rate });
        }
    }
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
        Scratch { window: scratch, queue, .. }: &mut Scratch<'a>,
    ) -> f32 {
        let &mut Examples { kernel, rate, trains_outputs, .. } = examples;
        for example in 0..examples.count() {
            for &target in examples.targets_of(example) {
                self.along_path(target, rate, table, |nodes| {
                    let example = (&mut *examples.panel, example);
                    nodes.train_example(kernel, example, trains_outputs, scratch, queue)
                });
            }
        }
        scratch.loss.take() as f32
    }
}

impl WindowLoss for HierarchicalSoftmax {
    fn train_window<'a>(
        &self,
        window: Window,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) {
        self.along_path(window.target, window.rate, table, |nodes| {
            nodes.train(window.kernel, window.inputs, &mut scratch.window, &mut scratch.queue)
        });
    }
}
