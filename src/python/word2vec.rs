//! Building a word2vec trainer, and hashing n-grams.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::word2vec::ngrams::Ngrams;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn ngram_rule((min_n, max_n, buckets): (usize, usize, u32)) -> PyResult<Ngrams> {
    if buckets == 0 {
        return Err(PyValueError::new_err("buckets must be at least 1"));
    }
    Ok(Ngrams { min_n, max_n, buckets })
}

#[pyfunction]
fn ngrams(word: &[u8], rule: (usize, usize, u32)) -> PyResult<Vec<(String, u32)>> {
    let mut found = Vec::new();
    ngram_rule(rule)?.for_each(word, |ngram, bucket| {
        found.push((String::from_utf8_lossy(ngram).into_owned(), bucket))
    });
    Ok(found)
}

#[pyfunction]
fn ngram_buckets<'py>(
    py: Python<'py>,
    utf8: PyReadonlyArray1<'py, u8>,
    offsets: PyReadonlyArray1<'py, u64>,
    rule: (usize, usize, u32),
) -> PyResult<(Array<'py, u32>, Array<'py, u64>)> {
    let (rule, utf8) = (ngram_rule(rule)?, utf8.as_slice()?);
    let (mut buckets, mut starts) = (Vec::new(), vec![0]);
    for bounds in offsets.as_slice()?.windows(2) {
        let word = utf8.get(bounds[0] as usize..bounds[1] as usize);
        let word = word.ok_or_else(|| PyValueError::new_err("a key's offsets are corrupt"))?;
        rule.for_each(word, |_, bucket| buckets.push(bucket));
        starts.push(buckets.len() as u64);
        py.check_signals()?;
    }
    Ok((buckets.into_pyarray(py), starts.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(ngrams, module)?)?;
    module.add_function(wrap_pyfunction!(ngram_buckets, module)?)
}
