//! A classifier's features, and the plan of its training.

use std::path::PathBuf;

use memchr::memmem::Finder;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use rayon::prelude::*;

use super::arrays::int64;
use super::strings::to_utf8;
use super::supervise::supervise;
use super::trainer::Plan;
use super::word2vec::{copy, parse_settings};
use crate::classifier::documents::{BLOCK_DOCUMENTS, Documents};
use crate::classifier::features;
use crate::classifier::objective::{self, Labels};
use crate::corpus::tokenizer::Tokenizer;
use crate::keys::Keys;
use crate::math::simd::Kernel;
use crate::memory;
use crate::word2vec::RowLists;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
struct PackedKeys<'py>(PyReadonlyArray1<'py, u8>, PyReadonlyArray1<'py, u64>);

impl PackedKeys<'_> {
    fn view(&self) -> PyResult<Keys<'_>> {
        Ok(Keys { bytes: self.0.as_slice()?, offsets: Some(self.1.as_slice()?) })
    }
}

/// Token ids, the ends of documents, and the words.
#[derive(FromPyObject)]
struct Encoded<'py>(PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u64>, PackedKeys<'py>);

impl Encoded<'_> {
    fn view(&self) -> PyResult<Documents<'_>> {
        Ok(Documents::Encoded(self.0.as_slice()?, self.1.as_slice()?, self.2.view()?))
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
        let (py, dim) = (inputs.py(), inputs.shape()[1]);
        if inputs.shape()[0] != self.0.rows() || dim == 0 || !inputs.is_c_contiguous() {
            return Err(PyValueError::new_err("the input rows do not fit the features"));
        }
        let (kernel, inputs) = (Kernel::choose()?, (inputs.as_slice()?, dim));
        let mut hidden = memory::zeros::<f32>(documents.count() * dim)?;
        let blocks = documents.count().div_ceil(BLOCK_DOCUMENTS);
        if blocks <= 1 {
            // Starting a thread would take longer than the work.
            py.detach(|| documents.embed(kernel, &self.0, inputs, 0, &mut hidden))?;
        } else {
            supervise(py, workers.min(blocks), None, |pool| {
                // A long block keeps the table of words in the cache while it is looked up.
                let size = BLOCK_DOCUMENTS * (blocks / (4 * pool.workers())).clamp(1, 8);
                let blocks = hidden.par_chunks_mut(size * dim).enumerate();
                blocks.try_for_each(|(block, hidden)| {
                    pool.check()?;
                    documents.embed(kernel, &self.0, inputs, block * size, hidden)
                })
            })?;
        }
        Ok(hidden.into_pyarray(py))
    }
}

#[pymethods]
impl Featurizer {
    #[new]
    fn new(
        py: Python<'_>,
        rule: &str,
        words: PackedKeys<'_>,
        features: Option<PyReadonlyArray1<'_, u32>>,
        idf: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<Self> {
        let (rule, words, idf) = (parse_settings(rule)?, words.view()?, idf.as_slice()?);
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
        Ok(counts.into_pyarray(py))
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
        let texts = memory::try_collect(texts.iter().map(to_utf8))?;
        let texts = memory::collect(texts.iter().map(|text| &**text))?;
        let prefix = to_utf8(&label_prefix)?;
        self.embed(&Documents::Texts(&texts, tokenizer, &Finder::new(&prefix)), &inputs, workers)
    }

    fn plan(
        &self,
        settings: &str,
        documents: Encoded<'_>,
        frequencies: PyReadonlyArray1<'_, u32>,
        labels: (PyReadonlyArray1<'_, u32>, PyReadonlyArray1<'_, u64>, PyReadonlyArray1<'_, u64>),
        #[pyo3(from_py_with = int64)] tree: PyReadonlyArray1<'_, i64>,
        spill: (usize, PathBuf),
    ) -> PyResult<Plan> {
        let settings: objective::Settings = parse_settings(settings)?;
        let (documents, frequencies) = (documents.view()?, frequencies.as_slice()?);
        let labels = Labels {
            lists: RowLists { rows: copy(&labels.0)?, starts: copy(&labels.1)? },
            counts: copy(&labels.2)?,
            tree: memory::to_vec(tree.as_slice()?.as_chunks().0)?,
        };
        let plan = supervise(tree.py(), settings.sgd.workers, None, |pool| {
            let examples = documents.examples(&self.0, pool, (spill.0, &spill.1))?;
            objective::plan(settings, examples, frequencies, labels)
        })?;
        Ok(Plan::new(plan))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Featurizer>()
}
