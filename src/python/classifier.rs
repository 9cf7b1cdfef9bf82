//! A classifier's features, and the plan of its training.

use std::path::PathBuf;

use super::arrays::{Array, KeyArrays, matrix_in};
use super::attributes::{attribute, from_attributes};
use super::strings::to_utf8;
use super::supervise::supervise;
use crate::classifier::documents::{BLOCK_DOCUMENTS, Documents};
use crate::classifier::features::{self, FeatureRule, Weighting};
use crate::classifier::objective::{self, Labels, Settings};
use crate::corpus::tokenizer::Tokenizer;
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::sgd::Plan;
use crate::word2vec::ngrams::Ngrams;
use memchr::memmem::Finder;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// A corpus, with the word of each id.
#[derive(FromPyObject)]
struct Encoded<'py> {
    ids: PyReadonlyArray1<'py, u32>,
    document_ends: PyReadonlyArray1<'py, u64>,
    words: KeyArrays<'py>,
}

impl Encoded<'_> {
    fn view(&self) -> PyResult<Documents<'_>> {
        let (ids, ends) = (self.ids.as_slice()?, self.document_ends.as_slice()?);
        Ok(Documents::Encoded(ids, ends, self.words.view()?))
    }
}

from_attributes! { Ngrams { min_n, max_n, buckets } }

/// The attributes are those that a classifier's file stores.
impl FromPyObject<'_, '_> for FeatureRule {
    type Error = PyErr;

    fn extract(rule: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let word_ngrams = attribute(&rule, intern!(rule.py(), "word_ngrams"))?;
        let stored = rule.getattr("weighting")?;
        let factor = |name| {
            let factor =
                stored.get_item("tfidf").and_then(|factors| factors.get_item(name)).ok()?;
            factor.extract::<f32>().ok().filter(|factor| factor.is_finite())
        };
        let weighting = match (stored.extract().ok(), factor("subword"), factor("word_ngram")) {
            (Some("mean"), ..) => Weighting::Mean,
            (Some("mean_of_kept"), ..) => Weighting::MeanOfKept,
            (_, Some(subword), Some(word_ngram)) => Weighting::Tfidf { subword, word_ngram },
            _ => return Err(PyValueError::new_err(format!("{stored:?} is not a weighting"))),
        };
        Ok(Self { subwords: rule.extract()?, word_ngrams, weighting })
    }
}

#[pyclass(frozen, module = "wordvec_rs._core")]
struct Featurizer(features::Featurizer);

impl Featurizer {
    fn embed<'py>(
        &self,
        documents: &Documents,
        inputs: &PyReadonlyArray2<'py, f32>,
        workers: usize,
    ) -> PyResult<Array<'py, f32>> {
        if inputs.shape()[0] != self.0.rows() {
            return Err(PyValueError::new_err("the input rows do not fit the features"));
        }
        let (py, kernel, inputs @ (_, dim)) = (inputs.py(), Kernel::choose()?, matrix_in(inputs)?);
        let mut hidden = Buffer::<f32>::zeros(documents.count() * dim)?;
        let blocks = documents.count().div_ceil(BLOCK_DOCUMENTS);
        if blocks <= 1 {
            // Starting a thread would take longer than the work.
            py.detach(|| documents.embed(kernel, &self.0, inputs, 0, &mut hidden))?;
        } else {
            supervise(py, workers.min(blocks), None, |pool| {
                documents.embed_all(kernel, &self.0, inputs, &mut hidden, pool)
            })?;
        }
        Ok(hidden.into_numpy(py))
    }
}

#[pymethods]
impl Featurizer {
    #[new]
    fn new(
        py: Python<'_>,
        rule: FeatureRule,
        words: KeyArrays<'_>,
        features: Option<PyReadonlyArray1<'_, u32>>,
        idf: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<Self> {
        let (words, idf) = (words.view()?, idf.as_slice()?);
        let features = features.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        Ok(Self(py.detach(|| features::Featurizer::new(rule, words, features, idf))?))
    }

    fn frequencies<'py>(
        &self,
        py: Python<'py>,
        documents: Encoded<'py>,
        workers: usize,
    ) -> PyResult<Array<'py, u32>> {
        let documents = documents.view()?;
        let counts = supervise(py, workers, None, |pool| documents.frequencies(&self.0, pool))?;
        Ok(counts.into_numpy(py))
    }

    fn embed_encoded<'py>(
        &self,
        documents: Encoded<'py>,
        inputs: PyReadonlyArray2<'py, f32>,
        workers: usize,
    ) -> PyResult<Array<'py, f32>> {
        self.embed(&documents.view()?, &inputs, workers)
    }

    fn embed_texts<'py>(
        &self,
        texts: Vec<Bound<'py, PyString>>,
        tokenizer: Tokenizer,
        label_prefix: Bound<'py, PyString>,
        inputs: PyReadonlyArray2<'py, f32>,
        workers: usize,
    ) -> PyResult<Array<'py, f32>> {
        let texts = Buffer::try_collect(texts.iter().map(to_utf8))?;
        let texts = Buffer::collect(texts.iter().map(|text| &**text))?;
        let prefix = to_utf8(&label_prefix)?;
        self.embed(&Documents::Texts(&texts, tokenizer, &Finder::new(&prefix)), &inputs, workers)
    }
}

#[derive(FromPyObject)]
struct Setup<'py> {
    settings: Settings,
    featurizer: Py<Featurizer>,
    documents: Encoded<'py>,
    frequencies: PyReadonlyArray1<'py, u32>,
    labels: Labels,
    resident: usize,
    temp_dir: PathBuf,
}

pub fn plan(setup: &Bound<'_, PyAny>) -> PyResult<Plan> {
    let Setup { settings, featurizer, documents, frequencies, labels, resident, temp_dir } =
        setup.extract()?;
    let (documents, frequencies) = (documents.view()?, frequencies.as_slice()?);
    supervise(setup.py(), settings.sgd.workers, None, |pool| {
        let examples = documents.examples(&featurizer.get().0, pool, (resident, &temp_dir))?;
        objective::plan(settings, examples, frequencies, labels)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Featurizer>()
}
