//! Python's strings, bytes and lists, made in ways that raise MemoryError where PyO3's panic.
//!
//! Bytes that `errors="surrogateescape"` let through survive both ways.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use crate::memory::Buffer;

#[inline]
pub fn to_utf8<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, [u8]>> {
    match text.to_str() {
        Ok(text) => Ok(Cow::Borrowed(text.as_bytes())),
        Err(_) => {
            let escaped = text.call_method1("encode", ("utf-8", "surrogateescape"))?;
            Ok(Cow::Owned(Buffer::copy_of(escaped.extract::<&[u8]>()?)?.into_vec()))
        }
    }
}

pub fn from_utf8<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyString>> {
    PyString::from_bytes(py, bytes).or_else(|_| {
        let bytes = new_bytes(py, bytes)?;
        PyString::from_encoded_object(&bytes, Some(c"utf-8"), Some(c"surrogateescape"))
    })
}

pub fn new_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |new| {
        new.copy_from_slice(bytes);
        Ok(())
    })
}

pub fn new_list<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    items: impl IntoIterator<Item = PyResult<T>>,
) -> PyResult<Bound<'py, PyList>> {
    let list = py.get_type::<PyList>().call0()?.cast_into::<PyList>()?;
    items.into_iter().try_for_each(|item| list.append(item?))?;
    Ok(list)
}
