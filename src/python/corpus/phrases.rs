//! Counting and joining phrases.

use std::borrow::Cow;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::id_stream::IdStreamArrays;
use crate::corpus::BLOCK_TOKENS;
use crate::corpus::phrases::{self, Candidates};
use crate::memory::Buffer;
use crate::python::arrays::Array;
use crate::python::strings::{from_utf8, new_list, to_utf8};
use crate::python::supervise::{Resources, supervise};

#[derive(IntoPyObject)]
pub struct CandidateArrays<'py> {
    ids: Array<'py, u32>,
    lengths: Array<'py, u32>,
    counts: Array<'py, u64>,
    distinct: u64,
}

#[pyfunction]
#[pyo3(signature = (stream, *, connectors, delimiter, min_count, resources, advance))]
pub fn count_phrases<'py>(
    py: Python<'py>,
    stream: IdStreamArrays,
    connectors: PyReadonlyArray1<bool>,
    delimiter: &str,
    min_count: u64,
    resources: Resources,
    advance: Py<PyAny>,
) -> PyResult<CandidateArrays<'py>> {
    let (stream, connectors) = (stream.view()?, connectors.as_slice()?);
    let Resources { workers, memory_limit: memory, temp_dir } = resources;
    let workers = workers.min(stream.ids.len().div_ceil(BLOCK_TOKENS));
    let found = supervise(py, workers, Some(&advance), |pool| {
        Candidates::count(&stream, connectors, delimiter, min_count, memory, &temp_dir, pool)
    })?;
    Ok(CandidateArrays {
        ids: found.ids.into_numpy(py),
        lengths: found.lengths.into_numpy(py),
        counts: PyArray1::from_vec(py, found.counts.into_vec().into_flattened()),
        distinct: found.distinct,
    })
}

#[pyclass(frozen, module = "wordvec_rs._core")]
pub struct PhraseTable {
    pub table: phrases::PhraseTable,
    pub delimiter: String,
}

type Strings<'py> = Buffer<Bound<'py, PyString>>;

fn strings_of<'py>(words: &Bound<'py, PyAny>) -> PyResult<Strings<'py>> {
    if words.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err("expected a list of tokens, not one string"));
    }
    Buffer::try_collect(words.try_iter()?.map(|word| Ok(word?.cast_into()?)))
}

fn all_to_utf8<'a>(strings: &'a Strings) -> PyResult<Buffer<Cow<'a, [u8]>>> {
    Buffer::try_collect(strings.iter().map(to_utf8))
}

#[pymethods]
impl PhraseTable {
    #[new]
    fn new(
        phrases: &Bound<'_, PyList>,
        connectors: Vec<String>,
        delimiter: String,
    ) -> PyResult<Self> {
        let mut table = phrases::PhraseTable::new(phrases.len(), &connectors)?;
        for phrase in phrases {
            table.insert(&all_to_utf8(&strings_of(&phrase)?)?)?;
        }
        Ok(Self { table, delimiter })
    }

    /// The sentence with its phrases joined.
    fn join<'py>(&self, tokens: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let (py, tokens) = (tokens.py(), strings_of(tokens)?);
        let words = all_to_utf8(&tokens)?;
        let mut start = 0;
        let join = |length: usize| {
            start += length;
            match length {
                1 => Ok(tokens[start - 1].clone()),
                _ => from_utf8(py, &words[start - length..start].join(self.delimiter.as_bytes())),
            }
        };
        new_list(py, self.table.lengths(&words)?.into_iter().map(join))
    }

    fn lengths<'py>(&self, tokens: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let lengths = self.table.lengths(&all_to_utf8(&strings_of(tokens)?)?)?;
        new_list(tokens.py(), lengths.into_iter().map(Ok))
    }
}
