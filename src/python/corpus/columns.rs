//! Columns of records as NumPy arrays, both ways.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::corpus::column::ColumnView;
use crate::corpus::{BLOCK_BYTES, json_lines};
use crate::keys::Keys;
use crate::python::strings::new_list;
use crate::python::supervise::supervise;

#[derive(FromPyObject)]
pub struct ColumnArrays<'py> {
    kinds: PyReadonlyArray1<'py, u8>,
    starts: PyReadonlyArray1<'py, u64>,
    data: PyReadonlyArray1<'py, u8>,
    offsets: Option<PyReadonlyArray1<'py, u64>>,
    are_lines: bool,
}

impl ColumnArrays<'_> {
    pub fn view(&self) -> PyResult<ColumnView<'_>> {
        let offsets = self.offsets.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        Ok(ColumnView {
            kinds: self.kinds.as_slice()?,
            starts: self.starts.as_slice()?,
            values: Keys { bytes: self.data.as_slice()?, offsets },
            are_lines: self.are_lines,
        })
    }
}

/// Returns runs of records, each as its positions, its columns and the error that ended it.
#[pyfunction]
pub fn parse_json_lines<'py>(
    py: Python<'py>,
    text: PyReadonlyArray1<u8>,
    fields: Vec<String>,
    workers: usize,
) -> PyResult<Bound<'py, PyList>> {
    let text = text.as_slice()?;
    let workers = workers.min(text.len().div_ceil(BLOCK_BYTES));
    let runs = supervise(py, workers, None, |pool| json_lines::parse(text, &fields, pool))?;
    let arrays = |column: json_lines::Column| {
        let (kinds, starts) = (column.kinds.into_numpy(py), column.starts.into_numpy(py));
        let (data, offsets) = (column.values.bytes, column.values.offsets);
        Ok((kinds, starts, data.into_numpy(py), offsets.into_numpy(py), column.inner_nulls))
    };
    let run = |records: json_lines::Records| {
        let columns = new_list(py, records.columns.into_iter().map(arrays))?;
        Ok((records.positions.into_numpy(py), columns, records.error))
    };
    new_list(py, runs.into_iter().map(run))
}
