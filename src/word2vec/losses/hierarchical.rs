//! Hierarchical softmax: a target's probability is that of each turn on its path down a tree.

use super::{Examples, Loss, Scratch, WindowLoss, Windows, even_part};
use crate::error::Result;
use crate::math::kernels::window::{self, MAX_OUTPUTS};
use crate::math::prefetch::{PrefetchQueue, prefetch};
use crate::math::shared::Row;
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::stability::MOST_TARGETS_AT_THE_ROOT;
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
        Scratch { pairs, queue, .. }: &mut Scratch<'a>,
    ) -> f32 {
        let &mut Examples { kernel, rate, trains_outputs, .. } = examples;
        let (mut loss, mut pending) = (0.0, 0);
        pairs.clear();
        for example in 0..examples.count() {
            for &target in examples.targets_of(example) {
                let path = self.paths.of(target);
                table.find(nodes(path), &mut pairs.outputs);
                pairs.labels.extend(path.iter().map(|step| (step / LEFT) as f32));
                pending += 1;
            }
            pairs.end_example(example);
            if pending >= MOST_TARGETS_AT_THE_ROOT || example + 1 == examples.count() {
                loss += pairs.score(kernel, examples.panel, rate, queue);
                pairs.update(kernel, examples.panel, trains_outputs, queue);
                pairs.clear();
                pending = 0;
            }
        }
        loss
    }
}

impl WindowLoss for HierarchicalSoftmax {
    fn train_windows<'a>(
        &self,
        windows: &mut Windows,
        table: &mut RowStore<'a>,
        scratch: &mut Scratch<'a>,
    ) {
        let (Scratch { window, queue, .. }, kernel) = (scratch, windows.kernel);
        let (most, rate) = (window::most_outputs(kernel), windows.rate);
        let mut rows = [Row::EMPTY; MAX_OUTPUTS];
        windows.for_each(|inputs, target, _| {
            let path = self.paths.of(target);
            for steps in path.chunks(even_part(path.len(), most).max(1)) {
                let mut labels = 0;
                for (at, step) in steps.iter().enumerate() {
                    rows[at] = table.row(step & !LEFT);
                    labels |= (step / LEFT) << at;
                }
                window::train(kernel, inputs, &rows[..steps.len()], labels, rate, window, queue);
            }
        });
    }
}
