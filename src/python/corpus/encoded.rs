//! A finished corpus, as NumPy arrays.

use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::corpus::encoder;
use crate::corpus::scratch::Sealed;

#[pyclass(frozen, get_all, module = "wordvec_rs._core")]
pub struct Encoded {
    is_text: bool,
    words: Py<PyArray1<u8>>,
    offsets: Py<PyArray1<u64>>,
    counts: Py<PyArray1<i64>>,
    ids: Py<PyArray1<u32>>,
    sentence_ends: Py<PyArray1<u64>>,
    distinct: u64,
    highest_count: u64,
    fingerprint: u64,
}

impl Encoded {
    pub fn new(py: Python<'_>, encoded: encoder::Encoded, is_text: bool) -> PyResult<Self> {
        Ok(Self {
            is_text,
            words: PyArray1::from_vec(py, encoded.words).unbind(),
            offsets: PyArray1::from_vec(py, encoded.offsets).unbind(),
            counts: PyArray1::from_vec(py, encoded.counts).unbind(),
            ids: read_only_array(py, encoded.ids)?,
            sentence_ends: read_only_array(py, encoded.ends)?,
            distinct: encoded.distinct,
            highest_count: encoded.highest_count,
            fingerprint: encoded.fingerprint,
        })
    }
}

/// Keeps a stream's memory alive as the `base` of its array.
#[pyclass(frozen, module = "wordvec_rs._core")]
struct StreamMemory(Sealed);

#[allow(unsafe_code)]
fn read_only_array<T: Element + bytemuck::Pod>(
    py: Python<'_>,
    sealed: Sealed,
) -> PyResult<Py<PyArray1<T>>> {
    let owner = Bound::new(py, StreamMemory(sealed))?;
    let values = ArrayView1::from(owner.get().0.values::<T>());
    // SAFETY: `owner` is frozen, so the values neither move nor change while the array holds it.
    let array = unsafe { PyArray1::borrow_from_array(&values, owner.clone().into_any()) };
    array.readwrite().make_nonwriteable();
    Ok(array.unbind())
}
