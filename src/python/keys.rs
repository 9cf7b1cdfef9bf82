//! Looking keys up from Python.

use std::sync::OnceLock;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyUnicodeEncodeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::arrays::{Array, KeysOut, hold, int64};
use super::strings::{from_utf8, new_list, to_utf8};
use crate::error::Result;
use crate::keys::Keys;
use crate::memory::{Buffer, Held};

#[pyclass(frozen, module = "wordvec_rs._core")]
struct KeyTable {
    bytes: Held<u8>,
    offsets: Option<Held<u64>>,
    index: OnceLock<Held<u32>>,
}

impl KeyTable {
    fn keys(&self) -> Keys<'_> {
        Keys { bytes: &self.bytes, offsets: self.offsets.as_deref() }
    }

    /// Built on first use. Racing threads each build one, so that none waits holding the GIL.
    fn slots(&self, py: Python<'_>) -> Result<&[u32]> {
        let index = match self.index.get() {
            Some(index) => index,
            None => {
                let built = py.detach(|| self.keys().build_index())?;
                self.index.get_or_init(|| Held::new(built))
            }
        };
        Ok(index)
    }

    fn row_of(&self, py: Python<'_>, key: &[u8]) -> Result<i64> {
        Ok(self.keys().find(self.slots(py)?, key)?.map_or(-1, |row| row as i64))
    }
}

#[pymethods]
impl KeyTable {
    #[new]
    fn new(
        bytes: PyReadonlyArray1<'_, u8>,
        offsets: Option<PyReadonlyArray1<'_, u64>>,
        index: Option<PyReadonlyArray1<'_, u32>>,
    ) -> PyResult<Self> {
        Ok(Self {
            bytes: hold(&bytes)?,
            offsets: offsets.as_ref().map(hold).transpose()?,
            index: index.as_ref().map(hold).transpose()?.map(OnceLock::from).unwrap_or_default(),
        })
    }

    fn find(&self, key: &Bound<'_, PyAny>) -> PyResult<i64> {
        let py = key.py();
        if self.offsets.is_none() {
            let Ok(integer) = key.extract::<i64>() else { return Ok(-1) };
            return Ok(self.row_of(py, &integer.to_le_bytes())?);
        }
        let Ok(text) = key.cast::<PyString>() else { return Ok(-1) };
        match to_utf8(text) {
            Ok(bytes) => Ok(self.row_of(py, &bytes)?),
            Err(error) if error.is_instance_of::<PyUnicodeEncodeError>(py) => Ok(-1),
            Err(error) => Err(error),
        }
    }

    fn find_all<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Array<'py, i64>> {
        let mut rows = Buffer::new();
        for key in keys.try_iter()? {
            rows.push(self.find(&key?)?)?;
            keys.py().check_signals()?;
        }
        Ok(rows.into_numpy(keys.py()))
    }

    fn find_table<'py>(&self, py: Python<'py>, other: &Self) -> PyResult<Array<'py, i64>> {
        let (keys, mut rows) = (other.keys(), Buffer::with_capacity(other.keys().count())?);
        for row in 0..keys.count() {
            rows.push(self.row_of(py, keys.get(row)?)?)?;
            py.check_signals()?;
        }
        Ok(rows.into_numpy(py))
    }

    fn words<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = int64)] rows: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<Bound<'py, PyList>> {
        let keys = self.keys();
        new_list(py, rows.as_slice()?.iter().map(|&row| from_utf8(py, keys.get(row as usize)?)))
    }

    fn take<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = int64)] rows: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<KeysOut<'py>> {
        Ok(self.keys().take(rows.as_slice()?)?.into_numpy(py))
    }

    fn index<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(Buffer::copy_of(self.slots(py)?)?.into_numpy(py))
    }

    fn checksum(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(self.keys().checksum(self.slots(py)?))
    }

    fn spelled_like(
        &self,
        py: Python<'_>,
        word: &Bound<'_, PyString>,
        limit: usize,
    ) -> PyResult<Vec<usize>> {
        let word = word.to_string_lossy();
        Ok(py.detach(|| self.keys().spelled_like(&word, limit))?)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<KeyTable>()
}
