//! An id stream as NumPy arrays, both ways.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::corpus::selection::Selection;
use crate::corpus::{IdStream, IdStreamView};
use crate::keys::Keys;
use crate::python::arrays::read_only;
use crate::python::supervise::supervise;

/// The stream's fields by name. Without `offsets`, the words are integers.
pub fn to_dict(py: Python<'_>, stream: IdStream, is_text: bool) -> PyResult<Bound<'_, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("words", stream.words.into_numpy(py))?;
    fields.set_item("offsets", is_text.then(|| stream.offsets.into_numpy(py)))?;
    fields.set_item("counts", stream.counts.into_numpy(py))?;
    fields.set_item("ids", read_only(py, stream.ids)?)?;
    fields.set_item("sentence_ends", read_only(py, stream.sentence_ends)?)?;
    fields.set_item("document_ends", read_only(py, stream.document_ends)?)?;
    fields.set_item("distinct", stream.distinct)?;
    fields.set_item("highest_count", stream.highest_count)?;
    fields.set_item("fingerprint", format!("{:016x}", stream.fingerprint))?;
    Ok(fields)
}

/// `keys` is bytes and offsets, and `ends` those of sentences and of documents.
#[pyfunction]
pub fn select_documents<'py>(
    py: Python<'py>,
    keys: (PyReadonlyArray1<u8>, Option<PyReadonlyArray1<u64>>),
    dropped_words: u64,
    ids: PyReadonlyArray1<u32>,
    ends: (PyReadonlyArray1<u64>, PyReadonlyArray1<u64>),
    documents: Option<PyReadonlyArray1<i64>>,
    temp_dir: PathBuf,
) -> PyResult<Bound<'py, PyDict>> {
    let offsets = keys.1.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
    let selection = Selection {
        keys: Keys { bytes: keys.0.as_slice()?, offsets },
        dropped_words,
        ids: ids.as_slice()?,
        sentence_ends: ends.0.as_slice()?,
        document_ends: ends.1.as_slice()?,
        documents: documents.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
    };
    let stream = supervise(py, 1, None, |pool| selection.encode(&temp_dir, pool))?;
    to_dict(py, stream, offsets.is_some())
}

/// The fields of an [`IdStreamView`], in order.
#[derive(FromPyObject)]
pub struct IdStreamArrays<'py>(
    PyReadonlyArray1<'py, u8>,
    PyReadonlyArray1<'py, u64>,
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, u64>,
    PyReadonlyArray1<'py, u64>,
);

impl IdStreamArrays<'_> {
    pub fn view(&self) -> PyResult<IdStreamView<'_>> {
        Ok(IdStreamView {
            words: self.0.as_slice()?,
            offsets: self.1.as_slice()?,
            counts: self.2.as_slice()?,
            ids: self.3.as_slice()?,
            sentence_ends: self.4.as_slice()?,
            document_ends: self.5.as_slice()?,
        })
    }
}
