//! An id stream as NumPy arrays, both ways.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::corpus::selection::Selection;
use crate::corpus::{IdStream, IdStreamView};
use crate::python::arrays::{KeyArrays, read_only};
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

#[derive(FromPyObject)]
struct Vocabulary<'py> {
    counts: Option<PyReadonlyArray1<'py, i64>>,
}

#[derive(FromPyObject)]
pub struct IdStreamArrays<'py> {
    keys: KeyArrays<'py>,
    vocabulary: Vocabulary<'py>,
    ids: PyReadonlyArray1<'py, u32>,
    sentence_ends: PyReadonlyArray1<'py, u64>,
    document_ends: PyReadonlyArray1<'py, u64>,
}

impl IdStreamArrays<'_> {
    /// For phrases.
    pub fn view(&self) -> PyResult<IdStreamView<'_>> {
        let unfit = || PyTypeError::new_err("phrases need counted words");
        let keys = self.keys.view()?;
        Ok(IdStreamView {
            words: keys.bytes,
            offsets: keys.offsets.ok_or_else(unfit)?,
            counts: self.vocabulary.counts.as_ref().ok_or_else(unfit)?.as_slice()?,
            ids: self.ids.as_slice()?,
            sentence_ends: self.sentence_ends.as_slice()?,
            document_ends: self.document_ends.as_slice()?,
        })
    }
}

#[pyfunction]
#[pyo3(signature = (stream, documents, *, dropped_words, temp_dir))]
pub fn select_documents<'py>(
    py: Python<'py>,
    stream: IdStreamArrays<'py>,
    documents: Option<PyReadonlyArray1<i64>>,
    dropped_words: u64,
    temp_dir: PathBuf,
) -> PyResult<Bound<'py, PyDict>> {
    let keys = stream.keys.view()?;
    let selection = Selection {
        keys,
        dropped_words,
        ids: stream.ids.as_slice()?,
        sentence_ends: stream.sentence_ends.as_slice()?,
        document_ends: stream.document_ends.as_slice()?,
        documents: documents.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
    };
    let selected = supervise(py, 1, None, |pool| selection.encode(&temp_dir, pool))?;
    to_dict(py, selected, keys.offsets.is_some())
}
