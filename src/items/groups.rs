//! Values sorted within numbered groups: the events of each user, or the edges of each node.

use bytemuck::Zeroable;

use crate::error::{Error, Result};
use crate::memory::Buffer;
use crate::parallel::ThreadPool;

const CHECK_EVERY: usize = 1 << 16;

/// Group g is `values[starts[g]..starts[g + 1]]`, in rising order.
pub struct Groups<T> {
    pub starts: Buffer<usize>,
    pub values: Buffer<T>,
}

impl<T: Zeroable + Ord> Groups<T> {
    /// A counting sort by group, then a sort of each group.
    pub fn new(
        groups: usize,
        entries: impl Iterator<Item = (u32, T)> + Clone,
        pool: &ThreadPool,
    ) -> Result<Self> {
        // Counted two places on, so that filling group g moves `starts[g + 1]` to its end.
        let mut starts = Buffer::<usize>::zeros(groups + 2)?;
        for (group, _) in entries.clone() {
            let unknown = || Error::Invalid(format!("{group} is not a number below {groups}"));
            *starts.get_mut(group as usize + 2).ok_or_else(unknown)? += 1;
        }
        for group in 1..starts.len() {
            starts[group] += starts[group - 1];
        }
        let mut values = Buffer::<T>::zeros(starts[groups + 1])?;
        for (done, (group, value)) in entries.enumerate() {
            if done % CHECK_EVERY == 0 {
                pool.check()?;
            }
            let next = &mut starts[group as usize + 1];
            values[*next] = value;
            *next += 1;
        }
        starts.pop();
        for bounds in starts.windows(2) {
            pool.check()?;
            values[bounds[0]..bounds[1]].sort_unstable();
        }
        Ok(Self { starts, values })
    }
}

/// The positions of events by group, then by time. Ties keep their order.
pub fn sort_events(
    groups: usize,
    group_of: &[u32],
    times: &[i64],
    pool: &ThreadPool,
) -> Result<Buffer<i64>> {
    let events = group_of.iter().zip(times).enumerate();
    let entries = events.map(|(position, (&group, &time))| (group, [time, position as i64]));
    Buffer::collect(Groups::new(groups, entries, pool)?.values.iter().map(|event| event[1]))
}
