//! Stochastic gradient descent on many threads, lock-free or deterministic, for any objective.

use super::objective::{Objective, Table};
use super::replica::Replica;
use super::rounds::{Round, Thread};
use super::schedule::{CHUNK_TOKENS, Schedule};
use super::tables::Tables;
use super::threads::Threads;
use super::{LossTotals, Trainer};
use crate::error::Result;
use crate::math::kernels::panel::Panel;
use crate::math::matrix::{Matrix, Unpadded};
use crate::math::random::Random;
use crate::math::simd::Kernel;
use crate::memory::{self, Buffer};
use crate::parallel::{self, ThreadPool};

/// Long enough to make the wait at its end negligible, short enough to checkpoint between.
const CHUNKS_PER_THREAD_AND_ROUND: usize = 48;
/// A round looks at one row of each packed table for every so many tokens.
const TOKENS_PER_WATCHED_ROW: usize = 128;

#[derive(Clone, Debug)]
pub struct SgdSettings {
    pub dim: usize,
    pub learning_rate: f64,
    pub min_learning_rate: f64,
    pub epochs: usize,
    pub seed: u64,
    pub workers: usize,
    pub deterministic: bool,
    /// Lock-free workers take a step each in turn, on one real thread. All are then in mid-task at
    /// once, as on a machine with that many cores, and yet the run can be repeated.
    pub in_turn: bool,
    /// Off, tables stay float32 even where packing would be faster.
    pub may_pack: bool,
}

impl SgdSettings {
    /// For an epoch of `tokens` tokens, and tables of `rows` rows in all.
    pub fn threads(&self, tokens: usize, rows: usize) -> Threads {
        Threads::plan(self.workers, self.deterministic, tokens, self.epochs, rows)
    }
}

fn worker_bytes(objective: &dyn Objective, dim: usize) -> usize {
    objective.bytes().1 + Panel::bytes(dim)
}

/// A run before its tables are made.
pub struct Plan {
    settings: SgdSettings,
    objective: Box<dyn Objective>,
    tables: Vec<Table>,
    threads: Threads,
}

impl Plan {
    pub fn new(settings: SgdSettings, objective: Box<dyn Objective>, tables: Vec<Table>) -> Self {
        let rows = tables.iter().map(|table| table.writes.0.len()).sum();
        let threads = settings.threads(objective.tokens(), rows);
        Self { settings, objective, tables, threads }
    }

    /// For an objective that trains this one beside its own examples.
    pub fn into_parts(self) -> (Box<dyn Objective>, Vec<Table>) {
        (self.objective, self.tables)
    }

    pub fn threads(&self) -> usize {
        self.threads.count
    }

    /// The memory that the tables will take, and that the rest of the run will.
    pub fn bytes(&self) -> (usize, usize) {
        let writes = || self.tables.iter().map(|table| &table.writes);
        let row_bytes = Matrix::row_bytes(self.settings.dim);
        // A copy is also listed in a hash map and, to merge it, in two shards.
        let copies: usize = writes().map(|table| self.threads.copied_rows(table)).sum();
        let (shared, per_worker) =
            (self.objective.bytes().0, worker_bytes(&*self.objective, self.settings.dim));
        let per_thread =
            copies * (row_bytes + 96) + self.objective.scratch_rows() * row_bytes + per_worker;
        let rows: usize = writes().map(|table| table.0.len()).sum();
        (rows.saturating_mul(row_bytes), shared + self.threads.count * per_thread)
    }

    pub fn start(self, kernel: Kernel) -> Result<Sgd> {
        let Self { settings, objective, tables: specs, threads } = self;
        let (dim, random) = (settings.dim, Random::new(settings.seed));
        let factor = if threads.deterministic { objective.rate_factor(threads.count) } else { 1.0 };
        let rates = factor * settings.learning_rate..factor * settings.min_learning_rate;
        let packing =
            objective.packing(kernel, rates.start.max(rates.end)).filter(|_| settings.may_pack);
        let tables = Tables::new(&specs, dim, packing, random.fork(0))?;
        let thread_memory = |_| {
            let replica = |Table { writes, .. }: &Table| {
                Replica::new((writes.0.len(), dim), threads.local_rows(writes), &threads)
            };
            let replicas = specs.iter().map(replica).collect::<Result<_>>()?;
            Ok((replicas, Matrix::zeros(objective.scratch_rows(), dim)?))
        };
        Ok(Sgd {
            thread_memory: (0..threads.count).map(thread_memory).collect::<Result<_>>()?,
            schedule: Schedule::new(objective.tokens(), settings.epochs, rates, random.fork(2)),
            facts: threads.facts(&specs.iter().map(|spec| &spec.writes).collect::<Vec<_>>()),
            pause: usize::MAX,
            kernel,
            settings,
            objective,
            threads,
            tables,
        })
    }
}

pub struct Sgd {
    kernel: Kernel,
    settings: SgdSettings,
    objective: Box<dyn Objective>,
    schedule: Schedule,
    threads: Threads,
    tables: Tables,
    /// Each thread's replicas and scratch rows.
    thread_memory: Vec<(Vec<Replica>, Matrix)>,
    facts: Vec<(&'static str, f64)>,
    /// No round goes past this step.
    pause: usize,
}

impl Trainer for Sgd {
    fn steps_per_epoch(&self) -> usize {
        self.schedule.chunks()
    }

    fn run_round(
        &mut self,
        pool: &ThreadPool,
        epoch: usize,
        step: usize,
    ) -> Result<(usize, LossTotals)> {
        self.schedule.begin(epoch)?;
        let round_tokens = self.threads.count * CHUNKS_PER_THREAD_AND_ROUND * CHUNK_TOKENS;
        let done = self.schedule.done(step * CHUNK_TOKENS);
        self.tables
            .choose_format(round_tokens / TOKENS_PER_WATCHED_ROW, done / TOKENS_PER_WATCHED_ROW);
        let (kernel, objective) = (self.kernel, &self.objective);
        // Workers grow their buffers as they go, where they cannot report a failure.
        memory::require(self.threads.count * worker_bytes(&**objective, self.settings.dim))?;
        let shared = self.tables.share();
        let (format, part) = (shared[shared.len() - 1].format(), self.threads.local_part(done));
        let mut threads = parallel::map(&mut self.thread_memory, |(replicas, scratch)| {
            let stores = replicas
                .iter_mut()
                .zip(&shared)
                .map(|(own, &all)| own.open(kernel, all).copying(part));
            Ok(Thread::new(
                objective.worker(kernel, scratch.share().in_format(format)),
                stores.collect(),
            ))
        })?;
        let round = Round {
            kernel,
            pool,
            schedule: &self.schedule,
            threads: self.threads,
            dim: self.settings.dim,
        };
        let last = self.schedule.chunks().min(self.pause);
        let end = last.min(step + threads.len() * CHUNKS_PER_THREAD_AND_ROUND);
        if self.threads.deterministic {
            // These threads meet often anyway, so short rounds cost them nothing.
            let end = end.min(step + self.schedule.chunks().div_ceil(8));
            return round.deterministic(&mut threads, step..end, last);
        }
        Ok((end, round.lock_free(&mut threads, step..end, self.settings.in_turn)?))
    }

    fn most_threads(&self) -> usize {
        self.threads.count
    }

    fn facts(&self) -> &[(&'static str, f64)] {
        &self.facts
    }

    fn pause_at(&mut self, step: usize) {
        self.pause = step;
    }

    fn tables(&mut self) -> &mut Vec<(&'static str, Matrix)> {
        self.tables.floats()
    }

    fn finish(&mut self) -> Result<Buffer<(&'static str, Unpadded)>> {
        // Unpacking takes more memory than training did.
        self.thread_memory.clear();
        self.tables.finish()
    }

    fn cannot_overflow(&self) -> bool {
        self.tables.is_packed()
    }
}
