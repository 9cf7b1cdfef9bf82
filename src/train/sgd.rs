//! Stochastic gradient descent on many threads, lock-free or deterministic, for any objective.

use std::mem::replace;

use super::objective::{Objective, Table};
use super::replica::Replica;
use super::rounds::{Round, Thread};
use super::schedule::Schedule;
use super::threads::Threads;
use super::{LossTotals, Trainer};
use crate::error::Result;
use crate::math::kernels::composed::set_packed;
use crate::math::kernels::panel::Panel;
use crate::math::matrix::Matrix;
use crate::math::random::Random;
use crate::math::simd::Kernel;
use crate::memory;
use crate::parallel::{self, ThreadPool};

/// Long enough to make the wait at its end negligible, short enough to checkpoint between.
const CHUNKS_PER_THREAD_AND_ROUND: usize = 48;
/// Tables of fewer floats are too near the size of the cache to gain by packing.
const LEAST_PACKED_FLOATS: usize = 1 << 20;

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
        let table = |(spec, label): (&Table, u64)| {
            let rows = spec.writes.0.len();
            let matrix = match spec.radius {
                0.0 => Matrix::zeros(rows, dim),
                radius => Matrix::uniform(rows, dim, radius, random.fork(0).fork(label)),
            };
            Ok((spec.name, matrix?))
        };
        let tables: Vec<_> = specs.iter().zip(0..).map(table).collect::<Result<_>>()?;
        let local_rows: Vec<_> =
            specs.iter().map(|spec| threads.local_rows(&spec.writes)).collect();
        let packable = &tables[..objective.packable_tables()];
        let floats: usize = packable.iter().map(|table| table.1.padded().len()).sum();
        let packs = floats >= LEAST_PACKED_FLOATS && !threads.deterministic;
        let first_packed = if packs { local_rows[..packable.len()].to_vec() } else { Vec::new() };
        let thread_memory = |_| {
            let replicas = tables.iter().zip(&local_rows);
            let replicas = replicas.map(|(table, &rows)| Replica::new(&table.1, rows, &threads));
            let mut replicas: Vec<_> = replicas.collect::<Result<_>>()?;
            replicas[..first_packed.len()].iter_mut().for_each(|replica| replica.is_packed = true);
            Ok((replicas, Matrix::zeros(objective.scratch_rows(), dim)?))
        };
        let factor = if threads.deterministic { objective.rate_factor(threads.count) } else { 1.0 };
        let rates = factor * settings.learning_rate..factor * settings.min_learning_rate;
        Ok(Sgd {
            thread_memory: (0..threads.count).map(thread_memory).collect::<Result<_>>()?,
            schedule: Schedule::new(objective.tokens(), settings.epochs, rates, random.fork(2)),
            facts: threads.facts(&specs.iter().map(|spec| &spec.writes).collect::<Vec<_>>()),
            pause: usize::MAX,
            first_packed,
            is_packed: false,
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
    tables: Vec<(&'static str, Matrix)>,
    /// Each thread's replicas and scratch rows.
    thread_memory: Vec<(Vec<Replica>, Matrix)>,
    facts: Vec<(&'static str, f64)>,
    /// No round goes past this step.
    pause: usize,
    /// For each table that is packed while it is trained, from which row.
    first_packed: Vec<usize>,
    is_packed: bool,
}

impl Sgd {
    fn set_packed(&mut self, packs: bool) {
        if replace(&mut self.is_packed, packs) != packs {
            for ((_, table), &first) in self.tables.iter_mut().zip(&self.first_packed) {
                let rows = first..table.rows();
                set_packed(self.kernel, table.share(), rows, packs);
            }
        }
    }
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
        self.set_packed(true);
        let (kernel, objective) = (self.kernel, &self.objective);
        // Workers grow their buffers as they go, where they cannot report a failure.
        memory::require(self.threads.count * worker_bytes(&**objective, self.settings.dim))?;
        let shared: Vec<_> = self.tables.iter_mut().map(|table| table.1.share()).collect();
        let mut threads = parallel::map(&mut self.thread_memory, |(replicas, scratch)| {
            let stores = replicas.iter_mut().zip(&shared).map(|(own, &all)| own.open(kernel, all));
            Ok(Thread::new(objective.worker(kernel, scratch.share()), stores.collect()))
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
        self.set_packed(false);
        &mut self.tables
    }
}
