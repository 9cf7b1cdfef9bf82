//! How threads share out a round's chunks, and when they merge what they have learned.

use std::mem::take;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::LossTotals;
use super::merge::Versions;
use super::objective::Worker;
use super::replica::RowStore;
use super::schedule::{CHUNK_TOKENS, Schedule};
use super::stability::merge_slack;
use super::threads::Threads;
use crate::error::{Error, Result};
use crate::math::simd::Kernel;
use crate::parallel::{self, ThreadPool};

/// Lock-free threads take ever smaller tasks as a round ends, so that none is left waiting.
const SMALLEST_TASK: usize = CHUNK_TOKENS / 8;

/// Threads lie side by side, and must not share a cache line.
#[repr(align(128))]
pub struct Thread<'a> {
    worker: Box<dyn Worker<'a> + 'a>,
    tables: Vec<RowStore<'a>>,
    /// The places that the thread has taken and not begun.
    places: Range<usize>,
    /// Tokens left in the present task, and tokens trained since the last merge.
    left: usize,
    unmerged: usize,
    totals: LossTotals,
}

impl<'a> Thread<'a> {
    pub fn new(worker: Box<dyn Worker<'a> + 'a>, tables: Vec<RowStore<'a>>) -> Self {
        Self { worker, tables, places: 0..0, left: 0, unmerged: 0, totals: LossTotals::default() }
    }

    fn is_idle(&self) -> bool {
        self.left == 0 && self.places.is_empty()
    }

    fn step(&mut self, round: &Round) -> Result<()> {
        round.pool.check()?;
        if self.left == 0 {
            let task = round.schedule.take_task(&mut self.places);
            self.left = task.tokens.len();
            round.pool.advance(self.left as u64);
            return if self.left == 0 {
                Ok(())
            } else {
                self.worker.start(&task, &mut self.tables)
            };
        }
        let left = self.worker.step(&mut self.tables, &mut self.totals).min(self.left);
        (self.unmerged, self.left) = (self.unmerged + self.left - left, left);
        self.tables.iter_mut().try_for_each(RowStore::check)
    }

    fn refresh(&mut self) {
        self.tables.iter_mut().for_each(RowStore::refresh);
    }
}

pub struct Round<'r> {
    pub kernel: Kernel,
    pub pool: &'r ThreadPool,
    pub schedule: &'r Schedule,
    pub threads: Threads,
    pub dim: usize,
}

impl Round<'_> {
    /// Each thread takes the next free task, and publishes its local rows when they are due.
    pub fn lock_free(
        &self,
        threads: &mut [Thread],
        steps: Range<usize>,
        in_turn: bool,
    ) -> Result<LossTotals> {
        let (next, end) = (AtomicUsize::new(steps.start * CHUNK_TOKENS), steps.end * CHUNK_TOKENS);
        let task_end = |start: usize| {
            let share = ((end - start) / (2 * self.threads.count - 1)).max(SMALLEST_TASK);
            (start + (1 << share.ilog2())).min((start + 1).next_multiple_of(CHUNK_TOKENS))
        };
        // Takes one step, and says whether there are more.
        let step = |thread: &mut Thread| -> Result<bool> {
            let mut finished = false;
            if thread.is_idle() {
                match next.fetch_update(Relaxed, Relaxed, |at| (at < end).then(|| task_end(at))) {
                    Ok(start) => thread.places = start..task_end(start),
                    Err(_) => finished = true,
                }
            }
            if !finished {
                thread.step(self)?;
            }
            let place = thread.places.start;
            let period = if finished { 1 } else { self.threads.period(self.schedule.done(place)) };
            if thread.unmerged >= period {
                thread.tables.iter().for_each(|table| table.publish(self.slack(place)));
                thread.unmerged = 0;
            }
            Ok(!finished)
        };
        if in_turn {
            threads.iter_mut().for_each(Thread::refresh);
            while threads.iter_mut().try_fold(false, |more, t| step(t).map(|own| more | own))? {}
        } else {
            parallel::for_each(&mut *threads, |thread| {
                thread.refresh();
                while step(thread)? {}
                Ok(())
            })?;
        }
        Ok(threads.iter().map(|thread| thread.totals).sum())
    }

    /// Threads take equal shares of a few chunks, and then all merge, until `steps` are done. Where
    /// they merge depends on the epoch and the step alone, so a resumed run gives the same bits.
    pub fn deterministic(
        &self,
        threads: &mut [Thread],
        steps: Range<usize>,
        last: usize,
    ) -> Result<(usize, LossTotals)> {
        let (mut step, mut totals) = (steps.start, LossTotals::default());
        while step < steps.end {
            let period = self.threads.period(self.schedule.done(step * CHUNK_TOKENS));
            let end = last.min(step + (period * threads.len() / CHUNK_TOKENS).max(1));
            match self.train_apart(threads, step * CHUNK_TOKENS..end * CHUNK_TOKENS) {
                Ok(()) => totals += threads.iter_mut().map(|thread| take(&mut thread.totals)).sum(),
                Err(Error::Interrupted) if step > steps.start => break,
                Err(error) => return Err(error),
            }
            step = end;
        }
        Ok((step, totals))
    }

    /// If this fails, the tables are as they were.
    fn train_apart(&self, threads: &mut [Thread], places: Range<usize>) -> Result<()> {
        let bound = |nth: usize| places.start + nth * places.len() / self.threads.count;
        parallel::for_each(threads.iter_mut().enumerate(), |(nth, thread)| {
            thread.refresh();
            thread.places = bound(nth)..bound(nth + 1);
            while !thread.is_idle() {
                thread.step(self)?;
            }
            Ok(())
        })?;
        let versions = (0..threads[0].tables.len()).map(|table| {
            Versions::collect(threads.iter().map(|thread| &thread.tables[table]).collect())
        });
        let (versions, slack) = (versions.collect::<Result<Vec<_>>>()?, self.slack(places.start));
        versions.par_iter().for_each(|table| table.merge_into_table(self.kernel, slack));
        Ok(())
    }

    fn slack(&self, place: usize) -> f32 {
        merge_slack(self.schedule.learning_rate(place), self.dim)
    }
}
