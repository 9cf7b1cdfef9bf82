//! The threads of one call, with its stop flag and its progress.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::memory::{self, Buffer};

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// A shorter call allocates too little to matter, and would be slowed by waiting for its threads.
const JOIN_AFTER: Duration = Duration::from_millis(2);

/// A pool of its own, because rayon's global pool hangs in a forked child.
pub struct ThreadPool {
    pool: rayon::ThreadPool,
    /// After `pool`, whose drop tells the threads to end.
    _threads: Joined,
    stopped: AtomicBool,
    done: AtomicU64,
    loss: AtomicU64,
}

/// Waits for threads to end. The next call's threads then take over their stacks and their arenas
/// of the allocator, where otherwise they might get new ones and leave the freed memory unused.
struct Joined {
    threads: Vec<JoinHandle<()>>,
    started: Instant,
}

impl Drop for Joined {
    fn drop(&mut self) {
        if self.started.elapsed() > JOIN_AFTER {
            self.threads.drain(..).for_each(|thread| drop(thread.join()));
        }
    }
}

impl ThreadPool {
    pub fn new(workers: usize) -> Result<Self> {
        let mut threads = Vec::new();
        let pool = ThreadPoolBuilder::new()
            .num_threads(workers.max(1))
            .spawn_handler(|thread| memory::spawn(|| thread.run()).map(|it| threads.push(it)))
            .build();
        Ok(Self {
            pool: pool
                .map_err(|why| Error::Memory(format!("cannot start {workers} threads: {why}")))?,
            _threads: Joined { threads, started: Instant::now() },
            stopped: AtomicBool::new(false),
            done: AtomicU64::new(0),
            loss: AtomicU64::new(f64::NAN.to_bits()),
        })
    }

    pub fn workers(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs `job` on the pool, so that rayon's iterators inside it use this pool's threads. The
    /// calling thread waits, and calls `watch` twenty times a second.
    ///
    /// It waits on a condition variable. A channel would park it, on macOS on a semaphore that
    /// does not survive `fork` (rust-lang/rust#102773).
    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send, mut watch: impl FnMut()) -> T {
        let (outcome, finished) = (Mutex::new(None), Condvar::new());
        let lock = || outcome.lock().expect("nothing panics under this lock");
        let outcome = self.pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let result = catch_unwind(AssertUnwindSafe(job));
                *lock() = Some(result);
                finished.notify_one();
            });
            loop {
                let waited = finished.wait_timeout_while(lock(), WATCH_EVERY, |it| it.is_none());
                let result = waited.expect("nothing panics under this lock").0.take();
                match result {
                    Some(result) => return result,
                    None => watch(),
                }
            }
        });
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Fails once the caller has asked to stop. Jobs check at least ten times a second.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Counts finished work for the progress bar. The counter is shared: call it once per chunk.
    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    pub fn show_loss(&self, loss: f64) {
        self.loss.store(loss.to_bits(), Relaxed);
    }

    /// The work done since the last call, and the latest loss.
    pub fn take_progress(&self) -> (u64, Option<f64>) {
        let loss = f64::from_bits(self.loss.load(Relaxed));
        (self.done.swap(0, Relaxed), (!loss.is_nan()).then_some(loss))
    }
}

/// Runs `job` on each item as a task of its own, on the present pool, and keeps the order.
///
/// rayon's iterators compile its scheduler anew for every closure, and this compiles it once. They
/// remain the better way where an item is too little work for a task.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Result<Buffer<R>> {
    let slots = Buffer::collect(items.into_iter().map(|item| Mutex::new((Some(item), None))))?;
    run_tasks(slots.len(), &|at| {
        let (item, result) = &mut *slots[at].lock().expect("each slot has one task");
        *result = item.take().map(&job).transpose()?;
        Ok(())
    })?;
    let mut results = Buffer::with_capacity(slots.len())?;
    results.extend(slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1))?;
    Ok(results)
}

pub fn for_each<T: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    map(items, job).map(drop)
}

fn run_tasks(count: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    (0..count).into_par_iter().with_max_len(1).try_for_each(task)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_keep_their_order_and_report_a_failure() {
        let pool = ThreadPool::new(3).unwrap();
        let squares = pool.run(|| map(0..100, |number| Ok(number * number)), || ()).unwrap();
        assert!(squares.into_iter().eq((0..100).map(|number| number * number)));
        let fail = |number| if number == 70 { Err(Error::Interrupted) } else { Ok(()) };
        assert!(pool.run(|| for_each(0..100, fail), || ()).is_err());
    }

    #[test]
    fn the_caller_watches_until_the_job_ends() {
        let pool = ThreadPool::new(1).unwrap();
        let job = || {
            while pool.check().is_ok() {
                std::thread::sleep(Duration::from_millis(1));
            }
            7
        };
        assert_eq!(pool.run(job, || pool.stop()), 7);
    }

    #[test]
    #[should_panic(expected = "in the job")]
    fn a_panic_reaches_the_caller() {
        ThreadPool::new(1).unwrap().run(|| panic!("in the job"), || ());
    }
}
