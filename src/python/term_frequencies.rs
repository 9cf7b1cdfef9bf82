//! Sums over the words of documents, and over the documents of words.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Floats, hold, int64, matrix_in, matrix_out};
use crate::corpus::term_frequencies;
use crate::memory::Held;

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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<TermFrequencies>()
}
