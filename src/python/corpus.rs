//! Reading corpora.

mod columns;
mod encoder;
mod id_stream;
mod phrases;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use xxhash_rust::xxh3::Xxh3;

use super::attributes::{from_attributes, from_names};
use super::strings::{from_utf8, new_list};
use crate::corpus::MAX_TOKEN_BYTES;
use crate::corpus::tokenizer::{self, Boundary, Rule, Tokenizer};
use crate::keys::RawKeys;

from_names!(Rule, Boundary);
from_attributes! { Tokenizer { rule, lowercase, boundary, dictionary } }

#[pyfunction]
fn last_cut(text: PyReadonlyArray1<u8>, boundary: Boundary) -> PyResult<Option<usize>> {
    Ok(boundary.last_cut(text.as_slice()?))
}

#[pyfunction]
fn sentence_starts<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyList>> {
    new_list(py, tokenizer::sentence_starts(text).map(Ok))
}

#[pyfunction]
fn split_text<'py>(
    py: Python<'py>,
    text: &[u8],
    tokenizer: Tokenizer,
) -> PyResult<Bound<'py, PyList>> {
    let mut tokens = RawKeys::default();
    if tokenizer.split(text, &mut 0, &mut tokens)?.is_some() {
        return Err(PyValueError::new_err(format!(
            "a token is longer than {MAX_TOKEN_BYTES} bytes"
        )));
    }
    let tokens = tokens.view();
    new_list(py, (0..tokens.count()).map(|row| from_utf8(py, tokens.get(row)?)))
}

#[pyfunction]
fn is_utf8(text: PyReadonlyArray1<u8>) -> PyResult<bool> {
    Ok(simdutf8::basic::from_utf8(text.as_slice()?).is_ok())
}

#[pyfunction]
fn checksum(py: Python<'_>, arrays: Vec<PyReadonlyArray1<u8>>) -> PyResult<u64> {
    let mut hasher = Xxh3::new();
    for array in &arrays {
        for chunk in array.as_slice()?.chunks(1 << 24) {
            py.detach(|| hasher.update(chunk));
            py.check_signals()?;
        }
    }
    Ok(hasher.digest())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_TOKEN_BYTES", MAX_TOKEN_BYTES)?;
    module.add_class::<encoder::Encoder>()?;
    module.add_class::<phrases::PhraseTable>()?;
    module.add_function(wrap_pyfunction!(phrases::count_phrases, module)?)?;
    module.add_function(wrap_pyfunction!(checksum, module)?)?;
    module.add_function(wrap_pyfunction!(is_utf8, module)?)?;
    module.add_function(wrap_pyfunction!(last_cut, module)?)?;
    module.add_function(wrap_pyfunction!(sentence_starts, module)?)?;
    module.add_function(wrap_pyfunction!(id_stream::select_documents, module)?)?;
    module.add_function(wrap_pyfunction!(split_text, module)?)
}
