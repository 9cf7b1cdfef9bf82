//! Python strings as UTF-8. Bytes that `errors="surrogateescape"` let through survive both ways.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

#[inline]
pub fn to_utf8<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, [u8]>> {
    match text.to_str() {
        Ok(text) => Ok(Cow::Borrowed(text.as_bytes())),
        Err(_) => {
            text.call_method1("encode", ("utf-8", "surrogateescape"))?.extract().map(Cow::Owned)
        }
    }
}

pub fn from_utf8<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyString>> {
    PyString::from_bytes(py, bytes).or_else(|_| {
        let bytes = PyBytes::new(py, bytes);
        PyString::from_encoded_object(&bytes, Some(c"utf-8"), Some(c"surrogateescape"))
    })
}
