//! Events in order, and walks on a graph.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::arrays::{int64, read_only};
use super::supervise::supervise;
use crate::items::graph::{Edges, Graph};
use crate::items::groups;
use crate::items::walks::Walker;

type Out<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
fn sort_events<'py>(
    py: Python<'py>,
    count: usize,
    group_of: PyReadonlyArray1<'py, u32>,
    #[pyo3(from_py_with = int64)] times: PyReadonlyArray1<'py, i64>,
) -> PyResult<Out<'py, i64>> {
    let (group_of, times) = (group_of.as_slice()?, times.as_slice()?);
    let order = supervise(py, 1, None, |pool| groups::sort_events(count, group_of, times, pool))?;
    Ok(order.into_numpy(py))
}

#[pyfunction]
fn random_walks<'py>(
    py: Python<'py>,
    graph: (usize, PyReadonlyArray1<'py, u32>, Option<PyReadonlyArray1<'py, f64>>, bool),
    origins: PyReadonlyArray1<'py, u32>,
    options: (usize, usize, f64, f64, u64),
    workers: usize,
    temp_dir: PathBuf,
    advance: Py<PyAny>,
) -> PyResult<(Out<'py, u32>, Out<'py, u64>)> {
    let edges = Edges {
        nodes: graph.0,
        ends: graph.1.as_slice()?.as_chunks().0,
        weights: graph.2.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
        directed: graph.3,
    };
    let ((length, per_node, p, q, seed), origins) = (options, origins.as_slice()?);
    let (ids, ends) = supervise(py, workers, Some(&advance), |pool| {
        let graph = &Graph::new(&edges, pool)?;
        Walker { graph, length, per_node, p, q, seed }.walk(origins, &temp_dir, pool)
    })?;
    Ok((read_only(py, ids)?, read_only(py, ends)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sort_events, module)?)?;
    module.add_function(wrap_pyfunction!(random_walks, module)?)
}
