//! Parsing and printing vector files. Each call takes one block, so Ctrl-C is seen between calls.

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::{Array, int64};
use super::strings::new_bytes;
use crate::formats::keys;
use crate::formats::reader::{self, Layout};
use crate::formats::{MAX_DIM, MAX_KEY_BYTES, fasttext, print, text};
use crate::keys::RawKeys;
use crate::memory::Buffer;

pub(super) type Matrix<'py> = Bound<'py, PyArray2<f32>>;
type KeysOut<'py> = (Array<'py, u8>, Array<'py, u64>);
type KeysIn<'py> = (PyReadonlyArray1<'py, u8>, PyReadonlyArray1<'py, u64>);

fn keys_out(py: Python<'_>, keys: RawKeys) -> KeysOut<'_> {
    (keys.bytes.into_numpy(py), keys.offsets.into_numpy(py))
}

fn keys_in<'a>((bytes, offsets): &'a KeysIn<'_>) -> PyResult<Buffer<&'a [u8]>> {
    Ok(keys::split(bytes.as_slice()?, offsets.as_slice()?)?)
}

pub(super) fn matrix_out(py: Python<'_>, values: Buffer<f32>, dim: usize) -> PyResult<Matrix<'_>> {
    let rows = values.len() / dim;
    values.into_numpy(py).reshape([rows, dim])
}

pub(super) fn matrix_in<'a>(matrix: &'a PyReadonlyArray2<'_, f32>) -> PyResult<(&'a [f32], usize)> {
    if matrix.shape()[1] == 0 || !matrix.is_c_contiguous() {
        return Err(PyValueError::new_err("expected a C-contiguous matrix with columns"));
    }
    Ok((matrix.as_slice()?, matrix.shape()[1]))
}

#[pyclass(module = "wordvec_rs._core")]
struct RowReader(reader::RowReader);

#[pymethods]
impl RowReader {
    #[new]
    fn new(binary: bool, dim: usize, limit: usize, place: u64) -> PyResult<Self> {
        let layout = if binary { Layout::Binary } else { Layout::Text };
        Ok(Self(reader::RowReader::new(layout, dim, limit, place)?))
    }

    fn feed(&mut self, py: Python<'_>, block: &[u8]) -> PyResult<bool> {
        py.detach(|| self.0.feed(block))?;
        Ok(self.0.wants_more())
    }

    fn finish<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<(KeysOut<'py>, Matrix<'py>, Array<'py, u64>)> {
        let rows = self.0.finish()?;
        let vectors = matrix_out(py, rows.values, self.0.dim())?;
        Ok((keys_out(py, rows.keys), vectors, rows.places.into_numpy(py)))
    }
}

#[pyfunction]
fn count_row_numbers(line: &[u8]) -> usize {
    text::count_numbers(line)
}

#[pyfunction]
fn are_distinct_utf8(keys: KeysIn<'_>) -> PyResult<bool> {
    Ok(keys::are_distinct_utf8(&keys_in(&keys)?)?)
}

#[pyfunction]
fn print_text_rows<'py>(
    py: Python<'py>,
    keys: Option<KeysIn<'_>>,
    vectors: PyReadonlyArray2<'_, f32>,
    separator: u8,
) -> PyResult<Bound<'py, PyBytes>> {
    let (keys, (values, dim)) = (keys.as_ref().map(keys_in).transpose()?, matrix_in(&vectors)?);
    if keys.as_ref().is_some_and(|keys| keys.len() * dim != values.len()) {
        return Err(PyValueError::new_err("expected one key for each row"));
    }
    new_bytes(py, &py.detach(|| print::text_rows(keys.as_deref(), values, dim, separator))?)
}

#[pyfunction]
fn print_binary_rows<'py>(
    keys: KeysIn<'py>,
    vectors: PyReadonlyArray2<'py, f32>,
) -> PyResult<Bound<'py, PyBytes>> {
    let (values, dim) = matrix_in(&vectors)?;
    new_bytes(vectors.py(), &print::binary_rows(&keys_in(&keys)?, values, dim)?)
}

#[pyfunction]
fn fasttext_entries<'py>(
    py: Python<'py>,
    block: &[u8],
    most: usize,
) -> PyResult<(KeysOut<'py>, Array<'py, i64>, usize)> {
    let entries = fasttext::entries(block, most)?;
    Ok((keys_out(py, entries.keys), entries.counts.into_numpy(py), entries.length))
}

#[pyfunction]
fn sum_table_rows<'py>(
    py: Python<'py>,
    table: PyReadonlyArray2<'py, f32>,
    #[pyo3(from_py_with = int64)] rows: PyReadonlyArray1<'py, i64>,
    starts: PyReadonlyArray1<'py, u64>,
) -> PyResult<Matrix<'py>> {
    let ((table, dim), rows, starts) = (matrix_in(&table)?, rows.as_slice()?, starts.as_slice()?);
    matrix_out(py, py.detach(|| fasttext::sum_rows(table, dim, rows, starts))?, dim)
}

#[pyfunction]
fn zstd_frame<'py>(py: Python<'py>, block: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    let mut frame = Buffer::with_capacity(zstd::zstd_safe::compress_bound(block.len()))?.into_vec();
    // The compressor's own tables fit in the headroom that this allocation has just found.
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    py.detach(|| compressor.compress_to_buffer(block, &mut frame))?;
    new_bytes(py, &frame)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_FILE_DIM", MAX_DIM)?;
    module.add("MAX_FILE_KEY_BYTES", MAX_KEY_BYTES)?;
    module.add_class::<RowReader>()?;
    module.add_function(wrap_pyfunction!(count_row_numbers, module)?)?;
    module.add_function(wrap_pyfunction!(are_distinct_utf8, module)?)?;
    module.add_function(wrap_pyfunction!(print_text_rows, module)?)?;
    module.add_function(wrap_pyfunction!(print_binary_rows, module)?)?;
    module.add_function(wrap_pyfunction!(fasttext_entries, module)?)?;
    module.add_function(wrap_pyfunction!(sum_table_rows, module)?)?;
    module.add_function(wrap_pyfunction!(zstd_frame, module)?)
}
