//! The memory that a stage may use, and parallel work that keeps within it.

use std::path::Path;

use crate::error::Result;
use crate::parallel;

/// What one stage may use.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    /// Bytes for work in progress.
    pub working: usize,
    /// Bytes of the result that may stay in memory. A larger result is mapped from a file.
    pub resident: usize,
    pub temp_dir: &'a Path,
}

/// Runs `make` on the tasks in parallel, and gives the results to `take` in order. Tasks come with
/// the bytes that they may need, and those that run together need at most `working`.
pub fn map_in_batches<Task: Sync, Made: Send>(
    mut tasks: &[(Task, usize)],
    working: usize,
    make: impl Fn(&Task) -> Result<Made> + Sync,
    mut take: impl FnMut(Made) -> Result<()>,
) -> Result<()> {
    // Longer batches than this would balance no better, and only hold more memory.
    let longest = 8 * rayon::current_num_threads();
    while !tasks.is_empty() {
        let mut bytes = 0;
        let fitting = tasks.iter().take(longest).take_while(|(_, need)| {
            bytes += need;
            bytes <= working
        });
        let (batch, rest) = tasks.split_at(fitting.count().max(1));
        parallel::map(batch, |(task, _)| make(task))?.into_iter().try_for_each(&mut take)?;
        tasks = rest;
    }
    Ok(())
}
