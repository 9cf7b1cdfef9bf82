//! Columns of records from NumPy arrays.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::corpus::column::ColumnView;
use crate::keys::Keys;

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
