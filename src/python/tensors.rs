//! Mapping a safetensors file, and its header, checked by the format's own crate.

use std::collections::HashMap;
use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use safetensors::SafeTensors;

use super::arrays::read_only;
use crate::mapping::Mapping;
use crate::memory::Held;

/// Each tensor's type, shape, and first and last position in the file.
type Layout = HashMap<String, (String, Vec<usize>, usize, usize)>;

#[pyfunction]
fn tensor_layout(file: PyReadonlyArray1<'_, u8>) -> PyResult<(Layout, HashMap<String, String>)> {
    let (header_length, header) = SafeTensors::read_metadata(file.as_slice()?)
        .map_err(|why| PyValueError::new_err(why.to_string()))?;
    let data = size_of::<u64>() + header_length;
    let layout = header.tensors().into_iter().map(|(name, tensor)| {
        let (start, end) = tensor.data_offsets;
        (name, (tensor.dtype.to_string(), tensor.shape.clone(), data + start, data + end))
    });
    Ok((layout.collect(), header.metadata().clone().unwrap_or_default()))
}

#[pyfunction]
fn map_file(py: Python<'_>, path: PathBuf) -> PyResult<Option<Bound<'_, PyArray1<u8>>>> {
    let mapping = py.detach(|| Mapping::open(&path))?;
    mapping.map(|mapping| read_only(py, Held::new(mapping))).transpose()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(map_file, module)?)?;
    module.add_function(wrap_pyfunction!(tensor_layout, module)?)
}
