//! Merging the replicas of a deterministic round, in an order that no timing can change.

use rayon::prelude::*;

use super::replica::RowStore;
use crate::error::Result;
use crate::math::kernels::rows::{copy, merge};
use crate::math::prefetch::prefetch_row;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::parallel;

const PREFETCH_AHEAD: usize = 6;

/// Each thread's copies of one table's rows, brought together row by row.
pub struct Versions<'s, 'a> {
    stores: Vec<&'s RowStore<'a>>,
    shards: Buffer<Buffer<(u32, u32, Row<'a>)>>,
}

impl<'s, 'a> Versions<'s, 'a> {
    /// This part can fail, and changes nothing.
    pub fn collect(stores: Vec<&'s RowStore<'a>>) -> Result<Self> {
        let shard = |shard: usize| {
            let lists = || stores.iter().map(|store| &store.shards()[shard]);
            let mut copies = Buffer::with_capacity(lists().map(Buffer::len).sum())?;
            for (list, thread) in lists().zip(0..) {
                copies.extend(list.iter().map(|&(index, row)| (index, thread, row)))?;
            }
            copies.sort_unstable_by_key(|&(index, thread, _)| {
                u64::from(index) << 32 | u64::from(thread)
            });
            Ok(copies)
        };
        Ok(Self { shards: parallel::map(0..stores[0].shards().len(), shard)?, stores })
    }

    pub fn merge_into_table(&self, kernel: Kernel, slack: f32) {
        let (table, leading) = (self.stores[0].shared, self.stores[0].leading);
        (0..leading).into_par_iter().for_each_init(Vec::new, |versions, index| {
            versions.clear();
            versions.extend(self.stores.iter().map(|store| store.local.row(index)));
            merge_versions(kernel, table, index, versions, slack);
        });
        self.shards.par_iter().for_each_init(Vec::new, |versions, copies| {
            let mut ahead = copies.iter().skip(PREFETCH_AHEAD);
            for same_row in copies.chunk_by(|a, b| a.0 == b.0) {
                for &(index, _, row) in ahead.by_ref().take(same_row.len()) {
                    prefetch_row(table.row(index as usize));
                    prefetch_row(row);
                }
                versions.clear();
                versions.extend(same_row.iter().map(|copy| copy.2));
                merge_versions(kernel, table, same_row[0].0 as usize, versions, slack);
            }
        });
    }
}

/// Merges versions of a row pairwise, as a balanced tree, and stores the result in it.
pub fn merge_versions(
    kernel: Kernel,
    table: SharedRows,
    index: usize,
    versions: &[Row],
    slack: f32,
) {
    let (row, mut gap) = (table.row(index), 1);
    while gap < versions.len() {
        for at in (0..versions.len() - gap).step_by(2 * gap) {
            merge(kernel, table.format(), [row, versions[at + gap], versions[at]], slack);
        }
        gap *= 2;
    }
    if let Some(&merged) = versions.first() {
        copy(kernel, merged, row);
    }
}
