//! Memory that crosses between Rust and NumPy without a copy.
#![allow(unsafe_code)]

use memmap2::MmapMut;
use numpy::ndarray::{ArrayView1, ArrayViewMut2};
use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::keys::{Keys, RawKeys};
use crate::math::matrix::Unpadded;
use crate::memory::{Buffer, Held};

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;
pub type Floats<'py> = Bound<'py, PyArray2<f32>>;

impl<T: Element> Buffer<T> {
    /// Gives the values to NumPy, writable.
    pub fn into_numpy(self, py: Python<'_>) -> Bound<'_, PyArray1<T>> {
        PyArray1::from_vec(py, self.into_vec())
    }
}

/// Keys end to end, and their offsets. Without offsets they are 8-byte integers.
#[derive(FromPyObject)]
pub struct KeyArrays<'py>(PyReadonlyArray1<'py, u8>, Option<PyReadonlyArray1<'py, u64>>);

impl KeyArrays<'_> {
    pub fn view(&self) -> PyResult<Keys<'_>> {
        let offsets = self.1.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        Ok(Keys { bytes: self.0.as_slice()?, offsets })
    }
}

pub type KeysOut<'py> = (Array<'py, u8>, Array<'py, u64>);

impl RawKeys {
    pub fn into_numpy(self, py: Python<'_>) -> KeysOut<'_> {
        (self.bytes.into_numpy(py), self.offsets.into_numpy(py))
    }
}

/// The elements of a matrix that must have `width` columns, row after row.
pub fn rows_of<'a, T: Element>(
    matrix: &'a PyReadonlyArray2<'_, T>,
    width: usize,
) -> PyResult<&'a [T]> {
    if width == 0 || matrix.shape()[1] != width || !matrix.is_c_contiguous() {
        return Err(PyValueError::new_err(format!("expected contiguous rows of {width} numbers")));
    }
    Ok(matrix.as_slice()?)
}

/// The same for any number of columns, with that number.
pub fn matrix_in<'a>(matrix: &'a PyReadonlyArray2<'_, f32>) -> PyResult<(&'a [f32], usize)> {
    let dim = matrix.shape()[1];
    Ok((rows_of(matrix, dim)?, dim))
}

pub fn matrix_out(py: Python<'_>, values: Buffer<f32>, dim: usize) -> PyResult<Floats<'_>> {
    let rows = values.len() / dim;
    values.into_numpy(py).reshape([rows, dim])
}

/// Keeps a matrix's memory alive as the `base` of its array.
#[pyclass(frozen, module = "wordvec_rs._core")]
struct MatrixMemory(#[allow(dead_code)] MmapMut);

/// Gives the matrix to NumPy, C-contiguous and writable. Rust never touches it again.
pub fn hand_over(py: Python<'_>, Unpadded { mut memory, shape }: Unpadded) -> PyResult<Floats<'_>> {
    let start = memory.as_mut_ptr().cast::<f32>();
    let owner = Bound::new(py, MatrixMemory(memory))?;
    // SAFETY: the mapping holds `shape` floats, does not move, and lives as long as `owner`.
    Ok(unsafe {
        PyArray2::borrow_from_array(&ArrayViewMut2::from_shape_ptr(shape, start), owner.into_any())
    })
}

/// Keeps values alive as the `base` of their array.
#[pyclass(frozen, module = "wordvec_rs._core")]
struct HeldMemory(#[allow(dead_code)] Box<dyn Send + Sync>);

/// Gives the values to NumPy as a read-only array, since they may be a read-only mapping.
pub fn read_only<T: Element + 'static>(
    py: Python<'_>,
    held: Held<T>,
) -> PyResult<Bound<'_, PyArray1<T>>> {
    let values: *const [T] = &*held;
    let owner = Bound::new(py, HeldMemory(Box::new(held)))?.into_any();
    // SAFETY: the values do not move or change, and live as long as `owner`.
    let array = unsafe { PyArray1::borrow_from_array(&ArrayView1::from(&*values), owner) };
    array.readwrite().make_nonwriteable();
    Ok(array)
}

/// An argument of any integer type that fits in 64 bits. Before NumPy 2, `np.arange` and its like
/// give int32 on Windows, so every int64 argument is `#[pyo3(from_py_with = int64)]`.
pub fn int64<'py>(array: &Bound<'py, PyAny>) -> PyResult<PyReadonlyArray1<'py, i64>> {
    if let Ok(exact) = array.extract() {
        return Ok(exact);
    }
    array.call_method1("astype", ("int64", "C", "safe"))?.extract()
}

struct HeldArray<T> {
    values: *const [T],
    _array: Py<PyArray1<T>>,
}

// SAFETY: the values are only read, and `_array` keeps them alive.
unsafe impl<T: Sync> Send for HeldArray<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for HeldArray<T> {}

impl<T> AsRef<[T]> for HeldArray<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: `_array` keeps the values alive, and the Python layer does not write them.
        unsafe { &*self.values }
    }
}

/// Keeps a contiguous array readable from any thread, beyond this call.
pub fn hold<T: Element + 'static>(array: &PyReadonlyArray1<'_, T>) -> PyResult<Held<T>> {
    Ok(Held::new(HeldArray { values: array.as_slice()?, _array: (**array).clone().unbind() }))
}
