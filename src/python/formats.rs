//! Parsing and printing vector files. Each call takes one block, so Ctrl-C is seen between calls.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::{Array, Floats, KeyArrays, KeysOut, int64, matrix_in, matrix_out};
use super::strings::new_bytes;
use crate::formats::keys;
use crate::formats::reader::{self, Layout};
use crate::formats::{MAX_DIM, MAX_KEY_BYTES, fasttext, print, text};
use crate::memory::Buffer;

fn keys_in<'a>(keys: &'a KeyArrays<'_>) -> PyResult<Buffer<&'a [u8]>> {
    let keys = keys.view()?;
    Ok(Buffer::try_collect((0..keys.count()).map(|row| keys.get(row)))?)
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
    ) -> PyResult<(KeysOut<'py>, Floats<'py>, Array<'py, u64>)> {
        let rows = self.0.finish()?;
        let vectors = matrix_out(py, rows.values, self.0.dim())?;
        Ok((rows.keys.into_numpy(py), vectors, rows.places.into_numpy(py)))
    }
}

#[pyfunction]
fn count_row_numbers(line: &[u8]) -> usize {
    text::count_numbers(line)
}

#[pyfunction]
fn are_distinct_utf8(keys: KeyArrays<'_>) -> PyResult<bool> {
    Ok(keys::are_distinct_utf8(&keys_in(&keys)?)?)
}

#[pyfunction]
fn print_rows<'py>(
    py: Python<'py>,
    keys: Option<KeyArrays<'_>>,
    vectors: PyReadonlyArray2<'_, f32>,
    separator: Option<u8>,
) -> PyResult<Bound<'py, PyBytes>> {
    let (keys, (values, dim)) = (keys.as_ref().map(keys_in).transpose()?, matrix_in(&vectors)?);
    if keys.as_ref().is_some_and(|keys| keys.len() * dim != values.len()) {
        return Err(PyValueError::new_err("expected one key for each row"));
    }
    let printed = py.detach(|| match separator {
        Some(separator) => print::text_rows(keys.as_deref(), values, dim, separator),
        None => print::binary_rows(keys.as_deref().unwrap_or_default(), values, dim),
    });
    new_bytes(py, &printed?)
}

#[pyfunction]
fn fasttext_entries<'py>(
    py: Python<'py>,
    block: &[u8],
    most: usize,
) -> PyResult<(KeysOut<'py>, Array<'py, i64>, usize)> {
    let entries = fasttext::entries(block, most)?;
    Ok((entries.keys.into_numpy(py), entries.counts.into_numpy(py), entries.length))
}

#[pyfunction]
fn sum_table_rows<'py>(
    py: Python<'py>,
    table: PyReadonlyArray2<'py, f32>,
    #[pyo3(from_py_with = int64)] rows: PyReadonlyArray1<'py, i64>,
    starts: PyReadonlyArray1<'py, u64>,
) -> PyResult<Floats<'py>> {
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
    module.add_function(wrap_pyfunction!(print_rows, module)?)?;
    module.add_function(wrap_pyfunction!(fasttext_entries, module)?)?;
    module.add_function(wrap_pyfunction!(sum_table_rows, module)?)?;
    module.add_function(wrap_pyfunction!(zstd_frame, module)?)
}
