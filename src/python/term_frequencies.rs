//! Sums over the words of documents and over the documents of words, and their inverted index.

use numpy::{
    PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Floats, hold, int64, matrix_in, matrix_out};
use super::attributes::from_attributes;
use super::supervise::supervise;
use crate::corpus::term_frequencies;
use crate::memory::Held;
use crate::search::Postings;

from_attributes! { Postings { starts, documents, counts, lengths } }

#[pyclass(frozen, module = "wordvec_rs._core")]
struct TermFrequencies {
    tokens: Held<i64>,
    starts: Held<u64>,
    sublinear: bool,
}

impl TermFrequencies {
    fn view(&self) -> term_frequencies::TermFrequencies<'_> {
        let Self { tokens, starts, sublinear } = self;
        term_frequencies::TermFrequencies { tokens, starts, sublinear: *sublinear }
    }
}

#[pymethods]
impl TermFrequencies {
    #[new]
    #[pyo3(signature = (tokens, starts, *, sublinear))]
    fn new(
        #[pyo3(from_py_with = int64)] tokens: PyReadonlyArray1<'_, i64>,
        starts: Held<u64>,
        sublinear: bool,
    ) -> PyResult<Self> {
        Ok(Self { tokens: hold(&tokens)?, starts, sublinear })
    }

    fn sum_words<'py>(&self, words: PyReadonlyArray2<'py, f32>) -> PyResult<Floats<'py>> {
        let (py, (words, dim)) = (words.py(), matrix_in(&words)?);
        matrix_out(py, py.detach(|| self.view().sum_words(words, dim))?, dim)
    }

    fn count_documents(&self, mut counts: PyReadwriteArray1<'_, u64>) -> PyResult<()> {
        let (py, counts) = (counts.py(), counts.as_slice_mut()?);
        Ok(py.detach(|| self.view().count_documents(counts))?)
    }

    fn list_documents(
        &self,
        first: u32,
        mut next: PyReadwriteArray1<'_, u64>,
        mut documents: PyReadwriteArray1<'_, u32>,
        mut counts: PyReadwriteArray1<'_, u16>,
    ) -> PyResult<()> {
        let (py, next) = (next.py(), next.as_slice_mut()?);
        let (documents, counts) = (documents.as_slice_mut()?, counts.as_slice_mut()?);
        Ok(py.detach(|| self.view().list_documents(first, next, documents, counts))?)
    }

    fn add_documents(
        &self,
        documents: PyReadonlyArray2<'_, f32>,
        mut sums: PyReadwriteArray2<'_, f32>,
    ) -> PyResult<()> {
        let (py, (documents, dim)) = (documents.py(), matrix_in(&documents)?);
        if sums.shape()[1] != dim || !sums.is_c_contiguous() {
            return Err(PyValueError::new_err("the sums do not fit the documents"));
        }
        let sums = sums.as_slice_mut()?;
        Ok(py.detach(|| self.view().add_documents(documents, dim, sums))?)
    }
}

#[pyfunction]
fn bm25(py: Python<'_>, postings: Postings, queries: Vec<Vec<Vec<usize>>>) -> PyResult<Floats<'_>> {
    matrix_out(py, py.detach(|| postings.bm25(&queries))?, postings.lengths.len())
}

#[pyfunction]
fn random_signs(py: Python<'_>, labels: Held<u32>, dim: usize, seed: u64) -> PyResult<Floats<'_>> {
    matrix_out(py, py.detach(|| crate::contrastive::random_signs(&labels, dim, seed))?, dim)
}

#[pyfunction]
fn near_copies(
    py: Python<'_>,
    postings: Postings,
    threshold: f32,
    workers: usize,
) -> PyResult<Array<'_, u32>> {
    Ok(supervise(py, workers, None, |pool| postings.near_copies(threshold, pool))?.into_numpy(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(bm25, module)?)?;
    module.add_function(wrap_pyfunction!(random_signs, module)?)?;
    module.add_function(wrap_pyfunction!(near_copies, module)?)?;
    module.add_class::<TermFrequencies>()
}
