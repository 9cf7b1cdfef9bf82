//! The core's own structures, read from Python objects that have attributes of the same names.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::de::DeserializeOwned;
use serde::de::value::{self, StrDeserializer};

use super::arrays::hold;
use crate::memory::{Buffer, Held};

/// Lets each structure be an argument, or a field of one. The compiler checks the lists of fields.
macro_rules! from_attributes {
    ($($type:ty { $($field:ident),+ })+) => {$(
        impl pyo3::FromPyObject<'_, '_> for $type {
            type Error = pyo3::PyErr;

            fn extract(object: pyo3::Borrowed<'_, '_, pyo3::PyAny>) -> pyo3::PyResult<Self> {
                use $crate::python::attributes::attribute;
                let py = object.py();
                Ok(Self { $($field: attribute(&object, pyo3::intern!(py, stringify!($field)))?),+ })
            }
        }
    )+};
}

/// The same for enums, which cross as the name of a variant.
macro_rules! from_names {
    ($($type:ty),+) => {$(
        impl pyo3::FromPyObject<'_, '_> for $type {
            type Error = pyo3::PyErr;

            fn extract(name: pyo3::Borrowed<'_, '_, pyo3::PyAny>) -> pyo3::PyResult<Self> {
                $crate::python::attributes::named(name.extract()?)
            }
        }
    )+};
}

pub(super) use {from_attributes, from_names};

/// A value that does not fit its field is a `ValueError`, since it may come from a damaged file.
pub fn attribute<'py, T: FromPyObjectOwned<'py>>(
    object: &Bound<'py, PyAny>,
    name: &Bound<'py, PyString>,
) -> PyResult<T> {
    object.getattr(name)?.extract::<T>().map_err(|error| unfit(error.into(), name))
}

fn unfit(error: PyErr, name: &Bound<'_, PyString>) -> PyErr {
    let py = name.py();
    if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyOverflowError>(py) {
        return PyValueError::new_err(format!("{name}: {}", error.value(py)));
    }
    error
}

pub fn named<T: DeserializeOwned>(name: &str) -> PyResult<T> {
    T::deserialize(StrDeserializer::<value::Error>::new(name))
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

/// A contiguous array, without a copy.
impl<T: numpy::Element + 'static> FromPyObject<'_, '_> for Held<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        hold(&array.extract::<PyReadonlyArray1<T>>()?)
    }
}

/// What a buffer can be copied from. `None` makes an empty one.
pub trait FromArray: Sized {
    fn copied(array: &Bound<'_, PyAny>) -> PyResult<Buffer<Self>>;
}

macro_rules! from_vectors {
    ($($type:ty),+) => {$(
        impl FromArray for $type {
            fn copied(array: &Bound<'_, PyAny>) -> PyResult<Buffer<Self>> {
                Ok(Buffer::copy_of(array.extract::<PyReadonlyArray1<Self>>()?.as_slice()?)?)
            }
        }
    )+};
}

from_vectors!(bool, u32, u64, f32);

/// A tree, as the two children of each node.
impl FromArray for [i64; 2] {
    fn copied(array: &Bound<'_, PyAny>) -> PyResult<Buffer<Self>> {
        let exact = array.call_method1("astype", ("int64", "C", "safe"))?;
        Ok(Buffer::copy_of(exact.extract::<PyReadonlyArray2<i64>>()?.as_slice()?.as_chunks().0)?)
    }
}

impl<T: FromArray> FromPyObject<'_, '_> for Buffer<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if array.is_none() { Ok(Self::new()) } else { T::copied(&array) }
    }
}
