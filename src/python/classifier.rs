//! A classifier's features, and the plan of its training.

use std::path::PathBuf;
use std::sync::Arc;

use super::arrays::{Array, Floats, KeyArrays, matrix_in, matrix_out};
use super::attributes::{attribute, from_attributes};
use super::supervise::supervise;
use crate::classifier::documents::{self, Documents};
use crate::classifier::features::{self, FeatureRule, Weighting};
use crate::classifier::hidden::Inputs;
use crate::classifier::objective::{self, Labels, Settings};
use crate::math::simd::Kernel;
use crate::memory::Buffer;
use crate::train::sgd::Plan;
use crate::word2vec::ngrams::Ngrams;
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;

/// A corpus, with the word of each id.
#[derive(FromPyObject)]
pub struct Encoded<'py> {
    ids: PyReadonlyArray1<'py, u32>,
    document_ends: PyReadonlyArray1<'py, u64>,
    words: KeyArrays<'py>,
}

impl Encoded<'_> {
    pub fn view(&self) -> PyResult<Documents<'_>> {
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
pub struct Featurizer(pub Arc<features::Featurizer>);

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
        Ok(Self(py.detach(|| features::Featurizer::new(rule, words, features, idf))?.into()))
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
    ) -> PyResult<(Floats<'py>, Bound<'py, PyArray2<u32>>)> {
        let (py, kernel, (values, dim)) = (inputs.py(), Kernel::choose()?, matrix_in(&inputs)?);
        let inputs = Inputs::new(bytemuck::cast_slice(values), None, dim, self.0.rows())?;
        let documents = documents.view()?;
        let blocks = supervise(py, workers, None, |pool| {
            documents.in_blocks(pool, |block| documents.embed(kernel, &self.0, inputs, block))
        })?;
        let (mut hidden, mut counts) = (Buffer::new(), Buffer::new());
        for block in blocks {
            hidden.extend_from_slice(&block.hidden)?;
            for each in block.evidence {
                counts.extend([
                    each.known_words,
                    each.unknown_words,
                    each.known_ngrams,
                    each.unknown_ngrams,
                ])?;
            }
        }
        Ok((matrix_out(py, hidden, dim)?, counts.into_numpy(py).reshape([documents.count(), 4])?))
    }
}

/// The training texts' weighted rows, which several trainers may share.
#[pyclass(frozen, module = "wordvec_rs._core")]
struct Examples(Arc<documents::Examples>);

#[pymethods]
impl Examples {
    #[new]
    fn new(
        py: Python<'_>,
        featurizer: &Featurizer,
        documents: Encoded<'_>,
        resident: usize,
        temp_dir: PathBuf,
        workers: usize,
    ) -> PyResult<Self> {
        let (documents, spill) = (documents.view()?, (resident, &*temp_dir));
        let found =
            supervise(py, workers, None, |pool| documents.examples(&featurizer.0, pool, spill));
        Ok(Self(found?.into()))
    }
}

#[derive(FromPyObject)]
struct Setup<'py> {
    settings: Settings,
    examples: Py<Examples>,
    frequencies: PyReadonlyArray1<'py, u32>,
    labels: Labels,
}

pub fn plan(setup: &Bound<'_, PyAny>) -> PyResult<Plan> {
    let Setup { settings, examples, frequencies, labels } = setup.extract()?;
    let (examples, frequencies) = (examples.get().0.clone(), frequencies.as_slice()?);
    Ok(setup.py().detach(|| objective::plan(settings, examples, frequencies, labels))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Examples>()?;
    module.add_class::<Featurizer>()
}
