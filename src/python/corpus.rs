//! Reading corpora.

mod encoded;
mod phrases;
mod reader;
mod strings;
mod zstandard;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use xxhash_rust::xxh3::Xxh3;

use crate::corpus::MAX_TOKEN_BYTES;
use crate::corpus::text::{self, Tokenizer};

#[pyfunction]
fn last_token_end(text: PyReadonlyArray1<u8>) -> PyResult<Option<usize>> {
    Ok(text::last_token_end(text.as_slice()?))
}

#[pyfunction]
fn split_text<'py>(
    py: Python<'py>,
    text: &[u8],
    words: bool,
    lowercase: bool,
) -> PyResult<Vec<Bound<'py, PyString>>> {
    let mut tokens = Vec::new();
    Tokenizer { words, lowercase, breaks: 0 }.split(text, &mut tokens).map_err(|_| {
        PyValueError::new_err(format!("a token is longer than {MAX_TOKEN_BYTES} bytes"))
    })?;
    tokens.iter().map(|token| strings::from_utf8(py, token)).collect()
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
    module.add_class::<encoded::Encoded>()?;
    module.add_class::<phrases::PhraseTable>()?;
    module.add_class::<reader::CorpusReader>()?;
    module.add_class::<zstandard::ZstdDecoder>()?;
    module.add_function(wrap_pyfunction!(phrases::count_phrases, module)?)?;
    module.add_function(wrap_pyfunction!(checksum, module)?)?;
    module.add_function(wrap_pyfunction!(is_utf8, module)?)?;
    module.add_function(wrap_pyfunction!(last_token_end, module)?)?;
    module.add_function(wrap_pyfunction!(split_text, module)?)
}
