//! Hashing n-grams, and the tree of hierarchical softmax.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, KeyArrays};
use crate::memory::{self, Buffer};
use crate::word2vec::{ngrams, tree};

/// About what an n-gram takes in Python, where PyO3 cannot fail to make it.
const NGRAM_BYTES: usize = 200;

#[pyclass(frozen, module = "wordvec_rs._core")]
struct Ngrams(ngrams::Ngrams);

#[pymethods]
impl Ngrams {
    #[new]
    fn new(min_n: usize, max_n: usize, buckets: std::num::NonZeroU32) -> Self {
        Self(ngrams::Ngrams { min_n, max_n, buckets: buckets.get() })
    }

    fn of(&self, word: &[u8]) -> PyResult<Vec<(String, u32)>> {
        let mut found = Buffer::new();
        self.0.for_each(word, |ngram, bucket| {
            memory::require(ngram.len())?;
            found.push((String::from_utf8_lossy(ngram).into_owned(), bucket))
        })?;
        memory::require(found.len() * NGRAM_BYTES)?;
        Ok(found.into_vec())
    }

    fn buckets<'py>(
        &self,
        py: Python<'py>,
        words: KeyArrays<'py>,
    ) -> PyResult<(Array<'py, u32>, Array<'py, u64>)> {
        let (words, mut buckets, mut starts) = (words.view()?, Buffer::new(), Buffer::zeros(1)?);
        for row in 0..words.count() {
            self.0.for_each(words.get(row)?, |_, bucket| buckets.push(bucket))?;
            starts.push(buckets.len() as u64)?;
            py.check_signals()?;
        }
        Ok((buckets.into_numpy(py), starts.into_numpy(py)))
    }
}

#[pyfunction]
fn huffman<'py>(counts: PyReadonlyArray1<'py, u64>) -> PyResult<Array<'py, i64>> {
    let children = tree::huffman(counts.as_slice()?)?.into_vec();
    Ok(PyArray1::from_vec(counts.py(), children.into_flattened()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(huffman, module)?)?;
    module.add_class::<Ngrams>()
}
