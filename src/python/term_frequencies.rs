//! Sums over the words of documents, and over the documents of words.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::formats::{Matrix, matrix_in, matrix_out};
use crate::corpus::term_frequencies::TermFrequencies;

#[derive(FromPyObject)]
struct Frequencies<'py>(
    #[pyo3(from_py_with = super::arrays::int64)] PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, u64>,
    bool,
);

impl Frequencies<'_> {
    fn view(&self) -> PyResult<TermFrequencies<'_>> {
        let (tokens, starts) = (self.0.as_slice()?, self.1.as_slice()?);
        Ok(TermFrequencies { tokens, starts, sublinear: self.2 })
    }
}

#[pyfunction]
fn sum_words<'py>(
    py: Python<'py>,
    frequencies: Frequencies<'py>,
    words: PyReadonlyArray2<'py, f32>,
) -> PyResult<Matrix<'py>> {
    let (frequencies, (words, dim)) = (frequencies.view()?, matrix_in(&words)?);
    matrix_out(py, py.detach(|| frequencies.sum_words(words, dim))?, dim)
}

#[pyfunction]
fn add_documents(
    py: Python<'_>,
    frequencies: Frequencies<'_>,
    documents: PyReadonlyArray2<'_, f32>,
    mut sums: PyReadwriteArray2<'_, f32>,
) -> PyResult<()> {
    let (frequencies, (documents, dim)) = (frequencies.view()?, matrix_in(&documents)?);
    if sums.shape()[1] != dim || !sums.is_c_contiguous() {
        return Err(PyValueError::new_err("the sums do not fit the documents"));
    }
    let sums = sums.as_slice_mut()?;
    Ok(py.detach(|| frequencies.add_documents(documents, dim, sums))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sum_words, module)?)?;
    module.add_function(wrap_pyfunction!(add_documents, module)?)
}
