//! Counting co-occurrences, and multiplying sparse matrices.

use std::path::PathBuf;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arrays::{Array, Floats, matrix_out, read_only, rows_of};
use super::supervise::supervise;
use crate::cooccurrence::budget;
use crate::cooccurrence::context::Context;
use crate::cooccurrence::count;
use crate::cooccurrence::products::{WIDTH, product, transposed_product};
use crate::cooccurrence::sparse::{self, SparseMatrix, SparseView};
use crate::cooccurrence::tokens::Tokens;
use crate::word2vec::Stream;

type In<'py, T> = PyReadonlyArray1<'py, T>;
/// The fields of [`Cells`].
type CountsOut<'py> = (Array<'py, u64>, Array<'py, u32>, Array<'py, f32>);

#[derive(FromPyObject)]
pub struct Budget {
    pub workers: usize,
    working: usize,
    resident: usize,
    temp_dir: PathBuf,
}

impl Budget {
    pub fn view(&self) -> budget::Budget<'_> {
        budget::Budget { working: self.working, resident: self.resident, temp_dir: &self.temp_dir }
    }
}

fn to_arrays(py: Python<'_>, counts: SparseMatrix<f32>) -> PyResult<CountsOut<'_>> {
    Ok((
        counts.starts.into_numpy(py),
        read_only(py, counts.columns)?,
        read_only(py, counts.values)?,
    ))
}

#[derive(FromPyObject)]
pub struct Cells<'py> {
    starts: In<'py, u64>,
    columns: In<'py, u32>,
    values: In<'py, f32>,
}

impl Cells<'_> {
    pub fn view(&self) -> PyResult<SparseView<'_, f32>> {
        Ok(SparseView {
            starts: self.starts.as_slice()?,
            columns: self.columns.as_slice()?,
            values: self.values.as_slice()?,
        })
    }
}

#[derive(FromPyObject)]
struct Window {
    radius: usize,
    left: bool,
    right: bool,
}

#[pyfunction]
#[pyo3(signature = (stream, *, words, window, budget, advance))]
fn count_cooccurrences(
    py: Python<'_>,
    stream: Stream,
    words: usize,
    window: Option<Window>,
    budget: Budget,
    advance: Py<PyAny>,
) -> PyResult<CountsOut<'_>> {
    let Stream { ids, sentence_ends, rows } = &stream;
    let corpus = Tokens { ids, sentence_ends, rows, words };
    let context = window.map_or(Ok(Context::Sentence), |Window { radius, left, right }| {
        Context::window(radius, left, right)
    })?;
    let job = |pool: &_| count::count(pool, corpus, &context, budget.view());
    to_arrays(py, supervise(py, budget.workers, Some(&advance), job)?)
}

#[pyfunction]
fn segment_length(tokens: usize, sentences: usize, working: usize) -> usize {
    count::segment_length(tokens, sentences, working)
}

#[pyfunction]
fn reindex_cooccurrences<'py>(
    py: Python<'py>,
    counts: Cells<'py>,
    places: In<'py, u32>,
    words: usize,
    budget: Budget,
) -> PyResult<CountsOut<'py>> {
    let (counts, places) = (counts.view()?, places.as_slice()?);
    let job = |pool: &_| sparse::reindex(pool, counts, places, words, budget.view());
    to_arrays(py, supervise(py, budget.workers, None, job)?)
}

#[pyfunction]
#[pyo3(signature = (cells, dense, workers, transposed_rows=None))]
fn sparse_product<'py>(
    cells: Cells<'py>,
    dense: PyReadonlyArray2<'py, f32>,
    workers: usize,
    transposed_rows: Option<usize>,
) -> PyResult<Floats<'py>> {
    let (matrix, lines) = (cells.view()?, rows_of(&dense, WIDTH)?.as_chunks().0);
    let result = supervise(dense.py(), workers, None, |pool| match transposed_rows {
        Some(columns) => transposed_product(pool, matrix, lines, columns),
        None => product(pool, matrix, lines),
    })?;
    matrix_out(dense.py(), result, WIDTH)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(count_cooccurrences, module)?)?;
    module.add_function(wrap_pyfunction!(sparse_product, module)?)?;
    module.add_function(wrap_pyfunction!(segment_length, module)?)?;
    module.add_function(wrap_pyfunction!(reindex_cooccurrences, module)?)
}
