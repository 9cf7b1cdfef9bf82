//! Cells of delimited text and of JSON Lines, and the different values of a column.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrays::{Array, KeyArrays, KeysOut, rows_of};
use super::attributes::from_attributes;
use super::strings::{from_utf8, new_list};
use super::supervise::supervise;
use crate::corpus::BLOCK_BYTES;
use crate::keys::Keys;
use crate::memory::Buffer;
use crate::tables::delimited::{self, Dialect, Fault, MAX_CELLS};
use crate::tables::new_fields::{NewField, with_new_fields};
use crate::tables::{distinct, json_lines};

from_attributes! {
    Dialect { separator, quoted, trim, narrowest, widest, ragged, suspect_lines, headings }
}

#[derive(IntoPyObject)]
struct Rows<'py> {
    columns: Vec<KeysOut<'py>>,
    widths: Array<'py, u32>,
    lines: Array<'py, u32>,
    bytes_read: usize,
    lines_read: u32,
    fault: Option<(&'static str, usize)>,
    has_bare_quote: bool,
}

#[pyfunction]
#[pyo3(signature = (text, dialect, *, places, most, is_last))]
fn parse_delimited<'py>(
    py: Python<'py>,
    text: &[u8],
    dialect: Dialect,
    places: Option<Vec<usize>>,
    most: Option<usize>,
    is_last: bool,
) -> PyResult<Rows<'py>> {
    let most = most.unwrap_or(usize::MAX);
    let rows = py.detach(|| delimited::parse(text, &dialect, places.as_deref(), most, is_last))?;
    Ok(Rows {
        columns: rows.columns.into_iter().map(|column| column.into_numpy(py)).collect(),
        widths: rows.widths.into_numpy(py),
        lines: rows.lines.into_numpy(py),
        bytes_read: rows.bytes_read,
        lines_read: rows.lines_read,
        fault: rows.fault.map(|fault| match fault {
            Fault::Quote => ("quote", 0),
            Fault::Swallowed => ("swallowed", 0),
            Fault::Width(cells) => ("width", cells),
            Fault::Reordered => ("reordered", 0),
        }),
        has_bare_quote: rows.has_bare_quote,
    })
}

#[derive(IntoPyObject)]
struct ParsedColumn<'py> {
    kinds: Array<'py, u8>,
    starts: Array<'py, u64>,
    data: Array<'py, u8>,
    offsets: Array<'py, u64>,
    inner_nulls: u64,
}

/// Returns runs of records, each as its positions, its columns and the error that ended it.
#[pyfunction]
fn parse_json_lines<'py>(
    py: Python<'py>,
    text: PyReadonlyArray1<u8>,
    fields: Vec<String>,
    workers: usize,
) -> PyResult<Bound<'py, PyList>> {
    let text = text.as_slice()?;
    let workers = workers.min(text.len().div_ceil(BLOCK_BYTES));
    let runs = supervise(py, workers, None, |pool| json_lines::parse(text, &fields, pool))?;
    let parsed = |column: json_lines::Column| {
        let (kinds, starts) = (column.kinds.into_numpy(py), column.starts.into_numpy(py));
        let (data, offsets) = column.values.into_numpy(py);
        Ok(ParsedColumn { kinds, starts, data, offsets, inner_nulls: column.inner_nulls })
    };
    let run = |records: json_lines::Records| {
        let columns = new_list(py, records.columns.into_iter().map(parsed))?;
        Ok((records.positions.into_numpy(py), columns, records.error))
    };
    new_list(py, runs.into_iter().map(run))
}

#[pyfunction]
fn extend_json_lines<'py>(
    text: PyReadonlyArray1<'py, u8>,
    starts: PyReadonlyArray1<'py, u64>,
    fields: Vec<(String, Option<KeyArrays<'py>>)>,
    values: PyReadonlyArray2<'py, f64>,
) -> PyResult<Array<'py, u8>> {
    let mut new = Vec::new();
    for (key, choices) in &fields {
        new.push(NewField { key, choices: choices.as_ref().map(KeyArrays::view).transpose()? });
    }
    let (py, text, starts) = (text.py(), text.as_slice()?, starts.as_slice()?);
    let values = rows_of(&values, new.len())?;
    Ok(py.detach(|| with_new_fields(text, starts, &new, values))?.into_numpy(py))
}

#[pyfunction]
fn unpack_texts<'py>(
    data: PyReadonlyArray1<'py, u8>,
    offsets: PyReadonlyArray1<'py, u64>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, texts) =
        (data.py(), Keys { bytes: data.as_slice()?, offsets: Some(offsets.as_slice()?) });
    new_list(py, (0..texts.count()).map(|row| from_utf8(py, texts.get(row)?)))
}

/// NaN for a text that is not a number as programs write them.
#[pyfunction]
fn parse_numbers<'py>(
    data: PyReadonlyArray1<'py, u8>,
    offsets: PyReadonlyArray1<'py, u64>,
) -> PyResult<Array<'py, f64>> {
    let texts = Keys { bytes: data.as_slice()?, offsets: Some(offsets.as_slice()?) };
    let mut numbers = Buffer::zeros(texts.count())?;
    for (row, number) in numbers.iter_mut().enumerate() {
        *number = fast_float2::parse(texts.get(row)?.trim_ascii()).unwrap_or(f64::NAN);
    }
    Ok(numbers.into_numpy(data.py()))
}

#[pyclass(module = "wordvec_rs._core")]
struct Distinct(distinct::Distinct);

#[pymethods]
impl Distinct {
    #[new]
    fn new() -> Self {
        Self(distinct::Distinct::default())
    }

    fn add<'py>(
        &mut self,
        data: PyReadonlyArray1<'py, u8>,
        offsets: Option<PyReadonlyArray1<'py, u64>>,
    ) -> PyResult<Array<'py, i32>> {
        let offsets = offsets.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let values = Keys { bytes: data.as_slice()?, offsets };
        Ok(data.py().detach(|| self.0.add(values))?.into_numpy(data.py()))
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<KeysOut<'py>> {
        Ok(self.0.values()?.into_numpy(py))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_CELLS", MAX_CELLS)?;
    module.add_class::<Distinct>()?;
    module.add_function(wrap_pyfunction!(extend_json_lines, module)?)?;
    module.add_function(wrap_pyfunction!(parse_delimited, module)?)?;
    module.add_function(wrap_pyfunction!(parse_json_lines, module)?)?;
    module.add_function(wrap_pyfunction!(parse_numbers, module)?)?;
    module.add_function(wrap_pyfunction!(unpack_texts, module)?)
}
