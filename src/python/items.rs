//! Events in order, and walks on a graph.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::{Array, int64, read_only};
use super::supervise::{Resources, supervise};
use crate::items::graph::{Edges, Graph};
use crate::items::groups;
use crate::items::walks::Walker;

#[pyfunction]
fn sort_events<'py>(
    py: Python<'py>,
    count: usize,
    group_of: PyReadonlyArray1<'py, u32>,
    #[pyo3(from_py_with = int64)] times: PyReadonlyArray1<'py, i64>,
) -> PyResult<Array<'py, i64>> {
    let (group_of, times) = (group_of.as_slice()?, times.as_slice()?);
    let order = supervise(py, 1, None, |pool| groups::sort_events(count, group_of, times, pool))?;
    Ok(order.into_numpy(py))
}

#[derive(FromPyObject)]
struct EdgeArrays<'py> {
    nodes: usize,
    ends: PyReadonlyArray1<'py, u32>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    directed: bool,
}

#[derive(FromPyObject)]
struct WalkOptions {
    length: usize,
    per_node: usize,
    p: f64,
    q: f64,
    seed: u64,
}

#[pyfunction]
fn random_walks<'py>(
    edges: EdgeArrays<'py>,
    origins: PyReadonlyArray1<'py, u32>,
    options: WalkOptions,
    resources: Resources,
    advance: Py<PyAny>,
) -> PyResult<(Array<'py, u32>, Array<'py, u64>)> {
    let edges = Edges {
        nodes: edges.nodes,
        ends: edges.ends.as_slice()?.as_chunks().0,
        weights: edges.weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
        directed: edges.directed,
    };
    let (py, origins) = (origins.py(), origins.as_slice()?);
    let WalkOptions { length, per_node, p, q, seed } = options;
    let (ids, ends) = supervise(py, resources.workers, Some(&advance), |pool| {
        let graph = &Graph::new(&edges, pool)?;
        Walker { graph, length, per_node, p, q, seed }.walk(origins, &resources.temp_dir, pool)
    })?;
    Ok((read_only(py, ids)?, read_only(py, ends)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sort_events, module)?)?;
    module.add_function(wrap_pyfunction!(random_walks, module)?)
}
