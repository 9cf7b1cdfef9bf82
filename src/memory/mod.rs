//! Allocation that fails with [`Error::Memory`] where the standard library's would abort.
//!
//! Whatever grows with the input, or with the number of threads, is a [`Buffer`], a [`Map`] or a
//! `Matrix`. That alone would not do: after a large allocation has only just fitted, the next
//! small one (a message, a task, a thread's locals, a Python object) would abort. So under
//! `RLIMIT_DATA` or `RLIMIT_AS` a request is also refused if it would leave less than `HEADROOM`.

mod buffer;
mod held;
mod map;

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread::JoinHandle;

pub use self::buffer::Buffer;
pub use self::held::Held;
pub use self::map::Map;
use crate::error::{Error, Result};

#[cfg(target_os = "linux")]
const HEADROOM: usize = 8 << 20;
/// The process is measured once for this many bytes of requests, which keeps small ones cheap.
const MEASURE_EVERY: usize = 1 << 20;
const THREAD_STACK: usize = 2 << 20;

/// Bytes requested since the process was last found to have room.
static UNMEASURED: AtomicUsize = AtomicUsize::new(0);
/// Bytes that threads are about to allocate, which a measurement would miss.
static PENDING: AtomicUsize = AtomicUsize::new(0);

/// How many more bytes the resource limits allow, less the headroom. `None` without a limit.
#[cfg(target_os = "linux")]
pub fn available() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    use std::io::Read;

    // Each limit, with the field of statm that counts the pages held against it.
    let limits = [(Resource::As, 0), (Resource::Data, 5)];
    let rooms = limits.into_iter().filter_map(|(resource, field)| {
        let limit = usize::try_from(getrlimit(resource).current?).ok()?;
        // On the stack, since the heap may be full.
        let mut statm = [0; 256];
        let length = std::fs::File::open("/proc/self/statm").ok()?.read(&mut statm).ok()?;
        let pages = str::from_utf8(&statm[..length]).ok()?.split(' ').nth(field)?;
        let used = pages.parse::<usize>().ok()? * rustix::param::page_size();
        Some(limit.saturating_sub(used + HEADROOM))
    });
    rooms.min()
}

/// Only Linux holds mappings against these limits.
#[cfg(not(target_os = "linux"))]
pub fn available() -> Option<usize> {
    None
}

/// Calls `make`, which takes about `bytes` or fails, if there is room.
pub fn allocate<T, E>(bytes: usize, make: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    // More than any machine has, and little enough that the sums cannot overflow.
    let claim = bytes.min(usize::MAX >> 14);
    let pending = PENDING.fetch_add(claim, SeqCst) + claim;
    let is_due = UNMEASURED.fetch_add(claim.min(MEASURE_EVERY), SeqCst) + claim >= MEASURE_EVERY;
    let fits = !is_due || available().is_none_or(|room| pending <= room);
    if is_due && fits {
        UNMEASURED.store(0, SeqCst);
    }
    let made = fits.then(make).and_then(|made| made.ok());
    PENDING.fetch_sub(claim, SeqCst);
    made.ok_or_else(|| out_of_memory(bytes))
}

/// Checks for room before code that cannot report a failed allocation takes up to `bytes`.
pub fn require(bytes: usize) -> Result<()> {
    allocate(bytes, || Ok::<_, ()>(()))
}

/// Checks the outcome of mapping a file, which counts against `RLIMIT_AS` alone.
pub fn mapped<T>(mapping: Result<T>) -> Result<T> {
    match mapping {
        Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::OutOfMemory => {
            Err(Error::Memory("out of address space to map a temporary file (ulimit -v)".into()))
        }
        mapping => require(MEASURE_EVERY).and(mapping),
    }
}

#[cold]
fn out_of_memory(bytes: usize) -> Error {
    let size = (bytes as f64 / 1e6).max(0.1);
    let limit = available().map_or("", |_| " within this process's limit (ulimit -d or -v)");
    Error::Memory(format!("out of memory: cannot allocate {size:.1} MB more{limit}"))
}

/// Starts a thread if there is room for its stack.
pub fn spawn(run: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // A thread allocates as it starts, and the C library aborts if it cannot. So under a limit,
    // each has started before room is sought for the next.
    let started = available().map(|_| Arc::new(Barrier::new(2)));
    let signal = started.clone();
    let run = move || {
        signal.map(|barrier| barrier.wait());
        run();
    };
    let builder = std::thread::Builder::new().stack_size(THREAD_STACK);
    let thread = allocate(THREAD_STACK, || Ok::<_, ()>(builder.spawn(run)));
    let thread = thread.map_err(io::Error::other)??;
    started.map(|barrier| barrier.wait());
    Ok(thread)
}
