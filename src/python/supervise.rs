//! Long calls: the GIL is released, and the calling thread wakes for signals and progress.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::Result;
use crate::parallel::ThreadPool;

/// What a call may use.
#[derive(FromPyObject)]
pub struct Resources {
    pub workers: usize,
    pub memory_limit: usize,
    pub temp_dir: PathBuf,
}

/// Runs `job` on a new pool of `workers` threads. `advance(amount, loss)` receives its progress.
/// An exception from a signal handler or from `advance` stops the job and is raised in its place.
pub fn supervise<T: Send>(
    py: Python<'_>,
    workers: usize,
    advance: Option<&Py<PyAny>>,
    job: impl FnOnce(&ThreadPool) -> Result<T> + Send,
) -> PyResult<T> {
    let pool = ThreadPool::new(workers)?;
    let report = |py: Python<'_>| {
        py.check_signals()?;
        advance.map_or(Ok(()), |advance| advance.call1(py, pool.take_progress()).map(drop))
    };
    let mut raised = None;
    let outcome = py.detach(|| {
        let watch = || {
            if raised.is_none() {
                raised = Python::attach(report).inspect_err(|_| pool.stop()).err();
            }
        };
        catch_unwind(AssertUnwindSafe(|| pool.run(|| job(&pool), watch)))
    });
    if let Some(exception) = raised {
        return Err(exception);
    }
    let value = outcome
        .map_err(|_| PyRuntimeError::new_err("a bug in wordvec_rs: see the message above"))??;
    report(py)?;
    Ok(value)
}
